"""An MCP server's tools, for a model to call.

A connection is kept between calls, and each hive has its own. It is opened by whichever call needs
it, so a resumed run does not depend on a session that died with the last process.
"""

import contextlib
import functools
import importlib
import json
import os
import re
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Sequence
from hashlib import blake2b
from typing import Any

import attrs

from hivespace import BadInput, Turn, match
from hivespace_actors.chat.dialects import modern, portable, with_nulls
from hivespace_actors.chat.keys import check_key_env, key_in, without_keys
from hivespace_actors.chat.model import ModelRejected, ModelUnavailable, seconds
from hivespace_actors.chat.numbers import as_declared
from hivespace_actors.chat.patience import Patience
from hivespace_actors.chat.results import text_of_result
from hivespace_actors.chat.schema import Built, Foreign
from hivespace_actors.chat.tools import NAME, Ready, ToolFailed, as_work, describe
from hivespace_actors.url import check_url

MAX_TOOLS = 1_000

Listing = tuple[tuple[str, str, str], ...]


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
    """An MCP server, whose tools a model may call. It needs the `mcp` extra.

    Attributes:
        name: The prefix of its tools' names. The model sees each tool as `NAME_TOOL`.
        command: The program and its arguments, for a server on standard input and output.
        url: The address of a server on HTTP.
        only: The tools to offer, by default all of them.
        read_only: The tools that need no approval. The server's own hints are not trusted.
        pass_env: The environment variables that the program gets, beside a few such as `PATH`.
        cwd: The folder in which the program runs.
        timeout: The seconds that one call may take.
        token_env: The environment variable that holds a bearer token for `url`.

    Raises:
        BadInput: unless exactly one of `command` and `url` is given, or if a setting is invalid.
    """

    name: str
    command: Sequence[str] = ()
    url: str | None = attrs.field(default=None, kw_only=True)
    only: Sequence[str] | None = attrs.field(default=None, kw_only=True)
    read_only: Sequence[str] = attrs.field(default=(), kw_only=True)
    pass_env: Sequence[str] = attrs.field(default=(), kw_only=True)
    cwd: str | None = attrs.field(default=None, kw_only=True)
    timeout: float = attrs.field(default=300, kw_only=True, validator=seconds)
    token_env: str | None = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if not NAME.fullmatch(self.name):
            raise BadInput(f"a server's name is letters, digits, _ and -, not {self.name!r:.80}")
        if bool(self.command) == bool(self.url):
            raise BadInput(f"the MCP server {self.name} takes a command or a url, and not both")
        if self.url:
            check_url(self.url, "url")
        elif self.token_env is not None:
            raise BadInput("token_env is for a url; a command gets its token through pass_env")
        check_key_env(self.token_env, "token_env")
        for field in ("command", "only", "read_only", "pass_env"):
            if isinstance(getattr(self, field), str):
                raise BadInput(f"{field} is a list of strings, not one string")

    async def _offered(self, turn: Turn, patience: float | None, taken: set[str]) -> list[Ready]:
        """Its tools. An actor asks once, and keeps the list on the board, where replay finds it."""
        settings = json.dumps([self.name, list(self.command), self.url, self.only])
        server = blake2b(settings.encode(), digest_size=8).hexdigest()
        if kept := turn.observe(match(McpCatalog, reader=turn.actor, server=server), last=1):
            tools = kept[0].value.tools
        else:
            tools = await self._listed(turn, patience)
            turn.post(McpCatalog(turn.actor, server, tools), desk="general", audience=())
        names = [offered_as(self.name, tool) for tool, _, _ in tools]
        uses = Counter([*taken, *names])
        for index, (tool, _, _) in enumerate(tools):
            # A name that had to be changed gives way, so that a rule for the other still holds.
            if uses[names[index]] > 1 and names[index] != f"{self.name}_{tool}":
                if turn.patched("chat: tool names"):
                    mark = blake2b(f"{self.name} {tool}".encode(), digest_size=3).hexdigest()
                    names[index] = f"{names[index][:57]}_{mark}"
        return [self._ready(name, *tool) for name, tool in zip(names, tools, strict=True)]

    async def _listed(self, turn: Turn, seconds: float | None) -> Listing:
        patience, hive = Patience(seconds or 0), turn.hive

        async def list_tools() -> Listing | dict[str, Any]:  # the journal has its name
            try:
                return await self._list(hive)
            except (ModelUnavailable, ModelRejected) as error:
                if seconds is None or not self.url:
                    raise
                lasting = isinstance(error, ModelRejected)
                then, pause = ("stop", 0) if lasting else patience.decide(None)
                return {"then": then, "pause": pause, "reason": str(error)}

        while isinstance(found := await turn.work(list_tools, timeout=self.timeout), dict):
            await patience.follow(turn, **found)
        return tuple(found)

    async def _list(self, hive: str) -> Listing:
        try:
            found = await self._use(hive, _tools_of, repeatable=True)
        except ModelRejected:
            raise
        except Exception as error:
            cause = without_keys(describe(error))
            raise ModelUnavailable(f"the MCP server {self.name} gave no tools: {cause}") from None
        if len(found) > MAX_TOOLS:
            raise BadInput(f"the MCP server {self.name} has more than {MAX_TOOLS:,} tools")
        for name in (*(self.only or ()), *self.read_only):
            if name not in found:
                raise BadInput(f"{self.name} has no tool {name!r}; it has: {', '.join(found)}")
        return tuple(found[name] for name in (found if self.only is None else self.only))

    def _ready(self, name: str, tool: str, description: str, schema: str) -> Ready:
        def run(turn: Turn, arguments: dict[str, Any], context: object) -> Awaitable[str]:
            call = functools.partial(self._call, turn.hive, tool, arguments)
            return as_work(turn, name, call, json.dumps(arguments), self.timeout)

        given, checked, offered = _forms_of(schema)
        parameters = Foreign(name, checked, _arguments)
        ready = Ready(name, description, parameters, run, tool in self.read_only, offered=offered)
        if offered == checked == given:
            return ready
        before = attrs.evolve(
            ready, parameters=Built(name, given, lambda data: dict(as_declared(data))), offered=None
        )
        return attrs.evolve(ready, before=before)

    async def _call(self, hive: str, tool: str, arguments: dict[str, Any]) -> str:
        result = await self._use(
            hive, lambda client: client.call_tool(tool, arguments), tool in self.read_only
        )
        text = text_of_result(result)
        if result.is_error:
            raise ToolFailed(text)
        return text

    async def _use(self, hive: str, ask: Callable[[Any], Awaitable[Any]], repeatable: bool) -> Any:
        """Ask over the kept connection, or over a new one if that has died since its last use.

        What cannot be repeated is sent only once the connection has been seen to work.
        """
        from hivespace_actors.chat.kept import kept

        token = self.token_env and key_in(self.token_env, f"the MCP server {self.name}")
        key = (
            hive,
            token,
            self.name,
            self.url,
            self.cwd,
            tuple(self.command),
            tuple(self.pass_env),
        )
        while True:
            async with kept(key, functools.partial(self._connect, token)) as held:
                client, refusals = held.connection
                may_repeat = held.reused
                try:
                    if may_repeat and not repeatable:
                        await client.list_tools(cache_mode="bypass")
                        may_repeat = False
                    return await ask(client)
                except BaseException as error:
                    if not _is_an_answer(error):
                        held.retire()
                    if refusals and isinstance(error, Exception):
                        raise self._turned_away(refusals[-1]) from None
                    if _is_an_answer(error) or not (may_repeat and isinstance(error, Exception)):
                        raise

    @contextlib.asynccontextmanager
    async def _connect(self, token: str | None) -> AsyncIterator[tuple[Any, list[int]]]:
        """A client, and the statuses with which its server has refused to let it in."""
        from anyio import to_thread

        try:
            sdk = await to_thread.run_sync(importlib.import_module, "mcp")
        except ImportError:
            raise ToolFailed("the mcp SDK is missing; install hivespace's [mcp] extra") from None
        refusals: list[int] = []
        server = self.url or sdk.StdioServerParameters(
            command=self.command[0],
            args=list(self.command[1:]),
            env={name: os.environ[name] for name in self.pass_env if name in os.environ},
            cwd=self.cwd,
        )
        try:
            async with sdk.Client(server, auth=self.url and _auth(token, refusals)) as client:
                yield client, refusals
        except Exception:
            if refusals:
                raise self._turned_away(refusals[-1]) from None
            raise

    def _turned_away(self, status: int) -> ModelRejected:
        advice = "name its token's variable in token_env"
        advice = f"check the token in {self.token_env}" if self.token_env else advice
        why = f"the MCP server {self.name} answered {status}; {advice}"
        return ModelRejected(why, every_call=True)


