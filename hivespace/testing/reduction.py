"""Dynamic partial-order reduction, with source sets (Abdulla and others, POPL 2014).

After each run, every race in it (two conflicting steps with nothing ordered between them) adds a
move to the state before the first, from which the two come the other way round. Sleep sets keep
an order that has been tried from being tried again.

Two posts commute unless somebody reads their order, and that may happen long after both. So the
search learns which orders are read, and begins anew from the current run when it learns of one.
"""

from collections.abc import Iterator
from typing import Any

import attrs

from hivespace.board.pattern import EVERYTHING, Pattern
from hivespace.ledger.reads import HISTORY, SIZE, Query
from hivespace.testing.choosers import Scripted
from hivespace.testing.exhaustive import copies_that_differ
from hivespace.testing.footprint import Footprint, Surveyor, covers, widened
from hivespace.testing.offers import Offer
from hivespace.testing.run import Run
from hivespace.testing.schedule import Schedule
from hivespace.testing.steps import Label, Read


class Redundant(Exception):
    """Every move from here leads only to what an earlier run has seen."""


@attrs.define(eq=False)
class _State:
    """A state on the current path, and the step that is taken from it."""

    offered: dict[Label, bool]  # with whether each starts a copy early
    asleep: dict[Label, Footprint]
    chosen: Label
    wanted: dict[Label, None] = attrs.Factory(dict)
    done: dict[Label, Footprint] = attrs.Factory(dict)
    footprint: Footprint = attrs.Factory(Footprint)
    after_rest: bool = False
    past: int = 0  # a bit for each earlier step that this one must come after


class _Reducing(Scripted):
    def __init__(self, base: Schedule, search: "Reduction") -> None:
        super().__init__(base)
        self._search = search
        self.depth = self.surveyed = 0
        self.surveyor: Surveyor | None = None
        self.last_offered: dict[Label, bool] = {}  # where the run was found redundant

    def observe(self, run: Run, consulted: list[Read]) -> None:
        self.run = run
        if self.surveyor is None:
            self.surveyor = Surveyor(run)
            self._search.learn_team(run)
        if self.surveyed == self.depth > 0:  # it is at rest, and actors have been asked again
            self.surveyor.reads += consulted
            self.surveyor.take(consulted)
            return
        footprint, self.surveyed = self.surveyor.take(consulted), self.depth
        if self.depth:
            state = self._search.path[self.depth - 1]
            state.footprint = self._search.with_orders(footprint)
            state.after_rest = self.log.steps[-1].after_rest

    def choose(self, offers: list[Offer]) -> Offer:
        search, path = self._search, self._search.path
        offered = {offer.label: offer.early_copy for offer in offers}
        if self.depth < len(path) and path[self.depth].chosen not in offered:
            del path[self.depth :]
            self.run.offers.left_out[
                "orders that a run did not repeat: see assert_deterministic"
            ] = None
        if self.depth == len(path):
            asleep = {}
            if path:
                last = path[-1]
                tried = (last.asleep | last.done).items()
                asleep = {
                    k: v for k, v in tried if k in offered and not v.conflicts(last.footprint)
                }
            awake = [label for label in search.possible(offered) if label not in asleep]
            if not awake:
                self.last_offered = offered
                raise Redundant
            path.append(_State(offered, asleep, awake[0]))
        self._index = list(offered).index(path[self.depth].chosen)
        self.depth += 1
        return super().choose(offers)

    def pick(self, offers: list[Offer]) -> int:
        return self._index


