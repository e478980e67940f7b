"""What a policy's grant can hide from an activation."""

from collections.abc import Iterable
from typing import Any

import attrs

from hivespace.format.settings import Terms
from hivespace.values.entry import Entry
from hivespace.values.limits import checked_name, whole


def _number(entry: Entry[Any] | int) -> int:
    return entry.seq if isinstance(entry, Entry) else whole(entry, "Hide's `after`", 0)


def _names(names: Iterable[str] | None) -> tuple[str, ...] | None:
    if names is None:
        return None
    return tuple(
        checked_name(n, "an author") for n in ([names] if isinstance(names, str) else names)
    )


@attrs.frozen
class Hide:
    """Hides from an activation the entries later than `after` that other actors posted.

    With `authors`, it hides only the entries of those authors.
    """

    after: int = attrs.field(converter=_number)
    authors: tuple[str, ...] | None = attrs.field(default=None, converter=_names)


def hidden_by(terms: Terms | None) -> Hide | None:
    return Hide(*terms["hide"]) if terms and "hide" in terms else None
