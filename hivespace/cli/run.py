"""`hivespace run`."""

import contextlib
import sys
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import anyio
import attrs
import typer
from typer import Option

from hivespace import Hive, HiveError, Outcome, Record, Team, View, open_hive, to_json
from hivespace.cli.display import show_outcome, show_record
from hivespace.cli.footer import Status, keep_drawn, status_in
from hivespace.cli.notes import UnpricedTokens, keep_noting_outages, note_outages, note_parked
from hivespace.cli.options import (
    OPERATOR,
    InputOption,
    JournalOption,
    JsonOption,
    ReportOption,
    TeamArgument,
)
from hivespace.cli.prompt import Person, Prompt
from hivespace.cli.report import write_report
from hivespace.cli.signals import INTERRUPTED, exit_past_threads, first_signal
from hivespace.cli.teams import load
from hivespace.cli.terminal import Update, print_json, progress_bar, say, stdout_reserved
from hivespace.text import one_of
from hivespace.values.limits import micros

_BACKLOG = 2_000  # records; further behind than this, a terminal skips ahead
_KEPT = 10
_LIFETIME = "Over every run of this journal."
_Shower = Callable[[Record], None]


def run(
    team: TeamArgument,
    inputs: InputOption = None,
    journal: JournalOption = None,
    seed: Annotated[int | None, Option(help="Default: the journal's, or 0.")] = None,
    simulate: Annotated[bool, Option("--simulate", help="Use simulated time.")] = False,
    max_turns: Annotated[int | None, Option(help="Default: 100,000.")] = None,
    max_time: Annotated[float | None, Option(metavar="SECONDS")] = None,
    max_tokens: int | None = None,
    max_cost: Annotated[float | None, Option(metavar="DOLLARS")] = None,
    max_total_turns: Annotated[int | None, Option(help=_LIFETIME)] = None,
    max_total_tokens: Annotated[int | None, Option(help=_LIFETIME)] = None,
    max_total_cost: Annotated[float | None, Option(metavar="DOLLARS", help=_LIFETIME)] = None,
    grace: Annotated[
        float, Option(metavar="SECONDS", help="How long work may go on after Ctrl-C or SIGTERM.")
    ] = 30,
    on_change: Annotated[
        str, Option(help="refuse or continue, if the code has changed under what is in flight.")
    ] = "refuse",
    wait: Annotated[
        bool, Option("--wait", help="When nothing can move, wait for outside input.")
    ] = False,
    interactive: Annotated[
        bool, Option("--interactive", help="Post each line that you type, until Ctrl-D.")
    ] = False,
    desk: Annotated[str, Option(help="Where --input is posted, and where you sit.")] = "general",
    name: Annotated[str, Option(help="With --interactive: your name.")] = OPERATOR,
    retry: Annotated[
        bool, Option("--retry", help="Start afresh the activations that cannot be resumed.")
    ] = False,
    standby: Annotated[
        bool, Option("--standby", help="Wait, and take over when the journal's writer is gone.")
    ] = False,
    executor: Annotated[
        str | None,
        Option(metavar="WHERE", help="Where work runs: threads, processes[:N], dask://HOST:PORT."),
    ] = None,
    max_work: Annotated[int, Option(min=1, help="How many pieces of work may run at once.")] = 256,
    backend: Annotated[str, Option(help="The event loop: asyncio or trio.")] = "asyncio",
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show only the outcome.")] = False,
    report: ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a team, or resume its journal, showing each turn and then the outcome."""
    micros(grace, "--grace")
    with stdout_reserved(as_json):
        loaded = load(team)
        if callable(preflight := loaded.names.get("preflight")):
            preflight()  # a missing key, say, must stop the run before it fails the work in flight
        opening: dict[str, Any] = {
            "seed": seed,
            "simulate": simulate or None,
            "deps": loaded.names.get("deps"),
            "retry": retry,
            "on_change": one_of(on_change, ["refuse", "continue"], "--on-change mode"),
            "standby": standby,
            "executor": executor,
            "max_work": max_work,
        }
        limits = {
            "max_turns": max_turns,
            "max_time": max_time,
            "max_tokens": max_tokens,
            "max_cost": max_cost,
            "max_total_turns": max_total_turns,
            "max_total_tokens": max_total_tokens,
            "max_total_cost": max_total_cost,
        }
        given = {name: limit for name, limit in limits.items() if limit is not None}
        running = {**loaded.names.get("run_options", {}), **given}
        if wait and not interactive:  # which waits too, but ends with its input
            running["stay"] = ["idle", "stuck", "waiting"]
        shown = None if quiet or as_json else _shower(loaded.names.get("narrate"))
        person = Person(name, desk) if interactive else None
        supplies = [(list(loaded.names.get("run_inputs", ())), "general"), (inputs or [], desk)]
        footed = not (quiet or as_json or interactive) and sys.stdout.isatty()
        status = status_in(loaded.names) if footed else None
        watched = _Run(
            loaded.team, journal, supplies, opening, running, shown, person, status, grace
        )
        outcome = anyio.run(watched.main, backend=one_of(backend, ["asyncio", "trio"], "backend"))
        summarize = None if person and shown else loaded.names.get("summary")
        summary = summarize(outcome.board) if callable(summarize) and outcome is not None else None
    if outcome is not None:
        _conclude(outcome, summary, as_json)
        if report is not None:
            write_report(outcome, report)
    if outcome is None or outcome.reason == "interrupted":
        exit_past_threads()
        raise typer.Exit(INTERRUPTED)
    raise typer.Exit(0 if outcome.ok else 1)


def _shower(narrate: Callable[[Record], Iterable[tuple[str, str]]] | None) -> _Shower:
    """A team file's `narrate` gives who spoke and what they said, to show in place of turns."""
    if not callable(narrate):
        return show_record

    def show(record: Record) -> None:
        for who, text in narrate(record):
            first, *rest = text.splitlines() or [""]
            say((f"{who}: ", "cyan"), first)
            for line in rest:
                say("    ", line)

    return show


def _conclude(outcome: Outcome, summary: Any, as_json: bool) -> None:
    if as_json:
        print_json(to_json(outcome) | ({} if summary is None else {"summary": str(summary)}))
        return
    for line in () if summary is None else ["", *str(summary).splitlines(), ""]:
        say(line)
    show_outcome(outcome)


class _Run:
    def __init__(
        self,
        team: Team,
        journal: str | None,
        inputs: list[tuple[list[Any], str]],
        opening: dict[str, Any],
        running: dict[str, Any],
        shown: _Shower | None,
        person: Person | None,
        status: Status | None,
        grace: float,
    ) -> None:
        self._team, self._journal, self._inputs = team, journal, inputs
        self._opening, self._running, self._shown = opening, running, shown
        self._person, self._status, self._grace = person, status, grace
        self._signalled: anyio.Event | None = None  # made when there is a run to stop gracefully
        self._position = 0  # of the latest record shown

    async def main(self) -> Outcome | None:
        """None if it was interrupted before the hive was open."""
        hive = outcome = raised = None
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._await_signal, tasks.cancel_scope)
            try:
                async with open_hive(self._team, self._journal, **self._opening) as hive:
                    outcome = await self._watch(hive)
            except Exception as error:
                raised = error
            tasks.cancel_scope.cancel()
        while isinstance(raised, ExceptionGroup):
            raised = raised.exceptions[0]
        if raised is not None:
            raise raised
        if hive is not None and (outcome is None or outcome.reason == "interrupted"):
            kept = "run the same command to go on" if self._journal else "no journal was kept"
            return attrs.evolve(hive.outcome if outcome is None else outcome, detail=kept)
        return outcome

    async def _await_signal(self, opening: anyio.CancelScope) -> None:
        await first_signal()
        if self._signalled is None:
            opening.cancel()
        else:
            self._signalled.set()

    async def _stop(self, hive: Hive, signalled: anyio.Event, run: anyio.CancelScope) -> None:
        await signalled.wait()
        if sys.stderr.isatty() and hive.in_flight():
            wait = f"work that is running has {self._grace:g} s to finish"
            print(f"hivespace: stopping; {wait}, and Ctrl-C again exits now", file=sys.stderr)
        with contextlib.suppress(HiveError):  # the run raises it too
            await hive.stop(grace=self._grace)
        run.cancel()  # it may be waiting for the person

    async def _watch(self, hive: Hive) -> Outcome | None:
        # A new hive is shown from its input on, and a resumed one from where it goes on.
        self._position = hive.position if hive.turns else 1
        prompt = Prompt(hive, self._person)
        if self._running.get("stay"):
            note_parked(hive)
        for values, desk in self._inputs:
            await hive.supply(values, desk=desk)
        # Where turns are shown, their numbers are the progress, and a bar would hide a prompt.
        barred = self._person is not None or (self._shown and sys.stdout.isatty())
        outcome, self._signalled = None, anyio.Event()
        with _no_bar() if barred else progress_bar("turns") as update:
            async with anyio.create_task_group() as tasks:
                if self._shown:
                    note_outages(hive)  # one from an earlier run, whose turns are not shown
                    tasks.start_soon(self._follow, hive)
                else:
                    tasks.start_soon(keep_noting_outages, hive)
                if self._shown and sys.stdout.isatty():
                    tasks.start_soon(keep_drawn, hive, self._status)
                tasks.start_soon(prompt.serve)
                tasks.start_soon(self._stop, hive, self._signalled, tasks.cancel_scope)
                outcome = await self._to_the_end(hive, prompt, update)
                tasks.cancel_scope.cancel()
        if self._shown:
            await self._show(hive)
        return outcome

    async def _to_the_end(self, hive: Hive, prompt: Prompt, update: Update) -> Outcome:
        unpriced = UnpricedTokens(self._running)

        def progress(view: View) -> None:
            update(None if view.approvals() else view.turns)
            unpriced.look(view)

        options: dict[str, Any] = self._running | {"progress": progress}
        outcome = await hive.run(**options)
        while await prompt.goes_on(outcome):
            outcome = await hive.run(keep_budget=True)
        return outcome

    async def _follow(self, hive: Hive) -> None:
        while True:
            await self._show(hive)
            await hive.changed(self._position)

    async def _show(self, hive: Hive) -> None:
        """Show the records up to the latest."""
        assert self._shown is not None
        while self._position < (latest := hive.position):
            if sys.stdout.isatty() and latest - self._position > _BACKLOG:
                skipped, self._position = latest - _KEPT - self._position, latest - _KEPT
                say((f"        ... {skipped:,} records not shown; see `hivespace log`", "dim"))
            async for record in hive.records(self._position):
                self._shown(record)
                self._position = record.position
                if record.position >= latest:
                    break
            else:
                break  # the rest never became durable
            sys.stdout.flush()


def _no_bar() -> contextlib.AbstractContextManager[Update]:
    return contextlib.nullcontext(lambda done: None)
