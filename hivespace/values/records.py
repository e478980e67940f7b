"""The codecs of attrs classes, dataclasses, named tuples and enums."""

import contextlib
import enum
from collections.abc import Collection
from typing import Any

from hivespace.values.canonical import decode, encode
from hivespace.values.classes import annotations_of
from hivespace.values.compare import equal, identical
from hivespace.values.context import MEMBER, SET, TAG, Context, Unfit, mark_of, notes_in, shown
from hivespace.values.declarations import ABSENT, declared_fields, only_stores, type_arguments
from hivespace.values.fields import (
    ANYTHING,
    RETYPE,
    Field,
    field_for,
    loosened,
    with_cattrs,
    written,
)
from hivespace.values.secret import check_holds_no_secret, tag_attribute
from hivespace.values.strays import may_drop


class Record:
    """A class that is built by calling it with its fields."""

    def __init__(self, cls: type, arguments: tuple[Any, ...] = ()) -> None:
        self._cls = cls
        declared, given = declared_fields(cls), type_arguments(cls, arguments)
        self._names = [field.name for field in declared]
        # Such as a lock or a cache, which the class makes for itself.
        self._incidental = {f.name for f in declared if not f.keyword and not f.compared}
        self._required = [field.name for field in declared if field.required and field.keyword]
        self._keywords = {field.name: field.keyword for field in declared if field.keyword}
        self._optional = {f.keyword for f in declared if f.default is None}
        self._renames = any(name != keyword for name, keyword in self._keywords.items())
        self._fields: dict[str, Field] = {
            f.name: ANYTHING
            if f.hint is ABSENT
            else loosened(field_for(f.hint, given), f.default, f.compared)
            for f in sorted(declared)
            if f.keyword
        }
        self._plan = [(name, f.scalars - {float}, f) for name, f in self._fields.items()]
        self._inert = only_stores(cls)

    def write(self, value: Any, context: Context) -> Any:
        data, refusals = {}, {}
        for name, unchecked, field in self._plan:
            item = getattr(value, name, ABSENT)
            if type(item) in unchecked:
                data[name] = item
            elif item is ABSENT:
                raise Unfit("it has no value", "Give it one").at(self._cls, name)
            else:
                try:
                    data[name] = written(self._cls, field, item, context)
                except Unfit as unfit:
                    refusals[name] = unfit.at(self._cls, name)
                    data[name] = _as_declared(item, field, unfit)
        if refusals or not self._inert:
            self._complete(value, data, refusals, context)
        return data

    def _complete(
        self, value: Any, data: dict[str, Any], refusals: dict[str, Unfit], context: Context
    ) -> None:
        """Build the value again, and add to its data whatever building does not restore."""
        try:
            back = context.strictly(self.read, data)
        except Unfit as unfit:
            unfit.remedy = "The class must accept its own fields, by name"
            raise next(iter(refusals.values()), unfit) from unfit.__cause__
        rest = {}
        for name in sorted(self._names):
            item, got = getattr(value, name, ABSENT), getattr(back, name, ABSENT)
            if item is ABSENT or identical(item, got):
                continue
            if name in refusals and not equal(item, got):
                raise refusals[name]
            try:
                rest[name] = (
                    context.tag(item) if name in data else tag_attribute(name, item, context)
                )
            except Unfit as unfit:
                if name not in self._incidental and (name in data or not equal(item, got)):
                    raise unfit.at(self._cls, name) from None
        if rest and isinstance(value, tuple):
            raise next(iter(refusals.values()), Unfit("building it changes it").at(self._cls))
        if rest:
            data[SET] = rest

    def read(self, data: Any, context: Context) -> Any:
        if type(data) is not dict:
            raise Unfit(f"the stored {shown(data)} has no fields").at(self._cls)
        values, fields = {}, self._fields
        for name, item in data.items():
            if (field := fields.get(name)) is None:
                continue
            try:
                values[name] = item if type(item) in field.scalars else field.read(item, context)
            except Unfit as unfit:
                raise unfit.at(self._cls, name) from unfit.__cause__
        rest = {}
        if not len(data) == len(values) == len(fields):
            rest = notes_in(data, SET)
            unknown = (data.keys() - fields.keys() - {SET}) | (rest.keys() - set(self._names))
            check_names(self._cls, unknown, fields.keys() - data.keys(), self._required, context)
        if self._renames:
            values = {self._keywords[name]: item for name, item in values.items()}
        try:
            value = self._cls(**values)
        except Exception as error:
            if (value := self._built_otherwise(values, context.strict)) is ABSENT:
                raise Unfit(f"building it raised {error!r:.300}").at(self._cls) from error
        for name in rest:
            if name in self._names:
                object.__setattr__(value, name, context.untag(rest[name]))
        return value

    def _built_otherwise(self, values: dict[str, Any], strict: bool) -> Any:
        """Format 1 passed required fields by place, so a constructor may have other names.

        And a class that checks what it is given may refuse the None that is its own default.
        Such a constructor may take the fields in another order, or pass over a name.
        """
        given = {k: v for k, v in values.items() if v is not None or k not in self._optional}
        with contextlib.suppress(Exception):
            value = self._cls(*[given.pop(self._keywords[n]) for n in self._required], **given)
            checked = values if strict else given
            pairs = [
                (values[k], getattr(value, n)) for n, k in self._keywords.items() if k in checked
            ]
            if all(identical(*pair) or equal(*pair) for pair in pairs):
                return value
        return ABSENT


class Member:
    """An enum, stored as its member's value, or by its name if that value is not JSON."""

    def __init__(self, cls: type[enum.Enum]) -> None:
        self._cls = cls
        self._typed = "_value_" in annotations_of(cls)

    def write(self, value: Any, context: Context) -> Any:
        if type(data := value.value) in (str, int):
            return data
        try:
            data = decode(encode(with_cattrs(self._cls)[0](value) if self._typed else data))
            if not mark_of(data) and self.read(data, context) is value:
                return data
        except Exception:
            pass
        return {TAG: MEMBER, "data": value.name}

    def read(self, data: Any, context: Context) -> Any:
        try:
            if type(data) is dict and data.get(TAG) == MEMBER:
                return self._cls[data["data"]]
            return with_cattrs(self._cls)[1](data) if self._typed else self._cls(data)
        except Exception:
            raise Unfit(f"no member has the stored value {shown(data)}").at(self._cls) from None


def check_names(
    cls: type, unknown: Collection[str], absent: Collection[str], required: Any, context: Context
) -> None:
    """Refuse data that lacks a field, or has one too many."""
    missing = [name for name in required if name in absent]
    lost = ", ".join(map(repr, sorted(unknown)))
    if missing:
        also = f" (it has {lost}, which the class lacks)" if lost else ""
        raise Unfit(f"the stored data has no value{also}, and there is no default").at(
            cls, missing[0]
        )
    if not may_drop(unknown, absent, context):
        raise Unfit(f"the stored field {lost} would be lost, as the class lacks it").at(cls)


def _as_declared(item: Any, field: Field, refusal: Unfit) -> Any:
    """The data of what is not of its declared type, which may yet come back equal: 1 as True."""
    if refusal.remedy == RETYPE:
        check_holds_no_secret(item)
        try:
            return decode(encode(with_cattrs(field.hint)[0](item)))
        except Exception:
            pass
    raise refusal
