"""How long a large run's report takes to write and to open, and how smoothly it moves.

python -m tests.benchmarks.bench_report [TURNS]
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from hivespace import Team, read_journal
from hivespace.cli import write_report
from tests.report.browser import CHROMIUM, settle
from tests.report.teams import Finding, Question, Topic, call_model

FRAMES = 120
# Does one thing in each animation frame, and gives the time from each frame to the next.
ANIMATE = """async frames => {
    const [gaps, get] = [[], id => document.getElementById(id)];
    const press = key => document.body.dispatchEvent(
        new KeyboardEvent("keydown", {key, bubbles: true}));
    let before = await new Promise(requestAnimationFrame);
    for (let frame = 0; frame < frames; frame++) {
        ACTION;
        const now = await new Promise(requestAnimationFrame);
        gaps.push(now - before);
        before = now;
    }
    return gaps;
}"""


def team_of(turns):
    """Four turns a topic, by 16 copies and 2: a model call, a referral, an answer, a finding."""
    team = Team(desks=["research", "legal"], levels=["task", "finding"])

    @team.setup
    def topics(board):
        for number in range(turns // 4):
            board.post(Topic(f"topic {number}"), desk="research")

    async def study(turn, topic):
        call = await turn.work(call_model, topic.value.name, duration=turn.random.uniform(5, 60))
        ruling = await turn.refer("legal", Question(call.reply))
        turn.post(Finding(call.reply), level="finding", cites=[ruling])

    for name in ("ann", "bob"):
        team.add(study, name=name, desk="research", claims=Topic, copies=8)
    team.add(lambda t, q: t.reply(q, "ok"), name="counsel", desk="legal", claims=Question, copies=2)
    return team


def write(turns, folder):
    journal, path = folder / "run.db", folder / "run.html"
    outcome = team_of(turns).run(simulate=True, journal=journal, max_turns=None)
    print(f"{outcome.turns:,} turns, {outcome.board.size:,} entries")
    began = time.process_time()
    with read_journal(journal) as history:
        write_report(history.outcome, path)
    print(f"write: {time.process_time() - began:.1f} CPU s, {path.stat().st_size / 1e6:.1f} MB")
    return path


def browse(page, path):
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy():
        """CPU seconds of the page's main thread, which other programs' load affects less."""
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    def measure(label, action):
        before = busy()
        gaps = sorted(page.evaluate(ANIMATE.replace("ACTION", action), FRAMES))
        median, slow = statistics.median(gaps), gaps[len(gaps) * 95 // 100]
        cost = (busy() - before) * 1000 / FRAMES
        print(f"{label}: {cost:.0f} CPU ms a frame; {median:.0f} ms apart, 95% within {slow:.0f}")

    began = time.perf_counter()
    page.goto(path.as_uri())
    page.wait_for_selector("#board .card")
    settle(page)
    print(f"open: {time.perf_counter() - began:.1f} s, {busy():.1f} CPU s")
    measure("step through turns", "press('ArrowLeft')")
    measure("scroll the page", "scrollTo(0, 10 * (frame % 40))")
    page.evaluate("scrollTo(0, 0)")
    for presses in (3, 9):
        for key in "0" + "+" * presses:
            page.keyboard.press(key)
        zoom = page.locator("#timeline").evaluate("t => Math.round(t.scrollWidth / t.clientWidth)")
        measure(f"scroll the timeline at {zoom}x", "get('timeline').scrollLeft -= 40")
    page.get_by_role("button", name="Log").click()
    measure("scroll the log", "get('log').scrollTop -= 90")
    began = time.perf_counter()
    page.locator("#search").fill("topic 777")
    page.wait_for_selector("#found:has-text('matching')")
    print(f"search: {time.perf_counter() - began:.1f} s")


def main(turns=100_000):
    with tempfile.TemporaryDirectory() as folder:
        path = write(int(turns), Path(folder))
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=CHROMIUM)
            browse(browser.new_page(viewport={"width": 1440, "height": 900}), path)


if __name__ == "__main__":
    main(*sys.argv[1:])
