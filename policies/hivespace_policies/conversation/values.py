"""What a conversation puts on the board. Everything else about it is a fold of these."""

from collections.abc import Iterable
from typing import Any, Literal, TypeVar, cast

import attrs

from hivespace import BadInput, Entry, View
from hivespace_policies.conversation.dispatch import Place
from hivespace_policies.conversation.mentions import Mention

T = TypeVar("T")

BREVITY = 600


def names_of(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def value_of(entry: Entry[T]) -> T | BadInput:
    """The value, or why it cannot be built.

    Another process can post any JSON under a class's name. The core sets aside a misfit only if
    it knows the class by then, and it learns of most of ours at a fold's first read. A fold that
    raised on one would raise at every read from then on.
    """
    try:
        return entry.value
    except BadInput as error:
        return error


def newest(view: View, pattern: Any, author: str | None = None) -> Entry[Any] | None:
    """The latest match that can be read and, if `author` is given, is theirs."""
    tried = 0
    while len(found := view.observe(pattern, last=2 * tried + 1)) > tried:
        for entry in reversed(found[: len(found) - tried]):
            if author in (None, entry.author) and not isinstance(value_of(entry), BadInput):
                return cast(Entry[Any], entry)
        tried = len(found)
    return None


@attrs.frozen
class Message:
    """Prose for a conversation. A plain string on the board is read as one too.

    `topic` is what it is about and `to` whom it is for. `mentions`, if given, replaces those in
    the text. `Conversation.say` fills in the rest: the entry that holds the value riding beside
    the prose; the hop of the turn that said it; and, for an aside that was kept from its
    addressees, why.
    """

    text: str
    topic: str = ""
    to: tuple[str, ...] = attrs.field(default=(), converter=names_of)
    mentions: tuple[Mention, ...] | None = None
    value_at: int | None = None
    hop: int | None = None
    refused: str = ""


@attrs.frozen
class Refiled:
    """Moves a message to another topic."""

    message: int
    topic: str


@attrs.frozen
class Pin:
    """The typed twin of `!pin ^target #label note`, or with `pinned=False` of `!unpin ^target`."""

    target: int
    label: str = ""
    note: str = ""
    pinned: bool = True


@attrs.frozen
class Summons:
    """Why the member `to` has a turn: to answer the row `source` in `place`. It is `turn.cue`.

    It holds an address and no words, so nobody can be quoted as saying what they did not.
    `others` are the members that the row's mentions stand for, who get no turn. `referred` says
    that a referral waits for the answer.
    """

    to: str
    source: int
    place: Place
    hop: int = 0
    reason: str = ""
    leg: Literal["local", "forward", "return", "select", "refused"] = "local"
    others: tuple[str, ...] = ()
    referred: bool = False

    @property
    def _crosses(self) -> bool:
        """Whether it carries `source` to another desk, and so stands for it there as a row."""
        return self.leg in ("forward", "return")


@attrs.frozen
class Answered:
    """The reply to a referred summons: the row that holds the answer."""

    source: int


@attrs.frozen
class Undelivered:
    """Why the row `source` started no turn, or brought no answer. It reads as a system row."""

    source: int
    reason: str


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
    """`reader` has read one conversation as far as the row `through`."""

    reader: str
    desk: str
    through: int
    thread: int | None = None
