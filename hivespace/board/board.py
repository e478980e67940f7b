"""The board: every entry, the state it is in, and what depends on it.

What must be known about all entries is kept in flat arrays, a few bytes each. The entries
themselves may go cold: they are dropped from memory and read back from the journal on demand.
"""

from array import array
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs

from hivespace.board.cache import EntryCache, Fetch
from hivespace.board.lifecycle import (
    BLOCKED,
    CONSUMED,
    FAILED,
    OPEN,
    STATES,
    TRANSITIONS,
    WITHDRAWN,
)
from hivespace.board.shelf import Shelf
from hivespace.format.sentences import sentence
from hivespace.values.entry import Entry
from hivespace.values.kinds import Kinds, Packed


@attrs.define(eq=False)
class Delay:
    """The timer of an entry that may not be claimed yet."""

    seq: int
    due: int | None


class Board:
    def __init__(self, kinds: Kinds) -> None:
        self.kinds = kinds
        self.size = 0
        # Indexed by seq, which starts at 1.
        self.states = bytearray(1)
        self.positions = array("q", [0])  # the record that posted it
        self.shelves: dict[str, dict[tuple[str, str], Shelf]] = {}
        self.levels: dict[str, None] = {}  # those that have a shelf
        self.keys: dict[tuple[str, str], int] = {}
        self.unmet: dict[int, int] = {}  # by blocked entry: how many things it waits for
        self.delays: dict[int, Delay] = {}
        self.priorities: dict[int, float] = {}  # those that were changed after posting
        self.cancelled: dict[int, None] = {}
        self.doomed: dict[int, None] = {}  # those that ended with an entry that they come after
        self.dependants: dict[int, list[int]] = {}
        self.reasons: dict[int, str] = {}
        self.superseded: dict[int, int] = {}
        self.rejected: dict[int, None] = {}
        self.failed = 0
        # What became claimable in this record without being posted in it.
        self.opened: list[Entry[Any]] = []
        self.fetch: Fetch | None = None
        self._cache = EntryCache()
        self._indexed: list[Shelf] = []  # the shelves that have had an index by state
        self._citing: dict[int, list[int]] | None = None
        self.folds: dict[Any, list[Any]] = {}  # a cache; see View.fold
        self.on_move: Callable[[int, str], None] | None = None  # told of each entry and event
        self.watchers: list[Callable[[Entry[Any]], None]] = []  # told of each that comes or changes

    def entry(self, seq: int) -> Entry[Any]:
        entry = self._cache.hot.get(seq) or self._cache.warm.get(seq)
        if entry is None:
            assert self.fetch is not None, "only a board with a store goes cold"
            entry, size = self.fetch(self.positions[seq], seq)
            if seq in self.priorities:
                entry = attrs.evolve(entry, priority=self.priorities[seq])
            if seq in self.rejected:
                entry = _misfit(entry)
            self._cache.keep(entry, size)
        return entry

    def cool(self, folded: int = 0) -> None:
        """Let older entries go. Call it only when the journal's store holds all of them.

        `folded` is the size of a record just folded, whose entries do not know their own.
        """
        self._cache.hot_bytes += folded
        self._cache.cool()

    def shelf(self, kind: str, desk: str, level: str) -> Shelf:
        shelves = self.shelves.setdefault(kind, {})
        if (desk, level) not in shelves:
            shelves[desk, level] = Shelf(self.entry, self.states, self._indexed.append)
            self.levels[level] = None
        return shelves[desk, level]

    def add(self, entry: Entry[Any], position: int) -> None:
        seq = self.size = self.size + 1
        assert entry.seq == seq, "entries are numbered without gaps"
        state = BLOCKED if entry.after and self._depend(entry) else OPEN
        self._cache.hot[seq] = entry
        self._cache.hot_bytes += entry._packed.size
        self.states.append(state)
        self.positions.append(position)
        try:
            shelf = self.shelves[entry._packed.kind][entry.desk, entry.level]
        except KeyError:
            shelf = self.shelf(entry.kind, entry.desk, entry.level)
        shelf.add(entry, state)
        if entry.key is not None:
            self.keys[entry.desk, entry.key] = seq
        if entry.supersedes is not None:
            self.superseded[entry.supersedes] = seq
        if self._citing is not None:
            _cite(self._citing, entry)
        if self.watchers:
            self._tell(entry)
        if state == BLOCKED:
            self._doom_if_hopeless(seq)

    def _depend(self, entry: Entry[Any]) -> bool:
        unmet = [seq for seq in entry.after if self.states[seq] != CONSUMED]
        for seq in unmet:
            self.dependants.setdefault(seq, []).append(entry.seq)
        if unmet:
            self.unmet[entry.seq] = len(unmet)
        return bool(unmet)

    def move(self, seq: int, event: str) -> None:
        old = self.states[seq]
        new = TRANSITIONS[event].get(old)
        assert new is not None, f"entry {seq} is {STATES[old]}, which rules out {event}"
        # It may be cold, so it is read only if something needs more than its state.
        entry = self.entry(seq) if new == OPEN or self._indexed or self.watchers else None
        self.states[seq] = new
        if entry is not None:
            self.shelves[entry._packed.kind][entry.desk, entry.level].move(entry, old, new)
            if new == OPEN:
                self.opened.append(entry)
            self._tell(entry)
        if self.on_move is not None:
            self.on_move(seq, event)

    def _tell(self, entry: Entry[Any]) -> None:
        for watcher in self.watchers:
            watcher(entry)

    def consume(self, seq: int) -> None:
        self.move(seq, "consume")
        if self.dependants:
            for later in self.dependants.pop(seq, ()):
                self._meet(later)

    def _meet(self, seq: int) -> None:
        """One of the things that the entry waits for has come."""
        if seq in self.unmet:
            self.unmet[seq] -= 1
            if not self.unmet[seq]:
                del self.unmet[seq]
                self.move(seq, "unblock")

    def delay(self, seq: int, until: int) -> Delay | None:
        if self.states[seq] == OPEN:
            self.move(seq, "delay")
        elif self.states[seq] != BLOCKED:  # it was doomed as it was posted
            return None
        self.unmet[seq] = self.unmet.get(seq, 0) + 1
        delay = self.delays[seq] = Delay(seq, until)
        return delay

    def end_delay(self, seq: int) -> None:
        self.delays.pop(seq).due = None
        self._meet(seq)

    def prioritize(self, seq: int, priority: float) -> None:
        old, self.priorities[seq] = self.entry(seq), priority
        self._cache.replace(new := attrs.evolve(old, priority=priority))
        self._tell(new)
        if self.states[seq] == OPEN:
            shelf = self.shelves[old.kind][old.desk, old.level]
            shelf.move(old, OPEN, None)
            shelf.move(new, None, OPEN)
            self.opened.append(new)

    def end(self, seq: int, event: str, reason: str) -> None:
        """End an entry without consuming it, and with it everything that was to come after it."""
        ending = [(seq, event, reason)]
        self.unmet.pop(seq, None)
        while ending:
            seq, event, reason = ending.pop()
            self.move(seq, event)
            self.reasons[seq] = reason
            self.failed += self.states[seq] == FAILED
            if event == "cancel":
                self.cancelled[seq] = None
            if delay := self.delays.pop(seq, None):
                delay.due = None
            for later in self.dependants.get(seq, ()):
                if self.unmet.pop(later, None):
                    ending.append(self._doom(later, seq))

    def _doom(self, seq: int, earlier: int) -> tuple[int, str, str]:
        self.doomed[seq] = None
        if earlier in self.cancelled:
            return seq, "cancel", sentence(["comes_after_cancelled", earlier])
        return seq, "fail", sentence(["comes_after", earlier])

    def _doom_if_hopeless(self, seq: int) -> None:
        if dead := self.dead_before(seq):
            self.end(*self._doom(seq, dead[0]))

    def dead_before(self, seq: int) -> list[int]:
        """The entries that this one comes after, and that have ended without being consumed."""
        return [s for s in self.entry(seq).after if self.states[s] in (FAILED, WITHDRAWN)]

    def fell_with(self, seqs: Iterable[int]) -> dict[int, None]:
        """Those of `seqs` that failed or were cancelled, and all that ended with them."""
        todo = [seq for seq in seqs if self.states[seq] == FAILED or seq in self.cancelled]
        found = dict.fromkeys(todo)
        while todo:
            for later in self.dependants.get(todo.pop(), ()):
                if later in self.doomed and later not in found:
                    found[later] = None
                    todo.append(later)
        return found

    def revive(self, seqs: Sequence[int]) -> None:
        """Give ended entries another life. One that is still hopeless ends again."""
        for seq in seqs:
            self._forget_ending(seq)
            self.move(seq, "retry")
            self.unmet[seq] = 1 + sum(self.states[s] != CONSUMED for s in self.entry(seq).after)
        for seq in seqs:
            if self.states[seq] == BLOCKED:
                self._doom_if_hopeless(seq)
                self._meet(seq)

    def write_off(self, seq: int, reason: str) -> list[int]:
        """Cancel a failed entry, and the dependants that failed with it, which are returned."""
        self._cancel_failed(seq, reason)
        self.doomed.pop(seq, None)  # it must not come back with an entry that it comes after
        reached = [seq]
        for earlier in reached:
            for later in self.dependants.get(earlier, ()):
                if later in self.doomed and self.states[later] == FAILED:
                    self._cancel_failed(later, sentence(["comes_after_cancelled", earlier]))
                    reached.append(later)
        return sorted(reached[1:])

    def _cancel_failed(self, seq: int, reason: str) -> None:
        self.move(seq, "cancel")
        self.reasons[seq], self.cancelled[seq] = reason, None
        self.failed -= 1

    def excuse(self, seq: int) -> None:
        """A failed entry no longer counts as a failure, though it keeps its reason."""
        self.move(seq, "excuse")
        self.failed -= 1

    def _forget_ending(self, seq: int) -> None:
        self.failed -= self.states[seq] == FAILED
        del self.reasons[seq]
        self.cancelled.pop(seq, None)
        self.doomed.pop(seq, None)

    def reject(self, seq: int, reason: str) -> None:
        """File an entry under a kind of its own, so that it spoils no read of the real one."""
        entry = self.entry(seq)
        if self.states[seq] in (OPEN, BLOCKED):
            self.end(seq, "reject", reason)
        self.shelves[entry.kind][entry.desk, entry.level].refile(seq, keep=False)
        self.rejected[seq] = None
        self._tell(entry)
        self._cache.replace(entry := _misfit(entry))
        self.shelf(entry.kind, entry.desk, entry.level).refile(seq, keep=True)

    def citing(self, seq: int) -> Sequence[int]:
        if self._citing is None:
            index: dict[int, list[int]] = {}
            for other in range(1, self.size + 1):
                _cite(index, self.entry(other))
            self._citing = index
        return self._citing.get(seq, ())


def _misfit(entry: Entry[Any]) -> Entry[Any]:
    packed = entry._packed
    return attrs.evolve(entry, packed=Packed(packed._kinds, f"misfit {packed.kind}", packed.data))


def _cite(index: dict[int, list[int]], entry: Entry[Any]) -> None:
    for cited in entry.cites:
        index.setdefault(cited, []).append(entry.seq)
