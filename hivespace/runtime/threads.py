"""Resident threads, and the way back from them to an event loop."""

import queue
import threading
from collections.abc import Callable
from contextvars import Context, copy_context
from typing import Any

import anyio.lowlevel
from anyio import to_thread
from anyio.abc import TaskGroup

from hivespace.work.context import is_loop_marker

_IDLE_SECONDS = 10
_ORPHAN_SECONDS = 1  # between looks at whether the event loop's thread has ended


class Threads:
    """Up to `most` threads that take tasks from one queue. They come and go as they are needed."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._tasks: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._counting = threading.Lock()
        self._alive = self._unfinished = 0

    def submit(self, task: Callable[[], None]) -> None:
        """`task` must not raise."""
        with self._counting:
            self._unfinished += 1
            if self._alive < min(self._unfinished, self._most):
                self._start()
                self._alive += 1
        self._tasks.put(task)

    def dismiss(self) -> None:
        """Let the threads that are idle end now."""
        for _ in range(self._alive):
            self._tasks.put(None)

    def borrow(self, tasks: TaskGroup) -> None:
        """Have one of anyio's workers be the first thread, so that `anyio.from_thread` works there.

        It stays until it is dismissed, and `tasks` waits for it.
        """
        self._alive += 1
        tasks.start_soon(self._keep_borrowed, name="hivespace turns")

    async def _keep_borrowed(self) -> None:
        home, limiter = threading.current_thread(), anyio.CapacityLimiter(1)
        with anyio.CancelScope(shield=True):  # a call that has been made is seen through
            await to_thread.run_sync(self._serve_borrowed, home, limiter=limiter)

    def _serve_borrowed(self, home: threading.Thread) -> None:
        while home.is_alive():  # it is no daemon, and a program may end with its hive still open
            try:
                task = self._tasks.get(timeout=_ORPHAN_SECONDS)
            except queue.Empty:
                continue
            if task is None:
                break
            task()
            with self._counting:
                self._unfinished -= 1
        with self._counting:
            if self._unfinished:
                self._start()
            else:
                self._alive -= 1

    def _start(self) -> None:
        threading.Thread(target=self._serve, name="hivespace turns", daemon=True).start()

    def _serve(self) -> None:
        while True:
            try:
                task = self._tasks.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                task = None
            if task is not None:
                task()
            with self._counting:
                self._unfinished -= task is not None
                if task is None and self._unfinished < self._alive:
                    self._alive -= 1
                    return
            del task  # it may hold a hive that has been closed


class Bell:
    """Any thread rings it, and the event loop that made it calls `answer` soon, once for all."""

    def __init__(self, answer: Callable[[], None]) -> None:
        self._answer = answer
        self._rung = False
        loop: Any = anyio.lowlevel.current_token().native_token  # asyncio's loop, or trio's token
        self._soon = getattr(loop, "call_soon_threadsafe", None) or loop.run_sync_soon

    def ring(self) -> None:
        if not self._rung:
            self._rung = True
            try:
                self._soon(self._answered)
            except RuntimeError:  # the loop has ended, so nobody waits
                return

    def _answered(self) -> None:
        self._rung = False
        self._answer()


async def close_in_thread(close: Callable[[], None]) -> None:
    """It is seen through, even if the caller has been cancelled."""
    with anyio.CancelScope(shield=True):
        await to_thread.run_sync(close)


def context_without_loop() -> Context:
    """The caller's context variables, for a thread in which no event loop must be found."""
    context = copy_context()
    for variable in filter(is_loop_marker, list(context)):
        context.run(variable.set, None)
    return context
