"""What an attrs class, a dataclass or a named tuple declares about its fields and its building."""

import dataclasses
import sys
import types
import typing
from typing import Any, NamedTuple

import attrs

from hivespace.values.classes import is_frozen_class, is_named_tuple
from hivespace.values.hints import substituted

ABSENT: Any = object()
_HOOKS = ("__attrs_pre_init__", "__attrs_post_init__", "__post_init__")


class Declared(NamedTuple):
    name: str
    keyword: str | None  # what the constructor calls it, if it takes it
    required: bool
    hint: Any
    compared: bool = True
    default: Any = ABSENT


def declared_fields(cls: type) -> list[Declared]:
    def hint(name: str, otherwise: Any = None) -> Any:
        return _hint(cls, name, Any if otherwise is None else otherwise)

    if attrs.has(cls):
        return [
            Declared(
                f.name,
                f.alias if f.init else None,
                f.default is attrs.NOTHING,
                hint(f.name, f.type),
                bool(f.eq),
                f.default,
            )
            for f in attrs.fields(cls)
        ]
    if is_named_tuple(cls):
        names, defaults = cls._fields, cls._field_defaults  # type: ignore[attr-defined]
        return [
            Declared(n, n, n not in defaults, hint(n), True, defaults.get(n, ABSENT)) for n in names
        ]
    return [
        Declared(
            f.name, f.name if f.init else None, _is_required(f), hint(f.name), f.compare, f.default
        )
        for f in dataclasses.fields(cls)
    ]


def _is_required(field: dataclasses.Field[Any]) -> bool:
    return field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING


def _hint(cls: type, name: str, hint: Any) -> Any:
    """One field's type. Each is resolved alone, so a name that is not defined costs only one."""
    import inspect

    try:
        owner = cls
        for base in cls.__mro__:
            if name in (annotations := inspect.get_annotations(base)):
                owner, hint = base, annotations[name]
                break
        module = getattr(sys.modules.get(owner.__module__), "__dict__", {})
        variables = {v.__name__: v for v in getattr(owner, "__type_params__", ())}
        inner = {key: item for key, item in vars(owner).items() if isinstance(item, type)}
        holder = types.new_class("Holder")
        holder.__annotations__ = {name: hint}
        names = inner | module | variables | {owner.__name__: owner}
        # Given one dict twice, typing takes a quoted name to mean what it did in another module.
        return typing.get_type_hints(holder, names, dict(names))[name]
    except (NameError, AttributeError, TypeError, SyntaxError):
        return ABSENT


def type_arguments(cls: type, arguments: tuple[Any, ...]) -> dict[Any, Any]:
    free = getattr(cls, "__parameters__", ())
    given = dict(zip(free, arguments or [Any] * len(free), strict=False))
    for heir in cls.__mro__:
        for base in vars(heir).get("__orig_bases__", ()):
            variables = getattr(typing.get_origin(base), "__parameters__", ())
            for variable, argument in zip(variables, typing.get_args(base), strict=False):
                given.setdefault(variable, substituted(argument, given))
    return given | {typing.Self: cls}


def is_usual(cls: type) -> bool:
    """Whether format 1, too, would surely take an instance whose fields it can store.

    That holds only while the class's converters, if it has any, leave the fields as they are.
    """
    if not only_stores(cls, converted=True):
        return False
    if not _is_generated(cls.__eq__) or hasattr(cls, "__parameters__"):
        return False
    return all(field.hint is not ABSENT for field in declared_fields(cls))


def _is_generated(method: Any) -> bool:
    code = getattr(method, "__code__", None)
    return code is not None and (code.co_filename.startswith("<attrs") or _by_dataclasses(code))


def _by_dataclasses(code: types.CodeType) -> bool:
    return code.co_qualname.startswith("__create_fn__")


def converts(cls: type) -> bool:
    return attrs.has(cls) and any(field.converter for field in attrs.fields(cls))


def only_stores(cls: type, *, converted: bool = False) -> bool:
    """Whether building the class can do nothing but store its fields, `converted` or as given."""
    if not _is_generated(cls.__init__) or any(hasattr(cls, hook) for hook in _HOOKS):  # type: ignore[misc]
        return False
    if attrs.has(cls):
        own = "__attrs_attrs__" in vars(cls)
        return own and all(
            f.init and (converted or not f.converter) and not f.validator for f in attrs.fields(cls)
        )
    fields = dataclasses.fields(cls)
    code = cls.__init__.__code__  # type: ignore[misc]
    takes = code.co_argcount + code.co_kwonlyargcount - 1  # an InitVar is one more
    plain_setter = is_frozen_class(cls) or cls.__setattr__ is object.__setattr__  # type: ignore[comparison-overlap]
    return takes == len(fields) and all(field.init for field in fields) and plain_setter
