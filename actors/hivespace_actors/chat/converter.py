"""Values from JSON data, and JSON data from values. cattrs does most of it."""

import contextlib
import dataclasses
import datetime
import decimal
import functools
import json
import types
import typing
import uuid
from collections import abc
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import attrs

from hivespace_actors.chat.limits import breach, limits_in
from hivespace_actors.chat.numbers import options_of

# Asked only where `Reader` and cattrs differ, since older journals went by cattrs alone.
BY_TYPE: ContextVar[Callable[[], bool]] = ContextVar("hivespace_by_type", default=lambda: True)

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_COLLECTIONS = (tuple, frozenset)


def is_pydantic(cls: Any) -> bool:
    return isinstance(cls, type) and hasattr(cls, "model_json_schema")


def decimal_of(data: Any, cls: type) -> decimal.Decimal:
    """By way of its text, so that 19.99 stays 19.99."""
    with contextlib.suppress(ArithmeticError):
        if (number := decimal.Decimal(str(data))).is_finite():
            return number
    raise ValueError(f"{data!r:.80} is not a number")


def _new_converter() -> Any:
    from cattrs.preconf.json import make_converter

    def in_order(items: Any) -> list[Any]:  # a prompt must be the same in every process
        return sorted(items, key=repr)

    converter = make_converter(
        detailed_validation=False, unstruct_collection_overrides={abc.Set: in_order}
    )
    converter.register_structure_hook(decimal.Decimal, decimal_of)
    converter.register_structure_hook(uuid.UUID, lambda text, cls: cls(text))
    converter.register_structure_hook(datetime.time, lambda text, cls: cls.fromisoformat(text))
    converter.register_structure_hook_func(is_pydantic, lambda data, cls: cls.model_validate(data))
    converter.register_unstructure_hook_func(is_pydantic, lambda one: one.model_dump(mode="json"))
    return converter


plain_converter = functools.cache(_new_converter)


def with_text_keys(value: Any) -> Any:
    """As JSON data, for a value with keys that JSON has no form for."""
    if isinstance(value, abc.Mapping):
        return {_key_text(key): with_text_keys(item) for key, item in value.items()}
    if isinstance(value, abc.Set):
        return sorted(map(with_text_keys, value), key=repr)
    if isinstance(value, abc.Sequence) and not isinstance(value, str | bytes):
        return list(map(with_text_keys, value))
    if attrs.has(type(value)):
        return with_text_keys(attrs.asdict(value, recurse=False))
    if dataclasses.is_dataclass(type(value)):
        return {f.name: with_text_keys(getattr(value, f.name)) for f in dataclasses.fields(value)}
    return plain_converter().unstructure(value)


def _key_text(key: Any) -> str:
    data = with_text_keys(key)
    if isinstance(data, dict | list | tuple | bool | None):
        return json.dumps(data, ensure_ascii=False, default=str)
    return str(json.loads(json.dumps(data, default=str)))


