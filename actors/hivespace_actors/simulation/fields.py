"""The fields of a task, as people and programs write them."""

import difflib
import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from .workload import MAX_SECONDS, MAX_TASKS, Step, shown

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_UNIT = re.compile(r"[ _]*[(\[]?(?<=[ _(\[])(in[ _])?(s|secs?|seconds)[)\]]?$")
_MEANS_AFTER = re.compile(
    r"parents?|deps?|depend.*|predecessors?|prereq.*|needs|requires|blocked.?by"
)


class Unreadable(Exception):
    """What is wrong with a field. The reader that catches it adds the file and the place."""


@lru_cache(maxsize=256)
def field_name(heading: str) -> str:
    """The field that a column heading or a JSON key names: "Duration (s)" names `duration`."""
    return _UNIT.sub("", heading[:100].strip().casefold())


def check_names(names: Iterable[str]) -> None:
    """Refuse the names that would make a file read wrongly without anybody noticing."""
    listed = list(names)
    for name in ("id", "duration", "after"):
        if listed.count(name) > 1:
            raise Unreadable(f"{name!r} is given twice; keep one")
    if "after" not in listed:
        for name in listed:
            if _resembles_after(name):
                raise Unreadable(f"{shown(name)} looks like dependencies; rename it 'after'")


@lru_cache(maxsize=256)
def _resembles_after(name: str) -> bool:
    return bool(_MEANS_AFTER.fullmatch(name) or difflib.get_close_matches(name, ["after"], 1, 0.8))


def add_step(steps: list[Step], id: object, duration: object, after: object, place: str) -> None:
    name = task_id(id)
    steps.append(Step(name, _seconds(name, duration), task_ids(after), place=place))


def task_id(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int | None):
        raise Unreadable(f"the id {shown(value)} is neither text nor a whole number")
    name = "" if value is None else str(value).strip()
    if not name:
        raise Unreadable("the id is missing; give every task one")
    if len(name) > 1_000:
        raise Unreadable(f"the id {shown(name)} is longer than 1,000 characters")
    if name.isascii():
        return name
    # JSON can spell half of a surrogate pair, which no journal or terminal can hold.
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def task_ids(value: object) -> tuple[str, ...]:
    if value is None:
        return ()
    if isinstance(value, str):
        value = value.split(maxsplit=MAX_TASKS)
    if isinstance(value, list) and len(value) > MAX_TASKS:
        raise Unreadable(f"it names more than {MAX_TASKS:,} tasks, which is the limit")
    return tuple(dict.fromkeys(map(task_id, value if isinstance(value, list) else [value])))


def _seconds(task: str, value: object) -> float:
    if isinstance(value, str):
        text = value.strip().replace("\u2212", "-")
        value = float(text) if _NUMBER.fullmatch(text) else text or None
    if value is None:
        raise Unreadable(f"the duration of {shown(task)} is missing; give it in seconds")
    if isinstance(value, bool) or not isinstance(value, int | float):
        fault = "is not a number; write seconds, such as 90 or 1.5"
    elif value < 0:
        fault = "is negative; give 0 or more seconds"
    elif value > MAX_SECONDS or math.isnan(value):
        fault = f"is not between 0 and the limit of {MAX_SECONDS:,.0f} seconds"
    else:
        return abs(float(value))
    raise Unreadable(f"the duration of {shown(task)}, {shown(value)}, {fault}")
