"""What has become of a question. It only reads the ledger, and knows of no policy.

An actor's entry follows from the entry that it replies to, or else from the one that woke the
actor. A question's family is the question and all that follows from it. The answer is the first
reply to the question on its own desk; one on another desk hands it over. Failing that it is the
family's last word, once nothing is under way for any of them: no activation, no standing bid, and
no policy that has yet to decide.
"""

from collections.abc import Iterator
from typing import Any, Literal

import attrs

from hivespace.board.lifecycle import BLOCKED, CONSUMED, FAILED, OPEN
from hivespace.errors import BadInput, Refused
from hivespace.format.body import parse
from hivespace.format.changes import Delayed
from hivespace.format.waits import ForClaim, ForEntry, ForTime
from hivespace.ledger.activations import Activation, Failure
from hivespace.ledger.ledger import Ledger
from hivespace.runtime.state import Marker
from hivespace.values.approval import PROPOSAL
from hivespace.values.entry import Entry, readable

Verdict = Entry[Any] | Refused | None


@attrs.frozen
class Progress:
    """Says where a question stands. `History.progress` returns one."""

    state: Literal["working", "waiting", "answered", "refused"]
    """It is `waiting` while a proposal that follows from the question waits for a person."""
    answer: Entry[Any] | None
    """The answer, if the state is `answered`."""
    refusal: Refused | None
    """What `ask` would raise, if the state is `refused`."""
    approvals: list[Entry[Any]]
    """The proposals that follow from the question and wait for a person."""
    entries: list[Entry[Any]]
    """All that follows from the question, and that its author may read."""


def cause_of(entry: Entry[Any]) -> int | None:
    if entry.parent is not None and entry.parent in entry.cites:
        return entry.parent
    return entry.cites[0] if entry.cites else None


