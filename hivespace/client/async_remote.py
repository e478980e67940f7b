"""`connect`, for a caller in an event loop. It waits on descriptors, and so holds no thread."""

import contextlib
import math
import time
from collections.abc import AsyncIterator, Callable
from typing import Any, TypeVar, Unpack

import anyio
from anyio import to_thread

from hivespace.client.following import Following
from hivespace.client.history import History
from hivespace.client.remote import Remote, connect
from hivespace.client.requester import result_of
from hivespace.handlers.draft import PostOptions
from hivespace.handlers.outside import OPERATOR
from hivespace.handlers.view import Ref, seq_of
from hivespace.journal import Place
from hivespace.runtime.asking import Askable, Request
from hivespace.runtime.inquiry import kind_expected
from hivespace.runtime.operating import Operable
from hivespace.runtime.state import Marker
from hivespace.runtime.threads import close_in_thread
from hivespace.runtime.updates import Update
from hivespace.values.approval import Approval
from hivespace.values.entry import Entry
from hivespace.values.upgrade import Types

T = TypeVar("T")
_THREADS = 8


class AsyncRemote(Operable, Askable):
    """Does in an event loop what a `Remote` does, with the same errors. `open_remote` makes one."""

    def __init__(
        self, remote: Remote, clerks: bool = True, threads: anyio.CapacityLimiter | None = None
    ) -> None:
        """Unless it `clerks`, it leaves a request for the next writer when there is none."""
        self._remote = remote
        self._clerks = clerks
        self._threads = threads or anyio.CapacityLimiter(_THREADS)
        self._marker = Marker(0, {})
        self._looks = 0  # how often it has looked after a wait
        self._signal: int | None = None
        self._waiting: anyio.Event | None = None  # while one task waits for all

    async def post(
        self, value: T, *, author: str = OPERATOR, **options: Unpack[PostOptions]
    ) -> Entry[T]:
        """Puts a value on the board, as `Remote.post` does."""
        remote = self._remote

        def request() -> list[Any]:
            checked = remote._options(options)
            return ["post", author, remote._value(value), checked]

        return await self._request(request, remote._entry)

    async def approve(
        self, action: Ref, answer: Approval | bool = True, *, by: str = OPERATOR
    ) -> Entry[Approval]:
        """Answers a proposal that waits for a person, as `Hive.approve` does."""
        remote, value = self._remote, Approval(answer) if isinstance(answer, bool) else answer
        return await self._request(
            lambda: ["approve", by, seq_of(action), remote._value(value)], remote._entry
        )

    async def read(self, function: Callable[[History], T]) -> T:
        """Calls `function` on a thread with the hive's `History`, and returns its result."""

        def read() -> T:
            self._remote.refresh()
            return function(self._remote)

        return await self._in_thread(read)

    async def changed(self, after: int) -> int:
        """Waits for a record later than the position `after`, as `Hive.changed` does."""
        while self._remote._ledger.position <= after:
            await self._wait()
        return self._remote._ledger.position

    async def _operate(self, verb: str, *arguments: Any) -> Any:
        return await self._request(lambda: [verb, *arguments], lambda result: result)

    async def _feed(self, request: Request) -> "_Feed":
        remote, seq = self._remote, request.seq
        kind = kind_expected(remote._ledger, request.expect)
        if seq is None:
            seq = (await self.post(request.value, author=request.author, **request.options)).seq

        def begin() -> Following:
            marker = remote._catch_up()
            following = Following(remote, seq, kind, request.streaming)
            try:
                following.look(marker)
            except BaseException:
                following.close()
                raise
            return following

        looks = self._looks
        return _Feed(self, await self._in_thread(begin), looks)

    async def _request(self, build: Callable[[], list[Any]], finish: Callable[[Any], T]) -> T:
        remote = self._remote
        key = await self._in_thread(lambda: remote._submit(build()))

        def reply() -> list[T]:
            text = remote._store.reply(key)
            if text is None and self._clerks and remote._clerk():
                text = remote._store.reply(key)
            if text is None:
                return []
            remote.refresh()
            return [finish(result_of(text))]

        deadline = time.monotonic() + remote._timeout
        while True:
            looks = self._looks
            if done := await self._in_thread(reply):
                return done[0]
            if time.monotonic() > deadline:
                raise remote._unanswered()
            if looks == self._looks:
                await self._wait()

    async def _wait(self) -> None:
        """Until the journal has been looked at again; or sooner, so call it in a loop."""
        if self._waiting is not None:
            await self._waiting.wait()
            return
        self._waiting, store = anyio.Event(), self._remote._store
        try:
            if self._looks:
                with anyio.move_on_after(store.poll):
                    await _readable(self._signal)
            await self._in_thread(self._look)
        finally:
            waiting, self._waiting = self._waiting, None
            waiting.set()

    def _look(self) -> None:
        self._signal = self._remote._store.signal(any_thread=True)
        self._marker = self._remote._catch_up()
        self._looks += 1

    async def _in_thread(self, function: Callable[[], T]) -> T:
        return await to_thread.run_sync(function, limiter=self._threads)


class _Feed:
    def __init__(self, remote: AsyncRemote, following: Following, looks: int) -> None:
        self.question = following.question
        self._remote = remote
        self._following = following
        self._looks = looks

    async def next(self) -> Update:
        remote, following = self._remote, self._following
        while (update := following.take()) is None:
            if self._looks != (looks := remote._looks):
                await remote._in_thread(lambda: following.look(remote._marker))
                self._looks = looks
            elif following.signal is None:
                await remote._wait()
            else:
                await self._wait_for_either(following.signal)
        return update

    def close(self) -> None:
        self._following.close()

    async def _wait_for_either(self, signal: int) -> None:
        async def mail() -> None:
            with anyio.move_on_after(self._following.patience):
                await _readable(signal)
            tasks.cancel_scope.cancel()

        failure = None
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(mail)
            try:
                await self._remote._wait()
            except Exception as error:
                failure = error  # the caller gets it as it is, not in a group
            tasks.cancel_scope.cancel()
        if failure is not None:
            raise failure


async def _readable(signal: int | None) -> None:
    await (anyio.sleep(math.inf) if signal is None else anyio.wait_readable(signal))


@contextlib.asynccontextmanager
async def open_remote(
    journal: Place, *, types: Types = (), timeout: float = 60
) -> AsyncIterator[AsyncRemote]:
    """Reaches a hive through its journal, as `connect` does, from an event loop.

    Raises:
        JournalError: if there is no journal there, or it cannot be read.
    """
    remote = await to_thread.run_sync(lambda: connect(journal, types=types, timeout=timeout))
    try:
        yield AsyncRemote(remote)
    finally:
        await close_in_thread(remote.close)
