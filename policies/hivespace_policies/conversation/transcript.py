"""One reader's view of the log. Every rule about who sees which row is applied here."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import attrs

from hivespace import BadInput, Turn, View
from hivespace_policies.conversation.dispatch import Address, Place, address
from hivespace_policies.conversation.log import LOG, Log, Strand
from hivespace_policies.conversation.pins import Pinboard, Pinned
from hivespace_policies.conversation.roster import GENERAL
from hivespace_policies.conversation.rows import Role, Row, Stub, Thread, admits, with_stubs

WINDOW = 30
MAX_PINS = 12
PIN_EXCERPT = 120


class Transcript:
    """The conversations, as the agent `reader` may read them, or as a person if that is `None`.

    `transcript(view)` makes one from a board, and `Transcript(rows, reader)` needs no hive. A `Row`
    or an `Entry` can be passed wherever a method takes a row's number. `desk` defaults to the
    general desk, `window` is the most rows to return, and `before` keeps only earlier rows.

    Raises:
        BadInput: if two rows share a number, or a number is below 1. The methods raise it if the
            board has no such desk.
    """

    # The context builder, search and the read positions also use its private reads.

    def __init__(self, rows: Iterable[Row] = (), reader: str | None = None) -> None:
        self.reader = reader
        self._log = Log()
        previous = 0
        for row in sorted(rows, key=lambda row: row.seq):
            if row.seq <= previous:
                raise BadInput(f"rows are numbered from 1, each once, so {row.seq} cannot be one")
            self._log.add(row)
            previous = row.seq
        self._view: View | None = None

    def row(self, seq: Address | None) -> Row | None:
        """Returns one row, however old, or `None` if there is none that the reader may see."""
        row = None if seq is None else self._log.rows.get(address(seq))
        return self._as_read(row) if row and self._shows(row) else None

    def channel(
        self, desk: str | None = None, *, window: int = WINDOW, before: Address | None = None
    ) -> list[Row | Stub]:
        """Returns a desk's latest top-level rows and the first reply to each, oldest first."""
        return self._project(self._latest(self._shown(self._channel_of(desk)).seqs, window, before))

    def thread(
        self, root: Address, *, window: int = WINDOW, before: Address | None = None
    ) -> list[Row | Stub]:
        """Returns the latest rows among `root` and its direct replies, oldest first."""
        root = address(root)
        if (row := self._log.rows.get(root)) is None:
            return []
        rows = self._latest(self._strand(Place(row.desk, root)).seqs, window, before)
        return self._project(self._latest([root], window - len(rows), before) + rows)

    def _lines(
        self, place: Place, *, window: int = WINDOW, before: Address | None = None
    ) -> list[Row | Stub]:
        """The `channel` or the `thread` that `place` names."""
        if place.thread is None:
            return self.channel(place.desk, window=window, before=before)
        return self.thread(place.thread, window=window, before=before)

    def _between(
        self, place: Place, after: int, before: int, skip: Iterable[int] = ()
    ) -> list[Row | Stub]:
        """The place's own rows strictly between two addresses, less those in `skip`."""
        seqs, skipped = self._strand(place).seqs, set(skip)
        span = seqs[bisect_right(seqs, after) : bisect_left(seqs, before)]
        if place.thread in self._log.rows and after < place.thread < before:
            span.insert(0, place.thread)
        return self._project(self._latest([s for s in span if s not in skipped], len(span), None))

    def _count(self, place: Place, *, after: int = 0, excluding: str | None = None) -> int:
        """How many of the place's own rows after `after` the reader may see, less one author's."""
        return self._tally(self._strand(place), after, None, excluding)

    def _extent(self, place: Place, *, after: int = 0, excluding: str | None = None) -> int:
        """Like `_count`, for all that an unbounded `channel` or `thread` would show."""
        root = self.row(place.thread)
        opens = root is not None and root.seq > after and root.author != excluding
        return opens + self._tally(self._shown(place), after, None, excluding)

    def _public(self, place: Place, first: int = 0, last: int | None = None) -> Iterator[Row]:
        """The rows of a channel, or a thread's replies, that are in no aside, oldest first."""
        seqs = self._shown(place).seqs
        end = len(seqs) if last is None else bisect_right(seqs, last)
        rows = (self.row(seqs[index]) for index in range(bisect_left(seqs, first), end))
        return (row for row in rows if row and row.audience is None)

    def _count_public(self, place: Place, first: int, last: int, excluding: str | None) -> int:
        """How many rows `_public` would give, less one author's."""
        voices = {voice: s for voice, s in self._shown(place).voices.items() if voice[1] is None}
        return self._tally(Strand([], voices), first - 1, last, excluding)

    def pins(self, desk: str | None = None) -> list[Pinned]:
        """Returns a desk's latest 12 pins, newest first.

        Each has the `target` row's number, an `excerpt` of it, a `label` and a `note`. `by` is who
        pinned it, and `seq` is the entry that did so.
        """
        board = self._log.pins.get(self._channel_of(desk).desk, Pinboard())
        pins = (self._with_excerpt(p) for p in board.standing(self.reader) if self._present(p.seq))
        return list(islice(filter(None, pins), MAX_PINS))

    def _places(self) -> list[Place]:
        """The conversations that hold a row that the reader may see, oldest first."""
        return [place for place, strand in self._log.places.items() if any(self._voices(strand))]

    def summary(self, root: Address) -> Thread | None:
        """Returns a summary of the thread under `root`, or `None` if the reader sees no reply.

        It has the `root` row, the `count` of replies, the number of the `latest` reply, and the
        `participants`.
        """
        row = self._log.rows.get(address(root))
        voices = list(self._voices(self._strand(Place(row.desk, row.seq)))) if row else []
        if not voices or not (opening := self.row(root)):
            return None
        return Thread(
            opening,
            count=sum(shown for _, _, shown in voices),
            latest=max(seqs[shown - 1] for _, seqs, shown in voices),
            participants=tuple(dict.fromkeys([opening.author, *(name for name, _, _ in voices)])),
        )

    def threads(self, desk: str | None = None) -> list[Thread]:
        """Returns the `summary` of each of a desk's threads, the most recently active first."""
        here = self._channel_of(desk).desk
        found = (self.summary(p.thread) for p in self._log.places if p.thread and p.desk == here)
        return sorted(filter(None, found), key=lambda thread: -thread.latest)

    def topics(self, desk: str | None = None) -> list[str]:
        """Returns the sorted names of a desk's topics that have a row that the reader may see."""
        names = self._log.topics.get(self._channel_of(desk).desk, {})
        return sorted(name for name in names if self.topic(name, desk, window=1))

    def topic(self, name: str, desk: str | None = None, *, window: int = WINDOW) -> list[Row]:
        """Returns the latest rows under a topic, in or out of threads, oldest first."""
        seqs = self._log.topics.get(self._channel_of(desk).desk, {}).get(name, [])
        filed = (row for row in map(self.row, reversed(seqs)) if row and row.topic == name)
        return list(islice(filed, at_most(window, "window")))[::-1]

    def _scan(self, keep: Callable[[Row], object]) -> Iterator[Row]:
        """Every row that the reader may see and `keep` accepts, newest first, as it was posted.

        `keep` runs first, as it is the cheaper test, and so must keep nothing that it is shown.
        """
        return (row for row in filter(keep, reversed(self._log.rows.values())) if self._shows(row))

    def _channel_of(self, desk: str | None) -> Place:
        return Place(desk) if self._view is None else real_place(self._view, Place(desk))

    def _strand(self, place: Place) -> Strand:
        return self._log.places.get(place) or Strand()

    def _shown(self, place: Place) -> Strand:
        if place.thread is None:
            return self._log.channels.get(place.desk) or Strand()
        return self._strand(place)

    def _tally(self, strand: Strand, after: int, last: int | None, excluding: str | None) -> int:
        total = 0
        for author, seqs, shown in self._voices(strand):
            if author != excluding:
                end = shown if last is None else bisect_right(seqs, last, hi=shown)
                total += max(0, end - bisect_right(seqs, after))
        return total

    def _with_excerpt(self, pin: Pinned) -> Pinned | None:
        if (row := self._log.rows.get(pin.target)) is None:
            return pin
        return attrs.evolve(pin, excerpt=excerpt_of(row.text)) if self._shows(row) else None

    def _present(self, seq: int) -> bool:
        """Whether the view shows the entry: a desk's policy may conceal it from this turn."""
        return self._view is None or self._view.entry(seq) is not None

    def _shows(self, row: Row) -> bool:
        return admits(row.participants, self.reader) and self._present(row.seq)

    def _voices(self, strand: Strand) -> Iterator[tuple[str, list[int], int]]:
        """Each voice that the reader hears: its author, its rows, and how many are shown."""
        for (author, participants), seqs in strand.voices.items():
            if admits(participants, self.reader):
                # A policy conceals an author's rows from some point on, so bisection finds it.
                shown = len(seqs)
                if not self._present(seqs[-1]):
                    shown = bisect_left(seqs, True, key=lambda seq: not self._present(seq))
                if shown:
                    yield author, seqs, shown

    def _latest(self, seqs: list[int], window: int, before: Address | None) -> list[Row]:
        end = len(seqs) if before is None else bisect_left(seqs, address(before))
        rows, most = self._log.rows, at_most(window, "window")
        placed: list[Row] = []
        # A policy conceals an author's rows from some point on, so those before a shown one show.
        heard: set[str] = set()
        while end and len(placed) < most:
            row = rows[seqs[end := end - 1]]
            if row.audience is None and row.via is None:  # a relayed row is another's entry
                if row.author in heard or self._present(row.seq):
                    heard.add(row.author)
                    placed.append(row)
            elif self._present(row.seq) or not admits(row.participants, self.reader):
                placed.append(row)
        return placed[::-1]

    def _project(self, rows: list[Row]) -> list[Row | Stub]:
        if all(row.audience is None for row in rows):
            return list(map(self._as_read, rows))
        lines = with_stubs(rows, self.reader)
        return [self._as_read(line) if isinstance(line, Row) else line for line in lines]

    def _as_read(self, row: Row) -> Row:
        """Add what was learnt after the row was posted, as far as the reader may know it."""
        topic, log = row.topic, self._log
        if row.seq in log.refiled:
            moves = reversed(log.refiled[row.seq])
            topic = next((topic for seq, topic in moves if self._present(seq)), topic)
        newer = log.rows.get(log.superseded[row.seq]) if row.seq in log.superseded else None
        role: Role = row.role
        if self._view is not None and role == "agent" and not self._view.is_actor(row.author):
            role = "operator" if row.author == "operator" else "person"
        superseded_by = newer.seq if newer and self._shows(newer) else None
        if (topic, role, superseded_by) == (row.topic, row.role, row.superseded_by):
            return row
        return log.recent.made(_amended, row, topic, role, superseded_by)


