"""The short way for common classes, whose fields are scalars, containers and other such classes.

When every part of a value is exactly of its declared type, it provably comes back, so it needs no
marks and no round trip. Its data is what the codecs would give, in both formats. Anything else
raises `Unusual`, and goes the long way, which also words the errors.
"""

import datetime
import enum
import typing
from collections.abc import Callable
from decimal import Decimal
from itertools import chain
from typing import Any, NamedTuple
from uuid import UUID

from hivespace.values.approval import Proposal
from hivespace.values.atoms import BY_CLASS, beyond_iso
from hivespace.values.canonical import encode, quote
from hivespace.values.classes import field_names, is_frozen_class, is_model, per_class
from hivespace.values.context import TAG, UNSET, Raw
from hivespace.values.declarations import converts, declared_fields, is_usual
from hivespace.values.defaults import varying_fields
from hivespace.values.hints import UNIONS, bare
from hivespace.values.inert_models import holds_a_model, is_inert
from hivespace.values.limits import MAX_VALUE_ITEMS, SCALARS

# Each item takes two bytes or more, so a value of this size is within every limit.
LARGEST = 2 * MAX_VALUE_ITEMS
DEEPEST = 12
_PLACES = (str, int, bool)


class Unusual(Exception):
    pass


class Shortcut(NamedTuple):
    write: Callable[[Any], tuple[Any, int]]  # the data, and the length of its JSON
    read: Callable[[Any], Any]
    frozen: bool = True
    scalars: frozenset[type] = frozenset()  # the classes that are their own data
    model: bool = False
    places: tuple[type, ...] = ()  # of a tuple that has one class of scalar in each


def weigh(item: Any) -> int:
    """The length of a scalar's JSON."""
    if type(item) is str:
        if len(item) < LARGEST:
            return len(quote(item))
    elif item is None or -1e24 < item < 1e24:
        return len(repr(item))
    raise Unusual


@per_class
def shortcut_of(cls: type) -> Shortcut | None:
    try:
        if field_names(cls) is None or cls in (Proposal, Raw):
            return None
        return _model(cls) if is_model(cls) else _shortcut(cls, (), cls)
    except Unusual:
        return None


def _shortcut(hint: Any, within: tuple[Any, ...], top: type) -> Shortcut:
    hint = bare(hint)
    if len(within) > DEEPEST or any(hint is outer for outer in within):
        raise Unusual
    origin, args = typing.get_origin(hint), typing.get_args(hint)

    def inner(hint: Any, around: Any = None) -> Shortcut:
        return _shortcut(hint, (*within, around), top)

    if hint is Any:
        return _scalar(SCALARS)
    if origin in UNIONS:
        if all(isinstance(arg, type) and arg in SCALARS for arg in args):
            return _scalar(frozenset(args))
        if len(args) == 2 and type(None) in args:
            return _optional(inner(args[args[0] is type(None)]))
    elif origin is typing.Literal and all(type(arg) is str for arg in args):
        return _looked_up({arg: arg for arg in args}, str)
    elif (origin is list and args) or (origin is tuple and args[1:] == (...,)):
        return _sequence(origin, inner(args[0]))
    elif origin is tuple and args and all(arg in _PLACES for arg in args):
        return _row(args)
    elif origin is dict and len(args) == 2 and args[0] is str:
        return _table(inner(args[1]))
    elif origin is None and isinstance(hint, type):
        if hint in SCALARS:
            return _scalar(frozenset([hint]))
        if issubclass(hint, enum.Enum):
            return _looked_up({m: m.value for m in hint if type(m.value) in (str, int)}, hint)
        if hint in (datetime.datetime, datetime.date, Decimal, UUID):
            return _atom(hint)
        if field_names(hint) is not None and hint is not Raw and not varying_fields(hint):
            if is_model(hint) and is_model(top):
                infos = hint.model_fields  # type: ignore[attr-defined]
                return _held_model(hint, {n: inner(f.annotation, hint) for n, f in infos.items()})
            if not is_model(hint) and not is_model(top) and is_usual(hint):
                return _record(hint, {f.name: inner(f.hint, hint) for f in declared_fields(hint)})
    raise Unusual


def _scalar(classes: frozenset[type]) -> Shortcut:
    def write(value: Any) -> tuple[Any, int]:
        if type(value) not in classes:
            raise Unusual
        return value, weigh(value)

    def read(data: Any) -> Any:
        if type(data) not in classes:
            raise Unusual
        return data

    return Shortcut(write, read, True, classes)


def _looked_up(table: dict[Any, Any], cls: type) -> Shortcut:
    written = {value: (data, weigh(data)) for value, data in table.items()}
    values = {data: value for value, data in table.items()}

    def write(value: Any) -> tuple[Any, int]:
        if type(value) is not cls or value not in written:
            raise Unusual
        return written[value]

    def read(data: Any) -> Any:
        if type(data) not in (str, int) or data not in values:
            raise Unusual
        return values[data]

    return Shortcut(write, read)


