"""TURNS schedules of a team that takes 20 turns: five tasks, three workers and a checker."""

from attrs import frozen

from hivespace import Team
from hivespace.testing import explore
from tests.benchmarks.harness import main


@frozen
class Task:
    number: int


@frozen
class Square:
    number: int


def square(number):
    return number * number


def run(b):
    team = Team()
    team.setup(lambda board: [board.post(Task(n)) for n in range(5)])

    @team.actor(claims=Task, copies=3)
    async def worker(turn, task):
        turn.post(Square(await turn.work(square, task.value.number)))

    @team.actor(claims=Square)
    async def checker(turn, entry):
        await turn.sleep(1)
        turn.post("checked")

    with b.timed():
        result = explore(
            team,
            runs=b.turns,
            invariant=lambda view: view.count(Square) <= 5,
            final=lambda view: view.turns == 20,
        )
    assert result.ok
    b.done = result.runs


if __name__ == "__main__":
    main(run)
