"""Keys, unions and limits, in a tool's arguments, in its result and in typed output."""

import dataclasses
import enum
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import date, datetime, time
from decimal import Decimal
from typing import Annotated, Literal, NotRequired, TypedDict
from uuid import UUID

import attrs
import pytest
from annotated_types import Interval, MaxLen
from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from hivespace import Team, replay
from hivespace_actors.chat import Chat, Tool
from tests.actors.chat.running import alone
from tests.actors.chat.scripted import Script, calls

ID, DAY = UUID(int=7), date(2030, 1, 2)


class Size(enum.Enum):
    SMALL = 1


@attrs.frozen
class Count:
    of: int


@attrs.frozen
class Name:
    of: str


class Cat(BaseModel):
    lives: int


class Dog(BaseModel):
    breed: str


class Strict(BaseModel):
    model_config = ConfigDict(strict=True)
    day: date
    rest: tuple[UUID, Size, Decimal, dict[int, int]] | None = None
    seats: int = 1


class Seats(TypedDict):
    of: NotRequired[PositiveInt]


@attrs.frozen
class Late:
    of: "Annotated[int, Field(gt=0)]"


@dataclasses.dataclass
class ByDefault:
    of: int = Field(gt=0)


def as_argument(hint, given):
    def take(value):
        return repr(value)

    take.__annotations__["value"] = hint
    model = Script(calls("take", value=given), "done")
    assert alone(Chat(model, tools=[Tool(take, read_only=True)])).run("go").ok
    return None if model.heard().startswith("error: ") else model.heard()


def as_output(hint, given):
    output, team, read = dataclasses.make_dataclass("Answer", [("value", hint)]), Team(), []
    chat = Chat(Script({"value": given}), output=output, repairs=0)

    @team.actor(claims=str)
    async def ada(turn, entry):
        read.append(repr((await chat.ask(turn, "Go.")).value))

    assert all(failure.error == "NoAnswer" for failure in team.run("go").failures)
    return read[0] if read else None


@pytest.mark.parametrize("read", [as_argument, as_output])
@pytest.mark.parametrize(
    ("hint", "given", "value"),
    [
        (dict[bool, int], {"false": 1, "True": 2}, {False: 1, True: 2}),
        (list[Mapping[bool | None, int]], [{"0": 1, "null": 2}], [{False: 1, None: 2}]),
        (dict[Size, int], {"1": 1}, {Size.SMALL: 1}),
        (dict[Literal[1, "a"], int], {"1": 1, "a": 2}, {1: 1, "a": 2}),
        (dict[tuple[str, ...], int], {'["a", "b"]': 1}, {("a", "b"): 1}),
        (dict[UUID, date], {str(ID): "2030-01-02"}, {ID: DAY}),
        (dict[int, int], {"007": 1}, {7: 1}),
        (dict[bool | str, int], {"false": 1}, {"false": 1}),
        (list[int] | list[str], ["1"], ["1"]),
        (list[str] | list[int] | None, [1], [1]),
        (list[date] | list[str], ["soon"], ["soon"]),
        (date | list[date] | str, "2030-01-02", "2030-01-02"),
        (datetime | date, "2030-01-02", DAY),
        (date | datetime, "2030-01-02T03:00", datetime(2030, 1, 2, 3)),
        (Count | Name, {"of": "1"}, Name("1")),
        (Count | list[Count], [{"of": 1}], [Count(1)]),
        (Cat | Dog, {"breed": "pug"}, Dog(breed="pug")),
        (int | dict[bool, int] | list[int], {"false": 1}, {False: 1}),
        (Strict, {"day": "2030-01-02"}, Strict(day=DAY)),
        (Annotated[Decimal, Field(ge=0.01, decimal_places=2)], 0.01, Decimal("0.01")),
        (Annotated[int | None, Field(gt=0)], None, None),
        (Late, {"of": 1}, Late(1)),
    ],
)
def test_a_value_is_read_as_its_type_says(read, hint, given, value):
    assert read(hint, given) == repr(value)


