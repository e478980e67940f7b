"""Checks on a policy's settings, so that a mistake is named where it was made."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs

from hivespace import BadInput, Pattern, match

Validator = Callable[[Any, "attrs.Attribute[Any]", Any], None]


def whole(least: int, *, optional: bool = False) -> Validator:
    def check(owner: Any, field: "attrs.Attribute[Any]", value: Any) -> None:
        if not (type(value) is int and value >= least) and not (optional and value is None):
            raise BadInput(
                f"{type(owner).__name__}'s {field.name} must be a whole number from {least}, "
                f"not {value!r:.80}"
            )

    return check


def switch(owner: Any, field: "attrs.Attribute[Any]", value: Any) -> None:
    if type(value) is not bool:
        raise BadInput(
            f"{type(owner).__name__}'s {field.name} must be True or False, not {value!r:.80}"
        )


def roster(members: Iterable[str] | None) -> tuple[str, ...] | None:
    if members is None:
        return None
    names = () if isinstance(members, str) or not isinstance(members, Iterable) else tuple(members)
    if not names or not all(isinstance(n, str) for n in names) or len(set(names)) < len(names):
        raise BadInput(f"members must list actors' names, each once, not {members!r:.80}")
    return names


def pattern(like: Any) -> Pattern[Any] | None:
    return None if like is None else match(like)


def instance(cls: type) -> Validator:
    def check(owner: Any, field: "attrs.Attribute[Any]", value: Any) -> None:
        if value is not None and not isinstance(value, cls):
            raise BadInput(
                f"{type(owner).__name__}'s {field.name} must be a {cls.__name__} or None, "
                f"not {value!r:.80}"
            )

    return check


def affinity_table(table: Mapping[str, Mapping[str, int]]) -> dict[str, dict[str, int]]:
    if not isinstance(table, Mapping) or not all(
        isinstance(row, Mapping) and all(type(n) is int and n >= 0 for n in row.values())
        for row in table.values()
    ):
        raise BadInput(
            "affinities must give whole numbers from 0 by member and topic, such as "
            f"{{'dba': {{'postgres': 90}}}}, not {table!r:.80}"
        )
    return {member: dict(row) for member, row in table.items()}
