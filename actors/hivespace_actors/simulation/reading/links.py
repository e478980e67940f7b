"""A cell that names other tasks: `a b`, `"6,7"`, `2.1;2.2`, `['a', 'b']`, `3FS` or `-`."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from ..findings import shown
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
_RANGE = re.compile(r"(\D{0,20}?)(\d{1,9})(?: ?[-\u2013] ?| to |\.\.)\1(\d{1,9})")
_LONGEST_RANGE = 1_000
_MOST_PARTS = 8  # into which the separators inside one name may cut it


class Link(NamedTuple):
    """`task` is the id, or what was written if it is not `known`.

    `timed` is the link as written if it has a lag or is not from a finish to a start.
    `range` is the range, such as 1-3, that it is one of.
    """

    task: str
    known: bool
    timed: str = ""
    range: str = ""


def links_in(cell: object, names: Mapping[str, str], *, ranges: bool = False) -> list[Link]:
    """`names` gives the id for each text by which a task may be named.

    `ranges` is for a column that is known to hold links: elsewhere, 1-3 may be anything.
    """
    if isinstance(cell, str):
        text = normal(cell)
        words = text.split(maxsplit=MAX_TASKS)
        if len(words) > MAX_TASKS:
            raise Unreadable(f"it names more than {MAX_TASKS:,} tasks, which is the limit")
        if all(word in names for word in words):
            return [Link(names[word], True) for word in words]
        if plain := _between_commas(text, names):
            return plain
        text = text if text in names else _ADDRESS.sub("", text)
        return _listed(_split(text, names, 0, ranges))
    if isinstance(cell, dict):
        raise Unreadable(
            "it lists only some of its links; export it again with all of them"
            if nodes_in(cell) is not None
            else f"its links are the object {shown(cell)}; write a list of ids"
        )
    timed: dict[str, str] = {}
    if isinstance(cell, list):
        objects = [item for item in cell if isinstance(item, dict)]
        for item in objects:
            if item.get("id") is None:
                raise Unreadable(f"the link {shown(item)} names no task; give it an 'id'")
        timed = {task_id(item.get("id")): str(item) for item in objects if _is_timed(item)}
        cell = [item.get("id") if isinstance(item, dict) else item for item in cell]
    written = task_ids(cell) if isinstance(cell, list) else (task_id(cell),)
    return [Link(names.get(name, name), name in names, timed.get(name, "")) for name in written]


def nodes_in(cell: Mapping[str, object]) -> list[object] | None:
    """The items of a GraphQL connection, which is how GitHub lists an issue's blockers."""
    nodes, edges = cell.get("nodes"), cell.get("edges")
    if nodes is None and isinstance(edges, list):
        return [edge.get("node", edge) if isinstance(edge, dict) else edge for edge in edges]
    return nodes if isinstance(nodes, list) else None


def is_cut_short(connection: Mapping[str, object], listed: int) -> bool:
    count, page = connection.get("totalCount"), connection.get("pageInfo")
    more = isinstance(page, dict) and page.get("hasNextPage") is True
    return more or (isinstance(count, int) and count > listed)


def _between_commas(text: str, names: Mapping[str, str]) -> list[Link]:
    """The quick way with the usual list: a few names, of which no run is another name."""
    parts = text.split(",", _MOST_PARTS)
    found = []
    for count, part in enumerate(parts):
        if (name := part.strip()) not in names:
            return []
        found.append(Link(names[name], True))
        for first in range(count):
            if ",".join(parts[first : count + 1]).strip() in names:
                return []
    return found


def _listed(links: Iterator[Link]) -> list[Link]:
    listed = list(islice(links, MAX_TASKS + 1))
    if len(listed) > MAX_TASKS:
        raise Unreadable(f"it names more than {MAX_TASKS:,} tasks, which is the limit")
    return listed


def _is_timed(link: Mapping[object, object]) -> bool:
    for key, value in link.items():
        words = words_of(str(key)).split()
        if (
            "lag" in words
            and words[-1] not in ("format", "unit")
            and re.search("[1-9]", str(value))
        ):
            return True
        if "type" in words and re.fullmatch(
            "ss|ff|sf|start to .*|.* to finish", words_of(str(value))
        ):
            return True
    return False


def _split(text: str, names: Mapping[str, str], depth: int, ranges: bool) -> Iterator[Link]:
    bare = text.strip(_AROUND)
    if link := _one(text.strip(), names) or (bare != text and _one(bare, names)):
        yield link
    elif _NOTHING.fullmatch(bare):
        return
    elif ranges and (spanned := _range(bare, names)):
        yield from spanned
    elif depth == len(_SEPARATORS):
        yield Link(bare, False)
    else:
        parts = _SEPARATORS[depth].split(text)
        if depth in (1, 2) and len(parts) > 2:
            parts = _rejoined(text, parts, names, depth)
        links = _listed(link for part in parts for link in _split(part, names, depth + 1, ranges))
        # A name of several words that is no task's is one fault, and not one for each word.
        whole = depth > 1 and links and not any(link.known for link in links)
        yield from [Link(bare, False)] if whole else links


def _range(text: str, names: Mapping[str, str]) -> list[Link]:
    if not (found := _RANGE.fullmatch(text)):
        return []
    prefix, first, last = found.groups()
    if not (_one(prefix + first, names) and _one(prefix + last, names)):
        return []
    numbers = range(int(first), int(last) + 1)
    spanned = [_one(f"{prefix}{n:0{len(first)}}", names) for n in numbers[:_LONGEST_RANGE]]
    if not (0 < len(numbers) <= _LONGEST_RANGE and all(spanned)):
        raise Unreadable(
            f"the link {shown(text)} is no id, and no rising range of up to {_LONGEST_RANGE:,} "
            "ids that all exist; list the ids"
        )
    return [Link(link.task, True, range=text) for link in spanned if link]


def _rejoined(text: str, parts: list[str], names: Mapping[str, str], depth: int) -> list[str]:
    """Puts together again the names that hold a separator, such as "Build, test"."""
    cuts = list(_SEPARATORS[depth].finditer(text))
    starts, ends = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), len(text)]
    joined: dict[int, list[int]] = {}  # by a name's last part, its first
    for last, end in enumerate(ends):
        for first in range(max(0, last + 1 - _MOST_PARTS), last):
            name = text[starts[first] : end]
            if name.strip() in names or name.strip(_AROUND) in names:
                joined.setdefault(last, []).append(first)
    if not joined:
        return parts
    # For the parts so far: the fewest that stay unknown, whether several readings leave so few,
    # and where the last name of such a reading starts.
    best = [(0, False, 0)]
    for last, part in enumerate(parts):
        unknown = not all(link.known for link in _split(part, names, depth + 1, False))
        ways = [(best[first][0], best[first][1], first) for first in joined.get(last, ())]
        ways = sorted([*ways, (best[last][0] + unknown, best[last][1], last)])
        fewest, several, first = ways[0]
        best.append((fewest, several or (len(ways) > 1 and ways[1][0] == fewest), first))
    if best[-1][:2] == (0, True):
        raise Unreadable(
            f"the list {shown(text)} can be cut into tasks' names in several ways; separate the "
            "names with semicolons"
        )
    pieces, count = [], len(parts)
    while count:
        first = best[count][2]
        pieces.append(text[starts[first] : ends[count - 1]])
        count = first
    return pieces[::-1]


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
