"""Where `work` runs on the real clock: the event loop, a thread, or an executor."""

import inspect
import math
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from typing import Any

import anyio
from anyio import to_thread
from anyio.abc import TaskGroup

from hivespace.records.mishap import Mishap, mishap_of
from hivespace.scheduler.activation import Pending
from hivespace.scheduler.floor import Job

Deliver = Callable[[Pending, Any, Mishap | None], None]


class Workshop:
    def __init__(
        self, tasks: TaskGroup, capacity: int, executor: Executor | None, deliver: Deliver
    ) -> None:
        self._tasks = tasks
        self._capacity = anyio.Semaphore(capacity, fast_acquire=True)
        self._threads = anyio.CapacityLimiter(math.inf)  # `_capacity` is the only limit
        self._executor = executor
        self._deliver = deliver
        self._scopes: dict[Pending, anyio.CancelScope] = {}

    def start(self, job: Job) -> None:
        scope = self._scopes[job.wait] = anyio.CancelScope()
        self._tasks.start_soon(self._run, job, scope, name=f"hivespace work {job.call.name}")

    def stop(self, wait: Pending) -> None:
        if scope := self._scopes.get(wait):
            scope.cancel()

    async def _run(self, job: Job, scope: anyio.CancelScope) -> None:
        try:
            with scope:
                await anyio.lowlevel.checkpoint_if_cancelled()
                async with self._capacity:
                    self._deliver(job.wait, *await attempt(self._call(job)))
        finally:
            del self._scopes[job.wait]

    async def _call(self, job: Job) -> Any:
        fn, args, executor = job.call.fn, job.call.args, job.executor or self._executor
        if inspect.iscoroutinefunction(job.call.inner):
            return await fn(*args)
        if executor is not None:
            return await self._submit(executor, fn, args)
        # A thread cannot be stopped. It runs on, and its result goes nowhere.
        value = await self._in_thread(fn, *args)
        return await value if inspect.isawaitable(value) else value

    async def _submit(self, executor: Executor, fn: Callable[..., Any], args: Any) -> Any:
        future = executor.submit(fn, *args)
        try:
            return await self._in_thread(future.result)
        finally:
            future.cancel()

    async def _in_thread(self, fn: Callable[..., Any], *args: Any) -> Any:
        return await to_thread.run_sync(fn, *args, abandon_on_cancel=True, limiter=self._threads)


async def attempt(work: Awaitable[Any]) -> tuple[Any, Mishap | None]:
    """The value, or what went wrong. Nothing that work raises may take the hive down."""
    try:
        return await work, None
    except (Exception, SystemExit) as error:
        return None, mishap_of(error)
    except anyio.get_cancelled_exc_class() as error:
        if anyio.current_effective_deadline() == -math.inf or _told_to_stop():
            raise
        return None, mishap_of(error)  # it awaited an asyncio task that somebody cancelled


def _told_to_stop() -> bool:
    import asyncio

    try:
        task = asyncio.current_task()
    except RuntimeError:
        return True
    return task is None or task.cancelling() > 0
