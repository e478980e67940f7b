"""The record of a context, from which the journal alone can rebuild it.

It holds each part's label and the address and length of its text, never the text again.
"""

from hashlib import blake2b
from typing import cast

import attrs

from hivespace import Entry, Turn, View, match
from hivespace_policies.context.digests import DIGESTS
from hivespace_policies.context.memos import last_memo
from hivespace_policies.context.parts import Context, Kind, Part
from hivespace_policies.conversation import Place, Transcript, transcript
from hivespace_policies.conversation.transcript import excerpt_of


@attrs.frozen
class Brief:
    """A standing brief, or a branch's task. Each text is journaled once for an actor."""

    text: str


@attrs.frozen
class Shown:
    """`reader` was shown `parts` of a conversation, under the standing brief at entry `brief`."""

    reader: str
    desk: str | None
    thread: int | None
    brief: int
    parts: tuple[tuple[str, int, str, str, int], ...]
    left_out: tuple[tuple[str, int], ...]


def keep(turn: Turn, text: str) -> int:
    """The entry that holds `text` for this actor, posted now if it never was."""
    hashed = blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()
    key = f"brief:{turn.actor}:{hashed}"
    return turn.post(Brief(text), desk="general", audience=(), key=key).seq


def record(turn: Turn, context: Context, place: Place | None, brief: int) -> None:
    parts = tuple((p.kind, p.seq, p.author, p.label, len(p.body)) for p in context.parts)
    desk, thread = (place.desk, place.thread) if place else (None, None)
    shown = Shown(turn.actor, desk, thread, brief, parts, tuple(context.left_out.items()))
    turn.post(shown, desk="general", audience=())


def last_shown(view: View, reader: str, place: Place) -> Entry[Shown] | None:
    shown = match(Shown, reader=reader, desk=place.desk, thread=place.thread)
    return next(iter(view.observe(shown, last=1)), None)


def past_contexts(view: View, reader: str, *, last: int | None = None) -> list[Context]:
    """Returns the contexts that the actor `reader` built in its turns, exactly, oldest first.

    It needs only the journal, so `view` may come from `read_journal`. `last` keeps only that many
    of the latest contexts.

    Raises:
        BadInput: if no actor is named `reader`.
    """
    rows = transcript(view, reader)
    # A journal opened without the team's code builds only the classes that a read has named.
    view.fold(DIGESTS), view.observe(Brief, last=0), last_memo(view, reader)
    return [
        Context(
            tuple(
                Part(cast(Kind, kind), seq, author, label, _body(view, rows, kind, seq, length))
                for kind, seq, author, label, length in entry.value.parts
            ),
            dict(entry.value.left_out),
        )
        for entry in view.observe(match(Shown, reader=reader), last=last)
    ]


def _body(view: View, rows: Transcript, kind: str, seq: int, length: int) -> str:
    if not length:
        return ""
    source = rows.row(seq) or ((entry := view.entry(seq)) and entry.value)
    text: str = source.text  # type: ignore[union-attr]
    return (excerpt_of(text) if kind == "pin" else text)[:length]
