"""The teams that are compared. All but the bare queue are the DeLM team with one thing changed."""

from collections.abc import Callable
from functools import partial
from typing import Any

from attrs import frozen

from hivespace import BadInput, Entry, Fold, Policy, Setup, Team, Turn, View, match

from .. import delm
from ..delm.queue import Registrar
from ..delm.team import TYPES
from ..delm.values import LEVELS, Queued
from ..delm.worker import Worker
from .agent import JOINER, RESULTS, Agent, Relay, Relayed, Span, number_of, posted_as
from .dispatch import Chosen, Dispatch, Rounds
from .findings import shown
from .orders import Bids, bids_for
from .settings import BARE, Run
from .workers import WorkerClass
from .workload import MAX_TASKS, Task, Workload, micros

DESK = "team"
MAX_ISOLATED = 1_000

Post = Callable[[Setup | Turn, list[int]], None]  # posts the tasks with these numbers


@frozen
class Lineup:
    """A team, the posts that start it, its count of finished tasks, and what ends it early.

    `classes` gives each worker's class by the name of its actor. `bids` is None where like workers
    take tasks in the file's order, and `timed` says whether they post what they spend time on.
    """

    team: Team
    setup: Callable[[Setup], None]
    finished: Callable[[View], int]
    classes: dict[str, WorkerClass]
    bids: Bids | None
    timed: bool = True
    until: Callable[[View], bool] | None = None


@frozen
class Chore:
    """A task of the bare queue."""

    id: str
    duration: float


@frozen
class Join:
    """A summary in the bare queue."""

    id: str


def lineup_of(run: Run, *, drawn: bool) -> Lineup:
    bids = None
    if run.order.own or run.order.name != "file" or run.strategy.own or run.has_classes:
        bids = bids_for(run.order.own or run.order.name, run.workload.graph, run.team, run.seed)
    if run.strategy.built_in == BARE:
        return _bare_queue(run, bids, timed=drawn or bids is not None)
    return _delm_team(run, bids)


def check_size(strategy: str | None, workers: int, tasks: int) -> None:
    if strategy == "isolated" and (workers > MAX_ISOLATED or workers * tasks > MAX_TASKS):
        raise BadInput(
            f"every isolated agent does every task, so the limits are {MAX_ISOLATED:,} workers and "
            f"{MAX_TASKS:,} for workers times tasks; use fewer, or leave that strategy out"
        )


def _note_seq(seqs: dict[str, int], entry: Entry[Chore | Join]) -> dict[str, int]:
    seqs[entry.value.id] = entry.seq
    return seqs


_CHORES: Fold[dict[str, int]] = Fold([Chore, Join], dict, _note_seq)


def _numbered(workload: Workload) -> tuple[tuple[Task, ...], dict[str, int]]:
    """Summaries come last, because a task's number decides its luck."""
    tasks = (*workload.tasks, *(task for task in workload.graph if task.summary))
    return tasks, {task.id: index for index, task in enumerate(tasks)}


async def _join(turn: Turn, summary: Entry[Any]) -> None:
    """Consuming a summary frees what follows it, with no worker and at no cost."""


def _bare_queue(run: Run, bids: Bids | None, *, timed: bool) -> Lineup:
    """Workers that claim and sleep: one post and two turns for each task."""
    team, (tasks, numbers) = Team(), _numbered(run.workload)
    classes = {each.name: each for each in run.team}

    async def worker(turn: Turn, chore: Entry[Chore]) -> None:
        seconds = chore.value.duration
        if timed:
            seconds, start = seconds / classes[turn.actor].speed, micros(turn.now)
            number = numbers[chore.value.id]
            turn.post(Span(turn.copy, "task", number, start, start + micros(seconds)))
        await turn.sleep(seconds)

    def post(poster: Setup | Turn, batch: list[int]) -> None:
        earlier = poster.fold(_CHORES) if poster.size > 1 else {}
        seqs: dict[str, int] = {}
        for task in map(tasks.__getitem__, batch):
            after = [seqs.get(parent) or earlier[parent] for parent in task.after]
            value = Join(task.id) if task.summary else Chore(task.id, task.duration)
            seqs[task.id] = poster.post(value, after=after).seq

    for name, each in classes.items():
        bid = bids and partial(_bid, bids[name], lambda chore: numbers[chore.id])
        team.add(worker, name=name, claims=Chore, copies=each.count, bid=bid or None)
    if len(tasks) > len(run.workload.tasks):
        team.add(_join, name=JOINER, claims=Join, bid=_first)
    if bids:
        team.policy("general", Dispatch(frozenset(classes), None))
    setup = _arrivals(team, run.workload.graph, numbers, post, spawning=False)
    finished = lambda view: view.count(Chore, state="consumed")  # noqa: E731
    return Lineup(team, setup, finished, classes, bids, timed)


