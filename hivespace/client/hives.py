"""One team and any number of hives, each a conversation, a customer or a job of its own."""

import builtins
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar, Unpack, cast, overload

import anyio
from anyio import to_thread

from hivespace.client.access import Access, LiveHistory, MovingFeed, Target
from hivespace.client.history import History
from hivespace.client.listing import Listing
from hivespace.client.remote import Remote
from hivespace.errors import BadInput, NoSuchHive
from hivespace.handlers.draft import PostOptions
from hivespace.handlers.outside import OPERATOR, Setup
from hivespace.handlers.team import Plan
from hivespace.handlers.view import Ref, seq_of
from hivespace.journal import Place, open_catalog
from hivespace.journal.catalog import Catalog, checked_hive
from hivespace.ledger.ledger import Ledger
from hivespace.runtime.asking import Request, Updates
from hivespace.runtime.budget import Budget
from hivespace.runtime.cards import HiveInfo
from hivespace.runtime.hive import Hive
from hivespace.runtime.host import Host, Settings
from hivespace.runtime.inquiry import Inquiry
from hivespace.runtime.loading import learn_classes
from hivespace.runtime.options import MAX_WORK, HiveOptions, RunOptions
from hivespace.runtime.state import StateName
from hivespace.runtime.threads import close_in_thread
from hivespace.text import one_of
from hivespace.values.approval import Approval, Proposal
from hivespace.values.entry import Entry
from hivespace.values.limits import check_names, micros, whole
from hivespace.work.executors import Executors

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")
_TIDY = 5.0


class HivesOptions(TypedDict, total=False):
    """These are the keyword arguments of `open_hives`.

    `deps`, `seed`, `setup`, `executor`, `sync_every_turn` and `trace` are as in `HiveOptions`. All
    the hives share the `deps` and the executor.
    """

    deps: Any
    seed: int | None
    setup: Callable[[Setup], object] | None
    executor: "Executor | str | None"
    sync_every_turn: bool
    trace: Any
    on_change: Literal["refuse", "continue"]
    """This is as in `HiveOptions`, except that the default is `continue`."""
    max_work: int
    """How many pieces of work may run at once in this process. Default: 256.

    One hive may have half of them, and hives take turns at those that come free.
    """
    max_open: int
    """Above this many open hives, those that have rested longest are closed. Default: 200."""
    close_after: float
    """The seconds at rest after which a hive is closed. Default: 30.

    A hive stays open while a caller in this process waits on it.
    """
    delete_after: float | None
    """The seconds after its last record at which a finished hive is deleted. Default: never."""
    grace: float
    """The seconds that running work has to finish, on the way out. Default: 0.

    Work that is cut off runs again at the next start.
    """
    max_turns: int | None
    """The most turns that a hive may take since its last rest or request. Default: 100,000.

    The hive then stops until its next request.
    """
    max_tokens: int | None
    """The most tokens that a hive may spend since its last rest or request."""
    max_cost: float | None
    """The most US dollars that a hive may spend since its last rest or request."""
    max_total_turns: int | None
    """The most turns in a hive's whole life."""
    max_total_tokens: int | None
    """The most tokens in a hive's whole life."""
    max_total_cost: float | None
    """The most US dollars in a hive's whole life."""


