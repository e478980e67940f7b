"""The answers that people have given, as a fold: the grants and refusals that may still stand."""

from collections.abc import Iterator
from typing import Any

import attrs

from hivespace import Approval, Entry, Fold, Proposal, View
from hivespace_policies.approval.scope import ApprovalRequest, Permit, Scope, Veto
from hivespace_policies.conversation import Message
from hivespace_policies.conversation.values import value_of


@attrs.frozen
class Revocation:
    """Post this to end a grant. `answer` is the number of the `Approval` entry that made it.

    Anybody may post one, since it can only narrow what is allowed.
    """

    answer: int


@attrs.frozen
class _Answer:
    request: ApprovalRequest
    scope: Scope
    entry: Entry[Approval]


@attrs.define
class Answers:
    _asked: dict[int, ApprovalRequest] = attrs.Factory(dict)
    # Filed under all that a request must share with it, so a decision reads only what may apply.
    _given: dict[tuple[object, ...], list[_Answer]] = attrs.Factory(dict)
    _revoked: set[int] = attrs.Factory(set)
    _spoke: dict[str, int] = attrs.Factory(dict)

    def take(self, entry: Entry[Any]) -> "Answers":
        value = value_of(entry)
        if isinstance(value, Proposal):
            # Nobody asks in another's name.
            if isinstance(value.action, ApprovalRequest) and value.action.actor == entry.author:
                self._asked[entry.seq] = value.action
        elif isinstance(value, Approval):
            if request := self._asked.pop(entry.parent or 0, None):
                scope = _scope_of(value.scope, request)
                answer = _Answer(request, scope, entry)
                self._given.setdefault(_key(scope.kind, request), []).append(answer)
        elif isinstance(value, Revocation):
            self._revoked.add(value.answer)
        elif isinstance(value, Message | str):
            self._spoke[entry.author] = entry.seq
        return self

    def epoch(self, view: View) -> int:
        """The latest message from a person: new direction, after which a refusal is asked again."""
        return max((seq for who, seq in self._spoke.items() if not view.is_actor(who)), default=0)

    def permits(self, request: ApprovalRequest) -> Iterator[Permit]:
        for answer in self._bearing_on(request):
            entry = answer.entry
            if entry.value.allowed:
                ttl = entry.value.ttl
                yield Permit(
                    answer.request,
                    answer.scope,
                    epoch=answer.request.epoch,
                    sequence=entry.seq,
                    granted_at=entry.time,
                    expires_at=None if ttl is None else entry.time + ttl,
                    revoked=entry.seq in self._revoked,
                )

    def vetoes(self, request: ApprovalRequest) -> Iterator[Veto]:
        """A refusal belongs to the epoch in which it was given, not that in which it was sought."""
        for answer in self._bearing_on(request):
            if not answer.entry.value.allowed and answer.entry.seq > request.epoch:
                yield Veto(answer.request, answer.scope, request.epoch)

    def _bearing_on(self, request: ApprovalRequest) -> Iterator[_Answer]:
        for kind in ("call", "action", "resource"):
            yield from self._given.get(_key(kind, request), ())


def _key(kind: str, request: ApprovalRequest) -> tuple[object, ...]:
    narrower = {"call": (request.target, request.call), "action": (request.target,)}
    return (kind, request.actor, request.verb, *narrower.get(kind, ()))


def _scope_of(text: str, request: ApprovalRequest) -> Scope:
    """`action`, `resource` or `resource:ROOT`. What cannot be that wide is as narrow as can be."""
    kind, _, root = text.partition(":")
    wide = Scope("resource", root or request.target)
    if kind == "resource" and wide._covers(request, request):
        return wide
    return Scope("action") if text == "action" else Scope()


# `ApprovalRequest` is named so that a reopened hive can build the one inside a `Proposal`.
_READ = [Proposal, ApprovalRequest, Approval, Revocation, Message, str]
ANSWERS: Fold[Answers] = Fold(_READ, Answers, Answers.take, private=True)
