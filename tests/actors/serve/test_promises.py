"""The JSON keys of `serve` and `token`. The routes are pinned in test_guards.py."""

import json

from hivespace_actors.serve.operating import _VERBS
from tests.actors.serve.serving import wait_for
from tests.actors.teamfile.conftest import hivespace, in_a_folder  # noqa: F401


def keys(data):
    return " ".join(sorted(data))


def test_the_consoles_state_keeps_its_keys(served):
    served.ask("acme", "refund 17")
    served.act("owner", "paused", verb="post", text="hello")
    served.act("owner", "paused", verb="pause", actor="clerk")
    served.act("owner", "paused", verb="post", text="later")
    wait_for(lambda: (state := served.state())["held"] and state["approvals"])
    state = served.state()
    assert keys(state) == "approval_count approvals held hives more needs_token now states you"
    assert keys(state["hives"][0]) == keys(state["held"][0]) == "detail name state time"
    assert keys(state["approvals"][0]) == "action actor approver cut entry hive time"


def test_the_consoles_verbs_keep_their_arguments_and_results(served):
    assert {verb: keys(needed | optional) for verb, (needed, optional) in _VERBS.items()} == {
        "approve": "entry note",
        "deny": "entry note",
        "cancel": "entry reason",
        "retry": "entry",
        "pause": "actor",
        "unpause": "actor",
        "post": "data desk key kind text",
    }
    assert keys(served.act("owner", "h", verb="post", text="hello").json()) == "entry"
    assert keys(served.act("owner", "h", verb="pause", actor="clerk").json()) == "changed"
    assert keys(served.act("owner", "h", verb="dance").json()) == "error"


def test_the_token_command_keeps_its_keys(hivespace):  # noqa: F811
    def printed(*words):
        text = hivespace("token", *words, "--token-file", "tokens.jsonl", "--json")[1]
        return json.JSONDecoder().raw_decode(text)[0]  # a reminder follows, on standard error

    assert keys(printed("add", "ada", "--role", "agent", "--hive", "queue")) == "name token"
    assert keys(printed("revoke", "ada")) == "changed name"
    assert keys(printed("list")["tokens"][0]) == "added desk hives name revoked role"
