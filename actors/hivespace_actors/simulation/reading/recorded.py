"""The tasks of a real run, from its journal.

A task is an entry that an actor took time over, with all the tries at it. It comes after the
entries that it was posted `after`, and after the task whose actor posted it. An actor that never
leaves the floor, as DeLM's registrar, takes no time: what it posts depends on what woke it.
"""

import io
import os
from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Any, NamedTuple

from attrs import Factory, define, evolve

from hivespace import Entry, History, Raw, View, read_journal

from ..findings import Findings
from ..workload import Placed, Task, Workload, within_limit
from .fields import text_of

SQLITE = b"SQLite format 3\0"
_SCHEMES = ("postgresql://", "postgres://")


class _Needs(NamedTuple):
    """What must have happened before an entry can exist: tasks, and the time of an outside post."""

    tasks: tuple[str, ...] = ()
    arrival: float = 0.0


@define
class _Activation:
    actor: str
    trigger: tuple[int, ...]
    score: float
    start: float
    first: int  # the positions of its first and last records
    end: float = 0.0
    last: int = 0
    turns: int = 0
    tokens: int = 0
    task: str | None = None
    posts: list[tuple[int, Entry[Any]]] = Factory(list)  # each with its record's position


def is_journal(name: str) -> bool:
    if name.startswith(_SCHEMES):
        return True
    try:
        # Not a pipe, which this would leave short of its first bytes.
        with open(name, "rb") if os.path.isfile(name) else io.BytesIO() as file:
            return file.read(len(SQLITE)) == SQLITE
    except OSError:
        return False


def read_recorded(name: str) -> Workload:
    findings = Findings("the journal" if name.startswith(_SCHEMES) else name)  # no passwords
    with read_journal(name) as history:
        activations, outside = _activations(history)
        reader = _Reader(history.board, activations, outside)
        placed = within_limit(findings.source, reader.tasks())
        unfinished = len(history.outcome.unfinished)
    if not placed:
        findings.fault("", "no actor took any time over an entry, so it has no tasks")
    if unfinished:
        findings.note(f"the run left {unfinished:,} entries unfinished, and they are left out")
    if reader.failed:
        findings.note(f"{reader.failed:,} tasks failed, and count with the time that they took")
    if reader.midway:
        findings.note(
            f"{reader.midway:,} entries were posted in the middle of a task, and are taken as "
            "posted at its nearer end"
        )
    if len(actors := {task.skill for _, task in placed} - {""}) > 1:
        findings.note(
            f"its tasks need {len(actors):,} skills ({', '.join(sorted(actors)):.200}), and "
            "workers have all of them unless --classes says otherwise"
        )
    workload = Workload.of(placed, findings)
    return evolve(workload, recorded=_as_it_ran(activations, reader.zero))


def _activations(history: History) -> tuple[list[_Activation], list[tuple[int, Entry[Any]]]]:
    found: dict[int, _Activation] = {}
    outside = []
    for record in history.records():
        posts = [(record.position, entry) for entry in record.posts]
        if record.activation is None or record.actor is None:
            outside += posts
            continue
        if record.activation not in found:
            found[record.activation] = _Activation(
                record.actor, record.trigger, record.score or 0, record.time, record.position
            )
        activation = found[record.activation]
        activation.end, activation.last = record.time, record.position
        activation.turns += record.turn is not None
        activation.tokens += record.tokens
        activation.posts += posts
    return list(found.values()), outside


def _as_it_ran(activations: list[_Activation], zero: float) -> tuple[float, int]:
    """The run's makespan, and the most tasks that it had in hand at once."""
    tries = [each for each in activations if each.task]
    changes = sorted([(t.first, 0, 1) for t in tries] + [(t.last, 1, -1) for t in tries])
    most = max(accumulate(change for _, _, change in changes))
    return round(max(each.end for each in tries) - zero, 6), most


