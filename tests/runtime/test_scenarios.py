"""Faults that users of other agent frameworks and queues report, each with the right behaviour."""

import subprocess
import sys

import anyio
import pytest

from hivespace import ClaimError, Conflict, Refused, Team, connect, match, open_hive, read_journal
from hivespace.testing import explore
from tests.runtime.values import Answer, Done, Question, Task, echo, in_a_turn, values


def test_endless_chatter_stops_on_its_budget_and_names_the_talkers():
    team = Team()
    for name in ("ping", "pong"):
        team.add(lambda turn, _: turn.post(""), name=name, observes=str)
    outcome = team.run("", simulate=True, max_turns=100)
    assert (outcome.ok, outcome.reason) == (False, "budget")
    assert all(part in outcome.detail for part in ("max_turns=100", "ping 50", "pong 50"))


def test_a_delegation_loop_is_refused_at_once():
    team = Team(desks=["a", "b"])

    @team.actor(desk="a", claims=[Task, Question])
    async def first(turn, task):
        turn.post((await turn.refer("b", Question("yours"))).value)

    @team.actor(desk="b", claims=Question)
    async def second(turn, question):
        with pytest.raises(Refused) as refusal:
            await turn.refer("a", Question("no, yours"), timeout=1000)
        turn.reply(question, refusal.value.reason)

    outcome = team.run(Task("x"), simulate=True, on_error="raise")
    assert (values(outcome.board.observe(str)), outcome.elapsed) == (["cycle"] * 2, 0)


def test_workers_going_idle_give_the_lead_no_turn():
    team, led = Team(), []
    team.add(lambda turn: None, name="worker", start=True, copies=8)
    team.add(lambda turn, entry: led.append(entry), name="lead", observes=[Task, Done, str])
    assert (team.run(simulate=True).turns, led) == (8, [])


@pytest.mark.parametrize("simulate", [False, True])
def test_an_endless_producer_stops_at_exactly_five(simulate):
    team = Team()

    @team.actor(start=True, copies=3)
    async def writer(turn):
        while True:
            turn.post(await turn.work(echo, "story"))

    outcome = team.run(simulate=simulate, until=lambda view: view.count(str) >= 5)
    assert (outcome.ok, outcome.reason, outcome.board.count(str)) == (True, "until", 5)


def test_a_poison_task_fails_after_three_attempts_of_either_kind():
    team = Team()

    @team.actor(claims=Task, copies=2, lease=10)
    async def worker(turn, task):
        poison = task.value.name == "poison"
        await turn.work(echo, duration=99 if poison and turn.attempt == 2 else 1)
        assert not poison
        turn.post(Done(task.value.name))

    outcome = team.run(Task("a"), Task("poison"), Task("b"), simulate=True)
    errors = [failure.error for failure in outcome.failures]
    assert errors == ["AssertionError", "LeaseExpired", "AssertionError"]
    assert values(outcome.board.observe(Task, state="failed")) == [Task("poison")]
    assert (outcome.ok, values(outcome.board.observe(Done))) == (False, [Done("a"), Done("b")])


def test_a_referral_to_a_misspelt_desk_lists_the_real_ones_and_creates_nothing():
    async def asker(turn):
        with pytest.raises(Refused, match="the desks are: general, legal") as refusal:
            await turn.refer("lgeal", Question("?"))
        assert refusal.value.reason == "unknown_desk"

    board = in_a_turn(asker, team=Team(desks=["legal"])).board
    assert (board.size, board.desks) == (0, ["general", "legal"])


@pytest.mark.parametrize("retires_at", [0, 5])
def test_a_referral_to_the_departed_is_refused(retires_at):
    team = Team(desks=["legal"])

    @team.actor(desk="legal", claims=Question, start=True)
    async def counsel(turn, question):
        await turn.sleep(retires_at)
        turn.retire()

    async def asker(turn):
        await turn.sleep(1)
        with pytest.raises(Refused) as refusal:
            await turn.refer("legal", Question("?"))
        turn.post(refusal.value.reason)

    assert values(in_a_turn(asker, team=team).board.observe(str)) == ["no_answerer"]


