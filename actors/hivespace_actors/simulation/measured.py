"""One run, and what it measured."""

import hashlib
from collections.abc import Callable
from typing import Any

from attrs import astuple, frozen

from hivespace import BadInput, HiveError, Outcome, Setup, View, read_journal

from .agent import Crash
from .bounds import lower_bound
from .settings import BARE, Run
from .strategies import Lineup, lineup_of
from .timesheet import CATEGORIES, Timesheet
from .workload import MICRO, micros

Measures = dict[str, Any]


@frozen
class Simulated:
    """A journal's first entry, which keeps another simulation from resuming it."""

    strategy: str
    workers: int
    seed: int
    inputs: str


@frozen
class MeasuredRun:
    """`sheet` is None for the bare queue, unless it has classes or an order, or is to be drawn."""

    measures: Measures
    outcome: Outcome
    sheet: Timesheet | None


def try_out(
    run: Run,
    *,
    drawn: bool = False,
    journal: str | None = None,
    progress: Callable[[int], None] | None = None,
) -> MeasuredRun:
    """Run it to its end. `progress` is told how many tasks are finished."""
    lineup, workload = lineup_of(run, drawn=drawn), run.workload
    label = Simulated(run.strategy.name, run.workers, run.seed, _fingerprint(run, lineup))
    outcome = _play(lineup, label, journal, progress)
    # Any other failure is a limit of the runtime's, and must not pass for a simulated fault.
    for failure in outcome.failures:
        if failure.error not in (Crash.__name__, "LeaseExpired"):
            raise BadInput(f"{workload.name} cannot be simulated: {failure.message}")
    if run.strategy.own and outcome.reason in ("stuck", "closed") and outcome.unfinished:
        raise BadInput(
            f"the strategy {run.strategy.name} started nothing at {outcome.elapsed:g} s, though "
            "tasks were ready and no worker was busy"
        )
    sheet = None
    if lineup.timed:
        bare, end = run.strategy.built_in == BARE, micros(outcome.elapsed)
        sheet = Timesheet.of(outcome.board, workload, lineup.classes, end, bare=bare)
    return MeasuredRun(_measures(run, outcome, sheet), outcome, sheet)


def _measures(run: Run, outcome: Outcome, sheet: Timesheet | None) -> Measures:
    workload, makespan, workers = run.workload, outcome.elapsed, run.workers
    tasks = workload.tasks
    if sheet is None:
        completed, useful, done = len(tasks), workload.total_work, workload.total_work
        bound, split = max(workload.critical_path, round(done / workers, 6)), {}
    else:
        split = sheet.split(workers, micros(makespan))
        completed, useful = len(sheet.completed), split["useful"]
        done = sum(micros(tasks[number].duration) for number in sheet.completed) / MICRO
        bound = lower_bound(workload, sheet.completed, run.team)
    measures: Measures = {
        "strategy": run.strategy.name,
        "workers": workers,
        "seed": run.seed,
        "tasks": len(tasks),
        "completed": completed,
        "failed": len(tasks) - completed,
        "makespan": makespan,
        "total_work": workload.total_work,
        "critical_path": workload.critical_path,
        "utilization": useful / (workers * makespan) if makespan else 0.0,
        "speedup": done / makespan if makespan else 0.0,
        "throughput": completed / makespan if makespan else 0.0,
    }
    later: Measures = {"lower_bound": bound}
    if sheet and run.strategy.built_in != BARE:
        measures |= {
            **{category: split[category] for category in CATEGORIES},
            "mean_wait": sheet.mean_wait,
            "tokens": outcome.tokens,
            "wrong_admitted": sheet.wrong,
            "spoiled": sheet.spoiled,
            "peak_context": sheet.peak_context,
        }
        later["spoiled_time"] = split["wrong"] + split["spoiled"]
        later["failed_time"] = split["failed"]
    elif any(task.tokens is not None for task in tasks):
        later["tokens"] = sum(task.tokens or 0 for task in tasks)
    if sheet and any(each.price for each in run.team):
        later["cost"] = sheet.cost()
    if workload.recorded:
        later["recorded_makespan"], later["recorded_workers"] = workload.recorded
    return measures | {"reason": outcome.reason, "digest": outcome.digest} | later


def _play(
    lineup: Lineup, label: Simulated, journal: str | None, progress: Callable[[int], None] | None
) -> Outcome:
    def setup(board: Setup) -> None:
        board.post(label)
        lineup.setup(board)

    def report(view: View) -> None:
        if progress:
            progress(lineup.finished(view))

    if journal is not None:
        _refuse_another_run(journal, label)
    lineup.team.types(Simulated)
    return lineup.team.run(
        setup=setup,
        journal=journal,
        seed=label.seed,
        simulate=True,
        max_turns=None,  # attempts and retries are capped, so every run ends by itself
        until=lineup.until,
        progress=report if progress else None,
    )


def _fingerprint(run: Run, lineup: Lineup) -> str:
    """What a run does not use is left out, so that a journal from before it existed resumes."""
    tasks = run.workload.graph
    inputs: list[Any] = [
        [(t.id, t.duration, t.after, t.arrival) for t in tasks],
        astuple(run.costs),
    ]
    if lineup.bids:
        inputs += [lineup.bids, [(w.name, w.count, w.speed, w.wrong_rate) for w in run.team]]
    if any(task.tokens is not None for task in tasks):
        inputs.append([task.tokens for task in tasks])
    return hashlib.blake2b(ascii(tuple(inputs)).encode(), digest_size=8).hexdigest()


def _refuse_another_run(journal: str, label: Simulated) -> None:
    try:
        with read_journal(journal, types=[Simulated]) as history:
            first = history.board.entry(1)
    except HiveError:
        return  # it is new, or else opening it to write will say what is wrong
    if first is not None and first.value != label:
        raise BadInput(
            "--journal: it holds another run, and only the same tasks, settings and seed can "
            "resume it; name a new journal"
        )
