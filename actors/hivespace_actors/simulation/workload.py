"""A task graph, checked and put in an order that can be posted."""

import heapq
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TypeVar

from attrs import field, frozen

from hivespace import BadInput

T = TypeVar("T")
MAX_TASKS = 1_000_000
MAX_SECONDS = 1e9
MICRO = 1_000_000


@frozen
class Step:
    """One task of a workload. Times are in seconds.

    It can start once the tasks in `after` are done and the clock has reached `arrival`. A `spawned`
    task is unknown to the team until its one parent finishes. `place` says where it was read.
    """

    id: str
    duration: float
    after: tuple[str, ...] = ()
    arrival: float = 0.0
    spawned: bool = False
    place: str = field(default="", eq=False)


@frozen
class Workload:
    """Tasks with every parent before its children, and otherwise in the order given."""

    name: str
    steps: tuple[Step, ...]
    total_work: float
    critical_path: float

    @classmethod
    def of(cls, name: str, steps: Sequence[Step]) -> "Workload":
        """A cycle, or an unknown or repeated id, raises `BadInput` with its place."""
        if not steps:
            raise BadInput(f"{name}: there are no tasks in it")
        ordered = _parents_first(name, steps)
        # Sums are taken in the clock's own unit, so that they equal a makespan exactly.
        ends: dict[str, int] = {}
        total = 0
        for step in ordered:
            length = micros(step.duration)
            total += length
            ends[step.id] = length + max([micros(step.arrival), *(ends[p] for p in step.after)])
        return cls(name, ordered, total / MICRO, max(ends.values()) / MICRO)


def within_limit(name: str, tasks: Iterable[T]) -> list[T]:
    """The items of a file that stand for tasks, counted before any is looked into."""
    listed = list(islice(tasks, MAX_TASKS + 1))
    if len(listed) > MAX_TASKS:
        raise BadInput(f"{name}: it holds more than the limit of {MAX_TASKS:,} tasks")
    return listed


def micros(seconds: float) -> int:
    return round(seconds * MICRO)


def shown(value: object) -> str:
    """A user's value, quoted and cut short enough for a message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def _parents_first(name: str, steps: Sequence[Step]) -> tuple[Step, ...]:
    position: dict[str, int] = {}
    for index, step in enumerate(steps):
        first = position.setdefault(step.id, index)
        if first != index:
            raise BadInput(
                f"{_at(name, step)}: the id {shown(step.id)} is repeated "
                f"(first at {steps[first].place or f'task {first + 1}'}); give each task its own"
            )
    children: list[list[int]] = [[] for _ in steps]
    for index, step in enumerate(steps):
        for parent in step.after:
            if parent not in position:
                raise BadInput(
                    f"{_at(name, step)}: {shown(step.id)} comes after the unknown id "
                    f"{shown(parent)}; {_advice(parent, steps)}"
                )
            children[position[parent]].append(index)

    waiting = [len(step.after) for step in steps]
    ready = [index for index, count in enumerate(waiting) if not count]
    ordered = []
    while ready:
        index = heapq.heappop(ready)
        ordered.append(steps[index])
        for child in children[index]:
            waiting[child] -= 1
            if not waiting[child]:
                heapq.heappush(ready, child)
    if len(ordered) < len(steps):
        raise _cycle(name, {s.id: s for s, count in zip(steps, waiting, strict=True) if count})
    return tuple(ordered)


def _cycle(name: str, left: dict[str, Step]) -> BadInput:
    # Every task left waits on another one left, so a walk up the parents must meet itself.
    walk: dict[str, int] = {}
    here = next(iter(left))
    while here not in walk:
        walk[here] = len(walk)
        here = next(parent for parent in left[here].after if parent in left)
    ring = list(walk)[walk[here] :]
    names = [shown(member) for member in ring[:6]]
    if len(ring) > 6:
        names.append(f"{len(ring) - 6:,} more")
    return BadInput(
        f"{_at(name, left[here])}: there is a cycle, {' after '.join([*names, shown(here)])}; "
        "remove one of these dependencies"
    )


def _advice(unknown: str, steps: Sequence[Step]) -> str:
    for step in steps:
        if step.id.casefold() == unknown.casefold():
            return f"did you mean {shown(step.id)}?"
        if " " in step.id and unknown in step.id.split():
            return f"spaces separate ids, so write {shown(step.id)} without any"
    if "," in unknown or ";" in unknown:
        return "separate ids with spaces"
    return "add that task or correct the id"


def _at(name: str, step: Step) -> str:
    return f"{name}, {step.place}" if step.place else name
