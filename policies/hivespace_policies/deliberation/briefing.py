"""What a member is told when it gets the floor, and what everybody is told at the end."""

from collections.abc import Sequence
from typing import Any, cast, get_args

import attrs

from hivespace import Turn, View
from hivespace_policies.deliberation.episode import Ending, Phase
from hivespace_policies.deliberation.minutes import transcript_of, transcript_since
from hivespace_policies.deliberation.quorum import Quorum, Standing
from hivespace_policies.deliberation.tally import Tally
from hivespace_policies.deliberation.transcript import Move, Transcript

# A prompt stays the same size however large the room: past these it says how many are left out.
_MOST_OPTIONS, _MOST_NAMES = 16, 8


@attrs.frozen
class Decision:
    """How a `Pool` or a `Deliberation` ended.

    Attributes:
        ending: One of `converged`, `deadlocked`, `exhausted` and `idle`.
        topic: The option that was chosen. It is `None` unless the desk converged.
        reason: Why it ended so, in words.
        standings: Where each option stood at the end.
        silent: The members who never posted a trace, not even `!ack`.
    """

    ending: Ending
    topic: str | None
    reason: str
    standings: tuple[Standing, ...]
    silent: tuple[str, ...]

    def __str__(self) -> str:
        return closing_words(self.ending, self.topic, self.reason)


def closing_words(ending: Ending, topic: str | None, reason: str) -> str:
    """The reason with which the desk closes. It is the journal's one record of the decision."""
    return f"{ending}: {reason}" if topic is None else f"{ending} on #{topic}: {reason}"


def is_decision(words: str) -> bool:
    return words.partition(": ")[0].partition(" on #")[0] in get_args(Ending)


def decision_from(words: str, standings: tuple[Standing, ...], silent: tuple[str, ...]) -> Decision:
    head, _, reason = words.partition(": ")  # a topic holds no space
    ending, _, topic = head.partition(" on #")
    return Decision(cast(Ending, ending), topic or None, reason, standings, silent)


@attrs.frozen(kw_only=True)
class Briefing:
    """How things stand, as far as this member may see. `str()` turns it into text for a prompt.

    Attributes:
        phase: It is `estimate` or `debate` in a pool, `estimate` in a panel, and `deliberate` or
            `commit` in a deliberation. For the clerk it is `closed`.
        blind: Whether the other members' posts are hidden in this turn.
        turn: The number of this turn, counted from when the task was taken up.
        reason: Why this member got the turn.
        task: The number of the task's entry.
        threshold: How many supporters carry an option. It is `None` in a pool or a panel.
        standings: Where each option stands.
        silent: The members who have posted no trace, not even `!ack`. It is empty in a blind turn.
        decision: The decision, which only the clerk is given.
    """

    phase: Phase
    blind: bool
    turn: int
    reason: str
    task: int | None
    threshold: int | None
    standings: tuple[Standing, ...]
    silent: tuple[str, ...]
    decision: Decision | None = None

    def __str__(self) -> str:
        lines = [f"The desk has ended, {self.decision}." if self.decision else self._situation()]
        shown = sorted(self.standings, key=self._rank)[:_MOST_OPTIONS]
        lines += ["Standings:", *map(self._line, shown)] if shown else ["No standings yet."]
        if len(self.standings) > len(shown):
            lines.append(f"- and {len(self.standings) - len(shown)} weaker options")
        if self.silent:
            lines.append(f"Silent so far, which is not assent: {_some(self.silent)}.")
        if self.decision is None:
            lines.append("Write each move on its own line, starting with the !, outside code.")
            lines += _MOVES[self.phase]
        return "\n".join(lines)

    def _situation(self) -> str:
        said = {
            "deliberate": f"An option carries once {self.threshold} members back it.",
            "commit": "An option has reached a quorum. Commit to the one that carries, or object.",
            "estimate": "Grade every option on your own judgement, and state any decisive fact.",
            "debate": f"You are asked because {self.reason.partition(': ')[2]}.",
        }[self.phase]
        blind = " The opening is blind: you cannot see the other members." if self.blind else ""
        return f"Turn {self.turn}. {said}{blind}"

    def _rank(self, standing: Standing) -> tuple[bool, float]:
        return not standing.carries, -(
            len(standing.supporters) if self.threshold else standing.score
        )

    def _line(self, standing: Standing) -> str:
        pooled = self.threshold is None
        count = f"{len(standing.supporters)} of the {self.threshold} needed"
        parts = [f"mean {standing.score:.1f}" if pooled else count]
        if standing.carries:
            parts.append("leads" if pooled else "carries")
        for label, names in (
            ("first choice of" if pooled else "backed by", standing.supporters),
            ("silenced by an objection:", standing.silenced),
            ("ruled out by" if pooled else "refuted by", standing.refuted_by),
            ("assented to by", standing.assenting),
            ("entries", [f"^{seq}" for seq in standing.entries]),
        ):
            if names:
                parts.append(f"{label} {_some(names)}")
        return f"- #{standing.topic} ({'; '.join(parts)})"


