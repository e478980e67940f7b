"""A client's data arrives as it was sent, or is refused with a remedy that works."""

import dataclasses
import json
import uuid
from collections.abc import Sequence
from decimal import Decimal

import attrs
import pydantic
import pytest

from hivespace import Team, Upgrade
from hivespace_policies.conversation import Message
from tests.actors.serve.serving import serving, wire

LARGE = 1234567890123456789


@dataclasses.dataclass
class Line:
    id: int
    price: Decimal


@attrs.frozen
class Price:
    cents: int


@attrs.frozen
class Basket:
    lines: Sequence[Line]


class Item(pydantic.BaseModel):
    id: int = pydantic.Field(validation_alias="itemId")
    gift: bool = pydantic.Field(False, validation_alias="isGift")


class Size(pydantic.BaseModel):
    id: int
    made: uuid.UUID = pydantic.Field(default_factory=uuid.uuid4, repr=False)


class Box(pydantic.BaseModel):
    sizes: list[Size]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    upgrade = Upgrade(Price, lambda old: {"cents": old["euros"] * 100})
    team, kinds = Team(desks=["work"], types=[upgrade]), [Line, Basket, Item, Box, Price]

    @team.actor(claims=kinds)
    async def clerk(turn, entry):
        turn.reply(entry, Message(repr(entry.value)))

    accepts = [kind.__name__ for kind in kinds]
    with serving(team, tmp_path_factory.mktemp("data"), accepts=accepts) as served:
        yield served


def heard(served, kind, data):
    """What the handler was given, or else the refusal."""
    parts = [{"data": data, "metadata": {"kind": kind}}]
    reply = served.rpc("acme", "SendMessage", message=wire("") | {"parts": parts})
    if "error" in reply:
        return reply["error"]["message"]
    return reply["result"]["task"]["artifacts"][0]["parts"][0]["text"]


@pytest.mark.parametrize("number", [LARGE, 2**53 + 1, -(2**53) - 1, 1e23])
def test_a_number_that_a2a_would_round_is_refused_and_then_taken_as_a_string(served, number):
    assert "as a string" in heard(served, "Line", {"id": number, "price": 1})
    assert f"id={int(number)}," in heard(served, "Line", {"id": str(int(number)), "price": 1})
    assert f"id={int(number)})" in heard(served, "Box", {"sizes": [{"id": str(int(number))}]})


def test_a_field_beside_all_the_known_ones_is_dropped(served):
    lines = [{"id": 1, "price": "2", "discount": 50}]
    assert "Line(id=1, price=Decimal('2'))" in heard(served, "Basket", {"lines": lines})


def test_what_loses_nothing_is_taken(served):
    assert f"id={2**53 - 1}," in heard(served, "Line", {"id": 2**53 - 1, "price": 19.9})
    assert heard(served, "Item", {"itemId": 7, "isGift": False}) == "Item(id=7, gift=False)"
    assert heard(served, "Price", {"euros": 2}) == "Price(cents=200)"


@pytest.mark.parametrize(
    ("kind", "data", "slip"),
    [
        ("Item", {"itemId": 1, "is_gift": True}, "is_gift"),
        ("Box", {"sizes": [{"id": 1}, {"id": 2, "maed": 50}]}, "maed"),
    ],
)
def test_a_field_that_looks_misspelt_is_refused_in_words_for_its_sender(served, kind, data, slip):
    by_console = served.act("owner", "queue", verb="post", kind=kind, data=data).json()
    for refusal in (heard(served, kind, data), by_console.get("error", "")):
        assert f"{slip!r} would be lost" in refusal
        assert "Upgrade" not in refusal and "stored" not in refusal


@pytest.mark.parametrize(
    ("fields", "taken"),
    [
        (f'"id": {LARGE}, "price": 19.90', True),
        ('"id": 1, "price": 0.10000000000000001', True),  # as C prints 0.1
        ('"id": 1e23, "price": 1', False),
        ('"id": 1, "price": 1.123456789012345678', False),
        ('"id": 1, "price": 12345678901234567.89', False),
    ],
)
def test_the_console_and_mcp_round_no_number(served, fields, taken):
    def post(who, path, body):
        headers = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        content = json.dumps(body).replace('"DATA"', f"{{{fields}}}")
        return served.request(who, "POST", path, headers, content=content).text

    value = {"kind": "Line", "data": "DATA"}
    call = {"method": "tools/call", "params": {"name": "post", "arguments": value}}
    by_console = post("owner", "/console/hives/queue/act", {"verb": "post", **value})
    by_mcp = post("ada", "/mcp/queue", {"jsonrpc": "2.0", "id": 1, **call})
    assert ("as a string" in by_console, "as a string" in by_mcp) == (not taken, not taken)
    if taken:
        with served.history("queue") as history:
            ids = [entry.value.id for entry in history.board.observe(Line, last=2)]
        assert ids == [json.loads(f"{{{fields}}}")["id"]] * 2
