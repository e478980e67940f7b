"""What a run says on standard error, even when it is told to be quiet."""

from collections.abc import Mapping
from typing import Any

import anyio

from hivespace import Hive, View
from hivespace.cli.terminal import note
from hivespace.text import listing

_LOOK, _REPEAT = 1.0, 60.0  # seconds
_MOST_PARKED = 3


def note_outages(hive: Hive) -> bool:
    """A run that waits for a service would otherwise look as if it hung. True if it does wait."""
    if reasons := hive.outages():
        note(f"waiting to try again: {listing(reasons, 3)}")
    return bool(reasons)


def note_parked(hive: Hive) -> None:
    """A run that stays up has no outcome yet, in which to name what its deploy has parked."""
    parked = hive.parked()
    for one in parked[:_MOST_PARKED]:
        note(str(one))
    if len(parked) > _MOST_PARKED:
        note(f"{len(parked):,} activations are parked in all")


async def keep_noting_outages(hive: Hive) -> None:
    while True:
        await anyio.sleep(_LOOK)
        position = hive.position
        if note_outages(hive):
            await anyio.sleep(_REPEAT)
        else:
            await hive.changed(position)


class UnpricedTokens:
    """A budget of cost stops nothing if the model's price is not known."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._watching = any(options.get(n) is not None for n in ("max_cost", "max_total_cost"))

    def look(self, view: View) -> None:
        if self._watching and view.tokens:
            self._watching = False
            if not view.cost:
                note("tokens are being spent at no known price, which the cost budget cannot see")
