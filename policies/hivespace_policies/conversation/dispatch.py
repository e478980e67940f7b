"""Dispatch: the one turn, if any, that an agent's reply starts, here or on another desk."""

from collections.abc import Iterable
from typing import Literal, Protocol, TypeAlias

import attrs

from hivespace import BadInput
from hivespace_policies.conversation.mentions import Mention, loud
from hivespace_policies.conversation.roster import GENERAL, Roster, is_general

Reach = Literal["local", "channels", "desks"]
DispatchRefusal = Literal[
    "disabled",
    "hop_limit",
    "author_inactive",
    "no_referral_target",
    "self_mention",
    "target_inactive",
    "target_deskless",
    "unknown_desk",
    "self_desk",
    "empty_desk",
]


class _Numbered(Protocol):
    @property
    def seq(self) -> int: ...


Address: TypeAlias = int | _Numbered
"""A row's number, or the `Row`, `Entry` or `Hit` that has it."""


def address(row: Address) -> int:
    seq = getattr(row, "seq", row)
    if type(seq) is not int:
        raise BadInput(f"expected a row, an entry or its number, not {row!r:.80}")
    return seq


def _canonical(desk: str | None) -> str:
    if desk is not None and not isinstance(desk, str):
        raise BadInput(f"expected a desk's name, not {desk!r:.80}")
    return GENERAL if desk is None or is_general(desk) else desk


def _root(thread: Address | None) -> int | None:
    return None if thread is None else address(thread)


@attrs.frozen
class Place:
    """Names one conversation: the channel of a `desk`, or the thread under one of its rows.

    `thread` is the thread's first row, as a `Row`, an `Entry` or a number.
    """

    desk: str = attrs.field(default=GENERAL, converter=_canonical)
    thread: int | None = attrs.field(default=None, converter=_root)


@attrs.frozen
class DispatchRules:
    """Wiring: Tells `dispatch` how far mentions carry, which by default is nowhere."""

    enabled: bool = False
    max_hops: int = 0
    reach: Reach = "local"
    returns: bool = False

    def __attrs_post_init__(self) -> None:
        if type(self.max_hops) is not int or self.max_hops < 0:
            raise BadInput(f"max_hops must be a whole number from 0, not {self.max_hops!r}")
        if self.reach not in ("local", "channels", "desks"):
            raise BadInput(f"reach is 'local', 'channels' or 'desks', not {self.reach!r}")


@attrs.frozen
class Handoff:
    """Wiring: Names the agent that a reply calls on, and the place where it is to answer."""

    # `origin` is the place and the asker that await the answer.

    agent: str
    place: Place
    hop: int
    kind: Literal["local", "forward", "return"] = "local"
    origin: tuple[Place, str] | None = None


def dispatch(
    rules: DispatchRules,
    roster: Roster,
    author: str,
    place: Place,
    mentions: Iterable[Mention],
    hop: int = 0,
    origin: tuple[Place, str] | None = None,
) -> Handoff | DispatchRefusal:
    """Wiring: Returns the `Handoff` that an agent's reply starts, or why it starts none."""
    # Only one mention is ever tried.
    if not rules.enabled:
        return "disabled"
    if hop >= rules.max_hops:
        return "hop_limit"
    if author not in roster.active:
        return "author_inactive"
    admissible = ("agent", "desk") if rules.reach == "desks" else ("agent",)
    target = next((one.target for one in loud(mentions) if one.target.kind in admissible), None)
    if target is None:
        if not rules.returns or origin is None or origin[0] == place:
            return "no_referral_target"
        home, asker = origin
        return _unreachable(roster, author, asker) or Handoff(asker, home, hop + 1, "return")

    back = (place, author) if rules.returns else None
    if target.kind == "desk":
        if all(desk.id != target.id for desk in roster.desks):
            return "unknown_desk"
        if Place(target.id).desk == place.desk:
            return "self_desk"
        others = [member for member in roster.members(target.id) if member != author]
        if not others:
            return "empty_desk"
        return Handoff(others[0], Place(target.id), hop + 1, "forward", back)

    if refusal := _unreachable(roster, author, target.id):
        return refusal
    if rules.reach == "local" or target.id in roster.members(place.desk):
        return Handoff(target.id, place, hop + 1)
    for desk in roster.desks:
        if target.id in desk.members:
            return Handoff(target.id, Place(desk.id), hop + 1, "forward", back)
    return "target_deskless"


def _unreachable(roster: Roster, author: str, agent: str) -> DispatchRefusal | None:
    if agent == author:
        return "self_mention"
    return None if agent in roster.active else "target_inactive"
