"""A check, an agent or a reviewer that changes or breaks under a coding team."""

import json
import sys
from pathlib import Path

import pytest

from hivespace import read_journal
from hivespace_actors.coding import Agent, Coding, Repository
from hivespace_actors.coding.template import coding_template
from tests.actors.coding.project import BRANCH

WRITE = 'echo run >> $OUT/runs; echo $HIVESPACE_TRY > "$HIVESPACE_TASK"'
DOWN = "echo run >> $OUT/down; echo 503 >&2; exit 1"


def runs(name="runs"):
    return Path(name).read_text().count("\n")


def table(name, script):
    return f"[coding.{name}]\ncommand = {json.dumps(['sh', '-c', script])}\n"


def approve(project, hivespace):
    with read_journal(project.journal) as history:
        (asked,) = history.board.approvals()
    hivespace("approve", "team.db", str(asked.seq))


def replays(hivespace):
    return hivespace("replay", "team.toml", "-j", "team.db")[0] == 0


def test_an_approved_change_must_pass_the_check_as_it_is_now(project, hivespace):
    project.team(WRITE, ["one"], approve=True, retries=0)
    project.run()
    project.team(WRITE, ["one"], ["false"], approve=True, retries=0)
    approve(project, hivespace)
    status, printed = project.run()
    assert status == 1 and "the check failed" in printed and not project.merged()
    assert replays(hivespace)


@pytest.mark.parametrize("turns", range(3, 12))
def test_wherever_a_run_stops_the_next_merges_only_what_its_own_check_passes(project, turns):
    project.team(WRITE, ["one"], '! test -e "$OUT/strict" -a -e one', retries=0)
    project.run("--max-turns", str(turns))
    before = project.merged()
    Path("strict").touch()
    project.run()
    assert project.merged() == before


@pytest.mark.parametrize("down", [1, 3])
def test_agents_that_are_down_leave_every_task_to_one_that_is_not(project, hivespace, down):
    more = "".join(table(f"agents.down{number}", DOWN) for number in range(down))
    project.team(f"sleep 0.3; {WRITE}", list("abcde"), more=more, max_attempts=1)
    status, printed = project.run()
    assert status == 0 and len(project.merged()) == 5 and "is left to another agent" in printed
    assert runs("down") <= 5 * down and replays(hivespace)


def test_an_agent_that_was_down_takes_tasks_again(project):
    flaky = f"[ -e $OUT/up ] || {{ touch $OUT/up; exit 1; }}; touch $OUT/back; {WRITE}"
    project.team(f"sleep 0.3; {WRITE}", list("abcdef"), more=table("agents.flaky", flaky))
    assert project.run()[0] == 0 and Path("back").exists()


def test_an_agent_that_does_nothing_leaves_the_next_try_to_another(project):
    project.team("echo Rate limited.", ["a", "b"], more=table("agents.good", WRITE), retries=1)
    assert project.run()[0] == 0 and len(project.merged()) == 2


def test_no_task_is_left_to_a_paused_agent(project, hivespace):
    project.team(f"[ -e $OUT/up ] && {{ {WRITE}; }}", more=table("agents.other", WRITE))
    project.run()
    hivespace("pause", "team.db", "other")
    status, printed = project.run("-i", "a")
    assert status == 1 and "3 attempts" in printed


def test_a_run_stops_before_an_outage_of_every_agent_fails_every_task(project):
    project.team(DOWN, list("abcde"), more=table("agents.other", DOWN))
    status, printed = project.run()
    assert status == 1 and "suspended" in printed and "tasks in a row" in printed
    assert "2 failed" not in printed and "3 failed" not in printed
    project.team(
        WRITE, list("abcde"), more=table("agents.new", WRITE) + table("agents.other", WRITE)
    )
    project.run()
    assert len(project.merged()) >= 4


def test_agents_that_are_all_down_do_not_wait_for_each_other(project):
    agents = {name: Agent(["sh", "-c", DOWN], copies=2) for name in "abc"}
    outcome = Coding(agents).team().run(*"defgh", deps=Repository(project.repo, check=["true"]))
    assert outcome.reason == "suspended" and outcome.elapsed < 50


def test_a_failed_attempt_is_shown_with_its_task_and_number(project):
    project.team(DOWN, ["one"])
    assert "(failed: AgentFailed: #3 one, attempt 2: sh exited with status 1" in project.run()[1]