def _atom(cls: type) -> Shortcut:
    atom = BY_CLASS[cls]

    def write(value: Any) -> tuple[Any, int]:
        if type(value) is not cls or (isinstance(value, Decimal) and value.is_nan()):
            raise Unusual
        if isinstance(value, datetime.datetime):
            if not isinstance(value.tzinfo, datetime.timezone | None) or beyond_iso(value):
                raise Unusual
        return (text := atom.out(value)), len(text) + 2

    def read(data: Any) -> Any:
        try:
            if type(data) is str:
                return atom.back(data)
        except (ValueError, ArithmeticError):
            pass
        raise Unusual

    return Shortcut(write, read)


def _optional(inner: Shortcut) -> Shortcut:
    return Shortcut(
        lambda value: (None, 4) if value is None else inner.write(value),
        lambda data: None if data is None else inner.read(data),
        inner.frozen,
    )


def _row(places: tuple[type, ...]) -> Shortcut:
    rows = _rows(tuple, places)

    def write(value: Any) -> tuple[Any, int]:
        data, size = rows.write((value,))
        return data[0], size - 2

    return Shortcut(write, lambda data: rows.read([data])[0], places=places)


def _rows(cls: Any, places: tuple[type, ...]) -> Shortcut:
    """Tuples of scalars, checked all at once, since a loop in Python would be most of the cost."""

    def check(rows: Any, outer: Any, inner: type) -> None:
        if type(rows) is not outer or not {inner}.issuperset(map(type, rows)):
            raise Unusual
        if not {len(places)}.issuperset(map(len, rows)):
            raise Unusual
        if tuple(map(type, chain.from_iterable(rows))) != places * len(rows):
            raise Unusual

    def write(value: Any) -> tuple[Any, int]:
        if type(value) is not cls or len(value) * len(places) > LARGEST // 2:
            raise Unusual
        check(value, cls, tuple)
        for place, column in zip(places, zip(*value, strict=True), strict=False):
            if place is str and sum(map(len, column)) > LARGEST:
                raise Unusual
            if place is int and not -1e24 < min(column) <= max(column) < 1e24:
                raise Unusual
        data = list(map(list, value))
        if (size := len(encode(data))) > LARGEST:
            raise Unusual
        return data, size

    def read(data: Any) -> Any:
        check(data, list, list)
        return cls(map(tuple, data))

    return Shortcut(write, read, cls is tuple)


def _sequence(cls: Any, inner: Shortcut) -> Shortcut:
    if inner.places:
        return _rows(cls, inner.places)
    write_item, read_item, scalars = inner.write, inner.read, inner.scalars

    def write(value: Any) -> tuple[Any, int]:
        if type(value) is not cls:
            raise Unusual
        data, size = [], len(value) + 1 if value else 2
        for item in value:
            item, more = (item, weigh(item)) if type(item) in scalars else write_item(item)
            data.append(item)
            if (size := size + more) > LARGEST:
                raise Unusual
        return data, size

    def read(data: Any) -> Any:
        if type(data) is not list:
            raise Unusual
        return cls(data if scalars.issuperset(map(type, data)) else map(read_item, data))

    return Shortcut(write, read, cls is tuple and inner.frozen)


def _table(inner: Shortcut) -> Shortcut:
    def write(value: Any) -> tuple[Any, int]:
        if type(value) is not dict or TAG in value:
            raise Unusual
        data, size, last = {}, 2 * len(value) + 1 if value else 2, ""
        for key, item in value.items():
            if type(key) is not str or key < last:
                raise Unusual
            data[key], more = inner.write(item)
            if (size := size + more + weigh(last := key)) > LARGEST:
                raise Unusual
        return data, size

    def read(data: Any) -> Any:
        if type(data) is not dict or TAG in data:
            raise Unusual
        return {key: inner.read(item) for key, item in data.items()}

    return Shortcut(write, read, False)


def _writer(cls: type, fields: dict[str, Shortcut]) -> Callable[[Any], tuple[Any, int]]:
    plan = [(name, fields[name].scalars, fields[name].write) for name in sorted(fields)]
    punctuation = 1 + sum(len(quote(name)) + 2 for name in fields) if fields else 2

    def write(value: Any) -> tuple[Any, int]:
        if type(value) is not cls:
            raise Unusual
        data, size = {}, punctuation
        for name, scalars, write_field in plan:
            item: Any = getattr(value, name, Unusual)
            if (kind := type(item)) in scalars:
                data[name] = item
                size += len(quote(item)) if kind is str and len(item) < LARGEST else weigh(item)
            else:
                data[name], more = write_field(item)
                size += more
        if size > LARGEST:
            raise Unusual
        return data, size

    return write


