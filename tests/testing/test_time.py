"""Which limits can run out, and which runs never end."""

import itertools

import pytest

from hivespace import Team, replay
from hivespace.testing import explore
from tests.testing.generated import compare_with_the_clock
from tests.testing.planted import Count, Note, noop

STRATEGIES = ["guided", "pct", "random", "exhaustive"]


def slow_work(limit, duration=0):
    team = Team()

    @team.actor(start=True, lease=0.05 if limit == "lease" else None)
    async def worker(turn):
        await turn.work(noop, duration=duration, timeout=0.05 if limit == "timeout" else None)
        turn.post(Note("done"))

    @team.actor(start=True)
    async def waiter(turn):
        await turn.wait_observe(Note, timeout=0.05 if limit == "wait" else None)

    return team


@pytest.mark.parametrize("limit", ["timeout", "lease", "wait"])
def test_a_limit_on_work_of_unknown_length_is_tried_or_named(limit, tmp_path):
    result = explore(slow_work(limit), strategy="exhaustive")
    assert result.ok and not result.complete and "0.05 s" in result.left_out[0]
    assert "Left out: " in str(result)
    bug = explore(slow_work(limit), overruns=True, journal=tmp_path / "bug.db").failure
    assert "TimeoutError" in bug.message or "LeaseExpired" in bug.message
    assert explore(slow_work(limit), schedule=bug.token).failure.story == bug.story
    assert replay(slow_work(limit), tmp_path / "bug.db") == bug.outcome.digest
    assert explore(slow_work(limit, 0.01), strategy="exhaustive", overruns=True).complete
    assert not explore(slow_work(limit, 1), strategy="exhaustive")


@pytest.mark.parametrize(("length", "ok"), [(1, True), (60, False), (61, False)])
def test_a_timeout_fires_only_if_what_it_waits_for_can_take_that_long(length, ok):
    team = Team()

    @team.actor(start=True)
    async def asker(turn):
        await turn.work(noop)  # however long this takes, the wait begins after it
        await turn.refer("general", Count(1), timeout=60)

    @team.actor(claims=Count)
    async def answerer(turn, question):
        await turn.work(noop, duration=length)
        turn.reply(question, "yes")

    @team.actor(start=True)
    async def unrelated(turn):
        await turn.sleep(86400)

    for overruns in (False, True):
        result = explore(team, strategy="exhaustive", overruns=overruns)
        assert result.ok == result.complete == ok


def test_the_real_clock_reaches_no_ending_that_a_complete_search_lacks():
    assert sum(filter(None, (compare_with_the_clock(seed, 1, 30) for seed in range(1, 9)))) >= 3


@pytest.mark.parametrize("options", [{}, {"strategy": "exhaustive"}, {"prune": True}])
def test_copies_start_in_any_order(options, tmp_path):
    team = Team()
    team.add(lambda turn: turn.post(Count(turn.copy)), name="poster", start=True, copies=3)

    def final(view):
        order = [entry.value.value for entry in view.observe(Count)]
        return order.index(0) < order.index(1)

    strategy = {"strategy": "exhaustive"} if "prune" in options else {}
    bug = explore(team, final=final, journal=tmp_path / "j.db", **options, **strategy).failure
    assert replay(team, tmp_path / "j.db") == bug.outcome.digest
    assert bug.story.index("poster[1]") < bug.story.index("poster[0]")


def ball(last=None):
    team = Team()
    team.setup(lambda board: board.post(("ping", 0)))
    for here, there in (("ping", "pong"), ("pong", "ping")):

        def player(turn, entry, there=there):
            number = entry.value[1]
            turn.post(Note("over") if number == last else (there, number + 1))

        team.add(player, name=here, claims=(here, int))
    return team


def is_over(view):
    return bool(view.observe(Note))


