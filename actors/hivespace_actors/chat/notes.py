"""What a model is told and given as a DeLM worker or verifier."""

from typing import Literal

import attrs

from hivespace import Turn
from hivespace_actors.chat.schema import json_of
from hivespace_actors.chat.tools import MAX_RESULT
from hivespace_actors.delm import Job, Report

_PAGE = MAX_RESULT - 100
_MOST_SOURCES = 50
_WORK = """\
Do the task, and report. A note's `gist` is one or two sentences that everyone will read; longer \
text goes in `summary` or `raw`. Its `kind` is "fact", "failure" (tried, and it did not work) or \
"result". Give each note evidence: `quotes` (a source's name and its exact words), `cites` (the \
numbers of verified notes) or `raw`. To share the work out, add `tasks`."""
_CLOSE = """\
All tasks are done. Report one note of kind "answer", whose `cites` are the numbers of the \
verified notes that it rests on."""
_REFILL = " If they are not enough, report new `tasks` and no note instead."
_VERIFY = """\
Judge the report above. Admit it only if each note's evidence supports all that its gist says. \
If you reject it, give a reason that its writer can act on."""


@attrs.frozen
class Verdict:
    reason: str
    admit: bool


class Library:
    """A job's longer texts, as tools. Their docstrings are what the model reads."""

    def __init__(self, job: Job) -> None:
        self._job = job

    async def unfold(
        self, turn: Turn, note: int, level: Literal["summary", "raw"] = "summary"
    ) -> str:
        """Read a longer text of the verified note [N]."""
        return self._job.unfold(note, level)

    async def source(self, turn: Turn, name: str, start: int = 0) -> str:
        """Read a source, from the character `start`."""
        text, end = self._job.source(name), max(start, 0) + _PAGE
        return text[end - _PAGE : end] + (f"\n[it goes on at {end}]" if end < len(text) else "")


def work_prompt(job: Job, room: int) -> str:
    """Sources that fit in `room` characters are shown, for a model that cannot call tools."""
    names = job.sources
    named = [name for name in names if name in job.subject or name in job.detail] or names
    if sum(len(job.source(name)) for name in named[: _MOST_SOURCES + 1]) > room:
        named = ()
    shown = [f"Source {json_of(name)}: {json_of(job.source(name))}" for name in named]
    listed = [f"Sources: {json_of(names[:_MOST_SOURCES])} ({len(names)} in all)"] if names else []
    ask = _CLOSE + _REFILL * job.may_refill if job.closing else _WORK
    return "\n\n".join([*listed, *shown[:_MOST_SOURCES], job.render(), ask])


def verify_prompt(job: Job, report: Report) -> str:
    return f"{job.render()}\n\nReport: {json_of(report)}\n\n{_VERIFY}"
