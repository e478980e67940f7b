"""SimPy's work queue on hivespace: TURNS tasks, --agents workers, exponential service times."""

import random

from attrs import frozen

from hivespace import Team
from tests.benchmarks.harness import main


@frozen
class Task:
    number: int


def run(b):
    team, dice = Team(), random.Random(0)
    durations = [dice.expovariate(1) for _ in range(b.turns)]

    @team.actor(claims=Task, copies=b.agents)
    async def worker(turn, task):
        await turn.sleep(durations[task.value.number])
        b.done += 1

    with b.timed():
        outcome = team.run(
            setup=lambda board: [board.post(Task(n)) for n in range(b.turns)],
            simulate=True,
            max_turns=None,
        )
    # The journal is the record of who finished what, and when.
    assert outcome.ok and outcome.board.count(Task, state="consumed") == b.turns
    b.extra["makespan"] = outcome.elapsed


if __name__ == "__main__":
    main(run, agents=64)
