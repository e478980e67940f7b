"""`hivespace report`, `--report` and `write_report`."""

import contextlib
import sqlite3

import pytest

from hivespace import JournalError, open_hive, read_journal
from hivespace.cli import write_report
from tests.report.teams import parrot

RACE = """
from hivespace import Team

team = Team()

@team.actor(start=True, copies=2)
async def booker(turn):
    free = not turn.observe(str)
    await turn.sleep(1)
    if free:
        turn.post("booked")

def invariant(view):
    assert view.count(str) < 2, "the seat is booked twice"
"""


@pytest.fixture
def journal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parrot().run("hello", journal="run.db", simulate=True)
    return tmp_path / "run.db"


def test_a_report_needs_only_the_journal_and_does_not_name_its_folder(journal, command):
    assert command("report", journal) == (0, "wrote run.html\n")
    page = journal.with_name("run.html").read_text("utf-8")
    assert "you said hello" in page and journal.parent.name not in page


def test_run_writes_the_page_that_report_does(journal, command, tmp_path):
    (tmp_path / "race.py").write_text(RACE)
    assert command("run", "race.py", "--simulate", "-j", "race.db", "--report", "a.html")[0] == 0
    command("report", "race.db", "-o", "b.html")
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()


def test_explore_reports_the_failing_schedule(journal, command, tmp_path):
    (tmp_path / "race.py").write_text(RACE)
    assert command("explore", "race.py", "--report", "bug.html")[0] == 1
    assert "the seat is booked twice" in (tmp_path / "bug.html").read_text("utf-8")


@pytest.mark.anyio
async def test_a_report_ends_at_its_outcome_though_the_hive_went_on(tmp_path):
    async with open_hive(parrot()) as hive:
        await hive.post("early")
        outcome = await hive.run()
        await hive.post("late")
        await hive.run()
    write_report(outcome, tmp_path / "run.html")
    page = (tmp_path / "run.html").read_text("utf-8")
    assert "you said early" in page and "you said late" not in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.db"], "there is no journal at missing.db"),
        (["run.db", "-o", "nowhere/run.html"], "cannot be written to nowhere/run.html: No such"),
        (["run.db", "-o", "."], "cannot be written to .: Is a directory"),
        (["run.db", "-o", "run.db"], "run.db is the journal"),
        (["run.db", "-o", "link.html"], "link.html is the journal"),
        (["run.db", "--serve", "-o", "run.html"], "choose one of --serve and --output"),
        (["run.db", "--port", "8000"], "--port goes with --serve"),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(journal, command, arguments, message):
    journal.with_name("link.html").symlink_to(journal)
    before = journal.read_bytes()
    status, said = command("report", *arguments)
    assert status == 2 and message in said and said.count("\n") == 1
    assert journal.read_bytes() == before


def test_a_page_that_cannot_be_finished_leaves_the_old_one(journal):
    page = journal.with_name("run.html")
    page.write_text("old")
    with read_journal(journal) as history:
        with contextlib.closing(sqlite3.connect(journal)) as db, db:
            db.execute("UPDATE records SET body = replace(body, 'said', 'sang')")
        with pytest.raises(JournalError, match="does not match its hash"):
            write_report(history.outcome, page)
    assert [file.read_text() for file in page.parent.glob("*.html")] == ["old"]
