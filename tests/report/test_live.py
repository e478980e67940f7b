"""A live page tells the truth about its hive, stays where the reader is, and can operate it."""

import re
import signal

import pytest
from playwright.sync_api import expect

from hivespace import Team, connect, read_journal
from tests.report.browser import cards, section, settle
from tests.report.servers import address_of, embedding, started
from tests.report.teams import Topic, parrot

SHOP = """
import os, time
from hivespace import Team

team = Team()

def wait_for(path):
    while not os.path.exists(path):
        time.sleep(0.05)

@team.actor(claims=str)
async def clerk(turn, order):
    if order.value == "refund":
        await turn.approve(("pay", 20), approver="dana")
    else:
        await turn.work(wait_for, order.value)
"""


def test_the_headline_follows_a_hive_through_every_state(page, show, command, tmp_path):
    team, journal, go = tmp_path / "shop.py", tmp_path / "shop.db", tmp_path / "go"
    team.write_text(SHOP)
    Team().run(journal=journal)
    run = "run", team, "--journal", journal, "--wait", "--quiet"

    def becomes(name, detail, status):
        expect(page.locator(".verdict")).to_contain_text(re.compile(f"^{name}.*{detail}"))
        expect(page.locator("#status")).to_have_text(status)
        with read_journal(journal) as history:
            assert history.state.name == name

    def post(text):
        with connect(journal) as remote:
            return remote.post(text)

    with started("report", journal, "--serve") as server:
        page.goto(address_of(server))
        with started(*run) as hive:
            becomes("at rest", "", "live")
            post(str(go))
            becomes("working", "clerk", "live")
            go.touch()
            becomes("at rest", "nothing is left to do", "live")
            command("report", journal, "-o", tmp_path / "saved.html")
            post("refund")
            becomes("waiting", "dana", "live")
            expect(page.locator("#waiting")).to_contain_text('["pay", 20]')
            expect(page.locator("[data-verb]")).to_have_count(0)
            hive.send_signal(signal.SIGINT)
            hive.wait()
        becomes("waiting", "dana", "no process has it open")
        with connect(journal) as remote:
            remote.approve(3, by="dana")
        becomes("stopped", "", "no process has it open")
        expect(page.locator("#outcome")).not_to_contain_text("approv")
        post(str(tmp_path / "never"))
        with started(*run) as hive:
            becomes("working", "clerk", "live")
            hive.kill()
        becomes("dead", "killed", "no process has it open")

        server.send_signal(signal.SIGSTOP)
        expect(page.locator("#status")).to_have_text("out of date")
        expect(page.locator("#trouble")).to_contain_text("The server is not answering")
        server.send_signal(signal.SIGCONT)
        expect(page.locator("#trouble")).to_be_hidden()

    page.goto((tmp_path / "saved.html").as_uri())
    expect(page.locator(".reason")).to_have_text("at rest")


@pytest.mark.parametrize("noticed", [True, False])
def test_a_journal_that_is_deleted_and_made_again_is_shown_anew(page, tmp_path, noticed):
    journal = tmp_path / "run.db"
    parrot().run("old", "older", journal=journal)
    with embedding(journal) as (url, _):
        page.goto(url)
        expect(page.locator("#board")).to_contain_text("you said older")
        for file in tmp_path.glob("run.db*") if noticed else [journal]:
            file.unlink()
        if noticed:
            expect(page.locator("#trouble")).to_contain_text("there is no journal at")
        parrot().run("new", journal=journal)
        expect(page.locator("#board .body")).to_have_text(["you said new", "new"])
        expect(page.locator("#trouble")).to_be_hidden()


