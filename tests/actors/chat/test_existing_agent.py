import runpy

from hivespace import replay
from tests.needs import ROOT


def test_a_pydantic_ai_agent_runs_as_recorded_work(tmp_path):
    example = runpy.run_path(str(ROOT / "docs/examples/existing_agent.py"))
    team, tickets = example["team"], map(example["Ticket"], "ab")
    outcome = team.run(*tickets, journal=tmp_path / "run.db", deps="test")
    assert sorted(entry.parent for entry in outcome.board.observe(example["Triage"])) == [1, 2]
    assert outcome.tokens > 0
    assert replay(team, tmp_path / "run.db", deps="no such model") == outcome.digest
