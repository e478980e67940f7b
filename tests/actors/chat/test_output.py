import dataclasses
import enum
import json
from typing import Annotated, Literal

import attrs
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hivespace import BadInput, Raw, match
from hivespace_actors.chat import Chat, Schema
from tests.actors.chat.running import alone, errors
from tests.actors.chat.scripted import Script, calls, says


class Size(enum.Enum):
    SMALL = "s"
    LARGE = "l"


@dataclasses.dataclass(frozen=True)
class Line:
    item: Annotated[str, "what is bought"]
    size: Size


@attrs.frozen
class Order:
    lines: tuple[Line, ...]
    count: int = attrs.field(validator=attrs.validators.gt(0))
    speed: Literal["slow", "fast"] = "slow"
    prices: dict[str, float] | None = None


class Stars(pydantic.BaseModel):
    stars: int = pydantic.Field(le=5)


def answers(output, *steps, **settings):
    model = Script(*steps)
    outcome = alone(Chat(model, output=output, **settings)).run("go")
    kind = output.kind if isinstance(output, Schema) else output
    return [entry.value for entry in outcome.board.observe(match(kind))], model, outcome


orders = st.builds(
    Order,
    st.lists(st.builds(Line, st.text(), st.sampled_from(Size)), max_size=3).map(tuple),
    st.integers(1, 10**9),
    st.sampled_from(["slow", "fast"]),
    st.none() | st.dictionaries(st.text(), st.floats(allow_nan=False, allow_infinity=False)),
)
wrappers = st.sampled_from(
    ["%s", "%s\nI hope that helps!", "```json\n%s\n```", "Here it is: %s", "<think>{}</think>%s"]
)


@settings(max_examples=30)
@given(orders, wrappers)
def test_a_value_written_as_json_comes_back_equal(order, wrapper):
    data = attrs.asdict(order) | {
        "lines": [{"item": line.item, "size": line.size.value} for line in order.lines]
    }
    assert answers(Order, wrapper % json.dumps(data))[0] == [order]


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        ("I would rather not", "it is not JSON"),
        ({"lines": []}, "'count' is a required property"),
        ({"lines": [{"item": "a", "size": "m"}], "count": 1}, "at $.lines[0].size"),
        ({"lines": [], "count": 0}, "'count' must be > 0"),
        ('{"lines": [], "count": NaN}', "not a finite number"),
        ('{"lines": [], "count": 1}, "speed": "fast"}', "more follows it"),
        ('{"lines": [], "count": 1} No: {"lines": [], "count": 3}', "more follows it"),
        ("[" * 100_000, "it is not JSON"),
        ("[" * 40 + "]" * 40, "nests more than 32 deep"),
        (says('{"lines": [], "count": 1}', "length"), "cut off"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_misfit_is_explained_and_asked_for_again(bad, told):
    found, model, _ = answers(Order, bad, {"lines": [], "count": 2})
    assert found == [Order((), 2)] and told in model.heard()


def test_text_inside_an_answer_is_never_taken_for_its_wrapping():
    order = {"lines": [{"item": "</think> ```{", "size": "s"}], "count": 1}
    assert answers(Order, order)[0] == [Order((Line("</think> ```{", Size.SMALL),), 1)]


def test_repairs_are_bounded_and_still_cost_tokens():
    found, model, outcome = answers(Order, *["no"] * 9, repairs=3)
    (error,) = errors(outcome)
    assert error.startswith("NoAnswer: invalid: script, after 3 repairs")
    assert (found, len(model.requests), outcome.tokens, outcome.ok) == ([], 4, 40, False)


def test_a_pydantic_model_or_a_bare_schema_will_do():
    assert answers(Stars, {"stars": 9}, {"stars": 4})[0] == [Stars(stars=4)]
    schema = Schema("Stars", Stars.model_json_schema())
    assert answers(schema, {"stars": 9}, {"stars": 4})[0] == [Raw("Stars", {"stars": 4})]


def test_the_server_enforces_the_schema_only_once_the_tools_are_done_with():
    steps = calls("search", query="x"), "four stars", {"stars": 4}
    _, model, _ = answers(Stars, *steps, tools=["search"])
    modes = [(request.may_call, request.schema is not None) for request in model.requests]
    assert modes == [(True, False), (True, False), (False, True)]


@pytest.mark.parametrize("make", [lambda: int, lambda: Schema("X", {"type": "text"})])
def test_an_output_that_cannot_be_described_is_refused(make):
    with pytest.raises(BadInput):
        Chat(Script(), output=make())
