"""The runtime's own two values: an action that waits for a person, and the person's answer."""

from typing import Any

import attrs

from hivespace.errors import BadInput
from hivespace.values.limits import optional_micros


@attrs.frozen
class Proposal:
    """Wraps the `action` that `turn.approve` posts, so that the action's patterns miss it."""

    action: Any


@attrs.frozen
class Approval:
    """An approval is a person's answer to `turn.approve`. It is true if it allows the action.

    No actor can post one.

    Raises:
        BadInput: if the scope or the `ttl` cannot be used.
    """

    allowed: bool
    """Whether the action may go ahead."""
    note: str = ""
    """What the person said with it."""
    scope: str = "call"
    """How far it reaches: `call`, `action`, `resource` or `resource:ROOT`."""
    ttl: float | None = None
    """The seconds for which a wider scope lasts."""
    by: str = attrs.field(default="", kw_only=True)
    """Who answered. The runtime fills it in."""

    def __attrs_post_init__(self) -> None:
        scope = str(self.scope)
        if scope not in ("call", "action", "resource") and not scope.startswith("resource:"):
            raise BadInput(f"a scope is call, action, resource or resource:ROOT, not {scope!r:.80}")
        optional_micros(self.ttl, "an approval's ttl")

    def __bool__(self) -> bool:
        return self.allowed


PROPOSAL, APPROVAL = "hivespace.Proposal", "hivespace.Approval"


def kind_of(cls: type) -> str:
    """The class's name. The runtime's own are qualified, which leaves those names to users."""
    return PROPOSAL if cls is Proposal else APPROVAL if cls is Approval else cls.__name__
