"""The server through the SDK's client, in this process. test_processes.py uses real ones."""

import contextlib
import json

import anyio
import attrs
import pytest
from mcp import Client, MCPError

from hivespace import Team, connect, match, open_hive, read_journal
from hivespace.cli import main
from hivespace_actors.mcp.seat import Seat
from hivespace_actors.mcp.server import build

pytestmark = pytest.mark.anyio


@attrs.frozen
class Task:
    name: str


team = Team(desks=["work", "legal team"], types=[Task])


@team.actor(desk="legal team", claims=match(str).at(desk="legal team"))
async def counsel(turn, question):
    turn.reply(question, f"no to {question.value}")


@team.setup
def tasks(board):
    board.post(Task("wash the car"), desk="work")
    board.post(Task("walk the dog"), desk="work", priority=1)
    board.post(Task("secret errand"), desk="work", audience=["bob"])
    board.post("the secret word is swordfish", desk="work", audience=["bob"])


class Refusal(Exception):
    pass


@pytest.fixture
def journal(tmp_path):
    team.run(journal=tmp_path / "run.db")
    return tmp_path / "run.db"


@contextlib.asynccontextmanager
async def seated(journal, name, **options):
    with connect(journal) as remote:
        async with Client(build(Seat(remote, remote.join(name, desk="work"))), **options) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                if result.is_error:
                    raise Refusal(result.content[0].text)
                return result.structured_content

            call.client = client
            yield call


def seqs(page):
    return [entry["seq"] for entry in page["entries"]]


async def test_the_tools_keep_their_names_and_arguments(journal):
    async with seated(journal, "ada") as ada:
        tools = (await ada.client.list_tools()).tools
    assert {tool.name: " ".join(tool.input_schema["properties"]) for tool in tools} == {
        "observe": "kind where desk level state cites seq since limit offset",
        "search": "query kind desk limit",
        "wait": "kind where desk level state since question timeout",
        "post": "text kind data desk level cites after parent audience priority request",
        "claim": "kind where desk level lease request",
        "renew": "seq fence lease",
        "complete": "seq fence text kind data desk level",
        "release": "seq fence",
        "fail": "seq fence reason",
        "refer": "desk text kind data timeout request",
    }


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_agent_claims_the_best_task_and_completes_it_under_its_own_name(journal, mode):
    async with seated(journal, "ada", mode=mode) as ada:
        assert "You are ada, at the work desk" in ada.client.instructions
        held = await ada("claim", kind="Task")
        assert held["entry"]["data"] == {"name": "walk the dog"}
        await ada("renew", seq=2, fence=held["fence"])
        await ada("complete", seq=2, fence=held["fence"], text="walked")
        (reply,) = (await ada("observe", cites=2))["entries"]
        assert (reply["author"], reply["data"]["text"]) == ("ada", "walked")
        assert seqs(await ada("observe", kind="Task", state="consumed")) == [2]
        assert (await ada("claim", kind="Task", where={"name": "other"}))["entry"] is None


@pytest.mark.parametrize(
    ("options", "is_a_task"), [({}, False), ({"kind": "str"}, True), ({"desk": "general"}, True)]
)
async def test_an_answer_is_a_new_task_only_if_it_is_handed_on(journal, options, is_a_task):
    async with seated(journal, "bob") as bob:
        held = await bob("claim", kind="str")
        await bob("complete", seq=4, fence=held["fence"], text="noted", **options)
        assert bool((await bob("claim", kind="str"))["entry"]) == is_a_task


async def test_a_repeated_request_is_harmless_even_from_a_new_process(journal):
    async def session():
        async with seated(journal, "ada") as ada:
            posted = await ada("post", kind="Task", data={"name": "new"}, request="p")
            held = await ada("claim", kind="Task", request="c")
            done = await ada("complete", seq=held["entry"]["seq"], fence=held["fence"], text="ok")
            other = await ada("claim", kind="Task", request="d")
            await ada("release", seq=other["entry"]["seq"], fence=other["fence"])
            with pytest.raises(Refusal, match="different request"):
                await ada("post", text="else", request="p")
        with read_journal(journal) as history:
            return posted, held["fence"], done, history.board.digest

    assert await session() == await session()


async def test_a_lease_runs_out_with_no_run_going_and_its_holder_is_fenced_off(journal):
    async with seated(journal, "ada") as ada:
        wanted = {"kind": "Task", "where": {"name": "walk the dog"}}
        old = await ada("claim", lease=0.2, **wanted)
        assert seqs(await ada("wait", state="open", **wanted)) == [2]
        new = await ada("claim", **wanted)
        assert new["fence"] > old["fence"]
        for verb in ("renew", "complete", "release"):
            with pytest.raises(Refusal, match="its claim expired"):
                await ada(verb, seq=2, fence=old["fence"])
        async with seated(journal, "bob") as bob:
            with pytest.raises(Refusal, match="held by ada"):
                await bob("complete", seq=2, fence=new["fence"])


async def test_audiences_hold_for_every_way_of_reading(journal):
    async with seated(journal, "ada") as ada, seated(journal, "bob") as bob:
        for call, tasks, words in ((ada, [], []), (bob, [3], [4])):
            secret = {"kind": "Task", "where": {"name": "secret errand"}}
            assert seqs(await call("observe", since=2)) == tasks + words
            assert seqs(await call("wait", since=0, timeout=0, **secret)) == tasks
            assert [h["seq"] for h in (await call("search", query="secret"))["hits"]] == words
            found = await call("search", query="secret", kind="Task")
            assert [hit["seq"] for hit in found["hits"]] == tasks
            assert bool((await call("claim", **secret))["entry"]) == bool(tasks)
            desk = await call.client.read_resource("hive://desks/work")
            assert seqs(json.loads(desk.contents[0].text)) == [1, 2, *tasks, *words]
        for tool, arguments in (("observe", {"seq": 4}), ("post", {"text": "x", "cites": [4]})):
            with pytest.raises(Refusal, match="there is no entry 4"):
                await ada(tool, **arguments)
        with pytest.raises(MCPError, match="there is no entry 4"):
            await ada.client.read_resource("hive://entries/4")


