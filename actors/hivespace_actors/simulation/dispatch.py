"""The desk policies that hand out tasks."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from attrs import Factory, define, frozen

from hivespace import BadInput, Bid, Close, Entry, Fold, Grant, Policy, View, Wait

from ..delm.values import Queued
from .agent import JOINER, Relay, Span, number_of
from .findings import shown
from .orders import Bids
from .workers import WorkerClass, Workers
from .workload import MICRO, Task, micros


@frozen
class Moment:
    """What a strategy of your own is shown when a free worker could take a ready task.

    Attributes:
        now: The simulated time, in seconds.
        tasks: The whole graph, with parents before their children.
        workers: The classes of workers in the team.
        ready: The tasks that may start, with the best by the run's order first.
        free: The classes that have a free worker.
        running: For each task in hand, the task, its worker's class, and when this try began.
    """

    now: float
    tasks: Sequence[Task]
    workers: Workers
    ready: list[Task]
    free: list[WorkerClass]
    running: list[tuple[Task, WorkerClass, float]]


Choose = Callable[[Moment], tuple[Task, WorkerClass] | None]


@define
class _Agenda:
    """By the seq of a task's entry, when its latest try began and when its present step ends."""

    began: dict[int, int] = Factory(dict)
    ends: dict[int, int] = Factory(dict)
    ending: dict[int, set[int]] = Factory(dict)  # the seqs, by the time

    def add(self, entry: Entry[Any]) -> "_Agenda":
        task, step = entry.cites[0], entry.value
        if task in self.ends:
            self.ending[self.ends.pop(task)].discard(task)
        if isinstance(step, Span) and step.activity != "relay":
            self.ends[task] = step.end
            self.ending.setdefault(step.end, set()).add(task)
            if step.activity != "verifying":
                self.began[task] = step.start
        return self


_AGENDA: Fold[_Agenda] = Fold([Span, Relay], _Agenda, _Agenda.add)


@frozen
class Dispatch:
    """Hands out nothing until all that ends at this instant has ended, and then asks `inner`.

    The scheduler alternates endings with new starts. Left to that, a worker would choose before
    a task that becomes ready at the same instant was there to be chosen.
    """

    workers: frozenset[str]
    inner: Policy | None

    def decide(self, view: View, bids: Sequence[Bid], state: Any, /) -> Grant | Wait | Close:
        if not bids:
            return Wait()
        if bids[0].actor not in self.workers:
            return Grant(bids[0])
        ending = view.fold(_AGENDA).ending.get(micros(view.now), ())
        if any(view.status(task).state == "claimed" for task in ending):
            return Wait()
        return self.inner.decide(view, bids, state) if self.inner else Grant(bids[0])


@frozen
class Rounds:
    """Each worker starts one ready task, and nobody starts another until all have finished.

    The state is the round's number and how many of its tasks are still to be handed out. Where a
    worker may refuse a task that count may never run out, so the state has the round's time too.
    """

    workers: int
    choosy: bool = False

    def decide(self, view: View, bids: Sequence[Bid], state: Any, /) -> Grant | Wait:
        if not bids:
            return Wait()
        number, left, *began = state or (0, 0)
        best, now = bids[0], [micros(view.now)] if self.choosy else []
        if best.actor in ("registrar", JOINER):
            return Grant(best.actor, best.entry, state=[number, left, *began])
        if not left or began != now:
            if view.count(Queued, state="claimed"):
                return Wait()
            number, left = number + 1, min(self.workers, view.count(Queued, state="open"))
        return Grant(best.actor, best.entry, state=[number, left - 1, *now], cue=number)


@frozen
class Chosen:
    """Asks a function of the user's which task to start, and on which class of worker."""

    choose: Choose
    tasks: Sequence[Task]
    graph: Sequence[Task]
    classes: Mapping[str, WorkerClass]
    bids: Bids

    def decide(self, view: View, bids: Sequence[Bid], state: Any, /) -> Grant | Wait:
        ready = {number_of(e.value.subject): e for e in view.observe(Queued, state="open")}
        began, now = view.fold(_AGENDA).began, view.now
        running = [
            (
                self.tasks[number_of(entry.value.subject)],
                self.classes[str(view.status(entry).holder)],
                began.get(entry.seq, micros(now)) / MICRO,
            )
            for entry in view.observe(Queued, state="claimed")
        ]
        busy, workers = Counter(worker.name for _, worker, _ in running), (*self.classes.values(),)
        free = [worker for worker in workers if busy[worker.name] < worker.count]
        numbers = {self.tasks[n].id: n for n in sorted(ready, key=self._best_bid, reverse=True)}
        tasks = [self.tasks[number] for number in numbers.values()]
        match self.choose(Moment(now, self.graph, workers, tasks, [*free], running)):
            case None:
                return Wait()
            case (Task() as task, WorkerClass() as worker) if task.id in numbers and worker in free:
                if self.bids[worker.name][numbers[task.id]] is None:
                    raise BadInput(
                        f"the strategy gave {shown(task.id)} to {worker.name}, who cannot take it"
                    )
                return Grant(worker.name, ready[numbers[task.id]])
            case other:
                raise BadInput(
                    f"a strategy returns a ready task and a free class, or None, not {shown(other)}"
                )

    def _best_bid(self, number: int) -> int:
        return max(bid for own in self.bids.values() if (bid := own[number]) is not None)
