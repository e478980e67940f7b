"""Both official SDKs, against a loopback server that speaks their wire formats."""

import json
import socket

import attrs
import pytest

from hivespace import BadInput, Team, replay
from hivespace.cli import write_report
from hivespace_actors.chat import AnthropicModel, Chat, OpenAIModel, Tool
from tests.actors.chat.running import alone, errors, model_calls, said
from tests.actors.chat.scripted import HANG, Http, Server, calls, says

KEY = "sk-made-up-for-this-test-0123456789"
SOON = {"retry-after-ms": "1"}


@attrs.frozen
class Ruling:
    ok: bool
    reason: str


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


ADD = Tool(add, read_only=True)


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture(params=["openai", "anthropic"])
def provider(request):
    return request.param


@pytest.fixture
def model(provider, server, monkeypatch):
    monkeypatch.setenv("LLM", KEY)  # a name that does not look like a secret's

    def make(**settings):
        cls, path = (OpenAIModel, "/v1") if provider == "openai" else (AnthropicModel, "")
        return cls("m", **{"base_url": server.url + path, "key_env": "LLM", **settings})

    return make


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
    assert server.times[1] - server.times[0] >= 1  # the SDKs' own first pause is at most 0.5


def test_a_500_is_retried_by_the_sdk_and_then_by_the_hive(model, server):
    server.steps = [Http(500, '{"error": {"message": "on fire"}}', SOON)] * 2 + ["done"]
    outcome = alone(Chat(model(retries=1))).run("go")
    (error,) = errors(outcome)
    assert "ModelUnavailable" in error and "answered 500: on fire" in error
    assert (said(outcome), len(server.bodies), outcome.ok) == (["done"], 3, True)


@pytest.mark.parametrize("stall", [HANG, Http(200, " " * 1000, drip=True)], ids=["hang", "drip"])
def test_a_server_that_stalls_is_given_up(model, server, stall):
    server.steps = ["warm"]
    assert said(alone(Chat(model())).run("go")) == ["warm"]
    server.steps = [stall]
    outcome = alone(Chat(model(timeout=0.5, retries=0)), max_attempts=1).run("go")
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
def test_a_malformed_reply_fails_that_attempt_only(model, server, broken):
    server.steps = [broken, "done"]
    outcome = alone(Chat(model(retries=0))).run("go")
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
        ([Http(404, '{"error": {"message": "no such model"}}')], "answered 404: no such model"),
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
    outcome = alone(chat).run("one", "two", journal=tmp_path / "run.db")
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
    (error,) = errors(alone(Chat(model())).run("go"))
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
        assert f"{host} cannot be reached" in errors(alone(chat, max_attempts=1).run("go"))[0]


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
    (error,) = errors(alone(Chat(model())).run("go"))
    assert "check the model's name, and base_url" in error


def test_streaming_is_refused_when_it_is_asked_for(model):
    with pytest.raises(BadInput, match="leave stream out"):
        model(options={"stream": True})
