"""Durations as people write them: `90`, `1,5`, `5 days`, `1h 30m`, `0:01:30` or `PT90S`."""

import math
import re
import unicodedata
from collections.abc import Iterable

from ..findings import shown
from ..workload import MAX_SECONDS
from .fields import NUMBER, Unreadable

UNITS = {
    spelling: spellings.split()[0]
    for spellings in (
        "milliseconds millisecond millis msec ms",
        "seconds second secs sec s",
        "minutes minute mins min m",
        "hours hour hrs hr h",
        "days day dys dy d workdays workday",
        "weeks week wks wk w",
        "months month mons mon mos mo",
    )
    for spelling in spellings.split()
}
_FIXED = {"milliseconds": 0.001, "seconds": 1, "minutes": 60, "hours": 3600}
_CALENDAR_DAYS = {"days": 1, "weeks": 7, "months": 30}
_WORKING_DAYS = {"days": 1, "weeks": 5, "months": 20}
# Microsoft Project's elapsed time, as in "3 edays", runs through nights and weekends.
_IN_CELLS = UNITS | {
    f"e{spelling}": f"elapsed {unit}"
    for spelling, unit in UNITS.items()
    if not unit.endswith("seconds") and not spelling.startswith("work")
}

_DECIMAL_COMMA = re.compile(r"[+-]?(\d+|\d{1,3}([. ]\d{3})+),\d+([eE][+-]?\d+)?")
_DECIMAL_POINT = re.compile(r"[+-]?(\d*|\d{1,3}([, ]\d{3})+)\.\d+([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}(( \d{3})+|(,\d{3}){2,}|(\.\d{3}){2,})")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_AMOUNT = re.compile(r"([+-]?[\d.][\d., ]*+)(?:working |work |business )?([a-z]++)\.?,? ?")
_CLOCK = re.compile(r"(?:(\d+) days?,? )?(\d+):([0-5]\d):([0-5]\d)(?:[.,](\d+))?")
_ISO = re.compile(r"p(?=.)((?:[\d.]+[wd])*)(?:t((?:[\d.]+[hms])+))?")
_FRACTION = re.compile(r"(?:(\d+) +)?([1-9])([/\u2044])([2-9]|10|16) *([a-z][a-z .]*)?")
_FRACTION_SIGN = re.compile("[\xbc-\xbe\u2150-\u215e]")
_TWO_NUMBERS = re.compile(r"\d *([-/\u2013]|to|or) *\d")

Amounts = list[tuple[str, str | None]]  # each number as it is written, and its unit


def checked_seconds(task: str, value: object) -> float:
    """A duration that a program wrote, in seconds."""
    if isinstance(value, str):
        value = float(value) if NUMBER.fullmatch(value.strip()) else value.strip() or None
    if value is None:
        raise Unreadable(f"the duration of {shown(task)} is missing; give it in seconds")
    if isinstance(value, bool) or not isinstance(value, int | float):
        fault = "is not a number; write seconds, such as 90 or 1.5, or add a unit, as in 5 days"
    elif value < 0:
        fault = "is negative; give 0 or more seconds"
    elif value > MAX_SECONDS or math.isnan(value):
        fault = f"is not between 0 and the limit of {MAX_SECONDS:,.0f} seconds"
    else:
        return abs(float(value))
    raise Unreadable(f"the duration of {shown(task)}, {shown(value)}, {fault}")


