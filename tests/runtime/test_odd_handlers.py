"""Code that is legal Python and must not take a hive down, or lose a task in silence."""

import asyncio
import contextvars
import enum
import functools
import sys
from concurrent.futures import Executor

import pytest

from hivespace import BadInput, Fold, Grant, Hide, Team, Wait, match, replay
from hivespace.testing import explore
from tests.runtime.values import Done, Task, echo, in_a_turn, values


def yields(turn, task):
    yield Done("x")


async def yields_later(turn, task):
    yield Done("x")


@pytest.mark.parametrize("handler", [yields, yields_later])
def test_a_generator_is_no_handler(handler):
    team = Team()
    with pytest.raises(BadInput, match="has a `yield`"):
        team.add(handler, claims=Task)
    team.add(lambda turn, task: handler(turn, task), name="wrapped", claims=Task)
    outcome = team.run(Task("x"), simulate=True)
    assert (outcome.board.status(1).state, outcome.failures[0].error) == ("failed", "TurnError")


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError


def unprintable():
    raise Unprintable


@pytest.mark.parametrize("blow_up", [unprintable, sys.exit])
def test_an_awkward_exception_is_an_ordinary_failure(blow_up):
    team = Team()
    team.add(lambda turn, task: blow_up(), name="worker", claims=Task)
    outcome = team.run(Task("x"))
    assert (outcome.ok, len(outcome.failures)) == (False, 3)


def cancelled(*_):
    raise asyncio.CancelledError


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
@pytest.mark.parametrize("simulate", [False, True])
def test_another_tasks_cancellation_does_not_cancel_the_hive(simulate, backend):
    team = Team()
    team.add(cancelled, name="handler", claims=Task)

    @team.actor(claims=str, max_attempts=1)
    async def worker(turn, _):
        await turn.work(cancelled)

    outcome = team.run(Task("x"), "y", simulate=simulate, backend=backend)
    assert [failure.error for failure in outcome.failures] == ["TurnError", "WorkFailed"]


async def never(*_):
    return False


class NeverDecides:
    decide = never


class NeverCalled:
    __call__ = never


@pytest.mark.parametrize(
    "use",
    [
        lambda: Team().run(until=never),
        lambda: Team().run(until=NeverCalled()),
        lambda: Team().run(until=functools.partial(never, 1)),
        lambda: Team().run(progress=never),
        lambda: Team().add(echo, start=True, bid=never),
        lambda: Team(policies={"general": NeverDecides()}),
        lambda: match(Task).where(never),
        lambda: Fold(Task, int, never),
        lambda: explore(Team(), final=never),
        lambda: explore(Team(), invariant=never),
    ],
)
def test_an_async_function_is_refused_where_nothing_would_await_it(use):
    with pytest.raises(BadInput, match="not an async one"):
        use()


@pytest.mark.parametrize("check", [lambda _: never(), lambda _: (False for _ in "x")])
def test_a_check_that_never_ran_does_not_pass(check):
    assert "checks nothing" in explore(Team(), "x", final=check).failure.message


@pytest.mark.parametrize("number", [0, 3])
def test_a_bid_is_a_function(number):
    with pytest.raises(BadInput, match="bid must be a function"):
        Team().add(echo, start=True, bid=number)


def test_none_asks_for_a_replys_default():
    team = Team(desks=["home", "away"])
    nothing = dict.fromkeys(["cites", "desk", "parent", "level"])
    team.add(lambda turn, q: turn.reply(q, "yes", **nothing), name="a", desk="away", claims=Task)

    @team.actor(desk="home", start=True)
    async def asker(turn):
        await turn.refer("away", Task("?"))

    (answer,) = team.run(on_error="raise").board.observe(str)
    assert (answer.desk, answer.parent, answer.cites) == ("home", 1, (1,))


