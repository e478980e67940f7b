"""The hives in a folder or a database, with no team's code and no event loop."""

import contextlib
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import attrs

from hivespace.client.history import History
from hivespace.errors import BadInput, JournalError, NoSuchHive
from hivespace.journal import Place, open_catalog
from hivespace.journal.catalog import Catalog, checked_hive
from hivespace.runtime.cards import HiveInfo, info_on
from hivespace.runtime.state import STATE_NAMES, HiveState, StateName
from hivespace.text import one_of
from hivespace.values.approval import Proposal
from hivespace.values.entry import Entry
from hivespace.values.kinds import Kinds, Packed
from hivespace.values.limits import whole
from hivespace.values.upgrade import Types


class Listing:
    def __init__(
        self, catalog: Catalog, kinds: Kinds, live: Callable[[str], History | None] | None = None
    ) -> None:
        """`live` gives the hives that this process has open, which need not be read."""
        self._catalog = catalog
        self._kinds = kinds
        self._live = live

    def hives(
        self, state: str | None, prefix: str, after: str | None, limit: int | None
    ) -> list[HiveInfo]:
        if not isinstance(prefix, str) or not isinstance(after, str | None):
            raise BadInput("prefix and after are text")
        wanted = STATE_NAMES if state is None else [one_of(state, STATE_NAMES, "state")]
        found = (info for info in self._infos(prefix, after) if info.state.name in wanted)
        return list(islice(found, None if limit is None else whole(limit, "limit", 0)))

    def approvals(self) -> list[tuple[str, Entry[Proposal]]]:
        found: list[tuple[str, Entry[Any]]] = []
        for info in self._infos("", None):
            if info.state.approvals:
                with contextlib.suppress(NoSuchHive), self._history(info.name) as history:
                    found += [(info.name, self._reread(e)) for e in history.board.approvals()]
        return found

    def _reread(self, entry: Entry[Any]) -> Entry[Any]:
        """An open hive knows more classes, and a listing must not change when the hive closes."""
        return attrs.evolve(
            entry, packed=Packed(self._kinds.copy(), entry.kind, entry._packed.data)
        )

    def _infos(self, prefix: str, after: str | None) -> Iterator[HiveInfo]:
        for name, card in self._catalog.cards(prefix, after):
            if card is not None and (info := info_on(name, card)):
                yield info
                continue
            try:
                with self._history(name) as history:
                    ledger = history._ledger
                    info = HiveInfo(name, history.state, ledger.position, ledger.sealed_at / 1e6)
            except NoSuchHive:
                continue
            except JournalError as error:
                info = HiveInfo(name, HiveState("stopped", f"it cannot be read: {error}"), 0, 0)
            yield info

    @contextlib.contextmanager
    def _history(self, name: str) -> Iterator[History]:
        if self._live and (history := self._live(name)) is not None:
            yield history
            return
        with contextlib.closing(self._catalog.open(name)) as store:
            yield History(store, self._kinds.copy())


def list_hives(
    place: Place,
    *,
    state: StateName | None = None,
    prefix: str = "",
    after: str | None = None,
    limit: int | None = None,
) -> list[HiveInfo]:
    """Returns the hives in a folder or a database in order of name, served or not.

    Args:
        state: Keeps only the hives whose `HiveState` has this name.
        prefix: Keeps only the hives whose names begin with this.
        after: The last name of the page before.
        limit: The most hives to return.

    Raises:
        JournalError: if the folder or the database cannot be read.
    """
    with contextlib.closing(open_catalog(place)) as catalog:
        return Listing(catalog, Kinds(())).hives(state, prefix, after, limit)


def list_approvals(place: Place, *, types: Types = ()) -> list[tuple[str, Entry[Proposal]]]:
    """Returns each proposal that waits for a person in any of the hives, with its hive's name.

    Raises:
        JournalError: if the folder or the database cannot be read.
    """
    with contextlib.closing(open_catalog(place)) as catalog:
        return Listing(catalog, Kinds(types)).approvals()


def delete_hive(place: Place, name: str) -> bool:
    """Deletes a hive and all that it holds, even while it runs.

    It returns false if there was no such hive.

    Raises:
        JournalError: if the folder or the database cannot be written.
    """
    with contextlib.closing(open_catalog(place)) as catalog:
        return catalog.delete(checked_hive(name))
