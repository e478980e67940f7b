"""The tasks in a table."""

from collections.abc import Callable
from functools import cache
from typing import Any

from ..findings import Findings, shown
from ..workload import MAX_TASKS, Placed, Task
from .arrows import arrow_links
from .doubts import (
    After,
    look_at_the_rest,
    look_for_an_outline,
    look_for_inactive,
    look_for_spills,
    look_for_totals,
)
from .durations import Durations
from .fields import Unreadable, is_cancelled, is_done, priority_of, task_id, text_of, tokens_of
from .headings import meaning_of
from .implied import implied_groups
from .layout import Layout
from .links import links_in
from .options import Options
from .outline import grouped, groups_in, summaries_of, with_parts, without
from .table import Column, Table
from .units import units_in

_DETAILS: dict[str, tuple[str, Callable[[object], object]]] = {
    "title": ("title", text_of),
    "description": ("description", text_of),
    "skill": ("skill", text_of),
    "priority": ("priority", priority_of),
    "tokens": ("tokens", tokens_of),
    "status": ("done", is_done),
}


def tasks_in(
    table: Table, options: Options, findings: Findings, groups: dict[str, str] | None = None
) -> list[Placed]:
    """`groups` gives, by id, the task that it is part of, where the format has a way to say so."""
    if not table.places:
        return []
    layout = Layout(table, options, findings)
    for row, place in enumerate(table.places):
        if row not in layout.ids:
            try:
                task_id(layout.id.cells.get(row))
            except Unreadable as error:
                findings.fault(place, error)
    after = _links(table, layout, options, findings)
    if groups is None:
        groups = _groups(table, layout, after, options, findings)
    summaries = summaries_of(groups, after)
    cancelled = _cancelled(layout, groups, findings)
    look_for_inactive(table, layout, findings)
    seconds = _durations(table, layout, options, findings, summaries | cancelled)
    if not after:
        after = arrow_links(table, layout, seconds, findings)
    details = _details(table, layout, options, findings)
    look_for_spills(table, layout, after, findings)
    look_at_the_rest(table, layout, after, findings)
    placed = [
        (
            table.places[row],
            Task(id, seconds.get(row, 0.0), after=after.pop(id, ()), **details.get(row, {})),
        )
        for row, id in layout.ids.items()
    ]
    work = [one for one in placed if one[1].id not in summaries] if summaries else placed
    look_for_totals(work, table, layout, findings)
    return without(grouped(placed, groups, summaries - cancelled, findings), cancelled)


def _groups(
    table: Table, layout: Layout, after: After, options: Options, findings: Findings
) -> dict[str, str]:
    def stated() -> dict[str, float]:
        # Its faults are reported later, when it is known which rows need a duration.
        seconds = _durations(table, layout, options, Findings(findings.source), set())
        cells = (layout.duration or Column("")).cells
        return {layout.ids[row]: length for row, length in seconds.items() if row in cells}

    groups = groups_in(layout.column("outline"), layout.ids)
    groups = groups or implied_groups(table, layout, after, cache(stated), findings)
    if not groups:
        look_for_an_outline(layout, after, findings)
    return groups


def _cancelled(layout: Layout, groups: dict[str, str], findings: Findings) -> set[str]:
    """The tasks that nobody is to do. One that is only put off stays, since others may need it."""
    cells = (layout.column("status") or Column("")).cells
    statuses = {id: cells[row] for row, id in layout.ids.items() if row in cells}
    ids = with_parts({id for id, status in statuses.items() if is_cancelled(status)}, groups)
    if ids:
        findings.note(f"cancelled tasks are left out; there are {len(ids):,}")
    if put_off := [id for id, status in statuses.items() if text_of(status).lower() == "deferred"]:
        findings.note(
            f"deferred tasks, such as {shown(put_off[0])}, are read as tasks to do; there are "
            f"{len(put_off):,}"
        )
    return ids


