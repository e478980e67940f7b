"""The keys that any actor takes, as the options of `team.add`."""

import inspect
from typing import Any

from hivespace_actors.teamfile.table import Mistake, Table, convert, folded

_PAIRS = {
    "backoff": ((float, float), "[first, longest] in seconds, such as [1, 60]"),
    "rate": ((int, float), "[count, seconds], such as [10, 60]"),
}


def _is_own(name: str, kind: Any) -> bool:
    """A plug-in that takes a key of this name keeps it, as it did before actors had pacing."""
    if kind is None or inspect.iscoroutinefunction(kind):
        return False
    parameters = inspect.signature(kind).parameters.values()
    return any(p.kind is p.VAR_KEYWORD or folded(p.name) == name for p in parameters)


def limits_in(table: Table, kind: Any = None) -> dict[str, Any]:
    limits = table.some(copies=int, lease=float, max_attempts=int)
    for name in _PAIRS:
        if not _is_own(name, kind):
            limits |= pair_in(table, name)
    return limits


def pair_in(table: Table, name: str) -> dict[str, Any]:
    if (given := table.take(name, Any, None)) is None:
        return {}
    (hints, form), where = _PAIRS[name], table.key(name)
    if not isinstance(given, list) or len(given) != len(hints):
        raise Mistake(where, f"it must be {form}")
    return {name: tuple(convert(one, hint, where) for one, hint in zip(given, hints, strict=True))}


def every_in(table: Table, kind: Any) -> dict[str, Any]:
    if _is_own("every", kind) or (given := table.take("every", Any, None)) is None:
        return {}
    if type(given) not in (int, float, str):
        form = 'seconds, or a cron line and a zone such as "0 9 * * * Europe/Berlin"'
        raise Mistake(table.key("every"), f"it must be {form}")
    return {"every": given}
