"""Speed-up curves above, and a Gantt chart for each strategy below."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from hivespace import BadInput

from .sweep import MAX_LANES
from .timesheet import CATEGORIES
from .trial import Measures, Trial
from .workload import MICRO

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FORMATS = (".png", ".svg", ".pdf")
# Okabe and Ito's colours, which stay apart for colour-blind readers.
_FILLS = dict(
    zip(CATEGORIES, ("#0072B2", "#D55E00", "#E69F00", "#CC79A7", "#009E73", "#E8E8E8"), strict=True)
)
_LINES = {
    "delm": ("#000000", "o"),
    "central": (_FILLS["relay_wait"], "s"),
    "rounds": (_FILLS["barrier_wait"], "^"),
    "isolated": (_FILLS["duplicated"], "D"),
}


def check_plot(path: Path) -> None:
    """Find what would stop the drawing before the sweep has taken its time."""
    if path.suffix.lower() not in _FORMATS:
        raise BadInput(f"--plot {path}: the name must end in {', '.join(_FORMATS)}")
    if not path.parent.is_dir():
        raise BadInput(f"--plot {path}: there is no folder {path.parent}")
    if find_spec("matplotlib") is None:
        raise BadInput("--plot needs matplotlib: pip install matplotlib, or the extra `plot`")


def draw(path: Path, title: str, rows: Sequence[Measures], trials: Sequence[Trial]) -> None:
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    charts = [trial for trial in trials if trial.stretches]
    heights = [min(3.0, 0.8 + 0.09 * trial.run.workers) for trial in charts]
    curves = len({row["workers"] for row in rows}) > 1 or not charts  # one point is no curve
    heights = [3.6] * curves + heights
    figure = Figure(figsize=(9, 0.8 + sum(heights)), dpi=120, layout="constrained")
    figure.suptitle(title, parse_math=False)
    below = list(figure.subplots(len(heights), height_ratios=heights, squeeze=False).flat)
    if curves:
        _speedup(below.pop(0), rows)
    # Isolated agents take so much longer that a scale shared with them would crush the others.
    shared = max(
        (t.measures["makespan"] for t in charts if t.run.strategy != "isolated"), default=0
    )
    for axes, trial in zip(below, charts, strict=True):
        _gantt(axes, trial, max(shared, trial.measures["makespan"]) or 1)
    if below:
        below[-1].set_xlabel("simulated seconds")
        key = [Patch(color=fill, label=name.replace("_", " ")) for name, fill in _FILLS.items()]
        figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    try:
        figure.savefig(path)
    except OSError as error:
        raise BadInput(f"--plot {path}: cannot write it: {error.strerror}") from None


def _speedup(axes: "Axes", rows: Sequence[Measures]) -> None:
    counts = sorted({row["workers"] for row in rows})
    strategies = list(dict.fromkeys(row["strategy"] for row in rows))
    # Side by side, or the last strategy's intervals would hide the others'.
    apart = (counts[-1] / counts[0]) ** 0.012
    for place, strategy in enumerate(strategies):
        own = sorted((r for r in rows if r["strategy"] == strategy), key=lambda r: r["workers"])
        colour, marker = _LINES[strategy]
        axes.errorbar(
            [count * apart ** (place - (len(strategies) - 1) / 2) for count in counts],
            [row["speedup"] for row in own],
            [row["speedup_ci95"] or 0 for row in own],
            color=colour,
            marker=marker,
            markerfacecolor="none",
            capsize=3,
            label=strategy,
        )
    ceiling = rows[0]["total_work"] / (rows[0]["critical_path"] or 1)
    bound = [min(count, ceiling) for count in counts]
    axes.plot(counts, bound, ":", color="grey", marker="_", label="ideal")
    axes.set_xscale("log", base=2)
    axes.set_xticks(ticks := counts[:: len(counts) // 16 + 1], [f"{count:,}" for count in ticks])
    axes.minorticks_off()
    axes.set(xlabel="workers", ylabel="speed-up", ylim=(0, None))
    axes.grid(alpha=0.25)
    axes.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(_LINES) + 1)
    axes.spines[["top", "right"]].set_visible(False)


def _gantt(axes: "Axes", trial: Trial, longest: float) -> None:
    from matplotlib.collections import PolyCollection

    strategy, workers, seed = trial.run
    lanes = min(workers, MAX_LANES)
    # Idle time is the background, which also covers the workers that never had a task.
    bars = [(lane, 0, trial.measures["makespan"] * MICRO, "idle") for lane in range(lanes)]
    bars += [s for s in trial.stretches if s.lane < lanes and s.category != "idle"]
    shapes = [
        [(x / MICRO, lane + y) for x, y in ((start, 0.6), (end, 0.6), (end, 1.4), (start, 1.4))]
        for lane, start, end, _ in bars
    ]
    axes.add_collection(
        PolyCollection(
            shapes,
            facecolors=[_FILLS[bar[3]] for bar in bars],
            edgecolors="white",
            # An outline tells one task from the next, but would swallow a short stretch.
            linewidths=[0.4 * (end - start > longest * MICRO / 150) for _, start, end, _ in bars],
        )
    )
    shown = f", the first {lanes} shown" if lanes < workers else ""
    axes.set_title(
        f"{strategy}: {trial.measures['makespan']:,.6g} s "
        f"(team of {workers:,}{shown}, seed {seed})",
        loc="left",
        fontsize="medium",
    )
    axes.set(xlim=(0, longest), ylim=(lanes + 0.5, 0.5), yticks=sorted({1, lanes}), ylabel="worker")
    axes.spines[["top", "right"]].set_visible(False)
