"""The switchboard: the actor that does what a conversation's policy decides and cannot do itself.

It queues a summons for a busy member, runs the selector, and waits on referrals, so that the
member who asked stays free to answer others.
"""

from typing import Any

import attrs

from hivespace import Entry, Refused, Turn, WorkFailed
from hivespace_policies.conversation.dispatch import Place
from hivespace_policies.conversation.reading import summons_of
from hivespace_policies.conversation.responders import Selector, read_selection
from hivespace_policies.conversation.routing import Origin, Routing
from hivespace_policies.conversation.rows import Row
from hivespace_policies.conversation.transcript import transcript
from hivespace_policies.conversation.values import Answered, Summons, Undelivered


@attrs.frozen
class Switchboard:
    routing: Routing
    selector: Selector | None
    timeout: float | None

    async def act(self, turn: Turn, entry: Entry[Any] | None = None) -> None:
        summons = summons_of(turn)
        if summons is None and entry is not None:  # a retry comes without its cue
            summons = self.routing.summons(turn, _row(turn, entry.seq))
        if summons is None:
            return
        if summons.leg == "refused":
            _tell(turn, summons.place, summons.source, f"started no turn: {summons.reason}")
        elif summons.leg == "select":
            self._queue(turn, await self._select(turn, summons))
        elif summons.leg == "forward":
            await self._carry(turn, summons)
        else:
            self._queue(turn, summons)

    async def refer(self, turn: Turn, summons: Summons, timeout: float | None) -> Row:
        """Summon a member through a core referral, and give the row that it answered with."""
        desk, question = self.routing.seats[summons.to], attrs.evolve(summons, referred=True)
        answer = await turn.refer(desk, question, expect=Answered, timeout=timeout)
        return _row(turn, answer.value.source)

    def _queue(self, turn: Turn, summons: Summons) -> None:
        # Whom an aside calls on is part of the aside, which this actor cannot see.
        desk = self.routing.seats[summons.to]
        if turn.entry(summons.source):
            turn.post(summons, desk=desk)
        else:  # the citation lets `ask` trace the answer back to the aside
            cites = [summons.source] if turn.patched("cite an aside") else []
            turn.post(summons, desk=desk, audience=[summons.to], cites=cites)

    async def _select(self, turn: Turn, summons: Summons) -> Summons:
        assert self.selector is not None
        roster, desk = self.routing.roster(turn), summons.place.desk
        names = roster.members(desk)
        agents = {agent.id: agent for agent in roster.agents}
        text, candidates = _row(turn, summons.source).text, tuple(agents[name] for name in names)
        try:
            answer: Any = await turn.work(
                self.selector, text, desk, candidates, timeout=self.timeout
            )
        except (WorkFailed, TimeoutError):
            return attrs.evolve(summons, leg="local", reason="selector_failed")
        match answer:
            case tuple((answer, int(tokens), *call)):
                # `Chat.select` adds the record of its call, which says what it cost.
                priced = call and hasattr(call[0], "provider") and getattr(call[0], "cost", None)
                turn.spend(tokens=max(tokens, 0), cost=priced or 0)
        if (chosen := read_selection(answer, names)) is None:
            return attrs.evolve(summons, leg="local", reason="selector_invalid")
        others = tuple(name for name in summons.others if name != chosen)
        return attrs.evolve(summons, to=chosen, leg="local", reason="selector", others=others)

    async def _carry(self, turn: Turn, summons: Summons) -> None:
        """Follow a question from desk to desk until an answer, or the lack of one, is home."""
        origins: list[Origin] = []
        while True:
            if summons.leg == "forward":
                asked = _row(turn, summons.source)
                origins.append((asked.place, asked.author))
            elif not origins:
                self._queue(turn, summons)
                return
            try:
                answer = await self.refer(turn, summons, self.timeout)
            except Refused as refusal:
                why = f"got no answer from {summons.to}: {refusal}"
                place, asker = origins[-1]
                spent = summons.hop >= self.routing.rules.max_hops
                if spent or asker not in self.routing.roster(turn).active:
                    _tell(turn, origins[0][0], summons.source, why)
                    return
                note = _tell(turn, place, summons.source, why)
                summons = Summons(asker, note.seq, place, summons.hop + 1, refusal.reason)
                origins.pop()
                continue
            onward = self.routing.onward(turn, answer, summons.hop, origins[-1])
            if onward is None or onward.leg == "refused":
                home = origins[0][0]
                turn.post(Summons("", answer.seq, home, summons.hop, "return", "return"))
                why = onward.reason if onward else "no_referral_target"
                _tell(turn, home, answer.seq, f"started no turn: {why}")
                return
            if onward.leg == "return":
                origins.pop()
            summons = onward


def _row(turn: Turn, seq: int) -> Row:
    row = transcript(turn).row(seq)
    assert row is not None, "only public rows are selected for or carried"
    return row


def _tell(turn: Turn, place: Place, source: int, reason: str) -> Entry[Undelivered]:
    return turn.post(Undelivered(source, reason), desk=place.desk, parent=place.thread)
