"""hivespace: a runtime for agent teams, with one board, one scheduler and one journal.

The package is built in layers, and each imports only from those below it:

    cli                     the commands, written on the public API
    testing, report         exploration; the page that shows a run
    explain                 why things happened
    client                  a journal used without the team's code
    runtime                 clocks, threads and event loops
    work, tracing           where work runs; OpenTelemetry and logging
    journal                 where records are kept
    scheduler               who gets the floor: a state machine without I/O
    handlers                what a team's code touches
    ledger                  all that a hive knows, as a fold of changes
    board                   entries, and the indexes that find them
    format                  the typed changes, and the hash chain
    values                  values, and their JSON

The names below, and those in `hivespace.testing`, `hivespace.report` and `hivespace.cli`, are
public. Nothing else is.
"""

from typing import TYPE_CHECKING

from hivespace.board.fold import Fold
from hivespace.board.pattern import ANY, Pattern, match
from hivespace.client.fork import fork
from hivespace.client.history import History, read_journal
from hivespace.client.listing import delete_hive, list_approvals, list_hives
from hivespace.client.member import Lease, Member
from hivespace.client.plain import to_json
from hivespace.client.remote import Remote, connect
from hivespace.errors import (
    BadInput,
    ClaimError,
    Conflict,
    Diverged,
    HiveError,
    JournalDamaged,
    JournalError,
    JournalLocked,
    NoSuchHive,
    Refused,
    TurnError,
    WorkFailed,
)
from hivespace.explain.explanation import Explanation
from hivespace.explain.why import why
from hivespace.handlers.bid import Bid
from hivespace.handlers.hide import Hide
from hivespace.handlers.outside import Setup
from hivespace.handlers.policy import Close, Grant, Policy, Wait
from hivespace.handlers.turn import Turn
from hivespace.handlers.view import Status, View
from hivespace.ledger.activations import Failure, ParkedActivation
from hivespace.ledger.record import Record
from hivespace.runtime.cards import HiveInfo
from hivespace.runtime.inquiry import Progress
from hivespace.runtime.replay import replay, verify, would_park
from hivespace.runtime.state import HiveState
from hivespace.runtime.team import Team
from hivespace.runtime.updates import Update
from hivespace.scheduler.outcome import Outcome
from hivespace.values.approval import Approval, Proposal
from hivespace.values.entry import Entry
from hivespace.values.kinds import Raw
from hivespace.values.scrubbing import scrub
from hivespace.values.upgrade import Upgrade
from hivespace.work.running import emit, step

if TYPE_CHECKING:
    from hivespace.client.async_remote import AsyncRemote, open_remote
    from hivespace.client.hives import Hives, open_hives
    from hivespace.runtime.hive import Hive
    from hivespace.runtime.lone import open_hive
else:

    def __getattr__(name: str) -> object:
        # Only these need anyio and its threads. A simulation or a reader never loads them.
        if name in ("Hive", "open_hive"):
            from hivespace.runtime import lone as module
        elif name in ("Hives", "open_hives"):
            from hivespace.client import hives as module
        elif name in ("AsyncRemote", "open_remote"):
            from hivespace.client import async_remote as module
        else:
            raise AttributeError(f"module 'hivespace' has no attribute {name!r}")
        return getattr(module, name)


__all__ = [
    "ANY",
    "Approval",
    "AsyncRemote",
    "BadInput",
    "Bid",
    "ClaimError",
    "Close",
    "Conflict",
    "Diverged",
    "Entry",
    "Explanation",
    "Failure",
    "Fold",
    "Grant",
    "Hide",
    "History",
    "Hive",
    "HiveError",
    "HiveInfo",
    "HiveState",
    "Hives",
    "JournalDamaged",
    "JournalError",
    "JournalLocked",
    "Lease",
    "Member",
    "NoSuchHive",
    "Outcome",
    "ParkedActivation",
    "Pattern",
    "Policy",
    "Progress",
    "Proposal",
    "Raw",
    "Record",
    "Refused",
    "Remote",
    "Setup",
    "Status",
    "Team",
    "Turn",
    "TurnError",
    "Update",
    "Upgrade",
    "View",
    "Wait",
    "WorkFailed",
    "connect",
    "delete_hive",
    "emit",
    "fork",
    "list_approvals",
    "list_hives",
    "match",
    "open_hive",
    "open_hives",
    "open_remote",
    "read_journal",
    "replay",
    "scrub",
    "step",
    "to_json",
    "verify",
    "why",
    "would_park",
]
