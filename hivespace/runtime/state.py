"""How a hive stands. This is the one definition, for listings, `why` and the report page.

name      when, taking the first that holds
--------  ---------------------------------------------------------------------------
dead      its writer went without giving the lock back
stopped   its run ended on a budget or was suspended, or it could move and nothing runs it
working   there is a turn to take, or work under way
waiting   for an approval, a paused actor, fitting code, a member elsewhere or a service
stopped   it is stuck
at rest   there is nothing to do, unless a request comes or a timer is due
"""

from itertools import chain
from typing import Any, Literal, NamedTuple

import attrs

from hivespace.format.waits import ForNextRun, ForService, ForWork
from hivespace.journal.store import Pause, Presence
from hivespace.ledger.ledger import Ledger
from hivespace.text import count, listing
from hivespace.values.canonical import decode

StateName = Literal["working", "at rest", "waiting", "stopped", "dead"]
STATE_NAMES: tuple[StateName, ...] = ("working", "at rest", "waiting", "stopped", "dead")
RESTS = ("idle", "stuck", "waiting", "closed")


@attrs.frozen
class HiveState:
    """Says [how a hive stands](../service.md#how-a-hive-stands)."""

    name: StateName
    """One of `working`, `at rest`, `waiting`, `stopped` and `dead`."""
    detail: str
    """The same, in a sentence for people."""
    approvals: tuple[int, ...] = ()
    """The numbers of the proposals that wait for a person."""
    waiting_for: tuple[str, ...] = ()
    """The approvers (`anybody`, if none was named), paused actors and outside members awaited."""
    due: float | None = None
    """When its next timer is due, on the hive's clock."""
    attended: bool = False
    """Whether a process has it open to write."""
    reason: str = ""
    """The `reason` of its latest run's outcome. It is empty if anything was recorded since."""

    def __str__(self) -> str:
        return f"{self.name}: {self.detail}"


class Marker(NamedTuple):
    """What the writer left beside the records, for those who lack the team's code."""

    position: int
    said: dict[str, Any]

    @classmethod
    def read(cls, pause: Pause | None) -> "Marker":
        return cls(pause[0], decode(pause[1])) if pause else cls(0, {})

    @property
    def settled(self) -> int:
        """The latest record after which the policies are known to have granted nothing."""
        return int(self.said.get("settled", self.position * (self.said.get("reason") in RESTS)))

    def ending(self, ledger: Ledger) -> tuple[str, str]:
        """The reason and detail with which a run stopped, if nothing has happened since."""
        if (self.position, self.said.get("turns")) != (ledger.position, ledger.turns.count):
            return "", ""
        return self.said["reason"], self.said["detail"]


def state_of(ledger: Ledger, marker: Marker, writer: Presence | None) -> HiveState:
    approvals, timer = ledger.waits.approvals, ledger.next_timer()
    approvers = dict.fromkeys(ledger.waits.approver(seq) or "anybody" for seq in approvals)
    paused, members = _paused(ledger), _awaited_members(ledger)
    attended = writer is not None and writer.alive
    due = None if timer is None or timer.due is None else timer.due / 1e6
    reason, ending = marker.ending(ledger)
    busy = activity(ledger, marker.settled)

    def state(name: StateName, detail: str, from_outcome: bool = False) -> HiveState:
        awaited = (*approvers, *paused, *members)
        # A service's run never ends, so this may be all that ever tells of its failures.
        detail += "" if from_outcome else _losses(ledger)
        return HiveState(name, detail, tuple(approvals), awaited, due, attended, reason)

    if writer is not None and not attended:
        left = f"with {busy}" if busy else "while nothing was under way"
        left += f"; entry {listing(map(str, approvals), 8)} waits for approval" * bool(approvals)
        return state("dead", f"its process was killed or has gone silent, {left}")
    if reason in ("budget", "suspended") or (busy and reason in ("until", "interrupted")):
        return state("stopped", ending, from_outcome=True)
    if busy and reason not in RESTS:
        return state("working", busy) if attended else state("stopped", f"it was left with {busy}")
    needs = []
    if parked := len(ledger.turns.parked):
        needs.append(f"for code that fits {count(parked, 'parked activation')}")
    if approvals:
        whom = listing(["a person" if name == "anybody" else name for name in approvers], 8)
        needs.append(f"for {whom} to approve entry {listing(map(str, approvals), 8)}")
    if paused:
        needs.append(f"for somebody to unpause {listing(paused, 8)}")
    if members and not needs:  # else what is in flight may well be waiting for those
        needs.append(f"for a member in another process: {listing(members, 8)}")
    if reasons := outages(ledger):
        needs.append(f"to try again: {listing(reasons, 3)}")
    if needs:
        return state("waiting", ", and ".join(needs))
    if reason == "stuck":
        return state("stopped", f"stuck: {ending}", from_outcome=True)
    if due is None and (stranded := _stranded(ledger)):
        return state("stopped", f"stuck: nothing can move {count(stranded, 'entry')}")
    if due is not None:
        return state("at rest", "nothing is to be done until a timer is due")
    if reason in RESTS:
        return state("at rest", ending, from_outcome=True)
    return state("at rest", "nothing is left to do")


def activity(ledger: Ledger, settled: int) -> str:
    """What a run would get on with at once, in words; nothing if it would have to wait."""
    seating = ledger.seating
    going = (a for a in ledger.turns.in_flight.values() if a.parked is None)
    if working := [a.seat.name for a in going if any(map(_is_work, a.waits))]:
        return f"work under way for {listing(dict.fromkeys(working), 8)}"
    if seating.unattended:
        return "requests that the team has yet to see"
    refused = bool(ledger.settings["policies"]) and settled >= ledger.position
    bids = any(seating.desk_list[index].closed is None for index in seating.awake)
    return "a turn to take" if ledger.waits.ready or (bids and not refused) else ""


def _is_work(wait: Any) -> bool:
    return not wait.over and isinstance(wait.on, ForWork | ForNextRun)


def outages(ledger: Ledger) -> list[str]:
    """Why activations are backing off, with each reason given once."""
    going = (a for a in ledger.turns.in_flight.values() if a.parked is None)
    waits = (wait.on for activation in going for wait in activation.waits if not wait.over)
    return list(dict.fromkeys(on.reason for on in waits if isinstance(on, ForService)))


def _paused(ledger: Ledger) -> list[str]:
    policies = ledger.settings["policies"]
    return [
        seat.name
        for seat in ledger.seating.seat_list
        if seat.paused and seat.retired is None and seat.desk.closed is None
        if seat.offers or seat.starts or seat.desk.name in policies
    ]


def _awaited_members(ledger: Ledger) -> list[str]:
    if holders := dict.fromkeys(claim.seat.name for claim in ledger.claims.leased.values()):
        return list(holders)
    members = [s.name for s in ledger.seating.seat_list if s.outside and not s.retired]
    return members if members and (ledger.turns.in_flight or _stranded(ledger)) else []


def _stranded(ledger: Ledger) -> int:
    """How many entries somebody is meant to claim, and nobody holds."""
    bidders = ledger.seating.bidders
    wanted = (seq for seq in bidders if any(seat.desk.closed is None for seat in bidders[seq]))
    others = ledger.waits.referrals, ledger.orphans()
    return len({*chain(wanted, *others)} - ledger.claims.held.keys())


def _losses(ledger: Ledger) -> str:
    failed, abandoned = ledger.board.failed, ledger.turns.abandoned
    text = f"; {count(failed, 'entry')} failed for good" * bool(failed)
    return text + f"; {count(abandoned, 'activation')} given up" * bool(abandoned)
