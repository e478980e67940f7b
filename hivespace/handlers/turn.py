"""The turn: all that a handler can do."""

import random
from collections.abc import Awaitable, Callable, Coroutine
from decimal import Decimal
from hashlib import blake2b
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    Literal,
    TypeVar,
    TypeVarTuple,
    Unpack,
    cast,
    overload,
)

from hivespace.board.lifecycle import CLAIMED, WITHDRAWN
from hivespace.board.pattern import Like, V
from hivespace.errors import BadInput, TurnError
from hivespace.format.changes import Claimed, Patched, Retired, Spent
from hivespace.format.dice import mix
from hivespace.format.settings import Terms
from hivespace.handlers.draft import Draft, PostOptions, QuestionOptions, cancellation
from hivespace.handlers.hide import hidden_by
from hivespace.handlers.view import Ref, seq_of
from hivespace.handlers.waitable import (
    BackOff,
    Call,
    Gathered,
    Goal,
    Proposing,
    Question,
    Sleep,
    Suspend,
    Waitable,
    Watch,
)
from hivespace.ledger.activations import Activation
from hivespace.ledger.ledger import Ledger
from hivespace.text import one_of
from hivespace.values.approval import Approval, Proposal
from hivespace.values.canonical import encode
from hivespace.values.entry import Entry
from hivespace.values.limits import MAX_KEY, checked_name, micros, optional_micros, whole
from hivespace.values.money import billionths

T = TypeVar("T")
Args = TypeVarTuple("Args")
if TYPE_CHECKING:
    from typing_extensions import TypeVar as TypeVarWithDefault

    Deps = TypeVarWithDefault("Deps", default=Any)
    W = TypeVarWithDefault("W", default=tuple[Any, ...])
else:
    Deps, W = TypeVar("Deps"), TypeVar("W")


