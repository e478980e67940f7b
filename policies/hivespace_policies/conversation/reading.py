"""Read positions: how far each reader is in each conversation, and what has come since."""

import functools

import attrs

from hivespace import BadInput, Pattern, Turn, View, match
from hivespace_policies.conversation.dispatch import Place
from hivespace_policies.conversation.roster import GENERAL
from hivespace_policies.conversation.rows import Row, Stub
from hivespace_policies.conversation.transcript import Transcript, real_place, transcript
from hivespace_policies.conversation.values import ReadMark, Summons, newest

MAX_DELIVERED = 64


@attrs.frozen
class Bookmark:
    """Wiring: Records how far a reader has got in one conversation, for `catch_up`."""

    # The reader has had every row of `place` up to `watermark`, and the later ones `delivered`.

    place: Place
    watermark: int = 0
    delivered: frozenset[int] = frozenset()

    def deliver(self, seq: int) -> "Bookmark":
        """This bookmark, once the row `seq` has reached the reader some other way."""
        if seq <= self.watermark:
            return self
        if len(delivered := self.delivered | {seq}) > MAX_DELIVERED:
            raise BadInput(
                f"at most {MAX_DELIVERED} rows can be delivered ahead of the watermark; "
                "take a delta first"
            )
        return attrs.evolve(self, delivered=delivered)

    def delta(self, rows: Transcript, place: Place, before: int) -> "Delta":
        """The rows earlier than `before` that the reader has not had, and the next bookmark.

        `before` is the row being answered, which the caller delivers: no later delta holds it.
        """
        if place != self.place:
            return Delta(rows._lines(place, before=before), Bookmark(place, before), afresh=True)
        if before < self.watermark:
            raise BadInput(f"the reader is at {self.watermark}, and cannot go back to {before}")
        ahead = frozenset(seq for seq in self.delivered if seq > before)
        lines = rows._between(place, self.watermark, before, self.delivered)
        return Delta(lines, Bookmark(place, before, ahead))


@attrs.frozen
class Delta:
    """New lines. `afresh` says that the conversation changed, so they replace what came before."""

    lines: list[Row | Stub]
    bookmark: Bookmark
    afresh: bool = False


def place_of(view: View, given: Place | None = None) -> Place:
    """The place given, or where a turn was summoned to speak, or the channel of the view's desk."""
    if given is not None:
        return real_place(view, given)
    summons = summons_of(view)
    return summons.place if summons else Place(view.desk)


def summons_of(view: View) -> Summons | None:
    return view.cue if isinstance(view, Turn) and isinstance(view.cue, Summons) else None


def read_position(view: View, reader: str, place: Place) -> int:
    """The latest row of `place` that `reader` has been shown; 0 if none."""
    mark = newest(view, _marks(reader, place.desk, place.thread))
    return min(mark.value.through, mark.seq) if mark else 0  # nobody has read what came later


@functools.lru_cache(maxsize=1_024)
def _marks(reader: str, desk: str, thread: int | None) -> Pattern[ReadMark]:
    return match(ReadMark, reader=reader, desk=desk, thread=thread)


def mark_read(turn: Turn, place: Place, lines: list[Row | Stub]) -> None:
    """Move the actor's position past `lines`. The mark is private, so it wakes nobody."""
    through = max((line.last if isinstance(line, Stub) else line.seq for line in lines), default=0)
    if through > read_position(turn, turn.actor, place):
        mark = ReadMark(turn.actor, place.desk, through, place.thread)
        turn.post(mark, desk=GENERAL, audience=())


def catch_up(turn: Turn, place: Place | None = None) -> list[Row | Stub]:
    """Returns the rows of a conversation that are new to this actor, and marks them as read.

    Args:
        place: The default is where the actor was asked, or else its desk.

    Raises:
        BadInput: if the desk does not exist.
    """
    place = place_of(turn, place)
    since = Bookmark(place, read_position(turn, turn.actor, place))
    lines = since.delta(transcript(turn), place, turn.size + 1).lines
    mark_read(turn, place, lines)
    return lines


def unread(view: View, reader: str) -> dict[Place, int]:
    """Returns how many rows by others an actor or a person has yet to read, by conversation.

    Conversations with no such rows are left out. A person's position moves when a `ReadMark` is
    posted for them.
    """
    rows = transcript(view, reader if view.is_actor(reader) else None)
    counts = {
        place: rows._count(place, after=read_position(view, reader, place), excluding=reader)
        for place in rows._places()
    }
    return {place: count for place, count in counts.items() if count}
