"""A bid for the floor."""

from typing import Any

import attrs

from hivespace.values.entry import Entry


@attrs.frozen
class Bid:
    """A bid asks for the floor.

    A `bid` function gives the `score`, and perhaps a `reason` for `hivespace why` to show. In the
    bids that a policy gets, the runtime has filled in the `actor` and the `entry`, which is `None`
    for a start.
    """

    score: float
    reason: str = ""
    actor: str = attrs.field(default="", kw_only=True)
    entry: Entry[Any] | None = attrs.field(default=None, kw_only=True)
