"""Schedules and backlogs as other programs export them."""

import json
import warnings

import pytest

from hivespace import BadInput
from hivespace_actors.simulation import Task, read_tasks

DAY = 86_400
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def graph(path, **options):
    return {task.id: (task.duration, *sorted(task.after)) for task in read_tasks(path, **options)}


@pytest.mark.parametrize(
    "heading",
    [
        *("Pred", "Immediate Predecessors", "Predecessor IDs", "Upstream", "Predecessor(s)"),
        *("depends_on", "blockedBy", "Dependencies", "Prerequisites", "Preceding activity"),
        *("PREDECESSORS (IDs)", "Waits for", "aftr", "Inward issue link (Blocks)"),
    ],
)
def test_predecessors_are_read_under_their_usual_names(saved, heading):
    assert graph(saved(f"id,duration,{heading}\na,10,\nb,10,a\n")) == {"a": (10,), "b": (10, "a")}


@pytest.mark.parametrize("heading", ["Successors", "Immediate successor", "Blocks", "next"])
def test_successors_are_read_the_other_way(saved, heading):
    assert graph(saved(f"id,duration,{heading}\nb,10,\na,10,b\n")) == {"a": (10,), "b": (10, "a")}


@pytest.mark.parametrize(
    "cell",
    [
        *('"6,7"', "6;7", "6 7", '"6, 7"', "6|7", "6/7", "6 & 7", "6 and 7", "6+7", '"6\n7"'),
        *("\"['6', '7']\"", "6FS;7FS+0 days", "6.0;7.0", "#6 #7"),
    ],
)
def test_a_list_may_have_any_separator(saved, cell):
    tasks = graph(saved(f"ID,Duration,Predecessors\n6,1,-\n7,1,None\n8,1,{cell}\n"))
    assert tasks == {"6": (1,), "7": (1,), "8": (1, "6", "7")}


@pytest.mark.parametrize(
    ("heading", "cell", "seconds"),
    [
        ("Duration (days)", "5", 5 * DAY),
        ("Duration", "5 days?", 5 * DAY),
        ("Duration in working days", "1.5", 1.5 * DAY),
        ("duration_ms", "1500", 1.5),
        ("Est. Hours", "2", 7200),
        ("Time (weeks)", "2", 14 * DAY),
        ("Days", "3", 3 * DAY),
        ("Duration (days)", "2 hrs", 7200),
        ("Estimate", "1h 30m", 5400),
        ("Duration", '"1,5 min"', 90),
        ("runtime", "0:01:30.5", 90.5),
        ("Duration", "PT1H30M", 5400),
    ],
)
def test_a_unit_comes_from_the_cell_or_the_heading(saved, heading, cell, seconds):
    assert graph(saved(f"Activity,{heading}\na,{cell}\n")) == {"a": (seconds,)}


def test_the_length_of_a_day_is_stated_where_it_matters(saved):
    path = saved("id,duration\na,4 hrs\nb,1 day\nc,1 wk\n")
    with pytest.warns(UserWarning, match="a day is taken as 24 hours"):
        assert graph(path)["c"] == (7 * DAY,)
    assert graph(path, day_hours=8) == {"a": (14_400,), "b": (28_800,), "c": (144_000,)}


def test_a_summary_row_takes_no_time_and_passes_its_links_on(saved):
    path = saved(
        "WBS ID,Task Name,Duration (days),Predecessors\n"
        "1,Survey,1,\n2,Build,5,1\n2.1,Walls,3,\n2.2,Roof,2,2.1\n3,Hand over,1,2.1;2.2\n"
    )
    with pytest.warns(UserWarning, match="a task that has parts, such as '2'"):
        tasks = graph(path)
    assert tasks["2"] == (0, "1", "2.1", "2.2")
    assert (tasks["2.1"], tasks["3"]) == ((3 * DAY, "1"), (DAY, "2.1", "2.2"))


def test_outline_levels_mark_summary_rows_too(saved):
    path = saved("ID,Name,Duration,Outline_Level,Predecessors\n1,A,9,1,\n2,B,4,2,\n3,C,5,1,1\n")
    with pytest.warns(UserWarning, match="has parts"):
        assert graph(path) == {"1": (0, "2"), "2": (4,), "3": (5, "1")}


@pytest.mark.parametrize(
    ("text", "how"),
    [
        (
            "ID,Name,Duration,Predecessors\nx,Dig a hole,1,\ny,Fill it,2,Dig a hole\n",
            "their 'Name'",
        ),
        ("Name,Duration,Predecessors\nx,1,\ny,2,1\n", "row"),
    ],
)
def test_links_may_name_tasks_by_another_column_or_by_row(saved, text, how):
    with pytest.warns(UserWarning, match=f"naming tasks by {how}"):
        assert graph(saved(text)) == {"x": (1,), "y": (2, "x")}


