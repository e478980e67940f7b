"""One task: try, check, review, ask to merge, and try again after a rejection.

The coder holds the task's claim throughout, and consumes it only once the change is on the
branch. That is what holds dependants back.
"""

import contextlib
from typing import TYPE_CHECKING

import attrs

from hivespace import Entry, HiveError, Turn, WorkFailed
from hivespace_actors.chat.notes import Verdict
from hivespace_actors.delm.context import context_of
from hivespace_actors.delm.display import line
from hivespace_actors.delm.values import Gist, Queued
from hivespace_policies.context import read_memo, write_memo

from .adviser import adviser
from .agent import Agent
from .progress import never_began, progress_of
from .prompts import review_prompt, work_prompt
from .repository import operations_of
from .values import (
    MERGE_DESK,
    RACES,
    Admission,
    Brief,
    Change,
    Merged,
    MergeRequest,
    MergeResult,
    Rejected,
    Stage,
    key_of,
)
from .wording import files_of, paths, why

if TYPE_CHECKING:
    from .team import Coding

MAX_RACES = 10
_UNCHECKED = 0.5  # the credibility of what an agent says of its own dead ends


class AgentFailed(HiveError):
    """The program failed before it changed anything. That costs an attempt, and no retry."""


@attrs.frozen
class Coder:
    coding: "Coding"
    agent: Agent

    async def act(self, turn: Turn, task: Entry[Queued]) -> None:
        await _Assignment(self.coding, self.agent, turn, task).finish()


class _Assignment:
    def __init__(self, coding: "Coding", agent: Agent, turn: Turn, task: Entry[Queued]) -> None:
        self._coding, self._agent, self._turn, self._task = coding, agent, turn, task
        self._repository, self._key = operations_of(turn), key_of(task.value.subject)

    async def finish(self) -> None:
        turn, task = self._turn, self._task
        # An attempt that failed, or another journal's run, may have merged it.
        commit = await turn.work(self._repository.merged, self._key)
        while not commit:
            progress = progress_of(turn, task.seq)
            change = progress.change if progress.awaits_verdict else None
            change = change or await self._try()
            rejected = await self._objection(change)
            if rejected is None:
                self._stage("merging")
                request = MergeRequest(task.seq, self._key, change.commit)
                result = (await turn.refer(MERGE_DESK, request, expect=MergeResult)).value
                commit, rejected = result.commit, result.rejected
            if rejected is not None and not await self._send_back(change, rejected):
                return
        with contextlib.suppress(WorkFailed):  # a folder left behind does not undo a merge
            await turn.work(self._repository.discard, self._key)
        change = progress_of(turn, task.seq).change
        turn.reply(task, Merged(commit=commit))
        said = f"Changed {files_of(change)}. {change.note}" if change else "Merged earlier."
        self._note("result", said)
        self._note_dead_ends()

    async def _try(self) -> Change:
        turn, task, agent = self._turn, self._task, self._agent
        progress = progress_of(turn, task.seq)
        last = progress.change or Change()
        # The copies of an actor share a memo, so one that was written for this task comes first.
        memo = last.memo or read_memo(turn)
        brief = Brief(
            self._key,
            task.value.subject,
            task.value.detail,
            turn.actor,
            progress.number,
            work_prompt(turn, task, agent.instructions, memo, self._coding.budget),
            last.commit,
            last.conflicts,
        )
        repository = self._repository

        # The agent is no argument: a resumed run checks those, and its command may be mended.
        async def run_agent(brief: Brief) -> Change:
            return await repository.attempt(agent, brief)

        self._stage("working")
        change: Change = await turn.work(run_agent, brief, duration=1)
        turn.spend(tokens=change.tokens, cost=change.cost or 0)
        turn.reply(task, change)
        if change.memo:
            write_memo(turn, change.memo)
        await turn.sleep(0)  # so that the change stands, whatever becomes of this attempt
        if never_began(change):
            raise AgentFailed(change.error)
        return change

    async def _objection(self, change: Change) -> Rejected | None:
        turn, coding, task = self._turn, self._coding, self._task.value
        if change.error:
            return Rejected(cause="agent", detail=change.error)
        if change.conflicts:
            return Rejected(
                cause="agent", detail=f"conflict markers remain in {paths(change.conflicts)}"
            )
        if not change.commit:
            return Rejected(cause="agent", detail="no file was changed")
        self._stage("checking")
        checked = await turn.work(self._repository.check, self._key, change.commit, duration=1)
        if not checked.passed:
            return Rejected(cause="check", detail=checked.output)
        if coding.reviewer is not None:
            self._stage("in review")
            diff = await turn.work(self._repository.diff, change.commit)
            reviewer = adviser(coding.reviewer, self._repository, self._key, change.commit)
            verdict = await reviewer.ask(turn, review_prompt(task, change, diff), output=Verdict)
            if not verdict.admit:
                return Rejected(cause="reviewer", detail=verdict.reason)
        if coding.approve or coding.approver:
            self._stage("waiting for approval")
            asked = Admission(line(task.subject), change.commit, files_of(change), change.note)
            answer = await turn.approve(asked, approver=coding.approver)
            if not answer:
                return Rejected(cause="person", detail=answer.note)
        return None

    async def _send_back(self, change: Change, rejected: Rejected) -> bool:
        """Whether there is another try. To lose a race to the branch is not the agent's fault."""
        turn, task = self._turn, self._task
        progress, raced = progress_of(turn, task.seq), rejected.cause in RACES
        last = progress.races >= MAX_RACES if raced else progress.faults >= self._coding.retries
        turn.reply(task, attrs.evolve(rejected, last=last))
        if last or rejected.cause not in ("agent", "conflict"):
            said = f"With changes to {files_of(change)}, {why(rejected)}"
            self._note("failure", said)
        if last:
            self._note_dead_ends()
            turn.fail(task, f"try {progress.number} was the last, and {why(rejected)}")
        else:
            await turn.sleep(0)  # the next prompt is read from what is committed
        return not last

    def _stage(self, doing: str) -> None:
        turn = self._turn
        who = f"{turn.actor}[{turn.copy}]" if self._agent.copies > 1 else turn.actor
        subject, number = (
            line(self._task.value.subject, 60),
            progress_of(turn, self._task.seq).number,
        )
        turn.reply(self._task, Stage(who, subject, number, doing))

    def _note(self, kind: str, text: str) -> None:
        """It replaces the task's last rejection, which was a dead end until now."""
        notes = context_of(self._turn, self._task.desk).by_task.get(self._task.seq, {})
        last = next((seq for seq, note in notes.items() if note.credibility == 1), None)
        self._turn.reply(self._task, self._gist(kind, text), level="gist", supersedes=last)

    def _note_dead_ends(self) -> None:
        turn, task = self._turn, self._task
        known = {note.value for note in turn.observe(Gist, cites=task)}
        changes = turn.observe(Change, cites=task)
        for said in dict.fromkeys(one for change in changes for one in change.value.dead_ends):
            if (gist := self._gist("failure", f"Its agent says: {said}")) not in known:
                turn.reply(task, gist, level="gist", credibility=_UNCHECKED)

    def _gist(self, kind: str, text: str) -> Gist:
        subject = self._task.value.subject
        return Gist(f"{line(subject, 100)}: {line(text, 900)}", kind, subject)
