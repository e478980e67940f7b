"""One task: try, check, review, ask to merge, and try again after a rejection.

The coder holds the task's claim throughout, and consumes it only once the change is on the
branch. That is what holds dependants back.
"""

import contextlib
from typing import TYPE_CHECKING, Literal

import attrs

from hivespace import Entry, HiveError, Turn, View, WorkFailed, match
from hivespace_actors.chat import Chat, NoAnswer
from hivespace_actors.delm.context import context_of
from hivespace_actors.delm.display import line
from hivespace_actors.delm.values import Gist, Queued
from hivespace_policies.context import read_memo, write_memo

from .adviser import adviser
from .agent import Agent
from .progress import missing_in, never_began, outages_of, progress_of
from .prompts import review_prompt, work_prompt
from .repository import operations_of
from .values import (
    FREE,
    MERGE_DESK,
    Admission,
    Brief,
    Change,
    Merged,
    MergeRequest,
    MergeResult,
    Missing,
    RedBranch,
    Rejected,
    Setback,
    Stage,
    key_of,
)
from .wording import CAUSES, LOST, files_of, last_lines, name_of, paths, why

if TYPE_CHECKING:
    from .team import Coding

MAX_RACES = 10
_UNCHECKED = 0.5  # the credibility of what an agent says of its own dead ends
_LONGEST_REST = 60
_ASKING = "waiting for approval"
_Remedy = Literal["pass on", "stop", "fail"]


class AgentFailed(HiveError):
    """The program failed before it changed anything. That costs an attempt, and no retry."""


class ReviewerFailed(HiveError):
    """The reviewer gave no verdict. That costs an attempt, and the change is kept."""


@attrs.frozen(kw_only=True)
class Review:
    reason: str | None = None
    admit: bool


@attrs.frozen
class Coder:
    coding: "Coding"
    name: str

    def bid(self, view: View, task: Entry[Queued]) -> float | None:
        passed_on = self.name in progress_of(view, task.seq).passed_on_by
        return None if passed_on and _others(self.coding, self.name, view, task) else task.priority

    async def act(self, turn: Turn, task: Entry[Queued]) -> None:
        if newer := turn.status(task).superseded_by:  # and `retry --failed` has brought it back
            turn.cancel(task, reason=f"#{newer} has taken its place")
            return
        where = f"{name_of(task)}, attempt {turn.attempt}"
        try:
            await _Assignment(self.coding, self.coding.agents[self.name], turn, task).finish()
        except WorkFailed as failure:
            raise WorkFailed(failure.error, f"{where}: {failure.message}") from None
        except (AgentFailed, ReviewerFailed) as failure:
            raise type(failure)(f"{where}: {failure}") from None


def _others(coding: "Coding", agent: str, view: View, task: Entry[Queued]) -> list[str]:
    """The other agents that could take the task, and have not passed it on."""
    out = {agent, *progress_of(view, task.seq).passed_on_by}
    able = [n for n, one in coding.agents.items() if task.value.skill in ("", *one.skills)]
    return [name for name in able if name not in out and name not in view.paused()]


def _is_getting_on(view: View, task: Entry[Queued]) -> bool:
    """Its agent is not down, and waits for no person."""
    stage = progress_of(view, task.seq).stage
    asks = stage is not None and stage.value.doing == _ASKING
    return not asks and not outages_of(view, view.status(task).holder or "")


def _ignored(rejected: Rejected) -> Rejected:
    said = f"no file was changed, though {CAUSES[rejected.cause]}:\n{rejected.detail}"
    return Rejected(cause="agent", detail=said)


