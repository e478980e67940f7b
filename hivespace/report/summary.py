"""What holds of a run as a whole. Unlike an event, a summary is replaced by the next."""

from hivespace.client.history import History
from hivespace.ledger.ledger import Ledger
from hivespace.report.events import Event
from hivespace.runtime.state import HiveState
from hivespace.scheduler.outcome import Outcome

_TOLD = ("ok", "reason", "detail", "elapsed", "tokens", "cost", "digest", "blockers")


def summary_of(ledger: Ledger, outcome: Outcome) -> Event:
    """`ledger` stands at the outcome's last record."""
    settings, waits = ledger.settings, ledger.waits
    return {
        **{name: getattr(outcome, name) for name in _TOLD},
        "unfinished": [entry.seq for entry in outcome.unfinished],
        "approvals": [{"entry": seq, "approver": waits.approver(seq)} for seq in waits.approvals],
        "parked": [
            {"turn": activation.id, "actor": activation.seat.name, "why": activation.parked}
            for activation in ledger.turns.parked.values()
        ],
        "seed": str(settings["seed"]),
        "began": None if settings["simulate"] else ledger.began / 1e6,
        "levels": settings["levels"],
        "desks": [
            {"name": name, "policy": settings["policies"].get(name)}
            for name in ledger.seating.desks
        ],
        "actors": [
            {"name": s.name, "desk": s.desk.name, "paused": s.paused, "gone": bool(s.retired)}
            for s in ledger.seating.seat_list
        ],
    }


def state_event(history: History, state: HiveState) -> Event:
    """`ended` is whether the latest run's outcome is still the last word."""
    ledger = history._ledger
    return {
        "name": state.name,
        "detail": state.detail,
        "ended": bool(state.reason),
        "sound": not (ledger.board.failed or ledger.turns.abandoned),
    }
