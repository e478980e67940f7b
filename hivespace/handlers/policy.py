"""What a desk's policy is given, and what it may decide."""

from collections.abc import Sequence
from typing import Any, Protocol

import attrs

from hivespace.handlers.bid import Bid
from hivespace.handlers.hide import Hide
from hivespace.handlers.view import View
from hivespace.values.entry import Entry


class _Keep:
    def __repr__(self) -> str:
        return "KEEP"


KEEP: Any = _Keep()


@attrs.frozen
class Grant:
    """Gives the floor to a bidder, or calls on a seated actor that has a free copy.

    Args:
        actor: One of the bids, or an actor's name.
        entry: The entry to hand to an actor that is called on by name.
        state: The policy's next state, which commits with the turn. It may be anything that work
            may return. If it is left out, the state stays.
        reason: What `hivespace why` should say of the choice.
        cue: What the handler reads as `turn.cue`. It is journaled. A handler that is given a
            cue and no entry may cite any entry, even one whose audience leaves the actor out.
        hide: The entries to keep from the activation.
    """

    actor: str | Bid
    entry: Entry[Any] | int | None = None
    state: Any = attrs.field(default=KEEP, kw_only=True)
    reason: str = attrs.field(default="", kw_only=True)
    cue: Any = attrs.field(default=None, kw_only=True)
    hide: Hide | None = attrs.field(default=None, kw_only=True)


@attrs.frozen
class Wait:
    """Grants nothing for now."""


@attrs.frozen
class Close:
    """Grants nothing ever again, for this `reason`. Activations in flight finish."""

    reason: str


class Policy(Protocol):
    """A policy decides who gets the floor at a desk. Any object with this one method will do."""

    def decide(self, view: View, bids: Sequence[Bid], state: Any, /) -> Grant | Wait | Close:
        """Returns what the desk should do next. It must be pure, and should be quick.

        It is asked whenever its desk could take the floor, even if there are no bids.

        Args:
            bids: The best bid of each actor that has a free copy. The highest comes first, then the
                actor that has waited longest, then the oldest entry.
            state: The `state` of the policy's latest grant, or `None` at first.
        """
        ...
