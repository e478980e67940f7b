"""`McpServer`: results, schemas, names, tokens and connections."""

import base64
import os
import sys
import time
from pathlib import Path

import anyio
import pytest

from hivespace import BadInput, open_hive, replay
from hivespace_actors.chat import Chat, McpServer, kept
from hivespace_policies.approval import ApprovalPolicy, Rule
from tests.actors.chat.mcp_server import serving, tool
from tests.actors.chat.running import alone, said
from tests.actors.chat.scripted import KEY, Script, calls

ALLOW = ApprovalPolicy([Rule("allow")])


@pytest.fixture
def mcp():
    with serving() as mcp:
        yield mcp


def team_of(mcp, *steps, **settings):
    model, server = Script(*steps, "done"), McpServer("s", **{"url": mcp.url, **settings})
    return alone(Chat(model, tools=[server], approval=ALLOW)), model


TEXT = {"type": "text", "text": "Found one."}
CSV = {"uri": "file:///a.csv", "mimeType": "text/csv"}


@pytest.mark.parametrize(
    ("content", "data", "heard"),
    [
        (
            [{"type": "resource", "resource": CSV | {"text": "a,b"}}],
            None,
            "[resource file:///a.csv text/csv]\na,b",
        ),
        (
            [{"type": "resource", "resource": CSV | {"blob": base64.b64encode(b"a,b").decode()}}],
            None,
            "[resource file:///a.csv text/csv]\na,b",
        ),
        (
            [{"type": "resource_link", "name": "A", **CSV}],
            None,
            "[link to file:///a.csv: A; text/csv]",
        ),
        (
            [{"type": "image", "data": "", "mimeType": "image/png"}],
            None,
            "[image image/png, which cannot be shown as text]",
        ),
        ([TEXT], {"name": "Åsa"}, 'Found one.\n{"name": "Åsa"}'),
        ([{"type": "text", "text": '{ "n": 1 }'}], {"n": 1}, '{ "n": 1 }'),
        ([], {"n": 1}, '{"n": 1}'),
    ],
)
def test_the_model_reads_all_of_a_result_once(mcp, content, data, heard):
    mcp.result = {"content": content} | ({"structuredContent": data} if data else {})
    team, model = team_of(mcp, calls("s_get"))
    assert team.run("go").ok and model.heard() == heard


def test_a_draft_7_schema_is_checked_and_offered_in_a_form_that_providers_take(mcp, tmp_path):
    point = {"type": "array", "items": [{"type": "number"}, {"$ref": "#/properties/at/items/0"}]}
    properties = {
        "at": point | {"additionalItems": False},
        "name": {"type": "string", "pattern": "^\\p{L}+$"},
        "code": {"type": "string", "pattern": "^(?<a>\\p{Letter})(?!x)"},
        "tags": {"type": "object", "patternProperties": {"\\p{L}": {}}},
    }
    draft = {"$schema": "http://json-schema.org/draft-07/schema#"}
    mcp.pages = {None: {"tools": [tool("get", properties=properties, **draft)]}}
    good = {"at": [1, 2], "name": "Åsa", "code": "a", "tags": {"a": 1}}
    tries = [{"at": [1, "2"]}, {"at": [1, 2, 3]}, {"name": "R2"}, good]
    team, model = team_of(mcp, *(calls("s_get", **arguments) for arguments in tries))
    outcome = team.run("go", journal=tmp_path / "run.db")

    assert [model.heard(n)[:12] for n in (1, 2, 3)] == ["error: at $."] * 3
    assert mcp.calls == [("get", good)] and replay(team, tmp_path / "run.db") == outcome.digest
    shown = model.requests[0].tools[0].parameters["properties"]
    assert len(shown["at"]["prefixItems"]) == 2
    assert shown["name"] == {"type": "string", "description": "Matches /^\\p{L}+$/"}


@pytest.mark.parametrize(
    "shape",
    [
        {"type": "string", "nullable": True},
        {"type": "string", "enum": ["a"], "nullable": True},
        {"allOf": [{"$ref": "#/$defs/word"}], "nullable": True},
        {"$ref": "#/$defs/word", "nullable": True},
        {"oneOf": [{"type": "string", "nullable": True}, {"type": "null"}]},
    ],
)
def test_what_a_schema_calls_nullable_takes_null(mcp, shape):
    properties = {"note": shape, "name": {"type": "string", "nullable": False}}
    shared = {"$defs": {"word": {"type": "string"}}}
    mcp.pages = {None: {"tools": [tool("get", properties=properties, **shared)]}}
    good, bad = [{"note": None}, {"note": "a"}], [{"note": 1}, {"name": None}]
    team, model = team_of(mcp, *(calls("s_get", **arguments) for arguments in good + bad))
    assert team.run("go").ok and mcp.calls == [("get", arguments) for arguments in good]
    assert model.requests[0].tools[0].parameters["properties"] == properties


