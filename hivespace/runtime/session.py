"""A session: the machine, run a slice at a time on the real clock or the simulated one.

It is synchronous and must be called where no event loop runs. A slice ends by making its records
durable, and only then is work handed out.
"""

import inspect
import math
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from time import monotonic_ns, perf_counter
from typing import Any, NamedTuple, TypeVar

from hivespace.format.waits import ForNextRun, ForWork
from hivespace.handlers.actor import ActorOptions
from hivespace.handlers.code_mark import code_mark
from hivespace.handlers.team import Plan
from hivespace.handlers.turn import Turn
from hivespace.handlers.view import View
from hivespace.journal.store import Pause, Store
from hivespace.ledger.activations import Activation, PendingWait
from hivespace.runtime import opening
from hivespace.runtime.budget import Budget
from hivespace.runtime.inputs import post_new
from hivespace.runtime.isolation import Isolation
from hivespace.runtime.options import HiveOptions, RunOptions
from hivespace.runtime.state import Marker
from hivespace.runtime.writer import Writer
from hivespace.scheduler.chooser import Chooser
from hivespace.scheduler.moves import is_turn
from hivespace.scheduler.outcome import Outcome, Reason
from hivespace.scheduler.output import Job
from hivespace.tracing.watchers import Watchers
from hivespace.values.canonical import decode, encode
from hivespace.values.error_info import ErrorInfo, error_info, is_failure

T = TypeVar("T")
SLICE = 0.02
_GRACE = 30_000_000  # for running work, when a run is suspended or has spent its budget
_TURNS_TO_WIND_DOWN = 100  # for each activation in flight
_LINGER = 0.002  # how long new work may wait for more turns to share its sync


class Result(NamedTuple):
    wait: PendingWait
    value: Any
    failure: ErrorInfo | None
    time: int = 0  # when it came back, on the real clock


class Lull(NamedTuple):
    """A slice has ended and the run has not."""

    seconds: float = 0  # how long there is nothing to do, unless a result or a request comes
    awaits: tuple[Job, Awaitable[Any]] | None = None  # simulated work that needs a loop


class Stopping(NamedTuple):
    """The run is to start nothing more, and to end when its work has, or at the deadline."""

    deadline: int
    reason: Reason
    detail: str
    last_turn: int  # activations that wake each other for ever must not keep it going


_AT_ONCE = Lull()


