"""The console in a browser."""

import pytest
from playwright.sync_api import expect

from hivespace_actors.serve import TokenFile
from tests.actors.serve.serving import serving, wait_for
from tests.report.conftest import browser  # noqa: F401

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page(browser):  # noqa: F811
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield page
    assert faults == []


def sign_in(page, secret):
    page.locator("#secret").fill(secret)
    page.get_by_role("button", name="Sign in").click()


def answer(page, card, button):
    page.wait_for_timeout(700)  # a button that has just moved takes no click
    card.get_by_role("button", name=button).click()


def test_a_person_signs_in_answers_what_waits_and_is_put_out_when_revoked(served, page, tmp_path):
    refund = served.ask("acme", f"refund {MARKUP}\u202e", MARKUP)
    served.ask("rival", "fire everyone")
    page.goto(served.url)
    sign_in(page, "hs_wrong")
    expect(page.locator("#sign-in .error")).to_contain_text("unknown")
    sign_in(page, served.tokens["acme"])
    expect(page.locator("#sign-in .error")).to_contain_text("role person")
    sign_in(page, served.tokens["helper"])
    first, second = page.locator("article").nth(0), page.locator("article").nth(1)
    expect(first.locator("pre")).to_have_text(f"refund {MARKUP}\\u{{202e}}")
    expect(second).to_contain_text("Only owner")
    expect(second.get_by_role("button", name="Approve")).to_be_disabled()
    first.get_by_label("Note").fill("fine")
    served.ask("acme", "hello")
    expect(page.locator("#hives .hive .state")).to_have_text(["waiting", "at rest", "waiting"])
    answer(page, first, "Approve")
    expect(page.locator("article")).to_have_count(1)
    wait_for(lambda: "True by helper: fine" in str(served.rpc("acme", "GetTask", id=refund["id"])))
    page.get_by_label("State").select_option("waiting")
    expect(page.locator("#hives .hive b")).to_have_text(["rival/c"])
    assert page.evaluate("document.cookie") == "" and "hs_" not in page.url
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    TokenFile(tmp_path / "tokens.jsonl").revoke("helper")
    expect(page.locator("#sign-in")).to_be_visible()


def test_a_hives_page_is_live_and_a_lost_server_is_shown(team, page, tmp_path):
    with serving(team, tmp_path, tokens=False) as served:
        page.goto(served.url)
        page.locator("#you").click()
        sign_in(page, "Zoë")
        expect(page.locator("#you")).to_contain_text("Zoë")
        page.get_by_label("Hive", exact=True).fill("..")
        page.get_by_label("Text").fill("refund 17")
        page.get_by_role("button", name="Post").click()
        report = page.frame_locator("iframe")
        report.get_by_role("button", name="Approve").first.click()
        expect(report.locator("body")).to_contain_text("True by Zoë")
        page.locator("h1 a").click()
        expect(page.locator("#hives .hive")).to_contain_text("at rest")
    expect(page.locator("#trouble")).to_contain_text("does not answer")


def test_hives_come_in_pages_and_an_actor_can_be_paused(served, monkeypatch):
    monkeypatch.setattr("hivespace_actors.serve.overview._PAGE", 2)
    for name in ("a", "b/feed", "c\n?#%"):
        served.act("owner", name, verb="post", text="hello")
    first, second = served.state(), served.state(after="b/feed")
    assert ([h["name"] for h in first["hives"]], first["more"]) == (["a", "b/feed"], True)
    assert ([h["name"] for h in second["hives"]], second["more"]) == (["c\n?#%"], False)
    assert served.act("owner", "a", verb="pause", actor="clerk").json() == {"changed": True}
    seq = served.act("owner", "a", verb="post", text="later").json()["entry"]
    (held,) = wait_for(lambda: served.state()["held"])
    assert held["name"] == "a" and "unpause clerk" in held["detail"]
    assert served.act("helper", "a", verb="cancel", entry=seq, reason="no need").json()["changed"]
    assert served.act("owner", "a", verb="unpause", actor="clerk").json()["changed"]
    with served.history("a") as history:
        reason = history.board.status(seq).reason
    assert "helper" in reason and "no need" in reason
