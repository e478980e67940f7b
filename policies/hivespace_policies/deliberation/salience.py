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
    """How much each trace adds to a member's offer for the floor. The weights are in tenths.

    Attributes:
        recency: The weight of how recent the trace is.
        importance: The weight of the importance of its kind.
        relevance: The weight of the member's affinity for its option.
        half_life: The number of entries after which its recency has halved.

    Raises:
        BadInput: if a setting is not a whole number in its range.
    """

    recency: int = attrs.field(default=5, validator=whole(0))
    importance: int = attrs.field(default=30, validator=whole(0))
    relevance: int = attrs.field(default=20, validator=whole(0))
    half_life: int = attrs.field(default=20, validator=whole(1))

    def _lasting(self, kind: type[Trace], affinity: int = NEUTRAL) -> int:
        """The part of a trace's salience that never decays. Importances are whole tens."""
        return self.importance * kind._importance // 10 + self.relevance * min(affinity, 100)

    def _total(
        self, transcript: Transcript, saturated: Collection[str], affinities: Mapping[str, int]
    ) -> int:
        """The sum over the whole episode, leaving out support for the `saturated` topics.

        The lasting part comes from the counts by kind, so only recent traces are visited.
        """
        total = sum(count * self._lasting(kind) for kind, count in transcript.kinds.items())
        for topic in {*saturated, *affinities}:
            for kind, count in transcript.kinds_on.get(topic, {}).items():
                total -= count * self._lasting(kind)
                if kind is not Support or topic not in saturated:
                    total += count * self._lasting(kind, affinities.get(topic, NEUTRAL))
        for move in transcript.recent(_HALVINGS * self.half_life):
            if type(move.trace) is not Support or move.trace.topic not in saturated:
                total += self.recency * decay(transcript.rows - move.row, self.half_life) // 10
        return total
