"""The directory: who knows what, judged by what each member deposited and who built on it."""

from collections import Counter
from collections.abc import Mapping, Sequence

import attrs

from hivespace import View
from hivespace_policies.deliberation.minutes import transcript_of
from hivespace_policies.deliberation.quorum import Standing
from hivespace_policies.deliberation.salience import decay
from hivespace_policies.deliberation.settings import whole
from hivespace_policies.deliberation.traces import (
    Defer,
    Evidence,
    Object,
    Propose,
    Question,
    Refute,
    Support,
    Trace,
)
from hivespace_policies.deliberation.transcript import Move, Transcript, in_force

Affinities = Mapping[str, Mapping[str, int]]
MAX_WEIGHT = 1_000_000


@attrs.frozen(kw_only=True)
class Directory:
    """Gives the floor sooner to the member who knows most about the contested option.

    That member must have taken no side on it. The contested option is the one last deferred, or
    else the strongest that does not carry. A member earns weight on an option by posting evidence
    or traces with citations, and when others cite those.

    Attributes:
        half_life: The number of entries after which a trace is worth half.
        window: The number of entries after which it is worth nothing.
        specialisation: The weight, in tenths, of the member's own traces.
        credibility: The weight, in tenths, of other members' citations of those traces.
        prior: The weight, in tenths, of the member's affinity for the option.
        discredit: How many citations one objection cancels, in tenths.
        floor: The weight that a member needs for the bonus. One fresh `!evidence` earns 3000.
        defer_cap: If it is set, deferrals no longer choose the contested option once the window
            holds this many.

    Raises:
        BadInput: if a setting is not a whole number in its range.
    """

    half_life: int = attrs.field(default=20, validator=whole(1))
    window: int = attrs.field(default=30, validator=whole(1))
    specialisation: int = attrs.field(default=30, validator=whole(0))
    credibility: int = attrs.field(default=20, validator=whole(0))
    prior: int = attrs.field(default=10, validator=whole(0))
    discredit: int = attrs.field(default=20, validator=whole(0))
    floor: int = attrs.field(default=1000, validator=whole(0))
    defer_cap: int | None = attrs.field(default=None, validator=whole(1, optional=True))

    def who_knows(self, view: View, desk: str, topic: str) -> dict[str, int]:
        """Returns the weight on the option `topic` of each actor at the desk that has any."""
        return self._weights(transcript_of(view, desk, tuple(view.actors(desk)), 0), topic, {})

    def _weights(
        self, transcript: Transcript, topic: str, affinities: Affinities
    ) -> dict[str, int]:
        moves = [move for move in self._live(transcript) if move.by_member]
        depositors = {move.seq: move.author for move in moves if _deposit(move.trace)}
        on_topic: set[int] = set()  # deposits that name the topic, or that were cited for it
        special: Counter[str] = Counter()
        credit: Counter[str] = Counter()
        deferred = set()
        for move in moves:
            if move.trace.topic != topic:
                continue
            fresh = decay(transcript.rows - move.row, self.half_life)
            if worth := _deposit(move.trace):
                special[move.author] += worth * fresh // 1000
                on_topic.add(move.seq)
            cited = [s for s in move.trace.cites if depositors.get(s, move.author) != move.author]
            on_topic.update(cited)
            credit.update({depositors[seq]: fresh for seq in cited})
            if type(move.trace) is Defer:
                deferred.add(move.author)
        for move in moves:
            target = move.trace.target or 0
            if type(move.trace) is Object and target in on_topic:
                fresh = decay(transcript.rows - move.row, self.half_life)
                if depositors[target] != move.author:
                    credit[depositors[target]] -= self.discredit * fresh // 10

        weights = {}
        for member in transcript.members:
            declared = 10 * min(affinities.get(member, {}).get(topic, 0), 100)
            credibility = max(credit[member], 0)
            if special[member] or credibility or declared:
                weight = (
                    self.specialisation * special[member]
                    + self.credibility * credibility
                    + self.prior * declared
                ) // 10
                weights[member] = 0 if member in deferred else min(weight, MAX_WEIGHT)
        return weights

    def _knower(
        self, transcript: Transcript, standings: Sequence[Standing], affinities: Affinities
    ) -> str | None:
        """The member who earns the `knows` bonus, if any does."""
        moves = self._live(transcript)
        topic = self._contested(moves, standings)
        if topic is None or not (weights := self._weights(transcript, topic, affinities)):
            return None
        holder = max(weights, key=weights.__getitem__)
        said = {type(m.trace) for m in moves if m.author == holder and m.trace.topic == topic}
        return holder if weights[holder] >= self.floor and said <= {Evidence, Question} else None

    def _contested(self, moves: Sequence[Move], standings: Sequence[Standing]) -> str | None:
        deferrals = [move.trace.topic for move in moves if type(move.trace) is Defer]
        if deferrals and (self.defer_cap is None or len(deferrals) < self.defer_cap):
            return deferrals[-1]
        uncarried = [standing for standing in standings if not standing.carries]
        return max(uncarried, key=lambda standing: standing.score).topic if uncarried else None

    def _live(self, transcript: Transcript) -> Sequence[Move]:
        return in_force(transcript.recent(self.window))


def _deposit(trace: Trace) -> int:
    if type(trace) is Evidence:
        return 1000
    return 600 if trace.cites and type(trace) in (Propose, Support, Refute) else 0
