"""A reviewer or a planner: a model, or a program that may look around a worktree."""

from typing import ClassVar

import attrs

from hivespace_actors.chat import Chat, ModelCall, Request
from hivespace_actors.command import prompt_of

from .agent import Agent
from .operations import Operations


def adviser(who: Chat | Agent, repository: Operations, key: str, commit: str = "") -> Chat:
    if isinstance(who, Chat):
        return who
    return Chat(_InWorktree(who, repository, key, commit), who.instructions)


@attrs.frozen
class _InWorktree:
    agent: Agent
    repository: Operations
    key: str
    commit: str

    _calls_tools: ClassVar[bool] = False

    async def complete(self, request: Request, /) -> ModelCall:
        prompt = f"Read all of this, and then answer.\n\n{prompt_of(request)}"
        return await self.repository.consult(self.agent, self.key, self.commit, prompt)
