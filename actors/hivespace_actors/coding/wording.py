"""Short forms of a task, a change and a rejection, for notes, prompts and the terminal."""

from collections.abc import Sequence

from hivespace import Entry
from hivespace_actors.delm.display import line
from hivespace_actors.delm.values import Queued

from .values import Cause, Change, Rejected

_MOST_FILES = 8
CAUSES: dict[Cause, str] = {
    "agent": "the agent did not finish",
    "submodule": "work inside a submodule cannot be merged",
    "check": "the check failed",
    "branch": "the check failed, and it also fails on the team's branch without this change",
    "reviewer": "the reviewer rejected it",
    "person": "a person rejected it",
    "conflict": "it conflicts with work that was merged meanwhile",
    "merged check": "the check passed on it alone, and failed with work that was merged meanwhile",
    "lost": "git no longer has its commit",
}
LOST = Rejected(cause="lost", detail="the task starts afresh")


def paths(files: Sequence[str], more: int = 0) -> str:
    more += max(len(files) - _MOST_FILES, 0)
    listed = ", ".join(line(path, 80) for path in files[:_MOST_FILES]) or "nothing"
    return listed + (f" and {more:,} more" if more else "")


def files_of(change: Change) -> str:
    return paths(change.files, change.more_files)


def name_of(task: Entry[Queued]) -> str:
    return f"#{task.seq} {line(task.value.subject, 60)}"


def last_lines(output: str) -> str:
    return " / ".join([one for one in output.splitlines() if any(map(str.isalnum, one))][-3:])


def why(rejected: Rejected) -> str:
    """A program's output ends with its verdict, and a judge's words begin with it."""
    said = rejected.detail
    if rejected.cause in ("check", "branch", "merged check"):
        said = last_lines(said)
    return CAUSES[rejected.cause] + (f": {line(said, 300)}" if said.strip() else "")