class Reduction:
    def __init__(self, base: Schedule) -> None:
        self._base = base
        self.path: list[_State] = []
        self._orders: dict[Query, None] = {}  # the posts that each covers do not commute
        self._differing: set[str] = set()
        self._total = False  # whether something was read that depends on the order of all steps

    def __iter__(self) -> Iterator[Scripted]:
        path, fresh = self.path, 0
        while True:
            yield (chooser := _Reducing(self._base, self))
            if chooser.surveyed < chooser.depth:  # it was cut off in its last step
                path[chooser.depth - 1].footprint = Footprint(everything=True)
            del path[chooser.depth :]
            self._order(fresh)
            while self._learn(chooser):
                if chooser.last_offered:
                    path.clear()
                for state in path:
                    state.asleep, state.done, state.wanted = {}, {}, {}
                    self.with_orders(state.footprint)
                self._order(fresh := 0)
            if not path and chooser.last_offered:
                continue
            for index in range(fresh, len(path)):
                later = path[index + 1].offered if path[index + 1 :] else chooser.last_offered
                self._reverse_races(index)
                self._try_the_disabled(path[index], later)
            if not self._backtrack():
                return
            fresh = len(path) - 1

    def possible(self, offered: dict[Label, bool]) -> list[Label]:
        return [
            label for label, early in offered.items() if not early or label[0] in self._differing
        ]

    def with_orders(self, footprint: Footprint) -> Footprint:
        footprint.everything |= self._total
        for order in self._orders if footprint.posted else ():
            if any(covers(order, entry) for entry in footprint.posted):
                footprint.writes.add(order)
        return footprint

    def learn_team(self, run: Run) -> None:
        """An actor is offered entries in their order, and a policy may compare any two."""
        team = run.subject.team
        for actor in team._actors.values():
            if patterns := (*actor.claims, *actor.observes):
                self._orders[widened(Query(patterns, actor.desks))] = None
        if team._policies:
            self._orders[Query((EVERYTHING,), None)] = None

    def _learn(self, chooser: _Reducing) -> bool:
        """Take in what the run shows about which steps commute. True if any of it is news."""
        if chooser.surveyor is None:
            return False
        log, known = chooser.log, (len(self._orders), len(self._differing), self._total)
        reads = [read for step in log.steps for read in step.reads]
        reads += log.at_rest + chooser.surveyor.reads
        self._differing |= copies_that_differ(log)
        self._total |= chooser.run.offers.held_back or any(read.what == HISTORY for read in reads)
        self._total |= any(HISTORY in state.footprint.reads for state in self.path)
        if any(read.what == SIZE for read in reads):  # it names whichever entry came last
            self._orders[Query((EVERYTHING,), None)] = None
        sizes: dict[Query, int] = {}
        for what, answer, size in reads:
            if type(what) is Query and what.ordered and not self._total:
                query = widened(what)
                sizes[query] = max(
                    sizes.get(query, 0), log.ledger.board.size if answer is None else size
                )
        posts = [(n, e) for n, state in enumerate(self.path) for e in state.footprint.posted]
        for query, size in sizes.items():
            seen = [n for n, entry in posts if entry.seq <= size and covers(query, entry)]
            patterns: tuple[Pattern[Any], ...] = query.patterns
            if not all(map(self._in_order, seen, seen[1:])):
                self._orders[Query(patterns, query.desks)] = None
            for since, entry in posts if query.since else ():
                if entry.seq == query.since and not all(self._in_order(n, since) for n in seen):
                    self._orders[Query((*patterns, Pattern((), entry.kind)), None)] = None
        return known != (len(self._orders), len(self._differing), self._total)

    def _in_order(self, one: int, other: int) -> bool:
        """Whether two posts come in this order in every equivalent run."""
        first, second = sorted((one, other))
        return first == second or bool(self.path[second].past >> first & 1)

    def _enabler(self, index: int) -> int:
        """The step after which this one's move has been possible without a break, or -1."""
        label = self.path[index].chosen
        for earlier in reversed(range(index)):
            state = self.path[earlier]
            if state.chosen == label or not self._offers(state, label):
                return earlier
        return -1

    def _offers(self, state: _State, label: Label) -> bool:
        return label in state.offered and (not state.offered[label] or label[0] in self._differing)

    def _order(self, fresh: int) -> None:
        """Work out what each new step comes after, and with which steps it races."""
        path = self.path
        self._races: dict[int, list[int]] = {}
        for index in range(fresh, len(path)):
            state, enabler, past = path[index], self._enabler(index), 0
            races = self._races[index] = []
            if state.after_rest:
                state.past, state.footprint.everything = (1 << index) - 1, True
                continue
            for earlier in reversed(range(index)):
                other = path[earlier]
                if not past >> earlier & 1 and (
                    earlier == enabler or other.footprint.conflicts(state.footprint)
                ):
                    past |= other.past | 1 << earlier
                    races += [earlier] * (earlier != enabler)
            state.past = past

    def _reverse_races(self, index: int) -> None:
        path = self.path
        for first in self._races[index]:
            # What can happen without the first step, and then the second. Any of those that
            # comes after none of the others can begin it.
            between = [n for n in range(first + 1, index) if not path[n].past >> first & 1]
            mask, state = sum(1 << n for n in between), path[first]
            initials = [path[n].chosen for n in [*between, index] if not path[n].past & mask]
            possible = [label for label in initials if self._offers(state, label)]
            if not possible:
                state.wanted |= dict.fromkeys(self.possible(state.offered))
            elif not any(
                x in state.wanted or x in state.done or x in state.asleep for x in possible
            ):
                state.wanted[possible[0]] = None

    def _try_the_disabled(self, state: _State, later: dict[Label, bool]) -> None:
        """A move that the step ruled out races with it too, though it is not in the run."""
        possible, still = self.possible(state.offered), set(self.possible(later))
        for label in possible:
            if label != state.chosen and label not in still:
                state.wanted |= dict.fromkeys(possible if label in state.asleep else [label])

    def _backtrack(self) -> bool:
        while self.path:
            state = self.path[-1]
            state.done[state.chosen] = state.footprint
            for label in state.wanted:
                if label not in state.done and label not in state.asleep:
                    state.chosen = label
                    return True
            self.path.pop()
        return False
