"""The ledger's transitions, change by change, with no scheduler, team or event loop."""

import json
import lzma
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivespace.board.lifecycle import STATES, TRANSITIONS
from hivespace.format import changes as c
from hivespace.format import waits as w
from hivespace.format.body import encode_body, parse
from hivespace.format.waits import ForAnswer, ForTime, GotEntries
from hivespace.ledger import activations, claims
from hivespace.ledger.invariants import check_invariants
from hivespace.ledger.ledger import Ledger
from hivespace.ledger.snapshot import freeze, thaw
from hivespace.values.canonical import encode
from hivespace.values.kinds import Kinds
from tests.needs import ROOT

SETTINGS = {"desks": ["general"], "levels": ["base"], "max_hops": 8, "policies": {}, "seed": 0}


def record(ledger, *changes):
    for change in changes:
        ledger.apply(change)
    ledger.seal(bytes(32))
    return ledger


def post(seq, **options):
    return c.Posted(seq, "general", "base", "operator", "str", "task", [], options or None)


def state(ledger, seq):
    return STATES[ledger.board.states[seq]]


@pytest.fixture
def ledger():
    """Entry 2 comes after entry 1, which activation 1 holds while it sleeps for 5 microseconds."""
    spec = {"desk": "general", "copies": 2, "attempts": 3}
    team = c.Configured(SETTINGS | {"simulate": True, "format": 2})
    ledger = record(Ledger(Kinds()), team, c.Joined("w", spec), c.CaughtUp("w"))
    record(ledger, post(1), post(2, after=[1]), c.BidMade("w", 1, 0, 1))
    return record(ledger, c.Started(1, "w", [1], 0), c.WaitBegan(1, ForTime(), 5, None))


def test_an_activation_goes_from_the_floor_to_waiting_to_ready_and_back(ledger):
    activation = ledger.turns.in_flight[1]
    assert (activation.phase, ledger.next_timer().due) == ("waiting", 5)
    assert (record(ledger, c.Woken(1, 0)).next_timer(), activation.phase) == (None, "ready")
    record(ledger, c.Resumed(2, "w", 1), c.Finished(1))
    assert (activation.phase, state(ledger, 1), state(ledger, 2)) == ("over", "consumed", "open")
    assert ledger.claims.holder(1).name == "w"


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (c.Finished(1), "is waiting, which rules out finish"),
        (c.Resumed(2, "w", 1), "is waiting, which rules out resume"),
        (c.Claimed(1, 1), "is claimed, which rules out claim"),
        (c.Claimed(2, 1), "is blocked, which rules out claim"),
        (c.Leased(1, "w", 9), "is held, which rules out renew"),
        (c.Aborted(1, None, 3), "claims are released or failed first"),
    ],
)
def test_the_tables_refuse_what_they_do_not_list(ledger, change, complaint):
    with pytest.raises(AssertionError, match=complaint):
        ledger.apply(change)


def test_nothing_leads_out_of_an_end():
    assert all("over" not in row for row in (*activations.LIFE.values(), *claims.LIFE.values()))
    assert all(STATES.index("consumed") not in row for row in TRANSITIONS.values())


def test_a_failure_takes_its_dependants_and_a_retry_brings_them_back(ledger):
    record(ledger, c.Missed(1), c.Failed(1, ["one_attempt", "Oops"]), c.Aborted(1, "Oops", 0))
    assert (state(ledger, 1), state(ledger, 2), ledger.board.failed) == ("failed", "failed", 2)
    assert ledger.board.reasons[1] == "1 attempt, the last with Oops"
    record(ledger, c.Retried([1], "ann"))
    assert (state(ledger, 1), state(ledger, 2), ledger.board.failed) == ("open", "blocked", 0)
    assert ledger.claims.missed == {}


def test_an_answer_wakes_the_asker_with_the_reply(ledger):
    asks = post(3), c.Referred(3, "general", 1, None), c.WaitBegan(1, ForAnswer(3, "x"), None, None)
    record(ledger, c.Woken(1, 0), c.Resumed(2, "w", 1), *asks, c.BidMade("w", 3, 0, 1))
    record(ledger, c.Started(3, "w", [3], 0), post(4), c.Answered(3, 4), c.Finished(3))
    (asker,) = ledger.waits.ready
    assert asker.waits[0].result == GotEntries([4]) and ledger.waits.referrals == {}


def test_a_parked_activation_frees_its_copy_and_its_timer_waits(ledger):
    seat = ledger.seating.seats["w"]
    assert (record(ledger, c.Parked(1)).next_timer(), seat.busy) == (None, {})
    assert (record(ledger, c.Unparked(1)).next_timer().due, list(seat.busy)) == (5, [1])


def test_a_snapshot_goes_on_as_the_ledger_would(ledger):
    copy = thaw(freeze(ledger), Kinds())
    copy.board.entry = ledger.board.entry  # a snapshot leaves the entries in the journal
    record(copy, c.Woken(1, 0), c.Resumed(2, "w", 1), c.Finished(1))
    assert (state(copy, 2), state(ledger, 2)) == ("open", "blocked")


@pytest.mark.parametrize(
    "damage",
    [
        lambda ledger: ledger.claims.held.clear(),
        lambda ledger: ledger.board.unmet.update({2: 2}),
        lambda ledger: ledger.waits.ready.append(ledger.turns.in_flight[1]),
        lambda ledger: ledger.seating.seats["w"].busy.clear(),
        lambda ledger: ledger.seating.bidders.update({1: {}}),
    ],
)
def test_the_invariants_notice_parts_that_disagree(ledger, damage):
    check_invariants(ledger)
    damage(ledger)
    with pytest.raises(AssertionError):
        check_invariants(ledger)


def test_every_released_record_is_written_again_to_the_same_bytes(tmp_path):
    samples, bodies = ROOT / "tests" / "samples", []
    packed = [lzma.decompress(path.read_bytes()) for path in samples.glob("release/*.db.xz")]
    for data in [*packed, (samples / "format-1.db").read_bytes()]:
        (tmp_path / "j.db").write_bytes(data)
        with closing(sqlite3.connect(f"file:{tmp_path}/j.db?immutable=1", uri=True)) as db:
            bodies += [body for (body,) in db.execute("SELECT body FROM records")]
    assert len(bodies) == 189
    assert [encode_body(*parse((1, body, b"", None))) for body in bodies] == bodies


numbers, names = st.integers(0, 2**40), st.text(max_size=5)
scores = st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
seqs = st.lists(numbers, max_size=2)
awaited = st.builds(w.ForWork, names, names) | st.just(w.ForTime())


@given(
    st.builds(c.BidMade, names, numbers, scores, st.integers(0, 1), names)
    | st.builds(c.Started, numbers, names, seqs, scores)
    | st.builds(c.Resumed, numbers, names, numbers)
    | st.builds(c.Finished, numbers)
    | st.builds(c.WaitBegan, numbers, awaited, st.none() | numbers, st.none() | numbers)
    | st.builds(c.Woken, numbers, numbers, st.sampled_from([None, w.TimedOut()]))
    | st.builds(c.Posted, numbers, names, names, names, names, st.lists(scores | names), seqs)
)
def test_the_short_cuts_give_canonical_json(change):
    assert change.as_json() == encode(change.encode())
    tag, *fields = json.loads(change.as_json())
    assert c.DECODERS[tag](*fields) == change
