"""The codec of pydantic models.

A model is stored as its own JSON, by alias, if validating that gives the model back. Otherwise it
is stored field by field, by name, and built again without validation.
"""

import datetime
import enum
import functools
import typing
from collections import abc
from collections.abc import Callable
from typing import Any
from uuid import UUID

from hivespace.values.canonical import decode, encode
from hivespace.values.classes import field_names, is_value_class
from hivespace.values.compare import check_kept, equal, identical
from hivespace.values.context import BUILT, NOTES, SET, UNSET, Context, Unfit, mark_of, notes_in
from hivespace.values.dumping import as_json, dump, order_sets
from hivespace.values.fields import ANYTHING, Field, field_for, loosened, written
from hivespace.values.hints import UNIONS, bare
from hivespace.values.limits import SCALARS
from hivespace.values.ordering import Orders, in_order, unsorted
from hivespace.values.records import check_names
from hivespace.values.secret import check_not_secret, tag_attribute, written_items

_EXTRA, _PRIVATE = "extra", "private"


class Model:
    def __init__(self, cls: Any) -> None:
        if not cls.__pydantic_complete__:
            cls.model_rebuild(raise_errors=False)
        self._cls = cls
        self._infos = dict(cls.model_fields)
        self._by_name: dict[str, Field] = {}
        self._keys = {info.serialization_alias or name: name for name, info in self._infos.items()}
        self._accepted = {key for name in self._infos for key in self._aliases(name)}
        # Such a model has its own way with old data, so what looks lost may not be.
        checks = cls.__pydantic_decorators__
        self._reshapes = bool(checks.model_serializers) or any(
            check.info.mode != "after" for check in checks.model_validators.values()
        )
        self._open = cls.__pydantic_root_model__ or cls.model_config.get("extra") == "allow"

    def _aliases(self, name: str) -> list[Any]:
        alias = self._infos[name].validation_alias
        choices = getattr(alias, "choices", [alias] if alias else [name])
        config = self._cls.model_config
        by_name = config.get("populate_by_name") or config.get("validate_by_name")
        return [getattr(choice, "path", [choice])[0] for choice in choices] + [name] * bool(by_name)

    def _fields(self) -> dict[str, Field]:
        if not self._by_name:
            self._by_name = {
                name: loosened(field_for(info.annotation, {}, _with_pydantic), info.default)
                for name, info in sorted(self._infos.items())
            }
        return self._by_name

    def write(self, value: Any, context: Context) -> Any:
        survey = _Survey()
        try:
            unset = survey.unset(value)
        except Unfit as unfit:
            raise unfit.at(self._cls) from None
        try:
            data = decode(encode(dump(value, sets=survey.sets)))
            if type(data) is not dict:
                if not unset and identical(value, self._validated(in_order(data, {}))):
                    return data
            elif NOTES.isdisjoint(data) and not mark_of(data):
                orders = survey.orders if unsorted(survey.orders) else {}
                back = self._validated(in_order(data, orders))
                _unset(back, unset)
                if identical(value, back):
                    context.orders.update(orders)
                    return {UNSET: unset, **data} if unset else data
        except Exception:
            pass
        return self._write_fields(value, context)

    def _write_fields(self, value: Any, context: Context) -> dict[str, Any]:
        data: dict[str, Any] = {BUILT: True}
        for name, field in self._fields().items():
            if name in vars(value) and not self._infos[name].exclude:
                data[name] = self._at(
                    name, functools.partial(written, self._cls, field), vars(value)[name], context
                )
        if unset := sorted(self._infos.keys() - value.model_fields_set):
            data[UNSET] = dict.fromkeys(unset, True)
        rest: dict[str, Any] = {}
        if value.model_extra:
            rest[_EXTRA] = self._at("model_extra", ANYTHING.write, value.model_extra, context)
        back = self._built(data, context, complete=False)
        for name, info in self._infos.items():
            if info.exclude and not identical(vars(value).get(name), vars(back).get(name, ...)):
                raise Unfit(
                    "the field is excluded, so it would be lost",
                    "Leave it at its default and pass it in deps=, or do not exclude it",
                ).at(self._cls, name)
        for name, item in sorted((value.__pydantic_private__ or {}).items()):
            if not identical(item, (back.__pydantic_private__ or {}).get(name, ...)):
                tagged = self._at(name, functools.partial(tag_attribute, name), item, context)
                rest.setdefault(_PRIVATE, {})[name] = tagged
        return dict(sorted((data | {SET: rest} if rest else data).items()))

    def _at(
        self, name: str, way: Callable[[Any, Context], Any], item: Any, context: Context
    ) -> Any:
        try:
            return way(item, context)
        except Unfit as unfit:
            raise unfit.at(self._cls, name) from unfit.__cause__

    def read(self, data: Any, context: Context) -> Any:
        unset = None
        if type(data) is dict:
            if BUILT in data:
                return self._built(data, context)
            if UNSET in data:
                data = dict(data)
                unset = data.pop(UNSET)
        if not context.upgrades():
            value = self._checked(data, context)
        else:
            try:
                value = context.strictly(self._checked, data)
            except Unfit:
                value = self._checked(self._upgraded(data, context), context)
        if type(unset) is dict:
            _unset(value, unset)
        return value

    def _validated(self, data: Any) -> Any:
        try:
            return self._cls.model_validate(data)
        except ValueError as error:
            try:  # a strict model takes a date as text only from JSON
                return self._cls.model_validate_json(encode(data))
            except ValueError:
                raise error from None

    def _checked(self, data: Any, context: Context) -> Any:
        try:
            # pydantic hands an untyped container through uncopied, and a validator may change one.
            value = self._validated(in_order(data, context.orders))
        except Exception as error:
            raise self._invalid(error) from error
        if self._reshapes:
            return value
        if type(data) is dict and not self._open and data.keys() != self._keys.keys():
            unset = self._infos.keys() - value.model_fields_set
            absent = {key for name in unset for key in self._aliases(name)}
            check_names(self._cls, data.keys() - self._accepted, absent, (), context)
            data = {key: item for key, item in data.items() if key in self._keys}
        if context.strict:
            try:
                check_kept(data, decode(encode(dump(value, sets=False))))
            except Unfit as unfit:
                raise unfit.at(self._cls) from None
        return value

    def _invalid(self, error: Exception) -> Unfit:
        if not hasattr(error, "errors"):
            return Unfit(f"building it raised {error!r:.300}").at(self._cls)
        first = error.errors()[0]
        got = "" if first["type"] == "missing" else f" (the data has {first['input']!r:.80})"
        reason = f"{first['msg'][:1].lower()}{first['msg'][1:]}{got}"
        return Unfit(reason).at(self._cls, ".".join(map(str, first["loc"])))

    def _upgraded(self, data: Any, context: Context) -> Any:
        """The data, with each class that it holds read by its own codec, and so upgraded."""
        if self._cls.__pydantic_root_model__:
            return _upgraded(self._infos["root"].annotation, data, context)
        if type(data) is not dict:
            return data
        hints = {key: self._infos[name].annotation for key, name in self._keys.items()}
        return {key: _upgraded(hints.get(key), item, context) for key, item in data.items()}

    def _built(self, data: dict[str, Any], context: Context, complete: bool = True) -> Any:
        fields, rest = self._fields(), notes_in(data, SET)
        if complete:
            required = [name for name, info in self._infos.items() if info.is_required()]
            absent = [name for name in fields.keys() - data.keys() if not self._infos[name].exclude]
            check_names(self._cls, data.keys() - fields.keys() - NOTES, absent, required, context)
        values = {
            name: self._at(name, fields[name].read, data[name], context)
            for name in self._infos
            if name in data
        }
        given = values.keys() - notes_in(data, UNSET).keys()
        try:
            if self._cls.__pydantic_root_model__:
                value = self._cls.model_construct(values["root"], given)
            else:
                value = self._cls.model_construct(given, **values)
        except Exception as error:
            raise Unfit(f"building it raised {error!r:.300}").at(self._cls) from error
        vars(value).update(values)  # whatever aliases and model_post_init made of them
        if _EXTRA in rest:
            extra = ANYTHING.read(rest[_EXTRA], context)
            if value.__pydantic_extra__ is None:
                check_names(self._cls, extra, (), (), context)
            else:
                value.__pydantic_extra__.update(extra)
                value.model_fields_set.update(extra)
        for name, item in notes_in(rest, _PRIVATE).items():
            if name in self._cls.__private_attributes__:
                value.__pydantic_private__[name] = context.untag(item)
            else:
                check_names(self._cls, [name], (), (), context)
        return value


