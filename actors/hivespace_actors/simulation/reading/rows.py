"""The tasks in a table."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any

from ..findings import Findings, shown
from ..workload import MAX_TASKS, Placed, Task
from .arrows import arrow_links
from .durations import Durations
from .fields import Unreadable, is_cancelled, is_done, priority_of, task_id, text_of, tokens_of
from .headings import may_hold_links, meaning_of, words_of
from .implied import implied_groups
from .layout import Layout
from .links import links_in
from .options import Options
from .outline import grouped, groups_in, summaries_of, with_parts, without
from .table import Column, Table
from .units import units_in

_TOTAL = re.compile(r"((grand|project|phase|overall|sub)\W?)?totals?\b|sum$", re.IGNORECASE)
_LAST_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)
_DEEPEST = 4  # of the objects in a JSON value that are looked into
_DETAILS: dict[str, tuple[str, Callable[[object], object]]] = {
    "title": ("title", text_of),
    "description": ("description", text_of),
    "skill": ("skill", text_of),
    "priority": ("priority", priority_of),
    "tokens": ("tokens", tokens_of),
    "status": ("done", is_done),
}

After = dict[str, dict[str, None]]  # by id, the ids that it comes after, in order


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
    _look_for_inactive(table, layout, findings)
    seconds = _durations(table, layout, options, findings, summaries | cancelled)
    if not after:
        after = arrow_links(table, layout, seconds, findings)
    details = _details(table, layout, options, findings)
    _look_for_spills(table, layout, after, findings)
    _look_at_the_rest(table, layout, after, findings)
    placed = [
        (
            table.places[row],
            Task(id, seconds.get(row, 0.0), after=after.pop(id, ()), **details.get(row, {})),
        )
        for row, id in layout.ids.items()
    ]
    work = [one for one in placed if one[1].id not in summaries] if summaries else placed
    _look_for_totals(work, table, layout, findings)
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
        _look_for_an_outline(layout, after, findings)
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


def _look_for_an_outline(layout: Layout, after: After, findings: Findings) -> None:
    """Ids such as 2 and 2.1 may be WBS codes, or may be any two tasks."""
    if layout.column("outline") is None:
        dotted = [id for id in layout.ids.values() if "." in id]
        ids = set(layout.ids.values() if dotted else ())
        for id in dotted:
            whole, _, last = id.rpartition(".")
            if last.isdecimal() and whole in ids and whole not in after.get(id, ()):
                findings.note(
                    f"{shown(whole)} is read as work of its own; if it only groups tasks such as "
                    f"{shown(id)}, head the column of ids WBS"
                )
                return


def _look_for_inactive(table: Table, layout: Layout, findings: Findings) -> None:
    """Microsoft Project exports the tasks that it has struck out of the schedule too."""
    for column in table.columns:
        if words_of(column.heading) == "active" and column not in layout.used:
            off = (
                row for row, cell in column.cells.items() if str(cell).lower() in ("no", "false")
            )
            if ids := [layout.ids[row] for row in off if row in layout.ids]:
                findings.note(
                    f"inactive tasks, such as {shown(ids[0])}, are read as tasks to do; there are "
                    f"{len(ids):,}"
                )


def _look_for_spills(table: Table, layout: Layout, after: After, findings: Findings) -> None:
    """In CSV, a list of ids without quotation marks runs on into the next column."""
    texts = [layout.column(role) for role in ("title", "description", "skill", "status")]
    for links, column in pairwise(table.columns if table.header else ()):
        if links not in layout.links or column not in texts:
            continue
        for row, id in layout.ids.items():
            named = layout.names.get(str(column.cells.get(row, "")), id)
            if row in links.cells and named != id and named not in after.get(id, ()):
                findings.note(
                    f"the column {shown(column.heading)} may hold task ids, as at "
                    f"{table.places[row]}; put a list of ids in quotation marks"
                )
                break


def _look_at_the_rest(table: Table, layout: Layout, after: After, findings: Findings) -> None:
    """Speak up about every column that was not read, and may hold dependencies."""
    titles = cache(layout.titles)
    for column in table.columns:
        if column in layout.used or not column.cells:
            continue
        heading = shown(column.heading)
        if column.rank("lag") is not None:
            if any(
                re.search("[1-9]|SS|FF|SF|(?i:to.finish|start.to)", str(c))
                for c in column.cells.values()
            ):
                findings.note(f"the column {heading} is left out: links have no lags or kinds here")
            continue
        if any(_holds_links({column.heading: cell}, _DEEPEST) for cell in _nested(column)):
            findings.note(
                f"what is inside {heading} may be links or further tasks, and is not read"
            )
            continue
        pairs = list(_named_tasks(column, layout, layout.names))
        if by_title := not pairs and bool(titles()):
            pairs = list(_named_tasks(column, layout, titles()))
        news = [(id, to) for id, to in pairs if id != to and to not in after.get(id, ())]
        if not any(id not in after.get(to, ()) for id, to in news):
            continue
        how = (
            f"--columns {shown('after=' + column.heading)} reads it as the tasks that come "
            "first, before= as those that follow, and ignore= leaves it out"
        )
        if by_title:
            findings.note(f"the column {heading} may name tasks, and is not read; {how}")
            continue
        # Small numbers are as likely to be the size of a crew, unless some cell lists several.
        numbers = all(to.isdigit() for _, to in pairs) and len(dict(pairs)) == len(pairs)
        if numbers and len(news) < len(pairs) and len(pairs) == len(layout.ids):
            continue  # every task has one and some name themselves, so they are no links
        if numbers or after or column.rank("relation") is not None or len(news) < len(pairs):
            findings.note(f"the column {heading} may hold task ids, and is not read; {how}")
        else:
            findings.fault(table.header, f"the column {heading} holds task ids; {how}")


def _nested(column: Column) -> Iterator[object]:
    """The cells that are JSON objects, or lists of them."""
    for cell in column.cells.values():
        if isinstance(cell, dict) or (
            isinstance(cell, list) and cell and isinstance(cell[0], dict)
        ):
            yield cell


def _holds_links(value: object, depth: int) -> bool:
    if isinstance(value, list):
        return depth > 0 and any(_holds_links(item, depth - 1) for item in value)
    if not (depth and isinstance(value, dict)):
        return False
    keys = (str(key) for key, inner in value.items() if inner)
    if any(may_hold_links(key) or words_of(key) in ("subtasks", "tasks") for key in keys):
        return True
    return any(_holds_links(inner, depth - 1) for inner in value.values())


def _named_tasks(
    column: Column, layout: Layout, names: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """Each task with each one that its cell names, unless most of the column is other things."""
    pairs: list[tuple[str, str]] = []
    hits = misses = 0
    for row, cell in column.cells.items():
        links = None
        with suppress(Unreadable):
            links = links_in(cell, names)
        known = [link.task for link in links or () if link.known]
        if links is None or 2 * len(known) < len(links):
            misses += 1
        elif known and row in layout.ids:
            hits += 1
            pairs += [(layout.ids[row], task) for task in known]
        if misses > hits + 20:
            break
    return iter(pairs if hits >= misses else ())


def _look_for_totals(
    placed: list[Placed], table: Table, layout: Layout, findings: Findings
) -> None:
    """A total adds up all the rows above it, and a subtotal those since the one before.

    A task may have such a name and such a duration by chance. So JSON is never refused for it,
    and a plain table only for a last row that is called just Total.
    """
    named = {task.id for _, task in placed if not task.after and _TOTAL.match(task.id)}
    if not named:
        return
    named.difference_update(id for _, task in placed for id in task.after)
    every = latest = 0.0
    rows = 0
    for place, task in placed:
        of_all = abs(task.duration - every) < 0.01
        adds_up = of_all or abs(task.duration - latest) < 0.01
        if not (adds_up and rows > 1 and task.duration and task.id in named):
            every, latest, rows = every + task.duration, latest + task.duration, rows + 1
            continue
        latest = 0.0
        last = of_all and rows == len(placed) - 1 and _LAST_TOTAL.fullmatch(task.id)
        if table.header and (last or not layout.plain):
            findings.fault(
                place,
                f"{shown(task.id)} is the sum of the rows above; delete the row, "
                "or give it another id if it is a task",
            )
        else:
            findings.note(
                f"{shown(task.id)}, at {place}, is read as a task; delete it if it is only the "
                "sum of the rows above"
            )
