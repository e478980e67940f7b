import lzma
from collections import Counter

from hivespace import connect, read_journal, replay
from tests.actors.chat.released import LIMITS, SAMPLE, Order, Ruling, ordering, reply, team_of


def test_what_the_first_release_left_in_flight_replays_and_goes_on(tmp_path):
    ran, journal = [], tmp_path / "run.db"
    journal.write_bytes(lzma.decompress(SAMPLE.read_bytes()))
    with read_journal(journal) as history:
        digest, waiting = history.board.digest, history.board.approvals()
    assert len(waiting) == 6 and replay(team_of(ran, True), journal) == digest

    assert team_of(ran, True).run(journal=journal).reason == "waiting" and not ran
    with connect(journal) as remote:
        for action in waiting:
            remote.approve(action)
    outcome = team_of(ran, True).run(journal=journal)

    assert outcome.reason == "idle" and outcome.board.count(Ruling) == 8
    once = dict.fromkeys(["field", "mcp", "signed", "pause", "outage", "look 1", "look 2"], 1)
    assert Counter(ran) == {"pay": 6, "reads": 2, **once}
    assert replay(team_of(ran, True), journal) == outcome.digest


def test_a_reply_that_the_first_release_took_past_its_limit_stays_taken(tmp_path):
    journal = tmp_path / "run.db"
    journal.write_bytes(lzma.decompress(LIMITS.read_bytes()))
    with read_journal(journal) as history:
        digest, (waiting,) = history.board.digest, history.board.approvals()
    assert replay(ordering(), journal) == digest

    assert ordering().run(journal=journal).reason == "waiting"
    with connect(journal) as remote:
        remote.approve(waiting)
    outcome = ordering(reply("Paid.")).run(journal=journal)

    assert [entry.value for entry in outcome.board.observe(Order)] == [Order(-3)]
    assert replay(ordering(), journal) == outcome.digest
