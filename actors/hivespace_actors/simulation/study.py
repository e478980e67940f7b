"""Many runs, across the machine's cores, summed up in a row for each case."""

import os
import pickle
import signal
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from attrs import frozen

from hivespace import BadInput

from .cases import Case
from .intervals import mean_and_margin
from .measured import Measures, try_out

# Under this many tasks in all, starting processes takes longer than it saves.
_WORTH_PROCESSES = 4_000
_NOT_AVERAGED = ("strategy", "workers", "seed", "tasks", "reason", "digest")
# A run that gave up on tasks ended early, so these would flatter it.
_OF_FINISHED_RUNS = ("makespan", "speedup", "lower_bound")
_PAIRED = ("makespan", "tokens", "cost")


@frozen
class Study:
    """`runs` holds each case's runs, and `rows` its row. `compare` names the paired setting."""

    cases: Sequence[Case]
    runs: list[list[Measures]]
    rows: list[Measures]
    compare: str | None

    @classmethod
    def of(
        cls, cases: Sequence[Case], measured: Iterable[Measures], compare: str | None
    ) -> "Study":
        stream = iter(measured)
        runs = [list(islice(stream, len(case.seeds))) for case in cases]
        swept = cases[0].choices
        compare = compare or next((name for name in ("strategy", "order") if name in swept), None)
        baselines: dict[tuple[Any, ...], int] = {}
        rows = []
        for index, (case, own) in enumerate(zip(cases, runs, strict=True)):
            row = _means(own)
            if compare:
                others = tuple(value for name, value in case.choices.items() if name != compare)
                first = baselines.setdefault(others, index)
                row["baseline"] = cases[first].choices[compare]
                row |= _differences(own, runs[first])
            rows.append(row | {"seed": case.seeds[0]} | case.labels)
        return cls(cases, runs, _alike(rows), compare)

    def every_run(self) -> list[Measures]:
        pairs = zip(self.cases, self.runs, strict=True)
        return _alike([run | case.labels for case, own in pairs for run in own])


def _means(runs: list[Measures]) -> Measures:
    """Each measure's mean, with `_ci95` as the half-width of its interval."""
    first, finished = runs[0], [run for run in runs if not run["failed"]]
    row = {"strategy": first["strategy"], "workers": first["workers"], "repeats": len(runs)}
    row["tasks"] = first["tasks"]
    for name in first:
        if name not in _NOT_AVERAGED:
            counted = finished if name in _OF_FINISHED_RUNS else runs
            row[name], row[f"{name}_ci95"] = mean_and_margin([run[name] for run in counted])
    return row | {"failed_runs": len(runs) - len(finished)}


def _differences(runs: list[Measures], baseline: list[Measures]) -> Measures:
    """Runs on one seed share their graph and their luck, which a difference cancels."""
    pairs = [(a, b) for a, b in zip(runs, baseline, strict=True) if not a["failed"] + b["failed"]]
    row: Measures = {"pairs": len(pairs)}
    for name in _PAIRED:
        if name in runs[0] and name in baseline[0]:
            gaps = [run[name] - other[name] for run, other in pairs]
            row[f"{name}_diff"], row[f"{name}_diff_ci95"] = mean_and_margin(gaps)
    return row


def _alike(rows: list[Measures]) -> list[Measures]:
    """The rows with the same keys, since the bare queue measures less than the other strategies."""
    fullest = max(rows, key=len)
    keys = dict.fromkeys(fullest) | {key: None for row in rows for key in row}
    return [keys | row for row in rows]


def measure(cases: Sequence[Case], cores: int | None) -> Iterator[Measures]:
    """Each case on each of its seeds, in order, and the same however many processes share them."""
    runs = [(index, seed) for index, case in enumerate(cases) for seed in case.seeds]
    if cores is None:
        tasks = sum(case.tasks * len(case.seeds) for case in cases)
        cores = _all_cores() if tasks >= _WORTH_PROCESSES else 1
    if cores == 1 or len(runs) == 1:
        yield from (try_out(cases[index].run(seed)).measures for index, seed in runs)
        return
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    import cloudpickle  # type: ignore[import-untyped]

    try:
        pickled = cloudpickle.dumps(cases)
    except (pickle.PicklingError, TypeError) as error:
        raise BadInput(
            f"a rule cannot be sent to another process ({error}); use one core"
        ) from None
    # Forking would copy the locks of the progress bar's thread in whatever state they are in.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(min(cores, len(runs)), context, _adopt, (pickled,))
    try:
        yield from pool.map(_measure, runs)
    except BrokenProcessPool:
        raise BadInput(
            "a process of the sweep was killed, most likely for its memory; lower --cores. In a "
            'script, also keep the sweep under `if __name__ == "__main__":`'
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


# A workload can be large, so each process is sent it once and not with every run.
_adopted: list[Case] = []


def _adopt(cases: bytes) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # on Ctrl-C, end without a traceback
    _adopted.extend(pickle.loads(cases))


def _measure(run: tuple[int, int]) -> Measures:
    index, seed = run
    return try_out(_adopted[index].run(seed)).measures
