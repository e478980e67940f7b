"""A table that knows its own key, so that every mistake is named, with a suggestion.

A table's keys are the parameters of what it builds, and their annotations say what they take. So
the file format has no second list to keep in step, and a third party's class gets the same checks.
"""

import contextlib
import difflib
import functools
import inspect
import math
import re
import types
import typing
import unicodedata
from collections import abc
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import attrs

from hivespace import BadInput

T = TypeVar("T")
Reader = Callable[[Any, str], Any]  # from a value and its key to what a parameter takes

_NEEDED: Any = object()
_MOST_LISTED = 30
_WORDS = {
    str: "text in quotes",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}
_LISTS = (list, tuple, abc.Sequence, abc.Iterable, abc.Collection)


class Mistake(BadInput):
    """It already names its key."""

    def __init__(self, where: str, cause: object) -> None:
        super().__init__(f"{where}: {cause}" if where else str(cause))


@contextlib.contextmanager
def at(where: str) -> Iterator[None]:
    """Name the key in what a constructor complains of."""
    try:
        yield
    except Mistake:
        raise
    except (ValueError, TypeError) as error:
        raise Mistake(where, error) from None


class Table:
    def __init__(self, data: Any, where: str = "") -> None:
        self.where = where
        self._left: dict[str, Any] = dict(convert(data, dict, where))
        self._known: list[str] = []

    def key(self, name: str) -> str:
        shown = name if re.fullmatch(r"[\w-]{1,80}", name) else f'"{name:.80}"'
        return f"{self.where}.{shown}" if self.where else shown

    def has(self, name: str) -> bool:
        return any(folded(key) == folded(name) for key in self._left)

    def take(self, name: str, hint: Any = Any, default: Any = _NEEDED) -> Any:
        self._known.append(name)
        spellings = [key for key in self._left if folded(key) == folded(name)]
        if len(spellings) > 1:
            raise Mistake(self.key(name), f"it is given twice, as {' and '.join(spellings)}")
        if spellings:
            return convert(self._left.pop(spellings[0]), hint, self.key(name))
        if default is not _NEEDED:
            return default
        if near := difflib.get_close_matches(name, self._left, 1, 0.75):
            raise Mistake(self.key(near[0]), f"there is no such key; did you mean {name!r}?")
        raise Mistake(self.key(name), "it is missing")

    def some(self, **hints: Any) -> dict[str, Any]:
        """Those of these keys that are there."""
        taken = {name: self.take(name, hint, None) for name, hint in hints.items()}
        return {name: value for name, value in taken.items() if value is not None}

    def table(self, name: str) -> "Table":
        return Table(self.take(name, dict, {}), self.key(name))

    def tables(self, name: str) -> dict[str, "Table"]:
        """The tables `[name.X]`, by X."""
        outer = self.table(name)
        for key, value in outer._left.items():
            if not isinstance(value, dict):
                raise Mistake(outer.key(key), f"each needs a table of its own: [{name}.NAME]")
        distinct(outer._left, outer.where)
        return {key: Table(value, outer.key(key)) for key, value in outer._left.items()}

    def rest(self) -> dict[str, Any]:
        left, self._left = self._left, {}
        return left

    def by_name(self, real: Collection[str], what: str) -> dict[str, tuple[Any, str]]:
        """The values that are left and their keys, each under the one of `real` that it names."""
        found: dict[str, tuple[Any, str]] = {}
        typed: dict[str, str] = {}
        for key, value in self.rest().items():
            name = choose(key, real, what, self.key(key))
            if typed.setdefault(name, key) != key:
                raise Mistake(self.key(name), f"it is given twice, as {typed[name]} and {key}")
            found[name] = value, self.key(key)
        return found

    def done(self) -> None:
        """Refuse a key that nothing took."""
        for key in self._left:
            if re.fullmatch(r"(?i)(api.?)?key|api.?token", key):
                cause = "keys come from the environment; name the variable in a model's key_env"
                raise Mistake(self.key(key), cause)
            raise Mistake(self.key(key), f"there is no such key; {suggestion(key, self._known)}")

    def build(
        self, factory: Callable[..., T], readers: Mapping[str, Reader] = {}, **given: Any
    ) -> T:
        """Call `factory` with the keys that are left, and with what it takes of `given`."""
        parameters = _parameters(factory)
        arguments, missing = {k: v for k, v in given.items() if k in parameters}, []
        for name, parameter in parameters.items():
            if name in given or parameter.kind is parameter.VAR_KEYWORD:
                continue
            hint = Any if name in readers else parameter.annotation
            if (value := self.take(name, hint, None)) is not None:
                arguments[name] = readers[name](value, self.key(name)) if name in readers else value
            elif parameter.default is parameter.empty:
                missing.append(name)
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            arguments |= self.rest()
        self.done()
        if missing:
            raise Mistake(self.key(missing[0]), "it is missing")
        with at(self.where):
            return factory(**arguments)


