"""One codec for each declared type. A field's type says how its data is read, so it needs no tag.

The data is what cattrs gives, as in format 1. The common types are written here, where their
exact classes prove that they will come back, and no round trip is needed. A value that its
declared type cannot describe, such as a subclass or a time in a zone, is marked and tagged.
"""

import collections
import contextlib
import datetime
import math
import typing
from collections import abc
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any
from uuid import UUID

from hivespace.values.atoms import BY_CLASS, beyond_iso
from hivespace.values.canonical import decode, encode
from hivespace.values.classes import is_named_tuple, is_value_class, name_of
from hivespace.values.compare import as_bool, check_kept, identical, respelled
from hivespace.values.context import (
    EXACT,
    MARKS,
    ORDERED,
    TAG,
    Context,
    Raw,
    Unfit,
    mark_of,
    shown,
)
from hivespace.values.hints import NONE, UNIONS, bare, conforms, substituted
from hivespace.values.limits import SCALARS
from hivespace.values.ordering import Orders, adopt, as_it_came, in_order
from hivespace.values.secret import check_holds_no_secret

_ATOMS = (datetime.datetime, datetime.date, datetime.timedelta, Decimal, UUID)
_READ_AS: dict[type, type] = {
    abc.Sequence: tuple,
    abc.MutableSequence: list,
    abc.Set: frozenset,
    collections.deque: collections.deque,
}
RETYPE = "Give each field the type of what it holds"

# For the types that are left to a library: from a hint, the functions to data and back.
Library = Callable[[Any], tuple[Callable[[Any], Any], Callable[[Any], Any]]]


class Field:
    """The base of the codecs. It handles what is not exactly of the declared type."""

    scalars: frozenset[type] = frozenset()
    """The classes whose instances are their own data, both ways."""

    def __init__(self, hint: Any) -> None:
        self.hint = hint

    def write(self, value: Any, context: Context) -> Any:
        if not conforms(value, self.hint):
            raise Unfit(
                f"{_held(value)} would not come back equal, as it is no {_named(self.hint)}", RETYPE
            )
        return context.exact(value)

    def read(self, data: Any, context: Context) -> Any:
        if mark_of(data) == EXACT:
            value = context.untag(data["data"])
            if value is None or conforms(value, self.hint):
                return value
            data = value
        raise Unfit(f"the stored {shown(data)} is no {_named(self.hint)}")


class Scalar(Field):
    """One of JSON's scalars, or a union of several."""

    def __init__(self, hint: Any, classes: tuple[type, ...]) -> None:
        super().__init__(hint)
        self._only = classes[0] if len(classes) == 1 else None
        # A union keeps what typing lets stand for one of its members.
        narrower = {float: int, int: bool} if self._only is None else {}
        self.scalars = frozenset(classes) | {narrower[cls] for cls in classes if cls in narrower}

    def write(self, value: Any, context: Context) -> Any:
        if type(value) in self.scalars:
            return finite(value) if type(value) is float else value
        if type(value) is int and self._only is float and abs(value) <= 2**53:
            return value
        return super().write(value, context)

    def read(self, data: Any, context: Context) -> Any:
        if type(data) in self.scalars:
            return data
        if self._only not in (None, NONE) and type(data) in SCALARS:
            try:
                value = as_bool(data) if self._only is bool else self._only(data)
            except (TypeError, ValueError, OverflowError):
                return super().read(data, context)
            if value == data or (not context.strict and respelled(data, value)):
                return value
            raise Unfit(f"the stored {shown(data)} would read as {shown(value)}")
        return super().read(data, context)


class Choice(Field):
    """A `Literal` of scalars."""

    def __init__(self, hint: Any) -> None:
        super().__init__(hint)
        self._options = typing.get_args(hint)

    def write(self, value: Any, context: Context) -> Any:
        if type(value) in SCALARS and value in self._options:
            return value
        return super().write(value, context)

    def read(self, data: Any, context: Context) -> Any:
        return data if data in self._options else super().read(data, context)


