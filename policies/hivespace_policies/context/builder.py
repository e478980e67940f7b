"""The context builder: the slice of the board that one reader gets, within a budget.

Every read is of the newest few of something, through an index, so the cost is that of the context
and not of the board.
"""

import inspect
from collections.abc import Awaitable, Callable, Iterable

from hivespace import BadInput, Turn, View
from hivespace_policies.context.budget import HISTORY, LAST, MEMO, PINS, Budget, Candidate
from hivespace_policies.context.digests import spans_of
from hivespace_policies.context.memos import last_memo
from hivespace_policies.context.parts import Context, Part, line_part, name_of, pin_part
from hivespace_policies.context.record import keep, last_shown, record
from hivespace_policies.conversation import Message, Place, Row, Stub, Transcript, transcript
from hivespace_policies.conversation.dispatch import Address, address
from hivespace_policies.conversation.reading import (
    mark_read,
    place_of,
    read_position,
    summons_of,
)
from hivespace_policies.conversation.transcript import WINDOW

BUDGET = 12_000
MAX_DIGESTS = 8
FRESH_ROWS = 6  # these outrank the digests, and older rows do not


def build_context(
    source: View | Transcript,
    brief: str = "",
    *,
    budget: int = BUDGET,
    count: Callable[[str], int] = len,
    place: Place | None = None,
    window: int = WINDOW,
    delta: bool = False,
    reader: str | None = None,
) -> Context:
    """Returns what a reader should see of one conversation, within a budget.

    In a turn, the context is journaled for `past_contexts`, and its rows are marked as read. Any
    other source leaves no trace. See [Context and recall](../context.md).

    Args:
        source: A turn, another view of a board, or a `Transcript`.
        brief: The standing instructions, which come first and are never cut.
        budget: The most that `count(context.text)` may be.
        count: Your token counter. It runs inside the turn, so it must be pure and local.
        place: The conversation. The default is where the actor was asked, or else its desk.
        window: The most rows to show.
        delta: Shows only what others have added since the actor's last context there, for a model
            that keeps its own history. The brief is then sent once, even across a restart, and
            again only if it changes. A retry gets the whole context.
        reader: The actor whose context to build from a board. The default is a person. A turn or a
            `Transcript` has its own reader.

    Raises:
        BadInput: if the brief does not fit in the budget, the desk or the reader does not exist, or
            an argument is invalid.
    """
    limit = Budget(budget, count)
    if not isinstance(brief, str):
        raise BadInput(f"a brief is text, not {brief!r:.80}")
    view, rows = (
        (None, source) if isinstance(source, Transcript) else (source, transcript(source, reader))
    )
    turn = view if isinstance(view, Turn) else None
    place = place_of(view, place) if view else place or Place()
    if reader not in (None, rows.reader):
        raise BadInput(f"a transcript has its own reader: pass Transcript(rows, {reader!r})")

    brief_at = keep(turn, brief) if turn and brief else 0
    before = last_shown(turn, turn.actor, place) if turn and delta and turn.attempt == 1 else None
    told = before is not None and before.value.brief == brief_at
    head = [Part("brief", brief_at, "", "", brief)] if brief and not told else []

    selection = _Selection(view, rows, place, window, before.seq if before else 0)
    context = limit.fit(head, selection.ranked(), selection.total)
    if turn:
        record(turn, context, place, brief_at)
        mark_read(turn, place, selection.lines)
    return context


async def branch(
    turn: Turn,
    task: str,
    work: Callable[[Context], Awaitable[str] | str],
    *,
    brief: str = "",
    cites: Iterable[Address] = (),
    budget: int = BUDGET,
    count: Callable[[str], int] = len,
) -> Message:
    """Runs a subtask in a clean context, and returns its result as a `Message`.

    The context holds only `brief`, the rows in `cites`, and `task`. Nothing enters a conversation
    unless the caller posts the message.

    Args:
        work: A plain or async function that takes the `Context` and returns text. It may await the
            turn as often as it likes.
        budget, count: As for `build_context`.

    Raises:
        BadInput: if the actor cannot read a cited row, the brief does not fit in the budget, or
            `work` does not return text.
    """
    rows, limit = transcript(turn), Budget(budget, count)
    ranked = [
        Candidate(Part("task", keep(turn, task), turn.actor, "your task", task), LAST, {"task": 1})
    ]
    for seq in dict.fromkeys(map(address, cites)):
        if (row := rows.row(seq)) is None:
            raise BadInput(f"branch: there is no row {seq} that {turn.actor} can read")
        ranked.append(Candidate(line_part(row, turn.actor), (HISTORY, seq), {"row": 1}))
    brief_at = keep(turn, brief) if brief else 0
    head = [Part("brief", brief_at, "", "", brief)] if brief else []
    context = limit.fit(head, ranked, {"task": 1, "row": len(ranked) - 1})
    record(turn, context, None, brief_at)
    result = work(context)
    if inspect.isawaitable(result):
        result = await result
    if not isinstance(result, str):
        raise BadInput(f"a branch returns the text of one message, not {result!r:.80}")
    return Message(result)


