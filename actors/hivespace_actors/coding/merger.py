"""One change at a time: put it on the branch's tip, check it there, and move the branch.

The branch moves only to a commit that the check has passed in this run, and only from that
commit's parent. Each step may be done twice, since a crash can come between its effect and its
record.
"""

import attrs

from hivespace import Entry, Turn, WorkFailed

from .progress import progress_of
from .repository import operations_of
from .values import Cause, Checked, MergeRequest, MergeResult, Rejected
from .wording import LOST, paths

_LONGEST_PAUSE = 60


async def merge(turn: Turn, request: Entry[MergeRequest]) -> None:
    try:
        turn.reply(request, await _merged(turn, request.value))
    except WorkFailed as failure:
        where = f"merging #{request.value.task}, attempt {turn.attempt}"
        raise WorkFailed(failure.error, f"{where}: {failure.message}") from None


async def _merged(turn: Turn, request: MergeRequest) -> MergeResult:
    repository, key = operations_of(turn), request.key
    while not (commit := await turn.work(repository.merged, key)):
        if not await turn.work(repository.has, request.commit):
            return MergeResult(rejected=LOST)
        combined = await turn.work(repository.combine, key, request.commit)
        if not combined.commit:
            where = f"in {paths(combined.conflicts)}"
            return MergeResult(rejected=Rejected(cause="conflict", detail=where))
        cause: Cause = "check" if combined.commit == request.commit else "merged check"
        if combined.commit != request.commit or request.waited:  # else the coder has checked it
            checked = await turn.work(repository.check, key, combined.commit, duration=1)
            if not checked.passed:
                return MergeResult(rejected=Rejected(cause=cause, detail=checked.output))
        pause = 1
        while held := await turn.work(repository.advance, key, combined.tip, combined.commit):
            if isinstance(held, Checked):
                return MergeResult(rejected=Rejected(cause=cause, detail=held.output))
            if pause == 1 and (stage := progress_of(turn, request.task).stage):
                doing = f"waiting until the branch is no longer checked out in {held}"
                waiting = attrs.evolve(stage.value, doing=doing)
                turn.post(waiting, desk=stage.desk, parent=request.task)
            await turn.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
    return MergeResult(commit)
