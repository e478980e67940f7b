"""A hive under a restless operator, as a state machine: python -m tests.runtime.operated [RUNS].

Its rules are every verb, from inside the process and from outside it, with restarts, snapshots and
deploys between them. Its team uses every pacing option. Whatever the order, the promises hold, and
once the operator puts things right every task is finished, once.
"""

import contextlib
import functools
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

from anyio.from_thread import start_blocking_portal
from attrs import frozen
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from hivespace import (
    BadInput,
    ClaimError,
    Conflict,
    Team,
    connect,
    open_hive,
    read_journal,
    replay,
    verify,
    why,
    would_park,
)
from hivespace.ledger.invariants import check_invariants
from hivespace.ledger.ledger import Ledger

STYLES = ("plain", "flaky", "broken", "asks", "pays", "slow", "locks", "cancels")
VERSIONS = ("first", "reworded", "extra step", "patched", "repaced", "no counsel")
ACTORS = ("worker", "counsel", "eye", "clock", "boot")
RATE = 3, 4


@frozen
class Task:
    style: str


class World:
    def __init__(self):
        self.broken, self.paid = True, Counter()

    def call(self, prompt):
        assert not self.broken, "the service is down"

    def pay(self, seq):
        self.paid[seq] += 1


def build(world, version):
    team = Team(desks=["legal"])
    team.setup(lambda board: board.post(("lock",)))
    prompt = "Be brief." if version == "reworded" else "Be kind."
    pace = {"copies": 2, "backoff": (1, 2)} if version == "repaced" else {"copies": 3}

    @team.actor(claims=Task, max_attempts=2, rate=RATE, lease=40, **{"backoff": (2, 9)} | pace)
    async def worker(turn, task):
        style = task.value.style
        if (version == "extra step" and task.seq % 2) or (
            version == "patched" and turn.patched("extra")
        ):
            await turn.sleep(1)
        await turn.work(len, prompt, duration=30 if style == "slow" else 1)
        assert style != "flaky" or turn.attempt > 1
        if style == "broken":
            await turn.work(world.call, prompt, duration=1)
        elif style == "asks":
            await turn.gather(turn.refer("legal", prompt, timeout=500), turn.sleep(2))
        elif style == "pays" and await turn.approve(("pay", task.seq)):
            await turn.work(world.pay, task.seq, duration=2)
        elif style == "locks":
            lock = await turn.wait_claim(("lock",))
            await turn.sleep(3)
            turn.release(lock)
        elif style == "cancels" and turn.now < 200:
            for other in [e for e in turn.observe(Task, state="claimed") if e.seq != task.seq][:1]:
                turn.cancel(other, reason="outdone")
        turn.post(("done", task.seq))

    async def counsel(turn, question):
        await turn.work(world.call, prompt, duration=2)
        turn.reply(question, ("yes",))

    if version != "no counsel":
        team.add(counsel, desk="legal", claims=str, backoff=(1, 1), max_attempts=2)

    @team.actor(observes=Task, backoff=(3, 3), max_attempts=2)
    async def eye(turn, task):
        await turn.work(world.call if task.value.style == "broken" else len, prompt, duration=1)
        turn.post(("seen", task.seq))

    @team.actor(every=45 if version == "repaced" else 60, max_attempts=1)
    async def clock(turn):
        await turn.work(world.call, prompt)

    @team.actor(start=True, backoff=(5, 5), max_attempts=2)
    async def boot(turn):
        await turn.work(world.call, prompt, duration=3)
        turn.post(("booted",))

    return team


def standing(view):
    entries = [(entry.seq, entry.priority, view.status(entry)) for entry in view.observe()]
    return view.digest, entries, view.in_flight(), view.parked(), view.paused(), view.approvals()


picks = st.integers(0, 999)