def _auth(token: str | None, refusals: list[int]) -> Any:
    import httpx2

    class Bearer(httpx2.Auth):
        def auth_flow(self, request: Any) -> Generator[Any, Any, None]:
            if token:
                request.headers["authorization"] = f"Bearer {token}"
            elif request.url.username:  # which httpx does itself only if it is given no `auth`
                next(
                    httpx2.BasicAuth(request.url.username, request.url.password).auth_flow(request)
                )
            response = yield request
            if request.method == "POST":
                refusals[:] = [response.status_code] * (response.status_code in (401, 403))

    return Bearer()


def _is_an_answer(error: BaseException) -> bool:
    """Whether the server itself refused the request: an unknown method, or bad arguments."""
    return getattr(error, "code", None) in (-32601, -32602)


async def _tools_of(client: Any) -> dict[str, tuple[str, str, str]]:
    found: dict[str, tuple[str, str, str]] = {}
    cursor: str | None = None
    seen: set[str | None] = set()
    # Only a missing cursor ends the list. A server that goes round in a circle has no more either.
    while cursor not in seen and len(found) <= MAX_TOOLS and len(seen) <= MAX_TOOLS:
        seen.add(cursor)
        try:
            page = await client.list_tools(cursor=cursor, cache_mode="bypass")
        except Exception as error:
            if cursor == "" and hasattr(error, "code"):  # this server meant "no more" by it
                break
            raise
        for tool in page.tools:
            about = without_keys(tool.description or "")
            found[tool.name] = (tool.name, about, without_keys(json.dumps(tool.input_schema)))
        cursor = page.next_cursor
    return found


@functools.lru_cache(maxsize=4 * MAX_TOOLS)
def _forms_of(schema: str) -> tuple[Any, Any, Any]:
    """A schema as the server gave it, as it checks arguments, and as a model is shown it."""
    given = json.loads(schema)
    return given, with_nulls(modern(given)), portable(modern(given))


def _arguments(data: Any) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise TypeError("the arguments must be a JSON object")
    return dict(as_declared(data))