def test_each_of_two_hand_offs_finds_its_own_way_back_with_no_routing_code():
    team = Team(desks=["home", "slow", "fast"])

    async def expert(turn, question):
        await turn.sleep(9 if turn.desk == "slow" else 1)
        turn.reply(question, Answer(f"{turn.desk} on {question.value.text}"))

    for desk in ("slow", "fast"):
        team.add(expert, name=desk, desk=desk, claims=Question)

    async def asker(turn):
        got = await turn.gather(
            turn.refer("slow", Question("x")), turn.refer("fast", Question("y"))
        )
        assert values(got) == [Answer("slow on x"), Answer("fast on y")]
        assert [entry.desk for entry in got] == ["home", "home"]

    assert in_a_turn(asker, team=team, desk="home").elapsed == 9


def test_eight_bidders_for_one_task_give_one_holder_under_every_schedule():
    team, winners = Team(), set()

    async def worker(turn, task):
        await turn.work(echo)
        turn.post(Done(turn.actor))

    for n in range(8):
        team.add(worker, name=f"w{n}", claims=Task)

    def final(view):
        (done,) = view.observe(Done)
        winners.add(done.author)
        return view.status(1).holder == done.author

    result = explore(team, setup=lambda b: b.post(Task("x")), final=final, strategy="exhaustive")
    assert result.ok and result.complete and len(winners) == 8


def test_a_late_finisher_is_refused_and_the_journal_says_why(tmp_path):
    team = Team()

    async def worker(turn, task):
        await turn.work(echo, duration=25 if turn.actor == "slow" else 5)
        turn.post(Done(turn.actor))

    team.add(worker, name="slow", claims=Task, lease=10, bid=lambda v, e: 1 - v.status(e).attempts)
    team.add(worker, name="fast", claims=Task, lease=10, bid=lambda v, e: 0.5)
    outcome = team.run(Task("x"), simulate=True, journal=tmp_path / "j.db")
    assert (values(outcome.board.observe(Done)), outcome.elapsed) == ([Done("fast")], 15)
    with read_journal(tmp_path / "j.db") as history:
        (failure,) = history.outcome.failures
    assert failure.actor == "slow"
    assert failure.message == "work echo outlived the lease of 10 s, so its result is refused"


def test_a_hidden_deadlock_is_stuck_with_each_blocker():
    team = Team(desks=["b"])
    team.setup(lambda board: board.post(Task("second"), after=board.post(Task("first"))))

    @team.actor(claims=match(Task, name="first"))
    async def holder(turn, task):
        await turn.refer("b", Question("?"))

    @team.actor(desk="b", claims=[Question, match(Task, name="second")])
    async def helper(turn, question):
        await turn.wait_claim(match(Task, name="second"))

    outcome = team.run(simulate=True)
    assert (outcome.ok, outcome.reason) == (False, "stuck")
    assert outcome.blockers == [
        "holder (since turn 1) holds entry 1 and waits for an answer from b to entry 3",
        "helper (since turn 2) holds entry 3 and waits for a claim on Task(name='second')",
        "entry 2 (Task at general) comes after entry 1",
    ]


@pytest.mark.parametrize("running", [False, True])
def test_a_dead_holders_claim_expires_even_if_another_takes_its_name(tmp_path, running):
    path = tmp_path / "j.db"
    Team().run(Task("x"), journal=path)
    with connect(path) as first:
        dead = first.join("worker").claim(Task, lease=0.2)
    if running:
        assert [f.error for f in Team().run(journal=path).failures] == ["LeaseExpired"]
    with connect(path) as second:
        heir = second.join("worker")
        while (held := heir.claim(Task)) is None:
            second.refresh(0.05)
        with pytest.raises(ClaimError) as late:
            heir.complete(dead, Done("late"))
        heir.complete(held, Done("in time"))
        assert late.value.reason == "expired" and held.fence > dead.fence
        assert values(second.board.observe(Done)) == [Done("in time")]


