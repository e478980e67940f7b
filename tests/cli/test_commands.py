import contextlib
import json
import os
import sqlite3
import subprocess
import sys

import pytest

from tests.needs import need


@pytest.fixture
def ran(hivespace):
    return hivespace("run", "team.py", "-i", "refund me", "-j", "j.db", "--simulate", "--json").json


def test_run_shows_each_turn_and_ends_with_the_outcome(hivespace):
    done = hivespace("run", "team.py", "--input", "refund me")
    lines = [" ".join(line.split()) for line in done.out.splitlines()]
    assert done.status == 0
    assert "1 triage on #1: waits for work len" in lines
    assert '4 triage posts #4 at support/done: Ticket {"text": "refunded 9"}' in lines
    assert lines[-2] == "idle: nothing is left to do" and lines[-1].startswith("4 turns")


def test_json_is_one_object_and_nothing_else_even_if_the_team_prints(ran):
    assert (ran["ok"], ran["reason"], ran["turns"], ran["unfinished"]) == (True, "idle", 4, [])


def test_a_run_that_is_not_ok_exits_with_1_and_shows_the_traceback(hivespace):
    done = hivespace("run", "team.py", "-i", "fine", "-i", "poison", "-q")
    assert done.status == 1
    assert "1 entry failed for good" in done.out and 'raise ValueError("cannot read' in done.out


def test_a_policy_that_raises_shows_its_own_frames_alone(hivespace, write):
    source = """
        from hivespace import Team
        class Broken:
            def decide(self, view, bids, state):
                return 1 / 0
        team = Team(policies={"general": Broken()})
    """
    write("broken.py", source)
    done = hivespace("run", "broken.py")
    assert (done.status, done.err.count("File ")) == (1, 1) and "line 5, in decide" in done.err


def test_input_goes_to_the_desk_that_is_named(hivespace):
    assert "#1 at billing/raw" in hivespace("run", "team.py", "-i", "x", "--desk", "billing").out


def test_the_same_command_resumes_and_posts_its_input_once(hivespace, ran):
    command = "run", "team.py", "-i", "refund me", "-j", "again.db", "--simulate", "--json"
    assert hivespace(*command, "--max-turns", 2).json["reason"] == "budget"
    assert hivespace(*command).json["digest"] == ran["digest"]


def test_log_filters_and_prints_json_lines(hivespace, ran):
    def turns(*flags):
        lines = hivespace("log", "j.db", "--json", *flags).out.splitlines()
        return [record["turn"] for record in map(json.loads, lines) if record["turn"]]

    assert turns() == [1, 2, 3, 4]
    assert turns("--actor", "clerk") == [3]
    assert turns("--desk", "billing") == [2, 3]
    assert turns("--kind", "Ticket") == [2, 4]
    assert turns("--since", 3) == turns("--last", 2) == [3, 4]
    assert turns("--failed") == []


