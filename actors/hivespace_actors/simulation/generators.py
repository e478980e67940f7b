"""Workloads of a named shape, drawn from a seed."""

import random
from collections.abc import Callable, Iterator

from .findings import Findings
from .workload import Task, Workload

Parents = Iterator[tuple[int, ...]]


def _independent(tasks: int, width: int, dice: random.Random) -> Parents:
    for _ in range(tasks):
        yield ()


def _chains(tasks: int, width: int, dice: random.Random) -> Parents:
    for index in range(tasks):
        yield (index - width,) if index >= width else ()


def _fan(tasks: int, width: int, dice: random.Random) -> Parents:
    """One task fans out to `width`, which join in the task that fans out next."""
    hub = 0
    yield ()
    for index in range(1, tasks):
        if index - hub > width or (index == tasks - 1 and index - hub > 1):
            yield tuple(range(hub + 1, index))
            hub = index
        else:
            yield (hub,)


def _layered(tasks: int, width: int, dice: random.Random) -> Parents:
    for index in range(tasks):
        start = index // width * width
        above = range(max(0, start - width), start)
        yield tuple(sorted(dice.sample(above, min(len(above), dice.randint(1, 3)))))


def _spawning(tasks: int, width: int, dice: random.Random) -> Parents:
    """A tree, in which each task brings between one and `width` others to light."""
    yield ()
    parent, left = -1, 0
    for _ in range(1, tasks):
        if not left:
            parent, left = parent + 1, dice.randint(1, width)
        left -= 1
        yield (parent,)


SHAPES: dict[str, Callable[[int, int, random.Random], Parents]] = {
    "independent": _independent,
    "chains": _chains,
    "fan": _fan,
    "layered": _layered,
    "spawning": _spawning,
}


def generate(
    shape: str, *, tasks: int, width: int, duration: float, arrival_rate: float, seed: int
) -> Workload:
    """Durations are exponential with mean `duration`; arrivals, if any, are a Poisson process."""
    dice = random.Random(f"workload/{seed}")
    steps = []
    clock = 0.0
    for index, parents in enumerate(SHAPES[shape](tasks, width, dice)):
        spawned = shape == "spawning" and index > 0
        if arrival_rate and not spawned:
            clock += dice.expovariate(arrival_rate)
        steps.append(
            Task(
                f"t{index}",
                round(duration * dice.expovariate(1), 6),
                after=tuple(f"t{parent}" for parent in parents),
                arrival=round(clock, 6),
                spawned=spawned,
            )
        )
    return Workload.of([("", task) for task in steps], Findings(shape))
