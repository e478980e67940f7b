"""Both official SDKs, against a loopback server that speaks their wire formats."""

import json
import re
import socket
import threading
import time

import anthropic
import attrs
import openai
import pytest

from hivespace import BadInput, Team, replay
from hivespace.cli import write_report
from hivespace_actors.chat import AnthropicModel, Chat, OpenAIModel, Tool
from tests.actors.chat.running import ADD, alone, asking, errors, model_calls, said
from tests.actors.chat.scripted import HANG, KEY, Http, calls, says

SOON = {"retry-after-ms": "1"}


@attrs.frozen
class Ruling:
    ok: bool
    reason: str


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_a_tool_call_goes_out_and_its_result_comes_back(model, server, provider, backend):
    server.steps = [calls("add", a=2, b=3), "It is 5."]
    chat = Chat(model(max_tokens=50, options={"top_k": 4}), "Be brief.", tools=[ADD])
    outcome = alone(chat).run("2 + 3?", backend=backend)

    assert (said(outcome), outcome.tokens) == (["It is 5."], 20)
    assert KEY in server.headers[0].get("x-api-key", server.headers[0].get("authorization"))
    first, second = server.bodies
    assert (first["max_tokens"], first["top_k"]) == (50, 4)
    if provider == "openai":
        assert first["messages"][0] == {"role": "system", "content": "Be brief."}
        assert first["tools"][0]["function"]["parameters"]["required"] == ["a", "b"]
        assert second["messages"][-2]["tool_calls"][0]["id"] == "id-add"
        assert second["messages"][-1] == {"role": "tool", "content": "5", "tool_call_id": "id-add"}
    else:
        assert first["system"] == "Be brief."
        assert first["tools"][0]["input_schema"]["required"] == ["a", "b"]
        assert second["messages"][-2]["content"][0]["input"] == {"a": 2, "b": 3}
        assert second["messages"][-1]["content"] == [
            {"type": "tool_result", "tool_use_id": "id-add", "content": "5", "is_error": False}
        ]


def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_says(model, server):
    server.steps = [Http(429, headers={"retry-after": "1"}), "done"]
    outcome = alone(Chat(model())).run("go")
    assert (said(outcome), outcome.failures) == (["done"], [])
    assert server.times[1] - server.times[0] >= 1  # the usual first pause is at most 0.5


def test_for_ask_a_500_is_tried_again_and_then_fails_the_attempt(model, server):
    server.steps = [Http(500, '{"error": {"message": "on fire"}}', SOON)] * 2 + ["done"]
    outcome = asking(Chat(model(retries=1))).run("go")
    (error,) = errors(outcome)
    assert "ModelUnavailable" in error and "answered 500: on fire" in error
    assert (said(outcome), len(server.bodies), outcome.ok) == (["done"], 3, True)


@pytest.mark.parametrize("stall", [HANG, Http(200, " " * 1000, drip=0.05)], ids=["hang", "drip"])
def test_a_server_that_stalls_is_given_up(model, server, stall):
    server.steps = ["warm"]
    assert said(alone(Chat(model())).run("go")) == ["warm"]
    server.steps = [stall]
    outcome = asking(Chat(model(timeout=0.5, retries=0)), max_attempts=1).run("go")
    (error,) = errors(outcome)
    assert "ModelUnavailable" in error and "timed out" in error and not outcome.ok


@pytest.mark.parametrize(
    "broken",
    [
        Http(200, '{"choices": [{"mess'),
        Http(200, "{}"),
        Http(200, '{"choices": [], "content": 7}'),
        Http(200, "<html>a proxy</html>", {"content-type": "text/html"}),
    ],
)
def test_for_ask_a_malformed_reply_fails_that_attempt_only(model, server, broken):
    server.steps = [broken, "done"]
    outcome = asking(Chat(model(retries=0))).run("go")
    (error,) = errors(outcome)
    assert "gave no usable reply" in error and said(outcome) == ["done"]


