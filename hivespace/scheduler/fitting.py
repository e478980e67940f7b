"""Whether all that is unfinished in a journal still fits the team's classes."""

from collections.abc import Iterator, Mapping

from hivespace.errors import BadInput
from hivespace.format.waits import Returned
from hivespace.ledger.activations import PendingWait
from hivespace.ledger.ledger import Ledger
from hivespace.values.kinds import Kinds


def check_entries(ledger: Ledger, nearby: Mapping[str, type]) -> None:
    """Raise `BadInput` if an entry would be altered or fail. `nearby` are classes yet to be met."""
    board, seating, known = ledger.board, ledger.seating, ledger.board.kinds
    known.had_format_1 = any(was.get("format", 1) == 1 for _, was in ledger.configurations)
    kinds = known.copy()
    for kind in board.shelves.keys() & nearby.keys() - known.classes.keys():
        kinds.learn(nearby[kind])
    # What came while the team was last away is checked apart, since no class ever took it in.
    last = seating.attended_to if seating.unattended else board.size
    for seq in sorted({seq for seq in _unfinished(ledger) if seq <= last}):
        entry = board.entry(seq)
        unchecked = entry.kind not in known.classes or seating.came_unattended(seq)
        if why := kinds.misfit(entry.kind, entry._packed.data, outside=unchecked):
            raise _refusal(f"entry {seq} is unfinished", why)
    for desk in seating.desk_list:
        if desk.closed is None and (why := kinds.misfit_within(desk.policy_state)):
            raise _refusal(f"the policy of {desk.name} has a state", why)


def check_results(kinds: Kinds, waits: list[PendingWait]) -> None:
    for wait in waits:
        if isinstance(wait.result, Returned) and (why := kinds.misfit_within(wait.result.data)):
            whose = f"{wait.activation.seat.name} is in flight with the result of {wait.describe()}"
            raise _refusal(whose, why)


def _unfinished(ledger: Ledger) -> Iterator[int]:
    yield from ledger.seating.bidders
    yield from ledger.claims.held
    yield from ledger.board.unmet
    yield from ledger.waits.referrals
    yield from ledger.waits.approvals
    yield from ledger.orphans()
    for seat in ledger.seating.seat_list:
        yield from seat.offers
    for backoff in ledger.pacing.backoffs.values():
        yield from (key for key in backoff.keys if key > 0)
    for activation in ledger.turns.in_flight.values():
        yield from activation.entries


def _refusal(what: str, why: str) -> BadInput:
    return BadInput(f"{what}, and its {why.removeprefix('its ')}. Nothing was changed")
