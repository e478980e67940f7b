"""One actor: its options, checked, and its code."""

import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, cast

import attrs

from hivespace.board.pattern import Pattern, match, patterns_of
from hivespace.errors import BadInput
from hivespace.format.settings import Spec
from hivespace.handlers.bid import Bid
from hivespace.handlers.every import TICK, checked_every
from hivespace.handlers.outside import OPERATOR
from hivespace.handlers.view import View
from hivespace.text import one_of
from hivespace.values import limits
from hivespace.values.entry import GENERAL, Entry
from hivespace.values.functions import plain_function
from hivespace.values.kinds import Kinds

if TYPE_CHECKING:
    from concurrent.futures import Executor

Bidder = Callable[[View, Entry[Any]], float | Bid | None]  # False declines too, and True is 1


class CommonOptions(TypedDict, total=False):
    """The options that have no bearing on the type of the handler's entry."""

    name: str
    """Its name, which is unique in the team. Default: the function's or class's name."""
    desk: str
    """The desk at which it sits. Default: `general`."""
    start: bool
    """Whether to run each copy once when the hive begins, as `handler(turn)`.

    A handler that needs an entry gets `None`.
    """
    own: bool
    """Whether it observes its own posts too. Default: no."""
    bid: Bidder | None
    """A function of a view and an entry, which returns a number or a `Bid`.

    `None` or `False` declines the entry. Default: the entry's priority.
    """
    copies: int
    """How many of its activations may be in flight at once. Default: 1."""
    lease: float | None
    """The seconds that one `work` or `sleep` may take before the attempt fails. Default: none."""
    max_attempts: int
    """How many failures and lost leases make an entry fail for good. Default: 3."""
    backoff: Sequence[float] | None
    """The first and the longest wait between attempts, in seconds. Default: none.

    The wait doubles, with jitter, and holds no copy and no lease.
    """
    rate: Sequence[float] | None
    """A count and a number of seconds. At most so many activations start in any such window."""
    every: float | str | tuple[str, str] | None
    """Seconds, or a cron expression and a time zone, as in `"0 9 * * MON Europe/Berlin"`.

    Each tick runs `handler(turn)`, with attempts of its own.
    """
    executor: "Executor | str | None"
    """Where its plain work functions run. Default: the hive's `executor`."""


class ActorOptions(CommonOptions, total=False):
    """These are the keyword arguments of `Team.actor`, `Team.add` and `Hive.add`."""

    observes: Any
    """A pattern, or a list of them. The handler runs once for each matching entry."""
    claims: Any
    """A pattern, or a list of them. The handler runs holding the claim on a matching entry.

    Returning consumes the entry. If `observes` matches an open entry too, it is claimed.
    """
    batch: bool
    """Whether to observe all unseen matches in one activation, as a list. Default: no."""


@attrs.frozen(eq=False)
class Actor:
    name: str
    desk: str
    handler: Callable[..., Any]
    takes_entry: bool
    needs_entry: bool
    observes: tuple[Pattern[Any], ...]
    claims: tuple[Pattern[Any], ...]
    batch: bool
    own: bool
    bid: Bidder | None
    executor: "Executor | str | None"
    spec: Spec  # what the journal keeps

    @property
    def desks(self) -> tuple[str, ...]:
        return (GENERAL,) if self.desk == GENERAL else (self.desk, GENERAL)


def build_actor(
    source: Any, options: ActorOptions, desks: list[str], levels: list[str], kinds: Kinds
) -> Actor:
    """Check an actor's options against its team's desks and levels. `kinds` learns its classes."""
    limits.check_names(options, "an actor", ActorOptions)
    if isinstance(source, type):
        source = source()
    handler = getattr(source, "act", source)
    if not callable(handler):
        raise BadInput(f"an actor is a function or an object with `act`, not {source!r:.80}")
    default_name = getattr(source, "__name__", type(source).__name__)
    name = limits.checked_name(options.get("name", default_name), "an actor's name")
    if name == OPERATOR:
        raise BadInput(f"{name!r} is the author of outside posts; give another with name=")
    if inspect.isgeneratorfunction(handler) or inspect.isasyncgenfunction(handler):
        raise BadInput(f"{name} has a `yield`, so it would never run; use turn.post")
    desk = one_of(options.get("desk", GENERAL), desks, "desk")
    observes = _checked(options.get("observes"), desks, levels, kinds)
    claims = _checked(options.get("claims"), desks, levels, kinds)
    if any(pattern.desk not in (None, desk, GENERAL) for pattern in claims):
        raise BadInput(f"{name} sits at {desk}, and can claim only there and at general")
    batch, start = bool(options.get("batch")), bool(options.get("start"))
    if batch and claims:
        raise BadInput(f"{name}: batch= is for observers; take more with turn.claim")
    alone, with_entry = _accepts(handler, 1), _accepts(handler, 2)
    if not with_entry and (observes or claims or not alone):
        raise BadInput(f"{name} must take (turn, entry), or (turn) if it only has start= or every=")
    every = None if (given := options.get("every")) is None else checked_every(given)
    if every is not None:
        claims += (match(TICK, actor=name),)
    bid = options.get("bid")
    if bid is None:
        bid = getattr(source, "bid", None)
    spec = {
        "desk": desk,
        "copies": limits.whole(options.get("copies", 1), "copies", 1, limits.MAX_COPIES),
        "attempts": limits.whole(options.get("max_attempts", 3), "max_attempts", 1),
        "lease": limits.optional_micros(options.get("lease"), "lease"),
        "observes": list(map(repr, observes)) or None,
        "claims": list(map(repr, claims)) or None,
        "start": start or None,
        "batch": batch or None,
        "backoff": _backoff(options.get("backoff")),
        "rate": _rate(options.get("rate")),
        "every": every,
    }
    return Actor(
        name,
        desk,
        handler,
        takes_entry=with_entry,
        needs_entry=not alone,
        observes=observes,
        claims=claims,
        batch=batch,
        own=bool(options.get("own")),
        bid=None if bid is None else plain_function(bid, f"{name}'s bid"),
        executor=options.get("executor"),
        spec=cast(Spec, {key: value for key, value in spec.items() if value is not None}),
    )


def _checked(
    like: Any, desks: list[str], levels: list[str], kinds: Kinds
) -> tuple[Pattern[Any], ...]:
    patterns = () if like is None else patterns_of(like)
    for pattern in patterns:
        for cls in pattern.classes:
            kinds.learn(cls)
        one_of(pattern.desk or GENERAL, desks, "desk")
        one_of(pattern.level or levels[0], levels, "level")
    return patterns


def _backoff(given: Any) -> list[int] | None:
    if given is None:
        return None
    first, longest = (
        limits.micros(n, "backoff") for n in _pair(given, "backoff", "first, longest")
    )
    if not 0 < first <= longest:
        raise BadInput(f"backoff's first wait is over 0, and no more than its longest: {given!r}")
    return [first, longest]


def _rate(given: Any) -> list[int] | None:
    if given is None:
        return None
    count, seconds = _pair(given, "rate", "count, seconds")
    if not (window := limits.micros(seconds, "a rate's window")):
        raise BadInput(f"a rate's window is over 0 seconds, not {seconds!r}")
    return [limits.whole(count, "a rate's count", 1), window]


def _pair(given: Any, name: str, parts: str) -> Sequence[Any]:
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise BadInput(f"{name} is a pair, ({parts}), not {given!r:.80}")
    return given


def _accepts(handler: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(handler).bind(*range(count))
    except TypeError:
        return False
    return True
