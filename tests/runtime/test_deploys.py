"""New code on a journal with activations in flight."""

import anyio
import pytest

from hivespace import Diverged, Team, connect, open_hive, read_journal, replay, would_park


def refunds(paid, prompt="Be kind.", amount=10, check=False, patched=False, copies=3):
    team = Team()

    def think(text):
        return text

    def pay(order):
        paid.append(order)

    @team.actor(claims=str, copies=copies)
    async def clerk(turn, order):
        if check and order.value == "b" and (not patched or turn.patched("check")):
            await turn.work(len, order.value)
        said = await turn.work(think, prompt)
        turn.post(("note", prompt))
        if await turn.approve(("refund", order.value, amount)):
            await turn.work(pay, order.value)
        turn.post(("closed", said, prompt))

    return team


@pytest.fixture
def waiting(tmp_path):
    """Three refunds wait for a person, and the second has been approved."""
    path = tmp_path / "j.db"
    refunds([]).run("a", "b", "c", journal=path)
    with connect(path) as remote:
        remote.approve(next(e for e in remote.board.approvals() if e.value.action[1] == "b"))
    return path


def test_a_changed_prompt_goes_on_from_what_happened(waiting):
    paid = []
    new = refunds(paid, prompt="Be brief.")
    with pytest.raises(Diverged, match="on_change"):
        new.run(journal=waiting)
    assert would_park(new, waiting) == []
    outcome = new.run(journal=waiting, on_change="continue")
    assert outcome.ok and paid == ["b"] and len(outcome.board.approvals()) == 2
    assert outcome.board.observe(("closed", str, str))[0].value[1:] == ("Be kind.", "Be brief.")
    assert new.run(journal=waiting).digest == outcome.digest  # it is the journal's code now
    with pytest.raises(Diverged):
        replay(new, waiting)
    assert replay(new, waiting, since=6) == replay(new, waiting, since=7) == outcome.digest
    with read_journal(waiting) as history:
        assert sum("new code is deployed" in r.effects for r in history.records()) == 1


def test_an_approval_is_never_stretched_and_rolling_back_frees_it(waiting):
    paid = []
    outcome = refunds(paid, amount=99).run(journal=waiting, on_change="continue")
    assert not outcome.ok and paid == [] and len(outcome.board.parked()) == 3
    assert "is parked" in outcome.blockers[0] and "99" in outcome.blockers[0]
    outcome = refunds(paid).run(journal=waiting, on_change="continue")
    assert outcome.ok and paid == ["b"] and outcome.board.parked() == []
    with read_journal(waiting) as history:
        assert sum("new code is deployed" in r.effects for r in history.records()) == 2


def test_only_what_cannot_go_on_is_parked_and_it_holds_up_no_other(waiting):
    paid = []
    new = refunds(paid, check=True)
    (parked,) = would_park(new, waiting)
    assert (parked.actor, parked.entries) == ("clerk", (2,)) and "work think" in parked.work
    outcome = new.run("a", "b", "c", "d", journal=waiting, on_change="continue")
    assert outcome.board.parked() == [parked] and len(outcome.board.approvals()) == 3
    with connect(waiting) as remote:
        for action in remote.board.approvals():
            remote.approve(action)
    outcome = refunds(paid).run(journal=waiting, on_change="continue")
    assert (outcome.ok, outcome.reason, sorted(paid)) == (True, "idle", ["a", "b", "c", "d"])


def test_a_parked_activation_can_be_cancelled(waiting):
    new = refunds([], check=True)
    new.run(journal=waiting, on_change="continue")
    with connect(waiting) as remote:
        assert remote.cancel(2)
    outcome = new.run(journal=waiting)
    assert outcome.ok and outcome.board.parked() == []


def test_a_patch_is_taken_only_by_those_that_had_not_passed_it(waiting):
    paid = []
    new = refunds(paid, check=True, patched=True, copies=4)
    outcome = new.run("a", "b", "c", "b", journal=waiting)
    assert paid == ["b"] and outcome.ok
    with read_journal(waiting) as history:
        assert sum("waits for work len" in r.effects for r in history.records()) == 1
    assert new.run(journal=waiting).digest == outcome.digest == replay(new, waiting)


@pytest.mark.anyio
async def test_an_added_actor_that_was_in_flight_waits_to_be_added_again(tmp_path):
    ran = []

    async def helper(turn, task):
        await turn.work(lambda: ran.append(1))
        turn.post(("got", (await turn.wait_observe(("go",))).seq))

    async with open_hive(Team(), tmp_path / "j.db") as hive:
        await hive.add(helper, claims=str)
        await hive.post("task")
        await hive.run()
    async with open_hive(Team(), tmp_path / "j.db") as hive:
        go = await hive.post(("go",))
        assert "has yet to be added again" in (await hive.run()).blockers[0]
        await hive.add(helper, claims=str)
        with anyio.fail_after(60):
            assert (await hive.run()).ok
        assert ran == [1] and hive.observe(("got", int))[0].value == ("got", go.seq)
