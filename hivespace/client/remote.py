"""Writing to a hive from another process, whether it is running or not."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any, TypeVar, Unpack

from hivespace.client.following import Following
from hivespace.client.member import Member
from hivespace.client.requester import Requester
from hivespace.handlers.draft import PostOptions
from hivespace.handlers.outside import OPERATOR
from hivespace.handlers.view import Ref, seq_of
from hivespace.journal import Place, open_store
from hivespace.journal.waiting import doze
from hivespace.runtime.inquiry import kind_expected
from hivespace.runtime.updates import Update, late, seconds_allowed
from hivespace.values.approval import Approval
from hivespace.values.entry import GENERAL, Entry
from hivespace.values.kinds import Kinds
from hivespace.values.limits import finite
from hivespace.values.upgrade import Types

T = TypeVar("T")


class Remote(Requester):
    """A remote writes to a hive from another process. `connect` makes one, for any thread to use.

    A method returns once its request is in the journal.

    Raises:
        BadInput: where the `Hive` method of the same name does.
        Conflict: where the `Hive` method of the same name does.
        JournalError: from any method that writes, if the hive's writer does not answer in time.
    """

    def post(self, value: T, *, author: str = OPERATOR, **options: Unpack[PostOptions]) -> Entry[T]:
        """Puts a value on the board, as `Hive.post` does.

        If you lack the value's class, post `Raw(kind, data)`.
        """
        seq = self._ask(["post", author, self._value(value), self._options(options)])
        return self._entry(seq)

    def ask(
        self,
        value: Any,
        *,
        expect: type | str | None = None,
        timeout: float | None = None,
        author: str = OPERATOR,
        **options: Unpack[PostOptions],
    ) -> Entry[Any]:
        """Posts a value and returns the team's answer, as `Hive.ask` does.

        If no team is running, it waits for one.

        Raises:
            Refused: if there is no answer, or `timeout` passed first.
        """
        kind, seconds = kind_expected(self._ledger, expect), seconds_allowed(timeout)
        question = self.post(value, author=author, **options)
        *_, last = self._updates(question.seq, kind, seconds, streaming=False)
        assert last.entry is not None
        return last.entry

    def ask_stream(
        self,
        value: Any,
        *,
        expect: type | str | None = None,
        timeout: float | None = None,
        author: str = OPERATOR,
        **options: Unpack[PostOptions],
    ) -> Iterator[Update]:
        """Asks as `ask` does, and yields an `Update` for each thing that happens on the way.

        Raises:
            Refused: from the loop, if there is no answer.
        """
        kind, seconds = kind_expected(self._ledger, expect), seconds_allowed(timeout)
        return self._updates(self.post(value, author=author, **options).seq, kind, seconds)

    def follow(
        self, entry: Ref, *, expect: type | str | None = None, timeout: float | None = None
    ) -> Iterator[Update]:
        """Streams as `ask_stream` does, for a question that is on the board already.

        Raises:
            Refused: from the loop, if there is no answer.
        """
        self.refresh()
        return self._updates(seq_of(entry), expect, seconds_allowed(timeout))

    def _updates(
        self, seq: int, expect: type | str | None, seconds: float, streaming: bool = True
    ) -> Iterator[Update]:
        deadline = time.monotonic() + seconds
        with contextlib.closing(Following(self, seq, expect, streaming)) as following:
            yield Update("asked", following.question)
            while True:
                signal = self._store.signal()
                following.look(self._catch_up())
                while update := following.take():
                    yield update
                    if update.kind == "answer":
                        return
                if (left := deadline - time.monotonic()) <= 0:
                    raise late(following.question, seconds)
                doze([signal, following.signal], min(left, self._store.poll, following.patience))

    def approve(
        self, action: Ref, answer: Approval | bool = True, *, by: str = OPERATOR
    ) -> Entry[Approval]:
        """Answers one of `board.approvals()`, as `Hive.approve` does."""
        value = self._value(Approval(answer) if isinstance(answer, bool) else answer)
        seq = self._ask(["approve", by, seq_of(action), value])
        return self._entry(seq)

    def cancel(self, entry: Ref, *, reason: str = "", by: str = OPERATOR) -> bool:
        """Withdraws an entry and its dependants, as `Hive.cancel` does."""
        return bool(self._operate("cancel", by, seq_of(entry), reason))

    def retry(self, *entries: Ref, failed: bool = False, by: str = OPERATOR) -> list[int]:
        """Gives failed or cancelled entries fresh attempts, as `Hive.retry` does."""
        return list(self._operate("retry", by, list(map(seq_of, entries)), failed))

    def prioritize(self, entry: Ref, priority: float, *, by: str = OPERATOR) -> bool:
        """Changes an entry's priority, as `Hive.prioritize` does."""
        return bool(self._operate("prioritize", by, seq_of(entry), finite(priority, "a priority")))

    def pause(self, actor: str, *, by: str = OPERATOR) -> bool:
        """Gives an actor no new activations, as `Hive.pause` does."""
        return bool(self._operate("pause", by, actor))

    def unpause(self, actor: str, *, by: str = OPERATOR) -> bool:
        """Lets a paused actor have activations again, as `Hive.unpause` does."""
        return bool(self._operate("unpause", by, actor))

    def restart(self, activation: int, *, repeat_work: bool = False, by: str = OPERATOR) -> bool:
        """Starts one activation afresh, as `Hive.restart` does."""
        return bool(self._operate("restart", by, activation, repeat_work))

    def _operate(self, verb: str, *arguments: Any) -> Any:
        return self._ask([verb, *arguments])

    def join(self, name: str, *, desk: str = GENERAL, max_attempts: int = 3) -> Member:
        """Takes a seat at a desk as an agent, and returns a `Member` that can claim and refer.

        Raises:
            BadInput: if there is no such desk, or the name is one of the team's actors.
        """
        self._ask(["join", name, desk, max_attempts])
        return Member(self, name)


def connect(journal: Place, *, types: Types = (), timeout: float = 60) -> Remote:
    """Reaches a hive from another process, through its journal, whether or not it is running.

    Args:
        types: The value classes to read. A value of any other class reads as `Raw`.
        timeout: The seconds that each request may wait for a busy writer.

    Raises:
        JournalError: if there is no journal there, or it cannot be read.
    """
    kinds, store = Kinds(types), open_store(journal)
    try:
        return Remote(store, kinds, timeout)
    except BaseException:
        store.close()
        raise
