"""Hypothesis strategies, so that `@given` shrinks a team's input and its schedule together."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from hivespace.testing.schedule import FAULTS, OPERATIONS, Faults, Schedule
from hivespace.text import one_of

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


def schedules(
    *, faults: Iterable[str] | bool = (), any_bidder: bool = False, length: int = 50, most: int = 2
) -> "SearchStrategy[Schedule]":
    """Returns a Hypothesis strategy that makes schedules for `explore(schedule=...)`.

    Args:
        faults: The names of the fields of `Faults` that may happen. `True` means all of them except
            `cancel` and `retry`.
        any_bidder: Lets lower bids win too.
        length: How many of a run's first choices the schedule steers.
        most: How many faults one run may have.

    Raises:
        BadInput: if `faults` names an unknown fault.
    """
    from hypothesis import strategies as st

    names = FAULTS if faults is True else faults or ()
    named = [one_of(name, FAULTS + OPERATIONS, "fault") for name in names]
    aimed = [f"{name} {target}" for name in named if name in OPERATIONS for target in range(3)]
    named = [name for name in named if name in FAULTS] + aimed
    places = st.dictionaries(
        st.integers(0, length), st.sampled_from(named or FAULTS), max_size=most * bool(named)
    )
    return st.builds(
        Schedule,
        seed=st.just(0),
        any_bidder=st.just(any_bidder),
        moves=st.lists(st.integers(0, 11), max_size=length).map(tuple),
        faults=places.map(lambda found: tuple(sorted(found.items()))),
    )


def fault_rates(*, most: int = 2) -> "SearchStrategy[Faults]":
    """Returns a Hypothesis strategy that makes `Faults` for `explore(faults=...)`.

    Each fault is often switched off, which exposes the others. `cancel` and `retry` are always off.
    One run has at most `most` faults.
    """
    from hypothesis import strategies as st

    rate = st.sampled_from([0, 0.02, 0.1, 0.5])
    return st.builds(Faults, **dict.fromkeys(FAULTS, rate), most=st.just(most))
