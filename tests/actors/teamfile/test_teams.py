import json
import os
import pty
import select
import subprocess
import sys
from pathlib import Path

import pytest

from hivespace import BadInput, connect, read_journal
from hivespace_policies.conversation import Message
from tests.actors.chat.scripted import Http, calls
from tests.needs import ROOT

SHOUT = '[desks.help]\n[actors.loud]\ndesk = "help"\ncommand = ["tr", "a-z", "A-Z"]\nhistory = 0\n'
TOOLS = '''
def save(path: str) -> str:
    """Save a file."""
    open(path, "w").close()
    return "saved"
'''


@pytest.fixture
def run(hivespace):
    def run(text, *inputs):
        Path("t.toml").write_text(text)
        options = [word for one in inputs for word in ("-i", one)]
        return json.loads(hivespace("run", "t.toml", "-j", "run.db", "--json", *options)[1])

    return run


def test_the_starter_runs_and_shows_the_room_the_answer_and_the_tokens(hivespace, server):
    assert hivespace("init", "--base-url", f"{server.url}/v1", "--model", "m")[0] == 0
    server.steps = [
        "Is it safe?",
        {"risk": "high", "advice": "Salt it."},
        "No.\nUse \x1b[2Jscrypt.",
    ]
    status, printed = hivespace("run", "team.toml", "-i", "SHA-256?")
    *room, total = [
        line.split(" ", 1)[1] if line[:1] == "#" else line for line in printed.split("\n")[:-1]
    ]
    assert status == 0 and "30 tokens" in total
    assert room == [
        "operator at general: SHA-256?",
        "helper at review: Is it safe?",
        'critic at help: {"advice": "Salt it.", "risk": "high"}',
        "helper at general: No.",
        "    Use \\x1b[2Jscrypt.",
        *["", "No.", "Use \\x1b[2Jscrypt.", ""],
        "idle: nothing is left to do",
    ]


def test_init_picks_the_provider_whose_key_is_set_and_overwrites_nothing(hivespace, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-0123456789")
    assert hivespace("init")[0] == 0
    text = Path("team.toml").read_text()
    assert 'provider = "anthropic"' in text and "made-up" not in text
    assert hivespace("init", "--provider", "openai")[0] == 2
    assert Path("team.toml").read_text() == text


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--base-url", "host:1"], "must begin with http://"), (["no/t.toml"], "cannot be written")],
)
def test_init_writes_no_file_that_cannot_run(hivespace, options, message):
    status, printed = hivespace("init", *options)
    assert status == 2 and message in printed and not list(Path().iterdir())


def test_work_is_handed_from_desk_to_desk_and_each_input_gets_its_answer(run):
    text = f"""{SHOUT}to_desk = "back"
        [desks.back]
        policy = "round_robin"
        [actors.backwards]
        desk = "back"
        command = ["sed", "s/$/!/"]
        history = 0"""
    assert run(text, "one", "two")["summary"] == "> one\nONE!\n> two\nTWO!"


def test_typed_values_are_routed_by_their_fields_and_levels(run, server):
    server.steps = [{"urgent": "yes"}, {"urgent": True, "tags": ["a"]}, "paged"]
    text = f"""{server.model}
        [team]
        levels = ["raw", "sorted"]
        [types.Ticket]
        urgent = "boolean"
        tags = "string[]"
        [actors.sorter]
        output = "Ticket"
        to_level = "sorted"
        [actors.pager]
        claims = {{kind = "Ticket", level = "sorted", where = {{urgent = true}}}}
        [actors.filer]
        claims = {{kind = "Ticket", where = {{urgent = false}}}}"""
    assert run(text, "fire")["summary"] == "paged"
    with read_journal("run.db") as history:
        assert {record.actor for record in history.turns()} == {"sorter", "pager"}


def test_the_budget_in_the_file_stops_the_run(run, server):
    server.steps = [calls("search", query="x")] * 9
    outcome = run(f'{server.model}[budget]\ntokens = 15\n[actors.a]\ntools = "search"', "go")
    assert (outcome["reason"], outcome["tokens"]) == ("budget", 20)


