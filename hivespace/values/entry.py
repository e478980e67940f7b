"""An entry: one immutable value on the board, and where it came from."""

from typing import Any, Generic, TypeVar

import attrs

from hivespace.values.kinds import Kinds, Packed

T_co = TypeVar("T_co", covariant=True)
GENERAL = "general"


@attrs.frozen(repr=False, weakref_slot=False)
class Entry(Generic[T_co]):
    """An entry is one value on the board.

    `seq` is its number, by which other entries name it. Wherever an entry is taken, its number will
    do. `author` is the actor or the person who posted it. `desk`, `level`, `cites`, `after`,
    `parent`, `audience`, `credibility`, `priority`, `key` and `supersedes` are as in `PostOptions`.
    """

    seq: int
    desk: str
    level: str
    author: str
    _packed: Packed
    _micros: int
    cites: tuple[int, ...] = ()
    after: tuple[int, ...] = ()
    parent: int | None = None
    audience: tuple[str, ...] | None = None
    credibility: float = 1.0
    priority: float = 0
    key: str | None = None
    supersedes: int | None = None

    @property
    def value(self) -> T_co:
        """The value itself. If it can be mutated, every read returns a fresh copy."""
        packed = self._packed
        return packed._value if packed._shared else packed.read()  # type: ignore[no-any-return]

    @property
    def kind(self) -> str:
        """The name of the value's class."""
        return self._packed.kind

    @property
    def time(self) -> float:
        """When it was posted, in seconds on the hive's clock."""
        return self._micros / 1e6

    def __repr__(self) -> str:
        value = self._packed.peek()
        return f"<Entry {self.seq} {self.desk}/{self.level} by {self.author}: {value!r:.200}>"


class _Unfrozen(Generic[T_co]):
    """Laid out as an entry is. Filling this in takes a fraction of what a frozen class does."""

    __slots__ = tuple(attrs.fields_dict(Entry))


def plain_entry(
    seq: int,
    desk: str,
    level: str,
    author: str,
    packed: Packed,
    micros: int,
    cites: tuple[int, ...],
) -> Entry[Any]:
    """An entry whose options are all at their defaults, as most are."""
    e: Any = _Unfrozen()
    e.seq, e.desk, e.level = seq, desk, level
    e.author, e._packed, e._micros = author, packed, micros
    e.cites, e.after, e.credibility = cites, (), 1.0
    e.parent = e.audience = e.key = e.supersedes = None
    e.priority, e.__class__ = 0, Entry
    return e  # type: ignore[no-any-return]


def readable(entry: Entry[Any], reader: str) -> bool:
    return entry.audience is None or reader == entry.author or reader in entry.audience


def entry_from(
    kinds: Kinds,
    micros: int,
    seq: int,
    desk: str,
    level: str,
    author: str,
    kind: str,
    data: Any,
    cites: list[int],
    extra: dict[str, Any] | None = None,
) -> Entry[Any]:
    """The entry that a `post` change describes. `extra` holds what is not at its default."""
    packed = Packed(kinds, kinds.current(kind), data)
    if not extra:
        return plain_entry(seq, desk, level, author, packed, micros, tuple(cites))
    fields: dict[str, Any] = {k: tuple(v) if type(v) is list else v for k, v in extra.items()}
    return Entry(seq, desk, level, author, packed, micros, tuple(cites), **fields)


def entry_data(entry: Entry[Any]) -> dict[str, Any]:
    """The entry as plain JSON data, for other programs."""
    fields = {f.name: getattr(entry, f.name) for f in attrs.fields(Entry) if f.name[0] != "_"}
    return {**fields, "time": entry.time, "kind": entry.kind, "data": entry._packed.plain}
