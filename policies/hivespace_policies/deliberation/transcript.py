"""The transcript of an episode, indexed so that a step reads only its recent end."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import attrs

from hivespace_policies.deliberation.traces import (
    Ack,
    Commit,
    Defer,
    Estimate,
    Object,
    RuleOut,
    Supersede,
    Trace,
)


class Move(NamedTuple):
    """A trace in its place.

    Citations name a `seq`. Age is counted in rows, the entries of this transcript alone, so that
    a busy desk next door makes nothing here stale.
    """

    seq: int
    row: int
    author: str
    by_member: bool
    trace: Trace


class Transcript:
    """What members and people have written since the episode opened."""

    def __init__(self, members: Sequence[str]) -> None:
        self.members = tuple(members)
        self.rows = 0
        self.last = 0
        self.moves: list[Move] = []
        self.wrote: set[str] = set()
        self.marked: set[str] = set()
        self.answered: set[str] = set()  # gave an estimate, or declined to
        self.addressed: set[str] = set()
        # Members whose last word was an ack, with no other trace from anybody since.
        self.resting: set[str] = set()
        self.kinds: Counter[type[Trace]] = Counter()
        self.kinds_on: dict[str, Counter[type[Trace]]] = {}
        self.superseded: set[int] = set()
        # What a pool counts: by kind, topic and voice, the latest move. Here an objection's
        # topic is that of the fact it attacks, so stating the fact again does not shake it off.
        self.latest: dict[type[Trace], dict[str, dict[str, Move]]] = {
            kind: {} for kind in (Estimate, RuleOut, Object, Ack)
        }
        self._seated = frozenset(members)
        self._by_seq: dict[int, list[Move]] = {}
        self._commits: dict[str | None, list[int]] = {}

    def add(self, seq: int, author: str, traces: Iterable[Trace] = ()) -> None:
        """Append a row. An author who is not a member is taken for a person."""
        self.rows += 1
        self.last = seq
        by_member = author in self._seated
        moves = [Move(seq, self.rows, author, by_member, _checked(t, seq)) for t in traces]
        if by_member and moves and all(type(move.trace) is Ack for move in moves):
            # An ack from the blind opening says nothing about the traces that it could not see.
            if self.wrote >= self._seated or self.kinds.keys() <= {Ack}:
                self.resting.add(author)
        elif moves or not by_member:  # a person's word is news, marker or not
            self.resting.clear()
        self.wrote.add(author)
        if moves:
            self.moves += moves
            self._by_seq[seq] = moves
            self.marked.add(author)
        for move in moves:
            self._index(move)

    def recent(self, rows: int) -> list[Move]:
        """The moves at most `rows` rows old, oldest first."""
        start = len(self.moves)
        while start and self.moves[start - 1].row >= self.rows - rows:
            start -= 1
        return self.moves[start:]

    def has_traces(self, seq: int) -> bool:
        return seq in self._by_seq

    def committed(self, topic: str, after: int) -> bool:
        """Whether a commit to `topic` stands in an entry later than `after`."""
        commits = self._commits.get(topic, [])
        return bool(commits) and commits[-1] > after

    def _index(self, move: Move) -> None:
        trace, kind = move.trace, type(move.trace)
        self.kinds[kind] += 1
        if trace.topic is not None:
            self.kinds_on.setdefault(trace.topic, Counter())[kind] += 1
        if kind is Commit:
            self._commits.setdefault(trace.topic, []).append(move.seq)
        source = getattr(trace, "source", None)
        if kind in (Estimate, Ack, Defer) and source is None:
            self.answered.add(move.author)
        # Nobody relays a member to its own desk: it speaks for itself.
        if kind in (Estimate, RuleOut, Ack) and trace.topic and source not in self._seated:
            self.latest[kind].setdefault(trace.topic, {})[source or move.author] = move
        for seq in (*trace.cites, trace.target):
            for earlier in self._by_seq.get(seq or 0, ()) if seq != move.seq else ():
                self._link(move, earlier)

    def _link(self, move: Move, earlier: Move) -> None:
        trace, topic = move.trace, earlier.trace.topic
        if earlier.author != move.author:
            self.addressed.add(earlier.author)
            attacks = type(trace) is Object and trace.target == earlier.seq and trace.cites
            if (
                attacks
                and type(earlier.trace) is RuleOut
                and topic
                and trace.topic in (None, topic)
            ):
                self.latest[Object].setdefault(topic, {})[move.author] = move
        if _supersedes(move, earlier):
            self.superseded.add(earlier.seq)
            commits = self._commits.get(topic, [])
            while commits and commits[-1] in self.superseded:
                commits.pop()


def _checked(trace: Trace, seq: int) -> Trace:
    """The trace of entry `seq`, less the citations of entries that did not exist before it."""
    real = tuple([cited for cited in trace.cites if 0 < cited < seq])
    if len(real) == len(trace.cites):
        return trace
    if not real and "cites" in trace._needs:
        return Trace(text=trace.text)  # means nothing, as its line would without the citation
    return attrs.evolve(trace, cites=real)


def _supersedes(move: Move, earlier: Move) -> bool:
    """Members take back only their own words; against another's they have the objection."""
    return (
        type(move.trace) is Supersede
        and earlier.seq in move.trace.cites
        and (move.author == earlier.author or not move.by_member)
    )


def in_force(moves: Sequence[Move]) -> Sequence[Move]:
    """The moves that none of the others supersedes."""
    against: dict[int, list[Move]] = {}
    for move in moves:
        if type(move.trace) is Supersede:
            for seq in move.trace.cites:
                against.setdefault(seq, []).append(move)
    if not against:
        return moves
    return [m for m in moves if not any(_supersedes(by, m) for by in against.get(m.seq, ()))]
