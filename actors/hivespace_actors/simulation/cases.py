"""A scenario multiplied out: one case for each combination of its settings' values."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import Any

from attrs import asdict, fields_dict, frozen

from hivespace import BadInput

from .generators import generate
from .reading.files import read_workload
from .reading.options import Options
from .scenario import Scenario
from .settings import BARE, SETTINGS, Choice, Costs, Run, Shape, flag_of
from .strategies import check_size
from .workers import TRAITS, Workers, described, mix, workers_of
from .workload import Workload

_COSTS = tuple(fields_dict(Costs))


@frozen(eq=False, kw_only=True)
class Case:
    """One row of a sweep.

    choices  by the name of each swept setting, its value here as a plain number or text
    labels   the settings that its row and its runs carry
    """

    source: Workload | Shape
    strategy: Choice
    order: Choice
    team: Workers
    costs: Costs
    seeds: range
    choices: dict[str, Any]
    labels: dict[str, Any]

    @property
    def workers(self) -> int:
        return sum(each.count for each in self.team)

    @property
    def tasks(self) -> int:
        return self.source.tasks if isinstance(self.source, Shape) else len(self.source.tasks)

    def run(self, seed: int) -> Run:
        source = self.source
        return Run(
            workload=_generated(source, seed) if isinstance(source, Shape) else source,
            strategy=self.strategy,
            order=self.order,
            team=self.team,
            costs=self.costs,
            seed=seed,
        )


@lru_cache(maxsize=1)
def _generated(shape: Shape, seed: int) -> Workload:
    named = asdict(shape)
    return generate(named.pop("generate"), **named, seed=seed)


def cases_of(scenario: Scenario, *, drawn: bool) -> list[Case]:
    """Reads the files, and refuses what cannot run before anything has."""
    values, swept = scenario.values, scenario.swept
    # The bare queue has no costs and makes no errors.
    costly = any(name.rpartition(".")[2] in _COSTS for name in values) or "generate" in values
    strategy = Choice("delm" if costly or drawn else BARE)
    files: dict[str, Workload] = {}
    cases = []
    for combination in product(*values.values()):
        given = dict(zip(values, combination, strict=True))
        source = scenario.workload or _source(given, files)
        if isinstance(source, Workload) and not source.tasks:
            raise BadInput(f"{source.name}: it has only summaries, and no task to simulate")
        given = {"strategy": strategy, **_defaults(source), **given}
        classes = {
            name: {t: given[f"{name}.{t}"] for t in TRAITS if f"{name}.{t}" in given}
            for name in scenario.classes
        }
        team = workers_of(given["workers"], classes)
        shown = {name: _plain(value) for name, value in given.items()}
        shown["workers"] = described(team) if given["workers"][0][0] else team[0].count
        costs = Costs(**{name: given[name] for name in _COSTS if name in given})
        labels = {
            "order": shown["order"],
            **({"team": described(team)} if classes else {}),
            **{name: value for name, value in shown.items() if "." in name},
            **(asdict(source) if isinstance(source, Shape) else {}),
            **asdict(costs),
            **{name: shown[name] for name in swept if name not in ("workers", "seed")},
        }
        case = Case(
            source=source,
            strategy=given["strategy"],
            order=given["order"],
            team=team,
            costs=costs,
            seeds=range(given["seed"], given["seed"] + given["repeats"]),
            choices={name: shown[name] for name in swept},
            labels=labels,
        )
        check_size(case.strategy.built_in, case.workers, case.tasks)
        cases.append(case)
    return cases


def _source(given: dict[str, Any], files: dict[str, Workload]) -> Workload | Shape:
    if "generate" in given:
        return Shape(**{name: given[name] for name in fields_dict(Shape) if name in given})
    options = Options(**{name: given[name] for name in fields_dict(Options) if name in given})
    key = repr((given["file"], options))
    if key not in files:
        files[key] = read_workload(given["file"], options)
    return files[key]


def _defaults(source: Workload | Shape) -> dict[str, Any]:
    defaults = {"order": Choice("file"), "workers": mix(4), "repeats": 1, "seed": 0}
    if isinstance(source, Workload) and source.recorded:
        # Unless told otherwise, do as the real run did.
        defaults["workers"] = mix(source.recorded[1])
        if any(task.priority != source.tasks[0].priority for task in source.tasks):
            defaults["order"] = Choice("priority")
    return defaults


def _plain(value: Any) -> Any:
    if isinstance(value, frozenset):
        return "+".join(sorted(value))
    if isinstance(value, str) and "://" in value:
        return value.rpartition("/")[2].partition("?")[0]  # a journal's URL may hold a password
    return value.name if isinstance(value, Choice) else str(value) if type(value) is dict else value


def remarks_on(cases: Sequence[Case]) -> list[str]:
    """What was assumed in reading, and settings that will not make the difference meant."""
    workloads = {id(case.source): case.source for case in cases}.values()
    notes = [note for each in workloads if isinstance(each, Workload) for note in each.notes]
    return list(dict.fromkeys([*notes, *_about_tasks(cases[0]), *_about_costs(cases)]))


def _about_tasks(case: Case) -> Iterator[str]:
    tasks, lease = case.run(case.seeds[0]).workload.tasks, case.costs.lease
    longest = max(task.duration for task in tasks) / max(each.speed for each in case.team)
    if lease and longest > lease:
        yield f"a task longer than --lease never finishes, and the longest takes {longest:g} s"
    if case.order.built_in == "priority" and len({task.priority for task in tasks}) == 1:
        yield "--order priority has no effect, since all tasks have the same one"


def _about_costs(cases: Sequence[Case]) -> Iterator[str]:
    def changed(name: str) -> bool:
        return any(getattr(case.costs, name) != SETTINGS[name].default for case in cases)

    strategies = {case.strategy.built_in for case in cases}
    errs = changed("wrong_rate") or any(each.wrong_rate for case in cases for each in case.team)
    if BARE in strategies and (errs or any(map(changed, _COSTS))):
        yield f"under --strategy {BARE} there are no costs, errors or noise"
    verifies = not strategies.isdisjoint(("delm", None)) or changed("verify_all")
    for names, matters, needs in (
        ("coordinator_cost coordinator_tokens", "central" in strategies, "--strategy central"),
        ("verify_cost verify_accuracy false_rejects verify_tokens", verifies, "--verify-all"),
        ("verify_accuracy", errs, "--wrong-rate"),
        ("dead_ends dead_end_cost", changed("dead_end_rate"), "--dead-end-rate"),
    ):
        for name in () if matters or strategies == {BARE} else names.split():
            if changed(name):
                yield f"{flag_of(name)} has no effect without {needs}"
