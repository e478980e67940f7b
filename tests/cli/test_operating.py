"""An operator at the command line: the verbs, deploys, signals and the status at the foot."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import pytest

from tests.needs import need

CHAIN = """
    import os
    from hivespace import Team

    team = Team()

    @team.setup
    def fill(board):
        board.post("c", after=board.post("b", after=board.post("a")))
        board.post("x")

    @team.actor(claims=str, max_attempts=1)
    async def worker(turn, task):
        await turn.work(lambda name: 1 / (not os.path.exists(name)), task.value)
        turn.spend(tokens=10, cost=0.25)
        turn.post(("did", task.value))
"""
REFUNDS = """
    from hivespace import Team

    team = Team()

    def pay(prompt):
        return 1

    @team.actor(claims=str)
    async def clerk(turn, order):
        await turn.work(pay, "PROMPT")
        await turn.approve(("refund", 10))
"""


@pytest.fixture
def run(hivespace, write):
    write("chain.py", CHAIN)
    return lambda *flags: hivespace("run", "chain.py", "-j", "j.db", "-q", *flags)


def done(hivespace):
    return hivespace("board", "j.db", "--kind", "tuple", "--csv").out.split()[1:]


def test_cancel_and_retry_say_who_asked_for_the_dependants_too(hivespace, run):
    run("--max-turns", 0)
    assert hivespace("cancel", "j.db", 1, 99).status == 2
    assert (
        hivespace("cancel", "j.db", "#1", "--by", "ann", "--reason", "no").out == "cancelled #1\n"
    )
    assert hivespace("cancel", "j.db", 1, "--json").json == {"cancelled": [], "unchanged": [1]}
    assert run().status == 0 and done(hivespace) == ["did,x"]
    story = hivespace("why", "j.db", "--entry", 3).out
    assert "withdrawn, since ann cancels #1: no" in story and "fell with #1" in story
    assert hivespace("retry", "j.db", 1, "--by", "bo", "--json").json["retried"] == [1, 2, 3]
    assert "comes back, since bo retries #1" in hivespace("why", "j.db", "--entry", 3).out
    assert "ann thereby cancels #2, #3" in hivespace("log", "j.db", "--actor", "ann").out
    assert "bo thereby retries #2, #3" in hivespace("log", "j.db", "--actor", "bo").out
    assert hivespace("log", "j.db", "--actor", "nobody").status == 2
    assert run().status == hivespace("replay", "chain.py", "j.db").status == 0
    assert hivespace("cancel", "j.db", 1).out == "#1 stays consumed\n  it led to #6\n"


def test_retrying_what_failed_makes_the_run_ok(hivespace, run, tmp_path):
    (tmp_path / "a").touch()
    assert run().status == 1
    (tmp_path / "a").unlink()
    assert hivespace("retry", "j.db").status == 2
    assert hivespace("retry", "j.db", "--failed").out == "retried 3 entries: #1, #2, #3\n"
    assert hivespace("retry", "j.db", "--failed").out == "nothing has failed\n"
    assert run().status == 0


def test_a_negative_priority_a_pause_and_a_delay(hivespace, run):
    run("--max-turns", 0, "--simulate")
    changed = hivespace("prioritize", "j.db", 1, "-2.5", "--by", "ann", "--json").json
    assert changed == {"entry": 1, "priority": -2.5, "changed": True}
    assert hivespace("prioritize", "j.db", 1, 3, "--jsno").status == 2
    assert hivespace("pause", "j.db", "worker", "--by", "ann").out == "paused worker\n"
    assert hivespace("pause", "j.db", "wroker").status == 2
    assert run("--json").json["reason"] == "waiting"
    assert "ann pauses worker" in hivespace("why", "j.db", "--actor", "worker").out
    assert hivespace("unpause", "j.db", "worker", "--json").json["changed"]
    hivespace("post", "j.db", "late", "--delay", 90, "--priority", 9)
    assert run("--json").json["elapsed"] == 90
    assert done(hivespace) == [f"did,{name}" for name in ("x", "a", "b", "c", "late")]


@pytest.mark.parametrize(
    ("flag", "limit", "spent"),
    [
        ("--max-cost", 0.25, "$0.5000"),
        ("--max-total-cost", 0.25, "$0.2500"),
        ("--max-total-tokens", 10, "$0.2500"),
        ("--max-total-turns", 2, "$0.2500"),
    ],
)
def test_budgets_count_for_one_run_or_for_all(run, flag, limit, spent):
    run(flag, limit)
    second = run(flag, limit)
    assert second.status == 1 and spent in second.out


def test_a_deploy_is_foreseen_continued_and_replayed(hivespace, write):
    write("old.py", REFUNDS)
    write("worded.py", REFUNDS.replace("PROMPT", "Be brief."))
    write("dearer.py", REFUNDS.replace("10", "99"))
    hivespace("run", "old.py", "-j", "j.db", "-i", "order")
    assert hivespace("replay", "worded.py", "j.db", "--would-park").status == 0
    foreseen = hivespace("replay", "dearer.py", "j.db", "--would-park")
    assert foreseen.status == 1 and "a restart would repeat work pay" in foreseen.out
    (parked,) = hivespace("replay", "dearer.py", "j.db", "--would-park", "--json").json["parked"]
    assert (parked["activation"], parked["entries"]) == (1, [1])
    assert hivespace("run", "worded.py", "-j", "j.db").status == 1
    assert hivespace("run", "worded.py", "-j", "j.db", "--on-change", "continue").status == 0
    assert hivespace("replay", "worded.py", "j.db").status == 1
    assert hivespace("replay", "worded.py", "j.db", "--since", 2).status == 0
    refused = hivespace("restart", "j.db", 2)
    assert refused.status == 2 and "would repeat work pay" in refused.err
    assert hivespace("restart", "j.db", 1, "--repeat-work", "--by", "ann", "--json").json["changed"]
    for entry in (1, 2):
        assert "ann starts activation 1 afresh" in hivespace("why", "j.db", "--entry", entry).out
    assert "that had turn 1 has ended" in hivespace("restart", "j.db", 1).out


def test_a_quiet_run_that_stays_up_tells_what_its_deploy_has_parked(hivespace, write):
    write("old.py", REFUNDS)
    write("dearer.py", REFUNDS.replace("10", "99"))
    hivespace("run", "old.py", "-j", "j.db", "-i", "order")
    flags = ["--on-change", "continue", "--wait", "-q", "--max-time", 0.1]
    assert (
        "of clerk on entry 1 is parked" in hivespace("run", "dearer.py", "-j", "j.db", *flags).err
    )


SLOW = """
    import os, time
    from hivespace import Team

    team = Team()

    def slow(name):
        print("began", name, flush=True)
        while not os.path.exists("go"):
            time.sleep(0.02)

    @team.actor(claims=str)
    async def worker(turn, task):
        await turn.work(slow, task.value)

    def status(view):
        return [f"{view.count(str, state='claimed')} under way\\x1b[31m"]
