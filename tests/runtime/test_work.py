import asyncio
import contextlib
import threading
import time

import anyio
import pytest
import trio

from hivespace import JournalLocked, Team, TurnError, WorkFailed, open_hive, read_journal, replay
from tests.runtime.values import Done, Task, echo, in_a_turn, values


async def run(team, *inputs, journal=None, **options):
    async with open_hive(team, journal, **options) as hive:
        for value in inputs:
            await hive.post(value)
        with anyio.fail_after(60):
            return await hive.run()


@pytest.mark.anyio
@pytest.mark.parametrize("threads", [False, True])
async def test_fifty_pieces_of_work_overlap_and_their_turns_never_do(threads):
    team, spans, on_the_floor = Team(), [], []

    async def in_a_task():
        began = time.monotonic()
        await anyio.sleep(1)
        return began, time.monotonic()

    def in_a_thread():
        began = time.monotonic()
        all_here.wait(30)
        time.sleep(1)
        return began, time.monotonic()

    @contextlib.contextmanager
    def alone():
        on_the_floor.append(1)
        time.sleep(0.001)  # lets any other thread in
        yield
        assert on_the_floor.pop() and not on_the_floor

    @team.actor(claims=Task, copies=50)
    async def worker(turn, task):
        with alone():
            wait = turn.work(in_a_thread if threads else in_a_task)
        spans.append(await wait)
        with alone():
            turn.post(Done(task.value.name))

    all_here = threading.Barrier(50)
    outcome = await run(team, *[Task(str(n)) for n in range(50)])
    assert (outcome.ok, outcome.failures, outcome.turns, len(spans)) == (True, [], 100, 50)
    assert max(began for began, _ in spans) < min(ended for _, ended in spans)


@pytest.mark.anyio
async def test_no_more_work_runs_at_once_than_the_capacity():
    team, running, most = Team(), [], []

    async def job():
        running.append(1)
        most.append(len(running))
        await anyio.sleep(0.01)
        running.pop()

    @team.actor(start=True)
    async def boss(turn):
        await turn.gather(*[turn.work(job) for _ in range(12)])

    await run(team, max_work=3)
    assert (max(most), len(most)) == (3, 12)


@pytest.mark.anyio
@pytest.mark.parametrize("simulate", [False, True])
@pytest.mark.parametrize("error", [ValueError("bad"), SystemExit("bad")])
async def test_an_exception_in_work_arrives_as_work_failed(simulate, error):
    team = Team()

    def plain():
        raise error

    async def awaited():
        await anyio.sleep(0)
        raise error

    @team.actor(start=True)
    async def worker(turn):
        waits = turn.work(plain), turn.work(awaited), turn.work(lambda: awaited())
        for failed in await turn.gather(*waits, return_exceptions=True):
            turn.post((type(failed).__name__, failed.error, failed.message))

    outcome = await run(team, simulate=simulate)
    assert values(outcome.board.observe()) == [("WorkFailed", type(error).__name__, "bad")] * 3


def test_work_that_lets_a_cancellation_out_fails_alone():
    async def job():
        task = asyncio.ensure_future(asyncio.sleep(10))
        task.cancel()
        await task

    team = Team()

    @team.actor(start=True)
    async def worker(turn):
        with pytest.raises(WorkFailed, match="CancelledError"):
            await turn.work(job)
        turn.post("went on")

    assert values(team.run().board.observe()) == ["went on"]


@pytest.mark.anyio
@pytest.mark.parametrize("limit", ["timeout", "lease"])
async def test_work_past_its_limit_is_cancelled(limit):
    team, cancelled = Team(), anyio.Event()

    async def forever():
        try:
            await anyio.sleep_forever()
        finally:
            cancelled.set()

    @team.actor(claims=Task, lease=0.5 if limit == "lease" else None, max_attempts=1)
    async def worker(turn, task):
        await turn.work(forever, timeout=0.5 if limit == "timeout" else None)

    async with open_hive(team) as hive:
        await hive.post(Task("x"))
        outcome = await hive.run()
        with anyio.fail_after(30):
            await cancelled.wait()
    assert outcome.failures[0].error == {"timeout": "TimeoutError", "lease": "LeaseExpired"}[limit]


def test_gather_leaves_once_and_keeps_argument_order():
    async def actor(turn):
        slow, fast = turn.work(echo, "slow", duration=5), turn.work(echo, "fast", duration=1)
        results = await turn.gather(slow, turn.gather(fast, turn.sleep(2)), turn.gather())
        assert results == ["slow", ["fast", None], []]

    outcome = in_a_turn(actor)
    assert (outcome.turns, outcome.elapsed) == (2, 5)


def test_every_wait_takes_a_timeout():
    async def actor(turn):
        waits = [
            turn.work(echo, duration=9, timeout=1),
            turn.sleep(9, timeout=2),
            turn.wait_observe(Task, timeout=3),
            turn.wait_claim(Task, timeout=4),
            turn.approve("launch", timeout=5),
        ]
        results = await turn.gather(*waits, return_exceptions=True)
        assert [type(result) for result in results] == [TimeoutError] * 5
        with pytest.raises(TimeoutError):
            await turn.gather(turn.sleep(100), timeout=1)

    assert in_a_turn(actor).elapsed == 6


def test_a_lease_bounds_each_work_and_not_the_other_waits():
    async def actor(turn):
        for _ in range(3):
            await turn.work(echo, duration=9)
        with pytest.raises(TimeoutError):
            await turn.wait_observe(Task, timeout=1000)

    outcome = in_a_turn(actor, lease=10)
    assert (outcome.failures, outcome.elapsed) == ([], 1027)


