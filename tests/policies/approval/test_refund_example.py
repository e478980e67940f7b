"""The manual's example, through the command line: a person, two desks, a referral, an approval."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

from hivespace import read_journal
from hivespace_policies.context import past_contexts
from hivespace_policies.conversation import transcript
from tests.needs import ROOT

HIVESPACE = Path(sys.executable).with_name("hivespace")
TEAM = ROOT / "docs" / "examples" / "refund.py"


def hivespace(*arguments):
    done = subprocess.run(
        [HIVESPACE, *map(str, arguments), "--json"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def waiting_request(journal, running):
    while running.poll() is None:
        with read_journal(journal) as history:
            if requests := history.board.approvals():
                return requests[0]
        time.sleep(0.05)
    raise AssertionError(f"the run ended with status {running.returncode} before it asked")


def test_it_survives_kill_9_while_it_waits_for_approval_and_replays(tmp_path):
    journal = tmp_path / "refund.db"
    hivespace("run", TEAM, "--journal", journal)
    command = [HIVESPACE, "run", TEAM, "--journal", journal, "--wait", "--quiet"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as running:
        try:
            hivespace(
                "post", journal, "Refund order 1042", "--desk", "support", "--author", "owner"
            )
            request = waiting_request(journal, running)
        finally:
            running.kill()
    assert running.returncode == -signal.SIGKILL

    hivespace("approve", journal, request.seq, "--by", "owner")
    outcome = hivespace("run", TEAM, "--journal", journal)
    assert (outcome["ok"], outcome["reason"]) == (True, "idle")
    assert hivespace("replay", TEAM, "--journal", journal)["digest"] == outcome["digest"]

    with read_journal(journal) as history:
        rows = transcript(history.board).channel("support")
        [context] = past_contexts(history.board, "lee")
    assert [(row.author, row.text) for row in rows] == [
        ("owner", "Refund order 1042"),
        ("sam", "@#legal may we refund order 1042?"),
        ("lee", "Yes: order 1042 is covered by the terms."),
        ("sam", "Refunded order 1042: receipt R-1042."),
    ]
    assert context.text.endswith("from the support desk, to lee] @#legal may we refund order 1042?")
