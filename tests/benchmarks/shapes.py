"""Shapes of work whose tasks could cost more as they grow, for benchmarks and tests."""

import contextlib
from collections import Counter

import anyio
from attrs import frozen

from hivespace import ANY, Fold, Grant, Team, Wait, match, open_hive

STAY = ["idle", "stuck", "waiting"]


@frozen
class Task:
    number: int
    text: str = "déjà vu"


@frozen
class Held:
    number: int


@frozen
class Permit:
    number: int


@frozen
class Refund:
    number: int


def interleaved(turns, each):
    """Each of `turns` turns posts `each` tasks, and the priorities take one from each in turn."""
    team = Team()

    @team.actor(start=True)
    async def planner(turn):
        for _ in range(turns):
            for number in range(each):
                turn.post(Task(number), priority=-number)
            await turn.sleep(0)
        turn.post("planned")

    @team.actor(claims=str)
    async def worker(turn, _):
        while task := turn.claim(Task):
            turn.consume(task)
            if task.seq % 10 == 0:
                await turn.sleep(0)

    return team


def service(how, held, on_bid=lambda: None):
    """It answers each `Task`, beside `held` entries that are blocked, declined or waiting."""
    team = Team()

    @team.setup
    def fill(board):
        gate = [board.post(Permit(-1))] if how == "blocked" else []
        for number in range(held):
            board.post(Held(number), after=gate)

    def bid(view, entry):
        on_bid()
        return 1 if view.count(match(Permit, number=entry.value.number)) else None

    @team.actor(claims=Held, bid=bid if how == "declined" else None, copies=max(held, 1))
    async def holder(turn, entry):
        if how == "waiting":
            await turn.approve(Refund(entry.value.number))

    @team.actor(claims=Task)
    async def server(turn, task):
        turn.reply(task, "done")

    return team


@contextlib.asynccontextmanager
async def serving(team, journal=None):
    """A hive whose run stays, once it has done what there was to do."""
    async with open_hive(team, journal) as hive, anyio.create_task_group() as tasks:
        await hive.run(max_turns=None)
        tasks.start_soon(lambda: hive.run(stay=STAY, max_turns=None))
        yield hive
        tasks.cancel_scope.cancel()


async def request(hive, value):
    """Post a value, and wait until it has been dealt with."""
    entry = await hive.post(value)
    seen = hive.position
    while hive.status(entry).state != "consumed":
        seen = await hive.changed(seen)


DONE = Fold(("done", ANY), Counter, lambda done, entry: done + Counter([entry.author]))


def balancing(tasks):
    """Four actors each bid minus what they have done so far, so every standing bid goes stale."""
    team = Team()
    team.setup(lambda board: [board.post(Task(number)) for number in range(tasks)])
    for name in "abcd":

        async def work(turn, _):
            turn.post(("done", turn.actor))

        def bid(view, _, name=name):
            return -view.fold(DONE)[name]

        team.actor(claims=Task, bid=bid, name=name)(work)
    return team


def chain(tasks, text="déjà vu", approvals=(), desks=()):
    """Each task posts the next. At each of `approvals`, a refund begins to wait for a person."""
    team = Team(desks=desks)
    team.setup(lambda board: board.post(Task(1, text)))

    @team.actor(claims=Task)
    async def worker(turn, task):
        if (number := task.value.number) < tasks:
            turn.post(Task(number + 1, f"{number}{text}"))
        if number in approvals:
            turn.post(Held(number))

    @team.actor(claims=Held, copies=len(approvals) + 1)
    async def refunder(turn, held):
        amount = await turn.work(abs, held.value.number)
        await turn.approve(Refund(amount - len(turn.observe(Refund))))

    return team


def backlog(tasks, on_turn=lambda: None):
    """Three actors bid for every task of a keyed backlog, which stays as long as it was."""
    team = Team()
    team.setup(lambda board: [board.post(Task(n), key=f"task {n}") for n in range(tasks)])

    async def work(turn, task):
        on_turn()
        turn.post(Task(number := task.value.number + tasks), key=f"task {number}")

    for name in "abc":
        wanted = match(Task).where(lambda task: task.number >= 0)
        team.actor(claims=wanted, bid=lambda view, task: task.seq % 7, name=name)(work)
    return team


def timed_works(works, size):
    """Works with large results and a long timeout, beside a heartbeat whose timer comes first."""
    team = Team()
    team.setup(lambda board: board.post(Task(works)))

    async def produce(number):
        return str(number).ljust(size, "x")

    @team.actor(claims=Task)
    async def worker(turn, task):
        await turn.work(produce, task.value.number, timeout=3600)
        turn.post(Task(task.value.number - 1) if task.value.number > 1 else "finished")

    @team.actor(start=True)
    async def heartbeat(turn):
        with contextlib.suppress(TimeoutError):
            await turn.wait_observe(str, timeout=1800)

    return team


def contended(waiters, both):
    """Everybody waits for one of two locks, or for `both`, which are given back one at a time."""
    team = Team()

    @team.actor(start=True, copies=waiters)
    async def worker(turn):
        names = "ab" if both else "ab"[turn.copy % 2]
        await turn.wait_claim(*[("lock", name) for name in names])
        for name in names:
            await turn.sleep(1)
            turn.post(Task(turn.copy))
            turn.post(("lock", name))

    @team.actor(start=True)
    async def keeper(turn):
        await turn.sleep(1)
        turn.post(("lock", "a"))
        turn.post(("lock", "b"))

    return team


class OnPermit:
    """A policy that calls on its desk's actor once for each permit there."""

    def __init__(self, on_decide):
        self._on_decide = on_decide

    def decide(self, view, bids, seen):
        self._on_decide()
        permits = view.observe(match(Permit).at(desk=view.desk), since=seen or 0)
        if not permits or view.in_flight(view.desk):
            return Wait()
        return Grant(view.actors(view.desk)[0], permits[0], state=permits[0].seq)


def beside_desks(tasks, desks, on_decide=lambda: None):
    """A chain of tasks, and idle desks that have a policy each."""
    team = chain(tasks, desks=[f"desk {number}" for number in range(desks)])

    async def clerk(turn, permit):
        await turn.sleep(1)
        turn.post(Refund(permit.value.number))

    for number in range(desks):
        team.policy(f"desk {number}", OnPermit(on_decide))
        team.actor(name=f"clerk {number}", desk=f"desk {number}")(clerk)
    return team
