"""How a hive stands, and the commands that show it."""

import contextvars
import os
import pty
import subprocess
import sys

import anyio
import pytest

from hivespace import Raw, Team, Wait, connect, open_hive, open_hives, read_journal
from hivespace_actors.chat import Chat, ModelCall, ToolCall
from hivespace_policies.approval import ApprovalRequest
from tests.cli.conftest import hivespace  # noqa: F401 - a fixture
from tests.hives.teams import Gates, desk, next_of, until
from tests.journal.server import eventually

STAYING = """
import sys
from tests.hives.teams import desk
desk().run("hello", journal=sys.argv[1], stay=["idle"])
"""
SPEAKING = """
import os, time
from hivespace import Team, emit

def model():
    emit("first \\x1b[2Jwords")
    while not os.path.exists("seen"):
        time.sleep(0.02)

team = Team()

@team.actor(claims=str)
async def sam(turn, entry):
    await turn.work(model)
"""


@pytest.fixture(params=["file", "database"])
def journal(request, tmp_path):
    return tmp_path / "a.db" if request.param == "file" else request.getfixturevalue("database")


def state(journal):
    with read_journal(journal) as history:
        return history.state


@pytest.mark.anyio
async def test_a_hive_goes_through_each_state(journal):
    gates = Gates()
    async with open_hive(desk(gates), journal) as hive:
        await hive.ask("hello")
        assert (state(journal).name, state(journal).attended) == ("at rest", True)
        async with hive.ask_stream("refund") as updates:
            action = (await next_of(updates, "approval")).entry
        now = state(journal)
        assert (now.name, now.approvals, now.waiting_for) == (
            "waiting",
            (action.seq,),
            ("anybody",),
        )
        await hive.post("slow")
        await until(lambda: "slow" in gates.begun)
        assert str(state(journal)) == "working: work under way for clerk"
    assert (state(journal).name, state(journal).attended) == ("stopped", False)


def test_a_killed_service_is_told_from_one_at_rest(journal):
    def at_rest():
        assert process.poll() is None
        try:
            with read_journal(journal) as history:
                return history.board.size == 2 and history.state.name == "at rest"
        except Exception:  # it has yet to make its journal
            return False

    with subprocess.Popen([sys.executable, "-c", STAYING, journal]) as process:
        try:
            eventually(at_rest, "the service to rest")
        finally:
            process.kill()
    eventually(lambda: state(journal).name == "dead", "its connections to go")
    with connect(journal) as remote:
        remote.post("anybody?")
        assert (
            str(remote.state) == "stopped: it was left with requests that the team has yet to see"
        )


@pytest.mark.anyio
async def test_a_bid_that_a_policy_will_not_grant_is_not_work(tmp_path):
    class Never:
        def decide(self, view, bids, state):
            return Wait()

    team = desk()
    team.policy("general", Never())
    async with open_hive(team, tmp_path / "a.db") as hive, anyio.create_task_group() as tasks:
        tasks.start_soon(lambda: hive.run(stay=["idle", "stuck"]))
        await hive.post("hello")
        await until(lambda: state(tmp_path / "a.db").detail.startswith("stuck"))
        tasks.cancel_scope.cancel()


@pytest.mark.anyio
async def test_no_callers_context_reaches_a_hives_work(folder):
    team, secret = Team(), contextvars.ContextVar("secret", default="none")

    @team.actor(claims=str)
    async def clerk(turn, question):
        turn.reply(question, (secret.get(), await turn.work(lambda: secret.get())))

    secret.set("the service's")
    async with open_hives(team, folder) as hives:
        secret.set("a caller's")
        assert (await hives.ask("a", "hello")).value == ("the service's",) * 2


def test_the_commands_list_hives_take_one_by_name_and_delete_it(hivespace, place):  # noqa: F811
    async def serve():
        async with open_hives(desk(), place) as hives:
            await hives.ask("user/1\x1b[2J", "hello")
            async with hives.ask_stream("user/2", "refund") as updates:
                await next_of(updates, "approval")

    anyio.run(serve)
    listed = hivespace("hives", place).out
    assert "waiting" in listed and "at rest" in listed and "\x1b" not in listed
    (resting,) = hivespace("hives", place, "--state", "at-rest", "--json").json["hives"]
    assert resting["name"] == "user/1\x1b[2J"
    assert hivespace("hives", place, "--approvals").out.startswith("user/2  #2 clerk asks:")
    one = f"{place}?hive=user/2"
    assert hivespace("why", one).out == "now waiting: for a person to approve entry 2\n"
    assert hivespace("approve", one, 2).out == "allowed #2\n"
    assert hivespace("why", one, "--json").json["state"]["name"] == "stopped"
    assert hivespace("log", f"{place}?hive=user/3").status == 2
    assert hivespace("delete", place, "user/2").status == 0
    assert hivespace("delete", place, "user/2").status == 1
    assert len(hivespace("hives", place, "--json").json["hives"]) == 1


