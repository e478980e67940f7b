"""The one way in: each request is checked, in one order, before its route sees it.

site -> token -> rate -> route -> role -> body
"""

import logging
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any
from urllib.parse import unquote

import anyio
import attrs
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hivespace import BadInput, Conflict, HiveError, NoSuchHive, scrub
from hivespace_actors.serve.limits import MAX_ADDRESS, Rates, parse_body, read_body
from hivespace_actors.serve.refusal import Refusal
from hivespace_actors.serve.site import Site
from hivespace_actors.serve.tokens import OPERATOR, Holder, Role, TokenFile, checked_name

logger = logging.getLogger("hivespace.serve")
LOCAL_CALLER = "local"
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "SAMEORIGIN",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}


@attrs.frozen
class Call:
    """A request that has been let in. `hive` is the name in its path, if it has one."""

    request: Request
    holder: Holder | None
    token: str | None = attrs.field(repr=False)
    hive: str
    body: dict[str, Any]

    @property
    def who(self) -> Holder:
        assert self.holder is not None, "the route has no role"
        return self.holder


@attrs.frozen
class Route:
    """`path` may hold `{hive}`. A route with no `role` is open to all, and shows no journal."""

    methods: tuple[str, ...]
    path: str
    role: Role | None
    answer: Callable[[Call], Awaitable[ASGIApp]]

    def hive_in(self, path: str) -> str | None:
        """None if the path is not this route's."""
        before, hole, after = self.path.partition("{hive}")
        found = re.fullmatch(
            f"{re.escape(before)}({'.+' * bool(hole)}){re.escape(after)}", path, re.S
        )
        return found[1] if found else None


def cookie_name(request: Request) -> str:
    """A browser keeps one set of cookies for all the ports of a host."""
    port = request.headers["host"].rpartition(":")[2]
    return f"hivespace-{port}" if port.isdecimal() else "hivespace"


class Guard:
    """An ASGI app. With no `tokens`, whoever is on this machine has every role."""

    def __init__(
        self,
        routes: Sequence[Route],
        site: Site,
        tokens: TokenFile | None,
        rate: float,
        max_body: int,
    ) -> None:
        self._routes, self._site, self._tokens = routes, site, tokens
        self._rates, self._max_body = Rates(rate), max_body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, reply = Request(scope, receive), _Reply(send)
        path = scope["path"].removeprefix(scope.get("root_path", "").rstrip("/")) or "/"
        try:
            await self._serve(request, path, reply)
        except ClientDisconnect:
            pass
        except (Refusal, HiveError, TimeoutError) as error:
            if reply.started:
                raise
            rpc = path == "/a2a" or path.startswith("/mcp/")
            await _refusal(error).response(rpc=rpc)(scope, receive, reply.send)

    async def _serve(self, request: Request, path: str, reply: "_Reply") -> None:
        self._site.check(request)
        address = f"{path}?{request.scope['query_string'].decode('latin-1')}"
        if len(address) > MAX_ADDRESS:
            raise Refusal(414, f"a path and its query may have at most {MAX_ADDRESS:,} characters")
        token = self._token(request, path)
        holder = self._holder(token)
        # Strangers are counted apart, so that they cannot use up the rate of a token's holder.
        client = holder.name if holder else f"/{request.client.host if request.client else ''}"
        with self._rates.admit(client):
            route, hive = self._route(request.method, path)
            if self._tokens is None:
                holder = _local(request, route.role, hive)
            elif route.role is not None:
                _check_role(holder, route.role)
            changes = request.method not in ("GET", "HEAD")
            if changes and _is_console(path) and "authorization" not in request.headers:
                if request.headers.get("x-hivespace") != "1":  # no form can send a header
                    raise Refusal(403, "without a bearer token, send the header X-Hivespace: 1")
            body = await read_body(request, self._max_body) if request.method == "POST" else None
            if token and holder and (token in address or token.encode() in (body or b"")):
                raise Refusal(400, "your token belongs only in the Authorization header")
            data = {} if body is None else parse_body(body)
            request = Request(request.scope, _replaying(body, request.receive))
            if token and holder and route.role is not None:
                _check_role(self._holder(token), route.role)  # a body may be slow to come
                reply.allowed = lambda: self._is_valid(token)
            with reply.scope:
                respond = await route.answer(Call(request, holder, token, hive, data))
                await respond(request.scope, request.receive, reply.send)
            await reply.end_if_cut()

    def _route(self, method: str, path: str) -> tuple[Route, str]:
        found = [(r, hive) for r in self._routes if (hive := r.hive_in(path)) is not None]
        for route, hive in found:
            if method in route.methods:
                return route, hive
        if not found:
            raise Refusal(404, "nothing is here; this server has /a2a, /mcp/HIVE and /console/")
        allowed = ", ".join(method for route, _ in found for method in route.methods)
        raise Refusal(405, f"this path takes {allowed}", {"Allow": allowed})

    def _token(self, request: Request, path: str) -> str | None:
        if self._tokens is None:
            return None
        if (given := request.headers.get("authorization")) is not None:
            scheme, _, token = given.partition(" ")
            return token.strip() if scheme.lower() == "bearer" else None
        return request.cookies.get(cookie_name(request)) if _is_console(path) else None

    def _holder(self, token: str | None) -> Holder | None:
        try:
            return self._tokens._holder(token) if self._tokens and token else None
        except BadInput as error:
            logger.error("%s", error)
            raise Refusal(503, "the server cannot read its tokens; its log says why") from None

    def _is_valid(self, token: str) -> bool:
        try:
            return self._holder(token) is not None
        except Refusal:
            return False


