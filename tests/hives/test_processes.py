"""Hives that are shared among processes, and the schema that they share."""

from urllib.parse import urlsplit

import anyio
import pytest

from hivespace import (
    JournalError,
    NoSuchHive,
    Team,
    connect,
    emit,
    list_hives,
    open_hives,
    read_journal,
)
from hivespace.journal.postgres import schema
from tests.benchmarks import bench_hives
from tests.hives import failover
from tests.hives.teams import Gates, desk, next_of, until
from tests.journal.server import PASSWORD


def test_a_killed_process_and_a_frozen_one_lose_nothing(database, tmp_path):
    row = failover.run(f"{database}?takeover=2", tmp_path, 0, hive_count=6, callers=3)
    assert row["timers"] >= row["acknowledged"] >= row["answered"] > 9
    assert row["text_came_from_another_process"]


@pytest.mark.anyio
async def test_any_process_serves_any_name(database):
    gates = Gates()
    async with (
        open_hives(desk(gates), database) as owner,
        open_hives(desk(), f"{database}?patience=99") as other,  # with connections of its own
    ):
        await owner.create("a")
        async with other.ask_stream("a", "slow") as updates:
            assert (await next_of(updates, "text")).text == "You said "
            assert [hive.state.name for hive in await other.list()] == ["working"]
            assert gates.begun == ["slow"] and await other.cancel("a", 1)
        async with other.ask_stream("a", "refund") as updates:
            await next_of(updates, "approval")
            assert await other.delete("a")
            with pytest.raises(NoSuchHive):
                await next_of(updates, "answer")
        assert (await owner.ask("a", "anew")).seq == 2


@pytest.mark.anyio
async def test_text_that_was_sent_while_its_listener_was_cut_off_is_sent_again(
    database, monkeypatch
):
    import psycopg

    monkeypatch.setattr("hivespace.journal.postgres.listener._RETRY", 1)
    team, cut = Team(), anyio.Event()

    async def model():
        emit("before ")
        await cut.wait()
        emit("after")
        await anyio.sleep_forever()  # so that no later piece shows the gap

    @team.actor(claims=str)
    async def clerk(turn, question):
        await turn.work(model)

    async with (
        open_hives(team, database) as owner,
        open_hives(team, f"{database}?patience=99") as other,
    ):
        await owner.create("a")
        async with other.ask_stream("a", "hello") as updates:
            await next_of(updates, "text")
            with psycopg.connect(database, autocommit=True) as db:
                assert db.execute(
                    "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
                    " WHERE datname = current_database() AND query ~ '^(UN)?LISTEN'"
                ).fetchall()
            cut.set()
            await next_of(updates, "reset")
            assert (await next_of(updates, "text")).text == "before after"


@pytest.mark.anyio
async def test_a_process_that_leaves_hands_its_work_and_its_callers_on(database):
    gates = Gates()
    gates["slow"].set()
    async with open_hives(desk(gates), f"{database}?patience=99") as stays:
        stream = stays.ask_stream("a", "slow")
        async with open_hives(desk(), database) as leaves:
            await leaves.create("a")
            await next_of(await stream.__aenter__(), "text")
        assert (await next_of(stream, "answer")).entry.value[1] == "You said slow"


@pytest.mark.anyio
async def test_the_released_schema_works_as_it_is_and_is_migrated_by_its_owner(database):
    import psycopg

    role = f"r{urlsplit(database).path[1:]}"
    limited = database.replace("//bee:", f"//{role}:")
    with psycopg.connect(database, autocommit=True) as db:
        db.execute(schema.INSTALL.replace(schema._SECOND, ""))
        db.execute(
            f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}';"
            f"GRANT USAGE ON SCHEMA hivespace TO {role};"
            f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA hivespace TO {role}"
        )
    lone = f"{limited}?hive=lone"
    await anyio.to_thread.run_sync(lambda: desk().run("hello", journal=lone))
    with pytest.raises(JournalError, match="the role that owns them"):
        async with open_hives(desk(), limited):
            pass
    with connect(lone) as remote:
        async with open_hives(desk(), database):
            remote.post("for another team")
    async with open_hives(desk(), limited, close_after=0) as hives:
        await hives.ask("served", "hello")
        await until(lambda: not hives._host.slots)
    states = {hive.name: hive.state.name for hive in list_hives(limited)}
    assert states == {"lone": "stopped", "served": "at rest"}
    with read_journal(lone) as history:
        assert history.board.size == 3


@pytest.mark.anyio
async def test_the_benchmark_keeps_conversations_apart_on_a_few_connections(postgres, database):
    with bench_hives.connections_counted(postgres) as counts:
        await bench_hives.conversations(database, 40, samples=2, close_after=0, watch=0.01)
    assert 0 < max(counts) <= 8
