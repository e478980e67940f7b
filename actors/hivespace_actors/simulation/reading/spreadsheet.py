"""A table in CSV, as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from hivespace import BadInput

from ..findings import Findings, shown
from ..workload import within_limit
from .headings import meaning_of, words_of
from .options import Options
from .table import Column, Table

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 50
_CERTAIN = 9
_MAX_COLUMNS = 16_384  # as in a spreadsheet
_RULE = re.compile(r":?-+:?|")  # the line under a Markdown table's header

Lines = tuple[int, int]
Cells = tuple[Lines, list[str]]


def read_csv(text: str, options: Options, findings: Findings) -> Table:
    # A join's `after` can be longer than the csv module allows by default.
    limit = csv.field_size_limit(max(len(text), csv.field_size_limit()))
    try:
        return _table(text, options, findings)
    finally:
        csv.field_size_limit(limit)


def _table(text: str, options: Options, findings: Findings) -> Table:
    name = findings.source
    separator, (line, end), headings = _header(name, text, options)
    below = _rows(name, text, separator, strict=True, skip=end)
    numbered = enumerate((row for row in below if row[1] != headings), 1)
    rows = within_limit(name, (row for row in numbered if any(row[1][1])))
    width = max(index for index, heading in enumerate(headings) if heading) + 1
    table = Table([Column(heading) for heading in headings[:width]], [], f"line {line}", separator)
    for number, ((at, _), cells) in rows:
        if len(cells) > width and any(cells[width:]):
            findings.fault(
                f"line {at}",
                "the row has more cells than the header; put a list of ids in quotation marks, "
                "and write decimals with a point",
            )
        for column, cell in zip(table.columns, cells, strict=False):
            if cell:
                column.cells[len(table.places)] = cell
        table.places.append(f"line {at}")
        table.numbers.append(number)
    _measure_indents(text, table, end)
    return table


def _measure_indents(text: str, table: Table, skip: int) -> None:
    """The csv module drops the space before a cell, so a text that has any is read again."""
    ranked = [(n, c) for n, c in enumerate(table.columns) if c.rank("title") is not None]
    named = ranked or [(n, c) for n, c in enumerate(table.columns) if c.rank("id") is not None]
    spaces = " \t\xa0\u2003\u3000".replace(table.separator, "")
    hints = (
        mark + space for space in spaces if space in text for mark in f'{table.separator}"\n\r'
    )
    if not (named and any(hint in text for hint in hints)):
        return
    # A quotation mark after a space opens a cell only where that space is dropped.
    text = re.sub(rf'(?m)(^|[{table.separator}])( ++)"', r'\1"\2', text) if ' "' in text else text
    reader = csv.reader(
        islice(io.StringIO(text, newline=None), skip, None), delimiter=table.separator
    )
    line, rows = skip + 1, dict[str, int]()
    for cells in reader:
        for index, column in named:
            if index < len(cells) and cells[index][:1].isspace():
                rows = rows or {place: row for row, place in enumerate(table.places)}
                cell, row = cells[index].expandtabs(4), rows.get(f"line {line}")
                if row is not None and row in column.cells:
                    column.indents[row] = len(cell) - len(cell.lstrip())
        line = skip + reader.line_num + 1


def _header(name: str, text: str, options: Options) -> tuple[str, Lines, list[str]]:
    """The separator, the place and the cells of the row that looks most like a header."""
    named = {words_of(h): role for role, headings in options.columns.items() for h in headings}
    best, found = 0, None
    for separator in _SEPARATORS:
        filled = (row for row in _rows(name, text, separator, strict=False) if any(row[1]))
        for lines, cells in islice(filled, _TITLE_ROWS):
            if (score := _likeness(cells, named)) > best:
                best, found = score, (separator, lines, cells)
            if best == _CERTAIN and found:
                return found
    if found is None:
        first = next((line for line in text[:10_000].splitlines() if line.strip()), "")
        raise BadInput(
            f"{name}, line 1: no header names the columns 'id' and 'duration' (the file starts "
            f"with {shown(first)}); start it with the line id,duration,after, or name its "
            "columns with --columns id=HEADING,duration=HEADING,after=HEADING"
        )
    return found


def _likeness(cells: list[str], named: dict[str, str]) -> int:
    ranks: dict[str, int] = {}
    for cell in filter(None, cells[:_MAX_COLUMNS]):
        own = {named[words_of(cell)]: 0} if words_of(cell) in named else meaning_of(cell).ranks
        for role, rank in own.items():
            ranks[role] = min(rank, ranks.get(role, rank))
    if ranks.get("id") == ranks.get("duration") == 0:
        return _CERTAIN
    score = sum(role in ranks for role in ("id", "duration", "after", "before"))
    # One known word makes a header only if it is plainly an id's: a title row may say "Task".
    return score if score > 1 or ranks.get("id", 9) < 2 or ranks.get("duration", 9) < 2 else 0


def _rows(name: str, text: str, separator: str, *, strict: bool, skip: int = 0) -> Iterator[Cells]:
    """The rows that hold anything, if only separators, each with its first and last line."""
    lines = islice(io.StringIO(text, newline=None), skip, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = skip + 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            rule = separator == "|" and any(cells) and all(map(_RULE.fullmatch, cells))
            if (len(cells) > 1 or any(cells)) and not rule and cells != ["```"]:
                yield (line, skip + reader.line_num), cells
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise BadInput(f"{name}, line {line}: {error}; check the quotation marks") from None
