"""No schedule and no fault loses a result, admits one twice, or shows one unverified."""

from hivespace import match
from hivespace.testing import Faults, explore
from hivespace_actors.delm import Delm, Gist, Note, Report, Task

FAULTS = Faults(work_fails=0.1, work_hangs=0.1, lease_lost=0.1, crash=0.05)


def think(subject, rejections):
    return f"{subject}: {'sound' if rejections or subject == 'b' else 'unsound'}"


def check(gist):
    return "it is unsound" if "unsound" in gist else None


async def solve(turn, job):
    if job.closing:
        return Report(Note(str(len(job.notes)), "answer", cites=[n.seq for n in job.notes]))
    gist = await turn.work(think, job.subject, job.rejections, duration=1)
    # Two workers ask for the same subtask, and a rejected report asks for one that must never run.
    more = [Task("shared")] if job.subject in "ab" else []
    return Report(Note(gist, "result", raw=gist), [Task("unsound")] if check(gist) else more)


async def verify(turn, job, report):
    return await turn.work(check, report.notes[0].gist, duration=1)


def setup(board):
    for task in (Task("a"), Task("b"), Task("c", after=["a", "b"])):
        board.post(task)


def nothing_unverified_is_on_the_board(view):
    return not any("unsound" in repr(e.value) for e in view.observe() if e.audience is None)


def each_task_has_one_result_and_the_answer_counts_them(view):
    subjects = sorted(entry.value.subject for entry in view.observe(match(Gist, kind="result")))
    answers = [entry.value.text for entry in view.observe(match(Gist, kind="answer"))]
    return subjects == ["a", "b", "c", "shared"] and answers == ["4"]


def explored(verify, runs):
    # With attempts to spare, a task that has no result was lost and did not just run out of luck.
    delm = Delm(solve, verify=verify, conclude=solve, workers=3, lease=20, max_attempts=200)
    return explore(
        delm.team(),
        invariant=nothing_unverified_is_on_the_board,
        final=each_task_has_one_result_and_the_answer_counts_them,
        setup=setup,
        faults=FAULTS,
        runs=runs,
    )


def test_no_fault_loses_repeats_or_leaks_a_result():
    found = explored(verify, runs=100)
    assert found.ok, found.failure
    assert found.runs == 100


def test_the_same_checks_catch_a_team_without_its_verifier():
    assert not explored(None, runs=5).ok