class Turn(Draft, Generic[Deps]):
    """A handler does everything through its turn. What it writes commits when it returns or awaits.

    A turn sees its own uncommitted posts. Annotate it as `Turn[YourDeps]` to have a type checker
    know `turn.deps`.

    A method that returns a `Waitable` must be awaited, by itself or through `gather`. Awaiting
    commits the turn so far and leaves the floor, and `timeout` counts from then.

    Raises:
        TurnError: from any method that writes or waits, if it is called from work or after the
            handler has returned.
        BadInput: from any method, if an argument cannot be used.
    """

    __slots__ = (
        "_activation",
        "_before",
        "_dice",
        "_made",
        "_patches",
        "_recorded_patches",
        "_unawaited",
        "cue",
        "deps",
    )
    _repeatable = True

    deps: Deps
    """What was given to `open_hive` as `deps=`. It is never journaled."""
    cue: Any
    """What the desk's policy said with its grant, or `None`."""

    def __init__(
        self, ledger: Ledger, activation: Activation, deps: Deps, terms: Terms | None
    ) -> None:
        seat = activation.seat
        Draft.__init__(self, ledger, seat.name, seat.desk.name, activation.holds)
        self._activation = activation
        self._cause = tuple(activation.entries[-1:])
        self._before = ledger.digest
        self._unawaited: dict[Waitable[Any], None] = {}
        self._made = 0
        self._patches: dict[str, bool] | None = None
        self._recorded_patches: list[str] | None = None  # set while a recorded turn runs again
        self._dice: random.Random | None = None
        self.deps = deps
        self.cue = None
        if terms is not None:
            self.cue, self._hide = ledger.board.kinds.untag(terms.get("cue")), hidden_by(terms)

    def _reopen(self) -> None:
        """The activation has the floor again."""
        self._begin()
        self._before = self._ledger.digest

    def _move_to(self, ledger: Ledger) -> None:
        """Go on in another fold of the same journal."""
        self._ledger, self._activation = ledger, ledger.turns.in_flight[self._activation.id]
        self._holds = self._activation.holds

    @property
    def actor(self) -> str:
        """The name of the actor that is running."""
        return self._author

    @property
    def copy(self) -> int:
        """Which of the actor's copies this is, counted from 0."""
        return self._activation.copy

    @property
    def attempt(self) -> int:
        """Which attempt this is, counted from 1."""
        return self._activation.attempt

    @property
    def random(self) -> random.Random:
        """A random generator for this activation, which gives the same numbers on a replay.

        They follow from the hive's seed and name, so they are no secret.
        """
        if self._dice is None:
            seed = mix(self._ledger.settings["seed"], -self._activation.positions[0])
            self._dice = random.Random(encode([seed, self.hive]) if self.hive else seed)
        return self._dice

    @property
    def work_id(self) -> str:
        """An idempotency key for the next `work`. It is equal after a crash, but not on a retry."""
        return f"{self._before[:12].hex()}-{self._made}"

    def claim(self, pattern: Like[V]) -> Entry[V] | None:
        """Claims the best open match now, and returns it, or `None` if there is none.

        The best has the highest priority, and then is the oldest.

        Raises:
            BadInput: if the pattern names a desk at which the actor does not sit.
        """
        if entry := self._best_claimable(pattern):
            self._move(entry.seq, CLAIMED, Claimed(entry.seq, self._activation.id))
        return entry

    def key(self, *parts: Any) -> str:
        """Returns an idempotency key that is equal after a crash and on a retry.

        It is made from the hive, the actor, what woke it, and `parts`, which tell apart the side
        effects of one activation.
        """
        ledger, activation = self._ledger, self._activation
        hive = ledger.began, ledger.settings["seed"], self.hive
        cause = activation.entries or (-activation.copy if activation.starting else self._first())
        data = [hive, self._author, cause, [ledger.board.kinds.describe(part) for part in parts]]
        return blake2b(encode(data).encode(), digest_size=16).hexdigest()

    def _first(self) -> str:
        """A call from a policy, with no entry, is never tried again, so its turn names it."""
        return f"turn {self._activation.id}"

    def patched(self, name: str) -> bool:
        """Returns true, except in an activation that had passed this point under older code.

        Guard a new step with it, so that [a deploy parks nothing](../operating.md#patches).
        """
        self._check_open()
        if self._patches is None:
            self._patches = {}
        if (name := checked_name(name, "a patch")) not in self._patches:
            recorded = self._recorded_patches
            new = self._ledger.format > 1 if recorded is None else name in recorded
            self._patches[name] = new
            if new:
                self._changes.append(Patched(self._activation.id, name))
        return self._patches[name]

    def cancel(self, entry: Ref, *, reason: str = "") -> bool:
        """Cancels an entry and its dependants, as `Hive.cancel` does.

        It returns false if the entry had already ended. Only a person can cancel a failed entry.

        Raises:
            BadInput: if the actor cannot see the entry.
        """
        self._check_open()
        if change := cancellation(self, entry, self._author, reason):
            self._move(change.seq, WITHDRAWN, change)
        return change is not None

    def spend(self, *, tokens: int = 0, cost: float | Decimal = 0) -> None:
        """Counts tokens and US dollars against the budgets, even if this turn then fails.

        Raises:
            BadInput: if an amount is negative or is not a number.
        """
        self._check_open()
        money = billionths(cost, "cost") * (self._ledger.format > 1)
        self._changes.append(Spent(whole(tokens, "tokens", 0), money))

    def retire(self, actor: str | None = None) -> None:
        """Gives an actor, by default this one, no more activations. Those in flight finish.

        Raises:
            BadInput: if there is no such actor.
        """
        self._check_open()
        name = one_of(actor or self._author, self._ledger.seating.seats, "actor")
        self._changes.append(Retired(name, "retired"))

    @overload
    def work(
        self,
        fn: Callable[[*Args], Awaitable[T]],
        *args: *Args,
        timeout: float | None = None,
        duration: float = 0,
    ) -> Waitable[T]: ...
    @overload
    def work(
        self,
        fn: Callable[[*Args], T],
        *args: *Args,
        timeout: float | None = None,
        duration: float = 0,
    ) -> Waitable[T]: ...
    def work(
        self,
        fn: Callable[[*Args], Any],
        *args: *Args,
        timeout: float | None = None,
        duration: float = 0,
    ) -> Waitable[Any]:
        """Runs `fn(*args)` off the floor, journals its result and returns that.

        An async function runs on the hive's event loop, and a plain one in a thread or on the
        executor. To pass keywords, use `functools.partial`.

        Args:
            duration: How long the work takes in a simulation.

        Raises:
            WorkFailed: if the function raised, or returned something that cannot be stored.
            TimeoutError: if `timeout` passed first.
            TurnError: if `fn` cannot be called, as in `turn.work(fn(a))`.
        """
        if not callable(fn):
            if isinstance(fn, Coroutine):
                fn.close()
            raise TurnError("pass the function and its arguments: turn.work(fn, a), not fn(a)")
        takes = micros(duration, "duration")
        simulated = self._ledger.settings["simulate"]
        return self._make("work", Call(fn, args), timeout, takes if simulated else None)

    def sleep(self, seconds: float, *, timeout: float | None = None) -> Waitable[None]:
        """Leaves the floor for a while. `sleep(0)` only commits, and lets others have a turn.

        Raises:
            TimeoutError: if `timeout` passed first.
        """
        return self._make("sleep", Sleep(), timeout, micros(seconds, "a sleep"))

    def back_off(self, seconds: float, *, reason: str) -> Waitable[None]:
        """Sleeps for the sake of something outside, such as a service that is down.

        Unlike `sleep`, it is not bounded by the actor's lease, and the log shows the reason.
        """
        return self._make(
            "back_off", BackOff(str(reason)[:MAX_KEY]), None, micros(seconds, "a wait")
        )

    def suspend(self, reason: str) -> Waitable[None]:
        """Stops the run as `suspended`. The handler goes on from here in the next run.

        It costs no attempt. Use it for what only a person can mend, such as a wrong API key.
        """
        return self._make("suspend", Suspend(str(reason)[:MAX_KEY]))

    @overload
    def refer(
        self,
        desk: str,
        question: Any,
        *,
        expect: type[T],
        timeout: float | None = None,
        **options: Unpack[QuestionOptions],
    ) -> Waitable[Entry[T]]: ...
    @overload
    def refer(
        self,
        desk: str,
        question: Any,
        *,
        timeout: float | None = None,
        **options: Unpack[QuestionOptions],
    ) -> Waitable[Entry[Any]]: ...
    def refer(
        self,
        desk: str,
        question: Any,
        *,
        expect: type | None = None,
        timeout: float | None = None,
        **options: Unpack[QuestionOptions],
    ) -> Waitable[Entry[Any]]:
        """Posts a question on a desk, waits for its one answer and returns the answer's entry.

        Args:
            expect: The class that the answer must have.
            options: Any of `PostOptions` but `desk`, `after`, `key` and `delay`. `audience` picks
                who may answer.

        Raises:
            Refused: if no answer can come, for [one of these reasons](../teams.md#referrals).
            BadInput: if the question cannot be stored, or has a `key` or an `after`.
        """
        if "after" in options or "key" in options:
            raise BadInput("a referral is asked now and anew, so it takes no `after` or `key`")
        kinds = self._ledger.board.kinds
        desk, kind = checked_name(desk, "a desk"), None if expect is None else kinds.learn(expect)
        asked = Question(self._pack(question), self._options(options), desk, kind)
        return self._make("refer", asked, timeout)

    def approve(
        self,
        action: Any,
        *,
        approver: str | None = None,
        timeout: float | None = None,
        **options: Unpack[PostOptions],
    ) -> Waitable[Approval]:
        """Proposes an action, waits for a person to answer, and returns the `Approval`.

        The approval is true only if it allows the action.

        Args:
            approver: The one person who may answer. By default anybody may.

        Raises:
            TimeoutError: if `timeout` passed first.
            BadInput: if the action cannot be stored, or has a `key`.
        """
        if "key" in options:
            raise BadInput("an approval is asked anew each time, so it takes no `key`")
        to = None if approver is None else checked_name(approver, "approver")
        packed = self._pack(Proposal(action))
        return self._make("approve", Proposing(packed, self._options(options), to), timeout)

    @overload
    def wait_observe(
        self,
        pattern: Like[V],
        *,
        since: Ref = 0,
        cites: Ref | None = None,
        timeout: float | None = None,
    ) -> Waitable[Entry[V]]: ...
    @overload
    def wait_observe(
        self,
        pattern: list[Any],
        *,
        since: Ref = 0,
        cites: Ref | None = None,
        timeout: float | None = None,
    ) -> Waitable[Entry[Any]]: ...
    def wait_observe(
        self,
        pattern: Any,
        *,
        since: Ref = 0,
        cites: Ref | None = None,
        timeout: float | None = None,
    ) -> Waitable[Entry[Any]]:
        """Waits for a match that is later than the entry `since`, and returns the oldest.

        With `cites`, only an entry that cites that one will do.

        Raises:
            TimeoutError: if `timeout` passed first.
        """
        cited = None if cites is None else seq_of(cites)
        watch = Watch(self._patterns(pattern), False, seq_of(since), cited)
        return self._make("wait_observe", watch, timeout)

    @overload
    def wait_claim(
        self, pattern: Like[V], /, *, timeout: float | None = None
    ) -> Waitable[Entry[V]]: ...
    @overload
    def wait_claim(
        self, first: Like[V], second: Like[W], /, *, timeout: float | None = None
    ) -> Waitable[tuple[Entry[V], Entry[W]]]: ...
    @overload
    def wait_claim(
        self, *patterns: Like[Any], timeout: float | None = None
    ) -> Waitable[tuple[Entry[Any], ...]]: ...
    def wait_claim(self, *patterns: Any, timeout: float | None = None) -> Waitable[Any]:
        """Waits until it can claim an entry for each pattern, and claims them all at once.

        It returns the entry, or a tuple for several patterns. Waiters are served in order of
        arrival.

        Raises:
            TimeoutError: if `timeout` passed first.
            BadInput: if a pattern names a desk at which the actor does not sit.
        """
        return self._make("wait_claim", Watch(tuple(self._claim_patterns(patterns)), True), timeout)

    @overload
    def gather(
        self,
        *waits: Waitable[T],
        return_exceptions: Literal[False] = False,
        timeout: float | None = None,
    ) -> Waitable[list[T]]: ...
    @overload
    def gather(
        self, *waits: Waitable[T], return_exceptions: bool, timeout: float | None = None
    ) -> Waitable[list[T | Exception]]: ...
    def gather(
        self, *waits: Waitable[Any], return_exceptions: bool = False, timeout: float | None = None
    ) -> Waitable[list[Any]]:
        """Waits for all of `waits` at once, and returns their results in the same order.

        When all have ended, the first exception among them is raised. With `return_exceptions` it
        stands in the list instead. `timeout` bounds each wait.

        Raises:
            TurnError: if an argument does not come from a method of this turn, or was awaited
                already.
        """
        limit = optional_micros(timeout, "timeout")
        for wait in waits:
            if not isinstance(wait, Waitable):
                if isinstance(wait, Coroutine):
                    wait.close()
                raise TurnError(
                    f"gather takes turn.work(...), turn.refer(...) and the like, not {wait!r:.80}"
                )
            self._note_awaited(wait)
            for leaf in wait.leaves() if limit is not None else ():
                leaf.timeout = min(t for t in (leaf.timeout, limit) if t is not None)
        return self._make("gather", Gathered(waits, return_exceptions))

    def _known(self, entry: Ref, where: str) -> int:
        """What it was handed can be cited and answered, even if the same grant hides it.

        A policy cannot hand over an entry that the actor may not read. It names it in a cue.
        """
        handed = self._activation.entries
        if self._hide is not None:
            if (seq := seq_of(entry)) in handed:
                return seq
        elif where == "cites" and self.cue is not None and not handed:
            if 0 < (seq := seq_of(entry)) <= self._size():
                return seq
        return super()._known(entry, where)

    def _options(self, given: QuestionOptions) -> PostOptions:
        return cast(PostOptions, self._checked(cast(PostOptions, given)))

    def _make(
        self, method: str, goal: Goal, timeout: float | None = None, takes: int | None = None
    ) -> Waitable[Any]:
        self._check_open()
        limit = None if timeout is None else optional_micros(timeout, "timeout")
        waitable: Waitable[Any] = Waitable(method, goal, limit, takes)
        self._unawaited[waitable] = None
        self._made += 1
        return waitable

    def _note_awaited(self, waitable: Waitable[Any]) -> None:
        if waitable not in self._unawaited:
            raise TurnError(f"this turn.{waitable.method}(...) was already awaited; call it again")
        del self._unawaited[waitable]