def _in_history(line: Row | Stub, reader: str | None) -> Candidate:
    worth = {"row": 1} if isinstance(line, Row) else {}
    return Candidate(line_part(line, reader), (HISTORY, line.seq), worth)


class _Selection:
    """All that might be shown. With `since`, only what others have added since that entry."""

    def __init__(
        self, view: View | None, rows: Transcript, place: Place, window: int, since: int
    ) -> None:
        self._view, self._rows, self._place, self._since = view, rows, place, since
        reader = rows.reader
        self._after = read_position(view, reader, place) if since and view and reader else 0
        self._known = reader if since else None
        self.lines = [
            line
            for line in rows._lines(place, window=window)
            if (line.last if isinstance(line, Stub) else line.seq) > self._after
            and line.author != self._known
        ]
        self.total = {"row": rows._extent(place, after=self._after, excluding=self._known)}

    def ranked(self) -> list[Candidate]:
        """The row to answer, pins, the memo, the freshest rows, digests, then the older rows."""
        digests, covered = self._digests()
        summons = summons_of(self._view) if self._view else None
        asked = self._rows.row(summons.source) if summons and summons.place == self._place else None
        reader, made = self._rows.reader, self._rows._log.recent.made
        lines = [
            made(_in_history, line, reader if line.author == reader else None)
            if isinstance(line, Row)
            else _in_history(line, reader)
            for line in reversed(self.lines)
            if not (digests and covered(line)) and not (asked and line.seq == asked.seq)
        ]
        if asked:
            counted = asked.seq > self._after and not covered(asked)
            lines.insert(0, Candidate(line_part(asked, reader), LAST, {"row": counted}))
        pins, memo = self._pins(), self._memo()
        return lines[:1] + pins + memo + lines[1:FRESH_ROWS] + digests + lines[FRESH_ROWS:]

    def _pins(self) -> list[Candidate]:
        pins = [pin for pin in self._rows.pins(self._place.desk) if pin.seq > self._since]
        self.total["pin"] = len(pins)
        return [
            Candidate(pin_part(pin, self._rows.row(pin.target)), (PINS, index), {"pin": 1})
            for index, pin in enumerate(pins)
        ]

    def _memo(self) -> list[Candidate]:
        reader = self._rows.reader
        memo = last_memo(self._view, reader) if self._view and reader else None
        if memo is None or memo.seq < self._since or not memo.value.text:
            return []
        self.total["memo"] = 1
        part = Part("memo", memo.seq, memo.author, "your memo", memo.value.text)
        return [Candidate(part, MEMO, {"memo": 1})]

    def _digests(self) -> tuple[list[Candidate], Callable[[Row | Stub], bool]]:
        """The latest digests, newest first, and a test for the lines that they stand for."""
        view, place = self._view, self._place
        spans = spans_of(view, place) if view else []
        found, ranges = [], []
        for first, last, seq in reversed(spans[-MAX_DIGESTS:]):
            entry = view.entry(seq) if view else None
            if entry is not None and first > self._after:
                label = f"^{seq} digest of ^{first} to ^{last} by {name_of(entry.author)}"
                part = Part("digest", seq, entry.author, label, entry.value.text)
                rows = self._rows._count_public(place, first, last, self._known)
                found.append(Candidate(part, (HISTORY, first), {"row": rows, "digest": 1}))
                ranges.append(range(first, last + 1))
        self.total["digest"] = len(found) + (0 if self._since else max(0, len(spans) - MAX_DIGESTS))
        if not ranges:
            return found, lambda line: False
        return found, lambda line: line.audience is None and any(line.seq in r for r in ranges)
