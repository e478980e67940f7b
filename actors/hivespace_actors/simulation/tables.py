"""Results as text: tables for people, CSV for spreadsheets."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.table import Table

from .timesheet import CATEGORIES
from .trial import Measures


def as_csv(rows: Sequence[Measures]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def one_run(run: Measures) -> Iterator[str]:
    failed = f", {run['failed']:,} failed" if run["failed"] else ""
    lines = {
        "tasks": f"{run['completed']:,} of {run['tasks']:,} completed{failed}",
        "workers": f"{run['workers']:,}",
        "makespan": _seconds(run["makespan"]),
        "total work": _seconds(run["total_work"]),
        "critical path": _seconds(run["critical_path"]),
        "utilization": f"{run['utilization']:.1%}",
        "speed-up": f"{run['speedup']:,.2f}",
    }
    if "useful" in run:
        lines = {"strategy": run["strategy"], **lines}
        lines["agent time"] = _seconds(run["workers"] * run["makespan"])
        for name in CATEGORIES:
            lines[f"  {name.replace('_', ' ')}"] = f"{_seconds(run[name])} ({_share(run, name)})"
        lines["mean wait"] = _seconds(run["mean_wait"])
        lines["tokens"] = f"{run['tokens']:,}"
        lines["peak context"] = f"{run['peak_context']:,} tokens"
        lines["wrong results"] = f"{run['wrong_admitted']:,} admitted, {run['spoiled']:,} spoiled"
    lines["digest"] = run["digest"]
    for label, text in lines.items():
        yield f"{label:<15} {text}"


def comparison(rows: Sequence[Measures]) -> Iterator[Table]:
    """Narrow tables, so that each fits in 80 columns."""
    yield _table(
        rows,
        ["makespan, s", "speed-up", "utilization", "failed"],
        (
            [
                _estimate(row, "makespan", 1 if row["makespan"] >= 10 else 3),
                _estimate(row, "speedup", 2),
                f"{row['utilization']:.0%}",
                _count(row, "failed"),
            ]
            for row in rows
        ),
    )
    if "useful" not in rows[0]:
        return
    yield _table(
        rows,
        [name.removesuffix("_wait") for name in CATEGORIES],
        ([_share(row, name) for name in CATEGORIES] for row in rows),
    )
    yield _table(
        rows,
        ["tokens", "peak context", "wrong", "spoiled"],
        (
            [
                _estimate(row, "tokens", 0),
                f"{row['peak_context']:,.0f}",
                _count(row, "wrong_admitted"),
                _count(row, "spoiled"),
            ]
            for row in rows
        ),
    )


def _table(rows: Sequence[Measures], headings: list[str], cells: Iterable[list[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("strategy", overflow="fold")
    for heading in ("workers", *headings):
        table.add_column(heading, justify="right", overflow="fold")
    for row, shown in zip(rows, cells, strict=True):
        table.add_row(row["strategy"], f"{row['workers']:,}", *shown)
    return table


def _estimate(row: Measures, name: str, places: int) -> str:
    margin = row[f"{name}_ci95"]
    return f"{row[name]:,.{places}f}" + ("" if margin is None else f" ± {margin:,.{places}f}")


def _count(row: Measures, name: str) -> str:
    return _estimate(row, name, int(row["repeats"] > 1)) if row[name] else "0"


def _share(row: Measures, name: str) -> str:
    whole = row["workers"] * row["makespan"]
    return f"{row[name] / whole if whole else 0:.1%}"


def _seconds(seconds: float) -> str:
    return f"{seconds:,.{3 if seconds >= 1 else 6}f}".rstrip("0").rstrip(".") + " s"
