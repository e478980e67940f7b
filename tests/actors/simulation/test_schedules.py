"""The simulator against what scheduling and queueing theory say must come out."""

import math
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hivespace import read_journal

from .conftest import TASKS, simulated

SPLIT = ("useful", "duplicated", "barrier_wait", "relay_wait", "verifying", "idle")
# WfInstances' files are LGPL and are not shipped. Name a folder of them to check each as well.
FOLDER = os.environ.get("HIVESPACE_WORKFLOWS")
FILES = [TASKS, *(sorted(Path(FOLDER).glob("*.json")) if FOLDER else ())]
# Worked out without this simulator: total work, critical path, and the makespans of four workers
# that take the first ready task in file order, at once and in rounds.
KNOWN = {
    "tasks": (795, 385, 385, 435),
    "montage-chameleon-2mass-005d-001": (221.726, 21.385, 65.069, 112.703),
    "epigenomics-chameleon-hep-1seq-100k-001": (539.307, 104.822, 189.667, 309.029),
    "1000genome-chameleon-2ch-100k-001": (2771.295, 204.686, 752.969, 1095.755),
    "hic-dirt02-001": (577.099, 274.603, 287.637, 465.925),
}


@st.composite
def graphs(draw):
    """Rows of (id, duration, parents), shuffled. Whole durations make many tasks end together."""
    rows = []
    for index in range(draw(st.integers(1, 14))):
        parents = draw(st.sets(st.integers(0, index - 1), max_size=3)) if index else set()
        rows.append((index, draw(st.integers(0, 9)), sorted(parents)))
    return draw(st.permutations(rows))


def written(rows, folder):
    lines = [f"{id},{duration},{' '.join(map(str, after))}" for id, duration, after in rows]
    (path := Path(folder, "tasks.csv")).write_text("\n".join(["id,duration,after", *lines]))
    return path


def assert_within_grahams_bound(result, workers):
    work, path = result["total_work"], result["critical_path"]
    assert max(path, work / workers) - 1e-6 <= result["makespan"]
    assert result["makespan"] <= work / workers + (1 - 1 / workers) * path + 1e-6


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_one_worker_takes_the_total_work_and_a_thousand_the_critical_path(path):
    one, four, thousand = simulated(path, "--workers 1,4,1000")["runs"]
    assert one["makespan"] == one["total_work"]
    assert thousand["makespan"] == one["critical_path"]
    assert_within_grahams_bound(four, 4)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_the_journal_shows_each_task_done_once_after_its_parents(path, tmp_path):
    result = simulated(path, "--workers 4 --journal", tmp_path / "run.db")
    with read_journal(tmp_path / "run.db") as history:
        chores = [entry for entry in history.board.observe() if entry.kind == "Chore"]
        times, task_of = {}, {}
        for turn in history.turns():
            (task,) = task_of.setdefault(turn.activation, turn.trigger)
            times.setdefault(task, []).append(turn.time)
        assert {history.board.status(chore).state for chore in chores} == {"consumed"}
    assert len(chores) == result["tasks"] == result["completed"]
    for chore in chores:
        start, end = times[chore.seq]
        assert end - start == pytest.approx(chore.value.data["duration"], abs=1e-6)
        assert all(times[parent][1] <= start for parent in chore.after)


@settings(max_examples=30)
@given(graphs(), st.integers(1, 5))
def test_any_graph_is_measured_rightly_and_scheduled_greedily(rows, workers):
    ends = {}
    for id, duration, after in sorted(rows):
        ends[id] = duration + max([ends[parent] for parent in after], default=0)
    with tempfile.TemporaryDirectory() as folder:
        path = written(rows, folder)
        bare = simulated(path, "--workers", workers)
        delm, central = simulated(path, "--strategy delm,central --workers", workers)["runs"]
    assert bare["total_work"] == sum(duration for _, duration, _ in rows)
    assert bare["critical_path"] == max(ends.values())
    assert_within_grahams_bound(bare, workers)
    assert bare["makespan"] == delm["makespan"] == central["makespan"]


EVERYTHING = (
    "--coordinator-cost 3 --verify-cost 2 --wrong-rate .2 --verify-accuracy .7 --false-rejects .1 "
    "--crash-rate .1 --noise .5 --dead-end-rate .3 --verify-all"
)


