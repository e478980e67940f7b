"""The library, and what a sweep says about its runs."""

import math
import statistics
from importlib.util import find_spec

import pytest

from hivespace import BadInput
from hivespace_actors.simulation import Task, read_tasks, simulate, sweep
from tests.needs import need

from .conftest import TASKS, printed, simulated

FAILING = "--strategy delm,central --wrong-rate .2,.9 --retries 1 --repeats 6 --workers 2"


def test_the_library_gives_what_the_command_does():
    run = simulate(read_tasks(TASKS), workers=2, verify_cost=5, noise=0.5, seed=3)
    assert run == simulated(TASKS, "--workers 2 --verify-cost 5 --noise .5 --seed 3")
    assert (run.makespan, run.verify_cost) == (run["makespan"], 5)
    rows = sweep(generate="fan", tasks=[5, 9], workers=range(1, 3))
    assert {"results": rows, "runs": rows.runs} == simulated(
        "--generate fan --tasks 5,9 --workers 1,2"
    )


def test_pandas_takes_the_rows_and_gives_the_tasks():
    need(find_spec("pandas"), "it needs pandas")
    import pandas

    rows = sweep(pandas.read_csv(TASKS), strategy="queue,delm", verify_cost=0, workers=[1, 99])
    table = pandas.DataFrame(rows)
    assert list(table.makespan) == [795, 385, 795, 385]
    assert list(table.useful.isna()) == [True, True, False, False]


def test_any_setting_takes_a_list_and_each_row_carries_its_own(saved):
    other = saved("id\na\nb\n")
    flags = "--duration 10,20 --verify-cost 0,1 --classes", "w:speed=1,2", "--workers 1"
    rows = simulated(TASKS, other, *flags)["results"]
    assert len(rows) == 16
    for row in rows:
        work = 795 if row["file"] == str(TASKS) else 2 * row["duration"]
        assert row["makespan"] == work / row["w.speed"] + row["tasks"] * row["verify_cost"]


def test_a_scenario_has_lists_and_classes(saved):
    saved("id,duration\na,6\n")
    text = 'file = "tasks.txt"\nworkers = [{ a = 1 }, "1 b"]\nlease = ["none", 50]\n'
    rows = sweep(saved(text + "[classes]\na.speed = [2, 3]\nb = {}\n", "study.toml"))
    assert [row.makespan for row in rows] == [3, 2, 3, 2, 6, 6, 6, 6]


def test_a_paired_difference_resolves_what_the_two_intervals_cannot():
    rows = sweep(
        generate="layered", tasks=20, strategy="delm,central", coordinator_cost=2, repeats=6
    )
    delm, central = rows
    spans = [run.makespan for run in rows.runs]
    gaps = [b - a for a, b in zip(spans[:6], spans[6:], strict=True)]
    assert (central.baseline, central.pairs, delm.makespan_diff) == ("delm", 6, 0)
    assert central.makespan_diff == pytest.approx(statistics.mean(gaps))
    margin = 2.571 * statistics.stdev(gaps) / 6**0.5
    assert central.makespan_diff_ci95 == pytest.approx(margin, rel=1e-3)
    assert margin < central.makespan_diff < central.makespan_ci95


def test_any_swept_setting_can_be_the_one_compared():
    rows = sweep(TASKS, workers=1, verify_cost=[0, 2], compare="verify_cost")
    assert (rows[1].baseline, rows[1].makespan_diff) == (0, 30)


def test_a_run_that_failed_is_counted_and_not_averaged_in():
    result = simulated(TASKS, FAILING)
    some, every = result["results"][:2]
    finished = [run["makespan"] for run in result["runs"][:6] if not run["failed"]]
    assert 0 < some["failed_runs"] == 6 - len(finished) < 6
    assert some["makespan"] == pytest.approx(statistics.mean(finished))
    assert (every["failed_runs"], every["makespan"], every["speedup"]) == (6, None, None)
    assert every["failed_time"] > 0 < result["results"][3]["spoiled_time"]


def test_the_table_says_so_and_its_useful_share_is_the_utilization():
    lines = printed(TASKS, FAILING).splitlines()
    rows = [line.split() for line in lines if line.startswith("delm")]
    shares = [cells[0] for row in rows if (cells := [cell for cell in row if "%" in cell])]
    assert shares[:2] == shares[2:4]
    assert "*" in rows[0] and any("runs failed tasks" in line for line in lines)


def test_a_plot_runs_along_any_setting_and_shows_what_went_wrong():
    need(find_spec("matplotlib"), "plots need the extra `plot`")
    rows = sweep(TASKS, strategy="delm,central", wrong_rate=[0, 0.9], retries=[0, 1])
    figure = rows.plot(axis="wrong_rate")
    curves, faults, failed, spoiled = figure.axes
    assert faults.get_xlabel() == "wrong_rate" and faults.lines[0].get_ydata()[0] == 0
    assert min(line.get_ydata()[1] for line in faults.lines) > 90
    heights = curves.containers[0].lines[0].get_ydata()
    assert heights[0] == 385 and math.isnan(heights[1])
    assert "FAILED" in failed.get_title("left") and "wrong" in spoiled.get_title("left")
    assert {"failed", "wrong"} <= {text.get_text() for text in figure.legends[0].texts}


def test_the_queue_is_a_strategy_like_the_others(tmp_path):
    flags = "--strategy queue,delm --generate spawning --tasks 20 --arrival-rate .1 --plot"
    queue, delm = simulated(flags, tmp_path / "out.svg")["runs"]
    assert queue["makespan"] == delm["makespan"] > queue["critical_path"] - 1e-6
    late = [Task("a", 1, arrival=5), Task("b", 1, after="a"), Task("c", 1)]
    assert [row.makespan for row in sweep(late, strategy="queue,delm")] == [7, 7]


def test_a_sweep_is_the_same_on_any_number_of_cores():
    assert sweep(TASKS, workers=[1, 2], cores=2) == sweep(TASKS, workers=[1, 2])
    with pytest.raises(BadInput, match="cores must be a whole number"):
        sweep(TASKS, cores=0)


def test_a_result_names_the_lease_even_if_there_is_none():
    assert (simulate(TASKS).lease, simulate(TASKS, lease=500).lease) == (None, 500)


def test_counting_notes_gives_the_context_that_choosing_them_does():
    rows = sweep(generate="layered", tasks=40, context_budget=1050, dead_end_rate=[0, 1e-12])
    assert rows[0].tokens == rows[1].tokens and rows[0].peak_context == 1000


@pytest.mark.parametrize(
    ("tasks", "options", "message"),
    [
        (TASKS, {"worker": 2}, "no setting 'worker'; did you mean workers"),
        (TASKS, {"workers": [1, 2]}, "simulate makes one run"),
        (TASKS, {"task_tokens": "2,000"}, "a comma makes a list"),
        (TASKS, {"compare": "noise"}, "--compare takes a setting that has several values"),
        (
            [Task("a", -1), Task("b", 1, after="c")],
            {},
            "(?s)item 1: the duration.*item 2: 'b' comes",
        ),
        ([], {}, "there are no tasks"),
    ],
)
def test_a_bad_call_is_refused(tasks, options, message):
    with pytest.raises(BadInput, match=message):
        simulate(tasks, **options)
