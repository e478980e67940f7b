"""Who counts as a supporter. The task is entry 1, so the rows are entries 2, 3, 4..."""

import attrs
import pytest

from hivespace import Close, Grant
from hivespace_policies.deliberation import Deliberation, Object, Propose, Support, parse_traces
from tests.policies.deliberation.room import DESK, seat, sit


class InOrder:
    """Calls on the given authors, so that a test chooses the transcript and not the market."""

    def __init__(self, authors):
        self.authors = authors

    def decide(self, view, bids, state):
        done = state or 0
        if done == len(self.authors):
            return Close("idle: the script is over")
        return Grant(self.authors[done], view.entry(1), state=done + 1)


def standings(*rows, **settings):
    scripts = {}
    for author, line in rows:
        scripts.setdefault(author, []).append(line)
    outcome = seat(InOrder([author for author, _ in rows]), scripts).run(
        "Which?", simulate=True, on_error="raise"
    )
    decision = Deliberation(**{"threshold": 2, **settings}).decision(outcome.board, DESK)
    return {standing.topic: standing for standing in decision.standings}


def test_a_member_counts_once_and_may_back_several_options():
    found = standings(("a", "!propose #x\n!propose #y"), ("b", "!support #x ^2\n!support #x ^2"))
    assert (found["x"].supporters, found["x"].score, found["x"].carries) == (("a", "b"), 1900, True)
    assert (found["y"].supporters, found["y"].carries) == (("a",), False)


@pytest.mark.parametrize("line", ["!support #x", "!support #x ^99", "!support #x ^3", Support("x")])
def test_support_needs_a_citation_of_an_earlier_entry(line):
    rows = ("a", "!propose #x"), ("b", line)
    assert standings(*rows)["x"].supporters == ("a",)
    assert standings(*rows, require_grounded=False)["x"].supporters == ("a", "b")


def test_the_cites_option_of_post_grounds_a_typed_support():
    found = standings(("a", Propose("x")), ("b", lambda turn: turn.post(Support("x"), cites=2)))
    assert found["x"].supporters == ("a", "b")


def test_typed_values_and_their_lines_give_the_same_standings():
    rows = [
        ("a", "!propose #x"),
        ("b", "!propose #y"),
        ("c", "!support #x ^2"),
        ("b", "!object >4 ^3"),
        ("c", "!ack #y"),
    ]
    found = standings(*rows)
    assert found == standings(*[(author, parse_traces(line)[0]) for author, line in rows])
    assert (found["x"].silenced, found["y"].assenting) == (("c",), ("c",))


def test_any_value_with_a_text_is_read_for_markers():
    @attrs.frozen
    class Note:
        text: str

    assert standings(("a", Note("!propose #x")))["x"].supporters == ("a",)


def test_an_objection_silences_the_advocate_and_supporting_again_does_not_help():
    found = standings(
        ("a", "!propose #x"),
        ("b", "!support #x ^2"),
        ("c", "!object >3 ^2"),
        ("b", "!support #x ^2"),
    )
    assert (found["x"].supporters, found["x"].silenced, found["x"].score) == (("a",), ("b",), 900)


def test_an_objection_silences_every_option_that_its_target_backs_and_no_other():
    found = standings(
        ("a", "!propose #z"), ("a", "!propose #y\n!propose #x"), ("b", "!object >3 ^1")
    )
    assert [(s.topic, s.supporters) for s in found.values()] == [
        ("z", ("a",)),
        ("y", ()),
        ("x", ()),
    ]


def test_an_advocate_is_heard_again_once_the_entry_objected_to_has_lapsed():
    rows = ("a", "!propose #x"), ("b", "!object >2 ^1"), ("a", "!propose #x")
    assert standings(*rows, window=1)["x"].supporters == ("a",)


def test_a_refutation_opens_no_option_and_each_refuter_is_listed_once():
    found = standings(("a", "!propose #x"), ("b", "!refute #y ^1\n!refute #x ^1\n!refute #x ^2"))
    assert {topic: s.refuted_by for topic, s in found.items()} == {"x": ("b",)}


def test_evidence_outside_the_window_grounds_nothing():
    rows = ("a", "!evidence"), ("a", "hm"), ("b", "!support #x ^2")
    assert "x" in standings(*rows, require_evidential=True, window=2)
    assert "x" not in standings(*rows, require_evidential=True, window=1)


def test_evidential_grounding_needs_citations_whatever_require_grounded_says():
    rows = ("a", "!propose #x"), ("b", "!evidence\n!object >2\n!support #x")
    found = standings(*rows, require_evidential=True, require_grounded=False)
    assert found["x"].supporters == ("a",)


@pytest.mark.parametrize(
    "row", [("b", "!object >2"), ("a", "!object >2 ^1"), ("b", Object(target=2))]
)
def test_an_uncited_objection_or_one_to_oneself_does_nothing(row):
    assert standings(("a", "!propose #x"), row)["x"].supporters == ("a",)


def test_a_refuter_loses_its_own_backing_and_only_a_cap_stops_the_option():
    rows = ("a", "!propose #x"), ("b", "!propose #x"), ("c", "!refute #x ^2"), ("c", "!propose #x")
    found = standings(*rows)["x"]
    assert (found.supporters, found.refuted_by, found.carries) == (("a", "b"), ("c",), True)
    assert not standings(*rows, refutation_cap=1)["x"].carries


def test_evidential_support_must_lead_to_evidence_and_an_objector_must_have_given_some():
    found = standings(
        ("a", "!propose #x"),
        ("b", "!support #x ^2"),
        ("c", "!evidence it is cheap"),
        ("d", "!question ^4"),
        ("e", "!support #x ^5"),
        ("b", "!object >6 ^4"),
        ("c", "!object >2 ^4"),
        require_evidential=True,
    )
    assert (found["x"].supporters, found["x"].silenced) == (("e",), ("a",))


def test_a_trace_lapses_when_it_leaves_the_window():
    rows = ("a", "!propose #x"), ("b", "hm"), ("b", "hm")
    assert "x" in standings(*rows, window=2)
    assert "x" not in standings(*rows, window=1)


@pytest.mark.parametrize("taking_back", ["!supersede ^2", lambda t: t.post("no", supersedes=2)])
def test_only_its_author_can_supersede_an_entry(taking_back):
    assert "x" not in standings(("a", "!propose #x"), ("a", taking_back))
    assert "x" in standings(("a", "!propose #x"), ("b", taking_back))


def test_superseding_an_objection_gives_the_advocate_back_its_voice():
    found = standings(("a", "!propose #x"), ("b", "!object >2 ^1"), ("b", "!supersede ^3"))
    assert found["x"].supporters == ("a",)


def test_a_private_entry_counts_for_nobody():
    assert (
        standings(("a", lambda turn: turn.post("!propose #x", audience=["b"])), ("b", "hm")) == {}
    )


def test_an_ack_is_told_from_silence_and_backs_nothing():
    sitting = sit(Deliberation(), a=["!propose #x"], b=["hm", "!ack #x"], c=[])
    assert (sitting.standing("x").supporters, sitting.standing("x").assenting) == (("a",), ("b",))
    assert sitting.decision.silent == ("c",)
