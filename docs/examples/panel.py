"""A panel chooses a database. Most of it prefers one that a single member knows cannot be used.

    hivespace run docs/examples/panel.py --simulate

The members' words are canned. To use a model, send it the prompt in `think`.
"""

from typing import Any

from hivespace import Entry, Setup, Team, Turn
from hivespace_policies.deliberation import Pool, briefing

OPINIONS = {
    "backend": "!estimate #dynamo 90\n!estimate #postgres 70\n!estimate #sqlite 20",
    "frontend": "!estimate #dynamo 85\n!estimate #postgres 55\n!estimate #sqlite 50",
    "ops": "!estimate #dynamo 95\n!estimate #postgres 60\n!estimate #sqlite 30",
    "legal": (
        "!estimate #dynamo 40\n!estimate #postgres 80\n!estimate #sqlite 60\n"
        "!ruleout #dynamo The contract keeps all data on our own machines."
    ),
}

team = Team(desks=["panel"], policies={"panel": Pool(clerk="clerk")})


@team.setup
def ask(board: Setup) -> None:
    board.post("Where do we keep the orders: #dynamo, #postgres or #sqlite?", desk="panel")


def think(name: str, prompt: str) -> str:
    return "!ack I did not know that." if "ruled out by" in prompt else OPINIONS[name]


async def member(turn: Turn, task: Entry[Any]) -> None:
    rows = [f"[{entry.seq}] {entry.author}: {entry.value}" for entry in turn.observe(last=30)]
    prompt = "\n".join([*rows, str(briefing(turn))])
    turn.post(await turn.work(think, turn.actor, prompt, duration=8))


for name in OPINIONS:
    team.add(member, name=name, desk="panel")


@team.actor(desk="panel")
def clerk(turn: Turn) -> None:
    if (brief := briefing(turn)) and brief.decision:
        turn.post(f"The panel {brief.decision}.", desk="general")