class Hives:
    """Reaches one team's hives by name. `open_hives` makes one, for use in the same event loop.

    A name is any text of up to 200 characters that is not blank. `ask`, `ask_stream`, `post` and
    `create` make the hive if it is not there. A method that `Hive` has too raises what it raises
    there.

    Raises:
        NoSuchHive: from the other methods that act on a hive, if it is not there.
        BadInput: if the name is blank or too long.
    """

    def __init__(self, host: Host, catalog: Catalog, team: Plan) -> None:
        self._host = host
        self._catalog = catalog
        kinds = learn_classes(team, team._kinds.copy())
        self._access = Access(host, catalog, kinds)
        self._listing = Listing(catalog, kinds, self._access.live)

    @overload
    async def ask(
        self,
        name: str,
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
        name: str,
        value: Any,
        *,
        expect: str | None = None,
        timeout: float | None = None,
        author: str = OPERATOR,
        **options: Unpack[PostOptions],
    ) -> Entry[Any]: ...
    async def ask(
        self,
        name: str,
        value: Any,
        *,
        expect: type | str | None = None,
        timeout: float | None = None,
        author: str = OPERATOR,
        **options: Unpack[PostOptions],
    ) -> Entry[Any]:
        """Posts a value in the named hive and returns the team's answer, as `Hive.ask` does."""
        request = Request(expect, False, None, value, author, self._access.keyed(options))
        return await Updates(MovingFeed(self._access, name, request).start, timeout)._answer()

    def ask_stream(
        self,
        name: str,
        value: Any,
        *,
        expect: type | str | None = None,
        timeout: float | None = None,
        author: str = OPERATOR,
        **options: Unpack[PostOptions],
    ) -> Updates:
        """Asks the named hive and streams its answer, as `Hive.ask_stream` does."""
        request = Request(expect, True, None, value, author, self._access.keyed(options))
        return Updates(MovingFeed(self._access, name, request).start, timeout)

    def follow(
        self,
        name: str,
        entry: Ref,
        *,
        expect: type | str | None = None,
        timeout: float | None = None,
    ) -> Updates:
        """Streams the answer to a question that is on the board, as `Hive.follow` does."""
        request = Request(expect, True, seq_of(entry))
        return Updates(MovingFeed(self._access, name, request).start, timeout)

    async def create(self, name: str) -> None:
        """Makes a hive and starts its team, unless the hive exists."""
        await self._access.do(name, lambda _: anyio.lowlevel.checkpoint(), create=True)

    async def post(
        self, name: str, value: T, *, author: str = OPERATOR, **options: Unpack[PostOptions]
    ) -> Entry[T]:
        """Puts a value on the named hive's board, as `Hive.post` does."""
        keyed = self._access.keyed(options)
        return await self._access.do(
            name, lambda hive: hive.post(value, author=author, **keyed), create=True
        )

    async def approve(
        self, name: str, action: Ref, answer: Approval | bool = True, *, by: str = OPERATOR
    ) -> Entry[Approval]:
        """Answers a proposal in the named hive, as `Hive.approve` does."""
        return await self._access.do(name, lambda hive: hive.approve(action, answer, by=by))

    async def cancel(self, name: str, entry: Ref, *, reason: str = "", by: str = OPERATOR) -> bool:
        """Withdraws an entry, as `Hive.cancel` does.

        For a person's question it also stops all that is under way for it, handoffs included. It
        returns false if there was nothing to stop.
        """

        async def cancel(hive: Target) -> bool:
            done: set[int] = set()
            cancelled = False
            # What one cancellation misses, because it was posted meanwhile, the next one finds.
            while left := await self._read(hive, lambda h: _to_cancel(h, seq_of(entry), done)):
                for seq in left:
                    cancelled |= await hive.cancel(seq, reason=reason, by=by)
                done.update(left)
            return cancelled

        return await self._access.do(name, cancel)

    async def retry(
        self, name: str, *entries: Ref, failed: bool = False, by: str = OPERATOR
    ) -> builtins.list[int]:
        """Gives failed or cancelled entries fresh attempts, as `Hive.retry` does."""
        return await self._access.do(name, lambda hive: hive.retry(*entries, failed=failed, by=by))

    async def prioritize(
        self, name: str, entry: Ref, priority: float, *, by: str = OPERATOR
    ) -> bool:
        """Changes an entry's priority, as `Hive.prioritize` does."""
        return await self._access.do(name, lambda hive: hive.prioritize(entry, priority, by=by))

    async def pause(self, name: str, actor: str, *, by: str = OPERATOR) -> bool:
        """Gives an actor of the named hive no new activations, as `Hive.pause` does."""
        return await self._access.do(name, lambda hive: hive.pause(actor, by=by))

    async def unpause(self, name: str, actor: str, *, by: str = OPERATOR) -> bool:
        """Lets a paused actor have activations again, as `Hive.unpause` does."""
        return await self._access.do(name, lambda hive: hive.unpause(actor, by=by))

    async def restart(
        self, name: str, activation: int, *, repeat_work: bool = False, by: str = OPERATOR
    ) -> bool:
        """Starts one activation afresh, as `Hive.restart` does."""
        return await self._access.do(
            name, lambda hive: hive.restart(activation, repeat_work=repeat_work, by=by)
        )

    async def retire(self, name: str, actor: str) -> None:
        """Gives an actor of the named hive no more activations, as `Hive.retire` does."""
        await self._access.do(name, lambda hive: hive._operate("retire", actor))

    async def read(self, name: str, function: Callable[[History], T]) -> T:
        """Calls `function` on a thread with the hive's `History`, and returns its result.

        It does not wake a closed hive.
        """
        return await self._watching(name, lambda hive: self._read(hive, function))

    async def changed(self, name: str, after: int) -> int:
        """Waits for a record later than the position `after`, as `Hive.changed` does."""

        async def change(hive: Target) -> int | None:
            if not isinstance(hive, Hive):
                return await hive.changed(after)
            while hive._session.stored <= after and not hive._left:
                await hive._news()
            return None if hive._left else hive._session.stored

        while (position := await self._watching(name, change)) is None:
            await self._host.until_gone(name)
        return position

    @contextlib.asynccontextmanager
    async def connect(self, name: str, *, create: bool = False) -> AsyncIterator[Remote]:
        """Opens a `Remote` on the named hive, for agents that `join`.

        The remote's methods block, so call them from a thread.

        Raises:
            NoSuchHive: if the hive is not there, unless `create` is set.
        """
        access = self._access
        await access.do(name, lambda _: anyio.lowlevel.checkpoint(), create)
        remote = await to_thread.run_sync(access.connect, name, limiter=access.threads)
        if remote is None:
            raise NoSuchHive(f"the hive {name!r} has been deleted")
        try:
            yield remote
        finally:
            await close_in_thread(remote.close)

    def journal(self, name: str) -> str:
        """Returns the named hive's journal, for `read_journal`, `replay` and the commands.

        A URL keeps its password, so do not show it.
        """
        return self._catalog.journal(checked_hive(name))

    async def list(
        self,
        *,
        state: StateName | None = None,
        prefix: str = "",
        after: str | None = None,
        limit: int | None = None,
    ) -> builtins.list[HiveInfo]:
        """Returns the hives in order of name, as `list_hives` does."""
        hives, threads = self._listing.hives, self._access.threads
        return await to_thread.run_sync(hives, state, prefix, after, limit, limiter=threads)

    async def approvals(self) -> builtins.list[tuple[str, Entry[Proposal]]]:
        """Returns each proposal that waits for a person, with the name of its hive.

        An action reads as `Raw` unless the team knows its class. For the tools of a `Chat`, make
        the team with `types=[ApprovalRequest]`.
        """
        return await to_thread.run_sync(self._listing.approvals, limiter=self._access.threads)

    async def delete(self, name: str) -> bool:
        """Stops a hive and deletes all that it holds. It returns false if there was none."""
        deleted = await self._host.delete(name := self._access.checked(name))
        self._access.forget(name)
        await self._access.tidy()
        return deleted

    async def _watching(self, name: str, action: Callable[[Target], Awaitable[T]]) -> T:
        retried = False
        while True:
            use = await self._access.watch(name)
            try:
                return await action(use.target)
            except NoSuchHive:  # a remote that was kept may be of an earlier hive of this name
                self._access.forget(name)
                if retried:
                    raise
                retried = True
            finally:
                use.end()

    async def _read(self, hive: Target, function: Callable[[History], T]) -> T:
        if not isinstance(hive, Hive):
            return await hive.read(function)
        threads = self._access.threads
        return await to_thread.run_sync(LiveHistory(hive).read, function, limiter=threads)

    async def _tidy(self) -> None:
        while True:
            await anyio.sleep(_TIDY)
            await self._access.tidy()


