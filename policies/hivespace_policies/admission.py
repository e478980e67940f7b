"""Typed notes, and the rule checks that a note passes before anyone else may read it.

The checks are pure and cheap. They show that a note is well formed and that its evidence exists,
not that what it says is true. A fault is described by its position and never repeats the note's
words, so the reason can be kept where the rejected text must not go.
"""

import re
import unicodedata
from collections.abc import Container, Iterator, Mapping
from functools import lru_cache
from typing import Literal

from attrs import field, frozen

from hivespace import BadInput

__all__ = ["Note", "Quote", "Rules", "plain_words"]

_KINDS = ("fact", "failure", "result", "answer")
_PLACEHOLDER = re.compile(
    r"\W*(|n/?a|none|null|nil|tbd|todo|unknown|x+|placeholder|evidence|see above|lorem ipsum.*)\W*"
    r"|<[^<>]{0,40}\b(here|evidence|quote)>"
)
# Models and editors swap these freely, and a quote is no less real for it.
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


@frozen
class Quote:
    """A passage of the source named `source`.

    `opening` holds its first words. For a long passage, `closing` holds its last words.
    """

    source: str
    opening: str
    closing: str = ""


def _quotes(quotes: Quote | tuple[Quote, ...] | list[Quote]) -> tuple[Quote, ...]:
    return (quotes,) if isinstance(quotes, Quote) else tuple(quotes)


def _seqs(seqs: int | tuple[int, ...] | list[int]) -> tuple[int, ...]:
    return (seqs,) if isinstance(seqs, int) else tuple(seqs)


@frozen
class Note:
    """Something that a worker wants the others to know, at up to three lengths.

    Attributes:
        gist: The short text that every worker reads.
        kind: A `fact`, a `failure` (so that nobody tries it again), a task's `result`, or the
            team's final `answer`.
        summary, raw: Longer texts, which are read on demand. Raw text counts as evidence.
        quotes: Passages of sources, as evidence.
        cites: The entry numbers of admitted notes or of sources, as evidence.
        corrects: The entry number of an admitted note that this one replaces. That note leaves the
            shared context, and stays on the board.
    """

    gist: str
    kind: str = "fact"
    summary: str = ""
    raw: str = ""
    quotes: tuple[Quote, ...] = field(default=(), converter=_quotes)
    cites: tuple[int, ...] = field(default=(), converter=_seqs)
    corrects: int | None = None


def plain_words(text: str) -> str:
    """Returns the text without differences of case, spacing or typography, for comparing."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).casefold().split())


# Many notes quote one long source, which would otherwise be normalised for each of them.
_plain_source = lru_cache(maxsize=64)(plain_words)


@frozen(kw_only=True)
class Rules:
    """The checks that a note must pass before other workers may read it.

    Attributes:
        evidence: With `any`, a note needs a quote, a citation or raw text. With `quoted`, a fact
            must also quote a source. With `optional`, no evidence is needed. Quotes and citations
            that are given are always checked.
        max_gist, max_summary, max_raw: The most characters in each of a note's texts.
        max_quotes: The most quotes in a note.

    Raises:
        BadInput: if `evidence` is none of those three words.
    """

    evidence: Literal["any", "quoted", "optional"] = "any"
    max_gist: int = 600
    max_summary: int = 6_000
    max_raw: int = 100_000
    max_quotes: int = 50

    def __attrs_post_init__(self) -> None:
        if self.evidence not in ("any", "quoted", "optional"):
            raise BadInput(f"evidence must be any, quoted or optional, not {self.evidence!r:.80}")

    def faults(
        self,
        note: Note,
        *,
        sources: Mapping[str, str],
        citable: Container[int] = (),
        known: Container[str] = (),
    ) -> list[str]:
        """Returns a message for each rule that the note breaks, which says how to mend it.

        Args:
            sources: The text of each source, by name.
            citable: The entry numbers that may be cited.
            known: The `plain_words` of the gists that must not be repeated.
        """
        return [*self._form(note, known), *self._evidence(note, sources, citable)]

    def _form(self, note: Note, known: Container[str]) -> Iterator[str]:
        if note.kind not in _KINDS:
            yield f"its kind is not one of {', '.join(_KINDS)}"
        for part, text, limit in (
            ("gist", note.gist, self.max_gist),
            ("summary", note.summary, self.max_summary),
            ("raw text", note.raw, self.max_raw),
        ):
            if len(text) > limit:
                yield f"its {part} has {len(text):,} characters; shorten it to {limit:,}"
        gist = plain_words(note.gist[: self.max_gist + 1])
        if not gist:
            yield "its gist is empty; say what was found"
        elif gist in known:
            yield "it repeats another note; cite that one instead"

    def _evidence(
        self, note: Note, sources: Mapping[str, str], citable: Container[int]
    ) -> Iterator[str]:
        if self.evidence == "quoted" and note.kind == "fact" and not note.quotes:
            yield "it quotes nothing; a fact must quote a source"
        elif self.evidence != "optional" and not (note.quotes or note.cites):
            if not note.raw.strip():
                yield "it has no evidence; quote a source, cite a note or give the raw text"
            elif _is_placeholder(note.raw):
                yield "its raw text is a placeholder; give the evidence itself"
        for seq in note.cites:
            if seq not in citable:
                yield f"it cites entry {seq}, which is not an admitted note or a source"
        if len(note.quotes) > self.max_quotes:
            yield f"it has {len(note.quotes):,} quotes; keep the best {self.max_quotes}"
            return
        for number, quote in enumerate(note.quotes, 1):
            if fault := _quote_fault(quote, sources):
                yield f"quote {number} {fault}"


def _is_placeholder(text: str) -> bool:
    return len(text) < 200 and _PLACEHOLDER.fullmatch(plain_words(text)) is not None


def _quote_fault(quote: Quote, sources: Mapping[str, str]) -> str | None:
    if quote.source not in sources:
        return "names a source that does not exist"
    opening, closing = plain_words(quote.opening), plain_words(quote.closing)
    if not any(character.isalnum() for character in opening):
        return "has no opening words"
    text = _plain_source(sources[quote.source])
    start = _find_words(text, opening, 0)
    if start < 0:
        return f"opens with words that are not in {quote.source!r}; copy whole words exactly"
    # The two ends of a short span may overlap, but the span cannot close before it has opened.
    earliest = max(start, start + len(opening) - len(closing))
    if closing and _find_words(text, closing, earliest) < 0:
        return f"closes with words that do not follow its opening in {quote.source!r}"
    return None


def _find_words(text: str, words: str, start: int) -> int:
    """Like `str.find`, except that "safe" is not found in "unsafe", nor "10" in "100"."""
    while (at := text.find(words, start)) >= 0:
        if not (_splits_a_word(text, at) or _splits_a_word(text, at + len(words))):
            return at
        start = at + 1
    return -1


def _splits_a_word(text: str, at: int) -> bool:
    # Scripts from Thai onwards in Unicode often put no spaces between their words.
    pair = text[at - 1 : at + 1] if at else ""
    return len(pair) == 2 and pair.isalnum() and max(pair) < "\u0e00"
