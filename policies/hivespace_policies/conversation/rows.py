"""The lines of a conversation, as a reader gets them."""

from collections.abc import Sequence
from typing import Literal

import attrs

from hivespace_policies.conversation.dispatch import Place
from hivespace_policies.conversation.roster import GENERAL

DEFAULT_TOPIC = "chat"

Role = Literal["operator", "person", "agent", "system"]


@attrs.frozen
class Row:
    """One line of a conversation: a message, or a note that the system wrote about a turn.

    Attributes:
        seq: The number of its entry, which prompts write as `^12`.
        author, text: Who said it, and what they said.
        desk: The desk where it appears.
        role: `agent`, `person`, `operator` or `system`.
        topic, to, value_at: As in its `Message`.
        parent: The row that it is under, if it is in a thread.
        audience: For a private row, the agents other than its author that may read it.
        via: For a row that was carried from another desk, that desk.
        refused: For an aside that was kept from its addressees, the reason.
        supersedes: The row that this one corrects.
        superseded_by: The row that corrects this one.
        read_through: The latest row of this conversation that its author had been given, by
            `build_context`, by `catch_up` or as the row to answer. It is 0 if there is none, and is
            set however the row was posted.
    """

    seq: int
    author: str
    text: str
    desk: str = GENERAL
    role: Role = "agent"
    topic: str = ""
    to: tuple[str, ...] = ()
    parent: int | None = None
    audience: tuple[str, ...] | None = None
    value_at: int | None = None
    via: str | None = None
    refused: str = ""
    supersedes: int | None = None
    superseded_by: int | None = None
    read_through: int = 0

    @property
    def place(self) -> Place:
        """The conversation that the row was said in."""
        return Place(self.desk, self.parent)

    @property
    def participants(self) -> frozenset[str] | None:
        """The agents that may read a private row, with its author. It is `None` if all may."""
        return None if self.audience is None else frozenset((self.author, *self.audience))


@attrs.frozen
class Stub:
    """What other agents see in place of a run of private rows.

    Attributes:
        seq, author, audience: The number, author and audience of the first of the rows.
        last: The number of the last of the rows.
        count: How many rows there are.
        settled_at: The number of a participant's next public row, if there is one.
    """

    seq: int
    author: str
    audience: tuple[str, ...]
    last: int
    count: int = 1
    settled_at: int | None = None

    @property
    def participants(self) -> frozenset[str]:
        """The author and the audience together."""
        return frozenset((self.author, *self.audience))


@attrs.frozen
class Thread:
    """A summary of the replies to `root` that the reader may see."""

    root: Row
    count: int
    latest: int
    participants: tuple[str, ...]


def admits(participants: frozenset[str] | None, reader: str | None) -> bool:
    """Whether `reader` may read what these participants share. None is a person, who reads all."""
    return participants is None or reader is None or reader in participants


def with_stubs(rows: Sequence[Row], reader: str | None) -> list[Row | Stub]:
    """Replace the rows that `reader` may not read, merging neighbours among the same people."""
    lines: list[Row | Stub] = []
    next_public: dict[str, int] = {}
    for row in reversed(rows):
        if admits(row.participants, reader):
            if row.audience is None:
                next_public[row.author] = row.seq
            lines.append(row)
            continue
        stub = Stub(row.seq, row.author, row.audience or (), row.seq)
        later = lines[-1] if lines else None
        if isinstance(later, Stub) and later.participants == stub.participants:
            lines[-1] = attrs.evolve(
                later, seq=row.seq, author=row.author, audience=stub.audience, count=later.count + 1
            )
        else:
            settling = (next_public[name] for name in stub.participants if name in next_public)
            lines.append(attrs.evolve(stub, settled_at=min(settling, default=None)))
    return lines[::-1]
