import anyio
import pytest

from hivespace import BadInput, Bid, Close, Grant, Hide, Team, Wait, match, open_hive
from hivespace_policies.turns import HighestBid, RoundRobin, SeededRandom
from tests.runtime.values import Done, Task, echo, values


def sign(turn, task):
    turn.post(Done(turn.actor))


def signatures(outcome):
    return "".join(entry.value.name for entry in outcome.board.observe(Done))


def tasks(count):
    return [Task(str(n), n) for n in range(count)]


def test_the_highest_bid_wins_and_none_declines():
    team = Team()
    team.add(sign, name="e", claims=Task, bid=lambda view, e: None if e.value.size % 2 else 5)
    team.add(sign, name="o", claims=Task, bid=lambda view, e: Bid(1, "anything"))
    outcome = team.run(*tasks(4), simulate=True)
    assert [outcome.board.status(seq).holder for seq in range(1, 5)] == list("eoeo")


def test_a_bid_of_false_declines_and_the_outcome_is_as_true_as_it_is_ok():
    team = Team()
    team.add(sign, claims=Task, bid=lambda view, entry: entry.value.name == "mine")
    assert team.run(Task("mine"), simulate=True)
    assert not team.run(Task("theirs"), simulate=True)


def test_a_run_in_which_nobody_took_a_turn_says_so():
    team = Team(desks=["far"])
    team.add(sign, desk="far", claims=Done)
    assert "check their patterns and desks" in team.run(Task("x"), simulate=True).detail


def test_equal_bids_go_to_the_actor_that_has_waited_longest():
    team = Team()
    for name in "abc":
        team.add(sign, name=name, claims=Task)
    order = signatures(team.run(*tasks(9), simulate=True))
    assert sorted(order[:3]) == list("abc") and order == order[:3] * 3


def test_the_seed_settles_exact_ties():
    team = Team()
    for name in "abc":
        team.add(sign, name=name, claims=Task)
    firsts = {signatures(team.run(Task("x"), simulate=True, seed=seed)) for seed in range(30)}
    assert firsts == set("abc")


def test_only_actors_whose_pattern_matches_are_asked_and_copies_bid_once():
    team, asked = Team(), []
    for size in range(50):
        bid = lambda view, entry, size=size: asked.append(size) or 1  # noqa: E731
        team.add(sign, name=f"w{size}", claims=match(Task, size=size), copies=20, bid=bid)
    team.run(Task("x", 7), simulate=True)
    assert asked == [7, 7]  # when it is posted, and again when the bid is granted


def test_a_bid_is_checked_again_when_it_is_granted():
    team = Team()
    team.add(sign, name="a", claims=Task, bid=lambda view, e: None if view.observe(Done) else 2)
    team.add(sign, name="b", claims=Task, bid=lambda view, e: 1)
    assert signatures(team.run(*tasks(3), simulate=True)) == "abb"


def test_a_declined_entry_is_offered_again_before_the_run_stops():
    team = Team()
    team.add(sign, name="a", claims=Task, bid=lambda view, e: 1 if view.observe(str) else None)
    team.add(lambda turn: turn.post("go"), name="starter", start=True)
    assert signatures(team.run(Task("x"), simulate=True)) == "a"


def test_a_bid_that_raises_is_a_failure_and_the_others_go_on():
    team = Team()
    team.add(sign, name="a", claims=Task, bid=lambda view, entry: 1 / 0)
    team.add(sign, name="b", claims=Task)
    outcome = team.run(Task("x"), simulate=True)
    assert (signatures(outcome), outcome.failures[0].error) == ("b", "ZeroDivisionError")
    assert not outcome.ok


def test_desks_take_the_floor_in_rotation():
    team = Team(desks=["a", "b"])
    team.setup(lambda board: [board.post(Task("t"), desk=d, priority=ord(d)) for d in "aaabbb"])
    for desk in "ab":
        team.add(sign, name=desk, desk=desk, claims=Task)
    assert signatures(team.run(simulate=True)) == "ababab"


def test_an_observer_skips_its_own_posts_unless_it_asks():
    def again(turn, task):
        if task.value.size < 3:
            turn.post(Task("t", task.value.size + 1))

    for own, expected in ((False, 2), (True, 4)):
        team = Team()
        team.add(again, observes=Task, own=own)
        assert team.run(Task("t"), simulate=True).board.size == expected


