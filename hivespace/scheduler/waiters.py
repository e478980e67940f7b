"""Activations that wait to observe or claim, served first come, first served."""

import heapq
from collections.abc import Iterable
from itertools import islice
from operator import attrgetter
from typing import Any

from hivespace.board.lifecycle import OPEN
from hivespace.board.router import Router
from hivespace.board.search import claimable
from hivespace.records.entry import Entry
from hivespace.records.mishap import mishap_of
from hivespace.scheduler.activation import Pending
from hivespace.scheduler.leave import Watch
from hivespace.scheduler.scribe import Scribe
from hivespace.scheduler.turn import Turn

by_order = attrgetter("order")


class Waiters:
    def __init__(self, scribe: Scribe) -> None:
        self._scribe = scribe
        self._routers: dict[str, Router[Pending]] = {"observe": Router(), "claim": Router()}
        self.watching: dict[Pending, tuple[Turn, Watch]] = {}
        self.untried: list[Pending] = []

    def add(self, wait: Pending, turn: Turn, watch: Watch) -> None:
        self.watching[wait] = turn, watch
        self.untried.append(wait)
        for pattern in watch.patterns:
            self._routers[wait.kind].add(pattern, turn._desks or (), wait)

    def remove(self, wait: Pending) -> None:
        if wait in self.watching:
            turn, watch = self.watching.pop(wait)
            for pattern in watch.patterns:
                self._routers[wait.kind].remove(pattern, turn._desks or (), wait)

    def serve(self, posted: list[Entry[Any]], opened: list[Entry[Any]]) -> None:
        states = self._scribe.ledger.board.states
        for wait in self._candidates("observe", posted):
            self._try(wait)
        left = [entry for entry in (*posted, *opened) if states[entry.seq] == OPEN][::-1]
        for wait in self._candidates("claim", left):
            # Once the news is all taken, the rest of a long queue need not be looked at.
            while left and states[left[-1].seq] != OPEN:
                left.pop()
            if not left:
                break
            self._try(wait)
        untried, self.untried = self.untried, []
        for wait in sorted(untried, key=by_order):
            self._try(wait)

    def _candidates(self, kind: str, entries: list[Entry[Any]]) -> Iterable[Pending]:
        lookup = self._routers[kind].lookup
        buckets = {id(bucket): bucket for entry in entries for bucket in lookup(entry)}
        return heapq.merge(*buckets.values(), key=by_order)

    def _try(self, wait: Pending) -> None:
        if wait.over or self._scribe.ledger.unattended:
            return
        turn, watch = self.watching[wait]
        try:
            if wait.kind == "claim":
                seqs = self._assign(turn, watch)
            else:
                found = turn._find(watch.patterns, None, watch.cites, watch.since, False)
                seqs = [entry.seq for entry in islice(found, 1)]
        except Exception as error:  # from a `where`
            self._scribe.raised = error
            self._scribe.abort(wait.activation, mishap_of(error))
            return
        if seqs:
            for seq in seqs if wait.kind == "claim" else ():
                self._scribe.do("claim", seq, wait.activation.id)
            self._scribe.do("wake", wait.activation.id, wait.index, "entries", seqs)

    def _assign(self, turn: Turn, watch: Watch) -> list[int]:
        """A different entry for each pattern, or nothing: a matching by augmenting paths."""
        board, count = self._scribe.ledger.board, len(watch.patterns)
        choices = [
            [e.seq for e in islice(filter(turn.sees, claimable(board, p, turn._desks)), count)]
            for p in watch.patterns
        ]
        owner: dict[int, int] = {}

        def place(index: int, tried: set[int]) -> bool:
            for seq in sorted(choices[index], key=owner.__contains__):
                if seq not in tried:
                    tried.add(seq)
                    if seq not in owner or place(owner[seq], tried):
                        owner[seq] = index
                        return True
            return False

        if all(place(index, set()) for index in range(count)):
            return sorted(owner, key=owner.__getitem__)
        return []
