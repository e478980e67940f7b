"""Tasks that only group others: a schedule's summary rows, an epic, a task with subtasks."""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from attrs import evolve

from ..findings import Findings, shown
from ..workload import Placed
from .table import Column

MAX_DEPTH = 50


def groups_in(column: Column | None, ids: Mapping[int, str]) -> dict[str, str]:
    """By id, the task that it is part of, from outline levels or from WBS codes such as 2.1."""
    if column is None:
        return {}
    codes = {ids[row]: str(cell) for row, cell in column.cells.items() if row in ids}
    if column.rank("outline") == 0:
        return nested({id: int(code) if is_level(code) else 0 for id, code in codes.items()})
    by_code = {_unpadded(code): id for id, code in codes.items()}
    if len(by_code) < len(codes):
        return {}  # the codes name the packages that tasks belong to, and not the tasks
    wholes = {id: by_code.get(code.rpartition(".")[0]) for code, id in by_code.items()}
    return {id: whole for id, whole in wholes.items() if whole}


def is_level(code: str) -> bool:
    return code.isdecimal() and len(code) < 5


def nested(levels: Mapping[str, int]) -> dict[str, str]:
    """Each task is part of the nearest one above it that has a lower level."""
    groups = {}
    above: list[tuple[int, str]] = []
    for id, level in levels.items():
        while above and above[-1][0] >= level:
            above.pop()
        if above:
            groups[id] = above[-1][1]
        above.append((level, id))
    return groups


def _unpadded(code: str) -> str:
    """The code 2 may be written "2.", "2.0" or "2.0.0"."""
    levels = code.split(".")
    while len(levels) > 1 and levels[-1] in ("", "0"):
        levels.pop()
    return ".".join(levels)


def summaries_of(groups: Mapping[str, str], after: Mapping[str, Collection[str]]) -> set[str]:
    """The tasks that have parts. One that a part of its own waits for is work like any other."""
    awaited = {w for id in groups for w in _wholes(id, groups) if w in after.get(id, ())}
    return set(groups.values()) - awaited


def grouped(
    placed: list[Placed], groups: Mapping[str, str], summaries: set[str], findings: Findings
) -> list[Placed]:
    """Parts wait for what their summary waits for, and the summary waits for its parts."""
    if not summaries:
        return placed
    own = {task.id: task.after for _, task in placed}
    arrivals = {task.id: task.arrival for _, task in placed if task.id in summaries}
    parts: dict[str, list[str]] = {}
    for id, whole in groups.items():
        parts.setdefault(whole, []).append(id)
    result = []
    for place, task in placed:
        after, arrival = list(task.after), task.arrival
        for whole in _wholes(task.id, groups):
            arrival = max(arrival, arrivals.get(whole, 0))
            # A summary may list its own parts, and those need not wait for each other.
            inherited = own.get(whole, ()) if whole in summaries else ()
            after += [id for id in inherited if whole not in _wholes(id, groups)]
        if task.id in summaries:
            after += parts[task.id]
        after = list(dict.fromkeys(after))
        task = evolve(task, after=after, arrival=arrival, part_of=groups.get(task.id, ""))
        result.append((place, evolve(task, summary=task.id in summaries)))
    first = next((task.id for _, task in result if task.summary), "")
    findings.note(
        f"a task that has parts, such as {shown(first)}, takes no time of its own and ends "
        f"with its last part; there are {len(summaries):,}"
    )
    return result


def with_parts(ids: set[str], groups: Mapping[str, str]) -> set[str]:
    return ids | {id for id in groups if ids and not ids.isdisjoint(_wholes(id, groups))}


def without_done(placed: list[Placed]) -> list[Placed]:
    return without(placed, {task.id for _, task in placed if task.done})


def without(placed: list[Placed], ids: set[str]) -> list[Placed]:
    """Leaves out these tasks, and the links to them."""
    if not ids:
        return placed
    return [
        (place, evolve(task, after=[id for id in task.after if id not in ids]))
        for place, task in placed
        if task.id not in ids
    ]


def _wholes(id: str, groups: Mapping[str, str]) -> Iterator[str]:
    """What the task is part of, from the inside out."""

    def climb(id: str) -> Iterator[str]:
        while id in groups:
            yield (id := groups[id])

    return islice(climb(id), MAX_DEPTH)
