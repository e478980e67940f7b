"""Tools: a user's functions, run as recorded work once the approval policy allows it."""

import functools
import inspect
import re
from collections.abc import Awaitable, Callable
from typing import Any

import attrs

from hivespace import BadInput, Turn
from hivespace_actors.chat.keys import without_keys
from hivespace_actors.chat.model import Offer, seconds
from hivespace_actors.chat.schema import Schema, json_of, parameters_of
from hivespace_policies.approval import ApprovalPolicy, Rule, authorize

MAX_RESULT = 20_000
NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # what both APIs take


class ToolFailed(Exception):
    """The message is the tool's result, for the model to read."""


@attrs.frozen
class Ready:
    """A tool of any origin, for one activation. `run(turn, arguments)` may leave the floor.

    `read_only` is None for a tool that touches only the board, and so needs no approval.
    """

    name: str
    description: str
    parameters: Schema
    run: Callable[[Turn, Any], Awaitable[str]]
    read_only: bool | None = None
    target: str | None = None
    path: bool = False

    @property
    def offer(self) -> Offer:
        return Offer(self.name, self.description, self.parameters.json)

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
            detail=json_of(arguments),
        )
        if not decision:
            note = f": {decision.note}" if decision.note else ""
            raise ToolFailed(f"this call was not allowed ({decision.reason}){note}")


@attrs.frozen
class Tool:
    """A function that a model may call. Its signature and docstring describe it.

    Unless it is `read_only`, each call needs approval. In approval rules, the verb is the tool's
    name, and the target is the argument that `target` names: a path, if `path` is true.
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
    parameters = parameters_of(tool.function)
    needed = parameters.json["required"]
    if tool.target not in needed and (tool.path or tool.target is not None):
        raise BadInput(
            f"target must name an argument of {name} that has no default "
            f"({', '.join(needed) or 'it has none'}), not {tool.target!r}"
        )

    async def run(turn: Turn, arguments: dict[str, Any]) -> str:
        call = functools.partial(tool.function, **arguments)
        return await as_work(turn, name, call, json_of(arguments), tool.timeout)

    description = tool.description or inspect.getdoc(tool.function) or ""
    return Ready(name, description, parameters, run, tool.read_only, tool.target, tool.path)


async def as_work(turn: Turn, name: str, call: Callable[[], Any], what: str, limit: float) -> str:
    """Run `call` off the floor. `what` stands for its arguments, so that a replay checks them."""

    async def work(what: str) -> str:
        from anyio import to_thread

        try:
            result = await to_thread.run_sync(call, abandon_on_cancel=True)
            if inspect.isawaitable(result):
                result = await result
        except Exception as error:
            raise ToolFailed(bounded(without_keys(describe(error)))) from None
        if isinstance(result, bytes):
            result = result.decode(errors="replace")
        return bounded(without_keys(result if isinstance(result, str) else json_of(result)))

    work.__name__ = name  # the journal names work after its function
    return await turn.work(work, what, timeout=limit)


def describe(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) if isinstance(error, ToolFailed) else f"{type(error).__name__}: {error}"


def bounded(text: str) -> str:
    over = len(text) - MAX_RESULT
    return text if over <= 0 else f"{text[:MAX_RESULT]}\n[{over:,} more characters are left out]"
