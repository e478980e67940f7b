"""Sending a request to a hive from another process, whether it is running or not.

A request goes into the journal's inbox, and the one writer carries it out. If there is no writer,
this process takes the lock for a moment and does so itself, as a clerk: it has none of the team's
code, so actors bid on what it wrote when they are next there.
"""

import os
import time
from typing import Any

from hivespace.board.pattern import Pattern
from hivespace.client.history import History
from hivespace.errors import BadInput, ClaimError, Conflict, JournalError, JournalLocked
from hivespace.handlers.draft import PostOptions
from hivespace.handlers.outside import Outside
from hivespace.journal.store import Store
from hivespace.journal.waiting import doze
from hivespace.runtime.loading import catch_up
from hivespace.runtime.state import Marker
from hivespace.runtime.writer import Writer
from hivespace.scheduler.machine import Machine
from hivespace.values.canonical import decode, encode
from hivespace.values.entry import Entry
from hivespace.values.kinds import Kinds, Raw
from hivespace.values.limits import MAX_KEY, micros


class Requester(History):
    def __init__(self, store: Store, kinds: Kinds, timeout: float) -> None:
        super().__init__(store, kinds)
        self._timeout = timeout
        if not self._ledger.position:
            raise JournalError(f"no team has opened {store.name} yet; run one on it first")

    def _catch_up(self) -> Marker:
        """The marker is read first, so that it speaks of no record that we lack."""
        marker = self._marker()
        self.refresh()
        return marker

    def _entry(self, seq: int) -> Entry[Any]:
        with self._gate:
            return self._ledger.board.entry(seq)

    def _value(self, value: Any) -> list[Any]:
        if type(value) is Raw and self._ledger.format == 1:
            today = self._kinds.copy()
            today.format = 2  # format 1 would read "false" as True
            if type(built := today.pack(value).read()) is not Raw:
                value = built
        self._kinds.format = self._ledger.format  # the writer may be of an earlier release
        packed = self._kinds.pack(value)
        return [packed.kind, packed.data]

    def _options(self, options: PostOptions) -> dict[str, Any]:
        self.refresh()
        return Outside.check(self._ledger, options)

    def _has_nothing_for(self, member: str, pattern: Pattern[Any], lease: float) -> bool:
        """Whether a claim would surely come back empty, and change nothing."""
        micros(lease, "a lease")
        if self._store.pending():
            return False
        self.refresh()
        with self._gate:
            ledger = self._ledger
            now = max(ledger.now, time.time_ns() // 1000)
            lapsed = any((claim.due or 0) <= now for claim in ledger.claims.leased.values())
            if lapsed or ledger.seating.seats[member].retired:
                return False
            return Outside(ledger, member)._best_claimable(pattern) is None

    def _ask(self, request: list[Any], key: str | None = None) -> Any:
        """The result of a request. One that repeats a key gets the first one's reply."""
        store, key = self._store, self._submit(request, key)
        deadline, nap = time.monotonic() + self._timeout, 0.001
        while True:
            signal = store.signal()
            if (reply := store.reply(key)) is not None:
                self.refresh()
                return result_of(reply)
            if self._clerk():
                continue
            if time.monotonic() > deadline:
                raise self._unanswered()
            doze(signal, min(nap := nap * 1.5, store.poll))

    def _submit(self, request: list[Any], key: str | None = None) -> str:
        """Put a request in the inbox, and give the key that its reply will have."""
        text = encode(request)
        if key is not None and len(key) > MAX_KEY:
            raise BadInput(f"a request's id may have at most {MAX_KEY:,} characters")
        key = encode(key) if key else os.urandom(16).hex()
        if self._store.submit(key, text) != text:
            raise Conflict(f"the id {key} was used for a different request")
        return key

    def _unanswered(self) -> TimeoutError:
        return TimeoutError(
            f"the writer of {self._store.name} has not answered in {self._timeout:g} s; "
            "the request stays in its inbox, and will be carried out"
        )

    def _clerk(self) -> bool:
        """Drain the inbox, if nobody else is the writer."""
        store = self._store
        self.refresh()
        with self._gate.changing():
            if not store.lock():
                return False
            try:
                writer = Writer(store, Machine(catch_up(store, self._ledger), None), self._gate)
                with writer.writing():
                    if store.pending():
                        writer.tick()
                        writer.machine.requests.leave_unattended()
                    writer.drain()
                    writer.flush()
                writer.part()
            except BaseException as error:
                store.unlock()
                self._load()
                if isinstance(error, JournalLocked):
                    return False  # we froze and were deposed; the request is still in the inbox
                raise
            store.unlock()
        return True


def result_of(text: str) -> Any:
    reply = decode(text)
    if "error" not in reply:
        return reply["result"]
    if reply["error"] == "ClaimError":
        raise ClaimError(reply["reason"], reply["message"])
    raise (Conflict if reply["error"] == "Conflict" else BadInput)(reply["message"])
