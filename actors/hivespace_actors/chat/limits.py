"""The limits that pydantic's `Field` and annotated-types declare, on classes that check none."""

import contextlib
import operator
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any

from hivespace_actors.chat.dialects import searcher

Limit = tuple[str, Any]

_MOST_DIGITS = 1_000


def _places(number: Any) -> int:
    _, digits, exponent = number.as_tuple()
    zeros = len(digits) - len(bytes(digits).rstrip(b"\0"))
    return int(max(-exponent - zeros, 0)) if number else 0


def _digits(number: Any) -> int:
    return max(number.adjusted() + 1, 0) + _places(number) if number else 1


def _is_multiple(number: Any, step: Any) -> bool:
    if isinstance(number, Decimal) and abs(number.adjusted()) > _MOST_DIGITS:
        return not number  # as a fraction, 1e999999999 would take minutes to write out
    return isinstance(number, str) or not Fraction(number) % Fraction(step)


def _matches(text: Any, pattern: Any) -> object:
    return not (search := searcher(pattern)) or search(text)


_RULES: dict[str, tuple[Callable[[Any, Any], object], str]] = {
    "gt": (operator.gt, "be greater than {}"),
    "ge": (operator.ge, "be at least {}"),
    "lt": (operator.lt, "be less than {}"),
    "le": (operator.le, "be at most {}"),
    "multiple_of": (_is_multiple, "be a multiple of {}"),
    "min_length": (lambda items, n: len(items) >= n, "have a length of at least {}"),
    "max_length": (lambda items, n: len(items) <= n, "have a length of at most {}"),
    "pattern": (_matches, "match {}"),
    "max_digits": (lambda number, n: _digits(number) <= n, "have at most {} digits"),
    "decimal_places": (lambda number, n: _places(number) <= n, "have at most {} decimal places"),
}


def is_note(value: object) -> bool:
    """Whether it is a `Field`, or one of the limits that such a field holds."""
    return type(value).__module__.partition(".")[0] in ("pydantic", "annotated_types")


def limits_in(notes: Iterable[Any]) -> Iterator[Limit]:
    for note in filter(is_note, notes):
        yield from limits_in(getattr(note, "metadata", ()))
        for name in _RULES:
            if (bound := getattr(note, name, None)) is not None:
                yield name, bound


def breach(value: Any, limits: Iterable[Limit]) -> str | None:
    """The first limit that the value breaks, in words. One that cannot apply is passed over."""
    for name, bound in limits:
        holds, words = _RULES[name]
        with contextlib.suppress(TypeError, AttributeError, ArithmeticError):
            if not holds(_by_digits(value), _by_digits(bound)):
                return f"{value!r:.80} must {words.format(bound)}"
    return None


def _by_digits(value: Any) -> Any:
    return Decimal(repr(value)) if isinstance(value, float) else value
