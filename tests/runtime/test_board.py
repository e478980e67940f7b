import pytest

from hivespace import ANY, BadInput, Conflict, Fold, Team, match, open_hive
from tests.runtime.values import Done, Task, echo, in_a_turn, values


def test_patterns_pick_by_class_field_place_and_test():
    team = Team(desks=["a"], levels=["low", "high"])

    @team.setup
    def fill(board):
        board.post(Task("x", 1))
        board.post(Task("y", 2), desk="a")
        board.post(Task("x", 3), desk="a", level="high")
        board.post(Done("x"))

    board = team.run(simulate=True).board

    def seqs(pattern, **options):
        return [entry.seq for entry in board.observe(pattern, **options)]

    assert seqs(Task) == [1, 2, 3]
    assert seqs(match(Task, name="x")) == [1, 3]
    assert seqs(match(Task, name="x").at(desk="a")) == [3]
    assert seqs(match(Task).at(level="low")) == [1, 2]
    assert seqs(match(Task).where(lambda task: task.size > 1)) == [2, 3]
    assert seqs([match(Task, size=1), Done, match(Task, name="x")]) == [1, 3, 4]
    assert seqs(match("Task", name="y")) == [2]
    assert seqs(ANY, last=2) == [3, 4]
    assert seqs(Task, since=1) == [2, 3]
    assert board.count(match(Task, name="x")) == 2


def test_tuples_match_by_length_value_and_type():
    tuples = [("fork", 1), ("fork", "left"), ("fork", 1, 2), ("spoon", 1)]
    board = Team().run(*tuples, simulate=True).board
    assert values(board.observe(("fork", ANY))) == tuples[:2]
    assert values(board.observe(("fork", int))) == [("fork", 1)]
    assert values(board.observe((str, 1))) == [("fork", 1), ("spoon", 1)]


def test_an_unknown_field_desk_or_level_lists_the_real_ones():
    with pytest.raises(BadInput, match="no field 'nome'; its fields are: name, size"):
        match(Task, nome="x")
    team = Team(desks=["legal"], levels=["draft"])
    with pytest.raises(BadInput, match="no desk 'legl'; the desks are: general, legal"):
        team.run(setup=lambda board: board.post("x", desk="legl"), simulate=True)
    with pytest.raises(BadInput, match="no level 'final'; the levels are: draft"):
        team.add(echo, observes=match(Task).at(level="final"))


def test_a_post_takes_its_defaults_from_the_actor_and_cites_what_woke_it():
    team = Team(desks=["a"], levels=["low", "high"])
    team.add(lambda turn, task: turn.post(Done("x")), name="worker", desk="a", claims=Task)
    (done,) = team.run(Task("x"), simulate=True, start_time=5).board.observe(Done)
    assert (done.desk, done.level, done.author, done.cites, done.time) == (
        "a",
        "low",
        "worker",
        (1,),
        5,
    )


def test_observing_leaves_an_entry_and_includes_those_that_were_consumed():
    team = Team()
    team.add(lambda turn, task: None, name="taker", claims=match(Task, name="a"))
    for name in ("one", "two"):
        team.add(lambda turn, task: turn.post(Done(task.value.name)), name=name, observes=Task)
    board = team.run(Task("a"), Task("b"), simulate=True).board
    assert sorted((e.author, e.value.name) for e in board.observe(Done)) == [
        ("one", "a"),
        ("one", "b"),
        ("two", "a"),
        ("two", "b"),
    ]
    assert values(board.observe(Task, state="consumed")) == [Task("a")]
    assert values(board.observe(Task, state="open")) == [Task("b")]
    assert values(board.observe(Done, cites=2)) == [Done("b")] * 2


def test_an_actor_reads_another_desk_by_naming_it_and_never_claims_there():
    team = Team(desks=["mine", "theirs"])
    team.setup(lambda board: [board.post(Task(desk), desk=desk) for desk in board.desks])

    async def reader(turn):
        assert values(turn.observe(Task)) == [Task("general"), Task("mine")]
        assert values(turn.observe(match(Task).at(desk="theirs"))) == [Task("theirs")]
        with pytest.raises(BadInput, match="cannot claim at theirs"):
            turn.claim(match(Task).at(desk="theirs"))
        assert [turn.claim(Task).seq, turn.claim(Task).seq, turn.claim(Task)] == [1, 2, None]

    assert in_a_turn(reader, team=team, desk="mine").board.count(Task, state="consumed") == 2


def test_an_audience_holds_for_every_kind_of_read():
    team, names = Team(), Fold(Task, list, lambda seen, entry: [*seen, entry.value.name])
    team.setup(lambda board: board.post(Task("secret"), audience=["insider"], key="k"))
    team.add(lambda turn, task: turn.post(Done("woken")), name="watcher", observes=Task)
    team.add(lambda turn, task: turn.post(Done("seen")), name="insider", observes=Task)

    async def outsider(turn):
        assert (turn.observe(Task), turn.count(Task), turn.entry(1)) == ([], 0, None)
        assert (turn.claim(Task), turn.fold(names)) == (None, [])
        with pytest.raises(BadInput):
            turn.status(1)
        with pytest.raises(BadInput):
            turn.post("x", cites=1)
        with pytest.raises(Conflict):
            turn.post("x", key="k")
        with pytest.raises(TimeoutError):
            await turn.wait_observe(Task, timeout=1)

    board = in_a_turn(outsider, team=team).board
    assert values(board.observe([Task, Done])) == [Task("secret"), Done("seen")]


