"""Tasks in JSON: one object to a line, an array of them, or a document of a known shape."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping

from hivespace import BadInput

from ..findings import Findings, shown
from ..workload import Placed, within_limit
from .fields import Unreadable
from .headings import may_hold_links, meaning_of, words_of
from .options import Options
from .rows import tasks_in
from .table import Column, Table
from .trackers import Item, from_beads, from_task_master, is_beads, task_list
from .wfformat import read_wfformat

_SPACE = re.compile(r"[\s\ufeff]*")


def read_json(text: str, options: Options, findings: Findings) -> list[Placed]:
    name = findings.source
    values = within_limit(name, _values(name, text.replace("\r\n", "\n").replace("\r", "\n")))
    only = values[0][1] if len(values) == 1 else None
    if isinstance(only, dict) and "duration" not in only:
        if "workflow" in only:
            return read_wfformat(only, options, findings)
        if (listed := task_list(only, options, findings)) is not None:
            _look_beside_the_tasks(only, findings)
            items, groups = from_task_master(objects_in(listed, findings), findings)
            return tasks_in(table_of(items, findings), options, findings, groups)
    if isinstance(only, list):
        values = [(f"item {n}", item) for n, item in enumerate(within_limit(name, only), 1)]
    items = objects_in(values, findings)
    if is_beads(items):
        items, groups = from_beads(items, findings)
        return tasks_in(table_of(items, findings), options, findings, groups)
    return tasks_in(table_of(items, findings), options, findings)


def _look_beside_the_tasks(document: Mapping[str, object], findings: Findings) -> None:
    for key, value in document.items():
        if value and isinstance(value, list | dict) and "tasks" not in value:
            if may_hold_links(key):
                findings.note(
                    f"the key {shown(key)} beside its tasks is not read; if it holds dependencies, "
                    "list them in each task, under 'after'"
                )


def objects_in(values: Iterable[tuple[str, object]], findings: Findings) -> list[Item]:
    items: list[Item] = []
    for place, value in values:
        if isinstance(value, Mapping):
            items.append((place, value))
        else:
            findings.fault(
                place, f"a task is an object with an id and a duration, not {shown(value)}"
            )
    return items


def table_of(items: list[Item], findings: Findings) -> Table:
    """Keys that differ only in how they are spelt, such as "ID" and "id", share a column."""
    columns: dict[str, Column] = {}
    by_key: dict[str, Column] = {}
    for row, (place, item) in enumerate(items):
        for key, value in item.items():
            if key not in by_key:
                plain = meaning_of(str(key)).ranks.get("duration") == 0
                same = "duration" if plain else words_of(str(key)) or str(key)
                by_key[key] = columns.setdefault(same, Column(str(key)))
            column = by_key[key]
            if row in column.cells and 0 in map(column.rank, ("id", "duration", "after")):
                findings.fault(place, f"{shown(words_of(key))} is given twice; keep one")
            if not (value is None or value == [] or (isinstance(value, str) and not value.strip())):
                column.cells[row] = value
                if isinstance(value, str) and value[0].isspace():
                    column.indents[row] = len(value) - len(value.lstrip())
    return Table(list(columns.values()), [place for place, _ in items])


def _values(name: str, text: str) -> Iterator[tuple[str, object]]:
    """Each top-level value with its line, whether there is one to a line or one to the file."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    line, counted, end = 1, 0, 0
    while (space := _SPACE.match(text, end)) and (start := space.end()) < len(text):
        line += text.count("\n", counted, start)
        counted = start
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            begun = f" (in the value that starts on line {line})" if error.lineno > line else ""
            raise BadInput(
                f"{name}, line {error.lineno}, column {error.colno}: "
                f"this is not valid JSON{begun}: {error.msg.removesuffix(' at')}"
            ) from None
        except RecursionError:
            raise BadInput(f"{name}, line {line}: the JSON is nested too deeply") from None
        except Unreadable as error:
            raise BadInput(f"{name}, line {line}: {error}") from None
        except ValueError:
            raise BadInput(f"{name}, line {line}: a number has too many digits") from None
        yield f"line {line}", value


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found = dict(pairs)
    if len(found) < len(pairs):
        key = next(key for key, value in pairs if found.pop(key, pairs) is pairs)
        raise Unreadable(f"the key {shown(key)} is given twice in one object; keep one")
    return found
