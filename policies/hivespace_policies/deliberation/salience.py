"""Salience: how loudly a trace calls for attention."""

from collections.abc import Collection, Mapping

import attrs

from hivespace_policies.deliberation.settings import whole
from hivespace_policies.deliberation.traces import Support, Trace
from hivespace_policies.deliberation.transcript import Transcript

NEUTRAL = 50
_HALVINGS = 10  # 1000 >> 10 is 0


def decay(age: int, half_life: int) -> int:
    """1000 when new, halved every `half_life` rows, and a straight line in between."""
    top = 1000 >> (age // half_life)
    return top - (top - top // 2) * (age % half_life) // half_life


@attrs.frozen(kw_only=True)
class Salience:
    """The weights, in tenths, of a trace's recency, importance and relevance to a member."""

    recency: int = attrs.field(default=5, validator=whole(0))
    importance: int = attrs.field(default=30, validator=whole(0))
    relevance: int = attrs.field(default=20, validator=whole(0))
    half_life: int = attrs.field(default=20, validator=whole(1))

    def of(self, kind: type[Trace], freshness: int, affinity: int = NEUTRAL) -> int:
        """The salience of one trace, whose `decay` is `freshness`."""
        return (
            self.recency * freshness
            + self.importance * kind.importance
            + self.relevance * 10 * min(affinity, 100)
        ) // 10

    def total(
        self, transcript: Transcript, saturated: Collection[str], affinities: Mapping[str, int]
    ) -> int:
        """The sum over the whole episode, leaving out support for the `saturated` topics.

        A trace that has decayed to nothing is worth a constant, so the counts by kind give the
        sum as if all had, and only the recent ones need a correction.
        """
        total = sum(count * self.of(kind, 0) for kind, count in transcript.kinds.items())
        for topic in {*saturated, *affinities}:
            for kind, count in transcript.kinds_on.get(topic, {}).items():
                total -= count * self.of(kind, 0)
                if kind is not Support or topic not in saturated:
                    total += count * self.of(kind, 0, affinities.get(topic, NEUTRAL))
        for move in transcript.recent(_HALVINGS * self.half_life):
            kind, topic = type(move.trace), move.trace.topic or ""
            if kind is not Support or topic not in saturated:
                # Relevance adds whole tens before the division, so it cancels here.
                fresh = decay(transcript.rows - move.row, self.half_life)
                total += self.of(kind, fresh) - self.of(kind, 0)
        return total