class _Assignment:
    def __init__(self, coding: "Coding", agent: Agent, turn: Turn, task: Entry[Queued]) -> None:
        self._coding, self._agent, self._turn, self._task = coding, agent, turn, task
        self._repository, self._key = operations_of(turn), key_of(task.value.subject)
        self._has_stopped, self._red_commit = False, ""

    async def finish(self) -> None:
        turn, task = self._turn, self._task
        # An attempt that failed, or another journal's run, may have merged it.
        commit = await turn.work(self._repository.merged, self._key)
        while not commit:
            await self._look_for_merged_work()
            progress = progress_of(turn, task.seq)
            change = progress.change if progress.awaits_verdict else None
            if (
                change
                and change.commit
                and not await turn.work(self._repository.has, change.commit)
            ):
                if await self._send_back(change, LOST):
                    continue
                return
            change = change or await self._try()
            if never_began(change):
                if await self._waits_out(change):
                    continue
                return
            rejected = await self._objection(change)
            if rejected is None:
                await self._look_for_merged_work()  # a person or a restart may have come between
                self._stage("merging")
                request = MergeRequest(task.seq, self._key, change.commit, self._asks)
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

    @property
    def _asks(self) -> bool:
        return bool(self._coding.approve or self._coding.approver)

    async def _look_for_merged_work(self) -> None:
        """It stops once for each loss, since the user may have dropped or rewritten that work."""
        turn, repository = self._turn, self._repository
        tasks: dict[str, Entry[Queued]] = {}
        commits: dict[str, str] = {}
        for merged in turn.observe(Merged):
            if task := turn.entry(merged.parent or 0):
                key = key_of(task.value.subject)
                tasks[key], commits[key] = task, merged.value.commit

        # The commits are no argument, or each try would copy them all into the journal.
        async def find_missing() -> list[str]:
            return await repository.missing(commits)

        while commits:
            lost = await turn.work(find_missing)
            missing, known = tuple(tasks[key].seq for key in lost), missing_in(turn)
            if missing != known:
                turn.reply(self._task, Missing(missing))
            if set(missing) <= set(known):
                return
            await turn.suspend(
                "the team's branch seems to have lost merged work; to bring it back, merge "
                f"{commits[lost[-1]]:.10} into that branch, or run again to go on with it as it "
                f"is. Not found: {paths([name_of(tasks[key]) for key in lost])}"
            )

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
        return change

    async def _waits_out(self, outage: Change) -> bool:
        """Whether to try again. An attempt is used up only once every agent has failed to begin."""
        turn, task = self._turn, self._task
        tasks = len(outages_of(turn, turn.actor))
        last = turn.attempt >= (self._agent.max_attempts or self._coding.max_attempts)
        remedy = await self._remedy(last and tasks > 1 and not self._has_stopped)
        if remedy == "stop":
            self._has_stopped = True  # only once, in case it is these tasks that break the agent
            await turn.suspend(
                f"{turn.actor} could not begin {tasks} tasks in a row, and no other agent can take "
                f"#{task.seq}; mend it, and run again: {line(last_lines(outage.error), 300)}"
            )
            return True
        if remedy == "pass on":
            self._pass_on()
            await self._rest()
            return False
        turn.reply(task, Setback(passed_on=False))
        await turn.sleep(0)
        raise AgentFailed(outage.error)

    async def _remedy(self, may_stop: bool = False) -> _Remedy:
        """It is recorded as work, so that this resumes after the team's agents have changed."""
        others = _others(self._coding, self._turn.actor, self._turn, self._task)

        async def choose_remedy() -> _Remedy:
            return "pass on" if others else "stop" if may_stop else "fail"

        remedy: _Remedy = await self._turn.work(choose_remedy)
        return remedy

    def _pass_on(self) -> None:
        self._turn.reply(self._task, Setback(passed_on=True))
        self._turn.release(self._task)

    async def _rest(self) -> None:
        """An agent that is down waits for another to end a try, or it would take every task."""
        turn = self._turn
        news = [Merged, Rejected, Setback, match(Stage, doing=_ASKING)]
        with contextlib.suppress(TimeoutError):
            while any(_is_getting_on(turn, task) for task in turn.observe(Queued, state="claimed")):
                entry = await turn.wait_observe(news, since=turn.size, timeout=_LONGEST_REST)
                if isinstance(entry.value, Merged | Rejected):
                    return

    async def _objection(self, change: Change) -> Rejected | None:
        turn, coding, task = self._turn, self._coding, self._task.value
        if change.submodules:
            detail = (
                f"nothing is kept of what was done in {paths(change.submodules)}. Do the task "
                "outside it, or only move it to a commit that its remote has."
            )
            return Rejected(cause="submodule", detail=f"{detail}\n{change.error}".strip())
        if change.error:
            return Rejected(cause="agent", detail=change.error)
        if change.conflicts:
            return Rejected(cause="agent", detail=f"conflicts remain in {paths(change.conflicts)}")
        if not change.commit:
            return Rejected(cause="agent", detail="no file was changed")
        if refusal := progress_of(turn, self._task.seq).refusal:
            return _ignored(refusal)
        self._stage("checking")
        # An untouched change is checked too, since the check or the branch may be another by now.
        if rejected := await self._check(change):
            return (
                _ignored(rejected) if change.untouched and rejected.cause == "check" else rejected
            )
        if coding.reviewer is not None:
            self._stage("in review")
            review = await self._review(coding.reviewer, change)
            if not review.admit:
                return Rejected(cause="reviewer", detail=review.reason or "")
        if self._asks:
            self._stage(_ASKING)
            asked = Admission(line(task.subject), change.commit, files_of(change), change.note)
            answer = await turn.approve(asked, approver=coding.approver)
            if not answer:
                return Rejected(cause="person", detail=answer.note)
        return None

    async def _check(self, change: Change) -> Rejected | None:
        """A failure may be the branch's own, and then somebody may have mended the branch since."""
        turn, repository, key, commit = self._turn, self._repository, self._key, change.commit
        while not (checked := await turn.work(repository.check, key, commit, duration=1)).passed:
            base = await turn.work(repository.baseline, key, commit, duration=1)
            if base.checked.passed:
                return Rejected(cause="check", detail=checked.output)
            combined = await turn.work(repository.combine, key, change.commit)
            if not combined.commit:
                return Rejected(cause="conflict", detail=f"in {paths(combined.conflicts)}")
            if combined.tip != base.commit:
                commit = combined.commit
            elif checked.cannot_run and base.checked.cannot_run:
                await turn.suspend(
                    f"the check cannot run, with the change for #{self._task.seq} or without it; "
                    f"mend it, and run again: {line(last_lines(checked.output), 300)}"
                )
            else:
                self._red_commit = base.commit
                return Rejected(cause="branch", detail=checked.output)
        return None

    async def _review(self, who: Chat | Agent, change: Change) -> Review:
        diff = await self._turn.work(self._repository.diff, change.commit)
        reviewer = adviser(who, self._repository, self._key, change.commit)
        prompt = review_prompt(self._task.value, change, diff)
        try:
            return await reviewer.ask(self._turn, prompt, output=Review)
        except NoAnswer as failure:
            raise ReviewerFailed(f"the reviewer gave no verdict ({failure})") from None
        except WorkFailed as failure:
            raise ReviewerFailed(f"the reviewer failed: {failure.message}") from None

    async def _send_back(self, change: Change, rejected: Rejected) -> bool:
        """Whether this agent tries again. To lose a race to the branch is not its fault."""
        turn, task = self._turn, self._task
        progress, raced = progress_of(turn, task.seq), rejected.cause in FREE
        last = progress.races >= MAX_RACES if raced else progress.faults >= self._coding.retries
        turn.reply(task, attrs.evolve(rejected, last=last))
        if last or rejected.cause not in ("agent", "conflict", "lost"):
            said = f"With changes to {files_of(change)}, {why(rejected)}"
            self._note("failure", said)
        if last:
            self._note_dead_ends()
            turn.fail(task, f"try {progress.number} was the last, and {why(rejected)}")
            if rejected.cause == "branch":
                await self._spare_the_others()
            return False
        await turn.sleep(0)  # the next prompt is read from what is committed
        if rejected.cause == "agent" and await self._remedy() == "pass on":
            self._pass_on()
            return False
        return True

    async def _spare_the_others(self) -> None:
        """It stops once for each commit, since a later task may be meant to mend the branch."""
        turn, commit = self._turn, self._red_commit
        left = turn.count(Queued, state="open") or turn.count(Queued, state="claimed")
        if left and not turn.count(match(RedBranch, commit=commit)):
            turn.reply(self._task, RedBranch(commit))
            await turn.suspend(
                f"the check fails on the team's branch itself, at {commit:.10}, and "
                f"#{self._task.seq} has used up its tries; mend the branch or the check, or run "
                "again as it is if another task is meant to mend it"
            )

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
