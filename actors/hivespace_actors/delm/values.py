"""The values of a DeLM team."""

from collections.abc import Iterable
from typing import Any, TypeVar

from attrs import field, frozen

from hivespace import BadInput
from hivespace_policies.admission import Note, Quote

T = TypeVar("T")
LEVELS = ("task", "raw", "summary", "gist")


def _subjects(after: str | Iterable[str]) -> tuple[str, ...]:
    return (after,) if isinstance(after, str) else tuple(after)


@frozen
class Task:
    """Something for the team to do. Post it, or return it in a `Report`.

    Attributes:
        subject: What to do, in at most 100,000 characters. Subjects that differ only in case and
            spacing are one task, and the first to arrive is kept.
        after: The subjects that must be finished first. Each must be queued already, or arrive
            together with this task.
        skill: If it is set, only a worker with this skill takes the task.
        detail: More instructions for the worker.
    """

    subject: str
    after: tuple[str, ...] = field(default=(), converter=_subjects)
    skill: str = ""
    detail: str = ""


@frozen
class Source:
    """A `text` that notes may quote by its `name`. The first source posted under a name is kept."""

    name: str
    text: str


def _each(kind: type[T], given: T | Iterable[T]) -> tuple[T, ...]:
    alone = isinstance(given, str) or not isinstance(given, Iterable)
    listed: tuple[Any, ...] = (given,) if alone else tuple(given)  # type: ignore[arg-type]
    for one in listed:
        if not isinstance(one, kind):
            name = kind.__name__
            raise BadInput(f"a report's {name.lower()}s are each a {name}(...), not {one!r:.80}")
    return listed


def _notes(notes: Note | Iterable[Note]) -> tuple[Note, ...]:
    return _each(Note, notes)


def _tasks(tasks: Task | Iterable[Task]) -> tuple[Task, ...]:
    return _each(Task, tasks)


@frozen
class Report:
    """The result of a job: `notes` for the shared context, and new `tasks` for the queue.

    Each may be one value or several. A report is admitted whole or not at all.

    Raises:
        BadInput: if a note is not a `Note`, or a task is not a `Task`.
    """

    notes: tuple[Note, ...] = field(default=(), converter=_notes)
    tasks: tuple[Task, ...] = field(default=(), converter=_tasks)


@frozen
class Gist:
    """An admitted note, as it stands on the board.

    Attributes:
        text: The note's `gist`.
        kind, quotes: The same as in the `Note`.
        subject: The task for which it was written.
        summary, raw: The numbers of the entries that hold its longer texts. `Job.unfold` reads
            them.
    """

    text: str
    kind: str
    subject: str
    quotes: tuple[Quote, ...] = ()
    summary: int | None = None
    raw: int | None = None


@frozen
class Rejection:
    """A record of the `reasons` why a report on the task `subject` was rejected.

    It holds none of the report's text, and no other worker can read it.
    """

    subject: str
    reasons: tuple[str, ...]


@frozen
class Passage:
    """The summary or the raw text behind a gist, as its level says."""

    text: str


@frozen
class Queued:
    """A task's one place in the queue. `closing` numbers those that ask for an answer."""

    subject: str
    skill: str = ""
    detail: str = ""
    closing: int = 0
