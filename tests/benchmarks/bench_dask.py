"""CPU-bound work on one Dask worker and on two.

    python -m tests.benchmarks.bench_dask

The same sums in one bare process and in two show what the machine itself allows.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time

from attrs import frozen

from hivespace import Team
from tests.runtime.cluster import Cluster


@frozen
class Task:
    steps: int


def crunch(steps):
    total = 0
    for number in range(steps):
        total += number * number % 7
    return total


team = Team()


@team.actor(claims=Task, copies=8)
async def cruncher(turn, task):
    turn.post(str(await turn.work(crunch, task.value.steps)))


def on_dask(cluster, tasks, steps):
    began = time.perf_counter()
    outcome = team.run(*[Task(steps)] * tasks, executor=cluster.url)
    assert outcome.ok and outcome.board.count(str) == tasks
    return time.perf_counter() - began


def bare(processes, tasks, steps):
    program = f"from {__spec__.name} import crunch; input()\n"
    program += f"for _ in range({tasks // processes}): crunch({steps})"
    children = [
        subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE)
        for _ in range(processes)
    ]
    time.sleep(2)  # for their imports
    began = time.perf_counter()
    for child in children:
        child.stdin.write(b"\n")
        child.stdin.close()
    assert not any(child.wait() for child in children)
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=24)
    parser.add_argument("--steps", type=int, default=10_000_000, help="of each task")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    size = options.tasks, options.steps
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; median of {options.rounds}")
    seconds = {(where, count): [] for where in ("Dask", "bare") for count in (1, 2)}
    for _ in range(options.rounds):
        with Cluster(workers=1) as cluster:
            for count in (1, 2):
                cluster.add_workers(count - len(cluster.workers))
                on_dask(cluster, 8, 1_000)  # so that each worker has done its imports
                seconds["Dask", count].append(on_dask(cluster, *size))
        for count in (1, 2):
            seconds["bare", count].append(bare(count, *size))
    for where in ("Dask", "bare"):
        one, two = (statistics.median(seconds[where, count]) for count in (1, 2))
        print(f"{where}: one {one:.1f} s, two {two:.1f} s, speed-up {one / two:.2f}")


if __name__ == "__main__":
    main()
