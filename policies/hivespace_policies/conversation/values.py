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
    """The value that holds something said in a conversation. A plain string counts as one too.

    Attributes:
        text: What was said.
        topic: What it is about.
        to: Whom it is for. These names outrank any mention in the text.
        mentions: If given, these replace the mentions that would be found in the text.
        value_at: The number of the entry that holds a value posted beside it. `say` sets this.
        hop: How many steps its author's activation was from the one that answered a person. `say`
            sets this.
        refused: For an aside that was kept from its addressees, the reason. `say` sets this.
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
    """Post this to move the row numbered `message` to another `topic`."""

    message: int
    topic: str


@attrs.frozen
class Pin:
    """Post this to [pin](../context.md#pins) the row numbered `target`, as a `!pin` line does.

    `label` and `note` are shown with the pin. With `pinned=False` it removes the pin.
    """

    target: int
    label: str = ""
    note: str = ""
    pinned: bool = True


@attrs.frozen
class Summons:
    """Says why a member was called on. A member reads it as `turn.cue`.

    Attributes:
        to: The member.
        source: The number of the row to answer.
        place: Where to answer it.
        hop: How many steps this activation is from the one that answered a person.
        reason: The rule that chose the member, such as `mention`, `desk`, `sticky` or `selector`.
        leg: `forward` if the row is a question from another desk, `return` if it is an answer
            coming back, and otherwise `local`. Only the switchboard sees `select` and `refused`.
        others: The other members that the row's mentions stand for. They get no turn.
        referred: True if a referral is waiting for the answer.
    """

    # It holds an address and no words, so nobody can be quoted as saying what they did not.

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
    """One `version` of a piece of work, with its `name` and its `content`.

    `turn` is the number of the turn that wrote it. Post one with `write_artifact`.
    """

    name: str
    content: str
    version: int = 1
    turn: int = 0


@attrs.frozen
class Telemetry:
    """A measurement for people and tools, with a `name` and its `data`. No context shows it."""

    name: str
    data: dict[str, str | int | float | bool | None] = attrs.Factory(dict)


@attrs.frozen
class ReadMark:
    """Post this to record that `reader` has read as far as the row numbered `through`.

    `desk` and `thread` name the conversation, as in a `Place`.
    """

    reader: str
    desk: str
    through: int
    thread: int | None = None