@pytest.mark.parametrize(
    "flags",
    [
        "--generate layered --lease 200",
        "--generate spawning",
        "--generate fan --arrival-rate .05",
        "--generate chains --retries 0 --max-attempts 1",
    ],
)
def test_the_time_split_adds_up_to_workers_times_makespan(flags):
    sweep = simulated(flags, EVERYTHING, "--tasks 25 --strategy all --workers 1,5")
    for run in sweep["runs"]:
        assert min(run[name] for name in SPLIT) >= 0
        assert sum(run[name] for name in SPLIT) == pytest.approx(run["workers"] * run["makespan"])


def test_each_strategy_wastes_time_in_its_own_way():
    flags = "--strategy all --workers 3 --coordinator-cost 4 --verify-cost 2"
    runs = {run["strategy"]: run for run in simulated(TASKS, flags)["runs"]}
    wasted = {name: [part for part in SPLIT[1:5] if run[part]] for name, run in runs.items()}
    assert wasted == {
        "delm": ["verifying"],
        "central": ["relay_wait"],
        "rounds": ["barrier_wait"],
        "isolated": ["duplicated"],
    }
    assert {run["useful"] for run in runs.values()} == {795}
    assert runs["delm"]["verifying"] == 15 * 2
    assert (runs["isolated"]["makespan"], runs["isolated"]["duplicated"]) == (795, 2 * 795)


def test_central_comes_to_equal_delm_as_its_coordinator_gets_cheaper():
    flags = "--generate layered --tasks 60 --strategy delm,central --coordinator-cost .000002"
    delm, central = simulated(flags)["runs"]
    assert delm["makespan"] < central["makespan"] < delm["makespan"] + 60 * 0.000002


def test_a_coordinator_caps_throughput_while_delm_goes_on_scaling():
    flags = "--generate independent --tasks 400 --duration 10 --coordinator-cost 2"
    runs = simulated(
        flags, "--strategy delm,central --workers 8,16,32 --jobs 1 --context-budget 0"
    )["runs"]
    delm, central = ([run["throughput"] for run in half] for half in (runs[:3], runs[3:]))
    assert max(central) <= 1 / 2
    assert central[1:] == pytest.approx([1 / 2, 1 / 2], rel=0.05)
    assert delm[2] > 1.4 * delm[1] > 2 * delm[0]


def test_a_round_lasts_as_long_as_its_slowest_task(saved):
    path = saved("id,duration\na,1\nb,5\nc,3\nd,2\ne,4\n")
    result = simulated(path, "--strategy rounds --workers 2")
    assert (result["makespan"], result["barrier_wait"], result["idle"]) == (5 + 3 + 4, 4 + 1, 4)


@settings(max_examples=30)
@given(graphs(), st.integers(1, 5))
def test_rounds_take_what_a_plain_loop_over_the_ready_tasks_does(rows, workers):
    left, done, clock = sorted(rows), set(), 0
    while left:
        batch = [row for row in left if done.issuperset(row[2])][:workers]
        left = [row for row in left if row not in batch]
        done |= {id for id, _, _ in batch}
        clock += max(duration for _, duration, _ in batch)
    with tempfile.TemporaryDirectory() as folder:
        result = simulated(written(sorted(rows), folder), "--strategy rounds --workers", workers)
    assert result["makespan"] == clock


@pytest.mark.parametrize("path", [p for p in FILES if p.stem in KNOWN], ids=lambda path: path.name)
def test_a_workflow_takes_its_known_times_in_a_queue_and_in_rounds(path):
    work, critical, *on_four = KNOWN[path.stem]
    runs = simulated(path, "--strategy delm,rounds --workers 4")["runs"]
    assert (runs[0]["total_work"], runs[0]["critical_path"]) == pytest.approx((work, critical))
    assert [run["makespan"] for run in runs] == pytest.approx(on_four, rel=0.01)


def erlang_c_wait(servers, arrival_rate, service):
    load = arrival_rate * service
    queued = load**servers / math.factorial(servers) * servers / (servers - load)
    chance = queued / (queued + sum(load**n / math.factorial(n) for n in range(servers)))
    return chance * service / (servers - load)


def test_random_arrivals_wait_as_long_as_erlang_c_says():
    flags = "--generate independent --tasks 1000 --duration 1 --arrival-rate 1.8 --workers 3"
    (row,) = simulated(flags, "--repeats 8 --context-budget 0 --jobs 1")["results"]
    expected = erlang_c_wait(3, 1.8, 1)
    assert abs(row["mean_wait"] - expected) <= row["mean_wait_ci95"] < expected / 3
