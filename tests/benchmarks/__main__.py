"""hivespace beside its peers: python -m tests.benchmarks [SECTION...] [--rounds N].

Every run is a process of its own, on this interpreter, and the contenders take turns so that they
share the machine's noise. Only ratios from one run mean much. Each peer is installed once, with
uv, into an environment of its own.
"""

import argparse
import compileall
import json
import os
import platform
import statistics
import subprocess
import sys
from pathlib import Path

from tests.journal.server import Postgres
from tests.needs import ROOT

ENVIRONMENTS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "hivespace-peers"
PEERS = {
    "autogen_core": ["autogen-core==0.7.5"],
    "agent_framework": ["agent-framework-core==1.26.*"],
    "dbos": ["dbos==3.9.*"],
    "langgraph": ["langgraph==1.3.6", "langgraph-checkpoint-sqlite"],
    "simpy": ["simpy==4.1.2"],
}
SHAPES = ("unicode", "list", "nested", "pydantic")
NO_TELEMETRY = {
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OTEL_SDK_DISABLED": "true",
    "AUTOGEN_DISABLE_RUNTIME_TRACING": "true",
    "ENABLE_INSTRUMENTATION": "false",
    "AGENT_FRAMEWORK_USER_AGENT_DISABLED": "true",
}


def interpreter(name):
    if name not in PEERS:
        return sys.executable
    home = ENVIRONMENTS / f"{name}-{platform.python_version()}"
    python, uv = home / "bin" / "python", [sys.executable, "-m", "uv", "-q"]
    if not (home / "ready").exists():
        subprocess.run([*uv, "venv", "--clear", "-p", sys.executable, home], check=True)
        install = ["pip", "install", "--compile-bytecode", "-p", python, *PEERS[name]]
        subprocess.run([*uv, *install], check=True, cwd=home)
        (home / "ready").touch()
    return python


def output(name, *arguments):
    command = [interpreter(name), *map(str, arguments)]
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=os.environ | NO_TELEMETRY))


def bench(name, turns, variant=None, agents=None):
    module = f"tests.benchmarks.{'peers.' * (name in PEERS)}bench_{name}"
    flags = ["--variant", variant] * bool(variant) + ["--agents", agents] * bool(agents)
    return lambda: output(name, "-m", module, turns, "--json", *flags)


def interleaved(contenders, rounds):
    runs = [{label: run() for label, run in contenders.items()} for _ in range(rounds)]
    return {label: [run[label] for run in runs] for label in contenders}


def rates(contenders, rounds, unit="turns"):
    """Each one's best and median rate, and how many times as fast the first one is by each."""
    results = interleaved(contenders, rounds)
    speeds = {label: [row["per_s"] for row in rows] for label, rows in results.items()}
    ours = next(iter(speeds.values()))
    for label, (row, *_) in results.items():
        figures = [
            f"{name} {pick(speeds[label]):8,.0f} {unit}/s {pick(ours) / pick(speeds[label]):6.2f}x"
            for name, pick in (("best", max), ("median", statistics.median))
        ]
        size = f"{row['file_bytes'] / row['done']:7,.0f} bytes each" * bool(row["file_bytes"])
        print(f"  {label:36}{'   '.join(figures)}{size}", flush=True)


def jobs(rounds):
    """Durable jobs of three recorded steps, each awaited by its caller"""
    with Postgres(fsync=True) as server:
        os.environ["BENCH_POSTGRES"] = server.url("").partition("?")[0]
        for store in ("sqlite", "postgres"):
            for flying in (1, 64):
                contenders = {
                    f"hivespace, {store}, {flying} in flight": bench("jobs", 2_000, store, flying),
                    f"DBOS, {store}, {flying} in flight": bench("dbos", 256, store, flying),
                }
                rates(contenders, rounds, "jobs")
            rates({f"bare {store}": bench("commits", 3_000, store)}, rounds, "commits")


def values(rounds):
    """The relay in memory with other values, 10,000 turns"""
    shapes = {shape: bench("relay", 10_000, f"memory-{shape}") for shape in SHAPES}
    rates({"flat ASCII": bench("relay", 10_000), **shapes}, rounds)


def memory(rounds):
    """The relay in memory, 10,000 turns"""
    contenders = {
        "hivespace": bench("relay", 10_000),
        "hivespace, claiming": bench("relay", 10_000, "memory-claims"),
        "autogen-core, ring": bench("autogen_core", 10_000, "ring"),
        "Agent Framework, list": bench("agent_framework", 10_000, "list"),
        "LangGraph, list": bench("langgraph", 10_000, "list"),
    }
    rates(contenders, rounds)


