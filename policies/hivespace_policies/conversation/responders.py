"""The responder ladder: which one agent answers a message that came from outside."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Literal, TypeAlias

import attrs

from hivespace import BadInput
from hivespace_policies.conversation.mentions import Mention, direct_responder
from hivespace_policies.conversation.roster import Agent, Desk, Roster, is_general

Selector: TypeAlias = Callable[[str, str, tuple[Agent, ...]], Awaitable[str] | str]
"""`selector(message, desk, candidates)` gives the id of the candidate that should answer."""


@attrs.frozen
class Responder:
    """The ladder's choice. With `candidates`, a selector may replace `agent` by one of them."""

    agent: str
    rung: Literal["mention", "desk", "direct", "orchestrator"]
    candidates: tuple[str, ...] = ()


def choose_responder(
    roster: Roster, chat: str | None, mentions: Iterable[Mention] = (), *, orchestrator: str
) -> Responder:
    """Wiring: Returns the agent that answers a person's message, and the rule that chose it."""
    # The first rung that applies: a mention, the desk, a direct chat, the orchestrator.
    if mentioned := direct_responder(mentions, roster):
        return Responder(mentioned, "mention")
    try:
        desk = roster.desk(chat)
    except BadInput:
        chosen = None  # several desks have this name, and a desk outranks an agent of that name
    else:
        chosen = _at_desk(roster, desk) if desk else _named_agent(roster, chat)
    if chosen:
        return chosen
    if orchestrator not in roster.active:
        raise BadInput(
            f"nobody can answer on {chat!r}: the orchestrator {orchestrator!r} is not an active "
            f"agent (those are: {', '.join(roster.active) or 'none'})"
        )
    return Responder(orchestrator, "orchestrator")


def read_selection(answer: object, candidates: Sequence[str]) -> str | None:
    """The one candidate that a selector's answer names, or None if it is anything else."""
    if not isinstance(answer, str):
        return None
    word = answer.strip().removesuffix(".")
    if len(word) > 1 and word[0] == word[-1] and word[0] in "\"'`":
        word = word[1:-1]
    found = [one for one in candidates if _ascii_lower(one) == _ascii_lower(word)]
    return found[0] if len(found) == 1 else None


def _ascii_lower(word: str) -> bytes:
    return word.encode(errors="surrogatepass").lower()


def _at_desk(roster: Roster, desk: Desk) -> Responder | None:
    members = roster.members(desk.id)
    if not members:
        return None
    return Responder(members[0], "desk", members if desk.mode == "auto" and members[1:] else ())


def _named_agent(roster: Roster, chat: str | None) -> Responder | None:
    if chat is None or is_general(chat):
        return None
    agents = [agent for agent in roster.agents if agent.id in roster.active]
    for name in filter(None, (chat, chat.removeprefix("dm:"))):
        found = [a for a in agents if a.id == name] or [a for a in agents if a.name == name]
        if found:
            return Responder(found[0].id, "direct") if len(found) == 1 else None
    return None