class Inquiry:
    def __init__(self, ledger: Ledger, seq: int, expect: type | str | None) -> None:
        board = ledger.board
        if not 0 < seq <= board.size:
            raise BadInput(f"there is no entry {seq}; the board has {board.size:,}")
        self.question = board.entry(seq)
        self.family: dict[int, bool] = {seq: False}  # true for those that a `delay=` put off
        self.read_to = seq
        self._ledger = ledger
        self._kind = kind_expected(ledger, expect)
        self._old = board.size  # those that may have had a delay, which the ledger has forgotten
        self._reply: Entry[Any] | None = None
        self._words: list[Entry[Any]] = []
        self._proposals: list[Entry[Any]] = []
        self._witness: Activation | None = None  # the last that was found to be under way
        self._busy_at = board.positions[seq]  # the latest record that left something to do

    def catch_up(self, whole: bool = False) -> None:
        """Read the entries that are new; unless `whole`, only as far as a reply."""
        board = self._ledger.board
        while self.read_to < board.size and (whole or self._reply is None):
            self.read_to += 1
            self.take(board.entry(self.read_to))

    def take(self, entry: Entry[Any]) -> bool:
        """True if the entry joins the family."""
        ledger, question, seq = self._ledger, self.question, entry.seq
        cause = cause_of(entry)
        if cause not in self.family or entry.author not in ledger.seating.seats:
            return False
        self.family[seq] = self.family[cause] or self._was_delayed(seq)
        self._busy_at = max(self._busy_at, ledger.board.positions[seq])
        if not self.may_read(entry):
            return True
        if entry.kind == PROPOSAL:
            self._proposals.append(entry)
        elif self._kind in (None, entry.kind):
            self._words.append(entry)
            replies = entry.parent == cause == question.seq and entry.desk == question.desk
            if replies and self._reply is None:
                self._reply = entry
        return True

    def may_read(self, entry: Entry[Any]) -> bool:
        return readable(entry, self.question.author)

    def approvals(self) -> list[Entry[Any]]:
        return [entry for entry in self._proposals if entry.seq in self._ledger.waits.approvals]

    def verdict(self, settled: int) -> Verdict:
        """None while it is too soon to say. `settled` is as in `Marker`."""
        ledger, seq = self._ledger, self.question.seq
        if self._reply is not None:
            return self._reply
        if seq in ledger.board.reasons:
            return self._refusal(seq)
        if self._witness is not None and _is_moving(self._witness):
            self._busy_at = ledger.position + 1
            return None
        prompt = [word for word in self._words if not self.family[word.seq]]
        scope = [seq for seq, put_off in self.family.items() if not (put_off and prompt)]
        if ledger.seating.unattended or next(self._under_way(scope), None):
            return None
        if ledger.settings["policies"] and settled < min(self._busy_at, ledger.position):
            return None
        word = self._last_word(prompt or self._words)
        if any(self._onlookers(patient=word is None)):
            return None
        return self._loss(scope, word) or word or self._silence()

    def progress(self, verdict: Verdict) -> Progress:
        entries = map(self._ledger.board.entry, list(self.family)[1:])
        approvals, seen = self.approvals(), list(filter(self.may_read, entries))
        if verdict is None:
            return Progress("waiting" if approvals else "working", None, None, approvals, seen)
        if isinstance(verdict, Refused):
            return Progress("refused", None, verdict, approvals, seen)
        return Progress("answered", verdict, None, approvals, seen)

    def unfinished(self, state: str) -> list[int]:
        """The entries to cancel, so that nothing more is done about the question."""
        question = [] if state == "answered" else [self.question.seq]
        return sorted({*question, *self._under_way(list(self.family))})

    def _under_way(self, scope: list[int]) -> Iterator[int]:
        ledger, wanted = self._ledger, set(scope)
        seating, held, states = ledger.seating, ledger.claims.held, ledger.board.states
        for seq in reversed(scope):
            if claim := held.get(seq):
                if claim.activation is None or _is_moving(claim.activation):
                    self._witness = claim.activation
                    yield seq
            elif states[seq] == BLOCKED or seq in ledger.waits.referrals:
                yield seq
        asked_at = ledger.board.positions[self.question.seq]
        for activation in reversed(ledger.turns.in_flight.values()):
            if activation.positions[0] < asked_at:
                break
            if not wanted.isdisjoint(activation.entries) and _is_moving(activation):
                self._witness = activation
                yield from wanted.intersection(activation.entries)
        for seat in seating.seat_list:
            if seat.offers and seat.retired is None and seat.desk.closed is None:
                yield from (seq for seq in scope if seq in seat.offers)
        for backoff in ledger.pacing.backoffs.values():
            yield from wanted.intersection(backoff.keys)

    def _onlookers(self, patient: bool) -> Iterator[bool]:
        """Whether somebody whom the family did not wake may be about to speak.

        That is an actor that was already running, or that a policy called on. With nothing to
        show so far we are `patient`, and wait for sleepers and members elsewhere too.
        """
        ledger, seq = self._ledger, self.question.seq
        asked_at, unclaimed = ledger.board.positions[seq], ledger.board.states[seq] == OPEN
        if patient:
            seats = ledger.seating.seat_list
            policies = ledger.settings["policies"]
            yield any(s.paused and not s.retired and s.desk.name in policies for s in seats)
            if any(ledger.board.states[one] == OPEN for one in self.family):
                yield any(seat.outside and not seat.retired for seat in seats)
            yield unclaimed and any(seat.starts and not seat.retired for seat in seats)
        for activation in ledger.turns.in_flight.values():
            ours = not self.family.keys().isdisjoint(activation.entries)
            if activation.entries and activation.positions[0] > asked_at and not ours:
                continue
            waits = [wait for wait in activation.waits if not wait.over]
            has_looked = activation.positions[-1] > asked_at or not waits
            timed = any(wait.due is not None for wait in waits)
            if patient and timed and (has_looked or (unclaimed and not activation.entries)):
                yield True
            elif has_looked and _is_moving(activation):
                yield not (waits and all(isinstance(wait.on, ForTime) for wait in waits))

    def _last_word(self, words: list[Entry[Any]]) -> Entry[Any] | None:
        """Prose comes before other values, and the asker's desk before other desks."""
        if self._kind is not None:
            return words[-1] if words else None
        states, desk = self._ledger.board.states, self.question.desk
        left = [word for word in words if states[word.seq] < CONSUMED]  # not a step on the way
        return max(left, key=lambda e: (_is_prose(e), e.desk == desk, e.seq), default=None)

    def _loss(self, scope: list[int], word: Entry[Any] | None) -> Refused | None:
        """A failure or a cancellation after which nobody said anything."""
        ledger, board = self._ledger, self._ledger.board
        given_up = [seat.given_up for seat in ledger.seating.seat_list if seat.given_up]
        for seq in reversed(scope):
            ended = board.states[seq] == FAILED or seq in board.cancelled
            if not (ended or any(seq in entries for entries in given_up)):
                continue
            turn = next((f.turn for f in self._failures(seq)), 0)
            lost_at = max(board.positions[seq], ledger.turns.positions[turn])
            if word is None or board.positions[word.seq] <= lost_at:
                return self._refusal(seq)
        return None

    def _failures(self, seq: int) -> Iterator[Failure]:
        """The newest first. Those of other entries are passed over, back to the question."""
        turns = self._ledger.turns
        asked_at = self._ledger.board.positions[self.question.seq]
        for failure in reversed(turns.failures):
            if failure.entry == seq:
                yield failure
            elif turns.positions[failure.turn] < asked_at and failure.error != "LeaseExpired":
                return

    def _refusal(self, seq: int) -> Refused:
        board = self._ledger.board
        why = board.reasons.get(seq) or next(map(str, self._failures(seq)), "it was given up")
        return Refused("cancelled" if seq in board.cancelled else "failed", f"entry {seq}: {why}")

    def _silence(self) -> Refused:
        seq = self.question.seq
        heard = len(self.family) > 1 or self._witness or self._ledger.board.states[seq] != OPEN
        if not heard:
            return Refused("no_answerer", f"no actor took up entry {seq}, or none said anything")
        wanted = f"a {self._kind}" if self._kind else "anything"
        asker = self.question.author
        return Refused("no_reply", f"entry {seq} did not lead to {wanted} that {asker} may read")

    def _was_delayed(self, seq: int) -> bool:
        ledger = self._ledger
        if seq in ledger.board.delays and seq not in ledger.claims.missed:
            return True
        if seq > self._old or self._reply is not None:
            return False
        rows = ledger.source.read(ledger.board.positions[seq] - 1, 1)
        changes = parse(rows[0]).changes if rows else ()
        return any(isinstance(change, Delayed) and change.seq == seq for change in changes)


def verdict_from_afar(inquiry: Inquiry, ledger: Ledger, marker: Marker) -> Verdict:
    """For a reader, which learns from the marker what the writer would know of its own run."""
    reason, detail = marker.ending(ledger)
    settled = marker.settled
    if settled > ledger.position:  # of records that this reader has yet to see
        settled = 0
    if (verdict := inquiry.verdict(settled)) is None and reason in ("budget", "suspended"):
        return Refused("budget" if reason == "budget" else "stopped", detail)
    return verdict


def kind_expected(ledger: Ledger, expect: type | str | None) -> str | None:
    if isinstance(expect, type):
        return ledger.board.kinds.learn(expect)
    if not isinstance(expect, str | None):
        raise BadInput(f"expect takes a class or its name, not {expect!r:.80}")
    return expect


def _is_moving(activation: Activation) -> bool:
    """False once it is over, and while it waits only for entries that others have yet to post."""
    waits = [wait.on for wait in activation.waits if not wait.over]
    passive = waits and all(isinstance(on, ForEntry | ForClaim) for on in waits)
    return activation.phase != "over" and not passive


def _is_prose(entry: Entry[Any]) -> bool:
    data = entry._packed.plain
    return isinstance(data.get("text") if isinstance(data, dict) else data, str)
