"""Opening one hive by itself, with threads, executors and an inbox watcher of its own."""

import contextlib
from collections.abc import AsyncIterator
from typing import Unpack

import anyio
from anyio import to_thread

from hivespace.errors import BadInput
from hivespace.handlers.team import Plan
from hivespace.journal import Place, open_store
from hivespace.journal.store import Store
from hivespace.runtime.hive import Hive
from hivespace.runtime.locking import LockAttempt
from hivespace.runtime.options import MAX_WORK, HiveOptions
from hivespace.runtime.session import Session
from hivespace.runtime.threads import Threads, close_in_thread
from hivespace.values.limits import check_names, whole
from hivespace.work.capacity import Capacity
from hivespace.work.executors import Executors


@contextlib.asynccontextmanager
async def open_hive(
    team: Plan, journal: Place | None = None, **options: Unpack[HiveOptions]
) -> AsyncIterator[Hive]:
    """Opens a hive on a journal, which is a path, a `postgresql://` URL, or `None` for memory.

    A journal that exists is resumed. On the way out, work that is still running is cancelled, and
    it runs again at the next opening.

    Raises:
        BadInput: if an option cannot be used, or something unfinished no longer fits its class.
        JournalLocked: if the journal has another writer, unless `standby` is set.
        JournalError: if the journal cannot be read or written.
        Diverged: if the code has changed under an activation in flight; see `on_change`.
    """
    if not isinstance(team, Plan):
        raise BadInput(f"open_hive takes a Team first, not {team!r:.80}")
    check_names(options, "open_hive", HiveOptions)
    most_work = whole(options.get("max_work", MAX_WORK), "max_work", 1)
    async with contextlib.AsyncExitStack() as stack:
        executors, threads = Executors(options.get("executor")), Threads(1)
        stack.callback(threads.dismiss)
        stack.push_async_callback(executors.close)
        if not options.get("simulate"):
            await executors.open([None, *(actor.executor for actor in team._actors.values())])
        store = await to_thread.run_sync(lambda: open_store(journal, create=True))
        stack.push_async_callback(close_in_thread, store.close)
        await _lock(store, options.get("standby", False))
        session = await to_thread.run_sync(Session, store, team, options)
        stack.push_async_callback(close_in_thread, session.close)
        raised: BaseException | None = None
        async with anyio.create_task_group() as tasks:
            threads.borrow(tasks)
            try:
                capacity = Capacity(anyio.Semaphore(most_work, fast_acquire=True))
                hive = Hive(session, tasks, threads, executors, capacity)
                if store.durable:
                    tasks.start_soon(hive._watch_inbox, name="hivespace inbox")
                try:
                    yield hive
                finally:
                    hive._leave()
            except (Exception, KeyboardInterrupt, SystemExit) as error:
                raised = error  # the caller gets its own exception back, not a group
            finally:
                threads.dismiss()
            tasks.cancel_scope.cancel()
        if raised is not None:
            raise raised


async def _lock(store: Store, standby: bool) -> None:
    attempts = LockAttempt(store, standby)
    while not await to_thread.run_sync(attempts.attempt):
        await anyio.sleep(attempts.nap)