async def test_a_notification_is_an_address_and_only_of_what_may_be_read(journal):
    async with seated(journal, "ada") as ada, seated(journal, "bob") as bob:
        desks = ["hive://desks/work", "hive://desks/legal%20team"]
        async with ada.client.listen(resource_subscriptions=desks) as changes:
            await bob("post", text="private", audience=[])
            await bob("post", text="public", desk="legal team")
            with anyio.fail_after(30):
                change = await anext(aiter(changes))
        assert vars(change) == {"uri": desks[1]}
        assert "public" in (await ada.client.read_resource(change.uri)).contents[0].text


async def test_a_wait_ends_with_a_post_and_blocks_no_other_call(journal):
    async with seated(journal, "ada") as ada, anyio.create_task_group() as tasks:
        assert seqs(await ada("wait", timeout=0.05)) == []

        async def post():
            await anyio.sleep(0.1)
            await ada("post", text="hello")

        tasks.start_soon(post)
        assert seqs(await ada("wait", kind="str", since=4)) == [5]


async def test_a_referral_is_answered_once_the_team_runs(journal):
    async with seated(journal, "ada") as ada:
        asked = await ada("refer", desk="legal team", text="this", timeout=0)
        assert asked["pending"]
        async with open_hive(team, journal) as hive, anyio.create_task_group() as tasks:
            tasks.start_soon(lambda: hive.run(stay=["idle", "waiting"]))
            late = await ada("wait", question=asked["question"])
            now = await ada("refer", desk="legal team", text="that")
            nobody = await ada("refer", desk="legal team", kind="Task", data={"name": "x"})
            with pytest.raises(Refusal, match="Task"):  # the running team knows the class
                await ada("post", kind="Task", data={"title": "x"})
            tasks.cancel_scope.cancel()
    assert [late["answer"]["data"], now["answer"]["data"]] == ["no to this", "no to that"]
    assert nobody["refused"] == "no_answerer"


async def test_pages_go_back_from_the_newest_or_on_from_since(journal):
    async with seated(journal, "bob") as bob:
        newest, first = await bob("observe", limit=2), await bob("observe", since=0, limit=2)
        assert (seqs(newest), newest["more"], seqs(first)) == ([3, 4], True, [1, 2])
        assert not (await bob("observe", since=2, limit=2))["more"]


async def test_a_mistake_is_explained_and_changes_nothing(journal):
    mistakes = [
        ("post", {}, "give either"),
        ("post", {"text": "a", "kind": "Task"}, "give either"),
        ("post", {"text": "a", "desk": "wrok"}, "the desks are"),
        ("post", {"kind": "hivespace.Approval", "data": {"allowed": True}}, "Approval"),
        ("post", {"text": "a", "audiance": ["bob"]}, "post takes no 'audiance'"),
        ("complete", {"seq": 1, "fence": 1, "author": "operator"}, "takes no 'author'"),
        ("observe", {"where": {"a": 1}}, "give `kind` too"),
        ("observe", {"limit": 0}, "limit"),
        ("search", {"query": "/(/"}, "expression"),
        ("search", {"query": "a", "desk": "wrok"}, "the desks are"),
        ("claim", {"kind": "Task", "desk": "legal team"}, "cannot claim at"),
        ("claim", {"kind": "Task", "where": {"name": ["a"]}}, "only strings"),
        ("complete", {"seq": 1, "fence": 1}, "nobody holds"),
        ("refer", {"desk": "wrok", "text": "a"}, "unknown_desk"),
        ("wait", {"question": 1}, "not a question"),
    ]
    async with seated(journal, "ada") as ada:
        before = await ada("observe")
        for tool, arguments, message in mistakes:
            with pytest.raises(Refusal, match=message):
                await ada(tool, **arguments)
        assert await ada("observe") == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--name", "counsel"], "one of the team's actors"),
        (["--name", "ada", "--desk", "wrok"], "there is no desk 'wrok'"),
    ],
)
def test_the_command_refuses_a_seat_that_cannot_be_had(journal, capsys, options, message):
    with pytest.raises(SystemExit) as exit:
        main(["mcp", str(journal), *options])
    out, err = capsys.readouterr()
    assert (exit.value.code, out) == (2, "") and message in err


async def test_an_agent_can_fail_a_task_with_a_reason_and_its_dependants_do_not_start(journal):
    async with seated(journal, "ada") as ada:
        held = await ada("claim", kind="Task")
        claim = {"seq": held["entry"]["seq"], "fence": held["fence"]}
        later = await ada("post", text="dry the dog", after=[claim["seq"]])
        with pytest.raises(Refusal):
            await ada("fail", seq=claim["seq"], fence=claim["fence"] + 1, reason="not mine")
        for _ in range(2):  # a repeat is harmless
            assert await ada("fail", **claim, reason="there is no dog") == {"failed": claim["seq"]}
    with read_journal(journal) as history:
        first, second = map(history.board.status, (claim["seq"], later["seq"]))
    assert (first.state, second.state) == ("failed", "failed") and "there is no dog" in first.reason
