"""Asking a journal why."""

from hivespace.client.history import History
from hivespace.errors import BadInput
from hivespace.explain.actor import why_actor
from hivespace.explain.entry import why_entry
from hivespace.explain.explanation import Explanation
from hivespace.explain.turn import why_turn
from hivespace.handlers.view import Ref, seq_of


def why(
    history: History, *, turn: int | None = None, actor: str | None = None, entry: Ref | None = None
) -> Explanation:
    """Explains why a turn went to its actor, why an actor ran or not, or what became of an entry.

    Raises:
        BadInput: unless exactly one of the three is given, and it exists.
    """
    with history._gate:
        if turn is not None and actor is None and entry is None:
            return why_turn(history, turn)
        if actor is not None and turn is None and entry is None:
            return why_actor(history, actor)
        if entry is not None and turn is None and actor is None:
            return why_entry(history, seq_of(entry))
    raise BadInput("ask about one turn, one actor or one entry")
