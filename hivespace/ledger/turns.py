"""How an activation begins, goes on and ends, and what its turns have cost."""

from array import array

import attrs

from hivespace.board.board import Board
from hivespace.format.changes import Aborted, Faulted, Resumed, Started
from hivespace.ledger.activations import Activation, Failure
from hivespace.ledger.claims import Claims
from hivespace.ledger.dirty import Cancelling, Dirty
from hivespace.ledger.observers import Observers
from hivespace.ledger.pacing import Backoff, Pacing
from hivespace.ledger.seats import Seat, Seating
from hivespace.ledger.waits import Waits

_TURNS_RECALLED = 200  # resuming a longer activation folds the records between its turns


@attrs.define(eq=False)
class Turns:
    _board: Board
    _seating: Seating
    _claims: Claims
    _waits: Waits
    _pacing: Pacing
    _dirty: Dirty
    count: int = 0
    in_flight: dict[int, Activation] = attrs.Factory(dict)
    parked: dict[int, Activation] = attrs.Factory(dict)  # those of them that cannot go on
    speakers: "array[int]" = attrs.Factory(lambda: array("i", [0]))  # by turn: its seat's index
    positions: "array[int]" = attrs.Factory(lambda: array("q", [0]))  # by turn: its record
    rotation: int = 0  # the desk whose go it is
    resumed: bool = False  # whether the latest turn was a continuation
    failures: list[Failure] = attrs.Factory(list)
    abandoned: int = 0  # failures that no entry's state shows, and that nothing will try again
    tokens: int = 0
    cost: int = 0  # in billionths of a US dollar
    _observers: Observers = attrs.Factory(Observers)

    def actor_of(self, turn: int) -> str:
        return self._seating.seat_list[self.speakers[turn]].name

    def start(self, change: Started, position: int, now: int, simulated: bool) -> None:
        seating, turn, entries, terms = self._seating, change.turn, change.entries, change.terms
        seat = seating.seats[change.actor]
        self.count = seat.last = turn
        self.resumed = False
        self.rotation = (seating.desks[terms["desk"]] if terms else seat.desk).index + 1
        self.speakers.append(seat.index)
        self.positions.append(position)
        seat.turns += 1
        if seating.fallen or seat.falling:
            seating.end_round(seat, entries)
        starting = not entries and bool(seat.starts)
        if starting and change.copy is not None:
            seat.starts.remove(change.copy)
            seat.starts.append(change.copy)
        copy = seat.starts.pop() if starting else seat.take_copy()
        activation = self.in_flight[turn] = Activation(
            turn, seat, copy, entries, change.score, [position], turn, starting, {}, []
        )
        seat.busy[turn] = seating.active[seat.desk.index] = None
        if "rate" in seat.spec:
            self._pacing.count_start(seat, turn, now, simulated)
        for seq in entries:
            offer = seat.offers.get(seq)
            if offer is not None and offer[1]:
                activation.claimed = True
                if seq in self._claims.missed:
                    activation.attempt += len(self._claims.missed[seq])
                self.claim(seq, activation)
                return
            seat.offers.pop(seq, None)
        if seat.tries:
            tries = [seat.tries.get(key, 0) for key in _keys(activation)]
            activation.attempt += max(tries, default=0)
        seating.rerank(seat)

    def claim(self, seq: int, activation: Activation) -> None:
        if referral := self._waits.referrals.get(seq):
            activation.hops = max(activation.hops, referral.hops)
            if seq not in activation.seat.offers:
                activation.seat.serves[self._board.entry(seq).kind] = None
        self._claims.take(seq, activation.seat, activation)

    def resume(self, change: Resumed, position: int, now: int) -> None:
        activation = self.in_flight[change.activation]
        seat = activation.seat
        activation.move("resume")
        self._waits.ready.remove(activation)
        self.count = activation.turn = change.turn
        self.resumed = True
        self.speakers.append(seat.index)
        self.positions.append(position)
        seat.turns += 1
        activation.positions.append(position)
        if len(activation.earlier) < _TURNS_RECALLED:
            results = [wait.worked_at or wait.result for wait in activation.waits]
            activation.earlier += ((tuple(activation.holds), results),)
        activation.waits = []
        if "rate" in seat.spec:
            self._pacing.end_grace(seat, activation.id, now)

    def finish(self, which: int, now: int) -> None:
        activation = self.in_flight.pop(which)
        activation.move("finish")
        seat = activation.seat
        del seat.busy[which]
        self._seating.active[seat.desk.index] = None
        seat.free_copy(activation.copy)
        if activation.holds:
            for seq in list(activation.holds):
                self._claims.consume(seq)
                if self._waits.referrals:
                    self._waits.review(seq)
        if seat.serves:
            self._waits.review_all()
        if "rate" in seat.spec:
            self._pacing.end_grace(seat, which, now)
        if seat.offers:  # else a free copy changes nothing
            self._seating.rerank(seat)

    def abort(self, change: Aborted, now: int) -> None:
        activation = self.in_flight[change.activation]
        assert not activation.holds, "claims are released or failed first"
        if activation.parked is not None:
            self.unpark(activation)
        seat = self.in_flight.pop(activation.id).seat
        self._waits.call_off(activation)
        activation.move("abort")
        self._dirty.touched.append(activation)
        if seat.serves:
            self._waits.review_all()
        del seat.busy[activation.id]
        self._seating.active[seat.desk.index] = None
        if change.error is not None:
            seq = activation.entries[-1] if activation.entries else None
            self._blame(activation.turn, seat, seq, activation.attempt, change.error)
        again, score = [], activation.score or 0
        for key in () if activation.claimed else _keys(activation):
            seat.tries[key] = seat.tries.get(key, 0) + (change.error is not None)
            if seat.tries[key] < change.attempts:
                again.append(key)
            else:
                seat.given_up[key] = score, True
                self.abandoned += 1
        if activation.starting and again:
            seat.restarting += 1
        else:
            seat.free_copy(activation.copy)
        if again and change.backoff:
            self._pacing.back_off(activation.id, Backoff(seat, again, score, now + change.backoff))
        else:
            self._offer(seat, again, score)
        self._seating.rerank(seat)

    def end_backoff(self, activation: int) -> None:
        backoff = self._pacing.backoffs.pop(activation)
        backoff.due = None
        self._offer(backoff.seat, backoff.keys, backoff.score)

    def _offer(self, seat: Seat, keys: list[int], score: float) -> None:
        """Have the seat bid again for observations, or a start, that did not finish."""
        for key in keys:
            if key < 0:
                seat.restarting -= 1
                seat.starts.append(-1 - key)
                self._seating.rerank(seat)
            elif key in self._board.cancelled:
                seat.given_up[key] = score, False
            else:
                self._seating.bid(seat, key, score, False, "retry")

    def cancel(self, seq: int) -> None:
        """The entry is about to be cancelled, so nobody is to work on it."""
        claim = self._claims.held.get(seq)
        holder = [claim.activation.id] if claim and claim.activation else []
        for which in sorted({*holder, *self._observers.of(seq, self.in_flight)}):
            self._dirty.touched.append(Cancelling(self.in_flight[which]))
        for seat in self._seating.seat_list:
            if seq in seat.given_up:  # an observer's failure at it no longer counts
                score, failed = seat.given_up[seq]
                seat.given_up[seq] = score, False
                self.abandoned -= failed
            if (offer := seat.offers.get(seq)) and not offer[1]:
                seat.given_up[seq] = offer[0], False
                self._seating.bid(seat, seq, None, False, "")

    def retry(self, seqs: list[int], starts: bool) -> None:
        """Offer these entries again to the observers that gave them up; and perhaps the starts."""
        wanted = set(seqs)
        for seat in self._seating.seat_list:
            for key in [key for key in seat.given_up if key in wanted or (starts and key < 0)]:
                score, failed = seat.given_up.pop(key)
                self.abandoned -= failed
                seat.tries.pop(key, None)
                if key < 0:
                    seat.retake_copy(-1 - key)
                    seat.restarting += 1
                self._offer(seat, [key], score)

    def park(self, activation: Activation, why: str) -> None:
        """It keeps its claims and its answers. It gives up its copy, so as to hold up no other."""
        if activation.parked is None:
            self._waits.freeze(activation)
            del activation.seat.busy[activation.id]
            activation.seat.free_copy(activation.copy)
            self._seating.rerank(activation.seat)
        activation.parked, self.parked[activation.id] = why, activation

    def unpark(self, activation: Activation) -> None:
        activation.parked = None
        del self.parked[activation.id]
        self._waits.thaw(activation)
        activation.seat.busy[activation.id] = None
        activation.seat.retake_copy(activation.copy)
        self._seating.rerank(activation.seat)

    def fault(self, change: Faulted) -> None:
        self.abandoned += change.lasting
        seat, missed = self._seating.seats[change.actor], self._claims.missed.get(change.seq, ())
        self._blame(self.count, seat, change.seq, len(missed) + 1, change.error)

    def _blame(self, turn: int, seat: Seat, seq: int | None, attempt: int, error: str) -> None:
        message, trace = self._dirty.next_note()
        self.failures.append(Failure(turn, seat.name, seq, attempt, error, message, trace))


def _keys(activation: Activation) -> list[int]:
    """What the attempts of an activation that claims nothing are counted under."""
    return [-1 - activation.copy] if activation.starting else activation.entries
