"""backoff=, rate=, every= and delay=, and the waits that a handler can ask for."""

import datetime
import time
from itertools import pairwise

import pytest

from hivespace import BadInput, Team, replay
from tests.runtime.hourly import BERLIN, run_hourly


@pytest.mark.parametrize("wants", [{"claims": str}, {"observes": str}, {"start": True}])
def test_a_backoff_doubles_up_to_the_longest_and_holds_no_lease(wants, tmp_path):
    team, times = Team(), []

    @team.actor(**wants, backoff=(60, 300), lease=30, max_attempts=6)
    async def flaky(turn, entry):
        times.append(turn.now)
        assert turn.attempt == 6

    outcome = team.run("a", simulate=True, journal=tmp_path / "j.db")
    gaps = [later - earlier for earlier, later in pairwise(times)]
    assert outcome.ok and len(gaps) == 5
    bounds = [(60, 75), (120, 150), (240, 300), (240, 300), (240, 300)]
    assert all(low <= gap <= high for gap, (low, high) in zip(gaps, bounds, strict=True))
    assert len(set(gaps)) == 5
    assert replay(team, tmp_path / "j.db") == outcome.digest


def test_others_use_the_copy_during_a_backoff():
    team = Team()

    @team.actor(claims=str, backoff=(10, 10))
    def worker(turn, task):
        assert task.value == "good" or turn.attempt > 1
        turn.post((task.value, turn.now))

    outcome = team.run("bad", "good", simulate=True)
    assert [entry.value for entry in outcome.board.observe(tuple)] == [("good", 0), ("bad", 10)]


@pytest.mark.parametrize("simulate", [True, False])
def test_no_window_has_more_starts_than_the_rate(simulate, tmp_path):
    team = Team()

    @team.actor(claims=str, rate=(3, 0.05), copies=10)
    async def caller(turn, task):
        turn.post((turn.now,))
        await turn.work(len, task.value)

    for _ in range(4):  # a restart does not refill it
        outcome = team.run(*"abcdefghij", simulate=simulate, journal=tmp_path / "j.db", max_turns=6)
    times = [entry.value[0] for entry in outcome.board.observe(tuple)]
    assert outcome.ok and len(times) == 10
    assert all(b - a >= 0.05 - 1e-6 for a, b in zip(times, times[3:], strict=False))
    assert not simulate or outcome.elapsed == 0.15
    assert replay(team, tmp_path / "j.db") == outcome.digest


def test_work_that_starts_again_in_a_new_process_counts_against_the_rate(tmp_path):
    team = Team()

    @team.actor(claims=str, rate=(2, 0.1), copies=10)
    async def caller(turn, task):
        turn.post((turn.now,))
        await turn.work(len, task.value)

    team.run(*"abc", journal=tmp_path / "j.db", until=lambda view: view.turns == 2)
    time.sleep(0.15)
    reopened = time.time()
    third = team.run(journal=tmp_path / "j.db").board.observe(tuple)[2]
    assert third.value[0] >= reopened + 0.1


def test_a_run_does_not_wait_for_a_rate_that_nobody_needs():
    team = Team()
    team.add(lambda turn, task: None, claims=str, rate=(1, 3600))
    assert team.run("a").reason == "idle"


def test_a_delayed_entry_is_observed_at_once_and_claimed_later():
    team = Team()

    @team.actor(start=True)
    def planner(turn):
        entry = turn.post("later", delay=90)
        assert turn.status(entry).state == "blocked" and turn.claim(str) is None

    team.add(lambda turn, entry: turn.post(("seen", turn.now)), name="eye", observes=str)
    team.add(lambda turn, entry: turn.post(("taken", turn.now)), name="hand", claims=str)
    board = team.run(simulate=True).board
    assert [entry.value for entry in board.observe(tuple)] == [("seen", 0), ("taken", 90)]


@pytest.mark.parametrize("every", [3600, "0 * * * * Europe/Berlin"])
@pytest.mark.parametrize("first_day", ["2027-03-25", "2027-10-28"])
def test_an_hourly_actor_that_fails_daily_outlives_restarts_and_clock_changes(every, first_day):
    found = run_hourly(every, first_day, days=7, runs=9)
    assert (found["ticks"], found["failed attempts"], len(found["offsets"])) == (168, 7, 2)


def test_a_daily_tick_keeps_to_the_wall_clock_through_both_changes():
    team = Team()
    team.add(lambda turn: turn.post((turn.now,)), every=("30 2 * * *", "Europe/Berlin"))
    start = datetime.datetime(2027, 1, 1, tzinfo=BERLIN).timestamp()
    board = team.run(simulate=True, start_time=start, max_time=365 * 86_400).board
    times = [datetime.datetime.fromtimestamp(e.value[0], BERLIN) for e in board.observe(tuple)]
    assert len({t.date() for t in times}) == len(times) == 365
    assert [f"{t:%F %R}" for t in times if f"{t:%R}" != "02:30"] == ["2027-03-28 03:00"]


def test_ticks_missed_while_stopped_run_once(tmp_path, monkeypatch):
    team, now = Team(), time.time_ns
    team.add(lambda turn: turn.post(("tick",)), every=3600)
    team.run(journal=tmp_path / "j.db", max_time=0.01)
    monkeypatch.setattr(time, "time_ns", lambda: now() + 36_500 * 10**9)
    team.run(journal=tmp_path / "j.db", until=lambda view: view.count(tuple), max_time=60)
    assert team.run(journal=tmp_path / "j.db", max_time=0.2).board.count(tuple) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"every": 0},
        {"every": "61 * * * *"},
        {"every": "0 9 * * * Europe/Atlantis"},
        {"every": "0 0 30 2 *"},
        {"rate": 20},
        {"rate": (0, 1)},
        {"backoff": (10, 1)},
    ],
)
def test_bad_pacing_is_refused_by_name(options):
    with pytest.raises(BadInput, match=next(iter(options))):
        Team().add(lambda turn, entry: None, claims=str, **options)


def test_a_suspension_stops_the_run_and_costs_no_attempt(tmp_path):
    team = Team()

    @team.actor(claims=str, lease=1)
    async def caller(turn, task):
        await turn.back_off(60, reason="503")
        turn.spend(tokens=3, cost=0.25)
        await turn.suspend("the key is wrong")
        turn.post(("went on", turn.attempt))

    first = team.run("a", simulate=True, journal=tmp_path / "j.db")
    assert (first.ok, first.reason, first.detail) == (False, "suspended", "the key is wrong")
    assert (len(first.unfinished), first.cost) == (1, 0.25)
    second = team.run(journal=tmp_path / "j.db")
    assert second.ok and second.board.observe(tuple)[0].value == ("went on", 1)
    assert replay(team, tmp_path / "j.db") == second.digest


@pytest.mark.parametrize("limit", [{"max_total_tokens": 500}, {"max_total_cost": 0.5}])
def test_a_lifetime_budget_covers_every_run(limit, tmp_path):
    team = Team()
    team.add(lambda turn, task: turn.spend(tokens=100, cost=0.1), claims=str)
    for _ in range(3):
        outcome = team.run(*"abcdefghij", journal=tmp_path / "j.db", **limit)
    assert (outcome.reason, outcome.tokens, outcome.cost) == ("budget", 500, 0.5)
    assert next(iter(limit)) in outcome.detail
