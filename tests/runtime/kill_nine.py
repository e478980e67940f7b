"""Kill a running hive at random moments, and check after each that nothing was lost or doubled.

    python -m tests.runtime.kill_nine 200

The hive's process notes in a side file each post that was acknowledged and each piece of work that
began. After every kill the journal is compared with those notes.
"""

import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import anyio

from hivespace import Team, open_hive, read_journal, replay
from tests.runtime.values import Done, Task, values

KILLS_A_JOURNAL = 10


def note(notes, *words):
    os.write(notes, (" ".join(words) + "\n").encode())


def build():
    team = Team(types=[Done])

    async def step(notes, label):
        note(notes, "work", label)
        await anyio.sleep(random.random() / 100)
        return label

    @team.actor(claims=Task, copies=6, lease=60)
    async def worker(turn, task):
        for half in "ab":
            await turn.work(lambda label: step(turn.deps, label), task.value.name + half)
        turn.post(Done(task.value.name))

    return team


async def serve(folder, life):
    notes = os.open(folder / "notes", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    async with open_hive(build(), folder / "j.db", deps=notes) as hive:
        if life is None:
            return await hive.run()
        async with anyio.create_task_group() as group:
            group.start_soon(lambda: hive.run(stay=["idle"]))
            for n in range(10**9):
                await hive.post(Task(f"{life}.{n}"))
                note(notes, "posted", f"{life}.{n}")
                await anyio.sleep(0.002)
    return None


def check(folder, recorded_before):
    """Gives the work that is recorded now. `recorded_before` must not have begun since."""
    path = folder / "notes"
    notes = [line.split() for line in path.read_text().splitlines()] if path.exists() else []
    path.write_text("".join(f"posted {name}\n" for verb, name in notes if verb == "posted"))
    repeated = {name for verb, name in notes if verb == "work"} & recorded_before
    assert not repeated, f"recorded work was done again: {repeated}"
    with read_journal(folder / "j.db", types=[Task, Done]) as history:
        tasks = {task.name for task in values(history.board.observe(Task))}
        lost = {name for verb, name in notes if verb == "posted"} - tasks
        assert not lost, f"acknowledged posts were lost: {lost}"
        done = Counter(entry.value.name for entry in history.board.observe(Done))
        consumed = Counter(e.value.name for e in history.board.observe(Task, state="consumed"))
        assert done == consumed and set(done.values()) <= {1}, "a task was finished twice"
        effects = [effect for record in history.records() for effect in record.effects]
    return {effect.split('"')[1] for effect in effects if effect.startswith("work returns")}


def torture(kills, folder, dice):
    """Gives how many tasks were finished."""
    anyio.run(serve, folder, None)
    recorded = set()
    for life in range(kills):
        backend = dice.choice(["asyncio", "trio"])
        if (child := os.fork()) == 0:
            try:
                anyio.run(serve, folder, life, backend=backend)
            finally:
                os._exit(1)
        # Mostly at full speed, and now and then while it is still resuming.
        while life % 4 != 3 and f"posted {life}.3" not in (folder / "notes").read_text():
            assert os.waitpid(child, os.WNOHANG) == (0, 0), "the hive died by itself"
            time.sleep(0.005)
        time.sleep(dice.random() * 0.15)
        os.kill(child, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
        recorded = check(folder, recorded)
    outcome = anyio.run(serve, folder, None)
    check(folder, recorded)
    assert (outcome.reason, outcome.failures, outcome.unfinished) == ("idle", [], [])
    assert outcome.board.count(Done) == outcome.board.count(Task)
    assert replay(build(), folder / "j.db") == outcome.digest
    return outcome.board.count(Done)


def main(kills):
    import trio  # noqa: F401 - before the forks, so that each child starts quickly

    dice, finished = random.Random(0), 0
    for first in range(0, kills, KILLS_A_JOURNAL):
        with tempfile.TemporaryDirectory() as folder:
            finished += torture(min(KILLS_A_JOURNAL, kills - first), Path(folder), dice)
    print(
        f"{kills} kills, {finished} tasks: none lost, none finished twice, no recorded work redone"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]))
