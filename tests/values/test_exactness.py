"""Values come back as they went in, or are refused with the remedy."""

import collections
import dataclasses
import datetime
import enum
import ipaddress
import re
import threading
import types
import typing
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePosixPath
from typing import Any
from zoneinfo import ZoneInfo

import attrs
import numpy
import pydantic
import pytest
from dateutil import tz

from hivespace import BadInput, Raw, Team, WorkFailed, read_journal
from tests.runtime.values import in_a_turn
from tests.values.trips import assert_same, posted, returned, stored

BERLIN = ZoneInfo("Europe/Berlin")
BEFORE_SUMMER = datetime.datetime(2027, 3, 27, 8, 30, tzinfo=BERLIN)
T = typing.TypeVar("T")


@dataclasses.dataclass
class Meeting:
    when: datetime.datetime


@dataclasses.dataclass
class Holder:
    thing: Any


class Point(typing.NamedTuple):
    x: int
    y: int = 0


class UserId(str):
    pass


class Tally(dict):
    def __init__(self, label):
        self.label = label


class Planet(enum.Enum):
    EARTH = (5.97e24, 6.37e6)


class Drifting(datetime.tzinfo):
    def utcoffset(self, moment):
        return moment and datetime.timedelta(hours=moment.month % 2)

    def dst(self, moment):
        return None


def test_a_day_added_across_a_change_of_clocks_keeps_the_hour(tmp_path):
    moments = [
        posted(Meeting(BEFORE_SUMMER), tmp_path / "a.db").when,
        *returned(lambda: BEFORE_SUMMER, tmp_path / "b.db"),
    ]
    later = [(moment + datetime.timedelta(days=1)).astimezone(BERLIN) for moment in moments]
    assert [f"{moment:%H:%M}" for moment in later] == ["08:30"] * 3


def test_a_zone_from_dateutil_keeps_its_rules(tmp_path):
    moment = BEFORE_SUMMER.replace(tzinfo=tz.gettz("Europe/Berlin"))
    call = pydantic.create_model("Call", when=datetime.datetime)
    moments = [
        posted(Meeting(moment), tmp_path / "a.db").when,
        posted(call(when=moment), tmp_path / "b.db").when,
        *returned(lambda: moment, tmp_path / "c.db"),
    ]
    assert [(back, back.tzinfo) for back in moments] == [(moment, BERLIN)] * 4


UNDECLARED = [
    datetime.datetime(2027, 10, 31, 2, 30, fold=1, tzinfo=BERLIN),
    datetime.time(8, 30, tzinfo=BERLIN),
    collections.Counter("banana"),
    collections.defaultdict(list, z=[1], a=[]),
    collections.OrderedDict(z=1, a=2),
    collections.deque([1, 2], maxlen=3),
    types.MappingProxyType({"z": 1}),
    {"z": {"b": 1, "a": 2}, "y": {"a": 1, "b": 2}},
    {"$": "exact", "data": 1},
    Point(1, 2),
    Planet.EARTH,
    UserId("u1"),
    Fraction(1, 3),
    1 + 2j,
    range(1, 9, 2),
    bytearray(b"\xff"),
    re.compile("a+", re.IGNORECASE),
    PurePosixPath("a/b"),
    ipaddress.ip_address("192.0.2.1"),
    numpy.bool_(True),
    numpy.datetime64("2027-03-27"),
    numpy.array([[1.5, 2], [3, 4]], dtype="float32"),
    numpy.array([1j]),
    numpy.zeros((0, 3)),
]


@pytest.mark.parametrize("value", UNDECLARED, ids=lambda value: type(value).__name__)
def test_a_value_with_no_declared_type_comes_back_the_same(value, tmp_path):
    named = [Point, Planet, UserId]
    for got in returned(lambda: value, tmp_path / "a.db", named):
        assert_same(got, value)
    assert_same(posted(Holder(value), tmp_path / "b.db").thing, value)


def test_a_subclass_of_a_built_in_keeps_its_attributes(path):
    def count():
        tally = Tally("votes")
        tally["z"] = 1
        return tally

    assert [(type(t), t, t.label) for t in returned(count, path)] == [
        (Tally, {"z": 1}, "votes")
    ] * 2


@pytest.mark.parametrize("attribute", ["parent", "api_key"])
def test_attributes_that_cannot_be_stored_are_left_out_with_a_warning(attribute, path):
    def parse():
        text = UserId("u1")
        setattr(text, attribute, {"parent": [text, object()], "api_key": "sesame"}[attribute])
        return text

    with pytest.warns(RuntimeWarning, match="UserId comes back as a plain str"):
        assert [(type(got), got) for got in returned(parse, path)] == [(str, "u1")] * 2
    assert b"sesame" not in path.read_bytes()


@dataclasses.dataclass
class Animal:
    name: str


@dataclasses.dataclass(slots=True)
class Dog(Animal):
    tricks: int


@dataclasses.dataclass
class Box(typing.Generic[T]):
    item: T


