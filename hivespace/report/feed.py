"""What a live page asks its server for: a journal's batches so far, and how its hive stands."""

import contextlib
import re
import secrets
import threading
from collections.abc import Iterator
from itertools import islice
from typing import Self

from hivespace.client.history import History, read_journal
from hivespace.errors import BadInput, HiveError, JournalError
from hivespace.journal import Place
from hivespace.report.chronicle import Batch, Chronicle
from hivespace.report.events import Event
from hivespace.report.summary import state_event
from hivespace.values.canonical import encode
from hivespace.values.scrubbing import scrub

_QUERY = re.compile(r"after=([0-9]{1,12})")
_BATCHES_READ = 2  # for one reply
_REPLY_BYTES = 4_000_000


class Feed:
    """Wiring: Reads a journal for the live pages that follow it."""

    # It follows whichever journal is at the place, for any number of pages and threads, and
    # reads only when it is asked. `operable` makes the pages offer an operator's controls.

    def __init__(self, journal: Place, *, operable: bool = False) -> None:
        self._journal = journal
        self._operable = operable
        self._reading: _Reading | None = None
        self._lock = threading.Lock()

    def answer(self, query: str) -> bytes:
        """Returns the JSON for a page's `GET feed?QUERY`, which also tells of a journal's faults.

        Raises:
            BadInput: if the query is not one that a page makes.
        """
        if not (asked := _QUERY.fullmatch(query)):
            raise BadInput("a feed is asked as feed?after=N")
        try:
            text = self._news(int(asked[1]))
        except HiveError as error:
            text = encode({"problem": scrub(str(error))})
        return text.encode(errors="replace")

    def close(self) -> None:
        """Closes the journal."""
        with self._lock:
            self._close()

    def _news(self, after: int) -> str:
        """JSON for a page that has `after` batches. It has a summary once the page has all."""
        with self._lock:
            if self._reading is not None:
                with contextlib.suppress(JournalError), self._closing_on_error():
                    return self._reading.news(after, self._operable)
            # Another journal may be there by now. If none is, opening it says so best.
            with self._closing_on_error():
                return self._open().news(after, self._operable)

    def _open(self) -> "_Reading":
        self._reading = _Reading(read_journal(self._journal))
        return self._reading

    @contextlib.contextmanager
    def _closing_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._close()
            raise

    def _close(self) -> None:
        reading, self._reading = self._reading, None
        if reading is not None:
            reading.history.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _Reading:
    """One journal, read from its start. After an error it is of no more use."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._id = secrets.token_hex(8)  # a page that has batches of another begins again
        self._chronicle = Chronicle(history._store)
        self._batches: list[str] = []
        self._unread: Iterator[Batch] | None = None  # so that a long journal shows its progress

    def news(self, after: int, operable: bool) -> str:
        whole = self._read_on()
        end, size = after, 0
        while end < len(self._batches) and size < _REPLY_BYTES:
            size, end = size + len(self._batches[end]), end + 1
        head: Event = {"feed": self._id, "operable": operable, "summary": None}
        if whole and end >= len(self._batches):
            summary = self._chronicle.summary(self._outcome) | {"state": self._state}
            head.update(summary=summary, attended=self._attended)
        return f'{encode(head)[:-1]},"batches":[{",".join(self._batches[after:end])}]}}'

    def _read_on(self) -> bool:
        """Read a few more batches. True if they were the last."""
        if self._unread is None:
            self._check_it_is_the_same()
            self.history.refresh()
            state = self.history.state
            self._state, self._attended = state_event(self.history, state), state.attended
            self._outcome = self.history.outcome
            self._unread = self._chronicle.batches(self._outcome)
        read = list(map(encode, islice(self._unread, _BATCHES_READ)))
        self._batches += read
        if len(read) < _BATCHES_READ:
            self._unread = None
        return self._unread is None

    def _check_it_is_the_same(self) -> None:
        """A journal that was written over in place may be shorter, and so seem to have no news."""
        store, ledger = self.history._store, self.history._ledger
        if ledger.position:
            rows = store.read(ledger.position - 1, 1)
            if not rows or rows[0][2] != ledger.digest:
                raise JournalError(f"{store.name} has been replaced")
