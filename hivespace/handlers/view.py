"""A view: the board as one reader sees it. Any thread may read one, under the ledger's guard."""

import heapq
import random
from collections.abc import Hashable, Iterable, Iterator
from itertools import islice
from operator import attrgetter
from typing import Any, TypeVar, overload

import attrs

from hivespace.board.board import Board
from hivespace.board.fold import Fold
from hivespace.board.lifecycle import STATES, State
from hivespace.board.pattern import ANY, Like, Pattern, V, kind_named_by, matches, patterns_of
from hivespace.board.search import find, tally
from hivespace.errors import BadInput
from hivespace.format.dice import mix
from hivespace.format.settings import Terms
from hivespace.handlers.bid import Bid
from hivespace.handlers.hide import Hide, hidden_by
from hivespace.ledger.activations import ParkedActivation, parked_activation
from hivespace.ledger.ledger import Ledger
from hivespace.ledger.reads import HISTORY, PROGRESS, SIZE, Query
from hivespace.text import listing, one_of
from hivespace.values.approval import Proposal
from hivespace.values.entry import GENERAL, Entry, readable
from hivespace.values.limits import whole
from hivespace.values.money import BILLION

T = TypeVar("T")
Ref = Entry[Any] | int
by_seq = attrgetter("seq")
_FEW = 16


@attrs.frozen
class Status:
    """Says where an entry stands."""

    state: State
    """One of `blocked`, `open`, `claimed`, `consumed`, `failed` and `withdrawn`."""
    holder: str | None = None
    """The actor that holds it, or that consumed it."""
    fence: int | None = None
    """While it is claimed, a number that is higher for each later claim."""
    attempts: int = 0
    """How many attempts at it have failed."""
    reason: str | None = None
    """Why it failed or was withdrawn."""
    superseded_by: int | None = None
    """The number of the entry that has replaced it."""