def _to_cancel(history: History, seq: int, done: set[int]) -> list[int]:
    progress = history.progress(seq)
    with history._gate:
        inquiry = Inquiry(history._ledger, seq, None)
        if history.board.is_actor(inquiry.question.author):
            return [] if done else [seq]
        inquiry.catch_up(whole=True)
        return [one for one in inquiry.unfinished(progress.state) if one not in done]


@contextlib.asynccontextmanager
async def open_hives(
    team: Plan, place: Place, **options: Unpack[HivesOptions]
) -> AsyncIterator[Hives]:
    """Serves one team's hives, which are kept in a folder or at a `postgresql://` URL.

    A hive is opened when it is asked for, has a timer due or has work unfinished. It is closed when
    it has been at rest for a while.

    Raises:
        BadInput: if an option cannot be used.
        JournalLocked: if another process serves the folder.
        JournalError: if the folder or the database cannot be reached.
    """
    if not isinstance(team, Plan):
        raise BadInput(f"open_hives takes a Team first, not {team!r:.80}")
    settings, grace = _settings(team, options), micros(options.get("grace", 0), "grace") / 1e6
    async with contextlib.AsyncExitStack() as stack:
        executors = Executors(options.get("executor"))
        stack.push_async_callback(executors.close)
        await executors.open([None, *(actor.executor for actor in team._actors.values())])
        catalog = await to_thread.run_sync(lambda: open_catalog(place, create=True))
        stack.push_async_callback(close_in_thread, catalog.close)
        raised: BaseException | None = None
        async with anyio.create_task_group() as tasks:
            host = Host(team, catalog, executors, tasks, settings)
            hives = Hives(host, catalog, team)
            stack.push_async_callback(hives._access.tidy, True)
            try:
                await host.start()
                tasks.start_soon(hives._tidy)
                yield hives
            except (Exception, KeyboardInterrupt, SystemExit) as error:
                raised = error  # the caller gets its own exception back, not a group
            finally:
                host.closing = True
            await host.close(grace)
            tasks.cancel_scope.cancel()
        if raised is not None:
            raise raised


def _settings(team: Plan, options: HivesOptions) -> Settings:
    """All is checked now, so that a mistake is not met by one hive after another."""
    check_names(options, "open_hives", HivesOptions)
    given: dict[str, Any] = {"on_change": "continue", **options}
    opening = {name: given[name] for name in given.keys() & HiveOptions.__optional_keys__}
    running = cast(RunOptions, {n: given[n] for n in given.keys() & RunOptions.__optional_keys__})
    one_of(given["on_change"], ("refuse", "continue"), "on_change mode")
    Budget(Ledger(team._kinds), running, 0)
    age = options.get("delete_after")
    return Settings(
        cast(HiveOptions, opening | {"simulate": False}),
        running,
        whole(options.get("max_work", MAX_WORK), "max_work", 1),
        whole(options.get("max_open", 200), "max_open", 1),
        micros(options.get("close_after", 30), "close_after") / 1e6,
        None if age is None else micros(age, "delete_after") / 1e6,
    )
