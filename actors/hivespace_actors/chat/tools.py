"""Tools: a user's functions, run as recorded work once the approval policy allows it."""

import contextlib
import inspect
import re
import typing
from collections.abc import Awaitable, Callable, Iterator
from itertools import islice
from typing import Any, Generic, TypeVar

import attrs

from hivespace import BadInput, Entry, Turn
from hivespace_actors.chat.dialects import portable
from hivespace_actors.chat.keys import without_keys
from hivespace_actors.chat.model import Offer, seconds
from hivespace_actors.chat.parameters import Parameter, parameter_of, schema_for, signature_of
from hivespace_actors.chat.schema import Schema, json_with_any_keys
from hivespace_policies.approval import ApprovalPolicy, Rule, authorize

Deps = TypeVar("Deps")

MAX_RESULT = 20_000
NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # what both APIs take


class ToolFailed(Exception):
    """The message is the tool's result, for the model to read."""


@attrs.frozen(kw_only=True)
class ToolContext(Generic[Deps]):
    """What `Chat` passes to a tool's parameter of this type. The model cannot see it or set it.

    Attributes:
        entry: The entry that the actor is answering. It is `None` in an activation from `start`,
            in a DeLM role, and for `ask` without `entry=`.
        author: Who wrote that entry, or `None` if there is no entry.
        actor: The actor's name.
        hive: The hive's name.
        deps: The hive's `deps`.
        key: An idempotency key, to hand to the service that the tool calls. It depends on the
            entry, the tool and the arguments. It is the same when the call is made again after a
            crash, on a later attempt, or after it failed or timed out. Once the call has succeeded,
            the same call gets a new key.
    """

    entry: Entry[Any] | None
    author: str | None
    actor: str
    hive: str
    deps: Deps = attrs.field(repr=False)
    key: str


@attrs.frozen
class Ready:
    """A tool of any origin. `run(turn, arguments, context)` may leave the floor.

    `read_only` is None for a tool that touches only the board, and so needs no approval. For any
    other, `run` gives a piece of work that can be gathered. `before` is the tool as journals of
    format 1 describe it, where that differs.
    """

    name: str
    description: str
    parameters: Schema
    run: Callable[[Turn, Any, Any], Awaitable[str]]
    read_only: bool | None = None
    target: str | None = None
    path: bool = False
    takes_context: bool = False
    offered: dict[str, Any] | None = None
    """The schema that the model is shown, if not that of `parameters`."""
    before: "Ready | None" = None

    @property
    def offer(self) -> Offer:
        return Offer(self.name, self.description, self.offered or self.parameters.json)

    def at(self, turn: Turn) -> "Ready":
        """The form that this turn goes by."""
        return self if self.before is None or turn.patched("chat: tool schemas") else self.before

    async def authorize(self, turn: Turn, policy: ApprovalPolicy, arguments: Any) -> None:
        """Raise `ToolFailed` unless the policy, or a person, allows this call."""
        if self.read_only is None:
            return
        asks = (r for r in policy.rules if r.verdict == "ask" and r.effect != "mutating")
        if not any(rule.verb in (None, self.name) for rule in asks):
            policy = attrs.evolve(policy, rules=(*policy.rules, Rule("allow", effect="read_only")))
        decision = await authorize(
            turn,
            policy,
            self.name,
            "*" if self.target is None else str(arguments[self.target]),
            effect="read_only" if self.read_only else "mutating",
            path=self.path,
            detail=json_with_any_keys(arguments),
        )
        if not decision:
            note = f": {decision.note}" if decision.note else ""
            raise ToolFailed(f"this call was not allowed ({decision.reason}){note}")


@attrs.frozen
class Tool:
    """A function that a model may call, with its settings.

    Attributes:
        function: The function. Its signature tells the model of the arguments.
        read_only: Whether a call may run without approval.
        name: The tool's name, by default the function's. It is the verb in approval rules.
        description: What the model is told of the tool, by default the function's docstring.
        target: The name of the argument that is the target in approval rules.
        path: Whether approval rules treat the target as a file's path.
        timeout: The seconds that one call may take.

    Raises:
        BadInput: if `timeout` is not above 0. `Chat` checks the other settings.
    """

    function: Callable[..., Any]
    read_only: bool = attrs.field(default=False, kw_only=True)
    name: str = attrs.field(default="", kw_only=True)
    description: str = attrs.field(default="", kw_only=True)
    target: str | None = attrs.field(default=None, kw_only=True)
    path: bool = attrs.field(default=False, kw_only=True)
    timeout: float = attrs.field(default=300, kw_only=True, validator=seconds)


