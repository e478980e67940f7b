"""What a streaming caller is told, and how that is written for another process."""

import json
import math
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import attrs

from hivespace.errors import Refused
from hivespace.values.entry import Entry
from hivespace.values.limits import optional_micros

_CHARACTERS = 400  # in a message. With an actor's name they fit, at up to 12 bytes each.


@attrs.frozen
class Update:
    """An update is one item of a [streamed answer](../service.md#streaming)."""

    kind: Literal["asked", "text", "reset", "approval", "answer"]
    """`asked` comes first, then any of `text`, `reset` and `approval`, and `answer` comes last."""
    entry: Entry[Any] | None = None
    """The question, the proposal that waits for a person, or the answer."""
    text: str = ""
    """The next piece of text."""
    actor: str | None = None
    """The actor whose text it is."""
    activation: int | None = None
    """The activation whose text it is. A `reset` takes back all of its text so far."""


def seconds_allowed(timeout: float | None) -> float:
    return math.inf if (micros := optional_micros(timeout, "timeout")) is None else micros / 1e6


def late(question: Entry[Any] | None, seconds: float) -> Refused:
    if question is None:
        what = "the question may yet be posted; ask again with the same key"
    else:
        what = f"entry {question.seq} is still with the team; follow it or cancel it"
    return Refused("timeout", f"there was no answer in {seconds:g} s, and {what}")


def as_messages(updates: Iterable[Update], numbers: Iterator[int]) -> Iterator[str]:
    """Each is numbered, so that the receiver can tell if one was lost."""
    for update in updates:
        for start in range(0, len(update.text) or 1, _CHARACTERS):
            text = update.text[start : start + _CHARACTERS]
            yield json.dumps([next(numbers), update.kind, text, update.actor, update.activation])


def from_message(message: str) -> tuple[int, Update] | None:
    try:
        number, kind, text, actor, activation = json.loads(message)
    except (ValueError, TypeError):
        return None
    return number, Update(kind, None, str(text), actor, activation)
