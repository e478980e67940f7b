"""A coding team through its file and the command line, on real repositories."""

import json
import os
import threading
from pathlib import Path

import pytest

from hivespace import connect, read_journal
from hivespace_actors.coding import Agent, Change, Coding, Merged, Repository, display
from hivespace_actors.delm import Task
from tests.actors.coding.project import BRANCH

KEEP_PROMPT = 'cat > "$OUT/$HIVESPACE_TASK.$HIVESPACE_TRY"; '
WRITE = 'echo $HIVESPACE_TRY > "$HIVESPACE_TASK"'


def prompt(name):
    return Path(name).read_text()


def test_a_prompt_has_the_notes_the_dead_ends_the_memo_and_the_last_rejection(project):
    script = f"""{KEEP_PROMPT} {WRITE}; touch unmentioned-$HIVESPACE_TASK
        echo "NOTE: about $HIVESPACE_TASK"; echo "**MEMO:** from $HIVESPACE_TASK $HIVESPACE_TRY"
        echo "DEAD END: not like $HIVESPACE_TASK"; cat "$HIVESPACE_PROMPT_FILE" """
    tasks = ["one\n  NOTE: a line of the task", "bad", "two\n  Do it well.\n  after: one"]
    project.team(script, tasks, "! test -e bad || { echo bad is $(cat bad); false; }", retries=1)
    status, printed = project.run()
    assert status == 1 and project.merged() == ["one", "two"]
    assert "because the check failed:\nsh exited with status 1:\nbad is 1" in prompt("bad.2")
    assert "Your memo: from bad 1" in prompt("bad.2")
    told = prompt("two.1")
    assert told.startswith("Task: two\nDo it well.") and "Your memo: from bad 2" in told
    assert "Notes of merged tasks:\n- one: Changed one, unmentioned-one. about one\n" in told
    assert "- bad: With changes to bad, unmentioned-bad, the check failed" in told
    assert "bad is 2" in told and "bad is 1" not in told and "says: not like bad" in told
    (kept,) = project.worktrees()
    assert f"its worktree is kept: {kept}" in printed and (kept / "bad").read_text() == "2\n"


def test_an_agent_is_told_what_the_others_have_changed_and_not_yet_merged(project):
    project.team(KEEP_PROMPT + WRITE, ["one"], agent="copies = 2", approve=True)
    project.run()
    project.run("-i", "two")
    assert "Changed by others, and not merged yet:\n- one: one\n" in prompt("two.1")


def test_the_users_side_is_untouched_whatever_the_text_the_hooks_and_the_environment(
    project, monkeypatch
):
    texts = [
        "--upload-pack=touch made",
        "$(touch $OUT/made); `touch $OUT/made`",
        "../../x\n\x1b[2J",
    ]
    hook = project.repo / ".git" / "hooks" / "post-checkout"
    hook.write_text("#!/bin/sh\ntouch $OUT/made\n")
    hook.chmod(0o755)
    (project.repo / "staged").write_text("half done")
    project.git("add", "staged")
    before = project.users_side()
    monkeypatch.setenv("GIT_DIR", str(project.repo / ".git"))  # as in a hook
    monkeypatch.setenv("GIT_INDEX_FILE", str(project.repo / ".git" / "index"))
    script = 'printf "%s|" "$HIVESPACE_TASK" >> log; printf %s "$1" > said; git add -A; rm .git'
    project.team(["sh", "-c", script, "sh", "{prompt}"])
    status, printed = project.run(*[f"--input={text}" for text in texts])
    assert status == 0 and "\x1b" not in printed and not Path("made").exists()
    assert project.show("log") == "|".join([*texts, ""]) and len(project.merged()) == 3
    assert project.show("said").startswith("Task: ../../x")
    assert project.users_side() == before and not project.worktrees()


def test_an_agents_own_commits_become_one_and_ignored_files_cannot_pass_the_check(project):
    project.commit({".gitignore": "secret\n"})
    commit = "git add -A; git -c user.name=a -c user.email=a@localhost commit -qm own"
    script = f"touch secret a; {commit}; touch b; {commit}; [ $HIVESPACE_TRY = 1 ] || touch needed"
    project.team(script, ["task"], "test -e secret -o -e needed")
    status, printed = project.run()
    assert status == 0 and "2 tries" in printed and project.merged() == ["task"]
    assert project.git("diff", "--name-only", "main", BRANCH).split() == ["a", "b", "needed"]


