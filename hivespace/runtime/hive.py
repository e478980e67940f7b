"""A hive: a team at work on one journal, seen from an event loop."""

import contextlib
import functools
import inspect
import math
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

import anyio

from hivespace.errors import BadInput, HiveError, RefusalReason, Refused
from hivespace.handlers.actor import ActorOptions
from hivespace.handlers.draft import PostOptions
from hivespace.handlers.outside import OPERATOR
from hivespace.handlers.view import Ref, View, seq_of
from hivespace.ledger.activations import PendingWait
from hivespace.ledger.record import Record
from hivespace.runtime.asking import Askable, Request
from hivespace.runtime.budget import Budget
from hivespace.runtime.driver import Call, Driver, Run
from hivespace.runtime.inquiry import kind_expected
from hivespace.runtime.loading import learn_classes
from hivespace.runtime.operating import Operable
from hivespace.runtime.options import RunOptions
from hivespace.runtime.questions import Questions, Watch, relay
from hivespace.runtime.session import Result, Session
from hivespace.runtime.state import RESTS, outages
from hivespace.runtime.stream import Stream
from hivespace.runtime.threads import Bell, Threads, context_without_loop
from hivespace.runtime.updates import Update
from hivespace.scheduler.outcome import Outcome
from hivespace.scheduler.output import Job
from hivespace.values.approval import Approval
from hivespace.values.entry import Entry
from hivespace.values.error_info import ErrorInfo
from hivespace.values.limits import micros, whole
from hivespace.work.capacity import Capacity
from hivespace.work.executors import Executors
from hivespace.work.runner import WorkRunner, attempt_in
from hivespace.work.running import Host, Piece

if TYPE_CHECKING:
    from anyio.abc import TaskGroup

T = TypeVar("T")


