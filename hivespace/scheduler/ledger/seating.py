"""Changes to the team: who sits where, what they bid, and the state of each desk."""

import heapq
from typing import Any

from hivespace.scheduler.ledger.state import State, change
from hivespace.scheduler.seat import Desk, Seat


class Seating(State):
    @change
    def team(self, settings: dict[str, Any]) -> None:
        if not self.settings:
            self.began = self.now
        self.settings, self.seed, self.levels = settings, settings["seed"], settings["levels"]
        for name in settings["desks"]:
            if name not in self.desks:
                self.desks[name] = Desk(name, len(self.desks))
                self.desk_list.append(self.desks[name])

    @change
    def join(self, name: str, spec: dict[str, Any]) -> None:
        """Seat an actor, or seat it again: it has changed, or has been away."""
        desk, copies = self.desks[spec["desk"]], spec["copies"]
        seat = self.seats.get(name)
        if seat is None:
            seat = self.seats[name] = Seat(name, len(self.seats), desk, spec, away_since=0)
            self.seat_list.append(seat)
            desk.seats.append(seat)
            if spec.get("start"):
                seat.starts, seat.unused = list(reversed(range(copies))), copies
        else:
            self.retire(name, "rejoining")
            seat.desk.seats.remove(seat)
            desk.seats.append(seat)
            for seq in [*seat.declined, *(seq for seq, o in seat.offers.items() if o[1])]:
                self._forget_bid(seat, seq)
            if spec.get("start") and copies > seat.unused:
                seat.starts[:0], seat.unused = reversed(range(seat.unused, copies)), copies
        seat.desk, seat.spec, seat.copies, seat.retired = desk, spec, copies, None
        # The settler asks it about what it missed, and then it is no longer away.
        self.stirred.append(seat)
        seat.rerank(self.awake)

    @change
    def present(self, name: str) -> None:
        self.seats[name].away_since = None

    @change
    def away(self, gone: int) -> None:
        """A writer without the team's code has taken over, so nobody can bid; or it is back."""
        self.unattended = bool(gone)
        if gone:
            self.attended_to = self.board.size
            for seat in self.seat_list:
                if seat.away_since is None and not seat.outside:
                    seat.away_since = self.board.size
        else:
            for activation in self.activations.values():
                self.stirred.extend(wait for wait in activation.waits if not wait.over)

    @change
    def retire(self, name: str, why: str) -> None:
        seat = self.seats[name]
        seat.retired = why
        unheard = seat.away_since is not None or seat.outside or seat.serves
        wanted = self.referrals if unheard else seat.offers
        self.stirred.extend([seq for seq in wanted if seq in self.referrals])
        if seat.away_since is None:
            seat.away_since = self.board.size - len(self.posted)
        seat.rerank(self.awake)

    # Bids and desks

    @change
    def bid(self, name: str, seq: int, score: float | None, claim: int, why: str = "") -> None:
        seat = self.seats[name]
        if claim:
            self.bidders.setdefault(seq, {})[seat] = None
        if score is not None:
            seat.offers[seq] = (score, bool(claim), why)
            heapq.heappush(seat.heap, (-score, seq))
            if seat.declined:
                seat.declined.pop(seq, None)
        else:
            seat.offers.pop(seq, None)
            if claim:
                seat.declined[seq] = None
                self._review(seq)
        seat.rerank(self.awake)

    @change
    def checked(self, name: str, seq: int) -> None:
        """The bid fell when it was about to win. It is asked once, or it could fall for ever."""
        self.rechecked[name, seq] = None

    def _forget_bid(self, seat: Seat, seq: int) -> None:
        seat.offers.pop(seq, None)
        seat.declined.pop(seq, None)
        del self.bidders[seq][seat]
        if not self.bidders[seq]:
            del self.bidders[seq]

    def _clear_bids(self, seq: int) -> None:
        for seat in self.bidders.pop(seq, ()):
            if seat.offers.pop(seq, None) is None:
                seat.declined.pop(seq, None)
            seat.rerank(self.awake)

    @change
    def state(self, desk: str, data: Any) -> None:
        self.desks[desk].policy_state = data

    @change
    def close(self, desk: str, reason: str) -> None:
        self.desks[desk].closed = reason
        self.stirred.extend(self.referrals)
