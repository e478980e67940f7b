import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hivespace import ANY, BadInput, match, replay
from hivespace_actors.delm import Delm, Gist, Note, Quote, Rejection, Report, Source, Task

POEM = Source("poem", "The hive is never still.\nEach bee reads the dance, and flies alone.")


def result(job, **more):
    return Note(f"{job.subject} is done", "result", raw="the working", **more)


async def finish(turn, job):
    await turn.sleep(10)
    return Report(result(job))


def run(delm, *values, **options):
    return delm.team().run(*values, simulate=True, **options)


def gists(outcome):
    return [entry.value.text for entry in outcome.board.observe(Gist)]


def finished_at(outcome):
    return {entry.value.subject: entry.time for entry in outcome.board.observe(Gist)}


def test_tasks_wait_for_their_parents_whatever_order_they_are_posted_in():
    outcome = run(Delm(finish), Task("c", after=["a", "b"]), Task("b", after="a"), "a", "d")
    assert finished_at(outcome) == {"a": 10, "d": 10, "b": 20, "c": 30}


def test_subjects_that_differ_in_case_and_spacing_are_one_task():
    outcome = run(Delm(finish), Task("Read  the poem"), Task("read the POEM "))
    assert outcome.ok and gists(outcome) == ["Read  the poem is done"]


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 5), st.sets(st.integers(0, 5), max_size=2)), max_size=8))
def test_exactly_the_tasks_that_can_be_reached_are_done_once_each(rows):
    reachable = set()
    for _ in rows:
        reachable |= {subject for subject, after in rows if after <= reachable}
    outcome = run(Delm(finish), *(Task(str(s), sorted(map(str, after))) for s, after in rows))
    assert sorted(gists(outcome)) == [f"{subject} is done" for subject in sorted(reachable)]
    assert outcome.ok == all(subject in reachable for subject, _ in rows)


def test_wrong_taker_a_task_waits_for_the_busy_worker_that_has_its_skill():
    delm = Delm(finish, workers={"linguist": ["latin"], "clerk": []})
    outcome = run(delm, Task("a", skill="latin"), Task("b", skill="latin"))
    assert [(g.author, g.time) for g in outcome.board.observe(Gist)] == [
        ("linguist", 10),
        ("linguist", 20),
    ]


def test_wrong_taker_the_outcome_says_when_nobody_has_the_skill():
    outcome = run(Delm(finish, workers={"linguist": ["latin"]}), Task("a", skill="greek"), "b")
    assert not outcome.ok and gists(outcome) == ["b is done"]
    assert "no worker has its skill; the team's skills are: latin" in outcome.detail


@pytest.mark.parametrize(
    ("evidence", "reason"),
    [
        ({"cites": [999]}, "it cites entry 999, which is not an admitted note"),
        ({"quotes": [Quote("poem", "Each wasp reads")]}, "words that are not in 'poem'"),
    ],
)
def test_invented_evidence_is_rejected_wakes_nobody_and_leaves_the_task_to_do(evidence, reason):
    woken_by, feedback = [], []

    async def solve(turn, job):
        if job.subject == "next":
            return await finish(turn, job)
        if job.feedback:
            feedback.extend(job.feedback)
            await turn.sleep(5)
            return Report(Note("bees fly alone", quotes=[Quote("poem", "each bee", "alone")]))
        return Report(Note("wasps read", **evidence), [Task("study wasps")])

    team = Delm(solve).team()
    team.add(lambda turn, entry: woken_by.append(entry), name="watcher", observes=ANY)
    outcome = team.run(POEM, "read", Task("next", after="read"), simulate=True)
    (first,) = outcome.board.observe(Rejection)
    assert reason in first.value.reasons[0] and feedback[0] == first.value.reasons[0]
    assert [e.time for e in woken_by if e.author == "worker"] == [5, 15, 15]
    assert "wasp" not in repr([entry.value for entry in outcome.board.observe()])
    assert outcome.ok and finished_at(outcome) == {"read": 5, "next": 15}


def test_a_verifier_gives_feedback_until_the_retries_run_out():
    heard = []

    async def solve(turn, job):
        heard.append(job.feedback)
        return Report(result(job))

    async def verify(turn, job, report):
        return f"objection {job.rejections + 1}"

    outcome = run(Delm(solve, verify=verify, retries=2), "a", Task("b", after="a"))
    assert heard == [(), ("objection 1",), ("objection 2",)]
    assert not outcome.ok and not gists(outcome) and "objection 3" in outcome.detail


def test_a_verifier_that_returns_a_boolean_admits_nothing():
    async def verify(turn, job, report):
        return False

    outcome = run(Delm(finish, verify=verify), "a")
    assert not gists(outcome) and "return None to admit" in outcome.failures[0].message


def test_verifying_runs_in_parallel():
    async def verify(turn, job, report):
        await turn.sleep(7)

    assert run(Delm(finish, verify=verify), *"abcd").elapsed == 17


def test_a_small_budget_keeps_inputs_and_then_failures():
    shown = {}

    async def solve(turn, job):
        shown[job.subject] = [note.value.subject for note in job.notes], job.tokens
        return Report(Note(job.subject, "failure" if job.subject == "b" else "fact", raw="seen"))

    delm = Delm(solve, workers=1, budget=3, count_tokens=len)
    run(delm, *"abcde", Task("f", after="a"))
    assert shown["f"] == (["a", "b", "e"], 3)