def test_a_bid_that_raises_on_the_input_comes_out_of_run_when_asked():
    team = Team()
    team.add(lambda turn, task: None, name="worker", claims=Task, bid=lambda view, entry: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        team.run(Task("x"), on_error="raise")


@pytest.mark.parametrize("simulate", [False, True])
def test_each_activation_has_context_variables_of_its_own(simulate, tmp_path):
    team, current = Team(), contextvars.ContextVar("current", default="unset")

    @team.actor(claims=Task, copies=2)
    async def worker(turn, task):
        before, token = current.get(), current.set(task.value.name)
        await turn.work(echo)
        turn.post((before, current.get(), task.value.name))
        current.reset(token)

    outcome = team.run(Task("a"), Task("b"), simulate=simulate, journal=tmp_path / "j")
    assert sorted(values(outcome.board.observe(tuple))) == [("unset", n, n) for n in "ab"]
    assert replay(team, tmp_path / "j") == outcome.digest


class Name(str, enum.Enum):  # noqa: UP042 - its str() is not its value
    LEGAL = "legal"
    LOW = "low"


def test_names_may_be_members_of_an_enum(tmp_path, monkeypatch):
    monkeypatch.setattr("hivespace.runtime.writer._PARTING_SNAPSHOT_GAP", 1)
    team = Team(desks=[Name.LEGAL], levels=[Name.LOW])
    team.add(
        lambda turn, q: turn.reply(q.seq, "yes"), name=Name.LEGAL, desk=Name.LEGAL, claims=Task
    )

    @team.actor(start=True)
    async def asker(turn):
        await turn.refer(Name.LEGAL, Task("?"), level=Name.LOW, audience=[Name.LEGAL])
        turn.post("asked", desk=Name.LEGAL, key=Name.LOW)

    for _ in range(2):
        outcome = team.run(journal=tmp_path / "j", on_error="raise")
        assert values(outcome.board.observe(str)) == ["yes", "asked"]


def test_a_policy_may_give_numbers_for_entries_and_one_name_for_a_list():
    class Once:
        def decide(self, view, bids, state):
            hide = Hide(view.entry(1), "operator")
            return Wait() if state else Grant("reader", 1, state=True, hide=hide)

    team = Team(policies={"general": Once()})
    team.add(lambda turn, entry: turn.post((entry.value, turn.count(str))), name="reader")
    assert values(team.run("seen", "hidden").board.observe(tuple)) == [("seen", 1)]


def test_an_entry_can_be_answered_though_the_grant_that_gave_it_hides_it():
    class Blindly:
        def decide(self, view, bids, state):
            return Grant(bids[0], hide=Hide(0, "operator")) if bids else Wait()

    team = Team(policies={"general": Blindly()})

    @team.actor(claims=Task)
    def worker(turn, task):
        turn.reply(task, (turn.status(task).holder, turn.count(Task)))

    assert values(team.run(Task("x")).board.observe(tuple)) == [("worker", 0)]


def test_an_actor_cannot_take_the_operators_name():
    with pytest.raises(BadInput, match="author of outside posts"):
        Team().add(echo, name="operator", start=True)


def test_a_turn_with_many_posts_finds_and_claims_them_in_order():
    async def busy(turn):
        for n in range(100):
            if not turn.observe(match(Task, size=n % 60)):
                turn.post(Task("t", n % 60), priority=n % 2)
        taken = [turn.claim(Task).value.size for _ in range(60)]
        assert taken == [*range(1, 60, 2), *range(0, 60, 2)] and turn.claim(Task) is None

    assert in_a_turn(busy).board.count(Task, state="consumed") == 60


def test_a_wait_for_a_citation_ends_with_the_first_match_that_cites():
    team = Team()

    @team.actor(observes=Task)
    async def answerer(turn, task):
        await turn.sleep(task.value.size)
        turn.post("no match")
        turn.post(Done(task.value.name))

    async def asker(turn):
        slow, fast = turn.post(Task("slow", 9)), turn.post(Task("fast", 1))
        waits = [turn.wait_observe(Done, cites=entry) for entry in (fast, slow)]
        assert values(await turn.gather(*waits)) == [Done("fast"), Done("slow")]

    assert in_a_turn(asker, team=team).ok


def test_an_object_with_an_async_call_works_on_the_event_loop():
    class Refuses(Executor):
        def submit(self, *_):
            raise AssertionError("it was sent to the executor")

    team = Team()

    @team.actor(start=True)
    async def worker(turn):
        assert await turn.work(NeverCalled()) is False

    assert team.run(executor=Refuses(), on_error="raise").ok
