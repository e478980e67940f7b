"""Each key of the JSON that programs read, with its type, one a line.

`python -m tests.cli.json_keys` pins the new ones in json_keys.txt, and removes none.
"""

import contextlib
import io
import json
import re
import shlex
import sqlite3
import tempfile
from pathlib import Path

import hivespace
from hivespace.cli import main

PINNED = Path(__file__).with_suffix(".txt")
USERS_VALUES = {"data"}  # their keys are the user's own
KEYED_BY_NAME = {"outbid_by", "arms"}
WORKER_CLASS = re.compile("large|small")  # the names that CLASSES gives
TYPES = {bool: "boolean", int: "number", float: "number", str: "string", type(None): "null"}

TEAM = """
from hivespace import Bid, Team

team = Team(desks=["support"])

@team.setup
def fill(board):
    draft = board.post(("draft",))
    greeting = board.post("hello", key="greeting")
    board.post("poison")
    board.post(
        "refund", after=greeting, cites=greeting, parent=greeting, supersedes=draft,
        audience=["keen", "timid", "picky"], key="refund",
    )
    board.post("refund", after=greeting)
    board.post("last", after=greeting)

async def serve(turn, task):
    if task.value == "poison":
        raise ValueError("cannot read this")
    await turn.work(len, task.value)
    if task.value == "refund":
        await turn.approve(("refund", AMOUNT))

AMOUNT = 10
team.add(serve, name="keen", claims=str, bid=lambda view, entry: Bid(2, "my job"), max_attempts=1)
team.add(serve, name="timid", claims=str, bid=lambda view, entry: 1, max_attempts=1)
team.add(lambda turn, entry: None, name="picky", observes=str, bid=lambda view, entry: None)

def summary(view):
    return "done"
"""
HASTY = """
from hivespace import Team

team = Team()

@team.actor(start=True)
async def hasty(turn):
    await turn.work(len, "", timeout=1)
"""
SIMULATE = "simulate --generate fan --tasks 3 --lease 900"
CLASSES = "--classes 'large speed=2 price=6; small price=1' --workers '1 large + 1 small'"
SWEEP = "--strategy delm,central --repeats 2"
# What the output is pinned as, and the command, which is given --json. They run in this order.
COMMANDS = [
    ("run", "run team.py -j run.db --simulate"),
    ("log", "log run.db"),
    ("board", "board run.db"),
    *(("why --turn", f"why run.db --turn {turn}") for turn in range(1, 8)),
    *(("why --actor", f"why run.db --actor {name}") for name in ("keen", "timid", "picky")),
    *(("why --entry", f"why run.db --entry {entry}") for entry in (3, 4)),
    ("why", "why run.db"),
    ("replay", "replay team.py -j run.db"),
    ("replay", "replay changed.py -j run.db"),
    ("replay --would-park", "replay changed.py -j run.db --would-park"),
    ("verify", "verify run.db"),
    ("verify", "verify damaged.db"),
    ("fork", "fork run.db fork.db --turn 1"),
    ("copy", "copy run.db copy.db"),
    ("approve", "approve run.db"),
    ("approve ENTRY", "approve copy.db 7"),
    ("post", "post copy.db more"),
    ("post", "post run.db later --delay 90"),
    ("why", "why run.db"),
    ("copy", "copy run.db hives?hive=one"),
    ("run", "run team.py -j hives?hive=one --max-turns 0"),
    ("post", "post hives?hive=one later --delay 90"),
    ("hives", "hives hives"),
    ("hives --approvals", "hives hives --approvals"),
    ("copy", "copy run.db hives?hive=two"),
    ("delete", "delete hives two"),
    ("prioritize", "prioritize run.db 6 5"),
    ("cancel", "cancel run.db 2 6"),
    ("retry", "retry run.db 2 6"),
    ("pause", "pause run.db keen"),
    ("unpause", "unpause run.db keen"),
    ("restart", "restart run.db 1"),
    ("explore", "explore team.py --cores 1"),
    ("explore", "explore hasty.py --cores 1 --runs 2"),
    ("simulate", SIMULATE),
    ("simulate", f"{SIMULATE} {CLASSES}"),
    ("simulate", "simulate tasks.csv"),
    ("simulate SWEEP", f"{SIMULATE} {SWEEP}"),
    ("simulate SWEEP", f"simulate tasks.csv {SWEEP}"),
    ("simulate SWEEP", f"{SIMULATE} {SWEEP} {CLASSES}"),
    ("deliberate", "deliberate --scenario hidden --rooms 1 --arm pool --faulty shill"),
    ("deliberate ARMS", "deliberate --scenario hidden --rooms 1 --arm pool,panel --faulty shill"),
    ("token add", "token add ana --role agent --hive one --token-file tokens"),
    ("token revoke", "token revoke ana --token-file tokens"),
    ("token list", "token list --token-file tokens"),
]


