"""A journal with unfinished tasks, opened by code whose value classes have changed."""

import dataclasses

import pytest

from hivespace import BadInput, HiveError, Raw, Team, Upgrade, connect, match, read_journal
from tests.runtime.values import values


def a_class(name, **fields):
    specs = [(n, *spec) if type(spec) is tuple else (n, spec) for n, spec in fields.items()]
    return dataclasses.make_dataclass(name, specs, frozen=True)


Task = a_class("Task", id=str, price=float)
TASKS = [Task(f"t{n}", 19.99) for n in range(100)]


def shop(cls, *types):
    team, sold = Team(types=types), []
    team.add(lambda turn, task: sold.append(task.value), name="cashier", claims=cls)
    return team, sold


def head(path):
    with read_journal(path) as history:
        return history.outcome.digest


@pytest.fixture
def backlog(path):
    assert shop(Task)[0].run(*TASKS, journal=path, max_turns=1).reason == "budget"
    return path


def in_cents(data):
    return {"id": data["id"], "cents": round(data["price"] * 100)}


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"id": str, "price": int}, r"Task\.price"),
        ({"id": bool, "price": float}, r"Task\.id"),
        ({"id": str, "cost": float}, r"Task\.cost"),
        ({"id": str, "cost": (float, 0.0)}, "'price'"),
        ({"id": str, "price": float, "owner": str}, r"Task\.owner"),
        ({"id": str}, "'price'"),
    ],
)
def test_a_change_that_would_spoil_a_task_is_refused_and_the_old_code_goes_on(
    backlog, fields, named
):
    before, (team, sold) = head(backlog), shop(a_class("Task", **fields))
    with pytest.raises(HiveError, match=rf"(?s){named}.*Upgrade"):
        team.run(journal=backlog)
    assert (sold, head(backlog)) == ([], before)
    team, sold = shop(Task)
    assert team.run(journal=backlog).ok
    assert sold == TASKS[1:]


def test_a_field_added_with_a_default_needs_nothing(backlog):
    new = a_class("Task", id=str, price=float | None, owner=(str, "nobody"))
    team, sold = shop(new)
    assert team.run(journal=backlog).ok
    assert sold == [new(task.id, 19.99) for task in TASKS[1:]]


def test_finished_tasks_do_not_hold_a_class_back(backlog):
    shop(Task)[0].run(journal=backlog)
    new = a_class("Task", id=str, cents=int)
    team, sold = shop(new)
    assert team.run(new("t100", 5), journal=backlog).ok
    assert sold == [new("t100", 5)]


def test_the_tasks_of_a_renamed_class_are_unfinished(backlog):
    team, sold = shop(a_class("Job", id=str, price=float))
    outcome = team.run(journal=backlog)
    assert (outcome.ok, len(outcome.unfinished), sold) == (False, 99, [])


@pytest.mark.parametrize("name", ["Task", "Job"])
def test_an_upgrade_carries_the_tasks_over(backlog, name):
    new = a_class(name, id=str, cents=int)
    upgrade = Upgrade(new, in_cents, was="Task")
    team, sold = shop(new, upgrade)
    assert team.run(journal=backlog).ok
    assert sold == [new(task.id, 1999) for task in TASKS[1:]]
    with read_journal(backlog, types=[upgrade]) as history:
        assert history.board.count(match(new, cents=1999)) == 100
    with read_journal(backlog) as history:
        assert values(history.board.observe())[0] == Raw("Task", {"id": "t0", "price": 19.99})


def test_a_rename_reaches_the_tasks_in_a_snapshot(path):
    many = [Task(f"t{n}", 1.0) for n in range(5_100)]  # enough for a snapshot
    shop(Task)[0].run(*many, journal=path, max_turns=len(many) - 5)
    new = a_class("Job", id=str, price=float)
    team, sold = shop(new, Upgrade(new, was="Task"))
    outcome = team.run(journal=path)
    assert (outcome.ok, len(sold), outcome.board.count(new)) == (True, 5, len(many))


