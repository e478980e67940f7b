"""Graceful stops, checkpoints inside work, and work that kills its process."""

import subprocess
import sys
import textwrap
import threading

import anyio
import pytest

from hivespace import Team, open_hive, read_journal, replay, step


@pytest.mark.anyio
async def test_a_graceful_stop_keeps_what_was_running_and_starts_nothing(tmp_path):
    team, began, release = Team(), [], anyio.Event()

    async def slow(name):
        began.append(name)
        await release.wait()

    @team.actor(claims=str, copies=3)
    async def worker(turn, task):
        await turn.work(slow, task.value + "1")
        await turn.work(slow, task.value + "2")

    async with open_hive(team, tmp_path / "j.db", max_work=2) as hive:
        await hive.supply("abcd")
        async with anyio.create_task_group() as tasks:

            async def stop():
                while len(began) < 2:
                    await anyio.sleep(0.001)
                tasks.start_soon(hive.stop)
                await anyio.wait_all_tasks_blocked()
                await hive.pause("worker")  # it is answered after the stop has been taken
                release.set()

            tasks.start_soon(stop)
            outcome = await hive.run()
        assert (outcome.reason, [name[1] for name in began]) == ("interrupted", ["1", "1"])
    async with open_hive(team, tmp_path / "j.db") as hive:
        await hive.unpause("worker")
        assert (await hive.run()).ok
    assert sorted(began) == [name + half for name in "abcd" for half in "12"]


@pytest.mark.anyio
async def test_the_work_of_a_turn_that_a_stop_overtakes_is_left_for_the_next_run():
    team, began, in_turn, asked = Team(), [], threading.Event(), threading.Event()

    async def call():
        began.append(True)

    @team.actor(start=True)
    async def worker(turn):
        in_turn.set()
        asked.wait(60)
        await turn.work(call)

    async with open_hive(team) as hive:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(hive.run)
            await anyio.to_thread.run_sync(in_turn.wait, 60)
            tasks.start_soon(hive.stop)
            await anyio.wait_all_tasks_blocked()
            asked.set()
        assert not began
        assert (await hive.run()).ok and began == [True]


@pytest.mark.anyio
async def test_a_stop_waits_no_longer_than_its_grace():
    team = Team()

    @team.actor(claims=str)
    async def worker(turn, task):
        await turn.work(anyio.sleep_forever)

    async with open_hive(team) as hive:
        await hive.post("a")
        await hive.run(max_time=0.05)
        with anyio.fail_after(60):
            await hive.stop(grace=0.01)
        assert hive.status(1).attempts == 0


@pytest.mark.anyio
async def test_work_that_runs_again_gets_its_recorded_steps_back(tmp_path):
    team, done, stuck = Team(), [], anyio.Event()

    async def agent():
        results = [await step(lambda n: done.append(n) or (n, "é"), n) for n in (1, 1, 2)]
        if not stuck.is_set():
            stuck.set()
            await anyio.sleep_forever()
        return [*results, await step(done.append, 3)]

    @team.actor(claims=str)
    async def worker(turn, task):
        turn.post(tuple(await turn.work(agent)))

    async with open_hive(team, tmp_path / "j.db") as hive, anyio.create_task_group() as tasks:
        await hive.post("a")
        tasks.start_soon(hive.run)
        await stuck.wait()
        tasks.cancel_scope.cancel()
    async with open_hive(team, tmp_path / "j.db") as hive:
        outcome = await hive.run()
    assert done == [1, 1, 2, 3]
    assert outcome.board.observe(tuple)[0].value == ((1, "é"), (1, "é"), (2, "é"), None)
    assert replay(team, tmp_path / "j.db") == outcome.digest


def test_work_that_keeps_killing_its_process_fails_and_the_rest_run(tmp_path):
    program = """
        import os, sys, time
        from hivespace import Team

        def handle(name):
            time.sleep(0.02 if name == "poison" else 0.2)
            if name == "poison":
                os.kill(os.getpid(), 9)

        team = Team()

        @team.actor(claims=str, copies=3)
        async def worker(turn, task):
            await turn.work(handle, task.value)

        team.run("a", "poison", "b", "c", journal=sys.argv[1])
    """
    command = [sys.executable, "-c", textwrap.dedent(program), tmp_path / "j.db"]
    deaths = next(n for n in range(12) if subprocess.run(command).returncode == 0)
    assert deaths == 5
    with read_journal(tmp_path / "j.db") as history:
        board, (failure,) = history.board, history.outcome.failures
        assert (failure.entry, failure.error) == (2, "ProcessKilled")
        statuses = [board.status(entry) for entry in board.observe(str) if entry.seq != 2]
        assert {(status.state, status.attempts) for status in statuses} == {("consumed", 0)}


@pytest.mark.anyio
@pytest.mark.parametrize("simulate", [False, True])
async def test_activations_that_wake_each_other_for_ever_do_not_hold_up_a_stop(simulate):
    team = Team()

    @team.actor(start=True, copies=2)
    async def player(turn):
        while True:
            turn.post(("ball", 1 - turn.copy))
            turn.consume(await turn.wait_claim(("ball", turn.copy)))

    async with open_hive(team, simulate=simulate) as hive:
        await hive.run(max_turns=10)
        await hive.stop(grace=600)
        assert hive.turns < 1000 and len(hive.in_flight()) == 2


def paying_team(began):
    team = Team()

    async def call(number):
        began.append(number)
        while len(began) < 4:
            await anyio.sleep(0.001)
        await anyio.sleep(0.01 if number == 0 else 0.3)

    @team.actor(claims=(int,), copies=4)
    async def worker(turn, task):
        await turn.work(call, task.value[0])
        turn.spend(tokens=1, cost=1)

    return team


@pytest.mark.parametrize("budget", ["max_cost", "max_tokens", "max_total_cost"])
def test_work_that_is_running_when_the_budget_is_spent_is_kept_and_counted(budget, tmp_path):
    began, tasks = [], [(number,) for number in range(8)]
    team, journal = paying_team(began), tmp_path / "j.db"
    outcome = team.run(*tasks, journal=journal, **{budget: 1})
    assert (outcome.reason, outcome.cost, sorted(began)) == ("budget", 4, [0, 1, 2, 3])
    assert team.run(*tasks, journal=journal).cost == 8 == len(began)


def test_letting_paid_work_finish_takes_no_more_turns_than_were_allowed():
    outcome = paying_team([]).run(*[(number,) for number in range(8)], max_cost=1, max_turns=6)
    assert (outcome.reason, outcome.turns) == ("budget", 6)


def test_results_that_come_back_together_are_all_counted_before_a_budget_stops_the_run(tmp_path):
    team, journal, resumed = Team(), tmp_path / "j.db", []

    async def call():
        if not resumed:
            await anyio.sleep_forever()

    @team.actor(claims=(int,), copies=8)
    async def worker(turn, task):
        await turn.work(call)
        turn.spend(cost=1)

    team.run(*[(n,) for n in range(9)], journal=journal, until=lambda view: view.turns == 8)
    resumed.append(True)
    outcome = team.run(journal=journal, max_cost=1)
    assert (outcome.reason, outcome.cost) == ("budget", 8)
    assert replay(team, journal) == outcome.digest
