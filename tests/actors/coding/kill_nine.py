"""Twelve dependent tasks and four scripted agents on a real repository, under `kill -9`.

    python -m tests.actors.coding.kill_nine [ROUNDS [KILLS]]

Two tasks conflict, two pass alone and fail together, and one never passes. Each round kills the
hive up to KILLS times at random moments, lets it finish, and then examines the repository.
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hivespace import read_journal, replay
from hivespace.cli import load_team
from hivespace_actors.coding import Merged, Rejected, Repository
from tests.actors.coding import calculator
from tests.actors.coding.project import ALONE, BRANCH, Project

TASKS = {
    "parse": [],
    "add": ["parse"],
    "subtract": ["parse"],
    "oracle": ["parse"],
    "rename": ["add", "subtract"],
    "multiply": ["add", "subtract"],
    "divide": ["rename", "multiply"],
    "power": ["rename", "multiply"],
    "modulo": ["divide"],
    "average": ["divide", "power"],
    "forecast": ["oracle"],
    "manual": ["modulo", "average"],
}
FIRST_TEST = "import unittest\n\nclass Test(unittest.TestCase):\n    def test(self):\n        import parsing\n"  # noqa: E501


def one_round(folder, seed, kills):
    """How many kills landed. Raises `AssertionError` if anything is amiss."""
    project = Project(folder, {"listed.txt": "", "test_parsing.py": FIRST_TEST})
    script = [sys.executable, "-BS", calculator.__file__]
    tasks = [f"{task}\n  after: {', '.join(after)}" for task, after in TASKS.items()]
    agent, check = ([*script, role, str(folder)] for role in ("agent", "check"))
    project.team(agent, tasks, check, agent="copies = 4", max_attempts=100)
    (project.repo / "listed.txt").write_text("an edit that the user has not committed\n")
    before, dice, landed = project.users_side(), random.Random(seed), 0
    while (status := _run(project, dice if landed < kills else None)) == -signal.SIGKILL:
        landed += 1
        _wait_until_no_program_is_left(project)
    assert status == 1, (project.folder / "printed").read_text()
    assert project.users_side() == before
    _examine(project)
    return landed


def _run(project, dice):
    started = project.folder / "started"
    started.write_text("")
    words = [sys.executable, "-m", "hivespace", "run", project.file, "-j", project.journal]
    with open(project.folder / "printed", "w") as out:
        streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": out}
        with subprocess.Popen(words, env=os.environ | ALONE, **streams) as hive:
            if dice is not None:
                # Timed from some program's start, so that a slow machine still gets on.
                programs = dice.randrange(6)
                while hive.poll() is None and started.read_text().count("\n") < programs:
                    time.sleep(0.01)
                time.sleep(dice.uniform(0, 0.3 if programs else 1.2))
                hive.kill()
    return hive.returncode


def _wait_until_no_program_is_left(project):
    """A check that waits for its rival would wait for ever, if it were not killed."""
    deadline = time.monotonic() + 20
    for pid in (project.folder / "started").read_text().split():
        while _is_alive(pid):
            assert time.monotonic() < deadline, f"process {pid} outlived the hive"
            time.sleep(0.01)


def _is_alive(pid):
    try:
        return b"calculator.py" in Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return False


def _examine(project):
    merged = project.merged()
    assert sorted(merged) == sorted(TASKS.keys() - {"oracle", "forecast"}), merged
    assert all(merged.index(one) < merged.index(task) for task in merged for one in TASKS[task])
    commits = project.git("rev-list", f"main..{BRANCH}").split()
    held = project.git("reflog", "--format=%H", BRANCH).split()
    assert held == [*commits, project.git("rev-parse", "main")]  # all that it ever pointed at
    clone = project.folder / "clone"
    project.git("clone", "-q", "--no-checkout", "--shared", ".", str(clone))
    for commit in commits:
        project.git("-C", str(clone), "checkout", "-q", commit)
        tests = [sys.executable, "-BS", "-m", "unittest"]
        subprocess.run(tests, cwd=clone, check=True, capture_output=True)
    assert project.show("MANUAL") == "add\nsubtract"

    (kept,) = project.worktrees()
    assert (kept / "oracle.py").exists() and len(list(kept.parent.parent.iterdir())) == 1
    assert not list((project.repo / ".git").rglob("*.lock"))
    project.git("fsck", "--no-dangling")
    with read_journal(project.journal, types=[Merged, Rejected]) as history:
        assert sorted(e.value.commit for e in history.board.observe(Merged)) == sorted(commits)
        faults = sorted(entry.value.cause for entry in history.board.observe(Rejected))
        assert faults == ["agent", "agent", "check", "conflict", "merged check"], faults
        unused = Repository(project.folder / "nowhere", check=["false"])
        assert replay(load_team(str(project.file)), project.journal, deps=unused)


if __name__ == "__main__":
    rounds, kills = map(int, [*sys.argv[1:], *("4", "15")[len(sys.argv) - 1 :]])
    for seed in range(rounds):
        with tempfile.TemporaryDirectory() as folder:
            landed = one_round(Path(folder).resolve(), seed, kills)
        print(f"round {seed}: {landed} kills; 10 tasks merged once each, and every merge passes")
