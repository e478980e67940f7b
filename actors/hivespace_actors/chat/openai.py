"""Chat completions, with the openai SDK's settings: OpenAI, Ollama, llama.cpp, vLLM and the like.

The reply is read as plain JSON, since servers that copy this API add fields and leave others out.
"""

import json
from typing import Any, ClassVar

import attrs

from hivespace_actors.chat import wire
from hivespace_actors.chat.hosted import Hosted, Reply
from hivespace_actors.chat.model import ModelCall, Request, Said, ToolCall
from hivespace_actors.chat.numbers import dumps
from hivespace_actors.chat.prices import Usage
from hivespace_actors.chat.replies import Pieces, objects_in
from hivespace_actors.chat.wire import Complaint, Unconfirmed

# What a server wants back with a reply that called tools: DeepSeek, OpenRouter and Gemini each
# refuse the next request without theirs.
_REASONING = ("reasoning_content", "reasoning_details", "extra_content")
_VERBATIM = '{"openai": '


@attrs.frozen
class OpenAIModel(Hosted):
    """A model at OpenAI, or at any server that speaks its chat completions API.

    It needs the `openai` extra. [Providers](../providers.md) covers outages, limits and costs.

    Attributes:
        name: The model's name on its server.
        base_url: The server's address, if it is not the provider's own. The provider's usual key is
            not sent there unless `key_env` names it. The SDK's other variables, such as
            `OPENAI_CUSTOM_HEADERS`, still apply.
        key_env: The environment variable that holds the key, by default `OPENAI_API_KEY`.
        max_tokens: The most tokens in a reply. By default the server decides.
        timeout: The seconds of silence after which one try is given up.
        retries: How many quick tries may follow the first. A whole call may take
            `(retries + 1) * timeout + retries * 120` seconds.
        options: More fields for the request's body, such as `temperature`. Any `tools` among them
            are offered beside the actor's own.
        stream: Whether text is [passed on as it arrives](../models.md#streaming).
        requests_per_minute, tokens_per_minute: [Limits](../providers.md#limits-for-a-minute) that
            all hives in the process share.
        price: The US dollars for a million tokens, as `(input, output)`. By default the list price
            is used, if one is known.

    Raises:
        BadInput: if a setting is invalid. A missing key or SDK shows only at the first call.
    """

    _sdk: ClassVar[str] = "openai"

    def _new_client(self) -> Any:
        return self._endpoint("AsyncOpenAI", "/chat/completions")

    async def _send(
        self, client: Any, request: Request, pieces: Pieces | None, refused: set[str]
    ) -> Reply:
        completion = _Completion(pieces)
        whole = await client.post(self._body(request, bool(pieces), refused), completion.take_chunk)
        if whole is not None:
            completion.take_whole(whole)
        elif not completion.reason:
            raise Unconfirmed() if completion.closed else ConnectionError("the stream broke off")
        return completion.reply(self.name)

    def _parts(self, streamed: Pieces | None) -> tuple[str, ...]:
        limit = ("max_completion_tokens",) if self.max_tokens else ()
        return (*limit, "stream_options", "stream") if streamed else limit

    def _body(self, request: Request, streams: bool, refused: set[str]) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self.name,
            "messages": list(map(_message, wire.ending_with_a_question(request.messages))),
        }
        if streams:
            body["stream"] = True
            if "stream_options" not in refused:
                body["stream_options"] = {"include_usage": True}
        if self.max_tokens is not None:
            # OpenAI's newer models take only the new name, and some other servers only the old.
            # A complaint about either one names the new.
            old = bool(self.base_url) != ("max_completion_tokens" in refused)
            body["max_tokens" if old else "max_completion_tokens"] = self.max_tokens
        if request.schema is not None:
            wanted = {"name": "answer", "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": wanted}
        body |= self.options
        if request.may_call:
            own = [attrs.asdict(tool, recurse=False) for tool in request.tools]
            offers = [{"type": "function", "function": tool} for tool in own]
            body["tools"] = [*offers, *self.options.get("tools", ())]
        return body

    def _advice(self, complaint: Complaint) -> str:
        if complaint.status in (400, 404) and "v1/responses" in complaint.whole:
            return f'use the model "openai:{self.name}", which speaks the Responses API'
        return super()._advice(complaint)