def test_conflict_markers_are_never_merged(project, hivespace):
    script = f"{KEEP_PROMPT} [ $HIVESPACE_TRY = 2 ] || echo $HIVESPACE_TASK > README"
    project.team(script, ["one", "two"], agent="copies = 2", approve=True, retries=1)
    for _ in range(3):
        project.run()
        with read_journal(project.journal) as history:
            for asked in history.board.approvals():
                hivespace("approve", "team.db", str(asked.seq))
    first, second = project.merged()
    assert "remove their markers, in: README" in prompt(f"{second}.2")
    assert "conflicts remain in README" in prompt(f"{second}.3")
    assert project.git("show", f"{BRANCH}^:README") == first and project.show("README") == second


def test_a_reviewer_and_then_a_person_hold_a_task_and_its_dependants(project, hivespace):
    review = """grep -q '^+1' && echo '{"admit": false, "reason": "too few"}' && exit
        test -e one && touch by-reviewer && echo '{"admit": true, "reason": ""}'"""
    more = f"[coding.reviewer]\ncommand = {json.dumps(['sh', '-c', review])}"
    project.team(KEEP_PROMPT + WRITE, ["one", "two (after: one)"], more=more, approver="owner")

    def answer(*words):
        with read_journal(project.journal) as history:
            (asked,) = history.board.approvals()
        assert hivespace("approve", "team.db", str(asked.seq), "--by", "owner", *words)[0] == 0
        return project.run()[1]

    assert "one: waiting for approval" in project.run()[1] and "too few" in prompt("one.2")
    answer("--deny", "--note", "not yet")
    assert "a person rejected it:\nnot yet" in prompt("one.3")
    assert not project.merged() and not Path("two.1").exists()
    answer()
    assert project.merged() == ["one"] and Path("two.1").exists()
    assert project.git("diff", "--name-only", "main", BRANCH) == "one"


def test_models_plan_and_review(project, server):
    more = f"{server.model}[coding.planner]\n[coding.reviewer]\ninstructions = 'Be strict.'"
    project.team(WRITE, more=more)
    server.steps = [
        {"tasks": [{"subject": "b", "after": ["misspelt"]}]},
        {"tasks": [{"subject": "b", "after": ["a"]}, {"subject": "a", "detail": "First."}]},
        *[{"admit": True, "reason": ""}] * 2,
    ]
    status, printed = project.run("--desk", "plan", "-i", "Build it")
    assert status == 0 and project.merged() == ["a", "b"] and "40 tokens" in printed
    asked = [json.dumps(body["messages"]) for body in server.bodies]
    assert "Goal: Build it" in asked[0] and "README" in asked[0] and "misspelt" in asked[1]
    assert "Be strict." in asked[2] and "First." in asked[2] and "+++ b/a" in asked[2]


def test_an_outage_costs_attempts_and_a_timeout_keeps_what_was_done(project):
    script = """[ -e $OUT/up ] || { touch $OUT/up; echo overloaded >&2; exit 1; }
        [ -e half ] || { touch half; sleep 300; }; touch whole"""
    project.team(script, ["task"], agent="timeout = 2", retries=1)
    status, printed = project.run()
    assert status == 0 and "overloaded" in printed and "sh was stopped after 2 s" in printed
    assert project.git("diff", "--name-only", "main", BRANCH).split() == ["half", "whole"]


def test_an_agent_that_changes_nothing_is_not_taken_at_its_word(project):
    project.team("echo All done.", ["task"], retries=0)
    status, printed = project.run()
    assert status == 1 and "no file was changed" in printed and not project.merged()


def test_the_branch_is_not_moved_under_somebody_who_has_it_checked_out(project):
    visit = project.folder / "visit"
    project.team(f"git worktree add -q $OUT/visit {BRANCH}; {WRITE}", ["task"])
    status, printed = project.run("--max-turns", "12")
    assert f"no longer checked out in {visit}" in printed and not project.merged()
    status, printed = project.run()
    assert status == 2 and "git switch --detach" in printed
    project.git("-C", str(visit), "switch", "-q", "--detach")
    assert project.run()[0] == 0 and project.merged() == ["task"]


