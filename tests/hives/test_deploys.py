"""What a new process, with other code or other options, does for hives that are closed."""

import anyio
import pytest

from hivespace import Refused, Team, open_hives, replay
from hivespace_policies.conversation import Message
from tests.hives.teams import desk, until
from tests.hives.test_hives import all_closed

pytestmark = pytest.mark.anyio


def bank(amount):
    team = Team()

    @team.actor(claims=str)
    async def clerk(turn, question):
        await turn.approve(("deposit", amount))
        turn.reply(question, ("paid",))

    return team


async def posted(hives, name, value):
    """It reads, and so wakes nothing."""
    await until(lambda: hives.read(name, lambda history: history.board.count(value)))


async def park(place):
    async with open_hives(bank(50), place) as hives:
        await hives.post("ann", "pay")
        await until(hives.approvals)
    async with open_hives(bank(60), place) as hives:
        await hives.approve("ann", 2)
        assert await hives.read("ann", lambda history: len(history.board.parked())) == 1


async def test_a_rollback_frees_a_parked_hive_unasked(place, caplog):
    await park(place)
    assert "hive 'ann': activation 1 is parked" in caplog.text
    async with open_hives(bank(50), place) as hives:
        await posted(hives, "ann", ("paid",))


async def test_a_hive_that_an_outgoing_process_leaves_parked_is_tried_again(database, monkeypatch):
    monkeypatch.setattr("hivespace.runtime.cards.RETRY", 0.2)
    await park(database)
    monkeypatch.setattr("hivespace.runtime.host.is_outdated", lambda card, terms: False)
    async with open_hives(bank(50), database) as hives:
        await posted(hives, "ann", ("paid",))


async def test_a_new_schedule_reaches_the_hives_that_nobody_asks(place):
    async with open_hives(team := desk(), place) as hives:
        await hives.ask("ann", "hello")
    team.add(lambda turn: turn.post(("tick",)), name="nightly", every=0.05)
    async with open_hives(team, place) as hives:
        await posted(hives, "ann", ("tick",))


async def test_a_stuck_hive_meets_the_bid_that_was_mended(place):
    def shop(score):
        team = Team()
        team.add(lambda turn, _: turn.post(("sold",)), name="a", claims=str, bid=lambda v, e: score)
        return team

    async with open_hives(shop(None), place) as hives:
        with pytest.raises(Refused):
            await hives.ask("ann", "tea")
    async with open_hives(shop(1), place) as hives:
        await posted(hives, "ann", ("sold",))


async def test_a_raised_total_budget_lets_a_stopped_hive_go_on(place):
    async with open_hives(desk(), place, max_total_turns=2) as hives:
        await hives.ask("ann", "one")
        with pytest.raises(Refused, match="max_total_turns"):
            await hives.ask("ann", "two")
    async with open_hives(desk(), place, max_total_turns=200) as hives:
        await posted(hives, "ann", ("answer", "You said two"))


async def test_a_deploy_leaves_hives_at_rest_and_runaways_closed(place):
    def service(*extra):
        team = desk()

        @team.actor(claims=("spin",))
        async def spinner(turn, entry):
            turn.post(("spin",))

        for name in extra:
            team.add(lambda turn, entry: None, name=name, claims=(name,))
        return team

    async with open_hives(service(), place, max_turns=10, close_after=0) as hives:
        await hives.ask("calm", "hello")
        await hives.post("runaway", ("spin",))
        await all_closed(hives)
        before = await hives.list()
    async with open_hives(service("porter"), place, max_turns=20, max_total_turns=99) as hives:
        await anyio.sleep(0.3)
        assert await hives.list() == before


async def test_each_hive_has_random_numbers_of_its_own_that_replay(folder):
    team = Team()
    team.add(lambda turn, q: turn.reply(q, (turn.random.getrandbits(128),)), name="a", claims=str)
    async with open_hives(team, folder, seed=1) as hives:
        ids = {(await hives.ask(name, "book")).value for name in ("ann", "bob", "cy")}
        journal = hives.journal("ann")
    assert len(ids) == 3 and replay(team, journal)


async def test_an_answer_of_a_librarys_class_keeps_its_type_after_the_hive_has_closed(folder):
    team = Team()
    team.add(lambda turn, q: turn.reply(q, Message("Refunded.")), name="clerk", claims=str)
    for _ in range(2):
        async with open_hives(team, folder) as hives:
            assert (await hives.ask("ann", "hi", key="k")).value == Message("Refunded.")