def test_a_priority_still_orders_the_tasks(project, hivespace):
    project.team(WRITE, ["a", "b"])
    project.run("--max-turns", "1")
    hivespace("prioritize", "team.db", "5", "1")
    assert project.run()[0] == 0 and project.merged() == ["b", "a"]


@pytest.mark.parametrize("check", [[sys.executable, "-m", "not_installed"], "not-installed"])
def test_a_check_that_cannot_run_stops_the_run_and_costs_no_try(project, check):
    project.team(WRITE, ["one", "two"], check, retries=0)
    for _ in range(2):
        status, printed = project.run()
        assert status == 1 and "suspended: the check cannot run" in printed and runs() == 1
    project.team(WRITE, ["one", "two"], retries=0)
    assert project.run()[0] == 0 and project.merged() == ["one", "two"] and runs() == 2


def test_a_check_that_is_mended_on_the_branch_costs_no_try(project):
    project.team(WRITE, ["one"], "./check", retries=0)
    assert "the check cannot run" in project.run()[1]
    (project.repo / "check").touch(0o755)
    project.commit({})
    project.git("branch", "-f", BRANCH, "main")
    assert project.run()[0] == 0 and project.merged() == ["one"] and runs() == 1


def test_a_change_that_breaks_the_check_is_to_blame_for_it(project):
    project.team(WRITE, ["one"], "! test -e one || not-installed", retries=0)
    printed = project.run()[1]
    assert "suspended" not in printed and "FAILS: the check failed: " in printed


def test_a_red_branch_is_named_and_stops_the_run_once(project):
    project.team(WRITE, ["one", "two", "mend", "three"], "test -e mend", retries=1)
    printed = project.run()[1]
    assert "goes back: the check failed, and it also fails on the team's branch" in printed
    assert "suspended: the check fails on the team's branch itself" in printed and runs() == 2
    assert "suspended" not in project.run()[1] and project.merged() == ["mend", "three"]


def test_a_task_may_take_several_tries_to_turn_a_red_branch_green(project):
    project.team(WRITE, ["mend", "two"], "grep -q 3 mend")
    assert project.run()[0] == 0 and project.merged() == ["mend", "two"]


CASE = "import unittest\nclass Test(unittest.TestCase):\n    def test(self): pass\n"


@pytest.mark.parametrize(
    ("files", "check"),
    [
        ({"test_a.py": CASE}, "python3 -m unittest discover"),
        ({"tests/test_a.py": CASE}, "python3 -m unittest discover -s tests"),
        ({"tests/test_a.py": CASE, "tests/__init__.py": ""}, "python3 -m unittest discover"),
        ({"test_a.py": CASE, "uv.lock": ""}, "uv run python -m unittest discover"),
        ({"test_a.py": CASE, "requirements-dev.txt": "pytest"}, "python3 -m pytest -q"),
        ({"test_a.py": CASE, "test_b.py": "def test(): pass"}, "python3 -m pytest -q"),
        ({}, "python3 -m pytest -q"),
    ],
)
def test_the_template_runs_the_tests_as_the_project_does(project, files, check):
    project.commit({"pyproject.toml": "", **files})
    assert f"Its check is `{check}`." in coding_template(project.repo)[2]


def test_a_review_needs_no_reason(project):
    project.team(WRITE, ["one"], more=table("reviewer", """echo '{"admit": true}'"""))
    assert project.run()[0] == 0 and project.merged() == ["one"]


@pytest.mark.parametrize("review", ["echo Looks good", "echo 503 >&2; exit 1"])
def test_a_reviewer_that_fails_is_named_and_costs_attempts_but_no_try(project, hivespace, review):
    project.team(WRITE, ["one"], more=table("reviewer", review))
    status, printed = project.run()
    assert status == 1 and "3 attempts, the last with ReviewerFailed" in printed
    assert "#3 one, attempt 1: the reviewer " in printed
    project.team(WRITE, ["one"], more=table("reviewer", """echo '{"admit": true}'"""))
    hivespace("retry", "team.db", "--failed")
    assert project.run()[0] == 0 and project.merged() == ["one"] and runs() == 1


def test_a_planner_that_answers_in_prose_is_asked_again(project):
    plan = """echo >> $OUT/plans; [ $(wc -l < $OUT/plans) -gt 3 ] || exec echo Sure.
        echo '{"tasks": [{"subject": "a"}]}'"""
    project.team(WRITE, more=table("planner", plan))
    assert project.run("--desk", "plan", "-i", "Go")[0] == 0 and project.merged() == ["a"]
