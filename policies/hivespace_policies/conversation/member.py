"""A member: a user's handler, given the row that it is to answer."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias

import attrs

from hivespace import Entry, Turn, TurnError, match
from hivespace_policies.conversation.reading import summons_of
from hivespace_policies.conversation.routing import hop_of
from hivespace_policies.conversation.rows import Row
from hivespace_policies.conversation.transcript import transcript
from hivespace_policies.conversation.values import Answered, Message, Summons

Reply: TypeAlias = str | Entry[Any] | None
Handler: TypeAlias = Callable[[Turn, Row], Awaitable[Reply] | Reply]


@attrs.frozen
class Member:
    handler: Handler
    say: Callable[[Turn, str], object]

    async def act(self, turn: Turn, entry: Entry[Any]) -> None:
        summons = turn.cue = summons_of(turn) or _summons_in(turn, entry)
        reply = self.handler(turn, _row(turn, summons.source))
        if inspect.isawaitable(reply):
            reply = await reply
        if isinstance(reply, Entry) and reply.author == turn.actor:
            reply = None  # `return talk.say(...)`: it has been said
        if not isinstance(reply, str | None):
            raise TurnError(
                f"{turn.actor} returned {reply!r:.80}; a member returns the text of its reply, "
                "or None. A value goes beside the text: conversation.say(turn, text, value=...)"
            )
        if reply and reply.strip():
            self.say(turn, reply)
        if summons.referred and (answer := _last_word(turn, entry, summons.place.desk)):
            turn.reply(entry, Answered(answer))


def _summons_in(turn: Turn, entry: Entry[Any]) -> Summons:
    """The cue for a turn that was bid for: a summons that had to queue, or a retry."""
    if isinstance(queued := entry.value, Summons):
        return attrs.evolve(queued, source=entry.seq) if queued._crosses else queued
    hop = hop_of(turn, entry) + 1 if turn.is_actor(entry.author) else 0
    return Summons(turn.actor, entry.seq, _row(turn, entry.seq).place, hop, "retry")


def _row(turn: Turn, seq: int) -> Row:
    row = transcript(turn).row(seq)
    if row is None:
        raise TurnError(
            f"{turn.actor} was summoned to entry {seq}, which is no row that it can read"
        )
    return row


def _last_word(turn: Turn, summons: Entry[Any], desk: str) -> int | None:
    """The last thing that this activation said aloud at the desk."""
    kinds: list[Any] = [match(Message).at(desk=desk), match(str).at(desk=desk)]
    said: list[Entry[Message | str]] = turn.observe(kinds, since=summons)
    for entry in reversed(said):
        if entry.author == turn.actor and entry.cites[:1] == (summons.seq,):
            text = entry.value if isinstance(entry.value, str) else entry.value.text
            if entry.audience is None and text.strip():
                return entry.seq
    return None