def test_names_with_spaces_can_be_listed(saved):
    path = saved('Task,Days,Depends on\nDig hole,1,\nBuy tree,1,\nPlant,1,"Dig hole, Buy tree"\n')
    assert graph(path)["Plant"] == (DAY, "Buy tree", "Dig hole")


def test_a_lag_is_never_dropped_unasked(saved):
    path = saved('ID,Duration,Predecessors\n1,1,\n2,1,1SS\n3,1,"1FS+2 days,2"\n')
    with pytest.raises(BadInput, match=r"(?s)line 3: the link '1SS'.*line 4: the link '1FS\+2 d"):
        read_tasks(path)
    assert graph(path, ignore_lags=True)["3"] == (1, "1", "2")


@pytest.mark.parametrize("heading", ["Vorgänger", "x", "Parent", ""])
def test_a_column_of_ids_under_any_other_heading_must_be_named(saved, heading):
    path = saved(f"id,{heading},duration\na,,10\nb,a,10\n")
    with pytest.raises(BadInput, match=f"the column '{heading}' holds task ids"):
        read_tasks(path)
    assert graph(path, columns={"after": heading})["b"] == (10, "a")
    assert graph(path, columns={"before": heading})["a"] == (10, "b")
    assert graph(path, columns={"ignore": heading}) == {"a": (10,), "b": (10,)}


@pytest.mark.parametrize(
    "text",
    [
        "id,duration,x\n1,1,\n2,1,1\n3,1,2\n",
        "id,duration,after,x\na,1,,\nb,1,a,\nc,1,,b\n",
        '{"id": "a", "duration": 1}\n{"id": "b", "duration": 1, "epic": ["a"]}',
    ],
)
def test_a_column_that_may_hold_ids_is_remarked_on(saved, text):
    with pytest.warns(UserWarning, match="may hold task ids, and is not read"):
        read_tasks(saved(text))


def test_columns_of_other_things_pass_without_a_word(saved):
    path = saved("id,duration,crew,owner,cost\n1,1,1,Ana,100\n2,1,3,Bo,2\n3,1,2,Cy,70\n")
    assert graph(path) == {"1": (1,), "2": (1,), "3": (1,)}


def test_any_columns_can_be_named(saved):
    path = saved("Plan\nVorgang;Dauer;Vorher\na;1,5;\nb;2;a\n")
    options = {"columns": "id=Vorgang,duration=dauer,after=Vorher", "unit": "min"}
    assert graph(path, **options) == {"a": (90,), "b": (120, "a")}
    with pytest.raises(BadInput, match="there is no column 'Nach'; there are 'Vorgang'"):
        read_tasks(path, columns={"id": "Vorgang", "duration": "Dauer", "after": "Nach"})


def test_a_task_keeps_its_other_fields(saved):
    path = saved(
        "id,Name,duration,Description,skill,priority,tokens\na,Dig,1,Deep,spade,High,900\n"
    )
    fields = {"title": "Dig", "description": "Deep", "skill": "spade", "priority": 1, "tokens": 900}
    assert read_tasks(path) == [Task("a", 1, **fields)]


def test_all_of_a_files_faults_come_in_one_message(saved):
    path = saved("id,duration,after\na,x,\nb,1,zz\nb,1,\nc,1,d\nd,1,c\ne,1,e\n,1,\nf,,\n")
    with pytest.raises(BadInput, match="has 7 faults") as refusal:
        read_tasks(path)
    lines = [line.split(", ")[1].split(":")[0] for line in str(refusal.value).splitlines()[1:]]
    assert lines == [f"line {number}" for number in (2, 3, 4, 5, 7, 8, 9)]


def bead(id, *links, **fields):
    links = [{"issue_id": id, "depends_on_id": other, "type": kind} for kind, other in links]
    issue = {"id": id, "title": id.upper(), "status": "open", "priority": 2, "issue_type": "task"}
    return json.dumps(issue | {"dependency_count": len(links), "dependencies": links} | fields)


BEADS = [
    bead("bd-1", status="closed", description="Why.", design="How.", priority=0),
    bead("bd-2", ("blocks", "bd-1"), issue_type="epic"),
    bead("bd-2.1", ("parent-child", "bd-2"), estimated_minutes=5),
    bead("bd-3", ("blocks", "bd-2"), ("related", "bd-1"), ("blocks", "bd-4")),
    bead("bd-4", status="tombstone"),
]


