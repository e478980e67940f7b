"""The values of a coding team. Those on the board are replies to their task's `Queued` entry."""

from hashlib import blake2b
from typing import Literal

from attrs import frozen

from hivespace_policies.admission import plain_words

MERGE_DESK, PLAN_DESK = "merge", "plan"
Cause = Literal[
    "agent",
    "submodule",
    "check",
    "branch",
    "reviewer",
    "person",
    "conflict",
    "merged check",
    "lost",
]
FREE: tuple[Cause, ...] = ("conflict", "merged check", "lost")  # no fault of the agent


def key_of(subject: str) -> str:
    """What stands for a task in a folder's name and in a commit, in place of its text."""
    return blake2b(plain_words(subject).encode(), digest_size=8).hexdigest()


@frozen
class Brief:
    """One try. It goes on from the commit `previous`, whose `conflicts` may still be marked."""

    key: str
    subject: str
    detail: str
    agent: str
    number: int
    prompt: str
    previous: str = ""
    conflicts: tuple[str, ...] = ()


@frozen(kw_only=True)
class Change:
    """What one try of an agent produced. Its entry has the task as its `parent`.

    Attributes:
        commit: All that the try left in its worktree, as one commit on top of the team's branch.
            It is empty if the worktree does not differ from the branch.
        files: The first 200 paths that the commit changes.
        more_files: The number of changed paths that `files` leaves out.
        conflicts: The files that still hold conflict markers, or whose conflict has none and was
            left by a try that changed nothing.
        submodules: The submodules in which the agent left work that `commit` cannot hold.
        worktree: The folder in which the agent ran.
        error: How the agent or `setup` failed. It is empty if neither did.
        untouched: Whether the agent left the worktree as it found it.
        note: What the agent printed after `NOTE:`.
        dead_ends: What the agent printed after `DEAD END:`, for the last five such lines.
        memo: What the agent printed after `MEMO:`.
        seconds: How long the agent ran.
        cost: The US dollars that the agent said it spent, or `None` if it did not say.
        tokens: The tokens that the agent said it used.
    """

    commit: str = ""
    files: tuple[str, ...] = ()
    more_files: int = 0
    conflicts: tuple[str, ...] = ()
    submodules: tuple[str, ...] = ()
    worktree: str = ""
    error: str = ""
    untouched: bool = False
    note: str = ""
    dead_ends: tuple[str, ...] = ()
    memo: str = ""
    seconds: float = 0.0
    cost: float | None = None
    tokens: int = 0


@frozen
class Checked:
    """What the check said of a commit. If it `cannot_run`, it judged nothing."""

    passed: bool
    output: str = ""
    cannot_run: bool = False


@frozen
class Baseline:
    """What the check said of the `commit` that a change rests on."""

    commit: str
    checked: Checked


@frozen
class Combined:
    """A change on the branch's `tip`: a `commit`, or else the files that conflict."""

    tip: str
    commit: str = ""
    conflicts: tuple[str, ...] = ()


@frozen
class Stage:
    """What is being done about a task now."""

    agent: str
    subject: str
    number: int
    doing: str


@frozen
class Setback:
    """An agent could not do a task. Unless it is `passed_on`, every agent may take it again."""

    passed_on: bool


@frozen
class RedBranch:
    """A run has been stopped because the check fails on this commit of the team's branch."""

    commit: str


@frozen
class Missing:
    """The merged tasks whose work was not found on the branch. The latest such entry holds."""

    tasks: tuple[int, ...]


@frozen
class TaskList:
    """The keys of the tasks that a team's file lists. Each new list is an input of the run."""

    keys: tuple[str, ...]


@frozen
class Advice:
    """Why a post or an edit has had no effect, and what to do about it.

    The summary repeats it while `task` is queued, and has `afterwards` once that has ended.
    """

    text: str
    task: int | None = None
    afterwards: str = ""


@frozen(kw_only=True)
class Rejected:
    """Says why a change was not merged. Its entry has the task as its `parent`.

    Attributes:
        cause: `"agent"` if the agent failed, changed nothing or left conflict markers.
            `"check"`, `"reviewer"` or `"person"` if that one rejected the change. `"branch"` if
            the check fails with the change, and also on the team's branch without it.
            `"conflict"` if the change conflicts with work that was merged meanwhile, and
            `"merged check"` if it fails the check only together with that work.
            `"submodule"` if the agent left work inside one. `"lost"` if git no longer has the
            change's commit.
        detail: What the agent is told in its next try, such as the check's output or the
            reviewer's reason.
        last: Whether this was the last try, so that the task has failed.
    """

    cause: Cause
    detail: str
    last: bool = False


@frozen(kw_only=True)
class Merged:
    """Says that a task is on the team's branch, as `commit`.

    Its entry has the task as its `parent`.
    """

    commit: str


@frozen
class Admission:
    """What a person is asked to allow."""

    subject: str
    commit: str
    files: str
    note: str

    def __str__(self) -> str:
        said = f" The agent says: {self.note}" if self.note else ""
        return (
            f"merge {self.subject!r}, which changes {self.files} and passes the check "
            f"(git show {self.commit:.12}).{said}"
        )


@frozen
class MergeRequest:
    """A change that has `waited` for a person is checked again, as the check may be another."""

    task: int
    key: str
    commit: str
    waited: bool = False


@frozen
class MergeResult:
    """The commit on the branch, or else why there is none."""

    commit: str = ""
    rejected: Rejected | None = None


TYPES = (
    *(Change, Checked, Baseline, Combined, Stage, Setback, RedBranch, Rejected, Merged),
    *(Missing, TaskList, Advice, Admission, MergeRequest, MergeResult),
)
