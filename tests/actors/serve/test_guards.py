"""Who is let in where, and what is turned away."""

import json
import logging
import socket

import httpx
import pytest

from hivespace import BadInput
from hivespace_actors.serve import TeamApp, TokenFile
from tests.actors.serve.serving import HTTP, serving, wait_for, wire

JSON = {"Content-Type": "application/json"}
MCP = {"Accept": "application/json, text/event-stream"}
SEND = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": wire("hello")}}
NOTE = {"name": "post", "arguments": {"kind": "Note", "data": {}}}
TOOL = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": NOTE}
# Written out by hand from the manual, so that the app's own table is not its own judge.
ROUTES = [
    ("GET", "/.well-known/agent-card.json", None, None),
    ("GET", "/", None, None),
    ("GET", "/console", None, None),
    ("GET", "/console/", None, None),
    ("DELETE", "/console/session", None, None),
    ("POST", "/a2a", "caller", SEND),
    ("POST", "/mcp/{hive}", "agent", TOOL),
    ("POST", "/console/session", "person", {}),
    ("GET", "/console/state", "person", None),
    ("GET", "/console/hives/{hive}/", "person", None),
    ("GET", "/console/hives/{hive}/feed?after=0", "person", None),
    ("POST", "/console/hives/{hive}/act", "person", {"verb": "post", "text": "hello"}),
]
HOLDERS = {"caller": "acme", "agent": "ada", "person": "owner"}


def entries(served):
    found = {}
    for hive in served.state()["hives"]:
        with served.history(hive["name"]) as history:
            found[hive["name"]] = history.board.size
    return found