def sqlite(rounds):
    """The relay on SQLite, 10,000 turns"""
    contenders = {
        "hivespace": bench("relay", 10_000, "sqlite"),
        "hivespace, a sync after every turn": bench("relay", 10_000, "sqlite-sync"),
        "LangGraph, delta-sqlite": bench("langgraph", 10_000, "delta-sqlite"),
        "LangGraph, delta-sqlite-sync": bench("langgraph", 10_000, "delta-sqlite-sync"),
    }
    rates(contenders, rounds)


def crowd(rounds):
    """The cost of idle actors and of copies, 50,000 turns"""
    idle = {f"{n:,} actors": bench("relay", 50_000, agents=n) for n in (8, 1_008, 10_008)}
    pool = {f"{n:,} copies": bench("relay", 50_000, "memory-pool", n) for n in (8, 1_000)}
    rates(idle, rounds)
    rates(pool, rounds)


def scale(rounds):
    """CPU microseconds at 10,000 entries and at 1,000,000"""
    for store in ("memory", "sqlite", "reopened"):
        sizes = {size: bench("scale", size, store) for size in (10_000, 1_000_000)}
        results = interleaved(sizes, min(rounds, 2)).values()
        for name in ("turn", "claim", "observe"):
            small, large = (min(row[name] for row in rows) for rows in results)
            print(f"  {store + ', ' + name:36}{small:8.1f}{large:8.1f}{large / small:7.2f}x")


def million(rounds):
    """1,000,000 relay turns on SQLite, once"""
    row = bench("relay", 1_000_000, "sqlite")()
    print(
        f"  {row['per_s']:,.0f} turns/s, {row['file_bytes'] / row['done']:.0f} bytes a turn, "
        f"{row['rss_mb']} MB at the peak, reopened in {row['reopen']:.2f} s"
    )


def growth(rounds):
    """Shapes of work at one size and at ten times that, once"""
    from tests.benchmarks import bench_growth

    bench_growth.report()


def queue(rounds):
    """A simulated queue, 20,000 tasks on 64 workers"""
    rates({"hivespace": bench("queue", 20_000), "SimPy": bench("simpy", 20_000)}, rounds, "tasks")
    ratios = [bench("queue", 3_000, "delm")()["times_queue"] for _ in range(min(rounds, 3))]
    print(f"  {'simulate, delm over queue':36}{statistics.median(ratios):8.2f}x the CPU time")
    error = bench("queue", 36, "what-if", 3)()["error"]
    print(f"  {'a journal predicts twice the workers':36}{error:8.1%} off")


def explore(rounds):
    """explore, on a team of 20 turns"""
    rates({"hivespace": bench("explore", 1_000)}, rounds, "schedules")


def imports(rounds):
    """Time to import"""

    compileall.compile_dir(ROOT / "hivespace", quiet=1)  # as installing it would

    def timer(name):
        code = f"from time import perf_counter as t; a = t(); import {name}; b = t()"
        return lambda: output(name, "-c", code + """; print('{"s": %f}' % (b - a))""")

    results = interleaved({name: timer(name) for name in ("hivespace", "autogen_core")}, 2 * rounds)
    best = {name: min(row["s"] for row in rows) for name, rows in results.items()}
    for name, seconds in best.items():
        print(f"  {name:36}best {seconds * 1000:8.0f} ms {seconds / best['hivespace']:6.2f}x")


def script(name, *arguments):
    """A benchmark that prints its own table."""
    command = [sys.executable, "-m", f"tests.benchmarks.bench_{name}", *arguments]
    subprocess.run(command, cwd=ROOT, env=os.environ | NO_TELEMETRY, check=True)


def hives(rounds):
    """10,000 conversations in one process, in a folder and on PostgreSQL, once"""
    script("hives")
    script("hives", "--postgres")


def chat(rounds):
    """The CPU time of a model call"""
    script("chat")
    script("chat", "--ceiling")


def context(rounds):
    """Building a context, and searching"""
    script("context")


def report(rounds):
    """Writing and opening the report of a large run, once"""
    script("report")


def ceiling(rounds):
    """The single writer's ceiling, and work on Dask"""
    script("ceiling")
    script("dask")


if __name__ == "__main__":
    every = (jobs, memory, values, sqlite, crowd, scale, million, growth, queue, explore, imports)
    every += (hives, chat, context, report, ceiling)
    sections = {section.__name__: section for section in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"there is no section {min(unknown)}; they are: {', '.join(sections)}")
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}")
    for name in arguments.sections or sections:
        print(sections[name].__doc__, flush=True)
        sections[name](arguments.rounds)
