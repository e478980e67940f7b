"""What is asked of a model, and what the journal keeps of the call."""

import math
from typing import Any, Literal, Protocol

import attrs

from hivespace import BadInput, HiveError, TurnError

Finish = Literal["stop", "tool_calls", "length", "refusal", "invalid", "pause", "error"]
Lack = Literal["refusal", "length", "empty", "invalid", "steps", "rejected", "unavailable"]


class ModelUnavailable(HiveError):
    """A call failed, but a later one may succeed: an outage, a rate limit or an empty account.

    A model of your own raises `ModelUnavailable(message, retry_after=None)` to make the task wait.
    `retry_after` is the least number of seconds to wait.
    """

    def __init__(self, *message: object, retry_after: float | None = None) -> None:
        super().__init__(*message)
        self.retry_after = retry_after


class ModelRejected(HiveError):
    """A call failed, and the same call would fail again.

    A model of your own raises `ModelRejected(message)` to fail the task. With `every_call=True`,
    the error says that the setup is wrong, as with a bad key or an unknown model. The run then
    stops as `suspended`, and no task fails.
    """

    def __init__(self, *message: object, every_call: bool = False) -> None:
        super().__init__(*message)
        self.every_call = every_call


class Unfinished(ModelUnavailable):
    """The server gave up half-way through `call`, whose tokens still count.

    It is an `outage` if the server blames itself. Otherwise the prompt may be the cause.
    """

    def __init__(self, message: str, call: "ModelCall", *, outage: bool) -> None:
        super().__init__(message)
        self.call, self.outage = call, outage


class NoAnswer(TurnError):
    """The model gave no usable answer, even after its repairs.

    Unless your handler catches this error, the entry fails without another attempt. `reason` is
    `refusal`, `length`, `empty`, `invalid`, `steps`, `rejected` or `unavailable`.
    [Providers](../providers.md#when-a-call-goes-wrong) says what causes each.
    """

    def __init__(self, reason: Lack, detail: str) -> None:
        super().__init__(f"{reason}: {detail}")
        self.reason = reason


# The classes from here to `Request` are hashed as the argument of a call's work. A new field
# would keep recorded activations from resuming.


@attrs.frozen
class ToolCall:
    """A model's request to call the tool `name`.

    `id` ties the result to the request. `arguments` is the text that the model wrote, which may not
    be valid JSON.
    """

    id: str
    name: str
    arguments: str


@attrs.frozen
class Said:
    """One message of a prompt. One whose role is `tool` is the result of the call `answers`."""

    role: str
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    answers: str = ""
    failed: bool = False
    verbatim: str = ""


@attrs.frozen
class Offer:
    """A tool, as a model is told of it."""

    name: str
    description: str
    parameters: dict[str, Any]


@attrs.frozen(kw_only=True)
class Request:
    """What a model is asked in one call.

    Attributes:
        messages: The prompt. Each message has a `role` (`system`, `user`, `assistant` or `tool`),
            its `content` and its `tool_calls`. In a `tool` message, `answers` is the id of the
            call, and `failed` says whether that call failed.
        tools: The tools, each with a `name`, a `description` and a JSON schema in `parameters`.
        may_call: Whether the model may call the tools. If not, `tools` only explains the earlier
            calls among `messages`.
        schema: A JSON schema for the server to enforce, if there is one.
    """

    messages: tuple[Said, ...] = attrs.field(kw_only=False)
    tools: tuple[Offer, ...] = ()
    may_call: bool = False
    schema: dict[str, Any] | None = None


@attrs.frozen
class ModelCall:
    """One call to a model, as a model returns it and the journal keeps it.

    Attributes:
        provider, model: The names of the provider and the model that answered.
        reply: The text of the reply.
        finish: Why the reply ended. A model of your own says `stop`, `tool_calls`, `length` or
            `refusal`. The built-in models may also say `invalid`, `pause` or `error`.
        tool_calls: The tools that the model asks to call.
        input_tokens, output_tokens: The tokens that were read and written.
        estimated: Whether the tokens were guessed, because the server gave no counts.
        prompt: The messages that were sent, without the first `earlier` of them.
        earlier: How many messages are left out of `prompt`, because the activation's previous
            calls hold them. So a loop of tools or repairs journals each message once.
        verbatim: What the provider must be sent back unchanged, such as signed reasoning.
        cost: The cost in US dollars, or `None` if the price is not known.
    """

    provider: str
    model: str
    reply: str
    finish: Finish = "stop"
    tool_calls: tuple[ToolCall, ...] = ()
    input_tokens: int = attrs.field(default=0, kw_only=True)
    output_tokens: int = attrs.field(default=0, kw_only=True)
    estimated: bool = attrs.field(default=False, kw_only=True)
    prompt: list[dict[str, str]] = attrs.field(factory=list, kw_only=True)
    earlier: int = attrs.field(default=0, kw_only=True)
    verbatim: str = attrs.field(default="", kw_only=True)
    cost: float | None = attrs.field(default=None, kw_only=True)

    @property
    def tokens(self) -> int:
        """The sum of the input and output tokens."""
        return self.input_tokens + self.output_tokens


class Model(Protocol):
    """The protocol of a model. Any object with this one method can be given to `Chat`."""

    async def complete(self, request: Request, /) -> ModelCall:
        """Makes one call, and returns the reply. `Chat` fills in its `prompt` and `earlier`.

        Raises:
            ModelUnavailable: if the call failed, but a later one may succeed.
            ModelRejected: if the same call would fail again.
        """
        ...


def is_program(model: Model) -> bool:
    """A `Command` cannot call tools, and its failure is the task's own and no outage."""
    return not getattr(model, "_calls_tools", True)


def tokens_in(request: Request) -> int:
    """A guess, at four characters to a token."""
    return sum(len(message.content) for message in request.messages) // 4 + 1


def at_least(least: int) -> Any:
    """A validator for a whole number, or None where that is the default."""

    def check(owner: object, field: "attrs.Attribute[Any]", value: object) -> None:
        if not (type(value) is int and value >= least) and not value is field.default is None:
            raise BadInput(f"{field.name} must be a whole number from {least}, not {value!r:.80}")

    return check


def seconds(owner: object, field: "attrs.Attribute[Any]", value: object) -> None:
    if not isinstance(value, int | float) or not 0 < value < math.inf:
        raise BadInput(f"{field.name} must be a number of seconds above 0, not {value!r:.80}")