@dataclasses.dataclass
class DatedBox(Box[datetime.date]):
    pass


@attrs.define
class Declared:
    pet: Animal | None = None
    either: Animal | Meeting | datetime.date | str = ""
    box: Box[Decimal] | None = None
    names: typing.Sequence[str] = ()
    ranking: dict[str, float] = attrs.Factory(dict)
    by_number: dict[int, str] = attrs.Factory(dict)
    count: int = 0
    flag: bool = False
    weight: float = 0.0
    _hidden: int = 0


@dataclasses.dataclass
class Worked:
    total: int
    log: list[str] = dataclasses.field(init=False, default_factory=list)
    lock: Any = dataclasses.field(init=False, compare=False, default_factory=threading.Lock)

    def __post_init__(self):
        self.total += 1


@pytest.mark.parametrize(
    "value",
    [
        Declared(pet=Dog("Rex", 3)),
        Declared(either=datetime.date(2027, 1, 1)),
        Declared(either="2027-01-01"),
        Declared(either=Meeting(BEFORE_SUMMER)),
        Declared(box=Box(Decimal("1.10"))),
        Declared(names=["a list"]),
        Declared(ranking={"z": 3.0, "a": 1.0}, by_number={10: "a", 9: "b"}),
        Declared(count=True, flag=1, hidden=4),
        Declared(count=numpy.int8(3), weight=numpy.float32(0.1), flag=numpy.bool_(True)),
        DatedBox(datetime.date(2027, 1, 1)),
        Point(3),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_field_comes_back_as_it_was_whatever_its_declared_type_can_say(value, path):
    assert_same(posted(value, path), value)


def test_what_building_would_change_or_forget_is_kept(path):
    value = Worked(1)
    value.log.append("seen")
    back = posted(value, path)
    assert (back.total, back.log, back.lock.locked()) == (2, ["seen"], False)


def test_an_int_in_a_float_field_reads_as_a_float_live_and_later(path):
    @attrs.frozen
    class Price:
        amount: float

    assert repr(Team().run(Price(5), simulate=True).board.observe()[0].value.amount) == "5.0"
    assert repr(posted(Price(5), path).amount) == "5.0"


def test_a_reader_without_the_class_sees_plain_data_and_can_pass_it_on(tmp_path):
    value = Holder({"when": BEFORE_SUMMER, "a": (1, 2)})
    plain = {"thing": {"a": [1, 2], "when": "2027-03-27T08:30:00+01:00"}}
    assert stored(value, tmp_path / "a.db") == plain
    with read_journal(tmp_path / "a.db") as history:
        raw = history.board.observe()[0].value
    assert raw == Raw("Holder", plain)
    assert_same(Team(types=[Holder]).run(raw, simulate=True).board.observe()[0].value, value)


@dataclasses.dataclass
class Seeded:
    seed: dataclasses.InitVar[int]


@pytest.mark.parametrize(
    ("value", "complaint"),
    [
        (Holder(Decimal("sNaN")), r"Holder.thing, Decimal\('sNaN'\).*Use None"),
        (Holder([float("inf")]), "Holder.thing, inf cannot be stored as JSON. Use None"),
        (Holder(10**5000), "cannot be stored as JSON"),
        (Holder(1 << 80_000_000), "at most 16 MiB"),
        (Holder(collections.defaultdict(lambda: 1, a=1j)), r"Use dict\(...\) of it"),
        (Holder(numpy.array([object()])), r"numpy.ndarray of object.*tolist"),
        (Holder(numpy.zeros(1_000_001)), "at most 1,000,000 items"),
        (Holder(print), "no JSON form. Use scalars"),
        (Holder(datetime.datetime(2027, 1, 1, tzinfo=Drifting())), "Use zoneinfo.ZoneInfo"),
        (Meeting("tomorrow"), "Meeting.when, 'tomorrow'.*the type of what it holds"),
        (Seeded(1), "must accept its own fields"),
    ],
    ids=lambda thing: thing[:20] if type(thing) is str else "",
)
def test_what_cannot_come_back_is_refused_with_the_remedy(value, complaint):
    with pytest.raises(BadInput, match=complaint):
        Team().run(value, simulate=True)


def test_a_signalling_nan_fails_only_the_work_that_returned_it():
    async def worker(turn):
        with pytest.raises(WorkFailed, match="not a number"):
            await turn.work(lambda _: Decimal("sNaN"), Decimal("sNaN"))
        turn.post("handled")

    assert in_a_turn(worker).board.size == 1


@pytest.mark.parametrize("wrap", [str, Animal, lambda text: (text,)])
def test_a_turn_is_limited_by_the_size_of_its_escapes(wrap):
    team, value = Team(), wrap("\x00" * 600_000)

    @team.actor(start=True, max_attempts=1)
    async def flood(turn):
        for _ in range(100):
            turn.post(value)

    outcome = team.run(simulate=True)
    assert "256 MiB" in outcome.failures[0].message
    assert outcome.board.size == 0
