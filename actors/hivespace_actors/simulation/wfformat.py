"""Workflows in WfCommons' WfFormat, versions 1.4 to 1.6."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from attrs import evolve

from hivespace import BadInput

from .fields import Unreadable, add_step, task_id, task_ids
from .workload import Step, shown, within_limit

Json = dict[str, Any]


def read_wfformat(name: str, document: Json) -> list[Step]:
    workflow = document["workflow"]
    runtimes: dict[str, object] | None = None
    if isinstance(workflow, dict) and "specification" in workflow:
        path, key, runtimes = "workflow.specification.tasks", "id", _runtimes(name, document)
    else:
        older = isinstance(workflow, dict) and "jobs" in workflow
        path, key = "workflow.jobs" if older else "workflow.tasks", "name"

    tasks = list(_objects(name, document, path))
    if runtimes is None and _linked_by_id(name, tasks):
        key = "id"
    steps: list[Step] = []
    children = []
    for place, task in tasks:
        with _reading(name, place):
            id = task_id(task.get(key))
            runtime = _runtime(task) if runtimes is None else runtimes.get(id)
            add_step(steps, id, runtime, task.get("parents"), place)
            children.append(task_ids(task.get("children")))
    return _with_links_from_parents(name, steps, children)


def _runtimes(name: str, document: Json) -> dict[str, object]:
    if not document["workflow"].get("execution"):
        raise BadInput(
            f"{name}, workflow.execution: it is missing, so the tasks have no durations; "
            "use a file from a recorded run"
        )
    runtimes: dict[str, object] = {}
    for place, task in _objects(name, document, "workflow.execution.tasks"):
        with _reading(name, place):
            id = task_id(task.get("id"))
            if id in runtimes:
                raise Unreadable(f"the id {shown(id)} is repeated; keep one run of each task")
            runtimes[id] = _runtime(task)
            # A bad duration is reported here, where it stands, and not at the task it belongs to.
            add_step([], id, runtimes[id], None, place)
    return runtimes


def _runtime(task: Json) -> object:
    return task.get("runtimeInSeconds", task.get("runtime"))


def _linked_by_id(name: str, tasks: list[tuple[str, Json]]) -> bool:
    """Version 1.4 links tasks by name, but some of its writers used the optional ids."""
    if not all("id" in task for _, task in tasks):
        return False
    names, links = set(), set[str]()
    for place, task in tasks:
        with _reading(name, place):
            names.add(task_id(task.get("name", task["id"])))
            links.update(task_ids(task.get("parents")))
    return not all("name" in task for _, task in tasks) or (bool(links) and names.isdisjoint(links))


def _with_links_from_parents(
    name: str, steps: list[Step], children: list[tuple[str, ...]]
) -> list[Step]:
    """A link counts whichever of its two ends states it."""
    parents = {step.id: dict.fromkeys(step.after) for step in steps}
    for step, listed in zip(steps, children, strict=True):
        for child in listed:
            if child not in parents:
                raise BadInput(
                    f"{name}, {step.place}: {shown(step.id)} has the unknown id {shown(child)} "
                    "among its children; add that task or correct the id"
                )
            parents[child][step.id] = None
    return [evolve(step, after=tuple(parents[step.id])) for step in steps]


def _objects(name: str, document: Json, path: str) -> Iterator[tuple[str, Json]]:
    found: object = document
    for key in path.split("."):
        found = found.get(key) if isinstance(found, dict) else None
    if not isinstance(found, list):
        raise BadInput(f"{name}, {path}: WfFormat has a list of tasks here, and this file has none")
    for index, task in enumerate(within_limit(name, found)):
        if not isinstance(task, dict):
            raise BadInput(f"{name}, {path}[{index}]: a task must be an object, not {shown(task)}")
        yield f"{path}[{index}]", task


@contextmanager
def _reading(name: str, place: str) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise BadInput(f"{name}, {place}: {error}") from None
