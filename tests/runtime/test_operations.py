"""cancel, retry, prioritize, pause and restart, on a running hive and on a stopped one."""

import anyio
import pytest
from attrs import frozen

from hivespace import (
    BadInput,
    Conflict,
    Raw,
    Refused,
    Team,
    connect,
    open_hive,
    read_journal,
    replay,
)

pytestmark = pytest.mark.anyio


def states(view, pattern=str):
    return {entry.value: view.status(entry).state for entry in view.observe(pattern)}


def chain(broken):
    """a, then b, then c; and x beside them. Those in `broken` fail."""
    team = Team()

    @team.setup
    def fill(board):
        board.post("c", after=board.post("b", after=board.post("a")))
        board.post("x")

    @team.actor(claims=str, max_attempts=2)
    async def worker(turn, task):
        await turn.work(lambda name: 1 / (name not in broken), task.value)
        turn.post(("did", task.value))

    return team


def done(view):
    return [entry.value[1] for entry in view.observe(("did", str))]


def test_a_retried_entry_brings_its_dependants_back_and_the_run_is_ok(tmp_path):
    path, broken = tmp_path / "j.db", {"a"}
    assert not chain(broken).run(journal=path, simulate=True).ok
    broken.clear()
    with connect(path) as remote:
        with pytest.raises(BadInput, match="comes after entry 1"):
            remote.retry(2)
        assert remote.retry(failed=True, by="ann") == [1, 2, 3]
        assert remote.retry(failed=True) == remote.retry(1) == []
    outcome = chain(broken).run(journal=path)
    assert outcome.ok and done(outcome.board) == ["x", "a", "b", "c"]
    assert replay(chain(broken), path) == outcome.digest
    with read_journal(path) as history:
        assert [r.effects for r in history.records() if r.actor == "ann"] == [
            ("ann retries #1", "ann thereby retries #2, #3")
        ]


async def test_a_cancelled_entry_takes_its_dependants_and_is_no_failure():
    async with open_hive(chain(()), simulate=True) as hive:
        assert await hive.cancel(2, reason="not needed")
        assert not await hive.cancel(2)
        late = await hive.post("d", after=3)
        outcome = await hive.run()
        assert (outcome.ok, outcome.reason, done(hive)) == (True, "idle", ["a", "x"])
        assert hive.status(2).reason == "cancelled by operator: not needed"
        assert not await hive.cancel(1)
        assert await hive.retry(2) == [2, 3, late.seq]
        assert (await hive.run()).ok and done(hive) == ["a", "x", "b", "c", "d"]


async def test_what_fell_with_two_entries_waits_for_both():
    team = Team()
    team.add(lambda turn, task: turn.fail(task, "no") if turn.turns == 1 else None, claims=str)
    async with open_hive(team, simulate=True) as hive:
        first, second = await hive.post("fails"), await hive.post("dropped", delay=5)
        await hive.post("both", after=[first, second])
        await hive.run(max_turns=1)
        await hive.cancel(second)
        assert await hive.retry(first) == [first.seq]
        assert (await hive.run()).ok and states(hive)["both"] == "withdrawn"
        await hive.retry(second)
        assert (await hive.run()).ok and set(states(hive).values()) == {"consumed"}


@pytest.mark.parametrize("fell_as_posted", [False, True])
async def test_a_retry_keeps_a_delay_and_drops_a_backoff(fell_as_posted):
    team = Team()

    @team.actor(claims=str, backoff=(50, 50))
    def worker(turn, task):
        assert turn.turns > 1
        turn.post((task.value, turn.now))

    async with open_hive(team, simulate=True) as hive:
        first = await hive.post("flaky")
        await hive.run(max_turns=1, max_time=1)
        if fell_as_posted:
            await hive.cancel(first)
        await hive.post("tomorrow", after=first, delay=86_400)
        await hive.cancel(first)
        await hive.retry(first)
        assert (await hive.run()).ok
        assert [e.value for e in hive.observe(tuple)] == [("flaky", 0), ("tomorrow", 86_400)]


