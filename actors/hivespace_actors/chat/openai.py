"""Chat completions through the openai SDK: OpenAI, Ollama, llama.cpp, vLLM and the like."""

import json
from typing import Any, ClassVar

import attrs

from hivespace_actors.chat.hosted import Hosted, with_usage
from hivespace_actors.chat.model import Finish, ModelCall, Request, Said, ToolCall

_FINISHES: dict[str, Finish] = {"length": "length", "content_filter": "refusal"}


@attrs.frozen
class OpenAIModel(Hosted):
    """A model at OpenAI, or with `base_url` at any server that speaks its chat completions."""

    _sdk: ClassVar[str] = "openai"

    async def _send(self, request: Request, settings: dict[str, Any]) -> ModelCall:
        from openai import AsyncOpenAI

        async with AsyncOpenAI(**settings) as client:
            completion = await client.chat.completions.create(**self._arguments(request))
        choice, usage = completion.choices[0], completion.usage
        message = choice.message
        calls = tuple(_call(one, index) for index, one in enumerate(message.tool_calls or ()))
        # Some servers say "stop" though they call a tool, so the calls decide.
        finish = _FINISHES.get(choice.finish_reason, "tool_calls" if calls else "stop")
        text = message.refusal or message.content or ""
        if not isinstance(text, str):
            raise TypeError("the message's content is not text")
        call = ModelCall("openai", self.name, text, "refusal" if message.refusal else finish, calls)
        counts = (usage.prompt_tokens, usage.completion_tokens) if usage else (None, None)
        return with_usage(call, request, *counts)

    def _arguments(self, request: Request) -> dict[str, Any]:
        arguments: dict[str, Any] = {
            "model": self.name,
            "messages": list(map(_message, request.messages)),
            "extra_body": dict(self.options),
        }
        if self.max_tokens is not None:
            # OpenAI's newer models take only the new name, and some other servers only the old.
            arguments["max_tokens" if self.base_url else "max_completion_tokens"] = self.max_tokens
        if request.may_call:
            arguments["tools"] = [
                {"type": "function", "function": attrs.asdict(tool)} for tool in request.tools
            ]
        if request.schema is not None:
            wanted = {"name": "answer", "schema": request.schema}
            arguments["response_format"] = {"type": "json_schema", "json_schema": wanted}
        return arguments


def _call(call: Any, index: int) -> ToolCall:
    arguments = call.function.arguments
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
    return ToolCall(str(call.id or f"call_{index}"), str(call.function.name), text)


def _message(said: Said) -> dict[str, Any]:
    message: dict[str, Any] = {"role": said.role, "content": said.content}
    if said.role == "tool":
        message["tool_call_id"] = said.answers
    if said.tool_calls:
        message["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in said.tool_calls
        ]
    return message
