"""The briefing: what a member is told about the room before anything is said in it."""

from collections.abc import Iterable

from hivespace_policies.conversation.asides import AsideRules
from hivespace_policies.conversation.dispatch import DispatchRules
from hivespace_policies.conversation.roster import Roster, is_general
from hivespace_policies.conversation.values import BREVITY

MAX_LISTED = 20


def briefing(
    roster: Roster, member: str, desk: str, rules: DispatchRules, asides: AsideRules
) -> str:
    """Only what the settings allow is offered: a model will try whatever it is told of."""
    about = {agent.id: agent.about for agent in roster.agents}
    peers = [(f"@{name}", about[name]) for name in roster.members(desk) if name != member]
    people = [(f"@{roster._slugs[person.id] or person.label}", "") for person in roster.people]
    desks = [
        (f"@#{other.id}", other.description)
        for other in roster.desks
        if other.id != desk and not is_general(other.id) and roster.members(other.id)
    ]
    lines = [f"You are {member}, at the {desk} desk."]
    if people:
        lines.append(f"People: {_listed(people)}.")
    if peers:
        lines.append(f"Agents at this desk: {_listed(peers)}.")
    if peers and rules.max_hops:
        lines.append("The first agent that you @mention speaks next; mention none to finish.")
    if desks and rules.max_hops and rules.reach == "desks":
        lines.append(
            f"Mention another desk to ask it, and its answer comes back: {_listed(desks)}."
        )
    if peers and asides.enabled:
        lines.append(
            "A line `!aside @name` makes your message private. Replies to it stay private until "
            "one has a line `!surface`, which tells the desk the result."
        )
    lines.append("^N is the address of a row. A line `!pin ^N note` keeps it in view of everyone.")
    lines.append(f"Keep a message within {BREVITY} characters.")
    return "\n".join(lines)


def _listed(named: Iterable[tuple[str, str]]) -> str:
    items = [f"{name} ({about})" if about else name for name, about in named]
    more = f" and {len(items) - MAX_LISTED} more" if len(items) > MAX_LISTED else ""
    return ", ".join(items[:MAX_LISTED]) + more