class _Reply:
    """Sends a response for as long as it is `allowed`, so that a revocation ends a stream."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self.allowed: Callable[[], bool] = lambda: True
        self.scope = anyio.CancelScope()
        self.started = self._streaming = False

    async def send(self, message: Message) -> None:
        starts = message["type"] == "http.response.start"
        if (starts or self._streaming) and (self.scope.cancel_called or not self.allowed()):
            self.scope.cancel()
            await anyio.lowlevel.checkpoint()
            return
        if starts:
            headers = MutableHeaders(scope=message)
            headers.update(_HEADERS)
            self.started, self._streaming = True, "content-length" not in headers
        elif not message.get("more_body"):
            self._streaming = False
        await self._send(message)

    async def end_if_cut(self) -> None:
        if not self.scope.cancel_called:
            return
        self.allowed, self.scope = (lambda: True), anyio.CancelScope()
        if not self.started:
            raise _unknown_token()
        if self._streaming:
            await self.send({"type": "http.response.body"})


def _is_console(path: str) -> bool:
    return path.startswith("/console/")


def _unknown_token() -> Refusal:
    message = "send a token that has not been revoked, as Authorization: Bearer TOKEN"
    return Refusal(401, message, {"WWW-Authenticate": 'Bearer realm="hivespace"'})


def _check_role(holder: Holder | None, role: Role) -> None:
    if holder is None:
        raise _unknown_token()
    if holder.role != role:
        raise Refusal(403, f"this is for the role {role}, and {holder.name} has {holder.role}")


def _local(request: Request, role: Role | None, hive: str) -> Holder | None:
    """With no tokens, clients say who they are."""
    if role == "agent":
        query = request.query_params
        if query.get("name", OPERATOR) == OPERATOR:
            raise Refusal(400, "give the agent a name of its own, as /mcp/HIVE?name=ada&desk=work")
        return Holder(checked_name(query["name"]), role, (hive,), query.get("desk", "general"))
    if role == "person":
        # The cookie is not the one that holds a token, which an earlier server may have left.
        name = unquote(request.cookies.get(f"{cookie_name(request)}-name", OPERATOR))
        return Holder(checked_name(name), role)
    return None if role is None else Holder(LOCAL_CALLER, role)


def _replaying(body: bytes | None, receive: Receive) -> Receive:
    unread = [] if body is None else [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, NoSuchHive):
        return Refusal(404, "there is no such hive")
    if isinstance(error, BadInput):
        return Refusal(409 if isinstance(error, Conflict) else 400, scrub(str(error)))
    logger.error("%s", scrub(str(error)))
    return Refusal(503, "the hive cannot be reached just now; the server's log says why")
