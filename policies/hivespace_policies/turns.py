"""The plain ways to share a desk's floor among those who bid."""

from collections.abc import Sequence

import attrs

from hivespace import Bid, Grant, View, Wait

__all__ = ["HighestBid", "RoundRobin", "SeededRandom"]


@attrs.frozen
class HighestBid:
    """A policy that picks the highest bid, then the longest-waiting actor, then the oldest entry.

    A desk with no policy does the same. This policy also refuses bids below `reserve`, if given.
    """

    reserve: float | None = None

    def decide(self, view: View, bids: Sequence[Bid], state: None) -> Grant | Wait:
        """Wiring: Grants the best bid, unless it is below the reserve."""
        if not bids or (self.reserve is not None and bids[0].score < self.reserve):
            return Wait()
        return Grant(bids[0], reason="its bid was the highest")


@attrs.frozen
class RoundRobin:
    """A policy that serves the bidders in the order in which they were added, whatever they bid.

    An actor that has no bid is passed over.
    """

    def decide(self, view: View, bids: Sequence[Bid], state: str | None) -> Grant | Wait:
        """Wiring: Grants the bid of the next actor after the one that was last served."""
        if not bids:
            return Wait()
        places = {name: place for place, name in enumerate(view.actors(view.desk))}
        last = places.get(state or "", -1)
        bid = min(bids, key=lambda bid: (places[bid.actor] <= last, places[bid.actor]))
        return Grant(bid, state=bid.actor, reason=f"it is next after {state}" if state else "")


@attrs.frozen
class SeededRandom:
    """A policy that picks a bidder at random. The same seed always leads to the same order."""

    def decide(self, view: View, bids: Sequence[Bid], state: None) -> Grant | Wait:
        """Wiring: Grants a bid that is drawn with the hive's dice."""
        if not bids:
            return Wait()
        return Grant(view.random.choice(bids), reason=f"it was drawn from {len(bids)}")
