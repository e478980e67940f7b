"""Work that git cannot carry, that an agent leaves undone, or that is gone from the repository."""

import shutil
from pathlib import Path

import pytest

from hivespace import read_journal
from tests.actors.coding.project import BRANCH
from tests.actors.coding.test_setbacks import WRITE, approve, replays, runs, table
from tests.actors.coding.test_team import KEEP_PROMPT, prompt

GIT = "git -c user.name=a -c user.email=a@localhost -c protocol.file.allow=always"
ONCE = f"{KEEP_PROMPT} [ $HIVESPACE_TRY = 1 ] || exit 0; "
INIT = f"{GIT} submodule -q update --init"
COMMIT = f"git add -A; {GIT} commit -qm own"


@pytest.mark.parametrize("rest", ["", f"; {COMMIT}", f"; {COMMIT}; cd ..; {COMMIT}"])
def test_a_repository_that_an_agent_makes_is_merged_as_its_files(project, rest):
    project.team(f"git init -q lib; cd lib; echo code > x{rest}", ["one"])
    assert project.run()[0] == 0 and project.show("lib/x") == "code"


@pytest.fixture
def with_submodule(project):
    project.git("clone", "-q", ".", "../remote")
    project.git("-C", "../remote", "commit", "-q", "--allow-empty", "-m", "Later")
    project.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", "../remote", "sub")
    project.commit({})
    return project


@pytest.mark.parametrize(
    "edit",
    ["touch sub/new", f"{INIT}; echo x > sub/README", f"{INIT}; cd sub; touch new; {COMMIT}"],
)
def test_work_inside_a_submodule_goes_back_and_the_rest_is_kept(with_submodule, edit):
    project = with_submodule
    script = f"{KEEP_PROMPT} case $HIVESPACE_TRY in 1) touch rest; {edit};; 3) touch other;; esac"
    project.team(script, ["one"])
    assert project.run()[0] == 0
    assert all("inside a submodule" in prompt(f"one.{n}") for n in (2, 3))
    assert "in sub. " in prompt("one.2")
    assert project.git("diff", "--name-only", "main", BRANCH).split() == ["other", "rest"]


@pytest.mark.parametrize(
    "script",
    [
        f"{INIT}; touch a",
        f"{INIT}; git -C sub checkout -q HEAD^",
        f"{GIT} submodule -q add $OUT/remote second",
    ],
)
def test_a_submodule_may_be_used_added_or_moved_to_a_commit_of_its_remote(with_submodule, script):
    with_submodule.team(script, ["one"], retries=0)
    assert with_submodule.run()[0] == 0
    assert with_submodule.git("ls-tree", BRANCH).count("160000") == 1 + ("second" in script)


@pytest.mark.parametrize(
    ("first", "second", "told"),
    [
        (r"printf 'a\0' > README", r"printf 'b\0' > README", "has the merged version"),
        ("rm README", "echo b > README", "merged work has deleted or moved it"),
        ("echo a > README", "rm README", "has the merged version"),
    ],
)
def test_a_conflict_without_markers_is_explained_and_must_be_settled(
    project, hivespace, first, second, told
):
    script = f"""{KEEP_PROMPT} case $HIVESPACE_TASK$HIVESPACE_TRY in
        a1) {first};; b1) {second}; touch rest;; b4) touch settled;; esac"""
    project.team(script, ["a"], agent="copies = 2", approve=True)
    project.run()
    project.run("-i", "b")
    for _ in range(3):
        with read_journal(project.journal) as history:
            asked = history.board.approvals()[0]
        hivespace("approve", "team.db", str(asked.seq))
        project.run()
    for said in map(prompt, ("b.2", "b.3", "b.4")):
        assert told in said and "remove their markers" not in said
    assert project.git("show", "--format=", "--name-only", BRANCH).endswith("rest\nsettled")


