"""An MCP server's tools, for a model to call.

Each call has a connection of its own. So nothing outlives the work that needed it, and a resumed
run does not depend on a session that died with the last process.
"""

import contextlib
import functools
import importlib
import json
import os
import re
from collections.abc import AsyncIterator, Sequence
from hashlib import blake2b
from typing import Any

import attrs

from hivespace import BadInput, Turn, match
from hivespace_actors.chat.keys import without_keys
from hivespace_actors.chat.model import ModelUnavailable, seconds
from hivespace_actors.chat.schema import Built
from hivespace_actors.chat.tools import NAME, Ready, ToolFailed, as_work, describe
from hivespace_actors.url import check_url

MAX_TOOLS = 1_000


def offered_as(server: str, tool: str) -> str:
    """The name that a model calls a server's tool by, and that approval rules match."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}_{tool}")[:64]


@attrs.frozen
class McpCatalog:
    """What a server offered an actor: each tool's name, description and schema as JSON."""

    reader: str
    server: str
    tools: tuple[tuple[str, str, str], ...]


@attrs.frozen
class McpServer:
    """A program that speaks MCP on its standard streams, or a server at `url`.

    A model sees its tools, or those in `only`, as `NAME_TOOL`. Each call needs approval unless
    the tool is listed in `read_only`: what a server says of its own tools is not trusted.
    """

    name: str
    command: Sequence[str] = ()
    url: str | None = attrs.field(default=None, kw_only=True)
    only: Sequence[str] | None = attrs.field(default=None, kw_only=True)
    read_only: Sequence[str] = attrs.field(default=(), kw_only=True)
    pass_env: Sequence[str] = attrs.field(default=(), kw_only=True)
    """Variables that the program gets, beside the few that the SDK passes, such as PATH."""
    cwd: str | None = attrs.field(default=None, kw_only=True)
    timeout: float = attrs.field(default=300, kw_only=True, validator=seconds)

    def __attrs_post_init__(self) -> None:
        if not NAME.fullmatch(self.name):
            raise BadInput(f"a server's name is letters, digits, _ and -, not {self.name!r:.80}")
        if bool(self.command) == bool(self.url):
            raise BadInput(f"the MCP server {self.name} takes a command or a url, and not both")
        if self.url:
            check_url(self.url, "url")
        for field in ("command", "only", "read_only", "pass_env"):
            if isinstance(getattr(self, field), str):
                raise BadInput(f"{field} is a list of strings, not one string")

    async def _offered(self, turn: Turn) -> list[Ready]:
        """Its tools. An actor asks once, and keeps the list on the board, where replay finds it."""
        settings = json.dumps([self.name, list(self.command), self.url, self.only])
        server = blake2b(settings.encode(), digest_size=8).hexdigest()
        if kept := turn.observe(match(McpCatalog, reader=turn.actor, server=server), last=1):
            tools = kept[0].value.tools
        else:

            async def list_tools() -> tuple[tuple[str, str, str], ...]:  # the journal has its name
                return await self._list()

            tools = await turn.work(list_tools, timeout=self.timeout)
            turn.post(McpCatalog(turn.actor, server, tools), desk="general", audience=())
        return [self._ready(*tool) for tool in tools]

    async def _list(self) -> tuple[tuple[str, str, str], ...]:
        found: dict[str, tuple[str, str, str]] = {}
        try:
            async with self._client() as client:
                cursor = None
                while len(found) <= MAX_TOOLS:
                    page = await client.list_tools(cursor=cursor)
                    for tool in page.tools:
                        about = without_keys(tool.description or "")
                        schema = without_keys(json.dumps(tool.input_schema))
                        found[tool.name] = (tool.name, about, schema)
                    if not (cursor := page.next_cursor):
                        break
        except Exception as error:
            cause = without_keys(describe(error))
            raise ModelUnavailable(f"the MCP server {self.name} gave no tools: {cause}") from None
        if len(found) > MAX_TOOLS:
            raise BadInput(f"the MCP server {self.name} has more than {MAX_TOOLS:,} tools")
        for name in (*(self.only or ()), *self.read_only):
            if name not in found:
                raise BadInput(f"{self.name} has no tool {name!r}; it has: {', '.join(found)}")
        return tuple(found[name] for name in (found if self.only is None else self.only))

    def _ready(self, tool: str, description: str, schema: str) -> Ready:
        name = offered_as(self.name, tool)

        async def run(turn: Turn, arguments: dict[str, Any]) -> str:
            call = functools.partial(self._call, tool, arguments)
            return await as_work(turn, name, call, json.dumps(arguments), self.timeout)

        parameters = Built(name, json.loads(schema), dict)
        return Ready(name, description, parameters, run, tool in self.read_only)

    async def _call(self, tool: str, arguments: dict[str, Any]) -> str:
        async with self._client() as client:
            result = await client.call_tool(tool, arguments)
        text = "\n".join(getattr(part, "text", f"[{part.type}]") for part in result.content)
        if result.is_error:
            raise ToolFailed(text)
        return text or json.dumps(result.structured_content)

    @contextlib.asynccontextmanager
    async def _client(self) -> AsyncIterator[Any]:
        from anyio import to_thread

        try:
            sdk = await to_thread.run_sync(importlib.import_module, "mcp")
        except ImportError:
            raise ToolFailed("the mcp SDK is missing; install hivespace's [mcp] extra") from None
        server = self.url or sdk.StdioServerParameters(
            command=self.command[0],
            args=list(self.command[1:]),
            env={name: os.environ[name] for name in self.pass_env if name in os.environ},
            cwd=self.cwd,
        )
        async with sdk.Client(server) as client:
            yield client