class Reader:
    """Reads the keys, unions, limits and strict models that cattrs misreads or cannot read.

    `fits(data, hint)` says whether the data fits the hint's JSON schema.
    """

    def __init__(self, fits: Callable[[Any, Any], bool]) -> None:
        self._fits, self._converter = fits, _new_converter()
        self.read: Callable[[Any, Any], Any] = self._converter.structure
        register = self._converter.register_structure_hook_func
        register(is_pydantic, _model)
        register(_has_typed_keys, self._mapping)
        register(_is_ambiguous, self._union)
        register(_has_limits, self._limited)
        self._converter.register_structure_hook_factory(_limits_by_default, self._limited_class)

    def _mapping(self, data: Any, hint: Any) -> dict[Any, Any]:
        keys, items = typing.get_args(hint)
        return {self._key(key, keys): self.read(item, items) for key, item in data.items()}

    def _key(self, text: str, hint: Any) -> Any:
        """A key is always text, so any other key is JSON inside the text."""
        options = [typing.get_origin(one) or one for one in options_of(hint)]
        # cattrs would take any text for true, and a tuple's items from its letters.
        if str in options or not any(one in (bool, *_COLLECTIONS) for one in options):
            with contextlib.suppress(Exception):
                return self.read(text, hint)
        if not BY_TYPE.get()():
            return plain_converter().structure(text, hint)
        readings: list[Any] = [text]
        with contextlib.suppress(ValueError, RecursionError):
            readings.append(json.loads(text))
        if text.lower() in _TRUTHS:
            readings.append(_TRUTHS[text.lower()])
        for reading in readings:
            with contextlib.suppress(Exception):
                if self._fits(reading, hint):
                    return self.read(reading, hint)
        name = hint.__name__ if isinstance(hint, type) else hint
        raise ValueError(f"the key {text!r:.80} is not the JSON of a valid {name}")

    def _union(self, data: Any, hint: Any) -> Any:
        """The first of its types that takes the data."""
        if not isinstance(data, dict | list):
            with contextlib.suppress(Exception):
                return plain_converter().structure(data, hint)
        if not BY_TYPE.get()():
            return plain_converter().structure(data, hint)
        errors: list[Exception] = []
        # A datetime would take a date too, for its midnight.
        for one in sorted(typing.get_args(hint), key=lambda one: one is not datetime.date):
            if self._fits(data, one):
                try:
                    return None if data is None else self.read(data, one)
                except (ValueError, TypeError) as error:
                    errors.append(error)
        raise errors[0] if errors else ValueError(f"{data!r:.80} is no {hint}")

    def _limited(self, data: Any, hint: Any) -> Any:
        inner, *notes = typing.get_args(hint)
        value = self.read(data, inner)
        if (why := breach(value, limits_in(notes))) and BY_TYPE.get()():
            raise ValueError(why)
        return value

    def _limited_class(self, cls: type) -> Callable[[Any, Any], Any]:
        build, limits = self._converter.gen_structure_attrs_fromdict(cls), _limits_by_default(cls)

        def read(data: Any, hint: Any) -> Any:
            value = build(data, hint)
            for name in (name for name in limits if name in data):
                if (why := breach(getattr(value, name), limits[name])) and BY_TYPE.get()():
                    raise ValueError(f"{name}: {why}")
            return value

        return read


def _model(data: Any, cls: Any) -> Any:
    """A strict model takes a date, a tuple or an enum from JSON's text, and not from its data."""
    import pydantic

    try:
        return cls.model_validate(data)
    except pydantic.ValidationError as error:
        kinds = (one["type"] for one in error.errors())
        if not (
            any(kind.endswith(("_type", "_instance_of")) for kind in kinds) and BY_TYPE.get()()
        ):
            raise
    return cls.model_validate_json(json.dumps(data, default=str))


def _has_typed_keys(hint: Any) -> bool:
    inner = typing.get_args(hint)
    mapping = typing.get_origin(hint) in (dict, abc.Mapping)
    return mapping and len(inner) == 2 and inner[0] not in (str, Any)


def _is_ambiguous(hint: Any) -> bool:
    """Whether it is a union whose types cattrs cannot tell apart."""
    if typing.get_origin(hint) not in (typing.Union, types.UnionType):
        return False
    rest = tuple(
        one
        for one in typing.get_args(hint)
        if one not in (str, int, float, bool, type(None))
        and typing.get_origin(one) is not typing.Literal
    )
    try:
        return len(rest) > 1 and not plain_converter().get_structure_hook(typing.Union[rest])  # noqa: UP007
    except Exception:
        return True


def _has_limits(hint: Any) -> bool:
    return typing.get_origin(hint) is typing.Annotated and any(limits_in(hint.__metadata__))


def _limits_by_default(cls: Any) -> dict[str, Any]:
    """Those of fields written as `seats: int = Field(gt=0)`."""
    fields: tuple[Any, ...] = ()
    if isinstance(cls, type) and dataclasses.is_dataclass(cls):
        fields = dataclasses.fields(cls)
    elif isinstance(cls, type) and attrs.has(cls):
        fields = attrs.fields(cls)
    return {f.name: limits for f in fields if (limits := list(limits_in([f.default])))}
