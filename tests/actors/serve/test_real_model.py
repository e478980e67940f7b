"""The official client, a team file on a real model, the console in a browser, and a kill -9."""

import subprocess
from pathlib import Path

import httpx
import pytest
from a2a.client import A2AClientError
from a2a.types import a2a_pb2 as a2a
from playwright.async_api import async_playwright

from hivespace import list_hives
from tests.actors.chat.llama import Llama
from tests.actors.serve.serving import (
    COMPLETED,
    WAITING,
    Seen,
    Served,
    command,
    give_tokens,
    message,
)
from tests.needs import need
from tests.report.browser import CHROMIUM

TEAM = """
[models.smol]
name = "smol"
base_url = "http://127.0.0.1:{port}/v1"
max_tokens = 24
options = {{temperature = 0}}

[desks.support]
[desks.review]

[actors.writer]
desk = "support"
to_desk = "review"

[actors.reviewer]
desk = "review"
kind = "review:hold"
"""
# The model is too small to call a tool, so a handler asks for the approval.
REVIEW = """
from hivespace_policies.conversation import Message

async def hold(turn, draft):
    if await turn.approve(draft.value):
        turn.reply(draft, Message(draft.value))
"""


async def approve_in_the_console(page, text):
    card = page.locator("article", has_text=text.strip().splitlines()[0])
    await card.wait_for()
    await page.wait_for_timeout(700)  # a button that has just moved takes no click
    await card.get_by_role("button", name="Approve").click()
    await card.wait_for(state="detached")


@pytest.mark.anyio
async def test_a_streamed_conversation_goes_through_an_approval_and_a_kill(tmp_path, monkeypatch):
    need(CHROMIUM, "Chromium is not installed")
    monkeypatch.chdir(tmp_path)
    tokens = give_tokens("tokens.jsonl")
    line = ["team.toml", "--journal", "hives", "--token-file", "tokens.jsonl", "--port"]
    question = message("Can I return worn shoes?")
    with Llama("llama.log") as llama:
        Path("team.toml").write_text(TEAM.format(port=llama.port))
        Path("review.py").write_text(REVIEW)
        with command(*line, 0) as (server, url):
            served = Served(url, tokens=tokens)
            async with served.caller("acme") as client:
                first = await Seen(client.send_message(question)).waits()
                assert first.pieces > 1 and first.text
                server.kill()
                assert server.wait() == -9
                with pytest.raises((A2AClientError, httpx.HTTPError)):
                    await first.to_the_end()

        with command(*line, url.rpartition(":")[2], stderr=subprocess.PIPE) as (server, _):
            async with served.caller("acme") as client, async_playwright() as playwright:
                again = Seen(client.subscribe(a2a.SubscribeToTaskRequest(id=first.task.id)))
                assert (await again.waits()).states == [WAITING]
                browser = await playwright.chromium.launch(executable_path=CHROMIUM)
                page = await browser.new_page()
                await page.goto(url)
                await page.locator("#secret").fill(tokens["owner"])
                await page.keyboard.press("Enter")
                await approve_in_the_console(page, first.text)
                await again.to_the_end()
                assert (again.states[-1], again.text.strip()) == (COMPLETED, first.text.strip())

                more = message("And unworn ones?", context=first.task.context_id)
                second = await Seen(client.send_message(more)).waits()
                await approve_in_the_console(page, second.text)
                await second.to_the_end()
                assert second.states[-1] == COMPLETED and second.pieces > 1
                repeat = await Seen(client.send_message(question)).to_the_end()
                assert (repeat.task.id, repeat.text) == (first.task.id, again.text)
                await browser.close()
                assert [hive["state"] for hive in served.state()["hives"]] == ["at rest"]
                served.act("owner", "acme/idle", verb="post", kind="Note", data={})
                served.act("owner", "acme/idle", verb="pause", actor="writer")
                held = Seen(client.send_message(message("Hello?", context="idle")))
                await held.until(lambda: held.states)
                server.terminate()  # with a stream open
                assert (server.wait(), server.stderr.read()) == (0, "")

    print(f"{first.pieces} and {second.pieces} pieces: {again.text!r}, {second.text!r}")
    assert Path("llama.log").read_text().count("launch_slot_") == 2  # one call for each message
    assert [hive.state.name for hive in list_hives("hives")] == ["at rest", "waiting"]
