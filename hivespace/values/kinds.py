"""Values to `{kind, data}` and back: the face of this folder.

Loading never imports a class and never unpickles. A reader builds only the classes that it was
told about, and those that they hold; any other kind reads as `Raw`.
"""

import collections
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from hivespace.errors import BadInput
from hivespace.values.approval import PROPOSAL, Proposal
from hivespace.values.canonical import encode, quote
from hivespace.values.classes import is_model, is_value_class, name_of
from hivespace.values.compare import equal, identical, is_frozen
from hivespace.values.context import TAG as TAG
from hivespace.values.context import Raw as Raw
from hivespace.values.context import Unfit
from hivespace.values.format1 import Format1, round_trip
from hivespace.values.limits import MAX_VALUE_BYTES, SCALARS, check_shape, check_size, checked_name
from hivespace.values.nearby import reached_from
from hivespace.values.plain import data_of_raw, raw_from, unmarked
from hivespace.values.quick_tags import tag_quickly
from hivespace.values.registry import Registry, not_a_value
from hivespace.values.secret import check_holds_no_secret
from hivespace.values.shortcuts import Unusual, shortcut_of
from hivespace.values.tags import Tagger, Unfound, warn_unnamed
from hivespace.values.upgrade import Types

_UNREAD: Any = object()
_SHORT = MAX_VALUE_BYTES // 12 - 2  # text that fits, even if every character takes two escapes


class Packed:
    """A value as the journal holds it, decoded when somebody first asks.

    `size` is the length of its data as JSON, if it was packed here; else 0.
    """

    __slots__ = ("_kinds", "_plain", "_shared", "_value", "data", "kind", "size")

    def __init__(
        self, kinds: "Kinds", kind: str, data: Any, size: int = 0, shared: Any = _UNREAD
    ) -> None:
        self._kinds = kinds
        self.kind = kind
        self.data = data
        self.size = size
        self._value = shared
        self._shared = shared is not _UNREAD

    @property
    def plain(self) -> Any:
        """The data as a reader without the class sees it, with none of format 2's marks."""
        if not hasattr(self, "_plain"):
            plain = unmarked(self.data)
            self._plain = self.data if plain == self.data else plain
        return self._plain

    def peek(self) -> Any:
        """The board's own copy, for matching. It must not reach user code."""
        if self._value is _UNREAD:
            try:
                value, whole, frozen = self._kinds._read(self.kind, self.data)
            except BadInput:  # it fails whoever reads it, and must not stop the scheduler
                return raw_from(self.kind, self.data)
            if not whole:
                return value  # not kept: the class may yet be named
            self._value, self._shared = value, frozen
        return self._value

    def read(self) -> Any:
        """The value: shared if nothing in it can change, else a fresh copy."""
        if self._shared:
            return self._value
        value, whole, frozen = self._kinds._read(self.kind, self.data)
        if whole and frozen:
            self._value, self._shared = value, True
        return value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Packed) and (self.kind, self.data) == (other.kind, other.data)

    def __hash__(self) -> int:
        return hash(self.kind)


