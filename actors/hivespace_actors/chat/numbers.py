"""A number as a model wrote it. A float would lose digits that a `Decimal` or an `int` can hold."""

import contextlib
import dataclasses
import functools
import json
import types
import typing
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import attrs

_EXACT = 2**53
_WRAPPERS = (typing.Annotated, typing.Required, typing.NotRequired)


class Written(float):
    """A float with its text, from when JSON is parsed until its declared type is known."""

    def __init__(self, text: str) -> None:
        self.text = text

    def is_integer(self) -> bool:
        """It is what a schema's `integer` asks."""
        return (number := Decimal(self.text)) == number.to_integral_value()


def is_plain(text: str) -> bool:
    """Whether a float loses nothing of this number, for any type that may want it."""
    return repr(number := float(text)) == text and abs(number) < _EXACT


def as_declared(data: Any, *hints: Any) -> Any:
    """The data with each `Written` as a `Decimal`, an `int` or a float, as its hints ask."""
    if not isinstance(data, Written | dict | list):
        return data
    options = [option for hint in hints for option in options_of(hint)]
    if isinstance(data, list):
        return [as_declared(item, *_item_hints(options, at)) for at, item in enumerate(data)]
    if isinstance(data, dict):
        return {key: as_declared(item, *_field_hints(options, key)) for key, item in data.items()}
    exact, near = Decimal(data.text), float(data)
    rounded = exact != Decimal(repr(near))
    if Decimal in options and (rounded or float not in options):
        return exact
    if float not in options and data.is_integer() and (rounded or int in options):
        return int(exact)
    return near


def body_in(text: bytes) -> Any:
    """A server's JSON, in which the arguments of a tool call keep their digits for `dumps`."""

    def plain(data: Any) -> Any:
        if isinstance(data, dict):
            return {k: v if k in ("input", "arguments") else plain(v) for k, v in data.items()}
        if isinstance(data, list):
            return list(map(plain, data))
        return float(data) if isinstance(data, Written) else data

    return plain(json.loads(text, parse_float=Written))


def dumps(data: Any) -> str:
    if isinstance(data, dict):
        return "{" + ", ".join(f"{dumps(key)}: {dumps(item)}" for key, item in data.items()) + "}"
    if isinstance(data, list):
        return "[" + ", ".join(map(dumps, data)) + "]"
    return data.text if isinstance(data, Written) else json.dumps(data, ensure_ascii=False)


def options_of(hint: Any) -> Iterator[Any]:
    """The types that a hint allows, out of their unions, aliases and annotations."""
    origin, inner = typing.get_origin(hint), typing.get_args(hint)
    if origin in _WRAPPERS:
        inner = inner[:1]
    elif getattr(hint, "__pydantic_root_model__", False):
        inner = (hint.model_fields["root"].annotation,)
    elif alias := getattr(hint, "__supertype__", None) or getattr(hint, "__value__", None):
        inner = (alias,)
    elif origin not in (typing.Union, types.UnionType):
        yield hint
        return
    for one in inner:
        yield from options_of(one)


def _item_hints(options: list[Any], at: int) -> Iterator[Any]:
    for option in options:
        inner = typing.get_args(option)
        fixed = typing.get_origin(option) is tuple and ... not in inner
        yield from inner[at : at + 1] if fixed else inner[:1]


def _field_hints(options: list[Any], key: str) -> Iterator[Any]:
    for option in options:
        cls = typing.get_origin(option) or option
        if hasattr(cls, "model_fields"):
            for name, field in cls.model_fields.items():
                alias = field.validation_alias
                if key in (name, *getattr(alias, "choices", [alias])):
                    yield field.annotation
        elif attrs.has(cls) or dataclasses.is_dataclass(cls) or hasattr(cls, "__total__"):
            with contextlib.suppress(NameError):
                yield _hints_of(cls).get(key)
        else:
            yield from typing.get_args(option)[1:]


_hints_of = functools.lru_cache(maxsize=1_000)(typing.get_type_hints)
