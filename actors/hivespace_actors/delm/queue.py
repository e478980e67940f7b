"""How tasks enter the queue: parents first, once for each subject, if someone can do them."""

from collections.abc import Container, Iterable, Sequence
from typing import Any

from attrs import frozen

from hivespace import Entry, Turn
from hivespace_policies.admission import plain_words

from .context import context_of
from .values import Queued, Task

MAX_SUBJECT = 100_000
_POSTS_PER_TURN = 10_000


def plan(
    tasks: Sequence[Task], queued: Container[str], skills: frozenset[str]
) -> tuple[list[Task], dict[int, str]]:
    """The tasks that are new, parents first, and the fault of each that cannot be queued."""
    subjects = [plain_words(task.subject) for task in tasks]
    faults = {i: fault for i, task in enumerate(tasks) if (fault := _fault(task, skills))}
    parents = [[plain_words(parent) for parent in task.after] for task in tasks]
    new: dict[str, Task] = {}
    parked: dict[str, list[int]] = {}
    for first in range(len(tasks)):
        ready = [] if first in faults else [first]
        while ready:
            index = ready.pop()
            subject, unmet = subjects[index], parents[index]
            while unmet and (unmet[-1] in new or unmet[-1] in queued):
                unmet.pop()
            if subject in new or subject in queued:
                continue
            if unmet:
                parked.setdefault(unmet[-1], []).append(index)
            else:
                new[subject] = tasks[index]
                ready += reversed(parked.pop(subject, ()))
    for waiting in parked.values():
        for index in waiting:
            if subjects[index] not in new:
                faults[index] = (
                    f"number {len(parents[index])} in its `after` is not in the queue and cannot "
                    "join it first; check for a misspelt subject or a cycle"
                )
    return list(new.values()), dict(sorted(faults.items()))


def _fault(task: Task, skills: frozenset[str]) -> str | None:
    if not task.subject.strip() or len(task.subject) > MAX_SUBJECT:
        return f"its subject must have 1 to {MAX_SUBJECT:,} characters"
    if task.skill and task.skill not in skills:
        return (
            f"no worker has its skill; the team's skills are: {', '.join(sorted(skills)) or 'none'}"
        )
    return None


def enqueue(turn: Turn, tasks: Iterable[Task], parent: Entry[Queued] | None = None) -> None:
    """Post tasks in the order that `plan` gave, leaving out any that were queued since."""
    queued = context_of(turn, turn.desk).tasks
    posted: dict[str, int] = {}
    for task in tasks:
        subject = plain_words(task.subject)
        if subject not in queued:
            after = [posted.get(name) or queued[name] for name in map(plain_words, task.after)]
            value = Queued(task.subject, task.skill, task.detail)
            posted[subject] = turn.post(value, level="task", after=after, parent=parent).seq


@frozen
class Registrar:
    """Moves posted tasks into the queue. A string is a task with that subject."""

    skills: frozenset[str]

    async def act(self, turn: Turn, first: Entry[Any]) -> None:
        # Taking all of them lets a task name a parent that was posted after it.
        entries = [first]
        for kind in (Task, str):
            while more := turn.claim(kind):
                entries.append(more)
        entries.sort(key=lambda entry: (-entry.priority, entry.seq))
        tasks = [Task(e.value) if isinstance(e.value, str) else e.value for e in entries]
        new, faults = plan(tasks, context_of(turn, turn.desk).tasks, self.skills)
        for index, fault in faults.items():
            turn.fail(entries[index], f"{tasks[index]!r:.200} cannot be queued: {fault}")
        for start in range(0, len(new), _POSTS_PER_TURN):
            if start:
                await turn.sleep(0)
            enqueue(turn, new[start : start + _POSTS_PER_TURN])
