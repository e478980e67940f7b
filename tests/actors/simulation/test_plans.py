"""Plans whose outline, links or units are only implied, and plain files that merely look so."""

import json

import pytest

from hivespace import BadInput
from hivespace_actors.simulation import read_tasks, simulate

from .test_exports import DAY, graph

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def lines(*tasks):
    return "\n".join(map(json.dumps, tasks))


def noted(path, remark, **options):
    with pytest.warns(UserWarning) as notes:
        tasks = graph(path, **options)
    assert any(remark in str(note.message) for note in notes), [str(n.message) for n in notes]
    return tasks


@pytest.mark.parametrize("name", ["Total", "total-sales", "Subtotal", "sum"])
def test_a_plain_files_task_may_be_named_like_a_total(saved, name):
    tasks = noted(saved(f"id,duration,after\na,1,\nb,2,\n{name},3,\nc,1,a\n"), "read as a task")
    assert tasks == {"a": (1,), "b": (2,), name: (3,), "c": (1, "a")}
    listed = lines(*({"id": id, "duration": n} for n, id in enumerate(("a", "b", name), 1)))
    assert noted(saved(listed), "read as a task")[name] == (3,)


@pytest.mark.parametrize(
    "units",
    [("HR", "Sales"), ("HR", ""), ("HR", "HR"), ("Day", "Night"), ("S", "M"), ("sec", "ops")],
)
def test_a_unit_may_be_a_business_unit(saved, units):
    path = saved("id,duration,unit\na,2,{}\nb,3,{}\n".format(*units))
    assert noted(path, "is left out") == {"a": (2,), "b": (3,)}


def test_units_of_time_are_read_where_the_file_leaves_no_doubt(saved):
    assert graph(saved("id,duration,time unit\na,2,HR\n")) == {"a": (7200,)}
    assert graph(saved("id,duration,unit\na,2,seconds\nb,3,n/a\n")) == {"a": (2,), "b": (3,)}
    assert noted(saved("Task,Duration,Unit\na,2,H\n"), "read as units of time") == {"a": (7200,)}
    for units in (("day", "year"), ("days", "dyas"), ("years", "years")):
        with pytest.raises(BadInput, match=f"the unit '{units[1]}' is not known"):
            read_tasks(saved("id,duration,unit\na,2,{}\nb,3,{}\n".format(*units)))


@pytest.mark.parametrize(
    "other", [{"requires": {"cpu": 2}}, {"blocking": True}, {"dependencies": [{"lib": "numpy"}]}]
)
def test_a_key_beside_after_may_hold_other_things_than_links(saved, other):
    path = saved(
        lines({"id": "a", "duration": 1, **other}, {"id": "b", "duration": 1, "after": "a"})
    )
    assert noted(path, "is left out") == {"a": (1,), "b": (1, "a")}


def test_a_count_of_children_is_not_read_as_links_by_row(saved):
    path = saved("id,duration,children\na,10,0\nb,20,2\nc,40,1\n")
    assert noted(path, "'children' is left out") == {"a": (10,), "b": (20,), "c": (40,)}


def test_after_is_taken_at_its_word_beside_an_exports_own_links(saved):
    def linked(**timing):
        second = {"id": "b", "duration": 1, "after": [], "predecessors": [{"id": "a", **timing}]}
        return saved(lines({"id": "a", "duration": 1}, second))

    assert noted(linked(type="SS"), "have a lag or a kind")["b"] == (1,)
    assert graph(linked(type="SS"), ignore_lags=True)["b"] == (1, "a")
    assert graph(linked(lag=0, lagFormat=7))["b"] == (1, "a")
    path = saved("id,duration,after,blocks\n1,1,,\n2,1,,\n3,1,,1-2\n")
    assert noted(path, "is left out") == {"1": (1,), "2": (1,), "3": (1,)}


@pytest.mark.parametrize(
    ("cell", "days"),
    [
        *(("3 edays", 3), ("3ed?", 3), ("12 ehrs", 0.5), ("1 ewk", 7), ("1 emon", 30)),
        *(("1/2 day", 0.5), ("1 1/2 days", 1.5), ("\xbd day", 0.5), ("1\xbd d", 1.5)),
    ],
)
def test_a_duration_may_be_elapsed_time_or_a_fraction(saved, cell, days):
    assert graph(saved(f"Task;Duration\na;{cell}\nb;0,0\n"))["a"] == (days * DAY,)


