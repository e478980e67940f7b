"""The chair: all that `Deliberation` and `Pool` share as desk policies.

It finds the task and the members, lets other business through, turns each step of the protocol
into a grant, and closes the desk. The protocol itself never sees the board.

    state       what is granted
    ----------  ----------------------------------------------------------------------
    None        errands, until there is a task
    running     errands, and one call for each step
    ended       nothing: the clerk, if there is one, has had its turn, and the desk closes
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar

import attrs

from hivespace import BadInput, Bid, Close, Entry, Fold, Grant, Hide, View, Wait
from hivespace_policies.deliberation.briefing import (
    Decision,
    closing_words,
    decision_from,
    is_decision,
    roster_at,
    silent_in,
    standings_of,
)
from hivespace_policies.deliberation.episode import Call, End
from hivespace_policies.deliberation.minutes import first_entries, transcript_of
from hivespace_policies.deliberation.quorum import Quorum, Standing
from hivespace_policies.deliberation.settings import instance, pattern, roster, switch
from hivespace_policies.deliberation.transcript import Transcript

GENERAL = "general"


@attrs.frozen(kw_only=True)
class Chair(ABC):
    """The settings that `Pool` and `Deliberation` share. `Pool` explains them."""

    members: Sequence[str] | None = attrs.field(default=None, converter=roster)
    opens: Any = attrs.field(default=None, converter=pattern)
    clerk: str | None = attrs.field(default=None, validator=instance(str))
    blind: bool = attrs.field(default=True, validator=switch)

    _openers: dict[str, Fold[int]] = attrs.field(factory=dict, init=False, eq=False, repr=False)
    _errands_wait_for: ClassVar[str | None] = None  # a phase whose calls go ahead of errands

    def __attrs_post_init__(self) -> None:
        if self.clerk in (self.members or ()):
            raise BadInput(f"the clerk {self.clerk!r} has no vote, so cannot be among the members")

    def decide(self, view: View, bids: Sequence[Bid], state: Any, /) -> Grant | Wait | Close:
        """Wiring: grants the next turn, or closes the desk once the episode has ended."""
        if state is not None and "ended" in state:
            return Close(state["ended"])
        members = roster_at(view, view.desk, self.members, self.clerk)
        if state is None:
            task = self._task(view, view.desk, members)
            starts = self.opens is None and any(
                b.entry is None and b.actor in members for b in bids
            )
            if not (task or starts):
                return next(
                    (Grant(bid) for bid in bids if _is_errand(view, bid, members, 0)), Wait()
                )
            self._check(view, members)
            state = {"memo": None, "task": task, "turns": {}}

        transcript = transcript_of(view, view.desk, members, state["task"])
        in_flight = set(view.in_flight(view.desk))
        busy = in_flight.intersection(members)
        step = self._step(transcript, state["turns"], state["memo"], busy)
        if not (isinstance(step, Call) and step.phase == self._errands_wait_for):
            for bid in bids:
                if _is_errand(view, bid, members, state["task"]):
                    opening = any(
                        name in busy or name not in state["turns"]
                        for name in members
                        if name not in transcript.wrote
                    )
                    blind = self.blind and opening and bid.actor in members
                    return Grant(bid, hide=Hide(state["task"], members) if blind else None)

        if isinstance(step, Call):
            turns = {**state["turns"], step.member: state["turns"].get(step.member, 0) + 1}
            after = {**state, "memo": step.memo, "turns": dict(sorted(turns.items()))}
            return self._grant(view, members, step, after)
        if step is None or self.clerk in in_flight:
            return Wait()
        words = closing_words(step.ending, step.topic, step.reason)
        if self.clerk is None or self.clerk not in view.actors(view.desk):
            return Close(words)
        call = Call(self.clerk, words, "closed", False, step.standings)
        return self._grant(view, members, call, {"ended": words, **state})

    def decision(self, view: View, desk: str) -> Decision | None:
        """Returns the decision at a desk, or `None` while the desk is open.

        Raises:
            BadInput: if another policy closed the desk, with no decision.
        """
        words = view.closed(desk)
        if words is None:
            return None
        if not is_decision(words):
            raise BadInput(f"desk {desk} closed with no decision, by another policy: {words:.200}")
        members = roster_at(view, desk, self.members, self.clerk)
        transcript = transcript_of(view, desk, members, self._task(view, desk, members))
        standings = standings_of(transcript, self._quorum(len(members)))
        return decision_from(words, standings, silent_in(transcript))

    @staticmethod
    def chart(view: View, cue: Mapping[str, Any]) -> dict[str, Any]:
        """Wiring: returns the episode's standings as they are now, for the report page."""
        episode = cue["episode"]
        members = roster_at(view, episode["desk"], episode["members"], episode["clerk"])
        transcript = transcript_of(view, episode["desk"], members, episode["task"])
        quorum = Quorum(*episode["quorum"]) if episode["quorum"] else None
        standings = standings_of(transcript, quorum)
        cap = quorum.refutation_cap if quorum else 1
        excluded = [s.topic for s in standings if cap is not None and len(s.refuted_by) >= cap]
        return {"standings": _figures(standings, quorum), "excluded": excluded}

    @abstractmethod
    def _step(
        self, transcript: Transcript, turns: Mapping[str, int], memo: Any, busy: Collection[str]
    ) -> Call | End | None: ...

    @abstractmethod
    def _quorum(self, size: int) -> Quorum | None:
        """How standings are counted in a room of this size. None is by pooling."""

    def _check(self, view: View, members: Sequence[str]) -> None:
        """Refuse, as the episode opens, settings that do not fit the desk."""
        where, seated = f"{type(self).__name__} at desk {view.desk}", view.actors(view.desk)
        for name in [*(self.members or ()), *filter(None, [self.clerk])]:
            if name not in seated:
                raise BadInput(f"{where}: {name!r} is not seated there; seated: {seated!r:.400}")
        if not members:
            raise BadInput(f"{where} has no members; add actors with desk={view.desk!r}")
        quorum = self._quorum(len(members))
        if quorum and quorum.threshold > len(members):
            raise BadInput(
                f"{where}: a threshold of {quorum.threshold} exceeds its {len(members)} members"
            )

    def _task(self, view: View, desk: str, members: Sequence[str]) -> int:
        """The entry that opens the episode, or 0."""
        if self.opens is not None:
            if desk not in self._openers:
                places = [self.opens.at(desk=self.opens.desk or name) for name in (desk, GENERAL)]
                self._openers[desk] = Fold(places, int, _keep_first)
            return view.fold(self._openers[desk])
        # The first entry here is the task, unless a member began without one.
        people = first_entries(view, GENERAL).items()
        firsts = [(seq, author) for author, seq in people if not view.is_actor(author)][:1]
        firsts += [(seq, author) for author, seq in first_entries(view, desk).items()][:1]
        seq, author = min(firsts, default=(0, ""))
        return 0 if author in members else seq

    def _grant(self, view: View, members: Sequence[str], call: Call, state: Any) -> Grant:
        quorum = self._quorum(len(members))
        # Plain data, so that a journal can be read without this package. With sorted keys the
        # journal stores a dict as a JSON object.
        cue = {
            "blind": call.blind,
            "episode": {
                "clerk": self.clerk,
                "desk": view.desk,
                "members": self.members and list(self.members),
                "quorum": quorum and list(attrs.astuple(quorum, recurse=False)),
                "task": state["task"],
            },
            "phase": call.phase,
            "reason": call.reason,
            "standings": _figures(call.standings, quorum),
            "turn": sum(state["turns"].values()),
        }
        hide = Hide(state["task"], tuple(members)) if call.blind else None
        task = view.entry(state["task"])
        return Grant(call.member, task, state=state, reason=call.reason, cue=cue, hide=hide)


def _figures(standings: Sequence[Standing], quorum: Quorum | None) -> dict[str, float]:
    return {
        standing.topic: len(standing.supporters) if quorum else round(standing.score, 2)
        for standing in sorted(standings, key=lambda standing: standing.topic)
    }


def _keep_first(first: int, entry: Entry[Any]) -> int:
    return first or entry.seq


def _is_errand(view: View, bid: Bid, members: Sequence[str], task: int) -> bool:
    """Other business: any bid of a non-member, and a member's for a visitor's entry.

    A member's other bids would be a way round the budget and the blind opening.
    """
    if bid.actor not in members:
        return True
    entry = bid.entry
    if entry is None or entry.seq == task or entry.desk != view.desk:
        return False
    return view.is_actor(entry.author) and entry.author not in members