class _Completion:
    """One reply, put together from a stream's chunks or from a whole body."""

    def __init__(self, pieces: Pieces | None) -> None:
        self.reason: str | None = None
        self.closed = False
        self._pieces = pieces
        self._text: list[str] = []
        self._refusal: list[str] = []
        self._reasoning: dict[str, Any] = {}
        self._calls: list[dict[str, Any]] = []
        self._usage: Any = None
        self._thought = 0

    def take_whole(self, body: dict[str, Any]) -> None:
        self._pieces = None
        choice = body["choices"][0]
        # Gemini gives no message at all if its filter, or the limit, left nothing to say.
        message = (
            (choice.get("message") or {})
            if _fell_short(choice.get("finish_reason"))
            else choice["message"]
        )
        self._take(choice, message)
        self._calls = [_call_in(call) for call in message.get("tool_calls") or ()]
        self._usage = body.get("usage") or self._usage

    def take_chunk(self, chunk: dict[str, Any] | None) -> None:
        if chunk is None:
            self.closed = True
            return
        self._usage = chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage") or self._usage
        for choice in chunk.get("choices") or ():
            if not choice.get("index"):
                self._take(choice, delta := choice.get("delta") or {})
                for call in delta.get("tool_calls") or ():
                    self._extend_call(_call_in(call))

    def _take(self, choice: dict[str, Any], message: dict[str, Any]) -> None:
        if choice.get("error"):
            raise Complaint.within(choice["error"])
        if not _fell_short(self.reason):  # a gateway may close every stream with its own "stop"
            self.reason = choice.get("finish_reason") or self.reason
        self._usage = self._usage or choice.get("usage")  # Moonshot's place for it
        if isinstance(thought := message.get("reasoning_content") or message.get("reasoning"), str):
            self._thought += len(thought)
        if text := _text_of(message.get("content")):
            self._text.append(text)
            if self._pieces:
                self._pieces.add(text)
        if refusal := message.get("refusal"):
            self._refusal.append(refusal)
        for name in _REASONING:
            if (more := message.get(name)) is not None:
                self._reasoning[name] = _joined(self._reasoning.get(name), more)

    def _extend_call(self, more: dict[str, Any]) -> None:
        """Gemini gives no `index`, or the same for every call, and at times no id either."""
        same = (c for c in reversed(self._calls) if more["index"] in (None, c["index"]))
        call = next(same, None)
        if call and more["id"] and more == call and _is_whole(more["arguments"]):
            return  # the server has said it again
        if call is None or _begins_another(more, call):
            self._calls.append(more)
            return
        call["arguments"] += more["arguments"]
        for field in ("id", "name", "extra_content"):
            call[field] = call[field] or more[field]

    def reply(self, model: str) -> Reply:
        ids = [str(call["id"] or f"call_{index}") for index, call in enumerate(self._calls)]
        if len(set(ids)) < len(ids):  # a result is matched with its call by the id
            ids = [f"{id}_{index}" for index, id in enumerate(ids)]
        calls = tuple(
            ToolCall(id, str(call["name"]), call["arguments"])
            for id, call in zip(ids, self._calls, strict=True)
        )
        # A body that came whole is whole, even from a server that gives no reason.
        finish = "refusal" if self._refusal else wire.finish_of(self.reason or "stop", bool(calls))
        signatures = [call["extra_content"] for call in self._calls]
        verbatim = ""
        if calls and (self._reasoning or any(signatures)):
            kept = {"message": self._reasoning, "calls": signatures}
            verbatim = json.dumps({"openai": kept}, ensure_ascii=False)
        text = "".join(self._refusal or self._text)
        call = ModelCall("openai", model, text, finish, calls, verbatim=verbatim)
        return Reply(call, self.reason, _usage_in(self._usage), self._thought)


def _fell_short(reason: str | None) -> bool:
    """Whether the reason is known to mean that the reply is not whole."""
    if not reason:
        return False
    finish = wire.finish_of(reason, calls=False)
    return finish in ("length", "refusal", "invalid") or bool(wire.SERVERS_FAULT.search(reason))


def _begins_another(more: dict[str, Any], call: dict[str, Any]) -> bool:
    if not (more["name"] and call["name"]):
        return False
    if more["id"] and more["id"] != call["id"]:
        return True
    # Some servers repeat the name with each piece, but no piece of a call follows its whole JSON.
    return _is_whole(more["arguments"]) and _is_whole(call["arguments"])


def _is_whole(arguments: str) -> bool:
    text = arguments.strip()
    return text.startswith("{") and objects_in(text) == [(0, len(text))]


def _text_of(content: Any) -> str:
    """Mistral's content is a list of parts, of which some are reasoning."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    if not isinstance(content, str | None):
        raise TypeError("the message's content is not text")
    return content or ""


def _joined(earlier: Any, more: Any) -> Any:
    if isinstance(earlier, str) and isinstance(more, str):
        return earlier + more
    if not (isinstance(earlier, list) and isinstance(more, list)):
        return more
    for detail in more:  # OpenRouter streams one block of reasoning as many, with one index
        last = earlier[-1] if earlier else {}
        field = next((name for name in ("text", "summary") if name in last), None)
        if field and all(last.get(name) == detail.get(name) for name in ("type", "index")):
            text = (last[field] or "") + (detail.get(field) or "")
            last |= {name: value for name, value in detail.items() if value} | {field: text}
        else:
            earlier.append(detail)
    return earlier


def _call_in(call: dict[str, Any]) -> dict[str, Any]:
    function = call.get("function") or {}
    arguments = function.get("arguments") or ""
    return {
        **{field: call.get(field) for field in ("index", "id", "extra_content")},
        "name": function.get("name"),
        "arguments": arguments if isinstance(arguments, str) else dumps(arguments),
    }


def _usage_in(usage: Any) -> Usage | None:
    if not isinstance(usage, dict):
        return None
    read, written = usage.get("prompt_tokens"), usage.get("completion_tokens") or 0
    if type(read) is not int or type(written) is not int:
        return None
    if type(total := usage.get("total_tokens")) is int:
        written = max(written, total - read)  # Gemini counts reasoning only in the total
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
    cost = usage.get("cost")  # OpenRouter's
    billed = float(cost) if isinstance(cost, int | float) and 0 <= cost < 1e6 else None
    return Usage(read, written, cached, cost=billed)


def _message(said: Said) -> dict[str, Any]:
    message: dict[str, Any] = {"role": said.role, "content": said.content}
    if said.role == "tool":
        message["tool_call_id"] = said.answers
    if said.tool_calls:
        message["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in said.tool_calls
        ]
        if said.verbatim.startswith(_VERBATIM):  # and not another model's
            kept = json.loads(said.verbatim)["openai"]
            message |= kept["message"]
            for call, signature in zip(message["tool_calls"], kept["calls"], strict=True):
                call |= {"extra_content": signature} if signature else {}
    elif said.role == "assistant" and not said.content.strip():
        message["content"] = "[no reply]"  # an empty one is refused
    return message
