"""A plan: a team's desks, actors and policies, as code. It holds no run state."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol, TypeAlias, TypeVar, Unpack, overload

from hivespace.board.pattern import Like, V
from hivespace.errors import BadInput
from hivespace.handlers.actor import Actor, ActorOptions, CommonOptions, build_actor
from hivespace.handlers.outside import Setup
from hivespace.handlers.policy import Policy
from hivespace.handlers.turn import Turn
from hivespace.text import one_of
from hivespace.values import limits
from hivespace.values.classes import classes_near
from hivespace.values.entry import GENERAL, Entry
from hivespace.values.functions import plain_function
from hivespace.values.kinds import Kinds
from hivespace.values.upgrade import Types, Upgrade

H = TypeVar("H")
R = TypeVar("R")
T_co = TypeVar("T_co", covariant=True)
S = TypeVar("S", bound=Callable[[Setup], object])
Handler: TypeAlias = Callable[[Turn[Any], Entry[T_co]], R]


class _Acting(Protocol):
    def act(self, *args: Any, **kwargs: Any) -> object: ...


A = TypeVar("A", bound=_Acting | type[_Acting])


class Decorator(Protocol[T_co]):
    """What `team.actor` gives for one pattern, so that a type checker sees a wrong handler."""

    @overload
    def __call__(self, handler: A, /) -> A: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, handler: Handler[T_co, R], /) -> Handler[Any, R]: ...


class Plan:
    def __init__(
        self,
        desks: Iterable[str] = (),
        levels: Iterable[str] = (),
        *,
        types: Types = (),
        policies: Mapping[str, Policy] | None = None,
        max_hops: int = 8,
    ) -> None:
        named = _names(desks, "desk")
        self._desks = [GENERAL, *(desk for desk in named if desk != GENERAL)]
        self._levels = _names(levels, "level") or ["base"]
        self._max_hops = limits.whole(max_hops, "max_hops", 0, 100)
        self._kinds = Kinds(types)
        self._actors: dict[str, Actor] = {}
        self._policies: dict[str, Policy] = {}
        self._setups: list[Callable[[Setup], object]] = []
        for desk, policy in (policies or {}).items():
            self.policy(desk, policy)

    @overload
    def actor(self, handler: H, /) -> H: ...
    @overload
    def actor(self, /, *, claims: Like[V], **options: Unpack[CommonOptions]) -> Decorator[V]: ...
    @overload
    def actor(self, /, *, observes: Like[V], **options: Unpack[CommonOptions]) -> Decorator[V]: ...
    @overload
    def actor(self, /, **options: Unpack[ActorOptions]) -> Callable[[H], H]: ...
    def actor(self, handler: Any = None, /, **options: Any) -> Any:
        """Adds the function or class that it decorates as an actor, as `add` does.

        Write `@team.actor(claims=Task)`, with any of `ActorOptions`.

        Raises:
            BadInput: as `add` does.
        """
        if handler is not None:
            return self.add(handler, **options)
        return lambda handler: self.add(handler, **options)

    def add(self, handler: H, **options: Unpack[ActorOptions]) -> H:
        """Adds an actor, and returns `handler` unchanged.

        The handler is a function, async or plain, that takes a `Turn` and the entry that woke it.
        It may also be an object with such a method `act`, and perhaps a method `bid`.

        Raises:
            BadInput: if the name is taken, or an option cannot be used.
        """
        actor = self._build(handler, options, self._kinds)
        if actor.name in self._actors and not _redefines(actor, self._actors[actor.name]):
            raise BadInput(f"two actors are named {actor.name!r}; give one another with name=")
        self._actors[actor.name] = actor
        return handler

    def policy(self, desk: str, policy: Policy) -> None:
        """Lets `policy` decide who gets the floor at this desk.

        Raises:
            BadInput: if there is no such desk, or the policy has no plain method `decide`.
        """
        if isinstance(policy, type) or not callable(getattr(policy, "decide", None)):
            raise BadInput(f"a policy is an object with decide(view, bids, state), not {policy!r}")
        plain_function(policy.decide, "a policy's decide")
        self._policies[one_of(desk, self._desks, "desk")] = policy

    def setup(self, function: S) -> S:
        """Adds the function that it decorates, which posts the team's input when a journal is new.

        The function is called once, with a `Setup`.
        """
        self._setups.append(function)
        return function

    def types(self, *classes: type | Upgrade) -> None:
        """Names value classes that no pattern names, so that a reopened journal can build them.

        Give an `Upgrade` in place of a class that has changed.

        Raises:
            BadInput: if a class cannot be a value, or another class has the same name.
        """
        for cls in classes:
            self._kinds.learn(cls)

    def _code(self) -> list[Callable[..., Any]]:
        code = [fn for actor in self._actors.values() for fn in (actor.handler, actor.bid) if fn]
        code += [policy.decide for policy in self._policies.values()]
        return list({id(fn): fn for fn in code}.values())

    def _classes_near(self) -> dict[str, type]:
        """The user's own value classes that the team's code can see, by name."""
        found: dict[str, type] = {}
        for fn in self._code():
            found |= classes_near(fn)
        return {kind: c for kind, c in found.items() if not c.__module__.startswith("hivespace")}

    def _classes_imported(self) -> dict[str, type]:
        """The value classes of policies and actors that the user's own code can see, by name."""
        own = (
            fn
            for fn in self._code()
            if not str(getattr(fn, "__module__", "")).startswith("hivespace")
        )
        near = (pair for fn in own for pair in classes_near(fn).items())
        return {kind: c for kind, c in near if c.__module__.startswith("hivespace_")}

    def _build(self, source: Any, options: ActorOptions, kinds: Kinds) -> Actor:
        return build_actor(source, options, self._desks, self._levels, kinds)


def _names(names: Iterable[str], what: str) -> list[str]:
    if isinstance(names, str):
        raise BadInput(f"{what}s is a list of names, such as [{names!r}]")
    found: dict[str, None] = {}
    for name in names:
        if (name := limits.checked_name(name, f"a {what}")) in found:
            raise BadInput(f"the {what} {name!r} is listed twice")
        found[name] = None
    return list(found)


def _redefines(new: Actor, old: Actor) -> bool:
    """Whether it is the same definition compiled again, as when a notebook's cell is run again."""
    codes = [getattr(actor.handler, "__code__", None) for actor in (new, old)]
    homes = [getattr(actor.handler, "__globals__", None) for actor in (new, old)]
    if codes[0] is None or codes[1] is None or codes[0] is codes[1] or homes[0] is not homes[1]:
        return False
    same_name = codes[0].co_qualname == codes[1].co_qualname and "<" not in codes[0].co_qualname
    # Two definitions in one file on disk are a slip, not a cell that was run twice.
    twins = codes[0].co_filename == codes[1].co_filename and (
        codes[0].co_firstlineno != codes[1].co_firstlineno
    )
    return same_name and not (twins and "__file__" in (homes[0] or {}))
