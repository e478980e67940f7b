"""Whether a value came back as it went in, and whether data survived being read."""

import collections
import contextlib
import datetime
import enum
import itertools
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from hivespace.values.atoms import CLOCKS, beyond_iso
from hivespace.values.canonical import encode
from hivespace.values.classes import field_names, is_frozen_class, parts
from hivespace.values.context import Context, Unfit, shown
from hivespace.values.limits import SCALARS
from hivespace.values.strays import may_drop

_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0", ""), False),
}


def identical(given: Any, back: Any, unset: bool = True) -> bool:
    """Stricter than `==`: types, time zones and the order of keys count, all the way down.

    The one allowance is the one that Python's typing makes: an int may come back as a float.
    With `unset`, it also counts which fields of a pydantic model took their defaults.
    """
    cls = type(given)
    if cls is not type(back):
        return cls is int and type(back) is float and bool(given == back)
    if cls in SCALARS:
        return bool(given == back)
    if given is back:
        return True
    again = itertools.repeat(unset)
    if isinstance(given, list | tuple | collections.deque):
        same = len(given) == len(back) and all(map(identical, given, back, again))
        return same and (cls is not collections.deque or given.maxlen == back.maxlen)  # type: ignore[union-attr]
    if isinstance(given, dict):
        if getattr(given, "default_factory", None) is not getattr(back, "default_factory", None):
            return False
        return (
            len(given) == len(back)
            and all(map(identical, given, back, again))
            and all(map(identical, given.values(), back.values(), again))
        )
    if (names := field_names(cls)) is not None:
        if hasattr(cls, "__pydantic_private__"):
            names += ("__pydantic_extra__", "__pydantic_private__")
            if unset and given.model_fields_set != back.model_fields_set:
                return False
        for name in names:
            if not identical(getattr(given, name, None), getattr(back, name, None), unset):
                return False
        return True
    if isinstance(given, set | frozenset):
        twins = {item: item for item in back}
        return given == back and all(identical(item, twins[item], unset) for item in given)
    if isinstance(given, CLOCKS):
        return given.isoformat() == back.isoformat() and beyond_iso(given) == beyond_iso(back)
    if isinstance(given, Decimal):
        return str(given) == str(back) and not given.is_nan()
    if cls.__module__ == "numpy" and hasattr(given, "dtype"):
        return (given.dtype, given.shape, given.tolist()) == (back.dtype, back.shape, back.tolist())
    return equal(given, back)


def equal(one: Any, other: Any) -> bool:
    try:
        return bool(one == other)
    except Exception:  # an array has no truth, and a signalling NaN no equality
        return False


def is_frozen(value: Any) -> bool:
    """Whether nothing in the value can change, so that all its readers may share it."""
    cls = type(value)
    if cls in SCALARS:
        return True
    if cls is tuple or cls is frozenset or is_frozen_class(cls):
        return all(map(is_frozen, parts(value) or ()))
    return isinstance(value, bytes | enum.Enum | datetime.date)


def as_bool(data: Any) -> bool:
    """Text is read by its meaning. Other text is true, which `respelled` does not bear out."""
    return _TRUTHS.get(data.strip().lower(), True) if type(data) is str else bool(data)


def respelled(data: Any, value: Any) -> bool:
    """Whether both spell one thing, like 5 and "5", or "./out/" and "out"."""
    if type(data) is str and type(value) is str:
        for parse in (Path, datetime.datetime.fromisoformat, UUID, Decimal):
            with contextlib.suppress(ValueError, ArithmeticError):
                if parse(data) == parse(value):
                    return True
        return False
    if type(data) is str and type(value) is bool:
        return _TRUTHS.get(data.strip().lower()) is value
    text, number = (data, value) if type(data) is str else (value, data)
    if type(text) is not str or type(number) not in (int, float):
        return False
    try:
        return Decimal(text) == Decimal(str(number))
    except ArithmeticError:
        return False


def check_kept(stored: Any, again: Any, lenient: Context | None = None, path: str = "") -> None:
    """Refuse unless `again`, the data of what was read, still says all that `stored` did.

    `lenient` is a reader that is not strict, whose allowances are made.
    """
    if stored == again:
        return
    if type(stored) is dict and type(again) is dict:
        lost = [key for key in stored if key not in again]
        if lost and not (lenient and may_drop(lost, again.keys() - stored.keys(), lenient)):
            raise Unfit(f"the stored field {f'{path}.{lost[0]}'.lstrip('.')!r} would be lost")
        for key, item in stored.items():
            if key in again:
                check_kept(item, again[key], lenient, f"{path}.{key}" if path else key)
    elif type(stored) is list and type(again) is list and len(stored) == len(again):
        if sorted(map(encode, stored)) != sorted(map(encode, again)):  # a set has no order
            for pair in zip(stored, again, strict=True):
                check_kept(*pair, lenient, path)
    elif not (lenient and respelled(stored, again)):
        where = f" of {path!r}" if path else ""
        raise Unfit(f"the stored {shown(stored)}{where} would read as {shown(again)}")
