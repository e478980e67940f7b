"""Where `work` runs on the real clock: on the event loop if it is async, else at a venue."""

import inspect
import math
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
from anyio.abc import TaskGroup

from hivespace.errors import JournalLocked
from hivespace.records.functions import is_async
from hivespace.records.mishap import Mishap, is_failure, mishap_of
from hivespace.runtime.executors import Executors
from hivespace.runtime.venue import Relayed, Venue
from hivespace.scheduler.activation import Pending
from hivespace.scheduler.floor import Job
from hivespace.scheduler.leave import Call

Deliver = Callable[[Pending, Any, Mishap | None], None]
_DOUBT = 0.05  # seconds between asking whether we are still the writer


class Workshop:
    def __init__(
        self,
        tasks: TaskGroup,
        capacity: int,
        executors: Executors,
        leads: Callable[[], bool],
        deliver: Deliver,
    ) -> None:
        self._tasks = tasks
        self._capacity = anyio.Semaphore(capacity, fast_acquire=True)
        self._executors = executors
        self._loop = _Loop()
        self._leads = leads
        self._halted = False
        self._deliver = deliver
        self._scopes: dict[Pending, anyio.CancelScope] = {}

    def start(self, job: Job) -> None:
        if self._halted:
            return
        scope = self._scopes[job.wait] = anyio.CancelScope()
        self._tasks.start_soon(self._run, job, scope, name=f"hivespace work {job.call.name}")

    def stop(self, wait: Pending) -> None:
        if scope := self._scopes.get(wait):
            scope.cancel()

    def halt(self) -> None:
        """Stop all work, and start no more."""
        self._halted = True
        for scope in self._scopes.values():
            scope.cancel()

    async def _run(self, job: Job, scope: anyio.CancelScope) -> None:
        on_loop = is_async(job.call.inner)
        venue = self._loop if on_loop else self._executors.venue(job.executor)
        try:
            with scope:
                await anyio.lowlevel.checkpoint_if_cancelled()
                # Room first, so that a long queue at one venue holds up no work at another.
                async with venue.room, self._capacity:
                    # It may have queued through a freeze, and be another writer's work by now.
                    while not self._leads():
                        await anyio.sleep(_DOUBT)
                    self._deliver(job.wait, *await attempt(_result(venue, job.call)))
        except JournalLocked:
            self.halt()
        finally:
            del self._scopes[job.wait]


class _Loop(Venue):
    async def run(self, call: Call) -> Any:
        return await call.fn(*call.args)


async def _result(venue: Venue, call: Call) -> Any:
    value = await venue.run(call)
    return await value if inspect.isawaitable(value) else value


async def attempt(work: Awaitable[Any]) -> tuple[Any, Mishap | None]:
    """The value, or what went wrong. Nothing that work raises may take the hive down."""
    try:
        return await work, None
    except Relayed as relayed:
        return None, relayed.mishap
    except anyio.get_cancelled_exc_class() as error:
        if anyio.current_effective_deadline() == -math.inf or _told_to_stop():
            raise
        return None, mishap_of(error)  # it awaited an asyncio task that somebody cancelled
    except BaseException as error:
        if not is_failure(error):
            raise
        return None, mishap_of(error)


def _told_to_stop() -> bool:
    import asyncio

    try:
        task = asyncio.current_task()
    except RuntimeError:
        return True
    return task is None or task.cancelling() > 0
