"""What servers of every make have in common: event streams, errors, and reasons to stop."""

import ast
import codecs
import contextlib
import email.utils
import json
import math
import re
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from hivespace_actors.chat.model import Finish, Said
from hivespace_actors.chat.numbers import body_in

# Servers that copy an API do not keep to its words for these.
_FINISHES: dict[Finish, str] = {
    "stop": "stop end_turn stop_sequence eos eos_token end complete completed finished "
    "done normal eot end_of_turn tool_calls tool_call tool_use function_call",
    "length": "length max_tokens max_output_tokens model_length model_context_window_exceeded",
    "refusal": "content_filter content_filtered refusal safety sensitive recitation blocklist "
    "prohibited_content spii guardrail_intervened",
    "invalid": "schema_enforcement_failed",
    "pause": "pause_turn",
}
_FINISH_OF = {word: finish for finish, words in _FINISHES.items() for word in words.split()}
SERVERS_FAULT = re.compile(r"(?i)error|abort|insufficient_system_resource|timeout|overload|failed")

# The status that an error would have had, if the server had not already answered 200.
_STATUS_OF = {
    "invalid_request_error": 400,
    "context_length_exceeded": 400,
    "authentication_error": 401,
    "invalid_api_key": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "model_not_found": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
}
# An error may quote the prompt or the reply, so these match only where a code or a message begins.
# An empty account is a 429 at OpenAI and a 400 at Anthropic, and a wrong key a 400 at Google.
_EMPTY = re.compile(
    r"insufficient_quota$|billing_hard_limit\w*$|credit_balance_exhausted$"
    r"|\w+_(spend|usage)_limit_\w+$"
    r"|Your credit balance is too low|You have reached your specified .{0,20}API usage limits"
    r"|budget_exceeded$|Budget has been exceeded!"  # LiteLLM
    r"|Arrearage$|Access denied, please make sure your account is in good standing"  # Alibaba
)
_WRONG_KEY = re.compile(
    r"API_KEY_INVALID$|API key not valid|API key expired|Please pass a valid API key"
    r"|Incorrect API key"
)
# Many servers answer 400 too where the model, the account or a setting is at fault, and no prompt.
_WRONG_SETUP = re.compile(
    r"model_not_found$"  # OpenAI
    r"|Unsupported (parameter|value): '\w+' (is not supported|does not support .+) with this model"
    r"|\S+ is not a valid model ID"  # OpenRouter
    r"|Model Not Exist"  # DeepSeek
    r"|Invalid model: \S+($|\. )"  # Mistral
    r"|(\S+: )?Invalid model name passed in model="  # LiteLLM
    r"|model_decommissioned$|The model \S+ has been decommissioned"  # Groq
    r"|User location is not supported for the API use"  # Google
    r"|This organization has been disabled"  # Anthropic
    r"|\S+ does not support tools"  # Ollama
    r'|"auto" tool choice requires --enable-auto-tool-choice'  # vLLM
)
# Where a server speaks for itself, and what a gateway puts before the words that it passes on.
_OWN_FIELDS = "error message code type reason detail details metadata raw".split()  # noqa: SIM905
_RELAYED = re.compile(
    r"(litellm\.\w+: |\w+Error: |\w+Exception( \w+)? - |Error code: \d+ - |\d{3}: |b')*"
)
_LONGEST_REPR = 10_000
_FLAGGED = re.compile(r"(?i)moderation|flagged")


class Complaint(Exception):
    """The server answered with an error."""

    def __init__(self, status: int, body: Any, retry_after: float | None = None) -> None:
        self.status, self.retry_after = status, retry_after
        self.whole = str(body)
        self._words = list(_own_words(body))
        self.empty_account = status == 402 or self._says(_EMPTY)
        while inner := _inside(body):
            body = inner
        # On one line: a proxy or a wrong address answers with a page of HTML.
        super().__init__(" ".join(str(body).split()))

    @classmethod
    def within(cls, error: Any) -> "Complaint":
        """For an error in the body of a reply whose status was 200."""
        words = (error.get("code"), error.get("type")) if isinstance(error, dict) else ()
        for word in map(str, words):
            if re.fullmatch(r"[45]\d\d", word):
                return cls(int(word), error)
            if word in _STATUS_OF:
                return cls(_STATUS_OF[word], error)
        return cls(500, error)

    @property
    def passes(self) -> bool:
        """Whether the same request may succeed later, with nothing changed here."""
        return self.empty_account or self.status >= 500 or self.status in (408, 409, 429, 498)

    @property
    def about_setup(self) -> bool:
        """Whether every request would get it."""
        if self.status == 403:
            return not _FLAGGED.search(self.whole)
        lost = self.status < 400 or self.status in (401, 404, 405, 407, 410)
        return lost or self._says(_WRONG_KEY) or self._says(_WRONG_SETUP)

    def _says(self, wording: re.Pattern[str]) -> bool:
        return any(map(wording.match, self._words))


