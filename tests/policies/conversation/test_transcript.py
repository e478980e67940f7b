"""Projection, deltas and pins, over rows alone."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivespace import BadInput
from hivespace_policies.conversation import Bookmark, Place, Row, Stub, Transcript

ROWS = [
    Row(1, "dana", "root", role="person"),
    Row(2, "ann", "first reply", parent=1),
    Row(3, "bob", "second reply", parent=1),
    Row(4, "ann", " \n"),
    Row(5, "ann", "elsewhere", desk="law"),
    Row(6, "bob", "reply to a reply", parent=2),
    Row(7, "ann", "later"),
]
ASIDE = [
    Row(1, "ann", "secret one", audience=("bob",)),
    Row(2, "bob", "secret two", audience=("ann",)),
    Row(3, "ann", "secret three", audience=("dee",)),
    Row(4, "cy", "unrelated"),
    Row(5, "bob", "we agree"),
]


def seqs(lines):
    return [line.seq for line in lines]


def pinned(*texts, reader=None):
    rows = [Row(n, "ann", t) if isinstance(t, str) else t for n, t in enumerate(texts, 1)]
    return Transcript(rows, reader).pins()


def test_a_channel_shows_top_level_rows_and_first_replies_with_their_authors():
    shown = [(r.seq, r.author, r.role, r.parent) for r in Transcript(ROWS).channel()]
    assert shown == [(1, "dana", "person", None), (2, "ann", "agent", 1), (7, "ann", "agent", None)]


def test_a_thread_shows_its_root_and_direct_children():
    assert seqs(Transcript(ROWS).thread(1)) == [1, 2, 3]
    assert seqs(Transcript(ROWS).thread(1, window=2)) == [2, 3]


def test_the_window_is_the_latest_thirty_below_an_exclusive_bound():
    rows = Transcript(Row(n, "ann", "x") for n in range(1, 101))
    assert seqs(rows.channel()) == list(range(71, 101))
    assert seqs(rows.channel(window=2, before=50)) == [48, 49]
    assert rows.channel(window=0) == []


def test_nothing_is_missed_for_being_behind_thousands_of_other_rows():
    noise = (Row(n, "bob", "x", desk="law") for n in range(2, 3000))
    rows = Transcript([Row(1, "ann", "!pin old"), *noise])
    assert seqs(rows.channel()) == seqs(rows.pins()) == [1]
    assert seqs(Bookmark(Place()).delta(rows, Place(), 3000).lines) == [1]


def test_a_thread_summary_has_the_latest_the_count_and_who_took_part():
    nested, thread = Transcript(ROWS).threads()
    assert (thread.root.seq, thread.count, thread.latest) == (1, 2, 3)
    assert thread.participants == ("dana", "ann", "bob")
    assert nested.root.seq == 2


def test_every_row_has_a_topic_and_a_reply_takes_its_roots():
    rows = Transcript([Row(1, "a", "x", topic="tax"), Row(2, "a", "y", parent=1), Row(3, "a", "z")])
    assert rows.topics() == ["chat", "tax"]
    assert seqs(rows.topic("tax")) == [1, 2]


@pytest.mark.parametrize("reader", ["ann", None])
def test_an_aside_is_read_by_its_members_and_by_people(reader):
    assert all(isinstance(line, Row) for line in Transcript(ASIDE, reader).channel())


def test_others_get_stubs_merged_by_participants_and_pointing_at_the_settlement():
    assert Transcript(ASIDE, "cy").channel()[:2] == [
        Stub(1, "ann", ("bob",), last=2, count=2, settled_at=5),
        Stub(3, "ann", ("dee",), last=3, count=1, settled_at=None),
    ]


def test_stubs_merge_after_windowing_without_backfill():
    later = [Row(n, "ann", "psst", audience=("bob",)) for n in (6, 7, 8)]
    rows = Transcript([*ASIDE, *later], "cy")
    assert rows.channel(window=2) == [Stub(7, "ann", ("bob",), last=8, count=2)]


def test_a_repeated_row_is_an_error():
    with pytest.raises(BadInput, match="each once"):
        Transcript([*ROWS, ROWS[0]])


def test_a_private_reply_is_in_no_outsiders_summary_count_or_topic_list():
    rows = [*ROWS[:2], Row(3, "bob", "psst", parent=1, audience=("ann",), topic="plot")]
    outside = Transcript(rows, "cy")
    thread = outside.summary(1)
    assert (thread.count, thread.latest, thread.participants) == (1, 2, ("dana", "ann"))
    assert outside.topics() == ["chat"]
    assert outside.row(3) is None
    assert Transcript(rows, "ann").summary(1).count == 2


def test_a_public_reply_does_not_take_the_topic_of_a_private_root():
    rows = [Row(1, "ann", "x", audience=("bob",), topic="plot"), Row(2, "bob", "y", parent=1)]
    assert Transcript(rows, "cy").row(2).topic == "chat"


def test_a_delta_holds_the_undelivered_top_level_rows_strictly_between_its_bounds():
    rows = Transcript([*ROWS, *(Row(n, "bob", "x") for n in range(8, 13))])
    delta = Bookmark(Place(), 1).deliver(8).deliver(12).delta(rows, Place(), 10)
    assert (seqs(delta.lines), delta.afresh) == ([7, 9], False)
    assert delta.bookmark == Bookmark(Place(), 10, frozenset({12}))


def test_a_delta_at_the_watermark_is_empty_and_one_before_it_is_an_error():
    mark = Bookmark(Place(), 7)
    assert mark.delta(Transcript(ROWS), Place(), 7).lines == []
    with pytest.raises(BadInput, match="cannot go back"):
        mark.delta(Transcript(ROWS), Place(), 6)


def test_a_change_of_conversation_starts_afresh_with_first_replies():
    delta = Bookmark(Place("law"), 99).delta(Transcript(ROWS), Place(), 8)
    assert (seqs(delta.lines), delta.afresh, delta.bookmark) == (
        [1, 2, 7],
        True,
        Bookmark(Place(), 8),
    )


def test_a_sixty_fifth_row_delivered_ahead_is_an_error():
    mark = Bookmark(Place(), 0, frozenset(range(1, 65)))
    assert mark.deliver(64) == mark
    with pytest.raises(BadInput, match="at most 64"):
        mark.deliver(65)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("!pin", [(2, "", "")]),
        ("  !pin ^1 #rule keep this", [(1, "rule", "keep this")]),
        ("!pin #rule ^1", [(1, "rule", "")]),
        ("!pin see ^1 #rule", [(2, "", "see ^1 #rule")]),
        ("!pin ^x", [(2, "", "^x")]),
        ("!pinned\nsay !pin\n!PIN\n```\n!pin\n```", []),
    ],
)
def test_the_pin_grammar(line, expected):
    assert [(pin.target, pin.label, pin.note) for pin in pinned("fact", line)] == expected


def test_anybody_may_unpin_but_must_name_the_target_and_the_later_directive_wins():
    assert seqs(pinned("!pin", "!unpin")) == [1]
    assert pinned("!pin", Row(2, "bob", "!unpin ^1")) == []
    assert [pin.note for pin in pinned("x", "!pin ^1 a", "!unpin ^1\n!pin ^1 b")] == ["b"]


def test_a_message_has_eight_directives_and_a_desk_shows_twelve_pins_newest_first():
    many = "\n".join(f"!pin ^{n}" for n in range(100, 110))
    assert [pin.target for pin in pinned(many)] == list(range(107, 99, -1))
    assert seqs(pinned(*["!pin"] * 14)) == list(range(14, 2, -1))


def test_a_pin_has_a_short_excerpt_if_its_target_is_a_row():
    missing, held = pinned("a\n b" + "c" * 200, "!pin ^1", "!pin ^99")
    assert (missing.excerpt, held.excerpt) == ("", "a b" + "c" * 117)


def test_pins_keep_to_audiences():
    secret, private = ASIDE[0], {"audience": ("bob",)}
    assert pinned(secret, "!pin ^1", reader="cy") == []
    assert pinned("x", Row(2, "ann", "!pin ^1 psst", **private), reader="cy") == []
    quietly_unpinned = ("!pin", Row(2, "ann", "!unpin ^1", **private))
    assert seqs(pinned(*quietly_unpinned, reader="cy")) == [1]
    assert pinned(*quietly_unpinned, reader="bob") == []


pieces = st.sampled_from(["!pin", "!unpin", " ", "^", "#", "\n", "9" * 5000, "²", "1"]) | st.text()


@given(st.lists(pieces).map("".join))
def test_any_text_yields_at_most_eight_pins(text):
    assert len(pinned(text)) <= 8