def test_following_is_plain_to_see_and_survives_an_entry_and_a_reload(page, tmp_path):
    journal, follow = tmp_path / "run.db", page.locator("#follow")
    team = parrot()
    team.add(lambda turn, topic: 1 / 0, name="clumsy", claims=Topic, max_attempts=1)
    team.run("one", "two", journal=journal)
    with embedding(journal) as (url, _):
        page.goto(url)
        expect(follow).to_have_text("Following")
        before = page.locator("#back").bounding_box()
        page.keyboard.press("ArrowLeft")
        expect(follow).to_have_text("Follow")
        page.keyboard.press("]")
        page.get_by_label("View as").select_option("parrot")
        page.locator("#search").fill("said")
        page.wait_for_url(re.compile("search=said"))
        page.reload()
        expect(page.get_by_label("View as")).to_have_value("parrot")
        expect(page.locator("#search")).to_have_value("said")
        page.locator("#board a.card").first.click()
        page.locator("#inspector .close").click()
        team.run(Topic("a"), journal=journal)
        expect(page.locator("#position")).to_contain_text("Turn 3 of 3")
        page.evaluate("scrollTo(0, 0)")
        expect(page.locator(".leftovers")).to_be_visible()  # the outcome has grown
        assert page.locator("#back").bounding_box() == before
        follow.click()
        team.run("three", journal=journal)
        expect(page.locator("#position")).to_contain_text("Turn 3 of 4")
        follow.click()
        expect(page.locator("#position")).to_contain_text("Turn 4 of 4")


def test_an_operator_writes_a_failure_off_from_the_page(page, tmp_path):
    team, journal = Team(), tmp_path / "run.db"
    team.add(lambda turn, topic: 1 / 0, name="divider", claims=Topic, max_attempts=1)
    team.run(Topic("v1"), journal=journal)
    with embedding(journal) as (url, _):
        page.goto(url)
        page.locator("#board a.card", has_text="v1").click()
        page.get_by_label("Reason").fill("a slip")
        page.get_by_role("button", name="Write off").click()
        expect(section(page, "Life")).to_contain_text("operator cancels #1: a slip")
        expect(page.get_by_role("button", name="Write off")).to_have_count(0)
        expect(page.get_by_role("button", name="Retry")).to_have_count(1)
        assert cards(page)[1] == "withdrawn"
        settle(page)
    assert team.run(journal=journal).ok


def test_an_operator_acts_from_the_page(page, tmp_path):
    team, journal = Team(), tmp_path / "run.db"

    @team.actor(claims=Topic, copies=3)
    async def deployer(turn, topic):
        await turn.approve(topic.value.name, approver="owner" if topic.value.name == "v3" else None)

    team.run(Topic("v1"), Topic("v2"), Topic("v3"), journal=journal, simulate=True)
    with embedding(journal) as (url, asked):
        page.goto(url)
        rows = page.locator(".proposal")
        rows.nth(1).get_by_label("Note").fill("not today")
        rows.first.get_by_role("button", name="Approve").click()
        expect(rows).to_have_count(2)  # and the note has moved up with its row
        rows.first.get_by_role("button", name="Deny").click()
        expect(rows).to_have_count(1)
        rows.get_by_role("button", name="Approve").click()
        expect(page.locator("#receipt.problem")).to_contain_text("owner")

        page.get_by_label("Text to post").press_sequentially("[n] 0/\n")
        page.locator("#board a.card", has_text="[n] 0/").click()
        expect(page.get_by_label("Text to post")).to_have_value("")
        page.get_by_label("Reason").fill("a slip")
        page.get_by_role("button", name="Cancel").click()
        expect(section(page, "Life")).to_contain_text("operator cancels #9: a slip")
        assert cards(page)[9] == "withdrawn"
        page.get_by_role("button", name="Retry").click()
        expect(section(page, "Life")).to_contain_text("given another life")
        assert cards(page)[9] == "open"

        page.get_by_role("button", name="Pause").click()
        page.get_by_role("button", name="Unpause").click()
        expect(page.locator("#actors")).to_have_text("deployerPause")
        settle(page)
    assert asked == [
        {"verb": "approve", "entry": 4},
        {"verb": "deny", "entry": 5, "note": "not today"},
        {"verb": "approve", "entry": 6},
        {"verb": "post", "text": "[n] 0/"},
        {"verb": "cancel", "entry": 9, "reason": "a slip"},
        {"verb": "retry", "entry": 9},
        {"verb": "pause", "actor": "deployer"},
        {"verb": "unpause", "actor": "deployer"},
    ]
