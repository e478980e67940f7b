"""The value classes that a function can see, found without importing anything."""

import typing
from collections.abc import Callable
from typing import Any

from hivespace.records.limits import is_value_class


def classes_near(fn: Callable[..., Any]) -> dict[str, type]:
    """By name: those in its module, its closure and its return type, the last taking precedence."""
    nearby = list(getattr(fn, "__globals__", {}).values())
    for cell in getattr(fn, "__closure__", None) or ():
        try:
            nearby.append(cell.cell_contents)
        except ValueError:  # the variable has no value yet
            continue
    hints = [getattr(fn, "__annotations__", {}).get("return")]
    while hints:
        nearby.append(hint := hints.pop())
        hints.extend(typing.get_args(hint))
    return {c.__name__: c for c in nearby if isinstance(c, type) and is_value_class(c)}
