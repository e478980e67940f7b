"""Anthropic's messages, with the anthropic SDK's settings. The reply is read as plain JSON."""

import contextlib
import json
import re
from typing import Any, ClassVar

import attrs

from hivespace_actors.chat import wire
from hivespace_actors.chat.dialects import has_open_object
from hivespace_actors.chat.hosted import Hosted, Reply
from hivespace_actors.chat.model import ModelCall, Request, Said, ToolCall
from hivespace_actors.chat.numbers import Written, dumps
from hivespace_actors.chat.prices import Usage
from hivespace_actors.chat.replies import Pieces

_MAX_TOKENS = 8_192  # the API has no default
_DELTAS = {"text_delta": "text", "thinking_delta": "thinking", "signature_delta": "signature"}


@attrs.frozen
class AnthropicModel(Hosted):
    """A model at Anthropic, or at any server that speaks its messages API.

    It needs the `anthropic` extra. `key_env` is `ANTHROPIC_API_KEY` by default, and `max_tokens` is
    8,192. `name`, `base_url`, `timeout`, `retries`, `options`, `stream`, `requests_per_minute`,
    `tokens_per_minute` and `price` are as for [`OpenAIModel`](#openaimodel).

    Raises:
        BadInput: if a setting is invalid.
    """

    _sdk: ClassVar[str] = "anthropic"

    def _new_client(self) -> Any:
        return self._endpoint("AsyncAnthropic", "/v1/messages")

    async def _send(
        self, client: Any, request: Request, pieces: Pieces | None, refused: set[str]
    ) -> Reply:
        stream = _Stream(pieces)
        whole = await client.post(self._body(request, bool(pieces)), stream.take)
        return _reply(self.name, stream.message() if whole is None else whole)

    def _body(self, request: Request, streams: bool) -> dict[str, Any]:
        from anthropic import transform_schema

        prompt = wire.ending_with_a_question(request.messages)
        body: dict[str, Any] = {
            "model": self.name,
            "max_tokens": self.max_tokens or _MAX_TOKENS,
            "messages": _messages([said for said in prompt if said.role != "system"]),
        }
        body |= {**self.options, "stream": True} if streams else self.options
        if system := "\n\n".join(said.content for said in prompt if said.role == "system"):
            body["system"] = _after(body.get("system"), system)
        if request.tools:
            own = [
                {"name": t.name, "description": t.description, "input_schema": t.parameters}
                for t in request.tools
            ]
            body["tools"] = [*own, *self.options.get("tools", ())]
            choice = self.options.get("tool_choice", {"type": "auto"})
            body["tool_choice"] = choice if request.may_call else {"type": "none"}
        # The API enforces only closed objects, so a dict would always come back empty. A schema
        # that is not sent is still in the prompt, and is checked.
        if request.schema is not None and not has_open_object(request.schema):
            with contextlib.suppress(ValueError, AttributeError, TypeError):
                wanted = {"type": "json_schema", "schema": transform_schema(request.schema)}
                body["output_config"] = {**body.get("output_config", {}), "format": wanted}
        return body


def _after(given: Any, system: str) -> Any:
    """The actor's instructions, after any that `options` gives as text or as blocks."""
    if isinstance(given, list):
        return [*given, {"type": "text", "text": system}]
    return f"{given}\n\n{system}" if given else system


class _Stream:
    """Puts the events of a stream together as the message that would have come whole."""

    def __init__(self, pieces: Pieces | None) -> None:
        self._pieces = pieces
        self._message: dict[str, Any] = {"usage": {}}
        self._blocks: dict[int, dict[str, Any]] = {}
        self._texts: dict[tuple[int, str], list[str]] = {}

    def take(self, event: dict[str, Any] | None) -> None:
        match event:
            case {"type": "content_block_delta", "index": index, "delta": delta}:
                self._extend(index, delta)
            case {"type": "content_block_start", "index": index, "content_block": block}:
                self._blocks[index] = block
            case {"type": "message_start", "message": message}:
                self._message["usage"] = message.get("usage") or {}
            case {"type": "message_delta", "delta": delta, "usage": dict(counts)}:
                self._message |= delta
                self._message["usage"] |= {name: n for name, n in counts.items() if n is not None}
            case {"type": "message_delta", "delta": delta}:
                self._message |= delta

    def _extend(self, index: int, delta: dict[str, Any]) -> None:
        if field := _DELTAS.get(delta["type"]):
            self._texts.setdefault((index, field), []).append(delta[field])
            if field == "text" and self._pieces:
                self._pieces.add(delta[field])
        elif delta["type"] == "input_json_delta":
            self._texts.setdefault((index, "input"), []).append(delta["partial_json"])
        elif delta["type"] == "citations_delta":
            block = self._blocks[index]
            block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
        else:
            self._blocks[index] |= {name: value for name, value in delta.items() if name != "type"}

    def message(self) -> dict[str, Any]:
        if not self._message.get("stop_reason"):
            raise ConnectionError("the stream broke off")
        for (index, field), pieces in self._texts.items():
            block, text = self._blocks[index], "".join(pieces)
            if field != "input":
                block[field] = (block.get(field) or "") + text
            elif text:
                try:
                    block["input"] = json.loads(text, parse_float=Written)
                except ValueError:  # the model is told so, as of any arguments that are no JSON
                    block["unparsed"] = text
        return self._message | {"content": list(self._blocks.values())}


def _reply(model: str, message: dict[str, Any]) -> Reply:
    blocks, reason = message["content"], message.get("stop_reason")
    calls = tuple(
        ToolCall(
            str(block["id"]),
            str(block["name"]),
            block.pop("unparsed", None) or dumps(block["input"]),
        )
        for block in blocks
        if block["type"] == "tool_use"
    )
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    finish = wire.finish_of(reason or "stop", bool(calls))
    special = any(block["type"] not in ("text", "tool_use") for block in blocks)
    verbatim = ""
    if finish == "pause" or (finish == "tool_calls" and special):
        whole = [block for block in blocks if block["type"] != "text" or block["text"]]
        verbatim = json.dumps(whole, ensure_ascii=False)
    call = ModelCall("anthropic", model, text, finish, calls, verbatim=verbatim)
    return Reply(call, reason, _usage_in(message.get("usage") or {}))


def _usage_in(usage: dict[str, Any]) -> Usage | None:
    if usage.get("input_tokens") is None:
        return None
    from_cache = usage.get("cache_read_input_tokens") or 0
    to_cache = usage.get("cache_creation_input_tokens") or 0
    read = usage["input_tokens"] + from_cache + to_cache
    return Usage(read, usage.get("output_tokens") or 0, from_cache, to_cache)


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
    if said.verbatim.startswith("["):  # and not another model's
        return list(json.loads(said.verbatim))
    if said.role == "tool":
        result = {"content": said.content, "is_error": said.failed}
        return [{"type": "tool_result", "tool_use_id": _id(said.answers), **result}]
    text = [{"type": "text", "text": said.content}] if said.content.strip() else []
    return text + [
        {"type": "tool_use", "id": _id(c.id), "name": c.name, "input": json.loads(c.arguments)}
        for c in said.tool_calls
    ]


def _id(call: str) -> str:
    """After a fallback, the calls so far have another provider's ids."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", call)
