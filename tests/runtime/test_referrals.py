import pytest

from hivespace import Refused, Team, match
from tests.runtime.values import Answer, Question, echo, values


def ask(team, desk="legal", copies=1, **options):
    """What each asker got: an answer's text, or a refusal's reason."""

    @team.actor(start=True, copies=copies)
    async def asker(turn):
        try:
            got = await turn.refer(desk, Question(str(turn.copy)), expect=Answer, **options)
            turn.post(("got", got.value.text, turn.now))
        except Refused as refused:
            turn.post(("got", refused.reason, turn.now))

    outcome = team.run(simulate=True)
    return [entry.value[1:] for entry in outcome.board.observe(tuple)], outcome


def legal(handler, **options):
    team = Team(desks=["legal"], **options.pop("team", {}))
    team.add(handler, name="counsel", desk="legal", claims=Question, **options)
    return team


async def slow(turn, question):
    await turn.work(echo, duration=10)
    turn.reply(question, Answer(question.value.text))


def test_a_busy_answerer_queues_the_questions():
    assert ask(legal(slow), copies=3)[0] == [("0", 10), ("1", 20), ("2", 30)]


def test_one_question_yields_one_answering_activation():
    team = legal(slow)
    team.add(slow, name="rival", desk="legal", claims=Question)
    got, outcome = ask(team)
    assert (got, outcome.board.count(Answer), outcome.turns) == ([("0", 10)], 1, 4)


def test_an_answerer_that_keeps_failing_is_a_refusal():
    got, outcome = ask(legal(lambda turn, question: 1 / 0))
    assert (got, len(outcome.failures)) == ([("failed", 0)], 3)


def test_an_answerer_that_returns_without_replying_is_a_refusal():
    assert ask(legal(lambda turn, question: None))[0] == [("no_reply", 0)]


def test_a_question_that_all_decline_has_no_answerer():
    assert ask(legal(slow, bid=lambda view, entry: None))[0] == [("no_answerer", 0)]


def test_a_reply_of_the_wrong_class_fails_the_answerer():
    got, outcome = ask(legal(lambda turn, question: turn.reply(question, "just text")))
    assert got == [("failed", 0)]
    assert "expects a Answer, not a str" in outcome.failures[0].message


def test_a_timeout_withdraws_the_question_and_calls_the_answerer_off():
    got, outcome = ask(legal(slow), timeout=4)
    assert (got, outcome.ok, outcome.elapsed) == ([("timeout", 4)], True, 4)
    assert outcome.board.status(1).state == "withdrawn"


def test_an_actor_that_takes_questions_by_hand_queues_them_until_it_ends():
    team = Team(desks=["legal"])

    @team.actor(desk="legal", start=True)
    async def server(turn):
        for _ in range(2):
            await slow(turn, await turn.wait_claim(Question))

    @team.actor(start=True, copies=3)
    async def asker(turn):
        await turn.sleep(1 + turn.copy)
        (got,) = await turn.gather(turn.refer("legal", Question("?")), return_exceptions=True)
        turn.post((getattr(got, "reason", "answered"), turn.now))

    got = values(team.run(simulate=True).board.observe(tuple))
    assert got == [("answered", 11), ("answered", 21), ("no_answerer", 21)]


def test_a_question_withdrawn_under_its_holder_costs_the_holder_nothing():
    async def batcher(turn):
        question = await turn.wait_claim(Question)
        await turn.sleep(9)
        turn.consume(question)

    team = Team(desks=["legal"])
    team.add(batcher, desk="legal", start=True)

    @team.actor(start=True)
    async def asker(turn):
        await turn.sleep(1)
        await turn.gather(turn.refer("legal", Question("?"), timeout=5), return_exceptions=True)

    outcome = team.run(simulate=True)
    assert (outcome.board.status(1).state, outcome.failures, outcome.elapsed) == (
        "withdrawn",
        [],
        10,
    )


def test_an_audience_picks_who_may_answer():
    team = legal(slow)
    team.add(slow, name="partner", desk="legal", claims=Question, bid=lambda view, entry: -1)
    _, outcome = ask(team, audience=["partner"])
    (answer,) = outcome.board.observe(Answer)
    assert (answer.author, answer.audience) == ("partner", ("asker", "partner"))


def test_referrals_nest_up_to_the_hop_limit():
    async def deeper(turn, question):
        try:
            answer = (await turn.refer("legal", Question(question.value.text + "+"))).value
        except Refused as refused:
            answer = Answer(f"{question.value.text} {refused.reason}")
        turn.reply(question, answer)

    assert ask(legal(deeper, copies=9, team={"max_hops": 3}))[0] == [("0++ hop_limit", 0)]


def test_an_asker_that_loses_its_lease_withdraws_its_question():
    team = legal(slow)

    @team.actor(start=True, lease=2, max_attempts=1)
    async def asker(turn):
        await turn.gather(turn.refer("legal", Question("q")), turn.sleep(5))

    outcome = team.run(simulate=True)
    assert (outcome.board.status(1).state, outcome.board.count(Answer)) == ("withdrawn", 0)
    assert outcome.elapsed == 2


@pytest.mark.parametrize("copies", [1, 2])
def test_a_ring_is_a_cycle_only_if_every_copy_is_in_it(copies):
    team = Team(desks=["a", "b", "c"])

    def passes_to(desk):
        async def handler(turn, question):
            if question.value.text == "last":
                return turn.reply(question, Answer("round"))
            try:
                got = await turn.refer(desk, Question("last" if desk == "a" else "on"))
                turn.reply(question, got.value)
            except Refused as refused:
                turn.reply(question, Answer(refused.reason))

        return handler

    for here, there in ("ab", "bc", "ca"):
        team.add(passes_to(there), name=here, desk=here, claims=match(Question), copies=copies)
    got, outcome = ask(team, desk="a")
    assert got == [("cycle" if copies == 1 else "round", 0)]
    assert values(outcome.unfinished) == []