def quoting(cls, make, calls, *types):
    """An activation that has posted one value and been given another, and waits for a person."""
    team = Team(types=[cls, *types])

    def fetch():
        calls.append("fetch")
        return make()

    @team.actor(start=True)
    async def buyer(turn):
        turn.post(make())
        quote = await turn.work(fetch)
        await turn.approve(quote)
        turn.post(("bought", quote))

    return team


def approve(path):
    with connect(path) as remote:
        remote.approve(remote.board.observe(match("hivespace.Proposal"))[0])


@pytest.mark.parametrize("name", ["Task", "Job"])
def test_an_activation_in_flight_resumes_under_an_upgrade(path, name):
    calls, new = [], a_class(name, id=str, cents=int, owner=(str, "nobody"))
    assert quoting(Task, lambda: TASKS[0], calls).run(journal=path).reason == "waiting"
    approve(path)
    team = quoting(new, lambda: new("t0", 1999), calls, Upgrade(new, in_cents, was="Task"))
    outcome = team.run(journal=path)
    assert (outcome.ok, calls) == (True, ["fetch"])
    assert values(outcome.board.observe(tuple)) == [("bought", new("t0", 1999))]


def test_an_activation_in_flight_resumes_when_a_field_is_added(path):
    calls, new = [], a_class("Task", id=str, price=float, owner=(str, "nobody"))
    quoting(Task, lambda: TASKS[0], calls).run(journal=path)
    approve(path)
    outcome = quoting(new, lambda: new("t0", 19.99), calls).run(journal=path)
    assert (outcome.ok, calls) == (True, ["fetch"])


def test_a_recorded_result_that_would_be_altered_is_refused(path):
    def team(cls):
        team = Team(types=[cls])

        @team.actor(start=True)
        async def buyer(turn):
            await turn.work(lambda: cls("t0", 19.99))
            await turn.approve("buy")

        return team

    team(Task).run(journal=path)
    before = head(path)
    with pytest.raises(HiveError, match=r"(?s)Task\.price.*Upgrade"):
        team(a_class("Task", id=str, price=int)).run(journal=path)
    assert head(path) == before


@pytest.mark.parametrize(
    ("cls", "upgrade"),
    [
        (
            a_class("Task", ref=str, price=float),
            {"convert": lambda data: {"ref": data["id"], "price": data["price"]}},
        ),
        (a_class("Job", id=str, price=float), {"was": "Task"}),
    ],
)
def test_a_rename_never_has_finished_input_done_again(path, cls, upgrade):
    assert shop(Task)[0].run(*TASKS[:3], journal=path).ok
    rows = [cls(task.id, task.price) for task in TASKS[:4]]
    team, sold = shop(cls)
    with pytest.raises(BadInput, match=r"input 1 looks like entry 1.*Upgrade"):
        team.run(*rows, journal=path)
    assert not sold
    team, sold = shop(cls, Upgrade(cls, **upgrade))
    assert team.run(*rows, journal=path).ok and sold == rows[3:]


def test_other_input_of_a_changed_class_and_equal_input_of_a_second_class_are_new(path):
    assert shop(Task)[0].run(*TASKS[:3], journal=path).ok
    job = a_class("Job", id=str, price=float)
    team, sold = shop(job, Task)
    assert team.run(job("t0", 19.99), journal=path).ok and len(sold) == 1
    renamed = a_class("Task", ref=str, price=float)
    team, sold = shop(renamed)
    assert team.run(renamed("t9", 19.99), journal=path).ok and len(sold) == 1


def test_input_that_cannot_be_stored_is_named_by_its_place():
    with pytest.raises(BadInput, match=r"input 2 of 3: .*Task\.id"):
        shop(Task)[0].run(TASKS[0], Task(7, 1.0), TASKS[2])
