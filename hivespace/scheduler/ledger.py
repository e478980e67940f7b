"""The ledger: all that a hive knows, as a fold of its journal.

Each method marked `@change` is one kind of change in a record, with the same arguments. A live
run and a reopened journal go through the same methods, and none of them needs the team's code.
"""

import heapq
from array import array
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

from hivespace.board.board import Board
from hivespace.board.lifecycle import CLAIMED, OPEN
from hivespace.records.chain import GENESIS, Row, note_of, parse
from hivespace.records.entry import Entry, entry_from
from hivespace.records.values import Kinds
from hivespace.scheduler.activation import Activation, Claim, Failure, Pending, Referral
from hivespace.scheduler.chooser import mix
from hivespace.scheduler.seat import Desk, Seat

F = TypeVar("F", bound=Callable[..., None])
CHANGES: dict[str, Callable[..., None]] = {}


def change(method: F) -> F:
    CHANGES[method.__name__] = method
    return method


class Ledger:
    def __init__(self, kinds: Kinds) -> None:
        self.board = Board(kinds)
        self.position = 0
        self.digest = GENESIS
        self.now = self.began = 0
        self.turns = self.tokens = self.fences = self.orders = self.abandoned = 0
        self.rotation = 0  # the desk whose go it is
        self.resumed = False  # whether the latest turn was a continuation
        self.settings: dict[str, Any] = {}
        self.seed = 0
        self.levels: list[str] = []
        self.desks: dict[str, Desk] = {}
        self.seats: dict[str, Seat] = {}
        self.desk_list: list[Desk] = []
        self.seat_list: list[Seat] = []
        self.awake: list[int] = []
        self.activations: dict[int, Activation] = {}
        self.ready: deque[Activation] = deque()
        self.timers: list[tuple[int, int, Pending | Claim]] = []
        self.bidders: dict[int, dict[Seat, None]] = {}  # who bid on, or declined, a claim
        self.claims: dict[int, Claim] = {}
        self.leases: dict[int, Claim] = {}  # those of holders in other processes
        self.consumers = array("i")  # by seq: 1 + the index of the seat that consumed it
        self.missed: dict[int, list[str]] = {}  # by seq: the holders that failed at it
        self.referrals: dict[int, Referral] = {}
        self.answers: dict[int, list[Any]] = {}  # for askers in other processes
        self.approvals: dict[int, Pending] = {}
        self.failures: list[Failure] = []
        self.folds: dict[Any, list[Any]] = {}  # a cache; see View.fold
        # What the current record has stirred up, for the settler.
        self.posted: list[Entry[Any]] = []
        self.stirred: list[Seat | Pending | Activation | int] = []
        self.notes: deque[list[str]] = deque()  # message and traceback, outside the hash

    def apply(self, row: Row) -> None:
        """Fold one record."""
        self.now, cause, consequences = parse(row)
        if row[3]:
            self.notes.extend(note_of(row).get("errors", ()))
        for name, *arguments in (*cause, *consequences):
            CHANGES[name](self, *arguments)
        self.finish(row[2])

    def finish(self, digest: bytes) -> None:
        self.position += 1
        self.digest = digest
        self.posted.clear()
        self.board.opened.clear()
        self.stirred.clear()
        self.notes.clear()

    # The team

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
        seat.desk, seat.spec, seat.copies, seat.retired = desk, spec, copies, None
        # The settler asks it about what it missed, and then it is no longer away.
        self.stirred.append(seat)
        seat.rerank(self.awake)

    @change
    def present(self, name: str) -> None:
        self.seats[name].away_since = None

    @change
    def away(self) -> None:
        """A writer without the team's code has taken over, so nobody can bid for now."""
        for seat in self.seat_list:
            if seat.away_since is None and not seat.outside:
                seat.away_since = self.board.size

    @change
    def retire(self, name: str, why: str) -> None:
        seat = self.seats[name]
        seat.retired = why
        if seat.away_since is None:
            seat.away_since = self.board.size - len(self.posted)
        seat.rerank(self.awake)
        self.stirred.extend(self.referrals)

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

    def _forget_bid(self, seat: Seat, seq: int) -> None:
        seat.offers.pop(seq, None)
        seat.declined.pop(seq, None)
        self.bidders[seq].pop(seat)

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

    # Turns

    @change
    def start(
        self, turn: int, name: str, entries: list[int], score: float | None, grant: Any = None
    ) -> None:
        seat = self.seats[name]
        self.turns = seat.last = turn
        self.resumed = False
        self.rotation = (self.desks[grant["desk"]] if grant else seat.desk).index + 1
        seat.turns += 1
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
        activation.waits = []

    @change
    def done(self, which: int) -> None:
        activation = self.activations.pop(which)
        seat = activation.seat
        del seat.busy[activation.copy]
        heapq.heappush(seat.spare, activation.copy)
        for seq in activation.holds:
            self._consume(self.claims.pop(seq))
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

    def _blame(self, turn: int, seat: Seat, seq: int | None, attempt: int, error: str) -> None:
        message, trace = self.notes.popleft() if self.notes else ("", "")
        self.failures.append(Failure(turn, seat.name, seq, attempt, error, message, trace))

    @change
    def spend(self, tokens: int) -> None:
        self.tokens += tokens

    # Entries and claims

    @change
    def post(self, *fields: Any) -> None:
        self.add(entry_from(self.board.kinds, self.now, *fields))

    def add(self, entry: Entry[Any]) -> None:
        self.board.add(entry, self.position + 1)
        self.posted.append(entry)

    @change
    def claim(self, seq: int, which: int) -> None:
        activation = self.activations[which]
        activation.holds[seq] = None
        if seq in self.referrals:
            activation.hops = max(activation.hops, self.referrals[seq].hops)
        self._take(seq, activation.seat, activation)

    @change
    def lease(self, seq: int, name: str, micros: int) -> None:
        """Claim for a holder in another process, or renew its claim."""
        claim = self.leases.get(seq) or self._take(seq, self.seats[name], None)
        self.leases[seq], claim.due = claim, self.now + micros
        self.set_timer(claim)

    def _take(self, seq: int, seat: Seat, activation: Activation | None) -> Claim:
        self.board.move(seq, "claim")
        self.fences += 1
        claim = self.claims[seq] = Claim(seq, seat, activation, self.fences)
        self._clear_bids(seq)
        return claim

    def _let_go(self, seq: int) -> Claim:
        claim = self.claims.pop(seq)
        claim.over = True
        if claim.activation is None:
            del self.leases[seq]
        else:
            del claim.activation.holds[seq]
        self._review(seq)
        return claim

    @change
    def consume(self, seq: int) -> None:
        self._consume(self._let_go(seq))

    def _consume(self, claim: Claim) -> None:
        seq = claim.seq
        self.board.consume(seq)
        if seq >= len(self.consumers):
            self.consumers.extend([0] * (seq + 64 - len(self.consumers)))
        self.consumers[seq] = claim.seat.index + 1
        self._review(seq)

    @change
    def miss(self, seq: int) -> None:
        """Count an attempt against the entry and its holder."""
        self.missed.setdefault(seq, []).append(self.claims[seq].seat.name)

    @change
    def release(self, seq: int) -> None:
        self._let_go(seq)
        self.board.move(seq, "release")

    @change
    def fail(self, seq: int, reason: str) -> None:
        self._let_go(seq)
        self.board.end(seq, "fail", reason)

    # Waits

    @change
    def wait(self, which: int, kind: str, detail: Any, takes: int | None, limit: int | None) -> None:
        activation = self.activations[which]
        self.orders += 1
        wait = Pending(activation, len(activation.waits), self.orders, kind, detail, takes, limit)
        activation.waits.append(wait)
        activation.pending += 1
        if kind == "refer" and detail[0]:
            self.referrals[detail[0]].wait = wait
        elif kind == "approve":
            self.approvals[detail[0]] = wait
        wait.arm(self.now)
        self.set_timer(wait)

    def set_timer(self, timer: Pending | Claim) -> None:
        if timer.due is not None:
            # Which of two timers at one instant is first is a free choice, so it is the seed's.
            number = timer.order if isinstance(timer, Pending) else -timer.fence
            heapq.heappush(self.timers, (timer.due, mix(self.seed, number), timer))

    def next_timer(self) -> Pending | Claim | None:
        timers = self.timers
        while timers:
            due, _, timer = timers[0]
            if not timer.over and timer.due == due:
                return timer
            heapq.heappop(timers)
        return None

    @change
    def rearm(self, which: int, index: int) -> None:
        """The work starts again, or will never end: either way its limits run from now."""
        wait = self.activations[which].waits[index]
        wait.takes = None
        wait.arm(self.now)
        self.set_timer(wait)

    @change
    def worked(self, which: int, index: int, how: str, payload: Any) -> None:
        wait = self.activations[which].waits[index]
        wait.result = [how, payload]
        if how == "error" and self.notes:
            wait.trace = self.notes.popleft()[1]

    @change
    def wake(self, which: int, index: int, how: str | None = None, payload: Any = None) -> None:
        activation = self.activations[which]
        wait = activation.waits[index]
        if how is not None:
            wait.result = [how, payload]
        self._end_wait(wait)
        if not activation.pending:
            self.ready.append(activation)

    def _end_wait(self, wait: Pending) -> None:
        assert not wait.over, "a wait ends once"
        wait.over = True
        wait.activation.pending -= 1
        if wait.kind == "approve":
            del self.approvals[wait.detail[0]]
        elif wait.kind == "refer":
            self._review(wait.detail[0])
        elif wait.kind != "sleep":
            self.stirred.append(wait)

    # Referrals

    @change
    def refer(self, seq: int, home: str, hops: int, expect: str | None) -> None:
        self.referrals[seq] = Referral(home, hops, expect)
        self.stirred.append(seq)

    def _review(self, seq: int) -> None:
        if seq in self.referrals:
            self.stirred.append(seq)

    @change
    def answer(self, seq: int, reply: int) -> None:
        self._resolve(seq, "entries", [reply])

    @change
    def refuse(self, seq: int, reason: str, detail: str) -> None:
        self._resolve(seq, "refused", [reason, detail])
        if self.board.states[seq] in (OPEN, CLAIMED):
            if seq in self.claims:
                self._let_go(seq)
            self._clear_bids(seq)
            self.board.end(seq, "withdraw", f"{reason}: {detail}")

    def _resolve(self, seq: int, how: str, payload: list[Any]) -> None:
        wait = self.referrals.pop(seq).wait
        if wait is None:
            self.answers[seq] = [how, payload]
        elif not wait.over:
            self.wake(wait.activation.id, wait.index, how, payload)