class Indivisible(Field):
    """A date, a duration, a decimal or a UUID."""

    def __init__(self, hint: Any) -> None:
        super().__init__(hint)
        self._atom = BY_CLASS[hint]

    def write(self, value: Any, context: Context) -> Any:
        if type(value) is self.hint and not (
            (self.hint is datetime.datetime and beyond_iso(value))
            or (self.hint is Decimal and value.is_nan())
        ):
            return self._atom.out(value)
        return super().write(value, context)

    def read(self, data: Any, context: Context) -> Any:
        spellings = {Decimal: (str, int, float), datetime.timedelta: (int,)}.get(self.hint, (str,))
        if type(data) in spellings:
            try:
                return self._atom.back(str(data) if self.hint is Decimal else data)
            except (TypeError, ValueError, ArithmeticError):
                pass
        return super().read(data, context)


class Maybe(Field):
    def __init__(self, hint: Any, inner: Field) -> None:
        super().__init__(hint)
        self._inner, self.scalars = inner, inner.scalars | {NONE}

    def write(self, value: Any, context: Context) -> Any:
        if value is None:
            return None
        data = self._inner.write(value, context)
        return context.exact(value) if data is None else data  # an enum's value may be None

    def read(self, data: Any, context: Context) -> Any:
        return None if data is None else self._inner.read(data, context)


class Uncompared(Field):
    """A scalar that `==` passes over. Format 1 stored any scalar there, whatever the type."""

    def __init__(self, inner: Scalar) -> None:
        super().__init__(inner.hint)
        self._inner, self.scalars = inner, inner.scalars | {NONE}

    def write(self, value: Any, context: Context) -> Any:
        try:
            return self._inner.write(value, context)
        except Unfit:
            if type(value) not in SCALARS:
                raise
            return context.exact(value)

    def read(self, data: Any, context: Context) -> Any:
        held = context.untag(data["data"]) if mark_of(data) == EXACT else data
        try:
            return self._inner.read(data, context)
        except Unfit:
            must_fit = context.sent or (context.strict and context.exacting)
            if type(held) not in SCALARS or (must_fit and held is data):
                raise
            return held


class Several(Field):
    """A list, a set or a tuple of any length."""

    def __init__(self, hint: Any, cls: type, item: Field) -> None:
        super().__init__(hint)
        self._cls, self._item, self._set = cls, item, cls in (set, frozenset)
        self._unchecked = item.scalars - {float}

    def write(self, value: Any, context: Context) -> Any:
        if type(value) is not self._cls:
            return super().write(value, context)
        if self._unchecked.issuperset(map(type, value)):  # type: ignore[call-overload]
            data = list(value)  # type: ignore[call-overload]
        else:
            write = self._item.write
            data = [write(item, context) for item in value]  # type: ignore[attr-defined]
        return sorted(data, key=encode) if self._set else data

    def read(self, data: Any, context: Context) -> Any:
        if type(data) is not list:
            return super().read(data, context)
        if not self._item.scalars.issuperset(map(type, data)):
            read = self._item.read
            data = [read(item, context) for item in data]
        value = self._cls(data)
        if context.strict and len(value) != len(data):
            raise Unfit(f"the stored {shown(data)} would lose its repeats in a set")
        return value


class FixedTuple(Field):
    """A tuple with a type for each place."""

    def __init__(self, hint: Any, items: list[Field]) -> None:
        super().__init__(hint)
        self._items = items

    def write(self, value: Any, context: Context) -> Any:
        if type(value) is not tuple or len(value) != len(self._items):
            return super().write(value, context)
        return [item.write(part, context) for item, part in zip(self._items, value, strict=True)]

    def read(self, data: Any, context: Context) -> Any:
        if type(data) is not list or len(data) != len(self._items):
            return super().read(data, context)
        return tuple([item.read(p, context) for item, p in zip(self._items, data, strict=True)])