def printed_by(command):
    """The JSON values that a command prints."""
    with tempfile.TemporaryFile("w+") as out, contextlib.redirect_stdout(out):
        with contextlib.redirect_stderr(io.StringIO()) as errors, contextlib.suppress(SystemExit):
            main([*shlex.split(command), "--json"])
        out.seek(0)
        values = list(map(json.loads, out))
    assert values, f"hivespace {command}: {errors.getvalue()}"
    return values


def write_files():
    Path("team.py").write_text(TEAM)
    Path("changed.py").write_text(TEAM.replace("AMOUNT = 10", "AMOUNT = 20"))
    Path("hasty.py").write_text(HASTY)
    Path("tasks.csv").write_text("id,duration,after\na,1,\nb,2,a\n")
    Path("hives").mkdir()
    hivespace.Team().run("hello", journal="damaged.db")
    with contextlib.closing(sqlite3.connect("damaged.db")) as db, db:
        db.execute("UPDATE records SET body = replace(body, 'hello', 'jello')")


def things():
    """Of each class that `to_json` takes, enough to fill every field."""
    with hivespace.read_journal("hives?hive=one") as history:
        entries = [history.board.entry(seq) for seq in range(1, history.board.size + 1)]
        yield from [*entries, *history.records(), history.outcome, history.state]
        yield from (hivespace.Update("text", entry, "so far", "keen", 1) for entry in entries)
    yield from hivespace.list_hives("hives")


def samples():
    """Runs the commands in the current folder, and yields each value with its label."""
    write_files()
    for label, command in COMMANDS:
        yield from ((label, value) for value in printed_by(command))
    for thing in things():
        yield f"to_json({type(thing).__name__})", json.loads(json.dumps(hivespace.to_json(thing)))


def paths(value, path="", key=""):
    """Each path to a value, with its type. An empty list or object counts as holding a null."""
    if key in USERS_VALUES:
        yield path, "any"
    elif isinstance(value, dict):
        for name, item in value.items() or [("*", None)]:
            name = "*" if key in KEYED_BY_NAME else WORKER_CLASS.sub("*", name)
            yield from paths(item, f"{path}.{name}", name)
    elif isinstance(value, list):
        for item in value or [None]:
            yield from paths(item, f"{path}[]")
    else:
        yield path, TYPES[type(value)]


def lines_of(labelled):
    """A line for each path and type. The type is null only where no sample shows another."""
    found = {(f"{label}: {at}", kind) for label, value in labelled for at, kind in paths(value)}
    filled = [f"{path} " for path, kind in found if kind != "null"]

    def is_filled(path):
        return any(other.startswith((f"{path} ", f"{path}.", f"{path}[")) for other in filled)

    return {f"{path} {kind}" for path, kind in found if kind != "null" or not is_filled(path)}


def pinned():
    return set(PINNED.read_text().splitlines())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        found = lines_of(samples())
    PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned() | found)))