async def test_cancelling_stops_work_and_withdraws_what_was_asked():
    team, stopped = Team(desks=["legal"]), anyio.Event()

    async def endless():
        try:
            await anyio.sleep_forever()
        finally:
            stopped.set()

    @team.actor(claims=("task",))
    async def asker(turn, task):
        await turn.gather(turn.work(endless), turn.refer("legal", "may I?"))

    @team.actor(desk="legal", claims=str)
    async def counsel(turn, question):
        await turn.approve(("say yes",))

    async with open_hive(team) as hive, anyio.create_task_group() as tasks:
        task = await hive.post(("task",))
        tasks.start_soon(hive.run)
        seen = hive.position
        while not hive.approvals():
            seen = await hive.changed(seen)
        await anyio.wait_all_tasks_blocked()
        with pytest.raises(BadInput, match="deny it"):
            await hive.cancel(hive.approvals()[0])
        await hive.cancel(task)
        await stopped.wait()
        assert (hive.approvals(), hive.in_flight()) == ([], [])
        assert {hive.status(entry).state for entry in hive.observe()} == {"withdrawn"}


def test_a_supervisor_cancels_a_question_and_its_asker_is_refused():
    team = Team(desks=["legal"])

    @team.actor(start=True)
    async def asker(turn):
        try:
            await turn.refer("legal", "may I?")
        except Refused as refusal:
            turn.post(("refused", refusal.reason))

    @team.actor(desk="legal", claims=str)
    async def counsel(turn, question):
        await turn.sleep(100)

    @team.actor(desk="legal", observes=str)
    async def supervisor(turn, question):
        await turn.sleep(1)
        assert turn.cancel(question, reason="too slow") and not turn.cancel(question)

    outcome = team.run(simulate=True)
    assert outcome.ok and outcome.elapsed == 1
    assert outcome.board.observe(tuple)[0].value == ("refused", "cancelled")


async def test_retrying_an_asker_clears_its_failed_question_without_asking_it_twice():
    team, asked = Team(desks=["legal"]), []

    @team.actor(claims=("task",), max_attempts=1)
    async def asker(turn, task):
        await turn.refer("legal", "may I?")

    @team.actor(desk="legal", claims=str, max_attempts=1)
    async def counsel(turn, question):
        await turn.work(lambda: asked.append(1) or 1 / (len(asked) - 1))
        turn.reply(question, ("yes",))

    async with open_hive(team, simulate=True) as hive:
        task = await hive.post(("task",))
        assert not (await hive.run()).ok
        with pytest.raises(BadInput, match="retry entry 1, which asked it"):
            await hive.retry(2)
        assert await hive.retry(task) == [1]
        assert (await hive.run()).ok and len(asked) == 2


async def test_an_observer_and_a_start_that_gave_up_are_retried_too():
    team, broken = Team(), [True]
    team.add(lambda turn, e: turn.post(("saw", 1 / (not broken))), name="eye", observes=str)
    team.add(lambda turn: turn.post(("began", 1 / (not broken))), name="boot", start=True)
    async with open_hive(team, simulate=True) as hive:
        await hive.post("news")
        assert not (await hive.run()).ok
        broken.clear()
        assert await hive.retry(failed=True) == [1]
        assert (await hive.run()).ok and len(hive.observe(tuple)) == 2


def test_a_new_priority_and_a_pause_hold_across_a_restart(tmp_path):
    path = tmp_path / "j.db"
    chain(()).run(journal=path, simulate=True, max_turns=0)
    with connect(path) as remote:
        assert remote.prioritize(4, 5) and not remote.prioritize(4, 5)
        assert remote.pause("worker") and not remote.pause("worker")
    held = chain(()).run(journal=path)
    assert (held.ok, held.reason, held.turns, held.board.paused()) == (
        True,
        "waiting",
        0,
        ["worker"],
    )
    with connect(path) as remote:
        assert remote.unpause("worker")
    outcome = chain(()).run(journal=path)
    assert done(outcome.board) == ["x", "a", "b", "c"] and outcome.board.entry(4).priority == 5
    assert replay(chain(()), path) == outcome.digest


