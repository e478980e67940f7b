"""Many conversations in one process: python -m tests.benchmarks.bench_hives [N] [--postgres].

Each conversation is a hive with three exchanges. All have their first before any has its second,
so every request finds its hive closed. A member of a `Conversation` builds its prompt from the
board, and a model that answers at once checks that it holds this user's text and no other's.
Stores sync to disk. With --ask it times one hive instead: a post, a claim, three works and a reply.
"""

import argparse
import contextlib
import json
import re
import resource
import statistics
import tempfile
import threading
import time

import anyio

from hivespace import Team, emit, open_hive, open_hives
from hivespace_policies.context import build_context
from hivespace_policies.conversation import Conversation
from tests.journal.server import Postgres

EXCHANGES, IN_FLIGHT = 3, 64
CONNECTIONS = (
    "SELECT count(*) FROM pg_stat_activity WHERE starts_with(application_name, 'hivespace ')"
)


def support():
    team = Team()
    talk = Conversation(team)

    async def model(messages):
        cards = re.findall(r"card-(\w+)", json.dumps(messages))
        emit(answer := f"Grüße! I see {len(cards)} from {' '.join(sorted(set(cards)))}")
        return answer

    @talk.member
    async def sam(turn, row):
        return await turn.work(model, build_context(turn, "Be kind.").messages())

    return team


async def exchange(hives, user, number):
    """Its seconds. The answer shows whose text was in the prompt."""
    began = time.perf_counter()
    answer = await hives.ask(f"user/{user}", f"Où est mon colis? card-{user} {'x' * 100}")
    assert answer.value.text == f"Grüße! I see {number + 1} from {user}", answer
    return time.perf_counter() - began


async def in_flight(most, function, items):
    async def each():
        for item in items:
            await function(*item)

    async with anyio.create_task_group() as tasks:
        for _ in range(most):
            tasks.start_soon(each)


async def conversations(place, users, samples=100, close_after=30.0, watch=10.0):
    row = {"conversations": users}
    async with open_hives(support(), place, close_after=close_after) as hives:
        began, cpu = time.perf_counter(), time.process_time()
        for number in range(EXCHANGES):
            await in_flight(IN_FLIGHT, exchange, ((hives, user, number) for user in range(users)))
        row["requests_per_s"] = users * EXCHANGES / (time.perf_counter() - began)
        row["requests_per_cpu_s"] = users * EXCHANGES / (time.process_time() - cpu)
        row["threads"] = threading.active_count()
        row["idle_core_percent_just_after"] = await idle_cost(watch)
        while hives._host.slots:
            await anyio.sleep(0.1)
        row["idle_core_percent"] = await idle_cost(watch)
        times = {"new": [], "cold": [], "warm": []}
        for user in range(min(samples, users)):
            times["new"].append(await exchange(hives, f"new{user}", 0))
            times["cold"].append(await exchange(hives, user, EXCHANGES))
            times["warm"].append(await exchange(hives, user, EXCHANGES + 1))
        for name, seconds in times.items():
            row[f"{name}_ms"] = 1000 * statistics.median(seconds)
            row[f"{name}_ms_p90"] = 1000 * statistics.quantiles(seconds, n=10)[-1]
        began = time.perf_counter()
        assert len(await hives.list()) == users + len(times["new"])
        row["listing_s"] = time.perf_counter() - began
    return row | {"peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


async def idle_cost(seconds):
    cpu = time.process_time()
    await anyio.sleep(seconds)
    return 100 * (time.process_time() - cpu) / seconds


async def asks(journal, count):
    team, row = Team(), {}

    async def step(text):
        return text

    @team.actor(claims=str, copies=IN_FLIGHT)
    async def worker(turn, question):
        for _ in range(3):
            text = await turn.work(step, question.value)
        turn.reply(question, (text,))

    async with open_hive(team, journal) as hive:
        for most in (1, IN_FLIGHT):
            began, cpu = time.perf_counter(), time.process_time()
            await in_flight(most, hive.ask, ((f"Grüße {n}",) for n in range(count)))
            row[f"per_s_{most}_in_flight"] = count / (time.perf_counter() - began)
            row[f"per_cpu_s_{most}_in_flight"] = count / (time.process_time() - cpu)
    return row


@contextlib.contextmanager
def connections_counted(server):
    """Gives a list of how many connections the hives had, five times a second."""
    counts, over = [], threading.Event()

    def count():
        import psycopg

        with psycopg.connect(server.url("").partition("?")[0], autocommit=True) as db:
            while not counts or not over.wait(0.2):
                counts.append(db.execute(CONNECTIONS).fetchone()[0])

    thread = threading.Thread(target=count)
    thread.start()
    try:
        yield counts
    finally:
        over.set()
        thread.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=10_000)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--ask", action="store_true")
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        place, counts = f"{stack.enter_context(tempfile.TemporaryDirectory())}/hives", []
        if args.postgres:
            server = stack.enter_context(Postgres(fsync=True))
            place = server.url("").partition("?")[0]
            counts = stack.enter_context(connections_counted(server))
        row = anyio.run(asks if args.ask else conversations, place, args.count)
    row |= {"connections": max(counts)} if counts else {}
    print(json.dumps({name: round(value, 2) for name, value in row.items()}))


if __name__ == "__main__":
    main()
