"""Many hives in one process: opening them on demand, waking them, and closing those at rest.

Each name that is in use has one slot, and one task that takes it through its life:

    opening ──► open ──► leaving ──► gone
       └── it has another writer, or cannot be opened ──┘

Whoever wants a hive that is leaving waits until it is gone, and then opens it again.
"""

import contextlib
import logging
import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import anyio
import attrs
from anyio import to_thread

from hivespace.errors import HiveError, JournalLocked, NoSuchHive, Refused
from hivespace.handlers.team import Plan
from hivespace.journal.catalog import Catalog
from hivespace.runtime.budget import has_spent_a_total
from hivespace.runtime.cards import RETRY, card_of, card_of_failure, is_outdated, terms_of
from hivespace.runtime.hive import Hive
from hivespace.runtime.options import HiveOptions, RunOptions
from hivespace.runtime.session import Session
from hivespace.runtime.threads import Bell, Threads
from hivespace.values.scrubbing import scrub
from hivespace.work.capacity import Capacity
from hivespace.work.executors import Executors

if TYPE_CHECKING:
    from anyio.abc import TaskGroup

T = TypeVar("T")
_TURN_THREADS = 8
_OPENING_THREADS = 4
_WAKING_AT_ONCE = 2  # so that a backlog of timers leaves the other threads to callers
_TIDY = 1.0

_log = logging.getLogger("hivespace")


@attrs.frozen
class Settings:
    opening: HiveOptions
    running: RunOptions
    max_work: int
    max_open: int
    close_after: float
    delete_after: float | None


@attrs.define(eq=False)
class Slot:
    name: str
    create: bool
    hive: Hive | None = None
    error: Exception | None = None  # why it could not be opened, or why it is leaving
    users: int = 0
    called: bool = False  # whether its inbox has yet to be looked at
    draining: bool = False
    ready: anyio.Event = attrs.Factory(anyio.Event)
    leaving: anyio.Event = attrs.Factory(anyio.Event)
    gone: anyio.Event = attrs.Factory(anyio.Event)