def _delm_team(run: Run, bids: Bids | None) -> Lineup:
    costs, strategy = run.costs, run.strategy.built_in
    tasks, numbers = _numbered(run.workload)
    posted = [posted_as(tasks, numbers, index) for index in range(len(tasks))]
    spawns: dict[int, list[delm.Task]] = {}
    for task, value in zip(tasks, posted, strict=True):
        if task.spawned:
            spawns.setdefault(numbers[task.after[0]], []).append(value)

    desks = _desks(run, bids)
    prefixes = {desk: f"{desk}-" * (len(desks) > 1) for desk in desks}
    classes = {prefixes[desk] + each.name: each for desk, own in desks.items() for each in own}
    verifies = strategy in ("delm", None) or costs.verify_all
    agent = Agent(tasks, spawns, classes, costs, run.seed, verifies, relays=strategy == "central")
    settings = delm.Delm(
        agent.solve,
        verify=agent.verify,
        rules=delm.Rules(evidence="optional"),
        retries=costs.retries,
        budget=costs.context_budget if agent.reads_notes else 0,
        count_tokens=lambda gist: costs.gist_tokens,
    )
    # Seated as `Delm.team` seats them, but with a number of copies and a bid for each class.
    team = Team(desks=[*desks], levels=LEVELS, types=[*TYPES, Span, Relay, Relayed])
    for desk, own in desks.items():
        name, claims = f"{prefixes[desk]}registrar", [delm.Task, str]
        team.add(
            Registrar(frozenset({JOINER})).act, name=name, desk=desk, claims=claims, bid=_first
        )
        if len(tasks) > len(run.workload.tasks):
            joins = [match(Queued, skill=JOINER)]
            team.add(_join, name=prefixes[desk] + JOINER, desk=desk, claims=joins, bid=_first)
        for each in own:
            bid = bids and partial(_bid, bids[each.name], lambda task: number_of(task.subject))
            team.add(
                Worker(settings, frozenset()).act,
                name=prefixes[desk] + each.name,
                desk=desk,
                claims=[match(Queued, skill="")],
                copies=1 if strategy == "isolated" else each.count,
                bid=bid or None,
                lease=costs.lease,
                max_attempts=costs.max_attempts,
            )
    if strategy == "central":
        team.add(agent.coordinate, name="coordinator", desk=DESK, claims=Relay)
    if strategy != "isolated" and (policy := _policy(run, classes, bids)):
        team.policy(DESK, policy)

    def post(poster: Setup | Turn, batch: list[int]) -> None:
        for desk in desks:
            for number in batch:
                poster.post(posted[number], desk=desk)

    def one_has_finished(view: View) -> bool:
        return _most_results(view) == len(run.workload.tasks)

    setup = _arrivals(team, run.workload.graph, numbers, post, spawning=True)
    until = one_has_finished if strategy == "isolated" else None
    return Lineup(team, setup, _most_results, classes, bids, until=until)


def _desks(run: Run, bids: Bids | None) -> dict[str, list[WorkerClass]]:
    """The classes at each desk. Isolated workers have a desk each."""
    if run.strategy.built_in != "isolated":
        return {DESK: [*run.team]}
    for name, own in (bids or {}).items():
        if None in own:
            task = run.workload.tasks[own.index(None)]
            raise BadInput(
                f"an isolated worker does every task, and {name} cannot do {shown(task.id)}"
            )
    everybody = [each for each in run.team for _ in range(each.count)]
    return {f"{DESK}{n if n > 1 else ''}": [each] for n, each in enumerate(everybody, 1)}


def _policy(run: Run, classes: dict[str, WorkerClass], bids: Bids | None) -> Policy | None:
    inner: Any = run.strategy.own
    if run.strategy.built_in == "rounds":
        inner = Rounds(run.workers, choosy=any(None in own for own in (bids or {}).values()))
    elif inner is not None and not hasattr(inner, "decide"):
        inner = Chosen(inner, run.workload.tasks, run.workload.graph, classes, bids or {})
    return Dispatch(frozenset(classes), inner) if bids else inner


def _arrivals(
    team: Team, graph: tuple[Task, ...], numbers: dict[str, int], post: Post, *, spawning: bool
) -> Callable[[Setup], None]:
    """The setup that posts what is there at the start. An actor is added to post the rest."""
    batches: dict[float, list[int]] = {}
    times: dict[str, float] = {}
    for task in graph:
        # A task cannot be posted before those that it comes after.
        time = (
            max([task.arrival, *(times.get(p, 0) for p in task.after)]) if times else task.arrival
        )
        if time:
            times[task.id] = time
        if not (spawning and task.spawned):
            batches.setdefault(time, []).append(numbers[task.id])

    async def arrive(turn: Turn) -> None:
        for time, batch in sorted(batches.items()):
            await turn.sleep(max(0, time - turn.now))
            post(turn, batch)

    at_once = batches.pop(0.0, [])
    if batches:
        team.add(arrive, name="arrivals", start=True)
    return lambda board: post(board, at_once)


def _bid(
    bids: list[int | None], number: Callable[[Any], int], view: View, entry: Entry[Any]
) -> int | None:
    return bids[number(entry.value)]


def _first(view: View, entry: object) -> int:
    return 1


def _most_results(view: View) -> int:
    return view.fold(RESULTS).get(None, 0)