class Hive(View, Operable, Askable):
    """A hive is a team at work on one journal. `open_hive` makes one.

    Any thread may read it. A method that writes returns once its record is in the journal.

    Raises:
        HiveError: from an async method that is called outside the event loop that opened the hive.
        JournalError: from any method that writes, if the journal can no longer be written.
    """

    def __init__(
        self,
        session: Session,
        tasks: "TaskGroup",
        threads: Threads,
        executors: Executors,
        capacity: Capacity,
        serving: RunOptions | None = None,
    ) -> None:
        """`serving` has the options of the run that a question starts, if none is going."""
        super().__init__(session.ledger)
        self._tasks = tasks
        self._context = context_without_loop()  # so that no one caller's is kept for the others
        self._serving: RunOptions = {**(serving or {}), "stay": RESTS}  # type: ignore[typeddict-item]
        self._questions = Questions(self._ledger)
        self._session = session
        self._executors = executors
        self._bell = Bell(self._take_news)
        self._driver = Driver(session, self._questions, threads, self._bell.ring)
        host = Host(self._ledger.board.kinds, session.options.get("deps"), self._send, self._step)
        leads = session.store.leads
        self._runner = WorkRunner(tasks, capacity, executors, leads, self._deliver, host)
        self._listeners: list[Callable[[Piece], None]] = [self._questions.hear]  # in the event loop
        self._on_news: Callable[[], None] = lambda: None
        self._pieces: deque[Piece] = deque()
        self._home = threading.get_ident()
        self._change: anyio.Event | None = None  # made when somebody waits for one
        self._nudge: anyio.Event | None = None  # for the run: it has ended, or has a new alarm
        self._alarm = math.inf  # the one that the run is sleeping until
        self._budget: Budget | None = None  # of the latest run
        self._background: anyio.CancelScope | None = None  # around the run that `_serve` began
        self._successor: anyio.Event | None = None  # for a call to `run` that is taking its place
        self._failure: BaseException | None = None  # what ended that run, if it raised
        self._running = self._rested = self._left = False

    async def post(
        self, value: T, *, author: str = OPERATOR, **options: Unpack[PostOptions]
    ) -> Entry[T]:
        """Puts a value on the board as the person `author`, and returns its entry.

        Raises:
            BadInput: if the value cannot be stored, an option names something that does not exist,
                or `author` is one of the team's actors.
            Conflict: if the key belongs to another value.
        """
        return await self._call(lambda: self._ledger.board.entry(self._put(value, author, options)))

    def _put(self, value: Any, author: str, options: PostOptions) -> int:
        session, packed = self._session, self._ledger.board.kinds.pack(value)
        session.heard = True
        return session.machine.requests.post(author, packed, options)

    async def supply(self, values: Iterable[Any], *, desk: str | None = None) -> None:
        """Posts a run's input as `Team.run` does, leaving out what this journal has had as input.

        Raises:
            BadInput: if a value cannot be stored, or there is no such desk.
        """
        await self._call(lambda: self._session.supply(values, desk))

    async def approve(
        self, action: Ref, answer: Approval | bool = True, *, by: str = OPERATOR
    ) -> Entry[Approval]:
        """Answers one of `approvals()` as the person `by`, and returns the answer's entry.

        Raises:
            Conflict: if the action is not waiting for approval.
            BadInput: if only another person may answer it.
        """
        requests, board = self._session.machine.requests, self._ledger.board
        value = Approval(answer) if isinstance(answer, bool) else answer
        return await self._call(
            lambda: board.entry(requests.approve(by, seq_of(action), board.kinds.pack(value)))
        )

    async def add(self, handler: Any, **options: Unpack[ActorOptions]) -> None:
        """Seats one more actor in this hive, which is then asked about what is on the board.

        Raises:
            BadInput: as `Team.add` does.
        """
        if not self._session.simulated:
            await self._executors.open([options.get("executor")])
        await self._call(lambda: self._session.add(handler, options))

    async def retire(self, actor: str) -> None:
        """Gives an actor no more activations. Those in flight finish.

        Raises:
            BadInput: if there is no such actor.
        """
        await self._call(lambda: self._session.machine.requests.retire(actor))

    async def _operate(self, verb: str, *arguments: Any) -> Any:
        operation = getattr(self._session.machine.requests, verb)
        return await self._call(lambda: operation(*arguments))

    async def stop(self, *, grace: float = 30) -> None:
        """Ends the run gracefully, and waits until it has ended as `interrupted`.

        No activation and no work starts. Work that is running has `grace` seconds to finish, and
        its results are kept.
        """
        self._check_thread()
        span = micros(grace, "grace")
        with anyio.CancelScope(shield=True):  # what was held back must reach the session
            with self._runner.holding() as unstarted:  # a pass under way may still hand out work
                await self._call(lambda: self._session.stop(span))
            if unstarted and not self._left:
                await self._call(lambda: self._session.take_back(unstarted))
        if not self._running and self._session.is_stopping:
            await self.run()  # work may be left from a run that ended on its budget
        while self._running and self._session.is_stopping:
            await self._news()

    async def run(self, *, keep_budget: bool = False, **options: Unpack[RunOptions]) -> Outcome:
        """Grants turns until there is a reason to stop, and returns the outcome.

        It can be called again.

        Args:
            keep_budget: Whether to go on with the last call's options, and with what is left of its
                budgets.

        Raises:
            BadInput: if an option cannot be used.
            HiveError: if another call to `run` is going on.
        """
        self._check_thread()
        await anyio.lowlevel.checkpoint_if_cancelled()
        if keep_budget and options:
            raise BadInput("keep_budget keeps the last call's options, so it takes no others")
        if self._running and (self._background is None or self._successor is not None):
            raise HiveError("this hive is already running; only one call to run() at a time")
        if self._background is not None:
            self._successor = anyio.Event()
            self._background.cancel()
            try:
                with anyio.CancelScope(shield=True):
                    await self._successor.wait()
            finally:
                self._successor = None
        run = Run(options, context_without_loop(), self._budget if keep_budget else None)
        self._running, self._driver.run = True, run
        try:
            return await self._see_through(run)
        finally:
            self._budget = run.budget
            self._end(run)

    def _serve(self) -> None:
        """Have a run going: one in the background, if there is no other."""
        if not (self._running or self._left or self._successor):
            run = Run(self._serving, self._context.copy(), renews=True)
            self._running, self._driver.run = True, run
            self._background, self._failure = anyio.CancelScope(), None
            self._tasks.start_soon(self._run_behind, run, self._background, name="hivespace run")

    async def _run_behind(self, run: Run, scope: anyio.CancelScope) -> None:
        try:
            with scope:
                await self._see_through(run)
        except Exception as error:
            self._failure = error
        finally:
            self._background = None
            if self._successor is None:
                self._end(run)
            else:
                self._running = False
                self._successor.set()

    def _end(self, run: Run) -> None:
        """Those who wait for an answer get another run, or the reason why they cannot."""
        self._running, self._rested, ending = False, True, run.ending
        self._take_news()
        if not self._questions.callers:
            return
        if isinstance(ending, Outcome) and ending.reason in RESTS:
            self._serve()
        elif isinstance(ending, Outcome):
            reason: RefusalReason = "budget" if ending.reason == "budget" else "stopped"
            self._questions.refuse_all(Refused(reason, ending.detail))
        else:
            self._questions.refuse_all(ending or Refused("stopped", "the run was cut off"))

    async def _feed(self, request: Request, caller: bool = True) -> Watch:
        questions = self._questions
        watch = Watch(questions, request.streaming)

        def begin() -> None:
            kind, seq = kind_expected(self._ledger, request.expect), request.seq
            if seq is None:
                seq = self._put(request.value, request.author, request.options)
            questions.begin(watch, seq, kind)
            if len(watch.inquiry.family) > 1:  # an earlier process may have posted the answer
                learn_classes(self._session.plan, self._ledger.board.kinds)

        self._check_thread()
        try:
            if caller:
                questions.callers[watch] = None
                self._serve()
            await self._call(begin, urgent=False)
        except BaseException:
            watch.close()
            raise
        if request.streaming:
            questions.listen(watch)
        return watch

    async def _relay(self, follower: list[Any]) -> None:
        with contextlib.suppress(HiveError, TypeError, ValueError):  # it came from the inbox
            seq, expect, address = follower
            watch = await self._feed(Request(expect, True, seq_of(seq)), caller=False)
            await relay(watch, self._session.store, str(address))

    async def _see_through(self, run: Run) -> Outcome:
        try:
            while run.ending is None:
                self._driver.wake()
                await self._attend(run)
        finally:
            self._driver.run = None
            if run.ending is None:
                with anyio.CancelScope(shield=True), contextlib.suppress(HiveError):
                    await self._call(self._session.end_run)  # after the slice that is under way
            if run.awaits is not None and inspect.iscoroutine(run.awaits[1]):
                run.awaits[1].close()  # its job is still there, for the next run
        if isinstance(run.ending, BaseException):
            raise run.ending
        return run.ending

    @property
    def outcome(self) -> Outcome:
        """Wiring: where things stand, for a run that was cancelled and so returned no outcome."""
        with self._session.gate:
            return self._session.machine.judge.stopped("interrupted", "the run was cut off")

    def stream(self, since: int = 0) -> AsyncIterator[Record]:
        """Yields the record of each turn later than the turn `since`, once it is durable.

        It ends when it has caught up with a run that has stopped. It reads the journal, so a slow
        reader neither holds the hive up nor misses a turn.
        """
        positions = self._ledger.turns.positions
        after = positions[int(max(0, min(since, len(positions) - 1)))]
        stream = Stream(self._session, after, True, self._more)
        return stream if since < len(positions) else _later_than(since, stream)

    def records(self, after: int = 0) -> AsyncIterator[Record]:
        """Yields every record later than the position `after`, turn or not, as `stream` does."""
        return Stream(self._session, whole(after, "after", 0), False, self._more)

    def emitted(self) -> list[Update]:
        """Wiring: returns the text that each piece of running work has emitted so far."""
        self._check_thread()
        return self._questions.emitted()

    def outages(self) -> list[str]:
        """Wiring: returns the reason of each `Turn.back_off` that is under way, each one once."""
        with self._ledger.guard:
            return outages(self._ledger)

    async def changed(self, after: int) -> int:
        """Waits until a record later than the position `after` is durable.

        It returns the latest such position, to be passed to the next call.

        Raises:
            HiveError: if the hive is closed first.
        """
        self._check_thread()
        await anyio.lowlevel.checkpoint()
        while self._session.stored <= whole(after, "after", 0):
            if self._left:
                raise HiveError("the hive was closed")
            await self._news()
        return self._session.stored

    async def _news(self) -> None:
        """Wait until something may have changed: records are durable, or a run has stopped."""
        if self._change is None:
            self._change = anyio.Event()
        await self._change.wait()

    async def _more(self) -> bool:
        if self._rested and not self._running:
            await anyio.lowlevel.checkpoint()
            return False
        await self._news()
        return True

    async def _attend(self, run: Run) -> None:
        """Wait until the run has ended, or needs another pass."""
        while run.ending is None:
            if run.awaits is not None:
                async with anyio.create_task_group() as tasks:  # for a context of its own
                    tasks.start_soon(self._simulate, *run.awaits)
                run.awaits = None
                return
            self._alarm, self._nudge = run.alarm, anyio.Event()
            with anyio.move_on_after(self._alarm - time.monotonic()) as sleep:
                await self._nudge.wait()
            if sleep.cancelled_caught:
                run.alarm = math.inf
                return

    async def _simulate(self, job: Job, work: Awaitable[Any]) -> None:
        self._session.results.append(Result(job.wait, *await attempt_in(job, work)))

    async def _call(self, request: Callable[[], T], *, urgent: bool = True) -> T:
        """Have the driver do something between turns. Once it is asked for, it is seen through."""
        self._check_thread()
        await anyio.lowlevel.checkpoint_if_cancelled()
        call = Call(request, context_without_loop(), urgent, anyio.Event())
        self._driver.call(call)
        with anyio.CancelScope(shield=True):
            await call.done.wait()
        if call.error is not None:
            raise call.error
        return call.result  # type: ignore[no-any-return]

    def _check_thread(self) -> None:
        if threading.get_ident() != self._home:
            raise HiveError(
                "a Hive's async methods belong to the event loop that opened it; from another "
                "thread use anyio.from_thread.run, or connect() to its journal"
            )

    def _take_news(self) -> None:
        """A pass has ended. Act on what it left to do."""
        session, driver, run = self._session, self._driver, self._driver.run
        while driver.startable:
            self._runner.start(driver.startable.popleft())
        while driver.stoppable:
            self._runner.stop(driver.stoppable.popleft())
        verdicts = self._questions.take_news()  # first, so that the text before them has come
        while self._pieces:
            piece = self._pieces.popleft()
            for listener in list(self._listeners):
                listener(piece)
        self._questions.deliver(verdicts)
        while session.followers and not self._left:
            self._runner.spawn(functools.partial(self._relay, session.followers.popleft()))
        while driver.answered:
            driver.answered.popleft().done.set()
        if run is not None and self._nudge is not None:
            if run.ending is not None or run.awaits is not None or run.alarm < self._alarm:
                self._nudge.set()
        self._announce()
        self._on_news()

    def _announce(self) -> None:
        change, self._change = self._change, None
        if change is not None:
            change.set()

    def _send(self, piece: Piece) -> None:
        self._pieces.append(piece)
        self._bell.ring()

    async def _step(self, wait: PendingWait, key: str, value: Any) -> None:
        with anyio.CancelScope(shield=True):  # the step has been done, so it must be recorded
            await self._call(lambda: self._session.machine.stepped(wait, key, value))

    def _deliver(self, wait: PendingWait, value: Any, failure: ErrorInfo | None) -> None:
        self._session.results.append(Result(wait, value, failure, self._session.clock()))
        if self._running:
            self._driver.wake()
        else:
            self._bell.ring()

    async def _watch_inbox(self) -> None:
        """Serve other processes, whether or not a run is going."""
        session, store = self._session, self._session.store
        try:
            while True:
                signal, served = await self._call(lambda: (store.signal(), session.drain()))
                with anyio.move_on_after(0 if served else store.poll):
                    await (anyio.sleep(math.inf) if signal is None else anyio.wait_readable(signal))
        except Exception as error:
            self._break(error)

    def _break(self, error: Exception) -> None:
        self._session.stop_for(error)
        self._runner.halt()  # no result can be kept, and another writer may be doing it
        self._driver.wake()

    def _leave(self, why: Exception | None = None) -> None:
        self._runner.halt()
        self._rested = self._left = True
        self._questions.refuse_all(why or Refused("stopped", "the hive was closed"))
        self._announce()


async def _later_than(turn: int, records: AsyncIterator[Record]) -> AsyncIterator[Record]:
    async for record in records:
        if (record.turn or 0) > turn:
            yield record
