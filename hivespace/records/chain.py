"""Records, and the hash chain that binds them.

A record's body is the canonical JSON of `[time, cause, consequences]`. The cause is a list of
changes: a turn, a request from outside, a result, a timer. The consequences are the changes that
the scheduler derived from it: waits that ended and bids that were made. A change is
`[name, *arguments]`; scheduler/ledger.py defines each.
"""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import Any

from hivespace.errors import JournalDamaged
from hivespace.records.canonical import decode

FORMAT = 1
GENESIS = bytes(32)

Change = Sequence[Any]
# Position (from 1), body, hash, and a JSON note that stays outside the hash.
Row = tuple[int, str, bytes, str | None]


def link(previous: bytes, body: str) -> bytes:
    return blake2b(previous + body.encode("utf-8", "replace"), digest_size=32).digest()


def checked(rows: Iterable[Row], position: int = 0, previous: bytes = GENESIS) -> Iterator[Row]:
    """`rows`, which follow `position`, as long as each hashes onto the one before."""
    for row in rows:
        position += 1
        if row[0] != position:
            raise JournalDamaged(position, f"record {position} is missing")
        if type(row[1]) is not str or link(previous, row[1]) != row[2]:
            raise JournalDamaged(position, f"record {position} does not match its hash")
        previous = row[2]
        yield row


def parse(row: Row) -> tuple[int, list[Change], list[Change]]:
    try:
        time, cause, consequences = decode(row[1])
    except (ValueError, TypeError) as error:
        raise JournalDamaged(row[0], f"record {row[0]} cannot be read: {error}") from None
    return time, cause, consequences


def note_of(row: Row) -> dict[str, Any]:
    """The row's note. No hash guards it, so a damaged one reads as empty."""
    try:
        note = decode(row[3]) if row[3] else {}
    except (ValueError, TypeError):
        return {}
    return note if type(note) is dict else {}
