"""Many hives in one process, in a folder and in a database."""

import shutil
from pathlib import Path

import anyio
import pytest
from anyio import to_thread

from hivespace import (
    BadInput,
    JournalError,
    JournalLocked,
    NoSuchHive,
    Refused,
    Team,
    connect,
    delete_hive,
    emit,
    list_approvals,
    list_hives,
    open_hives,
    read_journal,
    replay,
)
from tests.hives.teams import BOTH_LOOPS, Gates, Reminder, desk, next_of, until
from tests.hives.test_ask import room

pytestmark = pytest.mark.anyio
MARKER = "4111-zebra-1111"


def everything_in(place):
    """All the bytes of a folder's files and names, or of a database's rows."""
    if not place.startswith("postgresql://"):
        paths = list(Path(place).rglob("*"))
        return b"".join(bytes(p) + (p.read_bytes() if p.is_file() else b"") for p in paths)
    import psycopg

    with psycopg.connect(place) as db:
        tables = db.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'hivespace'")
        rows = [db.execute(f"SELECT * FROM hivespace.{t}").fetchall() for (t,) in tables.fetchall()]
    return repr(rows).encode()


async def all_closed(hives):
    async def closed():
        return not hives._host.slots and not any(h.state.attended for h in await hives.list())

    await until(closed)


def reminded(history):
    return any(entry.value == ("reminded",) for entry in history.board.observe(tuple))


@pytest.mark.parametrize("anyio_backend", BOTH_LOOPS)
async def test_hives_are_opened_on_demand_and_share_nothing(place):
    async def converse(name):
        for number in range(2):
            answer = await hives.ask(name, f"{name} {number}")
            assert answer.value[1] == f"You said {name} {number}"

    names = [f"user/{number}" for number in range(8)]
    async with open_hives(desk(), place, max_open=2) as hives:
        async with anyio.create_task_group() as tasks:
            for name in names:
                tasks.start_soon(converse, name)
        await until(lambda: len(hives._host.slots) <= 2)
        for name in names:
            said = await hives.read(name, lambda history: history.board.observe(str))
            assert [entry.value for entry in said] == [f"{name} 0", f"{name} 1"]
        assert [hive.name for hive in await hives.list(after="user/2", limit=2)] == names[3:5]
        journal = hives.journal(names[0])
    assert {(hive.state.name, hive.state.attended) for hive in list_hives(place)} == {
        ("at rest", False)
    }
    with read_journal(journal) as history:
        assert replay(desk(), journal) == history.board.digest


async def test_any_text_is_a_name_and_never_a_path(place, tmp_path):
    names = [
        "../../up",
        "/etc/x",
        "A",
        "a",
        "nul\0\1",
        "é" * 200,
        "\ud800",
        "a?hive=b&c%41 #",
        "..",
    ]
    async with open_hives(desk(), place) as hives:
        for number, name in enumerate(names):
            assert (await hives.ask(name, str(number))).seq == 2
            with read_journal(hives.journal(name)) as history:
                assert history.board.entry(1).value == str(number)
        assert sorted(hive.name for hive in await hives.list()) == sorted(names)
        assert [hive.name for hive in await hives.list(prefix="..")] == ["..", "../../up"]
        for name in ("", "x" * 201, 17):
            with pytest.raises(BadInput, match="a hive's name"):
                await hives.ask(name, "hello")
        for missing in (hives.approve("nobody", 1), hives.read("nobody", repr)):
            with pytest.raises(NoSuchHive):
                await missing
    assert [path.name for path in tmp_path.iterdir()] in ([], ["hives"])


async def test_a_closed_hive_is_woken_for_its_timer_and_its_inbox(place):
    async with open_hives(desk(), place, close_after=0) as hives:
        await hives.ask("a", "remind 0.5")
        await hives.create("b")
        await until(lambda: hives.read("a", reminded))
        await all_closed(hives)

        def from_outside():
            with connect(hives.journal("b")) as remote:
                return remote.ask("knock", timeout=60).value

        assert await to_thread.run_sync(from_outside) == ("answer", "You said knock")