def choose(value: Any, real: Collection[str], what: str, where: str) -> str:
    """The one of `real` that `value` names, whatever its case."""
    name: str = convert(value, str, where)
    if name in real:
        return name
    if len(found := [one for one in real if folded(one) == folded(name)]) == 1:
        return found[0]
    raise Mistake(where, f"there is no {what} {name!r:.80}; {suggestion(name, real)}")


def distinct(names: Iterable[str], where: str) -> None:
    """Refuse to define two names that `choose` takes for one."""
    seen: dict[str, str] = {}
    for name in names:
        if (first := seen.setdefault(folded(name), name)) != name:
            raise Mistake(where, f"{first!r:.80} and {name!r:.80} are one name; keep or rename one")


def suggestion(wrong: str, real: Collection[str]) -> str:
    names = list(dict.fromkeys(real))
    by_fold = {folded(name): name for name in names}
    if near := difflib.get_close_matches(folded(wrong)[:200], by_fold, 1, 0.7):
        return f"did you mean {by_fold[near[0]]!r}?"
    more = ", ..." * (len(names) > _MOST_LISTED)
    return f"choose from: {', '.join(names[:_MOST_LISTED])}{more}" if names else "none is defined"


def convert(value: Any, hint: Any, where: str) -> Any:
    """`value` as the annotation wants it. What TOML has no form for is left to the constructor."""
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        choices = [one for one in arguments if one is not type(None)]
        for choice in choices[:-1]:
            with contextlib.suppress(Mistake):
                return convert(value, choice, where)
        return convert(value, choices[-1], where)
    if origin is typing.Literal and all(isinstance(one, str) for one in arguments):
        return choose(value, arguments, "choice", where)
    if origin in _LISTS:
        inner = arguments[0] if arguments else Any
        return [convert(item, inner, key) for item, key in items(value, where)]
    if origin is abc.Mapping or (origin is dict and arguments):
        table, inner = Table(value, where), arguments[1] if arguments else Any
        return {k: convert(v, inner, table.key(k)) for k, v in table.rest().items()}
    if isinstance(origin, type) and attrs.has(origin):
        return Table(value, where).build(origin)
    if origin in _WORDS and type(value) is not origin:
        if not (origin is float and type(value) is int):
            # Its type and not its value, which may be a key in the wrong place.
            got = _WORDS.get(type(value), "a date or time").replace(" in quotes", "")
            raise Mistake(where, f"it must be {_WORDS[origin]}, not {got}")
    if type(value) is float and not math.isfinite(value):
        raise Mistake(where, "it must be a finite number; leave it out to have the default")
    return value


def items(value: Any, where: str) -> list[tuple[Any, str]]:
    """A list's items and their keys. One thing alone is a list of one."""
    if not isinstance(value, list):
        return [(value, where)]
    return [(item, f"{where}[{index}]") for index, item in enumerate(value)]


def _parameters(factory: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        signature = inspect.signature(factory, eval_str=True)
    except NameError:  # an annotation that only a type checker can resolve
        signature = inspect.signature(factory)
    return {name: p for name, p in signature.parameters.items() if p.kind is not p.VAR_POSITIONAL}


@functools.cache
def folded(name: str) -> str:
    """What two spellings of one name have in common."""
    return re.sub("[- ]", "_", unicodedata.normalize("NFKC", name).strip().casefold())
