import math
import subprocess
import sys

import anyio
import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

from hivespace import BadInput, Team, read_journal, replay
from hivespace.testing import Faults, explore, fault_rates, schedules
from tests.runtime.values import Done, Task, echo, office
from tests.testing.planted import PLANTED, Count, Note, lost_update


@pytest.mark.parametrize("strategy", ["guided", "pct", "random", "exhaustive"])
@pytest.mark.parametrize("planted", PLANTED)
def test_each_planted_bug_is_found_shrunk_and_reproduced(planted, strategy):
    case = planted(mended=False)
    assert explore(case.team, schedule="s0", **case.checks).ok
    bug = explore(case.team, strategy=strategy, runs=1000, **case.checks).failure
    assert bug.kind == case.kind
    assert bug.token.count("_") <= 7 and len(bug.story.splitlines()) <= 20
    assert explore(case.team, schedule=bug.token, **case.checks).failure.story == bug.story


@pytest.mark.parametrize("planted", PLANTED)
def test_each_mended_twin_passes(planted):
    case = planted(mended=True)
    assert explore(case.team, **case.checks).ok
    proof = explore(case.team, strategy="exhaustive", runs=1000, **case.checks)
    assert proof.ok and proof.complete


def steppers(*turns, private=False):
    team = Team()
    for number, count in enumerate(turns):

        async def stepper(turn, count=count, number=number):
            for step in range(count):
                if step:
                    await turn.work(echo, duration=number)
                turn.post([Task, Done, Note][number](turn.actor) if private else turn.actor)

        team.add(stepper, name=str(number), start=True)
    return team


@pytest.mark.parametrize(
    "turns", [(1,), (1, 1), (1, 1, 1, 1), (2, 2), (3, 2), (2, 2, 2), (4, 1, 2)]
)
def test_exhaustive_visits_each_interleaving_exactly_once(turns):
    orders = []
    result = explore(
        steppers(*turns),
        strategy="exhaustive",
        final=lambda view: orders.append("".join(entry.author for entry in view.observe())),
    )
    multinomial = math.factorial(sum(turns)) // math.prod(map(math.factorial, turns))
    assert result.complete and result.runs == len(orders) == len(set(orders)) == multinomial


def test_a_search_that_was_cut_short_says_so():
    assert not explore(steppers(2, 2), strategy="exhaustive", runs=5).complete
    assert explore(steppers(2, 2), strategy="exhaustive", runs=6).complete
    assert not explore(steppers(2, 2)).complete
    cut = explore(steppers(9), max_turns=3, final=lambda view: False)
    assert (cut.ok, cut.complete, cut.unended) == (True, False, 1) and "max_turns" in str(cut)


@pytest.mark.parametrize("prune", [False, True])
def test_an_approval_is_allowed_denied_and_left_to_time_out(prune):
    team, endings = Team(), []

    @team.actor(claims=Task)
    async def asker(turn, task):
        (answer,) = await turn.gather(turn.approve("go", timeout=9), return_exceptions=True)
        turn.post(Note("late" if isinstance(answer, TimeoutError) else str(bool(answer))))

    def final(view):
        endings.append(view.observe(Note)[0].value.text)

    assert explore(team, Task("x"), strategy="exhaustive", prune=prune, final=final).complete
    assert explore(team, Task("x"), strategy="exhaustive", approve=False, final=final).complete
    assert endings == ["True", "False", "late", "False", "late"]
    assert "Nothing was tested" in str(explore(team))


def test_an_error_is_tolerated_also_when_work_raises_it():
    team = Team()

    @team.actor(start=True)
    async def parser(turn):
        await turn.work(int, "x")

    assert explore(team, tolerate=[ValueError]) and not explore(team, tolerate=[KeyError])


def test_a_lower_bid_wins_only_when_any_bidder_may():
    team = Team()
    team.setup(lambda board: board.post(Task("x")))
    for name, score in (("keen", 2), ("idle", 1)):
        team.add(lambda turn, task: None, name=name, claims=Task, bid=lambda v, e, s=score: s)
    checks = {"final": lambda view: view.status(1).holder == "keen"}
    assert explore(team, **checks).ok
    bug = explore(team, any_bidder=True, **checks).failure
    assert not explore(team, schedule=bug.token, **checks).ok


def test_work_is_done_once_for_each_function_and_arguments():
    team, calls = Team(), []

    async def model(prompt):
        await anyio.sleep(0)
        calls.append(prompt)
        return prompt

    @team.actor(start=True, copies=3)
    async def asker(turn):
        copy = turn.copy
        assert await turn.work(model, f"direct {copy}") == f"direct {copy}"
        assert await turn.work(lambda: model(f"wrapped {copy}")) == f"wrapped {copy}"

    assert explore(team, runs=30).ok and len(calls) == 6
    assert explore(team, runs=30, cache=False).ok and len(calls) == 6 + 30 * 6


def test_an_actor_that_polls_is_not_starved_for_ever():
    team = Team()

    @team.actor(start=True)
    async def poller(turn):
        while not turn.observe(Done):
            await turn.sleep(1)

    team.add(lambda turn: turn.post(Done("x")), name="setter", start=True)
    result = explore(team, max_turns=300)
    assert result.ok and result.unended == 0


def test_a_sound_team_survives_every_fault_and_each_is_injected():
    faults, errors = (
        Faults(work_fails=0.1, work_hangs=0.1, lease_lost=0.1, crash=0.05, most=1),
        set(),
    )

    def final(view):
        errors.update(failure.error for failure in view._ledger.turns.failures)
        return view.count(Done) == 5

    result = explore(office(), faults=faults, final=final, tolerate=[ValueError], runs=60)
    assert result.ok, result
    assert errors == {"ValueError", "WorkFailed", "LeaseExpired"}


