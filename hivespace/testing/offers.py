"""The model of time: which moves could come next. The first of them is the fair one.

Turns, work, sleeps and delays come in any order, whatever their lengths. Lengths decide only
whether a limit can run out: each move has a `Moment`, worked out along the chain of moves that led
to it, and a wait for another actor can time out only when no other move comes before its deadline.

A token is a list of places in these lists, so changing them takes a new `Schedule.version`.
"""

import re
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import attrs

from hivespace.board.board import Delay
from hivespace.format.waits import ForAnswer, ForClaim, ForEntry, ForWork
from hivespace.handlers.outside import OPERATOR
from hivespace.ledger.activations import Activation, PendingWait
from hivespace.ledger.ledger import Ledger
from hivespace.ledger.pacing import Backoff, NextTick, Throttle
from hivespace.scheduler.chooser import Act
from hivespace.scheduler.machine import Machine
from hivespace.scheduler.moves import Award, Closing, Move
from hivespace.testing import moment
from hivespace.testing.moment import Moment
from hivespace.testing.steps import OTHER, RESUME, START, Label, Point, Step, StepLog
from hivespace.values.approval import Approval

FREE_TICKS = 2  # of each `every=` actor, that may come at any point. Later ones come in order
_LONGEST_WAIT = 200  # steps, after which the fair move is the one that has waited longest
_BUSY = 1_000  # steps with the clock standing still, after which any limit may have run out
_OVERRUN = "give the work a duration=, or pass overruns=True (--overruns)"


@attrs.define(eq=False)
class Offer:
    key: Hashable
    label: Label
    point: Point
    time: Moment
    since: int  # the step after which it was first possible
    move: Any = None
    activation: int = 0
    limit: bool = False  # it ends a wait for another actor
    early_copy: bool = False  # it starts a copy before one with a lower number
    optional: bool = False  # a fair schedule need never take it


def answers(machine: Machine, allowed: tuple[bool, ...]) -> list[tuple[int, bool, Act]]:
    """What a person could say to each proposal."""
    ledger, approve = machine.ledger, machine.requests.approve
    waits, pack = ledger.waits, ledger.board.kinds.pack
    return [
        (seq, yes, Act(partial(approve, waits.approver(seq) or OPERATOR, seq, pack(Approval(yes)))))
        for seq in waits.approvals
        if waits.approver(seq) not in ledger.seating.seats
        for yes in allowed
    ]


def alarms(ledger: Ledger) -> list[Delay | Throttle | Backoff | NextTick]:
    """Those that anything would come of."""
    pacing = ledger.pacing
    if not pacing._alarms:
        return []
    live = sorted(item for item in ledger.timers.heap if item[2].due == item[0])
    return [
        timer
        for _, _, timer in live
        if isinstance(timer, Delay | Throttle | Backoff | NextTick)
        and not pacing.is_idle(timer, ledger.settings)
    ]


