import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivespace import BadInput
from hivespace_policies.deliberation import (
    Ack,
    Commit,
    Defer,
    Estimate,
    Evidence,
    Object,
    Propose,
    Question,
    Refute,
    RuleOut,
    Supersede,
    Support,
    parse_traces,
)


@pytest.mark.parametrize(
    ("line", "trace"),
    [
        ("!propose #a", Propose("a")),
        ("  !support ^4 because #a ^2 ^4", Support("a", (4, 2), text="because")),
        ("!object >x >3 >4 ^2", Object(cites=(2,), target=3, text=">x >4")),
        ("!commit # #Plan-B. #c", Commit("Plan-B.", text="# #c")),
        ("!evidence ^-1 ^1.5", Evidence(text="^-1 ^1.5")),
        ("!ack", Ack()),
        ("!estimate #a 72.5% it is cheap", Estimate("a", score=72.5, text="it is cheap")),
        ("!estimate 80/100 #a", Estimate("a", score=80)),
        ("!ruleout #a no licence", RuleOut("a", text="no licence")),
    ],
)
def test_a_marker_line_reads_as_its_typed_twin(line, trace):
    assert parse_traces(line) == (trace,)


@pytest.mark.parametrize(
    "text",
    [
        "I !propose #a",
        "!Propose #a",
        "!proposed #a",
        "!refute #a",
        "!refute ^1",
        "!defer",
        "!supersede",
        "!estimate #a",
        "!estimate #a 101",
        "!estimate #a fails 3 tests",
        "!propose #" + "x" * 201,
        "!pin ^1\n!unpin ^1\n!aside @a\n!surface",
        "```\n!propose #a\n```",
        "`x\n!propose #a`",
        "\n    !propose #a",
    ],
)
def test_prose_code_and_incomplete_markers_are_no_trace(text):
    assert parse_traces(text) == ()


def test_a_message_keeps_its_first_sixteen_traces():
    traces = parse_traces("\r\n".join(f"!propose #{n}" for n in range(40)))
    assert [trace.topic for trace in traces] == [str(n) for n in range(16)]


def test_a_number_too_long_for_any_board_is_prose():
    assert parse_traces("!support #a ^" + "9" * 5000)[0].cites == ()


@given(
    st.sampled_from([Commit, Propose, Refute, Object, Evidence, Support, Question, Defer, RuleOut]),
    st.text("abC#^>!-.", min_size=1, max_size=6),
    st.lists(st.integers(1, 10**6), min_size=1, unique=True).map(tuple),
    st.none() | st.integers(1, 10**6),
)
def test_a_trace_prints_as_the_line_that_means_it(kind, topic, cites, target):
    trace = kind(topic, cites, target=target, text="some words")
    assert parse_traces(str(trace)) == (trace,)


@given(
    st.lists(st.sampled_from(["!estimate", "!refute", "#", "#a", "^", "^1", ">", "7", "\n", "`"]))
)
def test_any_jumble_of_qualifiers_gives_only_well_formed_traces(words):
    for trace in parse_traces(" ".join(words)):
        assert trace.topic
        assert isinstance(trace, Estimate) or trace.cites


pieces = st.sampled_from(
    ["\n!estimate ", "\n!support ", " #", " ^", " >", "²", "9" * 5000, "\ud800"]
)


@given(st.lists(pieces | st.text()).map("".join))
def test_any_text_yields_at_most_sixteen_traces(text):
    assert len(parse_traces(text)) <= 16


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Propose("two words"), "one word"),
        (lambda: Support("a", [1]), "tuple of entry numbers"),
        (lambda: Object(target="1"), "entry number"),
        (lambda: Refute("a"), "needs its `cites`"),
        (lambda: Supersede(), "needs its `cites`"),
        (lambda: Estimate("a", score=float("nan")), "from 0 to 100"),
    ],
)
def test_a_malformed_value_is_refused_where_it_is_made(make, message):
    with pytest.raises(BadInput, match=message):
        make()
