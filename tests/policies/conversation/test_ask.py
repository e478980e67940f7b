"""`hive.ask`, when the member who is to answer is busy with another message."""

import anyio
import pytest

from hivespace import Team, open_hive
from hivespace_policies.conversation import Conversation

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("audience", [None, ["lee"]])
async def test_a_question_that_queues_for_a_busy_member_gets_its_answer(audience):
    team = Team()

    @Conversation(team).member
    async def lee(turn, row):
        if row.text == "first":
            await turn.wait_observe(str, since=row.seq)
            await turn.work(anyio.sleep, 0.05)
        return f"about the {row.text}"

    async with open_hive(team) as hive:
        await hive.post("first", author="ann")
        answer = await hive.ask("second", author="bob", audience=audience, timeout=30)
    assert answer.value.text == "about the second"
