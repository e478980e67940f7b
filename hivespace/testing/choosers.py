"""The choosers that steer one explored run, each keeping a note of what it chose."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from hivespace.testing.offers import Offer
from hivespace.testing.schedule import OPERATIONS, Faults, Schedule
from hivespace.testing.steps import Label, Read, StepLog

Targets = Callable[[str], list[int]]  # the entries that an operation could be aimed at


class Scripted:
    """Follows a schedule. Only real choices, among two or more moves, are counted."""

    log: StepLog

    def __init__(self, schedule: Schedule) -> None:
        self.script = schedule
        self.moves: list[int] = []
        self.faults: list[tuple[int, str]] = []
        self.sites = 0
        self._planned = dict(schedule.faults)
        self.faulty = bool(schedule.faults)  # whether it is worth asking for faults

    def observe(self, run: Any, consulted: list[Read]) -> None:
        """The `Run` has ended a step, and its policies have read `consulted` since."""

    def choose(self, offers: list[Offer]) -> Offer:
        if len(offers) == 1:
            return offers[0]
        self.moves.append(self.pick(offers))
        return offers[self.moves[-1]]

    def fault(self, possible: tuple[str, ...]) -> str | None:
        """Which of the faults that could happen here does, if any."""
        fault = self.pick_fault(possible)
        if fault is not None:
            self.faults.append((self.sites, fault))
        self.sites += 1
        return fault

    def operation(self, targets: Targets) -> tuple[str, int] | None:
        """What a person does here, and to which entry, if anything."""
        picked = self.pick_operation(targets)
        self.sites += 1
        if picked is None:
            return None
        name, index = picked
        self.faults.append((self.sites - 1, f"{name} {index}"))
        return name, targets(name)[index]

    def pick(self, offers: list[Offer]) -> int:
        moves, place = self.script.moves, len(self.moves)
        return moves[place] % len(offers) if place < len(moves) else 0

    def pick_fault(self, possible: tuple[str, ...]) -> str | None:
        fault = self._planned.get(self.sites)
        return fault if fault in possible else None

    def pick_operation(self, targets: Targets) -> tuple[str, int] | None:
        name, _, index = self._planned.get(self.sites, "").partition(" ")
        count = len(targets(name)) if index else 0
        return (name, int(index) % count) if count else None

    def taken(self) -> Schedule:
        moves = list(self.moves)
        while moves and not moves[-1]:
            moves.pop()
        return attrs.evolve(self.script, moves=tuple(moves), faults=tuple(self.faults))

    def kept_to_script(self) -> bool:
        """Whether the run came to each of the script's choices and faults, and could take it."""
        wanted, made = (
            {place: move for place, move in enumerate(moves) if move}
            for moves in (self.script.moves, self.moves)
        )
        return wanted == made and set(self.script.faults) == set(self.faults)

    def findings(self) -> Any:
        """What its strategy should learn from the run. It may be pickled."""
        return len(self.moves)


class Following(Scripted):
    """Makes these moves in order, skipping any that is not possible, and then the fair ones."""

    def __init__(self, base: Schedule, labels: Sequence[Label]) -> None:
        super().__init__(attrs.evolve(base, moves=()))
        self._left = [label[:3] for label in reversed(labels)]
        self._details = [label[3] for label in reversed(labels)]

    def choose(self, offers: list[Offer]) -> Offer:
        self._index = 0
        while self._left:
            wanted, detail = self._left.pop(), self._details.pop()
            if fitting := [n for n, offer in enumerate(offers) if offer.label[:3] == wanted]:
                self._index = min(fitting, key=lambda n: offers[n].label[3] != detail)
                break
        return super().choose(offers)

    def pick(self, offers: list[Offer]) -> int:
        return self._index


class Random(Scripted):
    def __init__(self, base: Schedule, dice: random.Random, faults: Faults) -> None:
        super().__init__(base)
        self._dice = dice
        self._rates = faults
        self.faulty = bool(faults)

    def pick(self, offers: list[Offer]) -> int:
        return self._dice.randrange(len(offers))

    def pick_fault(self, possible: tuple[str, ...]) -> str | None:
        if len(self.faults) < self._rates.most:
            for fault in self._dice.sample(possible, len(possible)) if possible[1:] else possible:
                if self._dice.random() < getattr(self._rates, fault):
                    return fault
        return None

    def pick_operation(self, targets: Targets) -> tuple[str, int] | None:
        name = self.pick_fault(OPERATIONS)
        count = len(targets(name)) if name else 0
        return (name, self._dice.randrange(count)) if name and count else None


def thread_of(label: Label) -> tuple[object, ...]:
    """The waits that one activation gathers race each other, so each is a thread of its own."""
    return label[:2] if label[2] in (0, -1, -2) and not (label[2] == 0 and label[3]) else label


def fair_from(expected: int) -> int:
    """Priorities are unfair on purpose, so a run far longer than expected goes on fairly."""
    return 4 * expected + 20


class Pct(Random):
    """Probabilistic concurrency testing (Burckhardt et al., ASPLOS 2010).

    The ready actor with the highest priority always moves, and is demoted at a few random choices.
    """

    def __init__(
        self, base: Schedule, dice: random.Random, faults: Faults, depth: int, expected: int
    ) -> None:
        super().__init__(base, dice, faults)
        self._priorities: dict[object, float] = {}
        self._demotions = dice.sample(range(expected), min(depth - 1, expected))
        self._fair_from = fair_from(expected)

    def pick(self, offers: list[Offer]) -> int:
        place, priorities = len(self.moves), self._priorities
        if place >= self._fair_from:
            return 0
        names = [thread_of(offer.label) for offer in offers]
        for name in names:
            if name not in priorities:
                priorities[name] = self._dice.random()
        best = max(names, key=priorities.__getitem__)
        if place in self._demotions:
            priorities[best] = -1 - self._demotions.index(place)
            best = max(names, key=priorities.__getitem__)
        return names.index(best)


class Sampler:
    """Makes the chooser for each run of `random` or `pct`. The first takes the fair schedule."""

    def __init__(self, base: Schedule, faults: Faults, depth: int | None) -> None:
        self.base, self.faults, self.depth = base, faults, depth
        self.dice = random.Random(base.seed)
        self.expected = 0  # choices in a run
        self._made = self._fair = 0

    def next(self) -> Scripted:
        self._made += 1
        return self.make(self._made - 1, random.Random(self.dice.getrandbits(64)))

    def make(self, number: int, dice: random.Random) -> Scripted:
        if not number:
            return Scripted(self.base)
        if self.depth is None:
            return Random(self.base, dice, self.faults)
        return Pct(self.base, dice, self.faults, 1 + (number - 1) % self.depth, self.expected)

    def learn(self, findings: Any) -> None:
        # The fair run may offer few choices. The bound keeps a spinning actor from raising it.
        self._fair = self._fair or max(findings, 1)
        self.expected = max(self.expected, 1, min(findings, 2 * self._fair + 10))
