import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hivespace import BadInput
from hivespace.cli import load_team

MODEL = 'models.m = {command = ["cat"]}\n'
ACTOR = MODEL + "[actors.a]\n"
TYPED = 'types.T = {ok = "boolean", size = ["big"], r = {"$ref" = "#/x"}}\n' + ACTOR


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it has no [actors.NAME]"),
        ("[actor.a]", "actor: there is no such key; did you mean 'actors'?"),
        ("[[actors]]", "actors: it must be a table, not a list"),
        ('[actors]\nname = "a"', "actors.name: each needs a table of its own"),
        ("[actors.a]", "actors.a.model: it is missing; add [models.NAME]"),
        (ACTOR + 'instruction = ""', "actors.a.instruction: there is no such key; did you mean 'i"),
        (ACTOR + "copys = 2", "actors.a.copys: there is no such key; did you mean 'copies'?"),
        (ACTOR + 'copies = "2"', "actors.a.copies: it must be a whole number, not text"),
        (ACTOR + "copies = 0", "actors.a: copies must be a whole number from 1"),
        (ACTOR + "repairs = -1", "actors.a: repairs must be a whole number from 0"),
        (ACTOR + "lease = nan", "actors.a.lease: it must be a finite number"),
        (ACTOR + "copies = 1\nCopies = 2", "actors.a.copies: it is given twice"),
        (ACTOR + 'model = "x"', "actors.a.model: there is no model 'x'; choose from: m"),
        (ACTOR + 'desk = "legl"\n[desks.legal]', "no desk 'legl'; did you mean 'legal'?"),
        (ACTOR + 'consults = ["x"]', "actors.a.consults[0]: there is no desk 'x'"),
        (ACTOR + 'tools = ["serch"]', "tools[0]: there is no tool 'serch'; did you mean 'search'?"),
        (ACTOR + 'tools = ["search"]', "actors.a: a command cannot call tools"),
        (ACTOR + 'output = "Rulling"\n[types.Ruling]', "did you mean 'Ruling'?"),
        (ACTOR + 'kind = "chatt"', "actors.a.kind: there is no kind 'chatt'; did you mean 'chat'?"),
        (ACTOR + 'kind = "nowhere:x"', "nowhere:x cannot be loaded: ModuleNotFoundError"),
        (ACTOR + 'claims = "Message"', "actors.a: it would claim its own answers"),
        (ACTOR + 'claims = {kind = "str", dsk = "x"}', "actors.a.claims.dsk: there is no such"),
        (
            ACTOR + 'claims = {kind = "T", where = {nme = 1}}\n[types.T]\nname = "string"',
            "actors.a.claims.where.nme: there is no field 'nme'; did you mean 'name'?",
        ),
        (ACTOR + "[budget]\ntoken = 5", "budget.token: there is no such key; did you mean 'tokens"),
        (ACTOR + "[budget]\ntokens = 0", "budget.tokens: it must be above 0"),
        (ACTOR + '[types.T]\nok = "bool"', "types.T.ok: there is no type of field 'bool'; did"),
        (ACTOR + '[types.T]\nok = {type = "x"}', "types.T.ok: not a JSON schema"),
        (ACTOR + "[types.Memo]", "types.Memo: hivespace has a kind of that name"),
        (ACTOR + '[models.x]\nprovider = "ollama"', 'use "openai" with a base_url'),
        (ACTOR + "[models.x]", "models.x.name: it is missing"),
        (ACTOR + '[models.x]\nname = "x"\nbase_url = "x:1"', "models.x: base_url must begin"),
        (ACTOR + '[models.x]\nname = "x"\ntemperature = 0', "choose from: provider, name,"),
        (ACTOR + '[models.x]\nname = "x"\noptions = {a = 2020-01-01}', "models.x: options must"),
        (ACTOR + '[models.x]\ncommand = "wc -w"', "models.x.command: it must be a list of words"),
        (ACTOR + '[desks.d]\npolicy = "polo"', "desks.d.policy: there is no kind 'polo'; did"),
        (ACTOR + '[desks.d]\npolicy = {kind = "pool", round = 2}', "did you mean 'rounds'?"),
        (ACTOR + '[desks.d]\npolicy = {kind = "pool", clerk = "b"}', "there is no actor 'b'"),
        (ACTOR + "[conversation]\nmax_hops = 2", 'no desk has policy = "conversation"'),
        (ACTOR + '[[approval.rules]]\nverdict = "alow"', "approval.rules[0].verdict: there is no"),
        (ACTOR + '[tools.run]\nfunction = "json:dumps"', "tools.run: a model gives each arg"),
        (
            ACTOR + '[tools.quote]\nfunction = "shlex:quote"\n'
            '[[approval.rules]]\nverdict = "deny"\nverb = "qoute"',
            "approval.rules[0].verb: there is no tool 'qoute'; did you mean 'quote'?",
        ),
        (
            ACTOR + '[tools.git]\ncommand = ["x"]\nonly = ["push"]\n'
            '[[approval.rules]]\nverdict = "deny"\nverb = "git_psuh"',
            "approval.rules[0].verb: there is no tool 'git_psuh'; did you mean 'git_push'?",
        ),
        (ACTOR + '[approval]\napprover = "a"', "approval.approver: it must name a person"),
        (ACTOR + '[approval.desk_approvers]\ngeneral = "a"', "general: it must name a person"),
        (ACTOR + '[approval.desk_approvers]\nx = "di"', "desk_approvers.x: there is no desk 'x'"),
        (
            ACTOR + '[approval.desk_approvers]\ngeneral = "di"\nGENERAL = "ed"',
            "approval.desk_approvers.general: it is given twice, as general and GENERAL",
        ),
        (ACTOR + "[actors.A]", "actors: 'a' and 'A' are one name"),
        (ACTOR + "[desks.x-y]\n[desks.X_Y]", "desks: 'x-y' and 'X_Y' are one name"),
        (ACTOR + '[team]\nlevels = ["l", "L"]', "team.levels: 'l' and 'L' are one name"),
        (ACTOR + "[types.message]", "types.message: hivespace has a kind of that name"),
        (ACTOR + '[tools.Search]\nfunction = "shlex:quote"', "the board has a tool of that name"),
        (ACTOR + "batch = true", "actors.a.batch: it is for an actor that has observes"),
        (
            ACTOR + '[desks.d]\npolicy = {kind = "deliberation", affinities.b.tea = 90}',
            "desks.d.policy.affinities.b: there is no actor 'b'",
        ),
        (TYPED + 'claims = {kind = "T", where = {ok = true, OK = false}}', "ok: it is given twice"),
        (TYPED + 'claims = {kind = "T", where.ok = "true"}', "ok: no T can have that value"),
        (TYPED + 'claims = {kind = "T", where.size = "bog"}', "there is no value 'bog'"),
        (TYPED + 'claims = {kind = "T", where.r = 1}', "where.r: the schema of T lacks the $ref"),
        (ACTOR + "desk = general", "line 3, column 8: Invalid value; put text in quotes"),
        (ACTOR + "desk = \u201cx\u201d", "straight quotes"),
        ("```toml\n" + ACTOR + "```", "remove the Markdown code fence"),
        (ACTOR + "start = True", "in small letters"),
        (ACTOR + "[actors.a]", "give each key and table once"),
        ("a = " + "[" * 10_000, "nest too deep"),
        ("a" + ".a" * 100_000 + " = 1", "nest too deep"),
        ('"a" . ' * 100_000 + "b = 1", "nest too deep"),
        (ACTOR + "[types.T]\nx = " + "{items = " * 150 + "{}" + "}" * 150, "nest too deep"),
        ("#" * 2**20 + "#", "at most 1 MiB"),
    ],
    ids=lambda text: text[-40:].encode("ascii", "replace").decode(),
)
def test_a_mistake_is_reported_with_its_key_and_a_suggestion(hivespace, text, message):
    Path("t.toml").write_text(text)
    status, printed = hivespace("run", "t.toml")
    assert status == 2 and printed.startswith("hivespace: t.toml: ") and message in printed
    assert printed.count("\n") == 1


