"""Where the single writer's ceiling lies.

    python -m tests.benchmarks.bench_ceiling

An agent claims a task, calls a model, and posts a 500-character answer and the next task: two turns
and three records. The model is a sleep of 0.5 to 1.5 times the latency. Agents are doubled until
they make under 90% of the calls that they would with a free runtime. Stores sync to disk.
"""

import argparse
import itertools
import os
import statistics
import tempfile
import time

import anyio
from attrs import frozen

from hivespace import Team, connect, open_hive
from tests.journal.server import Postgres
from tests.runtime.cluster import Cluster

ANSWER = "x" * 500


@frozen
class Task:
    step: int


async def model(seconds):
    await anyio.sleep(seconds)
    return ANSWER


def instant(seconds):
    return ANSWER


async def calls_a_second(journal, agents, latency, window, work=model, executor=None):
    team = Team()

    @team.setup
    def tasks(board):
        for _ in range(agents):
            board.post(Task(0))

    @team.actor(claims=Task, copies=agents)
    async def agent(turn, task):
        # The first calls end anywhere in one latency, or the agents would march in step.
        share = turn.random.random() + (0.5 if task.value.step else 0)
        turn.post(await turn.work(work, latency * share))
        turn.post(Task(task.value.step + 1))

    async with open_hive(team, journal, max_work=agents, executor=executor) as hive:
        await hive.run(max_time=max(2, 2 * latency), max_turns=None)
        before, began = hive.count(str), time.perf_counter()
        outcome = await hive.run(max_time=window, max_turns=None)
        assert outcome.reason == "budget" and not outcome.failures
        return (hive.count(str) - before) / (time.perf_counter() - began)


async def outside_post(journal):
    """The median seconds until another connection's post is acknowledged, by an idle hive."""

    def post():
        with connect(journal) as remote:
            times = [time.perf_counter()]
            for _ in range(200):
                remote.post(ANSWER)
                times.append(time.perf_counter())
        return statistics.median(b - a for a, b in itertools.pairwise(times))

    async with open_hive(Team(), journal):
        return await anyio.to_thread.run_sync(post)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=2, help="of the model, in seconds")
    parser.add_argument("--window", type=float, default=6, help="seconds measured")
    parser.add_argument("--agents", type=int, default=1_000, help="to begin with")
    options = parser.parse_args()
    latency, window, names = options.latency, options.window, itertools.count()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; a model of {latency:g} s")
    with Postgres(fsync=True) as postgres, tempfile.TemporaryDirectory() as folder:
        stores = {
            "SQLite": lambda: f"{folder}/{next(names)}.db",
            "PostgreSQL": lambda: postgres.url(next(names)),
        }
        for name, new in stores.items():
            agents, share = options.agents, 1.0
            while share >= 0.9:
                rate = anyio.run(calls_a_second, new(), agents, latency, window)
                share = rate * latency / agents
                print(f"{name}: {agents:,} agents make {rate:,.0f} calls/s, {share:.0%} of ideal")
                agents *= 2
            print(f"{name}: an outside post takes {anyio.run(outside_post, new()) * 1e3:.1f} ms")
        with Cluster(workers=2) as dask:
            for name, executor in (("processes:2", "processes:2"), ("two Dask workers", dask.url)):
                journal = stores["PostgreSQL"]()
                rate = anyio.run(calls_a_second, journal, 64, 0, window, instant, executor)
                print(f"PostgreSQL and {name}: {rate:,.0f} empty pieces of work a second")


if __name__ == "__main__":
    main()
