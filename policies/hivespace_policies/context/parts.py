"""A context, and how each of its parts is attributed."""

import functools
import json
import re
from typing import Literal

import attrs

from hivespace_policies.conversation import Row, Stub
from hivespace_policies.conversation.pins import Pinned
from hivespace_policies.conversation.values import BREVITY

Kind = Literal["brief", "pin", "memo", "digest", "note", "stub", "row", "own", "task"]

MAX_LABELLED = 120


@attrs.frozen
class Part:
    """One piece of a context.

    Attributes:
        kind: `brief`, `pin`, `memo`, `digest`, `note`, `stub` or `task`, or for a message `own` if
            the reader wrote it and `row` otherwise.
        seq, author: The number and the author of the entry that it shows.
        label: What is shown in brackets before the body, such as `^12 kim`.
        body: The entry's text, or the start of it.
    """

    kind: Kind
    seq: int
    author: str
    label: str
    body: str = ""

    @property
    def text(self) -> str:
        """The label and the body, with later lines indented so that none looks like a label."""
        if not self.label:
            return self.body
        return (
            f"[{self.label}] " + "\n  ".join(self.body.splitlines())
            if self.body
            else f"[{self.label}]"
        )

    def _cut(self, length: int) -> "Part":
        if length >= len(self.body):
            return self
        label = self.label.removesuffix(", cut short") + ", cut short"
        return attrs.evolve(self, label=label, body=self.body[:length])


@attrs.frozen
class Context:
    """What one reader is shown: its `parts`, in order. `left_out` counts the rest, by kind."""

    parts: tuple[Part, ...]
    left_out: dict[str, int] = attrs.Factory(dict)

    @property
    def text(self) -> str:
        """The whole context as one prompt, which the budget limits. `str(context)` is the same."""
        return "\n".join(part.text for part in self.parts)

    def __str__(self) -> str:
        return self.text

    def messages(self) -> list[dict[str, str]]:
        """Returns the context as chat messages, each a dictionary with `role` and `content`.

        Only the brief is `system`, and only the reader's own messages are `assistant`. Those have
        no label, because a model would learn to imitate it. Neighbours with the same role are
        joined. The budget does not count a provider's overhead for each message.
        """
        runs: list[tuple[str, list[str]]] = []
        for part in self.parts:
            own = part.kind == "own" and bool(part.body)
            role = "system" if part.kind == "brief" else "assistant" if own else "user"
            content = part.body if own else part.text
            if runs and runs[-1][0] == role:
                runs[-1][1].append(content)
            else:
                runs.append((role, [content]))
        return [{"role": role, "content": "\n".join(texts)} for role, texts in runs]


def line_part(line: Row | Stub, reader: str | None) -> Part:
    if isinstance(line, Stub):
        span = f"^{line.seq}" if line.count == 1 else f"^{line.seq} to ^{line.last}"
        settled = f", settled at ^{line.settled_at}" if line.settled_at else ""
        label = f"{span}: {line.count} private among {_names(line.participants)}{settled}"
        return Part("stub", line.seq, line.author, label)
    own = line.author == reader and line.role == "agent"
    who = f"^{line.seq} {name_of(line.author)}"
    who += " (you)" if own else f" ({line.role})" if line.role in ("person", "system") else ""
    if line.superseded_by:
        return Part("note", line.seq, line.author, f"{who}, superseded by ^{line.superseded_by}")
    over = len(line.text) - BREVITY
    notes = (
        line.via and f"from the {name_of(line.via)} desk",
        line.to and f"to {_names(line.to)}",
        line.parent and f"under ^{line.parent}",
        line.topic != "chat" and f"about {name_of(line.topic)}",
        line.audience and f"private among {_names(line.participants or ())}",
        line.refused and f"kept from its addressees: {name_of(line.refused)}",
        line.supersedes and f"supersedes ^{line.supersedes}",
        line.value_at and f"with a value at ^{line.value_at}",
        own and over > 0 and f"{over} characters over the brevity budget",
    )
    label = ", ".join([who, *map(str, filter(None, notes))]) if any(notes) else who
    return Part("own" if own else "row", line.seq, line.author, label, line.text)


def pin_part(pin: Pinned, target: Row | None) -> Part:
    author = target.author if target else ""
    label = f"^{pin.target} {name_of(author)}, " if target else f"^{pin.target}, "
    label += f"pinned by {name_of(pin.by)}"
    label += f" as {name_of(pin.label)}" if pin.label else ""
    label += f" with the note {_quoted(pin.note)}" if pin.note and pin.seq != pin.target else ""
    if target and target.superseded_by:
        return Part("pin", pin.target, author, f"{label}, superseded by ^{target.superseded_by}")
    return Part("pin", pin.target, author, label, pin.excerpt)


@functools.lru_cache(maxsize=1_024)
def name_of(name: str) -> str:
    """A user's word in a label: quoted unless it is plain, so that it cannot pose as more label."""
    return name if re.fullmatch(r"[\w.:/#@-]{1,80}", name) else _quoted(name)


def _quoted(text: str) -> str:
    short = " ".join(text[:MAX_LABELLED].split()) + "..." * (len(text) > MAX_LABELLED)
    return json.dumps(short, ensure_ascii=False)


def _names(names: frozenset[str] | tuple[str, ...]) -> str:
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return " and ".join(map(name_of, sorted(names)[:5])) + more
