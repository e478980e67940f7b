"""What the codecs share while they write or read one value."""

import abc
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

import attrs

from hivespace.values.ordering import Orders

TAG = "$"
# Format 2 adds these to a class's data, and only where format 1 would have lost something.
EXACT = "exact"  # {"$": "exact", "data": TAGGED} stands for what the declared type cannot say
ORDERED = "ordered"  # {"$": "ordered", "keys": [...], "data": {...}} is a dict that ORDER misses
MEMBER = "member"  # {"$": "member", "data": NAME} is an enum's, whose value is not JSON
PLAIN = "plain"  # {"$": "plain", "data": ...} is the tag, under EXACT, of what needs none elsewhere
ORDER = "$order"  # the orders of the keys of its dicts
SET = "$set"  # attributes to set once the object is built
UNSET = "$unset"  # the fields of a pydantic model that took their defaults
BUILT = "$built"  # a pydantic model that is stored field by field, and built without validation
MARKS = (EXACT, ORDERED)
NOTES = frozenset({ORDER, SET, UNSET, BUILT})


class _Remembering:
    """A slot that is no field. It keeps marked data, for when a `Raw` is posted again."""

    __slots__ = ("_stored",)


@attrs.frozen
class Raw(_Remembering):
    """Stands for a value whose class this reader does not know. It can be posted too.

    `kind` is the class's name, and `data` is the value as JSON data.
    """

    kind: str
    data: Any

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_") or name in ("kind", "data"):
                raise AttributeError(name)
            raise AttributeError(
                f"this {self.kind} reads as Raw, which has no {name!r}, because its class is not "
                f"known here; name it in a pattern, in expect= or in types=[{self.kind}]"
            )


class Unfit(Exception):
    """A value cannot be written, or data cannot be read. It gathers its place on the way out."""

    def __init__(self, reason: str, remedy: str = "") -> None:
        self.reason, self.remedy = reason, remedy
        self.owner = self.field = ""

    def at(self, owner: type, field: str = "") -> "Unfit":
        """The innermost class is the one to mend, so the first place given is kept."""
        if not self.owner:
            self.owner, self.field = owner.__name__, field
        return self

    def __str__(self) -> str:
        place = f"{self.owner}.{self.field}" if self.field else self.owner
        return f"in {place}, {self.reason}" if place else self.reason


class Codec(Protocol):
    """How one declared type is stored. Both methods raise `Unfit`, and share nothing mutable."""

    def write(self, value: Any, context: "Context") -> Any: ...

    def read(self, data: Any, context: "Context") -> Any: ...


class Context(abc.ABC):
    strict = False
    """Reading refuses even what loses nothing that today's class asks for, such as "5" for 5."""
    sent = False
    """The data has come from a sender just now, and not from the journal."""
    exacting = False
    """Strict reading refuses even a scalar of another type in a field that is not compared."""
    lacking = False
    """Reading met a kind whose class is not known."""
    owner: type | None = None
    """The outermost value class being written or read."""
    orders: Orders
    """How the dicts of the innermost one are ordered."""

    @abc.abstractmethod
    def tag(self, value: Any) -> Any: ...

    @abc.abstractmethod
    def untag(self, data: Any) -> Any: ...

    @abc.abstractmethod
    def write_as(self, cls: type, arguments: tuple[Any, ...], value: Any) -> Any:
        """The data of an instance of a value class, which has these type arguments."""

    @abc.abstractmethod
    def read_as(self, cls: type, arguments: tuple[Any, ...], data: Any) -> Any:
        """An instance of a value class, from data that is upgraded first if it does not fit."""

    @abc.abstractmethod
    def upgrades(self) -> bool:
        """Whether any class has a function that converts its old data."""

    def exact(self, value: Any) -> dict[str, Any]:
        """The mark always holds a tag, which tells it from a dict that format 1 stored."""
        tagged = self.tag(value)
        if type(tagged) is not dict or TAG not in tagged:
            tagged = {TAG: PLAIN, "data": tagged}
        return {TAG: EXACT, "data": tagged}

    def strictly(self, read: Callable[[Any, "Context"], Any], data: Any) -> Any:
        before, self.strict = self.strict, True
        try:
            return read(data, self)
        finally:
            self.strict = before


def mark_of(data: Any) -> str | None:
    """`EXACT` or `ORDERED`, if the data is one of those."""
    if type(data) is dict and (mark := data.get(TAG)) in MARKS and "data" in data:
        return mark if len(data) == 2 + (mark == ORDERED) else None
    return None


def notes_in(data: dict[str, Any], key: str) -> dict[str, Any]:
    if type(notes := data.get(key, {})) is not dict:
        raise Unfit(f"{key} must hold an object, not {shown(notes)}")
    return notes


def shown(thing: Any) -> str:
    try:
        return f"{thing!r:.80}"
    except Exception:  # such as an integer of thousands of digits
        return f"this {type(thing).__name__}"
