"""Any provider that pydantic-ai knows, through its model layer. It keeps track of their quirks."""

import importlib.util
import inspect
import json
import re
import sys
from collections.abc import Hashable
from itertools import groupby
from typing import Any, ClassVar

import attrs

from hivespace import BadInput
from hivespace_actors.chat import wire
from hivespace_actors.chat.dialects import has_open_object
from hivespace_actors.chat.hosted import Hosted, Reply
from hivespace_actors.chat.keys import key_in
from hivespace_actors.chat.model import Finish, ModelCall, ModelRejected, Request, Said, ToolCall
from hivespace_actors.chat.prices import Usage, list_price
from hivespace_actors.chat.replies import Pieces
from hivespace_actors.chat.wire import Complaint, Unconfirmed

_VERBATIM = '{"pydantic_ai": '
_FINISHES: dict[str | None, Finish] = {"length": "length", "content_filter": "refusal"}
_ADDRESS = ("base_url", "azure_endpoint")  # what providers call it


@attrs.frozen
class ProviderModel(Hosted):
    """A model at any provider that pydantic-ai knows.

    It needs the `models` extra and the provider's SDK. `name` has the form `"provider:model"`, and
    `key_env` is the provider's usual variable by default. `options` holds pydantic-ai's model
    settings, and any other field for the request's body goes under `extra_body` there.

    `base_url`, `max_tokens`, `timeout`, `retries`, `stream`, `requests_per_minute`,
    `tokens_per_minute` and `price` are as for [`OpenAIModel`](#openaimodel).

    Raises:
        BadInput: if `name` does not have that form, or a setting is invalid.
    """

    _sdk: ClassVar[str] = "pydantic_ai"

    def __attrs_post_init__(self) -> None:
        if not (isinstance(self.name, str) and re.fullmatch(r"[a-z0-9/-]+:\S+", self.name)):
            raise BadInput(
                f'name a model as "provider:model", such as "openai:gpt-5.6", not {self.name!r:.80}'
            )
        super().__attrs_post_init__()

    def _check(self) -> None:
        if self._sdk not in sys.modules and importlib.util.find_spec(self._sdk) is None:
            why = f"{self.name} needs pydantic-ai; install hivespace's [models] extra"
            raise ModelRejected(why, every_call=True)
        self._key()

    def _preflight(self) -> None:
        """Also find what only pydantic-ai can tell, which takes seconds to load."""
        self._check()
        try:
            self._new_client()
        except ModelRejected as error:
            raise self._sorted(error) from None

    def _is_priced(self) -> bool:
        if self.price is not None or self.name.startswith("openrouter:"):  # it sends its bill
            return True
        return self._list_price(Usage(1, 1), self._new_client()) is not None

    def _key(self) -> str | None:
        """None leaves it to the provider, which knows its usual variables."""
        if self.key_env is not None:
            return key_in(self.key_env, self.name)
        # AWS signs a request and sends no secret, so its own endpoints need no `key_env`.
        return "none" if self.base_url and not self.name.startswith("bedrock") else None

    def _client_key(self) -> Hashable:
        return super()._client_key(), self.name, tuple(self.options)

    def _new_client(self) -> Any:
        import pydantic_ai.direct  # noqa: F401 (so that the event loop never waits for it)
        from pydantic_ai.models import infer_model

        try:
            model = infer_model(self.name, self._provider)
        except ImportError as error:
            extra = re.search(r"pydantic-ai-slim\[[\w,-]+\]", str(error))
            remedy = f'run `pip install "{extra[0]}"`' if extra else str(error)
            raise ModelRejected(f"needs its provider's SDK: {remedy}", every_call=True) from None
        except Exception as error:
            raise ModelRejected(f"cannot be set up: {error}", every_call=True) from None
        if unknown := [name for name in self.options if name not in _setting_names()]:
            raise ModelRejected(
                f"has no option {unknown[0]!r}; options are pydantic-ai's model settings, and "
                "other fields of the request's body go under `extra_body`",
                every_call=True,
            )
        if _retries_of(model) is not None:
            sdk: Any = getattr(model, "client", None)
            sdk.max_retries = 0
        return model

    def _provider(self, name: str) -> Any:
        from pydantic_ai.providers import infer_provider, infer_provider_class

        if self.base_url is None and self.key_env is None:
            return infer_provider(name)
        cls: Any = infer_provider_class(name)
        takes = inspect.signature(cls).parameters
        given = {} if (key := self._key()) is None else {"api_key": key}
        if self.base_url is not None:
            given[next((word for word in _ADDRESS if word in takes), "base_url")] = self.base_url
        for word in given.keys() - takes.keys():
            raise BadInput(f"{name} takes no {'key_env' if word == 'api_key' else word}")
        return cls(**given)

    async def _send(
        self, client: Any, request: Request, pieces: Pieces | None, refused: set[str]
    ) -> Reply:
        from pydantic_ai import direct, exceptions

        messages = _messages(request)
        ours = {"timeout": self.timeout}
        if _retries_of(client) != 0:  # as a setting, it has the SDK's client copied for each call
            ours["max_retries"] = 0
        settings: Any = {k: v for k, v in ours.items() if k not in client.unsupported_settings}
        settings |= {"max_tokens": self.max_tokens} if self.max_tokens else {}
        settings |= {name: value for name, value in self.options.items() if name != "stream"}
        settings |= {"tool_choice": "none"} if request.tools and not request.may_call else {}
        asked: Any = {"model_settings": settings, "instrument": False}
        asked["model_request_parameters"] = _parameters(request, client.profile)
        try:
            if pieces is None:
                response = await direct.model_request(client, messages, **asked)
            else:
                async with direct.model_request_stream(client, messages, **asked) as stream:
                    async for event in stream:
                        if text := _text_in(event):
                            pieces.add(text)
                    response = stream.get()
        except exceptions.ContentFilterError as error:
            return Reply(self._call(error.message, "refusal"), "content_filter", None)
        except exceptions.ModelAPIError as error:
            raise _complaint_of(error) from error.__cause__
        except exceptions.UserError as error:  # it knows that the provider would refuse
            raise Complaint(400, str(error)) from None
        return self._reply(response, streamed=pieces is not None)

    def _reply(self, response: Any, streamed: bool) -> Reply:
        from pydantic_ai.messages import ModelMessagesTypeAdapter

        details = response.provider_details or {}
        reason = details.get("finish_reason")
        calls = tuple(
            ToolCall(part.tool_call_id, part.tool_name, _arguments_of(part))
            for part in response.parts
            if part.part_kind == "tool-call"
        )
        if response.state == "suspended":
            finish: Finish = "pause"
        elif response.finish_reason in _FINISHES:
            finish = _FINISHES[response.finish_reason]
        elif response.state != "complete" or (streamed and not (reason or response.finish_reason)):
            raise ConnectionError("the stream broke off")
        elif streamed and not reason:  # pydantic-ai takes silence for "stop"
            raise Unconfirmed
        elif response.finish_reason in ("stop", "tool_call"):
            finish = "tool_calls" if calls else "stop"
        else:
            finish = wire.finish_of(reason or response.finish_reason or "stop", bool(calls))
        text = "".join(part.content for part in response.parts if part.part_kind == "text")
        call = self._call(text or details.get("refusal") or "", finish, calls)
        if finish in ("tool_calls", "pause"):
            whole = ModelMessagesTypeAdapter.dump_json([response], exclude_none=True).decode()
            call = attrs.evolve(call, verbatim=f"{_VERBATIM}{whole}}}")
        return Reply(call, reason, _usage_in(response))

    def _call(self, text: str, finish: Finish, calls: tuple[ToolCall, ...] = ()) -> ModelCall:
        provider, _, model = self.name.partition(":")
        return ModelCall(provider, model, text, finish, calls)

    def _list_price(self, usage: Usage, client: Any) -> float | None:
        return list_price(usage, client.model_name, client.system, self.base_url)


