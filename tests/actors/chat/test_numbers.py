"""A number in a reply is the number that the model wrote."""

import dataclasses
import json
from decimal import Decimal
from typing import Any

import attrs
import pydantic
import pytest

from hivespace import Turn, replay
from hivespace_actors.chat import Chat, Schema, Tool, ToolContext
from tests.actors.chat.running import alone
from tests.actors.chat.scripted import Http, Script, calls, events
from tests.actors.chat.test_output import answers

LONG = "12345678901234567.89"
FIELDS = {
    "price": Decimal,
    "more": dict[str, list[Decimal | None]],
    "count": int,
    "share": float | None,
    "note": Any,
}
REPLY = f"""{{"price": 19.90, "more": {{"a": [{LONG}, null]}}, "count": 1e23,
"share": 0.50, "note": [0.50]}}"""
CLASSES = [
    attrs.make_class("Bill", {name: attrs.field(type=hint) for name, hint in FIELDS.items()}),
    dataclasses.make_dataclass("Bill", FIELDS.items()),
    pydantic.create_model("Bill", **{name: (hint, ...) for name, hint in FIELDS.items()}),
]


@pytest.mark.parametrize("cls", CLASSES)
def test_a_typed_reply_holds_the_numbers_that_were_written(cls):
    (bill,), _, _ = answers(cls, f"Here it is: {REPLY}")
    assert (str(bill.price), str(bill.more["a"][0]), bill.count) == ("19.90", LONG, 10**23)
    assert [(type(one), one) for one in (bill.share, *bill.note)] == [(float, 0.5)] * 2


@pytest.mark.parametrize("cls", CLASSES)
@pytest.mark.parametrize("count", ["9007199254740993.5", "1e-400", "1e-99999999999999999999"])
def test_a_fraction_that_a_float_would_make_whole_is_repaired(cls, count):
    (bill,), model, _ = answers(cls, REPLY.replace("1e23", count), REPLY)
    assert bill.count == 10**23 and len(model.requests) == 2


def test_an_answer_without_a_class_keeps_its_whole_numbers():
    (raw,), _, _ = answers(Schema("Ids", {}), '{"ids": [9007199254740993.0, 0.50]}')
    assert raw.data == {"ids": [9007199254740993, 0.5]}


def test_an_aliased_field_of_a_nested_model_is_exact():
    class Part(pydantic.BaseModel):
        price: Decimal = pydantic.Field(alias="Price")

    class Parts(pydantic.RootModel[tuple[int, Part]]):
        pass

    (parts,), _, _ = answers(Parts, f'[1e23, {{"Price": {LONG}}}]')
    assert (parts.root[0], str(parts.root[1].price)) == (10**23, LONG)


def paying(model, paid):
    def pay(price: Decimal, fee: Decimal = pydantic.Field(gt=0), count: int = 1) -> str:  # noqa: B008
        paid.append((str(price), str(fee), count))
        return "paid"

    return alone(Chat(model, tools=[Tool(pay, read_only=True)]))


ARGUMENTS = f'{{"price": 19.90, "fee": {LONG}, "count": 1e23}}'


def whole(message):
    return Http(200, json.dumps(message).replace('"ARGUMENTS"', ARGUMENTS))


@pytest.mark.parametrize("way", ["text", "object", "block", "stream"])
def test_a_tool_is_given_the_numbers_that_were_written(gpt, claude, server, way):
    call = {"id": "1", "function": {"name": "pay", "arguments": "ARGUMENTS"}}
    block = {"type": "tool_use", "id": "1", "name": "pay", "input": "ARGUMENTS"}
    delta = {"type": "input_json_delta", "partial_json": ARGUMENTS}
    first = {
        "text": calls("pay", ARGUMENTS),
        "object": whole({"choices": [{"message": {"tool_calls": [call]}}]}),
        "block": whole({"content": [block], "stop_reason": "tool_use"}),
        "stream": events(
            {"type": "content_block_start", "index": 0, "content_block": block | {"input": {}}},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
        ),
    }[way]
    server.steps, paid = [first, "Done."], []
    assert paying(gpt() if way in ("text", "object") else claude(), paid).run("go").ok
    assert paid == [("19.90", LONG, 10**23)]


def test_a_repeated_call_keeps_its_key_however_a_number_is_spelled():
    keys = []

    def pay(price: Decimal, context: ToolContext) -> str:
        keys.append(context.key)
        raise TimeoutError

    model = Script(calls("pay", '{"price": 19.90}'), calls("pay", '{"price": 19.9}'), "No.")
    alone(Chat(model, tools=[Tool(pay, read_only=True)])).run("go")
    assert keys == [keys[0]] * 2


def test_a_journal_whose_numbers_went_through_floats_replays(tmp_path, monkeypatch):
    def team(*steps):
        def pay(price: Decimal) -> str:
            return "paid"

        return alone(Chat(Script(*steps), output=CLASSES[1], tools=[Tool(pay, read_only=True)]))

    patched, journal = Turn.patched, tmp_path / "j.db"
    with monkeypatch.context() as older:
        older.setattr(
            Turn, "patched", lambda turn, name: "numbers" not in name and patched(turn, name)
        )
        outcome = team(calls("pay", '{"price": 19.90}'), REPLY).run("go", journal=journal)
    assert str(outcome.board.observe(CLASSES[1])[0].value.price) == "19.9"
    assert replay(team(), journal) == outcome.digest
