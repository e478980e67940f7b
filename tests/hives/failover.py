"""Three processes on one database, under load: python -m tests.hives.failover [SECONDS].

One is killed, and one is frozen and later thawed. Each process asks random hives, and writes down
what it was told, outside the journals. Work does not end until its caller has seen its first
words, or has died, so an answer proves that the text came first.
"""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import anyio
import attrs

from hivespace import Team, emit, list_hives, open_hives, read_journal, verify
from tests.journal.server import Postgres, eventually
from tests.needs import ROOT


@attrs.frozen
class Answer:
    question: str
    process: str


@attrs.frozen
class Alarm:
    question: str


@attrs.frozen
class Rang:
    question: str


def team_in(folder, me):
    team = Team()

    async def model(question):
        emit(f"first words for {question}")
        caller = question.partition("-")[0]
        while not any((folder / name).exists() for name in (question, f"{caller}-absent")):
            await anyio.sleep(0.02)
        await anyio.sleep(0.3)  # so that the kill finds requests under way
        return me

    @team.actor(claims=str, copies=8)
    async def clerk(turn, question):
        turn.post(Alarm(question.value), delay=1.5)
        turn.reply(question, Answer(question.value, await turn.work(model, question.value)))

    @team.actor(claims=Alarm)
    def bell(turn, alarm):
        turn.post(Rang(alarm.value.question))

    return team


async def serve(url, folder, me, hive_count, callers):
    dice = random.Random(me)

    def note(*event):
        os.write(log, json.dumps(event).encode() + b"\n")

    async def call(caller):
        for number in range(10**9):
            if (folder / "enough").exists():
                return
            name, question = f"user/{dice.randrange(hive_count)}", f"{me}-{caller}-{number}"
            async with hives.ask_stream(name, question) as updates:
                async for update in updates:
                    if update.kind == "text":
                        assert update.text == f"first words for {question}"
                        (folder / question).touch()
                    elif update.kind == "asked":
                        note("asked", name, question)
                    elif update.kind == "answer":
                        answer, heard = update.entry, (folder / question).exists()
                        note("answer", name, question, answer.seq, answer.value.process, heard)

    log = os.open(folder / f"{me}.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    async with open_hives(team_in(folder, me), url, close_after=1) as hives:
        async with anyio.create_task_group() as tasks:
            for caller in range(callers):
                tasks.start_soon(call, caller)
        note("done")
        await anyio.sleep_forever()


def run(url, folder, seconds, hive_count=60, callers=8):
    def events(process):
        lines = (folder / f"{process}.log").read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines]

    def go_on(*names):
        """Until each has had more answers."""
        before = {name: len(events(name)) for name in names}
        time.sleep(seconds / 4)
        for name in names:
            eventually(
                lambda name=name: (
                    sum(e[0] == "answer" for e in events(name)[before[name] :]) > callers
                    or processes[name].poll()
                ),
                f"answers at {name}",
            )
            assert processes[name].poll() is None, f"{name} has ended"

    def all_at_rest():
        return all(h.state.name == "at rest" and not h.state.due for h in list_hives(url))

    processes = {}
    with contextlib.ExitStack() as stack:
        for name in ("killed", "frozen", "spared"):
            (folder / f"{name}.log").touch()
            arguments = json.dumps([str(folder), name, hive_count, callers])
            command = [sys.executable, "-m", "tests.hives.failover", "serve", arguments]
            process = subprocess.Popen(command, cwd=ROOT, env=os.environ | {"HIVES": url})
            stack.callback(process.wait)
            stack.callback(process.kill)
            processes[name] = process
        go_on(*processes)
        processes["killed"].kill()
        processes["frozen"].send_signal(signal.SIGSTOP)
        (folder / "killed-absent").touch()
        (folder / "frozen-absent").touch()
        began, then = time.monotonic(), _one(url, "SELECT now() + '0.1 s'")
        held = "SELECT count(*) FROM hivespace.hives WHERE writer IS NOT NULL AND heard < %s"
        eventually(lambda: not _one(url, held, then), "the takeover")
        took = time.monotonic() - began
        go_on("spared")
        (folder / "frozen-absent").unlink()
        processes["frozen"].send_signal(signal.SIGCONT)
        go_on("frozen", "spared")
        (folder / "enough").touch()
        eventually(lambda: all(["done"] in events(n) for n in ("frozen", "spared")), "the callers")
        eventually(all_at_rest, "the timers")
    told = {name: events(name) for name in processes}
    return check(url, told) | {"takeover_s": round(took, 1)}


def check(url, told):
    posted, answers, rung = Counter(), {}, Counter()
    for hive in list_hives(url):
        journal = f"{url}&hive={hive.name}"
        verify(journal)
        with read_journal(journal, types=[Answer, Rang]) as history:
            posted.update((hive.name, entry.value) for entry in history.board.observe(str))
            rung.update((hive.name, e.value.question) for e in history.board.observe(Rang))
            for entry in history.board.observe(Answer):
                assert answers.setdefault((hive.name, entry.value.question), entry.seq) == entry.seq
    assert set(posted.values()) == {1} and posted == rung and posted.keys() == answers.keys()
    row = Counter(timers=len(rung))
    for process, events in told.items():
        for kind, name, question, *rest in (event for event in events if event != ["done"]):
            assert (name, question) in answers
            row["acknowledged"] += kind == "asked"
            if kind == "answer":
                seq, worker, heard = rest
                assert seq == answers[name, question]
                assert heard or process == "frozen"  # which could hear nothing for a while
                row["answered"] += 1
                row["text_came_first"] += heard
                row["text_came_from_another_process"] += heard and worker != process
    return dict(row)


def _one(url, query, *values):
    import psycopg

    with psycopg.connect(url.partition("?")[0]) as db:
        return db.execute(query, values).fetchone()[0]


if __name__ == "__main__":
    if sys.argv[1:2] == ["serve"]:
        where, *rest = json.loads(sys.argv[2])
        anyio.run(serve, os.environ["HIVES"], Path(where), *rest)
    else:
        with Postgres() as server, tempfile.TemporaryDirectory() as where:
            url = server.url("").partition("?")[0] + "?takeover=10"
            print(json.dumps(run(url, Path(where), float([*sys.argv, 20][1]))))
