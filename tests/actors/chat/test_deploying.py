from typing import Literal

import attrs
import pytest

from hivespace import Team, would_park
from hivespace_actors.chat import Chat
from tests.actors.chat.deploying import run_deploys


def test_deploys_under_waiting_approvals_park_only_what_cannot_go_on():
    assert [found["parked"] for found in run_deploys(10).values()] == [0, 0, 1, 5, 0]


def three_questions(model, *categories):
    chat, team = Chat(model), Team()
    fields = attrs.make_class("Fields", {"category": attrs.field(type=Literal[categories])})

    @team.actor(claims=str)
    async def clerk(turn, ticket):
        await chat.ask(turn, "Which category?", output=fields)
        await chat.ask(turn, "Draft a reply.")
        await chat.ask(turn, "Write a subject line.")

    return team


@pytest.mark.parametrize(("before", "after"), [(["bill"], ["legal"]), (["legal"], ["bill"])])
def test_a_repair_and_the_next_question_never_take_each_others_reply(
    gpt, server, tmp_path, before, after
):
    server.steps = ['{"category": "legal"}'] * 3
    journal = tmp_path / "j.db"
    three_questions(gpt(), *before).run("ticket", journal=journal, simulate=True, max_turns=2)
    assert would_park(three_questions(gpt(), *before, "other"), journal) == []
    (parked,) = would_park(three_questions(gpt(), *after), journal)
    assert "call_model_again" in parked.difference
