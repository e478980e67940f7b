"""One change at a time: put it on the branch's tip, check it there, and move the branch.

The branch moves only to a commit that the check has passed, and only from that commit's parent.
Each step may be done twice, since a crash can come between its effect and its record.
"""

import attrs

from hivespace import Entry, Turn

from .progress import progress_of
from .repository import operations_of
from .values import MergeRequest, MergeResult, Rejected
from .wording import paths

_LONGEST_PAUSE = 60


async def merge(turn: Turn, request: Entry[MergeRequest]) -> None:
    turn.reply(request, await _merged(turn, request.value))


async def _merged(turn: Turn, request: MergeRequest) -> MergeResult:
    repository, key = operations_of(turn), request.key
    while not (commit := await turn.work(repository.merged, key)):
        combined = await turn.work(repository.combine, key, request.commit)
        if not combined.commit:
            where = f"in {paths(combined.conflicts)}"
            return MergeResult(rejected=Rejected(cause="conflict", detail=where))
        if combined.commit != request.commit:  # which the coder has checked
            checked = await turn.work(repository.check, key, combined.commit, duration=1)
            if not checked.passed:
                return MergeResult(rejected=Rejected(cause="merged check", detail=checked.output))
        pause = 1
        while folder := await turn.work(repository.advance, combined.tip, combined.commit):
            if pause == 1 and (stage := progress_of(turn, request.task).stage):
                doing = f"waiting until the branch is no longer checked out in {folder}"
                waiting = attrs.evolve(stage.value, doing=doing)
                turn.post(waiting, desk=stage.desk, parent=request.task)
            await turn.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
    return MergeResult(commit)