def test_a_conversation_crosses_desks_and_the_last_word_is_the_answer(run, server):
    server.steps = ["@#legal may we?", "No.", "Sorry, no."]
    text = f"""
        desks.help.policy = "conversation"
        desks.legal = {{policy = "conversation", about = "the law"}}
        actors.ada.desk = "help"
        actors.cy.desk = "legal"
        actors.scribe.kind = "summarizer"
        {server.model}"""
    assert run(text, "Refund?")["summary"] == "Sorry, no."
    assert "@#legal (the law)" in server.bodies[0]["messages"][0]["content"]


def test_a_selector_picks_who_answers_the_input(run, server):
    server.steps = [{"name": "bob"}, "Here."]
    text = f"""
        conversation.selector = "m"
        desks.help.policy = {{kind = "conversation", mode = "auto"}}
        actors.ada.desk = "help"
        actors.bob.desk = "help"
        {server.model}"""
    assert run(text, "Anyone?")["tokens"] == 20
    assert "You are bob" in server.bodies[1]["messages"][0]["content"]


def test_a_deliberating_desk_gives_its_decision(run):
    members = [
        f'actors.{name} = {{desk = "panel", command = ["printf", "{grades}"]}}'
        for name, grades in [
            ("a", "!estimate #tea 90\\n!estimate #gin 5"),
            ("b", "!estimate #tea 70\\n!estimate #gin 9"),
        ]
    ]
    outcome = run("\n".join(['desks.panel.policy = "pool"', *members]), "tea or gin?")
    assert outcome["summary"].startswith("panel: converged on #tea")
    later = run(Path("t.toml").read_text(), "rum or milk?")["summary"]
    assert later.endswith("> rum or milk?\n(no answer: a desk decides once in a journal)")


def test_an_earlier_answer_does_not_pass_for_that_of_an_input_that_failed(run, server):
    server.steps = ["Yes.", Http(400)]
    text = f"{server.model}[actors.a]"
    assert run(text, "Tea?")["summary"] == "Yes."
    assert run(text, "Arsenic?")["summary"] == "> Tea?\nYes.\n> Arsenic?\n(no answer)"


def test_an_outside_agents_answer_is_the_answer(run):
    text = f'{SHOUT}to_desk = "work"\n[desks.work]'
    run(text, "fix it")
    with connect("run.db") as remote:
        ada = remote.join("ada", desk="work")
        ada.complete(ada.claim(str, lease=60), Message("Fixed."))
    assert run(text)["summary"] == "Fixed."


