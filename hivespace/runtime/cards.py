"""What a closed hive's card says, and how it is read back."""

import json
import time

import attrs

from hivespace.journal.catalog import Card
from hivespace.ledger.ledger import Ledger
from hivespace.runtime.state import HiveState, Marker, activity, state_of

RETRY = 60.0  # seconds until a hive that failed, or was suspended, is tried again unasked


@attrs.frozen
class HiveInfo:
    """Describes one hive in a listing."""

    name: str
    """The hive's name."""
    state: HiveState
    """How the hive stands."""
    position: int
    """The number of its latest record."""
    time: float
    """When that record was made, in seconds since the epoch."""


def card_of(ledger: Ledger, marker: Marker, reason: str) -> Card:
    """`reason` is why its run ended, if it did. Closing may have added records since."""
    state = state_of(ledger, marker, None)
    changed, wake = ledger.sealed_at / 1e6, state.due
    if reason == "budget":
        wake = None
    elif reason == "suspended":
        wake = time.time() + RETRY
    elif activity(ledger, marker.settled):
        wake = 0
    finished = wake is None and (state.name == "at rest" or reason == "budget")
    return Card(_summary(state, ledger.position, changed), wake, changed if finished else None)


def card_of_failure(problem: str, position: int = 0) -> Card:
    now = time.time()
    return Card(_summary(HiveState("stopped", problem), position, now), now + RETRY, None)


def info_on(name: str, card: Card) -> HiveInfo | None:
    """None if the card cannot be read."""
    try:
        state, position, changed = json.loads(card.summary)
        state |= {field: tuple(state[field]) for field in ("approvals", "waiting_for")}
        return HiveInfo(name, HiveState(**state), position, changed)
    except (ValueError, TypeError, KeyError):
        return None


def _summary(state: HiveState, position: int, changed: float) -> str:
    return json.dumps([attrs.asdict(state), position, changed])
