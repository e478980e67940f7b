"""What a run says on standard error, even when it is told to be quiet."""

from collections.abc import Mapping
from typing import Any

import anyio

from hivespace import Hive, View
from hivespace.cli.terminal import note

_LOOK, _REPEAT = 1.0, 60.0  # seconds
_LATEST = 20  # records. Reading them all would slow a busy hive, and an outage is soon repeated.


async def tell_of_outages(hive: Hive) -> None:
    """A run that waits for a service would otherwise look as if it hung."""
    seen = hive.position
    while True:
        await anyio.sleep(_LOOK)
        latest, waits = await hive.changed(seen), []
        async for record in hive.records(max(seen, latest - _LATEST)):
            backoffs = (effect for effect in record.effects if "waits for a backoff" in effect)
            waits += [f"{record.actor} {effect}" for effect in backoffs]
            if record.position >= latest:
                break
        seen = latest
        if waits:
            note(waits[-1])
            await anyio.sleep(_REPEAT)


class UnpricedTokens:
    """A budget of cost stops nothing if the model's price is not known."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._watching = any(options.get(n) is not None for n in ("max_cost", "max_total_cost"))

    def look(self, view: View) -> None:
        if self._watching and view.tokens:
            self._watching = False
            if not view.cost:
                note("tokens are being spent at no known price, which the cost budget cannot see")
