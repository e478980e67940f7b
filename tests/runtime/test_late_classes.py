"""A process learns classes as it goes. What a pattern matches must not depend on when."""

import enum

import anyio
import attrs
import pytest

from hivespace import BadInput, Raw, Team, connect, match, open_hive, read_journal, replay
from tests.runtime.values import Task, values


class Colour(enum.Enum):
    RED = "red"


@attrs.frozen
class Paint:
    colour: Colour


RED = Paint(Colour.RED)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "j.db"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("value", "patterns"),
    [
        (RED, [match("Paint", colour="red"), match(Paint, colour=Colour.RED)]),
        (("job", RED), [("job", RED), ("job", Paint)]),
        (("job", Colour.RED), [("job", Colour.RED), ("job", Colour)]),
        (("job", (1, Task("x"))), [("job", (1, Task("x"))), ("job", tuple)]),
    ],
)
def test_a_reader_finds_a_value_whatever_it_looked_for_before(path, value, patterns, order):
    Team().run(value, journal=path)
    with read_journal(path) as history:
        assert history.board.observe(("job", 0)) == []
        assert [history.board.count(pattern) for pattern in patterns[::order]] == [1, 1]
        assert values(history.board.observe()) == [value]


def test_a_tuple_pattern_names_the_classes_in_it(path):
    Team().run(("job", RED), journal=path)
    team, got = Team(), []
    team.add(lambda turn, job: got.append(job.value), name="painter", claims=("job", Paint))
    team.run(journal=path)
    assert got == [("job", RED)]


def test_a_pattern_by_name_matches_the_stored_data_once_the_class_is_known():
    team = Team()
    team.add(lambda turn, _: None, name="painter", claims=match("Paint", colour="red"))
    assert team.run(RED).board.status(1).state == "consumed"
    with pytest.raises(BadInput, match="compares stored JSON"):
        match("Paint", colour=Colour.RED)


@pytest.mark.anyio
async def test_a_running_hive_takes_a_tuple_that_holds_a_class_it_does_not_know(path):
    def outside():
        with connect(path) as remote:
            remote.post(("job", RED))

    async with open_hive(Team(), path) as hive:
        await anyio.to_thread.run_sync(outside)
        assert values(hive.observe()) == [("job", Raw("Paint", {"colour": "red"}))]
        assert values(hive.observe(("job", Paint))) == [("job", RED)]


def reading_team():
    team = Team()

    @team.actor(claims=str)
    def reader(turn, _):
        turn.post(tuple(values(turn.observe(Paint))))

    return team


def test_a_misfit_of_a_class_that_only_a_handler_names_spoils_no_read(path):
    reading_team().run(journal=path)
    with connect(path) as remote:
        remote.post(Raw("Paint", {"color": "red"}))
        remote.post(Raw("Paint", {"colour": "red"}))
        remote.post(Raw("Raw", {"named": "like one of the runtime's classes"}))
    outcome = reading_team().run("go", journal=path)
    assert [outcome.board.status(seq).state for seq in (1, 2, 3)] == ["failed", "open", "open"]
    assert (outcome.failures, values(outcome.board.observe(tuple))) == ([], [(RED,)])
    assert replay(reading_team(), path) == outcome.digest


@pytest.mark.anyio
async def test_a_running_hive_refuses_such_a_misfit_and_serves_claims_by_name(path):
    def outside():
        with connect(path) as remote:
            with pytest.raises(BadInput, match="does not fit the class Paint"):
                remote.post(Raw("Paint", {"color": "red"}))
            remote.post(Raw("Paint", {"colour": "red"}))

    def claim():
        with connect(path) as remote:
            return remote.join("outsider").claim(match("Paint", colour="red")).entry.seq

    async with open_hive(reading_team(), path) as hive:
        await anyio.to_thread.run_sync(outside)
        assert values(hive.observe(Paint)) == [RED]
        assert await anyio.to_thread.run_sync(claim) == 1