def test_log_follows_a_journal_as_it_grows(hivespace, ran):
    command = [sys.executable, "-m", "hivespace", "log", "j.db", "--follow", "--last", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as follower:
        try:
            assert "refunded 9" in follower.stdout.readline()
            hivespace("post", "j.db", "news")
            assert any('"news"' in follower.stdout.readline() for _ in range(2))
        finally:
            follower.kill()


def test_board_shows_each_entry_with_its_state_at_any_turn(hivespace, ran):
    def states(*flags):
        entries = hivespace("board", "j.db", "--json", *flags).json["entries"]
        return [(entry["seq"], entry["state"], entry["holder"]) for entry in entries]

    assert states("--state", "consumed") == [(1, "consumed", "triage"), (2, "consumed", "clerk")]
    assert states("--turn", 1) == [(1, "claimed", "triage")]
    assert states("--desk", "support", "--level", "done") == [(4, "open", None)]
    assert [seq for seq, _, _ in states("--as", "clerk")] == [1, 2]
    assert "support/done" in hivespace("board", "j.db").out


def test_why_a_turn_gives_the_trigger_the_bid_its_rivals_and_the_reason(hivespace, ran):
    facts = hivespace("why", "j.db", "--turn", 1, "--json").json
    assert (facts["trigger"], facts["bid"]["score"], facts["bid"]["reason"]) == ([1], 2, "my job")
    assert [(rival["actor"], rival["score"]) for rival in facts["rivals"]] == [("timid", 1)]
    assert facts["reason"] == "its bid was the highest"
    assert "an answer from billing" in hivespace("why", "j.db", "--turn", 4).out


def test_why_a_turn_tells_of_a_timeout(hivespace, write):
    write("asker.py", ASKER.replace('everything")', 'everything", timeout=1)'))
    hivespace("run", "asker.py", "-j", "j.db", "--simulate")
    assert "(times out)" in hivespace("why", "j.db", "--turn", 2).out


def test_why_a_turn_gives_the_policys_reason(hivespace, write):
    write(
        "fair.py",
        """
        from hivespace import Team
        from hivespace_policies.turns import RoundRobin
        team = Team(policies={"general": RoundRobin()})
        for name in "ab":
            team.add(lambda turn, entry: None, name=name, observes=str)
    """,
    )
    hivespace("run", "fair.py", "-i", "x", "-j", "j.db")
    assert "RoundRobin chose it: it is next after a" in hivespace("why", "j.db", "--turn", 2).out


@pytest.mark.parametrize(
    ("actor", "silence"),
    [
        ("deaf", "nothing matched observes=('ring', int)"),
        ("picky", "declined 1 entry: #1"),
        ("timid", "outbid by triage for 1 entry: #1"),
        ("triage", "waiting since turn 2 for an answer from billing"),
        ("clerk", "the run stopped first (budget)"),
    ],
)
def test_why_an_actor_explains_its_silence(hivespace, actor, silence):
    hivespace("run", "team.py", "-i", "x", "-j", "j.db", "--max-turns", 2)
    assert silence in hivespace("why", "j.db", "--actor", actor).out


def test_why_an_entry_tells_its_life_and_its_citations(hivespace):
    hivespace("run", "team.py", "-i", "fine", "-i", "poison", "-j", "j.db", "--simulate")

    def life(seq):
        events = hivespace("why", "j.db", "--entry", seq, "--json").json["events"]
        return [(event["event"], event["actor"]) for event in events if event["event"] != "bid"]

    assert life(1) == [("posted", "operator"), ("claimed", "triage"), ("consumed", "triage")]
    attempt = [("claimed", "triage"), ("released", "triage"), ("attempt", "triage")]
    assert life(2)[1:] == [*attempt * 2, attempt[0], ("failed", "triage"), attempt[2]]
    assert "ValueError: cannot read this" in hivespace("why", "j.db", "--entry", 2).out
    assert hivespace("why", "j.db", "--entry", 5, "--json").json["citations"] == [1, 4, 3]


def test_replay_passes_the_same_code_and_names_the_difference_in_other_code(
    hivespace, ran, tmp_path
):
    assert (
        hivespace("replay", "team.py", "--journal", "j.db", "--json").json["digest"]
        == ran["digest"]
    )
    (tmp_path / "new.py").write_text((tmp_path / "team.py").read_text().replace("refunded", "no"))
    done = hivespace("replay", "new.py", "--journal", "j.db", "--json")
    assert (done.status, done.json["turn"], done.json["actor"]) == (1, 3, "clerk")
    assert "refunded" in done.json["recorded"] and '"no"' in done.json["got"]


def test_verify_names_the_first_damaged_record(hivespace, ran):
    assert hivespace("verify", "j.db", "--json").json["digest"] == ran["digest"]
    with contextlib.closing(sqlite3.connect("j.db")) as db, db:
        db.execute("UPDATE records SET body = replace(body, 'refunded', 'rejected')")
    done = hivespace("verify", "j.db", "--json")
    assert (done.status, done.json["record"]) == (1, 6)


def test_fork_and_copy_make_journals_that_go_on(hivespace, ran):
    assert hivespace("copy", "j.db", "copy.db", "--json").json["digest"] == ran["digest"]
    hivespace("fork", "j.db", "fork.db", "--turn", 2)
    assert hivespace("run", "team.py", "-j", "fork.db", "--json").json["digest"] == ran["digest"]


ASKER = """
    from hivespace import Team
    team = Team()
    @team.actor(start=True)
    async def agent(turn):
        answer = await turn.approve("delete everything")
        turn.post(f"{answer.by} said {answer.allowed} {answer.note}")
"""


def test_approve_lists_what_waits_and_answers_it(hivespace, write):
    write("asker.py", ASKER)
    assert hivespace("run", "asker.py", "-j", "j.db", "--json").json["reason"] == "waiting"
    assert "#1 agent asks" in hivespace("approve", "j.db").out
    assert hivespace("approve", "j.db", 1, "--by", "agent").status == 2
    assert hivespace("approve", "j.db", 1, "--deny", "--by", "owner", "--note", "never").status == 0
    assert "owner denies #1" in hivespace("why", "j.db", "--entry", "#1").out
    assert "owner said False never" in hivespace("run", "asker.py", "-j", "j.db").out


@pytest.mark.parametrize("flags", [[], ["-q"]])
def test_run_asks_for_approval_on_a_terminal(hivespace, write, flags):
    need(os.name == "posix", "it needs a pseudo-terminal")
    write("asker.py", ASKER)
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "hivespace", "run", "asker.py", "-j", "j.db", *flags]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        screen = b""
        while b"Allow it?" not in screen:
            screen += os.read(ours, 4096)
        os.write(ours, b"y go ahead\n")
        with contextlib.suppress(OSError):
            while os.read(ours, 4096):
                pass
    os.close(ours)
    assert process.returncode == 0 and b"delete everything" in screen
    assert "operator said True go ahead" in hivespace("board", "j.db").out


