"""A task graph, checked and put in an order that can be posted."""

import heapq
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from itertools import islice
from typing import TypeVar

from attrs import evolve, field, frozen

from hivespace import BadInput

from .findings import MAX_FAULTS, Findings, shown

T = TypeVar("T")
MAX_TASKS = 1_000_000
MAX_SECONDS = 1e9
MICRO = 1_000_000
SPARE_LINKS = 20_000  # how many links, beyond twice a graph's own, may stand in for summaries


def names_in(given: str | Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


@frozen
class Task:
    """One task of a graph.

    Attributes:
        id: The name by which other tasks refer to it.
        duration: The seconds that it takes a worker of speed 1.
        after: The ids of the tasks that must finish first.
        title, description: Text for your own code. From an issue tracker, the description includes
            the details and the acceptance criteria.
        skill: If it is set, only a worker with this skill takes the task.
        priority: Under the order `priority`, a higher number goes first.
        tokens: All that one try spends, including its context and its check. With `None`, the
            run's settings decide.
        arrival: The time in seconds before which it cannot start.
        spawned: Whether the team learns of it only when the first task in `after` finishes.
        summary: Whether it only groups other tasks, as an epic does. It then follows them and
            takes no time and no worker, and results do not count it.
        part_of: The id of the task, such as an epic, that its file lists it under.
        done: Whether its file marks it as finished.
    """

    id: str
    duration: float
    after: tuple[str, ...] = field(default=(), converter=names_in, kw_only=True)
    title: str = field(default="", kw_only=True)
    description: str = field(default="", kw_only=True)
    skill: str = field(default="", kw_only=True)
    priority: float = field(default=0, kw_only=True)
    tokens: int | None = field(default=None, kw_only=True)
    arrival: float = field(default=0.0, kw_only=True)
    spawned: bool = field(default=False, kw_only=True)
    summary: bool = field(default=False, kw_only=True)
    part_of: str = field(default="", kw_only=True, eq=False, repr=False)
    done: bool = field(default=False, kw_only=True)


Placed = tuple[str, Task]  # a task, after the place where it was read


@frozen
class Workload:
    """Tasks with every parent before its children, and otherwise in the order given.

    listed  all that were given
    tasks   those that workers do, which leaves out the summaries
    graph   `tasks`, and among them the summaries that they still name in `after`
    """

    name: str
    listed: tuple[Task, ...]
    tasks: tuple[Task, ...]
    graph: tuple[Task, ...]
    total_work: float
    critical_path: float
    notes: tuple[str, ...] = ()
    recorded: tuple[float, int] | None = None  # a real run's makespan, and most tasks in hand

    @classmethod
    def of(cls, placed: Sequence[Placed], findings: Findings) -> "Workload":
        """Raises `BadInput` with every cycle, unknown or repeated id, and fault found before."""
        if not (placed or findings.faults):
            findings.fault("", "there are no tasks in it")
        ordered = _parents_first(placed, findings)
        findings.check()
        graph = _flattened(ordered)
        tasks = tuple(task for task in graph if not task.summary)
        # Sums are taken in the clock's own unit, so that they equal a makespan exactly.
        lengths = [micros(task.duration) for task in graph]
        work, path = sum(lengths) / MICRO, longest_path(graph, lengths) / MICRO
        return cls(findings.source, ordered, tasks, graph, work, path, tuple(findings.notes))

    def reached(self, finished: Container[str]) -> list[Task]:
        """The tasks with these ids, and the summaries that ended with them."""
        found: dict[str, Task] = {}
        for task in self.graph:
            if all(p in found for p in task.after) if task.summary else task.id in finished:
                found[task.id] = task
        return list(found.values())


def _flattened(tasks: tuple[Task, ...]) -> tuple[Task, ...]:
    """What follows a summary follows its parts instead, unless that takes too many links."""
    if not any(task.summary for task in tasks):
        return tasks
    followers = Counter(parent for task in tasks for parent in task.after)
    spare = SPARE_LINKS + 2 * followers.total()
    gone: dict[str, Task] = {}
    kept = []
    for task in tasks:
        after = [id for p in task.after for id in (gone[p].after if p in gone else [p])]
        arrival = max([task.arrival, *(gone[p].arrival for p in task.after if p in gone)])
        flat = evolve(task, after=dict.fromkeys(after), arrival=arrival)
        if not task.summary:
            kept.append(flat)
        elif (links := len(flat.after) * followers[task.id]) <= spare:
            spare -= links
            gone[task.id] = flat
        else:
            kept.append(evolve(flat, duration=0.0))
    return tuple(kept)


def longest_path(tasks: Sequence[Task], lengths: Sequence[int]) -> int:
    """When the last task ends, in microseconds, if each starts as soon as it may."""
    ends: dict[str, int] = {}
    for task, length in zip(tasks, lengths, strict=True):
        ends[task.id] = length + max([micros(task.arrival), *(ends[p] for p in task.after)])
    return max(ends.values(), default=0)


def within_limit(name: str, tasks: Iterable[T]) -> list[T]:
    """The items of a file that stand for tasks, counted before any is looked into."""
    listed = list(islice(tasks, MAX_TASKS + 1))
    if len(listed) > MAX_TASKS:
        raise BadInput(f"{name}: it holds more than the limit of {MAX_TASKS:,} tasks")
    return listed


def micros(seconds: float) -> int:
    return round(seconds * MICRO)


def _parents_first(placed: Sequence[Placed], findings: Findings) -> tuple[Task, ...]:
    parents = _parents(placed, findings)
    children: list[list[int]] = [[] for _ in placed]
    for index, own in enumerate(parents):
        for parent in own:
            children[parent].append(index)

    waiting = [len(own) for own in parents]
    # A summary goes as soon as it can, so that its place in the file moves no other task.
    keys = [index - len(placed) * task.summary for index, (_, task) in enumerate(placed)]
    ready = sorted(keys[index] for index, count in enumerate(waiting) if not count)
    ordered: list[Task] = []
    for _ in range(MAX_FAULTS):
        while ready:
            index = heapq.heappop(ready)
            ordered.append(placed[index][1])
            for child in children[index]:
                waiting[child] -= 1
                if not waiting[child]:
                    heapq.heappush(ready, keys[child])
        if len(ordered) == len(placed):
            break
        # Letting one cycle's tasks through brings the next cycle to light.
        ring = _cycle(parents, waiting)
        findings.fault(placed[ring[0]][0], _about_cycle([placed[index][1].id for index in ring]))
        for index in ring:
            waiting[index] = 0
        ready = sorted(ring)
    return tuple(ordered)


def _parents(placed: Sequence[Placed], findings: Findings) -> list[list[int]]:
    position: dict[str, int] = {}
    for index, (place, task) in enumerate(placed):
        first = position.setdefault(task.id, index)
        if first != index:
            findings.fault(
                place,
                f"the id {shown(task.id)} is repeated "
                f"(first at {placed[first][0]}); give each task its own",
            )
    parents = [[position[p] for p in task.after if p in position] for _, task in placed]
    spellings: dict[str, str] = {}
    for (place, task), known in zip(placed, parents, strict=True):
        for parent in task.after if len(known) < len(task.after) else ():
            if parent not in position:
                spellings = spellings or {id.casefold(): id for id in position}
                meant = spellings.get(parent.casefold())
                advice = f"did you mean {shown(meant)}?" if meant else "add it or correct the id"
                findings.fault(
                    place, f"{shown(task.id)} comes after the unknown id {shown(parent)}; {advice}"
                )
    return parents


def _cycle(parents: list[list[int]], waiting: list[int]) -> list[int]:
    # Every task left waits on another one left, so a walk up the parents must meet itself.
    walk: dict[int, int] = {}
    here = next(index for index, count in enumerate(waiting) if count > 0)
    while here not in walk:
        walk[here] = len(walk)
        here = next(parent for parent in parents[here] if waiting[parent] > 0)
    return list(walk)[walk[here] :]


def _about_cycle(ring: list[str]) -> str:
    names = [shown(id) for id in ring[:6]]
    if len(ring) > 6:
        names.append(f"{len(ring) - 6:,} more")
    chain = " after ".join([*names, shown(ring[0])])
    return f"there is a cycle, {chain}; remove one of these dependencies"
