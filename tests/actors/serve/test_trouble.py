"""Outages, budgets, restarts, deletions, and a second server."""

import anyio
import pytest
from a2a.types import a2a_pb2 as a2a
from a2a.utils import errors
from fastapi import FastAPI

from hivespace import Team, emit
from hivespace_actors.serve import TeamApp
from hivespace_policies.conversation import Message
from tests.actors.serve.serving import (
    COMPLETED,
    FAILED,
    WORKING,
    Seen,
    Served,
    give_tokens,
    listening,
    message,
    serving,
    wait_for,
)
from tests.hives.conftest import database, postgres  # noqa: F401

pytestmark = pytest.mark.anyio


async def test_two_servers_on_one_database_serve_one_task(team, tmp_path, database):  # noqa: F811
    tokens = give_tokens(tmp_path / "tokens")
    apps = [TeamApp(team, database, token_file=tmp_path / "tokens") for _ in range(2)]
    with listening(apps[0]) as near, listening(apps[1]) as far:
        writer, other = Served(near, apps[0], tokens), Served(far, apps[1], tokens)
        task = writer.ask("acme", "refund 1")
        async with other.caller("acme") as client, other.agent("ada", "acme/c") as ada:
            seen = await Seen(client.subscribe(a2a.SubscribeToTaskRequest(id=task["id"]))).waits()
            (action,) = wait_for(lambda: other.state()["approvals"])
            assert other.act("owner", "acme/c", verb="approve", entry=action["entry"]).is_success
            assert (await seen.to_the_end()).text == "True by owner: "
            seen = Seen(client.send_message(message("speak a b", context="c")))
            await seen.until(lambda: seen.text == "ab")
            team.gate.set()
            assert (await seen.to_the_end()).states[-1] == COMPLETED
            assert (await ada.call_tool("observe", {})).structured_content["entries"]
        feed = other.request("owner", "GET", "/console/hives/acme%2Fc/feed?after=0")
        assert "True by owner" in feed.text


async def test_a_team_that_has_stopped_says_so_and_goes_on_after_a_restart(tmp_path, monkeypatch):
    monkeypatch.setattr("hivespace.runtime.cards.RETRY", 2.0)
    team, mended = Team(), []

    async def is_mended():
        return bool(mended)

    @team.actor(claims=str)
    async def talker(turn, entry):
        while not await turn.work(is_mended):
            await turn.suspend("the key at /etc/key was refused")
        turn.reply(entry, Message("back"))

    with serving(team, tmp_path) as served:
        async with served.caller("acme", streaming=False) as client:
            seen = await Seen(client.send_message(message("hello"))).to_the_end()
        assert seen.states == [WORKING] and "stopped" in seen.status.message.parts[0].text
        (held,) = wait_for(lambda: served.state()["held"])
        assert "/etc/key" in held["detail"] and "/etc" not in str(seen.task)
    mended.append(True)
    with serving(team, tmp_path, tokens=served.tokens) as served:
        wait_for(lambda: "artifacts" in served.rpc("acme", "GetTask", id=seen.task.id)["result"])


async def test_a_budget_ends_one_context_and_no_other(team, tmp_path):
    with serving(team, tmp_path, max_total_turns=1) as served:
        served.ask("acme", "first")
        async with served.caller("acme") as client:
            seen = await Seen(client.send_message(message("second", context="c"))).to_the_end()
            assert (seen.states[-1], seen.status.message.metadata["reason"]) == (FAILED, "budget")
            task = await client.get_task(a2a.GetTaskRequest(id=seen.task.id))
            assert task.status.state == FAILED
        assert served.ask("acme", "third", "other")["artifacts"]


async def test_deleting_a_hive_ends_its_streams(team, tmp_path):
    shop = TeamApp(team, tmp_path)
    app = FastAPI(lifespan=shop.lifespan)

    @app.post("/forget")
    async def forget():
        return await shop.hives.delete("local/c")

    app.mount("/", shop)
    with listening(app) as url:
        served = Served(url)
        async with served.caller(None) as client:
            seen = await Seen(client.send_message(message("refund 1", context="c"))).waits()
            assert served.request(None, "POST", "/forget").json()
            with pytest.raises(errors.TaskNotFoundError):
                await seen.to_the_end()
        assert served.state()["approvals"] == []
        assert served.ask(None, "anew")["artifacts"]


async def test_the_text_of_two_actors_that_write_at_once_is_not_mixed(tmp_path):
    team, texts, done = Team(), set(), []

    async def write(letter):
        for _ in range(5):
            emit(letter)
            await anyio.sleep(0.01)
        while not done:
            await anyio.sleep(0.01)

    async def talk(turn, entry):
        await turn.work(write, turn.actor)
        turn.post(Message(turn.actor))

    for name in "ab":
        team.add(talk, name=name, observes=str)
    with serving(team, tmp_path) as served:
        async with served.caller("acme") as client:
            seen = Seen(client.send_message(message("hello")))
            await seen.until(lambda: texts.add(seen.text) or len(seen.text) == 5)
            done.append(True)
            await seen.to_the_end()
    assert all(len(set(text)) <= 1 for text in texts) and seen.states[-1] == COMPLETED


def test_a_hive_that_waits_for_code_is_held_though_an_approval_waits_too(tmp_path):
    def asking(amount):
        team = Team()

        @team.actor(claims=str)
        async def clerk(turn, entry):
            await turn.approve(("deposit", amount))

        return team

    with serving(asking(50), tmp_path) as served:
        served.ask("acme", "book")
        assert served.state()["approvals"] and not served.state()["held"]
    with serving(asking(60), tmp_path, tokens=served.tokens) as served:
        served.act("owner", "acme/c", verb="post", text="another")
        wait_for(lambda: "for code" in served.state()["hives"][0]["detail"])
        wait_for(lambda: (state := served.state())["approvals"] and state["held"])
