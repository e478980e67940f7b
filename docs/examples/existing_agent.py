"""An existing pydantic-ai agent as a member of a team. Its whole run is one piece of work.

    python docs/examples/existing_agent.py                  # pydantic-ai's stand-in for a model
    python docs/examples/existing_agent.py openai:gpt-5.5   # or any model that it knows

pydantic-ai needs asyncio, which is what `team.run` and `hivespace run` use by default.
"""

import sys

from attrs import frozen
from pydantic import BaseModel
from pydantic_ai import Agent

from hivespace import Entry, Team, Turn


class Triage(BaseModel):
    urgent: bool
    summary: str


agent = Agent(output_type=Triage, instructions="Triage this support ticket.")


@agent.tool_plain
def open_incidents() -> list[str]:
    """What is known to be broken."""
    return ["checkout is slow"]


# Nothing above knows of hivespace.


@frozen
class Ticket:
    text: str


team = Team(types=[Triage])
deps = "test"  # the model's name


async def run_agent(model: str, text: str) -> tuple[Triage, int]:
    """Return only what should be journaled: on a resume or a replay, this stands for the run."""
    result = await agent.run(text, model=model)
    return result.output, result.usage.total_tokens


@team.actor(claims=Ticket, copies=4, lease=300)
async def triager(turn: Turn, ticket: Entry[Ticket]) -> None:
    triage, tokens = await turn.work(run_agent, turn.deps, ticket.value.text)
    turn.spend(tokens=tokens)
    turn.reply(ticket, triage)


if __name__ == "__main__":
    tickets = Ticket("I cannot pay."), Ticket("Is there a dark theme?")
    outcome = team.run(*tickets, deps=sys.argv[1] if sys.argv[1:] else deps)
    if not outcome.ok:
        sys.exit(str(outcome))
    for entry in outcome.board.observe(Triage):
        print(f"ticket {entry.parent}: {entry.value!r}")
    print(f"{outcome.tokens} tokens")
