"""SimPy work queue: TURNS tasks, --agents workers (64), seeded exponential service times.
A turn is one task: put, get, timeout, append to the shared results."""

import random

import simpy

from tests.benchmarks.harness import main


def run(b):
    env, rng, results = simpy.Environment(), random.Random(0), []
    queue = (simpy.FilterStore if b.variant == "filter" else simpy.Store)(env)

    def worker(name):
        while True:
            task = yield queue.get()
            yield env.timeout(rng.expovariate(1))
            results.append((task, name, env.now))
            b.done += 1

    with b.timed():
        for task in range(b.turns):
            queue.put(task)
        for name in range(b.agents):
            env.process(worker(name))
        env.run()
    assert sorted(r[0] for r in results) == list(range(b.turns))
    b.extra["makespan"] = env.now


if __name__ == "__main__":
    main(run, ("fifo", "filter"), agents=64)
