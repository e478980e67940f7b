"""What a closed hive's card says, and how it is read back.

A card says when to wake its hive, and that holds only under the terms of the process that wrote
it. So the card keeps the terms that matter to this hive, and a process with others wakes it.
"""

import json
import math
import time
import uuid
from typing import Any

import attrs

from hivespace.handlers.team import Plan
from hivespace.journal.catalog import Card
from hivespace.ledger.ledger import Ledger
from hivespace.runtime.options import RunOptions
from hivespace.runtime.state import HiveState, Marker, activity, state_of

RETRY = 60.0  # seconds until a hive that failed, or is suspended or parked, is tried again

Terms = dict[str, Any]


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


def terms_of(team: Plan, options: RunOptions) -> Terms:
    """Nothing can tell that all the code is as it was, so each process counts as new code."""
    given: dict[str, Any] = {**options}
    return {
        "code": uuid.uuid4().hex,
        "ticks": {
            n: actor.spec["every"] for n, actor in team._actors.items() if "every" in actor.spec
        },
        "totals": {n: str(limit) for n, limit in given.items() if n.startswith("max_total_")},
    }


def card_of(ledger: Ledger, marker: Marker, reason: str, terms: Terms, used_up: bool) -> Card:
    """`reason` is why its run ended, if it did. Closing may have added records since.

    `used_up` says that it has spent a budget for its whole life.
    """
    state = state_of(ledger, marker, None)
    changed, wake = ledger.sealed_at / 1e6, state.due
    matter = ["ticks", "code"] if ledger.turns.parked or state.name == "stopped" else ["ticks"]
    if reason == "budget":
        wake, matter = None, ["totals"] if used_up else []
    elif reason == "suspended":
        wake = time.time() + RETRY
    elif activity(ledger, marker.settled):
        wake = 0
    elif ledger.turns.parked:  # a process with fitting code may be running already
        wake = min(time.time() + RETRY, math.inf if wake is None else wake)
    finished = wake is None and (state.name == "at rest" or reason == "budget")
    summary = _summary(state, ledger.position, changed, {name: terms[name] for name in matter})
    return Card(summary, wake, changed if finished else None)


def card_of_failure(problem: str, position: int = 0) -> Card:
    now = time.time()
    return Card(_summary(HiveState("stopped", problem), position, now, {}), now + RETRY, None)


def info_on(name: str, card: Card) -> HiveInfo | None:
    """None if the card cannot be read."""
    try:
        state, position, changed, _ = json.loads(card.summary)
        state |= {field: tuple(state[field]) for field in ("approvals", "waiting_for")}
        return HiveInfo(name, HiveState(**state), position, changed)
    except (ValueError, TypeError, KeyError):
        return None


def is_outdated(card: Card, terms: Terms) -> bool:
    """Whether the hive may have something to do under these terms, though its card says not."""
    try:
        return any(terms[name] != kept for name, kept in json.loads(card.summary)[3].items())
    except (ValueError, TypeError, LookupError, AttributeError):
        return True


def _summary(state: HiveState, position: int, changed: float, terms: Terms) -> str:
    return json.dumps([attrs.asdict(state), position, changed, terms])
