"""What a task costs must not grow with the job. These count; bench_growth.py takes the times."""

import contextlib
import gc
import sqlite3
import sys
import tracemalloc
from array import array
from collections import deque

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hivespace import (
    ANY,
    Fold,
    JournalDamaged,
    Team,
    WorkFailed,
    connect,
    match,
    open_hive,
    read_journal,
    replay,
)
from hivespace.board import cache
from hivespace.journal.sqlite import SqliteStore
from hivespace.ledger.columns import ColumnReader, ColumnWriter
from hivespace.ledger.ledger import Ledger
from hivespace.ledger.snapshot import freeze, thaw
from hivespace.runtime import cold
from hivespace.scheduler.waiters import Waiters
from hivespace.values.canonical import decode, encode
from hivespace.values.kinds import Kinds
from hivespace_actors.chat import Chat, ModelCall, Tool, ToolCall
from tests.benchmarks import shapes
from tests.benchmarks.shapes import Held, Permit, Refund, Task


@pytest.fixture
def calls(monkeypatch):
    """`calls(owner, name)` gives a list that grows by one with each call of that function."""

    def count(owner, name):
        real, made = getattr(owner, name), []

        def counted(*args, **options):
            made.append(None)
            return real(*args, **options)

        monkeypatch.setattr(owner, name, counted)
        return made

    return count


@pytest.fixture
def journal(tmp_path, monkeypatch):
    """A file that gets a snapshot whenever it is closed."""
    monkeypatch.setattr("hivespace.runtime.writer._PARTING_SNAPSHOT_GAP", 1)
    return tmp_path / "j.db"


def execute(journal, statement):
    with contextlib.closing(sqlite3.connect(journal)) as db, db:
        return db.execute(statement).fetchall()


def peak_bytes(step):
    gc.collect()
    tracemalloc.start()
    try:
        step()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def steps(work):
    """How many calls of Python functions it takes."""
    made = []
    sys.setprofile(lambda frame, event, _: event == "call" and made.append(None))
    try:
        work()
    finally:
        sys.setprofile(None)
    return len(made)


# Records, syncs and parses


async def test_posts_that_come_together_share_a_sync(journal, calls, anyio_backend):
    async with open_hive(Team(), journal) as hive:
        syncs = calls(SqliteStore, "append")
        async with anyio.create_task_group() as tasks:
            for number in range(640):
                tasks.start_soon(hive.post, Task(number))
        assert hive.size == 640
        assert len(syncs) <= 640 // 4


def test_stale_bids_take_a_few_records_for_each_task():
    outcome = shapes.balancing(300).run(simulate=True)
    assert outcome.ok
    assert outcome.board.position < 300 * 6


@pytest.mark.parametrize("in_memory", [2**20, 100], ids=["in memory", "in a file"])
def test_interleaved_tasks_parse_each_record_at_most_twice(journal, calls, monkeypatch, in_memory):
    monkeypatch.setattr(cache, "MOST_ENTRIES", 20)
    monkeypatch.setattr(cold, "_SPOOL_IN_MEMORY", in_memory)
    turns, parses = 2 * cold.RECORDS_KEPT, calls(cold.ColdEntries, "_parse")
    options = {"simulate": True, "sync_every_turn": True}
    outcome = shapes.interleaved(turns, 30).run(journal=journal, **options)
    assert turns < len(parses) <= 2 * turns + 1
    whole = shapes.interleaved(turns, 30).run(simulate=True)
    assert (outcome.digest, outcome.board.observe()) == (whole.digest, whole.board.observe())