class Kinds(Registry):
    """The classes that one hive knows, and their values as data."""

    def __init__(self, classes: Types = ()) -> None:
        super().__init__(classes)
        self.format = 2
        """The format that is written. Both are always read."""
        self.had_format_1 = True
        """Whether the journal may hold data that format 1 wrote."""

    # The values of entries

    def pack(self, value: Any, by_handler: bool = False) -> Packed:
        """Pack a value that will come back as it is, and refuse any other.

        `by_handler` says that code which may be run again made it, and must make it the same.
        """
        cls = type(value)
        if cls is str and len(value) < _SHORT:
            return Packed(self, "str", value, len(quote(value)), value)
        if cls is Raw:
            return self._pack_raw(value)
        if cls is Proposal:
            if type(value.action) is Proposal:
                raise BadInput("give turn.approve the action itself, not a Proposal")
            inner = self.pack(value.action, by_handler=by_handler)
            size = inner.size + len(quote(inner.kind)) + len('{"data":,"kind":}')
            return Packed(self, PROPOSAL, {"kind": inner.kind, "data": inner.data}, size)
        kind = cls.__name__
        if not (current := self.classes.get(kind) is cls):
            if not is_value_class(cls):
                raise not_a_value(cls)
            current = self.classes[kind := self.meet(cls)] is cls
        try:
            if cls is tuple:
                data = tag_quickly(value, self._kind_within)[0]
                shared = value if SCALARS.issuperset(map(type, value)) else _UNREAD
                return Packed(self, kind, data["data"], len(encode(data["data"])), shared)
            if current and (shortcut := shortcut_of(cls)):
                if self.format != 1 or not shortcut.model:
                    data, size = shortcut.write(value)
                    return Packed(self, kind, data, size, value if shortcut.frozen else _UNREAD)
        except Unusual:
            pass
        if self.format == 1:
            data = Format1(self).data(kind, value)
            return Packed(self, kind, data, len(encode(data)))
        tagger = Tagger(self)
        tagger.by_handler = by_handler
        data, size = self._written(value, tagger, kind)
        if not current:
            self.unpack(kind, data)  # its class has been defined again since it was made
        return Packed(self, kind, data, size)

    def _pack_raw(self, raw: Raw) -> Packed:
        """Data from a sender without the class. If the class is known here, the data must fit."""
        kind = self.current(checked_name(raw.kind, "a kind"))
        data = round_trip(raw.data, lambda data: data, lambda data: data)
        if self.format != 1:
            data = data_of_raw(raw)
        if kind not in self.classes:
            return Packed(self, kind, data, len(encode(data)))
        if type(data) is not {"str": str, "tuple": list}.get(kind, type(data)):
            raise BadInput(f"{encode(data):.200} is not a {kind}")
        try:
            if self.format == 1:
                return self.pack(Format1(self).unpack(kind, data))
            return self.pack(self._read(kind, data, sent=True)[0])
        except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError) as error:
            if isinstance(error, BadInput) and kind != "tuple":
                raise
            why = f": {error}" if isinstance(error, BadInput) else ""
            raise BadInput(f"{encode(data):.200} is not a {kind}{why}") from error

    def unpack(self, kind: str, data: Any) -> Any:
        return self._read(kind, data)[0]

    def _read(self, kind: str, data: Any, sent: bool = False) -> tuple[Any, bool, bool]:
        """The value, whether every class in it is known, and whether nothing in it can change."""
        if (
            type(data) is dict
            and (cls := self.classes.get(kind))
            and (shortcut := shortcut_of(cls))
        ):
            try:
                # A model's validator may alter data that its Upgrade was to convert.
                if not (self.converts and shortcut.model):
                    return shortcut.read(data), True, shortcut.frozen
            except Unusual:
                pass
        tagger = Tagger(self)
        tagger.sent = sent
        try:
            value = tagger.value_of(kind, data)
        except Unfit as unfit:
            raise (_refused if sent else _unreadable)(unfit, kind, data) from unfit.__cause__
        return value, not tagger.lacking, is_frozen(value)

    # Work results, cues and policy states have no declared class, so their JSON describes itself.

    def tag(self, value: Any) -> Any:
        """JSON data for any nesting of scalars, containers and value classes."""
        if _is_own_data(value):
            return value
        try:
            return tag_quickly(value, self._kind_within)[0]
        except Unusual:
            pass
        if self.format == 1:
            return Format1(self).tag(value)
        return self._written(value, Tagger(self), None)[0]

    def describe(self, value: Any) -> Any:
        """The data by which an argument of work is hashed. It learns no class.

        It is format 1's `tag` in every format. What that refused was left out of the hash, and
        may well differ from run to run, so to take in more would stop such programs resuming.
        """
        if _is_own_data(value):
            return value
        try:
            return tag_quickly(value, self._kind_of_argument)[0]
        except Unusual:
            return Format1(_Unlearning(self)).tag(value)

    def _kind_within(self, cls: type) -> str:
        if self.classes.get(cls.__name__, cls) is not cls or (self.format == 1 and is_model(cls)):
            raise Unusual
        return self.meet(cls)

    def _kind_of_argument(self, cls: type) -> str:
        if self.classes.get(cls.__name__, cls) is not cls or is_model(cls):
            raise Unusual
        return cls.__name__

    def untag(self, data: Any) -> Any:
        if type(data) in SCALARS:
            return data
        try:
            return Tagger(self).untag(data)
        except Unfit as unfit:
            raise _unreadable(unfit, "", data) from unfit.__cause__

    def learn_near(self, data: Any, fn: Callable[..., Any]) -> None:
        """Find the classes that a recorded result names among those that `fn` can reach.

        After a restart nothing has posted them yet, and naming each in `types=` is a chore. On
        the first run, a class that could not be found this way is warned about.
        """
        if type(data) in SCALARS:
            return
        for kind, held in _kinds_in(data, held=False):
            kind = self.current(kind)
            if kind in self.classes and kind not in self.unnamed:
                continue
            if (key := (kind, getattr(fn, "__code__", type(fn)))) in self.sought:
                continue
            found, known = reached_from(fn, kind), self.classes.get(kind)
            self.sought.add(key)
            if known is None and found is not None:
                self.meet(found)
            elif known is not found and not held:
                warn_unnamed(kind, f"{getattr(fn, '__qualname__', type(fn).__name__)} returned")

    # The long way, for both

    def _written(
        self, value: Any, tagger: Tagger, kind: str | None, wary: bool = True
    ) -> tuple[Any, int]:
        """The data and its size. `kind` is an entry's, and None is for tagged data."""
        check_shape(value)
        tagger.wary, tagger.exacting = wary, True
        try:
            data = tagger.tag(value) if kind is None else tagger.data_of(value)
            size = len(encode(data))
        except Warning:
            raise
        except Exception as error:
            try:
                data = self._plainer(value, kind, error)
            except BadInput:
                if not isinstance(error, Unfound):
                    raise
                # No plain tuple will do, as in a field of any type.
                return self._written(value, tagger, kind, wary=False)
            size = len(encode(data))
        check_size(size)
        return data, size

    def _plainer(self, value: Any, kind: str | None, inexact: Exception) -> Any:
        """Format 1's data, for a value that would come back equal but not exactly.

        The first release took such values, so they bring a warning and not a refusal.
        """
        reader = Tagger(self)
        reader.strict = reader.exacting = True  # as when the journal is next opened
        try:
            check_holds_no_secret(value)
            data = Format1(self).tag(value) if kind is None else Format1(self).data(kind, value)
            same = equal(value, reader.untag(data) if kind is None else reader.value_of(kind, data))
        except Exception:
            same = False
        if not same:
            refusal = _why_not(value, inexact)
            raise refusal from refusal.__cause__
        warnings.warn(
            f"a {name_of(type(value))} comes back as a plainer value that equals it, since "
            f"{_advice(inexact)}",
            RuntimeWarning,
            stacklevel=1,
        )
        return data

    # Classes that change

    def misfit(self, kind: str, data: Any, *, outside: bool = False) -> str | None:
        """Why stored data would fail under today's class, or be altered or lose a field.

        `outside` is for data that may have been posted without its class, and so was never put
        in the class's own spelling. It need only be readable.
        """
        if type(data) is str and kind == "str":
            return None
        if (cls := self.classes.get(self.current(kind))) is None:
            return None
        if type(data) is dict and (shortcut := shortcut_of(cls)):
            try:
                value = shortcut.read(data)
                if not shortcut.model or shortcut.write(value)[0] == data:
                    return None
            except Unusual:
                pass
        return self._misfit(lambda tagger: tagger.value_of(kind, data), kind, not outside)

    def misfit_within(self, tagged: Any) -> str | None:
        """The same, for a work's result, a cue or a policy's state."""
        if type(tagged) in SCALARS:
            return None
        return self._misfit(lambda tagger: tagger.untag(tagged), "", True)

    def _misfit(self, read: Callable[[Tagger], Any], kind: str, strict: bool) -> str | None:
        tagger = Tagger(self)
        tagger.strict, tagger.exacting = strict, not self.had_format_1
        try:
            read(tagger)
        except Unfit as unfit:
            return _sentence(unfit, self.current(kind))
        return None

    def same(self, kind: str, data: Any, other_kind: str, other_data: Any) -> bool:
        """Whether two posts are the same value, once both are read as today's classes."""
        if self.current(kind) != self.current(other_kind):
            return False
        if encode(data) == encode(other_data):
            return True
        tagger = Tagger(self)
        tagger.strict = True
        try:
            one, two = tagger.value_of(kind, data), tagger.value_of(kind, other_data)
        except Unfit:
            return False
        return identical(one, two, unset=False) and identical(two, one, unset=False)