def test_a_gist_unfolds_to_its_summary_and_raw_text_a_few_times():
    read = []

    async def solve(turn, job):
        if job.notes:
            seq = job.notes[0].seq
            read.extend([job.unfold(seq), job.unfold(seq), job.unfolds_left])
            with pytest.raises(BadInput, match="may unfold 1 texts"):
                job.unfold(seq, "raw")
            with pytest.raises(BadInput, match="not an admitted note"):
                job.unfold(1)
        return Report(result(job, summary="in short"))

    outcome = run(Delm(solve, max_unfolds=1), "a", Task("b", after="a"), on_error="raise")
    assert read == ["in short", "in short", 0]
    gist = outcome.board.observe(Gist)[0]
    backing = [outcome.board.entry(seq) for seq in (gist.value.raw, gist.value.summary)]
    assert [(e.level, e.value.text) for e in backing] == [
        ("raw", "the working"),
        ("summary", "in short"),
    ]


def test_a_correction_replaces_a_note_in_later_contexts():
    prompts = {}

    async def solve(turn, job):
        prompts[job.subject] = job.render()
        corrects = job.notes[0].seq if job.subject == "b" else None
        return Report(Note(f"claim of {job.subject}", raw="seen", corrects=corrects))

    run(Delm(solve, workers=1), *"abc")
    assert "claim of b" in prompts["c"] and "claim of a" not in prompts["c"]


def test_workers_that_find_the_same_fact_or_subtask_at_once_leave_one():
    async def solve(turn, job):
        await turn.sleep(1)
        if job.subject == "c":
            return Report(result(job))
        return Report(Note("bees dance", raw="seen"), [Task("c")])

    outcome = run(Delm(solve), "a", "b")
    assert outcome.ok and gists(outcome) == ["bees dance", "c is done"]


async def refill_while_allowed(turn, job):
    if job.may_refill:
        return Report(tasks=[Task(f"step {len(job.notes)}")])
    return Report(Note(f"{job.subject} {len(job.notes)}", "answer", cites=[job.notes[-1].seq]))


def test_the_last_finisher_refills_the_queue_and_then_answers():
    delm = Delm(finish, conclude=refill_while_allowed, max_refills=2, workers={"x": [], "y": []})
    *results, answer = run(delm, "how many?", Task("b", after="how many?")).board.observe(Gist)
    assert [r.value.subject for r in results] == ["how many?", "b", "step 2", "step 3"]
    assert (answer.value.text, answer.author) == ("how many? 4", results[-1].author)


def test_the_team_answers_though_its_last_task_hangs_and_is_told_what_failed():
    async def solve(turn, job):
        if job.closing:
            return Report(Note(f"without {job.failed}", "answer", raw=job.render()))
        await turn.sleep(1e6)
        return Report(result(job))

    outcome = run(Delm(solve, conclude=solve, lease=10), "a")
    assert (gists(outcome), outcome.elapsed, outcome.ok) == (["without ('a',)"], 30, False)


def test_each_desk_has_its_own_queue_and_context():
    async def solve(turn, job):
        return Report(Note(f"{job.subject} saw {len(job.notes)}", raw="seen"))

    def setup(board):
        for desk in ("east", "west"):
            board.post(Task("a"), desk=desk)

    outcome = Delm(solve).team(desks=["east", "west"]).run(setup=setup, simulate=True)
    assert gists(outcome) == ["a saw 0", "a saw 0"]


def test_a_run_that_is_stopped_after_every_turn_equals_one_that_is_not(tmp_path):
    def draft(subject, tries):
        quote = Quote("poem", "never still" if tries else "never quiet")
        return Report(Note(f"{subject} is done", "result", quotes=[quote]))

    async def solve(turn, job):
        return await turn.work(draft, job.subject, job.rejections, duration=3)

    delm = Delm(solve, conclude=refill_while_allowed, max_refills=1, workers=2)
    whole = run(delm, POEM, "a", "b")
    for _ in range(whole.turns + 1):
        part = run(delm, POEM, "a", "b", journal=tmp_path / "run.db", max_turns=1)
    assert whole.ok and part.digest == whole.digest == replay(delm.team(), tmp_path / "run.db")


def test_a_live_team_overlaps_its_work():

    together = threading.Barrier(3, timeout=30)

    async def solve(turn, job):
        await turn.work(together.wait)
        return Report(result(job))

    outcome = Delm(solve, workers=3).team().run(*"abc")
    assert outcome.board.count(match(Gist, kind="result")) == 3 and not outcome.failures


def test_a_report_takes_one_task_as_it_takes_one_note():
    assert Report(tasks=Task("a")) == Report(tasks=[Task("a")])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Report("it is done"), "each a Note"),
        (lambda: Report(tasks=["next"]), "each a Task"),
        (lambda: Delm(finish, workers=["ada", "bob"]), "names and skills"),
        (lambda: Delm(finish, verify=True), "verify must be a function"),
    ],
)
def test_a_slip_in_a_report_or_a_team_is_named_where_it_is_made(make, message):
    with pytest.raises(BadInput, match=message):
        make()
