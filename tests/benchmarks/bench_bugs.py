"""How many runs each strategy takes to find each planted bug, as the table in docs/testing.md."""

import statistics

from hivespace.testing import explore
from tests.testing.planted import PLANTED

SEEDS, RUNS = 50, 5_000


def runs_to_failure(planted, strategy, seed=0):
    case = planted(mended=False)
    result = explore(case.team, strategy=strategy, runs=RUNS, seed=seed, **case.checks)
    return float("inf") if result.ok else result.runs


if __name__ == "__main__":
    print("| Bug | `random` | `pct` | `exhaustive` |\n|---|--:|--:|--:|")
    for planted in PLANTED:
        sampled = [
            statistics.median_high(runs_to_failure(planted, strategy, s) for s in range(SEEDS))
            for strategy in ("random", "pct")
        ]
        cells = [
            planted.__name__.replace("_", " "),
            *sampled,
            runs_to_failure(planted, "exhaustive"),
        ]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
