"""Who may speak privately to whom. What the others then see is in `transcript`."""

from collections.abc import Iterable
from typing import Literal

import attrs

from hivespace_policies.conversation.dispatch import Place
from hivespace_policies.conversation.roster import Roster

AsideRefusal = Literal[
    "disabled",
    "author_inactive",
    "author_off_desk",
    "addressee_inactive",
    "addressee_off_desk",
    "no_addressee",
    "too_many",
    "thread_required",
    "budget_spent",
    "unsettled",
]


@attrs.frozen
class AsideRules:
    """The limits on [private talk](../conversation.md#asides) between agents.

    An aside lasts until one of its participants speaks in public, which settles it.

    Attributes:
        enabled: Allows asides. Both of the limits below must then be at least 1.
        max_members: The most addressees that an aside may have.
        max_messages: The most messages that an aside may have before it is settled.
        must_surface: An agent must settle one aside before it opens another.
        require_thread: Asides are allowed only in threads.
    """

    enabled: bool = False
    max_members: int = 0
    max_messages: int = 0
    must_surface: bool = False
    require_thread: bool = False

    def refusal(
        self,
        roster: Roster,
        author: str,
        place: Place,
        addressees: Iterable[str],
        *,
        spent: int = 0,
        unsettled: bool = False,
    ) -> AsideRefusal | None:
        """Wiring: Returns the first rule that a private message would break, or `None`."""
        # `spent` counts the messages of this aside so far; `unsettled` says that the author is in
        # another aside that has not been settled.
        others = set(addressees) - {author}
        here = set(roster.members(place.desk))
        checks: tuple[tuple[bool, AsideRefusal], ...] = (
            (not self.enabled, "disabled"),
            (author not in roster.active, "author_inactive"),
            (author not in here, "author_off_desk"),
            (not others <= set(roster.active), "addressee_inactive"),
            (not others <= here, "addressee_off_desk"),
            (not others, "no_addressee"),
            (len(others) > self.max_members, "too_many"),
            (self.require_thread and place.thread is None, "thread_required"),
            (spent >= self.max_messages, "budget_spent"),
            (self.must_surface and unsettled, "unsettled"),
        )
        return next((reason for broken, reason in checks if broken), None)
