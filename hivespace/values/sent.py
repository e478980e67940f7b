"""Data that somebody outside sends for a class: all of it must arrive, or the sender is told.

Stored data is read more kindly, since its class may have lost a field after it was written.
"""

import re
from collections.abc import Callable
from typing import Any

from hivespace.errors import BadInput
from hivespace.values.canonical import encode
from hivespace.values.context import Unfit

_EXACT = 2**53
_PROBE = "a-value-that-nobody-sent"
_MOST_NAMES = 32  # each costs a reading of the whole


def check_arrived(sent: Any, kept: Any, keep: Callable[[Any], Any]) -> None:
    """Raise `Unfit` if `kept`, the data that `keep` made of `sent`, lacks some of it.

    A name may be absent because it is an alias. So it is lost only if another value under that
    name changes nothing, apart from defaults that differ each time.
    """
    absent: dict[str, None] = {}
    _probed(sent, kept, None, absent)
    for name in list(absent)[:_MOST_NAMES]:
        try:
            other = keep(_probed(sent, kept, name, {}))
        except BadInput:
            continue
        if other == kept or (_PROBE not in encode(other) and keep(sent) != kept):
            raise Unfit(f"the field {name!r:.80} would be lost, as the class lacks it")


def refusal(unfit: Unfit, kind: str, data: Any) -> BadInput:
    """The sender cannot change the class, and nothing has been stored."""
    why = re.sub(r"the stored (?=field|data)", "the ", str(unfit)).replace("the stored ", "")
    remedy = unfit.remedy or "Send only the class's fields, each of its own type"
    return BadInput(f"{encode(data):.200} does not fit the class {kind}: {why}. {remedy}")


def _probed(sent: Any, kept: Any, name: str | None, absent: dict[str, None]) -> Any:
    """`sent`, with the probe under `name` wherever `kept` lacks it. All such go in `absent`."""
    if type(sent) is type(kept) is dict:
        absent.update((key, None) for key in sent if key not in kept)
        inner = {key: _probed(sent[key], kept[key], name, absent) for key in sent if key in kept}
        return sent | inner | ({name: _PROBE} if name in sent and name not in kept else {})
    if type(sent) is type(kept) is list and len(sent) == len(kept):
        return [_probed(one, other, name, absent) for one, other in zip(sent, kept, strict=True)]
    if type(sent) is float and type(kept) in (int, str) and abs(sent) >= _EXACT:
        raise Unfit(f"{sent} may have been rounded", "Send it as a string, in quotes")
    return sent