def _record(cls: type, fields: dict[str, Shortcut]) -> Shortcut:
    keywords = {field.name: field.keyword or "" for field in declared_fields(cls)}
    plan = [(name, keywords[name], f.scalars, f.read) for name, f in fields.items()]

    def read(data: Any) -> Any:
        if type(data) is not dict or len(data) != len(plan):
            raise Unusual
        values = {}
        for name, keyword, scalars, read_field in plan:
            item = data.get(name, Unusual)
            values[keyword] = item if type(item) in scalars else read_field(item)
        return cls(**values) if plain else build(values)

    def build(values: dict[str, Any]) -> Any:
        """A converter is no matter if it gives back the very thing that it was given."""
        try:
            value = cls(**values)
        except Exception:
            raise Unusual from None
        if any(getattr(value, name) is not values[keywords[name]] for name in fields):
            raise Unusual
        return value

    def write(value: Any) -> tuple[Any, int]:
        written = write_fields(value)
        read(written[0])
        return written

    plain, write_fields = not converts(cls), _writer(cls, fields)
    frozen = is_frozen_class(cls) and all(field.frozen for field in fields.values())
    return Shortcut(write_fields if plain else write, read, frozen)


# A model may have validators, serializers and settings of any sort, so pydantic still writes and
# reads it. The exact types of its fields are what make `==` enough to compare it by.


def _held_model(cls: Any, fields: dict[str, Shortcut], *, whole: bool = True) -> Shortcut:
    """It checks a model or its data, and leaves the building to the outermost model."""
    if cls.__private_attributes__ or cls.__pydantic_root_model__ or not cls.__pydantic_complete__:
        raise Unusual
    if varying_fields(cls) or not all(map(_is_plain_field, cls.model_fields.values())):
        raise Unusual
    write_fields = _writer(cls, fields)
    plan = [(name, field.scalars, field.read) for name, field in fields.items()]

    def write(value: Any) -> tuple[Any, int]:
        written = write_fields(value)
        if value.__pydantic_extra__ or (whole and len(value.__pydantic_fields_set__) < len(plan)):
            raise Unusual
        return written

    def copy(data: Any) -> Any:
        if type(data) is not dict or len(data) != len(plan):
            raise Unusual
        copied = {}
        for name, scalars, read_field in plan:
            item = data.get(name, Unusual)
            copied[name] = item if type(item) in scalars else read_field(item)
        return copied

    return Shortcut(write, copy, False)


def _is_plain_field(info: Any) -> bool:
    return not (info.validation_alias or info.serialization_alias or info.exclude)


def _model(cls: Any) -> Shortcut:
    fields = {name: _shortcut(f.annotation, (cls,), cls) for name, f in cls.model_fields.items()}
    write_fields, copy, *_ = _held_model(cls, fields, whole=False)
    dump, validate = (
        cls.__pydantic_serializer__.to_python,
        cls.__pydantic_validator__.validate_python,
    )
    if _is_overridden(cls.model_dump) or _is_overridden(cls.model_validate):
        raise Unusual

    inert = is_inert(cls.__pydantic_core_schema__)
    # Strict validation checks and copies all but the keys of a model that is held by another.
    self_checking = inert and not holds_a_model(cls.__pydantic_core_schema__["schema"])

    def comes_back(value: Any, data: Any) -> bool:
        try:
            own = dump(value, mode="json", by_alias=True, round_trip=True, warnings=False)
            return bool(own == data and validate(own).__dict__ == value.__dict__)
        except Exception:
            return False

    def write(value: Any) -> tuple[Any, int]:
        data, size = write_fields(value)
        if not inert and not comes_back(value, data):
            raise Unusual
        if len(given := value.__pydantic_fields_set__) < len(fields):
            unset = {name: True for name in data if name not in given}
            return {UNSET: unset, **data}, size + len(encode(unset)) + len(UNSET) + 4
        return data, size

    def read(data: Any) -> Any:
        unset = None
        if type(data) is dict and UNSET in data:
            data = dict(data)
            unset = data.pop(UNSET)
            if type(unset) is not dict or not all(flag is True for flag in unset.values()):
                raise Unusual
        try:
            if self_checking and type(data) is dict and data.keys() == fields.keys():
                value = validate(data, strict=True)
            else:
                value = validate(copy(data))
        except Exception:
            raise Unusual from None
        if unset:
            value.__pydantic_fields_set__.difference_update(unset)
        return value

    return Shortcut(write, read, False, model=True)


def _is_overridden(method: Any) -> bool:
    return not method.__module__.startswith("pydantic.")