def test_a_batch_observer_gets_all_that_it_has_not_seen():
    team, batches = Team(), []

    @team.actor(observes=Task, batch=True)
    async def reader(turn, entries):
        batches.append([entry.value.size for entry in entries])
        await turn.sleep(10)

    @team.actor(start=True)
    async def writer(turn):
        for size in (7, 8):
            await turn.sleep(1)
            turn.post(Task("t", size))

    team.run(*tasks(2), simulate=True)
    assert batches == [[0, 1], [7, 8]]


def test_a_class_with_bid_and_act_is_an_actor():
    class Picky:
        def __init__(self, size):
            self.size = size

        def bid(self, view, entry):
            return 1 if entry.value.size == self.size else None

        async def act(self, turn, task):
            sign(turn, task)

    team = Team()
    team.add(Picky(1), claims=Task)
    outcome = team.run(*tasks(2), simulate=True)
    assert signatures(outcome) == "Picky"
    assert outcome.reason == "stuck"
    assert outcome.blockers == ["entry 1 (Task at general) is open: Picky declined it"]


def test_an_actor_is_checked_when_it_is_added():
    team = Team()
    team.add(sign, claims=Task)
    with pytest.raises(BadInput, match="two actors are named 'sign'"):
        team.add(sign, observes=Task)
    with pytest.raises(BadInput, match=r"must take \(turn, entry\)"):
        team.add(lambda turn: None, name="short", claims=Task)
    with pytest.raises(BadInput, match="no option 'claim'"):
        team.add(sign, name="typo", claim=Task)


@pytest.mark.parametrize(
    ("policy", "expected"), [(HighestBid(), "cccccc"), (RoundRobin(), "abcabc")]
)
def test_the_ready_policies_share_the_floor_as_they_say(policy, expected):
    team = Team(policies={"general": policy})
    for name in "abc":
        team.add(sign, name=name, claims=Task, bid=lambda view, e, name=name: ord(name))
    assert signatures(team.run(*tasks(6), simulate=True)) == expected


def test_the_random_policy_follows_the_seed():
    team = Team(policies={"general": SeededRandom()})
    for name in "abc":
        team.add(sign, name=name, claims=Task)
    first, again, other = (
        signatures(team.run(*tasks(30), simulate=True, seed=s)) for s in (1, 1, 2)
    )
    assert first == again != other
    assert set(first) == set("abc")


def test_a_reserve_leaves_low_bids_standing_and_the_outcome_says_so():
    team = Team(policies={"general": HighestBid(reserve=1)})
    team.add(sign, claims=Task)
    outcome = team.run(Task("x"), simulate=True)
    assert outcome.reason == "stuck" and "grants it nothing" in outcome.blockers[0]


class Blind:
    """Calls on everyone at once, hides what the others say, and closes."""

    def decide(self, view, bids, state):
        called = state or ()
        for name in view.actors(view.desk):
            if name not in called:
                return Grant(name, state=(*called, name), cue=len(called), hide=Hide(after=1))
        return Close("all were called")


def test_a_policy_calls_on_actors_narrows_their_view_and_closes_its_desk():
    team = Team(desks=["room"], policies={"room": Blind()})

    async def member(turn):
        await turn.sleep(turn.cue + 1)
        turn.post((turn.actor, turn.cue, len(turn.observe())))

    for name in "ab":
        team.add(member, name=name, desk="room")
    outcome = team.run("question", simulate=True)
    assert values(outcome.board.observe(tuple)) == [("a", 0, 1), ("b", 1, 1)]
    assert (outcome.ok, outcome.reason, outcome.detail) == (True, "closed", "room: all were called")


def test_a_policy_sees_who_is_in_flight():
    class OneAtATime:
        def decide(self, view, bids, state):
            return Grant(bids[0]) if bids and not view.in_flight() else Wait()

    team = Team(policies={"general": OneAtATime()})

    @team.actor(claims=Task, copies=4)
    async def worker(turn, task):
        await turn.work(echo, duration=1)

    assert team.run(*tasks(4), simulate=True).elapsed == 4


def test_a_policy_that_calls_on_a_stranger_is_told_so():
    class Confused:
        def decide(self, view, bids, state):
            return Grant("nobody")

    with pytest.raises(BadInput, match="policy of desk general: it called on 'nobody'"):
        Team(policies={"general": Confused()}).run(simulate=True)


@pytest.mark.anyio
async def test_actors_are_added_and_retired_while_the_hive_runs():
    team = Team()
    team.add(sign, name="a", claims=Task)
    async with open_hive(team) as hive, anyio.create_task_group() as group:
        group.start_soon(
            lambda: hive.run(stay=["idle", "stuck"], until=lambda v: v.count(Done) == 3)
        )
        await hive.post(Task("1"))
        await anext(hive.stream())
        await hive.retire("a")
        await hive.post(Task("2"))
        await hive.post(Task("3"))
        await hive.add(sign, name="b", claims=Task)
    assert values(hive.observe(Done)) == [Done("a"), Done("b"), Done("b")]