def prepared(tool: Tool) -> Ready:
    name = tool.name or getattr(tool.function, "__name__", "")
    if not callable(tool.function) or not NAME.fullmatch(name):
        raise BadInput(
            "a tool is a function with a name of up to 64 letters, digits, _ and -, "
            f"not {name or tool.function!r:.80}; give it one with Tool(function, name=...)"
        )
    signature = signature_of(tool.function)
    contexts = [one.name for one in signature if _is_context(one.annotation)]
    given = [one for one in signature if one.name not in contexts]
    parameters = [parameter_of(one) for one in given]
    needed = [one.name for one in parameters if one.required]
    if tool.target not in needed and (tool.path or tool.target is not None):
        raise BadInput(
            f"target must name an argument of {name} that has no default "
            f"({', '.join(needed) or 'it has none'}), not {tool.target!r}"
        )
    ready = _ready(tool, name, parameters, contexts)
    if (offered := portable(ready.parameters.json)) != ready.parameters.json:
        ready = attrs.evolve(ready, offered=offered, before=ready)
    if not contexts and any(one.by_pydantic for one in parameters):
        with contextlib.suppress(BadInput):  # no journal has a tool that was refused
            plain = [parameter_of(one, fields=False) for one in given]
            return attrs.evolve(ready, before=_ready(tool, name, plain, contexts))
    return ready


def _ready(tool: Tool, name: str, parameters: list[Parameter], contexts: list[str]) -> Ready:
    def run(turn: Turn, arguments: dict[str, Any], context: object) -> Awaitable[str]:
        def call() -> Any:  # off the floor, since a default may be a new id or the time
            left_out = (one for one in parameters if one.name not in arguments)
            defaults = {one.name: one.default() for one in left_out if one.default}
            return tool.function(**defaults, **arguments, **dict.fromkeys(contexts, context))

        return as_work(turn, name, call, json_with_any_keys(arguments), tool.timeout)

    description = tool.description or inspect.getdoc(tool.function) or ""
    gate = tool.read_only, tool.target, tool.path
    return Ready(name, description, schema_for(parameters), run, *gate, bool(contexts))


def _is_context(hint: Any) -> bool:
    """Also `ToolContext[Deps]`, and `ToolContext | None`."""
    inside = typing.get_args(hint)
    if typing.get_origin(hint) is typing.Annotated or type(None) in inside:
        return any(map(_is_context, inside))
    return (typing.get_origin(hint) or hint) is ToolContext


def as_work(
    turn: Turn, name: str, call: Callable[[], Any], what: str, limit: float
) -> Awaitable[str]:
    """Run `call` off the floor. `what` stands for its arguments, so that a replay checks them."""

    async def work(what: str) -> str:
        from anyio import to_thread

        try:
            # In a list, since trio refuses a coroutine from a thread.
            (result,) = await to_thread.run_sync(lambda: [call()], abandon_on_cancel=True)
            if inspect.isawaitable(result):
                result = await result
            result = await _unrolled(result)
        except Exception as error:
            raise ToolFailed(bounded(without_keys(describe(error)))) from None
        return bounded(without_keys(_in_words(result)))

    work.__name__ = name  # the journal names work after its function
    return turn.work(work, what, timeout=limit)


def _in_words(result: Any) -> str:
    """The tool has acted by now, and a model that was told of an error would call it again."""
    if isinstance(result, bytes):
        return result.decode(errors="replace")
    try:
        return result if isinstance(result, str) else json_with_any_keys(result)
    except Exception:
        return repr(result)


async def _unrolled(result: Any) -> Any:
    """A generator's body runs only as it is read. No more items are read than could be shown."""
    from anyio import to_thread

    # A file or a cursor is an iterator too, but may be closed by now, or bound to its thread.
    if isinstance(result, Iterator) and type(result).__module__ in ("builtins", "itertools"):
        return await to_thread.run_sync(list, islice(result, MAX_RESULT), abandon_on_cancel=True)
    if not inspect.isasyncgen(result):
        return result
    items = []
    async with contextlib.aclosing(result):
        async for item in result:
            items.append(item)
            if len(items) == MAX_RESULT:
                break
    return items


def describe(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) if isinstance(error, ToolFailed) else f"{type(error).__name__}: {error}"


def bounded(text: str) -> str:
    over = len(text) - MAX_RESULT
    return text if over <= 0 else f"{text[:MAX_RESULT]}\n[{over:,} more characters are left out]"