class Durations:
    """Reads one column. Its cells together settle which mark is the decimal one."""

    def __init__(
        self,
        cells: Iterable[object],
        separator: str,
        day_hours: float | None,
        units: Iterable[str] = (),
    ) -> None:
        """`units` are those that another column gives."""
        texts = {cell for cell in cells if isinstance(cell, str)}
        self._amounts = {text: _amounts(text) for text in texts}
        found = [amount for amounts in self._amounts.values() for amount in amounts]
        self._mark = _decimal_mark([number for number, _ in found], separator)
        self._has_units = bool({*units, *(unit for _, unit in found)} - {None, "seconds"})
        self._day_hours = day_hours
        self._used: set[str] = set()
        self._read: dict[tuple[str, str | None], float] = {}

    def seconds(self, task: str, cell: object, unit: str | None) -> float:
        """`unit` is that of a bare number, if the heading or the user has given one."""
        if not isinstance(cell, str):
            return self._total(task, cell, [(checked_seconds(task, cell), unit)])
        if (known := self._read.get((cell, unit))) is not None:
            return known
        amounts = []
        for written, own in self._amounts[cell]:
            number = _with_point(written, self._mark)
            if not NUMBER.fullmatch(number):
                raise Unreadable(_not_a_duration(task, cell))
            amounts.append((float(number), own or unit))
        self._read[cell, unit] = total = self._total(task, cell, amounts)
        return total

    @property
    def assumes_calendar(self) -> bool:
        """Whether the result rests on how long a day or a week is, and nobody has said."""
        mixed = len(self._used) > 1 and not self._used.isdisjoint(_CALENDAR_DAYS)
        return mixed and self._day_hours is None

    def _total(self, task: str, cell: object, amounts: list[tuple[float, str | None]]) -> float:
        total = 0.0
        for number, unit in amounts:
            if number and unit is None and self._has_units:
                raise Unreadable(
                    f"the duration of {shown(task)}, {shown(cell)}, has no unit, though others "
                    "have; add one, or pass --unit"
                )
            if unit and unit.startswith("elapsed") and (self._day_hours or 24) < 24:
                raise Unreadable(
                    f"the duration of {shown(task)}, {shown(cell)}, is elapsed time, which counts "
                    "nights and weekends, and --day-hours does not; write the working time that "
                    "it spans"
                )
            if number:
                self._used.add(unit or "seconds")
            total += number * self._length(unit or "seconds")
        return checked_seconds(task, total)

    def _length(self, unit: str) -> float:
        unit = unit.removeprefix("elapsed ")
        if unit in _FIXED:
            return _FIXED[unit]
        hours = self._day_hours or 24
        return (_CALENDAR_DAYS if hours == 24 else _WORKING_DAYS)[unit] * hours * 3600


def _not_a_duration(task: str, cell: str) -> str:
    start = f"the duration of {shown(task)}, {shown(cell)},"
    if re.fullmatch(r"\d+:\d\d", cell):
        return f"{start} could be hours or minutes; write {cell}:00 or 0:{cell:0>5}"
    if _TWO_NUMBERS.search(cell):
        return f"{start} could be a range, a date or a fraction; write one number, as in 2.5 days"
    return f"{start} is not a number; write seconds, such as 1.5, or add a unit, as in 5 days"


def _amounts(cell: str) -> Amounts:
    if cell.isascii() and cell.isdigit():
        return [(cell, None)]
    if not cell.isascii():
        cell = _FRACTION_SIGN.sub(r" \g<0>", cell)  # or NFKC would make one and a half 11/2
    # NFKC turns wide digits and the spaces that group thousands into ordinary ones. Microsoft
    # Project marks an estimate with a question mark.
    text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").strip().lower().rstrip("?")
    if len(text) > 100 or NUMBER.fullmatch(text):
        return [(text, None)]
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds, fraction = clock.groups("0")
        whole = ((int(days) * 24 + int(hours)) * 60 + int(minutes)) * 60 + int(seconds)
        return [(f"{whole}.{fraction}0000", "seconds")]
    if fraction_of := _fraction(text):
        return fraction_of
    if iso := _ISO.fullmatch(text):
        text = "".join(iso.groups(""))
    found = _AMOUNT.findall(text)
    if found and not _AMOUNT.sub("", text) and all(unit in _IN_CELLS for _, unit in found):
        return [(number.strip(), _IN_CELLS[unit]) for number, unit in found]
    return [(text, None)]


def _fraction(text: str) -> Amounts:
    """A bare 1/2 may be a date, and "2/3 days" may mean two or three, so neither is read."""
    if not (found := _FRACTION.fullmatch(text)):
        return []
    whole, above, slash, below, rest = found.groups("")
    unit = _amounts(f"1 {rest}")[0][1] if rest else None
    doubt = not rest or (rest.endswith("s") and above != "1" and int(above) + 1 == int(below))
    if int(above) >= int(below) or (rest and not unit) or (doubt and slash == "/" and not whole):
        return []
    # It is written with no decimal mark, so that it has no say in which one the column uses.
    return [(f"{(int(whole or 0) * int(below) + int(above)) * 10**20 // int(below)}e-20", unit)]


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
    if number.isdigit():
        return number
    if _EITHER.fullmatch(number):
        if mark is None:
            decimal, whole = number.replace(",", "."), re.sub("[.,]", "", number)
            raise Unreadable(
                f"the duration {number!r} could mean {decimal} or {whole}; "
                f"write {decimal}0 or {whole}"
            )
    elif _DECIMAL_COMMA.fullmatch(number):
        mark = ","
    elif _DECIMAL_POINT.fullmatch(number):
        mark = "."
    elif _GROUPED.fullmatch(number):
        mark = ""
    else:
        return number
    return re.sub("[., ]", lambda found: "." if found[0] == mark else "", number)
