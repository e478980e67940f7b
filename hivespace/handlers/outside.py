"""Writing from outside a handler: a team's setup, a person, or a member in another process."""

from collections.abc import Callable
from typing import Any, TypeVar, Unpack

from hivespace.errors import BadInput, Conflict
from hivespace.format.changes import Change
from hivespace.handlers.draft import Draft, PostOptions
from hivespace.handlers.view import View
from hivespace.ledger.ledger import Ledger
from hivespace.values.entry import GENERAL, Entry
from hivespace.values.limits import checked_name

T = TypeVar("T")
OPERATOR = "operator"


class Outside(Draft):
    """A person sees everything. A member from another process sees what an actor would."""

    __slots__ = ()

    def __init__(self, ledger: Ledger, author: str, holds: tuple[int, ...] = ()) -> None:
        seat = ledger.seating.seats.get(author := checked_name(author, "an author"))
        if seat is not None and not seat.outside:
            raise BadInput(f"{author} is one of the team's actors; write under another name")
        super().__init__(ledger, author, seat.desk.name if seat else GENERAL, holds, not seat)

    @staticmethod
    def check(ledger: Ledger, options: PostOptions) -> dict[str, Any]:
        """The options of a post as JSON data, for a request."""
        return Draft(ledger, OPERATOR, GENERAL, (), person=True)._checked(options)

    def _reserve(self, entry: Entry[Any]) -> Entry[Any]:
        first = super()._reserve(entry)
        if first._packed != entry._packed:
            raise Conflict(
                f"the key {entry.key!r} at {entry.desk} belongs to entry {first.seq}, "
                "which has another value"
            )
        return first


class Approver(Outside):
    """The only draft that takes an `Approval`, so that each on the board is a checked answer."""

    __slots__ = ()

    def _approves(self) -> bool:
        return True


class Setup(View):
    """A setup function is given this view of a new hive's board, before the first turn."""

    __slots__ = ("_commit", "_draft", "deps")

    deps: Any
    """What was given to `open_hive` as `deps=`."""

    def __init__(
        self, ledger: Ledger, commit: Callable[[list[Change], int], None], deps: Any
    ) -> None:
        """`commit` is given each post's changes, and its size in bytes."""
        super().__init__(ledger)
        self._commit = commit
        self._draft = Outside(ledger, OPERATOR)
        self.deps = deps

    def post(self, value: T, **options: Unpack[PostOptions]) -> Entry[T]:
        """Puts a value on the board, and returns its entry.

        Raises:
            BadInput: if the value cannot be stored, or an option names something that does not
                exist.
            Conflict: if the key belongs to another value.
        """
        draft = self._draft
        entry = draft.post(value, **options)
        self._commit(draft._changes, draft._bytes)
        draft._begin()
        return entry

    def _close(self) -> None:
        self._draft._close()
