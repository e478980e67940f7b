"""Becoming a journal's writer."""

import time

from hivespace.errors import JournalLocked
from hivespace.journal.store import Store

RETRY = 0.003
# A process that posts to a stopped hive is its writer for a moment, and is worth waiting for.
_PATIENCE = 1.5


def lock_or_wait(store: Store, began: float, standby: bool) -> bool:
    """True if the lock is ours, and False if it is worth trying again."""
    if store.lock():
        return True
    if standby or time.monotonic() < began + _PATIENCE:
        return False
    raise JournalLocked(
        f"{store.name} has a writer already. Stop it, reach it with `hivespace post` or "
        "connect(), or pass standby=True (--standby) to take over when it ends"
    )


def lock(store: Store, standby: bool = False) -> None:
    began = time.monotonic()
    while not lock_or_wait(store, began, standby):
        time.sleep(store.poll if standby else RETRY)