def test_with_no_room_to_set_posts_aside_they_are_parsed_again(journal, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(cache, "MOST_ENTRIES", 20)
    monkeypatch.setattr(cold, "_SPOOL_IN_MEMORY", 5_000)
    monkeypatch.setattr("tempfile.SpooledTemporaryFile.rollover", full)
    team = shapes.interleaved(2 * cold.RECORDS_KEPT, 10)
    outcome = team.run(journal=journal, simulate=True, sync_every_turn=True)
    assert outcome.digest == team.run(simulate=True).digest


def test_a_claim_that_finds_nothing_leaves_nothing(journal):
    shapes.service("blocked", 3).run(journal=journal)
    with connect(journal) as remote:
        member = remote.join("outsider")
        before = execute(journal, "SELECT * FROM inbox")
        assert [member.claim(Held) for _ in range(5)] == [None] * 5
        assert execute(journal, "SELECT * FROM inbox") == before
        remote.post(Held(9))
        first = member.claim(Held, lease=1e-6)
        assert member.claim(Held).entry == first.entry, "a lease that has run out is not nothing"


async def test_the_end_of_a_journal_is_read_without_its_start(journal, calls, anyio_backend):
    await anyio.to_thread.run_sync(lambda: shapes.chain(300).run(journal=journal))
    execute(journal, "UPDATE records SET body = 'unreadable' WHERE position < 150")
    with read_journal(journal) as history:
        assert next(history.records(reverse=True)).turn == 300
    async with open_hive(shapes.chain(300), journal) as hive:
        await hive.run()
        assert [record.turn async for record in hive.stream(since=298)] == [299, 300]


# Memory


def test_large_tasks_leave_memory_and_are_read_a_few_at_a_time(tmp_path, monkeypatch):
    size, tasks, journal = 50_000, 200, tmp_path / "j.db"
    monkeypatch.setattr(cache, "MOST_BYTES", 5 * size)
    monkeypatch.setattr(cold, "_BYTES_KEPT", 2 * size)
    monkeypatch.setattr("hivespace.journal.sqlite.PAGE_BYTES", 5 * size)

    def run():
        shapes.chain(tasks, "x" * size).run(journal=journal, simulate=True, sync_every_turn=True)

    def read():
        with read_journal(journal) as history:
            forward = [record.position for record in history.records()]
            assert [record.position for record in history.records(reverse=True)] == forward[::-1]
            assert (
                sum(history.board.entry(n).value.data["number"] > 0 for n in range(1, 201)) == 200
            )

    assert peak_bytes(run) < tasks * size / 3
    assert execute(journal, "SELECT 1 FROM snapshots"), "few records can be worth a snapshot"
    execute(journal, "DELETE FROM snapshots")
    assert peak_bytes(read) < tasks * size / 3


def test_timers_and_bids_that_are_over_are_swept():
    team, longest = shapes.timed_works(400, 10), []
    team.run(until=lambda view: longest.append(len(view._ledger.timers.heap)))
    assert max(longest) < 100

    team = shapes.chain(400)
    team.setup(lambda board: board.post(Permit(0), priority=1))
    team.actor(claims=[Permit, Task], name="away")(lambda turn, entry: None)

    async def run():
        async with open_hive(team, simulate=True) as hive:
            await hive.pause("away")
            await hive.run()
            return hive._ledger.seating.seats["away"].heap

    assert len(anyio.run(run)) < 100


# Reopening


def last(entries):
    return entries[-1].seq if entries else 0


SEQS = Fold(Task, list, lambda seqs, entry: [*seqs, entry.seq])
READS = {
    "nothing": (lambda turn: 0, False),
    "dice": (lambda turn: f"{turn.random.random()} {turn.work_id} {turn.key()}", False),
    "clocks": (lambda turn: f"{turn.now} {turn.turns} {turn.size} {turn.digest}", False),
    "a lookup": (lambda turn: last(turn.observe([Task, Permit])), False),
    "an index": (lambda turn: turn.count(match(Task, number=140)), False),
    "citations": (lambda turn: last(turn.observe(cites=turn.size - 1)), False),
    "a fold": (lambda turn: len(turn.fold(SEQS)), False),
    "names": (lambda turn: f"{turn.is_actor('worker')} {turn.is_actor('late')}", False),
    "the seated": (lambda turn: str(turn.actors()), False),
    "a key": (lambda turn: turn.post(Permit(0), key="once").seq, False),
    "a later key": (lambda turn: turn.entry(turn.post(Permit(0), key=turn.work_id)).seq, False),
    "states": (lambda turn: turn.count(ANY, state="consumed"), True),
    "a status": (lambda turn: turn.status(turn.size).state, True),
    "who is at work": (lambda turn: str(turn.in_flight()), True),
}


def reading(read):
    """Among 150 tasks, two activations wait in every way, and post what they read at each turn."""
    team = Team()
    team.setup(lambda board: board.post(Task(1)))

    @team.actor(claims=Task)
    async def worker(turn, task):
        await turn.sleep(1)
        if (number := task.value.number) < 150:
            turn.post(Task(number + 1))
        if number in (40, 90):
            turn.post(Held(number))
            turn.post(Refund(number))
        if number == 60:
            turn.retire("early")

    team.actor(claims=str, name="early")(lambda turn, entry: None)

    @team.actor(claims=Held, copies=2)
    async def reader(turn, held):
        async def told(*waits):
            turn.post(("read", read(turn)))
            results = await turn.gather(*waits, return_exceptions=True)
            turn.post(("got", str([getattr(x, "seq", x) for x in results])))
            return results

        _, failed = await told(turn.work(abs, -3, duration=5), turn.work(int, "x", duration=2))
        assert isinstance(failed, WorkFailed)
        await told(turn.work(abs, -4, duration=9, timeout=3), turn.sleep(4))
        (refund,) = await told(turn.wait_claim(Refund))
        turn.consume(held)
        await told(turn.approve(refund.value))

    return team


@pytest.mark.parametrize(("read", "needs_states"), READS.values(), ids=READS)
def test_an_old_activation_resumes_without_the_records_before_it(
    journal, calls, read, needs_states
):
    async def approve_all(journal):
        async with open_hive(reading(read), journal, simulate=True) as hive:
            folded = len(folds)
            assert (await hive.run()).reason == "waiting"
            for proposal in hive.approvals():
                await hive.approve(proposal)
            return folded, await hive.run()

    reading(read).run(journal=journal, simulate=True)
    folds = calls(Ledger, "fold")
    folded, resumed = anyio.run(approve_all, journal)
    assert (folded > 100) if needs_states else (folded == 0)
    assert resumed.ok
    assert resumed.digest == anyio.run(approve_all, None)[1].digest


def test_a_model_that_waits_for_approval_resumes_without_the_records_before_it(journal, calls):
    def refund(order: int) -> str:
        """Send a customer's money back."""
        return "refunded"

    class Model:
        async def complete(self, request):
            call = ToolCall("1", "refund", '{"order": 7}')
            return ModelCall("canned", "canned", "", "tool_calls", (call,))

    def team():
        team = shapes.chain(100)
        team.actor(observes=match(Task, number=50), name="asker")(lambda turn, _: turn.post("Go"))
        team.add(Chat(Model(), tools=[Tool(refund)]), name="agent", claims=str)
        return team

    assert team().run(journal=journal).reason == "waiting"
    folds = calls(Ledger, "fold")
    assert team().run(journal=journal).reason == "waiting"
    assert not folds


def test_damage_that_an_old_handler_reads_into_is_not_blamed_on_it(journal):
    team = reading(READS["states"][0])
    team.run(journal=journal, simulate=True)
    execute(journal, "UPDATE records SET body = '[]' WHERE position = 20")
    with pytest.raises(JournalDamaged, match="record 20"):
        team.run(journal=journal)


def test_opening_a_backlog_reads_each_record_once_for_all_bidders(journal, calls, monkeypatch):
    monkeypatch.setattr(cache, "MOST_ENTRIES", 20)
    shapes.backlog(1_000).run(journal=journal, max_turns=1)
    fetches = calls(cold.ColdEntries, "fetch")

    async def reopen():
        async with open_hive(shapes.backlog(1_000), journal):
            pass

    anyio.run(reopen)
    assert len(fetches) <= 2 * 1_000 + 10  # for their class, and for the three `where`s


def test_a_snapshot_takes_no_step_for_each_entry():
    def cost(tasks):
        ledger = shapes.backlog(tasks).run(simulate=True, max_turns=1).board._ledger
        assert freeze(thaw(freeze(ledger), Kinds())) == freeze(ledger)
        return steps(lambda: thaw(freeze(ledger), Kinds()))

    assert cost(2_000) < cost(300) * 1.2


def typed(value):
    """Equal only where the classes are too, so that 1 is not 1.0 or True."""
    if isinstance(value, list | tuple | deque | dict):
        items = value.items() if isinstance(value, dict) else value
        return type(value), [typed(item) for item in items]
    return type(value), repr(value)


SCALAR = st.none() | st.booleans() | st.integers() | st.text(max_size=2) | st.floats(-1, 1)
NESTED = st.recursive(
    SCALAR | st.binary(max_size=2) | st.lists(st.integers(0, 9)).map(lambda n: array("q", n)),
    lambda inner: (
        st.tuples(inner, inner)
        | st.lists(inner).flatmap(lambda items: st.sampled_from([items, deque(items), (*items,)]))
        | st.dictionaries(st.integers() | st.tuples(SCALAR), inner)
    ),
    max_leaves=8,
)


@settings(max_examples=60)
@given(st.lists(NESTED, max_size=4), st.sampled_from([1, 300]))
def test_columns_give_back_what_they_were_given(values, times):
    writer, outside = ColumnWriter({}, None), None
    column = decode(encode(writer.write(values * times)))
    reader = ColumnReader({}, outside, [], memoryview(b"".join(writer.buffers)))
    assert typed(reader.read(column)) == typed(values * times)


# What stands beside the work


@pytest.mark.parametrize("how", ["blocked", "declined", "waiting"])
def test_a_request_visits_none_of_the_entries_beside_it(how, calls):
    bids = []

    async def serve():
        team = shapes.service(how, 300, lambda: bids.append(None))
        async with shapes.serving(team) as hive:
            await shapes.request(hive, Task(0))
            await hive.post(Task(0))  # the run has rested by the time that this is durable
            bids.clear()
            visits = calls(type(hive._ledger.board), "entry")
            for number in range(10):
                await shapes.request(hive, Task(number))
            assert (len(bids), len(visits) < 150) == (0, True)
            if how == "declined":
                await hive.post(Permit(7))
                (held,) = hive.observe(match(Held, number=7))
                seen = hive.position
                while hive.status(held).state != "consumed":
                    seen = await hive.changed(seen)
                assert len(bids) < 5

    anyio.run(serve)


BID_READS = {
    "an index": lambda view, n: view.count(match(Permit, number=n % 5)),
    "a kind": lambda view, n: view.count(Permit) > n % 7,
    "a state": lambda view, n: view.count(Held, state="consumed") > n or n == view.count(Permit),
    "a status": lambda view, n: n == 19 or view.status(n + 2).state == "consumed",
    "a later entry": lambda view, n: view.entry(21 + n % 9),
    "a fold": lambda view, n: len(view.fold(SEQS)) > n % 4,
    "the turns": lambda view, n: view.turns > n,
    "the actors": lambda view, n: "server" not in view.actors(),
    "the bids": lambda view, n: view.bids("holder") or (n == 3 and view.count(Permit)),
}


@pytest.mark.parametrize("read", BID_READS.values(), ids=BID_READS)
def test_a_service_records_the_bids_that_asking_everyone_would(read):
    team = Team()
    team.setup(lambda board: [board.post(Held(number)) for number in range(20)])
    team.actor(claims=Task, name="server")(lambda turn, _: None)

    @team.actor(claims=Held, bid=lambda view, held: 1 if read(view, held.value.number) else None)
    def holder(turn, held):
        pass

    async def go_on(hive, staying):
        # A run that stays, on the simulated clock, rests until it is cancelled.
        session = hive._session
        stay = shapes.STAY if staying else ()
        while step := await hive._call(lambda: session.advance(session.budget({"stay": stay}))):
            if getattr(step, "seconds", 1):
                return

    async def digest(staying):
        async with open_hive(team, simulate=True) as hive:
            for number in range(12):
                await go_on(hive, staying)
                await hive.post([Task, Permit, Refund][number % 3](number))
            await hive.retire("server")
            await go_on(hive, staying)
            assert hive.count(Held, state="consumed")
            return hive.digest

    assert anyio.run(digest, True) == anyio.run(digest, False)


def test_idle_policies_are_asked_only_when_what_they_read_has_changed(journal, monkeypatch):
    decisions = []

    def team():
        team = shapes.beside_desks(200, 40, lambda: decisions.append(None))

        @team.actor(observes=match(Task).where(lambda task: task.number % 50 == 0))
        async def issuer(turn, task):
            for desk in (7, 30, 7):
                turn.post(Permit(desk), desk=f"desk {desk}")

        return team

    outcome = team().run(simulate=True, journal=journal)
    assert outcome.board.count(Refund) == 12
    assert len(decisions) < 40 * 200 / 10
    assert replay(team(), journal) == outcome.digest
    monkeypatch.setattr("hivespace.scheduler.arbiter.FEW", 1_000)
    assert team().run(simulate=True).digest == outcome.digest
    assert len(decisions) > 40 * 200


@pytest.mark.parametrize("both", [False, True])
def test_a_freed_lock_is_offered_to_a_few_of_its_waiters(both, calls, monkeypatch):
    tries = calls(Waiters, "_try")
    outcome = shapes.contended(100, both).run(simulate=True)
    assert outcome.ok
    assert len(tries) < 100 * 5
    monkeypatch.setattr(Waiters, "_claimants", lambda self, news: self._candidates(True, news))
    assert shapes.contended(100, both).run(simulate=True).digest == outcome.digest


def test_a_waiter_that_may_not_see_an_entry_holds_up_none_behind_it():
    team = Team()
    team.actor(start=True, name="poster")(lambda turn: None)

    async def wait(turn):
        turn.post(("got", (await turn.wait_claim(Permit, timeout=5)).seq))

    @team.actor(start=True)
    async def keeper(turn):
        await turn.sleep(1)
        turn.post(Permit(1), audience=["c"])

    for name in "abc":
        team.actor(start=True, name=name, max_attempts=1)(wait)
    for seed in range(4):
        (got,) = team.run(simulate=True, seed=seed).board.observe(("got", ANY))
        assert (got.author, got.time) == ("c", 1)


def test_cancelling_reaches_an_entrys_observers_among_many():
    team = Team()
    team.setup(lambda board: [board.post(Held(number)) for number in range(30)])

    @team.actor(observes=Held, copies=30)
    async def watcher(turn, held):
        await turn.sleep(held.value.number * 2 + 1.5)
        turn.post(Refund(held.value.number))

    @team.actor(start=True)
    async def supervisor(turn):
        for seq in range(30, 0, -3):
            await turn.sleep(5)
            turn.cancel(seq)

    refunded = [entry.value.number + 1 for entry in team.run(simulate=True).board.observe(Refund)]
    assert sorted({*range(1, 31)} - {*refunded}) == [18, 21, 24, 27, 30]
