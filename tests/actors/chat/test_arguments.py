"""What a tool is called with: pydantic's `Field`, richer types, and a context. And when."""

import contextlib
import dataclasses
import itertools
import sqlite3
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated
from uuid import UUID

import anyio
import attrs
import pytest
from pydantic import BaseModel, Field, HttpUrl, PositiveInt

from hivespace import BadInput, Team, replay
from hivespace_actors.chat import Chat, ModelUnavailable, Tool, ToolContext
from hivespace_policies.approval import ApprovalPolicy, Rule
from hivespace_policies.conversation import Conversation
from tests.actors.chat.running import alone, asking
from tests.actors.chat.scripted import Script, calls, together

ALLOW = ApprovalPolicy([Rule("allow")])
ID = "12345678-1234-5678-1234-567812345678"


@attrs.frozen
class Bag:
    kilos: int


def book(
    seats: int = Field(gt=0, description="How many."),
    cabin: str = Field(default="economy"),
    meals: list[str] = Field(default_factory=list),  # noqa: B008
    origin: Annotated[str, Field(alias="from", pattern=r"^\p{L}+$")] = "Oslo",
    ages: list[PositiveInt] | None = None,
    bag: Annotated[Bag | None, Field(description="Checked in.")] = None,
    ticket: UUID | None = None,
    price: Decimal = Decimal(0),
    site: HttpUrl | None = None,
):
    return repr((seats, cabin, meals, origin, ages, bag, ticket, price, site and site.host))


@pytest.mark.parametrize(
    ("arguments", "heard"),
    [
        ({"seats": 2}, "(2, 'economy', [], 'Oslo', None, None, None, Decimal('0'), None)"),
        ({"seats": -3}, "at $.seats: -3 is less than or equal to the minimum of 0"),
        ({}, "'seats' is a required property"),
        ({"seats": 1, "from": "Århus", "bag": {"kilos": 9}}, "'Århus', None, Bag(kilos=9)"),
        ({"seats": 1, "from": "A1"}, "at $.from: 'A1' does not match"),
        ({"seats": 1, "ages": [4, 0]}, "error: at $.ages"),
        ({"seats": 1, "ticket": ID, "price": 19.99}, f"UUID('{ID}'), Decimal('19.99')"),
        ({"seats": 1, "ticket": "7"}, "error: badly formed"),
        ({"seats": 1, "price": "NaN"}, "error: 'NaN' is not a number"),
        ({"seats": 1, "site": "https://example.org/a"}, "'example.org')"),
        ({"seats": 1, "site": "nowhere"}, "error: at $.site: Input should be a valid URL"),
    ],
)
def test_a_fields_limits_defaults_and_names_hold(arguments, heard):
    model = Script(calls("book", **arguments), "done")
    assert alone(Chat(model, tools=[book], approval=ALLOW)).run("go").ok
    assert heard in model.heard()
    shown = model.requests[0].tools[0].parameters["properties"]
    assert shown["seats"] == {"type": "integer", "exclusiveMinimum": 0, "description": "How many."}
    assert "pattern" not in shown["from"] and shown["bag"]["description"] == "Checked in."


@pytest.mark.parametrize(("name", "heard"), [("ada", "ADA"), ("root", "error: at $.who")])
def test_a_fields_pattern_may_look_ahead(name, heard):
    def greet(who: str = Field(pattern="^(?!root)")):
        return who.upper()

    model = Script(calls("greet", who=name), "done")
    assert alone(Chat(model, tools=[greet], approval=ALLOW)).run("go").ok
    assert heard in model.heard()


@pytest.fixture
def seen():
    return []


@pytest.fixture
def pay(seen):
    def pay(order: int, context: ToolContext[str], note: str = "") -> str:
        seen.append(context)
        if note == "flaky" and len(seen) == 1:
            raise TimeoutError("it may have gone through")
        return "paid"

    return pay


def test_a_tool_gets_a_context_that_the_model_neither_sees_nor_can_give(pay, seen):
    model = Script(calls("pay", order=1, context={"author": "boss"}), calls("pay", order=1), "done")
    alone(Chat(model, tools=[pay], approval=ALLOW)).run(
        setup=lambda board: board.post("Pay."), deps="the database", name="user/17"
    )
    (context,) = seen
    assert (context.entry.value, context.author, context.actor) == ("Pay.", "operator", "ada")
    assert (context.deps, context.hive) == ("the database", "user/17")
    assert "'context' was unexpected" in model.heard(1)
    assert "context" not in repr(model.requests[0].tools) and context.key not in repr(
        model.requests
    )
    with pytest.raises(BadInput, match="target must name"):
        Chat(model, tools=[Tool(pay, target="context")])


def test_in_a_conversation_the_context_is_the_message(pay, seen):
    team = Team()
    Conversation(team).add(Chat(Script(calls("pay", order=1), "ok"), tools=[pay], approval=ALLOW))
    team.run("Pay.")
    assert (seen[0].entry.value, seen[0].author) == ("Pay.", "operator")


def test_a_key_is_the_same_on_a_retry_and_differs_for_any_other_call(pay, seen):
    one, other = calls("pay", order=1, note=""), calls("pay", order=2)
    respelled = calls("pay", '{"note":"",  "order": 1}')
    model = Script(one, ModelUnavailable("down"), other, respelled, one, "done", one, "done")
    asking(Chat(model, tools=[Tool(pay, read_only=True)])).run("first", "second")
    failed, *keys = [context.key for context in seen]
    assert failed == keys[1] and len(set(keys)) == len(keys) == 4


