"""Search: the rows that best match a query, as addresses and excerpts."""

import heapq
from collections.abc import Callable, Iterable

import attrs

from hivespace import View
from hivespace_policies.context.ranking import Query, Score
from hivespace_policies.conversation import Place, Row, Transcript, transcript
from hivespace_policies.conversation.dispatch import Address, address
from hivespace_policies.conversation.transcript import at_most

EXCERPT, LEAD_IN = 96, 24
OPENING = 120  # how much of a thread's first row stands for the thread


@attrs.frozen
class Hit:
    """A row that matched a search. `transcript(view).row(hit.seq)` returns the whole row.

    Attributes:
        seq, author, place, superseded_by: As in the `Row`.
        points: [How well it matched](../context.md#search).
        excerpt: Up to 96 characters around the match.
    """

    seq: int
    author: str
    place: Place
    points: int
    excerpt: str
    superseded_by: int | None = None

    def __str__(self) -> str:
        stale = f" (superseded by ^{self.superseded_by})" if self.superseded_by else ""
        return f"^{self.seq} {self.author} at {self.place.desk}{stale}: {self.excerpt}"


def search(
    source: View | Transcript,
    query: str,
    *,
    desk: str | None = None,
    thread: Address | None = None,
    author: str | None = None,
    before: Address | None = None,
    limit: int = 10,
) -> list[Hit]:
    """Returns the best matches among all the rows that the reader may see, best first.

    Args:
        query: Words, or an RE2 regular expression between slashes.
        desk: Keeps to this desk and its threads.
        thread: Keeps to this row and its direct replies.
        author: Keeps to this author's rows.
        before: Keeps to rows that are earlier than this one.

    Raises:
        BadInput: if the query has over 1,000 characters or is a bad expression, or the desk does
            not exist.
    """
    rows = source if isinstance(source, Transcript) else transcript(source)
    wanted, here = _query(query), None if desk is None else rows._channel_of(desk).desk
    root, end = (None if row is None else address(row) for row in (thread, before))
    limit = at_most(limit, "limit")

    def in_scope(row: Row) -> bool:
        return (
            author in (None, row.author)
            and (end is None or row.seq < end)
            and (root is None or root in (row.seq, row.parent))
            # A row carried to another desk would otherwise be found twice.
            and (row.via is None or here is not None or root is not None)
            and (here is None or here == row.desk or here == row.place.desk)
        )

    # Each tier outranks the next, so the looser ones run only when there are places left.
    hits: list[Hit] = []
    for tier in (wanted.contiguous, wanted.all_words, wanted.scattered):
        if len(hits) >= limit:
            break
        taken = {hit.seq for hit in hits}
        found = rows._scan(_matcher(tier, in_scope, taken))
        hits += _best(rows, ((row, _flat(row.text)) for row in found), tier, limit - len(hits))
        if wanted.expression is not None:
            break
    return hits


def search_threads(
    source: View | Transcript, query: str, *, desk: str | None = None, limit: int = 10
) -> list[Hit]:
    """Returns the first rows of a desk's threads whose opening words best match a query.

    Raises:
        BadInput: as `search` does.
    """
    rows = source if isinstance(source, Transcript) else transcript(source)
    openings = ((t.root, _flat(t.root.text)[:OPENING]) for t in rows.threads(desk))
    return _best(rows, openings, _query(query).score, at_most(limit, "limit"))


def _query(query: str) -> Query:
    made = Query(query)
    return made if made.expression is not None else Query(_flat(query))


def _flat(text: str) -> str:
    return " ".join(text.split())


def _matcher(
    tier: Callable[[str], Score | None], in_scope: Callable[[Row], bool], taken: set[int]
) -> Callable[[Row], object]:
    return lambda row: in_scope(row) and row.seq not in taken and tier(_flat(row.text))


def _best(
    rows: Transcript,
    texts: Iterable[tuple[Row, str]],
    tier: Callable[[str], Score | None],
    limit: int,
) -> list[Hit]:
    scored = ((found, row, text) for row, text in texts if (found := tier(text)))
    hits = []
    for found, row, text in heapq.nlargest(limit, scored, key=lambda s: (s[0].points, s[1].seq)):
        start = max(0, found.offset - LEAD_IN)
        newer = (rows.row(row.seq) or row).superseded_by
        excerpt = text[start : start + EXCERPT]
        hits.append(Hit(row.seq, row.author, row.place, found.points, excerpt, newer))
    return hits