@pytest.mark.parametrize(
    "line", ['api_key = "%s"', 'key_env = "%s"', 'timeout = "%s"', "key_env = %s"]
)
def test_a_key_that_is_put_in_the_file_is_not_printed(hivespace, line):
    Path("t.toml").write_text(f'[actors.a]\n[models.m]\nname = "m"\n{line % "sk-made-up"}')
    status, printed = hivespace("run", "t.toml")
    assert status == 2 and "sk-made-up" not in printed


def test_a_missing_key_stops_the_run_before_its_input_is_spent(hivespace, server, monkeypatch):
    Path("t.toml").write_text(f'[actors.a]\n{server.model}key_env = "SOME_KEY"')
    command = "run", "t.toml", "-j", "run.db", "-i", "hi"
    status, printed = hivespace(*command)
    assert status == 2 and "t.toml: models.m: m needs a key: set the" in printed

    monkeypatch.setenv("SOME_KEY", "made-up-0123456789")
    server.steps = ["hello"]
    assert hivespace(*command)[0] == 0 and len(server.bodies) == 1
    monkeypatch.delenv("SOME_KEY")
    assert hivespace("replay", "t.toml", "-j", "run.db")[0] == 0
    assert hivespace(*command, "-i", "more")[0] == 2


CLEAN = '[desks.help]\n[actors.a]\ndesk = "help"\ncommand = ["cat"]\ninstructions = """é\nè"""\n'


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("[actors", "[Actors").replace('desk = "help"', 'DESK = "Help"').encode(),
        CLEAN.replace('["cat"]', '["cat"]\nMax-Attempts = 3').encode(),
    ],
    ids=["bom", "utf-16", "cr", "case", "hyphen"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(hivespace, saved):
    Path("t.toml").write_bytes(saved)
    printed = hivespace("run", "t.toml", "-i", "hi", "--json")[1]
    assert json.loads(printed)["summary"] == "é\nè\n\n[^1 operator] hi"


def test_another_encoding_is_not_guessed_at():
    Path("t.toml").write_bytes(CLEAN.encode("cp1252"))
    with pytest.raises(BadInput, match="line 5 is not UTF-8"):
        load_team("t.toml")


SAMPLE = """\
team.levels = ["a", "b"]
team.front = "d"
team.max_hops = 3
budget.seconds = 5
models.m.name = "m"
models.m.options = {}
models.m.key_env = "K"
types.T.a = "string"
tools.q.function = "shlex:quote"
tools.q.target = "s"
tools.s.url = "http://127.0.0.1"
tools.s.only = ["a"]
approval.rules = [{verdict = "deny"}]
approval.desk_approvers = {d = "dana"}
conversation.people = ["dana"]
conversation.selector = "m"
conversation.asides = {enabled = false}
desks.c.policy = "conversation"
desks.d.policy.kind = "deliberation"
desks.d.policy.members = ["b"]
desks.d.policy.opens = "T"
desks.d.policy.salience = {recency = 1}
desks.d.policy.affinities = {}
actors.a.model = "m"
actors.a.claims = {kind = "T", where = {a = "x"}}
actors.a.observes = "Message"
actors.a.tools = ["q", "s"]
actors.a.to_level = "b"
actors.b.desk = "d"
actors.b.output = "T"
actors.c.desk = "c"
actors.c.consults = "d"
""".splitlines()
VALUES = [
    '""',
    '"x"',
    "-1",
    "1e99",
    "true",
    "[]",
    "[[]]",
    "[1]",
    "{}",
    "{a = []}",
    "[{}]",
    "00:00:00",
]


@settings(max_examples=60)
@given(st.sampled_from(range(len(SAMPLE))), st.sampled_from(VALUES))
def test_any_value_under_any_key_is_used_or_refused_as_bad_input(index, value):
    lines = list(SAMPLE)
    lines[index] = f"{lines[index].partition(' = ')[0]} = {value}"
    Path("t.toml").write_text("\n".join(lines))
    with contextlib.suppress(BadInput):
        load_team("t.toml")


def test_the_sample_that_is_mutated_above_is_sound():
    Path("t.toml").write_text("\n".join(SAMPLE))
    load_team("t.toml")
