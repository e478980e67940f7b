"""What a conversation puts on the board. Everything else about it is a fold of these."""

from typing import Literal

import attrs

from hivespace_policies.conversation.mentions import Mention

BREVITY = 600


@attrs.frozen
class Message:
    """Prose for a conversation. A plain string on the board is read as one too.

    `topic` is what it is about and `to` whom it is for. `say` fills in the rest: the mentions,
    parsed once; the entry that holds the value riding beside the prose; how far the author had
    read; how many replies lie between it and the person who spoke; and, for an aside that was
    kept from its addressees, why.
    """

    text: str
    topic: str = ""
    to: tuple[str, ...] = ()
    mentions: tuple[Mention, ...] | None = None
    value_at: int | None = None
    read_through: int = 0
    hop: int | None = None
    refused: str = ""

    @property
    def overrun(self) -> int:
        """How many characters it runs past the brevity budget. Nothing is cut."""
        return max(0, len(self.text) - BREVITY)


@attrs.frozen
class Refiled:
    """Moves a message to another topic."""

    message: int
    topic: str


@attrs.frozen
class Relay:
    """One step that the switchboard took with the message at `source`, for the member `to`.

    It holds an address and no words, so nobody can be quoted as saying what they did not.
    """

    leg: Literal["selected", "forward", "answer", "return", "refused"]
    source: int
    to: str = ""
    hop: int = 0
    note: str = ""


@attrs.frozen
class Artifact:
    """One version of a named work product. `turn` groups those that one turn wrote."""

    name: str
    content: str
    version: int = 1
    turn: int = 0


@attrs.frozen
class Telemetry:
    """A measurement for people and tools. It never enters a context."""

    name: str
    data: dict[str, str | int | float | bool | None] = attrs.Factory(dict)


@attrs.frozen
class ReadMark:
    """How far `reader` has read one conversation and, for a context, what it was shown.

    Each part of `shown` is a label, the entry whose text follows it (0 for none), and how many
    characters of that text. `brief` is the entry of the standing brief then in force.
    """

    reader: str
    desk: str
    thread: int | None
    through: int
    brief: int = 0
    shown: tuple[tuple[str, int, int], ...] = ()
