"""What an operator can do to a hive. Each is journaled with who asked, and harmless if repeated.

Each method takes and gives JSON data, so that it can also come through the inbox.
"""

from hivespace.board.lifecycle import BLOCKED, CLAIMED, FAILED, OPEN
from hivespace.errors import BadInput, Conflict
from hivespace.format import changes as c
from hivespace.handlers.draft import cancellation
from hivespace.handlers.view import View
from hivespace.ledger.ledger import Ledger
from hivespace.scheduler.recorder import Recorder
from hivespace.scheduler.roster import Roster
from hivespace.scheduler.settler import Settler
from hivespace.text import listing, one_of
from hivespace.values.limits import checked_name, finite, whole

OPERATIONS = ("cancel", "retry", "prioritize", "pause", "unpause", "restart")


class Operations:
    def __init__(
        self, ledger: Ledger, recorder: Recorder, settler: Settler, roster: Roster
    ) -> None:
        self._ledger = ledger
        self._recorder = recorder
        self._settler = settler
        self._roster = roster

    def cancel(self, by: str, seq: int, reason: str) -> bool:
        seq, by = self._entry(seq), self._person(by)
        change = cancellation(View(self._ledger), seq, by, reason, failed_too=True)
        return change is not None and self._commit(change)

    def retry(self, by: str, seqs: list[int], failed: bool) -> list[int]:
        """Gives the entries that have another life, or another observation."""
        ledger, board, by = self._ledger, self._ledger.board, self._person(by)
        seats, lost = ledger.seating.seat_list, ledger.waits.lost
        named = {self._entry(seq) for seq in seqs}
        given_up = {key: at[1] for seat in seats for key, at in seat.given_up.items()}
        wanted = {s for s in named if s in given_up or board.states[s] == FAILED}
        wanted |= named & board.cancelled.keys()
        for seq in sorted(wanted):
            if seq in board.rejected:
                raise BadInput(f"entry {seq} never fitted its class; post it again, corrected")
            if seq in lost:
                asker = f"; retry entry {lost[seq]}, which asked it" * bool(lost[seq])
                raise BadInput(f"entry {seq} is a question whose asker no longer waits{asker}")
        if failed:
            roots = (
                s for s in board.reasons if board.states[s] == FAILED and s not in board.doomed
            )
            wanted |= {seq for seq in roots if seq not in board.rejected}
            wanted |= {key for key, was_failure in given_up.items() if was_failure and key > 0}
        revived = board.fell_with(sorted(seq for seq in wanted if seq not in lost))
        for seq in sorted(named & wanted):
            if (dead := board.dead_before(seq)) and not revived.keys() >= set(dead):
                raise BadInput(
                    f"entry {seq} comes after entry {listing(map(str, dead))}, which has failed or "
                    "was cancelled; retry that, and what fell with it comes back too"
                )
        starts = failed and any(key < 0 for key in given_up)
        if not (wanted or starts):
            return []
        self._commit(c.Retried(sorted(wanted), by, int(starts)))
        back = {seq for seq in revived if board.states[seq] in (BLOCKED, OPEN, CLAIMED)}
        return sorted(back | (wanted & given_up.keys()))

    def prioritize(self, by: str, seq: int, priority: float) -> bool:
        board, by, priority = self._ledger.board, self._person(by), finite(priority, "a priority")
        live = board.states[self._entry(seq)] in (BLOCKED, OPEN, CLAIMED)
        changes = live and board.entry(seq).priority != priority
        return changes and self._commit(c.Prioritized(seq, priority, by))

    def pause(self, by: str, actor: str) -> bool:
        return self._set_paused(self._person(by), actor, True)

    def unpause(self, by: str, actor: str) -> bool:
        return self._set_paused(self._person(by), actor, False)

    def restart(self, by: str, which: int, repeat_work: bool) -> bool:
        """Call off the activation that has the turn `which`, so that it starts afresh."""
        turns, by = self._ledger.turns, self._person(by)
        if whole(which, "an activation's number", 1) > turns.count:
            raise BadInput(f"there is no activation {which}; the journal has {turns.count} turns")
        owners = (a for a in turns.in_flight.values() if turns.positions[which] in a.positions)
        if (activation := next(owners, None)) is None:
            return False
        if activation.recorded and not repeat_work:
            raise Conflict(
                f"starting activation {which} of {activation.seat.name} afresh would repeat "
                f"{listing(activation.describe_recorded())}. Nothing was changed; pass "
                "repeat_work=True (--repeat-work) if that is harmless"
            )
        self._roster.migrate()
        self._recorder.emit(c.Restarted(activation.id, by))
        self._recorder.call_off(activation)
        return self._settler.settle_any()

    def _set_paused(self, by: str, actor: str, paused: bool) -> bool:
        seats = self._ledger.seating.seats
        changes = seats[one_of(actor, seats, "actor")].paused != paused
        return changes and self._commit(c.Paused(actor, int(paused), by))

    def _person(self, by: str) -> str:
        if (name := checked_name(by, "by")) in self._ledger.seating.seats:
            raise BadInput(f"{name} is an agent; give a person's name")
        return name

    def _entry(self, seq: int) -> int:
        if not 1 <= whole(seq, "an entry's number", 0) <= self._ledger.board.size:
            raise BadInput(f"there is no entry {seq}; the board has {self._ledger.board.size:,}")
        return seq

    def _commit(self, change: c.Change) -> bool:
        self._roster.migrate()
        self._recorder.emit(change)
        return self._settler.settle_any()
