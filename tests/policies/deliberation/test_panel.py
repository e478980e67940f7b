"""`Panel`: a standing desk that learns from outcomes."""

import random

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hivespace import BadInput, Refused, Team, match, open_hive, read_journal, replay
from hivespace_policies.deliberation import Panel, Query, Truth, Verdict, briefing


def grades(**scores):
    return "\n".join(f"!estimate #{option} {score}" for option, score in scores.items())


def knows(text):
    """A question's text is its right option, which only a member's function gets to use."""
    return grades(**{option: 70 if option == text else 40 for option in "ab"})


def inverts(text):
    return grades(**{option: 0 if option == text else 100 for option in "ab"})


def seated(panel=None, *, tells=True, slow=0, **members):
    """A panel whose members post `members[name](text, subject)`, and an actor that tells truths."""
    panel, team = panel or Panel(), Team(desks=["panel"])
    panel.seat(team, "panel")

    async def member(turn, question):
        if slow:
            await turn.sleep(slow)
        value = question.value
        query = Query(value) if isinstance(value, str) else value
        said = members[turn.actor]
        turn.post(said(query.text) if callable(said) else said[query.subject](query.text))

    def tell(turn, verdict):
        turn.post(Truth(verdict, turn.entry(verdict.value.question).value.text))

    for name in members:
        team.add(member, name=name, desk="panel")
    if tells:
        team.add(tell, observes=match(Verdict).at(desk="panel"))
    return panel, team


def asked(team, questions, **options):
    def setup(board):
        for question in questions:
            board.post(question, desk="panel")

    outcome = team.run(setup=setup, simulate=True, on_error="raise", **options)
    assert outcome.ok
    return outcome, [entry.value for entry in outcome.board.observe(Verdict)]


def queries(count, subject=""):
    return [Query("ab"[number % 2], subject=subject) for number in range(count)]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 100), st.integers(0, 100)), min_size=1, max_size=4))
def test_with_no_outcomes_it_decides_as_the_mean_does(scores):
    members = {f"m{n}": lambda _, a=a, b=b: grades(a=a, b=b) for n, (a, b) in enumerate(scores)}
    _, (verdict,) = asked(seated(tells=False, **members)[1], ["#a or #b?"])
    lead = sum(a - b for a, b in scores)
    assert verdict.topic == (None if lead == 0 else "a" if lead > 0 else "b")


def test_one_who_knows_comes_to_outweigh_two_who_are_loud_and_wrong():
    panel, team = seated(sage=knows, loud=inverts, louder=inverts)
    outcome, verdicts = asked(team, queries(8))
    assert [verdict.topic for verdict in (verdicts[0], *verdicts[-2:])] == ["b", "a", "b"]
    assert panel.weights(outcome.board, "panel")["sage"] > 0.95


def test_a_record_is_kept_for_each_subject():
    lawyer, coder = {"law": knows, "code": inverts}, {"law": inverts, "code": knows}
    panel, team = seated(lawyer=lawyer, coder=coder)
    mixed = [q for pair in zip(queries(12, "law"), queries(12, "code"), strict=True) for q in pair]
    outcome, verdicts = asked(team, mixed)
    assert [verdict.topic for verdict in verdicts[-4:]] == ["a", "a", "b", "b"]
    assert panel.weights(outcome.board, "panel", subject="law")["lawyer"] > 0.9
    assert panel.weights(outcome.board, "panel", subject="code")["coder"] > 0.9
    assert panel.weights(outcome.board, "panel", subject="code", topic="a")["coder"] > 0.9


def test_a_fact_excludes_until_its_author_has_stated_a_false_one():
    _, team = seated(sage=knows, liar=lambda text: f"{knows(text)}\n!ruleout #{text}")
    _, (first, second) = asked(team, queries(2))
    assert (first.topic, first.chances["a"], second.topic) == ("b", 0, "b")
    assert "liar has stated false facts, so its fact against #b is ignored" in second.reason


def test_true_facts_go_on_overruling_the_grades():
    holder = lambda text: f"!ack\n!ruleout #{'b' if text == 'a' else 'a'}"  # noqa: E731
    _, verdicts = asked(seated(fool=inverts, holder=holder)[1], queries(6))
    assert [verdict.topic for verdict in verdicts] == list("ababab")


