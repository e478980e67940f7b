"""Workflows in WfCommons' WfFormat, versions 1.4 to 1.6."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from attrs import evolve

from ..findings import Findings, shown
from ..workload import Placed, Task, within_limit
from .durations import checked_seconds
from .fields import Unreadable, task_id, task_ids, text_of
from .options import Options

Json = dict[str, Any]


def read_wfformat(document: Json, options: Options, findings: Findings) -> list[Placed]:
    workflow = document["workflow"]
    runtimes: dict[str, float] | None = None
    if isinstance(workflow, dict) and "specification" in workflow:
        path, key = "workflow.specification.tasks", "id"
        runtimes = _runtimes(document, options, findings)
    else:
        older = isinstance(workflow, dict) and "jobs" in workflow
        path, key = "workflow.jobs" if older else "workflow.tasks", "name"

    tasks = list(_objects(document, path, findings))
    if runtimes is None and _linked_by_id(tasks):
        key = "id"
    placed: list[Placed] = []
    children = []
    for place, task in tasks:
        with _reading(findings, place):
            id, seconds = task_id(task.get(key)), 0.0
            runtime = _runtime(task) if runtimes is None else runtimes.get(id)
            with _reading(findings, place):
                seconds = checked_seconds(id, options.duration if runtime is None else runtime)
            parents, listed = task_ids(task.get("parents")), task_ids(task.get("children"))
            placed.append(
                (place, Task(id, seconds, after=parents, title=text_of(task.get("name"))))
            )
            children.append(listed)
    return _with_links_from_parents(placed, children, findings)


def _runtimes(document: Json, options: Options, findings: Findings) -> dict[str, float]:
    if not document["workflow"].get("execution"):
        if options.duration is not None:
            return {}
        findings.fault(
            "workflow.execution",
            "it is missing, so the tasks have no durations; use a file from a recorded run, or "
            "give them all one with --duration SECONDS",
        )
        raise findings.error()
    runtimes: dict[str, float] = {}
    for place, task in _objects(document, "workflow.execution.tasks", findings):
        with _reading(findings, place):
            id, runtime = task_id(task.get("id")), _runtime(task)
            if id in runtimes:
                raise Unreadable(f"the id {shown(id)} is repeated; keep one run of each task")
            # A bad duration is reported here, where it stands, and not at the task it belongs to.
            runtimes[id] = 0.0
            runtimes[id] = checked_seconds(id, options.duration if runtime is None else runtime)
    return runtimes


def _runtime(task: Json) -> object:
    return task.get("runtimeInSeconds", task.get("runtime"))


def _linked_by_id(tasks: list[tuple[str, Json]]) -> bool:
    """Version 1.4 links tasks by name, but some of its writers used the optional ids."""
    if not all("id" in task for _, task in tasks):
        return False
    names, links = set(), set[str]()
    for _, task in tasks:
        with suppress(Unreadable):  # reported when the task is read
            names.add(task_id(task.get("name", task["id"])))
            links.update(task_ids(task.get("parents")))
    return not all("name" in task for _, task in tasks) or (bool(links) and names.isdisjoint(links))


def _with_links_from_parents(
    placed: list[Placed], children: list[tuple[str, ...]], findings: Findings
) -> list[Placed]:
    """A link counts whichever of its two ends states it."""
    parents = {task.id: dict.fromkeys(task.after) for _, task in placed}
    for (place, task), listed in zip(placed, children, strict=True):
        for child in listed:
            if child in parents:
                parents[child][task.id] = None
            else:
                findings.fault(
                    place,
                    f"{shown(task.id)} has the unknown id {shown(child)} among its children; "
                    "add that task or correct the id",
                )
    return [(place, evolve(task, after=parents[task.id])) for place, task in placed]


def _objects(document: Json, path: str, findings: Findings) -> Iterator[tuple[str, Json]]:
    found: object = document
    for key in path.split("."):
        found = found.get(key) if isinstance(found, dict) else None
    if not isinstance(found, list):
        findings.fault(path, "WfFormat has a list of tasks here, and this file has none")
        raise findings.error()
    for index, task in enumerate(within_limit(findings.source, found)):
        if isinstance(task, dict):
            yield f"{path}[{index}]", task
        else:
            findings.fault(f"{path}[{index}]", f"a task must be an object, not {shown(task)}")


@contextmanager
def _reading(findings: Findings, place: str) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        findings.fault(place, error)