def _links(table: Table, layout: Layout, options: Options, findings: Findings) -> After:
    after: After = {}
    spanned = 0
    for column, role in reversed(layout.links.items()):
        names, noted = layout.names_for(column), False
        for row, cell in column.cells.items():
            id, place = layout.ids.get(row), table.places[row]
            try:
                links = links_in(cell, names, ranges=True)
            except Unreadable as error:
                findings.fault(place, error)
                continue
            for link in links if id else ():
                assert id is not None
                if link.range:
                    if not spanned:
                        findings.note(
                            f"a link such as {shown(link.range)}, at {place}, is read as a range, "
                            "with all the ids between its ends"
                        )
                    if (spanned := spanned + 1) > MAX_TASKS:
                        findings.fault(
                            place,
                            f"its ranges make more than the limit of {MAX_TASKS:,} links; put one "
                            "task between the two sides",
                        )
                        raise findings.error()
                if link.timed and not options.ignore_lags and layout.is_aside(column):
                    if not noted:
                        findings.note(
                            f"links under {shown(column.heading)} that have a lag or a kind, as at "
                            f"{place}, are left out; --ignore-lags reads them as plain dependencies"
                        )
                    noted = True
                    continue
                if link.timed and not options.ignore_lags:
                    findings.fault(
                        place,
                        f"the link {shown(link.timed)} has a lag or is not from a finish to a "
                        "start; --ignore-lags reads it as a plain dependency",
                    )
                if role == "after":
                    after.setdefault(id, {})[link.task] = None
                elif link.known:
                    after.setdefault(link.task, {})[id] = None
                else:
                    findings.fault(
                        place,
                        f"{shown(id)} comes before the unknown id {shown(link.task)}; "
                        "add it or correct the id",
                    )
    return after


def _durations(
    table: Table, layout: Layout, options: Options, findings: Findings, timeless: set[str]
) -> dict[int, float]:
    column = layout.duration or Column("")
    heading = meaning_of(column.heading)
    units = units_in(table, layout, findings)
    reader = Durations(column.cells.values(), table.separator, options.day_hours, units.values())
    seconds: dict[int, float] = {}
    missing = []
    for row, id in layout.ids.items():
        if id in timeless:
            continue
        if row in column.cells:
            unit = units.get(row) or options.unit or heading.unit
            try:
                seconds[row] = reader.seconds(id, column.cells[row], unit)
            except Unreadable as error:
                findings.fault(table.places[row], error)
        elif options.duration is None:
            missing.append(row)
        else:
            seconds[row] = options.duration

    if missing and not column.cells and len(table.places) > 1:
        findings.fault(
            table.header,
            "its tasks have no durations; give them all one with --duration SECONDS, or name "
            "the column with --columns duration=HEADING",
        )
    else:
        for row in missing:
            findings.fault(
                table.places[row],
                f"the duration of {shown(layout.ids[row])} is missing; give it, or a default "
                "with --duration SECONDS",
            )
    defaulted = [row for row in seconds if row not in column.cells]
    if defaulted and column.cells:
        findings.note(
            f"tasks with no duration, such as {shown(layout.ids[defaulted[0]])}, take the "
            f"default; there are {len(defaulted):,}"
        )
    if heading.remark and not options.unit:
        findings.note(f"bare numbers under {shown(column.heading)} are read as seconds; see --unit")
    if reader.assumes_calendar:
        findings.note(
            "it mixes units, and a day is taken as 24 hours and a week as 7 days; for working "
            "days and weeks of 5, pass --day-hours 8"
        )
    return seconds


def _details(
    table: Table, layout: Layout, options: Options, findings: Findings
) -> dict[int, dict[str, Any]]:
    """The fields that a task can do without. A cell that makes no sense stops nothing."""
    details: dict[int, dict[str, Any]] = {}
    readers = _DETAILS | {"arrival": ("arrival", _arrival_reader(table, layout, options))}
    for role, (name, read) in readers.items():
        column, noted = layout.column(role), False
        for row, cell in column.cells.items() if column else ():
            try:
                details.setdefault(row, {})[name] = read(cell)
            except Unreadable as error:
                if not noted:
                    findings.note(f"the {role} at {table.places[row]} is left out: {error}")
                noted = True
    return details


def _arrival_reader(table: Table, layout: Layout, options: Options) -> Callable[[object], float]:
    column = layout.column("arrival") or Column("")
    own, shared = (meaning_of(c.heading).unit for c in (column, layout.duration or column))
    reader = Durations(column.cells.values(), table.separator, options.day_hours)

    def read(cell: object) -> float:
        try:
            return reader.seconds("", cell, own or options.unit or shared)
        except Unreadable:
            raise Unreadable(f"{shown(cell)} is no time from the start, such as 90 s") from None

    return read