class _Survey:
    """A walk over a model, before pydantic writes any of it."""

    def __init__(self) -> None:
        self.sets = False
        self.orders: Orders = {}

    def unset(self, value: Any) -> dict[str, Any]:
        """The fields that took their defaults, as a tree. It refuses a secret, however held."""
        found: dict[str, Any] = {}
        items: abc.Iterable[tuple[Any, Any]]
        if (given := getattr(value, "__pydantic_fields_set__", None)) is not None:
            items, infos = written_items(value), type(value).model_fields
            found = {name: True for name in infos if name not in given}
            if (extra := list(value.__pydantic_extra__ or ())) != sorted(extra):
                keys = [i.serialization_alias or n for n, i in infos.items() if not i.exclude]
                self.orders.setdefault(tuple(sorted(keys + extra)), keys + extra)
        elif isinstance(value, dict):
            items, keys = value.items(), [str(getattr(key, "value", key)) for key in value]
            self.orders.setdefault(tuple(sorted(keys)), keys)
        elif isinstance(value, list | tuple):
            items = () if SCALARS.issuperset(map(type, value)) else enumerate(value)
        elif (names := field_names(value.__class__)) is not None:
            items = [(name, getattr(value, name, None)) for name in names]
        else:
            self.sets = True  # or something that may hold one
            return found
        for key, item in items:
            if type(item) not in SCALARS:
                try:
                    check_not_secret(item)
                    below = self.unset(item)
                except Unfit as unfit:
                    raise unfit if given is None else unfit.at(type(value), str(key)) from None
                if below and isinstance(key, str | int | enum.Enum | datetime.date | UUID):
                    found.setdefault(str(key), below)
        return dict(sorted(found.items())) if len(found) > 1 else found


