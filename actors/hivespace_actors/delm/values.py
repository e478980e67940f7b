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
    """Something to do. Post it, or return it in a `Report`.

    Subjects that differ only in case and spacing are one task, and the first to arrive stands.
    `after` names the subjects that must be finished first. Only a worker with `skill` takes it.
    """

    subject: str
    after: tuple[str, ...] = field(default=(), converter=_subjects)
    skill: str = ""
    detail: str = ""


@frozen
class Source:
    """A text that notes may quote. The first source posted under a name keeps it."""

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
    """What came of a job: notes for the shared context, and new tasks for the queue.

    It is admitted whole or not at all.
    """

    notes: tuple[Note, ...] = field(default=(), converter=_notes)
    tasks: tuple[Task, ...] = field(default=(), converter=_tasks)


@frozen
class Gist:
    """An admitted note, written for the task `subject`.

    `summary` and `raw` are the seqs of the entries that hold its longer texts.
    """

    text: str
    kind: str
    subject: str
    quotes: tuple[Quote, ...] = ()
    summary: int | None = None
    raw: int | None = None


@frozen
class Rejection:
    """Why a report was turned back. It holds none of the report, and its audience is empty."""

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
