"""One explored run: the production session, steered by a chooser and checked as it goes."""

import contextlib
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable
from functools import partial
from typing import Any

import attrs

from hivespace.board.lifecycle import FAILED
from hivespace.errors import Diverged
from hivespace.format.body import parse
from hivespace.format.changes import Change
from hivespace.format.waits import ForTime, ForWork, Raised
from hivespace.handlers.outside import OPERATOR
from hivespace.handlers.team import Plan
from hivespace.handlers.view import View
from hivespace.journal.memory import MemoryStore
from hivespace.ledger.activations import Failure, PendingWait
from hivespace.ledger.invariants import check_invariants
from hivespace.ledger.pacing import NextTick
from hivespace.runtime.budget import Budget
from hivespace.runtime.options import HiveOptions
from hivespace.runtime.session import Lull, Result, Session
from hivespace.runtime.simulation import SideLoop, simulate
from hivespace.scheduler.chooser import Act, Chooser
from hivespace.scheduler.moves import Move
from hivespace.scheduler.outcome import Outcome, unfinished
from hivespace.scheduler.output import Job
from hivespace.testing.checks import Check, Problem, Verdict, ask, place_in
from hivespace.testing.choosers import Scripted
from hivespace.testing.first_offers import FirstOffers
from hivespace.testing.liveness import backlog, cycle_in, fair_turns
from hivespace.testing.memo import Memo
from hivespace.testing.offers import Offers, alarms
from hivespace.testing.recorded import Recording, call_place
from hivespace.testing.schedule import Schedule
from hivespace.testing.steps import OTHER, LoggedTurn, Step, StepLog
from hivespace.values.error_info import ErrorInfo

INJECTED = "InjectedFault"
# What a fault turns into if a handler lets it out, to be retried. That is no bug.
_AFTER_A_FAULT = ("LeaseExpired", "TimeoutError", "Refused")
_MOST_SUSPENSIONS = 3
_TELLING = {
    "work_fails": "{} fails",
    "work_hangs": "{} hangs",
    "lease_lost": "{} outlives the lease",
    "crash": "the hive crashes, and is resumed",
}


@attrs.frozen
class Subject:
    """What is explored, and what is asked of it."""

    team: Plan
    options: HiveOptions
    loop: SideLoop
    invariant: Check | None = None
    final: Check | None = None
    eventually: tuple[Check, ...] = ()
    tolerated: frozenset[str] = frozenset()
    max_turns: int = 10_000
    memo: Memo | None = None
    recording: Recording | None = None
    hangs: bool = False  # whether the search makes work hang, and so tries its limits
    may_work: bool = True


class NewWork(BaseException):
    """The run came to work whose result is not known, and may not do it."""


