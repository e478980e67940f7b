"""Quorum with cross-inhibition: who backs what, once objections have had their effect."""

from collections.abc import Sequence

import attrs

from hivespace_policies.deliberation.traces import Ack, Evidence, Object, Propose, Refute, Support
from hivespace_policies.deliberation.transcript import Move, in_force


@attrs.frozen
class Standing:
    """Where one option stands.

    Attributes:
        topic: The option's name.
        supporters: The members who back it. In a pool, they are those who grade no option higher.
        score: The summed importance of its supporters' traces. In a pool, it is the mean grade.
        carries: Whether it has enough supporters. In a pool, it is whether the option leads.
        entries: The numbers of the entries to cite or to object to.
        silenced: The members whose backing an objection has cancelled.
        refuted_by: Those who refute it. In a pool, they are those who rule it out.
        assenting: The members who assent to it with `!ack`, without backing it.
    """

    topic: str
    supporters: tuple[str, ...]
    score: float
    carries: bool
    entries: tuple[int, ...] = ()
    silenced: tuple[str, ...] = ()
    refuted_by: tuple[str, ...] = ()
    assenting: tuple[str, ...] = ()


@attrs.frozen
class Quorum:
    threshold: int = 2
    window: int = 30
    require_grounded: bool = True
    refutation_cap: int | None = None
    require_evidential: bool = False

    def standings(self, window: Sequence[Move]) -> tuple[Standing, ...]:
        """Every option that the moves in the window advocate, in order of first advocacy."""
        moves = in_force(window)
        refuters = _authors_by_topic(moves, Refute)
        assenters = _authors_by_topic(moves, Ack)
        objectors = self._objectors(moves)
        advocacy: dict[str, list[Move]] = {}
        for move in self._advocacy(moves):
            if (topic := move.trace.topic) and move.author not in refuters.get(topic, ()):
                advocacy.setdefault(topic, []).append(move)

        standings = []
        for topic, pleas in advocacy.items():
            silenced = {m.author: None for m in pleas if objectors.get(m.seq, set()) - {m.author}}
            heard = [move for move in pleas if move.author not in silenced]
            supporters = {move.author: None for move in heard}
            refuted_by = tuple(refuters.get(topic, ()))
            vetoed = self.refutation_cap is not None and len(refuted_by) >= self.refutation_cap
            standings.append(
                Standing(
                    topic,
                    tuple(supporters),
                    score=sum([move.trace._importance for move in heard]),
                    carries=len(supporters) >= self.threshold and not vetoed,
                    entries=tuple({move.seq: None for move in pleas}),
                    silenced=tuple(silenced),
                    refuted_by=refuted_by,
                    assenting=tuple([a for a in assenters.get(topic, ()) if a not in supporters]),
                )
            )
        return tuple(standings)

    def _advocacy(self, moves: Sequence[Move]) -> list[Move]:
        evidential = _reaching_evidence(moves) if self.require_evidential else None

        def counts(move: Move) -> bool:
            if type(move.trace) is not Support:
                return type(move.trace) is Propose
            if evidential is not None:
                return not evidential.isdisjoint(move.trace.cites)
            return bool(move.trace.cites) or not self.require_grounded

        return [move for move in moves if move.by_member and counts(move)]

    def _objectors(self, moves: Sequence[Move]) -> dict[int, set[str]]:
        """Who has validly objected to each entry."""
        grounded = self.require_grounded or self.require_evidential
        witnesses = {move.author for move in moves if type(move.trace) is Evidence}
        objectors: dict[int, set[str]] = {}
        for move in moves:
            trace = move.trace
            if (
                type(trace) is Object
                and trace.target is not None
                and trace.target < move.seq
                and (trace.cites or not grounded)
                and (move.author in witnesses or not self.require_evidential)
            ):
                objectors.setdefault(trace.target, set()).add(move.author)
        return objectors


def _authors_by_topic(moves: Sequence[Move], kind: type) -> dict[str, dict[str, None]]:
    authors: dict[str, dict[str, None]] = {}
    for move in moves:
        if type(move.trace) is kind and move.by_member and move.trace.topic:
            authors.setdefault(move.trace.topic, {})[move.author] = None
    return authors


def _reaching_evidence(moves: Sequence[Move]) -> set[int]:
    """The entries from which citations lead to evidence. They only point back: one pass does."""
    found: set[int] = set()
    for move in moves:
        if type(move.trace) is Evidence or not found.isdisjoint(move.trace.cites):
            found.add(move.seq)
    return found
