"""Values as CSV for a spreadsheet, which runs what looks like a formula and rounds long numbers."""

import codecs
import csv
import json
import re
import sys
from collections.abc import Sequence
from typing import Any

from hivespace.cli.terminal import note
from hivespace.text import count, plain

_LONGEST_CELL = 32_767  # in Excel
_EXACT_DIGITS = 15
_FORMULA = re.compile(r"[\t\r\n\0]|[\s\ufeff\u200b]*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"-?([0-9]+)(?:\.([0-9]+))?")


def print_csv(values: Sequence[Any], *, header_only: bool = False) -> None:
    """A row for each value, and a column for each field that any of them has."""
    rows = list(map(_fields, values))
    columns = list(dict.fromkeys(name for row in rows for name in row))
    if all(isinstance(value, dict) for value in values):
        columns.sort()  # so that a field which was added half-way has one place in every export
    if not columns:
        return
    table = [list(map(_cell, columns))]
    if not header_only:
        table += [[_cell(row.get(name)) for name in columns] for row in rows]
    if sys.stdout.isatty():
        csv.writer(sys.stdout, lineterminator="\n").writerows(map(plain, row) for row in table)
        return
    sys.stdout.flush()
    # Without a byte order mark, Excel reads the file in the machine's own code page.
    out = codecs.getwriter("utf-8-sig")(sys.stdout.buffer, "backslashreplace")
    csv.writer(out).writerows(table)
    out.flush()
    if long := sum(len(cell) > _LONGEST_CELL for row in table for cell in row):
        longer = count(long, "longer one")
        note(f"Excel keeps {_LONGEST_CELL:,} characters of a cell, and this has {longer}")


def _fields(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {str(place): item for place, item in enumerate(value, 1)}
    return value if isinstance(value, dict) else {"value": value}


def _cell(value: Any) -> str:
    """An apostrophe in front keeps it as text."""
    if value is None:
        return ""
    if isinstance(value, float):
        return repr(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if number := _NUMBER.fullmatch(text):
        whole, digits = number[1], number[1] + (number[2] or "").rstrip("0")
        altered = len(digits.lstrip("0")) > _EXACT_DIGITS or (len(whole) > 1 and whole[0] == "0")
        return f"'{text}" if altered else text
    return f"'{text}" if _FORMULA.match(text) else text
