"""Small pieces of English that messages share."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from hivespace.errors import BadInput

WIDTH = 160
# Control characters, line separators, and the marks that reorder text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Returns the text on one line, with anything that a terminal would obey made visible."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def count(number: int, noun: str) -> str:
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def listing(names: Iterable[str], most: int = 30) -> str:
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return (", ".join(names[:most]) or "none") + more


def numbers(seqs: Sequence[int]) -> str:
    more = f" and {len(seqs) - 8} more" if len(seqs) > 8 else ""
    return ", ".join(f"#{seq}" for seq in seqs[:8]) + more


def one_of(name: str | None, real: Iterable[str], what: str) -> str:
    if not isinstance(name, str) or name not in real:
        raise BadInput(f"there is no {what} {name!r}; the {what}s are: {listing(real)}")
    return str.__str__(name)


def show(data: Any, width: int | None = WIDTH) -> str:
    """Data as one line of JSON. It is not yet safe for a terminal."""
    text = json.dumps(data, ensure_ascii=False)
    if width is not None and len(text) > width // 2 and type(data) is dict:
        # Where room is short, words come first and empty fields go.
        said = [item for item in data.items() if item[1] not in (None, "", [], {})]
        said.sort(key=lambda item: (item[0] != "text", type(item[1]) is not str))
        text = json.dumps(dict(said), ensure_ascii=False)
    return text if width is None or len(text) <= width else text[: width - 1] + "…"
