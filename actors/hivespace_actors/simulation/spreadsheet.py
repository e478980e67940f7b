"""A task list in CSV, as spreadsheets save it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from hivespace import BadInput

from .fields import Unreadable, add_step, check_names, field_name
from .workload import Step, shown, within_limit

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 50
_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[+-]?(\d+|\d{1,3}([. ]\d{3})+),\d+([eE][+-]?\d+)?")
_DECIMAL_POINT = re.compile(r"[+-]?(\d*|\d{1,3}([, ]\d{3})+)\.\d+([eE][+-]?\d+)?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")

Row = tuple[int, list[str]]


def read_csv(name: str, text: str) -> list[Step]:
    # A join's `after` can be longer than the csv module allows by default.
    limit = csv.field_size_limit(max(len(text), csv.field_size_limit()))
    try:
        return _steps(name, *_table(name, text))
    finally:
        csv.field_size_limit(limit)


def _table(name: str, text: str) -> tuple[str, Row, list[Row]]:
    """The separator, the header and the rows below it."""
    for separator in _SEPARATORS:
        rows = _rows(name, text, separator, strict=False)
        for line, cells in islice(rows, _TITLE_ROWS):
            names = [field_name(cell) for cell in cells]
            if "id" in names and "duration" in names:
                below = _rows(name, text, separator, strict=True, skip=line)
                tasks = (row for row in below if row[1] != cells)
                return separator, (line, names), within_limit(name, tasks)
    first = next((line for line in text[:10_000].splitlines() if line.strip()), "")
    raise BadInput(
        f"{name}, line 1: no header names the columns 'id' and 'duration' (the file starts with "
        f"{shown(first)}); start it with the line id,duration,after"
    )


def _rows(name: str, text: str, separator: str, *, strict: bool, skip: int = 0) -> Iterator[Row]:
    """The rows that hold anything, each with the line it starts on."""
    lines = islice(io.StringIO(text, newline=None), skip, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = skip + 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, cells
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise BadInput(f"{name}, line {line}: {error}; check the quotation marks") from None


def _steps(name: str, separator: str, header: Row, rows: list[Row]) -> list[Step]:
    line, names = header
    steps: list[Step] = []
    width = max(index for index, heading in enumerate(names) if heading) + 1
    records = [(at, dict(zip(names, cells, strict=False)), cells[width:]) for at, cells in rows]
    # This turns wide digits and the spaces that group thousands into ordinary ones.
    numbers = [
        unicodedata.normalize("NFKC", record.get("duration", "")) for _, record, _ in records
    ]
    mark = _decimal_mark(numbers, separator)
    try:
        check_names(names)
        for (at, record, beyond), number in zip(records, numbers, strict=True):
            line = at
            if any(beyond):
                raise Unreadable(
                    "the row has more cells than the header; separate the ids in 'after' with "
                    "spaces, and write decimals with a point"
                )
            duration = _with_point(number, mark)
            add_step(steps, record.get("id"), duration, record.get("after"), f"line {line}")
        _refuse_a_total(steps)
    except Unreadable as error:
        raise BadInput(f"{name}, line {line}: {error}") from None
    return steps


def _decimal_mark(numbers: list[str], separator: str) -> str | None:
    """The mark that the file's unambiguous numbers use, or None if it could be either."""
    clear = [number for number in numbers if not _EITHER.fullmatch(number)]
    comma = any(_DECIMAL_COMMA.fullmatch(number) for number in clear)
    point = any(_DECIMAL_POINT.fullmatch(number) for number in clear)
    if comma != point:
        return "," if comma else "."
    # Semicolons are what spreadsheets use where the comma is the decimal mark.
    doubt = comma or separator == ";" or any("," in number for number in numbers)
    return None if doubt else "."


def _with_point(number: str, mark: str | None) -> str:
    if _EITHER.fullmatch(number):
        if mark is None:
            decimal, whole = number.replace(",", "."), re.sub("[.,]", "", number)
            raise Unreadable(
                f"the duration {number!r} could mean {decimal} or {whole} seconds; "
                f"write {decimal}0 or {whole}"
            )
        decimal_mark = mark
    elif _DECIMAL_COMMA.fullmatch(number):
        decimal_mark = ","
    elif _DECIMAL_POINT.fullmatch(number):
        decimal_mark = "."
    else:
        return number
    return re.sub("[., ]", lambda found: "." if found[0] == decimal_mark else "", number)


def _refuse_a_total(steps: list[Step]) -> None:
    if len(steps) > 2 and _TOTAL.fullmatch(steps[-1].id) and not steps[-1].after:
        above = sum(step.duration for step in steps[:-1])
        if abs(above - steps[-1].duration) < 0.01:
            raise Unreadable(
                f"{shown(steps[-1].id)} is the sum of the rows above; delete the row, "
                "or give it another id if it is a task"
            )
