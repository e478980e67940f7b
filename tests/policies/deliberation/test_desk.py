"""A deliberating desk among other desks, people and journals."""

import attrs
import pytest

from hivespace import BadInput, Close, Team, open_hive, read_journal, replay
from hivespace_policies.deliberation import (
    Commit,
    Deliberation,
    Estimate,
    Pool,
    Propose,
    Support,
    briefing,
    parse_traces,
)
from tests.policies.deliberation.room import DESK, seat, sit

TYPED = {
    "a": [Propose("x"), Commit("x"), Commit("x")],
    "b": [Propose("y"), Support("x", (2,)), Commit("x")],
}
GRADED = {"a": ["!estimate #x 90\n!estimate #y 10"], "b": [Estimate("x", score=70.0)]}


@attrs.frozen
class Question:
    """A team's own class, which happens to share a trace's name."""

    about: str


def test_nothing_is_granted_until_there_is_a_task():
    outcome = seat(Deliberation(), TYPED).run(simulate=True)
    assert (outcome.turns, Deliberation().decision(outcome.board, DESK)) == (0, None)


def test_members_that_start_by_themselves_need_no_task():
    team = Team(policies={"general": Pool()})
    team.add(lambda turn: turn.post("!estimate #x 1"), name="a", start=True)
    assert Pool().decision(team.run(simulate=True).board, "general").topic == "x"


def test_a_desk_that_another_policy_closed_has_no_decision():
    class Shut:
        def decide(self, view, bids, state):
            return Close("done: for today")

    with pytest.raises(BadInput, match="closed with no decision"):
        Pool().decision(seat(Shut(), GRADED).run().board, DESK)


def test_markers_in_the_task_are_instructions_and_not_moves():
    outcome = seat(Pool(), GRADED).run(
        simulate=True, setup=lambda board: board.post("For example:\n!ruleout #x", desk=DESK)
    )
    assert Pool().decision(outcome.board, DESK).topic == "x"


def test_a_desk_can_wait_for_its_own_task_and_hand_the_decision_to_a_clerk():
    policy = Deliberation(opens=Question, clerk="clerk")
    team = Team([DESK, "drafts"], policies={DESK: policy})

    @team.actor(desk="drafts", observes=str)
    async def drafter(turn, entry):
        await turn.sleep(5)
        turn.post(Question(entry.value), desk=DESK)

    @team.actor(desk=DESK)
    def judge(turn, task):
        move = Commit if briefing(turn).phase == "commit" else Propose
        turn.post(move(task.value.about))

    @team.actor(desk=DESK)
    def clerk(turn):
        turn.post(("chosen", briefing(turn).decision.topic), desk="general")

    outcome = team.run("tariffs", simulate=True, on_error="raise")
    assert [entry.value for entry in outcome.board.observe(("chosen", str))] == [
        ("chosen", "tariffs")
    ]
    assert outcome.board.closed(DESK).startswith("converged on #tariffs")


def test_an_actor_that_is_no_member_works_as_usual_and_has_no_vote():
    policy = Deliberation(members=["a", "b"])
    team = seat(policy, {"a": ["!propose #x"], "b": []})

    @team.actor(desk=DESK, observes=str)
    def heckler(turn, entry):
        assert briefing(turn) is None
        turn.post("!propose #x\n!object >3 ^1")

    outcome = team.run("Which?", simulate=True, on_error="raise")
    (standing,) = policy.decision(outcome.board, DESK).standings
    assert standing.supporters == ("a",)
    assert sum(entry.author == "heckler" for entry in outcome.board.observe()) == 7


def test_a_member_answers_a_referral_outside_the_budget_and_still_blind():
    policy = Deliberation(budget=2)
    team = Team([DESK, "far"], policies={DESK: policy})
    team.add(lambda turn: turn.post("!propose #secret"), name="a", desk=DESK)

    @team.actor(desk=DESK, claims=Question)
    def b(turn, entry):
        if briefing(turn):
            turn.post("hm")
        else:
            turn.reply(entry, ("saw", turn.count(str)))

    @team.actor(desk="far", start=True)
    async def asker(turn):
        await turn.refer(DESK, Question("anything"))

    board = team.run("Which?", simulate=True, on_error="raise").board
    assert [e.value for e in board.observe()[1:]] == [
        "!propose #secret",
        Question("anything"),
        ("saw", 1),
        "hm",
    ]


