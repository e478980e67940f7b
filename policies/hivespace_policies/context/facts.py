"""Facts, which have two times: when they were true, and when the board learnt of them."""

import math
from typing import Any

import attrs

from hivespace import BadInput, Entry, View, match
from hivespace_policies.conversation.values import value_of


@attrs.frozen
class Fact:
    """A statement, `text`, that is true of `subject` for a span of time.

    It holds from `valid_from` up to, but not including, `valid_to`. These are numbers on any clock
    that the team agrees on, and `None` means no bound. To correct a fact, post another with
    `supersedes=`.

    Raises:
        BadInput: if a time is not a number, or `valid_to` is not later than `valid_from`.
    """

    subject: str
    text: str
    valid_from: float | None = None
    valid_to: float | None = None

    def __attrs_post_init__(self) -> None:
        start, end = self._bounds()
        if not (isinstance(start, int | float) and isinstance(end, int | float) and start < end):
            raise BadInput(
                f"a fact is valid from one number to a larger one, not {start!r} to {end!r}"
            )

    def _bounds(self) -> tuple[float, float]:
        start, end = self.valid_from, self.valid_to
        return -math.inf if start is None else start, math.inf if end is None else end

    def _holds_at(self, time: float) -> bool:
        start, end = self._bounds()
        return start <= time < end


def facts(
    view: View,
    subject: str | None = None,
    *,
    true_at: float | None = None,
    known_at: float | Entry[Any] | None = None,
) -> list[Entry[Fact]]:
    """Returns the entries of the facts on any desk, leaving out those that have been superseded.

    Args:
        true_at: Keeps only the facts that were true at this time, on the facts' own clock.
        known_at: Answers as the board stood at this entry, or at this time on the hive's clock. The
            default is the present.
    """

    def known(entry: Entry[Any] | None) -> bool:
        if entry is None or known_at is None:
            return entry is not None
        return entry.seq <= known_at.seq if isinstance(known_at, Entry) else entry.time <= known_at

    about = match(Fact) if subject is None else match(Fact, subject=subject)
    return [
        entry
        for entry in view.observe([about.at(desk=desk) for desk in view.desks])
        if known(entry)
        and isinstance(value_of(entry), Fact)
        and (true_at is None or entry.value._holds_at(true_at))
        and not known(view.entry(view.status(entry).superseded_by))
    ]
