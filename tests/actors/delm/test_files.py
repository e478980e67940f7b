"""Tasks from checklists and trackers' files, as a team file queues them."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hivespace import BadInput
from hivespace_actors.delm import Task
from hivespace_actors.delm.checklist import read_checklist
from hivespace_actors.delm.files import tasks_in

CHECKLIST = """\
# Plan

Some words. See [x](https://example.com).

- [x] Lay out the package
- [ ] Parse dates, and times
  Accept ISO 8601.
  - [ ] with zones

  ```
  - [ ] not a task
  after: nothing at all
  ```
- [ ] T2 Café menu (after login)
  after: parse dates, and times; Lay out the package
<!--
- [ ] Not yet
-->

## Docs
1. [ ] docs: Write the manual (depends on T2)
2. [ ] Proofread (after: 1, T2)
"""
FENCED = "```\n- [ ] not a task\nafter: nothing at all\n```"
READ = [
    Task("Parse dates, and times", detail=f"Accept ISO 8601.\n- [ ] with zones\n\n{FENCED}"),
    Task("T2 Café menu (after login)", "Parse dates, and times"),
    Task("docs: Write the manual", "T2 Café menu (after login)", detail="It is listed under: Docs"),
    Task(
        "Proofread",
        ["docs: Write the manual", "T2 Café menu (after login)"],
        detail="It is listed under: Docs",
    ),
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_checklist_reads_the_same_however_it_is_saved(tmp_path, encoding, newline):
    (tmp_path / "TASKS.MD").write_text(CHECKLIST, encoding, newline=newline)
    assert tasks_in(tmp_path / "TASKS.MD") == (READ, [])


@pytest.mark.parametrize(
    "box", ["* [ ] ", "-[] ", "[ ] ", "-\u00a0[\u00a0]\t", "\u2610 ", "- \\[ \\] "]
)
def test_a_box_may_be_typed_in_many_ways(box):
    text = f"{box}a\n{box}b\n\t**Depends on:** A\n- [X] c\n- [ ]\n"
    assert read_checklist(text) == [Task("a"), Task("b", "a")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- [ ] a\n- [ ] A", "lines 1 and 2 are the same task"),
        ("- [ ] a\n  after: b\n- [ ] b (after: a)", "line 1: it comes after a cycle"),
        ("- [ ] a\n\n  after: c", "line 3: 'c' does not name tasks"),
        ("- [ ] x: a\n- [ ] x: b\n- [ ] c (after: x)", "'x' names both lines 1 and 2"),
        ("# Tasks\n- a\n- b", "line 2: it has text and no task"),
        ("- [ ] a\n```\n- [ ] b", "line 2: the code block is never closed"),
        ("- [ ]\n  detail", "line 1: the box has no text"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line(text, cause):
    with pytest.raises(BadInput, match=cause):
        read_checklist(text)


PIECES = ["- [ ] ", "- [x] ", "\n", "  ", "after: ", "(after ", ")", "a", "1. ", "```", "<!--", "#"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_is_refused_or_gives_tasks_whose_links_hold(text):
    try:
        tasks = read_checklist(text)
    except BadInput:
        return
    assert {name for task in tasks for name in task.after} <= {task.subject for task in tasks}


def test_beads_without_what_is_closed_and_with_an_epic_standing_for_its_parts(tmp_path):
    def issue(id, links=(), **fields):
        listed = [{"depends_on_id": other, "type": kind} for other, kind in links]
        return {
            "id": id,
            "title": id.upper(),
            "issue_type": "task",
            "dependencies": listed,
        } | fields

    issues = [
        issue("b-1", status="closed"),
        issue("b-2", issue_type="epic"),
        issue("b-3", [("b-2", "parent-child"), ("b-1", "blocks")], title="Lex", description="How."),
        issue("b-4", [("b-2", "blocks"), ("gone", "blocks")], title="Parse"),
    ]
    (tmp_path / "issues.jsonl").write_text("\n".join(map(json.dumps, issues)))
    tasks, (remark,) = tasks_in(tmp_path / "issues.jsonl")
    detail = "How.\n\nThis is part of b-2: B-2"
    assert tasks == [Task("b-3: Lex", detail=detail), Task("b-4: Parse", "b-3: Lex")]
    assert "'gone'" in remark


def test_task_master_by_priority_and_with_equal_titles_kept_apart(tmp_path):
    tasks = [
        {"id": 1, "title": "Test", "priority": "low", "dependencies": [], "subtasks": []},
        {"id": 2, "title": "Test", "priority": "high", "dependencies": [], "details": "Much."},
    ]
    Path(tmp_path, "tasks.json").write_text(json.dumps({"master": {"tasks": tasks}}))
    assert tasks_in(tmp_path / "tasks.json")[0] == [
        Task("2: Test", detail="Much."),
        Task("1: Test"),
    ]


def phases(tmp_path, *sizes, done=()):
    rows = ["WBS,Status,Predecessors"]
    for phase, size in enumerate(sizes, 1):
        rows.append(f"{phase},,{phase - 1 or ''}")
        rows += [f"{phase}.{n},{'done' * (phase in done)}," for n in range(1, size + 1)]
    (tmp_path / "plan.csv").write_text("\n".join(rows))
    return tmp_path / "plan.csv"


def test_a_phase_waits_only_for_the_last_phase_that_has_work_left(tmp_path):
    assert tasks_in(phases(tmp_path, 2, 2, 1))[0][-1].after == ("2.1", "2.2")
    assert tasks_in(phases(tmp_path, 2, 2, 1, done=[2]))[0][-1].after == ("1.1", "1.2")


def test_groups_that_would_take_too_many_links_are_refused(tmp_path):
    assert len(tasks_in(phases(tmp_path, 1_000, 1_000))[0]) == 2_000
    with pytest.raises(
        BadInput, match=r"plan.csv: .* 1,000,000 links.*'1', which has 2,000.*one t"
    ):
        tasks_in(phases(tmp_path, 2_000, 2_000))