class _Unlearning(Registry):
    """A registry's classes, to which others can be added for a moment."""

    def __init__(self, registry: Registry) -> None:
        vars(self).update(vars(registry), unnamed=set(), _replaced=set())
        self.classes = collections.ChainMap({}, registry.classes)  # type: ignore[assignment]


def _is_own_data(value: Any) -> bool:
    cls = type(value)
    if cls is str:
        return len(value) < _SHORT
    return value is None or cls is bool or ((cls is int or cls is float) and -1e24 < value < 1e24)


def _why_not(value: Any, error: Exception) -> BadInput:
    if isinstance(error, BadInput):
        return error
    name = name_of(type(value))
    if isinstance(error, Unfit):
        refusal = BadInput(f"this {name} cannot be stored: {_advice(error)}")
        refusal.__cause__ = error.__cause__
    else:
        refusal = BadInput(f"this {name} cannot be stored as JSON: {error}")
        refusal.__cause__ = error
    return refusal


def _advice(error: Exception) -> str:
    return f"{error}. {error.remedy}" if isinstance(error, Unfit) and error.remedy else str(error)


def _sentence(unfit: Unfit, kind: str) -> str:
    if not (cls := unfit.owner):
        return str(unfit)
    held = f" (held by a {kind})" if kind not in ("", cls) else ""
    return (
        f"stored data does not fit the class {cls}{held}: {unfit}. Change the class back, give a "
        f"new field a default, or say how old data becomes new: types=[Upgrade({cls}, convert)]"
    )


def _unreadable(unfit: Unfit, kind: str, data: Any) -> BadInput:
    sentence = _sentence(unfit, kind)
    return BadInput(sentence.replace("stored data", f"{encode(data):.200}", bool(unfit.owner)))


def _refused(unfit: Unfit, kind: str, data: Any) -> BadInput:
    """For a sender, who cannot change the class, and whose data has not been stored."""
    if not unfit.owner:
        return BadInput(str(unfit))
    why = str(unfit).replace("the stored ", "the ")
    remedy = unfit.remedy or "Send only the class's fields, each of its own type"
    return BadInput(f"{encode(data):.200} does not fit the class {kind}: {why}. {remedy}")


def _kinds_in(data: Any, *, held: bool) -> Iterator[tuple[str, bool]]:
    """Each kind that tagged data names, and whether it is inside another value class."""
    if type(data) is dict:
        if data.get(TAG) in ("value", "subclass") and type(data.get("kind")) is str:
            yield data["kind"], held
            held = held or data[TAG] == "value"
        data = data.values()
    for item in data:
        if type(item) not in SCALARS:
            yield from _kinds_in(item, held=held)
