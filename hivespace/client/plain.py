"""Entries, records and outcomes as plain JSON data, for other programs."""

from typing import Any

import attrs

from hivespace.errors import BadInput
from hivespace.ledger.record import Record
from hivespace.runtime.cards import HiveInfo
from hivespace.runtime.state import HiveState
from hivespace.runtime.updates import Update
from hivespace.scheduler.outcome import Outcome
from hivespace.values.entry import Entry, entry_data

_OUTCOME = ("ok", "reason", "detail", "turns", "elapsed", "tokens", "cost", "digest", "blockers")


def to_json(thing: Entry[Any] | Record | Outcome | Update | HiveState | HiveInfo) -> dict[str, Any]:
    """Returns the thing as JSON data, as the commands print it with `--json`.

    An entry's value is under the key `data`.

    Raises:
        BadInput: if it is given anything else.
    """
    match thing:
        case Entry():
            return entry_data(thing)
        case Record():
            fields = attrs.asdict(thing, recurse=False, filter=lambda f, _: f.name != "cue")
            return {**fields, "posts": list(map(entry_data, thing.posts))}
        case Outcome():
            return {
                **{name: getattr(thing, name) for name in _OUTCOME},
                "failures": [attrs.asdict(failure) for failure in thing.failures],
                "unfinished": [entry.seq for entry in thing.unfinished],
            }
        case Update():
            return attrs.asdict(thing, recurse=False) | {
                "entry": None if thing.entry is None else entry_data(thing.entry)
            }
        case HiveState():
            lists = {"approvals": list(thing.approvals), "waiting_for": list(thing.waiting_for)}
            return attrs.asdict(thing) | lists
        case HiveInfo():
            return attrs.asdict(thing, recurse=False) | {"state": to_json(thing.state)}
    raise BadInput(
        f"to_json takes an entry, a record, an outcome, an update or a state, not {thing!r:.80}"
    )
