"""Traces: what members do in a deliberation, as typed values and as `!marker` lines."""

import re
from typing import Any, ClassVar

import attrs

from hivespace import BadInput
from hivespace_policies.masking import directive_lines

MAX_TRACES = 16
MAX_TOPIC = 200
MAX_SCORE = 100

# Eighteen digits outnumber any board, and keep `int` away from its limit on long strings.
_SEQ = re.compile(r"[0-9]{1,18}")
_SCORE = re.compile(r"([0-9]{1,3}(?:\.[0-9]{1,18})?)(?:%|/100)?[.,:;]?")


def _check_topic(trace: "Trace", field: "attrs.Attribute[Any]", topic: Any) -> None:
    if topic is not None and not (
        isinstance(topic, str) and len(topic) <= MAX_TOPIC and topic.split() == [topic]
    ):
        raise BadInput(
            f"the topic of a {type(trace).__name__} is one word of at most {MAX_TOPIC} "
            f"characters, not {topic!r:.80}"
        )


def _check_cites(trace: "Trace", field: "attrs.Attribute[Any]", cites: Any) -> None:
    if type(cites) is not tuple or any(type(seq) is not int for seq in cites):
        raise BadInput(
            f"a {type(trace).__name__} cites a tuple of entry numbers, such as (entry.seq,), "
            f"not {cites!r:.80}"
        )


def _check_target(trace: "Trace", field: "attrs.Attribute[Any]", target: Any) -> None:
    if target is not None and type(target) is not int:
        raise BadInput(f"a {type(trace).__name__} targets an entry number, not {target!r:.80}")


def _check_needed(trace: "Trace", field: "attrs.Attribute[Any]", value: Any) -> None:
    if field.name in trace._needs and not value:
        raise BadInput(f"a {type(trace).__name__} needs its `{field.name}`")


def _check_score(trace: "Trace", field: "attrs.Attribute[Any]", score: Any) -> None:
    if type(score) not in (int, float) or not 0 <= score <= MAX_SCORE:
        raise BadInput(f"an Estimate's score is from 0 to {MAX_SCORE}, not {score!r:.80}")


@attrs.frozen
class Trace:
    """The base class of the moves that members make. `str()` returns the equivalent line.

    Attributes:
        topic: The option, which is `#word` in a line.
        cites: The numbers of the entries that it cites, each of which is `^N` in a line.
        target: The number of the entry that it is aimed at, which is `>N` in a line.
        text: The rest of the line.

    Raises:
        BadInput: if a field is malformed, or the move lacks a field that it needs.
    """

    topic: str | None = attrs.field(default=None, validator=[_check_topic, _check_needed])
    cites: tuple[int, ...] = attrs.field(default=(), validator=[_check_cites, _check_needed])
    target: int | None = attrs.field(default=None, kw_only=True, validator=_check_target)
    text: str = attrs.field(default="", kw_only=True)

    _importance: ClassVar[int] = 0
    _needs: ClassVar[tuple[str, ...]] = ()

    def __str__(self) -> str:
        """The line that means the same."""
        words = [f"!{type(self).__name__.lower()}"]
        if self.topic is not None:
            words.append(f"#{self.topic}")
        if isinstance(self, Estimate):
            words.append(f"{self.score:.6f}".rstrip("0").rstrip("."))
        if self.target is not None:
            words.append(f">{self.target}")
        return " ".join([*words, *(f"^{seq}" for seq in self.cites), *self.text.split()])


@attrs.frozen
class Commit(Trace):
    """Records the decision, once the option has enough supporters."""

    _importance = 1000


@attrs.frozen
class Propose(Trace):
    """Opens an option and backs it."""

    _importance = 900


@attrs.frozen
class Refute(Trace):
    """Attacks an option, and withdraws the author's own backing for it."""

    _importance = 850
    _needs = ("topic", "cites")


@attrs.frozen
class Object(Trace):
    """Disputes the entry `target`, which cancels its author's backing for what it backs."""

    _importance = 800


@attrs.frozen
class Evidence(Trace):
    """States a fact for others to cite."""

    _importance = 600


@attrs.frozen
class Support(Trace):
    """Backs an option. By default it counts only if it cites something."""

    _importance = 500


@attrs.frozen
class Question(Trace):
    """Asks a question. The author of an entry that it cites or targets gets the floor sooner."""

    _importance = 300


@attrs.frozen
class Defer(Trace):
    """Abstains on an option that somebody else knows better."""

    _importance = 200
    _needs = ("topic",)


@attrs.frozen
class Ack(Trace):
    """Says that the member has nothing to add. With a `topic`, it assents without backing it."""


@attrs.frozen
class Supersede(Trace):
    """Takes the author's cited entries out of the standings. A person may cite anybody's."""

    _needs = ("cites",)


@attrs.frozen
class Estimate(Trace):
    """Grades an option with a `score` from 0 to 100, in place of the author's earlier grade.

    A `Pool` or a `Panel` counts it. To relay a grade from another desk, set `source` to the name of
    its author. `source` has no text form, so a model cannot write itself more votes.
    """

    score: float = attrs.field(kw_only=True, validator=_check_score)
    source: str | None = attrs.field(default=None, kw_only=True)

    _needs = ("topic",)


@attrs.frozen
class RuleOut(Trace):
    """States a fact that excludes an option in a `Pool` or a `Panel`.

    `source` is as for `Estimate`.
    """

    source: str | None = attrs.field(default=None, kw_only=True)

    _needs = ("topic",)


KINDS: tuple[type[Trace], ...] = (
    *(Commit, Propose, Refute, Object, Evidence, Support, Question, Defer),
    *(Ack, Supersede, Estimate, RuleOut),
)
_BY_MARKER = {f"!{kind.__name__.lower()}": kind for kind in KINDS}


def parse_traces(text: str) -> tuple[Trace, ...]:
    """Returns the first 16 traces in a text, one for each line that starts with a marker.

    It skips Markdown code, unknown markers, and lines that lack something which their marker needs.
    """
    traces: list[Trace] = []
    for _, line in directive_lines(text):
        marker, *words = line.split()
        if marker in _BY_MARKER and (trace := _read(_BY_MARKER[marker], words)):
            traces.append(trace)
            if len(traces) == MAX_TRACES:
                break
    return tuple(traces)


def _read(kind: type[Trace], words: list[str]) -> Trace | None:
    fields: dict[str, Any] = {}
    cites: dict[int, None] = {}
    prose: list[str] = []
    for word in words:
        sign, rest = word[0], word[1:]
        if sign == "#" and rest and "topic" not in fields:
            fields["topic"] = rest
        elif sign == ">" and "target" not in fields and _SEQ.fullmatch(rest):
            fields["target"] = int(rest)
        elif sign == "^" and _SEQ.fullmatch(rest):
            cites[int(rest)] = None
        elif kind is Estimate and not prose and "score" not in fields and _SCORE.fullmatch(word):
            # Only before any prose: the 3 of "#a fails 3 tests" is no grade.
            fields["score"] = float(_SCORE.sub(r"\1", word))
        else:
            prose.append(word)
    if kind is Estimate and "score" not in fields:
        return None
    try:
        return kind(cites=tuple(cites), text=" ".join(prose), **fields)
    except BadInput:
        return None