def test_malformed_output_is_repaired_under_the_schema(model, server, provider):
    server.steps = ['{"ok": tru', '{"ok": true, "reason": "fine"}']
    outcome = alone(Chat(model(), output=Ruling)).run("go")
    assert [entry.value for entry in outcome.board.observe(Ruling)] == [Ruling(True, "fine")]
    body = server.bodies[1]
    sent = body["response_format"]["json_schema"] if provider == "openai" else None
    assert (sent or body["output_config"]["format"])["schema"]["required"] == ["ok", "reason"]
    assert "it is not JSON" in json.dumps(body["messages"][-1])


@pytest.mark.parametrize(
    ("steps", "error"),
    [
        ([says("I will not.", "refusal")], "NoAnswer: refusal: m refused: I will not."),
        ([says()] * 3, "NoAnswer: empty"),
        ([says(finish="length")] * 3, "NoAnswer: length"),
        ([Http(400, '{"error": {"message": "too long"}}')], "answered 400: too long"),
    ],
)
def test_what_would_fail_again_is_not_retried(model, server, steps, error):
    server.steps = list(steps)
    outcome = alone(Chat(model())).run("go")
    (got,) = errors(outcome)
    assert error in got and not outcome.ok and len(server.bodies) == len(steps)


def test_text_that_was_cut_off_says_so(model, server):
    server.steps = [says("Once upon a", "length")]
    assert said(alone(Chat(model())).run("go")) == ["Once upon a [cut off]"]


def test_no_key_reaches_a_journal_a_traceback_or_a_report(model, server, tmp_path, capfd, caplog):
    def settings(fail: bool) -> str:
        if fail:
            raise OSError(f"cannot log in with {KEY}")
        return f"LLM={KEY}"

    echo = json.dumps({"error": {"message": f"bad key {KEY}"}})
    server.steps = [
        Http(500, echo),
        Http(200, f"not JSON {KEY}"),
        calls("settings", fail=False),
        calls("settings", fail=True),
        calls("settings", fail=KEY),
        f"Your key is {KEY}.",
        Http(401, echo),
    ]
    chat = Chat(model(retries=0), tools=[Tool(settings, read_only=True)])
    outcome = asking(chat).run("one", "two", journal=tmp_path / "run.db")
    write_report(outcome, tmp_path / "run.html")

    assert said(outcome) == ["Your key is ***."] and len(outcome.failures) == 3
    assert "bad key ***" in outcome.failures[0].traceback
    assert "LLM=***" in json.dumps(model_calls(tmp_path / "run.db"))
    assert KEY not in repr((outcome.failures, chat, capfd.readouterr(), caplog.text, server.bodies))
    assert b"Your key is ***." in (tmp_path / "run.html").read_bytes()
    for path in tmp_path.iterdir():
        assert KEY.encode() not in path.read_bytes(), path


def test_the_usual_key_goes_only_to_the_usual_server(model, server, provider, monkeypatch):
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", f" {KEY}\n")
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", model().base_url)
    server.steps = ["one", "two"]
    alone(Chat(model(key_env=None))).run("go")
    alone(Chat(model(key_env=None, base_url=None))).run("go")
    assert [KEY in repr(headers) for headers in server.headers] == [False, True]


def test_a_missing_key_is_named_and_nothing_is_sent(model, server, monkeypatch):
    monkeypatch.delenv("LLM")
    (error,) = errors(asking(Chat(model())).run("go"))
    assert "set the environment variable LLM" in error and not server.bodies


def test_a_key_in_place_of_its_name_is_not_repeated(model):
    with pytest.raises(BadInput, match="not the key") as raised:
        model(key_env=KEY)
    assert KEY not in str(raised.value)


def test_a_server_that_is_down_is_named_and_a_replay_needs_none(model, server, tmp_path):
    server.steps = [calls("add", a=1, b=1), "2"]
    outcome = alone(Chat(model(), tools=[ADD])).run("go", journal=tmp_path / "run.db")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{deaf.getsockname()[1]}"
        chat = Chat(model(base_url=f"http://{host}", retries=0), tools=[ADD])
        assert replay(alone(chat), tmp_path / "run.db") == outcome.digest
        assert f"{host} cannot be reached" in errors(asking(chat, max_attempts=1).run("go"))[0]