class Host:
    def __init__(
        self,
        team: Plan,
        catalog: Catalog,
        executors: Executors,
        tasks: "TaskGroup",
        settings: Settings,
    ) -> None:
        self.slots: dict[str, Slot] = {}
        self.closing = False
        self._team = team
        self._catalog = catalog
        self._executors = executors
        self._tasks = tasks
        self._settings = settings
        self._terms = terms_of(team, settings.running)
        self._threads = Threads(_TURN_THREADS)
        self._opening = anyio.CapacityLimiter(_OPENING_THREADS)
        self._putting_away = anyio.CapacityLimiter(_OPENING_THREADS)
        self._places = anyio.Semaphore(settings.max_work, fast_acquire=True)
        self._room = anyio.Semaphore(catalog.most_open, fast_acquire=True)
        self._most_open = min(settings.max_open, catalog.most_open * 3 // 4)
        self._leaving = 0
        self._resting: dict[Slot, float] = {}  # since when, the longest first
        self._failed: dict[str, float] = {}  # by name: when it may next be woken
        self._calls: deque[str] = deque()  # from the catalog's thread
        self._bell = Bell(self._take_calls)
        self._to_open: deque[Slot] = deque()
        self._arrival = anyio.Event()
        self._to_wake: dict[str, None] = {}
        self._wake_up = anyio.Event()

    async def start(self) -> None:
        self._tasks.start_soon(self._start_tasks, name="hivespace opening")
        await to_thread.run_sync(self._catalog.serve, self._call)
        self._tasks.start_soon(self._tidy, name="hivespace tidying")
        self._tasks.start_soon(self._wake_outdated, name="hivespace survey")
        for _ in range(_WAKING_AT_ONCE):
            self._tasks.start_soon(self._wake, name="hivespace waking")

    async def enter(self, name: str, create: bool) -> Slot | None:
        """The hive, open and running until `leave`. None if another process is its writer."""
        while True:
            if self.closing:
                raise HiveError("these hives have been closed")
            slot = self.slots.get(name) or self._open(name, create)
            if slot.leaving.is_set():
                await slot.gone.wait()
                continue
            self.hold(slot)
            try:
                if not slot.ready.is_set():
                    await slot.ready.wait()
            except BaseException:
                self.leave(slot)
                raise
            if slot.hive is not None and not slot.leaving.is_set():
                slot.hive._serve()
                return slot
            self.leave(slot)
            missing = isinstance(slot.error, NoSuchHive)
            if slot.hive is None and not (create and missing):
                if slot.error is not None:
                    raise slot.error
                return None

    def hold(self, slot: Slot) -> None:
        slot.users += 1
        self._resting.pop(slot, None)

    def leave(self, slot: Slot) -> None:
        slot.users -= 1
        self._review(slot)

    def give_up(self, name: str, hive: Hive, why: Exception) -> None:
        """A caller has found that this hive can write no more."""
        if (slot := self.slots.get(name)) is not None and slot.hive is hive:
            self._dismiss(slot, why)

    async def until_gone(self, name: str) -> None:
        if (slot := self.slots.get(name)) is not None and slot.leaving.is_set():
            await slot.gone.wait()

    async def delete(self, name: str, finished_before: float | None = None) -> bool:
        """Nobody here opens it meanwhile. With a time, a hive that is in use is spared."""
        while (slot := self.slots.get(name)) is not None:
            if finished_before is not None:
                return False
            await slot.ready.wait()
            self._dismiss(slot, NoSuchHive(f"the hive {name!r} has been deleted"))
            await slot.gone.wait()
        slot = self.slots[name] = Slot(name, False)
        slot.ready.set()
        slot.leaving.set()
        try:
            return await self._in_thread(self._opening, self._catalog.delete, name, finished_before)
        finally:
            self._failed.pop(name, None)
            self._vacate(slot)

    async def close(self, grace: float) -> None:
        self.closing = True
        async with anyio.create_task_group() as tasks:
            for slot in list(self.slots.values()):
                tasks.start_soon(self._close, slot, grace)
        self._threads.dismiss()

    async def _close(self, slot: Slot, grace: float) -> None:
        await slot.ready.wait()
        if grace and slot.hive and slot.hive._runner.is_busy and not slot.leaving.is_set():
            with contextlib.suppress(Exception):
                await slot.hive.stop(grace=grace)
        self._dismiss(slot)
        await slot.gone.wait()

    def _open(self, name: str, create: bool) -> Slot:
        slot = self.slots[name] = Slot(name, create)
        self._to_open.append(slot)
        self._arrival.set()
        self._make_room()
        return slot

    async def _start_tasks(self) -> None:
        """A task that a caller started would keep that caller's context variables."""
        while True:
            await self._arrival.wait()
            self._arrival = anyio.Event()
            while self._to_open:
                self._tasks.start_soon(self._keep, self._to_open.popleft(), name="hivespace hive")

    async def _keep(self, slot: Slot) -> None:
        try:
            async with self._room:
                session = await self._in_thread(self._opening, self._load, slot)
                if session is not None:
                    try:
                        await self._run(slot, session)
                    finally:
                        await self._in_thread(self._putting_away, self._put_away, slot, session)
        except Exception as error:
            slot.error = slot.error or error
        finally:
            if slot.error is None or isinstance(slot.error, NoSuchHive | JournalLocked):
                self._failed.pop(slot.name, None)
            else:
                self._failed[slot.name] = time.monotonic() + RETRY - _TIDY
                _log.warning("the hive %r has stopped: %s", slot.name, _described(slot.error))
            self._leaving -= slot.leaving.is_set()
            self._vacate(slot)

    async def _run(self, slot: Slot, session: Session) -> None:
        settings = self._settings
        async with anyio.create_task_group() as tasks:
            capacity = Capacity(self._places, share=max(1, settings.max_work // 2))
            hive = Hive(session, tasks, self._threads, self._executors, capacity, settings.running)
            hive._on_news, slot.hive = lambda: self._review(slot), hive
            try:
                slot.called = False  # a run begins by looking
                hive._serve()
                slot.ready.set()
                await slot.leaving.wait()
            finally:
                self._dismiss(slot)
                tasks.cancel_scope.cancel()

    def _load(self, slot: Slot) -> Session | None:
        catalog, name = self._catalog, slot.name
        store = catalog.open(name, slot.create)
        try:
            taken = not self.closing and catalog.take(name, store)
        except BaseException:
            store.close()
            raise
        if not taken:
            store.close()
            return None
        try:
            options = self._settings.opening | HiveOptions(name=name)
            return Session(store, self._team, options)
        except BaseException as error:
            card = card_of_failure(f"it cannot be opened: {_described(error)}")
            catalog.put_away(name, store, card)
            raise

    def _put_away(self, slot: Slot, session: Session) -> None:
        card, sound, (reason, _) = None, session.sound, session.marker.ending(session.ledger)
        try:
            session.close()
            if slot.error is not None and not isinstance(slot.error, JournalLocked):
                card = card_of_failure(_described(slot.error), session.stored)
            elif sound:
                used_up = has_spent_a_total(session.ledger, self._settings.running)
                card = card_of(session.ledger, session.marker, reason, self._terms, used_up)
        finally:
            self._catalog.put_away(slot.name, session.store, card)

    def _vacate(self, slot: Slot) -> None:
        del self.slots[slot.name]
        slot.ready.set()
        slot.gone.set()
        if slot.called:
            self._call(slot.name)

    def _review(self, slot: Slot) -> None:
        """Something has happened to an open hive. See whether it is now at rest, or broken."""
        if (hive := slot.hive) is None or slot.leaving.is_set():
            return
        self._resting.pop(slot, None)
        if isinstance(hive._failure, Exception):
            self._dismiss(slot, hive._failure)
        elif _rests(slot):
            self._resting[slot] = time.monotonic()
            self._make_room()

    def _make_room(self) -> None:
        while self._resting and len(self.slots) - self._leaving > self._most_open:
            self._dismiss_if_resting(next(iter(self._resting)))

    def _dismiss_if_resting(self, slot: Slot) -> None:
        del self._resting[slot]
        if _rests(slot):
            self._dismiss(slot)

    def _dismiss(self, slot: Slot, why: Exception | None = None) -> None:
        if slot.hive is not None and not slot.leaving.is_set():
            self._resting.pop(slot, None)
            self._leaving += 1
            slot.error = why
            slot.leaving.set()
            slot.hive._leave(why or Refused("stopped", "the hives were closed"))

    def _call(self, name: str) -> None:
        self._calls.append(name)
        self._bell.ring()

    def _take_calls(self) -> None:
        while self._calls:
            if (slot := self.slots.get(name := self._calls.popleft())) is None:
                self._to_wake[name] = None
                self._wake_up.set()
                continue
            slot.called = True
            if slot.hive is not None and not (slot.leaving.is_set() or slot.draining):
                slot.draining = True
                self.hold(slot)
                slot.hive._runner.spawn(lambda slot=slot: self._drain(slot))  # type: ignore[misc]

    async def _drain(self, slot: Slot) -> None:
        hive = slot.hive
        assert hive is not None
        try:
            while slot.called:
                slot.called = False
                hive._serve()
                if await hive._call(hive._session.drain, urgent=False):
                    slot.called = True  # there may be more than a page of them
        except Exception as error:
            self._dismiss(slot, error)
        finally:
            slot.draining = False
            self.leave(slot)

    async def _wake(self) -> None:
        while not self.closing:
            if not self._to_wake:
                if self._wake_up.is_set():
                    self._wake_up = anyio.Event()
                await self._wake_up.wait()
                continue
            del self._to_wake[name := next(iter(self._to_wake))]
            if name in self.slots:
                self._call(name)
            elif self._failed.get(name, 0) <= time.monotonic():
                await self._open(name, create=False).ready.wait()

    async def _wake_outdated(self) -> None:
        def survey() -> None:
            for name, card in self._catalog.cards("", None):
                if self.closing:
                    return
                if card is not None and is_outdated(card, self._terms):
                    self._call(name)

        try:
            await self._in_thread(self._opening, survey)
        except (HiveError, OSError) as error:
            _log.warning("closed hives will meet this team only at their next request: %s", error)

    async def _tidy(self) -> None:
        idle, age = self._settings.close_after, self._settings.delete_after
        swept = -RETRY
        while True:
            await anyio.sleep(max(min(_TIDY, idle / 2), 0.01))
            now = time.monotonic()
            for slot in [slot for slot, since in self._resting.items() if since + idle <= now]:
                self._dismiss_if_resting(slot)
            if age is not None and now > swept + min(RETRY, age / 4):
                swept = now
                self._tasks.start_soon(self._expire, time.time() - age)

    async def _expire(self, before: float) -> None:
        try:
            while names := await self._in_thread(self._opening, self._catalog.finished, before):
                if not sum([await self.delete(name, before) for name in names if not self.closing]):
                    return
        except HiveError as error:
            _log.warning("old hives cannot be deleted for now: %s", error)

    async def _in_thread(
        self, threads: anyio.CapacityLimiter, function: Callable[..., T], *arguments: Any
    ) -> T:
        with anyio.CancelScope(shield=True):
            result = await to_thread.run_sync(function, *arguments, limiter=threads)
        return result  # noqa: RET504 - to mypy, a scope may swallow an exception


def _rests(slot: Slot) -> bool:
    hive = slot.hive
    return hive is not None and not slot.users and hive._driver.is_idle and not hive._runner.is_busy


def _described(error: BaseException) -> str:
    return scrub(str(error) if isinstance(error, HiveError) else repr(error))[:1000]
