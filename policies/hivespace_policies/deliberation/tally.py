"""The tally of a pool: the mean of the estimates, and the facts that overrule it."""

import math
from collections.abc import Callable
from typing import cast

from hivespace_policies.deliberation.quorum import Standing
from hivespace_policies.deliberation.traces import Ack, Estimate, Object, RuleOut, Trace
from hivespace_policies.deliberation.transcript import Move, Transcript


class Tally:
    """Built afresh from each voice's latest word, so its cost is members times options.

    A voice is a member, or somebody on another desk whom a member relays.
    """

    def __init__(self, transcript: Transcript, seen: Callable[[Move], bool] | None = None) -> None:
        def latest(kind: type[Trace]) -> dict[str, dict[str, Move]]:
            found: dict[str, dict[str, Move]] = {}
            for topic, voices in transcript.latest[kind].items():
                for voice, move in voices.items():
                    counts = move.by_member or kind in (RuleOut, Object)
                    if (
                        counts
                        and move.seq not in transcript.superseded
                        and (not seen or seen(move))
                    ):
                        found.setdefault(topic, {})[voice] = move
            return found

        estimates, objections, assents = latest(Estimate), latest(Object), latest(Ack)
        self.grades = {
            topic: {voice: cast(Estimate, move.trace).score for voice, move in moves.items()}
            for topic, moves in estimates.items()
        }
        self.means = {t: math.fsum(g.values()) / len(g) for t, g in self.grades.items()}
        facts = {
            topic: stated
            for topic, stated in latest(RuleOut).items()
            if _stands(stated, objections.get(topic, {}))
        }
        self.excluded = facts.keys()

        best: dict[str, float] = {}
        for topic, grades in self.grades.items():
            for voice, grade in grades.items() if topic not in facts else ():
                best[voice] = max(grade, best.get(voice, grade))
        supporters = {
            topic: tuple(
                [v for v, grade in grades.items() if topic not in facts and grade == best[v]]
            )
            for topic, grades in self.grades.items()
        }

        def merit(topic: str) -> tuple[float, int]:
            return self.means[topic], len(supporters[topic])

        # A mean of a few grades is not comparable with a mean of all of them.
        graded = [t for t, grades in self.grades.items() if 2 * len(grades) > len(best)]
        self.ranking = sorted([t for t in graded if t not in facts], key=merit, reverse=True)
        top = self.ranking[:2]
        tied = len(top) == 2 and merit(top[0]) == merit(top[1])
        self.leader = top[0] if top and not tied else None
        self.standings = tuple(
            Standing(
                topic,
                supporters.get(topic, ()),
                score=self.means.get(topic, 0.0),
                carries=topic == self.leader,
                entries=tuple(
                    {m.seq: None for m in (facts.get(topic) or estimates[topic]).values()}
                ),
                refuted_by=tuple(facts.get(topic, ())),
                assenting=tuple(assents.get(topic, ())),
            )
            for topic in {**estimates, **facts}
        )

    def preference(self, topic: str, over: str) -> dict[str, float]:
        """By how much each voice that graded both options prefers the first."""
        other = self.grades[over]
        return {v: grade - other[v] for v, grade in self.grades[topic].items() if v in other}


def _stands(stated: dict[str, Move], objections: dict[str, Move]) -> bool:
    """A fact holds until more members dispute it than state it. People outrank members."""
    if not all(move.by_member for move in stated.values()):
        return True
    return len(objections) <= len(stated) and all(move.by_member for move in objections.values())
