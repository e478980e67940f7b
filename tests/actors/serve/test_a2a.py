"""The team as the official A2A client finds it."""

import anyio
import pytest
from a2a.helpers import new_data_part
from a2a.types import a2a_pb2 as a2a
from a2a.utils import errors
from fastapi import FastAPI
from google.protobuf.json_format import MessageToDict

from hivespace import Team, emit
from hivespace_actors.serve import TeamApp
from hivespace_policies.conversation import Conversation
from tests.actors.serve.serving import (
    COMPLETED,
    FAILED,
    HTTP,
    WAITING,
    WORKING,
    Seen,
    Served,
    give_tokens,
    listening,
    message,
    serving,
    wait_for,
)

pytestmark = pytest.mark.anyio


async def send(client, *parts, **options):
    return await Seen(client.send_message(message(*parts, **options))).to_the_end()


def test_the_card_is_made_from_the_team(served):
    card = served.request(None, "GET", "/.well-known/agent-card.json").json()
    skills = {skill["id"]: skill["description"] for skill in card["skills"]}
    assert "clerk" in skills["general"] and "till" in skills["back"]
    assert {one["url"] for one in card["supportedInterfaces"]} == {f"{served.url}/a2a"}
    assert card["capabilities"]["streaming"] and card["securityRequirements"]


async def test_text_comes_as_it_is_written_and_the_answer_replaces_it(served, team):
    async with served.caller("acme") as client:
        seen = Seen(client.send_message(message("speak a b é")))
        await seen.until(lambda: seen.text == "abé")
        late = Seen(client.subscribe(a2a.SubscribeToTaskRequest(id=seen.task.id)))
        await late.until(lambda: late.text == "abé")
        team.gate.set()
        for one in (seen, late):
            await one.to_the_end()
            assert (one.states, one.text) == ([WORKING, COMPLETED], "said speak a b é")
        task = await client.get_task(a2a.GetTaskRequest(id=seen.task.id))
        assert task.history[0].parts[0].text == "speak a b é"
        assert task.artifacts[0].parts[0].text == seen.text
        with pytest.raises(errors.UnsupportedOperationError):
            await anext(client.subscribe(a2a.SubscribeToTaskRequest(id=task.id)))


async def test_the_text_of_work_that_fails_is_taken_back(tmp_path):
    team, go = Team(), []

    async def stumble():
        emit("half an ans")
        while not go:
            await anyio.sleep(0.01)
        raise RuntimeError

    @team.actor(claims=str, max_attempts=1)
    async def talker(turn, entry):
        await turn.work(stumble)

    with serving(team, tmp_path) as served:
        async with served.caller("acme") as client:
            seen = Seen(client.send_message(message("hello")))
            await seen.until(lambda: seen.text == "half an ans")
            go.append(True)
            await seen.to_the_end()
    assert (seen.states[-1], seen.text) == (FAILED, "")


async def test_a_wait_for_a_person_is_a_state_and_the_stream_stays_open(served):
    async with served.caller("acme") as client:
        seen = await Seen(client.send_message(message("refund 17", context="c"))).waits()
        (waiting,) = served.state()["approvals"]
        assert (waiting["hive"], waiting["action"]) == ("acme/c", "refund 17")
        assert "17" not in seen.status.message.parts[0].text  # the action is the operator's to see
        served.act("helper", "acme/c", verb="deny", entry=waiting["entry"], note="worn")
        await seen.to_the_end()
    assert (seen.states[-1], seen.text) == (COMPLETED, "False by helper: worn")


async def test_a_plain_send_returns_at_the_answer_or_at_a_wait_or_at_once(served):
    async with served.caller("acme", streaming=False) as client:
        assert (await send(client, "hello")).text == "said hello"
        assert (await send(client, "refund 1")).states == [WAITING]
        assert (await send(client, "speak", return_immediately=True)).states == [WORKING]
        assert not (await send(client, "hello", history_length=0)).task.history


async def test_cancelling_ends_a_task_and_its_request_for_approval(served):
    async with served.caller("acme") as client:
        seen = await Seen(client.send_message(message("refund 17", context="c"))).waits()
        for _ in range(2):
            task = await client.cancel_task(a2a.CancelTaskRequest(id=seen.task.id))
            assert task.status.state == a2a.TASK_STATE_CANCELED
        assert (await seen.to_the_end()).states[-1] == a2a.TASK_STATE_CANCELED
        assert served.state()["approvals"] == []
        done = await send(client, "hello", context="c")
        with pytest.raises(errors.TaskNotCancelableError):
            await client.cancel_task(a2a.CancelTaskRequest(id=done.task.id))


