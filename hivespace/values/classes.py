"""Value classes: which they are, and what they hold."""

import collections
import dataclasses
import enum
import functools
import typing
from collections.abc import Callable, Collection, Iterator
from typing import Any

import attrs

T = typing.TypeVar("T")
CACHED_CLASSES = 4096
_SEQUENCES = (tuple, list, set, frozenset, collections.deque)


def per_class(fn: Callable[[type], T]) -> Callable[[type], T]:
    """Remember a function's answer for each class."""
    return functools.lru_cache(CACHED_CLASSES)(fn)


def parts(value: Any) -> Collection[Any] | None:
    """What a container or a value class holds; None for anything else."""
    if isinstance(value, _SEQUENCES):
        return value
    if isinstance(value, dict):
        return [*value, *value.values()]
    names = field_names(value.__class__)
    return None if names is None else [getattr(value, name, None) for name in names]


@per_class
def field_names(cls: type) -> tuple[str, ...] | None:
    """The fields of an attrs class, a dataclass, a pydantic model or a named tuple; else None."""
    if (declared := getattr(cls, "__attrs_attrs__", None)) is not None:
        return tuple(field.name for field in declared)
    if hasattr(cls, "__dataclass_fields__"):
        return tuple(field.name for field in dataclasses.fields(cls))
    if is_model(cls):
        return tuple(cls.model_fields)  # type: ignore[attr-defined]
    return tuple(cls._fields) if is_named_tuple(cls) else None  # type: ignore[attr-defined]


@per_class
def is_value_class(cls: type) -> bool:
    return field_names(cls) is not None or issubclass(cls, enum.Enum)


def is_model(cls: Any) -> bool:
    return isinstance(cls, type) and hasattr(cls, "model_validate") and hasattr(cls, "model_dump")


def is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields") and hasattr(cls, "_make")


@per_class
def is_frozen_class(cls: type) -> bool:
    if attrs.has(cls):
        return getattr(cls.__setattr__, "__name__", "") == "_frozen_setattrs"
    return bool(getattr(getattr(cls, "__dataclass_params__", None), "frozen", False))


def is_redefinition(one: type, other: type) -> bool:
    """Whether both came from one `class` statement, as when a notebook's cell is run again."""
    same = (one.__module__, one.__qualname__) == (other.__module__, other.__qualname__)
    return same and "<locals>" not in one.__qualname__


def name_of(cls: type) -> str:
    """The name that people know a class by: NumPy calls its boolean `bool`."""
    package = cls.__module__.partition(".")[0]
    return f"{package}.{cls.__name__}" if package in ("numpy", "pandas") else cls.__name__


def classes_near(fn: Callable[..., Any]) -> dict[str, type]:
    """The value classes in its module, its closure and its return type, by name; the last wins."""
    nearby = [*_part(fn, "__globals__", dict).values(), *closure_of(fn)]
    hints = [annotations_of(fn).get("return")]
    while hints:
        nearby.append(hint := hints.pop())
        hints.extend(typing.get_args(hint))
    return {c.__name__: c for c in nearby if isinstance(c, type) and is_value_class(c)}


def closure_of(fn: Any) -> Iterator[Any]:
    for cell in _part(fn, "__closure__", tuple):
        try:
            yield cell.cell_contents
        except ValueError:  # the variable has no value yet
            continue


def annotations_of(thing: Any) -> dict[str, Any]:
    """From Python 3.14 they are evaluated on demand, and may name what is not defined."""
    try:
        return dict(_part(thing, "__annotations__", dict))
    except NameError:
        return {}


def _part(thing: Any, name: str, cls: type) -> Any:
    """An attribute of that class, or an empty one. A mock or a proxy may answer with anything."""
    part = getattr(thing, name, None)
    return part if issubclass(type(part), cls) else cls()