class _Reader:
    """Goes through the starts and the posts in the journal's order."""

    def __init__(
        self, board: View, activations: list[_Activation], outside: list[tuple[int, Entry[Any]]]
    ) -> None:
        self._board, self._activations, self._outside = board, activations, outside
        self.zero = activations[0].start if activations else 0.0
        self.failed = self.midway = 0
        self._workers = {a.actor for a in activations if a.turns > 1 or a.end > a.start}
        self._needs: dict[int, _Needs] = {}
        self._passed: dict[int, _Needs] = {}  # of entries that were handled in no time
        self._task_of: dict[int, str] = {}  # by the seq of a claimed entry
        self._tasks: dict[str, Task] = {}
        self._loose: dict[str, None] = {}  # finished tasks that no finished task comes after
        # An answered question is part of the asker's time, since the asker waited for it.
        self._answered = {entry.parent: at for a in activations for at, entry in a.posts}
        self._asked: set[int] = set()

    def tasks(self) -> Iterable[Placed]:
        events: list[tuple[int, int, Any, Any]] = [(at, 1, None, e) for at, e in self._outside]
        for each in self._activations:
            events += [(each.first, 0, each, None), (each.last, 2, each, None)]
            events += [(at, 1, each, entry) for at, entry in each.posts]
        inputs: dict[int, _Needs] = {}
        for position, step, activation, entry in sorted(events, key=lambda event: event[:2]):
            if step == 0:
                inputs[activation.first] = self._begin(activation)
            elif step == 1:
                needs = inputs[activation.first] if activation else None
                self._post(entry, position, activation, needs)
            elif activation.task:
                for id in self._tasks[activation.task].after:
                    self._loose.pop(id, None)
                self._loose[activation.task] = None

        one_kind = len({each.actor for each in self._activations if each.task}) == 1
        # In the order in which they were posted, which is the order in which they were claimed.
        places = {id: seq for seq, id in self._task_of.items()}
        for id in sorted(self._tasks, key=lambda id: places.get(id, self._board.size)):
            task = self._tasks[id]
            skill = "" if one_kind else task.skill
            yield f"task {id}", evolve(task, duration=round(task.duration, 6), skill=skill)

    def _begin(self, activation: _Activation) -> _Needs:
        """Count the activation into its task, if it has one, and give what it had to wait for."""
        entry = self._board.entry(activation.trigger[0]) if activation.trigger else None
        if entry is None:
            # Called on with no entry, as DeLM's last finisher is: it follows all that went before.
            needs = _Needs(tuple(self._loose))
        else:
            waits = [self._after(seq) for seq in entry.after]
            needs = _joined([*(self._needs[seq] for seq in activation.trigger), *waits])
            self._passed[entry.seq] = needs
        if activation.actor not in self._workers or (entry and entry.seq in self._asked):
            return needs
        if entry is None and not needs.tasks:
            return needs  # a source, which started with the run: what it posts simply arrives

        status = self._board.status(entry) if entry else None
        if entry and status and status.state in ("consumed", "failed", "claimed"):
            claimed = status.holder in (None, activation.actor) or status.attempts > 0
            if claimed and status.state == "claimed":
                return needs  # it was still in hand when the journal ended
        else:
            claimed = False
        if entry and claimed:
            id = self._task_of[entry.seq] = str(entry.seq)
        else:
            id = (
                f"{entry.seq}-{activation.actor}"
                if entry
                else f"{activation.actor}-{activation.first}"
            )
        if id not in self._tasks:
            self.failed += bool(claimed and status and status.state == "failed")
            data = _data(entry)
            self._tasks[id] = Task(
                id,
                0.0,
                after=needs.tasks,
                title=text_of(data.get("subject") or data.get("title") or data.get("name"))[:200],
                skill=text_of(data.get("skill", activation.actor)),
                priority=activation.score,
                tokens=0,
                arrival=needs.arrival,
            )
        task, activation.task = self._tasks[id], id
        self._tasks[id] = evolve(
            task,
            duration=task.duration + activation.end - activation.start,
            tokens=(task.tokens or 0) + activation.tokens,
        )
        return needs

    def _post(
        self, entry: Entry[Any], position: int, poster: _Activation | None, inputs: _Needs | None
    ) -> None:
        if poster is None or inputs is None or not (poster.trigger or inputs.tasks):
            needs = _Needs((), max(0.0, round(entry.time - self.zero, 6)))
        elif poster.task is None:
            needs = _joined([inputs, *(self._needs[seq] for seq in entry.cites)])
        elif position == poster.last:
            needs = _Needs((poster.task,))
        else:
            if self._answered.get(entry.seq, poster.last) < poster.last:
                self._asked.add(entry.seq)
            elif poster.start < entry.time < poster.end:
                self.midway += self._board.status(entry).state == "consumed"
            early = entry.time - poster.start < poster.end - entry.time
            needs = inputs if early else _Needs((poster.task,))
        self._needs[entry.seq] = needs

    def _after(self, seq: int) -> _Needs:
        """What it takes for an entry to have been consumed."""
        if seq in self._task_of:
            return _Needs((self._task_of[seq],))
        return self._passed.get(seq, self._needs[seq])


def _joined(needs: list[_Needs]) -> _Needs:
    tasks = dict.fromkeys(id for each in needs for id in each.tasks)
    return _Needs(tuple(tasks), max(each.arrival for each in needs))


def _data(entry: Entry[Any] | None) -> Mapping[str, Any]:
    value = entry and entry.value
    if isinstance(value, str):
        return {"title": value}
    return value.data if isinstance(value, Raw) and isinstance(value.data, dict) else {}
