"""Patterns: which entries an actor, a read or a fold means."""

import enum
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar, overload

import attrs

from hivespace.errors import BadInput
from hivespace.values.approval import Proposal, kind_of
from hivespace.values.classes import field_names, is_frozen_class, is_value_class, parts
from hivespace.values.entry import Entry
from hivespace.values.functions import plain_function
from hivespace.values.kinds import Raw
from hivespace.values.limits import SCALARS

T = TypeVar("T")
if TYPE_CHECKING:
    from typing_extensions import TypeVar as TypeVarWithDefault

    # The value that a pattern matches. A tuple pattern names no class, and so gets the default.
    V = TypeVarWithDefault("V", default=tuple[Any, ...])
else:
    V = TypeVar("V")
ARITY = -1  # stands for a tuple's length among the positions that a pattern fixes
Field = str | int
# What an index is over: fields, and the classes that were sure to be known when it was built. A
# value of any other class may be filed as `Raw`, so patterns share an index only if both agree.
Shape = tuple[tuple[Field, ...], tuple[type, ...]] | tuple[()]


class _Any:
    def __repr__(self) -> str:
        return "ANY"


ANY: Any = _Any()
"""Matches any entry, or any one place in a tuple or field in `match`."""


@attrs.frozen(repr=False)
class Pattern(Generic[T]):
    """A pattern says which entries are wanted. `match` makes one.

    Wherever a pattern is taken, these will do as well:

    - A class matches the values of exactly that class, and of no subclass.
    - A tuple such as `("fork", int, ANY)` matches the tuples of that length, by value or by type.
    - `ANY` matches every entry.
    - A list matches what any of its patterns match.
    """

    classes: tuple[type, ...]
    kind: str | None
    names: tuple[Field, ...] = ()
    values: tuple[Any, ...] = ()
    tests: tuple[tuple[Field, Any], ...] = ()
    desk: str | None = None
    level: str | None = None
    checks: tuple[Callable[[Any], object], ...] = ()
    shape: Shape = attrs.field(init=False, eq=False)

    @shape.default
    def _shape(self) -> Shape:
        return (self.names, self.classes) if self.names else ()

    def at(self, *, desk: str | None = None, level: str | None = None) -> "Pattern[T]":
        """Returns a pattern for only those matches that are on this desk, or at this level."""
        return attrs.evolve(self, desk=desk or self.desk, level=level or self.level)

    def where(self, check: Callable[[T], object]) -> "Pattern[T]":
        """Returns a pattern for only those matches whose value passes `check`.

        The function must be pure. No index helps, so it is called for each candidate.

        Raises:
            BadInput: if `check` is not a plain function.
        """
        return attrs.evolve(self, checks=(*self.checks, plain_function(check, "where")))

    def __repr__(self) -> str:
        # The journal keeps this text, so it shows nothing that varies between processes.
        fixed = {name: repr(value) for name, value in zip(self.names, self.values, strict=True)}
        fixed |= {name: getattr(want, "__name__", "...") for name, want in self.tests}
        if ARITY in fixed:
            text = f"({', '.join(fixed.get(i, 'ANY') for i in range(int(fixed[ARITY])))})"
        else:
            fields = ", ".join(f"{name}={value}" for name, value in fixed.items())
            text = (self.kind or "ANY") + (f"({fields})" if fields else "")
        place = "/".join(part for part in (self.desk, self.level) if part)
        return text + (f" at {place}" if place else "") + " where ..." * bool(self.checks)


Like: TypeAlias = type[T] | Pattern[T] | tuple[Any, ...]
EVERYTHING: Pattern[Any] = Pattern((), None)


def kind_named_by(text: str) -> str:
    """The kind in a pattern's `repr`, which is all that a journal has of it. It may be `ANY`."""
    return re.split(r"[( ]", text, maxsplit=1)[0] or "tuple"


@overload
def match(cls: str, /, **fields: Any) -> Pattern[Any]: ...
@overload
def match(cls: Like[V], /, **fields: Any) -> Pattern[V]: ...
def match(cls: Like[Any] | str, /, **fields: Any) -> Pattern[Any]:
    """Returns a pattern for the entries of exactly this class whose fields have these values.

    The fields are looked up in an index. A reader that lacks the class gives its name instead, and
    the fields as they are stored in JSON.

    Raises:
        BadInput: if the class cannot be a value, or has no such field.
    """
    if isinstance(cls, str):
        for name, want in fields.items():
            if not (want is ANY or isinstance(want, type) or type(want) in (*SCALARS, list, dict)):
                raise BadInput(
                    f"match({cls!r}) compares stored JSON, which {name}={want!r:.80} is not; "
                    "give the class in place of its name"
                )
        return with_fields(None, cls, sorted(fields.items()))
    if not fields:
        return pattern_of(cls)
    if not isinstance(cls, type):
        raise BadInput(f"match needs a class to go with field names, not {cls!r}")
    real = field_names(cls) or ()
    for name in fields:
        if name not in real:
            raise BadInput(
                f"{cls.__name__} has no field {name!r}; its fields are: {', '.join(real) or 'none'}"
            )
    return with_fields(cls, kind_of(cls), sorted(fields.items()))


