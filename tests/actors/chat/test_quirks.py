"""Servers that each follow one real provider's rule, as its documents or its users report it."""

import json
from typing import Any

import attrs
import pydantic
import pytest

from hivespace import Team, connect, replay
from hivespace_actors.chat import Chat, Schema
from hivespace_policies.context import build_context
from hivespace_policies.conversation import Message
from tests.actors.chat.running import ADD, add, alone, asking, errors, model_calls, said
from tests.actors.chat.scripted import Cut, Http, Script, calls, error, events, says
from tests.actors.chat.wires import chunk, event


@attrs.frozen
class Ruling:
    allowed: bool


def whole(message, finish="stop", **more):
    choice = {"message": {"role": "assistant", **message}, "finish_reason": finish}
    return Http(200, json.dumps({"choices": [choice], **more}))


def values(outcome, kind):
    return [entry.value for entry in outcome.board.observe(kind)]


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("reason", ["error", "abort", "insufficient_system_resource", "new_word"])
def test_half_a_sentence_is_never_the_answer_and_is_still_paid_for(model, server, reason, stream):
    server.steps = [says("You may take up to", reason), "No."]
    outcome = alone(Chat(model(stream=stream))).run("go", simulate=True)
    assert (said(outcome), outcome.tokens) == (["No."], 20)
    # A reason that does not blame the server may be the task's own, so it costs an attempt.
    assert len(outcome.failures) == (reason == "new_word")


@pytest.mark.parametrize("reason", ["eos", "STOP", "end_turn", "normal", "eot", "done", None])
def test_other_words_for_a_whole_reply_are_taken(gpt, server, reason):
    server.steps = [whole({"content": "Yes."}, reason)]
    assert said(alone(Chat(gpt())).run("go")) == ["Yes."]


@pytest.mark.parametrize(
    "step",
    [
        Http(200, '{"error": {"message": "Provider overloaded", "code": 502}}'),
        Http(
            200,
            '{"type": "error", "error": {"type": "api_error", "message": "Provider overloaded"}}',
        ),
        events({"error": {"message": "Provider overloaded"}}),
    ],
)
def test_an_error_under_status_200_is_told_in_the_servers_words(model, server, step):
    server.steps = [step, "done"]
    outcome = asking(Chat(model(retries=0))).run("go")
    assert errors(outcome)[0].endswith(": Provider overloaded") and said(outcome) == ["done"]


def test_a_stream_that_breaks_off_is_taken_back_and_asked_for_again(model, server, emitted):
    server.steps = [Cut("You may take up to twenty of them"), "No."]
    outcome = alone(Chat(model(retries=0))).run("go", simulate=True)
    assert said(outcome) == ["No."] and not outcome.failures
    assert emitted[0] == "You " and emitted[-2:] == [None, "No."]


def test_a_stream_that_never_says_why_it_ended_is_asked_for_whole(gpt, server):
    half = events(chunk({"content": "You may"}), "[DONE]")
    server.steps = [half, whole({"content": "a"}, None), whole({"content": "b"}, None)]
    assert said(alone(Chat(gpt())).run("1", "2")) == ["a", "b"]
    assert [body.get("stream") for body in server.bodies] == [True, None, None]


@pytest.mark.parametrize(
    "first",
    [
        'Maybe {"allowed": true}? No. </think> {"allowed": false}',
        '{"allowed": true} is wrong\n</think>\n\n```json\n{"allowed": false}\n```',
        'Maybe {"allowed": true}? No: {"allowed": false}',
    ],
)
def test_a_thought_is_not_taken_for_the_answer(first):
    model = Script(first, {"allowed": False})
    assert values(alone(Chat(model, output=Ruling)).run("go"), Ruling) == [Ruling(False)]
    assert len(model.requests) == (1 if "</think>" in first else 2)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Hm, yes? No.\n</think>\n\nNo.", "No."),
        ("It ends with `</think>`.", None),
        ("Use <think> and </think> tags.", None),
        ("Close it with </think> at the end.", None),
        ("so say no </think> No.", "No."),
    ],
)
def test_text_is_parted_from_reasoning_that_has_no_opening_tag(reply, answer):
    assert said(alone(Chat(Script(reply))).run("go")) == [answer or reply]