def test_tokens_are_estimated_when_a_server_gives_no_count(server, tmp_path):
    server.steps = [Http(200, '{"choices": [{"message": {"content": "abcdefgh"}}]}')]
    chat = Chat(OpenAIModel("m", base_url=f"{server.url}/v1"), history=0)
    outcome = alone(chat).run("x" * 400, journal=tmp_path / "run.db")
    assert outcome.tokens == 104 and model_calls(tmp_path / "run.db")[0]["estimated"]


def test_anthropic_gets_back_its_reasoning_and_a_paused_turn(server):
    thought = {"type": "thinking", "thinking": "hm", "signature": "abc"}
    server.steps = [
        attrs.evolve(calls("add", a=1, b=1), verbatim=json.dumps([thought])),
        says("searching", "pause"),
        attrs.evolve(calls("add", a=9, b=9), finish="invalid"),
        "2",
    ]
    outcome = alone(Chat(AnthropicModel("m", base_url=server.url), tools=[ADD])).run("go")
    assert said(outcome) == ["2"]
    assert server.bodies[1]["messages"][1]["content"][0] == thought
    assert server.bodies[2]["messages"][-1]["content"] == [{"type": "text", "text": "searching"}]
    assert "18" not in json.dumps(server.bodies[3]["messages"])  # the discarded call was not run


def test_calls_by_several_copies_overlap(model, server):
    server.steps = [HANG, "second"]
    team = Team()
    team.add(Chat(model(), history=0), claims=str, copies=2)
    outcome = team.run("a", "b", until=lambda view: view.count(str, state="consumed"))
    assert said(outcome) == ["second"] and len(server.bodies) == 2


def test_a_404_from_a_base_url_says_what_to_check(model, server):
    server.steps = [Http(404)]
    (error,) = errors(asking(Chat(model())).run("go"))
    assert "check the model's name, and base_url" in error


def test_streaming_is_not_for_options_to_ask_for(model):
    with pytest.raises(BadInput, match="leave stream out"):
        model(options={"stream": True})


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_calls_share_a_connection_which_is_closed_with_the_loop(model, server, backend):
    server.steps, earlier = ["warm", *"abcde"], set(threading.enumerate())
    alone(Chat(model())).run("go", backend=backend)
    assert said(alone(Chat(model())).run(*"12345", backend=backend)) == list("abcde")
    assert len(set(server.peers[1:])) == 1
    deadline = time.monotonic() + 30  # the server has a thread for each open connection
    while serving := [t for t in {*threading.enumerate()} - earlier if "process_request" in t.name]:
        assert time.monotonic() < deadline, serving
        time.sleep(0.01)


def test_a_request_has_the_address_and_the_headers_that_the_sdk_would_give_it(
    model, server, provider, monkeypatch
):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv(f"{provider.upper()}_CUSTOM_HEADERS", "X-Team: blue")
    server.steps, url = ["ours", "theirs"], model().base_url
    alone(Chat(model())).run("go")
    asked = {"model": "m", "messages": [], "max_tokens": 9}
    if provider == "openai":
        with openai.OpenAI(api_key=KEY, base_url=url) as client:
            client.chat.completions.create(**asked)
    else:
        with anthropic.Anthropic(api_key=KEY, base_url=url) as client:
            client.messages.create(**asked)
    ours, theirs = (
        {k: v for k, v in headers.items() if not re.match("x-stainless|user-agent|content-len", k)}
        for headers in server.headers
    )
    assert ours == theirs and ours["x-team"] == "blue" and len(set(server.paths)) == 1


def test_a_redirect_is_followed_only_on_the_same_host(model, server):
    def moved(host):
        place = f"http://{host}:{server.server_port}/new"
        return lambda body: Http(307, headers={"location": place + server.paths[0]})

    server.steps = [moved("127.0.0.1"), "here", moved("localhost")]
    outcome = alone(Chat(model())).run("1", "2")
    assert said(outcome) == ["here"] and len(server.paths) == 3
    assert "it has moved to localhost; check base_url" in outcome.detail