class Run(Chooser):
    wide = True
    outcome: Outcome

    def __init__(self, subject: Subject, chooser: Scripted) -> None:
        script = chooser.script
        self.subject, self.chooser, self.any_bidder = subject, chooser, script.any_bidder
        self.store = MemoryStore()
        self.log = chooser.log = StepLog()
        kind = Offers if script.version > 1 else FirstOffers
        answers = (True, False) if script.approve is None else (script.approve,)
        self.offers = kind(self.log, answers, script.overruns, subject.hangs)
        self.problem: Problem | None = None
        self.unended = False  # it was cut off by max_turns
        self.abandoned = False  # it came to work that was never recorded
        self.notes: dict[int, list[str]] = {}  # for the story, by the position that each followed
        self.cached: set[Hashable] = set()  # the memo's keys for the calls of this run
        self.repeats: dict[int, list[str]] = {}  # calls equal to an earlier one, by position
        self.calls: Counter[tuple[int, str]] = Counter()
        self._unmet = list(subject.eventually)
        self._turns = self._failures = self._steps = self._operated_at = 0
        self._crashed = self._resting = False
        self._backlogs: list[int] | None = None  # one for each step of the fair ending

    @property
    def schedule(self) -> Schedule:
        return self.chooser.taken()

    def play(self) -> "Run":
        subject = self.subject
        options = subject.options | {"seed": self.chooser.script.seed}
        self.store.lock()
        while True:
            try:
                self._session = _Steered(self, options)
            except Diverged as error:
                where = str(error).rpartition("\n")[0]  # its advice is for a real crash
                self.problem = Problem("resume", "", f"the hive cannot be resumed: it {where}")
                return self
            with contextlib.closing(self._session):
                self.log.attach(self._session.ledger)
                self._go(subject.max_turns - self._turns)
                if not self._crashed:
                    self._judge()
                    self.log.ledger.reads = self.log.ledger.board.on_move = None
                    return self
            self._crashed = False

    def _go(self, turns: int) -> None:
        session, last = self._session, self._turns + turns
        for _ in range(_MOST_SUSPENSIONS + 1):
            budget = session.budget({"max_turns": last - self._turns, "until": self._after_record})
            self.outcome = simulate(session, budget, self.subject.loop)
            if self.outcome.reason != "suspended":
                break
        self.log.note_posts()

    def _judge(self) -> None:
        subject, outcome, reason = self.subject, self.outcome, self.outcome.reason
        if self.problem is not None or self.abandoned:
            return
        if reason in ("budget", "suspended"):
            self.unended = True
            if reason == "budget" and (subject.final or self._unmet):
                self._judge_liveness()
        elif reason == "stuck":
            blockers = "".join(f"\n  {line}" for line in outcome.blockers)
            message = f"the run is stuck: {outcome.detail}{blockers}"
            self.problem = Problem("stuck", "", message, "", (), [*self.log.ledger.turns.in_flight])
        elif goal := self._missed_goal():
            kind, name, verdict = goal
            when = "at the end" if kind == "final" else "from the start to the end"
            self.problem = verdict.problem(kind, name, when)

    def _missed_goal(self) -> tuple[str, str, Verdict] | None:
        goals = [("liveness", _name(check), check) for check in self._unmet]
        if self.subject.final:
            goals.append(("final", "the final check", self.subject.final))
        for kind, name, check in goals:
            verdict = ask(check, self._session.view, self.log, none_passes=kind == "final")
            self.log.at_rest += verdict.reads
            if verdict.complaint:
                return kind, name, verdict
        return None

    def _judge_liveness(self) -> None:
        """Go on fairly for a while. If the run then only repeats itself, it will never be done."""
        if self.chooser.script.version == 1:
            return
        first, self._backlogs = len(self.log.steps), []
        self._go(turns := fair_turns(self.subject.max_turns))
        if self.problem or self.outcome.reason != "budget":
            return
        if any(limit.since < first + len(self._backlogs) // 2 for limit in self.offers.limits):
            return  # a timeout may yet break the cycle
        cycle = cycle_in(self.log.steps[first:-1], self._backlogs)  # the last was not made
        if cycle and (goal := self._missed_goal()):
            _, name, verdict = goal
            message = (
                f"the run never ends: {name} {verdict.complaint} after {self._turns:,} turns, and "
                f"the last {turns:,} were fair and only repeat (if it is long, raise max_turns)"
            )
            self.problem = Problem("liveness", "", message, verdict.where, verdict.reads, (), cycle)

    def rests_between_ticks(self) -> bool:
        """Whether a team with `every=` has done what was asked, so that it needs no more ticks."""
        machine = self._session.machine
        return machine.judge.at_rest().reason != "stuck" and not self._missed_goal()

    def standing_checks(self) -> list[Verdict]:
        """What the checks that are asked during the run say now."""
        invariant = self.subject.invariant
        verdicts = [ask(invariant, self._session.view, self.log)] if invariant else []
        return verdicts + list(map(self._ask_goal, self.subject.eventually))

    def _ask_goal(self, check: Check) -> Verdict:
        return ask(check, self._session.view, self.log, none_passes=False)

    def changes_since(self, position: int) -> list[Change]:
        self._session.flush()
        rows = self.store.read(position, self.log.ledger.position - position)
        return [change for row in rows for change in parse(row).changes]

    def move(self, untimed: Callable[[], list[Move]]) -> Move | None:
        log, machine = self.log, self._session.machine
        log.note_posts()
        if self.chooser.faulty and self._backlogs is None and (act := self._operation()):
            return act
        with log.apart() as consulted:
            offers = self.offers.possible(machine, untimed())
        if self._backlogs is not None:
            self._backlogs.append(backlog(log.ledger))
            fair = (offer for offer in offers if not offer.optional)
            offer = min(fair, key=lambda offer: offer.since, default=None)
        else:
            self.chooser.observe(self, consulted)
            offer = self.chooser.choose(offers) if offers else None
        if offer is None:
            self._resting, log.into = True, log.at_rest
            return None
        move = self.offers.take(offer, log.ledger)
        log.steps[-1].after_rest, self._resting = self._resting, False
        return move

    def _operation(self) -> Act | None:
        """A person may cancel or retry any entry that it would change."""
        ledger, requests = self.log.ledger, self._session.machine.requests
        if self.chooser.script.version == 1 or self._operated_at == ledger.position:
            return None
        self._operated_at, board = ledger.position, ledger.board

        def targets(name: str) -> list[int]:
            if name == "cancel":
                woke = [s for a in ledger.turns.in_flight.values() for s in a.entries[-1:]]
                live = {*unfinished(ledger), *(s for s in woke if s not in board.reasons)}
                return sorted(live - ledger.waits.approvals.keys())
            ended = (s for s in board.reasons if board.states[s] == FAILED or s in board.cancelled)
            return [s for s in ended if s not in ledger.waits.lost and not board.dead_before(s)]

        if (fault := self.chooser.operation(targets)) is None:
            return None
        name, seq = fault
        self.log.begin(Step((OPERATOR, seq, OTHER, 0), (OPERATOR, (name,), 1), ledger.position, 0))
        if name == "cancel":
            return Act(partial(requests.cancel, OPERATOR, seq, "explore cancelled it"))
        return Act(partial(requests.retry, OPERATOR, [seq], False))

    def inject(self, possible: tuple[str, ...], describe: Callable[[], str]) -> str | None:
        fault = self.chooser.fault(possible) if self._backlogs is None else None
        if fault is not None:
            self.note(_TELLING[fault].format(describe()))
        return fault

    def note(self, text: str) -> None:
        self.notes.setdefault(self.log.ledger.position, []).append(text)

    def _after_record(self, view: View) -> bool:
        log, ledger = self.log, self.log.ledger
        check_invariants(ledger)
        if self.abandoned:
            return True
        failures, was_turn = (
            ledger.turns.failures[self._failures :],
            ledger.turns.count != self._turns,
        )
        stepped, self._steps = len(log.steps) > max(self._steps, 1), len(log.steps)
        self._turns, self._failures = ledger.turns.count, len(ledger.turns.failures)
        for failure in failures:
            if not self._excused(failure):
                message, where = f"a handler failed at {failure}", place_in(failure.traceback)
                failed = [log.steps[-1].activation]
                self.problem = Problem("handler", failure.error, message, where, (), failed)
                return True
        if (was_turn or failures) and self.subject.invariant:
            verdict = ask(self.subject.invariant, view, log)
            self.problem = verdict.problem(
                "invariant", "the invariant", f"after turn {self._turns}"
            )
        if self._unmet:
            self._unmet = [check for check in self._unmet if self._ask_goal(check).complaint]
        if self.problem is None and self.chooser.faulty:
            if was_turn:
                self._session.expose_sleeps()
            if was_turn or (stepped and self.chooser.script.version > 1):
                self._crashed = self.inject(("crash",), str) is not None
        return self._crashed or self.problem is not None

    def _excused(self, failure: Failure) -> bool:
        cause = failure.message.partition(":")[0] if failure.error == "WorkFailed" else None
        if self.subject.tolerated & {failure.error, cause}:
            return True
        return bool(self.chooser.faults) and (
            failure.error in _AFTER_A_FAULT or INJECTED in failure.message
        )


def _name(check: Check) -> str:
    name = getattr(check, "__name__", "")
    return f"the check {name}" if name.isidentifier() else "a check in eventually="


class _Steered(Session):
    def __init__(self, run: Run, options: HiveOptions) -> None:
        super().__init__(run.store, run.subject.team, options, run, LoggedTurn)
        self._run = run

    def expose_sleeps(self) -> None:
        """Let each sleep that the latest turn began outlive its lease."""
        ledger = self.ledger
        if "lease" in ledger.seating.seat_list[ledger.turns.speakers[-1]].spec:
            latest = [a for a in ledger.turns.in_flight.values() if a.turn == ledger.turns.count]
            for wait in [w for a in latest for w in a.waits if isinstance(w.on, ForTime)]:
                if self._inject(("lease_lost",), wait):
                    self.machine.rearm([wait])

    def _inject(self, possible: tuple[str, ...], wait: PendingWait) -> str | None:
        return self._run.inject(
            possible, lambda: f"{wait.activation.seat.name}'s {wait.describe()}"
        )

    def _rest(self, budget: Budget) -> Outcome | Lull | None:
        run, pending = self._run, alarms(self.ledger)
        waits = (w for a in self.ledger.turns.in_flight.values() for w in a.waits)
        if not pending or not isinstance(pending[0], NextTick) or any(w.due for w in waits):
            return super()._rest(budget)
        if self.machine.last_look():
            return None
        if run.rests_between_ticks():
            return self.machine.judge.at_rest()
        run.offers.may_tick = True
        return None

    def _simulate(self, job: Job) -> tuple[Job, Awaitable[Any]] | None:
        wait, subject = job.wait, self._run.subject
        leased = ("lease_lost",) * ("lease" in wait.activation.seat.spec)
        possible = ("work_fails", "work_hangs", *leased)
        fault = self._inject(possible, wait) if self._run.chooser.faulty else None
        if fault == "work_fails":
            failure = ErrorInfo(INJECTED, "explore made this work fail")
            self.results.append(Result(wait, None, failure))
        elif fault is not None:
            del self.machine.output.jobs[wait]
            self.machine.rearm([wait])
        elif subject.recording and (result := self._recorded(job, subject.recording)):
            self.results.append(result)
        elif subject.memo is None:
            return super()._simulate(job)
        else:
            key = subject.memo.key(job.call, job.caller)
            if key not in subject.memo.results:
                if not subject.may_work:
                    raise NewWork
                awaits = super()._simulate(job)
                done = subject.loop.attempt(*awaits) if awaits else self.results.pop()[1:3]
                subject.memo.results[key] = done
            if key in self._run.cached:
                what = f"{wait.activation.seat.name}'s {wait.describe()}"
                self._run.repeats.setdefault(self.ledger.position, []).append(what)
            self._run.cached.add(key)
            self.results.append(Result(wait, *subject.memo.results[key]))
        return None

    def _recorded(self, job: Job, recording: Recording) -> Result | None:
        """None if the work is really to be done."""
        run, wait, board = self._run, job.wait, self.ledger.board
        activation, on = wait.activation, wait.on
        assert isinstance(on, ForWork)
        run.calls[activation.id, on.name] += 1
        trigger = board.entry(activation.entries[-1])._packed.data if activation.entries else None
        actor = activation.seat.name
        place = call_place(actor, trigger, on.name, run.calls[activation.id, on.name])
        if (found := recording.exact(place, on.fingerprint)) is None:
            if recording.unrecorded == "call":
                return None
            what = f"{actor}'s {wait.describe()}"
            found = recording.similar(place) if recording.unrecorded == "reuse" else None
            done = "a recorded result was reused" if found else "those runs stopped there"
            run.offers.left_out[f"{what} with arguments that were never recorded: {done}"] = None
            if found is None:
                run.abandoned = True
                return Result(wait, None, ErrorInfo("NotRecorded", "the run stops here"))
            run.note(f"{what} was never recorded with these arguments, and gets a similar result")
        if isinstance(found, Raised):
            return Result(wait, None, ErrorInfo(found.error, found.message))
        board.kinds.learn_near(found.data, job.call.inner)
        return Result(wait, board.kinds.untag(found.data), None)
