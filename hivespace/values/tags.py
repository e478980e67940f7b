"""Data that describes itself, for what has no declared type: a result, a cue, a tuple's items."""

import collections
import enum
import functools
import numbers
import types
import warnings
from collections.abc import Callable
from typing import Any

from hivespace.errors import BadInput
from hivespace.values import arrays, subclasses
from hivespace.values.approval import PROPOSAL, Proposal
from hivespace.values.atoms import BY_CLASS, tag_atom, untag_atom
from hivespace.values.canonical import encode
from hivespace.values.classes import (
    CACHED_CLASSES,
    is_model,
    is_named_tuple,
    is_value_class,
    name_of,
)
from hivespace.values.compare import identical
from hivespace.values.context import ORDER, PLAIN, TAG, Codec, Context, Raw, Unfit, shown
from hivespace.values.defaults import varying_fields
from hivespace.values.fields import finite
from hivespace.values.limits import SCALARS, check_shape, checked_name
from hivespace.values.models import Model
from hivespace.values.nearby import held_by
from hivespace.values.ordering import Orders, orders_from, unsorted
from hivespace.values.plain import data_of_raw, raw_from
from hivespace.values.records import Member, Record
from hivespace.values.registry import Registry
from hivespace.values.secret import check_attribute, check_not_secret
from hivespace.values.upgrading import converted

_MAPPINGS: dict[type, str] = {
    dict: "dict",
    collections.OrderedDict: "ordereddict",
    collections.Counter: "counter",
    collections.defaultdict: "defaultdict",
    types.MappingProxyType: "mappingproxy",
}
_FACTORIES: dict[str, Any] = {
    cls.__name__: cls
    for cls in (
        list,
        set,
        dict,
        tuple,
        int,
        float,
        str,
        bool,
        collections.Counter,
        collections.deque,
    )
}
_CONTAINERS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "dict": dict,
    "ordereddict": collections.OrderedDict,
    "counter": lambda pairs: collections.Counter(dict(pairs)),
    "mappingproxy": lambda pairs: types.MappingProxyType(dict(pairs)),
}
_UNCHECKED = SCALARS - {float}


def _codec(cls: type, arguments: tuple[Any, ...] = ()) -> Codec:
    if issubclass(cls, enum.Enum):
        return Member(cls)
    return Model(cls) if is_model(cls) else Record(cls, arguments)


codec_of = functools.lru_cache(CACHED_CLASSES)(_codec)


@functools.lru_cache(CACHED_CLASSES)
def _leads_to(owner: type, cls: type) -> bool:
    return held_by(owner, cls.__name__) is cls


class Unfound(Exception):
    """A field holds a named tuple whose class no reader would find, such as a query's row."""