def test_a_turn_sees_and_can_claim_its_own_posts():
    async def actor(turn):
        first = turn.post(Task("a"))
        second = turn.post(Task("b"), priority=1)
        assert turn.observe(Task) == [first, second]
        assert turn.claim(Task) == second
        assert turn.observe(Task, state="open") == [first]

    board = in_a_turn(actor).board
    assert [board.status(seq).state for seq in (1, 2)] == ["open", "consumed"]


def test_claims_go_by_priority_then_age_and_wait_for_dependencies():
    team, order = Team(), []

    @team.setup
    def fill(board):
        low = board.post(Task("low"))
        board.post(Task("after low"), after=[low], priority=9)
        board.post(Task("later"))
        board.post(Task("high"), priority=5)

    team.add(lambda turn, task: order.append(task.value.name), name="worker", claims=Task)
    assert team.run(simulate=True).ok
    assert order == ["high", "low", "after low", "later"]


def test_the_dependants_of_a_failed_entry_fail_visibly():
    team = Team()

    @team.setup
    def fill(board):
        board.post(Task("c"), after=board.post(Task("b"), after=board.post(Task("a"))))

    team.add(lambda turn, task: turn.fail(task, "no such file"), name="worker", claims=Task)
    outcome = team.run(simulate=True)
    assert not outcome.ok
    assert "3 entries failed for good (entry 1: no such file)" in outcome.detail
    assert "after entry 2" in outcome.board.status(3).reason


def test_a_release_costs_no_attempt():
    team, attempts = Team(), []

    @team.actor(claims=Task, max_attempts=1)
    async def shy(turn, task):
        attempts.append(turn.attempt)
        if len(attempts) < 5:
            turn.release(task)

    assert team.run(Task("a"), simulate=True).ok
    assert attempts == [1] * 5


def test_each_claim_has_a_higher_fence():
    team, fences = Team(), []

    @team.actor(claims=Task)
    async def worker(turn, task):
        fences.append(turn.status(task).fence)
        assert turn.attempt == 3

    team.run(Task("a"), simulate=True)
    assert fences == sorted(set(fences)) and len(fences) == 3


@pytest.mark.anyio
async def test_a_key_is_permanent_and_belongs_to_its_desk():
    team = Team(desks=["a"])
    team.add(lambda turn, _: turn.post(Task("other"), key="k"), name="poster", observes=str)
    team.add(lambda turn, _: None, name="worker", claims=Task)
    async with open_hive(team) as hive:
        first = await hive.post(Task("x"), key="k")
        await hive.post("go")
        await hive.run()
        assert await hive.post(Task("x"), key="k") == first
        assert (await hive.post(Task("y"), key="k", desk="a")).seq == 3
        with pytest.raises(Conflict, match="entry 1, which has another value"):
            await hive.post(Task("y"), key="k")
        assert values(hive.observe(Task)) == [Task("x"), Task("y")]


def test_a_fold_reduces_each_entry_once_however_often_it_is_read():
    reduced = []

    def add(total, entry):
        reduced.append(entry.seq)
        return total + entry.value.size

    team, total = Team(), Fold(Task, int, add)

    @team.actor(start=True)
    async def counter(turn):
        for size in range(1, 5):
            turn.post(Task("t", size))
            await turn.sleep(0)
            assert turn.fold(total) == turn.fold(total) == size * (size + 1) // 2

    outcome = team.run(simulate=True, on_error="raise")
    assert outcome.board.fold(total) == 10
    assert reduced == [1, 2, 3, 4]


def test_waiting_claims_are_served_first_come_first_served():
    team = Team()

    @team.actor(start=True, copies=3)
    async def waiter(turn):
        await turn.sleep(3 - turn.copy)
        task = await turn.wait_claim(Task)
        turn.post((turn.copy, task.value.name))

    @team.actor(start=True)
    async def source(turn):
        for name in "abc":
            await turn.sleep(10)
            turn.post(Task(name))

    assert values(team.run(simulate=True).board.observe(tuple)) == [(2, "a"), (1, "b"), (0, "c")]


def test_a_wait_for_several_entries_takes_all_or_none():
    team = Team()

    @team.actor(start=True)
    async def source(turn):
        turn.post(Task("x"))
        await turn.sleep(5)
        assert turn.status(1).state == "open"
        turn.post(Task("y"))

    async def pair(turn):
        anything, x = await turn.wait_claim(Task, match(Task, name="x"))
        turn.post((anything.value.name, x.value.name, turn.now))

    assert values(in_a_turn(pair, team=team).board.observe(tuple)) == [("y", "x", 5)]


def test_a_number_of_any_length_that_is_no_entry_gives_none():
    board = Team().run("a", simulate=True).board
    assert [board.entry(number) for number in (10**22, -(10**22), 10**5000)] == [None] * 3