def test_a_task_added_to_the_file_half_way_is_taken_up(project, hivespace):
    project.team(WRITE, ["one"])
    assert "0 of 1 merged" in project.run("--max-turns", "3")[1]
    project.team(f"{WRITE}; true", ["two (after: one)", "one"])
    assert "2 of 2 merged" in project.run()[1] and project.merged() == ["one", "two"]
    assert hivespace("replay", "team.toml", "-j", "team.db")[0] == 0


def test_a_failed_task_can_be_retried_from_its_last_change_and_another_cancelled(project):
    tasks = ["one", "two (after: one)", "three (after: two)"]
    project.team(KEEP_PROMPT + "echo try >> $HIVESPACE_TASK", tasks, "test -e $OUT/ok", retries=0)
    assert project.run()[0] == 1
    Path("ok").touch()
    with connect(project.journal) as remote:
        remote.retry(5)
        remote.cancel(7)
    status, printed = project.run()
    assert status == 0 and project.merged() == ["one", "two"] and "1 cancelled" in printed
    assert project.show("one") == "try\ntry" and "went back" in prompt("one.2")
    assert not project.worktrees() and "Cancelled:\n  #7 three" in printed


def test_a_new_journal_does_not_do_again_what_is_on_the_branch(project, hivespace):
    project.team(f"echo run >> $OUT/runs; {WRITE}", ["one"])
    project.run()
    project.team(f"echo run >> $OUT/runs; {WRITE}", ["ONE", "two (after: one)"])
    status, printed = hivespace("run", "team.toml")
    assert status == 0 and "ONE (it was already on the branch)" in printed
    assert project.merged() == ["one", "two"] and prompt("runs") == "run\nrun\n"


def test_the_user_may_add_to_the_branch_or_take_a_task_off_it(project):
    def run(*tasks):
        assert Coding({"coder": Agent(["sh", "-c", WRITE])}).team().run(*tasks, deps=repository)

    repository = Repository(project.repo, check=["true"])
    run("a")
    project.commit({"by-hand": ""})
    project.git("branch", "-f", BRANCH, "main")
    run("a", "b")
    assert project.merged() == ["a", "b"] and project.show("by-hand") == ""


