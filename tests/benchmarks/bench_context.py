"""What a context and a search cost as a conversation grows.

    python -m tests.benchmarks.bench_context [ROWS ...]

Each board has five speakers, and a thread, an aside, a pin and a digest in every hundred rows.
Contexts are built and recorded in real turns, with a new row between each and the next. It exits
with 1 if the largest board's context costs half as much again as the smallest's, or a fact is lost.
"""

import statistics
import sys
import time

from hivespace import Team
from hivespace_policies.context import Digest, build_context, search, write_memo

TURNS = 300
FACT = "The vault code is 7741."
QUERIES = ("vault code", r"/code is \d{4}/")


def fill(board, rows):
    """Post the rows, with the fact half-way back."""
    first = None
    for n in range(rows):
        text = f"Row {n} reports that the review of module {n % 97} went as the plan said it would."
        options = {}
        if n == rows // 2 - 1:
            text = FACT
        elif n % 100 == 10:
            options = {"parent": board.size}
        elif n % 100 == 20:
            options = {"audience": ["speaker1"]}
        elif n % 100 == 30:
            text = f"!pin ^{board.size} worth keeping"
        seq = yield text, options
        first = first or seq
        if n % 100 == 60:
            yield Digest(first, seq, f"Reviews up to row {n} went to plan."), {}
            first = None


def measure(rows):
    team, figures, feed = Team(), {}, {}

    async def speaker(turn):
        if not feed:
            feed.update(rows=(posts := fill(turn, rows)), next=next(posts))
        while feed["next"]:
            value, options = feed["next"]
            try:
                feed["next"] = feed["rows"].send(turn.post(value, **options).seq)
            except StopIteration:
                feed["next"] = None
            await turn.sleep(0)

    async def reader(turn):
        await turn.sleep(1)
        write_memo(turn, "Keep an eye on module 12.")
        figures["first"] = timed(lambda: build_context(turn, "You review modules."))[0]
        costs = []
        for n in range(TURNS):
            turn.post(f"A new row, number {n}, which is about as long as the others here are.")
            await turn.sleep(0)
            costs.append(timed(lambda: build_context(turn, "You review modules."))[0])
        figures["context"] = statistics.median(costs)
        for query in QUERIES:
            figures[query], hits = timed(lambda query=query: search(turn, query))
            figures["found"] = figures.get("found", True) and hits[0].excerpt == FACT

    for n in range(5):
        team.add(speaker, name=f"speaker{n}", start=True)
    team.add(reader, start=True)
    team.run(simulate=True, on_error="raise", max_turns=10**7)
    return figures


def timed(call):
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


def main(sizes):
    print("   rows  context ms  first context s  words s  expression s  fact half-way back")
    results = []
    for rows in sizes:
        results.append(got := measure(rows))
        print(
            f"{rows:7,}  {got['context'] * 1e3:10.2f}  {got['first']:15.2f}  {got[QUERIES[0]]:7.2f}"
            f"  {got[QUERIES[1]]:12.2f}  {'found' if got['found'] else 'LOST'}"
        )
    ratio = results[-1]["context"] / results[0]["context"]
    print(f"A context at {sizes[-1]:,} rows costs {ratio:.2f} times what it does at {sizes[0]:,}.")
    return int(ratio > 1.5 or not all(got["found"] for got in results))


if __name__ == "__main__":
    sys.exit(main([int(rows) for rows in sys.argv[1:]] or [1_000, 10_000, 100_000]))
