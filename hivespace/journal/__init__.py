"""Where a journal is kept. Each store is one module behind the protocol in `store`."""

import os
import re

from hivespace.errors import BadInput
from hivespace.journal.store import Store

Place = str | os.PathLike[str]
_MEANT_AS_URL = re.compile(r"postgres(ql)?:|:/.*:.*@|(^|\s)(password|dbname)\s*=", re.IGNORECASE)


def open_store(place: Place | None, *, create: bool = False) -> Store:
    """The store at a path or URL; in memory for None. Stores are imported as they are needed."""
    if place is None:
        from hivespace.journal.memory import MemoryStore

        return MemoryStore()
    if not isinstance(place, str | os.PathLike) or not os.fspath(place):
        raise BadInput(f"a journal is named by a path or a URL, not by {_described(place)}")
    place = os.fspath(place)
    if re.match(r"postgres(ql)?://", place, re.IGNORECASE):
        try:
            from hivespace.journal.postgres import PostgresStore
        except ImportError as error:
            raise BadInput(
                f"a postgresql:// journal needs hivespace's `postgres` extra: {error}"
            ) from None
        return PostgresStore(place, create)
    if scheme := re.match(r"([A-Za-z][\w+.-]+)://", place):
        raise BadInput(f"there is no {scheme[1]}:// store; give a file's path or postgresql://...")
    if _MEANT_AS_URL.search(place):  # as a file's name it would be repeated, password and all
        raise BadInput("the journal looks like a database's address; write it as postgresql://...")
    from hivespace.journal.sqlite import SqliteStore

    return SqliteStore(place, create)


def _described(place: object) -> str:
    return "empty text" if isinstance(place, str) else f"a value of type {type(place).__name__}"
