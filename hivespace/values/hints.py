"""Declared types: what one comes to, and whether a value is of it."""

import collections
import enum
import numbers
import sys
import types
import typing
from collections.abc import Mapping
from typing import Any

from hivespace.values.classes import is_named_tuple, is_redefinition
from hivespace.values.compare import identical
from hivespace.values.context import (
    Raw,
)
from hivespace.values.limits import SCALARS

UNIONS = (typing.Union, types.UnionType)
NONE = type(None)
_NUMBERS: dict[Any, type] = {int: numbers.Integral, float: numbers.Real, complex: numbers.Complex}


def bare(hint: Any) -> Any:
    """A hint without the wrappers that say nothing about its data."""
    while True:
        if typing.get_origin(hint) in (typing.Annotated, typing.Final):
            hint = typing.get_args(hint)[0]
        elif isinstance(hint, typing.NewType):
            hint = hint.__supertype__
        else:
            return NONE if hint is None else Any if hint is typing.Final else hint


def substituted(hint: Any, given: Mapping[Any, Any]) -> Any:
    if isinstance(hint, typing.TypeVar) or hint is typing.Self:
        return bare(given.get(hint, Any))
    free = () if isinstance(hint, type) else getattr(hint, "__parameters__", ())
    return hint[tuple(given.get(variable, Any) for variable in free)] if free else hint


def conforms(value: Any, hint: Any) -> bool:
    """Whether a value is of its declared type, as far as can be told."""
    hint = bare(hint)
    origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in UNIONS:
        return any(conforms(value, arg) for arg in args)
    if origin is typing.Literal:
        return isinstance(value, (*SCALARS, bytes, enum.Enum)) and value in args
    if origin is Any or not isinstance(origin, type):
        return True
    if type(value) is Raw:  # a subclass that this reader does not know
        return origin.__module__ != "builtins" or origin is object
    if issubclass(origin, enum.Enum) and any(identical(value, member.value) for member in origin):
        return True  # as pydantic's use_enum_values leaves it
    if typing.is_typeddict(origin):
        return isinstance(value, dict)
    if origin is bool and (numpy := sys.modules.get("numpy")) and type(value) is numpy.bool_:
        return True
    origin = getattr(origin, "__pydantic_generic_metadata__", {}).get("origin") or origin
    try:
        if not isinstance(value, _NUMBERS.get(origin, origin)):
            return any(is_redefinition(cls, origin) for cls in type(value).__mro__)
    except TypeError:  # a protocol, which cannot be checked
        return True
    if isinstance(value, dict) and len(args) == 2:
        return all(conforms(k, args[0]) and conforms(v, args[1]) for k, v in value.items())
    if isinstance(value, tuple) and origin is tuple and args and args[-1] is not ...:
        return len(args) == len(value) and all(map(conforms, value, args))
    if args and isinstance(value, list | tuple | set | frozenset | collections.deque):
        return is_named_tuple(origin) or all(conforms(item, args[0]) for item in value)
    return True
