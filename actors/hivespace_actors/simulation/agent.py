"""What a simulated agent does with a task: it lets time pass, spends tokens, and sometimes errs."""

import math
import random

from attrs import frozen

from hivespace import Entry, Fold, Turn, match

from .. import delm
from ..delm import Gist, Job, Note, Report
from .settings import Costs
from .workers import WorkerClass
from .workload import Task, micros

JOINER = "summary-joiner"  # the actor that ends summaries, and its skill
RIGHT, WRONG = "done", "done wrongly"
_REPORTS = {False: Report(Note(RIGHT, kind="result")), True: Report(Note(WRONG, kind="result"))}


@frozen
class Span:
    """A stretch of one agent's time, in microseconds, posted so that the journal accounts for it.

    `activity` is "task", "dead end", "verifying" or "relay". `about` numbers the dead end.
    """

    copy: int
    activity: str
    task: int
    start: int
    end: int
    round: int = 0
    about: int = 0
    context: int = 0


@frozen
class Relay:
    """A worker needs the coordinator, to be handed its task or to hand in the result."""

    task: int
    handing_in: bool


@frozen
class Relayed:
    task: int


class Crash(Exception):
    """A simulated agent died."""


def posted_as(tasks: tuple[Task, ...], numbers: dict[str, int], index: int) -> delm.Task:
    # Ids that differ only in case are different tasks, and the number keeps them from merging.
    task = tasks[index]
    after = tuple(f"{numbers[p]} {p}" for p in task.after)
    return delm.Task(f"{index} {task.id}", after, skill=JOINER if task.summary else "")


def number_of(subject: str) -> int:
    return int(subject.partition(" ")[0])


def _count_result(done: dict[str | None, int], result: Entry[Gist]) -> dict[str | None, int]:
    done[result.desk] = done.get(result.desk, 0) + 1
    done[None] = max(done.get(None, 0), done[result.desk])
    return done


# Results by desk, with the most that any desk has under None.
RESULTS: Fold[dict[str | None, int]] = Fold(match(Gist, kind="result"), dict, _count_result)


@frozen
class Agent:
    """The `solve` and `verify` of a DeLM team, and the coordinator's handler."""

    tasks: tuple[Task, ...]
    spawns: dict[int, list[delm.Task]]
    classes: dict[str, WorkerClass]
    costs: Costs
    seed: int
    verifies: bool
    relays: bool

    @property
    def reads_notes(self) -> bool:
        """Only a warning of a dead end changes what an agent does.

        Without dead ends every note is a result of the same size. Then the size of a context
        follows from their count, and choosing them would be a quarter of the run's cost.
        """
        return bool(self.costs.dead_end_rate)

    async def solve(self, turn: Turn, job: Job) -> Report:
        costs, index = self.costs, number_of(job.subject)
        task, worker, context = self.tasks[index], self.classes[turn.actor], job.tokens
        if not self.reads_notes:
            fit = costs.context_budget // costs.gist_tokens
            context = min(turn.fold(RESULTS).get(turn.desk, 0), fit) * costs.gist_tokens
        if self.relays and job.rejected is None:
            await self._relay(turn, Relay(index, handing_in=False))
        turn.spend(tokens=costs.task_tokens + context if task.tokens is None else task.tokens)
        notes = await self._meet_dead_end(turn, job, index) if costs.dead_end_rate else []

        seconds, wrong, crashes = task.duration / worker.speed, False, False
        wrong_rate = costs.wrong_rate if worker.wrong_rate is None else worker.wrong_rate
        if costs.noise or wrong_rate or costs.crash_rate:
            dice = self._dice("solve", turn, job)
            sigma = math.sqrt(math.log1p(costs.noise**2))
            seconds *= dice.lognormvariate(-(sigma**2) / 2, sigma)
            wrong, crashes = dice.random() < wrong_rate, dice.random() < costs.crash_rate
            if crashes:
                # Under a lease a dead agent is only silent, and nobody knows until it runs out.
                seconds = costs.lease + 1 if costs.lease else seconds * dice.random()
        await self._pass(turn, "task", index, seconds, context=context)
        if crashes:
            raise Crash(f"while working on {task.id!r}")
        report = _REPORTS[wrong]
        if notes or index in self.spawns:
            return Report([*notes, *report.notes], self.spawns.get(index, ()))
        return report

    async def verify(self, turn: Turn, job: Job, report: Report) -> str | None:
        costs, index = self.costs, number_of(job.subject)
        if self.verifies:
            turn.spend(tokens=costs.verify_tokens if self.tasks[index].tokens is None else 0)
            if costs.verify_cost:
                await self._pass(turn, "verifying", index, costs.verify_cost)
            chance = (
                costs.verify_accuracy if report.notes[-1].gist == WRONG else costs.false_rejects
            )
            if chance and self._dice("verify", turn, job).random() < chance:
                return "the result looks wrong"
        if self.relays:
            turn.spend(tokens=costs.coordinator_tokens)
            await self._relay(turn, Relay(index, handing_in=True))
        return None

    async def coordinate(self, turn: Turn, request: Entry[Relay]) -> None:
        whole = micros(self.costs.coordinator_cost)
        part = whole - whole // 2 if request.value.handing_in else whole // 2
        await turn.sleep(part / 1e6)
        turn.reply(request, Relayed(request.value.task))

    async def _relay(self, turn: Turn, request: Relay) -> None:
        # A round trip that takes no time would still reorder tasks that end at the same instant,
        # and a comparison would then show a difference that no cost explains.
        if not self.costs.coordinator_cost:
            return
        start = micros(turn.now)
        await turn.refer(turn.desk, request, expect=Relayed)
        if micros(turn.now) > start:
            turn.post(Span(turn.copy, "relay", request.task, start, micros(turn.now)))

    async def _meet_dead_end(self, turn: Turn, job: Job, index: int) -> list[Note]:
        costs = self.costs
        # A dead end lies in the task, so every agent and every try meets the same one.
        dice = random.Random(f"dead end/{self.seed}/{index}")
        if dice.random() >= costs.dead_end_rate:
            return []
        which = dice.randrange(costs.dead_ends)
        note = Note(f"approach {which} leads nowhere", kind="failure")
        if any(shown.value.text == note.gist for shown in job.notes):
            return []
        if not (job.rejected and note in job.rejected.notes):
            await self._pass(turn, "dead end", index, costs.dead_end_cost, about=which)
        return [note]

    async def _pass(
        self, turn: Turn, activity: str, task: int, seconds: float, about: int = 0, context: int = 0
    ) -> None:
        # Posted beforehand, because a turn that crashes or loses its lease posts nothing.
        start = micros(turn.now)
        end = start + micros(min(seconds, self.costs.lease or seconds))
        turn.post(Span(turn.copy, activity, task, start, end, turn.cue or 0, about, context))
        await turn.sleep(seconds)

    def _dice(self, purpose: str, turn: Turn, job: Job) -> random.Random:
        """Dice that belong to one try at one task, so every strategy meets the same luck."""
        try_ = f"{turn.desk}/{job.subject}/{turn.attempt}/{job.rejections}"
        return random.Random(f"{purpose}/{self.seed}/{try_}")