"""


@contextlib.contextmanager
def slow_run(write, *flags, **streams):
    need(os.name == "posix", "it needs signals and a pseudo-terminal")
    write("slow.py", SLOW)
    command = [sys.executable, "-m", "hivespace", "run", "slow.py", "-j", "j.db", "-ia", "-ib"]
    streams = streams or {"stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, *flags], stdin=subprocess.DEVNULL, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def signal_taken(process):
    """Wait until its handler has run, which gives the next SIGTERM its default meaning."""
    need(sys.platform == "linux", "it reads /proc")
    while True:
        with open(f"/proc/{process.pid}/status") as lines:
            caught = next(line for line in lines if line.startswith("SigCgt")).split()[1]
        if not int(caught, 16) >> (signal.SIGTERM - 1) & 1:
            return
        time.sleep(0.02)


def test_sigterm_lets_work_finish_keeps_its_result_and_starts_no_more(hivespace, write):
    with slow_run(write, "-q") as process:
        assert process.stdout.readline() == "began a\n"
        process.terminate()
        signal_taken(process)
        time.sleep(0.5)
        write("go", "")
        assert process.wait(60) == 130 and "began b" not in process.stdout.read()
    entries = hivespace("board", "j.db", "--json").json["entries"]
    assert [entry["state"] for entry in entries] == ["consumed", "open"]


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_the_process_exits_though_a_thread_is_still_working(hivespace, write, backend):
    with slow_run(write, "-q", "--grace", "0.1", "--backend", backend) as process:
        assert process.stdout.readline() == "began a\n"
        process.terminate()
        assert process.wait(60) == 130 and "run the same command" in process.stdout.read()
    write("go", "")
    assert hivespace("run", "slow.py", "-j", "j.db", "--json").json["failures"] == []


def test_a_second_signal_exits_at_once(hivespace, write):
    with slow_run(write, "-q", "--grace", "600") as process:
        assert process.stdout.readline() == "began a\n"
        process.terminate()
        signal_taken(process)
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM


def test_a_teams_status_is_drawn_on_a_terminal_as_plain_text(hivespace, write):
    need(os.name == "posix", "it needs a pseudo-terminal")
    (ours, theirs), screen = os.openpty(), b""
    terminal = {"stdout": theirs, "stderr": theirs, "env": {**os.environ, "TERM": "xterm"}}
    with slow_run(write, **terminal) as process:
        os.close(theirs)
        while b"1 under way\\x1b[31m" not in screen:
            screen += os.read(ours, 4096)
        write("go", "")
        with contextlib.suppress(OSError):
            while more := os.read(ours, 4096):
                screen += more
        assert process.wait(60) == 0
    os.close(ours)
    assert screen.rindex(b"under way") < screen.index(b"nothing is left to do")


def test_a_failure_that_was_made_good_is_counted_and_not_shown(hivespace, write):
    write("chain.py", CHAIN)
    write("a", "")
    write("x", "")
    assert hivespace("run", "chain.py", "-j", "j.db", "-q").out.count("worker on entry") == 2
    os.remove("a")
    hivespace("retry", "j.db", 1)
    shown = hivespace("run", "chain.py", "-j", "j.db", "-q").out
    assert "on entry 1" not in shown and "on entry 4" in shown and "good: 1 failure;" in shown
    assert "it led to #5" in hivespace("cancel", "j.db", 1).out


def test_a_failure_that_was_written_off_is_not_shown_again(hivespace, run, write):
    write("a", "")
    write("x", "")
    run()
    assert hivespace("cancel", "j.db", 1).out == "cancelled #1\n"
    shown = run().out
    assert "on entry 1" not in shown and "on entry 4" in shown
    hivespace("cancel", "j.db", 4)
    assert run().status == 0


def test_retry_names_the_failures_that_it_cannot_bring_back(hivespace, write):
    job = "import attrs\nJob = attrs.make_class('Job', ['size'])\n"
    write("job.py", job + "from hivespace import Team\nteam = Team(types=[Job])")
    hivespace("run", "job.py", "-j", "j.db")
    hivespace("post", "j.db", '{"szie": 1}', "--kind", "Job")
    assert hivespace("run", "job.py", "-j", "j.db").status == 1
    said = hivespace("retry", "j.db", "--failed").out
    assert "#1 cannot be retried" in said and "nothing has failed" not in said


def test_cancel_says_where_numbers_are_found_and_board_takes_its_word(hivespace, write):
    write("chain.py", CHAIN)
    hivespace("run", "chain.py", "-j", "j.db", "--max-turns", 0)
    assert "is not an entry's number" in hivespace("cancel", "j.db", "T0902").err
    hivespace("cancel", "j.db", 4)
    assert '"x"' in hivespace("board", "j.db", "--state", "cancelled").out


DOWN = """
    from hivespace import Team

    team = Team()

    @team.actor(start=True)
    async def caller(turn):
        turn.spend(tokens=5)
        await turn.back_off(3600, reason="the model answered 503")

    @team.actor(start=True)
    async def busy(turn):
        for _ in range(100):
            await turn.sleep(0)
"""


def test_a_run_tells_of_tokens_that_a_cost_budget_cannot_see(hivespace, write):
    write("down.py", DOWN)
    assert "no known price" in hivespace("run", "down.py", "--simulate", "--max-cost", 1).err
    assert "no known price" not in hivespace("run", "down.py", "--simulate").err


@pytest.mark.parametrize("resumed, flags", [(False, ["-q"]), (True, ["-q"]), (True, [])])
def test_a_run_tells_of_an_outage_whenever_it_began(hivespace, write, resumed, flags):
    write("down.py", DOWN)
    if resumed:
        assert "503" in hivespace("run", "down.py", "-j", "j.db", "--max-turns", 10).out
    command = [sys.executable, "-m", "hivespace", "run", "down.py", "-j", "j.db", *flags]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **streams) as process:
        try:
            assert "waiting to try again: the model answered 503" in process.stderr.readline()
        finally:
            process.kill()
