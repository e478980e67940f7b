"""The shared context of each desk, as one fold of the board."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

from attrs import Factory, define

from hivespace import Entry, Fold, View
from hivespace_policies.admission import plain_words

from .values import Gist, Queued, Source

Gists = dict[int, Entry[Gist]]


@define
class Context:
    """A corrected note leaves `gists`, so it is neither shown nor citable any more."""

    tasks: dict[str, int] = Factory(dict)  # seqs, by the plain words of the subject
    first_subject: str = ""
    closings: int = 0
    concluded: bool = True  # nothing has been queued since the last closing task
    last_finisher: str | None = None
    gists: Gists = Factory(dict)
    failures: Gists = Factory(dict)
    by_task: dict[int | None, Gists] = Factory(dict)
    by_words: dict[str, int] = Factory(dict)

    def within(
        self, budget: int, count_tokens: Callable[[str], int], tasks: Iterable[int]
    ) -> tuple[tuple[Entry[Gist], ...], int]:
        """The gists that fit, oldest first, and their size.

        What the given tasks found matters most, then what failed, then what is newest.
        """
        chosen: Gists = {}
        used = 0
        inputs = chain.from_iterable(reversed(self.by_task.get(t, {}).values()) for t in tasks)
        for group in (inputs, reversed(self.failures.values()), reversed(self.gists.values())):
            for entry in group:
                if entry.seq not in chosen:
                    # An empty note would never use the budget up, nor end this loop early.
                    size = max(1, count_tokens(entry.value.text))
                    if used + size > budget:
                        break
                    chosen[entry.seq] = entry
                    used += size
        return tuple(chosen[seq] for seq in sorted(chosen)), used

    def queue(self, entry: Entry[Queued]) -> None:
        task = entry.value
        self.concluded = bool(task.closing)
        if task.closing:
            self.closings = task.closing
        else:
            self.tasks.setdefault(plain_words(task.subject), entry.seq)
            self.first_subject = self.first_subject or task.subject

    def admit(self, entry: Entry[Gist]) -> None:
        gist = entry.value
        if old := self.gists.pop(entry.supersedes or 0, None):
            self.failures.pop(old.seq, None)
            del self.by_task[old.parent][old.seq]
        self.gists[entry.seq] = self.by_task.setdefault(entry.parent, {})[entry.seq] = entry
        if gist.kind == "failure":
            self.failures[entry.seq] = entry
        self.by_words[identity(gist.kind, gist.text, entry.parent)] = entry.seq
        self.last_finisher = entry.author


def identity(kind: str, gist: str, task: int | None) -> str:
    """What makes two notes the same. Two tasks may well have the same result."""
    return f"{task if kind in ('result', 'answer') else ''}/{plain_words(gist)}"


def _add_to_desk(desks: dict[str, Context], entry: Entry[Any]) -> dict[str, Context]:
    if entry.desk not in desks:
        desks[entry.desk] = Context()
    if isinstance(entry.value, Queued):
        desks[entry.desk].queue(entry)
    else:
        desks[entry.desk].admit(entry)
    return desks


@define
class Library:
    """The sources, which every desk shares."""

    texts: dict[str, str] = Factory(dict)
    seqs: set[int] = Factory(set)

    def add(self, entry: Entry[Source]) -> "Library":
        if entry.value.name not in self.texts:
            self.texts[entry.value.name] = entry.value.text
            self.seqs.add(entry.seq)
        return self


_DESKS: Fold[dict[str, Context]] = Fold([Queued, Gist], dict, _add_to_desk)
LIBRARY: Fold[Library] = Fold(Source, Library, Library.add)


def context_of(view: View, desk: str) -> Context:
    return view.fold(_DESKS).get(desk) or Context()
