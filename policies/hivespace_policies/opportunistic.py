"""Opportunistic scheduling, after HEARSAY-II: work next on whatever promises the most.

A hypothesis is an entry with a level and a credibility that covers some places of the problem.
Those that share a place on one level are rivals, and all of them stay on the board.

A rating can only fall as the board fills, and the scheduler asks for a bid again before it grants
it. So the best bid is always up to date, though no turn rates more than the few at the top.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import fmean
from typing import Any, Generic, TypeVar

from hivespace import BadInput, Bid, Close, Entry, Fold, Grant, View, Wait

__all__ = ["Opportunistic", "combined"]

T = TypeVar("T")
# The greatest credibility on each desk and level: at each place, and under `_ANYWHERE`.
Leaders = dict[tuple[str, str, Hashable], float]
_ANYWHERE = object()


def combined(support: Iterable[Entry[Any] | float]) -> float:
    """Returns the credibility of a hypothesis that needs all of `support`: their geometric mean.

    Unlike a product, this does not mark a hypothesis down for covering more. Unlike an average, it
    lets one part with no credibility sink the whole.

    Args:
        support: Entries, or their credibilities.

    Raises:
        BadInput: if `support` is empty, or a credibility is not between 0 and 1.
    """
    parts = [part.credibility if isinstance(part, Entry) else part for part in support]
    if not parts or not all(0 <= part <= 1 for part in parts):
        raise BadInput(f"support is one or more credibilities from 0 to 1, not {parts!r:.80}")
    return math.exp(fmean(map(math.log, parts))) if all(parts) else 0.0


class Opportunistic(Generic[T]):
    """A policy that works next on the most promising hypothesis, as HEARSAY-II did.

    A hypothesis is an entry with a level and a `credibility`. Set this object as a desk's policy,
    and give each actor there a `bid=` from its `bid` method.

    Args:
        hypothesis: The class of the hypotheses' values.
        places: A function that returns the places of the problem that a value covers. Hypotheses
            that share a place on one level are rivals.
        accept: The desk closes once a hypothesis on the team's top level has this credibility. By
            default it works until nothing is left to do.
    """

    def __init__(
        self,
        hypothesis: type[T],
        places: Callable[[T], Iterable[Hashable]],
        *,
        accept: float | None = None,
    ) -> None:
        self._places, self._accept = places, accept
        self._leaders: Fold[Leaders] = Fold(hypothesis, dict, self._add)

    def bid(
        self, *, effect: float | Callable[[T], float] = 1, cost: float = 1
    ) -> Callable[[View, Entry[T]], Bid]:
        """Returns a function for an actor's `bid=`, which rates a hypothesis by its promise.

        The bid is `credibility * effect * openness / cost`. Openness is 1 where the hypothesis
        leads its rivals. It falls when a rival is better, or when a credible hypothesis on a higher
        level already explains the place.

        Args:
            effect: How much the actor's work would gain, as a number or a function of the value.
            cost: The relative effort of the actor's work, in any unit.

        Raises:
            BadInput: if `cost` is not above 0.
        """
        if not cost > 0:
            raise BadInput(f"cost must be above 0, not {cost!r}")

        def rate(view: View, entry: Entry[T]) -> Bid:
            gain = effect(entry.value) if callable(effect) else effect
            openness = self._openness(view, entry)
            return Bid(
                round(entry.credibility * gain * openness / cost, 9),
                f"credibility {entry.credibility:.2f}, effect {gain:g}, openness {openness:.2f}",
            )

        return rate

    def decide(self, view: View, bids: Sequence[Bid], state: Any) -> Grant | Wait | Close:
        """Wiring: Closes the desk if a hypothesis is accepted, or else grants the best bid."""
        top = view.levels[-1]
        best = view.fold(self._leaders).get((view.desk, top, _ANYWHERE))
        if self._accept is not None and best is not None and best >= self._accept:
            return Close(f"a {top} has a credibility of {best:.2f}")
        return Grant(bids[0], reason=bids[0].reason) if bids else Wait()

    def _openness(self, view: View, entry: Entry[T]) -> float:
        leaders, levels = view.fold(self._leaders), view.levels
        above = levels[levels.index(entry.level) + 1 :]
        shares = []
        for place in self._places(entry.value):
            rival = leaders.get((entry.desk, entry.level, place), 0)
            explained = max((leaders.get((entry.desk, up, place), 0) for up in above), default=0)
            lead = entry.credibility / rival if rival > max(0, entry.credibility) else 1
            shares.append(lead * max(0, 1 - explained))
        return fmean(shares) if shares else 1

    def _add(self, leaders: Leaders, entry: Entry[T]) -> Leaders:
        for place in (_ANYWHERE, *self._places(entry.value)):
            key = entry.desk, entry.level, place
            leaders[key] = max(leaders.get(key, 0), entry.credibility)
        return leaders
