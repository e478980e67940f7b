"""Why a run stopped, and what it left."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any, Literal

import attrs

from hivespace.board.lifecycle import BLOCKED, CONSUMED, FAILED, OPEN
from hivespace.board.pattern import kind_named_by
from hivespace.handlers.view import View
from hivespace.ledger.activations import Activation, Failure
from hivespace.ledger.ledger import Ledger
from hivespace.ledger.seats import Desk, Seat
from hivespace.scheduler.auction import Auction
from hivespace.text import count, listing
from hivespace.values.entry import Entry
from hivespace.values.money import BILLION

Reason = Literal[
    "idle", "stuck", "waiting", "budget", "until", "closed", "interrupted", "suspended"
]
_MOST_BLOCKERS = 100
_MOST_NAMED = 30


@attrs.frozen(repr=False)
class Outcome:
    """Says why a run stopped. It is true when `ok`, and its counts cover the whole journal."""

    ok: bool
    """False if the run is stuck or was cut short, or if something has failed for good."""
    reason: Reason
    """One of [the reasons why a run stops](../concepts.md#why-a-run-stops)."""
    detail: str
    """The reason, in a sentence for people."""
    turns: int
    """How many turns have been taken."""
    elapsed: float
    """The seconds since the hive began, on its clock."""
    tokens: int
    """The tokens that `turn.spend` has counted."""
    digest: str
    """The hash of the journal's latest record."""
    failures: list[Failure]
    """Every attempt that went wrong, even if a later one succeeded."""
    unfinished: list[Entry[Any]]
    """The entries that some actor's `claims` matches, and that have not ended."""
    blockers: list[str]
    """If the run is stuck or waiting, what stands in the way, in words."""
    board: View = attrs.field(eq=False)
    """A view that sees everything."""
    cost: float = 0
    """The US dollars that `turn.spend` has counted."""

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"<Outcome {'ok' if self.ok else 'not ok'}, {self.reason}: {self.detail}>"

    def __str__(self) -> str:
        head = f"{self.reason} after {count(self.turns, 'turn')}: {self.detail}"
        return "\n  ".join([head, *self.blockers, *map(str, self.failures[:10])])


def outcome_of(
    ledger: Ledger,
    left: Iterable[int],
    reason: Reason,
    detail: str,
    blockers: Iterable[str] = (),
) -> Outcome:
    sound = not (ledger.board.failed or ledger.turns.abandoned or ledger.turns.parked)
    return Outcome(
        sound and reason not in ("stuck", "budget", "interrupted", "suspended"),
        reason,
        detail,
        ledger.turns.count,
        (ledger.sealed_at - ledger.began) / 1e6,
        ledger.turns.tokens,
        ledger.digest.hex(),
        list(ledger.turns.failures),
        list(map(ledger.board.entry, left)),
        list(blockers),
        View(ledger),
        ledger.turns.cost / BILLION,
    )


def unfinished(ledger: Ledger, unheard: Iterable[int] | None = None) -> list[int]:
    """The entries that some `claims=` matches, and that have not ended.

    The ledger knows those that have a bid, a holder or an asker, or have lost their claimer.
    `unheard` are the others, which only the team's code can tell for certain. Without them, a
    blocked entry goes by its kind.
    """
    board = ledger.board
    if unheard is None:
        specs = [seat.spec for seat in ledger.seating.seat_list]
        kinds = {kind_named_by(text) for spec in specs for text in spec.get("claims", ())}
        unheard = [s for s in board.unmet if "ANY" in kinds or board.entry(s).kind in kinds]
    known = ledger.seating.bidders, ledger.claims.held, ledger.waits.referrals, ledger.orphans()
    return sorted({*chain(*known), *unheard})


class Judge:
    """Says why a run has stopped. It only reads."""

    def __init__(self, ledger: Ledger, auction: Auction) -> None:
        self._ledger = ledger
        self._auction = auction

    def stopped(self, reason: Reason, detail: str) -> Outcome:
        parked = map(str, View(self._ledger).parked()[:_MOST_BLOCKERS])
        return outcome_of(self._ledger, self._unfinished(), reason, detail + self._losses(), parked)

    def known_only_to_code(self, outcome: Outcome) -> list[int]:
        """What a reader must be told, for `unfinished` to give what the outcome has."""
        known = set(unfinished(self._ledger, ()))
        return [entry.seq for entry in outcome.unfinished if entry.seq not in known]

    def rests_for_one_of(self, reasons: Collection[str]) -> bool:
        """Whether `at_rest` would give one of these reasons. It seldom has to list anything."""
        ledger = self._ledger
        if not reasons:
            return False
        held_up = self._held_up(0)[0] in reasons
        calm = ("closed" if self._closed() else "idle") in reasons
        if held_up == calm or ledger.turns.in_flight or self._paused():
            return held_up
        return held_up if any(map(self._stranded, self._perhaps_stranded())) else calm

    def _perhaps_stranded(self) -> Iterator[int]:
        """By seat, so as not to visit what nobody claims, or what was left at a closed desk."""
        ledger, unheard = self._ledger, self._auction.unheard
        seats = [seat for seat in ledger.seating.seat_list if seat.desk.closed is None]
        for seat in seats:
            yield from seat.declined
            yield from (seq for seq, offer in seat.offers.items() if offer[1])
        yield from ledger.waits.referrals
        yield from ledger.orphans()
        for seat in seats:
            if ledger.board.unmet:
                yield from (entry.seq for entry in unheard(seat, BLOCKED))
            if seat.retired:
                yield from (entry.seq for entry in unheard(seat))

    def at_rest(self) -> Outcome:
        """The outcome when there is no move to make, no timer set and no work under way."""
        ledger, left, closed = self._ledger, self._unfinished(), self._closed()
        stranded = list(filter(self._stranded, left))
        reason: Reason = "idle"
        detail, blockers = "nothing is left to do", []
        if stranded or ledger.turns.in_flight or self._paused():
            going = (a for a in ledger.turns.in_flight.values() if a.parked is None)
            parked = map(str, View(ledger).parked())
            lines = chain(parked, map(_waiting, going), map(self._why, stranded))
            blockers = list(islice(lines, _MOST_BLOCKERS))
            if more := len(stranded) + len(ledger.turns.in_flight) - len(blockers):
                blockers.append(f"and {more:,} more")
            reason, detail = self._held_up(len(stranded))
        elif closed:
            reason, detail = "closed", "; ".join(f"{d.name}: {d.closed}" for d in closed)
        elif not ledger.turns.count and ledger.seating.seats:
            detail += "; no actor took a turn" + (
                ", so check their patterns and desks"
                if ledger.board.size
                else ", for want of input"
            )
        return outcome_of(ledger, left, reason, detail + self._losses(), blockers)

    def _held_up(self, stranded: int) -> tuple[Reason, str]:
        ledger = self._ledger
        if approvals := ledger.waits.approvals:
            first = listing(map(str, islice(approvals, _MOST_NAMED)))
            more = f" and {len(approvals) - _MOST_NAMED} more" * (len(approvals) > _MOST_NAMED)
            return "waiting", f"for a person to approve entry {first}{more}"
        if paused := self._paused():
            return "waiting", f"for somebody to unpause {listing(paused)}"
        if members := [s.name for s in ledger.seating.seat_list if s.outside and not s.retired]:
            return "waiting", f"for a member in another process: {listing(members)}"
        parts = [(stranded, "entry"), (len(ledger.turns.in_flight), "waiting activation")]
        return "stuck", "nothing can move " + " and ".join(count(*p) for p in parts if p[0])

    def _losses(self) -> str:
        failed, abandoned = self._ledger.board.failed, self._ledger.turns.abandoned
        text = ""
        if failed:
            seq = self._ledger.board.states.index(FAILED)
            first = f"entry {seq}: {self._ledger.board.reasons[seq]:.300}"
            text = f"; {count(failed, 'entry')} failed for good ({first})"
        if parked := len(self._ledger.turns.parked):
            text += f"; {count(parked, 'activation')} parked"
        return text + (f"; {count(abandoned, 'activation')} given up" if abandoned else "")

    def _paused(self) -> list[str]:
        """The paused actors that have something to do, or that a policy may be calling on."""
        seats, policies = self._ledger.seating.seat_list, self._ledger.settings["policies"]
        return [
            seat.name
            for seat in seats
            if seat.paused and seat.retired is None and seat.desk.closed is None
            if seat.offers or seat.starts or seat.desk.name in policies
        ]

    def _closed(self) -> list[Desk]:
        return [desk for desk in self._ledger.seating.desk_list if desk.closed is not None]

    def _unfinished(self) -> list[int]:
        return unfinished(self._ledger, self._unheard())

    def _unheard(self) -> Iterator[int]:
        """Entries that a `claims=` matches, though nobody was asked to bid for them."""
        board, auction = self._ledger.board, self._auction
        yield from (seq for seq in board.unmet if auction.claimers(board.entry(seq)))
        for seat in self._ledger.seating.seat_list:
            if seat.retired:
                yield from (entry.seq for entry in auction.unheard(seat))

    def _claimers(self, seq: int) -> list[Seat]:
        entry = self._ledger.board.entry(seq)
        return list(self._ledger.seating.bidders.get(seq, ())) or self._auction.claimers(entry)

    def _stranded(self, seq: int) -> bool:
        """False if it is held, or if its claimers' desks are closed and it was left on purpose."""
        if seq in self._ledger.claims.held:
            return False
        seats = self._claimers(seq)
        return not seats or any(seat.desk.closed is None for seat in seats)

    def _why(self, seq: int) -> str:
        board = self._ledger.board
        entry = board.entry(seq)
        name = f"entry {seq} ({entry.kind} at {entry.desk})"
        if board.states[seq] == BLOCKED:
            unmet = [str(s) for s in entry.after if board.states[s] != CONSUMED]
            return f"{name} comes after entry {listing(unmet)}"
        assert board.states[seq] == OPEN
        return f"{name} is open: {listing(self._excuses(seq), 8)}"

    def _excuses(self, seq: int) -> Iterator[str]:
        if seq in self._ledger.seating.orphans and not self._claimers(seq):
            yield "an actor used to claim it, and none does now; restore the actor, or cancel it"
        for seat in self._claimers(seq):
            yield f"{seat.name} {'declined it' if seq in seat.declined else excuse(seat)}"


def excuse(seat: Seat) -> str:
    """Why a seat's standing bid brings it no turn while the floor is free."""
    if seat.retired:
        return "has retired" if seat.retired == "retired" else "is no longer in the team"
    if seat.desk.closed is not None:
        return f"sits at a closed desk ({seat.desk.closed})"
    if seat.paused or seat.throttled:
        return "is paused" if seat.paused else "has used up its rate"
    if not seat.has_free_copy() and not seat.starts:
        return "has no free copy"
    return f"bid, but the policy of {seat.desk.name} grants it nothing"


def _waiting(activation: Activation) -> str:
    holds = f" holds entry {listing(map(str, activation.holds))} and" if activation.holds else ""
    waits = listing((wait.describe() for wait in activation.waits if not wait.over), 8)
    return f"{activation.seat.name} (since turn {activation.turn}){holds} waits for {waits}"
