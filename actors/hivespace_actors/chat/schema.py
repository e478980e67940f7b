"""JSON schemas: made from a class, and held against what a model wrote."""

import dataclasses
import datetime
import decimal
import enum
import functools
import json
import math
import pathlib
import re
import types
import typing
import uuid
from collections import abc
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from itertools import islice
from typing import Any

import attrs

from hivespace import BadInput, Raw
from hivespace_actors.chat.converter import (
    BY_TYPE,
    Reader,
    decimal_of,
    is_pydantic,
    plain_converter,
    with_text_keys,
)
from hivespace_actors.chat.dialects import searcher
from hivespace_actors.chat.numbers import Written, as_declared, is_plain
from hivespace_actors.chat.replies import without_thoughts
from hivespace_actors.document import nests_past

MAX_NESTING = 32
_MOST_FAULTS = 5
_LONGEST_FAULT = 300
_SIMPLE: dict[Any, dict[str, Any]] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    type(None): {"type": "null"},
    datetime.date: {"type": "string", "format": "date"},
    datetime.datetime: {"type": "string", "format": "date-time"},
    datetime.time: {"type": "string", "format": "time"},
    decimal.Decimal: {"anyOf": [{"type": "number"}, {"type": "string"}]},
    uuid.UUID: {"type": "string", "format": "uuid"},
    pathlib.Path: {"type": "string"},
    Any: {},
}
_LISTS = (list, tuple, set, frozenset, abc.Sequence)


class Misfit(ValueError):
    """What a model wrote does not fit. The message is for the model."""


@attrs.frozen
class Schema:
    """The shape of an answer that has no Python class.

    `json` is a JSON schema. The answer is `Raw(kind, data)`, so patterns can match it by `kind`.

    Raises:
        BadInput: if `json` is not a valid JSON schema.
    """

    kind: str
    json: dict[str, Any]

    def __attrs_post_init__(self) -> None:
        library = _jsonschema()
        try:
            library.Draft202012Validator.check_schema(self.json)
        except library.SchemaError as error:
            raise BadInput(f"not a JSON schema: {_fault(error)}") from None


@attrs.frozen
class Built(Schema):
    """A schema that no user wrote, and what makes a value of the data that fits it.

    `build` passes the data through `as_declared`, as `structured` does.
    """

    build: Callable[[Any], Any] = attrs.field(repr=False)

    def __attrs_post_init__(self) -> None:
        pass


@attrs.frozen
class Foreign(Built):
    """Another program's schema. Where it cannot be followed, that program is left to judge."""


def value_in(
    text: str,
    schema: Schema,
    exact: Callable[[], bool] = lambda: True,
    by_type: Callable[[], bool] = lambda: True,
) -> Any:
    """The value that `text` describes. Raises `Misfit`.

    `exact` is asked whether to keep a number's digits, if a float would not. `by_type` is asked
    whether to read a value as its type says, if cattrs would not.
    """
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    data = _parse(text, exact)

    def faults_in(by_digits: bool) -> list[Any]:
        # An empty registry, so that a `$ref` in somebody's schema fetches nothing.
        validator = _validator(by_digits)(schema.json, registry=Registry())
        return list(islice(validator.iter_errors(data), _MOST_FAULTS))

    try:
        if (faults := faults_in(False)) and not faults_in(True) and exact():
            faults = []
    except Exception as error:
        if isinstance(schema, Foreign):
            faults = []
        elif isinstance(error, Unresolvable):
            why = f"the schema of {schema.kind} lacks the $ref {error.ref!r:.80}"
            raise BadInput(why) from None
        else:
            raise
    if faults:
        raise Misfit("; ".join(map(_fault, faults)))
    if not isinstance(schema, Built):
        return Raw(schema.kind, as_declared(data))
    token = BY_TYPE.set(by_type)
    try:
        return schema.build(data)
    except (ValueError, TypeError, OverflowError) as error:  # the class's own validators
        raise Misfit(str(error.args[0] if error.args else error)[:_LONGEST_FAULT]) from None
    finally:
        BY_TYPE.reset(token)


@functools.cache
def schema_of(cls: type) -> Schema:
    """For an attrs class, a dataclass or a pydantic model."""
    if is_pydantic(cls):
        shape = cls.model_json_schema()  # type: ignore[attr-defined]
    elif attrs.has(cls) or dataclasses.is_dataclass(cls):
        shape = described(cls)
    else:
        raise BadInput(
            f"output is an attrs class, a dataclass, a pydantic model or a Schema, not {cls!r:.80}"
        )
    return Built(cls.__name__, shape, lambda data: structured(data, cls))


def described(hint: Any) -> dict[str, Any]:
    return _describe(hint, ())


def structured(data: Any, hint: Any) -> Any:
    return _reader().read(as_declared(data, hint), hint)


def data_of(value: Any) -> Any:
    """A value as JSON data."""
    return value.data if isinstance(value, Raw) else plain_converter().unstructure(value)


def json_of(value: Any) -> str:
    return json.dumps(data_of(value), ensure_ascii=False, default=str)


def json_with_any_keys(value: Any) -> str:
    """For tools. An entry with such keys fails its reader in older journals, and must on replay."""
    try:
        return json_of(value)
    except TypeError:
        return json.dumps(with_text_keys(value), ensure_ascii=False, default=str)


def _object(
    hints: Mapping[str, Any], required: list[str], within: tuple[type, ...]
) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {name: _describe(hint, within) for name, hint in hints.items()},
        "required": required,
        "additionalProperties": False,
    }


