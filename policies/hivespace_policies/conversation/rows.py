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
    """A message, or a line that the system wrote about `author`'s turn.

    `via` is the desk where a relayed message was first said. `read_through` is the latest row of
    the conversation that the author had been given when it spoke.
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
        """The conversation that it was said in."""
        return Place(self.desk, self.parent)

    @property
    def participants(self) -> frozenset[str] | None:
        """The agents that may read it; None if all may."""
        return None if self.audience is None else frozenset((self.author, *self.audience))


@attrs.frozen
class Stub:
    """What others see of a run of private rows: who spoke, how often, and where it was settled."""

    seq: int
    author: str
    audience: tuple[str, ...]
    last: int
    count: int = 1
    settled_at: int | None = None

    @property
    def participants(self) -> frozenset[str]:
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
