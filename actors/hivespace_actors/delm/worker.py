"""A worker: solve, check, try again, admit.

A report lives in the activation's locals until it has passed every check. Its notes and subtasks
are then posted in the turn that consumes the task, so they appear once, together, or never.
"""

from collections.abc import Awaitable, Iterator
from typing import TYPE_CHECKING, TypeVar

from attrs import frozen

from hivespace import Entry, Turn, TurnError, match
from hivespace_policies.admission import Note, plain_words

from .context import LIBRARY, context_of, identity
from .job import Job
from .queue import enqueue, plan
from .values import Gist, Passage, Queued, Rejection, Report

if TYPE_CHECKING:
    from .team import Delm

T = TypeVar("T")


@frozen
class Worker:
    delm: "Delm"
    skills: frozenset[str]  # those of the whole team, which a subtask may ask for

    async def act(self, turn: Turn, task: Entry[Queued] | None) -> None:
        task = task or await self._take_closing_task(turn)
        if task is None:
            return
        delm = self.delm
        solve = delm.conclude if task.value.closing and delm.conclude else delm.solve
        report: Report | None = None
        reasons: tuple[str, ...] = ()
        for rejections in range(delm.retries + 1):
            job = Job(turn, task, delm, report, reasons, rejections)
            report = await _settled(solve(turn, job))
            if not isinstance(report, Report):
                raise TurnError(
                    f"{getattr(solve, '__name__', solve)} returned a {type(report).__name__}; "
                    "return Report(Note(...))"
                )
            reasons = tuple(self._faults(turn, task, job, report))
            reasons = reasons or await self._objection(turn, job, report)
            if not reasons:
                self._admit(turn, task, report)
                return
            turn.post(Rejection(task.value.subject, reasons), parent=task, audience=())
        turn.fail(task, f"{delm.retries + 1} reports were rejected; the last: {'; '.join(reasons)}")

    async def _take_closing_task(self, turn: Turn) -> Entry[Queued] | None:
        context = context_of(turn, turn.desk)
        if context.concluded:
            return None
        number = context.closings + 1
        turn.post(Queued(self.delm.goal or context.first_subject, closing=number), level="task")
        task = turn.claim(match(Queued, closing=number))
        # Once committed it is a task like any other, with a lease and a limit on its attempts.
        await turn.sleep(0)
        return task

    def _faults(self, turn: Turn, task: Entry[Queued], job: Job, report: Report) -> Iterator[str]:
        context, library = context_of(turn, task.desk), turn.fold(LIBRARY)
        shown = {entry.seq for entry in job.notes}
        written: set[str] = set()
        for number, note in enumerate(report.notes, 1):
            # To repeat what the worker was never shown is no fault: `_admit` merges that.
            same = identity(note.kind, note.gist, task.seq)
            repeated = same in written or context.by_words.get(same) in shown
            written.add(same)
            faults = self.delm.rules.faults(
                note,
                sources=library.texts,
                citable={
                    s for s in note.cites if s in shown or s in context.gists or s in library.seqs
                },
                known=[plain_words(note.gist)] if repeated else [],
            )
            if note.kind == "answer" and not job.closing:
                faults.append("only a closing job may answer; make it a result")
            if note.corrects is not None and note.corrects not in context.gists:
                faults.append(f"it corrects entry {note.corrects}, which is not a standing note")
            yield from (f"note {number}: {fault}" for fault in faults)

        new, unfit = plan(report.tasks, context.tasks, self.skills)
        yield from (f"task {index + 1}: {fault}" for index, fault in unfit.items())
        answers = sum(note.kind == "answer" for note in report.notes)
        if not job.closing:
            if not (report.notes or report.tasks):
                yield "the report is empty; write a note, if only of what failed"
        elif not job.may_refill and (answers != 1 or new):
            yield "the queue cannot be refilled again; write one note of kind 'answer' and no tasks"
        elif answers + bool(new) != 1:
            yield "write either one note of kind 'answer', or tasks that were never queued"

    async def _objection(self, turn: Turn, job: Job, report: Report) -> tuple[str, ...]:
        if self.delm.verify is None:
            return ()
        job._unfolded.clear()  # the verifier has an allowance of its own
        verdict = await _settled(self.delm.verify(turn, job, report))
        if verdict is None:
            return ()
        # A boolean could be meant either way, and a wrong guess would admit the report.
        if not isinstance(verdict, str):
            raise TurnError(
                f"the verifier returned {verdict!r:.80}; return None to admit the report, "
                "or the reason for rejecting it"
            )
        return (verdict or "the verifier gave no reason",)

    def _admit(self, turn: Turn, task: Entry[Queued], report: Report) -> None:
        context = context_of(turn, task.desk)
        corrected: set[int | None] = set()
        for note in report.notes:
            if context.by_words.get(identity(note.kind, note.gist, task.seq)) in context.gists:
                continue
            # If another correction won the race, both stand, and readers see the disagreement.
            stands = note.corrects in context.gists and note.corrects not in corrected
            corrected.add(note.corrects)
            _post(turn, task, note, note.corrects if stands else None)
        if report.tasks:
            enqueue(turn, plan(report.tasks, context.tasks, self.skills)[0], task)


def _post(turn: Turn, task: Entry[Queued], note: Note, supersedes: int | None) -> None:
    raw, summary = (
        turn.post(Passage(text), level=level, parent=task).seq if text else None
        for level, text in (("raw", note.raw), ("summary", note.summary))
    )
    turn.post(
        Gist(note.gist, note.kind, task.value.subject, note.quotes, summary, raw),
        level="gist",
        parent=task,
        cites=[task.seq, *note.cites, *filter(None, (summary, raw))],
        supersedes=supersedes,
    )


async def _settled(result: Awaitable[T] | T) -> T:
    """Like a handler, `solve` or `verify` may be a plain function if it awaits nothing."""
    return await result if isinstance(result, Awaitable) else result
