"""Changes to activations: their turns, and how they end."""

import heapq
from typing import Any

from hivespace.scheduler.activation import Activation
from hivespace.scheduler.ledger.state import change
from hivespace.scheduler.ledger.waits import Waits


class Turns(Waits):
    @change
    def start(
        self, turn: int, name: str, entries: list[int], score: float | None, grant: Any = None
    ) -> None:
        seat = self.seats[name]
        self.turns = seat.last = turn
        self.resumed = False
        self.rechecked.clear()
        self.rotation = (self.desks[grant["desk"]] if grant else seat.desk).index + 1
        seat.turns += 1
        self.speakers.append(seat.index)
        starting = bool(seat.starts) and not entries
        copy = seat.starts.pop() if starting else seat.take_copy()
        activation = Activation(turn, seat, copy, entries, score, 1, self.position + 1, turn)
        self.activations[turn] = activation
        seat.busy[copy] = turn
        activation.starting = starting
        for seq in entries:
            offer = seat.offers.get(seq)
            if offer is not None and offer[1]:
                activation.claimed = True
                activation.attempt += len(self.missed.get(seq, ()))
                self.claim(seq, turn)
                return
            seat.offers.pop(seq, None)
        if seat.tries:
            keys = [-1 - copy] if starting else entries
            activation.attempt += max([seat.tries.get(key, 0) for key in keys], default=0)
        seat.rerank(self.awake)

    @change
    def resume(self, turn: int, name: str, which: int) -> None:
        activation = self.activations[which]
        self.ready.remove(activation)
        self.turns = activation.turn = turn
        self.resumed = True
        activation.seat.turns += 1
        self.speakers.append(activation.seat.index)
        activation.waits = []

    @change
    def done(self, which: int) -> None:
        activation = self.activations.pop(which)
        seat = activation.seat
        del seat.busy[activation.copy]
        heapq.heappush(seat.spare, activation.copy)
        for seq in activation.holds:
            self._consume(self.claims.pop(seq))
        if seat.serves:
            self.stirred.extend(self.referrals)
        seat.rerank(self.awake)

    @change
    def abort(self, which: int, error: str | None, retry: int) -> None:
        """End an activation early, once its claims are gone.

        `error` is None when it is not to blame. `retry` is how many attempts an observation or a
        start may have had and still be offered again.
        """
        activation = self.activations.pop(which)
        assert not activation.holds, "claims are released or failed first"
        seat = activation.seat
        if activation.waits and not activation.pending:
            self.ready.remove(activation)
        for wait in activation.waits:
            if not wait.over:
                self._end_wait(wait)
        self.stirred.append(activation)
        if seat.serves:
            self.stirred.extend(self.referrals)
        del seat.busy[activation.copy]
        if error is not None:
            seq = activation.entries[-1] if activation.entries else None
            self._blame(activation.turn, seat, seq, activation.attempt, error)
        keys = [-1 - activation.copy] if activation.starting else activation.entries
        again = []
        for key in () if activation.claimed else keys:
            seat.tries[key] = seat.tries.get(key, 0) + (error is not None)
            if seat.tries[key] < retry:
                again.append(key)
            else:
                self.abandoned += 1
        if activation.starting and again:
            seat.starts.append(activation.copy)
        else:
            heapq.heappush(seat.spare, activation.copy)
            for seq in again:
                self.bid(seat.name, seq, activation.score or 0, False, "retry")
        seat.rerank(self.awake)

    @change
    def fault(self, name: str, seq: int, error: str, lasting: int) -> None:
        """A failure outside any turn: a `bid` or `where` raised, or an outside lease ran out."""
        self.abandoned += lasting
        self._blame(self.turns, self.seats[name], seq, len(self.missed.get(seq, ())) + 1, error)

    @change
    def spend(self, tokens: int) -> None:
        self.tokens += tokens