def test_beads_are_read_given_a_default_duration(saved):
    path = saved("\n".join(BEADS))
    with pytest.raises(BadInput, match="--duration SECONDS"):
        read_tasks(path)
    with pytest.warns(UserWarning, match="has parts|take the default"):
        first, left = read_tasks(path, duration=60)[0], graph(path, duration=60, skip_done=True)
    assert first == Task(
        "bd-1", 60, title="BD-1", description="Why.\n\nHow.", priority=2, done=True
    )
    assert left == {"bd-2.1": (300,), "bd-2": (0, "bd-2.1"), "bd-3": (60, "bd-2")}


def test_a_list_of_beads_without_their_links_is_refused(saved):
    with pytest.raises(BadInput, match="counts dependencies but lists none"):
        read_tasks(saved('[{"id": "bd-1", "dependency_count": 1}]'), duration=1)


PARTS = [{"id": 1, "title": "Schema", "dependencies": []}, {"id": 2, "dependencies": [1]}]
MASTER = [
    {
        "id": 1,
        "title": "Set up",
        "description": "A repo.",
        "details": "Use uv.",
        "priority": "high",
    },
    {"id": 2.0, "title": "Store", "dependencies": [1], "subtasks": PARTS},
    {"id": 3, "status": "cancelled"},
    {"id": 4, "dependencies": ["2.1", 3], "subtasks": []},
]


@pytest.mark.parametrize("tagged", [False, True])
def test_task_master_is_read_with_its_subtasks(saved, tagged):
    path = saved({"master": {"tasks": MASTER, "metadata": {}}} if tagged else {"tasks": MASTER})
    with warnings.catch_warnings(action="ignore"):
        first, tasks = read_tasks(path, duration=9)[0], graph(path, duration=9)
    assert first == Task("1", 9, title="Set up", description="A repo.\n\nUse uv.", priority=1)
    assert tasks == {
        "1": (9,),
        "2.1": (9, "1"),
        "2.2": (9, "1", "2.1"),
        "2": (0, "1", "2.1", "2.2"),
        "4": (9, "2.1"),
    }


def test_one_of_task_masters_tags_is_read(saved):
    path = saved({"master": {"tasks": [{"id": 1}]}, "next": {"tasks": [{"id": 7}]}})
    with pytest.warns(UserWarning, match="only the tag 'master' is read"):
        assert graph(path, duration=1) == {"1": (1,)}
    assert graph(path, duration=1, tag="next") == {"7": (1,)}


@pytest.mark.parametrize(
    "text",
    [
        "ID,Unique ID,Duration,Unique ID Predecessors\n1,3,1,\n2,1,1,3\n3,2,1,\n",
        "ID,Unique ID,Duration,Predecessors,Unique ID Predecessors\n1,3,1,,\n2,1,1,1,3\n3,2,1,,\n",
        "ID,Unique ID,Duration,Unique ID Successors\n1,3,1,1\n2,1,1,\n3,2,1,\n",
        "ID,WBS,Duration,WBS Predecessors\n1,3,1,\n2,4,1,3\n3,5,1,\n",
    ],
)
def test_a_heading_may_say_by_which_column_its_links_name_tasks(saved, text):
    assert graph(saved(text)) == {"1": (1,), "2": (1, "1"), "3": (1,)}


def test_a_sheets_empty_rows_count_where_links_name_rows(saved):
    path = saved("Task Name,Duration,Predecessors\nA,1,\n,,\nB,1,1\n\nC,1,\nD,1,3\n")
    with pytest.warns(UserWarning, match="by row, counting from 1, with the rows of empty cells"):
        assert graph(path)["D"] == (1, "B")
    with pytest.warns(UserWarning, match="by row, counting from 1$"):
        assert graph(saved("Name,Duration,Pred\nA,1,\n,,\nB,1,\nC,1,2\n"))["C"] == (1, "B")


@pytest.mark.parametrize(
    ("heading", "units", "seconds"),
    [
        ("Duration", ("Minute(s)", "hrs."), (120, 7200)),
        ("Duration (days)", ("m", "m3"), (2 * DAY, 2 * DAY)),
        ("Duration (days)", ("m", "m"), (2 * DAY, 2 * DAY)),
    ],
)
def test_a_column_of_units_is_read_only_if_they_are_the_durations(saved, heading, units, seconds):
    path = saved("Task,{},Unit\na,2,{}\nb,2,{}\n".format(heading, *units))
    assert tuple(task.duration for task in read_tasks(path)) == seconds


