"""An exchange: model calls, tool calls and repairs, until there is one answer.

It runs in a handler, and each call is work of its own. So a resumed run goes on from the call it
had reached, and the run's budget is checked between calls.
"""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

import attrs

from hivespace import BadInput, Refused, Turn, WorkFailed
from hivespace_actors.chat.keys import without_keys
from hivespace_actors.chat.model import (
    Lack,
    Model,
    ModelCall,
    ModelRejected,
    NoAnswer,
    Request,
    Said,
    ToolCall,
)
from hivespace_actors.chat.schema import Misfit, Schema, value_in, without_thoughts
from hivespace_actors.chat.tools import Ready, ToolFailed
from hivespace_policies.approval import ApprovalPolicy

MAX_CALLS_AT_ONCE = 32
CUT_OFF = " [cut off]"
_LABEL = re.compile(r"\A\[\^\d+[^\]\n]*\]\s*")  # small models copy the context's labels


async def record(model: Model, request: Request, earlier: int = 0) -> ModelCall:
    """Call the model, and give the call as it may be journaled."""
    call = await model.complete(request)
    return attrs.evolve(
        call,
        prompt=[{"role": s.role, "content": s.content} for s in request.messages[earlier:]],
        earlier=earlier,
        reply=without_keys(call.reply),
        verbatim=without_keys(call.verbatim),
        tool_calls=tuple(
            ToolCall(*map(without_keys, attrs.astuple(one))) for one in call.tool_calls
        ),
    )


@attrs.define
class Exchange:
    """One activation's talk with its model. `answer` can be called again, after `tell`."""

    turn: Turn
    model: Model
    tools: dict[str, Ready]
    approval: ApprovalPolicy
    max_steps: int
    repairs: int
    _messages: list[Said] = attrs.Factory(list)
    _recorded: int = 0
    _acted: bool = False

    def tell(self, messages: Iterable[Said]) -> None:
        for said in messages:
            said = attrs.evolve(said, content=_sendable(said.content))
            last = self._messages[-1] if len(self._messages) > self._recorded else None
            # Many chat templates refuse two messages of one role in a row.
            if last and last.role == said.role != "tool":
                said = attrs.evolve(said, content=f"{self._messages.pop().content}\n{said.content}")
            self._messages.append(said)

    async def answer(
        self,
        schema: Schema | None = None,
        check: Callable[[Any], object] | None = None,
        *,
        with_tools: bool = True,
    ) -> Any:
        """Text, or a value of the schema. `check` raises `Misfit` to have it repaired."""
        if schema is not None:
            wanted = json.dumps(schema.json, ensure_ascii=False)
            self.tell([Said("user", f"Answer with JSON alone, to this schema: {wanted}")])
        steps, repairs = self.max_steps if with_tools and self.tools else 0, self.repairs
        while True:
            call = await self._call(steps > 0, schema)
            if call.finish == "refusal":
                raise NoAnswer("refusal", f"{call.model} refused: {call.reply:.500}")
            if steps and call.finish in ("tool_calls", "pause"):
                steps -= 1
                await self._use_tools(call)
                continue
            self._heard(Said("assistant", call.reply))
            try:
                value = _read(call, schema)
                if check is not None:
                    check(value)
                return value
            except Misfit as misfit:
                if not repairs:
                    detail = f"{call.model}, after {self.repairs} repairs: {misfit}"
                    raise NoAnswer(_lack(call), detail) from None
                repairs -= 1
                self.tell([Said("user", f"That reply cannot be used: {misfit}. Answer again.")])
                if schema is not None and not call.tool_calls:
                    steps = 0  # it has finished with the tools, so the server can enforce the form

    async def _call(self, may_call: bool, schema: Schema | None) -> ModelCall:
        # Several servers cannot call a tool while they enforce a schema, so it is one or the other.
        offers = tuple(tool.offer for tool in self.tools.values())
        enforced = schema.json if schema and not may_call else None
        model, earlier = self.model, self._recorded

        # The model is no argument: a replay checks those, and a server's address may change.
        async def call_model(request: Request) -> ModelCall:
            return await record(model, request, earlier)

        try:
            request = Request(
                tuple(self._messages), tools=offers, may_call=may_call, schema=enforced
            )
            call: ModelCall = await self.turn.work(call_model, request)
        except WorkFailed as failure:
            if failure.error == ModelRejected.__name__:
                raise NoAnswer("rejected", failure.message) from None
            if self._acted:
                why = f"{failure.message}; not retried, since a tool has already had its effect"
                raise NoAnswer("unavailable", why) from None
            raise
        self.turn.spend(tokens=call.tokens)
        return call

    def _heard(self, said: Said) -> None:
        self._messages.append(attrs.evolve(said, content=_sendable(said.content)))
        self._recorded = len(self._messages)

    async def _use_tools(self, call: ModelCall) -> None:
        # Some servers parse the calls that they are sent back, and refuse a broken one.
        sound = tuple(attrs.evolve(c, arguments=_or_empty(c.arguments)) for c in call.tool_calls)
        self._heard(Said("assistant", call.reply, sound, verbatim=call.verbatim))
        for index, wanted in enumerate(call.tool_calls):
            try:
                if index >= MAX_CALLS_AT_ONCE:
                    raise ToolFailed(f"one reply may make at most {MAX_CALLS_AT_ONCE} calls")
                result = Said("tool", await self._use(wanted) or "done", answers=wanted.id)
            except (ToolFailed, Misfit, BadInput, Refused, WorkFailed, TimeoutError) as error:
                why = error.message if isinstance(error, WorkFailed) else error
                result = Said("tool", f"error: {why}", answers=wanted.id, failed=True)
            self.tell([result])

    async def _use(self, wanted: ToolCall) -> str:
        tool = self.tools.get(wanted.name)
        if tool is None:
            raise ToolFailed(f"there is no such tool; the tools are: {', '.join(self.tools)}")
        arguments = value_in(wanted.arguments.strip() or "{}", tool.parameters)
        await tool.authorize(self.turn, self.approval, arguments)
        self._acted |= tool.read_only is False
        return await tool.run(self.turn, arguments)


def _read(call: ModelCall, schema: Schema | None) -> Any:
    text = _LABEL.sub("", without_thoughts(call.reply))
    if call.finish == "length":
        if schema or call.tool_calls or not text:
            raise Misfit("it was cut off at the limit on tokens (max_tokens), so be briefer")
        return text + CUT_OFF
    if call.finish == "invalid":
        raise Misfit("it does not match the schema")
    if call.finish != "stop":
        raise Misfit("no more tools can be called (max_steps)")
    if not text:
        raise Misfit("it is empty")
    return value_in(text, schema) if schema else text


def _lack(call: ModelCall) -> Lack:
    if call.finish in ("tool_calls", "pause"):
        return "steps"
    if call.finish == "length":
        return "length"
    return "invalid" if without_thoughts(call.reply) or call.finish == "invalid" else "empty"


def _or_empty(arguments: str) -> str:
    try:
        return arguments if isinstance(json.loads(arguments), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"


def _sendable(text: str) -> str:
    """Without lone surrogates, which a file's name may hold and no request can."""
    return text.encode(errors="replace").decode()
