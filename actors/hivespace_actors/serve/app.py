"""The ASGI app: its life, and its table of routes."""

import contextlib
import math
import os
from collections.abc import AsyncIterator, Iterable
from typing import Any

import anyio
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.types import a2a_pb2 as a2a
from anyio.abc import TaskGroup
from starlette.responses import JSONResponse, Response
from starlette.routing import Router
from starlette.types import Receive, Scope, Send

from hivespace import BadInput, Hives, Team, open_hive, open_hives
from hivespace_actors.serve.agents import Agents
from hivespace_actors.serve.callers import Callers
from hivespace_actors.serve.card import describe, located
from hivespace_actors.serve.console import Console
from hivespace_actors.serve.guard import Call, Guard, Route
from hivespace_actors.serve.refusal import Refusal
from hivespace_actors.serve.site import Site
from hivespace_actors.serve.tokens import TokenFile

_GET, _POST = ("GET", "HEAD"), ("POST",)
_NOT_OPEN = "the team's hives are not open; an app that mounts it must enter its `lifespan`"


class TeamApp:
    """An ASGI app that serves a team's hives over A2A, MCP and the console.

    It is what [`hivespace serve`](../serving.md) runs, and it needs the `serve` extra and asyncio.

    Args:
        place: The folder or the `postgresql://` URL in which the hives are kept.
        token_file: The path of a `TokenFile`. Without one, the app answers only its own machine,
            where everybody has every role.
        url: The address that clients use, if the server has a host name or is behind a proxy.
        name: The team's name, in the A2A card and the console.
        description: What the A2A card says that the team does. The default lists the desks.
        desk: The desk at which callers' messages, and people's posts that name no desk, are posted.
        accepts: The kinds of value that callers may send as data.
        expect: The kind of value that counts as the team's answer.
        requests_per_second: The rate allowed to each token, or to each address that has none.
        max_body: The most bytes that the body of a request may have.
        options: Any of [the options of `open_hives`](hives.md#hivesoptions).

    Raises:
        BadInput: if the token file is missing or damaged, a limit is not above 0, or `url` is
            malformed or names another machine while there is no token file.
    """

    def __init__(
        self,
        team: Team,
        place: str | os.PathLike[str],
        *,
        token_file: str | os.PathLike[str] | None = None,
        url: str | None = None,
        name: str = "team",
        description: str | None = None,
        desk: str = "general",
        accepts: Iterable[str] = (),
        expect: str | None = None,
        requests_per_second: float = 200,
        max_body: int = 4 * 2**20,
        **options: Any,
    ) -> None:
        for what, limit in (("requests_per_second", requests_per_second), ("max_body", max_body)):
            if not (isinstance(limit, int | float) and 0 < limit < math.inf):
                raise BadInput(f"{what} must be a number above 0, not {limit!r:.80}")
        self._tokens = None if token_file is None else TokenFile(token_file)
        if self._tokens is not None:
            self._tokens._holders()  # a mistake in the file's name shows now
        self._site = Site(url, local_only=token_file is None)
        self._team, self._place, self._options = team, place, options
        self._name, self._description, self._desk = name, description, desk
        self._accepts = [accepts] if isinstance(accepts, str) else list(accepts)
        self._expect, self._rate, self._max_body = expect, requests_per_second, max_body
        self._open: tuple[Hives, Guard] | None = None

    @property
    def hives(self) -> Hives:
        """Returns the open hives, for use in the routes of an app that mounts this one.

        Raises:
            BadInput: if `lifespan` has not been entered.
        """
        if self._open is None:
            raise BadInput(_NOT_OPEN)
        return self._open[0]

    @contextlib.asynccontextmanager
    async def lifespan(self, app: object = None) -> AsyncIterator[None]:
        """Opens the hives, and closes them at the end.

        An ASGI server enters it by itself. An app that mounts this one must enter it, as
        `FastAPI(lifespan=team_app.lifespan)` does. The argument `app` is ignored.

        Raises:
            BadInput: if the app is running already, the team has no such `desk`, or an option of
                `open_hives` is invalid.
            JournalError: if the place cannot be opened.
        """
        if self._open is not None:
            raise BadInput("the app is running already")
        card = await self._card()
        async with open_hives(self._team, self._place, **self._options) as hives:
            try:
                async with anyio.create_task_group() as tasks:
                    routes = self._routes(hives, tasks, card)
                    guard = Guard(routes, self._site, self._tokens, self._rate, self._max_body)
                    self._open = hives, guard
                    yield
                    tasks.cancel_scope.cancel()
            except ExceptionGroup as group:
                raise group.exceptions[0] if len(group.exceptions) == 1 else group from None
            finally:
                self._open = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await Router(lifespan=self.lifespan)(scope, receive, send)  # it closes a WebSocket
        elif self._open is None:
            await Refusal(503, _NOT_OPEN).response(rpc=False)(scope, receive, send)
        else:
            await self._open[1](scope, receive, send)

    def _routes(self, hives: Hives, tasks: TaskGroup, card: a2a.AgentCard) -> list[Route]:
        async def show_card(call: Call) -> Response:
            url = f"{self._site.url(call.request)}/a2a"
            return JSONResponse(agent_card_to_dict(located(card, url)))

        callers = Callers(hives, self._desk, self._accepts, self._expect)
        agents = Agents(hives, tasks, self._max_body)
        console = Console(hives, self._site, self._name, self._desk, tokens=bool(self._tokens))
        tasks.start_soon(console.close_idle_feeds)
        return [
            Route(_GET, "/.well-known/agent-card.json", None, show_card),
            Route(_POST, "/a2a", "caller", callers.answer),
            Route(_POST, "/mcp/{hive}", "agent", agents.answer),
            Route(_GET, "/", None, console.redirect),
            Route(_GET, "/console", None, console.redirect),
            Route(_GET, "/console/", None, console.front),
            Route(_POST, "/console/session", "person", console.sign_in),
            Route(("DELETE",), "/console/session", None, console.sign_out),
            Route(_GET, "/console/state", "person", console.state),
            Route(_GET, "/console/hives/{hive}/", "person", console.page),
            Route(_GET, "/console/hives/{hive}/feed", "person", console.feed),
            Route(_POST, "/console/hives/{hive}/act", "person", console.act),
        ]

    async def _card(self) -> a2a.AgentCard:
        """A hive in memory, which is never run, shows the team's desks and actors."""
        async with open_hive(self._team, deps=self._options.get("deps"), trace=False) as view:
            if self._desk not in view.desks:
                raise BadInput(
                    f"there is no desk {self._desk!r}; there are: {', '.join(view.desks)}"
                )
            return describe(view, self._name, self._description, tokens=bool(self._tokens))
