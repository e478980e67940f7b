"""Who writes a hive in PostgreSQL.

Safety rests on one column of the hive's row. Every append, and every change of writer, replaces
`stamp` with a new random value, and only if it is still the one that the sender last knew. So a
deposed writer's append matches nothing; so does the late twin of a statement that was sent twice;
and whoever lost an answer can read the stamp to learn whether the statement took effect.

Timing decides only when to take over. The writer touches `heard` four times a second. A contender
times its silence on the contender's own clock, so no two clocks need agree:

    the writer                                    may be replaced by   after a silence of
    --------------------------------------------  -------------------  ------------------
    has let go                                    anybody              none
    has no connection                             anybody              GRACE
    has no connection to a server just restarted  anybody              its `takeover`
    is connected: frozen, or cut off              a standby            its `takeover`
"""

import contextlib
import os
import threading
import time
from typing import Any, NamedTuple

from hivespace.errors import JournalError, JournalLocked
from hivespace.journal.postgres_link import Link

GRACE = 2.0  # for a writer whose connections dropped to make new ones
_BEAT = 0.25
_LONGEST_LOOK = 1.0  # a longer gap between looks was our own stall or the server's, not its

_LOOK = """
    SELECT writer, stamp, heard, takeover,
        writer IS NOT NULL AND EXISTS (
            SELECT FROM pg_stat_activity WHERE application_name = writer),
        heard < pg_postmaster_start_time()
            AND extract(epoch FROM now() - pg_postmaster_start_time()) < takeover
    FROM hivespace.hives WHERE id = %(hive)s
"""
_TAKE = """
    UPDATE hivespace.hives
    SET writer = %(me)s, stamp = %(new)s, heard = clock_timestamp(), takeover = %(takeover)s
    WHERE id = %(hive)s AND stamp = %(stamp)s AND heard = %(heard)s
    RETURNING id
"""
_CUT_OFF = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = %(writer)s
"""
_TOUCH = """
    UPDATE hivespace.hives SET heard = clock_timestamp()
    WHERE id = %(hive)s AND writer = %(me)s
    RETURNING id
"""
_RELEASE = """
    UPDATE hivespace.hives SET writer = NULL, stamp = %(new)s
    WHERE id = %(hive)s AND writer = %(me)s
    RETURNING pg_notify(%(channel)s, '')
"""
_STAMPED = "SELECT 1 FROM hivespace.hives WHERE id = %(hive)s AND stamp = %(stamp)s"


class _Sighting(NamedTuple):
    writer: str | None
    stamp: bytes
    heard: Any
    takeover: float
    connected: bool
    restarted: bool


class Term:
    """One spell as the writer. A thread of its own keeps it up through long turns and loads."""

    def __init__(self, link: Link, hive: int, stamp: bytes, began: float) -> None:
        self._link = link
        self._ids = {"hive": hive, "me": link.client}
        self._stamp = stamp
        self._confirmed = began  # when the latest statement that found us the writer was sent
        self._deposed = False
        self._over = threading.Event()
        self._pulse = threading.Thread(target=self._beat, name="hivespace pulse", daemon=True)
        self._pulse.start()

    def leads(self) -> bool:
        if self._deposed:
            raise JournalLocked(
                f"another writer has taken over {self._link.address.name} while this one was "
                "silent. This one has stopped, and nothing that it did since was kept"
            )
        return time.monotonic() - self._confirmed < min(GRACE, self._link.address.takeover)

    def commit(self, statement: str, values: dict[str, Any]) -> bool:
        """Run a statement that swaps the stamp for a new one, and gives a row if it did."""
        new, sent = _stamp(), time.monotonic()
        swap = self._ids | {"stamp": self._stamp, "new": new}
        if self._link.run(statement, values | swap) or _stamped(self._link, self._ids, new):
            self._stamp, self._confirmed = new, max(self._confirmed, sent)
            return True
        self._deposed = self._deposed or not _stamped(self._link, self._ids, self._stamp)
        self.leads()
        return False

    def end(self, channel: str) -> None:
        self._over.set()
        # A second try, as the first may only find the connection gone. No more are needed: a lock
        # that is not given back is taken once this process has no connection.
        for _ in range(2):
            with contextlib.suppress(JournalError):
                values = self._ids | {"new": _stamp(), "channel": channel}
                self._link.run(_RELEASE, values, patient=False)
                break
        self._pulse.join(_BEAT)

    def _beat(self) -> None:
        link = Link(self._link.address, self._link.client, "SET synchronous_commit = off")
        with contextlib.closing(link):
            while not (self._deposed or self._over.wait(_BEAT)):
                # The store's own link may be busy for long, but serves if we can have no other.
                if not self._touch(link) and not self._over.is_set():
                    self._touch(self._link)

    def _touch(self, link: Link) -> bool:
        """False if the server was not reached. `leads` is false too, if that goes on."""
        sent = time.monotonic()
        try:
            ours = link.run(_TOUCH, self._ids, patient=False)
        except JournalError:
            return False
        if ours:
            self._confirmed = max(self._confirmed, sent)
        else:
            self._deposed = True
        return True


class Contender:
    """A process that would be the writer, and what it has seen of the one that is."""

    def __init__(self, link: Link, hive: int) -> None:
        self._link = link
        self._hive = hive
        self._watched: object = None
        self._looked = self._silence = 0.0

    def attempt(self, standby: bool) -> Term | None:
        while True:
            seen = self._look()
            if seen.writer in (None, self._link.client):
                return self._take(seen)
            if seen.connected:
                if not standby or self._silence < seen.takeover:
                    return None
                # Frozen half-way through sending a statement, it might hold the row. Another
                # role's connections are not ours to end, and the stamp fences them all the same.
                with contextlib.suppress(JournalError):
                    self._link.run(_CUT_OFF, {"writer": seen.writer}, patient=False)
                return self._take(seen)
            if not seen.restarted and self._silence >= min(GRACE, seen.takeover):
                return self._take(seen)
            if standby:
                return None
            time.sleep(_BEAT / 2)  # it is dead or on its way back, and we shall soon know which

    def _look(self) -> _Sighting:
        asked, rows = time.monotonic(), self._link.run(_LOOK, {"hive": self._hive})
        if not rows:
            raise JournalError(f"{self._link.address.name} has been deleted")
        seen = _Sighting(*rows[0])
        watched = (seen.stamp, seen.heard, self._link.connections)
        if watched == self._watched:
            self._silence += min(asked - self._looked, _LONGEST_LOOK)
            self._looked = asked
        else:
            self._watched, self._silence, self._looked = watched, 0.0, time.monotonic()
        return seen

    def _take(self, seen: _Sighting) -> Term | None:
        link, new, sent = self._link, _stamp(), time.monotonic()
        ids = {"hive": self._hive, "me": link.client}
        terms = {"stamp": seen.stamp, "heard": seen.heard, "takeover": link.address.takeover}
        if link.run(_TAKE, ids | terms | {"new": new}) or _stamped(link, ids, new):
            return Term(link, self._hive, new, sent)
        return None


def _stamp() -> bytes:
    return os.urandom(16)


def _stamped(link: Link, ids: dict[str, Any], stamp: bytes) -> bool:
    return bool(link.run(_STAMPED, ids | {"stamp": stamp}))
