"""Where a journal is kept. Each store is one module behind the protocol in `store`."""

import os
import re

from hivespace.errors import BadInput
from hivespace.journal.store import Store

Place = str | os.PathLike[str]


def open_store(place: Place | None, *, create: bool = False) -> Store:
    """The store at a path or URL; in memory for None. Stores are imported as they are needed."""
    if place is None:
        from hivespace.journal.memory import MemoryStore

        return MemoryStore()
    if not isinstance(place, str | os.PathLike) or not os.fspath(place):
        raise BadInput(f"a journal is named by a path or a URL, not by {place!r:.80}")
    place = os.fspath(place)
    if scheme := re.match(r"([A-Za-z][\w+.-]+)://", place):
        raise BadInput(f"there is no {scheme[1]}:// store; give a file's path or postgresql://...")
    from hivespace.journal.sqlite import SqliteStore

    return SqliteStore(place, create)
