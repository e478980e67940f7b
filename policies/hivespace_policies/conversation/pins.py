"""Pins: the `!pin` grammar, and which pins stand for a given reader."""

import heapq
import re
from collections import OrderedDict
from collections.abc import Iterator
from itertools import islice

import attrs

from hivespace_policies.conversation.rows import admits
from hivespace_policies.conversation.values import Pin
from hivespace_policies.masking import directive_lines

MAX_DIRECTIVES = 8

_DIRECTIVE = re.compile(r"!(pin|unpin)(?!\S)\s*")
_QUALIFIER = re.compile(r"(?:\^(?P<target>[0-9]{1,18})|#(?P<label>\S+))(?!\S)\s*")


@attrs.frozen
class Pinned:
    """A pin that stands: who made it in which entry, and the start of the row that it holds."""

    seq: int
    by: str
    target: int
    label: str = ""
    note: str = ""
    excerpt: str = ""


def read_pins(text: str, own: int) -> list[Pin]:
    """The pin directives in the text of the row `own`. It never raises."""
    found = (_directive(line, own) for _, line in directive_lines(text))
    return list(islice(filter(None, found), MAX_DIRECTIVES))


def _directive(line: str, own: int) -> Pin | None:
    if not (verb := _DIRECTIVE.match(line)):
        return None
    given: dict[str | None, str] = {}
    at = verb.end()
    while (word := _QUALIFIER.match(line, at)) and word.lastgroup not in given:
        given[word.lastgroup] = word["target"] or word["label"]
        at = word.end()
    if verb[1] == "unpin":
        return Pin(int(given["target"]), pinned=False) if "target" in given else None
    return Pin(int(given.get("target", own)), given.get("label", ""), line[at:])


@attrs.define
class _Circle:
    """The directives that one set of readers shares."""

    standing: OrderedDict[int, Pinned] = attrs.Factory(OrderedDict)
    latest: dict[int, int] = attrs.Factory(dict)  # by target: its last pin or unpin


@attrs.define
class Pinboard:
    """One desk's pins. A directive in an aside counts only for those who can read it."""

    _circles: dict[frozenset[str] | None, _Circle] = attrs.Factory(dict)

    def add(self, seq: int, by: str, participants: frozenset[str] | None, pin: Pin) -> None:
        circle = self._circles.setdefault(participants, _Circle())
        circle.latest[pin.target] = seq
        circle.standing.pop(pin.target, None)
        if pin.pinned:
            circle.standing[pin.target] = Pinned(seq, by, pin.target, pin.label, pin.note)

    def standing(self, reader: str | None) -> Iterator[Pinned]:
        """The pins that no later directive known to `reader` undoes, newest first."""
        circles = [circle for who, circle in self._circles.items() if admits(who, reader)]
        runs = [reversed(circle.standing.values()) for circle in circles]
        for pin in heapq.merge(*runs, key=lambda pin: -pin.seq):
            if all(circle.latest.get(pin.target, 0) <= pin.seq for circle in circles):
                yield pin
