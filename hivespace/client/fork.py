"""Copying a journal, whole or up to a turn, into a new one in any store.

The copy is marked as unfinished before its first record and until after its last, so one that is
cut short cannot be read or run. Making the same copy again finishes it.
"""

import contextlib
from collections.abc import Iterable, Iterator
from itertools import islice

from hivespace.errors import BadInput
from hivespace.format.body import parse
from hivespace.format.chain import GENESIS, StoredRecord
from hivespace.journal import Place, open_store
from hivespace.journal.store import COPYING, PAGE, Letter, Store, scan
from hivespace.runtime.locking import lock
from hivespace.values.limits import whole

_BATCH_BYTES = 64 * 2**20
_NEVER_PAUSED = (0, "{}")


def fork(source: Place, target: Place, *, turn: int | None = None) -> str:
    """Copies `source` to the new journal `target`, and returns the copy's digest.

    With `turn`, the copy ends where that turn did, and can be resumed with changed code or another
    seed. Turn 0 is before the first. Without `turn`, the copy is whole and has the same digest.

    Raises:
        BadInput: if there is no such turn, or the target holds a journal already.
        JournalError: if the source cannot be read, or the target cannot be written.
    """
    with contextlib.closing(open_store(source)) as store:
        return copy_store(store, target, turn)


def copy_store(source: Store, place: Place, turn: int | None = None) -> str:
    # The source is checked up to the end of the copy before anything is written.
    if turn is None:
        pause = source.pause()
        last, digest, letters = _moment(source)
    else:
        pause, letters = None, []
        last, digest = _end_of(source, whole(turn, "the turn", 0))
    with contextlib.closing(open_store(place, create=True)) as target:
        _check_new(target)
        lock(target)
        _check_new(target)  # somebody may have written it while we waited
        position, previous = _progress(source, target, last)
        target.append([], {}, (last + 1, COPYING), format=source.format)
        for rows in _batches(islice(scan(source, position, previous), last - position)):
            target.append(rows, {})
        for start in range(0, len(letters), PAGE):
            page = letters[start : start + PAGE]
            for _, key, request, _ in page:
                target.submit(key, request)
            target.append([], {key: reply for _, key, _, reply in page if reply is not None})
        target.append([], {}, pause or _NEVER_PAUSED)
    return digest.hex()


def _moment(source: Store) -> tuple[int, bytes, list[Letter]]:
    """The last record and the inbox, agreeing with each other even if the hive is running.

    A request with a reply must be among the records, and one without must not: the first would be
    lost, and the second carried out twice.
    """
    letters: list[Letter] = []
    while page := source.inbox(letters[-1][0] if letters else 0):
        letters += page
    position, digest, settled = 0, GENESIS, False
    while not settled:
        for row in scan(source, position, digest):
            position, digest = row[0], row[2]
        settled = True
        for index, (number, key, request, reply) in enumerate(letters):
            if reply is None and (reply := source.reply(key)) is not None:
                letters[index], settled = (number, key, request, reply), False
    return position, digest, letters


def _end_of(source: Store, turn: int) -> tuple[int, bytes]:
    """The position and hash of the record with which a turn ends."""
    before, turns = (0, GENESIS), 0
    for row in scan(source):
        if parse(row).turn:
            turns += 1
            if turns >= turn:
                return (row[0], row[2]) if turn else before
        before = row[0], row[2]
    if turn:
        raise BadInput(f"there is no turn {turn}; {source.name} has {turns:,}")
    return before


def _check_new(target: Store) -> None:
    pause = target.pause()
    if target.read(0, 1) and not (pause and pause[1] == COPYING):
        raise BadInput(f"{target.name} already holds a journal; name a new one")


def _progress(source: Store, target: Store, last: int) -> tuple[int, bytes]:
    """How far an earlier try at this copy got."""
    position, digest = 0, GENESIS
    while page := target.read(position, PAGE):
        position, digest = page[-1][0], page[-1][2]
    if position > last or (position and source.read(position - 1, 1)[0][2] != digest):
        raise BadInput(f"{target.name} is an unfinished copy of something else; name a new one")
    return position, digest


def _batches(rows: Iterable[StoredRecord]) -> Iterator[list[StoredRecord]]:
    batch: list[StoredRecord] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += len(row[1])
        if len(batch) == PAGE or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
