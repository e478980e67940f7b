"""The simulator as a library."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import fields_dict

from hivespace import BadInput
from hivespace.cli import write_report

from .cases import Case, cases_of, remarks_on
from .findings import shown
from .measured import try_out
from .plot import check_plot, draw
from .reading.files import read_workload
from .reading.given import workload_of
from .reading.options import Options
from .scenario import Scenario, load_scenario
from .study import Study, measure
from .workload import Task, within_limit

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def read_tasks(
    path: str | os.PathLike[str],
    *,
    duration: float | None = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    unit: str | None = None,
    day_hours: float | None = None,
    ignore_lags: bool = False,
    skip_done: bool = False,
    tag: str | None = None,
) -> list[Task]:
    """Returns the tasks in a file, each after those that it waits for and otherwise in file order.

    It reads CSV, JSON, JSON Lines, WfFormat, beads, Task Master and a run's journal. The keywords
    are the flags in [Task files](../task-files.md#columns). Whatever had to be assumed or left out
    is reported as a `UserWarning`.

    Args:
        duration: The seconds that a task takes if the file gives it no duration.
        columns: The heading of the column that has each role, as in `{"id": "Key"}`.

    Raises:
        BadInput: if the file cannot be read or has faults. One error lists them with their lines.
    """
    given = {name: value for name, value in locals().items() if name != "path"}
    workload = read_workload(os.fspath(path), Options.of(given))
    for note in workload.notes:
        warnings.warn(note, stacklevel=2)
    return list(workload.listed)


class Result(dict[str, Any]):
    """What one run measured, as a dict whose keys are also attributes. Times are in seconds.

    It has the keys that `hivespace simulate --json` prints. Every run has these:

    - `tasks`, `completed` and `failed` count the tasks.
    - `makespan` is the time to the end of the run, and `throughput` the tasks completed a second.
    - `total_work` and `critical_path` describe the graph, without noise or costs.
    - `lower_bound` is a time that no schedule on these workers could beat. It is the larger of
      the longest path on the fastest workers, and the work divided by the team's speed (in all, or
      for one skill). It counts the completed tasks, with their noise and without overheads.
    - `speedup` is the sum of the completed tasks' stated durations, divided by the makespan.
    - `utilization` is the useful time, divided by the workers' time (`workers * makespan`).
    - `reason` says why the run stopped, and `digest` is the hash of its journal.
    - `strategy`, `order`, `workers`, `seed` and the other settings say what ran.

    Every strategy but `queue` adds the following. The first six add up to the workers' time.

    - `useful` is the time of the try that finished each task, whether it was right or wrong, and
      of the first visit to each dead end.
    - `duplicated` is the time of every other try and visit.
    - `barrier_wait` is the time from the end of a worker's task to the end of its round.
    - `relay_wait` is the time spent waiting for the coordinator.
    - `verifying` is the time spent waiting for checks.
    - `idle` is the time spent with no task.
    - `mean_wait` is the mean time from when a task could have started to when it did.
    - `tokens` counts all tokens spent, and `peak_context` the most that one try read as context.
    - `wrong_admitted` counts wrong results, and `spoiled` the right ones that rest on them.
    - `spoiled_time` is the part of `useful` that went on wrong and spoiled results.
    - `failed_time` is the part of `duplicated` that went on tasks that failed.

    Some keys are there only when they apply:

    - `team` spells out a team of classes, and a key such as `large.speed` holds each given trait.
    - `cost` is what the workers cost in US dollars, if a class has a `price`.
    - `tokens` is there under `queue` too, if the tasks state their tokens.
    - `recorded_makespan` and `recorded_workers` describe the real run, if the tasks came from a
      journal.

    Under `isolated`, the counts of tasks and wrong results, `useful` and `mean_wait` are those of
    the worker that got furthest.
    """

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no result is named {name!r}; see .keys()") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


class Sweep(list[Result]):
    """A list with one row for each combination of settings, which `pandas.DataFrame` accepts.

    A row is a [`Result`](#result) that holds the mean of each measure over its runs. `KEY_ci95` is
    the half-width of Student's 95% interval for the measure `KEY`. A row also has these keys:

    - `repeats` counts its runs, and `seed` is the first of their seeds.
    - `failed_runs` counts the runs in which a task failed. They end early, so `makespan`, `speedup`
      and `lower_bound` leave them out, and are `None` if no run is left.

    If a setting is compared, it has these too:

    - `baseline` is the value of that setting with which the row is compared.
    - `pairs` counts the seeds on which both the row and its baseline finished every task.
    - `makespan_diff`, `tokens_diff` and `cost_diff` are the mean of the row's value minus the
      baseline's on those seeds. Each has its `_ci95`.
    """

    def __init__(self, study: Study) -> None:
        super().__init__(map(Result, study.rows))
        self._study = study

    @property
    def runs(self) -> list[Result]:
        """The result of every run, row by row and then seed by seed."""
        return list(map(Result, self._study.every_run()))

    def plot(
        self, path: str | os.PathLike[str] | None = None, *, axis: str | None = None
    ) -> "Figure":
        """Draws the sweep as `--plot` does, and returns the matplotlib figure.

        Args:
            path: A `.png`, `.svg` or `.pdf` file to save the figure in.
            axis: The swept setting that the curves run along. The default is `workers` if that is
                swept.

        Raises:
            BadInput: if matplotlib is not installed, `axis` is not swept, or the file has
                another ending or cannot be written.
        """
        file = None if path is None else Path(path)
        check_plot(file, axis, list(self._study.cases[0].choices))
        return draw(self._study, file, axis)


def simulate(
    tasks: Any = None,
    *,
    scenario: str | os.PathLike[str] | None = None,
    journal: str | os.PathLike[str] | None = None,
    report: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Result:
    """Runs a task graph once in simulated time, and returns what the run measured.

    Tasks that fail are counted in the result, and raise nothing. What the command would print as a
    note is reported as a `UserWarning`.

    Args:
        tasks: The path of a task file, a journal or a TOML scenario. It may also be a list of
            `Task`s or of dicts, or a pandas table. With `generate=`, it is how many tasks to draw.
        scenario: A TOML file of settings, which the keywords override.
        journal: Where to keep the run's journal. The same call resumes it.
        report: Where to write the run's report page.
        **settings: The [flags of `hivespace simulate`](../simulation.md#strategies), with
            underscores for hyphens, as in `workers=2, verify_cost=5`.

    Raises:
        BadInput: if the tasks or settings are faulty, the settings make more than one run, the
            journal holds another run, or the report cannot be written.
        JournalError: if the journal cannot be opened or written.
    """
    case, *others = _cases(_scenario(tasks, scenario, settings))
    if others or len(case.seeds) > 1:
        raise BadInput("simulate makes one run; give lists of values and repeats to sweep")
    measured = try_out(case.run(case.seeds[0]), journal=os.fspath(journal) if journal else None)
    if report is not None:
        write_report(measured.outcome, Path(report))
    return Result(measured.measures | case.labels)


def sweep(
    tasks: Any = None,
    *,
    scenario: str | os.PathLike[str] | None = None,
    cores: int = 1,
    **settings: Any,
) -> Sweep:
    """Runs every combination of the settings' values `repeats` times, and returns a row for each.

    `tasks` and `scenario` are as for [`simulate`](#simulate), and any setting may be a list.

    Args:
        cores: How many processes share the runs, which does not change the result. With more than
            one, keep the call under `if __name__ == "__main__":`.

    Raises:
        BadInput: if the tasks or settings are faulty, they make more than 100,000 runs, or one of
            the processes is killed.
    """
    if type(cores) is not int or not 1 <= cores <= 1024:
        raise BadInput(f"cores must be a whole number from 1 to 1,024, not {shown(cores)}")
    asked = _scenario(tasks, scenario, settings)
    cases = _cases(asked)
    return Sweep(Study.of(cases, measure(cases, cores), asked.compare))


def _scenario(
    tasks: Any, toml: str | os.PathLike[str] | None, settings: dict[str, Any]
) -> Scenario:
    path, workload = os.fspath(toml) if toml else None, None
    if hasattr(tasks, "columns") and hasattr(tasks, "to_dict"):
        tasks = tasks.to_dict("records")
    if isinstance(tasks, str | os.PathLike | Mapping) or not isinstance(tasks, Iterable):
        items: list[Any] = [] if tasks is None else [tasks]
    else:
        items = within_limit("tasks", tasks)
    if items and all(isinstance(item, Integral) for item in items):
        settings = {**settings, "tasks": items}
    elif items and all(isinstance(item, str | os.PathLike) for item in items):
        if path is None and os.fspath(items[0]).lower().endswith(".toml"):
            path = os.fspath(items.pop(0))
        settings = {**settings, "file": items or settings.get("file")}
    elif tasks is not None:
        reading = {name: settings.pop(name) for name in fields_dict(Options) if name in settings}
        workload = workload_of(items, Options.of(reading))
    return load_scenario(path, settings, flags=False, workload=workload)


def _cases(scenario: Scenario) -> list[Case]:
    cases = cases_of(scenario, drawn=False)
    for remark in remarks_on(cases):
        warnings.warn(remark, stacklevel=3)
    return cases