class Session(Writer):
    def __init__(
        self,
        store: Store,
        plan: Plan,
        options: HiveOptions,
        chooser: Chooser | None = None,
        turn_type: type[Turn[Any]] = Turn,
    ) -> None:
        """`store` is locked. Nothing is written to it unless the whole opening succeeds."""
        resumed = opening.resume(store, plan, options, chooser, turn_type)
        super().__init__(store, machine := resumed.machine)
        self.plan, self.options = plan, options
        self.view = View(self.ledger)
        self.results: deque[Result] = deque()  # any thread may append
        self.startable: deque[Job] = deque()  # for the host to take
        self.stoppable: deque[PendingWait] = deque()
        self._working: dict[PendingWait, Job] = {}
        self._isolation: Isolation | None = None
        self._stopping: Stopping | None = None
        self._between_runs = True
        self._sync_each = options.get("sync_every_turn", False)
        try:
            with self.gate.changing():
                pause = store.pause() if self.stored else None
                self._crashed = pause is None or pause[0] != self.stored
                self.marker = Marker.read(pause)
                self.settled = self.marker.settled
                """The latest record after which there was found to be no move."""
                code = "" if chooser else code_mark(plan._code())
                opening.seat(resumed, plan, options, store.name, self.clock(), code)
                self.simulated = self.ledger.settings["simulate"]
                # A simulation that stopped on `max_time` has passed time that no record shows.
                self._reached = self.marker.said.get("reached", 0)
                self._inherited = bool(machine.output.jobs) and not self.simulated
                # An explorer's runs are many, and none of them really happened.
                self._watchers = None if chooser else Watchers(self.ledger, options.get("trace"))
                if self._watchers:
                    self.listeners.append(self._watchers)
                self.flush()
        except BaseException:
            machine.close()
            raise

    def ask(self, request: Callable[[], T]) -> T:
        """Carry out a request from this process, between turns."""
        with self.writing():
            self.tick()
            answer = request()
            self._call_off()
            return answer

    def supply(self, values: Iterable[Any], desk: str | None = None) -> None:
        """Post a run's input. The same input to a resumed hive is not posted twice."""
        self.ask(lambda: self.machine.set_up([lambda board: post_new(board, values, desk)]))

    def add(self, handler: Any, options: ActorOptions) -> None:
        actor = self.plan._build(handler, options, self.ledger.board.kinds)
        self.flush()  # its earlier turns are read back from the store
        opening.add(self.store, self.machine, actor, self.options)

    def stop(self, grace: int) -> None:
        """Have the run end gracefully."""
        self._stop_within(grace, "interrupted", "it was asked to stop")

    def take_back(self, unstarted: Iterable[Job]) -> None:
        """Keep, for the next run, work that was handed out and that the host did not begin."""
        for job in unstarted:
            if self._working.pop(job.wait, None):
                self.machine.output.jobs[job.wait] = job

    def _stop_within(self, grace: int, reason: Reason, detail: str) -> Stopping:
        turns = self.ledger.turns
        last_turn = turns.count + _TURNS_TO_WIND_DOWN * len(turns.in_flight)
        self._stopping = Stopping(self.ledger.now + grace, reason, detail, last_turn)
        return self._stopping

    @property
    def is_stopping(self) -> bool:
        return self._stopping is not None

    def end_run(self) -> None:
        self._stopping, self._between_runs = None, True

    def budget(self, options: RunOptions) -> Budget:
        with self.gate.changing():
            self.tick()
            return Budget(self.ledger, options, max(self.ledger.now, self._reached))

    def advance(self, budget: Budget) -> Outcome | Lull:
        """Run for one slice."""
        ledger, jobs = self.ledger, self.machine.output.jobs
        with self.writing():
            self.tick()
            if self._stopping is None and (lull := self._take_up_work(budget)):
                return lull
            try:
                step = self._slice(budget)
            finally:
                if self.simulated:  # time passes only with a record, or a restart would differ
                    ledger.advance(ledger.sealed_at)
            if isinstance(step, Outcome):
                self._mark(self._marker(step))
                self.end_run()
            else:
                self.flush()
                if jobs and not self.simulated and self._stopping is None:
                    self._working.update(jobs)
                    self.startable += jobs.values()
                    jobs.clear()
            self._call_off()
            if budget.progress is not None:
                budget.progress(self.view)
        return step

    def _take_up_work(self, budget: Budget) -> Lull | None:
        """Deal with what an earlier run or process left. A lull means that a suspect runs alone."""
        machine = self.machine
        if self._between_runs:
            self._between_runs = False
            machine.end_suspensions()
        fresh, self._inherited = self._inherited, False
        if fresh:
            self._isolation = Isolation(machine, self._crashed)
        if self._isolation is not None and self.ledger.now <= budget.deadline:
            while self.results:
                self._record(self.results.popleft())
            if job := self._isolation.next_job():
                self.flush()
                self._working[job.wait] = job
                self.startable.append(job)
            if left := self._isolation.seconds_left():
                return Lull(min(left, (budget.deadline - self.ledger.now) / 1e6))
            self._isolation = None
        if machine.output.jobs and not (self.simulated or fresh):
            machine.rearm(
                machine.output.jobs
            )  # they were not started, so their limits run from now
        return None

    def _mark(self, said: str) -> None:
        self.flush((self.ledger.position, said))
        self.marker = Marker(self.ledger.position, decode(said))

    def flush(self, pause: Pause | None = None) -> None:
        super().flush(pause or self._note_settled())

    def _note_settled(self) -> Pause | None:
        """Readers cannot ask the policies, so a commit tells them if those have nothing to grant.

        It takes a commit of its own only for records that were stored while no run was going.
        """
        ledger, marker = self.ledger, self.marker
        if self._between_runs or not (ledger.settings["policies"] and self.store.durable):
            return None
        if self.simulated or marker.settled >= ledger.position or not ledger.board.size:
            return None
        if self.settled < ledger.position:
            try:
                if self.stored == ledger.position or self.machine.next_move() is not None:
                    return None
            except Exception:  # the run will meet it too
                return None
        self.marker = Marker(marker.position, marker.said | {"settled": ledger.position})
        return marker.position, encode(self.marker.said)

    @property
    def is_working(self) -> bool:
        return bool(self._working or self.machine.output.jobs)

    def _marker(self, outcome: Outcome) -> str:
        """Why the run stopped, for readers, who lack the code to work it out."""
        said = {name: getattr(outcome, name) for name in ("reason", "detail", "blockers", "turns")}
        unheard = self.machine.judge.known_only_to_code(outcome)
        return encode(said | {"reached": self._reached, "unheard": unheard})

    def _slice(self, budget: Budget) -> Outcome | Lull:
        ledger, machine, simulated = self.ledger, self.machine, self.simulated
        output, turns, results, until = machine.output, ledger.turns, self.results, budget.until
        epoch, end = self._epoch, perf_counter() + SLICE
        while True:
            if (error := output.raised) is not None:
                output.raised = None
                if budget.raises:
                    raise error
            if not simulated:
                ledger.advance(epoch + monotonic_ns() // 1000)
            if until is not None and budget.asked_at != ledger.position:
                budget.asked_at = ledger.position
                if until(self.view):
                    return machine.judge.stopped("until", "the condition was met")
            if results:
                self._record(results.popleft())
                continue
            if output.suspended or self._stopping:
                if (step := self._wind_down()) is not None:
                    return step
                continue
            if simulated and output.jobs:
                self.flush()
                # It stays among the jobs until its result is in, in case this run is cancelled.
                if awaits := self._simulate(next(iter(output.jobs.values()))):
                    return Lull(0, awaits)
                continue
            move = machine.next_move()
            if move is None:
                self.settled = ledger.position
                if (step := self._rest(budget)) is not None:
                    return step
                continue
            spent = turns.count >= budget.last_turn or turns.tokens >= budget.last_token
            spent = spent or turns.cost >= budget.last_cost
            if (spent and is_turn(move)) or ledger.now > budget.deadline:
                return self._out_of(budget)
            machine.perform(move)
            if self._sync_each:
                self.flush()
            if (now := perf_counter()) >= end:
                return _AT_ONCE
            if output.jobs and not simulated:
                end = min(end, now + _LINGER)

    def _wind_down(self) -> Outcome | Lull | None:
        """Let activations take the results that have come, and start nothing. None to go on."""
        ledger, machine = self.ledger, self.machine
        if (stopping := self._stopping) is None:
            on = machine.output.suspended[0].on
            assert isinstance(on, ForNextRun)
            stopping = self._stop_within(_GRACE, "suspended", on.reason)
        deadline, reason, detail, last_turn = stopping
        in_time = ledger.now < deadline or not self._working
        ready = self._paid_for() if reason == "budget" else next(iter(ledger.waits.ready), None)
        if ready is not None and in_time and ledger.turns.count < last_turn:
            machine.perform(ready)
            return None
        self._call_off()
        if self._working and ledger.now < deadline:
            return Lull((deadline - ledger.now) / 1e6)
        return machine.judge.stopped(reason, detail)

    def _rest(self, budget: Budget) -> Outcome | Lull | None:
        """There is no move now. Let time pass, or stop; None if there may be a move again."""
        ledger, machine = self.ledger, self.machine
        due = timer.due if (timer := ledger.next_timer()) else None
        if self.simulated and due is not None:
            if due > budget.deadline:
                self._reached = int(budget.deadline)
                return machine.judge.stopped("budget", budget.overtime())
            ledger.advance(due)
            return None
        self._call_off()
        left = (min(math.inf if due is None else due, budget.deadline) - ledger.now) / 1e6
        if due is None and not (self._working or machine.output.jobs):
            staying = left >= 0 and machine.judge.rests_for_one_of(budget.stay)
            if machine.last_look(staying):
                return None
            if not staying:
                return machine.judge.at_rest()
            return Lull(math.inf if self.simulated else left)
        return self._out_of(budget) if budget.overrun() else Lull(left)

    def _out_of(self, budget: Budget) -> Outcome | Lull:
        """Work that was paid for may finish and be counted, within the run's turns and time."""
        ledger, detail = self.ledger, budget.overrun() or ""
        grace = min(_GRACE, budget.deadline - ledger.now)
        paid = self._working or (not self.simulated and self._paid_for())
        if not paid or grace <= 0 or ledger.turns.count >= budget.last_turn:
            return self.machine.judge.stopped("budget", detail)
        stopping = self._stop_within(int(grace), "budget", detail)
        self._stopping = stopping._replace(last_turn=int(min(stopping.last_turn, budget.last_turn)))
        return _AT_ONCE

    def _paid_for(self) -> Activation | None:
        """An activation whose work has come back, and which has yet to say what that cost."""
        ready = self.ledger.waits.ready
        return next((a for a in ready if any(isinstance(w.on, ForWork) for w in a.waits)), None)

    def _simulate(self, job: Job) -> tuple[Job, Awaitable[Any]] | None:
        """Do work with the clock stopped, unless it needs an event loop."""
        self.gate.admit_readers()
        try:
            value = job.context.copy().run(job.call.fn, *job.call.args)
        except BaseException as error:
            if not is_failure(error):
                raise
            self.results.append(Result(job.wait, None, error_info(error)))
            return None
        finally:
            self.gate.exclude_readers()
        if inspect.isawaitable(value):
            return job, value
        self.results.append(Result(job.wait, value, None))
        return None

    def _record(self, result: Result) -> None:
        wait = result.wait
        self._working.pop(wait, None)
        if wait.due is None or result.time <= wait.due:  # else its timer is due, and will say why
            self.machine.worked(wait, result.value, result.failure)

    def _call_off(self) -> None:
        unwanted = self.machine.output.unwanted
        while unwanted:
            self._working.pop(wait := unwanted.pop(), None)
            self.stoppable.append(wait)

    def close(self) -> None:
        """Keep the results that have come back, so that their work is not done again."""
        with self.gate.changing():
            try:
                if self.sound and self.results:
                    with self.writing():
                        while self.results:
                            self.tick()
                            self._record(self.results.popleft())
                        self.flush()
                left = self._working or self.machine.output.jobs
                if self.sound and left and self.marker.position != self.stored:
                    # So that the next process knows that this work was stopped, and did no harm.
                    self._mark(encode(self.marker.said | {"unheard": None, "settled": 0}))
                self.part()
            finally:
                if self._watchers:
                    self._watchers.close()
                self.machine.close()