# No line starts with its marker, so a model that repeats its prompt makes no move.
_PROPOSE = "To open an option and back it: !propose #option why"
_SUPPORT = "To back one, citing the entry that convinces you: !support #option ^N why"
_OBJECT = "To dispute entry N, citing entry M: !object >N ^M why"
_EVIDENCE = "To state a fact for others to cite: !evidence #option the fact"
_SUPERSEDE = "To take back an entry of yours: !supersede ^N"
_ACK = "If you have nothing to add: !ack"
_COMMIT = "To record the decision: !commit #option"
_ESTIMATE = "For each option, with a GRADE from 0 (worst) to 100: !estimate #option GRADE why"
_RULE_OUT = "Only if a fact, not an opinion, excludes one: !ruleout #option the fact"
_MOVES = {
    "deliberate": [_PROPOSE, _SUPPORT, _EVIDENCE, _OBJECT, _SUPERSEDE, _ACK],
    "commit": [_COMMIT, _SUPPORT, _OBJECT, _SUPERSEDE],
    "estimate": [_ESTIMATE, _RULE_OUT],
    "debate": [_ESTIMATE, _RULE_OUT, _EVIDENCE, _OBJECT, _SUPERSEDE, _ACK],
}


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def briefing(turn: Turn) -> Briefing | None:
    """Returns the briefing for a turn that a `Pool`, `Deliberation` or `Panel` called for.

    It returns `None` in any other turn, such as one that answers a referral.
    """
    cue: Any = turn.cue
    if not isinstance(cue, dict) or "episode" not in cue:
        return None
    episode = cue["episode"]
    members = roster_at(turn, episode["desk"], episode["members"], episode["clerk"])
    if "since" in episode:
        transcript = transcript_since(turn, episode["desk"], members, episode["since"])
    else:
        transcript = transcript_of(turn, episode["desk"], members, episode["task"])
    quorum = Quorum(*episode["quorum"]) if episode["quorum"] else None
    standings = standings_of(transcript, quorum, turn if cue["blind"] else None)
    silent = () if cue["blind"] else silent_in(transcript)
    closed = cue["phase"] == "closed"
    return Briefing(
        phase=cue["phase"],
        blind=cue["blind"],
        turn=cue["turn"],
        reason=cue["reason"],
        task=episode["task"] or None,
        threshold=quorum.threshold if quorum else None,
        standings=standings,
        silent=silent,
        decision=decision_from(cue["reason"], standings, silent) if closed else None,
    )


def roster_at(
    view: View, desk: str, named: Sequence[str] | None, clerk: str | None
) -> tuple[str, ...]:
    """The members who are seated now, in the order in which they win ties."""
    seated = dict.fromkeys(view.actors(desk))
    return tuple([name for name in named or seated if name in seated and name != clerk])


def standings_of(
    transcript: Transcript, quorum: Quorum | None, reader: View | None = None
) -> tuple[Standing, ...]:
    """By quorum, or else pooled. A fold sees everything, so a blind `reader` must be named."""

    def seen(move: Move) -> bool:
        return reader is None or reader.entry(move.seq) is not None

    if quorum is None:
        return Tally(transcript, seen).standings
    return quorum.standings(list(filter(seen, transcript.recent(quorum.window))))


def silent_in(transcript: Transcript) -> tuple[str, ...]:
    return tuple([name for name in transcript.members if name not in transcript.marked])
