"""The episode: a blind opening, a debate, a one-way switch to committing, and a named ending.

`Rules.step` is the whole protocol, as a pure function of the transcript and the turns taken.
"""

from collections.abc import Collection, Mapping
from typing import Any, Literal

import attrs

from hivespace_policies.deliberation.market import Market, Offer
from hivespace_policies.deliberation.quorum import Quorum, Standing
from hivespace_policies.deliberation.transcript import Transcript

Ending = Literal["converged", "deadlocked", "exhausted", "idle"]
Phase = Literal["deliberate", "commit", "estimate", "debate", "closed"]


@attrs.frozen
class Call:
    """Give `member` the floor. `memo` is handed back to the next step."""

    member: str
    reason: str
    phase: Phase
    blind: bool
    standings: tuple[Standing, ...]
    memo: Any = None


@attrs.frozen
class End:
    ending: Ending
    topic: str | None
    reason: str
    standings: tuple[Standing, ...]


@attrs.frozen(kw_only=True)
class Rules:
    budget: int = 12
    blind: bool = True
    count_last_commit: bool = True
    quorum: Quorum = attrs.Factory(Quorum)
    market: Market = attrs.Factory(Market)

    def step(
        self,
        transcript: Transcript,
        turns: Mapping[str, int],
        boundary: int | None,
        busy: Collection[str] = (),
    ) -> Call | End | None:
        """What happens next, or None to wait for the `busy` members, who are off the floor.

        `boundary`, the memo, is the latest entry when a quorum first formed.
        """
        # A member who had a turn and wrote nothing must not keep the others blind for ever.
        unheard = {m for m in transcript.members if m not in transcript.wrote and not turns.get(m)}
        blind = self.blind and bool(unheard)
        exhausted = sum(turns.values()) >= self.budget
        if busy and (exhausted or not blind):
            return None

        window = transcript.recent(self.quorum.window)
        standings = self.quorum.standings(window)
        carried = [standing for standing in standings if standing.carries]
        if not busy:
            if len(carried) == 1 and boundary is not None:
                topic, count = carried[0].topic, len(carried[0].supporters)
                in_time = self.count_last_commit or not exhausted
                if in_time and transcript.committed(topic, after=boundary):
                    why = f"committed with {count} of {len(transcript.members)} behind it"
                    return End("converged", topic, why, standings)
            if exhausted:
                return End("exhausted", None, f"all {self.budget} turns are spent", standings)
            sided = {name for standing in carried for name in standing.supporters}
            if len(carried) > 1 and sided.issuperset(transcript.members):
                topics = " and ".join(f"#{standing.topic}" for standing in carried)
                return End("deadlocked", None, f"{topics} carry and nobody is neutral", standings)

        offers = self.market.offers(transcript, window, standings, turns)
        if busy:
            offers = [o for o in offers if o.member in unheard and o.member not in busy]
        if not offers:
            return None if busy else End("idle", None, "nobody has anything to add", standings)
        if boundary is None and len(carried) == 1:
            boundary = transcript.last
        best = max(offers, key=lambda offer: offer.amount)
        phase: Phase = "deliberate" if boundary is None else "commit"
        return Call(best.member, _explain(best, len(offers)), phase, blind, standings, boundary)


_REASONS = {
    "addressed": "another member cited or answered it",
    "dissent": "the leading options are tied and it backs none of them",
    "knows": "it knows most about the contested option",
    "quiet": "somebody dominates and it has said least",
    "salience": "no bonus applies",
}


def _explain(offer: Offer, rivals: int) -> str:
    return f"{offer.reason}: best of {rivals} offers at {offer.amount}; {_REASONS[offer.reason]}"