async def cancel_scope(turn):
    with anyio.move_on_after(0):
        await turn.sleep(1)


async def task_group(turn):
    async with anyio.create_task_group():
        await turn.sleep(1)


async def trio_scope(turn):
    with trio.move_on_after(0):
        await turn.sleep(1)


async def asyncio_timeout(turn):
    async with asyncio.timeout(0):
        await turn.sleep(1)


async def missing_await(turn):
    turn.sleep(1)


async def called_not_passed(turn):
    await turn.work(anyio.sleep(1))


def awaits(make):
    async def handler(turn):
        await make()

    return handler


FOREIGN = [
    awaits(lambda: anyio.sleep(0.01)),
    awaits(lambda: asyncio.sleep(0)),
    awaits(lambda: asyncio.sleep(0.01)),
    awaits(lambda: trio.sleep(0.01)),
    cancel_scope,
    task_group,
    trio_scope,
    asyncio_timeout,
    missing_await,
    called_not_passed,
]


@pytest.mark.anyio
@pytest.mark.parametrize("handler", FOREIGN)
async def test_a_foreign_await_is_a_turn_error_that_shows_the_fix_and_is_not_retried(handler):
    team = Team()
    team.add(handler, start=True)
    team.add(lambda turn, _: turn.post(Done("fine")), name="bystander", claims=Task)
    outcome = await run(team, Task("x"))
    (failure,) = outcome.failures
    assert failure.error == TurnError.__name__ and "turn." in failure.message
    assert values(outcome.board.observe(Done)) == [Done("fine")]


@pytest.mark.anyio
async def test_work_cannot_write_through_the_turn():
    team = Team()

    @team.actor(start=True, max_attempts=1)
    async def sly(turn):
        await turn.work(turn.post, "smuggled")

    outcome = await run(team)
    assert "does not have the floor" in outcome.failures[0].message
    assert outcome.board.size == 0


@pytest.mark.anyio
async def test_leaving_the_hive_cancels_work_and_leaves_no_task_behind(tmp_path):
    team, started = Team(), anyio.Event()

    async def forever():
        started.set()
        await anyio.sleep_forever()

    @team.actor(start=True)
    async def worker(turn):
        await turn.work(forever)

    before = {task.id for task in anyio.get_running_tasks()}
    async with open_hive(team, tmp_path / "j.db") as hive, anyio.create_task_group() as group:
        group.start_soon(hive.run)
        await started.wait()
        group.cancel_scope.cancel()
    assert {task.id for task in anyio.get_running_tasks()} == before
    assert replay(team, tmp_path / "j.db") == hive.digest


@pytest.mark.anyio
@pytest.mark.parametrize("simulate", [False, True])
async def test_a_run_that_is_cancelled_again_and_again_loses_nothing(simulate):
    team = Team()

    @team.actor(claims=Task, copies=3)
    async def worker(turn, task):
        await turn.work(anyio.sleep, 0.002)
        turn.post(Done(task.value.name))

    async with open_hive(team, simulate=simulate) as hive:
        for n in range(20):
            await hive.post(Task(str(n)))
            with anyio.move_on_after(n / 5000):
                await hive.run()
        outcome = await hive.run()
    assert (outcome.reason, outcome.failures, outcome.board.count(Done)) == ("idle", [], 20)


@pytest.mark.anyio
async def test_an_exception_in_the_block_comes_out_as_itself(tmp_path):
    with pytest.raises(KeyError):
        async with open_hive(Team(), tmp_path / "j.db"):
            raise KeyError
    async with open_hive(Team(), tmp_path / "j.db") as hive:
        assert hive.size == 0


@pytest.mark.anyio
async def test_nothing_leaves_the_process_before_it_is_in_the_journal(tmp_path):
    team, path = Team(), tmp_path / "j.db"

    def on_disk():
        with read_journal(path) as history:
            return history.board.size

    @team.actor(claims=Task)
    async def worker(turn, task):
        turn.post("before the work")
        turn.post(("work saw", await turn.work(on_disk)))

    async with open_hive(team, path) as hive:
        await hive.post(Task("x"))
        assert on_disk() == 1
        await hive.run()
        assert (on_disk(), values(hive.observe(tuple))) == (3, [("work saw", 2)])


@pytest.mark.anyio
async def test_a_second_writer_is_refused(tmp_path):
    async with open_hive(Team(), tmp_path / "j.db"):
        with pytest.raises(JournalLocked, match="has a writer already"):
            async with open_hive(Team(), tmp_path / "j.db"):
                pass


@pytest.mark.anyio
@pytest.mark.parametrize("simulate", [False, True])
async def test_the_short_cut_works_where_a_loop_is_already_running(simulate):
    team = Team()

    @team.actor(start=True)
    async def worker(turn):
        await turn.work(anyio.sleep, 0)
        turn.post(turn.deps)

    assert values(team.run(deps="given", simulate=simulate).board.observe()) == ["given"]


def test_secrets_in_an_exception_stay_out_of_the_journal(tmp_path, monkeypatch):
    monkeypatch.setenv("SERVICE_API_KEY", "sk-very-secret-1")
    team = Team()

    def call(key):
        raise PermissionError(f"{key} is wrong for postgresql://me:hunter2@db/x")

    @team.actor(start=True)
    async def worker(turn):
        await turn.work(call, turn.deps)

    outcome = team.run(journal=tmp_path / "j.db", deps="sk-very-secret-1")
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert "*** is wrong" in outcome.failures[0].message
    assert b"very-secret" not in stored and b"hunter2" not in stored
