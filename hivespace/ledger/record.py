"""A record as callers see it: one turn, or one thing that happened between turns."""

from typing import Any

import attrs

from hivespace.format import changes as c
from hivespace.format.body import Body, parse
from hivespace.format.chain import StoredRecord, note_of
from hivespace.format.waits import GotEntries
from hivespace.format.wording import narrate
from hivespace.ledger.ledger import Ledger
from hivespace.values.entry import Entry
from hivespace.values.money import BILLION

# Bookkeeping that a reader of a log takes for granted.
_QUIET = (
    *(c.BidMade, c.BidFell, c.CaughtUp, c.StateKept),
    *(c.Started, c.Resumed, c.Finished, c.Missed, c.Referred),
    *(c.Patched, c.Scheduled, c.Unthrottled, c.BackoffEnded),
)


@attrs.frozen
class Record:
    """A record of a journal holds a turn, or something that happened between turns."""

    position: int
    """Its number in the journal."""
    time: float
    """When it was made, in seconds on the hive's clock."""
    turn: int | None
    """The turn's number. It is `None` for a post from outside, a result, a timeout and the like."""
    actor: str | None
    """The actor whose turn it was."""
    activation: int | None
    """The number of the activation's first turn."""
    desk: str | None
    """The desk at which that actor sits."""
    trigger: tuple[int, ...]
    """The entries that woke the actor. It is empty on an activation's later turns."""
    score: float | None
    """The winning bid."""
    reason: str
    """What the desk's policy said of its grant."""
    cue: Any
    """What the policy told the handler."""
    posts: tuple[Entry[Any], ...]
    """The entries that were posted."""
    tokens: int
    """The tokens that the turn spent."""
    error: str | None
    """What went wrong, if the turn failed."""
    effects: tuple[str, ...]
    """What happened, in words for people. The wording may change."""
    cost: float = 0
    """The US dollars that the turn spent."""


def record_of(row: StoredRecord, ledger: Ledger) -> Record:
    """`ledger` has folded the row, and perhaps later ones."""
    body, kinds = parse(row), ledger.board.kinds
    posts = tuple(x.entry(kinds, body.time) for x in body.cause if isinstance(x, c.Posted))
    head = body.turn
    actor, activation = (head.actor, head.activation) if head else _subject(body, ledger)
    start = head if isinstance(head, c.Started) else None
    terms = start.terms if start else None
    seat = ledger.seating.seats.get(actor or "")
    blamed = (x.error for x in body.changes if isinstance(x, c.Aborted | c.Faulted))
    error = next(filter(None, blamed), None)
    if error and (notes := note_of(row)):
        error = f"{error}: {notes[0][0]}"
    return Record(
        row[0],
        body.time / 1e6,
        head.turn if head else None,
        actor,
        activation,
        terms["desk"] if terms else seat.desk.name if seat else None,
        tuple(start.entries) if start else (),
        start.score if start else None,
        terms.get("reason", "") if terms else "",
        kinds.untag(terms.get("cue")) if terms else None,
        posts,
        sum(x.tokens for x in body.cause if isinstance(x, c.Spent)),
        error,
        tuple(map(narrate, _told(body))),
        sum(x.cost for x in body.cause if isinstance(x, c.Spent)) / BILLION,
    )


def _subject(body: Body, ledger: Ledger) -> tuple[str | None, int | None]:
    """Whom a record that is no turn is about, and which activation."""
    for change in body.cause:
        match change:
            case c.Posted(author=author):
                return author, None
            case c.Worked(which) | c.Woken(which) | c.Aborted(which) | c.Rearmed(which):
                return ledger.turns.actor_of(which), which
            case c.Stepped(which) | c.WorkRestarted(which) | c.Parked(which) | c.Unparked(which):
                return ledger.turns.actor_of(which), which
            case c.Cancelled(by=by) | c.Retried(by=by) | c.Prioritized(by=by) | c.Paused(by=by):
                return by, None
            case c.Restarted(which, by):
                return by, which
    return None, None


def _told(body: Body) -> list[c.Change]:
    told = [x for x in body.cause if not isinstance(x, _QUIET) and not _plain_wake(x)]
    notable = c.ReferralRefused, c.Faulted, c.Failed, c.CarriedAlong
    return [*told, *(x for x in body.consequences if isinstance(x, notable))]


def _plain_wake(change: c.Change) -> bool:
    return isinstance(change, c.Woken) and isinstance(change.result, GotEntries | None)