class Table(Field):
    """A dict whose keys are strings."""

    def __init__(self, hint: Any, item: Field) -> None:
        super().__init__(hint)
        self._item = item

    def write(self, value: Any, context: Context) -> Any:
        if type(value) is not dict or not all(type(key) is str for key in value):
            return super().write(value, context)
        if type(mark := value.get(TAG)) is str and mark in MARKS:
            return context.exact(value)
        write, keys = self._item.write, list(value)
        shape = tuple(sorted(keys))
        data = {key: write(value[key], context) for key in shape}
        if context.orders.setdefault(shape, keys) == keys:
            return data
        return {TAG: ORDERED, "keys": keys, "data": data}

    def read(self, data: Any, context: Context) -> Any:
        if type(data) is not dict or (mark := self._mark_of(data)) == EXACT:
            return super().read(data, context)
        if mark:
            keys, data = data["keys"], data["data"]
            if set(map(str, keys)) != set(data):
                raise Unfit(f"the stored keys {shown(keys)} are not those of their dict")
        else:
            keys = context.orders.get(tuple(sorted(data)), data) if context.orders else data
        read = self._item.read
        return {key: read(data[key], context) for key in keys}

    def _mark_of(self, data: dict[str, Any]) -> str | None:
        """Format 1 stored a dict as it was, so a mark counts only if it holds what a mark would."""
        if (mark := mark_of(data)) is None:
            return None
        held = data["data"]
        if mark == ORDERED:
            return mark if type(held) is dict and type(data.get("keys")) is list else None
        return mark if type(held) is dict and TAG in held else None


class Keyed(Table):
    """Reads a mapping whose keys may be of any type, and which JSON has made into text."""

    def __init__(self, hint: Any, key: Field, item: Field) -> None:
        super().__init__(hint, item)
        self._key = key

    def read(self, data: Any, context: Context) -> Any:
        table = super().read(data, context)
        # JSON respells only a number. Any other stored key must read as it was.
        respelt = context.sent or not self._key.scalars.isdisjoint((int, float))
        before, context.strict = context.strict, context.strict and not respelt
        try:
            return {self._key.read(key, context): item for key, item in table.items()}
        finally:
            context.strict = before


class Anything(Field):
    """`Any`, `object` or no type at all. What is JSON already needs no tag."""

    scalars = SCALARS

    def __init__(self) -> None:
        super().__init__(Any)
        self._list, self._dict = Several(Any, list, self), Table(Any, self)

    def write(self, value: Any, context: Context) -> Any:
        if type(value) in SCALARS:
            return finite(value) if type(value) is float else value
        return (self._list if type(value) is list else self._dict).write(value, context)

    def read(self, data: Any, context: Context) -> Any:
        if type(data) in SCALARS:
            return data
        return (self._list if type(data) is list else self._dict).read(data, context)


class Nested(Field):
    """A value class. Its codec is looked up late, since a class may hold its own kind."""

    def __init__(self, hint: Any, cls: type, arguments: tuple[Any, ...]) -> None:
        super().__init__(hint)
        self._cls, self._arguments = cls, arguments

    def write(self, value: Any, context: Context) -> Any:
        if type(value) is not self._cls:
            return super().write(value, context)
        return context.write_as(self._cls, self._arguments, value)

    def read(self, data: Any, context: Context) -> Any:
        if mark_of(data) == EXACT:
            return super().read(data, context)
        return context.read_as(self._cls, self._arguments, data)


class Other(Field):
    """Any other type. A library writes it, and a round trip shows whether that lost anything."""

    def __init__(self, hint: Any, library: Library, alternatives: list[Field]) -> None:
        super().__init__(hint)
        self._library, self._alternatives = library, alternatives
        self._functions: tuple[Callable[[Any], Any], Callable[[Any], Any]] | None = None

    def _convert(self, way: int, thing: Any) -> Any:
        self._functions = self._functions or self._library(self.hint)
        return self._functions[way](thing)

    def write(self, value: Any, context: Context) -> Any:
        check_holds_no_secret(value)
        try:
            written = self._convert(0, value)
            data = decode(encode(written))
            for ordered in (data, None):
                orders: Orders = {}
                if adopt(orders, ordered or as_it_came(written)) and not mark_of(data):
                    agreed = all(context.orders.get(k, keys) == keys for k, keys in orders.items())
                    if agreed and identical(value, self._convert(1, in_order(data, orders))):
                        context.orders.update(orders)
                        return data
        except Exception:
            pass
        return super().write(value, context)

    def read(self, data: Any, context: Context) -> Any:
        if mark_of(data) == EXACT:
            return super().read(data, context)
        try:
            value = self._convert(1, in_order(data, context.orders))
            check_kept(data, decode(encode(self._convert(0, value))))
            return value
        except Exception as error:
            failure = error
        # The type was widened, or a class in it has changed, or the data came from outside.
        nearest = None
        for alternative in self._alternatives:
            try:
                return context.strictly(alternative.read, data)
            except Unfit as unfit:
                if unfit.field and not isinstance(failure, Unfit):
                    nearest = nearest or unfit
        if nearest:
            raise nearest
        if isinstance(failure, Unfit):
            if context.strict:
                raise failure
            for alternative in self._alternatives:
                if type(alternative) is Keyed:
                    with contextlib.suppress(Unfit):
                        return alternative.read(data, context)
            check_kept(data, decode(encode(self._convert(0, value))), context)
            return value
        return super().read(data, context)


