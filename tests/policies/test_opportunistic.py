import pytest
from attrs import frozen
from hypothesis import given
from hypothesis import strategies as st

from hivespace import BadInput, Team, match
from hivespace_policies.opportunistic import Opportunistic, combined


@frozen
class Idea:
    name: str
    place: int


def order_of(ideas, *, promotes=False, accept=None, **bidding):
    """The order in which a source takes up the ideas, given as (name, place, credibility)."""
    team, taken = Team(levels=["part", "whole"]), []
    focus = Opportunistic(Idea, lambda idea: [idea.place], accept=accept)
    team.policy("general", focus)

    @team.actor(observes=match(Idea).at(level="part"), bid=focus.bid(**bidding))
    async def source(turn, idea):
        taken.append(idea.value.name)
        if promotes:
            turn.post(idea.value, level="whole", credibility=idea.credibility)

    def setup(board):
        for name, place, credibility in ideas:
            board.post(Idea(name, place), credibility=credibility)

    outcome = team.run(setup=setup, simulate=True)
    return "".join(taken), outcome


def test_the_most_credible_goes_first():
    assert order_of([("a", 0, 0.2), ("b", 1, 0.9), ("c", 2, 0.5)])[0] == "bca"


def test_a_hypothesis_with_a_better_rival_waits_for_a_weaker_one_that_has_none():
    assert order_of([("a", 0, 0.6), ("b", 0, 0.9), ("c", 1, 0.5)])[0] == "bca"


def test_a_bid_falls_once_a_level_above_has_explained_its_place():
    ideas = [("a", 0, 0.9), ("b", 0, 0.9), ("c", 1, 0.3)]
    assert (order_of(ideas)[0], order_of(ideas, promotes=True)[0]) == ("abc", "acb")


def test_a_larger_effect_outweighs_credibility():
    assert order_of([("a", 1, 0.9), ("b", 3, 0.4)], effect=lambda idea: idea.place)[0] == "ba"


def test_the_cheaper_source_goes_first():
    team, focus, taken = Team(), Opportunistic(Idea, lambda idea: [idea.place]), []
    for name, cost in (("dear", 5), ("cheap", 1), ("fair", 2)):
        bid = focus.bid(cost=cost)
        team.add(lambda turn, _: taken.append(turn.actor), name=name, observes=Idea, bid=bid)
    team.run(Idea("a", 0), simulate=True)
    assert taken == ["cheap", "fair", "dear"]


def test_the_desk_closes_on_a_credible_hypothesis_at_the_top_level():
    taken, outcome = order_of([("a", 0, 0.5), ("b", 1, 0.8)], promotes=True, accept=0.8)
    assert (taken, outcome.reason) == ("b", "closed")


@given(st.lists(st.floats(0, 1), min_size=1, max_size=50))
def test_combined_credibility_lies_between_the_weakest_part_and_the_average(parts):
    assert min(parts) - 1e-9 <= combined(parts) <= sum(parts) / len(parts) + 1e-9
    assert combined(parts * 2) == pytest.approx(combined(parts))


@pytest.mark.parametrize("support", [[], [1.5], [float("nan")]])
def test_what_is_no_credibility_is_refused(support):
    with pytest.raises(BadInput):
        combined(support)
