"""How well a query matches a text, as one integer."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar

import attrs

from hivespace import BadInput
from hivespace_policies.conversation import Agent, Desk, Roster
from hivespace_policies.conversation.transcript import at_most

T = TypeVar("T")

EXACT, PREFIX, WORD_PREFIX, SUBSTRING, ALL_WORDS, SUBSEQUENCE = 1000, 800, 600, 400, 300, 200
MAX_QUERY = 1_000


@attrs.frozen
class Score:
    """The points that a match earns, and where in the text it starts."""

    points: int
    offset: int


class Query:
    """Words, or a case-sensitive regular expression between slashes.

    Expressions run on RE2, whose time is linear in the text. A timeout would not do: a search
    runs on the floor, where its result may not depend on how fast the machine is.
    """

    def __init__(self, query: str) -> None:
        if not isinstance(query, str):
            raise BadInput(f"a query is words, or '/an expression/', not {query!r:.80}")
        if len(query) > MAX_QUERY:
            raise BadInput(f"a query has at most {MAX_QUERY:,} characters, not {len(query):,}")
        query = query.strip()
        self.words = query.lower()
        is_expression = len(query) > 2 and query[0] == query[-1] == "/"
        self.expression = _compile(query[1:-1]) if is_expression else None

    def score(self, text: str) -> Score | None:
        text = text.strip()
        return self.contiguous(text) or self.scattered(text)

    def contiguous(self, text: str) -> Score | None:
        """The best of the tiers from exact down to substring."""
        if self.expression is not None:
            found = self.expression.search(_encodable(text))
            return _tier(text, *found.span()) if found else None
        lowered, size = text.lower(), len(self.words)
        first = start = lowered.find(self.words) if size else -1
        while start > 0 and lowered[start - 1].isalnum():
            start = lowered.find(self.words, start + 1)
        if first < 0:
            return None
        start = max(first, start)
        return Score(_tier(lowered, start, start + size).points, _offset_in(text, lowered, start))

    def all_words(self, text: str) -> Score | None:
        """Every word of the query is somewhere in the text, in any order."""
        lowered = text.lower()
        starts = [lowered.find(word) for word in self.words.split()]
        if self.expression is not None or not starts or -1 in starts:
            return None
        bonus = min(99, 100 * len(self.words) // len(lowered))
        return Score(ALL_WORDS + bonus, _offset_in(text, lowered, min(starts)))

    def scattered(self, text: str) -> Score | None:
        """The query's characters appear in order, with others between."""
        if self.expression is not None or not self.words:
            return None
        lowered, position = text.lower(), -1
        for character in self.words:
            position = lowered.find(character, position + 1)
            if position < 0:
                return None
        start = _offset_in(text, lowered, lowered.find(self.words[0]))
        return Score(SUBSEQUENCE + 100 * len(self.words) // len(lowered), start)


def pick_agents(roster: Roster, query: str, limit: int = 8) -> list[Agent]:
    """Returns the active agents whose name, id or `about` best matches a query, best first.

    The query is as for `search`. A match in `about` scores half.

    Raises:
        BadInput: if the query is invalid.
    """
    active = (agent for agent in roster.agents if agent.id in roster.active)
    return _pick(query, ((a, a.name or a.id, a.id, a.about) for a in active), limit)


def pick_desks(roster: Roster, query: str, limit: int = 8) -> list[Desk]:
    """Returns the desks whose name, id or description best matches a query, best first.

    The query is as for `search`. A match in the description scores half.

    Raises:
        BadInput: if the query is invalid.
    """
    return _pick(query, ((d, d.name, d.id, d.description) for d in roster.desks), limit)


def _pick(words: str, candidates: Iterable[tuple[T, str, str, str]], limit: int) -> list[T]:
    query = Query(words)
    ranked: list[tuple[tuple[int, int, int], T]] = []
    for candidate, label, id_, description in candidates:
        scores = [
            Score(found.points // divisor, found.offset)
            for text, divisor in ((label, 1), (id_, 1), (description, 2))
            if text and (found := query.score(text))
        ]
        if scores:
            best = max(scores, key=lambda one: one.points)
            ranked.append(((-best.points, best.offset, len(label)), candidate))
    ranked.sort(key=lambda pair: pair[0])
    return [candidate for _, candidate in ranked[: at_most(limit, "limit")]]


def _tier(text: str, start: int, end: int) -> Score:
    if start == end:
        return Score(SUBSTRING, start)
    if start == 0:
        tier = EXACT if end == len(text) else PREFIX
    else:
        tier = SUBSTRING if text[start - 1].isalnum() else WORD_PREFIX
    return Score(tier + 100 * (end - start) // len(text), start)


def _offset_in(text: str, lowered: str, offset: int) -> int:
    """Map an offset in `lowered` back to `text`: lowercasing lengthens a few letters."""
    if len(text) == len(lowered):
        return offset
    for index, character in enumerate(text):
        offset -= len(character.lower())
        if offset < 0:
            return index
    return len(text)


def _encodable(text: str) -> str:
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def _compile(source: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    try:
        return re2.compile(_encodable(source), options)
    except re2.error as error:
        cause = error.args[0]
        cause = cause.decode(errors="replace") if isinstance(cause, bytes) else cause
        raise BadInput(
            f"/{source}/ is not a regular expression that can be run ({cause}). The syntax is "
            "RE2's, which has no look-around or back-references; drop the slashes to search for "
            "the words themselves"
        ) from None
