"""Seats and desks: who is bidding for the floor, and in what order."""

import heapq
from bisect import bisect_left, insort
from typing import Any

import attrs

# Minus the score, the turn at which it last began an activation, the entry, the seat's index.
Rank = tuple[float, int, int, int]
# The score, whether a grant would claim the entry, and the bidder's reason.
Offer = tuple[float, bool, str]


@attrs.define(eq=False)
class Desk:
    name: str
    index: int
    closed: str | None = None
    policy_state: Any = None
    ready: list[Rank] = attrs.Factory(list)  # sorted: the default policy takes the first
    seats: list["Seat"] = attrs.Factory(list)


@attrs.define(eq=False)
class Seat:
    """An actor as the journal knows it, without its code. Its copies share one seat."""

    name: str
    index: int
    desk: Desk
    spec: dict[str, Any]
    copies: int = 1
    retired: str | None = None
    # Set while its code is not there to bid: the last entry that it was asked about.
    away_since: int | None = None
    offers: dict[int, Offer] = attrs.Factory(dict)
    declined: dict[int, None] = attrs.Factory(dict)
    tries: dict[int, int] = attrs.Factory(dict)  # failed observations; a start is under -1-copy
    serves: dict[str, None] = attrs.Factory(dict)  # kinds of question that it took with no bid
    starts: list[int] = attrs.Factory(list)  # copies that have yet to run their start, last first
    busy: dict[int, int] = attrs.Factory(dict)  # copy -> activation
    spare: list[int] = attrs.Factory(list)  # a heap of the free copies that have run before
    unused: int = 0  # the first copy that never has
    last: int = 0
    turns: int = 0
    heap: list[tuple[float, int]] = attrs.Factory(list)  # of offers; stale ones leave lazily
    rank: Rank | None = None

    @property
    def outside(self) -> bool:
        return "outside" in self.spec

    def has_free_copy(self) -> bool:
        return len(self.busy) + len(self.starts) < self.copies

    def next_copy(self, starting: bool) -> int:
        """The copy that a grant would go to; `starting` if the grant names no entry."""
        if starting and self.starts:
            return self.starts[-1]
        return self.spare[0] if self.spare else self.unused

    def take_copy(self) -> int:
        if self.spare:
            return heapq.heappop(self.spare)
        self.unused += 1
        return self.unused - 1

    def rerank(self, awake: list[int]) -> None:
        """Put its best bid in its desk's order. `awake` lists the desks that have any."""
        rank: Rank | None = None
        if self.retired is None:
            if self.starts:
                rank = (0, self.last, 0, self.index)
            elif not self.offers:
                self.heap.clear()
            elif len(self.busy) < self.copies:
                heap = self.heap
                while True:
                    against, seq = heap[0]
                    offer = self.offers.get(seq)
                    if offer is not None and offer[0] == -against:
                        break
                    heapq.heappop(heap)
                rank = (against, self.last, seq, self.index)
        old = self.rank
        if rank == old:
            return
        ready = self.desk.ready
        self.rank = rank
        if old is not None and rank is not None and len(ready) == 1:
            ready[0] = rank
            return
        if old is not None:
            del ready[bisect_left(ready, old)]
        elif not ready:
            insort(awake, self.desk.index)
        if rank is not None:
            insort(ready, rank)
        elif not ready:
            del awake[bisect_left(awake, self.desk.index)]
