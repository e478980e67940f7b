"""Orders, classes of workers, and strategies of a user's own."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hivespace import BadInput, Grant
from hivespace_actors.simulation import Task, read_tasks, simulate, sweep

from .conftest import TASKS, simulated
from .lists import critical_path_first
from .test_schedules import FILES, graphs

CLASSES = {"fast": {"speed": 2, "price": 7200}, "slow": {"price": 360}}


def tasks_of(rows):
    return [Task(str(id), duration, after=map(str, after)) for id, duration, after in sorted(rows)]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_critical_path_order_equals_a_plain_list_scheduler_on_a_workflow(path):
    rows = [(task.id, round(task.duration * 1e6), task.after) for task in read_tasks(path)]
    for run in simulated(path, "--order critical-path --workers 2,3,4,8,16")["runs"]:
        assert run["makespan"] == critical_path_first(rows, run["workers"]) / 1e6


@settings(max_examples=40)
@given(graphs(), st.integers(1, 4))
def test_it_does_so_too_where_many_tasks_end_together(rows, workers):
    runs = sweep(tasks_of(rows), order="critical-path", strategy="queue,delm", workers=workers)
    assert [run.makespan for run in runs] == [critical_path_first(sorted(rows), workers)] * 2


def test_each_order_takes_its_own_task_first():
    tasks = [
        Task("a", 2),
        Task("b", 2),
        Task("c", 3),
        Task("d", 1, priority=1),
        Task("e", 6, after="d", priority=1),
    ]
    rows = sweep(tasks, workers=2, order=["file", "longest", "priority", "critical-path"])
    assert [(row.makespan, row.lower_bound) for row in rows] == [(9, 7), (10, 7), (7, 7), (7, 7)]
    assert [row.makespan_diff for row in rows] == [0, 1, -2, -2]
    drawn = sweep(tasks, workers=2, order="random", repeats=12).runs
    assert len({run.makespan for run in drawn}) > 1


@pytest.mark.parametrize("strategy", ["queue", "delm"])
def test_a_class_has_a_speed_and_a_price(strategy):
    tasks = [Task("a", 10), Task("b", 4)]
    run = simulate(tasks, classes=CLASSES, workers={"fast": 1, "slow": 1}, strategy=strategy)
    assert (run.makespan, run.lower_bound, run.workers) == (5, 5, 2)
    assert (run.cost, run.team) == (pytest.approx(5 * 2 + 4 * 0.1), "1 fast + 1 slow")


@pytest.mark.parametrize("strategy", ["queue", "delm", "central", "rounds"])
def test_only_a_worker_with_the_skill_takes_a_task(strategy):
    tasks = [Task(str(n), 10, skill="law") for n in range(3)] + [Task("any", 1)]
    classes = "lawyer skills=law+tax; clerk skills="
    run = simulate(tasks, classes=classes, workers="1 lawyer + 5 clerk", strategy=strategy)
    assert (run.makespan, run.lower_bound) == (30, 30)
    with pytest.raises(BadInput, match="no worker has the skill 'law' of '0'"):
        simulate(tasks, classes=classes, workers="5 clerk", strategy=strategy)


def test_a_round_does_not_stay_open_for_a_worker_who_can_take_nothing():
    tasks = [Task("long", 9, skill="x"), Task("a", 1, skill="y"), Task("b", 1, skill="y")]
    classes = "x skills=x; y skills=y; z skills=z"
    assert (
        simulate(tasks, classes=classes, workers="1x + 1y + 1z", strategy="rounds").makespan == 10
    )


def test_a_class_has_its_own_error_rate():
    options = {"classes": "good; bad wrong_rate=1", "verify_accuracy": 0}
    rows = sweep([Task("a", 1), Task("b", 1)], workers="2 good, 1 good + 1 bad, 2 bad", **options)
    assert [row.wrong_admitted for row in rows] == [0, 1, 2]


def test_a_task_spends_its_own_tokens():
    tasks = [Task("a", 1, tokens=7), Task("b", 1, after="a", tokens=5)]
    assert [row.tokens for row in sweep(tasks, strategy=["queue", "delm"])] == [12, 12]


def test_no_run_beats_its_lower_bound():
    rows = sweep(
        generate="layered",
        tasks=15,
        strategy="all",
        order="random",
        classes=CLASSES,
        workers="1 fast + 2 slow",
        arrival_rate=[0, 0.1],
        noise=1,
        crash_rate=0.2,
        repeats=2,
    )
    assert all(0 < run.lower_bound <= run.makespan for run in rows.runs)


def test_a_rule_may_keep_a_task_for_one_class():
    def long_on_fast(tasks, workers):
        return lambda task, worker: 0 if (task.duration > 5) == (worker.speed > 1) else None

    tasks = [Task("short", 4), Task("long", 20)]
    rows = sweep(tasks, classes=CLASSES, workers="1 fast + 1 slow", order=["file", long_on_fast])
    assert [(row.order, row.makespan) for row in rows] == [("file", 20), ("long_on_fast", 10)]


def test_a_strategy_sees_what_is_running_and_may_wait():
    seen = []

    def one_at_a_time(moment):
        seen.append((moment.now, [(task.id, began) for task, _, began in moment.running]))
        return None if moment.running else (moment.ready[-1], moment.free[0])

    run = simulate([Task("a", 1), Task("b", 2)], strategy=one_at_a_time)
    assert (run.strategy, run.makespan) == ("one_at_a_time", 3)
    assert (0, [("b", 0)]) in seen and (2, []) in seen


def test_a_policy_is_a_strategy_too():
    class Best:
        def decide(self, view, bids, state):
            return Grant(bids[0])

    rows = sweep(TASKS, strategy=["delm", Best()], order="longest", workers=2, verify_cost=3)
    assert (rows[1].strategy, rows[1].makespan_diff) == ("Best", 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": lambda moment: None}, "started nothing at 0 s"),
        ({"strategy": lambda moment: "plan"}, "returns a ready task and a free class"),
        ({"order": lambda tasks, workers: 3}, "returns a function of a task and a worker"),
        ({"order": lambda *_: lambda *_: None}, "gives None for 'plan' on every worker"),
        ({"order": lambda *_: lambda *_: float("nan")}, "cannot be compared"),
        ({"classes": CLASSES}, "say how many workers each class has"),
        ({"classes": CLASSES, "workers": "2 quick"}, "no class 'quick'; there are fast, slow"),
        ({"classes": "a sped=2"}, "a has no 'sped'"),
        ({"classes": "a speed=0"}, "a.speed must be a number from 0.001"),
    ],
)
def test_a_mistake_in_a_rule_or_a_class_is_named(options, message):
    with pytest.raises(BadInput, match=message):
        simulate(TASKS, **options)


def test_the_command_loads_a_rule_from_a_file_and_sends_it_to_other_processes(saved):
    rule = saved("def slow(tasks, workers):\n    return lambda t, w: t.duration\n", "rules.py")
    first, second = simulated(TASKS, f"--order longest,{rule}:slow --workers 2 --jobs 2")["runs"]
    assert (second["order"], second["makespan"]) == ("slow", first["makespan"])
