"""The policies of the arms that do not deliberate: they only call on members in a set order."""

from collections.abc import Sequence
from typing import Any

import attrs

from hivespace import Bid, Close, Grant, Turn, View, Wait, match
from hivespace_policies.deliberation import Deliberation, Directory

REHEARSALS = 3
CLERK = "clerk"


@attrs.frozen
class Agenda:
    """The task. A poll calls on its `speakers`; only `Rehearsed` is told the `answer`."""

    speakers: tuple[str, ...] = ()
    answer: str = ""


@attrs.frozen
class Rehearsal:
    number: int


class Poll:
    def decide(self, view: View, bids: Sequence[Bid], state: int | None, /) -> Grant | Close:
        (agenda,), called = view.observe(Agenda), state or 0
        if called == len(agenda.value.speakers):
            return Close("everybody on the agenda has spoken")
        return Grant(agenda.value.speakers[called], agenda, state=called + 1)


class Rehearsed:
    """Deliberate three times, then ask whoever the directory ranks first on the right answer."""

    def __init__(self, policy: Deliberation) -> None:
        tasks: list[Any] = [Agenda, *(match(Rehearsal, number=n) for n in range(1, REHEARSALS))]
        self._episodes = [attrs.evolve(policy, opens=task, clerk=CLERK) for task in tasks]

    def decide(self, view: View, bids: Sequence[Bid], state: Any, /) -> Grant | Wait | Close:
        number, inner = state or (0, None)
        while number < REHEARSALS:
            step = self._episodes[number].decide(view, bids, inner)
            if isinstance(step, Grant):
                return attrs.evolve(step, state=[number, step.state])
            if isinstance(step, Wait):
                return step
            number, inner = number + 1, None
        if number > REHEARSALS:
            return Close("the expert has spoken")
        (agenda,) = view.observe(Agenda)
        weights = Directory().who_knows(view, view.desk, agenda.value.answer)
        expert = max(weights, key=weights.__getitem__, default=agenda.value.speakers[0])
        return Grant(expert, agenda, state=[number + 1, None])


def clerk(turn: Turn) -> None:
    turn.post(Rehearsal(turn.count(Rehearsal) + 1))
