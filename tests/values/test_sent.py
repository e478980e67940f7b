"""Data from a sender without the class, which says more or less than the class asks."""

import dataclasses

import attrs
import pydantic
import pytest

from hivespace import BadInput, Raw, Team, connect


@dataclasses.dataclass
class Order:
    item: str
    quantity: int = 1


@attrs.frozen
class Parcel:
    item: str
    quantity: int = 1


class Line(pydantic.BaseModel):
    item: str
    quantity: int = 1


@dataclasses.dataclass
class Gift:
    wrapping: str


@dataclasses.dataclass
class Basket:
    lines: list[Order]


@dataclasses.dataclass
class Either:
    chosen: Order | Gift


SHAPES = {
    "Order": (lambda data: data, Order("tea")),
    "Parcel": (lambda data: data, Parcel("tea")),
    "Line": (lambda data: data, Line(item="tea")),
    "Basket": (lambda data: {"lines": [data]}, Basket([Order("tea")])),
    "Either": (lambda data: {"chosen": data}, Either(Order("tea"))),
}


def shop():
    team, sold = Team(), []
    kinds = [Order, Parcel, Line, Basket, Either]
    team.add(lambda turn, task: sold.append(task.value), name="cashier", claims=kinds)
    return team, sold


@pytest.mark.parametrize("kind", SHAPES)
def test_a_forwarded_payload_is_taken_as_in_the_first_release_and_the_log_says_so(kind, caplog):
    (shape, expected), (team, sold) = SHAPES[kind], shop()
    assert team.run(Raw(kind, shape({"item": "tea", "trace_id": "a1", "live": True}))).ok
    assert sold == [expected]
    assert "'live', 'trace_id'" in caplog.text and "leaves out 'quantity'" in caplog.text


@pytest.mark.parametrize(
    "slip", ["Quantity", "quantty", "qauntity", "qty", "quantity_", "quantities"]
)
@pytest.mark.parametrize("kind", SHAPES)
def test_a_misspelt_field_does_not_become_its_default(kind, slip):
    with pytest.raises(BadInput, match=f"{slip}' would be lost"):
        shop()[0].run(Raw(kind, SHAPES[kind][0]({"item": "tea", slip: 3})))


def test_what_was_stored_unchecked_may_be_from_before_a_rename_and_is_not_guessed_at(path):
    team, sold = shop()
    team.run(journal=path)
    with connect(path) as remote:
        remote.post(Raw("Order", {"item": "tea", "count": 3}))
    assert not team.run(journal=path).ok and sold == []
