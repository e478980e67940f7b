"""`Panel`: a desk that stays open, takes one question after another, and learns whom to trust.

The clerk bids for each question, so its bids are the queue. The policy holds the best of them back
while the members grade, and then grants it. The clerk's reply is the verdict, and holds the grades.

    state       what is granted
    ----------  --------------------------------------------------------------------------
    None        anybody's other business, and then the first call on the next question
    a question  the business of those who are no members, each member blind, and the clerk
"""

from collections.abc import Sequence
from typing import Any

import attrs

from hivespace import BadInput, Bid, Entry, Grant, Hide, Team, Turn, View, Wait, match
from hivespace_policies.deliberation.briefing import roster_at
from hivespace_policies.deliberation.minutes import transcript_since
from hivespace_policies.deliberation.reputation import Reputation
from hivespace_policies.deliberation.settings import instance, roster, whole
from hivespace_policies.deliberation.verdicts import Query, Truth, Verdict, is_remark, reputation_at
from hivespace_policies.deliberation.weighing import Weighing, shares


@attrs.frozen(kw_only=True)
class Panel:
    """A desk policy that answers one question after another, and weighs members by their record.

    Add it to a team with `seat`.

    Attributes:
        members: The actors who grade. The default is every actor at the desk but the clerk.
            Members may join and retire between questions.
        clerk: The name of the actor that `seat` adds to post the verdicts. The default is
            `DESK-clerk`.
        tries: How often in all a member is asked for its estimates, if it gives none.
        memory: An outcome counts half once its record has had this many later outcomes.

    Raises:
        BadInput: if a setting is out of range.
    """

    members: Sequence[str] | None = attrs.field(default=None, converter=roster)
    clerk: str | None = attrs.field(default=None, validator=instance(str))
    tries: int = attrs.field(default=2, validator=whole(1))
    memory: int = attrs.field(default=50, validator=whole(1))

    def seat(self, team: Team, desk: str) -> None:
        """Makes the panel the desk's policy, and adds the clerk to the team.

        Raises:
            BadInput: if the team has no such desk, or already has an actor of the clerk's name.
        """
        team.types(Verdict, Truth)
        team.add(
            self._answer,
            name=self._clerk(desk),
            desk=desk,
            claims=Query,
            observes=match(str).where(_is_question),
            bid=_unless_an_actors_text,
        )
        team.policy(desk, self)

    def weights(
        self, view: View, desk: str, *, subject: str = "", topic: str | None = None
    ) -> dict[str, float]:
        """Returns each member's present weight, as shares that add up to 1.

        Args:
            subject: Use the members' records on questions of this subject.
            topic: Use their records on this one option of the subject.
        """
        return self._shares(view, desk, self._members(view, desk), subject, topic)

    def decide(self, view: View, bids: Sequence[Bid], state: Any, /) -> Grant | Wait:
        """Wiring: calls on each member for the question in hand, and then on the clerk."""
        desk, clerk = view.desk, self._clerk(view.desk)
        members = self._members(view, desk)
        busy = set(view.in_flight(desk)).intersection(members)
        if state and not busy and view.status(state["task"]).state != "open":
            state = None  # it was withdrawn, or another panel has answered it
        for bid in bids:
            if bid.actor != clerk and not (state and bid.actor in members):
                return Grant(bid, state=state)
        if state is None:
            self._check(view, members)
            question = next((bid.entry for bid in bids if bid.entry), None)
            if question is None:
                return Wait()
            state = {"since": view.size, "task": question.seq, "turns": {}}
        return self._step(view, members, busy, state)

    def _step(
        self, view: View, members: tuple[str, ...], busy: set[str], state: Any
    ) -> Grant | Wait:
        """Ask everybody at once. When all are back, ask again those who gave nothing, or end."""
        question, turns = view.entry(state["task"]), state["turns"]
        assert question is not None
        free = [name for name in members if name not in busy and _may_read(name, question)]
        for name in free:
            if name not in turns:
                return self._call(view, members, name, question, state)
        if busy:
            return Wait()
        transcript = transcript_since(view, view.desk, members, state["since"])
        for name in free:
            if name not in transcript.answered and turns[name] < self.tries:
                return self._call(view, members, name, question, state)

        weighing = Weighing(transcript, self._reputation(view, view.desk), _subject(question))
        winner = f"#{weighing.leader} wins" if weighing.leader else "no option wins"
        reason = f"{winner}: {weighing.explained()}"
        # The report page charts the standings. Options come and go, so these are the members'.
        overall = sorted(self._shares(view, view.desk, members, "", None).items())
        standings = {name: round(100 * share, 1) for name, share in overall}
        cue = {"members": list(members), "since": state["since"], "standings": standings}
        return Grant(self._clerk(view.desk), question, state=None, reason=reason, cue=cue)

    def _call(
        self, view: View, members: tuple[str, ...], name: str, question: Entry[Any], state: Any
    ) -> Grant:
        turns = state["turns"]
        why = "its last turn held no estimate" if name in turns else "it has not been asked"
        share = self._shares(view, view.desk, members, _subject(question), None)[name]
        # Plain data with sorted keys, in the shape that `briefing` reads.
        cue = {
            "blind": True,
            "episode": {
                "clerk": self._clerk(view.desk),
                "desk": view.desk,
                "members": self.members and list(self.members),
                "quorum": None,
                "since": state["since"],
                "task": question.seq,
            },
            "phase": "estimate",
            "reason": f"opening: {why}",
            "turn": sum(turns.values()) + 1,
        }
        return Grant(
            name,
            question,
            state={**state, "turns": dict(sorted({**turns, name: turns.get(name, 0) + 1}.items()))},
            reason=f"opening: {why}; its weight on this subject is {share:.0%}",
            cue=cue,
            hide=Hide(state["since"], members),
        )

    def _answer(self, turn: Turn, question: Entry[Any]) -> None:
        members, subject = tuple(turn.cue["members"]), _subject(question)
        transcript = transcript_since(turn, turn.desk, members, turn.cue["since"])
        weighing = Weighing(transcript, self._reputation(turn, turn.desk), subject)
        verdict = Verdict(
            question=question.seq,
            topic=weighing.leader,
            reason=weighing.explained(),
            subject=subject,
            members=members,
            chances=weighing.chances,
            grades=weighing.grades,
            weights=weighing.weights,
            facts=weighing.facts,
        )
        turn.reply(question, verdict)

    def _check(self, view: View, members: Sequence[str]) -> None:
        where, seated = f"Panel at desk {view.desk}", view.actors(view.desk)
        if not view.is_actor(self._clerk(view.desk)):
            raise BadInput(f"{where} has no clerk; set it up with panel.seat(team, {view.desk!r})")
        for name in self.members or ():
            if not view.is_actor(name):
                raise BadInput(f"{where}: {name!r} is not seated there; seated: {seated!r:.400}")

    def _clerk(self, desk: str) -> str:
        return self.clerk or f"{desk}-clerk"

    def _members(self, view: View, desk: str) -> tuple[str, ...]:
        return roster_at(view, desk, self.members, self._clerk(desk))

    def _reputation(self, view: View, desk: str) -> Reputation:
        return reputation_at(view, self._clerk(desk), self.memory)

    def _shares(
        self, view: View, desk: str, members: Sequence[str], subject: str, option: str | None
    ) -> dict[str, float]:
        reputation = self._reputation(view, desk)
        return shares({name: reputation.trust(name, subject, option).weight for name in members})


def _is_question(text: str) -> bool:
    return not is_remark(text)


def _unless_an_actors_text(view: View, entry: Entry[Any]) -> float | None:
    """A person may ask in plain text. An actor's text is talk, so an actor asks with a `Query`."""
    return None if isinstance(entry.value, str) and view.is_actor(entry.author) else entry.priority


def _subject(question: Entry[Any]) -> str:
    return question.value.subject if isinstance(question.value, Query) else ""


def _may_read(name: str, entry: Entry[Any]) -> bool:
    return entry.audience is None or name in entry.audience or name == entry.author
