"""Digests: a summary that stands in for a range of rows, all of which stay where they were."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

import attrs

from hivespace import BadInput, Conflict, Entry, Fold, Turn, View
from hivespace_policies.conversation import Place, Row, transcript
from hivespace_policies.conversation.dispatch import Address, address
from hivespace_policies.conversation.reading import place_of
from hivespace_policies.conversation.values import value_of

MAX_DIGEST = 4_000
KEEP_VERBATIM, FEWEST_ROWS, MOST_ROWS, MOST_CHARACTERS = 30, 20, 60, 400_000


@attrs.frozen
class Digest:
    """A summary, `text`, that stands in for the public rows numbered `first` to `last`.

    The rows are in its desk's channel, or under the row numbered `thread`. Post one with
    `write_digest`.
    """

    first: int
    last: int
    text: str
    thread: int | None = None


class Span(NamedTuple):
    first: int
    last: int
    seq: int


def _overlapped(spans: list[Span], first: int, last: int) -> slice:
    start = bisect_left(spans, first, key=attrgetter("last"))
    return slice(start, bisect_right(spans, last, key=attrgetter("first")))


def _straddled(spans: list[Span], first: int, last: int) -> Span | None:
    """A span that the range would cover only in part."""
    touched = spans[_overlapped(spans, first, last)]
    return next((span for span in touched if span.first < first or span.last > last), None)


def _take(shelves: dict[Place, list[Span]], entry: Entry[Digest]) -> dict[Place, list[Span]]:
    """Keep each place's spans disjoint and in order. A digest replaces those that it covers."""
    if not isinstance(digest := value_of(entry), Digest):
        return shelves
    first, last = digest.first, digest.last
    spans = shelves.setdefault(Place(entry.desk, digest.thread), [])
    if 0 < first <= last < entry.seq and not _straddled(spans, first, last):
        spans[_overlapped(spans, first, last)] = [Span(first, last, entry.seq)]
    return shelves


DIGESTS: Fold[dict[Place, list[Span]]] = Fold(Digest, dict, _take)


def spans_of(view: View, place: Place) -> list[Span]:
    return view.fold(DIGESTS).get(place, [])


def rows_to_digest(view: View, place: Place | None = None) -> list[Row]:
    """Returns the next rows that are due for a summary, or an empty list.

    It leaves the latest 30 rows alone, and returns up to 60 older rows once there are 20 of them or
    400,000 characters. It never returns a row of an aside.

    Raises:
        BadInput: if the desk does not exist.
    """
    place = place_of(view, place)
    spans = spans_of(view, place)
    waiting = transcript(view)._public(place, spans[-1].last + 1 if spans else 0)
    older = list(islice(waiting, MOST_ROWS + KEEP_VERBATIM))[:-KEEP_VERBATIM]
    heavy = sum(len(row.text) for row in older) >= MOST_CHARACTERS
    return older if heavy or len(older) >= FEWEST_ROWS else []


def write_digest(
    turn: Turn, rows: Sequence[Row], text: str, *, place: Place | None = None
) -> Entry[Digest]:
    """Posts `text` as the summary of all rows from the first of `rows` to the last.

    It replaces the digests inside that range, and returns the new digest's entry.

    Raises:
        Conflict: if the range covers only part of another digest.
        BadInput: if the text is blank or over 4,000 characters, `rows` is empty, or one of them is
            not a public row of that conversation.
    """
    place = place_of(turn, place)
    if not isinstance(text, str) or not text.strip() or len(text) > MAX_DIGEST:
        raise BadInput(f"a digest is 1 to {MAX_DIGEST:,} characters of text, not {text!r:.80}")
    if not rows:
        raise BadInput("a digest stands for at least one row")
    log = transcript(turn)
    for row in rows:
        if not any(log._public(place, row.seq, row.seq)):
            raise BadInput(
                f"^{row.seq} is not a public row of {place}, so no digest there holds it"
            )
    first, last = min(row.seq for row in rows), max(row.seq for row in rows)
    if other := _straddled(spans_of(turn, place), first, last):
        raise Conflict(
            f"the digest ^{other.seq} already stands for ^{other.first} to ^{other.last}; "
            "cover all of that range or none of it"
        )
    return turn.post(Digest(first, last, text, place.thread), desk=place.desk)


def digest_of(view: View, seq: Address) -> Entry[Digest] | None:
    """Returns the entry of the digest that stands in for a row, or `None`."""
    log, seq = transcript(view), address(seq)
    row = log.row(seq)
    for place in (row.place, Place(row.desk)) if row else ():
        spans = spans_of(view, place)
        for span in spans[_overlapped(spans, seq, seq)]:
            if any(log._public(place, seq, seq)):
                return view.entry(span.seq)
    return None


def unfold(view: View, digest: Entry[Digest]) -> list[Row]:
    """Returns the rows that a digest stands in for.

    Raises:
        BadInput: if `digest` is not the entry of a `Digest`.
    """
    if not (isinstance(digest, Entry) and isinstance(digest.value, Digest)):
        raise BadInput(f"unfold takes the entry of a Digest, not {digest!r:.80}")
    value = digest.value
    return list(transcript(view)._public(Place(digest.desk, value.thread), value.first, value.last))
