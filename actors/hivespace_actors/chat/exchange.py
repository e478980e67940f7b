"""An exchange: model calls, tool calls and repairs, until there is one answer.

It runs in a handler, and each call is work of its own. So a resumed run goes on from the call it
had reached, and the run's budget is checked between calls.
"""

import contextlib
import functools
import json
import re
from collections.abc import Callable, Iterable
from typing import Any

import attrs

from hivespace import Turn, WorkFailed
from hivespace_actors.chat.calls import Caller
from hivespace_actors.chat.model import Lack, ModelCall, ModelRejected, NoAnswer, Request, Said
from hivespace_actors.chat.replies import (
    LABEL,
    objects_in,
    without_tagged_thoughts,
    without_thoughts,
    without_unopened_thoughts,
)
from hivespace_actors.chat.schema import Misfit, Schema, value_in
from hivespace_actors.chat.toolbox import Toolbox
from hivespace_policies.deliberation import parse_traces

CUT_OFF = " [cut off]"


@attrs.define
class Exchange:
    """One activation's talk with its model. `answer` can be called again, after `tell`."""

    turn: Turn
    caller: Caller
    toolbox: Toolbox
    max_steps: int
    repairs: int
    _messages: list[Said] = attrs.Factory(list)
    _recorded: int = 0

    def tell(self, messages: Iterable[Said]) -> None:
        for said in messages:
            said = _sendable(said)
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
        shown: bool = True,
    ) -> Any:
        """Text, or a value of the schema. `check` raises `Misfit` to have it repaired.

        Text that is `shown` goes to whoever listens, as it comes.
        """
        if schema is not None:
            wanted = json.dumps(schema.json, ensure_ascii=False)
            self.tell([Said("user", f"Answer with JSON alone, to this schema: {wanted}")])
        steps, repairs = self.max_steps if with_tools and self.toolbox.tools else 0, self.repairs
        paused: list[str] = []  # the parts of a reply that the server broke up
        while True:
            call = await self._call(steps > 0, schema, shown and schema is None)
            if call.finish == "refusal":
                raise NoAnswer("refusal", f"{call.model} refused: {call.reply:.500}")
            if call.finish == "pause" and len(paused) < self.max_steps + self.repairs:
                if self.turn.patched("chat: paused replies"):
                    paused.append(call.reply)
                    await self._use_tools(call)
                    continue
            before, paused = "".join(paused), []
            if steps and call.finish in ("tool_calls", "pause"):
                steps -= 1
                await self._use_tools(call)
                continue
            self._heard(Said("assistant", call.reply))
            try:
                value = self._read(call, before, schema)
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

    async def _call(self, may_call: bool, schema: Schema | None, shown: bool) -> ModelCall:
        # Several servers cannot call a tool while they enforce a schema, so it is one or the other.
        enforced = schema.json if schema and not may_call else None
        request = Request(
            tuple(self._messages), tools=self.toolbox.offers(), may_call=may_call, schema=enforced
        )
        self.caller.acted = self.toolbox.acted
        try:
            return await self.caller.call(request, self._recorded, shown)
        except WorkFailed as failure:
            if failure.error == ModelRejected.__name__:
                raise NoAnswer("rejected", failure.message) from None
            if self.toolbox.acted:
                why = f"{failure.message}; not retried, since a tool has already had its effect"
                raise NoAnswer("unavailable", why) from None
            raise

    def _heard(self, said: Said) -> None:
        self._messages.append(_sendable(said))
        self._recorded = len(self._messages)

    async def _use_tools(self, call: ModelCall) -> None:
        # Some servers parse the calls that they are sent back, and refuse a broken one.
        sound = tuple(attrs.evolve(c, arguments=_or_empty(c.arguments)) for c in call.tool_calls)
        self._heard(Said("assistant", call.reply, sound, verbatim=call.verbatim))
        self.tell(await self.toolbox.use(call.tool_calls))

    def _read(self, call: ModelCall, before: str, schema: Schema | None) -> Any:
        text = without_thoughts(call.reply if schema else before + call.reply)
        if (rest := without_unopened_thoughts(text)) != text and self.turn.patched(
            "chat: thoughts"
        ):
            text = rest
        text = LABEL.sub("", text)
        if call.finish == "length":
            if schema or call.tool_calls or not text or self._would_vote(text + CUT_OFF):
                raise Misfit("it was cut off at the limit on tokens (max_tokens), so be briefer")
            return text + CUT_OFF
        if call.finish == "invalid":
            raise Misfit("it does not match the schema")
        if call.finish == "error":
            raise Misfit("it broke off")
        if call.finish != "stop":
            raise Misfit("no more tools can be called (max_steps)")
        if not text:
            raise Misfit("it is empty")
        if schema is None:
            return text
        if (rest := without_tagged_thoughts(text)) != text and self.turn.patched("chat: tags"):
            text = rest
        read = functools.partial(
            value_in, schema=schema, exact=self.toolbox.exact, by_type=self.toolbox.by_type
        )
        value = read(text)
        if _has_second_thoughts(text, read, value) and self.turn.patched("chat: two answers"):
            raise Misfit("it holds two different answers")
        if _ends_in_a_broken_answer(text, read) and self.turn.patched("chat: broken answers"):
            raise Misfit("it holds a second answer, which does not fit the schema")
        return value

    def _would_vote(self, text: str) -> bool:
        """Half a move may be another move: `!estimate #tea 9` is how `!estimate #tea 90` begins."""
        return bool(parse_traces(text)) and self.turn.patched("chat: cut-off moves")


def _has_second_thoughts(text: str, read: Callable[[str], Any], value: Any) -> bool:
    """Whether another object among its words would do as an answer too."""
    if text[0] in '{["':  # then nothing but words has been allowed to follow
        return False
    for start, end in objects_in(text):
        with contextlib.suppress(Misfit):
            if read(text[start:end]) != value:
                return True
    return False


def _ends_in_a_broken_answer(text: str, read: Callable[[str], Any]) -> bool:
    """Whether a later object begins as the first does and is no answer. The first is a draft."""
    if text[0] in '{["' or not (first := re.search(r'\{\s*"(\w{1,100})"\s*:', text)):
        return False
    if re.search(r"```\w*\s*\[", text[: first.start()]):  # they are the items of one list
        return False
    spans = dict(objects_in(text))
    *_, last = re.finditer(rf"""\{{\s*["']?{first[1]}["']?\s*:""", text)
    if (at := last.start()) == first.start() or any(s < at < e for s, e in spans.items()):
        return False
    try:
        read(text[at : spans.get(at)])
    except Misfit:
        return True
    return False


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


def _sendable(said: Said) -> Said:
    """Without lone surrogates, which a file's name may hold and no request can."""
    try:
        said.content.encode()
    except UnicodeEncodeError:
        return attrs.evolve(said, content=said.content.encode(errors="replace").decode())
    return said
