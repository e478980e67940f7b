"""The one place where a free choice is made."""

from collections.abc import Callable
from typing import NamedTuple

_MASK = 2**64 - 1
# Whose move it is, down to the copy, and which of theirs: a wait's place, or less than 0.
Label = tuple[str, int, int]


def mix(seed: int, number: int) -> int:
    """SplitMix64's scrambler: unrelated outputs for neighbouring inputs, in any process."""
    z = (seed * 0xD6E8FEB86659FD93 + number * 0x9E3779B97F4A7C15 + 1) & _MASK
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9 & _MASK
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB & _MASK
    return z ^ (z >> 31)


class Act(NamedTuple):
    """A move from outside the team, which an explorer makes in a person's place."""

    label: Label
    make: Callable[[], object]  # it seals its own record


class Chooser:
    """Settles ties from the seed and the journal position, so it has no state to save.

    Exploration subclasses it. When `wide` is set, the arbiter offers every move that real timing
    could make next, where it would otherwise offer only exact ties.
    """

    wide = False
    any_bidder = False
    acts: Callable[[], list[Act]] = staticmethod(list)

    def tie(self, count: int, seed: int, position: int) -> int:
        return mix(seed, position) % count

    def move(self, options: list[Label]) -> int:
        """Pick among moves. Asked only when `wide`."""
        raise NotImplementedError

    def fault(self, possible: tuple[str, ...]) -> str | None:
        """Which of the faults that could happen here does, if any."""
        return None