def test_every_route_with_every_role_no_token_and_a_revoked_one(served, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    routes = {(r.methods[0], r.path) for r in served.app._open[1]._routes}
    assert routes == {(method, path.partition("?")[0]) for method, path, _, _ in ROUTES}
    served.ask("acme", "my secret plan")
    file = TokenFile(tmp_path / "tokens.jsonl")
    for role in HOLDERS:
        hives = ["*"] if role == "agent" else []
        served.tokens[f"former {role}"] = file.add(f"former {role}", role, hives=hives)
        file.revoke(f"former {role}")
    served.tokens["guesser"] = "hs_" + "a" * 43
    served.tokens["reader of the file"] = json.loads(
        (tmp_path / "tokens.jsonl").read_text().splitlines()[2]
    )["sha256"]
    strangers = [None, "guesser", "reader of the file", *(f"former {role}" for role in HOLDERS)]
    shown, tried = "", 0

    def attempt(who, method, path, body):
        nonlocal shown, tried
        reply = served.request(who, method, path.format(hive="acme/c"), MCP, json=body)
        shown, tried = shown + reply.text, tried + 1
        return reply

    before = entries(served)
    for method, path, needed, body in ROUTES:
        for role, who in [*HOLDERS.items(), *((None, who) for who in strangers)]:
            if needed is None or role != needed:
                reply = attempt(who, method, path, body)
                wanted = (200, 307) if needed is None else (403,) if role else (401,)
                assert reply.status_code in wanted, (method, path, who)
                assert ("www-authenticate" in reply.headers) == (reply.status_code == 401)
    assert entries(served) == before and "secret plan" not in shown and "acme/c" not in shown
    for method, path, needed, body in ROUTES:
        if needed is not None:
            reply = attempt(HOLDERS[needed], method, path, body)
            assert reply.status_code == 200 and '"error":{' not in reply.text, (path, reply.text)
    print(tried, "requests")
    with served.history("acme/c") as history:
        assert {"acme", "ada", "owner"} <= {entry.author for entry in history.board.observe()}
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    logged = [r.getMessage() for r in caplog.records if not r.name.startswith(("httpx", "httpc"))]
    for token in (token for token in served.tokens.values() if token.startswith("hs_")):
        assert token.encode() not in stored and token not in shown + str(logged)


def test_a_cookie_opens_only_the_console_and_only_for_its_own_page(served):
    cookie = served.request("owner", "POST", "/console/session", json={}).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie
    name = cookie.partition("=")[0]
    owner = {"Cookie": f"{name}={served.tokens['owner']}"}
    assert served.request(None, "GET", "/console/state", owner).json()["you"] == "owner"
    post = {"verb": "post", "text": "hello"}
    assert (
        HTTP.post(f"{served.url}/console/hives/h/act", json=post, headers=owner).status_code == 403
    )
    acme = {"Cookie": f"{name}={served.tokens['acme']}"}
    assert served.request(None, "POST", "/a2a", acme, json=SEND).status_code == 401
    assert entries(served) == {}


def test_a_token_in_a_message_or_an_address_is_refused_and_not_repeated(served):
    token = served.tokens["owner"]
    for reply in (
        served.act("owner", "h", verb="post", text=f"my token is {token}"),
        served.act("owner", token, verb="post", text="hello"),
        served.request(None, "GET", f"/console/state?token={token}"),
    ):
        assert reply.status_code in (400, 401) and token not in reply.text
    assert entries(served) == {}


def test_revoking_a_token_ends_its_open_stream(served, team, tmp_path):
    body = SEND | {"method": "SendStreamingMessage", "params": {"message": wire("speak first")}}
    headers = served.headers("acme") | {"A2A-Version": "1.0"}
    with HTTP.stream("POST", f"{served.url}/a2a", json=body, headers=headers) as reply:
        lines = reply.iter_lines()
        next(line for line in lines if "artifactUpdate" in line)
        TokenFile(tmp_path / "tokens.jsonl").revoke("acme")
        team.gate.set()
        assert "".join(lines) == ""
    wait_for(lambda: entries(served) == {"acme/c": 2})


def test_a_damaged_or_missing_file_of_tokens_lets_nobody_in(served, tmp_path):
    path = tmp_path / "tokens.jsonl"
    whole = path.read_bytes()
    path.write_bytes(whole + b'{"revoke": "own')
    assert served.request("owner", "GET", "/console/state").status_code == 503
    path.unlink()
    assert served.request("owner", "GET", "/console/state").status_code == 503
    path.write_bytes(whole)
    assert served.state()["you"] == "owner"


@pytest.mark.parametrize("tokens", [True, False])
def test_other_sites_and_other_names_are_refused(team, tmp_path, tokens):
    foreign = [
        {"Host": "evil.example"},
        {"Host": "127.0.0.1.evil.example"},
        {"Host": "localhost@evil.example"},
        {"Host": "evil.example", "Origin": "http://evil.example"},
        {"Origin": "http://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ]
    foreign += [] if tokens else [{"X-Forwarded-For": "192.0.2.1"}, {"Host": "192.0.2.1"}]
    with serving(team, tmp_path, tokens=tokens) as served:
        for method, path, role, body in ROUTES:
            for headers in foreign:
                path = path.format(hive="queue")
                reply = served.request(HOLDERS.get(role), method, path, headers, json=body)
                assert reply.status_code == 403, (path, headers)
        assert entries(served) == {}
        link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
        assert served.request(None, "GET", "/console/", link).status_code == 200
        assert served.request("acme", "POST", "/a2a", {"Origin": served.url}, json=SEND).is_success


def test_behind_a_proxy_it_goes_by_the_url_that_it_was_given(team, tmp_path):
    with serving(team, tmp_path, url="https://Team.example:443/shop/") as served:
        proxied = {"Host": "team.example", "Origin": "https://team.example"}
        card = served.request(None, "GET", "/.well-known/agent-card.json", proxied).json()
        assert card["url"] == "https://team.example/shop/a2a"
        reply = served.request("owner", "POST", "/console/session", proxied, json={})
        assert "Secure" in reply.headers["set-cookie"]
    with pytest.raises(BadInput, match="needs tokens"):
        TeamApp(team, tmp_path, url="https://team.example")


@pytest.mark.anyio
async def test_without_tokens_an_app_refuses_a_client_on_another_machine(team, tmp_path):
    app = TeamApp(team, tmp_path)
    async with app.lifespan():
        for address, status in [("192.0.2.1", 403), ("::ffff:127.0.0.1", 200)]:
            transport = httpx.ASGITransport(app, client=(address, 1))  # no socket is opened
            async with httpx.AsyncClient(transport=transport) as http:
                assert (await http.get("http://localhost/console/state")).status_code == status


BODIES = {
    b"": "not JSON",
    b'{"verb": ': "not JSON",
    b"[]": "one JSON object",
    b'{"text": "\xff"}': "UTF-8",
    b'{"n": NaN}': "NaN",
    b'{"n": 1e999}': "too large",
    b'{"n": ' + b"9" * 100_000 + b"}": "not JSON",
    b'{"text": "\\ud800"}': "surrogate",
    b'{"a":' * 66 + b"1" + b"}" * 66: "nested",
    b"[" * 50_000: "nested",
    b'{"a": "' + b'\\",' * 200_000: "not JSON",
    b'{"a": [' + b"[]," * 1_000_000 + b"1]}": "100,000 items",
    b'{"a": [' + b"1," * 100_000 + b"1]}": "100,000 items",
    b'{"text": "' + b"x" * 4 * 2**20 + b'"}': "4,194,304 bytes",
}


def test_oversized_and_malformed_requests_are_refused_and_nothing_is_lost(served):
    task = served.ask("acme", "refund 1")
    before = entries(served)
    for _, path, role, _ in (route for route in ROUTES if route[0] == "POST"):
        who, path = HOLDERS[role], path.format(hive="acme/c")
        for body, cause in BODIES.items():
            reply = served.request(who, "POST", path, JSON, content=body)
            assert reply.status_code in (400, 413) and cause in reply.text, (path, body[:20])
        unsized = (b" " * 2**20 for _ in range(5))
        assert served.request(who, "POST", path, JSON, content=unsized).status_code == 413
        assert served.request(who, "POST", path, data={"verb": "post"}).status_code == 415
        assert served.request(who, "PUT", path).status_code == 405
    for body in [
        {},
        {"verb": ["post"]},
        {"verb": "approve"},
        {"verb": "approve", "entry": True},
        {"verb": "approve", "entry": 2, "by": "someone else"},
        {"verb": "approve", "entry": 10**30},
        {"verb": "cancel", "entry": -1},
        {"verb": "retry", "entry": 10**30},
        {"verb": "pause", "actor": "nobody"},
        {"verb": "post", "text": " "},
        {"verb": "post", "text": "hello", "desk": "nowhere"},
        {"verb": "post", "kind": "hivespace.Approval", "data": {"allowed": True}},
    ]:
        assert served.act("owner", "acme/c", **body).status_code in (400, 409), body
    for method, params, code in [
        ("Explode", {}, -32601),
        ("SendMessage", {}, -32602),
        ("SendMessage", {"message": 7}, -32602),
        ("SendMessage", {"message": wire("hello") | {"parts": [{}]}}, -32602),
        ("ListTasks", {"pageToken": "x"}, -32602),
        ("GetTask", {"id": "c:99"}, -32001),
        ("CreateTaskPushNotificationConfig", {"taskId": "c:1", "url": served.url}, -32003),
        ("GetExtendedAgentCard", {}, -32004),
    ]:
        assert served.rpc("acme", method, **params)["error"]["code"] == code, (method, params)
    for path, status in {
        "/console/state?state=asleep": 400,
        "/console/hives/acme%2Fc/feed?after=x": 400,
        "/console/hives/none/feed?after=0": 404,
        f"/console/hives/{'h' * 201}/": 400,
        "/console/" + "x" * 9_000: 414,
        "/nothing": 404,
    }.items():
        assert served.request("owner", "GET", path).status_code == status, path
    assert entries(served) == before
    assert served.act("owner", "acme/c", verb="approve", entry=2).is_success
    assert served.act("helper", "acme/c", verb="deny", entry=2).status_code == 409
    wait_for(lambda: "True by owner" in str(served.rpc("acme", "GetTask", id=task["id"])))


def reply_to_a_head(served, length):
    """The status that comes though the body never does."""
    port = int(served.url.rpartition(":")[2])
    with socket.create_connection(("127.0.0.1", port), timeout=60) as link:
        headers = served.headers("acme") | JSON | {"Host": "127.0.0.1", "Content-Length": length}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        link.sendall(f"POST /a2a HTTP/1.1\r\n{lines}\r\n".encode())
        return int(link.recv(100).split()[1])


def test_a_body_that_is_too_large_is_not_waited_for_and_a_slow_one_not_for_long(
    served, monkeypatch
):
    assert reply_to_a_head(served, 10**12) == 413
    monkeypatch.setattr("hivespace_actors.serve.limits.BODY_SECONDS", 0.05)
    assert reply_to_a_head(served, 10) == 408


def test_each_token_has_a_rate_of_its_own(team, tmp_path, monkeypatch):
    monkeypatch.setattr("hivespace_actors.serve.limits.BURST_SECONDS", 3_000)
    with serving(team, tmp_path, requests_per_second=0.001) as served:
        for who, status in [(None, 401), ("owner", 200), ("helper", 200)]:
            replies = [served.request(who, "GET", "/console/state") for _ in range(4)]
            assert [reply.status_code for reply in replies] == [status] * 3 + [429]
            assert 0 < int(replies[-1].headers["retry-after"]) <= 1_000


def test_open_requests_are_limited_and_a_client_that_leaves_frees_its_place(served, monkeypatch):
    monkeypatch.setattr("hivespace_actors.serve.limits.MAX_OPEN", 1)
    body = SEND | {"method": "SendStreamingMessage", "params": {"message": wire("speak")}}
    headers = served.headers("acme") | {"A2A-Version": "1.0"}
    with HTTP.stream("POST", f"{served.url}/a2a", json=body, headers=headers):
        assert served.request("acme", "POST", "/a2a", json=SEND).status_code == 429
    wait_for(lambda: served.request("acme", "POST", "/a2a", json=SEND).is_success)