@attrs.frozen
class Prices:
    by_item: dict[str, float]


class Tree(pydantic.BaseModel):
    branches: list["Tree"]


Wide = attrs.make_class(
    "Wide", {f"f{n}": attrs.field(type=int | None) for n in range(17)}, frozen=True
)
Wide.__annotations__ = {f"f{n}": int | None for n in range(17)}


def anthropics_limits(body):
    schema = json.dumps(body.get("output_config", {}).get("format", {}))
    if '"$ref": "#/$defs/Tree"' in schema:
        return error(400, "Circular reference detected in schema definitions: Tree -> Tree")
    return schema.count("anyOf") > 16 and error(
        400, "Schemas contains too many parameters with union types"
    )


@pytest.mark.parametrize(
    ("output", "data"),
    [
        (Prices, {"by_item": {"tea": 2.5}}),
        (Schema("Free", {"type": "object"}), {"any": 1}),
        (Tree, {"branches": [{"branches": []}]}),
        (Wide, {f"f{n}": n for n in range(17)}),
    ],
    ids=["dict", "any object", "recursive", "unions"],
)
def test_a_schema_that_anthropic_cannot_enforce_is_checked_here(claude, server, output, data):
    def obeying(body):
        return says({key: {} for key in data} if "output_config" in body else data)

    server.rules, server.steps = [anthropics_limits], [obeying] * 2
    outcome = alone(Chat(claude(), output=output)).run("a", "b")
    got: list[Any] = [entry.value for entry in outcome.board.observe() if entry.parent]
    dump = {Tree: Tree.model_dump, Prices: attrs.asdict, Wide: attrs.asdict}.get(type(got[0]))
    assert [dump(one) if dump else one.data for one in got] == [data, data]
    assert len(server.refused) == (output in (Tree, Wide))  # it is not asked twice


CALL = {"id": "a", "type": "function", "function": {"name": "add", "arguments": '{"a": 1, "b": 2}'}}
SIGNED = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
DETAIL = {"type": "reasoning.text", "index": 0}


@pytest.mark.parametrize(
    ("step", "wanted"),
    [
        (whole({"tool_calls": [CALL | SIGNED]}), {"tool_calls": [CALL | SIGNED]}),
        (  # Gemini numbers no call, may send the signature alone, and says "stop"
            events(
                chunk({"tool_calls": [CALL]}),
                chunk({"tool_calls": [SIGNED]}),
                chunk({"tool_calls": [CALL | {"id": "b"}]}, "stop"),
            ),
            {"tool_calls": [CALL | SIGNED, CALL | {"id": "b"}]},
        ),
        (whole({"reasoning_content": "", "tool_calls": [CALL]}), {"reasoning_content": ""}),
        (
            events(
                chunk({"reasoning_content": "I should "}),
                chunk({"reasoning_content": "add."}),
                chunk(
                    {"reasoning_content": None, "tool_calls": [CALL | {"index": 0}]}, "tool_calls"
                ),
            ),
            {"reasoning_content": "I should add."},
        ),
        (
            events(
                chunk({"reasoning_details": [DETAIL | {"text": "I should "}]}),
                chunk({"reasoning_details": [DETAIL | {"text": "add.", "signature": "s"}]}),
                chunk({"reasoning_details": [], "tool_calls": [CALL]}, "tool_calls"),
            ),
            {"reasoning_details": [DETAIL | {"text": "I should add.", "signature": "s"}]},
        ),
    ],
    ids=["gemini", "gemini streamed", "deepseek", "deepseek streamed", "openrouter streamed"],
)
def test_reasoning_goes_back_with_the_tools_results(gpt, server, step, wanted):
    def rule(body):
        sent = [one for one in body["messages"] if one["role"] == "assistant"]
        return any(one | wanted != one for one in sent) and error(400, "reasoning is missing")

    server.rules, server.steps = [rule], [step, "3"]
    assert said(alone(Chat(gpt(), tools=[ADD])).run("go")) == ["3"]


