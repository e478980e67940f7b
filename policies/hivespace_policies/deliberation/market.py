"""The attention market: each member's urge to speak, and so who has the floor next."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import attrs

from hivespace_policies.deliberation.directory import Affinities, Directory
from hivespace_policies.deliberation.quorum import Standing
from hivespace_policies.deliberation.salience import Salience
from hivespace_policies.deliberation.transcript import Move, Transcript

BONUSES = {"addressed": 2000, "dissent": 1500, "knows": 1250, "quiet": 1000, "salience": 0}
DOMINANCE_PENALTY = 3000
# A turn raises the speaker's threshold by the first, and lowers everyone else's by the second.
FATIGUE, REST = 500, 250


class Offer(NamedTuple):
    member: str
    amount: int
    reason: str


@attrs.frozen(kw_only=True)
class Market:
    dominance_cap: int = 50
    repetition_cap: int = 3
    salience: Salience = attrs.Factory(Salience)
    directory: Directory | None = None
    affinities: Affinities = attrs.Factory(dict)

    def offers(
        self,
        transcript: Transcript,
        window: Sequence[Move],
        standings: Sequence[Standing],
        turns: Mapping[str, int],
    ) -> list[Offer]:
        """The offer of every member whose urge reaches its threshold, in desk order."""
        cap = self.repetition_cap
        saturated = {s.topic for s in standings if cap and len(s.supporters) >= cap}
        common = self.salience._total(transcript, saturated, {})

        most = max([len(standing.supporters) for standing in standings], default=0)
        leaders = [s for s in standings if most and len(s.supporters) == most]
        partisans = {name for standing in leaders for name in standing.supporters}
        knower = self.directory and self.directory._knower(transcript, standings, self.affinities)
        shares = _shares(transcript.members, window, standings)
        limit = sum(shares.values()) * self.dominance_cap
        dominant = {member for member, share in shares.items() if share * 100 > limit}
        quietest = min(shares, key=shares.__getitem__) if dominant else None

        spent = sum(turns.values())
        offers = []
        for member in transcript.members:
            if member in transcript.addressed:
                reason = "addressed"
            elif len(leaders) > 1 and member not in partisans:
                reason = "dissent"
            elif member == knower:
                reason = "knows"
            else:
                reason = "quiet" if member == quietest else "salience"
            own = self.affinities.get(member)
            urge = self.salience._total(transcript, saturated, own) if own else common
            urge += BONUSES[reason] - (DOMINANCE_PENALTY if member in dominant else 0)
            spoken = turns.get(member, 0)
            threshold = FATIGUE * spoken - REST * (spent - spoken)
            if urge >= threshold and member not in transcript.resting:
                offers.append(Offer(member, urge - threshold, reason))
        return offers


def _shares(
    members: Sequence[str], window: Sequence[Move], standings: Sequence[Standing]
) -> dict[str, int]:
    """Each member's grounded traces, which count only while it supports something."""
    backers = {name for standing in standings for name in standing.supporters}
    shares = dict.fromkeys(members, 0)
    for move in window:
        if move.trace.cites and move.author in backers:
            shares[move.author] += 1
    return shares
