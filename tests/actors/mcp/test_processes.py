import contextlib
import subprocess
import sys
from pathlib import Path

import attrs

from hivespace import Team, read_journal, replay

WORKER = str(Path(__file__).with_name("worker.py"))


@attrs.frozen
class Task:
    n: int


@attrs.frozen
class Square:
    of: int


def test_four_clients_drain_200_tasks_exactly_once_though_one_is_killed(tmp_path):
    journal, team = str(tmp_path / "run.db"), Team(desks=["work"], types=[Task, Square])
    team.run(journal=journal, setup=lambda b: [b.post(Task(n), desk="work") for n in range(200)])

    with contextlib.ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        workers = {}
        for name, *rest in (["doomed", "5"], ["a"], ["b"], ["c"]):
            command = [sys.executable, WORKER, journal, name, *rest]
            workers[name] = stack.enter_context(subprocess.Popen(command, **pipes))
            stack.callback(workers[name].kill)
        assert [worker.stdout.readline() for worker in workers.values()] == ["ready\n"] * 4
        for worker in workers.values():
            print(file=worker.stdin, flush=True)

        # No run is going at first. Then one is, and it stops again before the queue is empty.
        *early, (word, held) = (workers["doomed"].stdout.readline().split() for _ in range(5))
        workers["doomed"].kill()
        middle = team.run(
            journal=journal,
            standby=True,
            stay=["idle", "waiting"],
            until=lambda view: view.count(Square) >= 120,
        )
        told = {"doomed": [int(seq) for _, seq in early]}
        for name in "abc":
            lines = workers[name].communicate(timeout=120)[0].splitlines()
            assert workers[name].returncode == 0
            told[name] = [int(line.split()[1]) for line in lines]

    with read_journal(journal, types=[Task, Square]) as history:
        board = history.board
        tasks, results = board.observe(Task, state="consumed"), board.observe(Square)
        assert (word, middle.reason, len(tasks)) == ("holding", "until", 200)
        assert sorted(result.parent for result in results) == [task.seq for task in tasks]
        assert all(r.value.of == board.entry(r.parent).value.n ** 2 for r in results)
        assert told == {name: [r.parent for r in results if r.author == name] for name in told}
        assert all(told.values())
        taken_over = board.status(int(held))
        assert taken_over.attempts == 1 and taken_over.holder in ("a", "b", "c")
        assert replay(team, journal) == board.digest
