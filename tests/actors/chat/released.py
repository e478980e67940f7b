"""A team whose activations the first release left in flight, at each point that has since changed.

released.db.xz was written by that release, from the repository's root, and is never rewritten:

    RELEASE/bin/python -P -c "import sys, hivespace; sys.path.insert(0, '.');
    from tests.actors.chat.released import make; make()"

So was released_limits.db.xz, by `make_limits()`.
"""

import json
import lzma
import tempfile
from pathlib import Path
from typing import Annotated

import attrs
from pydantic import Field

from hivespace import Team
from hivespace_actors.chat import Chat, McpServer, ModelCall, ModelUnavailable, Tool, ToolCall
from tests.actors.chat.mcp_server import serving, tool

SAMPLE = Path(__file__).with_name("released.db.xz")
LIMITS = SAMPLE.with_name("released_limits.db.xz")
PORT = 58_931  # part of the catalog's key. The catalog is on the board, so nothing connects again.


@attrs.frozen
class Ruling:
    allowed: bool


def reply(text="", *calls, finish="stop", verbatim=""):
    made = tuple(ToolCall(str(n), name, json.dumps(given)) for n, (name, given) in enumerate(calls))
    return ModelCall("p", "m", text, "tool_calls" if made else finish, made, verbatim=verbatim)


READS, PAY = reply("", ("look", {"n": 1}), ("look", {"n": 2})), reply("", ("pay", {}))
YES, NO = reply('{"allowed": true}'), reply('{"allowed": false}')
REPLIES = {
    "reads": [READS, PAY, READS, YES],
    "field": [reply("", ("book", {"seats": -3})), PAY, YES],
    "mcp": [reply("", ("s_get", {"name": 1})), PAY, YES],
    "signed": [attrs.evolve(PAY, verbatim='[{"type": "thinking", "signature": "s"}]'), YES],
    "pause": [reply("searching", finish="pause"), PAY, YES],
    "outage": [ModelUnavailable("down"), PAY, YES],
    "thoughts": [reply('Maybe {"allowed": true}? No. </think> {"allowed": false}')],
    "two answers": [reply('Maybe {"allowed": true}? No: {"allowed": false}'), NO],
}


def team_of(ran, resumed):
    """`ran` gets a line for each model call and each tool call."""

    def look(n: int) -> int:
        ran.append(f"look {n}")
        return n

    def book(seats: int = Field(gt=0)) -> int:
        ran.append("book")
        return seats

    def pay() -> None:
        ran.append("pay")

    class Model:
        def __init__(self, name):
            steps = REPLIES[name]
            paid = [
                n for n, one in enumerate(steps) if getattr(one, "tool_calls", 0) == PAY.tool_calls
            ]
            self.name, self.steps = name, steps[max(paid, default=9) + 1 if resumed else 0 :]

        async def complete(self, request):
            ran.append(self.name)
            if isinstance(step := self.steps.pop(0), Exception):
                raise step
            return step

    team, server = Team(), McpServer("s", url=f"http://127.0.0.1:{PORT}/mcp")
    for name in REPLIES:
        tools = [Tool(look, read_only=True), pay]
        tools += {"field": [Tool(book, read_only=True)], "mcp": [server]}.get(name, [])
        chat = Chat(Model(name), "Rule on it.", output=Ruling, tools=tools)
        team.add(chat, name=name.replace(" ", "_"), claims=("case", name))
    return team


def make():
    shape = {"name": {"type": "string", "pattern": "^\\p{L}+$"}, "at": {"items": [{}, {}]}}
    with tempfile.TemporaryDirectory() as folder, serving(PORT) as mcp:
        mcp.pages = {None: {"tools": [tool("get", properties=shape)]}}
        journal = Path(folder, "run.db")
        print(team_of([], False).run(*(("case", name) for name in REPLIES), journal=journal))
        SAMPLE.write_bytes(lzma.compress(journal.read_bytes()))


@attrs.frozen
class Order:
    seats: Annotated[int, Field(gt=0)]


def ordering(*steps):
    """The release took an order of -3 seats, and then waited for leave to pay."""
    team, replies = Team(), list(steps)

    class Model:
        async def complete(self, request):
            return replies.pop(0)

    def pay() -> None:
        pass

    @team.actor(claims=str)
    async def clerk(turn, entry):
        order = await Chat(Model(), output=Order).ask(turn, "Order.")
        await Chat(Model(), tools=[pay]).ask(turn, f"Pay for {order.seats} seats.")
        turn.post(order)

    return team


def make_limits():
    with tempfile.TemporaryDirectory() as folder:
        journal = Path(folder, "run.db")
        print(ordering(reply('{"seats": -3}'), PAY).run("go", journal=journal))
        LIMITS.write_bytes(lzma.compress(journal.read_bytes()))