async def test_a_caller_that_hangs_up_leaves_its_task_at_work(served, team):
    async with served.caller("acme") as client:
        events = client.send_message(message("speak a"))
        task = (await anext(events)).task
        await events.aclose()
    team.gate.set()
    state = lambda: served.rpc("acme", "GetTask", id=task.id)["result"]["status"]["state"]  # noqa: E731
    wait_for(lambda: state() == "TASK_STATE_COMPLETED")


async def test_a_failure_keeps_its_cause_from_the_caller_and_a_person_can_retry_it(served, team):
    async with served.caller("acme") as client:
        seen = await send(client, "break it", context="c")
        assert seen.states[-1] == FAILED and "/srv" not in str(seen.status)
        team.broken = False
        served.act("owner", "acme/c", verb="retry", entry=int(seen.task.id.split(":")[1]))
        wait_for(lambda: "artifacts" in served.rpc("acme", "GetTask", id=seen.task.id)["result"])


async def test_artifacts_are_artifacts_and_private_entries_stay_private(served):
    async with served.caller("acme") as client:
        seen = await send(client, "write final")
        task = await client.get_task(a2a.GetTaskRequest(id=seen.task.id))
    texts = {one.name: one.parts[0].text for one in task.artifacts}
    assert texts == {"notes": "final", "answer": "said write final"}
    assert seen.artifacts.keys() == {"artifact:notes", "answer"} and "staff" not in str(task)


@pytest.mark.parametrize("context", ["", "c"])
async def test_a_message_that_is_sent_again_is_the_same_task(served, context):
    async with served.caller("acme") as client:
        first, again = [await send(client, "hello", id="m", context=context) for _ in range(2)]
        assert first.task.id == again.task.id and again.text == "said hello"
        assert again.states == [WORKING, COMPLETED]
        with served.history(f"acme/{first.task.context_id}") as history:
            assert history.board.count(str) == 1
        with pytest.raises(errors.InvalidParamsError, match="another message"):
            await send(client, "bye", id="m", context=first.task.context_id)


async def test_a_caller_sees_only_its_own_contexts(served):
    async with served.caller("acme") as acme, served.caller("rival") as rival:
        task = (await Seen(acme.send_message(message("refund 1", context="c"))).waits()).task
        seq = task.id.split(":")[1]
        for id in (task.id, f"../acme/c:{seq}", f"acme/c:{seq}", "c:0", "c", "c:" + "9" * 99):
            with pytest.raises(errors.TaskNotFoundError):
                await rival.get_task(a2a.GetTaskRequest(id=id))
            with pytest.raises(errors.TaskNotFoundError):
                await rival.cancel_task(a2a.CancelTaskRequest(id=id))
            with pytest.raises(errors.TaskNotFoundError):
                await anext(rival.subscribe(a2a.SubscribeToTaskRequest(id=id)))
        assert not (await rival.list_tasks(a2a.ListTasksRequest())).tasks
        await send(rival, "hello", context="c")
        with pytest.raises(errors.TaskNotFoundError):  # its own hive, but the team's entry
            await acme.cancel_task(a2a.CancelTaskRequest(id=f"c:{int(seq) + 1}"))
    hives = {hive["name"]: hive["state"] for hive in served.state()["hives"]}
    assert hives.keys() == {"acme/c", "rival/c"} and hives["acme/c"] == "waiting"


async def test_tasks_are_listed_newest_first_in_pages(served):
    ids = []
    for text, context in [("a", "c"), ("b", "cc"), ("refund 1", "c"), ("d", "d")]:
        ids.insert(0, served.ask("acme", text, context)["id"])
        await anyio.sleep(0.002)
    async with served.caller("acme") as client:

        async def listed(**filters):
            page = await client.list_tasks(a2a.ListTasksRequest(**filters))
            return [task.id for task in page.tasks], page.next_page_token, page.total_size

        first, token, total = await listed(page_size=3)
        assert (first, total) == (ids[:3], 4)
        assert await listed(page_size=3, page_token=token) == (ids[3:], "", 4)
        assert (await listed(context_id="c"))[0] == [ids[1], ids[3]]
        assert (await listed(status=WAITING))[0] == [ids[1]]
        await client.cancel_task(a2a.CancelTaskRequest(id=ids[1]))
        assert (await listed(status=WAITING))[0] == []