@pytest.mark.parametrize(
    ("cell", "advice"),
    [
        ("3 edays", "is elapsed time.*write the working time"),
        *((cell, "write one number") for cell in ("2-3 days", "2/3 days", "1/2", "1/0 day")),
    ],
)
def test_a_duration_with_two_meanings_is_refused_with_advice(saved, cell, advice):
    with pytest.raises(BadInput, match=f"line 2: .*{advice}"):
        read_tasks(saved(f"Task,Duration\na,{cell}\n"), day_hours=8)


@pytest.mark.parametrize("cell", ["1-3", "1 - 3", "1\u20133", "1 to 3", '"1-2, 3"'])
def test_a_link_may_be_a_range(saved, cell):
    path = saved(f"ID,Duration,Predecessors\n1,1,\n2,1,\n3,1,\n4,1,{cell}\n")
    assert noted(path, "as a range")["4"] == (1, "1", "2", "3")


def test_a_range_is_read_only_among_links_and_only_if_it_is_whole(saved):
    path = saved("ID,Duration,Pred\nT09,1,\nT10,1,\nT11,1,\nT12,1,T09-T11\n")
    assert noted(path, "as a range")["T12"] == (1, "T09", "T10", "T11")
    assert graph(saved("id,duration,after\n1,1,\n2,1,\n1-2,1,\n3,1,1-2\n"))["3"] == (1, "1-2")
    assert graph(saved("id,duration,crew\n1,1,\n2,1,\n3,1,1-2\n"))["3"] == (1,)
    path = saved("ID,Duration,Pred\n5.0,1,\n6.0,1,\n7.0,1,5-6\n")
    assert noted(path, "as a range")["7.0"] == (1, "5.0", "6.0")
    for cell in ("1-3", "3-1"):
        with pytest.raises(BadInput, match=f"line 4: the link '{cell}' .* list the ids"):
            read_tasks(saved(f"ID,Duration,Pred\n1,1,\n3,1,\n4,1,{cell}\n"))


def test_a_listed_name_may_hold_commas(saved):
    text = 'Name,Duration,Blocked by\n"Build, test",1,\nDocs,1,\nShip,1,"{}"\n'
    for cell in ("Build, test, Docs", "Docs,Build, test"):
        assert graph(saved(text.format(cell)))["Ship"] == (1, "Build, test", "Docs")
    with pytest.raises(BadInput, match=r"^[^\n]*unknown id 'Dogs'[^\n]*$"):
        read_tasks(saved(text.format("Build, test, Dogs")))
    text += "Build,1,\ntest,1,\n"
    with pytest.raises(BadInput, match=r"line 4: .* with semicolons"):
        read_tasks(saved(text.format("Build, test, Docs")))
    assert graph(saved(text.format("Build, test; Docs")))["Ship"] == (1, "Build, test", "Docs")


def issues(blocked_by):
    first = {"number": 1, "url": "x/1", "blockedBy": {"nodes": [], "totalCount": 0}}
    return lines(first, {"number": 2, "url": "x/2", "blockedBy": blocked_by})


@pytest.mark.parametrize(
    "links",
    [
        {"nodes": [{"id": "I_a", "number": 1, "url": "x/1"}], "totalCount": 1},
        {"edges": [{"node": {"number": 1}}]},
        [{"number": 1}],
    ],
)
def test_githubs_blockers_are_read(saved, links):
    assert graph(saved(issues(links)), duration=1) == {"1": (1,), "2": (1, "1")}


@pytest.mark.parametrize(
    ("links", "advice"),
    [
        ({"nodes": [{"number": 1}], "totalCount": 2}, "only some of its links"),
        ({"totalCount": 2}, "write a list of ids"),
        ({"nodes": [{"number": 1, "url": "y/1"}]}, "unknown id 'y/1'"),
        ([{"job": 1}], "names no task"),
    ],
)
def test_blockers_that_the_file_does_not_hold_are_refused(saved, links, advice):
    with pytest.raises(BadInput, match=f"line 2: .*{advice}"):
        read_tasks(saved(issues(links)), duration=1)


