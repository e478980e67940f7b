"""Activations, and what they hold and wait for.

The life of an activation:

    state    event                                     next
    -------  ----------------------------------------  ------------------------------------------
             start: a desk grants the floor            floor
    floor    the handler returns                       done: what it holds is consumed
    floor    the handler awaits                        away: the turn commits, claims are kept
    floor    the handler raises                        aborted: the turn is discarded
    away     its last wait ends                        ready
    ready    resume: it gets the floor again           floor
    away     work or a sleep outlives the lease        aborted
    away,    the question that it answers is           aborted, at no cost
    ready    withdrawn, or an operator retries it

The life of a claim: it is taken with a fresh fencing number, and ends when the entry is consumed,
released, failed or withdrawn. An abort releases it and counts an attempt. A holder in another
process has no activation; its claim has a deadline, which it renews.
"""

from typing import Any

import attrs

from hivespace.scheduler.seat import Seat


@attrs.define(eq=False)
class Activation:
    id: int  # the number of its first turn
    seat: Seat
    copy: int
    entries: list[int]  # what woke it
    score: float | None  # None for a start, and for a call that no bid asked for
    attempt: int
    position: int  # the record of its first turn
    turn: int  # its latest
    claimed: bool = False
    starting: bool = False
    hops: int = 0
    holds: dict[int, None] = attrs.Factory(dict)
    waits: list["Pending"] = attrs.Factory(list)
    pending: int = 0


@attrs.define(eq=False)
class Pending:
    """One thing that an activation left the floor for."""

    activation: Activation
    index: int
    order: int
    kind: str  # work, sleep, refer, approve, observe or claim
    detail: Any
    takes: int | None  # microseconds to its natural end, where that is known
    timeout: int | None
    due: int | None = None
    on_due: str = "done"  # or timeout, or lease
    result: Any = None  # [how, payload]
    trace: str = ""
    since: int = 0  # when its timer was set
    over: bool = False

    def arm(self, now: int) -> None:
        """Set its one timer: the natural end, the timeout or the lease, whichever is first."""
        delay, self.on_due, self.since = self.takes, "done", now
        if self.timeout is not None and (delay is None or self.timeout < delay):
            delay, self.on_due = self.timeout, "timeout"
        lease = self.activation.seat.spec.get("lease")
        if (
            lease is not None
            and self.kind in ("work", "sleep")
            and (delay is None or lease < delay)
        ):
            delay, self.on_due = lease, "lease"
        self.due = None if delay is None else now + delay

    def describe(self) -> str:
        return describe_wait(self.kind, self.detail, self.takes)


def describe_wait(kind: str, detail: Any, takes: int | None) -> str:
    if kind == "work":
        return f"work {detail[0]}"
    if kind == "sleep":
        return f"a sleep of {(takes or 0) / 1e6:g} s"
    if kind == "refer":
        return f"an answer from {detail[1]}" + (f" to entry {detail[0]}" if detail[0] else "")
    if kind == "approve":
        return f"approval of entry {detail[0]} by {detail[1] or 'a person'}"
    return f"{'a claim on' if kind == 'claim' else 'an entry that matches'} {detail}"


@attrs.define(eq=False)
class Claim:
    seq: int
    seat: Seat
    activation: Activation | None
    fence: int
    due: int | None = None
    over: bool = False


@attrs.define(eq=False)
class Referral:
    home: str  # the desk that the answer goes to
    hops: int
    expect: str | None
    wait: Pending | None = None  # None when the asker is in another process


@attrs.frozen
class Failure:
    """One attempt that went wrong."""

    turn: int
    actor: str
    entry: int | None
    attempt: int
    error: str
    """The exception's class name, or `LeaseExpired`."""
    message: str
    traceback: str

    def __str__(self) -> str:
        on = f" on entry {self.entry}" if self.entry else ""
        return (
            f"turn {self.turn}: {self.actor}{on}, attempt {self.attempt}: "
            f"{self.error}: {self.message}"
        )