async def test_data_is_a_value_only_of_a_kind_that_the_server_accepts(team, tmp_path):
    order = new_data_part({"item": "tea", "count": 2})
    with serving(team, tmp_path, accepts=["Order"], desk="back") as served:
        async with served.caller("acme") as client:
            (receipt,) = (await send(client, order)).artifacts["answer"]
            assert (MessageToDict(receipt.data), receipt.metadata["kind"]) == (
                {"total": 6},
                "Receipt",
            )
            assert (await send(client, "hello")).states[-1] == a2a.TASK_STATE_REJECTED
            with pytest.raises(errors.InvalidParamsError, match="count"):
                await send(client, new_data_part({"item": "tea"}))
            order.metadata["kind"] = "Receipt"
            with pytest.raises(errors.InvalidParamsError, match="Order"):
                await send(client, order)


async def test_other_parts_are_text_or_are_refused_with_the_reason(served):
    file = a2a.Part(raw="\ufeffné".encode(), media_type="text/plain; charset=utf-8")
    async with served.caller("acme") as client:
        seen = await send(client, "see", file, new_data_part({"n": 1}))
        assert seen.text == 'said see\n\nné\n\n{"n": 1}'
        for part in (a2a.Part(url=served.url), a2a.Part(raw=b"\x89", media_type="image/png")):
            with pytest.raises(errors.ContentTypeNotSupportedError):
                await send(client, part)
        with pytest.raises(errors.InvalidParamsError, match="empty"):
            await send(client, " ")
        with pytest.raises(errors.InvalidParamsError, match="128"):
            await send(client, "hello", context="c" * 129)
        with pytest.raises(errors.UnsupportedOperationError, match="contextId"):
            await send(client, "more", task=seen.task.id)
    assert len(served.state()["hives"]) == 1


def test_a_client_of_version_0_3_is_answered_in_its_own_words(served):
    said = {"messageId": "m", "role": "user", "parts": [{"kind": "text", "text": "hello"}]}
    body = {"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": {"message": said}}
    task = served.request("acme", "POST", "/a2a", {"A2A-Version": ""}, json=body).json()["result"]
    assert task["status"]["state"] == "completed"
    assert task["artifacts"][0]["parts"] == [{"kind": "text", "text": "said hello"}]
    body |= {"method": "message/stream"}
    events = served.request("acme", "POST", "/a2a", {"A2A-Version": ""}, json=body).text
    assert '"final":true' in events.split("data: ")[-1]


async def test_a_context_is_one_conversation(tmp_path):
    team = Team()
    talk = Conversation(team)

    async def counter(turn, summons):
        talk.say(turn, f"that makes {turn.count(str)}")

    talk.add(counter)
    with serving(team, tmp_path) as served:
        async with served.caller("acme") as client:
            first = await send(client, "one")
            second = await send(client, "two", context=first.task.context_id)
            other = await send(client, "one")
            still = await client.get_task(a2a.GetTaskRequest(id=first.task.id))
    assert [one.text[-1] for one in (first, second, other)] == ["1", "2", "1"]
    assert still.artifacts[0].parts[0].text == first.text


async def test_it_can_be_mounted_in_another_app(team, tmp_path):
    tokens = give_tokens(tmp_path / "tokens")
    mounted = TeamApp(team, tmp_path / "hives", token_file=tmp_path / "tokens")
    app = FastAPI(lifespan=mounted.lifespan)
    app.mount("/shop", mounted)

    @app.get("/count")
    async def count():
        return len(await mounted.hives.list())

    with listening(app) as url:
        served = Served(f"{url}/shop", mounted, tokens)
        async with served.caller("acme") as client:
            assert (await send(client, "hello")).text == "said hello"
        async with served.agent("ada") as agent:
            assert not (await agent.call_tool("observe", {})).is_error
        assert served.request(None, "GET", "/").headers["location"] == "/shop/console/"
        signed = served.request("owner", "POST", "/console/session", json={})
        assert "Path=/shop/console/" in signed.headers["set-cookie"]
        assert HTTP.get(f"{url}/count").json() == 2
    forgetful = FastAPI()
    forgetful.mount("/shop", mounted)
    with listening(forgetful) as url:
        assert "lifespan" in HTTP.get(f"{url}/shop/console/").json()["error"]