def test_post_takes_text_or_a_kinds_json(hivespace, ran):
    posted = hivespace(
        "post", "j.db", '{"text": "x"}', "--kind", "Ticket", "--desk", "billing", "--json"
    ).json
    assert (posted["seq"], posted["kind"], posted["author"]) == (5, "Ticket", "operator")
    for _ in range(2):
        assert "#6" in hivespace("post", "j.db", "once", "--key", "k").out
    assert hivespace("run", "team.py", "-j", "j.db", "--json").json["turns"] == 9


def test_explore_finds_a_bug_and_its_token_reproduces_it(hivespace, write):
    write(
        "race.py",
        """
        from hivespace import Team
        team = Team()
        @team.actor(start=True, copies=2)
        async def booker(turn):
            await turn.sleep(10 * turn.copy)
            if not turn.observe(str):
                await turn.sleep(1)
                turn.post("booked")
        def invariant(view):
            return view.count(str) <= 1
    """,
    )
    found = hivespace("explore", "race.py", "--json", "--journal", "bug.db", "--report", "bug.html")
    assert (found.status, found.json["failure"]["kind"]) == (1, "invariant")
    again = hivespace("explore", "race.py", "--schedule", found.json["failure"]["token"])
    assert found.json["failure"]["story"] in again.out
    assert hivespace("replay", "race.py", "-j", "bug.db").status == 0 and os.path.exists("bug.html")
    assert (
        hivespace("explore", "team.py", "-i", "x", "--faults", "crash=0.3,work-fails").status == 0
    )


@pytest.mark.parametrize(
    "command",
    [
        ["run", "team.py", "-j", "j.db"],
        ["log", "j.db"],
        ["board", "j.db"],
        ["why", "j.db", "--entry", 5],
    ],
)
def test_users_text_cannot_drive_the_terminal(hivespace, ran, command):
    hivespace("post", "j.db", "\x1b[2J\x9b[red]\u202e</script>", "--author", "\x1b]0;title\x07")
    out = hivespace(*command).out + hivespace("log", "j.db").out
    assert "[red]" in out and not set(out) & set("\x1b\x9b\x07\u202e")


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("run missing.py", "there is no file missing.py"),
        ("run team.py:squad", "no Team named 'squad'; it has: team"),
        ("run broken.py", "broken.py, line 1:"),
        ("run wrong.py", "wrong.py, line 2: there is no desk 'x'; the desks are: general"),
        ("run two.py", "several teams (a, b)"),
        ("run j.db", "is not a team"),
        ("run team.py --max-turns -1", "max_turns must be"),
        ("run team.py -j team.py", "team.py is not a hivespace journal"),
        ("log missing.db", "there is no journal at missing.db"),
        ("log j.db --desk suport", "the desks are: general, support, billing"),
        ("log j.db --actor clark", "there is no name 'clark'"),
        ("run other.py -j j.db", "the journal of another team (triage, clerk"),
        ("board j.db --state done", "the states are: blocked, open"),
        ("why j.db --turn 99", "there is no turn 99; the journal has 4"),
        ("why j.db --actor clark", "did you mean 'clerk'?"),
        ("why j.db --entry 0", "there is no entry 0"),
        ("post j.db {bad --kind Ticket", "the value's JSON"),
        ("post j.db hello --desk nowhere", "there is no desk 'nowhere'"),
        ("approve j.db 1", "entry 1 is not waiting for approval"),
        ("explore team.py --faults gremlins", "the faults are: work_fails"),
    ],
)
def test_bad_input_is_one_message_and_exit_2(hivespace, ran, write, command, complaint):
    write("broken.py", "def oops(:\n")
    write("wrong.py", "from hivespace import Team\nTeam().add(print, desk='x')\n")
    write("other.py", "from hivespace import Team\nteam = Team()\nteam.add(print, start=True)\n")
    write("two.py", "from hivespace import Team\na, b = Team(), Team()\n")
    done = hivespace(*command.split())
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert complaint in done.err


@pytest.mark.parametrize("command", ["run", "explore"])
@pytest.mark.parametrize("page", ["nowhere/run.html", "."])
def test_a_report_that_has_no_place_is_refused_before_the_run(hivespace, command, page):
    done = hivespace(command, "team.py", "-i", "x", "--report", page)
    assert (done.status, done.out) == (2, "") and "report cannot be written" in done.err


def test_a_standby_needs_a_journal(hivespace):
    done = hivespace("run", "team.py", "--standby")
    assert done.status == 2 and "so name one" in done.err