def test_tools_that_need_the_responses_api_stop_the_run_with_the_remedy(gpt, server):
    refusal = (
        "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. "
        "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
    )
    server.rules = [lambda body: "tools" in body and error(400, refusal)]
    outcome = alone(Chat(gpt(), tools=[ADD])).run("a", "b")
    assert (outcome.reason, outcome.failures) == ("suspended", [])
    assert 'use the model "openai:m", which speaks the Responses API' in outcome.detail


@pytest.mark.parametrize(
    ("field", "status", "refusal"),
    [
        (
            "max_tokens",
            400,
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        ),
        ("stream_options", 422, "[{'type': 'extra_forbidden', 'loc': ['body', 'stream_options']}]"),
        ("stream", 400, "Your organization must be verified to stream this model."),
    ],
)
def test_a_field_that_the_server_refuses_is_left_out_from_then_on(
    gpt, server, field, status, refusal
):
    server.rules, server.steps = [lambda body: field in body and error(status, refusal)], list("ab")
    assert said(alone(Chat(gpt(max_tokens=9))).run("1", "2")) == ["a", "b"]
    assert len(server.refused) == 1
    assert (
        server.bodies[-1]["max_completion_tokens" if field == "max_tokens" else "max_tokens"] == 9
    )


def test_deepseek_is_told_the_schema_that_it_will_not_enforce(gpt, server):
    unavailable = error(400, "This response_format type is unavailable now")
    server.rules = [lambda body: "response_format" in body and unavailable]
    server.steps = [{"allowed": True}]
    assert values(alone(Chat(gpt(), output=Ruling)).run("go"), Ruling) == [Ruling(True)]
    assert '"allowed"' in server.bodies[-1]["messages"][-1]["content"]


def test_mistrals_parts_are_read_and_it_is_sent_no_empty_message(gpt, server):
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}]
    empty = error(400, "Assistant message must have either content or tool_calls, but not none.")
    server.rules = [lambda body: not all(one["content"] for one in body["messages"]) and empty]
    server.steps = [
        whole({"content": parts}),
        whole({"content": [*parts, {"type": "text", "text": "Oui."}]}),
    ]
    assert said(alone(Chat(gpt())).run("go")) == ["Oui."]


def test_reasoning_that_is_counted_only_in_the_total_is_counted(gpt, server):
    usage = {"prompt_tokens": 200, "completion_tokens": 50, "total_tokens": 50_250}
    server.steps = [whole({"content": "Yes."}, usage=usage)]
    assert alone(Chat(gpt())).run("go").tokens == 50_250


def test_a_context_that_ends_on_the_actors_own_message_is_no_prefill(model, server):
    prefill = error(400, "This model does not support assistant message prefill.")
    server.rules = [lambda body: body["messages"][-1]["role"] != "user" and prefill]
    server.steps, chat, team = ["More."], Chat(model()), Team()

    @team.actor(claims=str)
    async def ada(turn, entry):
        turn.post(Message("Let me see."))
        await turn.sleep(0)
        turn.post(Message(await chat.ask(turn, build_context(turn, "Be brief.", budget=999))))

    assert said(team.run("go")) == ["Let me see.", "More."]
    assert server.bodies[0]["messages"][-2]["role"] == "assistant"


@pytest.mark.parametrize("secret", ["postgres", 'pä"ss\\word'])
@pytest.mark.parametrize("changed", [False, True])
def test_signed_thinking_goes_back_whole_though_no_secret_is_journaled(
    claude, server, tmp_path, monkeypatch, secret, changed
):
    monkeypatch.setenv("DB_PASSWORD", secret)
    thought = {"type": "thinking", "thinking": f"Use {secret}, not ***.", "signature": "abc"}
    server.steps = [attrs.evolve(calls("add", a=1, b=1), verbatim=json.dumps([thought])), "2"]
    team, journal = alone(Chat(claude(), tools=[add])), tmp_path / "run.db"
    (action,) = team.run("go", journal=journal).board.approvals()
    with connect(journal) as remote:
        remote.approve(action)
    if changed:
        monkeypatch.setenv("DB_PASSWORD", "another-secret")
    outcome = team.run("go", journal=journal)

    first = server.bodies[1]["messages"][1]["content"][0]
    assert first["type"] == "tool_use" if changed else first == thought
    assert "Use " in model_calls(journal)[0]["verbatim"] and secret[-4:] not in repr(
        model_calls(journal)
    )
    assert "another-secret" not in repr(server.bodies) and replay(team, journal) == outcome.digest


