"""An agent in another process. Its claims are leased, and fenced against its own late return."""

from typing import Any, Generic, TypeVar, Unpack, cast

import attrs

from hivespace.board.pattern import Like, V, pattern_of
from hivespace.client.requester import Requester
from hivespace.errors import BadInput, Refused
from hivespace.format.sentences import sentence
from hivespace.format.waits import Refusal
from hivespace.handlers.draft import PostOptions, QuestionOptions
from hivespace.handlers.view import Ref, View, seq_of, view_of
from hivespace.values.entry import Entry
from hivespace.values.limits import SCALARS

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


@attrs.frozen
class Lease(Generic[T_co]):
    """A lease is a claim on an `entry` that is held from another process.

    A later claim on the same entry has a higher `fence`.
    """

    entry: Entry[T_co]
    fence: int


class Member:
    """A member is an agent in another process. `Remote.join` makes one.

    Each method that writes takes `request`, an id of your choice. A call that repeats the id
    returns the first call's result.

    Raises:
        Conflict: if a `request` id was used for a different request.
    """

    name: str
    """The name under which it joined."""

    def __init__(self, remote: Requester, name: str) -> None:
        self._remote = remote
        self.name = name

    @property
    def board(self) -> View:
        """The board as this member may see it, as of the remote's last refresh."""
        return view_of(self._remote._ledger, self.name)

    def post(
        self, value: T, *, request: str | None = None, **options: Unpack[PostOptions]
    ) -> Entry[T]:
        """Puts a value on the board at the member's desk, and returns its entry.

        Raises:
            BadInput: as `Hive.post` does.
        """
        remote = self._remote
        return self._entry(
            self._ask("post", request, remote._value(value), remote._options(options))
        )

    def claim(
        self, pattern: Like[V], *, lease: float = 60, request: str | None = None
    ) -> Lease[V] | None:
        """Claims the best open match for `lease` seconds, or returns `None` if there is none.

        A claim that finds nothing writes nothing, so a member may poll.

        Raises:
            BadInput: if the pattern has a `where`, or fixes anything but strings, numbers and
                `None`.
        """
        (p,) = self.board._patterns(pattern_of(pattern))
        if p.tests or p.checks or not SCALARS.issuperset(map(type, p.values)):
            raise BadInput("a claim from another process can fix only strings, numbers and None")
        if request is None and self._remote._has_nothing_for(self.name, p, lease):
            return None  # so that polling leaves nothing in the inbox
        wanted = {name: getattr(p, name) for name in ("kind", "names", "values", "desk", "level")}
        got = self._ask("claim", request, wanted | {"typed": bool(p.classes)}, lease)
        return None if got is None else Lease(self._entry(got[0]), got[1])

    def renew(self, held: Lease[Any], *, lease: float = 60, request: str | None = None) -> None:
        """Keeps the claim for `lease` seconds from now.

        Raises:
            ClaimError: if the member no longer holds the claim.
        """
        self._ask("renew", request, held.entry.seq, held.fence, lease)

    def complete(
        self,
        held: Lease[Any],
        result: Any = None,
        *,
        request: str | None = None,
        **options: Unpack[PostOptions],
    ) -> Entry[Any] | None:
        """Consumes the entry and posts `result` as the reply to it, together or not at all.

        Raises:
            ClaimError: if the member no longer holds the claim.
        """
        remote = self._remote
        value = None if result is None else remote._value(result)
        seq = self._ask(
            "complete", request, held.entry.seq, held.fence, value, remote._options(options)
        )
        return None if seq is None else self._entry(seq)

    def release(self, held: Lease[Any], *, request: str | None = None) -> None:
        """Hands the claim back, and costs no attempt.

        Raises:
            ClaimError: if the member no longer holds the claim.
        """
        self._ask("release", request, held.entry.seq, held.fence)

    def fail(self, held: Lease[Any], reason: str, *, request: str | None = None) -> None:
        """Fails the entry for good, and its dependants with it.

        Raises:
            ClaimError: if the member no longer holds the claim.
        """
        self._ask("fail", request, held.entry.seq, held.fence, str(reason))

    def refer(
        self,
        desk: str,
        question: T,
        *,
        expect: type | str | None = None,
        request: str | None = None,
        **options: Unpack[QuestionOptions],
    ) -> Entry[T]:
        """Posts a question on a desk, and returns its entry for `answer` and `withdraw`.

        Raises:
            BadInput: if there is no such desk, or the question cannot be stored.
        """
        remote = self._remote
        kind = remote._kinds.learn(expect) if isinstance(expect, type) else expect
        value, checked = remote._value(question), remote._options(cast(PostOptions, options))
        return self._entry(self._ask("refer", request, desk, value, kind, checked))

    def answer(self, question: Ref) -> Entry[Any] | None:
        """Returns the answer as of the remote's last refresh, or `None` if it has yet to come.

        Raises:
            Refused: if no answer can come.
            BadInput: if this member did not refer that question.
        """
        ledger, seq = self._remote._ledger, seq_of(question)
        with ledger.guard:
            waiting, answer = seq in ledger.waits.referrals, ledger.waits.answers.get(seq)
        if not (waiting or answer) or self._entry(seq).author != self.name:
            raise BadInput(f"entry {seq} is not a question that {self.name} referred")
        if isinstance(answer, Refusal):
            raise Refused(answer.code, sentence(answer.reason))  # type: ignore[arg-type]
        return self._entry(answer.seqs[0]) if answer else None

    def withdraw(self, question: Ref, *, request: str | None = None) -> None:
        """Stops waiting for an answer, and calls off the activation that is working on it."""
        self._ask("withdraw", request, seq_of(question))

    def _ask(self, verb: str, request: str | None, *arguments: Any) -> Any:
        key = None if request is None else f"{self.name}\n{request}"
        return self._remote._ask([verb, self.name, *arguments], key)

    def _entry(self, seq: int) -> Entry[Any]:
        return self._remote._entry(seq)
