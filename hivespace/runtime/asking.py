"""`ask` and its streaming forms, for whatever can feed them: a hive, a remote or many hives."""

import math
from collections.abc import Awaitable, Callable
from typing import Any, Literal, Protocol, Self, TypeVar, Unpack, overload

import anyio
import attrs

from hivespace.errors import BadInput, Refused
from hivespace.handlers.draft import PostOptions
from hivespace.handlers.outside import OPERATOR
from hivespace.handlers.view import Ref, seq_of
from hivespace.runtime.updates import Update, late, seconds_allowed
from hivespace.values.entry import Entry

T = TypeVar("T")


@attrs.frozen
class Request:
    """A question to post, or the number of one that is on the board."""

    expect: type | str | None
    streaming: bool
    seq: int | None = None
    value: Any = None
    author: str = OPERATOR
    options: PostOptions = attrs.Factory(lambda: PostOptions())


class Feed(Protocol):
    question: Entry[Any]

    async def next(self) -> Update:
        """It ends with the answer, or by raising. Being cancelled loses nothing."""
        ...

    def close(self) -> None: ...


class Updates:
    """An async context manager, and inside it an async iterator."""

    def __init__(self, start: Callable[[], Awaitable[Feed]], timeout: float | None) -> None:
        self._start = start
        self._timeout = seconds_allowed(timeout)
        self._feed: Feed | None = None
        self._stage: Literal["new", "going", "over"] = "new"

    async def __aenter__(self) -> Self:
        self._deadline = anyio.current_time() + self._timeout
        self._feed = await self._in_time(self._start)
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._close()

    def __aiter__(self) -> Self:
        if self._feed is None:
            raise BadInput("enter it first: async with ... as updates: async for update in updates")
        return self

    async def __anext__(self) -> Update:
        if self._feed is None or self._stage == "over":
            raise StopAsyncIteration
        if self._stage == "new":
            self._stage = "going"
            return Update("asked", self._feed.question)
        try:
            update = await self._in_time(self._feed.next)
        except Refused:
            self._close()
            raise
        if update.kind == "answer":
            self._close()
        return update

    async def _answer(self) -> Entry[Any]:
        async with self:
            async for update in self:
                entry = update.entry
        assert entry is not None
        return entry

    async def _in_time(self, get: Callable[[], Awaitable[T]]) -> T:
        if self._deadline == math.inf:
            return await get()
        with anyio.CancelScope(deadline=self._deadline):
            return await get()
        raise late(self._feed.question if self._feed else None, self._timeout)

    def _close(self) -> None:
        if self._stage != "over" and self._feed is not None:
            self._feed.close()
        self._stage = "over"


class Askable:
    __slots__ = ()

    async def _feed(self, request: Request) -> Feed:
        raise NotImplementedError

    @overload
    async def ask(
        self,
        value: Any,
        *,
        expect: type[T],
        timeout: float | None = None,
        author: str = OPERATOR,
        **options: Unpack[PostOptions],
    ) -> Entry[T]: ...
    @overload
    async def ask(
        self,
        value: Any,
        *,
        expect: str | None = None,
        timeout: float | None = None,
        author: str = OPERATOR,
        **options: Unpack[PostOptions],
    ) -> Entry[Any]: ...
    async def ask(
        self,
        value: Any,
        *,
        expect: type | str | None = None,
        timeout: float | None = None,
        author: str = OPERATOR,
        **options: Unpack[PostOptions],
    ) -> Entry[Any]:
        """Posts a value, waits for [the team's answer](../service.md#asking) and returns it.

        Repeating it with the same `key` posts nothing, and returns the same answer. If the caller
        times out or is cancelled, the team goes on with the question.

        Args:
            expect: The class, or the name of the class, that the answer must have.

        Raises:
            Refused: if there is no answer, or `timeout` passed first.
            BadInput: as `post` does.
        """
        request = Request(expect, False, None, value, author, options)
        return await Updates(lambda: self._feed(request), timeout)._answer()

    def ask_stream(
        self,
        value: Any,
        *,
        expect: type | str | None = None,
        timeout: float | None = None,
        author: str = OPERATOR,
        **options: Unpack[PostOptions],
    ) -> Updates:
        """Asks as `ask` does, and yields an `Update` for each thing that happens on the way.

        Enter it with `async with`, and then loop over it with `async for`.

        Raises:
            Refused: from the loop, if there is no answer.
        """
        request = Request(expect, True, None, value, author, options)
        return Updates(lambda: self._feed(request), timeout)

    def follow(
        self, entry: Ref, *, expect: type | str | None = None, timeout: float | None = None
    ) -> Updates:
        """Streams as `ask_stream` does, for a question that is on the board already.

        Raises:
            BadInput: if there is no such entry.
            Refused: from the loop, if there is no answer.
        """
        request = Request(expect, True, seq_of(entry))
        return Updates(lambda: self._feed(request), timeout)
