"""An outline that a table only implies, by indented names or a column such as Level.

A level may as well be a difficulty, and an indent a slip, so the durations have to bear it out.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from math import isclose

from ..findings import Findings, shown
from .layout import Layout
from .outline import is_level, nested, summaries_of
from .table import Column, Table

After = Mapping[str, Collection[str]]


def implied_groups(
    table: Table,
    layout: Layout,
    after: After,
    stated: Callable[[], Mapping[str, float]],
    findings: Findings,
) -> dict[str, str]:
    """By id, the task that it is part of. `stated` gives the durations that the file has."""
    doubt = ""
    for column, levels in _levels(table, layout):
        groups = nested(levels)
        if not (summaries := summaries_of(groups, after)):
            continue
        seconds, numbered = stated(), column.rank("level") is not None
        parts: dict[str, list[str]] = {}
        for id, whole in groups.items():
            parts.setdefault(whole, []).append(id)
        blank = seconds and parts.keys() == levels.keys() - seconds.keys()
        summed = not (numbered and layout.plain) and _adds_up(parts, seconds, after)
        if len(summaries) == len(parts) and (blank or summed):
            layout.used.add(column)
            findings.note(f"{_source(column)} is read as an outline")
            return groups
        # A summary that has a duration is no shorter than any of its parts.
        likely = (
            whole
            for whole, own in parts.items()
            if whole in summaries
            and not 0 < seconds.get(whole, 0) < max(seconds.get(id, 0) for id in own)
        )
        if not doubt and (first := next(likely, None)):
            how = "head that column" if numbered else "give each row's depth in a column"
            doubt = (
                f"{_source(column)} may be an outline, but {shown(first)} is read as work of its "
                f"own; if it only groups the rows below it, {how} 'Outline Level'"
            )
    if doubt:
        findings.note(doubt)
    return {}


def _source(column: Column) -> str:
    kind = "the indentation of" if column.rank("level") is None else "the column"
    return f"{kind} {shown(column.heading)}"


def _levels(table: Table, layout: Layout) -> Iterator[tuple[Column, dict[str, int]]]:
    """The columns that have the shape of an outline, each with the level of every id."""
    if column := layout.unread("level"):
        codes = {id: str(column.cells.get(row, "0")) for row, id in layout.ids.items()}
        if codes and all(map(is_level, codes.values())):
            levels = {id: int(code) for id, code in codes.items()}
            if next(iter(levels.values())) == min(levels.values()):
                yield column, levels
    for column in table.columns:
        if column.indents and (column is layout.id or column.rank("title") is not None):
            rows = [row for row in layout.ids if row in column.cells]
            levels = {layout.ids[row]: column.indents.get(row, 0) for row in rows}
            ends = {column.indents.get(r, 0) + len(str(column.cells[r]).strip()) for r in rows}
            # Names that all end in one place are only aligned to the right.
            if len(ends) > 1:
                yield column, levels


def _adds_up(parts: Mapping[str, list[str]], seconds: Mapping[str, float], after: After) -> bool:
    """Whether every summary lasts as long as all of its parts, or as their longest chain.

    Equal durations are too common to prove anything, so one must be longer than each of its parts.
    """
    proven = False
    for whole, own in parts.items():
        if not all(id in seconds for id in (whole, *own)):
            return False
        ends: dict[str, float] = {}
        for id in own:
            ends[id] = seconds[id] + max((ends.get(p, 0) for p in after.get(id, ())), default=0)
        spans = (sum(seconds[id] for id in own), max(ends.values()))
        if not any(isclose(seconds[whole], span) for span in spans):
            return False
        proven = proven or seconds[whole] > max(seconds[id] for id in own)
    return proven
