import contextlib
import os
import re
import signal
import sqlite3
import subprocess
import sys

import pytest

from hivespace import JournalError, Team, connect, read_journal, replay
from tests.needs import ROOT, need
from tests.runtime.values import Task, office


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, **options)


def test_kill_nine_loses_nothing_and_doubles_nothing():
    need(hasattr(os, "fork"), "it kills forked processes")
    done = python("-m", "tests.runtime.kill_nine", 15)
    assert done.returncode == 0, done.stderr
    assert int(re.match(r"15 kills, (\d+) tasks", done.stdout)[1]) >= 20


FILLER = """
import resource, signal, sys, anyio, hivespace
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
async def main():
    async with hivespace.open_hive(hivespace.Team(), sys.argv[1]) as hive:
        while True:
            print((await hive.post("x" * 5000)).seq)
try:
    anyio.run(main)
except hivespace.JournalError as error:
    sys.exit(str(error))
"""


def test_a_full_disk_is_a_clear_error_and_keeps_all_that_was_acknowledged(tmp_path):
    need(hasattr(signal, "SIGXFSZ"), "it limits the size of files")
    done = python("-c", FILLER, tmp_path / "j.db")
    assert "full" in done.stderr and "intact" in done.stderr and "Traceback" not in done.stderr
    acknowledged = int(done.stdout.split()[-1])
    assert Team().run("more", journal=tmp_path / "j.db").board.size == acknowledged + 1 > 5


@pytest.fixture
def journal(tmp_path):
    office().run(
        *[f"filler {n}" * 200 for n in range(50)], journal=tmp_path / "j.db", simulate=True
    )
    return tmp_path / "j.db"


def sql(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


def cut(path, size):
    path.write_bytes(path.read_bytes()[:size])


def foreign_database(path):
    path.unlink()
    sql(path, "CREATE TABLE customers (name)")


SPOILERS = {
    "half": (lambda path: cut(path, path.stat().st_size // 2), "cut short"),
    "a page short": (lambda path: cut(path, -4096), "cut short"),
    "a few bytes short": (lambda path: cut(path, -10), "cut short"),
    "one byte": (lambda path: cut(path, 1), "not a hivespace journal"),
    "text": (lambda path: path.write_text("id,duration\n" * 500), "not a hivespace journal"),
    "another database": (foreign_database, "not a hivespace journal"),
    "newer": (lambda path: sql(path, "PRAGMA user_version = 99"), "format 99.*upgrade"),
    "edited": (
        lambda path: sql(path, "UPDATE records SET body = replace(body, 't1', 't9')"),
        "record 2 does not match its hash",
    ),
    "a gap": (
        lambda path: sql(path, "DELETE FROM records WHERE position = 7"),
        "record 7 is missing",
    ),
    "no tail": (
        lambda path: sql(path, "DELETE FROM records WHERE position > 9"),
        "record 10 is missing",
    ),
}


@pytest.mark.parametrize("name", SPOILERS)
def test_a_spoilt_journal_is_a_clear_error_and_is_left_as_it_is(journal, name):
    spoil, complaint = SPOILERS[name]
    spoil(journal)
    before = journal.read_bytes()
    for use in (
        lambda: office().run(journal=journal),
        lambda: read_journal(journal),
        lambda: connect(journal),
        lambda: replay(office(), journal),
    ):
        with pytest.raises(JournalError, match=f"j.db.*{complaint}"):
            use()
    assert journal.read_bytes() == before


def test_a_missing_journal_or_folder_is_named_and_nothing_is_created(tmp_path):
    with pytest.raises(JournalError, match="there is no journal at"):
        read_journal(tmp_path / "typo.db")
    with pytest.raises(JournalError, match="its folder does not exist"):
        Team().run(journal=tmp_path / "nowhere" / "j.db")
    with pytest.raises(JournalError, match="is a folder"):
        Team().run(journal=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_path_with_odd_characters_is_only_a_path(tmp_path):
    path = tmp_path / "a b?mode=ro#%20é.db"
    Team().run(Task("x"), journal=path)
    with read_journal(path) as history:
        assert history.board.size == 1 and path.exists()


BUSY = """
import sys, anyio, hivespace
team = hivespace.Team()
async def nap():
    await anyio.sleep(0.001)
@team.actor(start=True, copies=4)
async def worker(turn):
    while True:
        await turn.work(nap)
        if turn.turns == 50:
            print("busy", flush=True)
        turn.post("tick")
if __name__ == "__main__":
    _, journal, backend, mode = sys.argv
    try:
        team.run(journal=journal, backend=backend, simulate=mode == "simulated", max_turns=None)
    except KeyboardInterrupt:
        sys.exit(7)
"""


@pytest.mark.parametrize(
    "how", ["asyncio real", "trio real", "asyncio simulated", "asyncio cli", "trio cli"]
)
def test_ctrl_c_stops_cleanly_and_leaves_a_valid_journal(tmp_path, how):
    need(os.name == "posix", "it sends SIGINT")
    (backend, mode), script, path = how.split(), tmp_path / "busy.py", tmp_path / "j.db"
    script.write_text(BUSY)
    command = [script, path, backend, mode]
    if mode == "cli":
        command = ["-m", "hivespace", "run", script, "-q", "-j", path, "--backend", backend]
    elif mode == "simulated":  # with no loop, it can land between making a coroutine and its start
        command = ["-W", "ignore:coroutine 'nap' was never awaited", *command]
    process = subprocess.Popen(
        [sys.executable, *command],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert process.stdout.readline() == "busy\n"
    process.send_signal(signal.SIGINT)
    said, complaints = process.communicate(timeout=60)
    assert (process.returncode, complaints) == (130 if mode == "cli" else 7, "")
    assert mode != "cli" or "run the same command to go on" in said
    names = {"__name__": "busy"}
    exec(BUSY, names)
    with read_journal(path) as history:
        assert history.outcome.reason == "interrupted" and history.board.turns >= 45
        assert replay(names["team"], path) == history.outcome.digest
