"""What every model behind a server shares: settings, keys, pace, retries and the sorting of errors.

The SDKs' own retries are not used. They would sleep out of sight, under the actor's lease, and they
give up on a `Retry-After` that they find too long.
"""

import contextlib
import importlib
import importlib.util
import json
import math
import random
import re
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Hashable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from contextvars import ContextVar
from typing import Any, ClassVar
from urllib.parse import urlsplit

import attrs

from hivespace import BadInput, scrub
from hivespace_actors.chat.endpoint import Endpoint
from hivespace_actors.chat.keys import check_key_env, key_in, without_keys
from hivespace_actors.chat.model import (
    ModelCall,
    ModelRejected,
    ModelUnavailable,
    Request,
    Unfinished,
    at_least,
    seconds,
    tokens_in,
)
from hivespace_actors.chat.pace import Pace, Sent, pace_of
from hivespace_actors.chat.prices import Usage, list_price, price_list
from hivespace_actors.chat.replies import Pieces
from hivespace_actors.chat.wire import SERVERS_FAULT, Complaint, Unconfirmed
from hivespace_actors.url import check_url

_LONGEST_PAUSE = 120  # between two tries
_SHORT_PAUSE = 1  # a caller that can wait by itself is handed any longer one
_LONGEST_ERROR = 1_000
_CALLS_FOR_A_CLIENT = 16  # a client's pool looks at all its connections for each request


@attrs.frozen
class Manner:
    """What the caller says beside the `Request`, which is hashed and so cannot grow."""

    shown: bool
    """The reply is for somebody to read as it comes."""
    waits: bool = False
    """The caller waits out a long pause itself, where it shows and no lease runs."""


MANNER: ContextVar[Manner] = ContextVar("hivespace_manner")


class TooSoon(Exception):
    """Nothing was sent, since this process has used up its own limit for the minute."""

    def __init__(self, wait: float) -> None:
        self.wait = wait


@attrs.frozen
class Reply:
    """`reason` is the server's own word for why it ended, if it gave one.

    `thought` counts the characters of reasoning that came beside the text.
    """

    call: ModelCall
    reason: str | None
    usage: Usage | None
    thought: int = 0


def _price(owner: object, field: object, value: Any) -> None:
    pair = isinstance(value, Sequence) and len(value) == 2
    if value is not None and not (
        pair and all(type(one) in (int, float) and 0 <= one < math.inf for one in value)
    ):
        raise BadInput(
            "price is two numbers, the US dollars for a million tokens in and for a million out, "
            f"not {value!r:.80}"
        )


