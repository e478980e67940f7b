"""What is no part of an answer, though it is in the reply: reasoning, and copied labels."""

import json
import re

from hivespace import emit
from hivespace_actors.chat.keys import masked, secrets

LABEL = re.compile(r"\A\[\^\d+[^\]\n]*\]\s*")  # small models copy the context's labels
_OPEN, _CLOSE = "<think>", "</think>"
_LONGEST_LABEL = 200
_MOST_BRACES = 100
# Gemma's, Magistral's, and those that prompts commonly ask for.
_OTHER_TAG = re.compile(r"<(thought|thinking|reasoning)>|\[THINK\]")


def without_thoughts(text: str) -> str:
    """Some servers leave a model's reasoning at the head of its reply."""
    text = text.strip()
    return text.partition(_CLOSE)[2].strip() if text.startswith(_OPEN) else text


def without_unopened_thoughts(text: str) -> str:
    """Some templates, such as Qwen3's, open the reasoning in the prompt, so only its end shows.

    The tag is text like any other if it is quoted as code, is inside a JSON string, or stands in
    the middle of a sentence.
    """
    before, tag, after = text.partition(_CLOSE)
    if not tag or _OPEN in before or before.endswith("`"):
        return text
    if re.fullmatch(r"[a-z] ", before[-2:]) and re.match(r"[.,]| [a-z]+ [a-z]", after):
        return text
    quoted = any(start < len(before) < end for start, end in objects_in(text))
    return text if quoted else after.strip()


def without_tagged_thoughts(text: str) -> str:
    """For typed output only, since a user may have asked for text in these tags.

    A reply that has nothing after them is left as it is: its answer is inside.
    """
    if not (tag := _OTHER_TAG.match(text)):
        return text
    _, close, rest = map(str.strip, text.partition(f"{tag[0][0]}/{tag[0][1:]}"))
    # Any words may follow an object that stands among words, so the closing tag stays before it.
    return close + rest if tag[1] and rest.startswith("{") else rest or text


def objects_in(text: str) -> list[tuple[int, int]]:
    """Where each outermost JSON object starts and ends."""
    found, start = [], text.find("{")
    for _ in range(_MOST_BRACES):
        if start < 0:
            break
        try:
            end = json.JSONDecoder().raw_decode(text, start)[1]
            found.append((start, end))
        except (ValueError, RecursionError):
            end = start + 1
        start = text.find("{", end)
    return found


class Pieces:
    """Passes a reply on to whoever listens as it comes, as much as is sure to be in the answer."""

    def __init__(self) -> None:
        self._keys = secrets()
        self._initials = {word[0] for word in (_OPEN, _CLOSE, *self._keys)}
        self._held = self._last = ""
        self._thinking = self._tagged = False

    def add(self, piece: str) -> None:
        if self._last and not self._held and self._initials.isdisjoint(piece):
            self._send(piece)  # no tag or secret can begin in it
            return
        text = self._held + piece
        if not self._last and not self._thinking:
            text = text.lstrip()
            self._thinking = text.startswith(_OPEN)
        if self._thinking or (_CLOSE in text and not self._tagged):
            before, tag, after = text.partition(_CLOSE)
            if not tag:
                self._held = text[-len(_CLOSE) :]
                return
            if self._thinking or not (_OPEN in before or (self._last + before).endswith("`")):
                self.reset()
                text = after.lstrip()
            self._tagged = True
        if not self._last:
            if text[:2] in ("[", "[^") and "]" not in text and len(text) < _LONGEST_LABEL:
                self._held = text
                return
            text = LABEL.sub("", text)
        self._tagged |= _OPEN in text
        text = masked(text, self._keys)
        sure = min(_start_of_unfinished(text, word) for word in (_OPEN, _CLOSE, *self._keys))
        self._held = text[sure:]
        self._send(text[:sure])

    def finish(self) -> None:
        if not self._thinking:
            self._send(self._held)
        self._held = ""

    def reset(self) -> None:
        """Take back what was sent: it was reasoning, or the reply broke off."""
        if self._last:
            emit(None)
        self._held = self._last = ""
        self._thinking = self._tagged = False

    def _send(self, text: str) -> None:
        if text:
            self._last = text[-1]
            emit(text)


def _start_of_unfinished(text: str, word: str) -> int:
    """Where the end of `text` could be the beginning of `word`, or else its length."""
    at = text.find(word[0], max(len(text) - len(word) + 1, 0))
    while at >= 0 and not word.startswith(text[at:]):
        at = text.find(word[0], at + 1)
    return len(text) if at < 0 else at