def test_a_task_for_a_retired_actor_is_reported_not_lost():
    team = Team()

    @team.actor(claims=Task)
    async def quitter(turn, task):
        turn.retire()
        turn.post(Task("too late"))

    outcome = team.run(Task("x"), simulate=True)
    assert (outcome.reason, values(outcome.unfinished)) == ("stuck", [Task("too late")])
    assert "quitter has retired" in outcome.blockers[0]


def test_a_failed_turn_is_discarded_and_committed_turns_stand():
    team = Team()

    @team.actor(observes=Task)
    async def flaky(turn, task):
        turn.post("kept", key="once")
        await turn.sleep(0)
        turn.post(f"attempt {turn.attempt}")
        assert turn.attempt == 2

    outcome = team.run(Task("x"), simulate=True)
    assert values(outcome.board.observe(str)) == ["kept", "attempt 2"]
    (failure,) = outcome.failures
    assert outcome.ok and (failure.actor, failure.entry, failure.attempt) == ("flaky", 1, 1)
    assert "assert turn.attempt == 2" in failure.traceback


def test_on_error_raise_stops_the_run_with_the_failure_journaled(tmp_path):
    team = Team()
    team.add(lambda turn, task: 1 / (turn.attempt - 1), name="once", claims=Task)
    with pytest.raises(ZeroDivisionError):
        team.run(Task("x"), journal=tmp_path / "j.db", on_error="raise")
    outcome = team.run(journal=tmp_path / "j.db")
    assert outcome.ok and len(outcome.failures) == 1


@pytest.mark.parametrize(
    ("limit", "turns"),
    [({"max_turns": 7}, 7), ({"max_tokens": 25}, 3), ({"max_time": 4.5}, 5), ({}, 100_000)],
)
def test_each_budget_stops_an_endless_run_and_is_named(limit, turns):
    team = Team()

    @team.actor(start=True)
    async def spender(turn):
        while True:
            turn.spend(tokens=10)
            await turn.sleep(1)

    outcome = team.run(simulate=True, **limit)
    assert (outcome.ok, outcome.reason, outcome.turns) == (False, "budget", turns)
    assert outcome.detail.startswith(next(iter(limit), "max_turns"))


@pytest.mark.anyio
async def test_run_can_be_called_again_and_a_budget_that_just_suffices_is_no_failure():
    team = Team()
    team.add(sign, claims=Task)
    async with open_hive(team, simulate=True) as hive:
        for task in tasks(4):
            await hive.post(task)
        first = await hive.run(max_turns=2)
        assert (first.reason, [entry.seq for entry in first.unfinished]) == ("budget", [3, 4])
        second = await hive.run(max_turns=2)
        assert (second.ok, second.reason, second.turns) == (True, "idle", 4)


@pytest.mark.anyio
async def test_the_stream_gives_each_committed_turn_in_order():
    team = Team()
    team.add(sign, claims=Task)
    async with open_hive(team, setup=lambda b: [b.post(t) for t in tasks(1200)]) as hive:
        async with anyio.create_task_group() as group:
            group.start_soon(hive.run)
            records = [record async for record in hive.stream()]
        assert [(r.turn, r.actor, r.trigger) for r in records] == [
            (n, "sign", (n,)) for n in range(1, 1201)
        ]
        assert [record.posts[0].value async for record in hive.stream(1199)] == [Done("sign")]


@pytest.mark.parametrize(
    ("grant", "errors"),
    [
        ({"cue": 1}, []),
        ({}, ["BadInput"]),
        ({"cue": 1, "hide": Hide(0)}, ["BadInput"]),
        ({"cue": 1, "entry": 2}, ["BadInput"]),
    ],
)
def test_only_an_actor_with_a_cue_and_no_entry_may_cite_what_it_cannot_read(grant, errors):
    class Once:
        def decide(self, view, bids, state):
            return Wait() if state else Grant("porter", state=True, **grant)

    team = Team(policies={"general": Once()})
    team.setup(lambda board: (board.post("secret", audience=["lee"]), board.post("public")))

    @team.actor(max_attempts=1)
    def porter(turn, entry):
        assert turn.entry(1) is None
        turn.post(("passed on",), cites=1)

    outcome = team.run()
    assert [failure.error for failure in outcome.failures] == errors
    assert [entry.cites for entry in outcome.board.observe(tuple)] == ([] if errors else [(1,)])