def _amended(row: Row, topic: str, role: Role, superseded_by: int | None) -> Row:
    return attrs.evolve(row, topic=topic, role=role, superseded_by=superseded_by)


def transcript(view: View, reader: str | None = None) -> Transcript:
    """Returns the committed conversations on a board. It is valid until the board next changes.

    A turn reads as its own actor. Any other view reads as a person, who sees every row, unless
    `reader` names an actor.

    Raises:
        BadInput: if `view` is not a turn or a view, `reader` is not an actor, or a turn tries to
            read as another actor.
    """
    if not isinstance(view, View):
        raise BadInput(
            f"expected a turn or a view, such as outcome.board, not a {type(view).__name__}"
        )
    if isinstance(view, Turn):
        if reader not in (None, view.actor):
            raise BadInput(
                f"a turn of {view.actor} cannot read as {reader!r}; leave the reader out"
            )
        reader = view.actor
    elif reader is not None and not view.is_actor(reader):
        raise BadInput(f"no actor is named {reader!r}; leave the reader out to read as a person")
    made = Transcript((), reader)
    made._log, made._view = view.fold(LOG), view
    return made


def real_place(view: View, place: Place) -> Place:
    """`place`, if the board has its desk. A misspelt one would read as a quiet conversation."""
    if not isinstance(place, Place):
        raise BadInput(f"a place is Place(desk) or Place(desk, thread), not {place!r:.80}")
    if place.desk != GENERAL and place.desk not in view.desks:
        raise BadInput(f"there is no desk {place.desk!r}; the desks are: {', '.join(view.desks)}")
    return place


def at_most(number: int, name: str) -> int:
    if type(number) is not int:
        raise BadInput(f"{name} is a whole number, not {number!r:.80}")
    return max(number, 0)


def excerpt_of(text: str) -> str:
    return " ".join(text.split(maxsplit=PIN_EXCERPT)[:PIN_EXCERPT])[:PIN_EXCERPT]
