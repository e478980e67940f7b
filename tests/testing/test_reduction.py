import pytest

from hivespace import Team
from hivespace.testing import explore
from tests.testing.generated import compare_searches
from tests.testing.planted import PLANTED, Count, Note

REDUCED = {"strategy": "exhaustive", "prune": True}


def posters(copies=False):
    async def poster(turn):
        me = f"{turn.actor}{turn.copy}"
        turn.post((me, 0))
        await turn.sleep(1)
        turn.post((me, turn.count((me, int))))

    team = Team()
    for name in "a" if copies else "abc":
        team.add(poster, name=name, start=True, copies=3 if copies else 1)
    return team


@pytest.mark.parametrize("copies", [False, True])
def test_actors_that_touch_only_their_own_tuples_take_one_run(copies):
    result = explore(posters(copies), final=lambda view: view.count(tuple) == 6, **REDUCED)
    assert result.complete and result.runs == 1


def test_posts_stop_commuting_when_a_check_reads_their_order():
    orders = set()

    def final(view):
        orders.add(tuple(entry.author for entry in view.observe(tuple)))

    assert explore(posters(), final=final, **REDUCED).complete and len(orders) == 90


def test_an_invariant_sees_every_state_of_what_it_reads():
    def in_step(view):
        return (view.count(("a0", int)), view.count(("c0", int))) != (0, 2)

    assert explore(posters(), schedule="s0_v2", invariant=in_step)
    assert explore(posters(), invariant=in_step, **REDUCED).failure.kind == "invariant"


def test_since_makes_the_order_of_two_kinds_matter():
    team = Team()
    team.add(lambda turn: turn.post(Note("cancel")), name="canceller", start=True)

    @team.actor(start=True)
    async def buyer(turn):
        order = turn.post(Count(1))
        await turn.wait_observe(Note)
        assert not turn.observe(Note, since=order)

    assert explore(team, schedule="s0_v2") and not explore(team, **REDUCED)


def test_runs_bounds_the_executions():
    team, begun = Team(), []
    team.setup(begun.append)
    for number in range(12):
        team.add(lambda turn: None, name=f"idle{number}", start=True)
    assert explore(team, runs=2, **REDUCED).complete and len(begun) == 1
    checks = {"final": lambda view: view.observe(), "setup": begun.append}
    result = explore(posters(), runs=2, **checks, **REDUCED)
    assert (len(begun), result.runs, result.complete) == (1 + 2, 2, False)


@pytest.mark.parametrize("planted", [p for p in PLANTED if "faults" not in p(False).checks])
def test_the_reduced_search_finds_each_planted_bug(planted):
    case, twin = planted(mended=False), planted(mended=True)
    assert explore(case.team, runs=500, **REDUCED, **case.checks).failure.kind == case.kind
    assert explore(twin.team, runs=500, **REDUCED, **twin.checks).complete


def test_generated_teams_reach_the_same_endings_in_fewer_runs():
    counts = [pair for seed in range(1, 40) if (pair := compare_searches(seed, most=40))]
    plain, reduced = map(sum, zip(*counts, strict=True))
    assert len(counts) >= 15 and reduced < 0.7 * plain


def test_posts_stop_commuting_when_the_latest_is_read_by_its_number():
    team = Team()
    team.add(lambda turn: turn.post(Note("x")), name="a", start=True)
    team.add(lambda turn: turn.post(Count(1)), name="b", start=True)
    for last in "ab":
        assert not explore(team, final=lambda v, by=last: v.entry(v.size).author == by, **REDUCED)
