"""Tasks that are posted again, edited or ticked off."""

from hivespace import read_journal
from hivespace_actors.coding import Agent, Coding, Repository
from hivespace_actors.delm import Task
from hivespace_actors.delm.values import Queued

WRITE = 'echo "$HIVESPACE_DETAIL" > "$HIVESPACE_TASK"'
NOT_ONE = {"check": "! test -e one", "retries": 0}


def place(project, subject):
    with read_journal(project.journal, types=[Queued]) as history:
        return str([e.seq for e in history.board.observe(Queued) if e.value.subject == subject][-1])


def test_rewording_a_failed_task_frees_those_that_fell_with_it(project, hivespace):
    rest = ["three (after: two)", "four (after: three)"]
    project.team(WRITE, ["one", "two (after: one)", *rest], **NOT_ONE)
    project.run("--max-turns", "1")
    hivespace("cancel", "team.db", place(project, "four"))
    assert project.run()[0] == 1
    project.team(WRITE, ["uno", "two (after: uno)", *rest], **NOT_ONE)
    printed = project.run()[1]
    assert project.merged() == ["uno", "two", "three"] and "two, in place of #7" in printed
    assert "3 of 5 merged, 1 failed, 1 cancelled" in printed and "as failed: #7, #8." in printed
    hivespace("cancel", "team.db", place(project, "one"))
    assert project.run()[0] == 0 and hivespace("replay", "team.toml", "-j", "team.db")[0] == 0


def test_a_failed_task_with_a_new_detail_is_done_once_even_if_the_old_is_retried(
    project, hivespace
):
    project.team(WRITE, ["a\n  bad", "b (after: a)"], "! grep -qs bad a", retries=0)
    assert project.run()[0] == 1
    project.team(WRITE, ["a\n  good", "b (after: a)"], "! grep -qs bad a", retries=0)
    hivespace("post", "team.db", "c")
    project.run("--max-turns", "2")
    hivespace("retry", "team.db", "--failed")
    status, printed = project.run()
    assert status == 0 and sorted(project.merged()) == ["a", "b", "c"], printed
    assert project.show("a") == "good" and "3 of 3 merged;" in printed


def test_a_repeat_that_is_dropped_is_explained(project, hivespace):
    project.team(WRITE, ["one", "two (after: one)", "done"], **NOT_ONE)
    project.run()
    for subject in ("TWO", "done", "new", "new"):
        hivespace("post", "team.db", subject)
    printed = project.run()[1]
    assert "#6 two has failed, and is not queued again unchanged" in printed
    assert "`hivespace retry JOURNAL 5`" in printed and "#7 done is merged already" in printed
    assert "new is queued already, so this repeat is dropped" in printed


def test_an_edit_of_a_queued_task_is_explained_and_the_advice_works(project, hivespace):
    project.team(WRITE, ["a\n  old"])
    project.run("--max-turns", "1")
    project.team(WRITE, ["a\n  new"])
    printed = project.run("--max-turns", "1")[1]
    assert "your edit is not used; to use it, run `hivespace cancel JOURNAL 3`" in printed
    hivespace("cancel", "team.db", "3")
    hivespace("post", "team.db", "a")
    assert project.run()[0] == 0 and project.show("a") == "new"


def test_a_queued_task_that_is_ticked_off_is_pointed_out(project):
    project.team(WRITE, ["a", "b"])
    project.run("--max-turns", "1")
    project.team(WRITE, "- [ ] a\n- [x] b\n")
    assert "#5 b is ticked off or gone from the list of tasks, but it stays" in project.run()[1]


def test_ticking_off_a_merged_parent_changes_nothing(project, hivespace):
    project.team(WRITE, ["a", "one (after: a)"], **NOT_ONE)
    project.run()
    project.team(WRITE, "- [x] a\n- [ ] one (after: a)\n", **NOT_ONE)
    assert "registrar:" not in project.run()[1]


def test_each_task_cites_its_own_source_and_no_other_task(project):
    def sources(board):
        for task in board.observe(Queued):
            cited = [board.entry(seq).value for seq in task.cites]
            yield [getattr(one, "subject", one) for one in cited if isinstance(one, Task | str)]

    project.team(WRITE, ["a", "b (after: a)"])
    project.run("-i", "c")
    with read_journal(project.journal, types=[Queued, Task]) as history:
        assert list(sources(history.board)) == [["a"], ["b"], ["c"]]
    team = Coding({"coder": Agent(["sh", "-c", WRITE])}).team()
    outcome = team.run("d", Task("e", "d"), "f", deps=Repository(project.repo, check=["true"]))
    assert list(sources(outcome.board)) == [["d"], ["e"], ["f"]]


def test_a_task_may_come_after_one_that_is_posted_later(project):
    team = Coding({"coder": Agent(["sh", "-c", WRITE])}).team()
    assert team.run(Task("b", "a"), "a", deps=Repository(project.repo, check=["true"]))
    assert project.merged() == ["a", "b"]


def test_the_summary_of_a_quiet_run_says_which_edits_were_not_used(project):
    project.team(WRITE, ["a", "b"])
    project.run("--max-turns", "1")
    project.team(WRITE, "- [x] a\n- [ ] b\n  new\n")
    assert "`hivespace cancel JOURNAL 5`" in project.run("-q", "--max-turns", "1")[1]
    printed = project.run("-q")[1]
    assert "ticked off or removed after" in printed and "edit was not used" in printed
