"""Activities on arrows, as in textbooks: each follows those that end at the event it starts at."""

import re
from collections.abc import Mapping

from ..findings import Findings, shown
from ..workload import MAX_TASKS
from .fields import text_of
from .layout import Layout
from .table import Table

_PAIR = re.compile(r"\(?(\d{1,9}) ?[-\u2013\u2192,] ?(\d{1,9})\)?")
_DATE_OR_TIME = re.compile(r"\d[-/:.]\d")

Arrows = dict[int, tuple[str, str]]  # by row, the events at its tail and its head


def arrow_links(
    table: Table, layout: Layout, seconds: Mapping[int, float], findings: Findings
) -> dict[str, dict[str, None]]:
    """By id, the ids that it comes after. `seconds` has the rows that are work."""
    tail, head = layout.unread("tail"), layout.unread("head")
    if tail and head:
        source = f"the columns {shown(tail.heading)} and {shown(head.heading)}"
        arrows = {r: (_event(tail.cells.get(r)), _event(head.cells.get(r))) for r in seconds}
        rank = max(tail.rank("tail") or 0, head.rank("head") or 0)
        said = rank == 0 or (rank == 1 and not layout.plain)
    else:
        source, arrows, said = "the numbers in its ids", _in_ids(layout, seconds), False
    ending: dict[str, list[str]] = {}
    for row, (_, event) in arrows.items():
        if event:
            ending.setdefault(event, []).append(layout.ids[row])
    count = sum(len(ending.get(event, ())) for event, _ in arrows.values())
    if not (said or (count and not layout.plain and _is_network(arrows, seconds))):
        if count and not any(map(_DATE_OR_TIME.search, ending)):
            findings.note(
                f"{source} may be the events at the ends of arrows, and make no links; if they "
                "are, put them under the headings 'From event' and 'To event'"
            )
        return {}
    layout.used.update(filter(None, (tail, head)))
    for row, events in arrows.items():
        if not all(events):
            findings.fault(
                table.places[row], f"{shown(layout.ids[row])} needs an event under both of {source}"
            )
    if count > MAX_TASKS:
        findings.fault(
            table.header,
            f"its arrows make more than the limit of {MAX_TASKS:,} links; split the busiest "
            "event in two, with one activity between them",
        )
        return {}
    findings.note(f"its tasks are read as arrows, and {source} as the events that link them")
    return {layout.ids[r]: dict.fromkeys(ending.get(event, ())) for r, (event, _) in arrows.items()}


def _event(cell: object) -> str:
    return text_of(cell).removesuffix(".0")


def _in_ids(layout: Layout, seconds: Mapping[int, float]) -> Arrows:
    """An activity may be named by its events, as 1-2 is."""
    arrows = {}
    for row in seconds:
        pair = _PAIR.fullmatch(layout.ids[row])
        if not pair or int(pair[1]) >= int(pair[2]):
            return {}
        arrows[row] = (pair[1], pair[2])
    return arrows


def _is_network(arrows: Arrows, seconds: Mapping[int, float]) -> bool:
    """Events are counted from one start, without gaps. Places, distances and hours are not."""
    if not all(e.isdecimal() and len(e) < 10 for events in arrows.values() for e in events):
        return False
    pairs = {row: (int(tail), int(head)) for row, (tail, head) in arrows.items()}
    if any(tail >= head for tail, head in pairs.values()):
        return False
    tails, heads = map(set, zip(*pairs.values(), strict=True))
    first = min(tails)
    counted = first < 2 and tails - heads == {first} and max(heads) == first + len(heads)
    # Durations in step with the numbers make these the times of a timetable.
    paces = {round(seconds[row] / (head - tail), 6) for row, (tail, head) in pairs.items()}
    return counted and (len(paces) > 1 or len(set(seconds.values())) == 1)
