"""`approve`: allow, deny or ask, for every request there can be."""

from collections.abc import Iterable
from typing import get_args

import attrs

from hivespace import BadInput
from hivespace_policies.approval.rules import ApprovalPolicy, Verdict
from hivespace_policies.approval.scope import (
    ApprovalRequest,
    Effect,
    Permit,
    Veto,
    scope_key,
    segments,
)
from hivespace_policies.conversation import Place, Roster


@attrs.frozen
class Decision:
    """The answer to a request. It is true only when the verdict is `allow`.

    Attributes:
        verdict: `allow`, `deny` or `ask`. `authorize` never returns `ask`.
        reason: The code of [the step that decided](../approval.md#rules).
        approver: The person who answered, or who is to be asked.
        permit: The earlier answer that allowed the request, if the reason is `grant`.
        note: What the person wrote with their answer.
    """

    verdict: Verdict
    reason: str
    approver: str | None = None
    permit: Permit | None = None
    note: str = ""

    def __bool__(self) -> bool:
        return self.verdict == "allow"


def approve(
    request: ApprovalRequest,
    policy: ApprovalPolicy,
    roster: Roster,
    *,
    permits: Iterable[Permit] = (),
    vetoes: Iterable[Veto] = (),
    now: float = 0,
) -> Decision:
    """Decides a request without a hive and without asking anybody, as a test of your rules might.

    It never raises: a request that cannot be understood is denied.

    Args:
        roster: The agents that may ask, the people who may answer, and the desks.
        permits, vetoes: The earlier answers that allowed and refused.
        now: The time against which permits expire.
    """
    if not policy.enabled:
        return Decision("deny", "disabled")
    if not well_formed(request):
        return Decision("deny", "malformed_request")
    if request.actor not in roster.active:
        return Decision("deny", "unknown_actor")
    if request.effect == "unclassified":
        return Decision("deny", "unclassified_action")
    verdicts = {rule.verdict for rule in policy.rules if rule._matches(request)}
    if "deny" in verdicts:
        return Decision("deny", "policy_denied")
    if any(v.epoch == request.epoch and v.scope._covers(v.request, request) for v in vetoes):
        return Decision("deny", "remembered_refusal")
    if usable := [permit for permit in permits if _usable(permit, request, policy, now)]:
        return Decision("allow", "grant", permit=min(usable, key=_preference))
    if "allow" in verdicts:
        return Decision("allow", "policy")
    if "ask" in verdicts or policy.default == "ask":
        return _ask(request, policy, roster)
    return Decision("deny", "no_rule")


def well_formed(request: ApprovalRequest) -> bool:
    names = (request.actor, request.call, request.verb, request.target)
    return (
        all(isinstance(name, str) and name.strip() for name in names)
        and ".." not in segments(request.target)
        and request.effect in get_args(Effect)
        and isinstance(request.desk, str)
        and type(request.epoch) is type(request.sequence) is int
    )


def _usable(permit: Permit, request: ApprovalRequest, policy: ApprovalPolicy, now: float) -> bool:
    end = float("inf") if permit.expires_at is None else permit.expires_at
    return (
        policy.allow_grants
        and not permit.revoked
        and permit.granted_at <= now < end
        # Adding, as the expiry was made, keeps a grant of exactly the limit clear of rounding.
        and (policy.max_grant_ttl is None or end <= permit.granted_at + policy.max_grant_ttl)
        and (permit.epoch, permit.sequence) <= (request.epoch, request.sequence)
        and permit.scope._covers(permit.request, request)
    )


def _preference(permit: Permit) -> tuple[tuple[int, int], float, str]:
    return permit.scope._breadth, permit.granted_at, scope_key(permit.request)


def _ask(request: ApprovalRequest, policy: ApprovalPolicy, roster: Roster) -> Decision:
    approver = policy.approver
    if policy.desk_approvers:
        try:
            desk = roster.desk(request.desk)
        except BadInput:
            return Decision("deny", "unresolvable_approver")
        if desk is None and Place(request.desk) != Place():
            return Decision("deny", "unresolvable_approver")
        by_desk = {Place(name): person for name, person in policy.desk_approvers.items()}
        approver = by_desk.get(Place(desk.id if desk else None), approver)
    if approver is not None and all(person.id != approver for person in roster.people):
        return Decision("deny", "no_approver")
    return Decision("ask", "needs_approval", approver)
