"""Where `work` runs on the real clock: on the event loop if it is async, else at a backend."""

import contextlib
import inspect
import math
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from typing import Any

import anyio
from anyio.abc import TaskGroup

from hivespace.errors import JournalError
from hivespace.handlers.waitable import Call
from hivespace.ledger.activations import PendingWait
from hivespace.scheduler.output import Job
from hivespace.values.error_info import ErrorInfo, error_info, is_failure
from hivespace.values.functions import is_async
from hivespace.work.backend import Backend, Relayed
from hivespace.work.capacity import Capacity
from hivespace.work.context import adopt
from hivespace.work.executors import Executors
from hivespace.work.running import RUNNING, Host, Running

Deliver = Callable[[PendingWait, Any, ErrorInfo | None], None]
_DOUBT = 0.05  # seconds between asking whether we are still the writer


class WorkRunner:
    def __init__(
        self,
        tasks: TaskGroup,
        capacity: Capacity,
        executors: Executors,
        leads: Callable[[], bool],
        deliver: Deliver,
        host: Host,
    ) -> None:
        self._tasks = tasks
        self._capacity = capacity
        self._executors = executors
        self._loop = _Loop()
        self._leads = leads
        self._halted = False
        self._holds = 0
        self._deliver = deliver
        self._host = host
        self._queued: dict[PendingWait, Job] = {}  # not yet begun
        self._scopes: dict[PendingWait, anyio.CancelScope | None] = {}  # None until its task runs
        self._in_order: deque[Job] = deque()
        self._new: deque[tuple[Callable[[], Coroutine[Any, Any, None]], str]] = deque()
        self._arrival = anyio.Event()
        tasks.start_soon(self._dispatch, name="hivespace work")

    def start(self, job: Job) -> None:
        """Like `stop` and `halt`, it may be called from a callback of the event loop."""
        if not self._halted:
            self._scopes[job.wait] = None
            self._queued[job.wait] = job
            if not self._holds:
                self._in_order.append(job)
                self.spawn(self._run, "work")

    def spawn(self, task: Callable[[], Coroutine[Any, Any, None]], name: str = "task") -> None:
        """Start a task in the hive's group. A callback of the event loop cannot do so itself."""
        self._new.append((task, name))
        self._arrival.set()

    async def _dispatch(self) -> None:
        while True:
            await self._arrival.wait()
            self._arrival = anyio.Event()
            while self._new:
                task, name = self._new.popleft()
                self._tasks.start_soon(task, name=f"hivespace {name}")

    def stop(self, wait: PendingWait) -> None:
        self._queued.pop(wait, None)
        if scope := self._scopes.pop(wait, None):
            scope.cancel()

    @property
    def is_busy(self) -> bool:
        return bool(self._scopes)

    @contextlib.contextmanager
    def holding(self) -> Iterator[list[Job]]:
        """No work begins in the block. After it, the list has all that was waiting or has come."""
        jobs = self._recall()
        self._holds += 1
        try:
            yield jobs
        finally:
            self._holds -= 1
            jobs += self._recall()

    def _recall(self) -> list[Job]:
        jobs = list(self._queued.values())
        for job in jobs:
            self.stop(job.wait)
        return jobs

    def halt(self) -> None:
        """Stop all work, and start no more."""
        self._halted = True
        for wait in list(self._scopes):
            self.stop(wait)

    async def _run(self) -> None:
        job = self._in_order.popleft()  # trio starts tasks in any order
        if job.wait not in self._scopes:
            return
        on_loop = is_async(job.call.inner)
        backend = self._loop if on_loop else self._executors.backend(job.executor)
        try:
            with anyio.CancelScope() as scope:
                self._scopes[job.wait] = scope
                # Room first, so that a long queue at one backend holds up no work at another.
                async with self._capacity.share, backend.room, self._capacity:
                    # It may have queued through a freeze, and be another writer's work by now.
                    while not self._leads():
                        await anyio.sleep(_DOUBT)
                    if self._queued.pop(job.wait, None):
                        running = Running(self._host, job.wait, Counter())
                        work = _result(backend, job.call, running)
                        self._deliver(job.wait, *await attempt_in(job, work))
        except JournalError:
            self.halt()
        finally:
            if self._scopes.get(job.wait) is scope:  # it may have been recalled and started anew
                del self._scopes[job.wait]


class _Loop(Backend):
    async def run(self, call: Call) -> Any:
        return await call.fn(*call.args)


async def _result(backend: Backend, call: Call, running: Running) -> Any:
    RUNNING.set(running)
    value = await backend.run(call)
    return await value if inspect.isawaitable(value) else value


async def attempt_in(job: Job, work: Awaitable[Any]) -> tuple[Any, ErrorInfo | None]:
    """The value, or what went wrong. Nothing that work raises may take the hive down."""
    adopt(job.context)
    try:
        return await work, None
    except Relayed as relayed:
        return None, relayed.failure
    except anyio.get_cancelled_exc_class() as error:
        if anyio.current_effective_deadline() == -math.inf or _told_to_stop():
            raise
        return None, error_info(error)  # it awaited an asyncio task that somebody cancelled
    except BaseException as error:
        if not is_failure(error):
            raise
        return None, error_info(error)


def _told_to_stop() -> bool:
    import asyncio

    try:
        task = asyncio.current_task()
    except RuntimeError:
        return True
    return task is None or task.cancelling() > 0
