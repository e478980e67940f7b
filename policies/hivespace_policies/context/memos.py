"""Memos: the one private note that an actor leaves for its next activation."""

import functools

import attrs

from hivespace import BadInput, Entry, Pattern, Turn, View, match
from hivespace_policies.conversation.values import newest

MAX_MEMO = 2_000


@attrs.frozen
class Memo:
    owner: str
    text: str


def write_memo(turn: Turn, text: str) -> None:
    """Replaces the actor's private note, which its copies share. Empty text clears it.

    Raises:
        BadInput: if `text` is not a string, or has over 2,000 characters.
    """
    if not isinstance(text, str):
        raise BadInput(f"a memo is text, not {text!r:.80}")
    if len(text) > MAX_MEMO:
        raise BadInput(
            f"a memo has at most {MAX_MEMO:,} characters, not {len(text):,}; keep addresses "
            "such as ^12 in it, and leave the detail on the board"
        )
    last = last_memo(turn, turn.actor)
    turn.post(Memo(turn.actor, text), desk="general", audience=(), supersedes=last)


def read_memo(turn: Turn) -> str:
    """Returns the actor's memo, or an empty string if it has none."""
    last = last_memo(turn, turn.actor)
    return last.value.text if last else ""


def last_memo(view: View, owner: str) -> Entry[Memo] | None:
    return newest(view, _memos(owner), owner)


@functools.lru_cache(maxsize=1_024)
def _memos(owner: str) -> Pattern[Memo]:
    return match(Memo, owner=owner)