class View:
    """A view reads the board. Bids, policies, `until` and checks get one, and any thread may use
    it.

    An actor's view covers its own desk and `general`, and keeps to audiences. A person's view sees
    everything.

    Raises:
        BadInput: from any method, if a desk, level, state or pattern cannot be used.
    """

    __slots__ = ("_desks", "_hide", "_ledger", "_reader", "desk")

    desk: str
    """The reader's own desk."""

    def __init__(self, ledger: Ledger, reader: str | None = None, desk: str = GENERAL) -> None:
        self._ledger = ledger
        self._reader = reader
        self._desks = None if reader is None else (desk, GENERAL)
        self._hide: Hide | None = None
        self.desk = desk

    @overload
    def observe(
        self,
        pattern: Like[V],
        *,
        state: State | None = None,
        cites: Ref | None = None,
        since: Ref = 0,
        last: int | None = None,
    ) -> list[Entry[V]]: ...
    @overload
    def observe(
        self,
        pattern: list[Any] = ...,
        *,
        state: State | None = None,
        cites: Ref | None = None,
        since: Ref = 0,
        last: int | None = None,
    ) -> list[Entry[Any]]: ...
    def observe(
        self,
        pattern: Any = ANY,
        *,
        state: State | None = None,
        cites: Ref | None = None,
        since: Ref = 0,
        last: int | None = None,
    ) -> list[Entry[Any]]:
        """Returns the matching entries, oldest first. They stay on the board for everyone.

        Args:
            state: Keeps only the entries in this state.
            cites: Keeps only the entries that cite this one.
            since: Keeps only the entries that are later than this one.
            last: Keeps only so many of the newest.
        """
        cited = None if cites is None else seq_of(cites)
        with self._ledger.guard:
            patterns, after = self._patterns(pattern), seq_of(since)
            found = self._find(patterns, _code(state), cited, after, last is not None)
            if last is None:
                entries = list(found)
            else:
                entries = list(islice(found, whole(last, "last", 0)))[::-1]
        if (reads := self._ledger.reads) is not None:
            reads.query(Query(patterns, self._desks, bool(state), True, cited, after), entries[:])
        return entries

    def count(self, pattern: Any = ANY, *, state: State | None = None) -> int:
        """Returns how many entries `observe` would return."""
        first, *others = patterns = self._patterns(pattern)
        with self._ledger.guard:
            if self._reader is None and not (others or first.tests or first.checks):
                total = tally(self._ledger.board, first, None, _code(state))
            else:
                total = sum(1 for _ in self._find(patterns, _code(state), None, 0, False))
        if (reads := self._ledger.reads) is not None:
            reads.query(Query(patterns, self._desks, bool(state), False), total)
        return total

    def entry(self, seq: Ref | None) -> Entry[Any] | None:
        """Returns the entry with this number, on any desk, or `None` if this reader sees none."""
        with self._ledger.guard:
            if seq is None:
                return None
            number = seq if type(seq) is int else seq_of(seq)  # of any length: it is not stored
            if not 0 < number <= self._size():
                self._note(SIZE)
                return None
            entry = self._load(number)
        return entry if self.sees(entry) else None

    def status(self, entry: Ref) -> Status:
        """Returns where an entry stands.

        Raises:
            BadInput: if this reader sees no such entry.
        """
        ledger, claims = self._ledger, self._ledger.claims
        with ledger.guard:
            seq = self._known(entry, "status")
            claim, holder = claims.held.get(seq), claims.holder(seq)
            self._note(("entry", seq), state := STATES[self._state(seq)])
            return Status(
                state,
                holder.name if holder else None,
                claim.fence if claim else None,
                len(claims.missed.get(seq, ())),
                ledger.board.reasons.get(seq),
                ledger.board.superseded.get(seq),
            )

    def sees(self, entry: Entry[Any]) -> bool:
        """Returns whether the entry's audience, and the desk's policy, let this reader see it."""
        reader, hide = self._reader, self._hide
        if reader is None or entry.author == reader:
            return True
        if hide is not None and entry.seq > hide.after:
            if entry.author in (
                self._ledger.seating.seats if hide.authors is None else hide.authors
            ):
                return False
        return readable(entry, reader)

    def fold(self, fold: Fold[T]) -> T:
        """Returns the fold's value over the committed entries."""
        board = self._ledger.board
        if (reads := self._ledger.reads) is not None:
            reads.query(Query(fold.patterns, None), None)
        with self._ledger.guard:
            cached = board.folds.get(fold)
            if cached is None or cached[0] != board.size:
                # Out of the cache while it changes: a reducer that raises may leave it half done.
                if (cached := board.folds.pop(fold, None)) is None:
                    self._patterns(list(fold.patterns))
                    cached = [0, fold.initial()]
                for entry in _news(board, fold.patterns, cached[0]):
                    if fold.private or entry.audience is None:
                        cached[1] = fold.reducer(cached[1], entry)
                cached[0], board.folds[fold] = board.size, cached
            return cached[1]  # type: ignore[no-any-return]

    @property
    def size(self) -> int:
        """The number of the latest entry."""
        self._note(SIZE)
        with self._ledger.guard:
            return self._size()

    @property
    def position(self) -> int:
        """The number of the latest record in the journal."""
        self._note(PROGRESS)
        with self._ledger.guard:
            return self._ledger.position

    @property
    def now(self) -> float:
        """The hive's clock, in seconds. It stands still during a turn."""
        self._note(HISTORY)
        return self._ledger.now / 1e6

    @property
    def turns(self) -> int:
        """How many turns have been taken."""
        self._note(PROGRESS)
        return self._ledger.turns.count

    @property
    def tokens(self) -> int:
        """The tokens that turns have spent."""
        self._note(PROGRESS)
        return self._ledger.turns.tokens

    @property
    def cost(self) -> float:
        """The US dollars that turns have spent."""
        self._note(PROGRESS)
        return self._ledger.turns.cost / BILLION

    @property
    def hive(self) -> str:
        """The hive's name, which is empty unless it was given one."""
        return self._ledger.settings.get("name", "")

    @property
    def digest(self) -> str:
        """The hash of the latest record."""
        self._note(HISTORY)
        with self._ledger.guard:
            return self._ledger.digest.hex()

    @property
    def random(self) -> random.Random:
        """A seeded random generator, which gives the same numbers again until the next record."""
        self._note(PROGRESS)
        return random.Random(mix(self._ledger.settings["seed"], self._ledger.position))

    @property
    def desks(self) -> list[str]:
        """The names of all the desks."""
        return list(self._ledger.seating.desks)

    @property
    def levels(self) -> list[str]:
        """The names of the levels, lowest first."""
        return list(self._ledger.settings["levels"])

    @property
    def kinds(self) -> list[str]:
        """The kinds that are on the board or that an actor's pattern names, sorted."""
        self._note(PROGRESS)
        with self._ledger.guard:
            specs = [seat.spec for seat in self._ledger.seating.seat_list]
            texts = [text for s in specs for text in (*s.get("claims", ()), *s.get("observes", ()))]
            return sorted({*self._ledger.board.shelves, *map(kind_named_by, texts)})

    def actors(self, desk: str | None = None) -> list[str]:
        """Returns the actors at a desk, in order of arrival. Everyone sits at `general`."""
        self._note(PROGRESS)
        seating, everyone = self._ledger.seating, desk in (None, GENERAL)
        with self._ledger.guard:
            seats = seating.seat_list if everyone else seating.desks[self._real_desk(desk)].seats
            return [seat.name for seat in seats if seat.retired is None]

    def is_actor(self, name: str) -> bool:
        """Returns whether the name is, or ever was, an actor's. Any other author is a person."""
        return name in self._ledger.seating.seats

    def in_flight(self, desk: str | None = None) -> list[str]:
        """Returns the actor of each activation that has begun and not ended, oldest first."""
        self._note(HISTORY)
        with self._ledger.guard:
            seats = [activation.seat for activation in self._ledger.turns.in_flight.values()]
        return [seat.name for seat in seats if desk in (None, GENERAL, seat.desk.name)]

    def bids(self, actor: str) -> list[Bid]:
        """Returns all of an actor's standing bids, oldest entry first.

        Raises:
            BadInput: if there is no such actor.
        """
        self._note(PROGRESS)
        if not self.is_actor(actor):
            raise BadInput(f"no actor is named {actor!r}; seated: {listing(self.actors())}")
        with self._ledger.guard:
            offers = sorted(self._ledger.seating.seats[actor].offers.items())
            bids = [Bid(o[0], o[2], actor=actor, entry=self.entry(seq)) for seq, o in offers]
        return [bid for bid in bids if bid.entry is not None]

    def closed(self, desk: str) -> str | None:
        """Returns the reason for which the desk's policy closed it, or `None` if it is open."""
        self._note(PROGRESS)
        return self._ledger.seating.desks[self._real_desk(desk)].closed

    def approvals(self) -> list[Entry[Proposal]]:
        """Returns the proposals that wait for a person's answer, oldest first."""
        self._note(HISTORY)
        with self._ledger.guard:
            return list(filter(self.sees, map(self._load, self._ledger.waits.approvals)))

    def paused(self) -> list[str]:
        """Returns the names of the actors that are paused."""
        self._note(PROGRESS)
        with self._ledger.guard:
            return [seat.name for seat in self._ledger.seating.seat_list if seat.paused]

    def parked(self) -> list[ParkedActivation]:
        """Returns the activations that the team's changed code cannot take on, oldest first."""
        with self._ledger.guard:
            parked = sorted(self._ledger.turns.parked.items())
            return [parked_activation(a, a.parked or "") for _, a in parked]

    def approver(self, action: Ref) -> str | None:
        """Returns the one person who may answer this proposal, or `None` if anybody may."""
        self._note(PROGRESS)
        waits, seq = self._ledger.waits, seq_of(action)
        with self._ledger.guard:
            return waits.approver(seq) if seq in waits.approvals else None

    def _note(self, fact: Hashable, answer: object = None) -> None:
        if (reads := self._ledger.reads) is not None:
            reads.fact(fact, answer)

    # A turn overrides the next four to show what it has done and not yet committed.

    def _size(self) -> int:
        return self._ledger.board.size

    def _load(self, seq: int) -> Entry[Any]:
        return self._ledger.board.entry(seq)

    def _state(self, seq: int) -> int:
        return self._ledger.board.states[seq]

    def _find(
        self,
        patterns: tuple[Pattern[Any], ...],
        state: int | None,
        cites: int | None,
        since: int,
        reverse: bool,
    ) -> Iterator[Entry[Any]]:
        board = self._ledger.board
        runs = [find(board, p, self._desks, state, cites, since, reverse) for p in patterns]
        found = merged(runs, reverse)
        return found if self._reader is None else filter(self.sees, found)

    def _patterns(self, like: Any) -> tuple[Pattern[Any], ...]:
        patterns = patterns_of(like)
        if not patterns:
            raise BadInput("an empty list of patterns matches nothing")
        for pattern in patterns:
            for cls in pattern.classes:
                self._ledger.board.kinds.learn(cls)
            if pattern.desk is not None:
                self._real_desk(pattern.desk)
            if pattern.level is not None:
                self._real_level(pattern.level)
        return patterns

    def _real_desk(self, desk: str | None) -> str:
        return one_of(desk, self._ledger.seating.desks, "desk")

    def _real_level(self, level: str) -> str:
        return one_of(level, self._ledger.settings["levels"], "level")

    def _known(self, entry: Ref, where: str) -> int:
        seq = seq_of(entry)
        if self.entry(seq) is None:
            raise BadInput(f"{where}: there is no entry {seq} that this reader can see")
        return seq


