"""Making a failing schedule as plain as it can be while it still fails in the same way."""

from collections.abc import Iterator

import attrs

from hivespace.testing.choosers import Scripted
from hivespace.testing.schedule import Schedule
from hivespace.testing.trial import Trial

_MOST_TURNS = 100_000  # over all the runs that shrinking makes


def shrink(trial: Trial) -> Trial:
    assert trial.problem is not None
    same, spent, tried = trial.problem[:2], 0, {trial.schedule}
    improved = True
    while improved:
        improved = False
        for schedule in _simpler(trial.schedule):
            if schedule in tried:
                continue
            if spent > _MOST_TURNS:
                return trial
            tried.add(schedule)
            other = Trial(trial.subject, Scripted(schedule)).run()
            spent += other.outcome.turns + 10
            if other.problem and other.problem[:2] == same and _cost(other) < _cost(trial):
                trial, improved = other, True
                break
    return trial


def _cost(trial: Trial) -> tuple[object, ...]:
    """Fewer faults, then fewer departures from the fair order, then a shorter story."""
    moves, faults = trial.schedule.moves, trial.schedule.faults
    return len(faults), sum(map(bool, moves)), trial.outcome.turns, len(moves), moves, faults


def _simpler(schedule: Schedule) -> Iterator[Schedule]:
    moves, faults = schedule.moves, schedule.faults
    for index, (place, fault) in enumerate(faults):
        others = faults[:index] + faults[index + 1 :]
        yield attrs.evolve(schedule, faults=others)
        for earlier in range(min(place, 12)):
            moved = tuple(sorted({**dict(others), earlier: fault}.items()))
            yield attrs.evolve(schedule, faults=moved)
            yield attrs.evolve(schedule, faults=moved, moves=())
    size = len(moves)
    while size:
        for start in reversed(range(0, len(moves), size)):
            before, after = moves[:start], moves[start + size :]
            yield attrs.evolve(schedule, moves=before + (0,) * size * bool(after) + after)
            yield attrs.evolve(schedule, moves=before + after)
        size //= 2
    for index, move in enumerate(moves):
        for smaller in range(1, min(move, 4)):
            yield attrs.evolve(schedule, moves=(*moves[:index], smaller, *moves[index + 1 :]))