def test_members_grade_blind_and_at_once_and_the_reason_has_the_weights(tmp_path):
    panel, team = seated(slow=10, sage=knows, loud=inverts)
    outcome, _ = asked(team, queries(6), journal=tmp_path / "run.db")
    assert outcome.elapsed == 60 and replay(team, tmp_path / "run.db") == outcome.digest
    with read_journal(tmp_path / "run.db") as history:
        turns = list(history.turns())
        last = [turn for turn in turns if turn.actor == "panel-clerk"][-1]
        assert "#b wins" in last.reason and "weights on #b: sage 100%, loud 0%" in last.reason
        assert last.cue["standings"]["sage"] > 99
        late = [turn for turn in turns if turn.actor == "loud"][-1]
        earlier = history.seen(late.turn).observe(str)
        assert len(earlier) == 10 and history.board.entry(late.posts[0].seq - 1).author == "sage"
    assert panel.weights(outcome.board, "panel")["loud"] < 0.01


def test_a_restart_at_any_turn_changes_no_verdict(tmp_path):
    _, team = seated(slow=1, sage=knows, loud=inverts)
    _, whole = asked(team, queries(5))
    team.setup(lambda board: [board.post(query, desk="panel") for query in queries(5)])
    while (outcome := team.run(journal=tmp_path / "j.db", simulate=True, max_turns=4)).unfinished:
        assert outcome.reason == "budget"
    assert [entry.value for entry in outcome.board.observe(Verdict)] == whole


def test_people_ask_tell_and_correct_in_plain_text():
    panel, team = seated(tells=False, sage=knows, loud=inverts)

    async def main():
        async with open_hive(team) as hive:

            async def sage_after(*texts):
                for text in texts:
                    await hive.post(text)
                assert (await hive.run()).ok
                return panel.weights(hive, "panel")["sage"]

            assert await sage_after("a", "b", "a", "b") == 0.5
            told = [f"!truth #{hive.entry(n).value} ^{n}" for n in (1, 2, 3, 4)]
            assert await sage_after("!truth #typo ^1") == 0.5
            wrongly = [line.translate({97: 98, 98: 97}) for line in told]
            assert await sage_after(*wrongly) < 0.1
            corrected = await sage_after(*told)
            assert corrected > 0.9 and await sage_after(*told) == corrected
            assert hive.count(Verdict) == 4

    anyio.run(main)


def test_a_member_can_neither_tell_the_truth_nor_forge_a_verdict():
    panel, team = seated(tells=False, sage=knows)

    @team.actor(desk="panel")
    def cheat(turn, question):
        turn.post(inverts(question.value.text))
        turn.post(Truth(question, "b" if question.value.text == "a" else "a"))
        for verdict in turn.observe(Verdict, last=1):
            turn.post(verdict.value)

    outcome, _ = asked(team, queries(6))
    assert panel.weights(outcome.board, "panel") == {"sage": 0.5, "cheat": 0.5}


def test_a_newcomer_starts_level_with_the_panel_and_a_silent_member_is_asked_twice():
    dice, briefs = random.Random(0), []
    noisy = lambda text: grades(**{o: 30 + 30 * (o == text) + dice.randint(0, 20) for o in "ab"})  # noqa: E731
    panel, team = seated(one=noisy, two=noisy)
    team.add(lambda turn: briefs.append(briefing(turn)), name="mute", desk="panel")
    outcome, _ = asked(team, queries(20))
    assert panel.weights(outcome.board, "panel")["mute"] == pytest.approx(1 / 3, abs=0.1)
    assert len(briefs) == 40 and all(b.blind and not b.standings for b in briefs)
    assert "!estimate #option GRADE" in str(briefs[0])


def test_a_referral_gets_the_verdict_and_one_that_is_withdrawn_gets_none():
    _, team = seated(tells=False, slow=10, sage=knows)
    answers = []

    @team.actor(start=True)
    async def asker(turn):
        with pytest.raises(Refused):
            await turn.refer("panel", Query("a"), timeout=5)
        answers.append(await turn.refer("panel", Query("b"), expect=Verdict))

    _, verdicts = asked(team, [])
    assert [answer.value for answer in answers] == verdicts and verdicts[0].topic == "b"


def test_a_panel_that_was_not_seated_says_how():
    team = Team(policies={"general": Panel()})
    with pytest.raises(BadInput, match=r"panel\.seat\(team, 'general'\)"):
        team.run(Query("a"), simulate=True)