@pytest.mark.anyio
async def test_a_blind_member_sees_what_a_person_says_during_the_opening():
    seen = []
    scripts = {"a": ["!propose #secret"], "b": [lambda turn: seen.extend(turn.observe())]}
    async with open_hive(seat(Deliberation(budget=2), scripts), simulate=True) as hive:
        await hive.post("Which?", desk=DESK)
        await hive.run(max_turns=1)
        await hive.post("Mind the cost.", desk=DESK, author="dana")
        await hive.run()
    assert [entry.value for entry in seen] == ["Which?", "Mind the cost."]


def test_a_member_cannot_bid_its_way_past_the_budget():
    team = Team(policies={"general": Deliberation(budget=4)})
    for name in "ab":
        team.add(lambda turn, entry: turn.post("!question"), name=name, observes=str)
    assert team.run("Which?", simulate=True).turns == 4


def test_a_member_that_fails_or_leaves_does_not_hold_up_the_rest():
    def leave(turn):
        turn.post("!estimate #y 100")
        turn.retire()

    team = seat(Pool(), {**GRADED, "c": [lambda turn: 1 / 0], "d": [leave]})
    outcome = team.run("Which?", simulate=True)
    decision = Pool().decision(outcome.board, DESK)
    assert (decision.topic, decision.silent, len(outcome.failures)) == ("x", ("c",), 2)


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("policy", "scripts", "said", "expected"),
    [
        (Deliberation(), TYPED, "!propose #z\n!object >3 ^1", {"x": ("a", "b"), "y": ()}),
        (Deliberation(), TYPED, "!supersede ^3", {"x": ("a", "b")}),
        (Pool(), GRADED, "!ruleout #x\n!estimate #z 99", {"x": (), "y": ("a",)}),
    ],
)
async def test_a_person_can_object_strike_out_and_rule_out_but_not_vote(
    policy, scripts, said, expected
):
    async with open_hive(seat(policy, scripts), simulate=True) as hive:
        await hive.post("Which?", desk=DESK)
        await hive.run(max_turns=2)
        await hive.post(said, desk=DESK, author="dana")
        outcome = await hive.run()
        standings = policy.decision(outcome.board, DESK).standings
    assert {standing.topic: standing.supporters for standing in standings} == expected


@pytest.mark.parametrize(("policy", "scripts"), [(Deliberation(), TYPED), (Pool(), GRADED)])
@pytest.mark.parametrize("duration", [None, 1])
def test_an_episode_resumed_after_every_turn_is_the_same_episode(
    tmp_path, policy, scripts, duration
):
    team, path = seat(policy, scripts, duration=duration), tmp_path / "run.db"
    whole = team.run("Which?", simulate=True)
    decision = policy.decision(whole.board, DESK)
    assert decision.topic == "x"
    for _ in range(whole.turns + 1):
        outcome = team.run("Which?", journal=path, simulate=True, max_turns=1)
    assert outcome.digest == whole.digest == replay(team, path)
    with read_journal(path) as history:
        assert policy.decision(history.board, DESK) == decision


def test_the_journal_alone_gives_the_standings_over_time(tmp_path):
    seat(Deliberation(), TYPED).run("Which?", journal=tmp_path / "run.db", simulate=True)
    with read_journal(tmp_path / "run.db") as history:
        tallies = [record.cue["standings"] for record in history.turns()]
    assert tallies == [{}, {"x": 1}, {"x": 1, "y": 1}, {"x": 1, "y": 1}, {"x": 2, "y": 1}]


def test_the_briefing_names_the_standings_the_silent_and_the_moves():
    sitting = sit(Deliberation(), a=["!propose #x"], b=["!propose #y\n!object >2 ^1"], c=[])
    assert str(sitting.calls[-1][1]).splitlines()[:6] == [
        "Turn 9. An option carries once 2 members back it.",
        "Standings:",
        "- #y (1 of the 2 needed; backed by b; entries ^3)",
        "- #x (0 of the 2 needed; silenced by an objection: a; entries ^2)",
        "Silent so far, which is not assent: c.",
        "Write each move on its own line, starting with the !, outside code.",
    ]


def test_a_briefing_stays_short_in_a_large_room_and_echoing_it_is_no_move():
    scripts = {f"m{n}": [f"!propose #all\n!propose #own{n}"] for n in range(60)}
    text = str(sit(Deliberation(budget=61, threshold=60), **scripts).calls[-1][1])
    assert "and 52 more" in text
    assert "and 45 weaker options" in text
    assert len(text) < 2000
    assert parse_traces(text) == ()
