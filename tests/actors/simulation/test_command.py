import csv
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

import pytest

from hivespace import BadInput

from .conftest import TASKS, printed, simulated

SWEEP = "--generate layered --tasks 12 --strategy delm,rounds --workers 2,4 --repeats 3"


def hivespace(*arguments, **environment):
    command = [Path(sys.executable).with_name("hivespace"), "simulate", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_json_holds_the_promised_keys():
    result = simulated(TASKS, "--workers 1")
    assert len(result.pop("digest")) >= 32
    expected = {"tasks": 15, "completed": 15, "failed": 0, "makespan": 795, "total_work": 795}
    expected |= {"critical_path": 385, "utilization": 1, "reason": "idle"}
    assert result.items() >= expected.items()


def test_one_seed_gives_one_digest_in_any_process_and_store(tmp_path):
    flags = [TASKS, "--crash-rate=.2", "--max-attempts=9", "--noise=1", "--seed=5"]
    other = hivespace(*flags, "--json", "--journal", tmp_path / "run.db", PYTHONHASHSEED="7")
    assert json.loads(other.stdout) == simulated(*flags)
    assert simulated(*flags, "--seed 6")["digest"] != simulated(*flags)["digest"]


def test_bad_input_is_exit_2_with_one_message(saved):
    done = hivespace(saved("id,duration\na,-1\n"), "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "line 2" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize("flags", ["", "--strategy central --coordinator-cost 1 --noise 1"])
def test_a_journal_is_resumed_only_by_its_own_run(tmp_path, flags):
    command = (TASKS, flags, "--journal", tmp_path / "run.db")
    first = simulated(*command)
    with pytest.raises(BadInput, match="it holds another run"):
        simulated(*command, "--workers 2")
    assert simulated(*command) == first


def test_a_sweep_gives_the_same_runs_on_any_number_of_processes():
    assert simulated(SWEEP, "--cores 2") == simulated(SWEEP, "--jobs 1")


@pytest.mark.parametrize(("repeats", "t"), [(2, 12.706), (6, 2.571), (31, 2.042)])
def test_an_interval_is_students(repeats, t):
    sweep = simulated("--generate fan --tasks 3 --repeats", repeats)
    (row,), spans = sweep["results"], [run["makespan"] for run in sweep["runs"]]
    assert row["makespan"] == pytest.approx(statistics.mean(spans))
    margin = t * statistics.stdev(spans) / repeats**0.5
    assert row["makespan_ci95"] == pytest.approx(margin, rel=1e-3)


def test_the_table_and_the_csv_show_the_figures_of_the_json():
    rows, table = simulated(SWEEP)["results"], printed(SWEEP)
    for row, line in zip(rows, csv.DictReader(printed(SWEEP, "--csv").splitlines()), strict=True):
        assert line == {name: "" if value is None else str(value) for name, value in row.items()}
        assert f"{row['makespan']:,.1f} ± {row['makespan_ci95']:,.1f}" in table


def test_a_plot_has_a_gantt_chart_for_each_strategy(saved, tmp_path):
    path = saved(TASKS.read_text(), "$\\nothing$.csv")
    printed(path, "--strategy delm,rounds --workers 1,3 --plot", tmp_path / "out.svg")
    picture = (tmp_path / "out.svg").read_text()
    assert "speed-up" in picture and picture.count("(team of 3, seed 0)") == 2


def test_a_plot_of_one_team_size_has_no_curves(tmp_path):
    printed(TASKS, "--plot", tmp_path / "out.svg")
    picture = (tmp_path / "out.svg").read_text()
    assert "speed-up" not in picture and "(team of 4, seed 0)" in picture


@pytest.mark.parametrize(("lease", "status"), [(119, 1), (120, 0)])
def test_a_lease_that_no_try_can_meet_is_remarked_on(lease, status):
    done = hivespace(TASKS, "--lease", lease)
    assert (done.returncode, "the longest takes 120 s" in done.stderr) == (status, bool(status))


def test_a_report_is_written(tmp_path):
    printed(TASKS, "--report", tmp_path / "run.html")
    assert "search-papers" in (tmp_path / "run.html").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--workers 0", "--workers must be a number from 1"),
        ("--strategy best", "--strategy must be all, or some of delm"),
        ("--crash-rate 1.5", "--crash-rate must be a probability"),
        ("--generate fan", "name one workload"),
        ("--tasks 5", "--tasks shapes a generated workload"),
        ("--workers 1,2 --journal run.db", "record one run, and this is 2"),
        ("--workers 1,2 --repeats 100000", "200,000 runs, and the limit is 100,000"),
        ("--strategy all --workers 1001", "every isolated agent does every task"),
        ("--plot out.gif", "the name must end in .png"),
    ],
)
def test_a_bad_flag_is_refused_before_anything_runs(flags, message):
    with pytest.raises(BadInput, match=message):
        simulated(TASKS, flags)
