"""Copying a journal, whole or up to a turn, into a new one in any store."""

import contextlib
from itertools import islice

from hivespace.errors import BadInput
from hivespace.journal import Place, open_store
from hivespace.journal.store import PAGE, Store, scan
from hivespace.records.chain import GENESIS, parse
from hivespace.records.limits import whole
from hivespace.runtime.locking import lock
from hivespace.scheduler.record import turn_in


def fork(source: Place, target: Place, *, turn: int | None = None) -> str:
    """Copy `source` to the new journal `target`, and give the copy's digest.

    With `turn`, the copy ends where that turn did (0: before the first), and can be resumed with
    changed code or another seed. Without it, the copy is whole and has the same digest.
    """
    with contextlib.closing(open_store(source)) as store:
        return copy_store(store, target, turn)


def copy_store(source: Store, place: Place, turn: int | None = None) -> str:
    # Read before the records: a request is then either still pending here, or among them.
    pending, pause = source.pending(), source.pause()
    last, digest = _end_of(source, turn), GENESIS
    with contextlib.closing(open_store(place, create=True)) as target:
        if target.read(0, 1):
            raise BadInput(f"{target.name} already holds a journal; name a new one")
        lock(target)
        rows = islice(scan(source), last)
        while page := list(islice(rows, PAGE)):
            target.append(page, {})
            digest = page[-1][2]
        if turn is None:
            target.append([], {}, pause)
            for key, request in pending:
                if source.reply(key) is None:
                    target.submit(key, request)
    return digest.hex()


def _end_of(source: Store, turn: int | None) -> int:
    """The position of the last record to copy. All up to it are checked before any is written."""
    position = turns = 0
    if turn is not None:
        whole(turn, "the turn", 0)
    for row in scan(source):
        if turn is not None and turn_in(parse(row)[1]):
            turns += 1
            if turns >= turn:
                return row[0] if turn else position
        position = row[0]
    if turn:
        raise BadInput(f"there is no turn {turn}; {source.name} has {turns:,}")
    return position