def test_a_run_that_goes_round_for_ever_is_a_bug_and_the_story_shows_the_cycle():
    bug = explore(ball(), final=is_over, max_turns=50).failure
    cycle = bug.story.partition("over and over:\n")[2].splitlines()
    assert bug.kind == "liveness" and [line.split()[1] for line in cycle[:3]] == [
        "ping",
        "pong",
        "check",
    ]
    assert explore(ball(), final=is_over, max_turns=50, schedule=bug.token).failure.kind == bug.kind
    assert explore(ball(), eventually=is_over, max_turns=50).failure.kind == "liveness"
    assert explore(ball(), max_turns=50).unended == 1


def test_a_run_that_is_only_long_gets_no_verdict():
    assert explore(ball(80), final=is_over, max_turns=50).unended == 1
    team = Team()
    team.add(lambda turn, word: None, name="eater", claims=str)
    result = explore(team, *map(str, range(300)), final=is_over, max_turns=50)
    assert result.ok and result.unended == 1


def test_eventually_must_hold_at_some_point_of_each_run():
    def is_served(view):
        return view.count(("pong", int), state="open") == 1

    assert explore(ball(5), eventually=[is_served, is_over]).complete
    assert "is_served is false" in explore(ball(0), eventually=[is_over, is_served]).failure.message


def polling(how):
    team = Team()

    @team.actor(start=True)
    async def poller(turn):
        done = turn.observe(Note)
        for _ in itertools.count() if how == "counting" else itertools.repeat(0):
            if done if how == "stale" else turn.observe(Note):
                break
            await turn.sleep(0)
        turn.post(Count(1))

    @team.actor(start=True)
    async def setter(turn):
        await turn.sleep(5)
        await turn.work(noop, duration=5)
        turn.post(Note("go"))

    return team


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_polling_is_judged_under_a_fair_schedule(strategy):
    checks = {"final": lambda view: view.count(Count) == 1, "strategy": strategy, "max_turns": 40}
    for how in ("plain", "counting"):
        result = explore(polling(how), invariant=lambda view: view.turns < 20, runs=60, **checks)
        assert result.ok and not result.unended
        assert result.complete == (strategy == "exhaustive" and how == "plain")
    assert explore(polling("stale"), **checks).failure.kind == "liveness"


def test_a_team_with_ticks_is_run_until_it_has_done_what_was_asked():
    team = Team()
    team.add(lambda turn, tick: turn.post(Count(1)), name="hourly", every=3600)
    result = explore(team, final=lambda view: view.count(Count) >= 5)
    assert result.ok and not result.unended and "ticks" in result.left_out[0]
    assert explore(team, final=is_over, max_turns=20).failure.kind == "liveness"


def test_a_delay_races_other_moves_and_counts_against_a_timeout():
    def build(timeout):
        team = Team()
        team.setup(lambda board: board.post(Count(1), delay=10))

        @team.actor(start=True)
        async def taker(turn):
            await turn.wait_claim(Count, timeout=timeout)

        return team

    assert explore(build(20), strategy="exhaustive").complete
    assert "TimeoutError" in explore(build(5), strategy="exhaustive").failure.message


@pytest.mark.parametrize("prune", [False, True])
def test_none_is_not_yet_true_for_eventually(prune):
    def first_pong(view):
        return next(iter(view.observe(("pong", int))), None)

    def only_asserts(view):
        assert view.count(("pong", int))

    options = {"strategy": "exhaustive", "prune": prune}
    assert explore(ball(5), eventually=first_pong, **options).complete
    assert explore(ball(0), eventually=first_pong, **options).failure.kind == "liveness"
    assert "must return a true value" in str(explore(ball(5), eventually=only_asserts, **options))
    assert explore(ball(5), final=only_asserts, **options)


@pytest.mark.parametrize(("duration", "complete"), [(0, False), (0.5, True)])
def test_a_handlers_own_deadline_on_work_of_unknown_length_is_no_proof(duration, complete):
    team = Team()

    @team.actor(start=True)
    async def hurried(turn):
        began = turn.now
        await turn.work(noop, duration=duration)
        assert turn.now - began < 1

    result = explore(team, strategy="exhaustive")
    assert result.ok and result.complete == complete
    assert complete or "hurried reading a later `now`" in result.left_out[0]
