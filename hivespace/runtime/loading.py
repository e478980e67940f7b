"""Rebuilding a hive from its store: the latest snapshot that fits, then the records after it."""

import contextlib
import functools
import math
from collections.abc import Iterable, Iterator
from typing import Any

from hivespace.errors import BadInput, JournalDamaged
from hivespace.format.chain import StoredRecord
from hivespace.handlers.team import Plan
from hivespace.journal.store import Store, scan
from hivespace.ledger.activations import Activation
from hivespace.ledger.ledger import Ledger
from hivespace.runtime.cold import ColdEntries
from hivespace.runtime.past import is_recalled, recall
from hivespace.scheduler.rerun import Rerun
from hivespace.values.kinds import Kinds

_NEAR = 8  # records; so few are folded as quickly as a turn is recalled
_WORTH_A_SNAPSHOT = 2_000  # records; fewer are folded about as quickly as a snapshot is read


def learn_classes(plan: Plan, kinds: Kinds) -> Kinds:
    """Let entries be read as the classes that the team's code can see, though it has not run."""
    for kind, cls in (plan._classes_imported() | plan._classes_near()).items():
        if kind not in kinds.classes:
            with contextlib.suppress(BadInput):  # not every class near a handler is for posting
                kinds.learn(cls)
    return kinds


def blank(store: Store, kinds: Kinds) -> Ledger:
    return _attached(Ledger(kinds), store)


def start_before(store: Store, kinds: Kinds, position: float = math.inf, after: int = 0) -> Ledger:
    """The latest snapshot that is before this record and later than `after`, or else a blank."""
    for at in store.snapshots():
        if after < at < position and (blob := store.snapshot(at)):
            from hivespace.ledger.snapshot import thaw

            ledger, rows = thaw(blob, kinds), store.read(at - 1, 1)
            if ledger and rows and ledger.digest == rows[0][2]:
                return _attached(ledger, store)
    return blank(store, kinds)


def following(store: Store, ledger: Ledger) -> Iterator[StoredRecord]:
    """The records that the ledger has yet to fold. Each is to be folded before the next."""
    for row in scan(store, ledger.position, ledger.digest):
        yield row
        if store.durable:
            ledger.board.cool(len(row[1]))


def catch_up(store: Store, ledger: Ledger) -> Ledger:
    for row in following(store, ledger):
        ledger.fold(row)
    return ledger


def latest(store: Store, kinds: Kinds) -> Ledger:
    return catch_up(store, start_before(store, kinds))


def visit(
    store: Store, kinds: Kinds, positions: Iterable[int]
) -> Iterator[tuple[Ledger, StoredRecord]]:
    """Each of these records, in order, with a ledger that stands just before it.

    The caller folds the record.
    """
    return map(_Cursor(store, kinds).before, positions)


def run_again(
    store: Store, ledger: Ledger, activations: Iterable[Activation], rerun: Rerun
) -> None:
    """Take `rerun` through every turn that these activations of the ledger's have had."""
    turns = {position: each for each in activations for position in each.positions}
    cursor = _Cursor(store, ledger.board.kinds)
    folds: dict[Any, list[Any]] = {}
    try:
        for position in sorted(turns):
            if position - cursor.ledger.position > _NEAR and is_recalled(turns[position]):
                fold = functools.partial(cursor.ledger_before, position)
                rerun.fold(*recall(store, ledger, turns[position], position, fold, folds))
            else:
                rerun.fold(*cursor.before(position))
    except BaseException:
        rerun.close()
        raise


class _Cursor:
    """A ledger that goes from one record to another. A snapshot may be the shorter way."""

    def __init__(self, store: Store, kinds: Kinds) -> None:
        self._store, self._kinds = store, kinds
        self._go_on_from(blank(store, kinds))

    def _go_on_from(self, ledger: Ledger) -> None:
        self.ledger, self._rows, self._reached = ledger, following(self._store, ledger), 0

    def before(self, position: int) -> tuple[Ledger, StoredRecord]:
        store, kinds = self._store, self._kinds
        if position <= self._reached or self.ledger.position < self._reached:
            self._go_on_from(
                blank(store, kinds)
            )  # it has gone past, or a record was left half done
        if position - self.ledger.position > _WORTH_A_SNAPSHOT:
            if (nearer := start_before(store, kinds, position, self.ledger.position)).position:
                self._go_on_from(nearer)
        for row in self._rows:
            if row[0] == position:
                self._reached = position
                return self.ledger, row
            self.ledger.fold(row)
        raise JournalDamaged(position, f"{store.name} has lost record {position}")

    def ledger_before(self, position: int) -> Ledger:
        return self.before(position)[0]


def _attached(ledger: Ledger, store: Store) -> Ledger:
    ledger.board.fetch, ledger.source = ColdEntries(store, ledger.board.kinds).fetch, store
    return ledger
