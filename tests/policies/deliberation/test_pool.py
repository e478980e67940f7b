import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivespace_policies.deliberation import Estimate, Pool
from tests.policies.deliberation.room import reasons, sit


def grades(**scores):
    return "\n".join(f"!estimate #{topic} {score}" for topic, score in scores.items())


KEEN, COOL = grades(x=90, y=20), grades(x=30, y=60)
FACT = COOL + "\n!ruleout #x it has no licence"


def test_a_clear_mean_is_decided_in_one_turn_each_and_one_latency():
    sitting = sit(Pool(), duration=10, a=[KEEN], b=[KEEN], c=[grades(x=60, y=50)])
    assert str(sitting.decision) == "converged on #x: it has the best mean, 80.0 from 3 estimates"
    assert (sitting.order, sitting.outcome.elapsed) == (["a", "b", "c"], 10)


def test_a_strong_minority_outweighs_an_indifferent_majority():
    sitting = sit(Pool(), a=[grades(x=51, y=50)], b=[grades(x=51, y=50)], c=[COOL])
    assert (sitting.decision.topic, sitting.standing("x").supporters) == ("y", ("a", "b"))


@given(st.lists(st.tuples(*[st.integers(0, 100)] * 3), min_size=1, max_size=6))
def test_the_winner_has_the_best_mean(table):
    scripts = {f"m{n}": [grades(x=x, y=y, z=z)] for n, (x, y, z) in enumerate(table)}
    totals = dict(zip("xyz", map(sum, zip(*table, strict=True)), strict=True))
    best = [topic for topic, total in totals.items() if total == max(totals.values())]
    assert sit(Pool(), **scripts).decision.topic in (best if len(best) == 1 else [*best, None])


def test_estimates_are_given_blind_even_on_a_second_try():
    sitting = sit(Pool(), a=["hm", COOL], b=[KEEN])
    name, brief = sitting.calls[2]
    assert (name, brief.blind, brief.standings) == ("a", True, ())
    assert sitting.standing("x").score == 60


def test_a_member_is_not_asked_for_ever_nor_again_once_it_has_declined():
    sitting = sit(Pool(), a=[KEEN], b=[], c=["!ack"])
    assert (sitting.order, sitting.decision.silent) == (["a", "b", "c", "b"], ("b",))


def test_a_close_result_calls_the_doubters_keenest_first():
    scripts = {"a": [KEEN], "b": [grades(x=50, y=55)], "c": [COOL]}
    sitting = sit(Pool(), **scripts)
    assert (sitting.order[3:], reasons(sitting)["c"]) == (["c", "b"], ["opening", "close"])
    assert not sitting.calls[3][1].blind
    assert sit(Pool(rounds=0), **scripts).order[3:] == []
    assert sit(Pool(rounds=2), **scripts).order[3:] == ["c", "b", "c", "b"]


def test_a_new_estimate_replaces_the_old_and_the_other_side_is_heard():
    sitting = sit(Pool(), a=[KEEN], b=[COOL, grades(x=0, y=100)])
    assert (sitting.order[2:], sitting.decision.topic) == (["b", "a"], "y")
    assert sitting.standing("y").score == 60


def test_one_fact_overrules_the_mean_once_those_it_overrules_have_been_heard():
    sitting = sit(Pool(), a=[KEEN], b=[KEEN], c=[FACT])
    assert (sitting.decision.topic, sitting.standing("x").refuted_by) == ("y", ("c",))
    assert [reasons(sitting)[name][1:] for name in "abc"] == [["contested"], ["contested"], []]


@pytest.mark.parametrize(
    ("first", "second", "winner"),
    [
        ("!object >4 ^1", "!object >4 ^1", "x"),
        ("!object >4 ^1", "!ack", "y"),
        ("!object >4", "!object >4", "y"),
        ("!object #y >4 ^1", "!object #y >4 ^1", "y"),
    ],
)
def test_a_fact_falls_when_more_members_dispute_it_with_a_citation_than_state_it(
    first, second, winner
):
    assert sit(Pool(), a=[KEEN, first], b=[KEEN, second], c=[FACT]).decision.topic == winner


def test_a_superseded_fact_no_longer_counts():
    def waver(turn):
        turn.post("sorry", supersedes=turn.post("!ruleout #x"))
        turn.post(KEEN)

    assert sit(Pool(), a=[KEEN], b=[waver]).decision.topic == "x"


@pytest.mark.parametrize(("reply", "winner"), [("!ack", "x"), (grades(z=95), "z")])
def test_an_option_that_few_have_graded_cannot_win_until_most_have(reply, winner):
    sitting = sit(Pool(), a=[KEEN, reply], b=[KEEN, reply], c=[KEEN + "\n" + grades(z=100)])
    assert (reasons(sitting)["a"][1], sitting.decision.topic) == ("incomplete", winner)


def test_a_relayed_estimate_counts_once_and_cannot_speak_for_a_member():
    def relay(turn):
        turn.post(Estimate("x", score=10))
        turn.post(Estimate("x", score=40, source="far"))
        turn.post(Estimate("x", score=0, source="a"))

    sitting = sit(Pool(), a=[grades(x=100)], b=[relay], c=[relay])
    assert sitting.standing("x").score == (100 + 10 + 10 + 40) / 4


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ("hm", "hm", "idle: nobody gave an estimate"),
        (grades(x=1, y=2), grades(x=2, y=1), "deadlocked: #x and #y are tied"),
        (
            KEEN + "\n!ruleout #y",
            FACT,
            "deadlocked: every option is ruled out, or graded by too few",
        ),
    ],
)
def test_a_pool_says_why_it_could_not_decide(first, second, words):
    assert str(sit(Pool(), a=[first], b=[second]).decision) == words