def with_fields(cls: type | None, kind: str, wanted: Sequence[tuple[Field, Any]]) -> Pattern[Any]:
    exact = [(name, want) for name, want in wanted if _indexable(want)]
    tests = [(name, want) for name, want in wanted if not _indexable(want) and want is not ANY]
    names, values = tuple(n for n, _ in exact), tuple(v for _, v in exact)
    classes: tuple[type, ...] = () if cls is None else (cls,)
    if cls is tuple or cls is Proposal:  # what they hold has no declared class, so it has a kind
        classes += tuple(dict.fromkeys(c for _, want in wanted for c in _classes_in(want)))
    return Pattern(classes, kind, names, values, tuple(tests))


def _classes_in(want: Any) -> Iterator[type]:
    if type(want) in (tuple, list):
        for item in want:
            yield from _classes_in(item)
    elif type(want) not in SCALARS:
        cls = want if isinstance(want, type) else type(want)
        if cls is not Raw and is_value_class(cls):
            yield cls


def _indexable(want: Any) -> bool:
    """Hashable, and with a repr that is the same in every process."""
    if type(want) in SCALARS or isinstance(want, enum.Enum):
        return True
    return (type(want) is tuple or is_frozen_class(type(want))) and all(
        map(_indexable, parts(want) or ())
    )


def pattern_of(like: Any) -> Pattern[Any]:
    if type(like) is Pattern:
        return like
    if like is ANY:
        return EVERYTHING
    if isinstance(like, type):
        return _of_class(like)
    if type(like) is tuple:
        return with_fields(tuple, "tuple", [(ARITY, len(like)), *enumerate(like)])
    raise BadInput(
        f"a pattern is a class, match(...), a tuple or ANY, not {like!r:.80}; "
        "`claims=`, `observes=` and `observe` take a list for any of several"
    )


_of_class: Callable[[type], Pattern[Any]] = functools.lru_cache(maxsize=1024)(
    lambda cls: Pattern((cls,), kind_of(cls))
)


def patterns_of(like: Any) -> tuple[Pattern[Any], ...]:
    """One pattern, or a list that means any of several."""
    return tuple(map(pattern_of, like)) if type(like) is list else (pattern_of(like),)


_UNINDEXED = object()


def _field_of(entry: Entry[Any], name: Field, classes: tuple[type, ...]) -> Any:
    value = entry._packed.peek() if classes else entry._packed.plain
    if not isinstance(name, str):
        return len(value) if name == ARITY else value[name] if name < len(value) else _UNINDEXED
    if classes:
        if type(value) is not Raw:
            return getattr(value, name, _UNINDEXED)
        value = value.data  # it does not fit its class
    return value.get(name, _UNINDEXED) if type(value) is dict else _UNINDEXED


def index_key(entry: Entry[Any], shape: Shape) -> tuple[Any, ...]:
    """What the entry is filed under in an index of this shape."""
    if not shape:
        return ()
    names, classes = shape
    key: tuple[Any, ...]
    if len(names) == 1:  # the usual case, spared a comprehension
        key = (_field_of(entry, names[0], classes),)
    else:
        key = tuple([_field_of(entry, name, classes) for name in names])
    try:
        hash(key)
    except TypeError:
        return (_UNINDEXED,)  # it holds something mutable, and an indexed pattern never does
    return key


def passes(pattern: Pattern[Any], entry: Entry[Any]) -> bool:
    """The part of a match that no index has answered."""
    for name, want in pattern.tests:
        got = _field_of(entry, name, pattern.classes)
        if not (type(got) is want if isinstance(want, type) else got == want):
            return False
    return all(check(entry.value) for check in pattern.checks)


def matches(pattern: Pattern[Any], entry: Entry[Any], desks: Sequence[str] | None) -> bool:
    """Whether the entry matches, for a reader whose patterns cover `desks` (None: all)."""
    if pattern.desk is not None:
        desks = (pattern.desk,)
    return (
        pattern.kind in (None, entry.kind)
        and (desks is None or entry.desk in desks)
        and pattern.level in (None, entry.level)
        and index_key(entry, pattern.shape) == pattern.values
        and passes(pattern, entry)
    )