def _retries_of(model: Any) -> int | None:
    """How often its SDK's client tries again, if that is one like OpenAI's or Anthropic's."""
    sdk = getattr(model, "client", None)
    return getattr(sdk, "max_retries", None) if hasattr(sdk, "with_options") else None


def _setting_names() -> set[str]:
    """Those of the providers that are loaded. pydantic-ai would pass over any other in silence."""
    from pydantic_ai.settings import ModelSettings

    names = {"stream", *ModelSettings.__annotations__}
    for path, module in list(sys.modules.items()):
        if path.startswith("pydantic_ai.models."):
            for name, value in list(vars(module).items()):
                if name.endswith("Settings") and hasattr(value, "__optional_keys__"):
                    names |= value.__annotations__.keys()
    return names


def _parameters(request: Request, profile: Any) -> Any:
    from pydantic_ai.models import ModelRequestParameters
    from pydantic_ai.output import OutputObjectDefinition
    from pydantic_ai.tools import ToolDefinition

    tools = [
        ToolDefinition(
            name=t.name,
            description=t.description,
            parameters_json_schema=t.parameters,
            strict=False,
        )
        for t in request.tools
    ]
    schema = request.schema
    if schema is None or has_open_object(schema) or not profile.get("supports_json_schema_output"):
        return ModelRequestParameters(function_tools=tools)  # a schema is in the prompt too
    wanted = OutputObjectDefinition(json_schema=schema, name="answer")
    return ModelRequestParameters(function_tools=tools, output_mode="native", output_object=wanted)


