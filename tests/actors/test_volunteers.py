import pytest
from attrs import frozen

from hivespace import BadInput, Team
from hivespace.testing import Faults, explore
from hivespace_actors.volunteers import Volunteers


@frozen
class Wanted:
    topic: str


def team_of(helpers, topics=("bees",), desk="general", **asking):
    """`helpers` maps a name to its delay and its response. The askers post what they heard."""
    team = Team(desks=["help"])
    volunteers = Volunteers(team, Wanted, desk=desk)
    heard = []
    for name, (delay, response) in helpers.items():

        @volunteers.helper(name=name)
        async def respond(turn, request, delay=delay, response=response):
            turn.post(("thinking", turn.actor))
            await turn.sleep(delay)
            assert all(entry.author == turn.actor for entry in turn.observe(str))
            if isinstance(response, Exception):
                raise response
            return response and f"{response} {request.value.topic}"

    @team.actor(start=True, copies=len(topics))
    async def asker(turn):
        responses = await volunteers.ask(turn, Wanted(topics[turn.copy]), **asking)
        heard.append((turn.now, responses))
        turn.post(("heard", topics[turn.copy], *(entry.value for entry in responses.entries)))

    return team, heard


def ask(helpers, **options):
    team, heard = team_of(helpers, **options)
    outcome = team.run(simulate=True)
    time, responses = heard[0]
    return time, [entry.value for entry in responses.entries], responses, outcome


THREE = {"slow": (9, "much on"), "quick": (2, "some on"), "other": (1, None)}


@pytest.mark.parametrize("desk", ["general", "help"])
def test_a_request_closes_when_everyone_has_spoken_and_no_helper_reads_another(desk):
    time, values, responses, outcome = ask(THREE, desk=desk)
    assert (time, values) == (9, ["some on bees", "much on bees"])
    assert (responses.reason, responses.declined, responses.silent) == ("everyone", ("other",), ())
    assert outcome.ok and not outcome.failures


def test_a_request_closes_on_a_count_and_a_late_response_is_kept_apart():
    time, values, responses, outcome = ask(THREE, enough=1)
    assert (time, values, responses.reason) == (2, ["some on bees"], "enough")
    assert [entry.author for entry in outcome.board.observe(str)] == ["quick", "slow"]


def test_the_deadline_covers_helpers_that_are_slow_or_crash():
    time, values, responses, _ = ask({**THREE, "broken": (0, OSError())}, timeout=5)
    assert (time, values, responses.reason) == (5, ["some on bees"], "deadline")
    assert responses.silent == ("slow", "broken")


@pytest.mark.parametrize("helpers", [{}, {"a": (0, None), "b": (0, None)}])
def test_nobody_waits_when_nobody_can_help(helpers):
    time, values, responses, _ = ask(helpers)
    assert (time, values, responses.declined) == (0, [], tuple(helpers))


def test_a_busy_helper_never_starts_a_request_that_has_closed():
    *_, outcome = ask({"slow": (9, "much on")}, topics=("bees", "ants"), timeout=5)
    assert outcome.ok and outcome.board.count(("thinking", "slow")) == 1


def test_requests_in_flight_together_never_get_each_others_responses():
    def sorted_out(view):
        heard = [entry.value for entry in view.observe(tuple) if entry.value[0] == "heard"]
        return len(heard) == 2 and all(
            len(set(texts)) == len(texts) and all(text.endswith(topic) for text in texts)
            for _, topic, *texts in heard
        )

    team, _ = team_of(THREE, topics=("bees", "ants"))
    found = explore(team, final=sorted_out, runs=30, faults=Faults(crash=0.05))
    assert found.ok, found.failure


def test_a_count_of_none_at_all_is_refused():
    with pytest.raises(BadInput, match="enough must be"):
        team_of(THREE, enough=0)[0].run(simulate=True, on_error="raise")
