"""What the two SDKs share: settings, keys, and the sorting of their errors.

Retries are the SDKs' own. Both retry a timeout, a lost connection, 408, 409, 429 and 5xx, with
backoff, and obey `Retry-After`. Neither bounds the whole call, nor checks the shape of a reply.
"""

import importlib
import importlib.util
import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar
from urllib.parse import urlsplit

import attrs

from hivespace import BadInput
from hivespace_actors.chat.keys import declare, without_keys
from hivespace_actors.chat.model import (
    ModelCall,
    ModelRejected,
    ModelUnavailable,
    Request,
    at_least,
    seconds,
)
from hivespace_actors.url import check_url

_LONGEST_PAUSE = 120  # between two tries; it is the openai SDK's own limit on Retry-After
_LONGEST_ERROR = 1_000
_RETRIED = (408, 409, 429)


@attrs.frozen
class Hosted(ABC):
    name: str
    """The model's name on its server."""
    base_url: str | None = attrs.field(default=None, kw_only=True)
    key_env: str | None = attrs.field(default=None, kw_only=True)
    """The variable that holds the key. The provider's usual one is never sent to a `base_url`."""
    max_tokens: int | None = attrs.field(default=None, kw_only=True, validator=at_least(1))
    timeout: float = attrs.field(default=300, kw_only=True, validator=seconds)
    """Seconds of silence after which one try is given up."""
    retries: int = attrs.field(default=2, kw_only=True, validator=at_least(0))
    options: Mapping[str, Any] = attrs.field(factory=dict, kw_only=True)
    """More fields for the request's body, such as `temperature`."""

    _sdk: ClassVar[str]

    def __attrs_post_init__(self) -> None:
        # Neither message shows the value: it may be the key itself.
        if self.key_env is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,99}", self.key_env):
            raise BadInput(
                "key_env is the name of an environment variable, in capitals, and not the key"
            )
        if self.base_url is not None:
            check_url(self.base_url, "base_url")
        try:
            json.dumps(dict(self.options))
        except (TypeError, ValueError) as error:
            raise BadInput(f"options must be JSON data: {error}") from None
        if self.options.get("stream"):
            raise BadInput("a reply is recorded whole, so leave stream out of options")
        if self.key_env:
            declare(self.key_env)

    def _check(self) -> None:
        """Raise `ModelRejected` if the SDK or the key is missing. Nothing is sent."""
        if importlib.util.find_spec(self._sdk) is None:
            raise ModelRejected(
                f"the {self._sdk} SDK is not installed; install hivespace's "
                f"[{self._sdk}] extra, or run `pip install {self._sdk}`"
            )
        self._key()

    async def complete(self, request: Request, /) -> ModelCall:
        import anyio

        self._check()
        # In a thread, since the import takes seconds and other work shares this event loop.
        sdk = await anyio.to_thread.run_sync(importlib.import_module, self._sdk)
        settings = {
            "api_key": self._key(),
            "base_url": self.base_url,
            "timeout": self.timeout,
            "max_retries": self.retries,
        }
        patience = (self.retries + 1) * self.timeout + self.retries * _LONGEST_PAUSE
        try:
            with anyio.fail_after(patience):
                return await self._send(request, settings)
        except Exception as error:
            # Not chained: the SDK's exceptions quote the server, which may quote the key.
            raise self._sorted(error, sdk) from None

    @abstractmethod
    async def _send(self, request: Request, settings: dict[str, Any]) -> ModelCall: ...

    def _key(self) -> str:
        if self.key_env is None and self.base_url is not None:
            return "none"  # the SDKs insist on a key, and local servers ignore it
        variable = self.key_env or f"{self._sdk.upper()}_API_KEY"
        key = os.environ.get(variable, "").strip()
        if not key:
            raise ModelRejected(f"{self.name} needs a key: set the environment variable {variable}")
        if not (key.isascii() and key.isprintable()):
            raise ModelRejected(f"{variable} holds a character that no key has; copy it again")
        return key

    def _sorted(self, error: Exception, sdk: Any) -> Exception:
        host = urlsplit(self.base_url or "").netloc.rpartition("@")[2] or self._sdk
        lasting = False
        if isinstance(error, sdk.APIStatusError):
            lasting = error.status_code < 500 and error.status_code not in _RETRIED
            cause = f"answered {error.status_code}: {_complaint(error.body)}"
            if error.status_code == 404 and self.base_url:
                ending = "usually ends in /v1" if self._sdk == "openai" else "has no /v1"
                cause += f"; check the model's name, and base_url, which {ending}"
        elif isinstance(error, sdk.APITimeoutError | TimeoutError):
            cause = f"timed out (timeout = {self.timeout:g}, retries = {self.retries})"
        elif isinstance(error, sdk.APIConnectionError):
            cause = f"cannot be reached: {error.__cause__ or error}"
            cause += "; check that its server is running" if self.base_url else ""
        else:
            cause = f"gave no usable reply: {type(error).__name__}: {error}"
        message = without_keys(f"{self.name} at {host} {cause}")[:_LONGEST_ERROR]
        return ModelRejected(message) if lasting else ModelUnavailable(message)


def _complaint(body: Any) -> str:
    """On one line: a proxy or a wrong address answers with a page of HTML."""
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    return " ".join(str(body).split())


def with_usage(call: ModelCall, request: Request, read: object, written: object) -> ModelCall:
    """Add the server's counts. Without them, guess, or the budget would never run out."""
    if type(read) is int and type(written) is int and min(read, written) >= 0 < read + written:
        return attrs.evolve(call, input_tokens=read, output_tokens=written)
    asked = sum(len(message.content) for message in request.messages)
    said = len(call.reply) + sum(len(one.arguments) for one in call.tool_calls)
    return attrs.evolve(
        call, input_tokens=asked // 4 + 1, output_tokens=said // 4 + 1, estimated=True
    )
