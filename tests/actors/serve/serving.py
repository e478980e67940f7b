"""A shop's team, a server on loopback, and the official clients."""

import contextlib
import socket
import subprocess
import sys
import threading
import time
import uuid
from urllib.parse import quote

import anyio
import attrs
import httpx
import httpx2
import uvicorn
from a2a.client import ClientConfig, create_client
from a2a.types import a2a_pb2 as a2a
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from hivespace import Team, emit, read_journal
from hivespace_actors.serve import TeamApp, TokenFile
from hivespace_policies.conversation import Message, write_artifact

WORKING, WAITING = a2a.TASK_STATE_WORKING, a2a.TASK_STATE_AUTH_REQUIRED
COMPLETED, FAILED = a2a.TASK_STATE_COMPLETED, a2a.TASK_STATE_FAILED


@attrs.frozen
class Order:
    item: str
    count: int


@attrs.frozen
class Receipt:
    total: int


def shop():
    """The clerk does what a message's first word says. `team.gate` holds back slow work."""
    team = Team(desks=["work", "back"], types=[Message])
    team.gate, team.broken = threading.Event(), True

    async def speak(words):
        for word in words:
            emit(word)
        while not team.gate.is_set():
            await anyio.sleep(0.01)
        return "".join(words)

    @team.actor(claims=str, copies=8, max_attempts=1)
    async def clerk(turn, entry):
        verb, _, rest = entry.value.partition(" ")
        if verb == "refund":
            answer = await turn.approve(f"refund {rest}")
            return turn.reply(entry, Message(f"{answer.allowed} by {answer.by}: {answer.note}"))
        if verb == "fire":
            await turn.approve(("fire", rest), approver="owner")
        if verb == "speak":
            await turn.work(speak, rest.split())
        if verb == "write":
            write_artifact(turn, "notes", "draft")
            write_artifact(turn, "notes", rest)
            turn.post(Message("for the staff"), audience=["till"])
        if verb == "break" and team.broken:
            raise RuntimeError("the till at /srv/till is broken")
        return turn.reply(entry, Message(f"said {entry.value}"))

    @team.actor(claims=Order, desk="back")
    async def till(turn, order):
        assert type(order.value.count) is int
        turn.reply(order, Receipt(3 * order.value.count))

    return team


class Served:
    def __init__(self, url, app=None, tokens=None):
        self.url, self.app, self.tokens = url, app, tokens or {}

    def headers(self, who):
        return {"Authorization": f"Bearer {self.tokens[who]}"} if who in self.tokens else {}

    def request(self, who, method, path, headers=None, **options):
        headers = {"X-Hivespace": "1", "A2A-Version": "1.0", **self.headers(who), **(headers or {})}
        return HTTP.request(method, self.url + path, headers=headers, **options)

    def rpc(self, who, method, **params):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self.request(who, "POST", "/a2a", json=body).json()

    def ask(self, who, text, context="c"):
        return self.rpc(who, "SendMessage", message=wire(text, context))["result"]["task"]

    def act(self, who, hive, **body):
        return self.request(who, "POST", f"/console/hives/{quote(hive, safe='')}/act", json=body)

    def state(self, who="owner", **query):
        return self.request(who, "GET", "/console/state", params=query).json()

    def history(self, hive):
        return read_journal(self.app.hives.journal(hive))

    @contextlib.asynccontextmanager
    async def caller(self, who, **config):
        options = {"headers": self.headers(who), "timeout": 120, "trust_env": False}
        async with httpx.AsyncClient(verify=False, **options) as http:
            yield await create_client(self.url, ClientConfig(httpx_client=http, **config))

    @contextlib.asynccontextmanager
    async def agent(self, who, path="queue", **options):
        async with httpx2.AsyncClient(
            headers=self.headers(who), timeout=120, trust_env=False, verify=False
        ) as http:
            transport = streamable_http_client(f"{self.url}/mcp/{path}", http_client=http)
            async with Client(transport, **options) as client:
                yield client


# Nothing here uses TLS, and loading the certificates is slow.
HTTP = httpx.Client(timeout=120, trust_env=False, verify=False, headers={"Cookie": ""})


def wire(text, context="c"):
    parts = [{"text": text}]
    return {
        "messageId": uuid.uuid4().hex,
        "contextId": context,
        "role": "ROLE_USER",
        "parts": parts,
    }


def message(*parts, context="", id=None, task="", **configuration):
    parts = [a2a.Part(text=part) if isinstance(part, str) else part for part in parts]
    said = a2a.Message(
        message_id=id or uuid.uuid4().hex,
        context_id=context,
        task_id=task,
        role=a2a.ROLE_USER,
        parts=parts,
    )
    return a2a.SendMessageRequest(message=said, configuration=configuration)


class Seen:
    """What a client makes of a task's events, by the specification's rules for `append`."""

    def __init__(self, events):
        self._events, self.states, self.artifacts, self.pieces = events, [], {}, 0

    async def until(self, condition):
        with anyio.fail_after(120):
            while not condition():
                self._take(await anext(self._events))
        return self

    async def to_the_end(self):
        with anyio.fail_after(120):
            async for event in self._events:
                self._take(event)
        return self

    async def waits(self):
        return await self.until(lambda: self.states[-1:] == [WAITING])

    @property
    def text(self):
        return "".join(part.text for part in self.artifacts.get("answer", ()))

    def _take(self, event):
        if event.HasField("task"):
            self.task = event.task
            self.artifacts = {one.artifact_id: list(one.parts) for one in event.task.artifacts}
        if event.HasField("artifact_update"):
            update, name = event.artifact_update, event.artifact_update.artifact.artifact_id
            self.pieces += not update.last_chunk
            before = self.artifacts[name] if update.append else []
            self.artifacts[name] = [*before, *update.artifact.parts]
        else:
            self.status = getattr(event, event.WhichOneof("payload")).status
            self.states.append(self.status.state)


def give_tokens(path):
    file = TokenFile(path)
    tokens = {name: file.add(name, "caller") for name in ("acme", "rival")}
    tokens |= {name: file.add(name, "person") for name in ("owner", "helper")}
    for name in ("ada", "bob", "cy", "di"):
        tokens[name] = file.add(name, "agent", hives=["queue", "acme/*"], desk="work")
    return tokens


@contextlib.contextmanager
def listening(app):
    """Runs an ASGI app on a thread, and gives its address."""
    config = uvicorn.Config(app, log_config=None, lifespan="on", timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            wait_for(lambda: server.started or not thread.is_alive())
            assert server.started
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(60)
            assert not thread.is_alive()


@contextlib.contextmanager
def serving(team, folder, *, tokens=True, **options):
    file = folder / "tokens.jsonl" if tokens else None
    given = give_tokens(file) if tokens is True else tokens or None
    app = TeamApp(team, folder / "hives", token_file=file, **options)
    with listening(app) as url:
        yield Served(url, app, given)


@contextlib.contextmanager
def command(*arguments, **options):
    """`hivespace serve` in a process of its own. Gives the process and its address."""
    line = [sys.executable, "-m", "hivespace", "serve", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process, process.stdout.readline().split()[1].removesuffix("/console/")
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found
