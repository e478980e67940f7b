"""A pydantic-ai agent, made durable call by call. The manual is docs/agents.md.

pydantic-ai cuts a run into units: each model request, tool call and so on. Here each is a
`hivespace.step` of the work that the agent runs in.
"""

import json
import uuid
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from hivespace import step

try:
    from pydantic_ai import RunContext
    from pydantic_ai.durable_exec import (
        JSON_CODEC,
        BaseDurabilityCapability,
        DurabilityEngineSpec,
        JournalCallableOperationBackend,
        RoleBasedOperationConfig,
    )
    from pydantic_ai.tools import AgentDepsT
except ImportError as error:
    raise ImportError(
        "hivespace_actors.durable needs pydantic-ai; install hivespace's [models] extra"
    ) from error

__all__ = ["HivespaceDurability"]

# Tells apart the agent runs of one piece of work, which may overlap. It is itself a step.
_run: ContextVar[str] = ContextVar("hivespace_agent_run", default="")


class HivespaceDurability(BaseDurabilityCapability[AgentDepsT]):
    """A pydantic-ai capability that records each model request and tool call as a step.

    Put it last in an agent's `capabilities`, and run the agent inside `turn.work`, as
    [the guide](../agents.md) shows. It needs the `models` extra. Its arguments, `engine_spec` and
    its methods belong to pydantic-ai's `BaseDurabilityCapability`, and you need none of them.
    """

    engine_spec = DurabilityEngineSpec(
        engine_name="hivespace",
        durable_unit_noun="step",
        durable_container_noun="piece of work",
        codec=JSON_CODEC,
        unsupported_runtime_toolset_kinds=frozenset({"function", "mcp", "dynamic"}),
        toolset_lifecycles={
            "function": "enter-always",
            "mcp": "enter-in-durable-unit",
            "dynamic": "enter-never",
        },
    )

    @property
    def in_durable_context(self) -> bool:
        """Wiring: tells pydantic-ai to send every unit of a run through this capability."""
        return True  # outside work a step is only a call, so the agent runs as it always did

    def get_durable_operation_backend(self) -> "_Steps":
        """Wiring: returns the backend that runs each of pydantic-ai's units as a step."""
        nothing: RoleBasedOperationConfig[dict[str, Any]] = RoleBasedOperationConfig(
            model={}, event={}, capability={}, tool={}
        )
        return _Steps(agent_name=self.name, default_model_id=self.default_model_id, config=nothing)

    async def wrap_run(self, ctx: RunContext[AgentDepsT], *, handler: Any) -> Any:
        """Wiring: gives an agent's run a recorded id, which keeps its steps apart from others."""
        if self.in_durable_unit:  # a tool's own agent is a part of that tool's step
            return await super().wrap_run(ctx, handler=handler)
        prompt = ctx.prompt if isinstance(ctx.prompt, str) else ""
        token = _run.set(await _step(f"{self.name}__run", _new_id, _run.get(), prompt))
        try:
            return await super().wrap_run(ctx, handler=handler)
        finally:
            _run.reset(token)

    async def get_run_start_time(self, run_id: str) -> datetime | None:
        """Wiring: returns the recorded time at which the agent's run began."""
        return datetime.fromisoformat(await _step(f"{self.name}__start_time", _now, _run.get()))


class _Steps(JournalCallableOperationBackend[dict[str, Any]]):
    async def execute(
        self,
        *,
        operation_id: object,
        name: str,
        body: Callable[[], Awaitable[object]],
        cache_key: tuple[object, ...],
        config: dict[str, Any],
    ) -> object:
        return await _step(name, body, _run.get(), *map(_identity, cache_key))


def _identity(part: object) -> str:
    """What tells a unit from one that runs beside it, and is the same when the work runs again.

    So it leaves out the messages, which hold times, and whatever is no plain data.
    """
    if isinstance(part, RunContext):
        return f"{part.run_step} {part.tool_call_id}"
    if isinstance(part, dict):
        plain = {str(k): v for k, v in part.items() if isinstance(v, str | int | float | None)}
        return json.dumps(plain, sort_keys=True)
    return part if isinstance(part, str) else ""


async def _step(name: str, body: Callable[[], Awaitable[Any]], *identity: str) -> Any:
    async def unit(*identity: str) -> Any:
        return await body()

    unit.__name__ = name  # the journal names a step after its function
    return await step(unit, *identity)


async def _new_id() -> str:
    return uuid.uuid4().hex


async def _now() -> str:
    return datetime.now(UTC).isoformat()
