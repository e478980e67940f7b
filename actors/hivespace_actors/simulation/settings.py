"""The settings of a run. Each has one name: as a flag, as a key in TOML and as a keyword."""

import os
from typing import Any

from attrs import field, fields, frozen

from .checks import chance, number, one_of, seconds, setting, switch, whole
from .generators import SHAPES
from .orders import ORDERS
from .reading.options import Options
from .workers import WorkerClass, Workers, mix
from .workload import MAX_SECONDS, MAX_TASKS, Workload

STRATEGIES = ("delm", "central", "rounds", "isolated")
BARE = "queue"
MAX_RUNS = 100_000


@frozen
class Choice:
    """A strategy or an order: a built-in one, or the user's `own` under the name that it has."""

    name: str
    own: Any = field(default=None, hash=False)

    @property
    def built_in(self) -> str | None:
        return None if self.own else self.name


def _own(value: Any) -> Choice:
    name = getattr(value, "__name__", type(value).__name__)
    if isinstance(value, Choice):
        name, value = value.name, value.own
    if not (callable(value) or hasattr(value, "decide")):
        raise ValueError("a function")
    return Choice(name, value() if isinstance(value, type) and hasattr(value, "decide") else value)


def _strategy(value: Any) -> Choice:
    if isinstance(value, Choice) or callable(value) or hasattr(value, "decide"):
        return _own(value)
    if not isinstance(value, str) or value.lower() not in (*STRATEGIES, BARE):
        raise ValueError(f"all, or some of {', '.join(STRATEGIES)}, {BARE} and your own")
    return Choice(value.lower())


def _order(value: Any) -> Choice:
    if isinstance(value, Choice) or callable(value):
        return _own(value)
    return Choice(one_of(ORDERS)(value.replace("_", "-") if isinstance(value, str) else value))


def _path(value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise ValueError("a path in quotes")
    return os.fsdecode(value)


def _rate(value: Any) -> float:
    rate: float = number(0, 1e6, "0, or tasks a second")(value)
    return rate and number(1e-5, 1e6, "0, or tasks a second")(rate)


def _lease(value: Any) -> float | None:
    return None if value in (None, "none") else number(1e-6, MAX_SECONDS, "seconds")(value)


@frozen(kw_only=True)
class Costs:
    """How the simulated agents behave. At the defaults nothing fails and only tasks take time."""

    coordinator_cost: float = setting(0.0, seconds, "Seconds of coordinating a task, in central.")
    verify_cost: float = setting(0.0, seconds, "Seconds to check a result.")
    verify_accuracy: float = setting(1.0, chance, "Chance that a wrong result is rejected.")
    false_rejects: float = setting(0.0, chance, "Chance that a right result is rejected.")
    verify_all: bool = setting(False, switch, "Check under every strategy, not only delm.")
    retries: int = setting(2, whole(0, 1_000), "Further tries after rejections.")
    wrong_rate: float = setting(0.0, chance, "Chance that a result is wrong.")
    crash_rate: float = setting(0.0, chance, "Chance that a try crashes.")
    lease: float | None = setting(None, _lease, "Seconds until a silent worker loses its task.")
    max_attempts: int = setting(3, whole(1, 1_000), "Crashes and lost leases that fail a task.")
    noise: float = setting(
        0.0,
        number(0, 10, "a coefficient of variation"),
        "A duration's standard deviation over its mean.",
    )
    dead_ends: int = setting(5, whole(1), "How many different dead ends there are.")
    dead_end_rate: float = setting(0.0, chance, "Chance that a task leads into a dead end.")
    dead_end_cost: float = setting(60.0, seconds, "Seconds lost in a dead end.")
    task_tokens: int = setting(2_000, whole(0), "Tokens for each try.")
    gist_tokens: int = setting(100, whole(1), "Tokens for each note read.")
    verify_tokens: int = setting(500, whole(0), "Tokens for each check.")
    coordinator_tokens: int = setting(500, whole(0), "Tokens that coordinating a task spends.")
    context_budget: int = setting(8_000, whole(0), "The most tokens of notes that a try reads.")


@frozen(kw_only=True)
class Shape:
    """A workload to generate."""

    generate: str | None = setting(
        None, one_of(SHAPES), "Tasks in a shape: independent, chains, fan, layered or spawning."
    )
    tasks: int = setting(200, whole(1, MAX_TASKS), "How many tasks to generate.")
    width: int = setting(8, whole(1, MAX_TASKS), "Generated chains, tasks in a layer, or fan-out.")
    duration: float = setting(
        60.0, seconds, "Seconds for a file's tasks that have none; or the generated mean."
    )
    arrival_rate: float = setting(0.0, _rate, "Generated tasks a second; 0 for all at once.")


@frozen(kw_only=True)
class _Others:
    """Declared for their checks and their help. Their defaults depend on the other settings."""

    strategy: str | None = setting(
        None, _strategy, "queue, delm, central, rounds, isolated, all, or file.py:name."
    )
    order: str | None = setting(
        None, _order, "file, critical-path, longest, priority, random, or file.py:name."
    )
    workers: str | None = setting(None, mix, "A number (4 by default), or '1 large + 3 small'.")
    repeats: int = setting(1, whole(1, MAX_RUNS), "Runs of each combination, on successive seeds.")
    seed: int = setting(0, whole(-(2**63), 2**63 - 1), "The first seed.")
    file: str | None = setting(None, _path, "The tasks.")


SETTINGS = {each.name: each for kind in (_Others, Options, Shape, Costs) for each in fields(kind)}


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


@frozen(kw_only=True)
class Run:
    """All that one run depends on."""

    workload: Workload
    strategy: Choice
    order: Choice
    team: Workers
    costs: Costs
    seed: int

    @property
    def workers(self) -> int:
        return sum(each.count for each in self.team)

    @property
    def has_classes(self) -> bool:
        return self.team != (WorkerClass("worker", count=self.workers),)
