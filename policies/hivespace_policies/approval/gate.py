"""The gate: `approve`, applied in a turn, with a person asked when it says to ask."""

import attrs

from hivespace import BadInput, Turn
from hivespace_policies.approval.answers import ANSWERS
from hivespace_policies.approval.decision import Decision, approve, well_formed
from hivespace_policies.approval.rules import ApprovalPolicy
from hivespace_policies.approval.scope import ApprovalRequest, Effect
from hivespace_policies.conversation import Desk, Roster
from hivespace_policies.conversation.reading import place_of
from hivespace_policies.conversation.roster import is_general


async def authorize(
    turn: Turn,
    policy: ApprovalPolicy,
    verb: str,
    target: str,
    *,
    effect: Effect,
    path: bool = False,
    detail: str = "",
    call: str | None = None,
    timeout: float | None = None,
) -> Decision:
    """Decides whether the actor may do something, and waits for a person if the rules say to ask.

    It applies [the rules and earlier answers](../approval.md#rules) first, and ends the turn only
    if it has to ask.

    Args:
        verb: What the actor is about to do, such as `"write"`.
        target: What it acts on. This is a name, or with `path=True` a path.
        effect: `read_only` or `mutating`. An `unclassified` action is denied.
        detail: Text that is shown to the person, and journaled.
        call: A name for this one call. A retry that passes the same name is not asked again.
        timeout: How many seconds to wait for the person, after which the request is denied.

    Raises:
        BadInput: if `policy` is not an `ApprovalPolicy`.
    """
    if not isinstance(policy, ApprovalPolicy):
        raise BadInput(f"authorize takes an ApprovalPolicy([Rule(...), ...]), not {policy!r:.80}")
    answers = turn.fold(ANSWERS)
    request = ApprovalRequest(
        turn.actor,
        turn.work_id if call is None else call,
        verb,
        target,
        effect,
        path=bool(path),
        desk=place_of(turn).desk,
        epoch=answers.epoch(turn),
        sequence=turn.size + 1,
        detail=str(detail),
    )
    if path and well_formed(request):
        request = attrs.evolve(request, target=_without_dots(target))
    decision = approve(
        request,
        policy,
        _roster(turn, policy),
        permits=answers.permits(request),
        vetoes=answers.vetoes(request),
        now=turn.now,
    )
    if decision.verdict != "ask":
        return decision
    try:
        answer = await turn.approve(request, approver=decision.approver, timeout=timeout)
    except TimeoutError:
        return Decision("deny", "timeout", decision.approver)
    if answer.allowed:
        return Decision("allow", "approved", answer.by, note=answer.note)
    return Decision("deny", "refused", answer.by, note=answer.note)


def _without_dots(path: str) -> str:
    """`./a/./b` as `a/b`, or a deny rule for `a` would miss it."""
    kept = "/".join(segment for segment in path.split("/") if segment not in ("", "."))
    return "/" + kept if path.startswith("/") else kept or "."


def _roster(turn: Turn, policy: ApprovalPolicy) -> Roster:
    """As much of the hive as the decision needs. An approver with an actor's name is no person."""
    named = dict.fromkeys([policy.approver, *policy.desk_approvers.values()])
    people = [name for name in named if name and name.strip() and not turn.is_actor(name)]
    desks = [Desk(desk) for desk in turn.desks if not is_general(desk)]
    return Roster([turn.actor] if turn.actor in turn.actors() else [], people, desks)
