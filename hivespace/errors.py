"""Every exception that hivespace raises on purpose."""

from typing import Literal

RefusalReason = Literal[
    "unknown_desk",
    "no_answerer",
    "hop_limit",
    "cycle",
    "timeout",
    "failed",
    "no_reply",
    "cancelled",
    "budget",
    "stopped",
]
ClaimReason = Literal["unknown", "foreign", "expired"]


class HiveError(Exception):
    """All of hivespace's own errors derive from this one."""


class BadInput(HiveError, ValueError):
    """A value, name, file or setting cannot be used. Nothing was changed. It is a `ValueError`."""


class Conflict(BadInput):
    """Somebody got there first: the key is taken, or the entry is superseded or answered."""


class ClaimError(BadInput):
    """The caller does not hold the claim that it tried to use.

    Its `reason` is `unknown` if there is no such claim, `foreign` if another holds it, and
    `expired` if the caller's lease ran out or the entry was cancelled.
    """

    def __init__(self, reason: ClaimReason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class TurnError(HiveError):
    """A handler broke [the one rule](../teams.md#the-one-rule).

    Trying again cannot help, so the entry is not retried.
    """


class WorkFailed(HiveError):
    """The function given to `turn.work` raised.

    Only the exception's class name (`error`) and text (`message`) cross the journal, so a
    handler sees the same thing live, resumed and replayed.
    """

    def __init__(self, error: str, message: str) -> None:
        super().__init__(f"{error}: {message}")
        self.error = error
        self.message = message


class Refused(HiveError):
    """A referral or an `ask` brought no answer.

    Its `reason` is one of those for [a referral](../teams.md#referrals) or for [a
    question](../service.md#asking).
    """

    def __init__(self, reason: RefusalReason, detail: str) -> None:
        super().__init__(f"{reason}: {detail}")
        self.reason = reason


class JournalError(HiveError):
    """The journal cannot be read or written."""


class JournalDamaged(JournalError):
    """The record at `position` is missing, or does not match its hash."""

    def __init__(self, position: int, message: str) -> None:
        super().__init__(message)
        self.position = position


class NoSuchHive(JournalError):
    """No hive has that name, or it has been deleted."""


class JournalLocked(JournalError):
    """Another process is the journal's writer."""


class Diverged(HiveError):
    """The team's code does not do what the journal recorded.

    It has the `turn` and the `actor`, and says in words what was `recorded` and what it `got`.
    """

    def __init__(
        self, *, turn: int, actor: str | None, recorded: str, got: str, advice: str = ""
    ) -> None:
        who = f", actor {actor!r}" if actor else ""
        super().__init__(
            f"diverged at turn {turn}{who}\n  recorded: {recorded}\n  got:      {got}"
            + (f"\n{advice}" if advice else "")
        )
        self.turn = turn
        self.actor = actor
        self.recorded = recorded
        self.got = got