ANYTHING = Anything()


def with_cattrs(hint: Any) -> tuple[Callable[[Any], Any], Callable[[Any], Any]]:
    from hivespace.values.converter import converter, reader

    return lambda v: converter.unstructure(v, hint), lambda data: reader.structure(data, hint)


def loosened(field: Field, default: Any, compared: bool = True) -> Field:
    """A field's codec, given what it declares besides its type: `name: str = None` is optional."""
    if not compared and type(field) is Scalar:
        return Uncompared(field)
    if default is not None or NONE in field.scalars:
        return field
    if any(member.value is None for member in getattr(field.hint, "__members__", {}).values()):
        return field  # null stands for that member
    return Maybe(field.hint, field)


def written(owner: type, field: Field, item: Any, context: Context) -> Any:
    """A field may hold None. It is marked, so that a null which no longer fits is still seen.

    The library's own classes are held to their types, since the code that reads them trusts those.
    """
    try:
        return field.write(item, context)
    except Unfit:
        if item is not None or owner.__module__.startswith("hivespace"):
            raise
        return context.exact(None)


def field_for(hint: Any, given: Mapping[Any, Any], library: Library = with_cattrs) -> Field:
    """The codec of a declared type. `given` says what its type variables stand for."""
    hint = substituted(bare(hint), given)
    origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)

    def inner(place: int = 0) -> Field:
        return field_for(args[place], given, library) if place < len(args) else ANYTHING

    if hint is Any or hint is object:
        return ANYTHING
    if origin in UNIONS:
        if len(args) == 2 and NONE in args:
            return Maybe(hint, inner(args[0] is NONE))
        if all(isinstance(arg, type) and arg in SCALARS for arg in args):
            return Scalar(hint, args)
        return Other(hint, library, [inner(place) for place in range(len(args))])
    if origin is typing.Literal and SCALARS.issuperset(map(type, args)):
        return Choice(hint)
    if not isinstance(origin, type):
        return Other(hint, library, [])
    if origin in SCALARS:
        return Scalar(hint, (origin,))
    if origin in _ATOMS:
        return Indivisible(hint)
    if origin in (list, set, frozenset) or (origin is tuple and args[1:] == (...,)):
        return Several(hint, origin, inner())
    if origin is tuple and args:
        return FixedTuple(hint, [inner(place) for place in range(len(args))])
    if origin is dict and (not args or args[0] is str):
        return Table(hint, inner(1))
    if is_value_class(origin) and not is_named_tuple(origin) and origin is not Raw:
        return Nested(hint, origin, args)
    if origin in _READ_AS:
        return Other(hint, library, [Several(hint, _READ_AS[origin], inner())])
    if origin in (dict, abc.Mapping, abc.MutableMapping) and args:
        return Other(hint, library, [Keyed(hint, inner(0), inner(1))])
    return Other(hint, library, [])


def finite(number: float) -> float:
    if not math.isfinite(number):
        raise Unfit(f"{number} cannot be stored as JSON", "Use None in its place")
    return number


def _held(value: Any) -> str:
    """A scalar is shown. Anything larger is only named, since it may hold a secret."""
    return shown(value) if type(value) in SCALARS else f"this {name_of(type(value))}"


def _named(hint: Any) -> str:
    return hint.__name__ if isinstance(hint, type) else str(hint).replace("typing.", "")
