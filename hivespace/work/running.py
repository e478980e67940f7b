"""What work can do while it runs: send text to whoever listens, and record checkpoints."""

import inspect
from collections import Counter
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, TypeVar, TypeVarTuple, overload

import attrs

from hivespace.errors import BadInput
from hivespace.handlers.waitable import Call
from hivespace.ledger.activations import Activation, PendingWait
from hivespace.values.functions import is_async
from hivespace.values.kinds import Kinds

T = TypeVar("T")
Args = TypeVarTuple("Args")


@attrs.frozen
class Piece:
    """Text from work that is still running. It is never journaled."""

    actor: str
    activation: int
    entries: tuple[int, ...]  # what woke the activation
    work: int  # tells one piece of work from another
    again: bool  # whether the work, or an earlier attempt like it, has run before
    text: str | None  # None takes back what this work has sent
    speaker: Activation | None = attrs.field(default=None, eq=False, repr=False)
    holds: tuple[int, ...] = ()  # the claims that the activation has


@attrs.frozen
class Host:
    """What a hive offers its work."""

    kinds: Kinds
    deps: Any
    send: Callable[[Piece], None]  # from any thread
    record: Callable[[PendingWait, str, Any], Awaitable[None]]


@attrs.frozen
class Running:
    host: Host
    wait: PendingWait
    steps: Counter[str] | None  # how often each has been reached; None inside a step


RUNNING: ContextVar[Running | None] = ContextVar("hivespace work", default=None)


def emit(text: str | None) -> None:
    """Sends a piece of text from work to whoever is listening. It is never journaled.

    `None` takes back all that this work has sent. It does nothing outside work, in another process,
    in a simulation, or if nobody listens.

    Raises:
        BadInput: if it is given something other than text or `None`.
    """
    if not isinstance(text, str | None):
        raise BadInput(f"emit takes text, not {text!r:.80}")
    if (running := RUNNING.get()) is not None and not running.wait.over:
        wait, activation = running.wait, running.wait.activation
        again = wait.restarted or activation.attempt > 1
        name, entries = activation.seat.name, tuple(activation.entries)
        held = tuple(activation.holds)
        piece = Piece(name, activation.id, entries, wait.order, again, text, activation, held)
        running.host.send(piece)


@overload
async def step(fn: Callable[[*Args], Awaitable[T]], *args: *Args) -> T: ...
@overload
async def step(fn: Callable[[*Args], T], *args: *Args) -> T: ...
async def step(fn: Callable[[*Args], Any], *args: *Args) -> Any:
    """Calls `fn(*args)` from async work, journals the result and returns it.

    If the work runs again after a crash, a step with the same name and arguments gets that result
    back and is not done again. A step that raises records nothing. Outside work, inside another
    step and in a simulation, it only calls `fn`.

    Raises:
        BadInput: if the result cannot be stored.
    """
    call, running = Call(fn, args), RUNNING.get()
    if running is None or running.steps is None:
        return await _perform(call)
    host, wait = running.host, running.wait
    mark = f"{call.name} {call.fingerprint(host.kinds, host.deps)}"
    running.steps[mark] += 1
    key = f"{mark} {running.steps[mark]}"
    if key not in (wait.steps or ()):
        outer = RUNNING.set(Running(host, wait, None))
        try:
            value = await _perform(call)
        finally:
            RUNNING.reset(outer)
        await host.record(wait, key, value)
        if key not in (wait.steps or ()):  # the work has been called off
            return value
    assert wait.steps is not None
    host.kinds.learn_near(wait.steps[key], call.inner)
    return host.kinds.untag(wait.steps[key])


async def _perform(call: Call) -> Any:
    from anyio import to_thread

    if is_async(call.inner):
        return await call.fn(*call.args)
    # In a list, since trio refuses a coroutine from a thread, and a lambda may return one.
    (value,) = await to_thread.run_sync(lambda: [call.fn(*call.args)], abandon_on_cancel=True)
    return await value if inspect.isawaitable(value) else value
