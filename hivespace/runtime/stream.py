"""A hive's records as an async iterator. It is no generator, so it needs no closing."""

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from anyio import to_thread

from hivespace.scheduler.record import Record, record_of

if TYPE_CHECKING:
    from hivespace.runtime.hive import Hive

_PAGE = 500
_KEPT = 10


class Stream:
    def __init__(self, hive: "Hive", wanted: Callable[[Record], bool], after: int = 0) -> None:
        self._hive = hive
        self._wanted = wanted
        self._position = after
        self._ready: deque[Record] = deque()

    def __aiter__(self) -> "Stream":
        return self

    async def __anext__(self) -> Record:
        hive = self._hive
        while not self._ready:
            change = hive._change
            await to_thread.run_sync(self._read, limiter=hive._thread)
            if self._ready or self._position < hive._session.stored:
                continue
            if hive._rested and not hive._running:
                raise StopAsyncIteration
            await change.wait()
        return self._ready.popleft()

    @property
    def caught_up(self) -> bool:
        return not self._ready

    def skip_ahead(self, backlog: int) -> int:
        """If more than `backlog` records are unread, pass over most. Gives how many."""
        behind = self._hive._session.stored - self._position
        if behind <= backlog:
            return 0
        skipped = behind - _KEPT + len(self._ready)
        self._position += behind - _KEPT
        self._ready.clear()
        return skipped

    def _read(self) -> None:
        session = self._hive._session
        with session.lock:
            for row in session.store.read(self._position, _PAGE):
                self._position = row[0]
                if self._wanted(record := record_of(row, session.ledger)):
                    self._ready.append(record)
