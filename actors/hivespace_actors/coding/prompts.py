"""What an agent, a reviewer and a planner are told. These words are part of a journal."""

from collections.abc import Iterable, Sequence

from hivespace import Entry, Turn
from hivespace_actors.delm.context import context_of
from hivespace_actors.delm.display import line
from hivespace_actors.delm.team import about_four_characters_each
from hivespace_actors.delm.values import Queued

from .progress import progress_of
from .values import Change
from .wording import CAUSES, files_of

_MOST_QUEUED = 200
_WORK = """\
The current folder is a git worktree of your own. Do the task by editing its files. Do not switch \
branches or push: whatever you leave here is checked, and merged if it passes. When you finish, \
you may print lines that begin with "NOTE:" (what later tasks should know), "DEAD END:" (what you \
tried, and nobody should try again) and "MEMO:" (for yourself, next time)."""
_REVIEW = """\
Review this change, which has passed the project's check. Admit it only if it does the task, and \
weakens no test to do so. If you reject it, give a reason that its writer can act on."""
_PLAN = """\
Split the goal into tasks for coding agents who work at the same time. Each task is merged by \
itself, so it must change some file and leave the project's check passing. Its `subject` is one \
line, its `detail` is all that an agent needs to know, and `after` lists the subjects of the tasks \
that must be merged first. Change no file yourself."""


def work_prompt(turn: Turn, task: Entry[Queued], instructions: str, memo: str, budget: int) -> str:
    """It opens with fixed words, so that as an argument it can never be taken for an option."""
    notes = context_of(turn, task.desk).within(budget, about_four_characters_each, task.after)[0]
    progress = progress_of(turn, task.seq)
    parts = [
        _task(task.value),
        instructions,
        _WORK,
        _list("Notes of merged tasks", (n.value.text for n in notes if n.value.kind != "failure")),
        _list("Known dead ends", (n.value.text for n in notes if n.value.kind == "failure")),
        _list("Changed by others, and not merged yet", _unmerged(turn, task)),
        memo and f"Your memo: {memo}",
    ]
    for rejected in progress.rejections[-1:]:
        parts += [f"Your last try went back, because {CAUSES[rejected.cause]}:\n{rejected.detail}"]
    return _joined(parts)


def review_prompt(task: Queued, change: Change, diff: str) -> str:
    said = [f"Its writer's note for later tasks: {change.note}"] if change.note else []
    return _joined([_task(task), f"The change, to {files_of(change)}:\n{diff}", *said, _REVIEW])


def plan_prompt(goal: str, files: str, queued: Sequence[str], faults: Sequence[str]) -> str:
    return _joined(
        [
            f"Goal: {goal}",
            f"The repository's files:\n{files}",
            _list("Tasks that are already queued", map(line, queued[-_MOST_QUEUED:])),
            _PLAN,
            _list("Your last plan could not be used", faults),
        ]
    )


def _task(task: Queued) -> str:
    return f"Task: {task.subject}\n{task.detail}"


def _unmerged(turn: Turn, task: Entry[Queued]) -> Iterable[str]:
    for other in turn.observe(Queued, state="claimed"):
        change = progress_of(turn, other.seq).change
        if other.seq != task.seq and change and change.files:
            yield f"{line(other.value.subject, 100)}: {files_of(change)}"


def _list(title: str, rows: Iterable[str]) -> str:
    listed = "".join(f"\n- {row}" for row in rows)
    return listed and f"{title}:{listed}"


def _joined(parts: Iterable[str]) -> str:
    return "\n\n".join(part.strip() for part in parts if part.strip())