def _describe(hint: Any, within: tuple[type, ...]) -> dict[str, Any]:
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is typing.Annotated:
        words = [note for note in arguments[1:] if isinstance(note, str)]
        return _describe(arguments[0], within) | ({"description": words[0]} if words else {})
    if origin in (typing.Required, typing.NotRequired):
        return _describe(arguments[0], within)
    if origin in _SIMPLE:
        return dict(_SIMPLE[origin])
    if origin is typing.Literal:
        return {"enum": list(arguments)}
    if origin in (typing.Union, types.UnionType):
        return {"anyOf": [_describe(one, within) for one in arguments]}
    if origin is tuple and arguments and arguments[-1] is not ...:
        items = [_describe(one, within) for one in arguments]
        size = {"minItems": len(items), "maxItems": len(items)}
        return {"type": "array", "prefixItems": items, **size}
    if origin in _LISTS:
        return {"type": "array", "items": _describe(arguments[0] if arguments else Any, within)}
    if origin in (dict, abc.Mapping):
        values = _describe(arguments[1] if arguments else Any, within)
        return {"type": "object", "additionalProperties": values}
    if isinstance(hint, enum.EnumType):
        return {"enum": [member.value for member in hint.__members__.values()]}  # type: ignore[var-annotated]
    if hint in within:
        raise BadInput(f"{hint.__name__} holds itself; give such output as a pydantic model")
    if is_pydantic(hint):
        shape = hint.model_json_schema()
        return dict(inlined(shape, shape.pop("$defs", {})))
    return _object(*_fields(hint), (*within, hint))


def inlined(part: Any, shared: dict[str, Any], within: tuple[str, ...] = ()) -> Any:
    """Pydantic refers to nested models from the root, and here its schema is not the root."""
    if isinstance(part, list):
        return [inlined(item, shared, within) for item in part]
    if not isinstance(part, dict):
        return part
    rest = {key: inlined(value, shared, within) for key, value in part.items()}
    if not isinstance(rest.get("$ref"), str):
        return rest
    name = rest.pop("$ref").rpartition("/")[2]
    if name in within:
        raise BadInput(f"{name} holds itself, so it can only be a whole output")
    return inlined(shared[name], shared, (*within, name)) | rest


def _fields(cls: Any) -> tuple[dict[str, Any], list[str]]:
    """A class's fields and their types, and which of them have no default."""
    if attrs.has(cls):
        needed = {f.name: f.default is attrs.NOTHING for f in attrs.fields(cls) if f.init}
    elif dataclasses.is_dataclass(cls):
        fields = [f for f in dataclasses.fields(cls) if f.init]
        needed = {f.name: f.default is f.default_factory is dataclasses.MISSING for f in fields}
    elif typing.is_typeddict(cls):
        needed = {name: name in cls.__required_keys__ for name in cls.__annotations__}
    else:
        raise BadInput(f"no JSON schema can be made for {cls!r:.80}; use plainer types")
    hints = typing.get_type_hints(cls, include_extras=True)
    return {name: hints.get(name, Any) for name in needed}, [n for n in needed if needed[n]]


def _parse(text: str, exact: Callable[[], bool]) -> Any:
    """Models like to put JSON in a code fence, or between words of their own."""

    def number(digits: str) -> float:
        near = _finite(digits)
        if is_plain(digits) or not exact():
            return near
        decimal_of(digits, decimal.Decimal)  # its exponent may be out of range
        return Written(digits)

    decoder = json.JSONDecoder(parse_constant=_finite, parse_float=number)
    text = without_thoughts(text)
    fenced = None if text[:1] in '{["' else re.search(r"```\w*\s*(?=[{\[])|(?=\{)", text)
    try:
        data, end = decoder.raw_decode(text, fenced.end() if fenced else 0)
        # Words may follow an object, but not what may be more of it, or a second answer.
        if not fenced and end < len(text):
            if not isinstance(data, dict) or re.search(r'[{}\[\]"]', text[end:]):
                raise ValueError("more follows it")
    except (ValueError, RecursionError) as error:
        raise Misfit(f"it is not JSON: {error}") from None
    if nests_past(data, MAX_NESTING):
        raise Misfit(f"it nests more than {MAX_NESTING} deep")
    return data


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text:.20} is not a finite number")
    return number


def _fault(error: Any) -> str:
    message = error.message
    if len(message) > _LONGEST_FAULT:  # it begins with the value and ends with the rule
        message = f"{message[: _LONGEST_FAULT // 2]} ... {message[-_LONGEST_FAULT // 2 :]}"
    return f"at {error.json_path}: {message}"


def _jsonschema() -> Any:
    import jsonschema  # type: ignore[import-untyped,unused-ignore]

    return jsonschema


@functools.cache
def _validator(by_digits: bool) -> Any:
    """In floats, 19.99 is no multiple of 0.01. It is one `by_digits`."""
    library = _jsonschema()

    def pattern(validator: Any, wanted: str, text: Any, schema: Any) -> Iterator[Exception]:
        if isinstance(text, str) and (search := searcher(wanted)) and not search(text):
            yield library.ValidationError(f"{text!r} does not match {wanted!r}")

    def multiple(validator: Any, step: Any, number: Any, schema: Any) -> Iterator[Exception]:
        if validator.is_type(number, "number") and Fraction(str(number)) % Fraction(str(step)):
            yield library.ValidationError(f"{number} is not a multiple of {step}")

    rules = {"pattern": pattern, "multipleOf": multiple} if by_digits else {"pattern": pattern}
    return library.validators.extend(library.Draft202012Validator, rules)


@functools.cache
def _reader() -> Reader:
    return Reader(lambda data, hint: _validator(True)(described(hint)).is_valid(data))