def test_the_failing_run_is_a_journal_that_replays(tmp_path):
    case = lost_update(mended=False)
    bug = explore(case.team, journal=tmp_path / "bug.db", **case.checks).failure
    assert replay(case.team, tmp_path / "bug.db") == bug.outcome.digest
    with pytest.raises(BadInput, match=f"already holds a journal.*schedule is {bug.token}"):
        explore(case.team, journal=tmp_path / "bug.db", **case.checks)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"strategy": "dfs"}, "pct, random, exhaustive"),
        ({"schedule": "nonsense"}, "not a schedule's token"),
        ({"prune": True}, "goes with strategy='exhaustive'"),
        ({"runs": 0}, "runs must be"),
        ({"faults": ["crash"]}, "Faults"),
    ],
)
def test_bad_settings_are_named(options, complaint):
    with pytest.raises(BadInput, match=complaint):
        explore(Team(), **options)


def test_hypothesis_shrinks_the_input_and_the_schedule_together():
    team = Team()

    @team.actor(claims=Task, copies=3)
    async def adder(turn, task):
        (total,) = turn.observe(Count, last=1)
        await turn.work(echo)
        turn.post(Count(total.value.value + task.value.size))

    def breaks(case):
        sizes, schedule = case

        def setup(board):
            for value in [Count(0), *(Task("t", size) for size in sizes)]:
                board.post(value)

        def final(view):
            return view.observe(Count)[-1].value.value == sum(sizes)

        return not explore(team, schedule=schedule, setup=setup, final=final).ok

    sizes, schedule = find(st.tuples(st.lists(st.integers(0, 99)), schedules()), breaks)
    assert (sorted(sizes), str(schedule)) == ([0, 1], "s0_v2")


@settings(max_examples=10)
@given(fault_rates(most=1))
def test_hypothesis_draws_fault_settings(faults):
    assert explore(office(), faults=faults, tolerate=[ValueError], runs=3).ok


def test_the_fixture_keeps_the_journal_of_a_failing_test_only(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import hivespace, pytest\n"
        "@pytest.mark.parametrize('size', [1, 2])\n"
        "def test_size(hive_journal, size):\n"
        "    assert hivespace.Team().run('x', journal=hive_journal).board.size == size\n"
        "def test_story():\n"
        "    assert hivespace.testing.explore(hivespace.Team(), 'x', final=lambda view: False)\n"
    )
    done = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True
    )
    (kept,) = (tmp_path / ".hivespace-failures").glob("*.db")
    assert "size_2" in kept.name and f"hivespace log {kept}" in done.stdout
    assert "\nSchedule: s0_v2\n" in done.stdout
    with read_journal(kept) as history:
        assert history.board.size == 1


@pytest.mark.parametrize("strategy", ["guided", "pct", "random", "exhaustive"])
@pytest.mark.parametrize(("approve", "token"), [(False, "s0n_v2"), (True, "s0y_v2")])
def test_a_token_carries_the_answer_to_approvals(strategy, approve, token):
    team = Team()

    @team.actor(start=True)
    async def asker(turn):
        turn.post(Note(str(bool(await turn.approve("ship")))))

    def final(view):
        return view.observe(Note)[0].value.text != str(approve)

    bug = explore(team, final=final, approve=approve, strategy=strategy).failure
    assert bug.token == token
    assert explore(team, final=final, schedule=token).failure.story == bug.story
    for bare in ("s0", "s0_v2"):
        again = explore(team, final=final, schedule=bare, approve=approve).failure
        assert not explore(team, final=final, schedule=again.token)
    assert explore(team, final=final).failure.token == ("s0_v2" if approve else "s0_v2_0m1")


@pytest.mark.parametrize("choice", ["99m1", "0m99", "99f", "0l", "99x0"])
def test_a_token_that_does_not_fit_passes_and_says_so(choice):
    result = explore(steppers(2, 2), schedule=f"s0_v2_{choice}")
    assert result.ok and f"s0_v2_{choice} does not fit this team" in str(result)


@pytest.mark.parametrize("token", ["s0", "s0_v2", "s0_v2_0m1", "s0_v2_0m1_9m0", "s0_v2_2f"])
def test_a_token_that_fits_leaves_nothing_out(token):
    assert explore(steppers(2, 2), schedule=token).left_out == ()


def test_the_story_marks_a_result_that_an_equal_call_in_the_run_left_in_the_cache():
    team, fresh = Team(), iter(range(10_000)).__next__

    @team.actor(claims=Task, copies=2)
    async def namer(turn, task):
        turn.post(Count(await turn.work(fresh)))

    def distinct(view):
        return len({entry.value for entry in view.observe(Count)}) == 2

    assert str(explore(team, Task("a"), Task("b"), final=distinct)).count("cache=False") == 1
    assert explore(team, Task("a"), Task("b"), final=distinct, cache=False, runs=5)
    assert "cache" not in explore(team, Task("a"), final=distinct).failure.story


def test_work_on_an_entry_is_done_anew_if_its_options_differ():
    team = Team()
    team.add(lambda turn, word: None, name="eater", claims=str)

    @team.actor(start=True)
    def poster(turn):
        turn.post(Count(1), priority=turn.count(str, state="open"))

    def rank(entry):
        return entry.priority

    @team.actor(claims=Count)
    async def ranker(turn, entry):
        assert await turn.work(rank, entry) == entry.priority

    assert explore(team, "word", strategy="exhaustive").complete


def test_a_check_that_gives_an_iterator_does_not_pass():
    team = Team()
    team.add(lambda turn: turn.post(Count(1)), name="poster", start=True)
    result = explore(team, final=lambda view: filter(None, view.observe(Note)))
    assert "it gave a filter, which checks nothing" in result.failure.message
