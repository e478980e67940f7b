"""Messages through the anthropic SDK."""

import contextlib
import json
from typing import Any, ClassVar

import attrs

from hivespace_actors.chat.hosted import Hosted, with_usage
from hivespace_actors.chat.model import Finish, ModelCall, Request, Said, ToolCall

_MAX_TOKENS = 8_192  # the API has no default
_FINISHES: dict[str | None, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
    "schema_enforcement_failed": "invalid",
    "pause_turn": "pause",
}


@attrs.frozen
class AnthropicModel(Hosted):
    """A model at Anthropic, or with `base_url` at any server that speaks its messages."""

    _sdk: ClassVar[str] = "anthropic"

    async def _send(self, request: Request, settings: dict[str, Any]) -> ModelCall:
        from anthropic import AsyncAnthropic

        async with AsyncAnthropic(**settings) as client:
            message = await client.messages.create(**self._arguments(request))
        blocks, usage = message.content, message.usage
        calls = tuple(
            ToolCall(str(block.id), str(block.name), json.dumps(block.input, ensure_ascii=False))
            for block in blocks
            if block.type == "tool_use"
        )
        text = "".join(block.text for block in blocks if block.type == "text")
        finish = _FINISHES.get(message.stop_reason, "tool_calls" if calls else "stop")
        call = ModelCall("anthropic", self.name, text, finish, calls)
        if finish in ("tool_calls", "pause"):
            if any(block.type not in ("text", "tool_use") for block in blocks):
                whole = [block.to_dict(mode="json") for block in blocks]
                call = attrs.evolve(call, verbatim=json.dumps(whole))
        if usage is None or usage.input_tokens is None:
            return with_usage(call, request, None, None)
        cached = (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)
        return with_usage(call, request, usage.input_tokens + cached, usage.output_tokens)

    def _arguments(self, request: Request) -> dict[str, Any]:
        from anthropic import transform_schema

        options = dict(self.options)
        arguments: dict[str, Any] = {
            "model": self.name,
            "max_tokens": self.max_tokens or _MAX_TOKENS,
            "messages": _messages([said for said in request.messages if said.role != "system"]),
            "extra_body": options,
        }
        if system := "\n\n".join(s.content for s in request.messages if s.role == "system"):
            arguments["system"] = system
        if request.tools:
            arguments["tool_choice"] = {"type": "auto" if request.may_call else "none"}
            arguments["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": t.parameters}
                for t in request.tools
            ]
        if request.schema is not None:
            # The API enforces only some schemas. Any other is still in the prompt, and checked.
            with contextlib.suppress(ValueError):
                wanted = {"type": "json_schema", "schema": transform_schema(request.schema)}
                options["output_config"] = {**options.get("output_config", {}), "format": wanted}
        return arguments


def _messages(prompt: list[Said]) -> list[dict[str, Any]]:
    """The API wants two roles in turn, the user first, and the results of calls together."""
    if not prompt or prompt[0].role == "assistant":
        prompt = [Said("user", "[the conversation so far]"), *prompt]
    messages: list[dict[str, Any]] = []
    for said in prompt:
        role = "assistant" if said.role == "assistant" else "user"
        if not (blocks := _blocks(said)):
            continue
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        else:
            messages.append({"role": role, "content": blocks})
    return messages


def _blocks(said: Said) -> list[dict[str, Any]]:
    if said.verbatim:
        return list(json.loads(said.verbatim))
    if said.role == "tool":
        result = {"tool_use_id": said.answers, "content": said.content, "is_error": said.failed}
        return [{"type": "tool_result", **result}]
    text = [{"type": "text", "text": said.content}] if said.content.strip() else []
    return text + [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
        for call in said.tool_calls
    ]