def test_a_paused_turn_goes_on_though_the_actor_has_no_tools(claude, server):
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "tea"}}
    server.steps = [attrs.evolve(says("Tea is ", "pause"), verbatim=json.dumps([search])), "warm."]
    web = {"type": "web_search_20250305", "name": "web_search"}
    assert said(alone(Chat(claude(options={"tools": [web]}))).run("go")) == ["Tea is warm."]
    content = [search, {"type": "text", "text": "Tea is "}]
    assert server.bodies[1]["messages"][-1] == {"role": "assistant", "content": content}


def test_a_reply_that_pauses_for_ever_is_given_up():
    model = Script(*[says("and", "pause")] * 99)
    (failure,) = errors(alone(Chat(model, max_steps=2, repairs=0)).run("go"))
    assert failure.startswith("NoAnswer: steps") and len(model.requests) == 3


def test_tools_in_options_are_offered_beside_the_actors_own(model, server):
    web, server.steps = {"type": "web_search", "name": "web"}, ["done"]
    alone(Chat(model(options={"tools": [web]}), tools=[ADD])).run("go")
    own, other = server.bodies[0]["tools"]
    assert own.get("function", own)["name"] == "add" and other == web


def stream_of(*parts):
    body = b"".join(part if isinstance(part, bytes) else event(part) for part in parts)
    return Http(200, body, {"content-type": "text/event-stream"})


HALF, END = chunk({"content": "Take up to"}), (chunk({}, "stop"), "[DONE]")


@pytest.mark.parametrize(
    ("between", "answer"),
    [
        (chunk({}, "length"), ["Take up to [cut off]"]),
        (chunk({}, "error"), ["No."]),
        (chunk({}, "content_filter"), []),
        (b'event: error\ndata: {"message": "overloaded"}\n\n', ["No."]),
        ({"object": "error", "message": "overloaded", "code": 503}, ["No."]),
    ],
)
def test_a_gateways_closing_stop_does_not_make_a_reply_whole(gpt, server, between, answer):
    server.steps = [stream_of(HALF, between, *END), "No."]
    assert said(alone(Chat(gpt())).run("go", simulate=True)) == answer


def test_a_stream_may_begin_with_a_byte_order_mark(gpt, server):
    server.steps = [stream_of(b"\xef\xbb\xbf", HALF, chunk({"content": " two."}), *END)]
    assert said(alone(Chat(gpt())).run("go")) == ["Take up to two."]


@pytest.mark.parametrize("message", [{}, {"message": None}])
def test_a_filtered_reply_with_no_message_is_a_refusal_and_no_outage(gpt, server, message):
    choice = {"finish_reason": "content_filter: PROHIBITED_CONTENT", **message}
    server.steps = [Http(200, json.dumps({"choices": [choice]}))]
    outcome = alone(Chat(gpt(stream=False))).run("go", simulate=True)
    assert errors(outcome)[0].startswith("NoAnswer: refusal")


COUNTS = {"usage": {"prompt_tokens": 100, "completion_tokens": 5_000}}


@pytest.mark.parametrize(
    "last",
    [
        {"choices": [{"delta": {}, "finish_reason": "stop", **COUNTS}]},
        chunk({}, "stop") | {"x_groq": COUNTS},
        chunk({"reasoning_content": "four" * 5_090}, "stop"),
        chunk({"reasoning": "four" * 5_090}, "stop"),
    ],
)
def test_a_long_reasoning_counts_wherever_the_server_puts_its_counts(gpt, server, last):
    server.steps = [events(HALF, last, "[DONE]")]
    assert alone(Chat(gpt())).run("go").tokens == pytest.approx(5_100, abs=10)


@pytest.mark.parametrize("marks", [{"id": ""}, {"index": 0}, {"index": 0, "id": "add"}])
def test_whole_calls_are_kept_apart_though_nothing_numbers_them(gpt, server, marks):
    made = [{"function": {"name": "add", "arguments": f'{{"a": {a}, "b": 1}}'}} for a in (1, 2)]
    server.steps = [events(*(chunk({"tool_calls": [marks | one]}) for one in made), *END), "ok"]
    assert alone(Chat(gpt(), tools=[ADD])).run("go").ok
    results = server.bodies[1]["messages"][-2:]
    assert [one["content"] for one in results] == ["2", "3"]
    assert len({one["tool_call_id"] for one in results}) == 2


