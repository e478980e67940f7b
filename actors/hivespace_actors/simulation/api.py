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
    """The tasks in a file, each after those that it waits for and otherwise in the file's order.

    It reads CSV, JSON, JSON Lines, WfFormat, beads, Task Master and a run's journal. `duration` is
    the seconds for a task that has none. All of a file's faults are raised as one `BadInput`, and
    whatever had to be assumed or left out is a `UserWarning`.
    """
    given = {name: value for name, value in locals().items() if name != "path"}
    workload = read_workload(os.fspath(path), Options.of(given))
    for note in workload.notes:
        warnings.warn(note, stacklevel=2)
    return list(workload.tasks)


class Result(dict[str, Any]):
    """A run or a row: a dict with the keys of `--json`, each of which is an attribute too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no result is named {name!r}; see .keys()") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


class Sweep(list[Result]):
    """A row for each combination of settings. `runs` has every run by itself."""

    def __init__(self, study: Study) -> None:
        super().__init__(map(Result, study.rows))
        self._study = study

    @property
    def runs(self) -> list[Result]:
        return list(map(Result, self._study.every_run()))

    def plot(
        self, path: str | os.PathLike[str] | None = None, *, axis: str | None = None
    ) -> "Figure":
        """Draw it as `--plot` does, along the swept setting `axis`. It is saved at any `path`."""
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
    """One run. The settings are named as the flags of `hivespace simulate` are.

    `tasks` is a path, a list of `Task`s or of dicts, or a pandas table. With `generate` it is how
    many to draw. Failed tasks are counted in the result, and raise nothing.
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
    """Every combination of the settings' values, each `repeats` times, on `cores` processes.

    It takes what `simulate` does, and a list for any setting. `pandas.DataFrame` takes the result.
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
