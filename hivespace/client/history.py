"""Reading a journal: no lock and no team code, so it works beside a running hive."""

import time
from collections.abc import Iterator
from typing import Self

from hivespace.errors import BadInput
from hivespace.format.body import parse
from hivespace.format.chain import GENESIS, StoredRecord, checked
from hivespace.format.changes import Resumed, Started
from hivespace.handlers.view import Ref, View, seq_of, view_of
from hivespace.journal import Place, open_store
from hivespace.journal.store import Store, scan
from hivespace.journal.waiting import doze
from hivespace.ledger.ledger import Ledger
from hivespace.ledger.record import Record, record_of
from hivespace.runtime.gate import Gate
from hivespace.runtime.inquiry import Inquiry, Progress, verdict_from_afar
from hivespace.runtime.loading import catch_up, latest, visit
from hivespace.runtime.state import HiveState, Marker, state_of
from hivespace.scheduler.outcome import Outcome, outcome_of, unfinished
from hivespace.text import one_of
from hivespace.values.canonical import decode
from hivespace.values.kinds import Kinds
from hivespace.values.upgrade import Types

_PAGE_BACK = 100


class History:
    """A history shows a journal as it stood when it was opened or last refreshed.

    `read_journal` makes one. Use it in a `with` block, from any thread.

    Raises:
        JournalError: from any method, if a record that it needs is damaged or cannot be read.
    """

    def __init__(self, store: Store, kinds: Kinds) -> None:
        self._store = store
        self._kinds = kinds
        self._gate = Gate()
        self._load()

    def _load(self) -> None:
        ledger = latest(self._store, self._kinds)
        ledger.guard, self._ledger = self._gate, ledger

    def _marker(self) -> Marker:
        return Marker.read(self._store.pause())

    @property
    def state(self) -> HiveState:
        """How the hive stands, from the board as it was last read and its writer as it is now."""
        marker, writer = self._marker(), self._store.writer()
        with self._gate:
            return state_of(self._ledger, marker, writer)

    def progress(self, entry: Ref, *, expect: type | str | None = None) -> Progress:
        """Returns what has become of a question, as `ask` would judge it, without waiting.

        Raises:
            BadInput: if there is no such entry.
        """
        marker = self._marker()
        with self._gate:
            inquiry = Inquiry(self._ledger, seq_of(entry), expect)
            inquiry.catch_up(whole=True)
            return inquiry.progress(verdict_from_afar(inquiry, self._ledger, marker))

    @property
    def board(self) -> View:
        """A view that sees everything."""
        return View(self._ledger)

    @property
    def outcome(self) -> Outcome:
        """Why the latest run stopped.

        It says `interrupted` if that run crashed or is still going, as it is in a hive that
        `open_hives` serves. Use `state` to tell those apart.
        """
        pause = self._store.pause()
        said = decode(pause[1]) if pause else {}
        with self._gate:
            ledger = self._ledger
            if said.get("turns") != ledger.turns.count:
                left = unfinished(ledger)
                return outcome_of(ledger, left, "interrupted", "it is running, or was cut off")
            current = pause is not None and pause[0] == ledger.position
            left = unfinished(ledger, said.get("unheard") if current else None)
            return outcome_of(ledger, left, said["reason"], said["detail"], said["blockers"])

    def refresh(self, timeout: float = 0) -> bool:
        """Reads what is new, waiting up to `timeout` seconds, and returns whether there was any."""
        before, deadline = self._ledger.position, time.monotonic() + timeout
        while True:
            signal = self._store.signal() if timeout else None
            with self._gate.changing():
                position = catch_up(self._store, self._ledger).position
            left = deadline - time.monotonic()
            if position != before or left <= 0:
                return position != before
            doze(signal, min(left, self._store.poll))

    def records(self, after: int = 0, *, since: int = 0, reverse: bool = False) -> Iterator[Record]:
        """Yields the records: the turns, and what came between them.

        Args:
            after: Keeps only the records that are later than this position.
            since: Begins no earlier than this turn.
            reverse: Whether the newest comes first.
        """
        with self._gate:
            positions, last = self._ledger.turns.positions, self._ledger.position
            if since > 0:
                after = max(after, positions[since] - 1 if since < len(positions) else last)
        rows = self._rows_back(after, last) if reverse else self._rows(after, last)
        return (record_of(row, self._ledger) for row in rows)

    def turns(self) -> Iterator[Record]:
        """Yields the record of each turn, oldest first."""
        return (record for record in self.records() if record.turn is not None)

    def view(self, *, turn: int | None = None, reader: str | None = None) -> View:
        """Returns the board as it was just after a turn, or as it is now.

        With `reader`, it is the board as that actor sees it.

        Raises:
            BadInput: if there is no such turn or actor.
        """
        ledger = self._ledger
        if turn is not None:
            ledger, row = self._before(turn)
            ledger.fold(row)
        if reader is None:
            return View(ledger)
        return view_of(ledger, one_of(reader, ledger.seating.seats, "actor"))

    def seen(self, turn: int) -> View:
        """Returns the board as the actor saw it when this turn began.

        Raises:
            BadInput: if there is no such turn.
        """
        ledger, row = self._before(turn)
        body = parse(row)
        ledger.advance(body.time)
        start = body.turn
        if isinstance(start, Resumed):
            first = ledger.turns.positions[start.activation]
            start = parse(self._store.read(first - 1, 1)[0]).turn
        assert isinstance(start, Started)
        return view_of(ledger, start.actor, start.terms)

    def _before(self, turn: int) -> tuple[Ledger, StoredRecord]:
        """The ledger just before a turn, and the turn's record."""
        with self._gate:
            turns = self._ledger.turns
            if type(turn) is not int or not 1 <= turn <= turns.count:
                raise BadInput(f"there is no turn {turn}; the journal has {turns.count:,}")
        return next(visit(self._store, self._kinds, [turns.positions[turn]]))

    def _rows(self, after: int = 0, last: int | None = None) -> Iterator[StoredRecord]:
        last = self._ledger.position if last is None else last
        if after < last:
            for row in scan(self._store, max(after, 0), self._digest_at(after)):
                yield row
                if row[0] == last:
                    return

    def _rows_back(self, after: int, last: int) -> Iterator[StoredRecord]:
        span = _PAGE_BACK
        while last > max(after, 0):
            start = max(after, 0, last - span)
            page = self._store.read(start, last - start)
            if page and page[-1][0] < last:  # the records are large, so the page ended early
                span = len(page)
                continue
            span = min(span + 1, _PAGE_BACK)
            yield from reversed(list(checked(page, start, self._digest_at(start))))
            last = start

    def _digest_at(self, position: int) -> bytes:
        return self._store.read(position - 1, 1)[0][2] if position > 0 else GENESIS

    def close(self) -> None:
        """Closes the journal, as leaving the `with` block does."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def read_journal(journal: Place, *, types: Types = ()) -> History:
    """Opens a journal for reading, with no lock and no team code.

    A value whose class is not in `types` reads as `Raw`.

    Raises:
        JournalError: if there is no journal there, or it cannot be read.
    """
    kinds, store = Kinds(types), open_store(journal)
    try:
        return History(store, kinds)
    except BaseException:
        store.close()
        raise