async def test_a_restart_lists_the_work_that_it_would_repeat():
    team, paid = Team(), []

    def pay():
        paid.append(1)

    @team.actor(claims=str)
    async def clerk(turn, task):
        await turn.work(pay)
        await turn.approve(("more",))

    async with open_hive(team, simulate=True) as hive:
        await hive.post("refund")
        await hive.run()
        with pytest.raises(Conflict, match="would repeat work pay"):
            await hive.restart(1)
        assert await hive.restart(1, repeat_work=True) and not await hive.restart(1)
        await hive.run()
        assert (len(paid), len(hive.approvals()), hive.status(1).attempts) == (2, 1, 0)


def test_a_member_fails_a_task_with_its_reason(tmp_path):
    Team().run("a", journal=tmp_path / "j.db")
    with connect(tmp_path / "j.db") as remote:
        later, member = remote.post("b", after=1), remote.join("outsider")
        member.fail(member.claim(str), "cannot read it")
        assert remote.board.status(1).reason == "cannot read it"
        assert remote.board.status(later).state == "failed"


def test_cancelling_writes_a_failure_off_with_what_fell_with_it(tmp_path):
    path = tmp_path / "j.db"
    assert not chain({"a"}).run(journal=path, simulate=True).ok
    with connect(path) as remote:
        assert remote.cancel(1, reason="no such customer", by="ann") and not remote.cancel(1)
        assert remote.retry(failed=True) == []
    outcome = chain({"a"}).run(journal=path)
    assert outcome.ok and done(outcome.board) == ["x"]
    assert states(outcome.board) == dict.fromkeys("abc", "withdrawn") | {"x": "consumed"}
    assert outcome.board.status(1).reason == "cancelled by ann: no such customer"
    assert replay(chain({"a"}), path) == outcome.digest
    with connect(path) as remote:
        assert [r.effects for r in remote.records() if r.actor == "ann"] == [
            ("ann cancels #1: no such customer", "ann thereby cancels #2, #3")
        ]
        assert remote.retry(1) == [1, 2, 3]
    assert done(chain(()).run(journal=path).board) == ["x", "a", "b", "c"]


async def test_a_dependant_that_was_written_off_does_not_come_back_with_its_cause():
    broken = {"a"}
    async with open_hive(chain(broken), simulate=True) as hive:
        await hive.run()
        assert await hive.cancel(2) and not (await hive.run()).ok
        broken.clear()
        assert await hive.retry(failed=True) == [1]
        assert (await hive.run()).ok and done(hive) == ["x", "a"]
        assert await hive.retry(2) == [2, 3]


def test_a_post_that_never_fitted_its_class_can_be_written_off(tmp_path):
    @frozen
    class Job:
        size: int

    team, path = Team(), tmp_path / "j.db"
    team.add(lambda turn, job: None, claims=Job)
    team.run(journal=path)
    with connect(path) as remote:
        slip = remote.post(Raw("Job", {"szie": 1}))
        assert not team.run(journal=path).ok
        assert remote.cancel(slip)
        with pytest.raises(BadInput, match="never fitted"):
            remote.retry(slip)
    assert team.run(journal=path).ok


async def test_cancelling_an_entry_writes_off_the_observer_that_gave_it_up():
    team = Team()
    team.add(lambda turn, entry: 1 / 0, observes=str, max_attempts=1)
    async with open_hive(team, simulate=True) as hive:
        entry = await hive.post("news")
        assert not (await hive.run()).ok
        assert await hive.cancel(entry) and (await hive.run()).ok
        assert await hive.retry(entry) == [entry.seq] and not (await hive.run()).ok


def test_an_actor_cannot_write_a_failure_off():
    team = Team()
    team.setup(lambda board: board.post(("later",), after=board.post("first")))

    @team.actor(claims=str)
    def worker(turn, task):
        turn.fail(task, "no")
        assert not turn.cancel(task)
        turn.cancel(2)

    outcome = team.run()
    assert not outcome.failures and outcome.board.count(state="failed") == 2