def test_run_shows_emitted_text_on_a_terminal_before_the_work_ends(tmp_path):
    (tmp_path / "team.py").write_text(SPEAKING)
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "hivespace", "run", "team.py", "-i", "hi", "--max-time", "60"]
    settings = {"cwd": tmp_path, "env": os.environ | {"TERM": "xterm"}, "stdin": subprocess.DEVNULL}
    with subprocess.Popen(command, stdout=terminal, **settings) as process:
        os.close(terminal)
        shown = b""
        try:
            while b"words" not in shown:
                shown += os.read(screen, 4096)
        finally:
            (tmp_path / "seen").touch()
    os.close(screen)
    assert b"sam: first" in shown and b"\x1b[2J" not in shown and process.returncode == 0


def test_why_drops_an_outcome_that_a_post_has_overtaken(hivespace, tmp_path):  # noqa: F811
    path = tmp_path / "one.db"
    desk().run("hello", journal=path)
    assert "idle" in hivespace("why", path).out
    hivespace("post", path, "again")
    assert hivespace("why", path).out.startswith("now stopped: it was left with requests")


def test_a_hive_that_backs_off_is_waiting_and_says_why(tmp_path):
    team = Team()

    @team.actor(claims=str, copies=2)
    async def caller(turn, task):
        await turn.back_off(600, reason="the model answered 503")

    team.run("a", "b", journal=tmp_path / "j.db", until=lambda view: view.turns == 2)
    assert str(state(tmp_path / "j.db")) == "waiting: to try again: the model answered 503"


@pytest.mark.anyio
async def test_an_action_is_listed_alike_whether_its_hive_is_open_or_closed(tmp_path):
    async def listed(**options):
        team = Team(**options)
        team.add(Chat(Asking(), tools=[refund]), name="agent", claims=str)
        async with open_hives(team, tmp_path / str(len(options))) as hives:
            async with hives.ask_stream("ann", "Refund it.") as updates:
                await next_of(updates, "approval")
            ((_, while_open),) = await hives.approvals()
        async with open_hives(team, tmp_path / str(len(options))) as hives:
            ((_, while_closed),) = await hives.approvals()
        return {type(entry.value.action) for entry in (while_open, while_closed)}

    assert (await listed(), await listed(types=[ApprovalRequest])) == ({Raw}, {ApprovalRequest})


class Asking:
    async def complete(self, request):
        return ModelCall("test", "test", "", "tool_calls", (ToolCall("1", "refund", "{}"),))


def refund() -> str:
    """Pays it back."""
    return "paid"


def test_a_parked_activation_is_named_before_its_approval(tmp_path):
    def team_that_proposes(action):
        team = Team()

        @team.actor(start=True)
        async def clerk(turn):
            await turn.approve(action)

        return team

    team_that_proposes("pay 1").run(journal=tmp_path / "j.db")
    team_that_proposes("pay 2").run(journal=tmp_path / "j.db", on_change="continue")
    assert state(tmp_path / "j.db").detail == (
        "for code that fits 1 parked activation, and for a person to approve entry 1"
    )


@pytest.mark.anyio
async def test_a_service_that_waits_tells_of_all_that_needs_a_person(tmp_path):
    team, path = Team(), tmp_path / "a.db"
    team.add(lambda turn, task: turn.fail(task, "no"), name="clerk", claims=str)
    team.add(lambda turn, task: None, name="mailer", claims=("mail",))
    team.add(lambda turn, task: 1 / 0, name="eye", observes=("mail",), max_attempts=1)
    team.add(lambda turn: None, name="nightly", every=86_400)

    @team.actor(claims=("refund",))
    async def payer(turn, task):
        await turn.approve("pay")

    async def comes_to(detail):
        await until(lambda: str(state(path)) == detail)

    async with open_hive(team, path) as hive, anyio.create_task_group() as tasks:
        tasks.start_soon(lambda: hive.run(stay=["idle", "waiting"]))
        await hive.post("task")
        await comes_to(
            "at rest: nothing is to be done until a timer is due; 1 entry failed for good"
        )
        await hive.post(("refund",))
        await until(hive.approvals)
        await hive.pause("mailer")
        await hive.post(("mail",))
        await comes_to(
            "waiting: for a person to approve entry 3, and for somebody to unpause mailer; "
            "1 entry failed for good; 1 activation given up"
        )
        tasks.cancel_scope.cancel()