@pytest.mark.parametrize("cards", ["kept", "lost", "garbled"])
async def test_work_timers_and_approvals_outlast_the_process_and_its_cards(folder, cards):
    async with open_hives(desk(), folder) as hives:
        await hives.ask("timer", "remind 0.3")
        async with hives.ask_stream("work", "slow") as updates:
            await next_of(updates, "text")
        async with hives.ask_stream("refund", "refund") as updates:
            action = (await next_of(updates, "approval")).entry
    if cards == "lost":
        shutil.rmtree(Path(folder, ".hives"))
    for card in Path(folder, ".hives", "cards").iterdir() if cards == "garbled" else ():
        card.write_bytes(card.read_bytes()[:20])
    states = {hive.name: hive.state.name for hive in list_hives(folder)}
    assert states == {"refund": "waiting", "timer": "at rest", "work": "stopped"}
    assert [(name, entry.seq) for name, entry in list_approvals(folder)] == [("refund", action.seq)]
    gates = Gates()
    gates["slow"].set()
    async with open_hives(desk(gates), folder) as hives:
        await until(lambda: hives.read("work", lambda history: history.progress(1).answer))
        await until(lambda: hives.read("timer", reminded))
        await hives.approve("refund", action)
        async with hives.follow("refund", 1) as updates:
            assert (await next_of(updates, "answer")).entry.value[1] == "You said refund"


@pytest.mark.parametrize("by", ["itself", "another"])
async def test_deleting_a_running_hive_leaves_nothing_of_it(place, by):
    name = f"user/{MARKER}"
    async with open_hives(desk(), place, close_after=0) as hives:
        await hives.ask("other", "stays")
        await hives.ask(name, f"card {MARKER}")
        await all_closed(hives)
        async with hives.ask_stream(name, f"slow {MARKER}") as updates:
            await next_of(updates, "text")
            assert MARKER.encode() in everything_in(place)
            if by == "itself":
                assert await hives.delete(name)
            else:
                assert await to_thread.run_sync(delete_hive, place, name)
            assert MARKER.encode() not in everything_in(place)
            with pytest.raises(NoSuchHive):
                await next_of(updates, "answer")
        await all_closed(hives)
        assert MARKER.encode() not in everything_in(place)
        assert not await hives.delete(name)
        assert [hive.name for hive in await hives.list()] == ["other"]
        assert (await hives.ask(name, "anew")).seq == 2


async def test_a_waiting_caller_learns_of_a_deletion_from_outside(place):
    async with open_hives(desk(), place) as hives, hives.ask_stream("a", "refund") as updates:
        await next_of(updates, "approval")
        assert await to_thread.run_sync(delete_hive, place, "a")
        with pytest.raises(NoSuchHive):
            await next_of(updates, "answer")


async def test_only_finished_hives_are_deleted_with_age(place):
    async def names():
        return [hive.name for hive in await hives.list()] == ["timer", "waits"]

    async with open_hives(desk(), place, close_after=0, delete_after=0.2) as hives:
        await hives.post("waits", "refund")
        await hives.ask("timer", "remind 3600")
        await hives.ask("done", "hello")
        await until(names)


async def test_a_hive_that_is_damaged_or_over_budget_harms_no_other(folder):
    async with open_hives(desk(), folder) as hives:
        await hives.ask("damaged", "hello")
    (file,) = Path(folder).glob("*.db")
    file.write_bytes(file.read_bytes().replace(b"hello", b"jello"))
    async with open_hives(desk(), folder, max_total_turns=4, close_after=0) as hives:
        with pytest.raises(JournalError, match="does not match its hash"):
            await hives.ask("damaged", "hello")
        for _ in range(2):
            await hives.ask("spender", "hello")
            await all_closed(hives)
        with pytest.raises(Refused, match="budget: max_total_turns=4"):
            await hives.ask("spender", "hello")
        await hives.ask("fine", "hello")
        assert [hive.name for hive in await hives.list(state="stopped")] == ["damaged", "spender"]


async def test_a_busy_hive_leaves_places_for_the_work_of_others(folder):
    gates = Gates()
    async with open_hives(desk(gates), folder, max_work=4) as hives:
        for name in ("busy", "busier"):
            for number in range(6):
                await hives.post(name, f"slow {name} {number}")
            if name == "busy":
                assert (await hives.ask("quiet", "hello", timeout=60)).seq == 2
        await until(lambda: len(gates.begun) == 5)
        async with hives.ask_stream("quiet", "again") as updates:
            await anyio.sleep(0.05)
            assert len(gates.begun) == 5
            gates["slow busy 0"].set()
            await next_of(updates, "answer")


