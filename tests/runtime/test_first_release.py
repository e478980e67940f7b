"""Ways of running a hive that worked in the first release."""

import dataclasses
import subprocess
import sys

import anyio
import pytest
from anyio import from_thread

from hivespace import BadInput, Team, open_hive
from tests.runtime.values import Task


def echo():
    team = Team()

    @team.actor(claims=Task)
    def worker(turn, task):
        turn.post(task.value.size * "x")

    return team


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_a_handler_and_until_can_reach_the_event_loop(backend):
    team, reached = Team(), set()

    def in_the_loop(who):
        anyio.current_time()  # it raises anywhere else
        reached.add(who)

    @team.actor(claims=str)
    def worker(turn, entry):
        from_thread.run(anyio.sleep, 0)
        from_thread.run_sync(in_the_loop, "handler")

    def until(view):
        return from_thread.run_sync(in_the_loop, "until")

    assert team.run("go", until=until, backend=backend, on_error="raise").ok
    assert reached == {"handler", "until"}


def test_a_hive_that_is_never_closed_lets_the_process_end():
    program = (
        "import asyncio, hivespace\n"
        "opening, loop = hivespace.open_hive(hivespace.Team()), asyncio.new_event_loop()\n"
        "hive = loop.run_until_complete(opening.__aenter__())\n"
        "print(loop.run_until_complete(hive.post('hello')).value)\n"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "hello\n")


@pytest.mark.anyio
@pytest.mark.parametrize(("since", "first"), [(1.0, 2), (1.5, 2), (-0.5, 1), (float("inf"), 99)])
async def test_a_stream_may_start_from_a_float(since, first):
    async with open_hive(echo()) as hive:
        await hive.supply([Task("a", 1), Task("b", 2)])
        last = (await hive.run()).turns
        turns = [record.turn async for record in hive.stream(since)]
    assert last > 1 and turns == list(range(first, last + 1))


def one(name, **fields):
    return dataclasses.make_dataclass(name, [(key, int) for key in fields])(**fields)


def test_input_that_shares_no_name_with_earlier_input_is_new(tmp_path):
    Team().run(one("A", x=1), journal=tmp_path / "j.db")
    outcome = Team().run(one("B", y=1), journal=tmp_path / "j.db")
    assert [entry.kind for entry in outcome.board.observe()] == ["A", "B"]


@pytest.mark.parametrize("renamed", [one("B", x=1, y=2), one("B", x=1, z=2)])
def test_a_rename_is_caught_among_other_input_with_the_same_contents(tmp_path, renamed):
    Team().run(one("A", x=1, y=2), one("C", p=1, q=2), journal=tmp_path / "j.db")
    with pytest.raises(BadInput, match="input 1 looks like entry 1 "):
        Team().run(renamed, journal=tmp_path / "j.db")
