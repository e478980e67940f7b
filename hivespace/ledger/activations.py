"""An activation, what it waits for, and the table of its life.

An activation begins on the floor. It ends there if its handler returns, and anywhere if it is
aborted: its handler raised, its lease ran out, or somebody called it off.
"""

from typing import Any, Literal

import attrs

from hivespace.format.waits import Awaited, ForTime, ForWork, Result
from hivespace.format.wording import describe_wait
from hivespace.ledger.seats import Seat
from hivespace.text import listing

Phase = Literal["on the floor", "waiting", "ready", "over"]
Event = Literal["wait", "wake", "resume", "finish", "abort"]

LIFE: dict[Event, dict[Phase, Phase]] = {
    # The handler awaits: the turn commits, and the claims are kept. A gather waits several times.
    "wait": {"on the floor": "waiting", "waiting": "waiting"},
    # Its last wait ends.
    "wake": {"waiting": "ready"},
    "resume": {"ready": "on the floor"},
    # The handler returns, and what it holds is consumed.
    "finish": {"on the floor": "over"},
    "abort": {"on the floor": "over", "waiting": "over", "ready": "over"},
}


@attrs.define(eq=False)
class Activation:
    id: int  # the number of its first turn
    seat: Seat
    copy: int
    entries: list[int]  # what woke it
    score: float | None  # None for a start, and for a call that no bid asked for
    positions: list[int]  # the record of each of its turns
    turn: int  # its latest
    starting: bool
    holds: dict[int, None]
    waits: list["PendingWait"]  # those that it last left the floor for
    phase: Phase = "on the floor"
    attempt: int = 1
    claimed: bool = False  # whether it was woken to claim
    hops: int = 0
    pending: int = 0  # how many of its waits are not over
    parked: str | None = None  # why the team's code cannot take it on
    recorded: dict[str, int] | None = None  # how often each work, step or approval has come back
    # For each later turn, up to a limit: what it held, and each wait's result or `worked_at`.
    earlier: tuple[tuple[tuple[int, ...], list[Result | int | None]], ...] = ()

    def note_recorded(self, what: str) -> None:
        if self.recorded is None:
            self.recorded = {}
        self.recorded[what] = self.recorded.get(what, 0) + 1

    def describe_recorded(self) -> list[str]:
        """What would be done again, if it started afresh."""
        times = (self.recorded or {}).items()
        return [what + (f" ({count:,} times)" if count > 1 else "") for what, count in times]

    def move(self, event: Event) -> None:
        phase = LIFE[event].get(self.phase)
        assert phase is not None, f"activation {self.id} is {self.phase}, which rules out {event}"
        self.phase = phase


@attrs.define(eq=False)
class PendingWait:
    """One thing that an activation left the floor for."""

    activation: Activation
    index: int
    order: int  # among all the hive's waits
    on: Awaited
    takes: int | None  # microseconds to its natural end, where that is known
    timeout: int | None
    due: int | None = None
    on_due: Literal["done", "timeout", "lease"] = "done"
    result: Result | None = None
    worked_at: int = 0  # the record that has the result, if work gave it
    trace: str = ""
    since: int = 0  # when its timer was set
    over: bool = False
    frozen_due: int | None = None  # its timer, while its activation is parked
    steps: dict[str, Any] | None = None  # the checkpoints of its work
    restarted: bool = False
    crashes: int = 0  # how many have cut its work off
    alone: int = 0  # how often its work has been started alone, and not been seen to survive

    def arm(self, now: int) -> None:
        """Set its one timer: the natural end, the timeout or the lease, whichever is first."""
        delay, self.on_due, self.since = self.takes, "done", now
        if self.timeout is not None and (delay is None or self.timeout < delay):
            delay, self.on_due = self.timeout, "timeout"
        lease = self.activation.seat.spec.get("lease")
        if lease is not None and isinstance(self.on, ForWork | ForTime):
            if delay is None or lease < delay:
                delay, self.on_due = lease, "lease"
        self.due = None if delay is None else now + delay

    def describe(self) -> str:
        return describe_wait(self.on, self.takes)


@attrs.frozen
class ParkedActivation:
    """Describes an activation that the team's changed code cannot take on from where it is."""

    activation: int
    """The number of its first turn."""
    actor: str
    """The name of its actor."""
    entries: tuple[int, ...]
    """The numbers of the entries that woke it."""
    difference: str
    """The first way in which the code departs from the journal, in words."""
    work: tuple[str, ...]
    """The recorded work, which would be repeated if it were started afresh."""

    def __str__(self) -> str:
        on = f" on entry {listing(map(str, self.entries), 8)}" if self.entries else ""
        return f"activation {self.activation} of {self.actor}{on} is parked: {self.difference}"


def parked_activation(activation: Activation, why: str) -> ParkedActivation:
    name, recorded = activation.seat.name, tuple(activation.describe_recorded())
    return ParkedActivation(activation.id, name, tuple(activation.entries), why, recorded)


@attrs.frozen
class Failure:
    """Describes one attempt that went wrong.

    It has the `turn`, the `actor`, the number of the `entry` that woke the actor, and which
    `attempt` it was. `error` is the exception's class name, or `LeaseExpired`; `message` and
    `traceback` are its text.
    """

    turn: int
    actor: str
    entry: int | None
    attempt: int
    error: str
    message: str
    traceback: str

    def __str__(self) -> str:
        on = f" on entry {self.entry}" if self.entry else ""
        return (
            f"turn {self.turn}: {self.actor}{on}, attempt {self.attempt}: "
            f"{self.error}: {self.message}"
        )