async def test_cancelling_a_question_stops_what_was_handed_on(place):
    team, stopped = Team(), anyio.Event()

    async def for_ever():
        emit("working")
        try:
            await anyio.sleep_forever()
        finally:
            stopped.set()

    @team.actor(claims=str)
    async def front(turn, question):
        turn.post(Reminder("for the back office"))

    @team.actor(claims=Reminder)
    async def back(turn, entry):
        await turn.work(for_ever)

    async with open_hives(team, place) as hives, hives.ask_stream("a", "go") as updates:
        await next_of(updates, "text")
        assert await hives.cancel("a", 1)
        with pytest.raises(Refused, match="cancelled"):
            await next_of(updates, "answer")
        await stopped.wait()
        assert not await hives.cancel("a", 1)


async def test_every_operation_is_reachable_by_name(place):
    async with open_hives(desk(), place, close_after=0) as hives:
        await hives.create("a")
        assert await hives.pause("a", "clerk")
        entry = await hives.post("a", "fail")
        assert await hives.prioritize("a", entry, 5)
        (info,) = await hives.list()
        assert (info.state.name, info.state.waiting_for) == ("waiting", ("clerk",))
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(hives.changed, "a", info.position)
            assert await hives.unpause("a", "clerk")
        await until(lambda: hives.read("a", lambda history: history.progress(entry).refusal))
        await hives.retire("a", "clerk")
        assert await hives.retry("a", entry) == [entry.seq]
        assert not await hives.restart("a", 1)
        async with hives.connect("a") as remote:
            member = await to_thread.run_sync(remote.join, "outsider")
            lease = await to_thread.run_sync(member.claim, str)
            await to_thread.run_sync(member.complete, lease, ("done",))
        async with hives.follow("a", entry) as updates:
            assert (await next_of(updates, "answer")).entry.author == "outsider"


async def test_a_conversation_goes_on_after_its_hive_was_closed(place):
    async with open_hives(room(), place, close_after=0) as hives:
        assert (await hives.ask("a", "my bill", key="k")).value.text == "paid"
        await all_closed(hives)
        assert (await hives.ask("a", "thanks")).value.text == "front: thanks"
        assert (await hives.ask("a", "my bill", key="k")).value.text == "paid"
        assert not await hives.cancel("a", 1)


async def test_mistakes_are_refused_at_once(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("hivespace.journal.folder._PATIENCE", 0)
    (tmp_path / "file").touch()
    for place, options, error, complaint in [
        (tmp_path / "file", {}, JournalError, "is a file"),
        (folder, {"max_opne": 1}, BadInput, "no option 'max_opne'"),
        (folder, {"max_total_cost": -1}, BadInput, "max_total_cost"),
        (folder, {"on_change": "ignore"}, BadInput, "on_change"),
        ("postgresql://127.0.0.1/db?hive=a", {}, BadInput, "leave out hive="),
    ]:
        with pytest.raises(error, match=complaint):
            async with open_hives(desk(), place, **options):
                pass
    async with open_hives(desk(), folder):
        with pytest.raises(JournalLocked, match="another process serves"):
            async with open_hives(desk(), folder):
                pass
        with pytest.raises(BadInput, match="holds many hives"):
            read_journal(folder)


async def test_a_runaway_stays_stopped_but_steady_requests_are_no_runaway(folder):
    team = desk()

    @team.actor(claims=Reminder, copies=2, bid=lambda view, entry: 9)
    async def echo(turn, entry):
        await turn.work(anyio.sleep, 0.001)
        turn.post(entry.value)

    async with open_hives(team, folder, max_turns=10, close_after=0) as hives:
        await hives.post("steady", "slow")  # so that it never rests
        for _ in range(12):
            await hives.ask("steady", "hello")
        await hives.cancel("steady", 1)
        await hives.pause("steady", "reminder")
        await hives.post("steady", Reminder("again"))
        await all_closed(hives)
        (info,) = await hives.list(state="stopped")
        await anyio.sleep(0.1)
        assert await hives.list() == [info]