def _messages(request: Request) -> list[Any]:
    from pydantic_ai.messages import ModelRequest, UserPromptPart

    messages: list[Any] = []
    tools: dict[str, str] = {}  # by the id of the call; Gemini matches a result by the tool's name
    prompt = wire.ending_with_a_question(request.messages)
    for answers, group in groupby(prompt, lambda said: said.role == "assistant"):
        if not answers:
            messages.append(ModelRequest([_part(said, tools) for said in group]))
            continue
        if not messages or all(part.part_kind == "system-prompt" for part in messages[-1].parts):
            messages.append(ModelRequest([UserPromptPart("[the conversation so far]")]))
        for said in group:
            tools |= {call.id: call.name for call in said.tool_calls}
            messages.append(_response(said))
    return messages


def _part(said: Said, tools: dict[str, str]) -> Any:
    from pydantic_ai.messages import SystemPromptPart, ToolReturnPart, UserPromptPart

    if said.role == "tool":
        outcome: Any = "failed" if said.failed else "success"
        return ToolReturnPart(tools[said.answers], said.content, said.answers, outcome=outcome)
    return SystemPromptPart(said.content) if said.role == "system" else UserPromptPart(said.content)


def _response(said: Said) -> Any:
    from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart

    if said.verbatim.startswith(_VERBATIM):  # and not another class's
        return ModelMessagesTypeAdapter.validate_json(said.verbatim[len(_VERBATIM) : -1])[0]
    calls = [ToolCallPart(call.name, call.arguments, call.id) for call in said.tool_calls]
    text = said.content if said.content.strip() or calls else "[no reply]"
    return ModelResponse([TextPart(text), *calls] if text.strip() else calls)


def _text_in(event: Any) -> str:
    if event.event_kind == "part_start" and event.part.part_kind == "text":
        return str(event.part.content)
    if event.event_kind == "part_delta" and event.delta.part_delta_kind == "text":
        return str(event.delta.content_delta)
    return ""


def _arguments_of(part: Any) -> str:
    given = part.args
    return given if isinstance(given, str) else json.dumps(given or {}, ensure_ascii=False)


def _usage_in(response: Any) -> Usage:
    usage = response.usage
    cost = (response.provider_details or {}).get("cost")  # OpenRouter's
    return Usage(
        usage.input_tokens,
        usage.output_tokens,
        usage.cache_read_tokens,
        usage.cache_write_tokens,
        float(cost) if isinstance(cost, int | float) and 0 <= cost < 1e6 else None,
    )


def _complaint_of(error: Any) -> Exception:
    """pydantic-ai's class for an error decides, since it knows what each provider means by it."""
    from pydantic_ai import exceptions

    status = getattr(error, "status_code", 0)
    if not status and not error.body:
        return error  # type: ignore[no-any-return]
    meanings = (
        (exceptions.ModelQuotaExceededError, (402, 429)),
        (exceptions.ModelRateLimitError, (429,)),
        (exceptions.ModelUnavailableError, (503, 529)),
        (exceptions.ModelAuthenticationError, (401, 403)),
        (exceptions.ModelNotFoundError, (404,)),
        (exceptions.ModelRequestRejectedError, (400, 413, 422)),
    )
    usual = next((usual for cls, usual in meanings if isinstance(error, cls)), (status or 500,))
    complaint = Complaint(status if status in usual else usual[0], error.body or error.message)
    complaint.retry_after = error.retry_after
    complaint.empty_account |= isinstance(error, exceptions.ModelQuotaExceededError)
    return complaint
