"""Facts, which have two times: when they were true, and when the board learnt of them."""

import math
from typing import Any

import attrs

from hivespace import BadInput, Entry, View, match
from hivespace_policies.conversation.values import value_of


@attrs.frozen
class Fact:
    """`text` holds of `subject` from `valid_from` up to, not including, `valid_to`.

    The two are numbers on any clock that the team agrees on, and None is no bound. To correct a
    fact, post another with `supersedes=`.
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
    """The facts, on any desk, that were true at one time as the board had it at another.

    `known_at` is a time on the hive's clock, or an entry; the default is now. A fact that had
    been superseded by then is left out.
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
