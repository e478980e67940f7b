"""Every schedule, depth first; and sleep sets, to skip those that only swap unrelated turns."""

from collections.abc import Iterator

import attrs

from hivespace.scheduler.chooser import Label
from hivespace.testing.choosers import Scripted
from hivespace.testing.footprint import Footprint, Surveyor
from hivespace.testing.schedule import Faults, Schedule


class Redundant(Exception):
    """Every move from here leads only to what an earlier run has seen."""


@attrs.define
class _Fork:
    untried: list[int]
    chosen: int
    # The moves tried from here. Until something touches what they did, retrying adds nothing.
    tried: dict[Label, Footprint] = attrs.Factory(dict)


class Exhaustive(Scripted):
    """Takes the path that `forks` describes, and then the first branch at each new fork."""

    def __init__(self, base: Schedule, forks: list[_Fork], faults: Faults, prune: bool) -> None:
        super().__init__(base)
        self.surveyor = Surveyor() if prune else None
        self._forks = forks
        self._depth = 0
        self._rates = faults
        self.faulty = bool(faults)
        self._asleep: dict[Label, Footprint] = {}
        self._latest: tuple[_Fork | None, Label] | None = None

    def move(self, options: list[Label]) -> int:
        self.note_footprint()
        awake = [index for index, label in enumerate(options) if label not in self._asleep]
        if not awake:
            raise Redundant
        fork = self._fork(awake) if len(options) > 1 else None
        index = fork.chosen % len(options) if fork else 0
        if fork:
            self.moves.append(index)
            self._asleep |= {k: v for k, v in fork.tried.items() if k != options[index]}
        self._latest = fork, options[index]
        return index

    def note_footprint(self) -> None:
        """Learn what the latest move touched, and wake the moves that it may have changed."""
        if self.surveyor is not None:
            footprint = self.surveyor.take()
            if self._latest is not None:
                fork, label = self._latest
                if fork:
                    fork.tried[label] = footprint
                self._asleep = {k: v for k, v in self._asleep.items() if v.commutes(footprint)}
            self._latest = None

    def pick_fault(self, possible: tuple[str, ...]) -> str | None:
        wanted = [fault for fault in possible if getattr(self._rates, fault)]
        if not wanted or len(self.faults) >= self._rates.most:
            return None
        return [None, *wanted][self._fork(list(range(len(wanted) + 1))).chosen]

    def _fork(self, branches: list[int]) -> _Fork:
        if self._depth == len(self._forks):
            self._forks.append(_Fork(branches[:0:-1], branches[0]))
        self._depth += 1
        return self._forks[self._depth - 1]


def enumerate_all(base: Schedule, faults: Faults, prune: bool) -> Iterator[Scripted]:
    forks: list[_Fork] = []
    while True:
        chooser = Exhaustive(base, forks, faults, prune)
        yield chooser
        chooser.note_footprint()
        while forks and not forks[-1].untried:
            forks.pop()
        if not forks:
            return
        forks[-1].chosen = forks[-1].untried.pop()
