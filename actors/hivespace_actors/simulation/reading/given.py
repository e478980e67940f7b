"""Tasks that a program hands over, as `Task`s or as dicts."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

from attrs import evolve

from ..findings import Findings, shown
from ..workload import MAX_SECONDS, Placed, Task, Workload
from .durations import checked_seconds
from .fields import Unreadable, task_id, task_ids
from .objects import objects_in, table_of
from .options import Options
from .outline import without_done
from .rows import tasks_in
from .trackers import Item

_FLAGS = ("spawned", "summary", "done")


def workload_of(items: Sequence[Any], options: Options) -> Workload:
    findings = Findings("tasks")
    numbered = [(f"item {number}", item) for number, item in enumerate(items, 1)]
    if any(isinstance(item, Task) for item in items):
        placed = _checked(numbered, findings)
    else:
        objects = [(place, _plain(item)) for place, item in objects_in(numbered, findings)]
        placed = _from_dicts(objects, options, findings)
    return Workload.of(without_done(placed) if options.skip_done else placed, findings)


def _from_dicts(objects: list[Item], options: Options, findings: Findings) -> list[Placed]:
    """A table has no columns for a task's flags, and takes a `summary` that is text as a title."""
    flags: dict[str, dict[str, Any]] = {}
    rows: list[Item] = []
    for place, item in objects:
        own = {key: item[key] for key in _FLAGS if isinstance(item.get(key), bool)}
        flags[place] = {key: True for key in own if own[key]}
        row = {key: value for key, value in item.items() if key not in own}
        rows.append((place, row | {"duration": 0} if own.get("summary") else row))
    placed = tasks_in(table_of(rows, findings), options, findings)
    if not any(flags.values()):
        return placed
    return _checked([(place, evolve(task, **flags[place])) for place, task in placed], findings)


def _plain(item: Mapping[str, Any]) -> Mapping[str, Any]:
    return {key: _cell(value) for key, value in item.items()}


def _cell(value: Any) -> Any:
    """A cell as JSON would have it. pandas writes NaN for an empty one."""
    if isinstance(value, bool | str):
        return value
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return None if math.isnan(value) else float(value)
    if hasattr(value, "total_seconds"):
        return _cell(value.total_seconds())
    return [_cell(part) for part in value] if isinstance(value, list | tuple) else value


def _checked(numbered: list[tuple[str, Any]], findings: Findings) -> list[Placed]:
    placed: list[Placed] = []
    spawned = {task.id for _, task in numbered if isinstance(task, Task) and task.spawned}
    summaries = {task.id for _, task in numbered if isinstance(task, Task) and task.summary}
    for place, task in numbered:
        try:
            if not isinstance(task, Task):
                raise Unreadable(f"it is no Task, as the others are, but {shown(task)}")
            id, after = task_id(_cell(task.id)), task_ids(_cell(task.after))
            if not isinstance(task.arrival, Real) or not 0 <= float(task.arrival) <= MAX_SECONDS:
                raise Unreadable(f"its arrival must be 0 to {MAX_SECONDS:,.0f} seconds")
            if not isinstance(task.priority, Real) or not math.isfinite(task.priority):
                raise Unreadable("its priority must be a number")
            tokens = _cell(task.tokens)
            if tokens is not None and not (type(tokens) is int and 0 <= tokens <= 10**9):
                raise Unreadable("its tokens must be a whole number up to a billion, or None")
            if len(after) != 1 if task.spawned else not spawned.isdisjoint(after):
                raise Unreadable("a spawned task follows one task, and only spawned ones follow it")
            if task.spawned and not summaries.isdisjoint([id, *after]):
                raise Unreadable("a summary can neither spawn a task nor be spawned")
            seconds = checked_seconds(id, _cell(task.duration))
            placed.append(
                (place, evolve(task, id=id, duration=seconds, after=after, tokens=tokens))
            )
        except Unreadable as error:
            findings.fault(place, error)
    return placed
