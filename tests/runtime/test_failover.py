"""One run of 2,000 tasks through every failure at once, with real processes and servers."""

import contextlib
import itertools
import json
import signal
import subprocess
import sys
from collections import Counter

import pytest

from hivespace import match, read_journal
from tests.journal.server import PASSWORD, Postgres, eventually
from tests.runtime.cluster import Cluster

TASKS = 2_000
ACT = TASKS // 5
# No task passes the number in `gate`. So each failure strikes while work is in flight and more is
# to come, however fast or slow the machine is.
TEAM = f"""
import os, pathlib, time
from attrs import frozen
from hivespace import Team

FOLDER = pathlib.Path(__file__).parent

@frozen
class Task:
    number: int

@frozen
class Square:
    number: int
    value: int
    worker: int
    writer: int

def square(task, writer):
    with open(FOLDER / "started", "a") as started:
        started.write(f"{{task.number}} {{writer}} {{os.getpid()}}\\n")
    while task.number >= (FOLDER / "gate").stat().st_size:
        time.sleep(0.01)
    return Square(task.number, task.number**2, os.getpid(), writer)

class Here:  # not data, so that replay does not compare it
    def __reduce__(self):
        return int, (os.getpid(),)

team = Team(types=[Square])

@team.setup
def tasks(board):
    for number in range({TASKS}):
        board.post(Task(number))

@team.actor(claims=Task, copies=32)
async def squarer(turn, task):
    turn.post(await turn.work(square, task.value, Here()))
"""


class Scene(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        (folder / "squares.py").write_text(TEAM)
        (folder / "started").touch()
        self.open_gate(0)

    def hivespace(self, name, *arguments):
        out, err = (self.folder / f"{name}.{suffix}" for suffix in ("out", "err"))
        command = [sys.executable, "-m", "hivespace", *arguments, "--json"]
        with open(out, "w") as stdout, open(err, "w") as stderr:
            process = subprocess.Popen(command, cwd=self.folder, stdout=stdout, stderr=stderr)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def said(self, name):
        return (self.folder / f"{name}.err").read_text()

    def printed(self, name):
        return json.loads((self.folder / f"{name}.out").read_text())

    def open_gate(self, number):
        with open(self.folder / "gate", "ab") as gate:
            gate.truncate(number)

    def started(self):
        """The task, the writer and the worker of each piece of work that has begun."""
        lines = (self.folder / "started").read_text().split("\n")[:-1]
        return [tuple(map(int, line.split())) for line in lines]

    def reach(self, number, writer):
        def reached():
            assert writer.poll() is None, [p.read_text() for p in self.folder.glob("*.err")]
            return any(task >= number and by == writer.pid for task, by, _ in self.started())

        eventually(reached, f"task {number}")


@pytest.mark.timeout(480)
def test_each_task_is_consumed_once_through_four_failures(tmp_path):
    pytest.importorskip("psycopg")
    pytest.importorskip("distributed")
    with Postgres() as postgres, Cluster(2, threads=4) as dask, Scene(tmp_path) as scene:

        def run(name, takeover, backend):
            journal = postgres.url("squares", takeover=takeover)
            where = ["--journal", journal, "--executor", dask.url, "--backend", backend]
            return scene.hivespace(name, "run", "squares.py", "--standby", *where)

        def act(number, writer):
            """Let the hive run flat out into the next fifth of the tasks."""
            scene.open_gate((number + 1) * ACT - 1)
            scene.reach(number * ACT + ACT // 2, writer)

        # Only the writer that is to be frozen has a short `takeover`: a stall of the test's
        # machine must not stage a failover of its own.
        first = run("first", 300, "asyncio")
        scene.reach(0, first)
        second = run("second", 6, "trio")
        eventually(lambda: "standing by" in scene.said("second"), "the first standby")
        act(0, first)
        first.kill()

        eventually(lambda: "taking over" in scene.said("second"), "the first takeover")
        third = run("third", 300, "asyncio")
        eventually(lambda: "standing by" in scene.said("third"), "the second standby")
        act(1, second)
        second.send_signal(signal.SIGSTOP)
        scene.open_gate(3 * ACT - 1)
        scene.reach(2 * ACT + 50, third)
        second.send_signal(signal.SIGCONT)
        assert second.wait() == 2
        assert "another writer has taken over" in scene.said("second")

        fourth = run("fourth", 300, "trio")
        eventually(lambda: "standing by" in scene.said("fourth"), "the last standby")
        lost, kept = dask.workers
        eventually(  # the gate holds this work, so the worker dies with it in hand
            lambda: [n for n, _, pid in scene.started() if n >= 3 * ACT - 1 and pid == lost.pid],
            "work on the doomed worker",
        )
        lost.kill()

        act(3, third)
        postgres.stop(crash=True)
        scene.open_gate(TASKS)
        eventually(lambda: "lost the connection" in scene.said("third"), "the outage to be felt")
        postgres.start()
        assert (third.wait(), fourth.wait()) == (0, 0), scene.said("third") + scene.said("fourth")

        url = postgres.url("squares")
        verify = scene.hivespace("verify", "verify", url)
        replay = scene.hivespace("replay", "replay", "squares.py", "--journal", url)
        with read_journal(url) as history:
            board, outcome = history.board, history.outcome
            squares = [entry.value.data for entry in board.observe(match("Square"))]
            states = Counter(board.status(entry).state for entry in board.observe(match("Task")))
        assert (verify.wait(), replay.wait()) == (0, 0)

    assert outcome.ok and not outcome.failures
    assert states == {"consumed": TASKS}
    assert sorted((s["number"], s["value"]) for s in squares) == [(n, n * n) for n in range(TASKS)]
    assert {scene.printed(name)["digest"] for name in ("fourth", "verify", "replay")} == {
        outcome.digest
    }
    # Each writer had one unbroken spell, so the thawed one added nothing.
    spells = [writer for writer, _ in itertools.groupby(s["writer"] for s in squares)]
    assert spells == [first.pid, second.pid, third.pid]
    assert {s["worker"] for s in squares} == {lost.pid, kept.pid}
    # Nor did it begin any: all that it began and did not journal is one piece for each copy.
    begun = sum(writer == second.pid for _, writer, _ in scene.started())
    assert begun <= sum(s["writer"] == second.pid for s in squares) + 32
    assert TASKS < len(scene.started()) <= TASKS + 3 * 32
    assert not [path for path in tmp_path.glob("*.[oe]*") if PASSWORD in path.read_text()]
