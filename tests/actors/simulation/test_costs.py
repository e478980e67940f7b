import pytest

from .conftest import TASKS, simulated

CHAIN = "--generate chains --width 1 --tasks 40 --workers 1"


def test_an_unchecked_wrong_result_spoils_all_that_builds_on_it():
    flags = "--wrong-rate .2 --strategy delm,central --retries 20"
    delm, central = simulated(CHAIN, flags)["runs"]
    assert (delm["wrong_admitted"], delm["spoiled"]) == (0, 0)
    assert delm["duplicated"] > 0 == central["duplicated"]
    assert central["spoiled"] > central["wrong_admitted"] > 0


def test_a_verifier_lets_through_the_share_that_it_misses():
    flags = "--generate independent --tasks 400 --wrong-rate .5 --verify-accuracy .5 --retries 30"
    # Of the tries that are admitted, a quarter in three quarters are wrong.
    assert simulated(flags)["wrong_admitted"] == pytest.approx(400 / 3, abs=30)


def test_a_task_that_is_always_rejected_fails_with_its_dependants():
    result = simulated(TASKS, "--false-rejects 1 --retries 1", status=1)
    assert (result["completed"], result["failed"], result["makespan"]) == (0, 15, 2 * 20)


def test_a_crash_under_a_lease_costs_the_whole_lease():
    result = simulated(TASKS, "--crash-rate .3 --lease 500 --max-attempts 20")
    assert result["completed"] == 15
    assert result["duplicated"] > 0 == result["duplicated"] % 500


def test_a_task_longer_than_the_lease_fails_after_its_attempts(saved):
    result = simulated(saved("id,duration\nlong,25\nshort,5\n"), "--lease 10", status=1)
    assert (result["completed"], result["failed"], result["makespan"]) == (1, 1, 3 * 10)


def test_noise_keeps_the_mean_and_is_the_same_luck_for_every_strategy():
    flags = "--generate independent --tasks 300 --noise .5 --strategy delm,rounds"
    delm, rounds = simulated(flags)["runs"]
    assert rounds["useful"] == delm["useful"] != delm["total_work"]
    assert delm["useful"] == pytest.approx(delm["total_work"], rel=0.1)


def test_a_failure_note_saves_others_from_a_dead_end_only_if_they_can_read_it():
    flags = "--dead-end-rate 1 --dead-ends 2 --dead-end-cost 100"
    warned, blind = (simulated(CHAIN, flags, "--context-budget", n) for n in (300, 0))
    assert warned["makespan"] == pytest.approx(warned["total_work"] + 2 * 100)
    assert (warned["duplicated"], blind["duplicated"]) == (0, 38 * 100)


def test_tokens_count_each_try_its_context_and_its_check():
    flags = "--task-tokens 1000 --gist-tokens 10 --context-budget 55 --verify-tokens 7"
    delm, central = simulated(CHAIN, flags, "--strategy delm,central --coordinator-tokens 3")[
        "runs"
    ]
    read = sum(10 * min(earlier, 5) for earlier in range(40))
    assert (delm["tokens"], delm["peak_context"]) == (40 * 1007 + read, 50)
    assert central["tokens"] == 40 * 1003 + read


def test_delm_loses_where_checking_costs_more_than_coordinating():
    flags = "--verify-cost 20 --coordinator-cost 1 --strategy delm,central"
    delm, central = simulated(TASKS, flags)["runs"]
    assert delm["makespan"] > 1.2 * central["makespan"]


@pytest.mark.parametrize("shape", ["independent", "chains", "fan", "layered", "spawning"])
def test_every_shape_runs_at_its_critical_path_with_workers_to_spare(shape):
    result = simulated("--tasks 30 --width 3 --workers 30 --generate", shape)
    assert (result["completed"], result["makespan"]) == (30, result["critical_path"])