@attrs.frozen
class Hosted(ABC):
    """A model behind a server. The docstring of `OpenAIModel` explains the fields."""

    name: str
    base_url: str | None = attrs.field(default=None, kw_only=True)
    key_env: str | None = attrs.field(default=None, kw_only=True)
    max_tokens: int | None = attrs.field(default=None, kw_only=True, validator=at_least(1))
    timeout: float = attrs.field(default=300, kw_only=True, validator=seconds)
    retries: int = attrs.field(default=2, kw_only=True, validator=at_least(0))
    options: Mapping[str, Any] = attrs.field(factory=dict, kw_only=True)
    stream: bool = attrs.field(default=True, kw_only=True)
    requests_per_minute: int | None = attrs.field(default=None, kw_only=True, validator=at_least(1))
    tokens_per_minute: int | None = attrs.field(default=None, kw_only=True, validator=at_least(1))
    price: Sequence[float] | None = attrs.field(default=None, kw_only=True, validator=_price)

    _refused: set[str] = attrs.field(factory=set, init=False, repr=False, eq=False)
    """Optional parts of a request that the server has refused, and then answered without."""

    _sdk: ClassVar[str]

    def __attrs_post_init__(self) -> None:
        check_key_env(self.key_env, "key_env")
        if self.base_url is not None:
            check_url(self.base_url, "base_url")
        try:
            json.dumps(dict(self.options))
        except (TypeError, ValueError) as error:
            raise BadInput(f"options must be JSON data: {error}") from None
        if self.options.get("stream"):
            raise BadInput(
                "replies stream unless you set stream=False; leave stream out of options"
            )

    async def complete(self, request: Request, /) -> ModelCall:
        """Wiring: makes one call for `Chat`, with its quick retries."""
        import anyio

        manner = MANNER.get(None) or Manner(shown=request.schema is None)
        longest = _SHORT_PAUSE if manner.waits else _LONGEST_PAUSE
        self._check()
        left = (self.retries + 1) * self.timeout + self.retries * _LONGEST_PAUSE
        tries = 0
        while True:
            began = time.monotonic()
            try:
                return await self._try(request, manner, left)
            except ModelUnavailable as error:
                pause = error.retry_after or min(0.5 * 2**tries, 8) * random.uniform(0.75, 1)
                left -= time.monotonic() - began + pause
                tries += 1
                if tries > self.retries or pause > longest or left <= 0:
                    raise
                if isinstance(error, Unfinished):  # it was paid for, so it is to be recorded
                    raise
            await anyio.sleep(pause)

    async def _try(self, request: Request, manner: Manner, limit: float) -> ModelCall:
        import anyio

        from hivespace_actors.chat.kept import kept

        sent = await self._admitted(request, manner)
        streams = manner.shown and self.stream and "stream" not in self.options
        pieces = Pieces() if streams else None
        try:
            async with kept(self._client_key(), self._open, _CALLS_FOR_A_CLIENT) as client:
                with anyio.fail_after(limit):
                    reply = await self._agree(client.connection, request, pieces)
                call = self._counted(reply, request, client.connection)
        except Exception as error:
            if pieces:
                pieces.reset()
            if sent:
                self._pace().correct(sent, 0)
            # Not chained: the SDK's exceptions quote the server, which may quote the key.
            raise self._sorted(error) from None
        if sent:
            self._pace().correct(sent, call.tokens)
        if call.finish == "error":
            if pieces:
                pieces.reset()
            outage = reply.reason is None or bool(SERVERS_FAULT.search(reply.reason))
            why = self._about(f"did not finish its reply ({reply.reason or 'it gave no reason'})")
            raise Unfinished(why, call, outage=outage)
        if pieces:
            pieces.finish()
        return call

    async def _agree(self, client: Any, request: Request, pieces: Pieces | None) -> Reply:
        """Send the request, and again without each optional part that the server refuses."""
        schema = json.dumps(request.schema) if request.schema is not None else ""
        refused, unconfirmed = set(self._refused), False
        complaints: dict[str, Complaint] = {}
        while True:
            asked = attrs.evolve(request, schema=None) if schema in refused else request
            streamed = None if unconfirmed or "stream" in refused else pieces
            try:
                reply = await self._send(client, asked, streamed, refused)
            except Unconfirmed:  # a gateway hides a break, or this server never gives a reason
                if streamed is None:
                    raise
                unconfirmed = True
            except Complaint as complaint:
                words = set(re.findall(r"\w+", complaint.whole))
                if streamed and not words.isdisjoint(("Stream", "streaming", "Streaming")):
                    words.add("stream")
                forbids = streamed and "stream" in words and complaint.status in (403, 501)
                if not forbids and (complaint.passes or complaint.status not in (400, 422)):
                    raise
                for part in words & complaints.keys():  # leaving it out was no help
                    raise complaints[part] from None
                named = (part for part in self._parts(streamed) if part in words)
                part = next((part for part in named if part not in refused), "")
                if not part and asked.schema is None:
                    raise
                complaints[part] = complaint
                refused.add(part or schema)  # a schema is still in the prompt, and is checked
            else:
                self._refused.update(refused, ["stream"] * (unconfirmed and not reply.reason))
                return reply
            if pieces:
                pieces.reset()

    def _parts(self, streamed: Pieces | None) -> tuple[str, ...]:
        """Words that name an optional part of the request, in a complaint about it."""
        return ("stream",) if streamed else ()

    @abstractmethod
    async def _send(
        self, client: Any, request: Request, pieces: Pieces | None, refused: set[str]
    ) -> Reply:
        """Make one request, as a stream if there are `pieces` to pass on."""

    async def _admitted(self, request: Request, manner: Manner) -> Sent | None:
        import anyio

        if not (self.requests_per_minute or self.tokens_per_minute):
            return None
        offers = sum(len(str(tool)) for tool in request.tools) // 4
        guess = tokens_in(request) + offers + (self.max_tokens or 0)
        while True:
            admitted = self._pace().admit(guess, self.requests_per_minute, self.tokens_per_minute)
            if isinstance(admitted, Sent):
                return admitted
            if manner.waits and admitted > _SHORT_PAUSE:
                raise TooSoon(admitted)
            await anyio.sleep(admitted)

    def _pace(self) -> Pace:
        return pace_of((self._sdk, self.name, self.base_url, self.key_env))

    def _counted(self, reply: Reply, request: Request, client: Any) -> ModelCall:
        """Add the server's counts. Without them, guess, or the budget would never run out."""
        call, usage = reply.call, reply.usage
        counts = (usage.read, usage.written) if usage else ()
        sound = all(type(count) is int and count >= 0 for count in counts) and sum(counts) > 0
        if usage is None or not sound:
            said = len(call.reply) + sum(len(one.arguments) for one in call.tool_calls)
            usage = Usage(tokens_in(request), (said + reply.thought) // 4 + 1)
        if self.price is not None:
            cost: float | None = (usage.read * self.price[0] + usage.written * self.price[1]) / 1e6
        else:
            cost = self._list_price(usage, client) if usage.cost is None else usage.cost
        counted: Any = {"input_tokens": usage.read, "output_tokens": usage.written}
        return attrs.evolve(call, **counted, estimated=not sound, cost=cost)

    def _list_price(self, usage: Usage, client: Any) -> float | None:
        return list_price(usage, self.name, self._sdk, self.base_url)

    def _check(self) -> None:
        """Raise `ModelRejected` if the SDK or the key is missing. Nothing is sent."""
        if self._sdk not in sys.modules and importlib.util.find_spec(self._sdk) is None:
            raise ModelRejected(
                f"the {self._sdk} SDK is not installed; install hivespace's "
                f"[{self._sdk}] extra, or run `pip install {self._sdk}`",
                every_call=True,
            )
        self._key()

    def _is_priced(self) -> bool:
        """Whether its calls will have a cost. This may load the provider's SDK."""
        return self.price is not None or self._list_price(Usage(1, 1), None) is not None

    def _key(self) -> str | None:
        if self.key_env is None and self.base_url is not None:
            return "none"  # the SDKs insist on a key, and local servers ignore it
        return key_in(self.key_env or f"{self._sdk.upper()}_API_KEY", self.name)

    def _client_key(self) -> Hashable:
        return type(self), self.base_url, self._key(), self.timeout

    @contextlib.asynccontextmanager
    async def _open(self) -> AsyncIterator[Any]:
        from anyio import to_thread

        # In a thread, since the imports take seconds and other work shares this event loop.
        await to_thread.run_sync(price_list)
        async with await to_thread.run_sync(self._new_client) as client:
            yield client

    @abstractmethod
    def _new_client(self) -> AbstractAsyncContextManager[Any]: ...

    def _endpoint(self, client: str, path: str) -> Endpoint:
        """For a model behind an official SDK, whose class of client is named."""
        settings = {"api_key": self._key(), "base_url": self.base_url, "timeout": self.timeout}
        return Endpoint(importlib.import_module(self._sdk), client, path, **settings)

    def _sorted(self, error: Exception) -> Exception:
        if isinstance(error, ModelRejected):
            return ModelRejected(self._about(str(error)), every_call=error.every_call)
        if re.search("Credentials|Configuration", type(error).__name__):  # a cloud SDK's own
            return ModelRejected(self._about(f"cannot be set up: {error}"), every_call=True)
        if isinstance(error, RuntimeError) and "no running event loop" in str(error):
            why = "has an SDK that does not work under trio; run the hive on asyncio"
            return ModelRejected(self._about(why), every_call=True)
        if not isinstance(error, Complaint):
            return ModelUnavailable(self._about(self._trouble(error)))
        advice = self._advice(error)
        cause = f"{'has no credit left, and ' * error.empty_account}answered {error.status}: "
        message = self._about(f"{cause}{error!s:.600}{advice and '; '}{advice}")
        if error.passes:
            return ModelUnavailable(message, retry_after=error.retry_after)
        return ModelRejected(message, every_call=error.about_setup or bool(advice))

    def _advice(self, complaint: Complaint) -> str:
        """How to mend the setup, if that is what the complaint is about."""
        if complaint.status == 404 and self.base_url:
            ending = {"openai": ", which usually ends in /v1", "anthropic": ", which has no /v1"}
            return f"check the model's name, and base_url{ending.get(self._sdk, '')}"
        if complaint.status == 401 and self.base_url and not self.key_env:
            return "no key is sent to a base_url unless key_env names its variable"
        return ""

    def _trouble(self, error: Exception) -> str:
        """Each SDK has its own classes for these, over those of its HTTP library."""
        names = " ".join(cls.__name__ for cls in type(error).__mro__)
        if "Timeout" in names:
            return f"timed out (timeout = {self.timeout:g}, retries = {self.retries})"
        if type(error) is ConnectionError:
            return f"gave no whole reply: {error}"
        if "Connection" in names or "TransportError" in names:
            advice = "; check that its server is running" if self.base_url else ""
            cause = str(error.__cause__ or "") or str(error)
            return f"cannot be reached: {cause.rstrip('.')}{advice}"
        return f"gave no usable reply: {type(error).__name__}: {error}"

    def _about(self, cause: str) -> str:
        host = urlsplit(self.base_url or "").netloc.rpartition("@")[2]
        where = f" at {host}" if host else ""
        return scrub(without_keys(f"{self.name}{where} {cause}"))[:_LONGEST_ERROR]
