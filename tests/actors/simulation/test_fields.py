import pytest
from attrs import asdict

from hivespace_actors.simulation import Task, read_tasks, simulate


@pytest.mark.parametrize("status", ["Cancelled", "canceled", "Won't Do", "WONT_FIX", "Duplicate"])
def test_a_cancelled_task_is_left_out_with_its_parts(saved, status):
    file = saved(f"WBS,duration,after,status\n1,,,{status}\n1.1,5,,\n2,1,1,Open\n")
    with pytest.warns(UserWarning, match="cancelled tasks are left out; there are 2"):
        assert read_tasks(file) == [Task("2", 1)]


def test_a_deferred_task_is_kept_with_a_note(saved):
    with pytest.warns(UserWarning, match="deferred tasks"):
        assert read_tasks(saved('[{"id": "a", "duration": 1, "status": "deferred"}]'))


def test_a_list_that_spills_into_the_notes_gets_a_note(saved):
    with pytest.warns(UserWarning, match="'notes' may hold task ids, as at line 4"):
        read_tasks(saved("id,duration,after,notes\nA,1,,slow\nB,2,,hard\nC,1,A,B\n"))


def test_arrivals_are_read_from_a_file(saved):
    tasks = read_tasks(saved("id,duration,Arrival (min)\nA,1,2\nB,1,1h\nC,1,\n"))
    assert [task.arrival for task in tasks] == [120, 3600, 0]


def test_a_dict_may_have_every_field_of_a_task():
    tasks = [
        Task("a", 1, arrival=9.5, title="A", description="x", skill="s", priority=2, tokens=5),
        Task("b", 2, done=True),
        Task("c", 0, after=["a", "b"], summary=True),
        Task("d", 3, after="c"),
        Task("e", 4, after="d", spawned=True),
    ]
    how = {"strategy": "delm", "skip_done": True}
    assert simulate([asdict(task) for task in tasks], **how) == simulate(tasks, **how)
