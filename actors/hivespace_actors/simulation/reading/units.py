"""A column of units. "Unit" may also be a quantity's, where m is a metre, or a business unit."""

import re

from ..findings import Findings, shown
from .durations import UNITS
from .headings import meaning_of, words_of
from .layout import Layout
from .table import Table

_BLANK = re.compile(r"-*|n/?a|none|null")
_OTHER_TIMES = re.compile(r"(year|yr|quarter|fortnight|sprint|(micro|nano)second)s?")
# Seconds are not among these, since a bare number is in seconds anyway.
_ONLY_TIMES = frozenset(
    ("milliseconds", "minutes", "mins", "hours", "hrs", "days", "weeks", "wks", "months")
)
_ALSO_NAMES = re.compile(r"[A-Z]{1,2}|m|hr|SEC|Sec|Workday")  # as HR is a department


def units_in(table: Table, layout: Layout, findings: Findings) -> dict[int, str]:
    """The unit of each row's duration."""
    column, durations = layout.column("unit"), layout.duration
    if not (column and durations and durations.cells) or meaning_of(durations.heading).unit:
        return {}
    heading = shown(column.heading)
    cells = {row: str(cell).strip() for row, cell in column.cells.items()}
    words = {cell: re.sub(r"\(s\)|\.", "", cell.lower()) for cell in dict.fromkeys(cells.values())}
    words = {cell: word for cell, word in words.items() if not _BLANK.fullmatch(word)}
    said = words_of(column.heading).startswith(("duration", "time"))
    if words and not said and _ONLY_TIMES.isdisjoint(words.values()):
        how = "head it 'Duration unit' if they are the durations' units"
        others = [c for c, w in words.items() if not (w in UNITS or _OTHER_TIMES.fullmatch(w))]
        if others:
            findings.note(
                f"the column {heading} holds other things than units of time, such as "
                f"{shown(others[0])}, and is left out"
            )
            return {}
        if all(map(_ALSO_NAMES.fullmatch, words)):
            doubt = f"the column {heading} holds codes such as {shown(next(iter(words)))}"
            if layout.plain:
                findings.note(f"{doubt}, and is left out; {how}")
                return {}
            findings.note(
                f"{doubt}, which are read as units of time; --columns "
                f"{shown('ignore=' + column.heading)} leaves it out"
            )
    units = {}
    for row, cell in cells.items():
        if words.get(cell) in UNITS:
            units[row] = UNITS[words[cell]]
        elif cell in words:
            findings.fault(
                table.places[row],
                f"the unit {shown(cell)} is not known; write one from ms to months, or "
                f"leave the column out with --columns {shown('ignore=' + column.heading)}",
            )
    return units