class Unconfirmed(Exception):
    """A stream was closed in good order, but never said why the reply ended."""


def _own_words(body: Any) -> Iterator[str]:
    """An error's codes and messages, and those of any error that it passes on."""
    if isinstance(body, dict):
        body = [inner for name, inner in body.items() if str(name).lower() in _OWN_FIELDS]
    if isinstance(body, list):
        for inner in body:
            yield from _own_words(inner)
    elif isinstance(body, str):
        yield (text := _RELAYED.sub("", body.strip(), count=1))
        if text.startswith(("{'", "[{'")):  # as Python's SDKs print a body
            end = text.rfind("}" if text[0] == "{" else "]", 0, _LONGEST_REPR) + 1
            with contextlib.suppress(
                SyntaxError, ValueError, TypeError, MemoryError, RecursionError
            ):
                yield from _own_words(ast.literal_eval(text[:end]))
        elif text.startswith(("{", "[")):
            with contextlib.suppress(ValueError, RecursionError):
                yield from _own_words(json.JSONDecoder().raw_decode(text)[0])


def _inside(body: Any) -> Any:
    if isinstance(body, list) and len(body) == 1:
        return body[0]
    if isinstance(body, dict):
        return body.get("error") or body.get("message") or body.get("Error") or body.get("Message")
    return None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The header is seconds or a date. OpenAI and Azure also send milliseconds."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(ValueError):
            if 0 <= (seconds := float(headers.get(name, "")) * unit) < math.inf:
                return seconds
    with contextlib.suppress(ValueError, OverflowError):
        if date := email.utils.parsedate_tz(headers.get("retry-after", "")):
            return max(email.utils.mktime_tz(date) - time.time(), 0)
    return None


def finish_of(reason: str, calls: bool) -> Finish:
    """A reason that is not known to mean a whole reply is an `error`."""
    finish = _FINISH_OF.get(reason.lower().partition(":")[0], "error")
    # Some servers say "stop" though they call a tool, so the calls decide.
    return "tool_calls" if finish == "stop" and calls else finish


def ending_with_a_question(messages: tuple[Said, ...]) -> list[Said]:
    """Claude and Mistral refuse a prompt that ends on the model's own words, unless it paused."""
    last = messages[-1] if messages else None
    if last and last.role == "assistant" and not last.verbatim:
        return [*messages, Said("user", "[go on]")]
    return list(messages)


async def read(response: Any, take: Callable[[Any], None]) -> Any:
    """Give the body's JSON; or, if it is a stream, hand `take` each event's and give None.

    The event that closes a stream of chat completions is handed over as None.
    """
    events = _Events(take)
    if "event-stream" not in response.headers.get("content-type", ""):
        body = (await response.aread()).removeprefix(codecs.BOM_UTF8)
        if not body.lstrip().startswith((b"data:", b"event:")):
            return _checked(body_in(body))
        events.add(body)
        return None
    unended: list[bytes] = []
    async with contextlib.aclosing(response.aiter_bytes()) as chunks:
        async for chunk in chunks:
            lines, newline, rest = chunk.rpartition(b"\n")
            if newline:
                events.add(b"".join([*unended, lines, newline]))
                unended.clear()
            unended.append(rest)
    events.add(b"".join(unended))
    return None


class _Events:
    """Reads the whole lines of a stream."""

    def __init__(self, take: Callable[[Any], None]) -> None:
        self._take, self._failed = take, False

    def add(self, lines: bytes) -> None:
        for line in lines.removeprefix(codecs.BOM_UTF8).splitlines():
            if line.startswith(b"data:") and (data := line[5:].strip()):
                event = None if data == b"[DONE]" else _checked(json.loads(data))
                if self._failed:
                    raise Complaint.within(event)
                self._take(event)
            elif line.startswith(b"error:"):  # llama.cpp's
                raise Complaint.within(json.loads(line[6:]))
            elif line.startswith(b"event:"):
                self._failed = line[6:].strip() == b"error"


def _checked(data: Any) -> Any:
    if not isinstance(data, dict):
        raise TypeError("the body is not a JSON object")
    if data.get("error"):
        raise Complaint.within(data["error"])
    if data.get("object") == "error":  # Mistral's and SGLang's
        raise Complaint.within(data)
    return data
