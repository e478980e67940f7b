"""Values that the first release took, and that must not become refusals."""

import collections
import dataclasses
import datetime
import time
import typing
import uuid
from decimal import Decimal
from pathlib import Path
from unittest import mock

import numpy
import pydantic
import pytest

from hivespace import BadInput, Raw, Team, read_journal
from tests.values.trips import posted, returned, stored


class Span(pydantic.BaseModel):
    ends: tuple[int, int]


@pytest.mark.parametrize(
    ("hint", "held"),
    [
        (tuple[int, int], (1, 2)),
        (tuple[str, ...], ("a", "b")),
        (tuple[int, int] | None, None),
        (list[tuple[str, int]], [("a", 1)]),
        (dict[str, tuple[int, ...]], {"a": (1,)}),
        (Span, Span(ends=(1, 2))),
    ],
    ids=str,
)
def test_a_model_may_have_a_tuple_in_a_field(hint, held, tmp_path):
    model = pydantic.create_model("Model", held=(hint, ...))
    Team().run(model(held=held), journal=tmp_path / "a.db", simulate=True)
    with read_journal(tmp_path / "a.db", types=[model]) as history:
        assert history.board.observe(model)[0].value == model(held=held)


class Seasonal(datetime.tzinfo):
    """A zone that has rules and no name, as one that is read from a calendar file has."""

    def utcoffset(self, moment):
        return moment and datetime.timedelta(hours=2 if 3 < moment.month < 11 else 1)

    def dst(self, moment):
        return None


class Dotted(dict):
    __getattr__ = dict.__getitem__


class Groups(collections.defaultdict):
    def __init__(self):
        super().__init__(list, a=[1])


def tally():
    counts = collections.defaultdict(lambda: collections.defaultdict(int))
    counts["z"]["b"] += 1
    counts["a"]["b"] += 2
    return counts


JANUARY = datetime.datetime(2027, 1, 1, tzinfo=Seasonal())


@pytest.mark.parametrize(
    ("value", "plainer"),
    [
        (tally(), dict),
        (Groups(), dict),
        (Dotted(a=1), dict),
        (JANUARY, datetime.datetime),
        (numpy.bytes_(b"a"), bytes),
    ],
    ids=lambda thing: type(thing).__name__,
)
def test_a_result_that_cannot_come_back_exactly_comes_back_equal(value, plainer, path):
    with pytest.warns(RuntimeWarning, match="comes back as a plainer value that equals it"):
        got = returned(lambda: value, path)
    assert [(type(one), one) for one in got] == [(plainer, value)] * 2


@pytest.mark.parametrize(
    ("hint", "held"),
    [
        (typing.Any, tally()),
        (collections.defaultdict[str, int], collections.defaultdict(lambda: 0, a=1)),
        (dict[str, int], Dotted(a=1)),
        (datetime.datetime, JANUARY),
        (tuple[int, ...], time.gmtime(0)),
    ],
    ids=lambda thing: type(thing).__name__,
)
def test_a_task_that_cannot_come_back_exactly_is_done_after_a_restart(hint, held, path):
    task, done = dataclasses.make_dataclass("Task", [("held", hint)]), []
    with pytest.warns(RuntimeWarning, match="Task comes back as a plainer value.*Task.held.*Use"):
        Team().run(task(held), journal=path, simulate=True)
    team = Team()
    team.add(lambda turn, entry: done.append(entry.value), name="worker", claims=task)
    assert team.run(journal=path).ok
    assert done == [task(held)]


def test_a_secret_is_refused_beside_what_would_come_back_plainer():
    class Login(pydantic.BaseModel):
        password: pydantic.SecretStr

        @pydantic.field_serializer("password")
        def reveal(self, password):
            return password.get_secret_value()

    with pytest.raises(BadInput):
        Team().run((tally(), Login(password="sesame")), simulate=True)


@dataclasses.dataclass
class Parcel:
    due: datetime.datetime
    id: uuid.UUID
    price: Decimal


class Log(typing.TypedDict):
    at: datetime.datetime


NOON = datetime.datetime(2027, 1, 1, 12, tzinfo=datetime.UTC)


def sent(hint, data):
    task = dataclasses.make_dataclass("Task", [("held", hint)])
    outcome = Team(types=[task, Parcel]).run(Raw("Task", {"held": data}), simulate=True)
    return outcome.board.observe(task)[0].value.held


@pytest.mark.parametrize(
    ("hint", "data", "held"),
    [
        (Path, "./out/", Path("out")),
        (list[Path], ["a//b"], [Path("a/b")]),
        (Log, {"at": "2027-01-01T12:00:00Z"}, {"at": NOON}),
        (
            Parcel | Span,
            {"due": "2027-01-01 12:00Z", "id": "0" * 31 + "A", "price": "+1.50"},
            Parcel(NOON, uuid.UUID(int=10), Decimal("1.50")),
        ),
    ],
    ids=["path", "paths", "typed dict", "union"],
)
def test_sent_data_may_spell_a_path_a_time_or_an_id_another_way(hint, data, held):
    assert sent(hint, data) == held


def test_a_plain_boolean_is_read_where_a_union_allows_an_int():
    assert sent(dict[str, int | str], {"urgent": True})["urgent"] is True


def test_sent_text_that_would_read_as_something_else_is_still_refused():
    with pytest.raises(BadInput, match="would read as"):
        sent(bytes, "a")


UPDATES = [
    {"$set": {"paid": True}, "$unset": {"due": ""}},
    {"$unset": {"due": True}},
    {"$order": "name", "$built": 1999, "limit": 5},
]


@pytest.mark.parametrize("update", UPDATES, ids=str)
def test_keys_that_are_only_named_like_marks_reach_a_reader_without_the_class(update, tmp_path):
    query = dataclasses.make_dataclass("Query", [("update", dict)])
    assert stored(query(update), tmp_path / "a.db") == {"update": update}
    assert stored(Raw("Update", update), tmp_path / "b.db") == update


class Proxy:
    """Like an RPC client, it has a method of every name."""

    def __getattr__(self, name):
        return Proxy()

    def __call__(self):
        return Span(ends=(1, 2))


@pytest.mark.filterwarnings("ignore:.*Add it to the team")
@pytest.mark.parametrize(
    "work", [mock.AsyncMock(return_value=Span(ends=(1, 2))), Proxy()], ids=["mock", "proxy"]
)
def test_work_may_be_a_stand_in_for_a_function(work):
    team = Team()

    @team.actor(start=True)
    async def worker(turn):
        turn.post(await turn.work(work))

    assert team.run(on_error="raise").board.observe()[0].value == Span(ends=(1, 2))


@pydantic.dataclasses.dataclass(config=pydantic.ConfigDict(alias_generator=str.upper))
class Aliased:
    width: int
    height: int


@dataclasses.dataclass(init=False)
class Size:
    width: int
    height: int

    def __init__(self, across, down):
        self.width, self.height = across, down


@pytest.mark.parametrize("cls", [Aliased, Size])
def test_a_class_may_take_its_fields_only_in_order(cls, path):
    assert posted(cls(3, 4), path) == cls(3, 4)
