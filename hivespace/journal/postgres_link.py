"""A connection to PostgreSQL that is made when it is needed, and made again when it is lost.

Each statement is its own transaction, so the server never holds a lock while it waits for us. A
statement whose answer was lost is sent again, so each must be safe to repeat.
"""

import contextlib
import logging
import os
import threading
import time
import weakref
from collections.abc import Mapping
from typing import Any

import psycopg

from hivespace.errors import JournalError
from hivespace.journal.postgres_url import Address

_LONGEST_NAP = 0.2
# A host that vanishes sends no reset. With these, each end gives the other up in about 20 seconds.
_DEFAULTS = {
    "connect_timeout": "10",
    "keepalives_idle": "5",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "20000",
}
_SESSION = """
    SET tcp_keepalives_idle = 5;
    SET tcp_keepalives_interval = 5;
    SET tcp_keepalives_count = 3;
    SET tcp_user_timeout = 20000;
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off';
"""

_log = logging.getLogger("hivespace")
_links: "weakref.WeakSet[Link]" = weakref.WeakSet()


class Link:
    def __init__(self, address: Address, client: str, prelude: str = "") -> None:
        """`client` is the name that the server lists it by. `prelude` opens each connection."""
        self.address = address
        self.client = client
        self.connections = 0
        self._prelude = prelude
        self._db: psycopg.Connection[Any] | None = None
        self._mutex = threading.Lock()
        _links.add(self)

    def run(
        self, statement: str, values: Mapping[str, Any] | None = None, *, patient: bool = True
    ) -> list[Any]:
        """The statement's rows. If `patient`, it rides out an outage."""
        name, patience = self.address.name, self.address.patience if patient else 0
        lost_at, nap = None, 0.005
        with self._mutex:
            while True:
                try:
                    cursor = self._connected().execute(statement, values, binary=True)
                    return cursor.fetchall() if cursor.rownumber is not None else []
                except psycopg.Error as error:
                    cause = " ".join(str(error.diag.message_primary or error).split())
                if self._db is not None and not self._db.closed:
                    raise JournalError(f"{name} cannot be used: {cause}")
                self._drop()
                if not patience:
                    raise JournalError(f"{name} cannot be reached: {cause}")
                if lost_at is None:
                    lost_at = time.monotonic()
                    _log.warning("lost the connection to %s; trying again for %g s", name, patience)
                elif time.monotonic() - lost_at > patience:
                    raise JournalError(
                        f"{name} has been out of reach for {patience:g} s. What it holds is "
                        f"intact; resume when it is back. The last error: {cause}"
                    )
                time.sleep(nap := min(2 * nap, _LONGEST_NAP))

    def listen(self) -> int | None:
        """Discard the notifications so far, and give the socket that the next will come on."""
        with self._mutex:
            for _ in range(2):  # the first try may only find out that the connection is gone
                try:
                    db = self._connected()
                    for _notification in db.notifies(timeout=0):
                        pass
                    return db.fileno()
                except psycopg.Error:
                    self._drop()
        return None

    def close(self) -> None:
        with self._mutex:
            self._drop()

    def _connected(self) -> "psycopg.Connection[Any]":
        if self._db is None:
            parameters: dict[str, Any] = _DEFAULTS | self.address.parameters
            parameters |= {"application_name": self.client, "client_encoding": "utf8"}
            db = psycopg.connect(autocommit=True, **parameters)
            try:
                db.execute(_SESSION + self._prelude)
            except BaseException:
                db.close()
                raise
            self._db = db
            self.connections += 1
        return self._db

    def _drop(self) -> None:
        db, self._db = self._db, None
        if db is not None:
            db.close()


def _disown() -> None:
    """A forked child that kept our sockets open would make a dead writer look alive."""
    for link in _links:
        link._mutex = threading.Lock()
        if link._db is not None:
            with contextlib.suppress(psycopg.Error, OSError), open(os.devnull) as nothing:
                os.dup2(nothing.fileno(), link._db.fileno())
            link._drop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
