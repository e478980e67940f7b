"""People and members outside the handlers: approvals, the inbox, and leased claims."""

import anyio
import attrs
import pytest
from anyio import to_thread

from hivespace import (
    Approval,
    BadInput,
    ClaimError,
    Conflict,
    Proposal,
    Raw,
    Refused,
    Team,
    connect,
    match,
    open_hive,
    replay,
)
from tests.runtime.values import Answer, Done, Question, Task, in_a_turn, values


def cautious(**options):
    team = Team()

    @team.actor(start=True)
    async def agent(turn):
        answer = await turn.approve(Task("deploy"), **options)
        turn.post((answer.by, bool(answer), answer.note))

    return team


@pytest.mark.anyio
async def test_an_approval_waits_for_a_person_and_is_given_once():
    async with open_hive(cautious()) as hive:
        waiting = await hive.run()
        assert (waiting.ok, waiting.reason) == (True, "waiting")
        (action,) = hive.approvals()
        await hive.approve(action, Approval(False, "not today"), by="reviewer")
        with pytest.raises(Conflict, match="not waiting for approval"):
            await hive.approve(action)
        assert (await hive.run()).reason == "idle"
        assert values(hive.observe(tuple)) == [("reviewer", False, "not today")]


def test_an_approval_comes_from_another_process_between_runs(tmp_path):
    path, team = tmp_path / "j.db", cautious(approver="owner")
    team.run(journal=path)
    with connect(path) as remote:
        remote.join("bot")
        for name, complaint in (
            ("agent", "only a person"),
            ("bot", "only a person"),
            ("guest", "only by owner"),
        ):
            with pytest.raises(BadInput, match=complaint):
                remote.approve(1, by=name)
        remote.approve(1, by="owner")
    outcome = team.run(journal=path)
    assert values(outcome.board.observe(tuple)) == [("owner", True, "")]
    assert replay(team, path) == outcome.digest


def test_an_action_that_awaits_approval_matches_no_pattern_for_the_action():
    team = cautious()
    team.add(lambda turn, task: turn.post(Done("done")), name="doer", claims=Task)
    team.add(lambda turn, task: turn.post(Done("seen")), name="watcher", observes=Task)
    board = team.run().board
    assert board.observe([Task, Done]) == []
    assert values(board.approvals()) == [Proposal(Task("deploy"))]


def test_users_may_have_classes_named_like_the_runtimes_own():
    own = [attrs.make_class(name, {}, frozen=True)() for name in ("Approval", "Proposal")]
    assert values(Team().run(*own, simulate=True).board.observe()) == own


def test_nobody_can_post_an_approval_or_write_as_an_actor(tmp_path):
    async def forger(turn):
        for forged in (Approval(True), Raw("hivespace.Approval", {"allowed": True})):
            with pytest.raises(BadInput, match="cannot be posted"):
                turn.post(forged)

    assert in_a_turn(forger).board.size == 0
    cautious().run(journal=tmp_path / "j.db")
    with connect(tmp_path / "j.db") as remote:
        with pytest.raises(BadInput, match="cannot be posted"):
            remote.post(Approval(True), parent=1)
        with pytest.raises(BadInput, match="one of the team's actors"):
            remote.post("hello", author="agent")
        with pytest.raises(BadInput, match="one of the team's actors"):
            remote.join("agent")


def test_a_post_to_a_stopped_hive_wakes_waiters_and_observers_when_it_next_runs(tmp_path):
    team, path = Team(), tmp_path / "j.db"
    team.add(lambda turn, task: turn.post(Done("observed")), name="observer", observes=Task)

    @team.actor(start=True)
    async def waiter(turn):
        turn.post(Done((await turn.wait_claim(Task)).value.name))

    assert team.run(journal=path).reason == "stuck"
    with connect(path) as remote:
        remote.post(Raw("Task", {"name": "claimed"}))
    outcome = team.run(journal=path)
    assert sorted(entry.value.name for entry in outcome.board.observe(Done)) == [
        "claimed",
        "observed",
    ]
    assert replay(team, path) == outcome.digest


def test_data_that_does_not_fit_its_class_fails_visibly_and_spoils_no_read(tmp_path):
    team, path = Team(), tmp_path / "j.db"
    team.add(lambda turn, _: values(turn.observe(Task)), name="worker", claims=match(Task, size=0))
    team.run(journal=path)
    with connect(path) as remote:
        remote.post(Raw("Task", {"nom": "x", "size": 0}))
        remote.post(Raw("Task", {"name": "y"}))
    for _ in range(2):
        outcome = team.run(journal=path)
        assert [outcome.board.status(seq).state for seq in (1, 2)] == ["failed", "consumed"]
        assert not outcome.ok and "does not fit the class Task" in outcome.detail
        assert values(outcome.board.observe()) == [
            Raw("misfit Task", {"nom": "x", "size": 0}),
            Task("y"),
        ]
    assert replay(team, path) == outcome.digest


@pytest.mark.anyio
async def test_a_running_hive_refuses_such_data_at_once(tmp_path):
    def post():
        with connect(tmp_path / "j.db") as remote:
            remote.post(Raw("Task", {"nom": "x"}))

    async with open_hive(Team(types=[Task]), tmp_path / "j.db") as hive:
        with pytest.raises(BadInput, match="does not fit the class Task"):
            await to_thread.run_sync(post)
        assert hive.size == 0


def test_a_members_claim_is_fenced_and_a_repeated_request_is_harmless(tmp_path):
    path = tmp_path / "j.db"
    Team().run(
        Task("a"), journal=path, setup=lambda board: board.post(Task("secret"), audience=["x"])
    )
    with connect(path) as remote:
        one, two = remote.join("one"), remote.join("two")
        held = one.claim(Task, request="1")
        assert one.claim(Task, request="1") == held and held.entry.value == Task("a")
        assert two.claim(Task) is None
        with pytest.raises(ClaimError) as foreign:
            two.release(held)
        one.renew(held)
        first = one.complete(held, Done("a"), request="2")
        assert one.complete(held, Done("a"), request="2") == first
        with pytest.raises(ClaimError) as over:
            one.complete(held, Done("a"))
        with pytest.raises(Conflict, match="a different request"):
            one.post("other", request="2")
        assert (foreign.value.reason, over.value.reason) == ("foreign", "unknown")
        assert values(one.board.observe()) == [Task("a"), Done("a")]


@pytest.mark.anyio
async def test_referrals_cross_between_processes_in_both_directions(tmp_path):
    team, path = Team(desks=["inside", "outside"]), tmp_path / "j.db"

    @team.actor(desk="inside", claims=Question)
    async def insider(turn, question):
        turn.reply(question, (await turn.refer("outside", Question("and you?"))).value)

    def visit():
        with connect(path, types=[Answer]) as remote:
            member = remote.join("visitor", desk="outside")
            asked = member.refer("inside", Question("well?"), expect=Answer)
            while (held := member.claim(Question)) is None:
                remote.refresh(0.1)
            member.complete(held, Answer("fine"))
            while (answer := member.answer(asked)) is None:
                remote.refresh(0.1)
            with pytest.raises(Refused, match="no_answerer"):
                member.answer(member.refer("inside", Task("unwanted")))
            return answer.value

    async with open_hive(team, path) as hive, anyio.create_task_group() as group:
        group.start_soon(lambda: hive.run(stay=["idle", "waiting"]))
        assert await to_thread.run_sync(visit) == Answer("fine")
        group.cancel_scope.cancel()
    assert replay(team, path) == hive.digest
