"""How far each task has come, as one fold of the board.

A coder keeps nothing in its locals that a later attempt would need, so a failed attempt costs
none of an agent's finished work.
"""

from typing import Any

from attrs import Factory, define

from hivespace import Entry, Fold, View

from .values import FREE, Change, Merged, Missing, Rejected, Setback, Stage

Outages = dict[str, set[int | None]]


@define
class Progress:
    """`faults` and `races` count rejections since the task last failed, so a retry starts anew.

    `refusal` is a rejection that stands until an agent changes something.
    """

    stage: Entry[Stage] | None = None
    change: Change | None = None
    awaits_verdict: bool = False
    rejections: list[Rejected] = Factory(list)
    refusal: Rejected | None = None
    faults: int = 0
    races: int = 0
    passed_on_by: set[str] = Factory(set)
    merged: str = ""
    seconds: float = 0.0
    cost: float | None = None

    @property
    def number(self) -> int:
        """Of the try that is under way, or next."""
        return len(self.rejections) + 1

    def add(self, entry: Entry[Any]) -> None:
        match entry.value:
            case Stage():
                self.stage = entry
            case Change() as change:
                self.change, self.awaits_verdict = change, not never_began(change)
                self.refusal = self.refusal if change.untouched else None
                self.seconds += change.seconds
                if change.cost is not None:
                    self.cost = (self.cost or 0) + change.cost
            case Rejected() as rejected:
                self.rejections.append(rejected)
                self.awaits_verdict = False
                self.races += rejected.cause in FREE
                self.faults += rejected.cause not in FREE
                if rejected.cause in ("submodule", "reviewer", "person"):
                    self.refusal = rejected
                if rejected.last:
                    if self.refusal and self.refusal.cause != "submodule":
                        self.refusal = None  # whoever retries the task asks for a new verdict
                    self.faults = self.races = 0
                    self.passed_on_by.clear()
            case Setback(passed_on=True):
                self.passed_on_by.add(entry.author)
            case Setback():
                self.passed_on_by.clear()
            case Merged(commit=commit):
                self.merged = commit


def never_began(change: Change) -> bool:
    """A program that fails and touches nothing has met an outage, and there is nothing to judge."""
    return bool(change.error) and change.untouched


def _add(tasks: dict[int | None, Progress], entry: Entry[Any]) -> dict[int | None, Progress]:
    tasks.setdefault(entry.parent, Progress()).add(entry)
    return tasks


def _add_outage(agents: Outages, entry: Entry[Change]) -> Outages:
    if never_began(entry.value):
        agents.setdefault(entry.author, set()).add(entry.parent)
    else:
        agents.pop(entry.author, None)
    return agents


_KINDS = [Stage, Change, Setback, Rejected, Merged]
_TASKS: Fold[dict[int | None, Progress]] = Fold(_KINDS, dict, _add)
_OUTAGES: Fold[Outages] = Fold(Change, dict, _add_outage)


def outages_of(view: View, agent: str) -> set[int | None]:
    """The tasks that the agent could not begin, since it last began one."""
    return view.fold(_OUTAGES).get(agent, set())


def missing_in(view: View) -> tuple[int, ...]:
    """The merged tasks that were not found on the branch, when it was last searched."""
    return next((entry.value.tasks for entry in reversed(view.observe(Missing))), ())


def progress_of(view: View, task: int) -> Progress:
    """It is shared and sees only what is committed, so read it again after an `await`."""
    return view.fold(_TASKS).get(task) or Progress()