@pytest.mark.parametrize("read", [as_argument, as_output])
@pytest.mark.parametrize(
    ("hint", "given"),
    [
        (dict[bool, int], {"maybe": 1}),
        (dict[Literal["a"], int], {"b": 1}),
        (dict[tuple[str, ...], int], {"ab": 1}),
        (date | UUID, "soon"),
        (Strict, {"day": "2030-01-02", "seats": 1.0}),
        (Annotated[int, Field(gt=0)], -3),
        (list[PositiveInt | None], [0]),
        (PositiveInt | str, 0),
        (Annotated[float, Interval(ge=0, le=1)], 1.5),
        (Annotated[list[int], MaxLen(1)], [1, 2]),
        (Annotated[str, Field(pattern="^a")], "b"),
        (Annotated[Decimal, Field(decimal_places=2)], "0.001"),
        (Annotated[Decimal, Field(max_digits=2)], "100"),
        (Annotated[float, Field(multiple_of=0.01)], 19.995),
        (Annotated[date, Field(gt=DAY)], "2030-01-02"),
        (Seats, {"of": 0}),
        (Late, {"of": 0}),
        (ByDefault, {"of": 0}),
    ],
)
def test_a_value_that_its_type_forbids_goes_back_to_the_model(read, hint, given):
    assert read(hint, given) is None


def test_a_strict_model_takes_what_json_can_only_spell():
    model = Script({"day": "2030-01-02", "rest": [str(ID), 1, 19.99, {"1": 2}]})
    (entry,) = alone(Chat(model, output=Strict)).run("go").board.observe(Strict)
    assert entry.value == Strict(day=DAY, rest=(ID, Size.SMALL, Decimal("19.99"), {1: 2}))


@dataclasses.dataclass
class Order:
    seats: Annotated[int, Field(gt=0)]


def test_a_broken_limit_is_repaired_and_replays(tmp_path):
    model = Script({"seats": -3}, {"seats": 3})
    team = alone(Chat(model, output=Order))
    outcome = team.run("go", journal=tmp_path / "run.db")
    assert [entry.value for entry in outcome.board.observe(Order)] == [Order(3)]
    assert "-3 must be greater than 0" in model.requests[1].messages[-1].content
    assert replay(team, tmp_path / "run.db") == outcome.digest


@attrs.frozen
class Stock:
    by_id: dict[UUID, set[str]]
    since: date


def circle():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("result", "heard"),
    [
        ({ID: DAY}, f'{{"{ID}": "2030-01-02"}}'),
        (
            [{time(3): 1, Decimal("1.50"): 2, DAY: 3, Size.SMALL: 4, None: 5}],
            '[{"03:00:00": 1, "1.50": 2, "2030-01-02": 3, "1": 4, "null": 5}]',
        ),
        (Counter([("a", 1)]), r'{"[\"a\", 1]": 1}'),
        (defaultdict(list, {frozenset([2, 1]): []}), '{"[1, 2]": []}'),
        ({Count(1): 2}, r'{"{\"of\": 1}": 2}'),
        (Stock({ID: {"b", "a"}}, DAY), f'{{"by_id": {{"{ID}": ["a", "b"]}}, "since": "{DAY}"}}'),
        (Stock({}, None), "Stock(by_id={}, since=None)"),
        (circle(), "[[...]]"),
    ],
)
def test_a_tool_that_has_acted_is_not_said_to_have_failed(result, heard):
    model = Script(calls("act"), "done")
    assert alone(Chat(model, tools=[Tool(lambda: result, name="act", read_only=True)])).run("go").ok
    assert model.heard() == heard


@pytest.mark.filterwarnings("ignore:Possible nested set")
@pytest.mark.parametrize("read", [as_argument, as_output])
def test_a_pattern_may_name_a_class_of_characters(read):
    letters = Annotated[str, Field(pattern="^[[:alpha:]]+$")]
    assert (read(letters, "ab"), read(letters, "a1")) == ("'ab'", None)
