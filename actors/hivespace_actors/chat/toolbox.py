"""The calls of one reply: checked, approved and run, and their results put in words."""

import contextlib
import json
from collections import Counter
from collections.abc import Sequence
from contextvars import ContextVar
from itertools import groupby
from typing import Any

import attrs

from hivespace import BadInput, Entry, Refused, Turn, WorkFailed
from hivespace_actors.chat.model import Offer, Said, ToolCall
from hivespace_actors.chat.schema import Misfit, json_with_any_keys, value_in
from hivespace_actors.chat.tools import Ready, ToolContext, ToolFailed
from hivespace_policies.approval import ApprovalPolicy
from hivespace_policies.conversation import Row

MAX_CALLS_AT_ONCE = 32
_FOR_THE_MODEL = (ToolFailed, Misfit, BadInput, Refused, WorkFailed, TimeoutError)

# How often each call has succeeded. A handler has a context of its own, so this covers one
# activation, however many exchanges it has.
_done: ContextVar[tuple[Turn, Counter[str]]] = ContextVar("hivespace_tool_calls")


@attrs.frozen
class _Allowed:
    """A call that may run. `what` is the same for the same call, however the model spelled it."""

    tool: Ready
    arguments: Any
    what: str


@attrs.define
class Toolbox:
    turn: Turn
    tools: dict[str, Ready]
    approval: ApprovalPolicy
    about: Entry[Any] | Row | None
    acted: bool = False

    def offers(self) -> tuple[Offer, ...]:
        return tuple(tool.at(self.turn).offer for tool in self.tools.values())

    def exact(self) -> bool:
        """Whether numbers are read as written. Older journals have read them as floats."""
        return self.turn.patched("chat: exact numbers")

    def by_type(self) -> bool:
        """Whether keys, unions, limits and strict models are read as their types say."""
        return self.turn.patched("chat: declared types")

    async def use(self, calls: Sequence[ToolCall]) -> list[Said]:
        """Calls run in order, but read-only ones that stand next to each other run together."""
        results: list[str | Exception] = []
        for reads, group in groupby(calls[:MAX_CALLS_AT_ONCE], self._reads):
            run = list(group)
            if reads and len(run) > 1 and self.turn.patched("chat: reads together"):
                results += await self._together(run)
            else:
                results += [await self._alone(call) for call in run]
        too_many = ToolFailed(f"one reply may make at most {MAX_CALLS_AT_ONCE} calls")
        results += [too_many] * (len(calls) - len(results))
        return list(map(_said, calls, results))

    def _reads(self, call: ToolCall) -> bool:
        return call.name in self.tools and bool(self.tools[call.name].read_only)

    async def _alone(self, call: ToolCall) -> str | Exception:
        try:
            allowed = await self._allow(call)
            self.acted |= allowed.tool.read_only is False
            result: str = await self._start(allowed)
        except _FOR_THE_MODEL as error:
            return error
        self._count(allowed)
        return result

    async def _together(self, calls: list[ToolCall]) -> list[str | Exception]:
        results: list[Any] = []
        for call in calls:
            try:
                results.append(await self._allow(call))
            except _FOR_THE_MODEL as error:
                results.append(error)
        allowed = {i: one for i, one in enumerate(results) if isinstance(one, _Allowed)}
        ended = await self.turn.gather(*map(self._start, allowed.values()), return_exceptions=True)
        for (index, one), result in zip(allowed.items(), ended, strict=True):
            results[index] = result
            if not isinstance(result, Exception):
                self._count(one)
        return results

    async def _allow(self, call: ToolCall) -> _Allowed:
        if call.name not in self.tools:
            raise ToolFailed(f"there is no such tool; the tools are: {', '.join(self.tools)}")
        tool = self.tools[call.name].at(self.turn)
        text = call.arguments.strip() or "{}"
        arguments = value_in(text, tool.parameters, self.exact, self.by_type)
        await tool.authorize(self.turn, self.approval, arguments)
        what = ""
        if tool.takes_context:
            what = json.dumps(
                [tool.name, json.loads(json_with_any_keys(_shortest(text, tool, arguments)))],
                sort_keys=True,
            )
        return _Allowed(tool, arguments, what)

    def _start(self, call: _Allowed) -> Any:
        turn, about, context = self.turn, self.about, None
        if call.tool.takes_context:
            # A call that failed or timed out may have had its effect, so its repeat has its key.
            context = ToolContext(
                entry=turn.entry(about.seq) if isinstance(about, Row) else about,
                author=None if about is None else about.author,
                actor=turn.actor,
                hive=turn.hive,
                deps=turn.deps,
                key=turn.key(call.what, self._counts()[call.what]),
            )
        return call.tool.run(turn, call.arguments, context)

    def _count(self, call: _Allowed) -> None:
        if call.tool.takes_context:
            self._counts()[call.what] += 1

    def _counts(self) -> Counter[str]:
        if (done := _done.get(None)) is None or done[0] is not self.turn:
            _done.set(done := (self.turn, Counter()))
        return done[1]


def _shortest(text: str, tool: Ready, arguments: Any) -> Any:
    """The same arguments, with 19.90 as 19.9, so that both have one key."""
    with contextlib.suppress(Misfit):
        if (by_floats := value_in(text, tool.parameters, lambda: False)) == arguments:
            return by_floats
    return arguments


def _said(call: ToolCall, result: str | Exception) -> Said:
    if isinstance(result, str):
        return Said("tool", result or "done", answers=call.id)
    why = result.message if isinstance(result, WorkFailed) else result
    return Said("tool", f"error: {why}", answers=call.id, failed=True)
