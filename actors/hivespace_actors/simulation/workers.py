"""Classes of workers, and teams made of them."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from attrs import field, fields, frozen

from hivespace import BadInput

from .checks import chance, number, setting
from .findings import shown
from .workload import Task

MAX_WORKERS = 1_000_000
MAX_CLASSES = 100
_NAME = r"[^\W\d][\w-]{0,59}"
_TAKEN = ("registrar", "coordinator", "arrivals")

# How many of each class. A plain number of workers has the class None.
Mix = tuple[tuple[str | None, int], ...]


def _skills(value: Any) -> frozenset[str]:
    names = re.split(r"[+,]", value) if isinstance(value, str) else value
    if not isinstance(names, Iterable) or not all(isinstance(name, str) for name in names):
        raise ValueError("names, such as code+review")
    return frozenset(name.strip() for name in names) - {""}


@frozen
class WorkerClass:
    """A group of identical workers, as an order or a strategy of your own sees it.

    Attributes:
        name: The class's name. A team with no classes has a single one, named `worker`.
        count: How many such workers the team has.
        speed: A task takes its duration divided by this. The default is 1.
        price: US dollars for each hour in which a worker holds a task. The default is 0, and the
            total is the result's `cost`.
        skills: A task that names a skill goes only to a worker who has it. The default, `None`,
            stands for every skill.
        wrong_rate: The chance that a try is wrong. The default, `None`, leaves it to the run's
            setting of that name.
    """

    name: str
    count: int = field(default=1, kw_only=True)
    speed: float = setting(1.0, number(1e-3, 1e6, "a number"), "")
    price: float = setting(0.0, number(0, 1e9, "a price for an hour"), "")
    skills: frozenset[str] | None = setting(None, _skills, "")
    wrong_rate: float | None = setting(None, chance, "")

    def can(self, task: Task) -> bool:
        """Returns whether these workers have the skill that the task needs."""
        return self.skills is None or not task.skill or task.skill in self.skills


TRAITS = {each.name: each for each in fields(WorkerClass) if each.metadata}
Workers = tuple[WorkerClass, ...]


def mix(value: Any) -> Mix:
    """Checks `4`, "1 large + 3 small" or `{"large": 1, "small": 3}`."""
    pairs: list[tuple[Any, Any]] = [(None, value)]
    if isinstance(value, Mapping):
        pairs = list(value.items())
    elif isinstance(value, str):
        parts = [re.fullmatch(rf"(\d{{1,9}})\s*({_NAME})?", p.strip()) for p in value.split("+")]
        pairs = [(part[2], int(part[1])) if part else (None, None) for part in parts]
    names, counts = [name for name, _ in pairs], [count for _, count in pairs]
    if (
        not all(type(n) is not bool and isinstance(n, Integral) and int(n) >= 0 for n in counts)
        or not 1 <= sum(counts) <= MAX_WORKERS
        or len(set(names)) < len(names)
        or (None in names and len(names) > 1)
    ):
        raise ValueError(
            f"a number from 1 to {MAX_WORKERS}, a team such as '1 large + 3 small', "
            "or a list such as 1,2,4,8"
        )
    return tuple((name, int(count)) for name, count in pairs if count)


def classes_in(value: Any, place: str) -> dict[str, dict[str, Any]]:
    """Each class's traits, unchecked, from a table or from "large speed=2 price=6; small"."""
    if isinstance(value, str):
        heads = [re.split(r"[\s:]+", part.strip(), maxsplit=1) for part in value.split(";")]
        value = {name: _pairs("".join(rest)) for name, *rest in heads if name}
    if not (
        isinstance(value, Mapping)
        and 0 < len(value) <= MAX_CLASSES
        and all(isinstance(traits, Mapping) for traits in value.values())
    ):
        raise BadInput(
            f"{place} must give up to {MAX_CLASSES} classes with their traits, as in "
            f"'large speed=2 price=6; small', not {shown(value)}"
        )
    classes = {}
    for name, traits in value.items():
        if not isinstance(name, str) or not re.fullmatch(_NAME, name) or name in _TAKEN:
            raise BadInput(
                f"{place}: a class's name is one word, and none of {', '.join(_TAKEN)}; "
                f"not {shown(name)}"
            )
        classes[name] = {str(key).lower().replace("-", "_"): v for key, v in traits.items()}
        for key in classes[name].keys() - TRAITS.keys():
            raise BadInput(f"{place}: {name} has no {shown(key)}; there are {', '.join(TRAITS)}")
    return classes


def _pairs(text: str) -> dict[str, str]:
    stray, *parts = re.split(r"([\w-]+)\s*=", text[:10_000])
    pairs = {key: value.strip(" ,") for key, value in zip(parts[::2], parts[1::2], strict=True)}
    return pairs | ({stray.strip(): ""} if stray.strip() else {})


def workers_of(team: Mix, classes: Mapping[str, Mapping[str, Any]]) -> Workers:
    (first, count), *_ = team
    if first is None and len(classes) > 1:
        example = " + ".join(f"2 {name}" for name in classes)
        raise BadInput(f"say how many workers each class has, as in --workers '{example}'")
    if first is None:
        name = next(iter(classes), "worker")
        return (WorkerClass(name, count=count, **classes.get(name, {})),)
    for given, _ in team:
        if given not in classes:
            known = f"there are {', '.join(classes)}" if classes else "define it with --classes"
            raise BadInput(f"--workers: there is no class {shown(given)}; {known}")
    return tuple(WorkerClass(str(name), count=n, **classes[str(name)]) for name, n in team)


def described(workers: Workers) -> str:
    return " + ".join(f"{each.count} {each.name}" for each in workers)