@pytest.mark.parametrize(
    ("second", "names"),
    [
        ({"": {"tools": [tool("b")]}}, ["s_a", "s_b"]),
        ({"": {"tools": [tool("a")], "nextCursor": ""}}, ["s_a"]),
        ({}, ["s_a"]),
    ],
    ids=["a cursor", "the first page again", "refused"],
)
def test_an_empty_cursor_is_followed(mcp, second, names):
    mcp.pages = {None: {"tools": [tool("a")], "nextCursor": ""}, **second}
    team, model = team_of(mcp)
    assert team.run("go").ok and [one.name for one in model.requests[0].tools] == names


def test_tools_whose_names_would_clash_can_each_be_called(mcp):
    names = ["user.get", "user_get", "user/get", "x" * 70 + "1", "x" * 70 + "2"]
    mcp.pages = {None: {"tools": list(map(tool, names))}}
    team, model = team_of(mcp, *(lambda asked, n=n: calls(asked.tools[n].name) for n in range(5)))
    assert team.run("go").ok and [name for name, _ in mcp.calls] == names
    assert model.requests[0].tools[1].name == "s_user_get"
    assert max(len(one.name) for one in model.requests[0].tools) == 64


def test_a_token_comes_from_the_environment_and_a_wrong_one_stops_the_run(
    mcp, monkeypatch, tmp_path
):
    mcp.wants, mcp.result = f"Bearer {KEY}", {"content": [{"type": "text", "text": KEY}]}
    team, model = team_of(mcp, calls("s_get"), token_env="CRM")
    for token, told in [("", "set the environment variable CRM"), ("x", "check the token in CRM")]:
        monkeypatch.setenv("CRM", token)
        outcome = team.run("go", journal=tmp_path / "run.db")
        assert outcome.reason == "suspended" and told in outcome.detail
    monkeypatch.setenv("CRM", KEY)
    assert team.run("go", journal=tmp_path / "run.db").ok and model.heard() == "***"
    with pytest.raises(BadInput, match="not the key"):
        McpServer("s", url=mcp.url, token_env=KEY)


def test_a_password_in_the_address_is_still_sent(mcp):
    mcp.wants = "Basic " + base64.b64encode(b"ada:made-up").decode()
    assert team_of(mcp, url=mcp.url.replace("//", "//ada:made-up@"))[0].run("go").ok


def test_a_server_that_is_down_is_waited_for(mcp):
    mcp.down = 5
    outcome = team_of(mcp)[0].run("go", simulate=True)
    assert (said(outcome), outcome.failures) == (["done"], [])


@pytest.mark.parametrize("read_only", [[], ["get"]])
def test_a_session_is_kept_until_the_server_forgets_it(mcp, read_only):
    def restart(request):
        assert mcp.sessions == 1
        mcp.sessions += 1
        return calls("s_get")

    team, model = team_of(mcp, calls("s_get"), calls("s_get"), restart, read_only=read_only)
    assert team.run("go").ok and model.heard() == "ok" and (len(mcp.calls), mcp.sessions) == (3, 3)


PROGRAM = """
import json, os, sys
print(os.getpid(), file=open("starts", "a"), flush=True)
about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}
results = {
    "initialize": {"protocolVersion": "2025-06-18", **about},
    "tools/list": {"tools": [{"name": "read", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "hello"}]},
}
for asked in map(json.loads, sys.stdin):
    known = results.get(asked["method"])
    body = {"result": known} if known else {"error": {"code": -32601, "message": "no"}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **body}), flush=True)
"""


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_a_program_is_kept_started_again_if_it_dies_and_ended_with_the_run(tmp_path, backend):
    def started():
        return list(map(int, (tmp_path / "starts").read_text().split()))

    def kill(request):
        (first,) = started()
        os.kill(first, 9)
        return calls("book_read")

    command = [sys.executable, "-S", "-c", PROGRAM]
    model = Script(calls("book_read"), calls("book_read"), kill, "done")
    server = McpServer("book", command, cwd=str(tmp_path))
    assert alone(Chat(model, tools=[server], approval=ALLOW)).run("go", backend=backend).ok
    assert model.heard() == "hello" and len(started()) == 2
    deadline = time.monotonic() + 30
    while Path(f"/proc/{started()[1]}/cwd").exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.anyio
async def test_each_hive_has_a_session_of_its_own_which_ends_when_it_is_idle(mcp, monkeypatch):
    async def run(name):
        async with open_hive(team_of(mcp)[0], name=name) as hive:
            await hive.post("go")
            assert (await hive.run()).ok
        return mcp.sessions

    assert [await run(name) for name in ("ada", "ada", "bob")] == [1, 1, 2]
    monkeypatch.setattr(kept, "IDLE", 0.01)
    assert await run("cy") == 3
    with anyio.fail_after(30):
        while await run("cy") == 3:
            await anyio.sleep(0.05)
