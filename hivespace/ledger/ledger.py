"""The ledger: its parts, and which of them each change goes to.

It alters in three ways only: `advance` moves its clock, `apply` makes one change, and `seal` ends
a record. A live run and a reopened journal go through the same three.
"""

from collections.abc import Iterable
from itertools import islice
from typing import Any, TypeAlias, assert_never

from hivespace.board.board import Board
from hivespace.board.lifecycle import BLOCKED, CLAIMED, FAILED, OPEN
from hivespace.board.pattern import kind_named_by
from hivespace.errors import JournalDamaged
from hivespace.format import changes as c
from hivespace.format.body import parse
from hivespace.format.chain import GENESIS, StoredRecord, note_of
from hivespace.format.sentences import sentence
from hivespace.format.settings import Settings, Spec
from hivespace.format.waits import ForApproval, GotEntries, Refusal
from hivespace.ledger.activations import PendingWait
from hivespace.ledger.claims import Claim, Claims
from hivespace.ledger.dirty import Dirty
from hivespace.ledger.guard import Guard, Unguarded
from hivespace.ledger.pacing import Alarm, Pacing
from hivespace.ledger.reads import ReadLog
from hivespace.ledger.seats import Seat, Seating
from hivespace.ledger.timers import Timers
from hivespace.ledger.turns import Turns
from hivespace.ledger.waits import Referral, Waits
from hivespace.values.entry import GENERAL, readable
from hivespace.values.kinds import Kinds

Timer: TypeAlias = PendingWait | Claim | Alarm
OF_HOST = "guard", "reads", "source"  # attributes that a host sets, and are no part of the state
_LIVE = BLOCKED, OPEN, CLAIMED
_BLANK = Settings(desks=[], levels=[], max_hops=0, policies={}, seed=0, simulate=True)


