"""Speech: who hears what a member says."""

import attrs

from hivespace import Turn, match
from hivespace_policies.conversation.asides import AsideRules
from hivespace_policies.conversation.dispatch import Place
from hivespace_policies.conversation.log import LOG
from hivespace_policies.conversation.mentions import find_mentions
from hivespace_policies.conversation.roster import Roster
from hivespace_policies.conversation.rows import Row
from hivespace_policies.conversation.values import Message
from hivespace_policies.masking import directive_lines


@attrs.frozen
class Hearing:
    """A message's audience (None is the desk), and why an aside was kept from its addressees."""

    audience: tuple[str, ...] | None = None
    refused: str = ""


def hearing(
    turn: Turn,
    rules: AsideRules,
    roster: Roster,
    place: Place,
    text: str,
    aside: tuple[str, ...] | None,
    answering: Row | None,
) -> Hearing:
    """An answer to an aside stays in it until `!surface`. A refused aside reaches no agent."""
    verbs = {line.split(maxsplit=1)[0]: line for _, line in reversed([*directive_lines(text)])}
    if aside is None and "!aside" in verbs:
        named = find_mentions(verbs["!aside"], roster, turn.actor)
        aside = tuple(one.target.id for one in named if one.target.kind == "agent")
    if aside is None:
        if answering is None or answering.participants is None or "!surface" in verbs:
            return Hearing()
        aside = tuple(sorted(answering.participants - {turn.actor}))
        if not turn.is_actor(answering.author):
            return Hearing(aside)  # a person chose this audience, and the rules are for agents
        aside = tuple(filter(turn.is_actor, aside))
    circle, unsettled = frozenset((turn.actor, *aside)), _unsettled(turn, place.desk)
    refusal = rules.refusal(
        roster,
        turn.actor,
        place,
        aside,
        spent=unsettled.get(circle, 0),
        unsettled=any(other != circle for other in unsettled),
    )
    return Hearing((), refusal) if refusal else Hearing(tuple(sorted(circle - {turn.actor})))


def _unsettled(turn: Turn, desk: str) -> dict[frozenset[str], int]:
    """The length of each open aside that the actor is in, counting what this turn has said."""
    log = turn.fold(LOG)
    mine = {
        circle: length
        for circle, length in log.asides.get(desk, {}).items()
        if turn.actor in circle and all(map(turn.is_actor, circle))
    }
    for entry in turn.observe(match(Message).at(desk=desk), since=next(reversed(log.rows), 0)):
        if entry.audience is None and entry.value.text.strip():
            mine.clear()
        elif entry.audience and entry.value.text.strip():
            circle = frozenset((entry.author, *entry.audience))
            mine[circle] = mine.get(circle, 0) + 1
    return mine