def test_a_third_partys_actor_and_policy_are_found_through_entry_points(run, tmp_path, monkeypatch):
    (tmp_path / "extra-1.dist-info").mkdir()
    (tmp_path / "extra-1.dist-info/METADATA").write_text("Name: extra\nVersion: 1\n")
    (tmp_path / "extra-1.dist-info/entry_points.txt").write_text(
        "[hivespace.actors]\nparrot = extra:Parrot\n[hivespace.policies]\nshut = extra:Shut\n"
    )
    (tmp_path / "extra.py").write_text(
        "from hivespace import Close, Grant\n"
        "from hivespace_policies.conversation import Message\n"
        "class Parrot:\n"
        "    def __init__(self, times: int): self.times = times\n"
        "    def act(self, turn, entry): turn.post(Message(entry.value * self.times))\n"
        "class Shut:\n"
        "    def __init__(self, why: str): self.why = why\n"
        "    def decide(self, view, bids, state):\n"
        "        return Grant(bids[0]) if bids else Close(self.why)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    text = """desks.general.policy = {kind = "shut", why = "late"}
        actors.p = {kind = "parrot", times = 2}"""
    outcome = run(text, "ha")
    assert (outcome["summary"], outcome["detail"]) == ("haha", "general: late")


@pytest.fixture
def saver(server):
    Path("saving.py").write_text(TOOLS)
    text = f"""{server.model}
        [tools.save]
        function = "saving:save"
        target = "path"
        path = true
        [[approval.rules]]
        verdict = "allow"
        root = "draft"
        [actors.a]
        tools = ["save"]"""
    Path("t.toml").write_text(text)
    server.steps = [calls("save", path="draft"), calls("save", path="final"), "done"]


def test_approval_rules_let_some_calls_through_and_hold_others(hivespace, saver):
    printed = hivespace("run", "t.toml", "-j", "run.db", "-i", "go")[1]
    assert "a asks to save final" in printed and "waiting: for a person" in printed
    assert Path("draft").exists() and not Path("final").exists()


def test_a_desks_approver_is_asked_however_the_desk_is_spelt(run, saver):
    text = Path("t.toml").read_text().replace("[actors.a]", '[actors.a]\ndesk = "help"')
    run(f'{text}\n[desks.help]\n[approval]\napprover = "ed"\ndesk_approvers.HELP = "dana"', "go")
    with connect("run.db") as remote:
        (action,) = remote.board.approvals()
        with pytest.raises(BadInput, match="dana"):
            remote.approve(action, by="ed")
        remote.approve(action, by="dana")


def test_a_rule_holds_however_its_tool_is_spelt(run, server, saver):
    run(Path("t.toml").read_text() + '\n[[approval.rules]]\nverdict = "deny"\nverb = "SAVE"', "go")
    assert "policy_denied" in json.dumps(server.bodies[-1]) and not Path("draft").exists()


def test_a_rule_holds_however_its_server_is_spelt(run, server):
    server.steps = [calls("note-book_erase"), "done"]
    text = f"""{server.model}
        [tools.note-book]
        command = {json.dumps([sys.executable, str(ROOT / "tests/actors/chat/notebook.py")])}
        [[approval.rules]]
        verdict = "deny"
        verb = "Note_Book_erase"
        [actors.a]
        tools = ["NOTE_BOOK"]"""
    assert run(text, "go")["ok"] and "policy_denied" in json.dumps(server.bodies[-1])


def test_a_pattern_matches_however_its_field_and_value_are_spelt(run, server):
    server.steps = [{"size": "large"}, "lifted"]
    text = f"""{server.model}
        [types.Box]
        size = ["small", "large"]
        [actors.sorter]
        output = "box"
        [actors.lifter]
        claims = {{kind = "BOX", where = {{Size = "Large"}}}}"""
    assert run(text, "piano")["summary"] == "lifted"


def test_a_table_for_general_in_capitals_is_that_desks(run):
    text = """desks.General.policy = {kind = "highest_bid", reserve = 1}
        actors.a.command = ["cat"]"""
    assert run(text, "hi")["reason"] == "stuck"


def test_affinities_reach_their_member_however_it_is_spelt(run):
    def turns(member):
        Path("run.db").unlink(missing_ok=True)
        text = f"""[desks.general.policy]
            kind = "deliberation"
            blind = false
            affinities.{member}.tea = 100
            [actors]
            ada.command = ["echo", "!propose #tea"]
            bob.command = ["echo", "hm"]
            cy.command = ["echo", "hm"]"""
        run(text, "tea?")
        with read_journal("run.db") as history:
            return [record.actor for record in history.turns()]

    assert turns("CY") == turns("cy") != turns("bob")


@pytest.mark.parametrize("policy", ["highest_bid", "conversation"])
@pytest.mark.parametrize("line", ["start = false", "own = false", 'kind = "chat"'])
def test_a_key_at_its_default_changes_nothing(run, policy, line):
    text = SHOUT.replace("[desks.help]", f'[desks.help]\npolicy = "{policy}"')
    assert run(text + line, "hi")["summary"] == "HI"


def test_a_plug_ins_argument_may_have_capitals(run):
    Path("echoing.py").write_text(
        "from hivespace_policies.conversation import Message\n"
        "class Echo:\n"
        "    def __init__(self, N: int): self.N = N\n"
        "    def act(self, turn, entry): turn.post(Message(entry.value * self.N))\n"
    )
    assert run('actors.e = {kind = "echoing:Echo", N = 2}', "ha")["summary"] == "haha"


@pytest.mark.parametrize(
    ("module", "takes", "has"),
    [
        ("named", "rate, every, backoff", "rate, every, backoff"),
        ("open", "**rest", "*rest.values()"),
    ],
)
def test_a_plug_in_keeps_its_own_arguments_that_are_named_like_pacing(run, module, takes, has):
    Path(f"rates_{module}.py").write_text(
        "from hivespace_policies.conversation import Message\n"
        "class Rates:\n"
        f"    def __init__(self, {takes}): self.settings = [{has}]\n"
        "    def act(self, turn, entry): turn.post(Message(str(self.settings)))\n"
    )
    text = f'actors.r = {{kind = "rates_{module}:Rates", rate = 0.2, every = "week", backoff = 2}}'
    assert run(text, "go")["summary"] == "[0.2, 'week', 2]"


def interactive(*options, **streams):
    command = [sys.executable, "-m", "hivespace", "run", "t.toml", "--interactive", *options]
    return subprocess.Popen(command, **streams)


def test_piped_lines_take_turns_with_the_team_and_answer_its_approvals(saver, server):
    server.steps.append("bye")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with interactive("--name", "dana", **pipes) as process:
        printed = process.communicate("go\ny\n\nthanks", timeout=120)[0]
    lines = [line.split(" ", 1)[1] for line in printed.splitlines() if line[0] == "#"]
    assert process.returncode == 0 and Path("final").exists()
    assert lines[-3:] == ["a at general: done", "dana at general: thanks", "a at general: bye"]
    assert "done" in json.dumps(server.bodies[-1])


def test_a_person_at_a_terminal_sits_at_a_desk_until_they_leave():
    Path("t.toml").write_text(SHOUT)
    keyboard, terminal = pty.openpty()

    def read_to(wanted):
        seen = b""
        while wanted not in seen:
            assert select.select([keyboard], [], [], 60)[0], seen
            seen += os.read(keyboard, 4096)

    with interactive("--desk", "help", "-j", "run.db", stdin=terminal, stdout=terminal) as process:
        try:
            read_to(b"> ")
            os.write(keyboard, b"hello\n")
            read_to(b"HELLO")
            os.write(keyboard, b"\x04")
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(keyboard), os.close(terminal)
    with read_journal("run.db") as history:
        assert [entry.desk for entry in history.board.observe(str)] == ["help"]


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--desk", "hlep"], "there is no desk 'hlep'"), (["--name", "loud"], "another --name")],
)
def test_a_seat_that_cannot_be_had_is_refused(hivespace, options, message):
    Path("t.toml").write_text(SHOUT)
    status, printed = hivespace("run", "t.toml", "--interactive", *options)
    assert status == 2 and message in printed


def test_the_support_example_refers_when_its_model_asks_to(run, server):
    text = (ROOT / "docs/examples/support.toml").read_text()
    ruling = {"allowed": False, "reason": "worn"}
    server.steps = [calls("refer", desk="legal", question="Worn?"), ruling, "Sorry."]
    outcome = run(text.replace("http://localhost:11434", server.url), "Refund?")
    assert outcome["summary"] == "Sorry."
    assert json.dumps(ruling) in server.bodies[-1]["messages"][-1]["content"]


def test_a_models_error_is_one_line_with_none_of_our_traceback(hivespace, server):
    Path("t.toml").write_text(server.model + "[actors.a]\n")
    server.steps = [Http(400, "<html>\n  <p>no</p>\n</html>")]
    status, printed = hivespace("run", "t.toml", "-i", "hi")
    assert status == 1 and "answered 400: <html> <p>no</p> </html>" in printed
    assert "Traceback" not in printed


def test_a_files_posts_are_made_once_and_checked_against_their_type(run, hivespace):
    typed = '[types.Order]\nsize = "integer"\n[[posts]]\nkind = "order"\nvalue = {size = 2}\n'
    text = f'{SHOUT}{typed}[[posts]]\ntext = "hi"\ndesk = "Help"\n'
    assert run(text)["summary"] == run(text)["summary"] == "HI"
    with read_journal("run.db") as history:
        assert [entry.kind for entry in history.board.observe()] == ["Order", "str", "Message"]
    Path("t.toml").write_text(text.replace("= 2", '= "two"'))
    assert "posts[0].value: it is no Order" in hivespace("run", "t.toml")[1]
