"""`hivespace simulate`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from hivespace import BadInput
from hivespace.cli import (
    JournalOption,
    JsonOption,
    ReportOption,
    console,
    plain,
    print_json,
    progress_bar,
    write_report,
)

from ..named import is_named, load_named
from .cases import Case, cases_of, remarks_on
from .measured import Measures, try_out
from .plot import check_plot, draw
from .scenario import NAMES, load_scenario
from .settings import SETTINGS, Choice, flag_of
from .study import Study, measure
from .tables import as_csv, comparison, one_run

Text = str | None
Switch = bool | None
_TEXTS = ("columns", "tag")


def _flag(name: str) -> Any:
    # Every flag's own default is None, so that one left out does not override a scenario.
    setting = SETTINGS[name]
    default = f"  [default: {setting.default:g}]" if type(setting.default) in (int, float) else ""
    default = default.replace("default", "generated") if name == "duration" else default
    about = setting.metadata["about"] + default
    metavar = None if type(setting.default) is bool else "TEXT" if name in _TEXTS else "LIST"
    return typer.Option(flag_of(name), metavar=metavar, help=about)


def simulate(
    file: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FILE", help="A file of tasks, a run's journal, or a TOML scenario."
        ),
    ] = None,
    scenario: Annotated[
        Text, typer.Option(metavar="FILE", help="These settings in TOML. Flags override it.")
    ] = None,
    workers: Annotated[Text, _flag("workers")] = None,
    strategy: Annotated[Text, _flag("strategy")] = None,
    order: Annotated[Text, _flag("order")] = None,
    classes: Annotated[
        Text,
        typer.Option(
            metavar="TEXT",
            help="Kinds of worker, as in 'large speed=2 price=6; small wrong_rate=0.1'.",
        ),
    ] = None,
    compare: Annotated[
        Text,
        typer.Option(metavar="SETTING", help="What to compare seed by seed. Default: strategy."),
    ] = None,
    repeats: Annotated[Text, _flag("repeats")] = None,
    seed: Annotated[Text, _flag("seed")] = None,
    generate: Annotated[Text, _flag("generate")] = None,
    tasks: Annotated[Text, _flag("tasks")] = None,
    width: Annotated[Text, _flag("width")] = None,
    duration: Annotated[Text, _flag("duration")] = None,
    arrival_rate: Annotated[Text, _flag("arrival_rate")] = None,
    columns: Annotated[Text, _flag("columns")] = None,
    unit: Annotated[Text, _flag("unit")] = None,
    day_hours: Annotated[Text, _flag("day_hours")] = None,
    ignore_lags: Annotated[Switch, _flag("ignore_lags")] = None,
    skip_done: Annotated[Switch, _flag("skip_done")] = None,
    tag: Annotated[Text, _flag("tag")] = None,
    coordinator_cost: Annotated[Text, _flag("coordinator_cost")] = None,
    verify_cost: Annotated[Text, _flag("verify_cost")] = None,
    verify_all: Annotated[Switch, _flag("verify_all")] = None,
    wrong_rate: Annotated[Text, _flag("wrong_rate")] = None,
    verify_accuracy: Annotated[Text, _flag("verify_accuracy")] = None,
    false_rejects: Annotated[Text, _flag("false_rejects")] = None,
    retries: Annotated[Text, _flag("retries")] = None,
    crash_rate: Annotated[Text, _flag("crash_rate")] = None,
    lease: Annotated[Text, _flag("lease")] = None,
    max_attempts: Annotated[Text, _flag("max_attempts")] = None,
    noise: Annotated[Text, _flag("noise")] = None,
    dead_end_rate: Annotated[Text, _flag("dead_end_rate")] = None,
    dead_ends: Annotated[Text, _flag("dead_ends")] = None,
    dead_end_cost: Annotated[Text, _flag("dead_end_cost")] = None,
    task_tokens: Annotated[Text, _flag("task_tokens")] = None,
    gist_tokens: Annotated[Text, _flag("gist_tokens")] = None,
    verify_tokens: Annotated[Text, _flag("verify_tokens")] = None,
    coordinator_tokens: Annotated[Text, _flag("coordinator_tokens")] = None,
    context_budget: Annotated[Text, _flag("context_budget")] = None,
    cores: Annotated[
        int | None,
        typer.Option(
            "--cores", "--jobs", min=1, max=1024, help="Processes for a sweep. Default: all cores."
        ),
    ] = None,
    journal: JournalOption = None,
    report: ReportOption = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the runs as .png, .svg or .pdf.")
    ] = None,
    axis: Annotated[
        Text, typer.Option(metavar="SETTING", help="The swept setting that the plot runs along.")
    ] = None,
    in_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Run a task graph on the real scheduler in simulated time, and compare strategies.

    Any LIST, such as 1,2,4, makes a sweep over its values.
    """
    flags = {name: value for name, value in locals().items() if name in NAMES}
    if file and not scenario and file[0].lower().endswith(".toml"):
        scenario, *file = file
    flags |= {"file": file or None, "strategy": _with_own(strategy), "order": _with_own(order)}
    asked = load_scenario(scenario, flags, flags=True)
    if in_csv and as_json:
        raise BadInput("choose one of --csv and --json")
    if plot:
        check_plot(plot, axis, asked.swept)
    elif axis:
        raise BadInput("--axis is that of a plot; add --plot FILE")
    cases = cases_of(asked, drawn=plot is not None)
    count = sum(len(case.seeds) for case in cases)
    if count > 1 and (journal or report):
        raise BadInput(f"--journal and --report record one run, and this is {count:,}")
    for remark in remarks_on(cases):
        print(f"note: {plain(remark)}", file=sys.stderr)

    measured = _many(cases, count, cores) if count > 1 else [_one(cases[0], journal, report)]
    study = Study.of(cases, measured, asked.compare)
    runs = study.every_run()
    if as_json:
        print_json({"results": study.rows, "runs": runs} if count > 1 else runs[0])
    elif in_csv:
        sys.stdout.write(as_csv(study.rows if count > 1 else runs))
    elif count == 1:
        print(*one_run(runs[0]), sep="\n")
    else:
        for part in comparison(study):
            console().print(part, *([] if isinstance(part, str) else [""]))
    if plot:
        draw(study, plot, axis)
    # In a sweep, failed tasks are one more measurement.
    if count == 1 and runs[0]["failed"]:
        raise typer.Exit(1)


def _with_own(names: str | None) -> str | list[Any] | None:
    """The list, with each `file.py:name` in it loaded. A scenario is data, and loads no code."""
    parts = [part.strip() for part in (names or "").split(",")]
    if not any(map(is_named, parts)):
        return names
    return [Choice(p.rpartition(":")[2], load_named(p)) if is_named(p) else p for p in parts]


def _one(case: Case, journal: str | None, report: Path | None) -> Measures:
    with progress_bar("tasks", case.tasks) as update:
        progress = update if sys.stderr.isatty() else None
        measured = try_out(case.run(case.seeds[0]), journal=journal, progress=progress)
    if report:
        write_report(measured.outcome, report)
    return measured.measures


def _many(cases: list[Case], count: int, cores: int | None) -> list[Measures]:
    measured: list[Measures] = []
    with progress_bar("runs", count) as update:
        for measures in measure(cases, cores):
            measured.append(measures)
            update(len(measured))
    return measured