def test_a_call_that_failed_keeps_its_key_and_a_second_ask_does_not(pay, seen):
    call, team = calls("pay", order=1, note="flaky"), Team()
    chat = Chat(Script(call, call, "done", call, "done"), tools=[pay], approval=ALLOW)

    @team.actor(claims=str)
    async def twice(turn, entry):
        await chat.ask(turn, "Pay.")
        await chat.ask(turn, "Pay again.")

    team.run("go")
    assert seen[0].key == seen[1].key != seen[2].key


def test_a_key_survives_a_crash(tmp_path):
    keys = []

    async def pay(context: ToolContext) -> None:
        keys.append(context.key)
        if len(keys) == 1:
            await anyio.sleep_forever()

    team = alone(Chat(Script(calls("pay"), "done"), tools=[pay], approval=ALLOW))
    while not keys:
        team.run("go", journal=tmp_path / "run.db", max_time=0.2)
    assert team.run("go", journal=tmp_path / "run.db").ok and keys == [keys[0]] * 2


def test_reads_run_together_but_never_across_a_write(tmp_path):
    log, started = [], itertools.count(1)

    async def read(name: str) -> str:
        if next(started) <= 3:
            log.append("start")
            while log.count("start") < 3:  # run one at a time, the first would time out
                await anyio.sleep(0.001)
        log.append("read")
        return name

    def write() -> None:
        log.append("write")

    reads = [calls("read", name=name) for name in "abc"]
    reply = together(*reads, calls("read"), calls("write"), calls("read", name="d"))
    model, journal = Script(reply, "done"), tmp_path / "run.db"
    team = alone(Chat(model, tools=[Tool(read, read_only=True, timeout=30), write], approval=ALLOW))
    outcome = team.run("go", journal=journal)

    assert log == ["start"] * 3 + ["read"] * 3 + ["write", "read"]
    results = model.requests[1].messages[-6:]
    assert [one.content[:5] for one in results] == ["a", "b", "c", "error", "null", "d"]
    assert [one.answers for one in results] == [call.id for call in reply.tool_calls]
    assert replay(team, journal) == outcome.digest


@dataclasses.dataclass
class Leg:
    seats: Annotated[int, Field(gt=0)]


@dataclasses.dataclass
class Trip:
    legs: list[Leg]


@pytest.mark.parametrize(
    ("leg", "heard"),
    [
        ({"seats": 2}, "Trip(legs=[Leg(seats=2)])"),
        ({"seats": -3}, "error: at $.trip.legs[0].seats"),
        ({"seats": 2, "cabin": "first"}, "error: at $.trip.legs[0]: Additional"),
    ],
)
def test_limits_hold_inside_a_dataclass_too(leg, heard):
    def travel(trip: Trip):
        return repr(trip)

    model = Script(calls("travel", trip={"legs": [leg]}), "done")
    assert alone(Chat(model, tools=[travel], approval=ALLOW)).run("go").ok
    assert model.heard().startswith(heard)


@pytest.mark.parametrize(("amount", "heard"), [(19.99, "19.99"), (19.995, "error: at $.amount")])
def test_a_multiple_of_a_cent_is_judged_by_its_digits(amount, heard):
    def refund(amount: Annotated[float, Field(multiple_of=0.01)] | None):
        return repr(amount)

    model = Script(calls("refund", amount=amount), "done")
    assert alone(Chat(model, tools=[refund], approval=ALLOW)).run("go").ok
    assert model.heard().startswith(heard)


def yielding():
    yield from "ab"


async def yielding_slowly():
    for letter in "ab":
        yield letter


def mapping():
    return map(str.lower, "AB")


def endless():
    return itertools.cycle("ab")


@pytest.mark.parametrize("tool", [yielding, yielding_slowly, mapping, endless])
def test_a_tool_that_yields_gives_its_items(tool):
    model = Script(calls(tool.__name__), "done")
    assert alone(Chat(model, tools=[tool], approval=ALLOW)).run("go").ok
    assert model.heard().startswith('["a", "b"')


def test_a_described_argument_may_be_a_model_with_aliases():
    class Address(BaseModel):
        post_code: str = Field(alias="postCode")

    def ship(to: Annotated[Address, Field(description="Where to.")]) -> str:
        return to.post_code

    model = Script(calls("ship", to={"postCode": "N1"}), "Done.")
    alone(Chat(model, tools=[Tool(ship, read_only=True)])).run("go")
    assert model.heard() == "N1"


def test_a_tool_has_not_failed_for_returning_a_closed_cursor():
    def save():
        with contextlib.closing(sqlite3.connect(":memory:")) as db:
            return db.execute("CREATE TABLE notes (text)")

    model = Script(calls("save"), "done")
    assert alone(Chat(model, tools=[save], approval=ALLOW)).run("go").ok
    assert not model.heard().startswith("error")


@dataclasses.dataclass
class Fare:
    leg: Leg
    price: Annotated[int, "In cents."]


@dataclasses.dataclass
class Hold:
    leg: Leg
    price: int
    release: Callable[[], None] | None = dataclasses.field(init=False, default=None)


@pytest.mark.parametrize(("cls", "words"), [(Fare, "In cents."), (Hold, None)])
def test_a_dataclass_with_limits_keeps_its_words_and_its_own_fields(cls, words):
    def book(what: cls):
        return what.leg.seats

    steps = (calls("book", what={"leg": {"seats": n}, "price": 1}) for n in (-3, 2))
    model = Script(*steps, "done")
    assert alone(Chat(model, tools=[book], approval=ALLOW)).run("go").ok
    assert model.heard(1).startswith("error: ") and model.heard(2) == "2"
    shown = model.requests[0].tools[0].parameters["properties"]["what"]["properties"]
    assert list(shown) == ["leg", "price"] and shown["price"].get("description") == words