def test_releasing_an_unknown_a_foreign_and_an_expired_claim_are_three_errors():
    team, reasons = Team(), []

    @team.actor(claims=match(Task, name="theirs"), bid=lambda view, entry: 1)
    async def other(turn, task):
        await turn.sleep(100)

    async def actor(turn):
        if turn.attempt == 1:
            turn.claim(match(Task, name="mine"))
            await turn.sleep(20)
        for seq in (99, 1, 2):
            with pytest.raises(ClaimError) as error:
                turn.release(seq)
            reasons.append(error.value.reason)

    in_a_turn(actor, Task("theirs"), Task("mine"), team=team, lease=10)
    assert reasons == ["unknown", "foreign", "expired"]


POSTER = """
import sys, hivespace
with hivespace.connect(sys.argv[1]) as remote:
    for n in range(100):
        remote.post((sys.argv[2], n))
"""


def posters(path):
    return [subprocess.Popen([sys.executable, "-c", POSTER, str(path), name]) for name in "ab"]


def assert_none_lost(board):
    for name in "ab":
        assert values(board.observe((name, int))) == [(name, n) for n in range(100)]
    assert board.count(tuple, state="consumed") == 200


def test_two_processes_post_to_a_stopped_hive_and_nothing_is_lost(tmp_path):
    team = Team()
    team.add(lambda turn, entry: None, name="worker", claims=tuple)
    team.run(journal=tmp_path / "j.db")
    assert [process.wait() for process in posters(tmp_path / "j.db")] == [0, 0]
    assert_none_lost(team.run(journal=tmp_path / "j.db").board)


@pytest.mark.anyio
async def test_two_processes_post_to_a_running_hive_and_nothing_is_lost(tmp_path):
    team = Team()
    team.add(lambda turn, entry: None, name="worker", claims=tuple)
    async with open_hive(team, tmp_path / "j.db") as hive:
        processes = posters(tmp_path / "j.db")
        with anyio.fail_after(120):
            await hive.run(stay=["idle"], until=lambda view: view.turns == 200)
    assert [process.wait() for process in processes] == [0, 0]
    assert_none_lost(hive)


def test_all_answers_are_kept_and_only_the_second_superseder_fails():
    team, lost = Team(), []

    async def expert(turn, question):
        turn.reply(question, Answer(turn.actor))

    async def editor(turn):
        try:
            turn.post("better", supersedes=2)
        except Conflict as conflict:
            lost.append((turn.copy, str(conflict)))

    for name in "abc":
        team.add(expert, name=name, observes=Question)
    team.add(editor, start=True, copies=2)
    board = team.run(Question("?"), "draft", simulate=True).board
    assert sorted((e.author, e.parent) for e in board.observe(Answer)) == [(n, 1) for n in "abc"]
    winner = board.status(2).superseded_by
    assert [copy for copy, _ in lost] == [1] and f"superseded by entry {winner}" in lost[0][1]
    assert values(board.observe(str)) == ["draft", "better"]


def test_a_task_waits_for_the_busy_worker_with_the_skill_or_the_outcome_says_nobody_has_it():
    team = Team()

    async def worker(turn, task):
        await turn.work(echo, duration=10)

    for skill in ("greek", "latin"):
        team.add(
            worker,
            name=skill,
            claims=Task,
            bid=lambda v, e, s=skill: 1 if e.value.name == s else None,
        )
    outcome = team.run(Task("greek"), Task("greek"), Task("norse"), simulate=True)
    assert [outcome.board.status(seq).holder for seq in (1, 2)] == ["greek", "greek"]
    assert (outcome.reason, outcome.elapsed) == ("stuck", 20)
    assert outcome.blockers == [
        "entry 3 (Task at general) is open: greek declined it, latin declined it"
    ]


def test_an_hours_lease_on_a_clock_that_starts_at_the_present_expires_with_no_real_sleep():
    team, times = Team(), []

    @team.actor(claims=Task, lease=3600)
    async def sleeper(turn, task):
        times.append(turn.now)
        await turn.sleep(3600.000001 if turn.attempt == 1 else 3600)

    outcome = team.run(Task("x"), simulate=True, start_time=1.7e9)
    assert (times, outcome.elapsed, outcome.ok) == ([1.7e9, 1.7e9 + 3600], 7200, True)
