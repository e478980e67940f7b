"""Hiding Markdown code from the parsers, so that quoting a directive does not obey it."""

import re
from collections.abc import Iterator

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_INDENT = re.compile(r" {4}| {0,3}\t")
_BACKTICKS = re.compile(r"`+")
_NOT_A_LINE_END = re.compile(r"[^\r\n]")


def mask_code(text: str) -> str:
    """Return `text` with fences, inline spans and indented blocks turned into spaces.

    The length and every line end are kept, so an offset means the same in both strings. The cost
    is linear. A blank is not evidence of whitespace: to learn whether a marker leads its line or
    follows a space, look at the same offset in `text`.
    """
    pieces: list[str] = []
    prose_from = 0
    for start, end in _code_lines(text):
        pieces += _mask_spans(text[prose_from:start]), _blank(text[start:end])
        prose_from = end
    pieces.append(_mask_spans(text[prose_from:]))
    return "".join(pieces)


def directive_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and the text of each line that begins, outside code, with `!`."""
    if "!" not in text:
        return
    masked = mask_code(text)
    for line in _LINE.finditer(text):
        words = line[0].lstrip()
        offset = line.end() - len(words)
        if masked.startswith("!", offset, line.end()):
            yield offset, words.rstrip()


def _code_lines(text: str) -> Iterator[tuple[int, int]]:
    """Yield the bounds of each line that belongs to a fenced or an indented block."""
    open_fence = ""
    in_paragraph = False
    for found in _LINE.finditer(text):
        line = found[0]
        fence = _FENCE.match(line)
        marks, rest = (fence[1], line[fence.end() :]) if fence else ("", "")
        if open_fence:
            if marks.startswith(open_fence) and not rest.strip():
                open_fence = ""
        elif marks and not (marks[0] == "`" and "`" in rest):
            open_fence = marks
            in_paragraph = False
        elif not line.strip():
            in_paragraph = False
            continue
        elif in_paragraph or not _INDENT.match(line):
            in_paragraph = True
            continue
        yield found.span()


def _mask_spans(prose: str) -> str:
    runs = [run.span() for run in _BACKTICKS.finditer(prose)]
    # Searching forward from every opener would be quadratic in the runs that never close.
    closers: list[int | None] = [None] * len(runs)
    next_of_length: dict[int, int] = {}
    for index in reversed(range(len(runs))):
        start, end = runs[index]
        closers[index] = next_of_length.get(end - start)
        next_of_length[end - start] = index

    pieces: list[str] = []
    done = 0
    for (start, _), closer in zip(runs, closers, strict=True):
        if start >= done and closer is not None:
            end = runs[closer][1]
            pieces += prose[done:start], _blank(prose[start:end])
            done = end
    pieces.append(prose[done:])
    return "".join(pieces)


def _blank(code: str) -> str:
    return _NOT_A_LINE_END.sub(" ", code)
