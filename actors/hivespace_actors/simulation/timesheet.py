"""Where each agent's time went, read from the board of a finished run."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from attrs import frozen

from hivespace import Entry, View, match

from ..delm import Gist
from .agent import WRONG, Span, number_of
from .workers import WorkerClass
from .workload import MICRO, Workload, micros

CATEGORIES = ("useful", "duplicated", "barrier_wait", "relay_wait", "verifying", "idle")
# Finer kinds of time, each with the category that it is part of.
PARTS = {"wrong": "useful", "spoiled": "useful", "failed": "duplicated"}
_WAITS = {"relay": "relay_wait", "verifying": "verifying"}


class Stretch(NamedTuple):
    """`kind` is one of `CATEGORIES` or of `PARTS`."""

    lane: int
    start: int
    end: int
    kind: str


@frozen
class Timesheet:
    """`stretches` cover, end to end, every agent that did anything. Times are microseconds.

    lanes      the class of the agent in each lane
    completed  by the number of each finished task, its last try's length and its worker's speed
    """

    stretches: list[Stretch]
    lanes: list[WorkerClass]
    completed: dict[int, tuple[int, float]]
    wrong: int
    spoiled: int
    peak_context: int
    mean_wait: float

    @classmethod
    def of(
        cls,
        board: View,
        workload: Workload,
        classes: Mapping[str, WorkerClass],
        makespan: int,
        *,
        bare: bool,
    ) -> "Timesheet":
        spans = [_Spent(entry, entry.value) for entry in board.observe(Span)]
        counted, wrong = spans, set[int]()
        if bare:
            ends = {span.task: span.end for _, span in spans}
        else:
            results = board.observe(match(Gist, kind="result"))
            # Isolated agents have a desk each, and only the one that got furthest is of any use.
            desk = next((d for d, _ in Counter(r.desk for r in results).most_common(1)), None)
            done = {number_of(r.value.subject): r for r in results if r.desk == desk}
            counted = [spent for spent in spans if spent.entry.desk == desk]
            ends = {number: micros(result.time) for number, result in done.items()}
            wrong = {number for number, result in done.items() if result.value.text == WRONG}
        spoiled = _spoiled(workload, wrong, ends) if wrong else set()

        last_tries = {s.span.task: s for s in counted if s.span.activity == "task"}
        first_visits = {s.span.about: s for s in counted[::-1] if s.span.activity == "dead end"}
        kinds = {s.entry.seq: "failed" for s in spans if s.span.task not in ends}
        kinds |= {spent.entry.seq: "useful" for spent in first_visits.values()}
        completed = {}
        for number in ends:
            entry, span = last_tries[number]
            completed[number] = span.end - span.start, classes[entry.author].speed
            kinds[entry.seq] = (
                "wrong" if number in wrong else "spoiled" if number in spoiled else "useful"
            )
        lanes = _lanes(spans, classes)
        return cls(
            list(_stretches(lanes, kinds, makespan)),
            [classes[lane[0].entry.author] for lane in lanes],
            completed,
            len(wrong),
            len(spoiled),
            max((span.context for _, span in spans), default=0),
            _mean_wait(counted, ends, workload),
        )

    def split(self, workers: int, makespan: int) -> dict[str, float]:
        """Seconds in each category, and in each of the parts of one."""
        totals = dict.fromkeys([*CATEGORIES, *PARTS], 0)
        for _, start, end, kind in self.stretches:
            totals[kind] += end - start
        for part, category in PARTS.items():
            totals[category] += totals[part]
        totals["idle"] += (workers - len(self.lanes)) * makespan
        return {kind: total / MICRO for kind, total in totals.items()}

    def cost(self) -> float:
        """A worker is paid while it holds a task."""
        paid = [s for s in self.stretches if s.kind not in ("idle", "barrier_wait")]
        return sum((s.end - s.start) * self.lanes[s.lane].price for s in paid) / MICRO / 3600


class _Spent(NamedTuple):
    entry: Entry[Span]
    span: Span


def _spoiled(workload: Workload, wrong: set[int], done: Mapping[int, int]) -> set[int]:
    tainted = {workload.tasks[number].id for number in wrong}
    for task in workload.graph:
        if not tainted.isdisjoint(task.after):
            tainted.add(task.id)
    return {number for number in done if workload.tasks[number].id in tainted} - wrong


def _lanes(spans: list[_Spent], classes: Mapping[str, WorkerClass]) -> list[list[_Spent]]:
    places = {name: place for place, name in enumerate(classes)}
    lanes: dict[tuple[int, int], list[_Spent]] = {}
    for spent in spans:
        lanes.setdefault((places[spent.entry.author], spent.span.copy), []).append(spent)
    return [lanes[key] for key in sorted(lanes)]


def _stretches(
    lanes: list[list[_Spent]], kinds: dict[int, str], makespan: int
) -> Iterator[Stretch]:
    barriers = {0: 0}
    for spans in lanes:
        for _, span in spans:
            if span.round:
                barriers[span.round] = max(barriers.get(span.round, 0), span.end)

    for lane, spans in enumerate(lanes):
        clock = barrier = 0
        for entry, span in spans:
            if clock < span.start:
                yield from _gap(lane, clock, barrier, span.start)
            clock, barrier = min(span.end, makespan), barriers[span.round]
            kind = _WAITS.get(span.activity) or kinds.get(entry.seq, "duplicated")
            yield Stretch(lane, span.start, clock, kind)
        yield from _gap(lane, clock, barrier, makespan)


def _gap(lane: int, start: int, barrier: int, end: int) -> Iterator[Stretch]:
    if start < barrier and start < end:
        yield Stretch(lane, start, min(barrier, end), "barrier_wait")
    if max(start, barrier) < end:
        yield Stretch(lane, max(start, barrier), end, "idle")


def _mean_wait(spans: list[_Spent], done: Mapping[int, int], workload: Workload) -> float:
    """From the moment that a task could have started until somebody first worked on it."""
    starts = {span.task: span.start for _, span in spans[::-1] if span.activity != "relay"}
    tasks = workload.tasks
    ends = {tasks[number].id: end for number, end in done.items()}
    for task in workload.reached(ends):
        if task.summary:
            ends[task.id] = max([micros(task.arrival), *(ends[parent] for parent in task.after)])
    total = 0
    for number, start in starts.items():
        task = tasks[number]
        total += start - max([micros(task.arrival), *(ends[parent] for parent in task.after)])
    return total / max(1, len(starts)) / MICRO
