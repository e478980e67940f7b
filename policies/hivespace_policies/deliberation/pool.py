"""`Pool`: grade blind, take the mean, and debate only what the mean leaves in doubt.

A vote keeps one bit of what a member knows, and a member who has seen the vote adds less than
that. So the pool asks for everything first, while the members' errors are still independent.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any, ClassVar

import attrs

from hivespace_policies.deliberation.chair import Chair
from hivespace_policies.deliberation.episode import Call, End
from hivespace_policies.deliberation.settings import whole
from hivespace_policies.deliberation.tally import Tally
from hivespace_policies.deliberation.transcript import Transcript


@attrs.frozen(kw_only=True)
class Pool(Chair):
    """A desk policy that chooses the option with the best mean grade, unless a fact rules it out.

    Attributes:
        members: The actors who take part. The default is every actor at the desk but the clerk.
            Earlier members win ties for the floor.
        opens: A pattern for the entry that states the task. No member is called on before it is
            posted. The default is the first entry by a non-member at the desk, or by a person on
            `general`.
        clerk: An actor at the desk that gets one turn after the ending, to act on the decision.
        blind: Whether the members take their opening turns without seeing each other's posts.
        tries: How often in all a member is asked for its estimates, if it gives none.
        rounds: The most turns that one member gets in the debate.

    Raises:
        BadInput: if a setting is out of range, or the clerk is among the members.
    """

    tries: int = attrs.field(default=2, validator=whole(1))
    rounds: int = attrs.field(default=1, validator=whole(0))

    # Another desk that asks what this one thinks should hear all of it.
    _errands_wait_for: ClassVar[str | None] = "estimate"

    def _step(
        self, transcript: Transcript, turns: Mapping[str, int], memo: Any, busy: Collection[str]
    ) -> Call | End | None:
        """`memo` counts each member's turns in debate, and is None until the debate begins."""
        members = transcript.members
        owing = [
            name
            for name in (members if memo is None else ())
            if name not in transcript.answered and name not in busy
            if turns.get(name, 0) < self.tries
        ]
        if busy and not owing:
            return None
        tally = Tally(transcript)
        if owing:
            name = min(owing, key=lambda name: turns.get(name, 0))
            why = "its last turn held no estimate" if name in turns else "it has not been asked"
            return Call(name, f"opening: {why}", "estimate", self.blind, tally.standings)

        debated = memo or {}
        doubts = [
            doubt for doubt in _doubts(tally, members) if debated.get(doubt[0], 0) < self.rounds
        ]
        if not doubts:
            return _ending(tally)
        name, why = min(doubts, key=lambda doubt: debated.get(doubt[0], 0))
        memo = dict(sorted({**debated, name: debated.get(name, 0) + 1}.items()))
        return Call(name, why, "debate", False, tally.standings, memo)

    def _quorum(self, size: int) -> None:
        return None


def _doubts(tally: Tally, members: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Who should be heard before the leader wins, and why, the most pressing first."""
    first = tally.ranking[0] if tally.ranking else None
    for topic in sorted(tally.means, key=tally.means.__getitem__, reverse=True):
        if topic == first:
            break
        if topic in tally.excluded:
            keen = tally.preference(topic, first) if first else tally.grades[topic]
            why = f"contested: #{topic} would lead, but is ruled out"
            yield from ((name, why) for name in _keenest(keen, members))
        elif topic not in tally.ranking:
            why = f"incomplete: #{topic} would lead, but too few have graded it"
            yield from ((name, why) for name in members if name not in tally.grades[topic])
    if first and len(tally.ranking) > 1:
        second = tally.ranking[1]
        gaps = tally.preference(second, first)
        if tally.means[first] - tally.means[second] <= _standard_error(list(gaps.values())):
            why = f"close: #{first} leads #{second} by less than the members' disagreement explains"
            doubters = members if tally.leader is None else _keenest(gaps, members)
            yield from ((name, why) for name in doubters)


def _keenest(preference: Mapping[str, float], members: tuple[str, ...]) -> list[str]:
    keen = [name for name in members if preference.get(name, 0) > 0]
    return sorted(keen, key=preference.__getitem__, reverse=True)


def _standard_error(sample: list[float]) -> float:
    if len(sample) < 2:
        return 0.0
    mean = math.fsum(sample) / len(sample)
    spread = math.fsum([(value - mean) * (value - mean) for value in sample])
    return math.sqrt(spread / (len(sample) - 1) / len(sample))


def _ending(tally: Tally) -> End:
    if tally.leader is not None:
        mean, count = tally.means[tally.leader], len(tally.grades[tally.leader])
        among = " of those still in the running" if max(tally.means.values()) > mean else ""
        estimates = f"{count} estimate{'s' * (count != 1)}"
        why = f"it has the best mean{among}, {mean:.1f} from {estimates}"
        return End("converged", tally.leader, why, tally.standings)
    if not tally.means:
        return End("idle", None, "nobody gave an estimate", tally.standings)
    if tally.ranking:
        why = f"#{tally.ranking[0]} and #{tally.ranking[1]} are tied"
    else:
        why = "every option is ruled out, or graded by too few"
    return End("deadlocked", None, why, tally.standings)
