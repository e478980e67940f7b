"""The simple fields of a task, as people and programs write them."""

import math
import re
import unicodedata

from ..findings import shown
from ..workload import MAX_TASKS

NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_PRIORITIES = {
    **dict.fromkeys(("blocker", "critical", "highest", "urgent", "very high"), 2),
    **dict.fromkeys(("high", "major"), 1),
    **dict.fromkeys(("medium", "normal", "none", "no priority"), 0),
    **dict.fromkeys(("low", "minor"), -1),
    **dict.fromkeys(("lowest", "trivial", "very low", "backlog"), -2),
    **{f"p{level}": 2 - level for level in range(10)},
}
_DONE = frozenset({"done", "closed", "complete", "completed", "finished", "resolved"})
_CANCELLED = re.compile(
    r"cancell?ed|(wont|willnot)(do|fix|implement)|duplicated?|rejected|declined|abandoned|dropped"
    r"|discarded|withdrawn|obsolete|invalid|removed|deleted|superseded|notplanned|outofscope"
)


class Unreadable(Exception):
    """What is wrong with a field. The reader that catches it adds the file and the place."""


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
    return normal(name)


def task_ids(value: object) -> tuple[str, ...]:
    """The ids in a list that a program wrote."""
    if value is None:
        return ()
    if isinstance(value, str):
        value = value.split(maxsplit=MAX_TASKS)
    if isinstance(value, list) and len(value) > MAX_TASKS:
        raise Unreadable(f"it names more than {MAX_TASKS:,} tasks, which is the limit")
    return tuple(dict.fromkeys(map(task_id, value if isinstance(value, list) else [value])))


def normal(text: str) -> str:
    if text.isascii():
        return text
    # JSON can spell half of a surrogate pair, which no journal or terminal can hold.
    return unicodedata.normalize("NFC", text.encode(errors="backslashreplace").decode())


def text_of(value: object) -> str:
    return "" if value is None else normal(str(value).strip())


def priority_of(value: object) -> float:
    """Higher goes first. "Medium" and "P2" are 0, as a task with no priority is."""
    text = str(value).strip().casefold()
    if text in _PRIORITIES:
        return _PRIORITIES[text]
    if NUMBER.fullmatch(text := text.replace(",", ".")) and math.isfinite(float(text)):
        return float(text)
    raise Unreadable(f"{shown(value)} is no number, P0 to P9, or word such as high or low")


def tokens_of(value: object) -> int:
    text = str(value).strip()
    if re.fullmatch(r"\d{1,3}([,.\s]\d{3}){1,2}", text):
        return int(re.sub(r"\D", "", text))
    if re.fullmatch(r"\d{1,9}([.,]0{1,2})?", text):
        return int(re.split("[.,]", text)[0])
    raise Unreadable(f"{shown(value)} is no whole number under a billion")


def is_cancelled(status: object) -> bool:
    letters = re.sub(r"[\W_]", "", status.casefold()) if isinstance(status, str) else ""
    return bool(_CANCELLED.fullmatch(letters))


def is_done(status: object) -> bool:
    """Boards such as GitHub's put a picture beside the word."""
    return isinstance(status, str) and re.sub(r"[^\w!-~]", "", status.casefold()) in _DONE
