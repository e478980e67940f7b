"""A goal becomes tasks. The planner writes them, and the queue's own rules judge them."""

import attrs

from hivespace import Entry, Turn
from hivespace_actors.chat import Chat, NoAnswer
from hivespace_actors.delm.context import context_of
from hivespace_actors.delm.queue import plan
from hivespace_actors.delm.values import Task

from .adviser import adviser
from .agent import Agent
from .prompts import plan_prompt
from .registrar import tasks_of
from .repository import operations_of
from .values import key_of


@attrs.frozen
class Planned:
    subject: str
    detail: str = ""
    after: tuple[str, ...] = ()


@attrs.frozen
class Plan:
    tasks: tuple[Planned, ...]


@attrs.frozen
class Planner:
    who: Chat | Agent
    retries: int

    async def act(self, turn: Turn, goal: Entry[str]) -> None:
        repository = operations_of(turn)
        planner = adviser(self.who, repository, key_of(f"plan: {goal.value}"))
        files = await turn.work(repository.files)
        faults: list[str] = []
        for _ in range(self.retries + 1):
            queued = [entry.value.subject for entry in tasks_of(turn)]
            prompt = plan_prompt(goal.value, files, queued, faults)
            try:
                answer = await planner.ask(turn, prompt, output=Plan)
            except NoAnswer as failure:
                faults = [f"the planner gave no usable answer ({failure})"]
                continue
            tasks = [Task(one.subject, one.after, detail=one.detail) for one in answer.tasks]
            new, unfit = plan(tasks, context_of(turn, "general").tasks, frozenset())
            faults = [f"task {index + 1}: {fault}" for index, fault in unfit.items()]
            if not (faults or new):
                faults = ["it has no task that is not already queued"]
            if not faults:
                for task in new:
                    turn.post(task, desk="general")
                return
        turn.fail(goal, f"{self.retries + 1} plans were rejected; the last: {'; '.join(faults)}")