@pytest.mark.parametrize(
    "words",
    [
        "acme/large is not a valid model ID",
        "Model Not Exist",
        "Invalid model: large",
        "/chat/completions: Invalid model name passed in model=large.",
        "The model `large` has been decommissioned and is no longer supported.",
        "API key expired. Please renew the API key.",
        "User location is not supported for the API use.",
        "This organization has been disabled.",
        "Unsupported value: 'temperature' does not support 0.2 with this model.",
        "Unsupported parameter: 'top_p' is not supported with this model.",
        "registry.ollama.ai/library/gemma:latest does not support tools",
        '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set',
        "Budget has been exceeded! Current cost: 10, Max budget: 10",
        "Access denied, please make sure your account is in good standing.",
    ],
)
def test_a_400_that_every_task_would_get_stops_the_run_and_fails_none(gpt, server, words):
    server.rules = [lambda asked: error(400, words)]
    outcome = alone(Chat(gpt(retries=0), patience=0)).run("a", "b", simulate=True)
    assert (outcome.reason, outcome.failures) == ("suspended", []) and words in outcome.detail


@pytest.mark.parametrize(
    ("reply", "asked"),
    [
        ('<thought>Maybe {"allowed": true}?</thought>No, it is not.', 2),
        ('<thinking>Maybe {"allowed": true}?</thinking>{"allowed": false}', 1),
        ('[THINK]Maybe {"allowed": true}?[/THINK]{"allowed": false}', 1),
        ('<reasoning>So: {"allowed": false}</reasoning>', 1),
        ('Maybe {"allowed": true}? No: {"allowed": False}', 2),
        ('Maybe {"allowed": true}? No: {"allowed": "no"}', 2),
        ('It is {"allowed": false}, as {"amount": 5} is too much.', 1),
    ],
)
def test_a_draft_is_not_taken_for_the_answer(reply, asked):
    script = Script(reply, {"allowed": False})
    outcome = alone(Chat(script, output=Ruling)).run("go")
    assert (values(outcome, Ruling), len(script.requests)) == ([Ruling(False)], asked)


@pytest.mark.parametrize(
    ("status", "refusal"),
    [
        (400, "Streaming is not supported"),
        (403, "This key may not stream"),
        (501, "streaming is not implemented"),
    ],
)
def test_a_server_that_will_not_stream_is_asked_for_whole_replies(model, server, status, refusal):
    server.rules = [lambda body: body.get("stream") and error(status, refusal)]
    server.steps = list("ab")
    assert said(alone(Chat(model())).run("1", "2", simulate=True)) == ["a", "b"]
    assert len(server.refused) == 1


def test_words_may_follow_an_answer_that_follows_tagged_thoughts():
    script = Script('<thinking>Hm.</thinking>\n{"allowed": false}\nIt is "no", by rule [1].')
    assert values(alone(Chat(script, output=Ruling)).run("go"), Ruling) == [Ruling(False)]


def test_the_items_of_a_fenced_list_are_not_drafts():
    script, team, read = Script('```json\n[{"n": 1}, {"n": 2}]\n```'), Team(), []
    chat = Chat(script, output=Schema("Rows", {"type": "array"}), repairs=0)

    @team.actor(claims=str)
    async def ada(turn, entry):
        read.append((await chat.ask(turn, "Go.")).data)

    assert team.run("go").ok and read == [[{"n": 1}, {"n": 2}]]


def test_a_call_that_a_stream_repeats_whole_is_made_once(gpt, server):
    call = {"index": 0, "id": "c1", "function": {"name": "add", "arguments": '{"a": 1, "b": 1}'}}
    server.steps = [events(*[chunk({"tool_calls": [call]})] * 2, *END), "ok"]
    assert alone(Chat(gpt(), tools=[ADD])).run("go").ok
    assert [m["content"] for m in server.bodies[1]["messages"] if m["role"] == "tool"] == ["2"]
