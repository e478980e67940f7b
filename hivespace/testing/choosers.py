"""The choosers that steer one explored run, each keeping a note of what it chose."""

import random
from collections.abc import Iterator

from hivespace.scheduler.chooser import Chooser, Label
from hivespace.testing.schedule import Faults, Schedule


class Scripted(Chooser):
    """Follows a schedule. Only real choices, among two or more moves, are counted."""

    wide = True

    def __init__(self, schedule: Schedule) -> None:
        self.script = schedule
        self.any_bidder = schedule.any_bidder
        self.moves: list[int] = []
        self.faults: list[tuple[int, str]] = []
        self.sites = 0
        self._planned = dict(schedule.faults)
        self.faulty = bool(schedule.faults)  # whether it is worth asking for faults

    def move(self, options: list[Label]) -> int:
        if len(options) == 1:
            return 0
        self.moves.append(self.pick(options))
        return self.moves[-1]

    def fault(self, possible: tuple[str, ...]) -> str | None:
        fault = self.pick_fault(possible)
        if fault is not None:
            self.faults.append((self.sites, fault))
        self.sites += 1
        return fault

    def pick(self, options: list[Label]) -> int:
        moves, place = self.script.moves, len(self.moves)
        return moves[place] % len(options) if place < len(moves) else 0

    def pick_fault(self, possible: tuple[str, ...]) -> str | None:
        fault = self._planned.get(self.sites)
        return fault if fault in possible else None

    def taken(self) -> Schedule:
        moves = list(self.moves)
        while moves and not moves[-1]:
            moves.pop()
        return Schedule(self.script.seed, self.any_bidder, tuple(moves), tuple(self.faults))


class Random(Scripted):
    def __init__(self, base: Schedule, dice: random.Random, faults: Faults) -> None:
        super().__init__(base)
        self._dice = dice
        self._rates = faults
        self.faulty = bool(faults)

    def pick(self, options: list[Label]) -> int:
        return self._dice.randrange(len(options))

    def pick_fault(self, possible: tuple[str, ...]) -> str | None:
        if len(self.faults) < self._rates.most:
            for fault in self._dice.sample(possible, len(possible)) if possible[1:] else possible:
                if self._dice.random() < getattr(self._rates, fault):
                    return fault
        return None


class Pct(Random):
    """Probabilistic concurrency testing (Burckhardt et al., ASPLOS 2010).

    The ready actor with the highest priority always moves, and is demoted at a few random choices.
    That is unfair on purpose, so a run that goes on far longer than expected gets a fair tail.
    """

    def __init__(
        self, base: Schedule, dice: random.Random, faults: Faults, depth: int, expected: int
    ) -> None:
        super().__init__(base, dice, faults)
        self._priorities: dict[object, float] = {}
        self._demotions = dice.sample(range(expected), min(depth - 1, expected))
        self._fair_from = 4 * expected + 20

    def pick(self, options: list[Label]) -> int:
        place, priorities = len(self.moves), self._priorities
        if place >= self._fair_from:
            return 0
        # The waits that one activation gathers race each other, so each is an actor here.
        names = [option if option[2] > 0 else option[:2] for option in options]
        for name in names:
            if name not in priorities:
                priorities[name] = self._dice.random()
        best = max(names, key=priorities.__getitem__)
        if place in self._demotions:
            priorities[best] = -1 - self._demotions.index(place)
            best = max(names, key=priorities.__getitem__)
        return names.index(best)


def sample(strategy: str, base: Schedule, faults: Faults, depth: int) -> Iterator[Scripted]:
    """Choosers without end. The first takes the fair schedule, and so measures a run."""
    dice, first = random.Random(base.seed), Scripted(base)
    yield first
    if not first.moves and not faults:
        return  # there is nothing to choose
    expected, run = max(len(first.moves), 1), 0
    while True:
        if strategy == "random":
            yield Random(base, dice, faults)
            continue
        yield (chooser := Pct(base, dice, faults, 1 + run % depth, expected))
        # The fair run may offer few choices. The bound keeps a spinning actor from raising it.
        expected = max(expected, min(len(chooser.moves), 2 * len(first.moves) + 10))
        run += 1
