"""The settings of a hive, and of one call to `run`."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from hivespace.handlers.outside import Setup
from hivespace.handlers.view import View

if TYPE_CHECKING:
    from concurrent.futures import Executor

MAX_TURNS = 100_000
MAX_WORK = 256


class HiveOptions(TypedDict, total=False):
    """These are the keyword arguments of `open_hive`. `Team.run` takes them too."""

    seed: int | None
    """Settles ties, and seeds `turn.random`. Default: the journal's, or 0."""
    simulate: bool | None
    """Whether to use simulated time. Default: as the journal did, or no.

    Work then runs in this process with the clock stopped, and comes back after its `duration`.
    """
    deps: Any
    """Clients and settings, which handlers read as `turn.deps`. They are never journaled."""
    setup: Callable[[Setup], object] | None
    """A function that posts a new hive's input, after the team's own setup."""
    start_time: float
    """Where a new simulation's clock begins. Default: 0."""
    retry: bool
    """Whether to start afresh the activations that cannot be resumed, which repeats their work.

    It also lets a team take over a journal with which it shares no actor. Default: no.
    """
    on_change: Literal["refuse", "continue"]
    """What to do if the code has changed under an activation in flight.

    `refuse`, the default, raises `Diverged`. With `continue` the new code takes over, and an
    activation that it does not fit is parked.
    """
    name: str | None
    """What handlers read as `turn.hive`. Default: the journal's, or none."""
    standby: bool
    """Whether to wait to take over from the journal's writer, and not raise `JournalLocked`."""
    executor: "Executor | str | None"
    """Where plain `work` functions run: an executor, `processes[:N]` or `dask://HOST:PORT`.

    Default: threads.
    """
    max_work: int
    """How many pieces of work may run at once. Default: 256."""
    sync_every_turn: bool
    """Whether to sync after each record, and not only before something leaves the process."""
    trace: Any
    """An OpenTelemetry `TracerProvider`, True for the global one, or False.

    Default: the global one if the program has set it, except in a simulation.
    """


class RunOptions(TypedDict, total=False):
    """These are the keyword arguments of `Hive.run`. `Team.run` takes them too.

    A budget of `None` is no limit. When a budget of tokens or cost is spent, work that is
    running has 30 seconds to finish, so the run may overshoot that budget.
    """

    max_turns: int | None
    """The most turns that this call may take. Default: 100,000."""
    max_time: float | None
    """The most seconds that this call may take, on the hive's clock."""
    max_tokens: int | None
    """The most tokens that this call may spend, as `turn.spend` counts them."""
    max_cost: float | None
    """The most US dollars that this call may spend, as `turn.spend` counts them."""
    max_total_turns: int | None
    """The most turns in the hive's whole life."""
    max_total_tokens: int | None
    """The most tokens in the hive's whole life."""
    max_total_cost: float | None
    """The most US dollars in the hive's whole life."""
    until: Callable[[View], object] | None
    """A function of a view, asked after every record. The run stops as soon as it is true."""
    on_error: Literal["record", "raise"]
    """With `raise`, a handler's exception is journaled and then leaves `run`. Default: `record`."""
    stay: Collection[Literal["idle", "stuck", "waiting", "closed"]]
    """Reasons for which the run should wait for outside input, and not stop."""
    progress: Callable[[View], object] | None
    """A function of a view, called about fifty times a second while the hive is busy."""