def test_two_hives_on_one_branch_merge_each_task_once(project):
    def run():
        repository = Repository(project.repo, check=["true"])
        team = Coding({"coder": Agent(["sh", "-c", WRITE], copies=2)}).team()
        outcomes.append(team.run("a", "b", Task("c", after="a"), deps=repository))

    outcomes = []
    threads = [threading.Thread(target=run) for _ in range(2)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert sorted(project.merged()) == ["a", "b", "c"] and not project.worktrees()
    assert [outcome.board.count(Merged) for outcome in outcomes if outcome.ok] == [3, 3]


@pytest.mark.parametrize(
    ("printed", "setting", "summary"),
    [
        (
            '{"type": "result", "result": "Done.\\nNOTE: kept", "total_cost_usd": 1.25, "usage": '
            '{"input_tokens": 3, "cache_read_input_tokens": 30, "output_tokens": 7}}',
            "",
            "$1.25 by their own account; 40 tokens",
        ),
        (
            '{"type": "item.completed", "item": {"type": "agent_message", "text": "NOTE: kept"}}\n'
            '{"type": "turn.completed", "usage": '
            '{"input_tokens": 33, "cached_input_tokens": 30, "output_tokens": 7}}',
            "",
            "reported no cost; 40 tokens",
        ),
        (
            "$0.10 session.\nNOTE: kept\n$0.30 session.",
            r"cost_regex = '\$([0-9.]+) session'",
            "$0.30",
        ),
    ],
)
def test_the_summary_has_the_cost_that_an_agent_reports(project, printed, setting, summary):
    Path("printed").write_text(printed)
    project.team(f"{WRITE}; cat $OUT/printed", ["task"], agent=setting)
    assert summary in project.run()[1] and "\nkept\n" in project.git(
        "log", "-1", "--format=%B", BRANCH
    )


def test_a_reviewers_cost_counts_against_the_budget(project):
    verdict = """echo '{"admit": true, "reason": "it took 0.25 USD"}'"""
    reviewer = Agent(["sh", "-c", verdict], cost_regex="([0-9.]+) USD")
    team = Coding({"coder": Agent(["sh", "-c", WRITE])}, reviewer=reviewer).team()
    outcome = team.run("task", deps=Repository(project.repo, check=["true"]))
    assert outcome.ok and outcome.cost == 0.25


@pytest.mark.parametrize("in_a_file", [False, True])
def test_an_agents_own_attempts_come_before_the_teams(project, in_a_file):
    script = "echo run >> $OUT/runs; false"
    if in_a_file:
        project.team(script, ["task"], agent="max_attempts = 2", max_attempts=1)
        project.run()
    else:
        team = Coding({"coder": Agent(["sh", "-c", script], max_attempts=2)}, max_attempts=1).team()
        team.run("task", deps=Repository(project.repo, check=["true"]))
    assert prompt("runs") == "run\nrun\n"


def test_no_key_enters_the_journal(project, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "made-up-0123456789")
    project.team(
        f"{WRITE}; echo NOTE: $SOME_API_KEY", ["task"], "echo key $SOME_API_KEY; false", retries=0
    )
    assert "key ***" in project.run()[1]
    assert not any(b"made-up" in path.read_bytes() for path in Path().glob("team.db*"))


def test_the_status_shows_who_is_on_what(project):
    team = Coding({"coder": Agent(["sh", "-c", WRITE], copies=2)}, approve=True).team()
    repository = Repository(project.repo, check=["true"])
    board = team.run("one", "other", Task("last", after="one"), deps=repository).board
    first, second, counts = display.status(board)
    assert first.startswith("coder[0]  #") and second.startswith("coder[1]  #")
    assert " other  try 1, waiting for approval (" in first + second
    assert counts == "0 of 3 merged, 2 under way, 1 blocked"
    assert all(entry.value.files for entry in board.observe(Change))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"branch": "main"}, "coding: the team's branch is hivespace/"),
        ({"start": "nowhere"}, "nowhere is no commit"),
        ({"check": ["./uncommitted"]}, "./uncommitted is not on the branch"),
        ({"check": ["no-such-check"]}, "there is no program 'no-such-check'"),
        ({"command": ["no-such-agent"]}, "coding.agents.coder: there is no program"),
        ({"command": ["sh", "-c", "echo {prompt}"]}, "{prompt} must be a word of its own"),
        ({"retrys": 1}, "coding.retrys: there is no such key; did you mean 'retries'?"),
        ({"approver": "coder"}, "an agent cannot approve"),
        ({"tasks": "- [ ] a (after: b)"}, "TASKS.md: line 1: 'b' does not name tasks"),
        ({"more": "[actors.x]\ncommand = ['cat']"}, "actors.x: it would take the tasks"),
        ({"more": "[coding.reviewer]\ncommand = ['cat']\nlease = 5"}, "lease"),
        ({"more": "[types.Change]"}, "types.Change: [coding] has a kind of that name"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(project, settings, cause):
    project.team(**{"command": WRITE, "tasks": ["task"], **settings})
    status, printed = project.run()
    assert status == 2 and cause in printed and not project.journal.exists()


def test_the_template_runs_as_it_is_written(project, hivespace, monkeypatch):
    project.commit({"Makefile": "", ".gitignore": "team.*\n"})
    for name, script in {
        "make": "test -e done",
        "claude": "grep -q 'Task: Finish' && : > done",
    }.items():
        (project.folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (project.folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(project.repo)
    assert (
        "Its agent is claude. Its check is `make test`."
        in hivespace("init", "--template", "coding")[1]
    )
    assert project.run()[0] == 0  # with no task yet
    hivespace("post", "team.db", "Finish")
    assert project.run()[0] == 0 and project.merged() == ["Finish"]
    assert hivespace("init", "--template", "coding")[0] == 2