def test_nobody_is_asked_twice_about_a_change_that_the_agent_left_as_it_was(project, hivespace):
    project.team(ONCE + WRITE, ["one"], approve=True)
    project.run()
    with read_journal(project.journal) as history:
        (asked,) = history.board.approvals()
    hivespace("approve", "team.db", str(asked.seq), "--deny", "--note", "too short")
    status, printed = project.run()
    assert status == 1 and "changed nothing" in printed and "too short" in prompt("one.3")
    hivespace("retry", "team.db", "--failed")
    assert "waiting for approval" in project.run()[1] and replays(hivespace)


def test_an_agent_that_ignores_a_failed_check_leaves_the_next_try_to_another(project, hivespace):
    script = "grep -qx $HIVESPACE_AGENT one || echo $HIVESPACE_AGENT >> one"
    project.team(
        script, ["one"], "[ ! -e one ] || [ $(wc -l < one) = 2 ]", more=table("agents.b", script)
    )
    status, printed = project.run()
    assert status == 0 and "is left to another agent" in printed


def test_an_untouched_change_is_merged_once_the_check_is_mended(project, hivespace):
    project.team(ONCE + WRITE, ["one"], "! test -e one", retries=1)
    assert project.run()[0] == 1
    project.team(ONCE + WRITE, ["one"], retries=1)
    hivespace("retry", "team.db", "--failed")
    assert project.run()[0] == 0 and project.merged() == ["one"]


def test_what_the_setup_leaves_is_no_work_of_the_agent(project):
    project.team("true", ["one"], setup=["touch", "lock"], retries=0)
    assert "no file was changed" in project.run()[1] and not project.merged()


@pytest.mark.parametrize("restored", [False, True])
@pytest.mark.parametrize("how", ["reset", "deleted", "renamed"])
def test_a_run_stops_once_before_it_builds_on_a_branch_that_lost_a_task(
    project, hivespace, how, restored
):
    project.team(WRITE, ["one"])
    project.run()
    commit, branch = project.git("rev-parse", BRANCH), BRANCH + "2" * (how == "renamed")
    project.git("branch", *(["-f", BRANCH, "main"] if how == "reset" else ["-D", BRANCH]))
    project.team(WRITE, ["one", "two (after: one)"], branch=branch)
    status, printed = project.run("-q")
    assert status == 1 and "suspended: " in printed and "#3 one" in printed and runs() == 1
    assert f"merge {commit:.10}" in printed
    if restored:
        project.git("branch", "-f", branch, commit)
    status, printed = project.run()
    assert status == 0 and ("not found on the branch" in printed) != restored
    assert replays(hivespace)


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_the_user_may_take_the_work_and_delete_the_branch(project, how):
    script = "echo $HIVESPACE_TASK >> log"
    project.team(script, ["a", "b (after: a)"])
    project.run()
    project.commit({"own": ""})
    if how == "rebase":
        project.git("cherry-pick", f"main..{BRANCH}")
    else:
        project.git("merge", "--squash" if how == "squash" else "--no-commit", BRANCH)
        project.commit({})
    project.commit({"log": "edited\n"})
    project.git("branch", "-D", BRANCH)
    status, printed = project.run("-i", "c")
    assert status == 0 and "not found" not in printed


def prune(project):
    shutil.rmtree("worktrees")
    project.git("worktree", "prune")
    project.git("gc", "-q", "--prune=now")


def test_a_change_that_git_has_pruned_is_made_afresh(project, hivespace):
    project.team(KEEP_PROMPT + WRITE, ["one"], approve=True, retries=0)
    project.run()
    prune(project)
    for _ in range(2):
        approve(project, hivespace)
        status, _ = project.run()
    assert status == 0 and project.show("one") == "2"
    assert "earlier changes are in" not in prompt("one.2")


def test_a_failed_task_whose_change_is_pruned_is_retried_afresh(project, hivespace):
    review = """test -e $OUT/up && echo '{"admit": true}'"""
    project.team(WRITE, ["one"], more=table("reviewer", review), max_attempts=1)
    assert "worktree is kept" in project.run()[1]
    prune(project)
    assert "worktree is kept" not in project.run()[1]
    Path("up").touch()
    hivespace("retry", "team.db", "--failed")
    assert project.run()[0] == 0 and runs() == 2
