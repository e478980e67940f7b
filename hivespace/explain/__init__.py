"""Why things happened as they did, from the journal alone: for a turn, an actor or an entry."""

from typing import Any, NamedTuple


class Explanation(NamedTuple):
    lines: list[str]
    facts: dict[str, Any]  # the same, as JSON data
