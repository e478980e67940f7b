"""What goes on the board at a panel, and the fold of it that says who knows what."""

import functools
import re
from typing import Any

import attrs

from hivespace import BadInput, Entry, Fold, View, match
from hivespace_policies.deliberation.reputation import Reputation
from hivespace_policies.deliberation.traces import MAX_TOPIC
from hivespace_policies.masking import directive_lines

_CITATION = re.compile(r"\^([0-9]{1,18})")


def _text(owner: Any, field: "attrs.Attribute[Any]", value: Any) -> None:
    if not isinstance(value, str):
        raise BadInput(f"a {type(owner).__name__}'s {field.name} is text, not {value!r:.80}")


@attrs.frozen
class Query:
    """A question for a panel. Its `text` names the options.

    The panel keeps a separate record of each member for each `subject`.

    Raises:
        BadInput: if either field is not a string.
    """

    text: str = attrs.field(validator=_text)
    subject: str = attrs.field(default="", validator=_text, kw_only=True)


@attrs.frozen(kw_only=True)
class Verdict:
    """A panel's answer to a question.

    Attributes:
        question: The number of the question's entry.
        topic: The option that won, or `None` if none did.
        reason: Why, in words.
        subject: The question's subject.
        members: The panel's members at the time.
        chances: For each option, the chance in percent that it is the right one.
        grades: For each option, the grades that were counted, by who gave them.
        weights: For each option, the share that each of those grades had in the result.
        facts: For each option, the members who ruled it out.
    """

    question: int
    topic: str | None
    reason: str
    subject: str
    members: tuple[str, ...]
    chances: dict[str, float]
    grades: dict[str, dict[str, float]]
    weights: dict[str, dict[str, float]]
    facts: dict[str, tuple[str, ...]]

    def __str__(self) -> str:
        return self.reason if self.topic is None else f"#{self.topic}: {self.reason}"


def _number(question: Entry[Any] | int) -> int:
    number = question.seq if isinstance(question, Entry) else question
    if type(number) is not int:
        raise BadInput(f"a Truth is about a question's entry or its number, not {question!r:.80}")
    return number


def _option(topic: str) -> str:
    name = topic.removeprefix("#") if isinstance(topic, str) else ""
    if name.split() != [name] or len(name) > MAX_TOPIC:
        raise BadInput(f"a Truth names one option, as one word, not {topic!r:.80}")
    return name


@attrs.frozen
class Truth:
    """Tells a panel that the option `topic` turned out to be the right answer.

    `question` is the entry of the question or of its verdict, or that entry's number.

    Raises:
        BadInput: if `question` is neither an entry nor a number, or `topic` is not one word.
    """

    question: int = attrs.field(converter=_number)
    topic: str = attrs.field(converter=_option)


def is_remark(text: str) -> bool:
    """Whether a person's text holds a marker, and so is no question."""
    return any(True for _ in directive_lines(text))


def _truths_in(value: Any) -> list[Truth]:
    """The value itself, or each line such as `!truth #postgres ^12`."""
    if isinstance(value, Truth):
        return [value]
    truths = []
    for marker, *words in (line.split() for _, line in directive_lines(value)):
        topics = [word for word in words if word[0] == "#" and 1 < len(word) <= MAX_TOPIC]
        cited = [int(found[1]) for word in words if (found := _CITATION.fullmatch(word))]
        if marker == "!truth" and topics and cited and topics[0] != "##":
            truths.append(Truth(cited[0], topics[0]))
    return truths


@attrs.define
class _Records:
    clerk: str
    reputation: Reputation
    verdicts: dict[int, Entry[Verdict]] = attrs.Factory(dict)  # by its own seq and its question's
    early: dict[int, list[tuple[str, str]]] = attrs.Factory(dict)  # told before any verdict
    truths: dict[int, str] = attrs.Factory(dict)  # by question, in the order first told
    stale: bool = False

    def add(self, entry: Entry[Any]) -> "_Records":
        value = entry.value
        if not isinstance(value, Verdict):
            for truth in _truths_in(value):
                self._tell(truth.question, entry.author, truth.topic)
        elif entry.author == self.clerk:
            self.verdicts[entry.seq] = self.verdicts[value.question] = entry
            for author, topic in self.early.pop(value.question, ()):
                self._tell(value.question, author, topic)
        return self

    def current(self) -> Reputation:
        if self.stale:
            self.reputation, self.stale = Reputation(self.reputation.memory), False
            for question in self.truths:
                self._learn(question)
        return self.reputation

    def _tell(self, seq: int, author: str, topic: str) -> None:
        if seq not in self.verdicts:
            self.early.setdefault(seq, []).append((author, topic))
            return
        verdict = self.verdicts[seq].value
        # A member must not mark its own work.
        if author in verdict.members or self.truths.get(verdict.question) == topic:
            return
        self.stale |= verdict.question in self.truths
        self.truths[verdict.question] = topic
        if not self.stale:
            self._learn(verdict.question)

    def _learn(self, question: int) -> None:
        verdict, topic = self.verdicts[question].value, self.truths[question]
        # An option that nobody spoke of is more likely a slip than proof that everybody is wrong.
        if topic in verdict.grades or topic in verdict.facts:
            self.reputation.learn(verdict.subject, verdict.grades, verdict.facts, topic)


def reputation_at(view: View, clerk: str, memory: int) -> Reputation:
    """What the panel with this clerk has learnt from the truths so far."""
    return view.fold(_records(clerk, memory)).current()


# A hive knows a fold by identity. One that has dropped out of the cache costs only a refold.
@functools.lru_cache(4096)
def _records(clerk: str, memory: int) -> Fold[_Records]:
    told = match(str).where(lambda text: "!truth" in text)
    return Fold(
        [Verdict, Truth, told],
        lambda: _Records(clerk, Reputation(memory)),
        _Records.add,
        private=True,
    )
