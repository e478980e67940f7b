"""What the runtime needs of a store. It is synchronous, and any thread may call it at any time.

Beside the records a store keeps three things that no hash covers: the inbox, the marker of the
latest pause, and snapshots.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from hivespace.errors import JournalDamaged
from hivespace.format.chain import GENESIS, StoredRecord, checked

PAGE = 2_000
PAGE_BYTES = 8 * 2**20
SNAPSHOTS_KEPT = 3
Pause = tuple[int, str]  # the position at which a run stopped, and JSON that says why
COPYING = '{"copying":true}'  # in place of that JSON, while the journal is an unfinished copy
Letter = tuple[int, str, str, str | None]  # a request's number, key, text and reply
MAX_MESSAGE = 7_900  # bytes; PostgreSQL's notifications take a little more


class Presence(NamedTuple):
    """A process that has taken the lock, and has not given it back."""

    mark: str
    """It differs from the previous writer's, nearly always."""
    alive: bool


class Mailbox(Protocol):
    """Where another process can send messages that are stored nowhere. Any of them may be lost."""

    address: str
    signal: int
    """A file descriptor that is readable while there is something to take."""

    def take(self) -> list[str]:
        """An empty message stands where others are known to have had no way to arrive."""
        ...

    def close(self) -> None: ...


class Store(Protocol):
    """Safe to share between threads: each call is atomic, though a series of calls is not."""

    name: str
    """For messages. It holds no password."""
    durable: bool
    """Whether it outlives the process, so that other processes can reach it."""

    @property
    def poll(self) -> float:
        """Seconds between looks at it, when `signal` has given no news. Read it after `signal`."""
        ...

    @property
    def format(self) -> int:
        """The journal's format, just now. A new one has `FORMAT`, and only `append` changes it."""
        ...

    def lock(self, standby: bool = False) -> bool:
        """Become the one writer, if there is none. It does not wait for a live one.

        A standby that keeps asking also deposes a frozen writer, where the store can fence one.
        """
        ...

    def unlock(self) -> None: ...

    def writer(self) -> Presence | None:
        """Who has the lock, or died with it."""
        ...

    def leads(self) -> bool:
        """Whether this is the writer for certain, just now. It does no I/O; any thread may ask.

        False while that is in doubt. Raises `JournalLocked` once it is known to be deposed, and
        `JournalError` once the journal is known to be gone.
        """
        ...

    def append(
        self,
        rows: Sequence[StoredRecord],
        replies: Mapping[str, str],
        pause: Pause | None = None,
        *,
        format: int | None = None,
    ) -> None:
        """Store all of this durably, or none of it. `replies` answers requests, by key.

        `format` raises the journal's format in the same commit; only an empty one can go lower.
        Raises `JournalLocked` unless this is the writer and `rows` follow the last record.
        """
        ...

    def read(self, after: int, limit: int) -> list[StoredRecord]:
        """The records that follow a position. It works after `close` too, for cold entries.

        A durable store ends the page early once it has `PAGE_BYTES` and at least two records.
        """
        ...

    def pause(self) -> Pause | None: ...

    def submit(self, key: str, request: str) -> str:
        """Put a request in the inbox, durably, unless the key is taken. Gives the one there."""
        ...

    def pending(self) -> list[tuple[str, str]]:
        """The key and text of up to a page of requests that have no reply, oldest first."""
        ...

    def reply(self, key: str) -> str | None: ...

    def inbox(self, after: int) -> list[Letter]:
        """Up to a page of the requests that follow a number, with a reply or not."""
        ...

    def snapshots(self) -> list[int]:
        """The positions that have a snapshot, latest first."""
        ...

    def snapshot(self, position: int) -> bytes | None: ...

    def keep_snapshot(self, position: int, blob: bytes) -> None:
        """Keep this one, and drop all but the latest few."""
        ...

    def signal(self, any_thread: bool = False) -> int | None:
        """A file descriptor that becomes readable on news since the last call, if there is one.

        News is a request for the writer, and a record or a reply for anybody else. Call this, then
        look, then wait for at most `poll`. Each thread has a descriptor of its own, and there is
        one more for a task that calls from `any_thread`.
        """
        ...

    def mailbox(self) -> Mailbox | None:
        """A new one, which the caller closes. None where the store has no way to reach one."""
        ...

    def send(self, address: str, messages: Sequence[str]) -> bool:
        """Send ASCII text of up to `MAX_MESSAGE` each. False if it is known not to have come."""
        ...

    def close(self) -> None: ...


def scan(store: Store, position: int = 0, previous: bytes = GENESIS) -> Iterator[StoredRecord]:
    """Every record after `position`, checked against the chain."""
    pause = store.pause()
    limit = PAGE // 64  # small at first, for a caller that wants only a few
    while page := store.read(position, limit):
        limit = min(8 * limit, PAGE)
        try:
            yield from checked(page, position, previous)
        except JournalDamaged as error:
            raise JournalDamaged(error.position, f"{store.name}: {error}") from None
        position, previous = page[-1][0], page[-1][2]
    if pause is not None and pause[1] == COPYING:
        problem = "is an unfinished copy; make the same copy again to finish it"
        raise JournalDamaged(position + 1, f"{store.name} {problem}")
    if pause is not None and pause[0] > position:
        problem = f"record {position + 1} is missing; the last run went on to record {pause[0]}"
        raise JournalDamaged(position + 1, f"{store.name}: {problem}")
