import json
import sys
import textwrap

import pytest
from attrs import frozen

from hivespace.cli import main

TEAM = """
from attrs import frozen
from hivespace import Bid, Team

@frozen
class Ticket:
    text: str

team = Team(desks=["support", "billing"], levels=["raw", "done"])

@team.actor(desk="support", claims=str, bid=lambda view, entry: Bid(2, "my job"))
async def triage(turn, message):
    print("noise")
    if message.value == "poison":
        raise ValueError("cannot read this")
    size = await turn.work(len, message.value)
    answer = await turn.refer("billing", Ticket(message.value))
    turn.post(Ticket(f"{answer.value[0]} {size}"), level="done", cites=answer)

@team.actor(desk="billing", claims=Ticket)
async def clerk(turn, ticket):
    turn.reply(ticket, ("refunded",))

def idle(turn, entry):
    pass

team.add(idle, name="timid", desk="support", claims=str, bid=lambda v, e: 1 if e.seq == 1 else None)
team.add(idle, name="picky", observes=str, bid=lambda view, entry: None)
team.add(idle, name="deaf", observes=("ring", int))
"""


@frozen
class Done:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def hivespace(tmp_path, monkeypatch, capfd):
    """Runs the command line in a folder that has team.py."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "team.py").write_text(TEAM)

    def call(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        return Done(ended.value.code, *capfd.readouterr())

    return call


@pytest.fixture
def write(tmp_path):
    return lambda name, text: (tmp_path / name).write_text(textwrap.dedent(text))
