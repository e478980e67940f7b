"""The log of one explored run: each move that was made, with what it read and touched."""

import contextlib
import random
import sys
from collections.abc import Hashable, Iterator
from types import FrameType
from typing import Any, NamedTuple

import attrs

from hivespace.format.changes import Change
from hivespace.handlers.turn import Turn
from hivespace.handlers.waitable import Goal, Waitable, Watch
from hivespace.ledger.ledger import Ledger
from hivespace.ledger.reads import HISTORY, Query
from hivespace.values.entry import Entry

# Whose move it is, which copy, which of its moves (a wait's index, or one of these), and a detail.
Label = tuple[str, int, int, int]
START, RESUME, OTHER = -1, -2, -3
# What look-alike moves share: the actor's role, the place in its code, and the visit to that place.
Point = tuple[str, tuple[object, ...], int]

_MOST_VISITS = 32
_PATIENCE = 4  # polls in a row, when the handler counts them or its state cannot be compared


class Read(NamedTuple):
    what: Any  # a Query, or the name of a fact
    answer: object
    size: int  # of the board


@attrs.define(eq=False)
class Step:
    label: Label
    point: Point
    position: int  # of the last record before it
    enabler: int  # the step after which it was first possible
    activation: int = 0
    reads: list[Read] = attrs.Factory(list)
    posted: list[Entry[Any]] = attrs.Factory(list)
    moved: list[Entry[Any]] = attrs.Factory(list)  # entries whose state changed
    neared: list[int] = attrs.Factory(list)  # entries that come after one of those
    wrote: bool = False  # whether a handler did anything but read and wait
    polled: bool = False
    read_clock: bool = False  # whether a handler did
    after_rest: bool = False  # whether nothing at all could move, a moment before


@attrs.define
class Course:
    """Where an activation has been."""

    site: tuple[object, ...] = ()
    visits: dict[tuple[object, ...], int] = attrs.Factory(dict)
    watches: list[tuple[Query, bool]] = attrs.Factory(list)  # its latest, and whether each claims
    watched_at: int = 0
    state: str | None = None  # its variables, at its latest sleep with nothing written
    polls: int = 0
    idle: bool = False  # whether its latest poll is known to have changed nothing


class StepLog:
    """The ledger's `ReadLog`. Step 0 is the setup."""

    def __init__(self) -> None:
        self.steps = [Step(("", 0, OTHER, 0), ("", (), 0), 0, 0)]
        self.courses: dict[int, Course] = {}
        self.know_their_copy: set[str] = set()
        self.at_rest: list[Read] = []  # what was read while nothing could move
        self.into = self.steps[0].reads
        self._size = 0

    def attach(self, ledger: Ledger) -> None:
        self.ledger = ledger
        ledger.reads, ledger.board.on_move = self, self._moved

    def query(self, query: Query, answer: object) -> None:
        self.into.append(Read(query, answer, self.ledger.board.size))

    def fact(self, name: Hashable, answer: object = None) -> None:
        self.into.append(Read(name, answer, 0))

    @contextlib.contextmanager
    def apart(self) -> Iterator[list[Read]]:
        """Collect reads that are no part of the latest step, such as a check's."""
        outer, self.into = self.into, []
        try:
            yield self.into
        finally:
            self.into = outer

    def begin(self, step: Step) -> None:
        self.steps.append(step)
        self.into = step.reads

    def note_posts(self) -> None:
        board = self.ledger.board
        self.steps[-1].posted += map(board.entry, range(self._size + 1, board.size + 1))
        self._size = board.size

    def _moved(self, seq: int, event: str) -> None:
        board, step = self.ledger.board, self.steps[-1]
        step.moved.append(board.entry(seq))
        step.neared += board.dependants.get(seq, ())

    def note_wait(self, turn: "LoggedTurn", method: str, goal: Goal, caller: FrameType) -> None:
        step, activation = self.steps[-1], turn._activation
        course = self.courses.setdefault(activation.id, Course())
        if course.watched_at != activation.turn:
            course.watches, course.watched_at = [], activation.turn
        if type(goal) is Watch:
            query = Query(goal.patterns, turn._desks, goal.claim, True, goal.cites, goal.since)
            course.watches.append((query, goal.claim))
            self.query(query, None)
        frames = list(_handler_frames(caller))
        site = tuple([frame.f_lineno for frame in frames])
        state = None
        if method in ("sleep", "back_off") and not turn._changes and len(turn._unawaited) == 1:
            state = _variables(frames) if site in course.visits else ""
        again = site == course.site and state is not None and course.state is not None
        same = again and state == course.state
        step.polled = same or (again and bool(step.reads))
        course.polls = course.polls + 1 if step.polled else 0
        course.idle = same and bool(step.reads) and all(r.what != HISTORY for r in step.reads)
        course.site, course.state = site, state
        course.visits[site] = min(course.visits.get(site, 0) + 1, _MOST_VISITS)

    def is_polling(self, activation: int) -> bool:
        course = self.courses.get(activation)
        return course is not None and (course.idle or course.polls >= _PATIENCE)


def _handler_frames(frame: FrameType | None) -> Iterator[FrameType]:
    while frame and frame.f_globals.get("__name__") != "hivespace.scheduler.execution":
        yield frame
        frame = frame.f_back


def _variables(frames: list[FrameType]) -> str | None:
    try:
        return repr([frame.f_locals for frame in frames])
    except Exception:  # a user's `__repr__`
        return None


class LoggedTurn(Turn[Any]):
    """Tells the log what a view does not. While a handler is being resumed there is no log."""

    __slots__ = ()

    @property
    def copy(self) -> int:
        if isinstance(log := self._ledger.reads, StepLog):
            log.know_their_copy.add(self._author)
        return self._activation.copy

    @property
    def now(self) -> float:
        if isinstance(log := self._ledger.reads, StepLog):
            log.steps[-1].read_clock = True
        return super().now

    @property
    def random(self) -> random.Random:
        self._note(HISTORY)
        return super().random

    def _make(self, method: str, goal: Goal, *limits: Any, **named: Any) -> Waitable[Any]:
        waitable = super()._make(method, goal, *limits, **named)
        if isinstance(log := self._ledger.reads, StepLog):
            log.note_wait(self, method, goal, sys._getframe(2))
        return waitable

    def _close(self) -> list[Change]:
        if self._open and self._changes and isinstance(log := self._ledger.reads, StepLog):
            log.steps[-1].wrote = True
        return super()._close()