class Operated(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack, self.opening = contextlib.ExitStack(), contextlib.ExitStack()
        self.path = Path(self.stack.enter_context(tempfile.TemporaryDirectory())) / "j.db"
        self.portal = self.stack.enter_context(start_blocking_portal())
        self.stack.enter_context(self.opening)
        self.world, self.version, self.hive = World(), "first", None
        self.since, self.tasks, self.leases, self.due = 0, [], [], {}

    @initialize(snapshots=st.booleans(), styles=st.lists(st.sampled_from(STYLES), min_size=4))
    def begin(self, snapshots, styles):
        if snapshots:
            self.stack.enter_context(
                mock.patch("hivespace.runtime.writer._PARTING_SNAPSHOT_GAP", 1)
            )
        self.open()
        self.remote = self.stack.enter_context(connect(self.path, types=[Task]))
        for place, style in enumerate(styles[:8]):
            self.post(style, [place] * (place % 3 == 2), None)
        self.run(8)

    def open(self):
        if self.hive is None:
            team = build(self.world, self.version)
            opened = open_hive(team, self.path, simulate=True, on_change="continue")
            self.hive = self.opening.enter_context(self.portal.wrap_async_context_manager(opened))

    def do(self, verb, *arguments, **options):
        """On the open hive, or as a clerk if there is none."""
        if self.hive is None:
            return getattr(self.remote, verb)(*arguments, **options)
        return self.portal.call(functools.partial(getattr(self.hive, verb), *arguments, **options))

    @property
    def board(self):
        self.remote.refresh()
        return self.remote.board

    def entry(self, pick, *states):
        board = self.board
        found = [e.seq for state in states for e in board.observe(state=state) if e.kind != "tuple"]
        return found[pick % len(found)] if found else self.tasks[pick % len(self.tasks)]

    @rule(
        style=st.sampled_from(STYLES),
        after=st.lists(picks, max_size=2),
        delay=st.none() | st.integers(0, 20),
    )
    def post(self, style, after, delay):
        options = {"after": [self.tasks[pick % len(self.tasks)] for pick in after]}
        options |= {} if delay is None else {"delay": delay}
        entry = self.do("post", Task(style), **options)
        self.tasks.append(entry.seq)
        self.due[entry.seq] = entry.time + (delay or 0)

    @rule(turns=st.integers(1, 25))
    def run(self, turns):
        self.open()
        self.do("run", max_turns=turns, max_time=70)

    @rule()
    def close(self):
        if self.hive is not None:
            live = standing(self.hive)
            self.opening.close()
            self.hive = None
            assert standing(self.board) == live

    @rule(version=st.sampled_from(VERSIONS), turns=st.integers(0, 12))
    def deploy(self, version, turns):
        self.check_replay()
        self.close()
        foreseen = would_park(build(self.world, version), self.path)
        if version != self.version:
            self.version, self.since = version, self.board.turns + 1
        self.open()
        assert {p.activation for p in self.hive.parked()} <= {p.activation for p in foreseen}
        self.run(turns)

    @rule()
    def outage_begins_or_ends(self):
        self.world.broken = not self.world.broken

    @rule(pick=picks)
    def cancel(self, pick):
        seq = self.entry(pick, "claimed", "blocked", "open", "failed")
        live = self.board.status(seq).state in ("claimed", "blocked", "open", "failed")
        if seq not in [action.seq for action in self.board.approvals()]:
            assert self.do("cancel", seq, by="ann") == live and not self.do("cancel", seq)
            assert not live or self.board.status(seq).state == "withdrawn"

    @rule(pick=st.none() | picks)
    def retry(self, pick):
        named = [] if pick is None else [self.entry(pick, "failed", "withdrawn")]
        with contextlib.suppress(BadInput):  # a dependant, or a question with no asker
            self.do("retry", *named, failed=not named, by="ann")

    @rule(pick=picks, priority=st.integers(-2, 2))
    def prioritize(self, pick, priority):
        self.do("prioritize", self.entry(pick, "open", "blocked", "claimed"), priority)

    @rule(actor=st.sampled_from(ACTORS))
    def pause_or_unpause(self, actor):
        assert self.do("unpause" if actor in self.board.paused() else "pause", actor)

    @rule(pick=picks, repeat=st.booleans())
    def restart(self, pick, repeat):
        turns = self.board.turns
        with contextlib.suppress(Conflict):
            self.do("restart", turns - pick % min(turns, 8), repeat_work=repeat)

    @rule(pick=picks, allowed=st.booleans())
    def approve(self, pick, allowed):
        if waiting := self.board.approvals():
            self.do("approve", waiting[pick % len(waiting)].seq, allowed)

    @rule(end=st.sampled_from(["complete", "release", "fail", "lapse"]))
    def a_member_ends_one_claim_and_takes_another(self, end):
        member = self.remote.join("member")
        for lease in self.leases if end != "lapse" else ():
            with contextlib.suppress(ClaimError):
                said = {"complete": [("done", lease.entry.seq)], "fail": ["cannot"]}.get(end, [])
                getattr(member, end)(lease, *said)
        self.leases = list(filter(None, [member.claim(Task, lease=15)]))

    def check_replay(self):
        team, digest = build(self.world, self.version), self.board.digest
        assert replay(team, self.path, since=self.since) == verify(self.path) == digest

    def check_promises(self):
        board = self.board
        done = sorted(entry.value[1] for entry in board.observe(("done", int)))
        assert done == [seq for seq in self.tasks if board.status(seq).state == "consumed"]
        assert all(e.time > self.due[e.value[1]] - 1e-6 for e in board.observe(("done", int)))
        seen = [entry.value[1] for entry in board.observe(("seen", int))]
        assert len(seen) == len(set(seen)) and board.count(("booted",)) <= 1
        answers = [entry for entry in board.observe() if entry.kind == "hivespace.Approval"]
        allowed = (board.entry(a.cites[0]).value.action[1] for a in answers if a.value.allowed)
        assert self.world.paid <= Counter(allowed)
        starts = [r.time for r in self.remote.turns() if r.actor == "worker" and r.trigger]
        assert all(b - a > RATE[1] - 1e-6 for a, b in zip(starts, starts[RATE[0] :], strict=False))

    def put_right(self):
        self.world.broken = False
        self.deploy("first", 0)
        for actor in self.board.paused():
            self.do("unpause", actor)
        for lap in range(10 + 2 * len(self.tasks)):
            board = self.board
            for parked in board.parked():
                self.do("restart", parked.activation, repeat_work=True)
            for action in self.board.approvals():
                self.do("approve", action.seq)
            self.do("retry", failed=True)
            for seq in [1, *self.tasks]:
                if self.board.status(seq).state == "withdrawn":
                    self.do("retry", seq)
            # Work that failed just before the repair fails its entry only in the first lap's run.
            if lap and board.count(("done", int)) == board.count(("seen", int)) == len(self.tasks):
                outcome = self.do("run", until=lambda view: view.count(("booted",)), max_time=70)
                assert outcome.ok, outcome
                return
            outcome = self.do("run", max_time=100)
        left = [s for s in self.tasks if board.count(("done", s)) + board.count(("seen", s)) < 2]
        stories = [line for seq in left for line in why(self.remote, entry=seq).lines]
        raise AssertionError("\n".join([f"it cannot be finished: {outcome!r}", *stories]))

    def teardown(self):
        with self.stack:
            if self.tasks and sys.exc_info()[0] is None:
                self.check_promises()
                self.put_right()
                self.close()
                self.check_promises()
                self.check_replay()
                with read_journal(self.path) as history:
                    assert all(why(history, entry=seq).lines for seq in self.tasks[-2:])


def operate(runs, steps=30, first_seed=0):
    chosen = settings(
        max_examples=runs,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        derandomize=False,
        suppress_health_check=list(HealthCheck),
        phases=["generate"],
        report_multiple_bugs=False,
    )
    run_state_machine_as_test(seed(first_seed)(lambda: Operated()), settings=chosen)


if __name__ == "__main__":
    seal = Ledger.seal
    Ledger.seal = lambda ledger, digest: seal(ledger, digest) or check_invariants(ledger)
    runs, first_seed = map(int, [*sys.argv[1:], *["200", "0"][len(sys.argv) - 1 :]])
    operate(runs, 50, first_seed)
    print(f"{runs} runs kept every promise")
