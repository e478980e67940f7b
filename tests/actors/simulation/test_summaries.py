from unittest.mock import patch

import pytest
from attrs import evolve
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from hivespace_actors.simulation import Task, simulate, workload

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
COSTS = {"verify_cost": 5, "coordinator_cost": 4, "wrong_rate": 0.3, "verify_accuracy": 0.5}
COSTS |= {"dead_end_rate": 0.3, "crash_rate": 0.3}


@st.composite
def graphs(draw, ties):
    """A graph with summaries, and the same without them, in one shuffled order."""
    tasks, parts, flat = [], {}, {}
    for n in range(draw(st.integers(3, 9))):
        after = draw(st.lists(st.sampled_from(list(parts)), unique=True, max_size=3)) if n else []
        id, real = f"t{n}", list(dict.fromkeys(p for parent in after for p in parts[parent]))
        if after and draw(st.booleans()):
            tasks.append(Task(id, 0, after=after, summary=True))
            parts[id] = real
        else:
            seconds = draw(st.integers(0, 3)) * 10 + (0 if ties else 1 + 2**n / 1000)
            tasks.append(Task(id, seconds, after=after, priority=draw(st.integers(0, 2))))
            parts[id], flat[id] = [id], evolve(tasks[-1], after=real)
    tasks = draw(st.permutations(tasks))
    return tasks, [flat[task.id] for task in tasks if task.id in flat]


@pytest.mark.parametrize("strategy", ["queue", "delm", "central", "rounds", "isolated"])
@pytest.mark.parametrize("large", [False, True])
@seed(1)
@settings(max_examples=8, deadline=None, database=None)
@given(data=st.data())
def test_summaries_change_no_result(strategy, large, data):
    grouped, flat = data.draw(graphs(ties=not large))
    for order in ("file", "critical-path", "longest", "priority", "random"):
        how = {"strategy": strategy, "order": order, "workers": 2, **COSTS}
        with patch.object(workload, "SPARE_LINKS", -1000 if large else workload.SPARE_LINKS):
            ours, theirs = simulate(grouped, **how), simulate(flat, **how)
        assert ours | {"digest": ""} == theirs | {"digest": ""}


def test_a_large_summary_does_not_multiply_links():
    parts = [Task(f"a{n}", 1) for n in range(200)]
    later = [Task(f"b{n}", 1, after="all") for n in range(200)]
    whole = Task("all", 0, after=[task.id for task in parts], summary=True)

    def order(tasks, workers):
        assert sum(len(task.after) for task in tasks) == 400
        return lambda task, worker: 0

    result = simulate([whole, *parts, *later], workers=8, order=order)
    assert (result.tasks, result.completed, result.makespan) == (400, 400, 50)