INDENTED = "ID,Task Name,Duration,Predecessors\n1,P,{0},\n2,{1}A,2,\n3,{1}B,3,2\n4,Q,4,1\n"
LEVELS = "ID,Level,Duration,Predecessors\n1,1,{0},\n2,2,2,\n3,2,3,2\n4,1,4,1\n"


@pytest.mark.parametrize("text", [INDENTED, LEVELS])
@pytest.mark.parametrize(("own", "indent"), [("5", "   "), ("", " "), ("5", "\xa0"), ("5", "\t")])
def test_an_implied_outline_is_read_if_the_durations_bear_it_out(saved, text, own, indent):
    tasks = noted(saved(text.format(own, indent)), "has parts")
    assert tasks == {"1": (0, "2", "3"), "2": (2,), "3": (3, "2"), "4": (4, "1")}


def test_a_stray_space_hides_no_outline(saved):
    path = saved(INDENTED.format(5, "   ").replace(",P,", ", P ,"))
    assert noted(path, "has parts")["1"] == (0, "2", "3")


def test_a_summary_may_last_as_long_as_its_longest_chain(saved):
    path = saved('Task,Days,After\nAll,4,\n"  P",3,\n"    a",2,\n"    b",3,\n"  c",1,P\n')
    with pytest.warns(UserWarning):
        result = simulate(read_tasks(path), workers=1)
    assert (result.tasks, result.makespan) == (3, 6 * DAY)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (INDENTED.format(9, "  "), "the indentation of 'Task Name' may be an outline"),
        (LEVELS.format(9), "the column 'Level' may be an outline"),
        ("id,duration,level\n1,9,1\n2,4,2\n3,5,2\n", "the column 'level' may be an outline"),
    ],
)
def test_an_outline_in_doubt_is_named_and_not_read(saved, text, cause):
    assert noted(saved(text), cause)["1"] == (9,)


@pytest.mark.parametrize(
    "text",
    [
        "id,duration,level,after\na,2,0,\nb,1,1,a\nc,1,1,a\n",
        "id,duration,level\na,2,3\nb,1,1\nc,1,2\n",
        'duration, tags, id\n2, "x,y", a\n1, z, bb\n1, z, c\n',
        "duration, id\n2, a\n1, b\n1, c\n",
        "  id,duration\n   a,2\n   b,1\n   c,1\n",
        "id,duration\nlong,2\n   b,1\n   c,1\n",
    ],
)
def test_other_levels_and_padding_make_no_outline(saved, text):
    assert [task.duration for task in read_tasks(saved(text))] == [2, 1, 1]


@pytest.mark.parametrize("events", ["From,To", "i,j", "Start node,End node", "Tail,Head"])
def test_activities_on_arrows_are_linked_by_their_events(saved, events):
    path = saved(f"Activity,{events},Duration\nA,1,2,3\nB,1,3,4\nX,2,3,0\nC,3,4,2\n")
    assert noted(path, "arrows") == {"A": (3,), "B": (4,), "X": (0, "A"), "C": (2, "B", "X")}


def test_an_arrow_may_be_named_by_its_events(saved):
    tasks = noted(saved("Activity,Duration\n1-2,3\n1-3,1\n2-3,4\n"), "arrows")
    assert tasks == {"1-2": (3,), "1-3": (1,), "2-3": (4, "1-2")}


@pytest.mark.parametrize(
    "text",
    [
        "id,from,to,duration\nA,1,2,3\nB,2,3,4\n",
        "Task,From,To,Duration\nA,Oslo,Rome,3\nB,Rome,Bern,4\n",
        "Task,From,To,Duration\nA,0,100,3\nB,100,200,4\n",
    ],
)
def test_what_may_be_arrows_is_named_and_read_under_surer_headings(saved, text):
    assert noted(saved(text), "'From event' and 'To event'") == {"A": (3,), "B": (4,)}
    sure = "id,From event,To event,duration\n" + text.partition("\n")[2]
    assert noted(saved(sure), "arrows")["B"] == (4, "A")


def test_an_arrow_needs_both_of_its_events(saved):
    with pytest.raises(BadInput, match="line 3: 'B' needs an event under both"):
        read_tasks(saved("Task,From event,To event,Days\nA,1,2,3\nB,2,,4\n"))
