"""Model checking: run a team under many schedules, and shrink the first that goes wrong."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, cast

import attrs

from hivespace.client.fork import copy_store
from hivespace.errors import BadInput
from hivespace.handlers.outside import Setup
from hivespace.journal import Place
from hivespace.runtime.simulation import SideLoop, off_loop
from hivespace.runtime.team import Team
from hivespace.scheduler.outcome import Outcome
from hivespace.testing.checks import Check
from hivespace.testing.choosers import Sampler, Scripted
from hivespace.testing.exhaustive import enumerate_all
from hivespace.testing.guided import Guide
from hivespace.testing.memo import Memo
from hivespace.testing.recorded import Recording, Unrecorded
from hivespace.testing.reduction import Reduction
from hivespace.testing.run import Run, Subject
from hivespace.testing.schedule import RATE, Faults, Schedule
from hivespace.testing.search import Search
from hivespace.testing.shrinking import shrink
from hivespace.testing.story import tell
from hivespace.text import count, one_of
from hivespace.values.functions import check_functions
from hivespace.values.limits import whole

Strategy = Literal["pct", "random", "exhaustive", "guided"]
_MOST_NAMED = 5
_MISFIT = (
    "the token {} does not fit this team, so another schedule was run. Either the token is "
    "mistyped, or the team or its input has changed; search again without it"
)


@attrs.frozen(repr=False)
class Bug:
    """A failing run, shrunk to as few choices and faults as still show the failure.

    Attributes:
        kind: `invariant`, `final`, `liveness`, `handler`, `stuck` or `resume`.
        message: What went wrong.
        token: Pass it to `explore` as `schedule=` to run this schedule again.
        story: The turns that led to the failure, what each of them read, and the place of the check
            or assertion that failed. Turns that had no part in it are left out.
        outcome: How the failing run ended, with its board.
    """

    kind: str
    message: str
    token: str
    story: str
    outcome: Outcome

    def __repr__(self) -> str:
        return self.story


@attrs.frozen(repr=False)
class Exploration:
    """The result of `explore`. It is false if a bug was found, and prints as the bug's story.

    Attributes:
        runs: How many schedules were tried, up to and including the first that failed. The runs
            made while shrinking are not counted.
        complete: True if every schedule was run to its end and nothing was left out. `ok` is then a
            proof for this input, seed and faults.
        unended: How many runs reached `max_turns`, and so have no verdict.
        turns: How many turns were taken in all the runs.
        failure: The bug, or `None` if none was found.
        left_out: Descriptions of what could happen in a real run and was not tried.
    """

    runs: int
    complete: bool
    unended: int
    turns: int
    failure: Bug | None
    left_out: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """True if no bug was found."""
        return self.failure is None

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        if self.failure is not None:
            return f"A bug, in run {self.runs:,}. {self.failure}"
        if not self.turns:
            return "Nothing was tested: the team took no turn. Give it input, or a setup"
        scope = "every schedule" if self.complete else "not every schedule"
        cut = f"; {self.unended:,} reached max_turns before their end" if self.unended else ""
        lines = [f"Left out: {what}" for what in self.left_out[:_MOST_NAMED]]
        if len(self.left_out) > _MOST_NAMED:
            lines.append(f"and {len(self.left_out) - _MOST_NAMED:,} more")
        return "\n".join([f"No bug in {count(self.runs, 'run')} ({scope}){cut}", *lines])


def explore(
    team: Team,
    *values: Any,
    invariant: Check | None = None,
    final: Check | None = None,
    eventually: Check | Iterable[Check] | None = None,
    strategy: Strategy = "guided",
    runs: int = 200,
    seed: int = 0,
    faults: Faults | Literal["all"] | None = None,
    approve: bool | None = None,
    any_bidder: bool = False,
    overruns: bool = False,
    prune: bool = False,
    depth: int = 3,
    schedule: Schedule | str | None = None,
    tolerate: Iterable[type[BaseException] | str] = (),
    setup: Callable[[Setup], object] | None = None,
    deps: Any = None,
    max_turns: int = 10_000,
    cache: bool = True,
    recorded: Place | None = None,
    unrecorded: Unrecorded = "reuse",
    cores: int = 1,
    journal: Place | None = None,
    backend: Literal["asyncio", "trio"] = "asyncio",
    progress: Callable[[int], object] | None = None,
) -> Exploration:
    """Runs a team under many schedules in simulated time, and returns the first bug that it finds.

    A bug is a failed check, a failed handler, a run that is stuck or goes round in circles, or a
    hive that cannot be resumed. A check takes a `View`, and fails if it raises or returns a false
    value, but `invariant` and `final` may return `None`. Work really runs, with its side effects,
    unless you pass `recorded`. [The guide](../testing.md) has an example.

    Args:
        *values, setup, deps, backend: The input and the settings, as for `team.run`.
        invariant: A check that must pass after every turn.
        final: A check that must pass at the end of every run.
        eventually: A check, or a list of checks, each of which must return a true value at some
            point of every run. `None` means not yet, so a check that asserts must then return
            `True`.
        strategy: [How to search](../testing.md#strategies): `guided`, `pct`, `random` or
            `exhaustive`.
        runs: The most schedules to try.
        seed: The seed of the search, and of the team's own dice.
        faults: The faults to inject. `"all"` gives a chance of 0.1 to each fault except `cancel`
            and `retry`.
        approve: The answer that every approval gets. By default both answers are tried. An
            approval's timeout is tried in either case.
        any_bidder: Lets lower bids win too.
        overruns: Lets work that has no `duration` [outlast any
            limit](../testing.md#the-model-of-time).
        prune: Makes `exhaustive` skip orders that are equivalent to one it has tried.
        depth: The most orderings that `pct` aims to force in one run.
        schedule: A bug's `token`, or a schedule from `schedules()`. Only that schedule is run.
            A token carries `seed`, its faults, `approve`, `any_bidder` and `overruns`. If it does
            not fit the team, another schedule is run, and `left_out` says so when that one passes.
        tolerate: The errors that a handler may fail with, as classes or their names. An injected
            fault is always tolerated.
        max_turns: The limit on the turns of each run.
        cache: Whether work is done only once for each function and arguments. Pass `False` if your
            work keeps state of its own, or gives a new result each time.
        recorded: A journal [whose results stand in for
            work](../testing.md#a-team-of-models-offline).
        unrecorded: What to do with a call that `recorded` lacks: `reuse`, `stop` or `call`.
        cores: How many processes share the runs, which does not change the result. The other
            processes are forks that do no work, so side effects still happen once, but whatever a
            check stores in a variable there is lost. `exhaustive` and `cache=False` use one core.
            The command `hivespace explore` uses all cores on Linux.
        journal: Where to write the failing run's journal. There must be no journal there yet.
        progress: A function that is called after each run with the number of runs so far.

    Raises:
        BadInput: if an argument is invalid, `prune` is used with faults or another strategy, or a
            bug is found and `journal` already holds a journal.
        JournalError: if `recorded` cannot be read.
    """
    if not isinstance(team, Team):
        raise BadInput(f"explore takes a Team first, not {team!r:.80}")
    check_functions(invariant=invariant, final=final, progress=progress)
    several = isinstance(eventually, Iterable) and not callable(eventually)
    goals: Any = tuple(cast(Any, eventually)) if several else (eventually,) * bool(eventually)
    for goal in goals:
        check_functions(eventually=goal)
    if faults == "all":
        faults = Faults(work_fails=RATE, work_hangs=RATE, lease_lost=RATE, crash=RATE)
    if not isinstance(faults, Faults | None):
        raise BadInput(f"faults is a Faults(...) or 'all', not {faults!r:.80}")
    one_of(strategy, ("pct", "random", "exhaustive", "guided"), "strategy name")
    if prune and (strategy != "exhaustive" or faults):
        raise BadInput("prune=True goes with strategy='exhaustive', and without faults")
    one_of(unrecorded, ("reuse", "stop", "call"), "rule for unrecorded work")
    approve = None if approve is None else bool(approve)
    base = Schedule(seed, any_bidder, overruns=bool(overruns), approve=approve)
    rates = faults or Faults()
    given = None if schedule is None else Schedule.parse(str(schedule))
    if given is not None and given.approve is None:
        given = attrs.evolve(given, approve=approve)
    depth, cores = whole(depth, "depth", 1), whole(cores, "cores", 1)

    def supply(board: Setup) -> object:
        made = setup(board) if setup else None
        for value in values:
            board.post(value)
        return made

    def find(search: Search) -> Run | None:
        if given is not None:
            found = search.through([chooser := Scripted(given)])
            # A schedule from `schedules()` is arbitrary, and is meant to bend to any team.
            if isinstance(schedule, str) and not (found or chooser.kept_to_script()):
                search.left_out = {_MISFIT.format(schedule.strip()): None} | search.left_out
            return found
        if strategy == "exhaustive":
            found = search.through(Reduction(base) if prune else enumerate_all(base, rates))
        elif strategy == "guided":
            found = search.sample(Guide(base, rates), cores)
        else:
            found = search.sample(Sampler(base, rates, depth if strategy == "pct" else None), cores)
        return found and shrink(found)

    errors = [tolerate] if isinstance(tolerate, str | type) else tolerate
    with SideLoop(backend) as loop:
        subject = Subject(
            team,
            {"simulate": True, "deps": deps, "setup": supply},
            loop,
            invariant,
            final,
            goals,
            tolerated=frozenset(getattr(error, "__name__", str(error)) for error in errors),
            max_turns=whole(max_turns, "max_turns", 1),
            memo=Memo(deps) if cache else None,
            recording=None if recorded is None else Recording(recorded, unrecorded),
            hangs=bool(rates.work_hangs and rates.most),
        )
        search = Search(subject, whole(runs, "runs", 1), progress)
        found = off_loop(lambda: find(search))
    bug, left_out = None, tuple(search.left_out)
    if found is not None:
        if journal is not None:
            try:
                copy_store(found.store, journal)
            except BadInput as error:
                raise BadInput(f"{error}. The bug's schedule is {found.schedule}") from error
        assert found.problem is not None
        kind, _, message = found.problem[:3]
        bug = Bug(kind, message, str(found.schedule), tell(found), found.outcome)
    complete = search.exhausted and not (search.unended or left_out or given)
    return Exploration(search.runs, complete, search.unended, search.turns, bug, left_out)
