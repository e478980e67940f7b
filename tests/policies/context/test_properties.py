"""What holds of every view, on boards that Hypothesis writes."""

import contextlib

from hypothesis import example, given, settings
from hypothesis import strategies as st

from hivespace import BadInput
from hivespace_policies.context import (
    Digest,
    build_context,
    digest_of,
    rows_to_digest,
    search,
    search_threads,
    write_memo,
)
from hivespace_policies.conversation import (
    Message,
    Pin,
    Place,
    Refiled,
    Row,
    Transcript,
    transcript,
    write_artifact,
)

from .stage import NAMES, play

audiences = st.none() | st.lists(st.sampled_from(NAMES), max_size=2).map(tuple)
KINDS = ["say", "say", "reply", "reply", "pin", "unpin", "typed pin", "refile", "supersede"]
KINDS += ["digest", "artifact", "memo"]
moves = st.lists(
    st.tuples(st.sampled_from(NAMES), st.sampled_from(KINDS), audiences, st.integers(1, 8)),
    min_size=5,
    max_size=25,
)


def step(name, kind, audience, back):
    """Everything that a move writes carries a word which names those who may not read it."""
    barred = () if audience is None else set(NAMES) - {name, *audience}
    word = "word" + "".join(f"-not-{other}" for other in sorted(barred))

    def act(turn):
        earlier = max(1, turn.size + 1 - back)
        value, options = {
            "reply": (Message(word, topic=word), {"parent": earlier}),
            "pin": (f"!pin ^{earlier} #{word} {word}", {}),
            "unpin": (f"!unpin ^{earlier}", {}),
            "typed pin": (Pin(earlier, word, word), {}),
            "refile": (Refiled(earlier, word), {}),
            "supersede": (word, {"supersedes": earlier}),
            "digest": (Digest(max(1, earlier - 2), earlier, word), {}),
        }.get(kind, (word, {}))
        with contextlib.suppress(BadInput):  # the earlier entry may be hidden, or superseded
            if kind == "artifact":
                write_artifact(turn, "plan", "".join(f"not-{other}" for other in NAMES))
            elif kind == "memo":
                write_memo(turn, "".join(f"not-{other}" for other in NAMES if other != name))
            else:
                turn.post(value, audience=audience, **options)

    return name, act


def everything(view, reader):
    log, seqs = transcript(view, reader), range(1, view.size + 1)
    return [
        log.channel(),
        log.pins(),
        log.threads(),
        [(topic, log.topic(topic)) for topic in log.topics()],
        [digest_of(view, seq) for seq in seqs],
        [log.thread(seq) for seq in seqs],
        search(log, "word", limit=99),
        search_threads(log, "word"),
        rows_to_digest(view),
        [build_context(view, reader=reader, place=Place(None, seq)) for seq in (None, *seqs[:4])],
    ]


@settings(max_examples=60)
@given(moves)
def test_no_view_shows_a_word_outside_its_audience(moves):
    looks = [(name, lambda turn: everything(turn, turn.actor)) for name in NAMES]
    results, board = play(*(step(*move) for move in moves), *looks, posts=["start"])
    for name, own_turn in zip(NAMES, results[-3:], strict=True):
        assert f"not-{name}" not in repr([own_turn, everything(board, name)])


@settings(max_examples=40)
@given(moves)
def test_folds_read_after_every_turn_equal_folds_read_once(moves):
    def and_read(name, act):
        return name, lambda turn: (transcript(turn).pins(), rows_to_digest(turn), act(turn))

    steps = [step(*move) for move in moves]
    _, once = play(*steps, posts=["start"])
    _, often = play(*(and_read(*one) for one in steps), posts=["start"])
    for reader in (None, *NAMES):
        assert everything(once, reader) == everything(often, reader)


drafts = st.tuples(st.sampled_from(NAMES), st.text(max_size=60), audiences, st.integers(0, 6))
logs = st.lists(drafts, max_size=40).map(
    lambda drafted: [
        Row(n, name, text, audience=audience, parent=n - back if 0 < back < min(n, 4) else None)
        for n, (name, text, audience, back) in enumerate(drafted, 1)
    ]
)


@given(logs, st.sampled_from(NAMES))
def test_the_indexed_channel_equals_one_worked_out_from_the_rows(rows, reader):
    said = {row.seq: row for row in rows if row.text.strip()}
    tops = [seq for seq, row in said.items() if row.parent not in said]
    firsts = [min((s for s, row in said.items() if row.parent == top), default=top) for top in tops]
    shown = [said[seq] for seq in sorted({*tops, *firsts})]
    mine = [r.seq for r in shown if r.audience is None or reader in (r.author, *r.audience)]
    log = Transcript(rows, reader)
    assert [line.seq for line in log.channel(window=99) if isinstance(line, Row)] == mine
    assert sum(getattr(line, "count", 1) for line in log.channel(window=99)) == len(shown)


COUNTERS = [len, lambda t: len(t.split()), lambda t: len(t.encode()) + len(t) % 7 * 3]


@given(logs, st.integers(45, 700), st.sampled_from(COUNTERS), st.integers(0, 40))
@example([Row(1, "bob", "\n" * 50 + "x" * 99)], 60, len, 30)
def test_no_context_exceeds_its_budget_and_each_row_is_shown_or_counted(
    rows, budget, count, window
):
    log = Transcript(rows, "ann")
    context = build_context(log, "Brief.", budget=budget, count=count, window=window)
    assert count(context.text) <= budget
    assert sum(len(message["content"]) for message in context.messages()) <= len(context.text)
    shown = sum(part.kind in ("row", "own") for part in context.parts)
    readable = sum(isinstance(line, Row) for line in log.channel(window=99))
    assert shown + context.left_out.get("row", 0) == readable
