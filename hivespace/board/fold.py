"""Folds: a value derived from the board, kept current one entry at a time."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import attrs

from hivespace.board.pattern import Pattern, patterns_of
from hivespace.errors import BadInput
from hivespace.values.entry import Entry
from hivespace.values.functions import check_functions

S = TypeVar("S")


@attrs.frozen(eq=False)
class Fold(Generic[S]):
    """Keeps a value up to date over the committed entries that match a pattern, on every desk.

    Create it once, and read it with `view.fold`. Each entry is reduced once in a hive, so reading
    it again costs nothing more. Readers share the value and must not change it. A value that is
    updated in place goes on changing, so a handler reads it again after an `await`.

    Args:
        initial: A function that makes the first value, such as `list`.
        reducer: A pure function of the value and an entry, which returns the next value. It may
            update the value in place and return it.
        private: Whether to include the entries that have an audience. Any actor may read a fold, so
            whoever shows such a value to an actor must check `view.sees`.

    Raises:
        BadInput: if `initial` or `reducer` is not a plain function.
    """

    patterns: tuple[Pattern[Any], ...] = attrs.field(converter=patterns_of, alias="pattern")
    initial: Callable[[], S]
    reducer: Callable[[S, Entry[Any]], S]
    private: bool = False

    def __attrs_post_init__(self) -> None:
        if not callable(self.initial) or not callable(self.reducer):
            raise BadInput(
                "a Fold takes a pattern, a function that makes the first value (such as `list` or "
                "`lambda: 0`), and a function of the value and an entry that returns the next"
            )
        check_functions(initial=self.initial, reducer=self.reducer)