def _unset(value: Any, tree: dict[str, Any]) -> None:
    """Undo what validation did to `model_fields_set`, as far as the names still lead anywhere."""
    if isinstance(value, list | tuple):
        held = {str(place): item for place, item in enumerate(value)}
    elif isinstance(value, dict):
        held = {str(key): item for key, item in value.items()}
    else:
        held = {name: getattr(value, name, None) for name in field_names(value.__class__) or ()}
    for key, below in tree.items():
        if below is True:
            getattr(value, "__pydantic_fields_set__", set()).discard(key)
        elif key in held and type(below) is dict:
            _unset(held[key], below)


def _upgraded(hint: Any, data: Any, context: Context) -> Any:
    hint = bare(hint)
    origin, args = typing.get_origin(hint), typing.get_args(hint)
    if origin is None and isinstance(hint, type) and is_value_class(hint):
        return as_json(context.read_as(hint, (), data))
    if origin in UNIONS:
        for option in args:
            try:
                if not equal(upgraded := _upgraded(option, data, context), data):
                    return upgraded
            except Unfit:
                continue
    elif type(data) is list and args:
        hints = args if origin is tuple and len(args) == len(data) and ... not in args else None
        return [_upgraded(hints[i] if hints else args[0], d, context) for i, d in enumerate(data)]
    elif type(data) is dict and len(args) == 2:
        return {key: _upgraded(args[1], item, context) for key, item in data.items()}
    return data


def _with_pydantic(hint: Any) -> tuple[Callable[[Any], Any], Callable[[Any], Any]]:
    from pydantic import TypeAdapter

    adapter = TypeAdapter(hint)

    def out(value: Any) -> Any:
        options: Any = {"by_alias": True, "round_trip": True, "warnings": False}
        data = adapter.dump_python(value, mode="json", **options)
        return order_sets(data, adapter.dump_python(value, **options))

    return out, adapter.validate_python
