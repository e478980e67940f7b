"""The plain ways to share a desk's floor among those who bid."""

from collections.abc import Sequence

import attrs

from hivespace import Bid, Grant, View, Wait

__all__ = ["HighestBid", "RoundRobin", "SeededRandom"]


@attrs.frozen
class HighestBid:
    """The highest bid, then the longest-waiting actor, then the oldest entry.

    A desk with no policy does the same. This one can also refuse bids below a `reserve`.
    """

    reserve: float | None = None

    def decide(self, view: View, bids: Sequence[Bid], state: None) -> Grant | Wait:
        if not bids or (self.reserve is not None and bids[0].score < self.reserve):
            return Wait()
        return Grant(bids[0], reason="its bid was the highest")


@attrs.frozen
class RoundRobin:
    """Each bidder in the order of the seats, however much it bids. Those with no bid are passed."""

    def decide(self, view: View, bids: Sequence[Bid], state: str | None) -> Grant | Wait:
        if not bids:
            return Wait()
        places = {name: place for place, name in enumerate(view.actors(view.desk))}
        last = places.get(state or "", -1)
        bid = min(bids, key=lambda bid: (places[bid.actor] <= last, places[bid.actor]))
        return Grant(bid, state=bid.actor, reason=f"it is next after {state}" if state else "")


@attrs.frozen
class SeededRandom:
    """Any bidder, by the hive's dice: the same seed gives the same order."""

    def decide(self, view: View, bids: Sequence[Bid], state: None) -> Grant | Wait:
        if not bids:
            return Wait()
        return Grant(view.random.choice(bids), reason=f"it was drawn from {len(bids)}")
