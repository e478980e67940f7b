"""A cell that names other tasks: `a b`, `"6,7"`, `2.1;2.2`, `['a', 'b']`, `3FS` or `-`."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..workload import MAX_TASKS
from .fields import Unreadable, normal, task_id, task_ids
from .headings import words_of

_NOTHING = re.compile(r"[-\u2010-\u2015_.]*|none|null|nil|nan?|n/a|0|start|end", re.IGNORECASE)
# From the separators that are least likely to be part of a name to those that are most.
_SEPARATORS = [
    re.compile(form)
    for form in (r"[;|\n\uff1b]", r"[,\uff0c\u3001]", r"\sand\s|[&/]", r"\s", r"\+(?!\d+[a-z%])")
]
_AROUND = " \t\r\n[](){}'\"\u2018\u2019\u201c\u201d"
_LAG = r"([+-] ?\d[\d.,]* ?[a-z%]*\??)"
_TYPED = re.compile(rf"(.{{1,200}}?)[ :(]*(FS|SS|FF|SF) ?{_LAG}?\)?", re.IGNORECASE)
_LAGGED = re.compile(r"(.{1,200}?) ?()([+-] ?\d[\d.,]* ?[a-z%]+\??)", re.IGNORECASE)
_ADDRESS = re.compile(r" \(https://[^\s()]{1,2000}\)")  # Notion writes one after each name


class Link(NamedTuple):
    """`task` is the id, or what was written if it is not `known`.

    `timed` is the link as written if it has a lag or is not from a finish to a start.
    """

    task: str
    known: bool
    timed: str = ""


def links_in(cell: object, names: Mapping[str, str]) -> list[Link]:
    """`names` gives the id for each text by which a task may be named."""
    if isinstance(cell, str):
        words = normal(cell).split(maxsplit=MAX_TASKS)
        if len(words) > MAX_TASKS:
            raise Unreadable(f"it names more than {MAX_TASKS:,} tasks, which is the limit")
        if all(word in names for word in words):
            return [Link(names[word], True) for word in words]
        text = normal(cell)
        return list(_split(text if text in names else _ADDRESS.sub("", text), names, 0))
    timed: dict[str, str] = {}
    if isinstance(cell, list):
        objects = (item for item in cell if isinstance(item, dict))
        timed = {task_id(item.get("id")): str(item) for item in objects if _is_timed(item)}
        cell = [item.get("id") if isinstance(item, dict) else item for item in cell]
    written = task_ids(cell) if isinstance(cell, list) else (task_id(cell),)
    return [Link(names.get(name, name), name in names, timed.get(name, "")) for name in written]


def _is_timed(link: Mapping[object, object]) -> bool:
    for key, value in link.items():
        words = words_of(str(key)).split()
        if "lag" in words and re.search("[1-9]", str(value)):
            return True
        if "type" in words and re.fullmatch(
            "ss|ff|sf|start to .*|.* to finish", words_of(str(value))
        ):
            return True
    return False


def _split(text: str, names: Mapping[str, str], depth: int) -> Iterator[Link]:
    bare = text.strip(_AROUND)
    if link := _one(text.strip(), names) or _one(bare, names):
        yield link
    elif _NOTHING.fullmatch(bare):
        return
    elif depth == len(_SEPARATORS):
        yield Link(bare, False)
    else:
        parts = _SEPARATORS[depth].split(text)
        links = [link for part in parts for link in _split(part, names, depth + 1)]
        # A name of several words that is no task's is one fault, and not one for each word.
        whole = depth > 1 and links and not any(link.known for link in links)
        yield from [Link(bare, False)] if whole else links


def _one(text: str, names: Mapping[str, str]) -> Link | None:
    if text in names:
        return Link(names[text], True)
    # A column of numbers with gaps comes out of pandas as 1.0, 2.0.
    for plain in (text.removesuffix(".0"), text.removeprefix("#"), f"{text}.0"):
        if plain in names and plain.removesuffix(".0").isdigit():
            return Link(names[plain], True)
    typed = len(text) < 250 and (_TYPED.fullmatch(text) or _LAGGED.fullmatch(text))
    if typed and typed[1] in names:
        timed = typed[2].upper() not in ("FS", "") or re.search("[1-9]", typed[3] or "")
        return Link(names[typed[1]], True, text if timed else "")
    return None