def test_an_unknown_unit_is_never_taken_for_seconds_in_silence(saved):
    with pytest.raises(BadInput, match="line 3: the unit 'years' is not known"):
        read_tasks(saved("Task,Duration,Unit\na,2,days\nb,2,years\n"))
    with pytest.raises(BadInput, match=r"line 3: .* has no unit, though others have"):
        read_tasks(saved("Task,Duration,Unit\na,2,days\nb,2,\n"))
    with pytest.warns(UserWarning, match="'Unit' holds other things than units of time"):
        assert graph(saved("Task,Duration,Unit\na,2,m\nb,2,kg\n")) == {"a": (2,), "b": (2,)}


@pytest.mark.parametrize("name", ["Total hours", "Project total", "Subtotal", "Sub-total (phase)"])
def test_a_row_that_adds_up_others_is_refused_wherever_it_stands(saved, name):
    with pytest.raises(BadInput, match=r"(?s)2 faults.*line 4: .* is the sum.*line 7: "):
        read_tasks(saved(f"Task,Days\na,1\nb,2\n{name},3\nc,4\nd,1\n{name} 2,5\ne,1\n"))
    assert len(read_tasks(saved(f"Task,Days,After\na,1,\nb,2,\n{name},3,b\n"))) == 3
    assert len(read_tasks(saved("Task,Days\na,1\nb,2\nCheck the total,3\n"))) == 3


@pytest.mark.parametrize("codes", [("1.", "1.1.", "1.2."), ("1.0.0", "1.1.0", "1.2.0")])
def test_wbs_codes_may_be_padded(saved, codes):
    with pytest.warns(UserWarning, match="has parts"):
        tasks = graph(saved("WBS,Duration\n{},5\n{},2\n{},3\n".format(*codes)))
    assert tasks[codes[0]] == (0, *codes[1:])


PAIR = [{"id": "a", "duration": 1}, {"id": "b", "duration": 1}]


@pytest.mark.parametrize(
    ("content", "remark"),
    [
        ("ID,Name,Duration,Linked to\nT1,Dig,1,\nT2,Fill,2,Dig\n", "'Linked to' may name tasks"),
        ("ID,Duration\n1,5\n1.1,2\n1.2,3\n", "'1' is read as work of its own.*WBS"),
        ("ID,Active,Duration\n1,Yes,5\n2,No,2\n", "inactive tasks, such as '2'"),
        ({"tasks": PAIR, "links": [{"source": "a", "target": "b"}]}, "'links' .* is not read"),
        ({"tasks": PAIR, "dependencies": {"b": ["a"]}}, "'dependencies' .* is not read"),
        (json.dumps([PAIR[0], PAIR[1] | {"meta": {"depends_on": ["a"]}}]), "inside 'meta'"),
        (json.dumps([PAIR[0] | {"fields": {"issuelinks": [{"key": "b"}]}}]), "inside 'fields'"),
        (json.dumps([PAIR[0] | {"subtasks": [PAIR[1]]}]), "inside 'subtasks'"),
    ],
)
def test_what_may_change_the_graph_and_is_not_read_is_remarked_on(saved, content, remark):
    with pytest.warns(UserWarning, match=remark):
        read_tasks(saved(content))


@pytest.mark.parametrize("timing", [{"type": "SS"}, {"type": "start_to_start"}, {"lag": 5}])
def test_a_lag_in_json_is_never_dropped_unasked(saved, timing):
    def linked(**fields):
        return saved(json.dumps([PAIR[0], PAIR[1] | {"predecessors": [{"id": "a", **fields}]}]))

    assert graph(linked(type="FS", lag=0))["b"] == (1, "a")
    assert graph(linked(**timing), ignore_lags=True)["b"] == (1, "a")
    with pytest.raises(BadInput, match="has a lag or is not from a finish to a start"):
        read_tasks(linked(**timing))


def test_skipping_what_is_done_reads_a_decorated_status_and_says_if_it_finds_none(saved):
    path = saved("id,duration,status\na,1,\u2705 Done\nb,1,Not done\nc,1,Done?\n")
    assert list(graph(path, skip_done=True)) == ["b", "c"]
    with pytest.warns(UserWarning, match="no task has a status such as done"):
        read_tasks(saved("id,duration,% Complete\na,1,100%\n"), skip_done=True)


@pytest.mark.parametrize(
    "text",
    [
        "| ID | Duration | Depends on |\n|:--|-:|-|\n| a | 1 | |\n| b c | 1 | a |\n",
        "Name,Duration,Blocked by,Blocking\na,1,,b c (https://www.notion.so/b-c-1f?pvs=21)\n"
        "b c,1,a (https://www.notion.so/a-2e?pvs=21),\n",
    ],
)
def test_a_markdown_tables_short_rule_and_notions_addresses_are_passed_over(saved, text):
    assert graph(saved(text)) == {"a": (1,), "b c": (1, "a")}