def view_of(ledger: Ledger, actor: str, terms: Terms | None = None) -> View:
    """The board as an actor sees it from its seat, less what a policy's grant hides."""
    view = View(ledger, actor, ledger.seating.seats[actor].desk.name)
    view._hide = hidden_by(terms)
    return view


def _news(board: Board, patterns: tuple[Pattern[Any], ...], since: int) -> Iterator[Entry[Any]]:
    """Matches later than `since`. A few new entries are quicker to test than to look up."""
    if board.size - since > _FEW:
        return merged([find(board, pattern, None, since=since) for pattern in patterns])
    entries = map(board.entry, range(since + 1, board.size + 1))
    return (e for e in entries if any(matches(pattern, e, None) for pattern in patterns))


def seq_of(entry: Ref) -> int:
    if isinstance(entry, Entry):
        return entry.seq
    if type(entry) is not int:
        raise BadInput(f"expected an entry or its number, not {entry!r:.80}")
    if abs(entry) >= 2**63:
        raise BadInput("an entry's number has at most 19 digits")
    return entry


def merged(runs: list[Iterator[Entry[Any]]], reverse: bool = False) -> Iterator[Entry[Any]]:
    """Ordered runs as one, with an entry that is in several given once."""
    return runs[0] if len(runs) == 1 else _once(heapq.merge(*runs, key=by_seq, reverse=reverse))


def _once(entries: Iterable[Entry[Any]]) -> Iterator[Entry[Any]]:
    previous = 0
    for entry in entries:
        if entry.seq != previous:
            previous = entry.seq
            yield entry


def _code(state: State | None) -> int | None:
    return None if state is None else STATES.index(one_of(state, STATES, "state"))
