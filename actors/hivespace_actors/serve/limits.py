"""How much one request may hold, and how many one client may make."""

import contextlib
import json
import math
import re
import time
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NoReturn

import anyio
from starlette.requests import Request

from hivespace_actors.serve.refusal import Malformed, Refusal

MAX_NESTING = 64
MAX_ITEMS = 100_000
MAX_ADDRESS = 8_000  # bytes of path and query
MAX_OPEN = 500
BODY_SECONDS = 30
BURST_SECONDS = 10
_REMEMBERED = 10_000
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_JSON = ("application/json", "application/a2a+json")


class Rates:
    """A token bucket for each client, and a count of its requests that are still open."""

    def __init__(self, rate: float) -> None:
        self._rate, self._burst = rate, max(1.0, rate * BURST_SECONDS)
        self._buckets: dict[str, tuple[float, float]] = {}  # what is left, and when; oldest first
        self._open: Counter[str] = Counter()

    @contextlib.contextmanager
    def admit(self, client: str) -> Iterator[None]:
        self._spend(client)
        if self._open[client] >= MAX_OPEN:
            message = f"you have {MAX_OPEN} requests open; wait for one to end"
            raise Refusal(429, message, {"Retry-After": "1"})
        self._open[client] += 1
        try:
            yield
        finally:
            self._open[client] -= 1
            if not self._open[client]:
                del self._open[client]

    def _spend(self, client: str) -> None:
        now = time.monotonic()
        left, then = self._buckets.pop(client, (self._burst, now))
        left = min(self._burst, left + (now - then) * self._rate)
        self._buckets[client] = (left - 1 if left >= 1 else left, now)
        if len(self._buckets) > _REMEMBERED:
            del self._buckets[next(iter(self._buckets))]
        if left < 1:
            wait = math.ceil((1 - left) / self._rate)
            message = f"the limit is {self._rate:g} requests a second; try again in {wait} s"
            raise Refusal(429, message, {"Retry-After": str(wait)})


async def read_body(request: Request, most: int) -> bytes:
    """A body that is declared too large is refused unread."""
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() not in _JSON:
        raise Refusal(415, "send the body as Content-Type: application/json")
    too_large = Refusal(413, f"a request's body may have at most {most:,} bytes")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and (len(declared) > 18 or int(declared) > most):
        raise too_large
    body = bytearray()
    with anyio.move_on_after(BODY_SECONDS):
        async for chunk in request.stream():
            body += chunk
            if len(body) > most:
                raise too_large
        return bytes(body)
    raise Refusal(408, f"the request's body did not arrive within {BODY_SECONDS} s")


def parse_body(body: bytes) -> dict[str, Any]:
    """The JSON object, if it is one that every later step can take at a small cost."""
    too_deep = Malformed(f"the body is nested more than {MAX_NESTING} deep")
    too_wide = Refusal(413, f"a request's body may have at most {MAX_ITEMS:,} items")
    # Building a million small lists takes seconds, and counting their signs does not.
    if _signs(body) > MAX_ITEMS and _signs(_STRING.sub(b"", body)) > MAX_ITEMS:
        raise too_wide
    try:
        data = json.loads(
            body.decode("utf-8-sig"), parse_float=_float, parse_constant=_not_a_number
        )
    except RecursionError:
        raise too_deep from None
    except UnicodeDecodeError:
        raise Malformed("the body is not UTF-8") from None
    except ValueError as error:
        raise Malformed(f"the body is not JSON: {str(error).partition(';')[0]}") from None
    if not isinstance(data, dict):
        raise Malformed("the body must be one JSON object")
    layer, items = [data], 0
    for _ in range(MAX_NESTING + 1):
        below: list[Any] = []
        for item in layer:
            if isinstance(item, dict | list):
                if (items := items + len(item)) > MAX_ITEMS:
                    raise too_wide
                below += [*item, *item.values()] if isinstance(item, dict) else item
            else:
                _check_scalar(item)
        if not (layer := below):
            return data
    raise too_deep


def _signs(text: bytes) -> int:
    """JSON with no strings has at least this many items."""
    return max(text.count(b","), text.count(b"[") + text.count(b"{") - 1)


def _check_scalar(item: object) -> None:
    if isinstance(item, str) and not item.isascii():
        try:
            item.encode()
        except UnicodeEncodeError:
            raise Malformed("the body has half of a surrogate pair, which is no text") from None


def _float(text: str) -> float:
    """Every later step reads it as a float. Some clients print one with all of its 17 digits."""
    if not math.isfinite(number := float(text)):
        raise Malformed("the body has a number that is too large")
    # A large one may be meant for an `int`, which would get the double's own digits.
    spellings = (repr(number), f"{number:.17g}") if abs(number) < 2**53 else (int(number),)
    with contextlib.suppress(ArithmeticError):
        if Decimal(text) in map(Decimal, spellings):
            return number
    raise Refusal(400, f"the number {text:.40} would be rounded; send it as a string, in quotes")


def _not_a_number(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a JSON number")
