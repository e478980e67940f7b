"""A turn, a claim and an indexed observe on a board of TURNS entries, in microseconds each.

Half of the entries are open tasks, which are claimed, and half are facts in groups of ten, which
are looked up by group at random. Each index is built, and the first round run, before the timing.
"""

import random
import time

from attrs import frozen

from hivespace import Team, match, open_hive
from tests.benchmarks.harness import main

ROUND, ROUNDS, GROUP = 500, 6, 10


@frozen
class Task:
    number: int


@frozen
class Fact:
    group: int


@frozen
class Ping:
    left: int


async def run(b):
    team, dice, groups = Team(), random.Random(0), b.turns // 2 // GROUP

    @team.setup
    def fill(board):
        for n in range(b.turns // 2):
            board.post(Task(n))
            board.post(Fact(n // GROUP))

    @team.actor(claims=Ping)
    async def pinger(turn, ping):
        if ping.value.left:
            turn.post(Ping(ping.value.left - 1))

    @team.actor(claims=str)
    async def claimer(turn, _):
        for _ in range(ROUND):
            turn.consume(turn.claim(Task))
            await turn.sleep(0)

    async def turns():
        await hive.post(Ping(ROUND - 1))
        await hive.run()

    async def claims():
        await hive.post("claim")
        await hive.run()

    async def observes():
        for _ in range(ROUND):
            assert len(hive.observe(match(Fact, group=dice.randrange(groups)))) == GROUP

    if b.variant == "reopened":  # so that every entry is on disk only
        async with open_hive(team, b.db):
            pass
    async with open_hive(team, None if b.variant == "memory" else b.db) as hive:
        with b.timed():
            for name, step in (("turn", turns), ("claim", claims), ("observe", observes)):
                costs = []
                for _ in range(ROUNDS):
                    began = time.process_time()
                    await step()
                    costs.append((time.process_time() - began) / ROUND * 1e6)
                b.extra[name] = sorted(costs[1:])[(ROUNDS - 1) // 2]
    b.done = b.turns


if __name__ == "__main__":
    main(run, ("memory", "sqlite", "reopened"))
