"""Signs that a table means more than was read from it, each told as a note or a fault."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import pairwise

from ..findings import Findings, shown
from ..workload import Placed
from .fields import Unreadable
from .headings import may_hold_links, words_of
from .layout import Layout
from .links import links_in
from .table import Column, Table

_TOTAL = re.compile(r"((grand|project|phase|overall|sub)\W?)?totals?\b|sum$", re.IGNORECASE)
_LAST_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)
_DEEPEST = 4  # of the objects in a JSON value that are looked into

After = dict[str, dict[str, None]]  # by id, the ids that it comes after, in order


def look_for_an_outline(layout: Layout, after: After, findings: Findings) -> None:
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


def look_for_inactive(table: Table, layout: Layout, findings: Findings) -> None:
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


def look_for_spills(table: Table, layout: Layout, after: After, findings: Findings) -> None:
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


def look_at_the_rest(table: Table, layout: Layout, after: After, findings: Findings) -> None:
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


def look_for_totals(placed: list[Placed], table: Table, layout: Layout, findings: Findings) -> None:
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
