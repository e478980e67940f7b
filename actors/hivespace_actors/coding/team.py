"""The settings of a coding team, and how they are seated."""

from collections.abc import Mapping
from typing import Any

from attrs import field, frozen

from hivespace import BadInput, Team, match
from hivespace_actors.chat import Chat
from hivespace_actors.chat.model import at_least
from hivespace_actors.delm.team import TYPES as QUEUE_TYPES
from hivespace_actors.delm.team import tasks_for
from hivespace_actors.delm.values import LEVELS, Task
from hivespace_policies.context.memos import Memo

from .agent import Agent
from .coder import Coder
from .merger import merge
from .planner import Planner
from .registrar import Registrar
from .values import MERGE_DESK, PLAN_DESK, TYPES, MergeRequest, TaskList


@frozen(kw_only=True)
class Coding:
    """The settings of a team of coding agents.

    [The guide](../coding.md) builds such a team. In a team file, these settings and those of
    `Repository` are the keys of `[coding]`.

    Args:
        agents: The programs that do the tasks, by name.
        reviewer: A model or a program that judges each change after it has passed the check.
        approve: Whether a person must allow each merge.
        approver: The only person who may allow a merge. Naming one turns `approve` on.
        planner: A model or a program that turns a goal, posted as text at the desk `plan`, into
            tasks.
        retries: How many more tries a task gets after rejections, before it fails. A planner
            gets as many more tries to write a valid plan.
        budget: The most tokens of other tasks' notes that a prompt holds. The notes of the tasks
            that this task comes after are chosen first, then dead ends, and then the newest notes.
        lease, max_attempts, backoff: The same as [an actor's options](teams.md#actoroptions).
            They hold for every actor of the team, unless an agent sets its own.

    Raises:
        BadInput: if there is no agent, an agent is named as `approver`, a number is negative, or
            the reviewer or the planner is neither a `Chat` nor an `Agent` that may be one.
    """

    agents: Mapping[str, Agent] = field(kw_only=False)
    reviewer: Chat | Agent | None = None
    approve: bool = False
    approver: str | None = None
    planner: Chat | Agent | None = None
    retries: int = field(default=2, validator=at_least(0))
    budget: int = field(default=4_000, validator=at_least(0))
    lease: float | None = None
    max_attempts: int = 3
    backoff: tuple[float, float] | None = None

    def __attrs_post_init__(self) -> None:
        agents = self.agents.values() if isinstance(self.agents, Mapping) else ()
        if not agents or not all(isinstance(agent, Agent) for agent in agents):
            raise BadInput("a coding team needs at least one agent, each an Agent under its name")
        for role in (self.reviewer, self.planner):
            if not isinstance(role, Chat | Agent | None):
                raise BadInput(f"a reviewer or a planner is a Chat or an Agent, not {role!r:.80}")
            if isinstance(role, Agent) and (unused := _own_options(role)):
                raise BadInput(f"a reviewer or a planner takes no {next(iter(unused))}; remove it")
        if self.approver in self.agents:
            raise BadInput("approver must name a person, and an agent cannot approve")

    def team(self) -> Team:
        """Returns a new team, whose agents take the tasks that are posted on `general`.

        A task is a `str` or a [`Task`](delm.md#task). Run the team with a `Repository` as `deps`.

        Raises:
            BadInput: if `lease`, `max_attempts`, `backoff` or `rate` is invalid, or an agent has
                the name of one of the team's own actors: `registrar`, `merger` or `planner`.
        """
        team = Team((MERGE_DESK, PLAN_DESK) if self.planner else (MERGE_DESK,), LEVELS)
        self._seat(team)
        return team

    def _seat(self, team: Team) -> None:
        team.types(*QUEUE_TYPES, *TYPES, Memo)
        shared = _given(lease=self.lease, max_attempts=self.max_attempts, backoff=self.backoff)
        skills = frozenset(skill for agent in self.agents.values() for skill in agent.skills)
        team.add(Registrar(skills), name="registrar", claims=[TaskList, Task, str])
        for name, agent in self.agents.items():
            options = shared | _own_options(agent)
            team.add(Coder(self, name), name=name, claims=tasks_for(agent.skills), **options)
        team.add(merge, name="merger", desk=MERGE_DESK, claims=MergeRequest, **shared)
        if self.planner is not None:
            planner, goals = Planner(self.planner, self.retries), match(str).at(desk=PLAN_DESK)
            team.add(planner, name="planner", desk=PLAN_DESK, claims=goals, **shared)


def _own_options(agent: Agent) -> dict[str, Any]:
    """The options of `team.add` that it sets."""
    return _given(
        copies=agent.copies if agent.copies > 1 else None,
        lease=agent.lease,
        max_attempts=agent.max_attempts,
        backoff=agent.backoff,
        rate=agent.rate,
    )


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
