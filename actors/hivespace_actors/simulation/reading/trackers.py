"""The files of two trackers for coding agents, beads and Task Master, as plain task objects."""

from collections.abc import Mapping
from typing import Any

from ..findings import Findings, shown
from ..workload import within_limit
from .fields import is_cancelled, text_of
from .options import Options

Item = tuple[str, Mapping[str, Any]]  # an object, after its place in the file
Tracked = tuple[list[Item], dict[str, str]]  # the tasks, and by id the task that each is part of

_BLOCKING = ("blocks", "conditional-blocks", "waits-for")
# Task Master's keys that would otherwise be taken for columns of task ids.
_NOT_READ = ("subtasks", "parentTaskId", "parentId", "complexity", "recommendedSubtasks")


def is_beads(items: list[Item]) -> bool:
    marked = any(
        "issue_type" in item
        or "dependency_count" in item
        or any("depends_on_id" in link for link in _objects(item.get("dependencies")))
        for _, item in items
    )
    return marked and not any("duration" in item or "after" in item for _, item in items)


def from_beads(items: list[Item], findings: Findings) -> Tracked:
    """Only blocking links are dependencies: `related` and `discovered-from` hold nothing up."""
    issues = [(place, item) for place, item in items if item.get("_type", "issue") == "issue"]
    listed = {_id(issue.get("id")) for _, issue in issues}
    issues = [(place, issue) for place, issue in issues if issue.get("status") != "tombstone"]
    ids = {_id(issue.get("id")) for _, issue in issues} - {""}
    tasks: list[Item] = []
    groups: dict[str, str] = {}
    absent: list[str] = []
    for place, issue in issues:
        id, after = _id(issue.get("id")), []
        if issue.get("dependency_count") and "dependencies" not in issue:
            findings.fault(place, "it counts dependencies but lists none; use `bd export`")
        for link in _list(issue.get("dependencies")):
            link = link if isinstance(link, dict) else {"id": link}
            other = _id(link.get("depends_on_id", link.get("id")))
            kind = link.get("type", link.get("dependency_type")) or "blocks"
            if kind == "parent-child" and other in ids and id:
                groups[id] = other
            elif kind in _BLOCKING and other in ids:
                after.append(other)
            elif kind in _BLOCKING and other not in listed:
                absent.append(other)
        priority = issue.get("priority")
        task = {
            **{key: issue.get(key) for key in ("id", "title", "status", "estimated_minutes")},
            "description": _joined(issue, "description", "design", "acceptance_criteria", "notes"),
            "after": after,
            "priority": f"P{priority}" if type(priority) is int else priority,
        }
        tasks.append((place, task))
    if absent:
        findings.note(
            f"links to issues that are not in the file, such as {shown(absent[0])}, are left "
            f"out; there are {len(absent):,}"
        )
    return tasks, groups


def task_list(
    document: dict[str, Any], options: Options, findings: Findings
) -> list[tuple[str, object]] | None:
    """The tasks of `{"tasks": [...]}`, or of one tag in `{"master": {"tasks": [...]}}`."""
    path, tasks = "tasks", document.get("tasks")
    if not isinstance(tasks, list):
        tags = [
            tag
            for tag, value in document.items()
            if isinstance(value, dict) and isinstance(value.get("tasks"), list)
        ]
        if not tags:
            return None
        tag = options.tag or (tags[0] if len(tags) == 1 else "master")
        if tag not in tags:
            findings.fault("", f"it has no tag {shown(tag)}; pass --tag, one of {shown(tags)}")
            raise findings.error()
        if len(tags) > 1 and not options.tag:
            findings.note(f"only the tag 'master' is read; --tag chooses among {shown(tags)}")
        path, tasks = f"{tag}.tasks", document[tag]["tasks"]
    return [(f"{path}[{n}]", task) for n, task in enumerate(within_limit(findings.source, tasks))]


def from_task_master(items: list[Item], findings: Findings) -> Tracked:
    """Subtask 2 of task 3 has the id "3.2". Among its siblings, a bare 2 names it too."""
    tasks: list[Item] = []
    groups: dict[str, str] = {}
    for place, task in items:
        id = _id(task.get("id"))
        tasks.append((place, _described(task)))
        parts = _objects(task.get("subtasks")) if id else []
        if len(parts) < len(_list(task.get("subtasks"))):
            findings.note(f"the subtasks of {shown(id)} that are no objects are left out")
        siblings = {
            own: own if own.startswith(f"{id}.") or not own else f"{id}.{own}"
            for own in (_id(part.get("id")) for part in parts)
        }
        for number, part in enumerate(parts):
            own = siblings[_id(part.get("id"))]
            links = [_id(link) for link in _list(part.get("dependencies"))]
            # A subtask cannot wait for itself, so its own number there means that other task.
            links = [
                link if siblings.get(link) in (None, own) else siblings[link] for link in links
            ]
            fields = {"priority": task.get("priority"), **_described(part)}
            fields |= {"id": own, "dependencies": [link for link in links if link != id]}
            ended = task.get("status") == "done" or is_cancelled(task.get("status"))
            if ended and not is_cancelled(part.get("status")):
                fields["status"] = task["status"]
            tasks.append((f"{place}.subtasks[{number}]", fields))
            groups[own] = id

    dropped = {_id(task.get("id")) for _, task in tasks if is_cancelled(task.get("status"))}
    if dropped:
        findings.note(f"cancelled tasks are left out; there are {len(dropped):,}")
        tasks = [
            (place, {**task, "dependencies": _without(task.get("dependencies"), dropped)})
            for place, task in tasks
            if not is_cancelled(task.get("status"))
        ]
    kept = {id: whole for id, whole in groups.items() if id and id not in dropped}
    return within_limit(findings.source, tasks), kept


def _described(task: Mapping[str, Any]) -> dict[str, Any]:
    text = _joined(task, "description", "details", "testStrategy")
    return {key: value for key, value in task.items() if key not in _NOT_READ} | {
        "description": text
    }


def _without(links: object, dropped: set[str]) -> list[Any]:
    return [link for link in _list(links) if _id(link) not in dropped]


def _joined(item: Mapping[str, Any], *keys: str) -> str:
    return "\n\n".join(filter(None, (text_of(item.get(key)) for key in keys)))


def _id(value: object) -> str:
    return text_of(int(value) if isinstance(value, float) and value.is_integer() else value)


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in _list(value) if isinstance(item, dict)]