class Ledger:
    def __init__(self, kinds: Kinds) -> None:
        self.position = 0
        self.digest = GENESIS
        self.now = self.began = self.sealed_at = 0
        self.settings = _BLANK
        self.configurations: list[tuple[int, Settings]] = []  # each, with its record
        self.format = 1
        self.code = ""  # the mark of the code that was last deployed
        self.deploys: list[int] = []  # the turn that each followed
        self.continued_at = 0  # the record of the latest deploy that let changed code go on
        self.board = Board(kinds)
        self.dirty = Dirty()
        self.timers: Timers[Timer] = Timers()
        self.seating = Seating()
        self.claims = Claims(self.board, self.seating)
        self.waits = Waits(self.timers, self.dirty)
        self.pacing = Pacing(self.board, self.seating, self.timers)
        parts = self.seating, self.claims, self.waits, self.pacing
        self.turns = Turns(self.board, *parts, self.dirty)
        # A host sets these three, which are no part of the state.
        self.source: Any = None  # the store that its records are in
        self.guard: Guard = Unguarded()
        self.reads: ReadLog | None = None

    def advance(self, now: int) -> None:
        self.now = now

    def apply(self, change: c.Change) -> None:
        """Nearly all changes are of the first few kinds, for which `match` would be too slow."""
        if type(change) is c.BidMade:
            seq, score, claim = change.seq, change.score, change.claim == 1
            self.seating.bid(self.seating.seats[change.actor], seq, score, claim, change.reason)
            if claim and score is None:
                self.waits.review(seq)
        elif type(change) is c.Posted:
            entry = change.built or change.entry(self.board.kinds, self.now)
            self.board.add(entry, self.position + 1)
            self.dirty.posted.append(entry)
        elif type(change) is c.Started:
            self.turns.start(change, self.position + 1, self.now, self.settings["simulate"])
        elif type(change) is c.Finished:
            self.turns.finish(change.activation, self.now)
        elif type(change) is c.WaitBegan:
            self.waits.begin(self.turns.in_flight[change.activation], change, self.now)
        elif type(change) is c.Woken:
            self.waits.wake(self._wait(change.activation, change.index), change.result)
        elif type(change) is c.Resumed:
            self.turns.resume(change, self.position + 1, self.now)
        elif type(change) is c.Worked:
            wait = self._wait(change.activation, change.index)
            self.waits.keep_result(wait, change.result, self.position + 1)
        else:
            self._apply_rarer(change)

    def _apply_rarer(self, change: c.Rarer) -> None:
        match change:
            case c.Spent(tokens, cost):
                self.turns.tokens += tokens
                self.turns.cost += cost
            case c.Claimed(seq, activation):
                self.turns.claim(seq, self.turns.in_flight[activation])
            case c.Consumed(seq):
                self.claims.consume(seq)
                self.waits.review(seq)
            case c.Released(seq):
                self.claims.release(seq)
                self.waits.review(seq)
            case c.StateKept(desk, data):
                self.seating.desks[desk].policy_state = data
            case c.Referred(seq, home, hops, expect):
                self.waits.referrals[seq] = Referral(home, hops, expect)
                self.waits.review(seq)
            case c.Answered(seq, reply):
                self.waits.resolve(seq, GotEntries([reply]))
            case c.ReferralRefused(seq, code, reason):
                self.waits.resolve(seq, Refusal(code, reason))
                if self.board.states[seq] in _LIVE:
                    self.claims.withdraw(seq, f"{code}: {sentence(reason)}")
            case c.Missed(seq):
                self.claims.miss(seq)
            case c.Failed(seq, reason):
                self.claims.fail(seq, sentence(reason))
                self.waits.review(seq)
            case c.Aborted():
                self._abort(change)
            case c.Faulted():
                self.turns.fault(change)
            case c.Leased(seq, member, duration):
                lease = self.claims.lease(seq, self.seating.seats[member], self.now + duration)
                self.timers.set(lease, -lease.fence)
            case c.Rearmed(activation, index):
                self.waits.rearm(self._wait(activation, index), self.now)
            case c.Rejected(seq, reason):
                detail = self.dirty.next_note()[0] if isinstance(reason, list) else ""
                self.board.reject(seq, detail or sentence(reason))
                self.waits.review(seq)
            case c.BidFell(actor, seq):
                self.seating.fallen[actor, seq] = None
            case c.DeskClosed(desk, reason):
                self.seating.close(self.seating.desks[desk], reason)
                self.waits.review_all()
            case c.Configured(settings):
                self._configure(settings)
            case c.Joined(actor, spec, added):
                self._join(actor, spec).added = bool(added)
            case c.CaughtUp(actor):
                self.seating.seats[actor].asked_through = None
            case c.Retired(actor, why):
                self._retire(self.seating.seats[actor], why)
            case c.Unattended(flag):
                self._attend(not flag)
            case c.Stepped(activation, index):
                self.waits.keep_step(self._wait(activation, index), change)
            case c.WorkRestarted(activation, index):
                self._restart_work(self._wait(activation, index), change)
            case c.Delayed(seq, duration):
                self.pacing.delay(seq, self.now + duration, backoff=seq in self.claims.missed)
            case c.DelayEnded(seq):
                self.pacing.end_delay(seq)
                self.waits.review(seq)
            case c.BackoffEnded(activation):
                self.turns.end_backoff(activation)
            case c.Unthrottled(actor):
                self.pacing.throttle(self.seating.seats[actor], self.now)
            case c.Scheduled(actor, due, latest):
                self.pacing.schedule(self.seating.seats[actor], due, latest)
            case c.Cancelled():
                self._cancel(change)
            case c.Retried():
                self._retry(change)
            case c.Prioritized(seq, priority):
                self.board.prioritize(seq, priority)
                if seq in self.seating.bidders:
                    self.seating.clear_bids(seq)  # they are asked for again
            case c.Paused(actor, flag):
                self.seating.seats[actor].paused = bool(flag)
                self.seating.rerank(self.seating.seats[actor])
            case c.Deployed(continued):
                self.code = self.dirty.next_note()[0]
                self.deploys.append(self.turns.count)
                self.continued_at = self.position + 1 if continued else self.continued_at
            case c.Parked(activation):
                self.turns.park(self.turns.in_flight[activation], self.dirty.next_note()[0])
            case c.Unparked(activation):
                self.turns.unpark(self.turns.in_flight[activation])
            case c.Patched() | c.Restarted() | c.CarriedAlong():
                pass  # the first is for running the handler again, and the others for people
            case _:
                assert_never(change)

    def seal(self, digest: bytes) -> None:
        self.position += 1
        self.digest = digest
        self.sealed_at = self.now
        dirty = self.dirty
        dirty.posted.clear()
        if dirty.touched or dirty.notes or self.board.opened:  # a fold follows nothing up
            dirty.touched.clear()
            dirty.notes.clear()
            self.board.opened.clear()

    def fold(self, row: StoredRecord) -> None:
        """Take in one stored record."""
        self.now, cause, consequences = parse(row)
        self.fold_rest(row, cause + consequences)

    def fold_rest(self, row: StoredRecord, changes: Iterable[c.Change]) -> None:
        """Apply those of a stored record's changes that have not been, and end the record."""
        if row[3]:
            self.dirty.notes.extend(note_of(row))
        try:
            for change in changes:
                self.apply(change)
        except (AssertionError, LookupError, TypeError, ValueError) as error:
            problem = f"record {row[0]} does not follow from those before it ({error!r})"
            raise JournalDamaged(row[0], problem) from error
        self.seal(row[2])

    def next_timer(self) -> Timer | None:
        """The first timer, unless there is none that a run has any cause to wait for."""
        first = self.timers.first()
        if first is not None and self.pacing.is_idle(first, self.settings):
            live = (timer for due, _, timer in self.timers.heap if timer.due == due)
            if all(self.pacing.is_idle(timer, self.settings) for timer in live):
                return None
        return first

    def orphans(self) -> list[int]:
        """Entries that an actor used to claim, and that nobody has bid for since."""
        return [seq for seq in self.seating.orphans if self.board.states[seq] in (BLOCKED, OPEN)]

    def _wait(self, activation: int, index: int) -> PendingWait:
        return self.turns.in_flight[activation].waits[index]

    def _configure(self, settings: Settings) -> None:
        if not self.seating.desks:
            self.began, self.code = self.now, self.dirty.next_note()[0]
        self.format = settings.get("format", 1)
        self.seating.bounds_falls = self.format > 1
        self.settings, self.timers.seed = settings, settings["seed"]
        self.configurations.append((self.position + 1, settings))
        self.seating.open_desks(settings["desks"])

    def _join(self, name: str, spec: Spec) -> Seat:
        seat = self.seating.seats.get(name)
        if seat is None:
            seat = self.seating.add(name, spec)
        else:
            if spec.get("every") != seat.spec.get("every"):
                self.pacing.unschedule(seat)
            self._orphan(seat, spec.get("claims", []))
            self._retire(seat, "rejoining")
            self.seating.reseat(seat, spec)
            self.pacing.throttle(seat, self.now)
        seat.history.append((self.position + 1, None))
        self.dirty.touched.append(seat)  # to be asked about what it missed
        return seat

    def _orphan(self, seat: Seat, patterns: list[str]) -> None:
        """Keep sight of what the seat has been claiming, now that it claims only `patterns`."""
        if self.format == 1:
            return
        board, current = self.board, self.board.kinds.current
        seqs = [*seat.declined, *(seq for seq, offer in seat.offers.items() if offer[1])]
        kept = {current(kind_named_by(text)) for text in patterns}
        for kind in map(current, seat.spec.get("claims", ())):  # only a bare kind has shelves
            for (desk, _), shelf in board.shelves.get(kind, {}).items() if kind not in kept else ():
                if desk in (seat.desk.name, GENERAL):
                    seqs += [seq for seq in shelf.seqs if board.states[seq] in (BLOCKED, OPEN)]
        readable_ones = (
            seq for seq in seqs if seq in seat.offers or readable(board.entry(seq), seat.name)
        )
        self.seating.orphans.update(dict.fromkeys(readable_ones))

    def _retire(self, seat: Seat, why: str) -> None:
        if seat.asked_through is not None or seat.outside or seat.serves:
            self.waits.review_all()  # it might have answered any question, with no bid
        else:
            for seq in seat.offers:
                self.waits.review(seq)
        if why != "rejoining":
            seat.history.append((self.position + 1, why))
            self.pacing.unschedule(seat)
        if why == "absent":
            self._orphan(seat, [])
        self.seating.retire(seat, why, self.board.size - len(self.dirty.posted))

    def _attend(self, attended: bool) -> None:
        if not attended:
            self.seating.leave_unattended(self.board.size)
            return
        self.seating.attend(self.board.size)
        for activation in self.turns.in_flight.values():
            self.dirty.touched.extend(wait for wait in activation.waits if not wait.over)

    def _abort(self, change: c.Aborted) -> None:
        waits = self.turns.in_flight[change.activation].waits
        asked = [w.on.proposal for w in waits if isinstance(w.on, ForApproval) and not w.over]
        self.turns.abort(change, self.now)
        for seq in asked if self.format > 1 and change.error is None else ():
            if self.board.states[seq] in _LIVE:
                self.claims.withdraw(seq, sentence(["asker_gone"]))

    def _restart_work(self, wait: PendingWait, change: c.WorkRestarted) -> None:
        """It reaches its service again, so new activations must leave it room in the rate."""
        self.waits.restart_work(wait, change, self.now)
        if "rate" in wait.activation.seat.spec and change.how != "survived":
            self.pacing.count_start(wait.activation.seat, change.activation, self.now, False)

    def _cancel(self, change: c.Cancelled) -> None:
        seq, by, state = change.seq, change.by, self.board.states[change.seq]
        written_off = state == FAILED and by not in self.seating.seats
        if state not in _LIVE and not written_off:  # it ended with another of its turn's
            return
        why = sentence(["cancelled_because" if change.reason else "cancelled", by, change.reason])
        self.turns.cancel(seq)
        if written_off:
            fell = self.board.write_off(seq, why)
        else:
            doomed, before = self.board.doomed, len(self.board.doomed)
            self.claims.withdraw(seq, why, "cancel")
            self.waits.review(seq)
            fell = sorted(islice(reversed(doomed), len(doomed) - before))
        if fell:
            self.dirty.touched.append(c.CarriedAlong(fell, by, 0))

    def _retry(self, change: c.Retried) -> None:
        lost = self.waits.lost
        revived = self.board.fell_with(seq for seq in change.seqs if seq not in lost)
        self.board.revive(sorted(revived))
        for seq in revived:
            self.claims.missed.pop(seq, None)
            self.pacing.delay_again(seq, self.now)
        others = revived.keys() - change.seqs
        if back := sorted(seq for seq in others if self.board.states[seq] in _LIVE):
            self.dirty.touched.append(c.CarriedAlong(back, change.by, 1))
        # An asker that is retried will ask anew, so its old question is a failure no longer.
        askers = {*revived, *change.seqs}
        for question in sorted(lost):
            if question in askers or lost[question] in askers:
                askers.add(question)
                if self.board.states[question] == FAILED:
                    self.board.excuse(question)
        self.turns.retry([*change.seqs, *revived], bool(change.starts))
