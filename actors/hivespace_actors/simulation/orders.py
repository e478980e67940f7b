"""Which ready task goes first, and to whom. An order becomes the workers' bids."""

import random
from collections.abc import Callable, Sequence
from typing import Any

from hivespace import BadInput

from .findings import shown
from .workers import WorkerClass, Workers
from .workload import Task, micros

Key = Callable[[Task, WorkerClass], Any]
Rule = Callable[[Sequence[Task], Workers], Key]
# By the name of a class, its bid for each task. None declines the task.
Bids = dict[str, list[int | None]]


def _critical_path(tasks: Sequence[Task], seed: int) -> Key:
    """The longest way from a task's start to the end of the graph."""
    left = {task.id: 0 for task in tasks}
    for task in reversed(tasks):
        left[task.id] += micros(task.duration)
        for parent in task.after:
            left[parent] = max(left[parent], left[task.id])
    return lambda task, worker: left[task.id]


def _random(tasks: Sequence[Task], seed: int) -> Key:
    dice = random.Random(f"order/{seed}")
    drawn = {task.id: dice.random() for task in tasks if not task.summary}
    return lambda task, worker: drawn[task.id]


ORDERS: dict[str, Callable[[Sequence[Task], int], Key]] = {
    "file": lambda tasks, seed: lambda task, worker: 0,
    "critical-path": _critical_path,
    "longest": lambda tasks, seed: lambda task, worker: task.duration,
    "priority": lambda tasks, seed: lambda task, worker: task.priority,
    "random": _random,
}


def bids_for(order: str | Rule, graph: Sequence[Task], workers: Workers, seed: int) -> Bids:
    """No two bids are equal: a tie goes to the earlier task, and then to the earlier class.

    All are negative, so that queueing and coordinating go before working.
    """
    key = ORDERS[order](graph, seed) if isinstance(order, str) else order(graph, workers)
    if not callable(key):
        raise BadInput(f"an order returns a function of a task and a worker, not {shown(key)}")
    tasks, pairs = [task for task in graph if not task.summary], []
    for index, task in enumerate(tasks):
        able = [worker for worker in workers if worker.can(task)]
        if not able:
            raise BadInput(f"no worker has the skill {shown(task.skill)} of {shown(task.id)}")
        scores = [(key(task, worker), worker.name) for worker in able]
        if all(score is None for score, _ in scores):
            raise BadInput(f"the order gives None for {shown(task.id)} on every worker")
        pairs += [(score, index, name) for score, name in scores if score is not None]
    try:
        if any(score != score for score, _, _ in pairs):
            raise TypeError("one is NaN")
        pairs.sort(key=lambda pair: pair[0], reverse=True)  # which keeps equal ones in their order
    except TypeError as error:
        raise BadInput(f"the order's scores cannot be compared: {error}") from None
    bids: Bids = {worker.name: [None] * len(tasks) for worker in workers}
    for place, (_, index, name) in enumerate(pairs, 1):
        bids[name][index] = -place
    return bids