class Offers:
    """It lasts for a run, through crashes."""

    def __init__(
        self, log: StepLog, allowed: tuple[bool, ...], overruns: bool, hangs: bool
    ) -> None:
        self.left_out: dict[str, None] = {}
        self.limits: list[Offer] = []  # that are running, whether or not they can run out now
        self.held_back = False  # whether a move was ever withheld for the sake of fairness
        self.may_tick = False  # set at rest, to have one more tick
        self._log, self._allowed, self._overruns, self._hangs = log, allowed, overruns, hangs
        self._known: dict[Hashable, Offer] = {}
        self._now = moment.START
        self._times: dict[int, Moment] = {}  # by activation
        self._ticks: dict[str, int] = {}
        self._roles: dict[str, str] = {}
        self._clock = self._clock_moved = self._progressed = 0

    def possible(self, machine: Machine, untimed: list[Move]) -> list[Offer]:
        ledger, steps = machine.ledger, self._log.steps
        if ledger.now != self._clock:
            self._clock, self._clock_moved = ledger.now, len(steps)
        if not steps[-1].polled:
            self._progressed = len(steps) - 1
        if steps[-1].read_clock and any(at is not None for at in self._now.since):
            what = f"{steps[-1].label[0]} reading a later `now`, after slow work or a slow person"
            self.left_out[f"{what}: give the work a duration="] = None
        extra: list[Offer] = []
        offers = [self._untimed(ledger, move, extra) for move in untimed]
        for seq, yes, act in answers(machine, self._allowed) if ledger.waits.approvals else ():
            label = "a person", seq, OTHER, yes
            offers.append(self._offer(label, label, act, (yes,), self._now.plus_unknown))
        timed = [
            (wait.due, wait.order, self._wait(machine, wait, extra))
            for activation in ledger.turns.in_flight.values()
            for wait in activation.waits
            if wait.due is not None
        ]
        timed += [
            (a.due or 0, 2**62 + n, self._alarm(ledger, a)) for n, a in enumerate(alarms(ledger))
        ]
        timed.sort()
        offers += [offer for _, _, offer in timed]
        self.limits = [offer for offer in offers if offer.limit]
        if self.limits:
            offers = [o for o in offers if not o.limit or self._can_run_out(o, offers)]
        if ledger.pacing.ticks:
            offers = self._without_late_ticks(offers)
        offers = self._without_pollers(offers)
        if len(steps) > _LONGEST_WAIT and offers:
            longest = min(offers, key=self._waiting_since)
            if len(steps) - self._waiting_since(longest) > _LONGEST_WAIT:
                offers.sort(key=lambda offer: offer is not longest)
        return offers + extra

    def take(self, offer: Offer, ledger: Ledger) -> Move:
        self._known.pop(offer.key, None)
        move: Move = offer.move
        which = ledger.turns.count + 1 if isinstance(move, Award) else offer.activation
        self._now = offer.time
        if which:
            self._now = self._times[which] = self._times.get(which, offer.time).latest(offer.time)
        if isinstance(move, NextTick):
            self._ticks[move.seat.name] = self._ticks.get(move.seat.name, 0) + 1
            self.may_tick = False
        if offer.early_copy:
            move = attrs.evolve(offer.move, copy=offer.label[1])
        self._log.begin(Step(offer.label, offer.point, ledger.position, offer.since, which))
        return move

    def _offer(
        self,
        key: Hashable,
        label: Label,
        move: Move,
        site: tuple[object, ...],
        time: Callable[[], Moment] | None = None,
        activation: int = 0,
    ) -> Offer:
        if (offer := self._known.get(key)) is None:
            if (role := self._roles.get(name := label[0])) is None:
                role = self._roles[name] = re.sub(r"\d+", "", name)
            point: Point = role, site, 1
            if course := self._log.courses.get(activation):
                point = role, course.site + site, course.visits[course.site]
            when, since = time() if time else self._now, len(self._log.steps) - 1
            offer = self._known[key] = Offer(key, label, point, when, since, None, activation)
        offer.move = move
        return offer

    def _untimed(self, ledger: Ledger, move: Move, extra: list[Offer]) -> Offer:
        if isinstance(move, Activation):
            label = move.seat.name, move.copy, RESUME, 0
            return self._offer((label, move.turn), label, move, (), None, move.id)
        if isinstance(move, Closing):
            label = move.desk.name, -1, OTHER, 0
            return self._offer(label, label, move, ("close",))
        assert isinstance(move, Award)
        seat, seq = move.seat, move.seq
        if seq or move.terms or not seat.starts:
            # Two desks' policies may call on one actor at once.
            by = ledger.seating.desks[move.terms["desk"]].index + 1 if move.terms else 0
            label = seat.name, seat.next_copy(not seq), START, seq + (by << 40)
            kind = ledger.board.entry(seq).kind if seq else ""
            return self._offer((label, seat.last), label, move, (kind,))
        labels = [(seat.name, copy, START, 0) for copy in reversed(seat.starts)]
        first, *others = [self._offer(label, label, move, ()) for label in labels]
        first.early_copy = first.optional = False
        for offer in others:
            offer.early_copy = offer.optional = True
        extra += others
        return first

    def _wait(self, machine: Machine, wait: PendingWait, extra: list[Offer]) -> Offer:
        activation, key = wait.activation, (wait.order, wait.due)
        seat, unknown = activation.seat, wait.takes == 0 and type(wait.on) is ForWork
        if (offer := self._known.get(key)) is None:
            label = seat.name, activation.copy, wait.index, 0
            length = (wait.due or 0) - wait.since
            time = self._now.plus_unknown if unknown else partial(self._now.plus, length)
            site = () if wait.on_due == "done" else (wait.on_due,)
            offer = self._offer(key, label, wait, site, time, activation.id)
            offer.limit = isinstance(wait.on, ForAnswer | ForClaim | ForEntry)
        offer.move = wait
        if unknown and (wait.timeout is not None or "lease" in seat.spec):
            limits = {"timeout": wait.timeout, "lease": seat.spec.get("lease")}
            length, name = min((n, name) for name, n in limits.items() if n is not None)
            if self._overruns:
                label, act = (*offer.label[:3], 1), Act(partial(_outlast, machine, wait))
                time = partial(self._now.plus, length)
                extra.append(self._offer((key, name), label, act, (name,), time, activation.id))
                extra[-1].optional = True
            elif not self._hangs:
                what = f"{seat.name}'s {wait.describe()} outlasting its {name}"
                self.left_out[f"{what} of {length / 1e6:g} s: {_OVERRUN}"] = None
        return offer

    def _alarm(self, ledger: Ledger, alarm: Delay | Throttle | Backoff | NextTick) -> Offer:
        if isinstance(alarm, Delay):
            label = "a delay", alarm.seq, OTHER, 0
        elif isinstance(alarm, Backoff):
            label = alarm.seat.name, -2, OTHER, alarm.keys[0]
        else:
            label = alarm.seat.name, -3 if isinstance(alarm, Throttle) else -4, OTHER, 0
        time = partial(self._now.plus, max(0, (alarm.due or 0) - ledger.now))
        return self._offer((label, alarm.due), label, alarm, (type(alarm).__name__,), time)

    def _can_run_out(self, limit: Offer, offers: list[Offer]) -> bool:
        earlier = [offer for offer in offers if offer.time.least < limit.time.least]
        if not earlier or len(self._log.steps) - max(limit.since, self._clock_moved) > _BUSY:
            return True
        if any(offer.time.surely_before(limit.time) for offer in earlier):
            return False
        if not self._overruns:
            wait = limit.move
            what = f"{limit.label[0]}'s timeout of {wait.timeout / 1e6:g} s running out"
            self.left_out[f"{what} while work or a person is slow: {_OVERRUN}"] = None
        return self._overruns

    def _without_late_ticks(self, offers: list[Offer]) -> list[Offer]:
        def late(offer: Offer) -> bool:
            ticks = self._ticks.get(offer.label[0], 0)
            return isinstance(offer.move, NextTick) and ticks >= FREE_TICKS

        kept = [offer for offer in offers if not late(offer)]
        for offer in filter(late, offers):
            self.held_back = True
            self.left_out[f"other timings of {offer.label[0]}'s ticks after its second"] = None
        if offers and late(offers[0]) and (kept or self.may_tick or self.limits):
            kept.insert(0, offers[0])
        return kept

    def _without_pollers(self, offers: list[Offer]) -> list[Offer]:
        """One that has just looked, and found nothing new, waits for somebody else to move."""
        if self._progressed == len(self._log.steps) - 1:
            return offers
        log = self._log
        pollers = [o for o in offers if o.since > self._progressed and log.is_polling(o.activation)]
        if not pollers or len(offers) == 1:
            return offers
        self.held_back = True
        for offer in pollers:
            if not log.courses[offer.activation].idle:
                self.left_out[f"{offer.label[0]} polling on while others could move"] = None
        return [offer for offer in offers if offer not in pollers] or offers[:1]

    def _waiting_since(self, offer: Offer) -> int:
        """A timer that is not due is not being passed over, as long as the clock moves."""
        due = getattr(offer.move, "due", None)
        return max(offer.since, self._clock_moved) if due and due > self._clock else offer.since


def _outlast(machine: Machine, wait: PendingWait) -> None:
    machine.rearm([wait])
    machine.perform(wait)