class Tagger(Context):
    """Writes or reads one value, with the classes that a hive knows."""

    writing = False
    by_handler = False
    wary = False
    """Whether to raise `Unfound`, and not write a kind that would read as `Raw`."""
    _in_attributes = False

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self.orders = {}
        self._rows: dict[str, tuple[str, ...]] = {}

    def upgrades(self) -> bool:
        return bool(self._registry.converts)

    def write_as(self, cls: type, arguments: tuple[Any, ...], value: Any) -> Any:
        if varying := varying_fields(cls):
            defaults = self._registry.defaults
            (defaults.check if self.by_handler else defaults.note)(value, varying)
        outer, self.owner, self.writing = self.owner, self.owner or cls, True
        around, self.orders = self.orders, {}
        try:
            data = codec_of(cls, arguments).write(value, self)
            if self.orders and type(data) is dict and (listed := unsorted(self.orders)):
                return {ORDER: listed, **data}
            return data
        finally:
            self.owner, self.orders = outer, around

    def read_as(self, cls: type, arguments: tuple[Any, ...], data: Any) -> Any:
        read, convert = codec_of(cls, arguments).read, self._registry.converts.get(cls.__name__)
        outer, self.owner = self.owner, self.owner or cls
        around, self.orders = self.orders, {}
        try:
            if type(data) is dict and ORDER in data:
                data = dict(data)
                self.orders = _orders(data.pop(ORDER))
            if convert is None or self.writing:
                value = read(data, self)
            else:
                before, self.exacting = self.exacting, True
                try:
                    value = self.strictly(read, data)
                except Unfit:
                    value = read(converted(cls, convert, data, self), self)
                finally:
                    self.exacting = before
        finally:
            self.owner, self.orders = outer, around
        if not self.writing and (varying := varying_fields(cls)):
            self._registry.defaults.note(value, varying)
        return value

    def tag(self, value: Any) -> Any:
        cls = type(value)
        if cls in SCALARS:
            return finite(value) if cls is float else value
        if cls is list:
            return self.tag_each(value)
        if cls is dict and TAG not in value and all(type(key) is str for key in value):
            if list(value) == sorted(value):  # else the encoder would lose the order
                return dict(zip(value, self.tag_each(value.values()), strict=True))
        if cls is tuple:
            return {TAG: "tuple", "data": self.tag_each(value)}
        if cls is set or cls is frozenset:
            return {TAG: cls.__name__, "data": sorted(self.tag_each(value), key=encode)}
        if cls is dict:
            return self._tag_mapping(value)
        if cls is Raw:
            kind = checked_name(value.kind, "a kind")
            return {TAG: "value", "data": data_of_raw(value), "kind": kind}
        if is_value_class(cls) and cls is not Proposal:
            kind = self._name(cls)
            return {TAG: "value", "data": self.data_of(value), "kind": kind}
        return self._tag_rare(value)

    def tag_each(self, items: Any) -> list[Any]:
        return [item if type(item) in _UNCHECKED else self.tag(item) for item in items]

    def data_of(self, value: Any) -> Any:
        """The data of an entry's value."""
        cls = type(value)
        if cls is tuple:
            return self.tag_each(value)
        return value if cls is str else self.write_as(cls, (), value)

    def _tag_mapping(self, value: Any) -> dict[str, Any]:
        tagged = {TAG: _MAPPINGS[type(value)], "data": list(map(self.tag_each, value.items()))}
        if (factory := getattr(value, "default_factory", None)) is None:
            return tagged
        if _FACTORIES.get(name := getattr(factory, "__name__", "")) is not factory:
            raise Unfit(
                "a defaultdict cannot be stored with a function of its own",
                f"Use dict(...) of it, or one of these as its factory: {', '.join(_FACTORIES)}",
            )
        return tagged | {"factory": name}

    def _tag_rare(self, value: Any) -> Any:
        cls = type(value)
        if atom := BY_CLASS.get(cls):
            return tag_atom(atom, value)
        if cls in _MAPPINGS:
            return self._tag_mapping(value)
        if cls is collections.deque:
            return {TAG: "deque", "data": self.tag_each(value), "maxlen": value.maxlen}
        if arrays.is_numpy(value):
            if self.owner is None and arrays.is_number(value):
                return self.tag(value.item())
            return arrays.tag_numpy(value)
        check_not_secret(value)
        if base := subclasses.base_of(cls):
            return self._tag_subclass(value, base)
        if isinstance(value, numbers.Real) and self.owner is None:
            number = int(value) if isinstance(value, numbers.Integral) else float(value)
            if number == value:
                return self.tag(number)
        raise Unfit(
            f"{name_of(cls)} has no JSON form",
            "Use scalars, lists, dicts and value classes, or keep it in a file and pass the path",
        )

    def _tag_subclass(self, value: Any, base: type) -> Any:
        cls = type(value)
        try:
            plain, attributes = subclasses.taken_apart(value, base)
            whole = identical(value, subclasses.put_together(cls, plain, attributes))
        except Exception:
            whole = False
        if not whole:
            raise Unfit(
                f"this {name_of(cls)} would not come back equal",
                f"Use a plain {base.__name__}, or a value class",
            )
        tagged = {TAG: "subclass", "data": self.tag(plain), "kind": cls.__name__}
        if attributes and self._in_attributes:
            raise Unfit(f"they lead to another {name_of(cls)}, and perhaps back")
        outer, self._in_attributes = self._in_attributes, True
        try:
            check_shape(attributes)
            for name, item in attributes.items():
                check_attribute(name, item)
            tagged |= {"attributes": self.tag(attributes)} if attributes else {}
        except (Unfit, BadInput) as why:
            # Such as a parser's string that points into its document. Its text is what was meant.
            warnings.warn(
                f"a {name_of(cls)} comes back as a plain {base.__name__}, since its attributes "
                f"cannot be stored ({why}). To say that this is meant, use {base.__name__}(...)",
                RuntimeWarning,
                stacklevel=1,
            )
            return tagged["data"]
        finally:
            self._in_attributes = outer
        self._name(cls)
        return tagged

    def _name(self, cls: type) -> str:
        registry = self._registry
        if is_named_tuple(cls):
            self._check_row(cls)
        new = cls.__name__ not in registry.classes
        kind = registry.meet(cls)
        if new and self.owner and kind in registry.unnamed and held_by(self.owner, kind) is not cls:
            warn_unnamed(kind, f"a {self.owner.__name__} holds")
        return kind

    def _check_row(self, cls: Any) -> None:
        """Named tuples are often made on the spot, as for each query, and all under one name."""
        name, registry = cls.__name__, self._registry
        listed = registry.classes.get(name) is cls and name not in registry.unnamed
        if self.wary and self.owner and not listed and not _leads_to(self.owner, cls):
            raise Unfound(
                f"a new process would not find the named tuple {name}. Use tuple(...) of it, "
                f"or add it to the team: Team(types=[{name}])"
            )
        if self._rows.setdefault(name, cls._fields) != cls._fields:
            raise Unfit(f"two named tuples are called {name}", "Rename one, or use tuple(...)")

    def untag(self, data: Any) -> Any:
        if type(data) is list:
            return [item if type(item) in SCALARS else self.untag(item) for item in data]
        if type(data) is not dict:
            return data
        if (tag := data.get(TAG)) is None:
            return {k: v if type(v) in SCALARS else self.untag(v) for k, v in data.items()}
        try:
            return self._untag(tag, data)
        except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError) as error:
            if isinstance(error, BadInput):
                raise
            raise Unfit(f"the stored {shown(data)} cannot be read ({error!r:.200})") from error

    def _untag(self, tag: str, tagged: dict[str, Any]) -> Any:
        if tag == "value":
            return self.value_of(tagged["kind"], tagged["data"])
        if tag == PLAIN:
            return self.untag(tagged["data"])
        if tag in _CONTAINERS:
            return _CONTAINERS[tag](self.untag(tagged["data"]))
        if tag == "defaultdict":
            factory = _FACTORIES[tagged["factory"]] if "factory" in tagged else None
            return collections.defaultdict(factory, self.untag(tagged["data"]))
        if tag == "deque":
            return collections.deque(self.untag(tagged["data"]), tagged["maxlen"])
        if tag == "numpy":
            return arrays.untag_numpy(tagged)
        if tag == "subclass":
            cls, plain = self._find(tagged["kind"]), self.untag(tagged["data"])
            if cls is None or subclasses.base_of(cls) is None:
                return plain
            return subclasses.put_together(cls, plain, self.untag(tagged.get("attributes", {})))
        return untag_atom(tagged)

    def value_of(self, kind: str, data: Any) -> Any:
        """An entry's value, from its kind and data."""
        cls = self._registry.classes.get(kind) or self._find(kind)
        if cls is None:
            return raw_from(kind, data)
        if cls is str and type(data) is str:
            return data
        if cls is tuple and type(data) is list:
            return tuple(self.untag(data))
        if kind == PROPOSAL and type(data) is dict:
            if data.keys() == {"kind", "data"} and type(data["kind"]) is str:
                return Proposal(self.value_of(data["kind"], data["data"]))
        elif is_value_class(cls):
            return self.read_as(cls, (), data)
        raise Unfit(f"{encode(data):.200} is not a {kind}")

    def _find(self, kind: str) -> type | None:
        registry = self._registry
        cls = registry.classes.get(kind := registry.current(kind))
        if cls is None and self.owner and (kind, self.owner) not in registry.sought:
            if cls := held_by(self.owner, kind):
                registry.meet(cls)
            else:
                registry.sought.add((kind, self.owner))
        self.lacking |= cls is None
        return cls


def _orders(listed: Any) -> Orders:
    try:
        return orders_from(listed)
    except TypeError:
        raise Unfit(f"the stored {shown(listed)} is no list of orders of keys") from None


def warn_unnamed(kind: str, holder: str) -> None:
    warnings.warn(
        f"{holder} a {kind}, and a new process would not find that class, so this run might not "
        f"resume. Add it to the team: Team(types=[{kind}])",
        RuntimeWarning,
        stacklevel=1,
    )
