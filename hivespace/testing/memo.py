"""Results of work, kept by function and arguments, so that a paid model is asked only once."""

import contextlib
import functools
import types
from collections.abc import Hashable
from operator import attrgetter
from typing import Any

import attrs

from hivespace.errors import BadInput
from hivespace.handlers.waitable import Call
from hivespace.values.canonical import encode
from hivespace.values.entry import Entry
from hivespace.values.error_info import ErrorInfo
from hivespace.values.kinds import Kinds

_DEEPEST = 4
# All but its time, which differs in nearly every schedule.
_ABOUT_AN_ENTRY = attrgetter("kind", *(n for n in attrs.fields_dict(Entry) if n[0] != "_"))


class Memo:
    def __init__(self, deps: Any) -> None:
        self.results: dict[Hashable, tuple[Any, ErrorInfo | None]] = {}
        self._deps = deps
        self._kept: dict[int, object] = {}  # an id stands for an object only while it lives

    def key(self, call: Call, handler: str) -> Hashable:
        """`handler` is the qualified name of the function that made the call."""
        return tuple([self._mark(part, handler, 0) for part in (call.fn, *call.args)])

    def _mark(self, thing: Any, handler: str, depth: int) -> Hashable:
        """Data by its value, and anything else by its identity."""
        if type(thing) in (str, int):
            return thing  # type: ignore[no-any-return]
        if isinstance(thing, Entry):
            return _ABOUT_AN_ENTRY(thing), encode(thing._packed.data)
        if depth < _DEEPEST and (parts := _parts(thing, handler)) is not None:
            return tuple([self._mark(part, handler, depth + 1) for part in parts])
        if thing is not self._deps and not callable(thing):
            with contextlib.suppress(BadInput):
                return "data", encode(Kinds().tag(thing))
        self._kept[id(thing)] = thing
        return "id", id(thing)


def _parts(thing: Any, handler: str) -> list[Any] | None:
    """What makes up a callable that is built anew for each call."""
    if isinstance(thing, functools.partial):
        return [thing.func, *thing.args, *(p for pair in thing.keywords.items() for p in pair)]
    if isinstance(thing, types.MethodType):
        return [thing.__func__, thing.__self__]
    if isinstance(thing, types.BuiltinMethodType) and not isinstance(
        thing.__self__, types.ModuleType
    ):
        return [thing.__name__, thing.__self__]
    if isinstance(thing, types.FunctionType) and thing.__qualname__.startswith(handler + ".<"):
        cells = [getattr(cell, "cell_contents", None) for cell in thing.__closure__ or ()]
        defaults = [*(thing.__defaults__ or ()), *(thing.__kwdefaults__ or {}).values()]
        return [thing.__code__, *defaults, *cells]
    return None
