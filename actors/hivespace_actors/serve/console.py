"""The console: the hives and their states, all that waits for a person, and each hive's page."""

import base64
import functools
import hashlib
import html
import json
from importlib import resources
from string import Template
from typing import Any
from urllib.parse import quote

import anyio
from anyio import to_thread
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from hivespace import BadInput, Hives
from hivespace.report import Feed, live_page
from hivespace_actors.serve.guard import Call, cookie_name
from hivespace_actors.serve.operating import operate
from hivespace_actors.serve.overview import Overview
from hivespace_actors.serve.site import Site
from hivespace_actors.serve.tokens import checked_name

_OPEN_FEEDS = 32
_IDLE_FEED = 60.0


class Console:
    def __init__(self, hives: Hives, site: Site, name: str, desk: str, *, tokens: bool) -> None:
        self._hives, self._site, self._desk, self._tokens = hives, site, desk, tokens
        self._front = _front_page(name)
        self._feeds: dict[str, tuple[Feed, float]] = {}  # with when it was used; oldest first
        self._overview = Overview(hives)

    async def redirect(self, call: Call) -> Response:
        return RedirectResponse(f"{self._site.path(call.request)}/console/")

    async def front(self, call: Call) -> Response:
        return HTMLResponse(self._front)

    async def sign_in(self, call: Call) -> Response:
        """Keep the token, or without tokens a name, in a cookie that no script can read."""
        name = cookie_name(call.request)
        response = JSONResponse({})
        if call.token is None:
            name, value = f"{name}-name", quote(checked_name(call.body.get("name")))
        else:
            value = call.token
        response.set_cookie(name, value, **self._cookie(call))
        return response

    async def sign_out(self, call: Call) -> Response:
        response = JSONResponse({})
        response.delete_cookie(cookie_name(call.request), **self._cookie(call))
        return response

    async def state(self, call: Call) -> Response:
        state = await self._overview.now(call.request.query_params)
        state |= {"you": call.who.name, "needs_token": self._tokens}
        return Response(json.dumps(state), media_type="application/json")

    async def page(self, call: Call) -> Response:
        hive = _hive_named(call)
        await self._hives.read(hive, lambda history: None)
        return HTMLResponse(await to_thread.run_sync(live_page, hive))

    async def feed(self, call: Call) -> Response:
        hive, query = _hive_named(call), call.request.scope["query_string"].decode("latin-1")
        if hive not in self._feeds:
            await self._hives.read(hive, lambda history: None)
        feed, _ = self._feeds.pop(hive, None) or (Feed(self._hives.journal(hive), operable=True), 0)
        self._feeds[hive] = (feed, anyio.current_time())
        if len(self._feeds) > _OPEN_FEEDS:
            await self._close_feed(next(iter(self._feeds)))
        return Response(await to_thread.run_sync(feed.answer, query), media_type="application/json")

    async def act(self, call: Call) -> Response:
        done = await operate(self._hives, _hive_named(call), call.who.name, self._desk, call.body)
        return JSONResponse(done)

    async def close_idle_feeds(self) -> None:
        """Runs for the server's life. A feed holds a journal open, and all that it has read."""
        try:
            while True:
                await anyio.sleep(_IDLE_FEED)
                old = anyio.current_time() - _IDLE_FEED
                for hive in [hive for hive, (_, used) in self._feeds.items() if used < old]:
                    await self._close_feed(hive)
        finally:
            for hive in list(self._feeds):
                await self._close_feed(hive)

    async def _close_feed(self, hive: str) -> None:
        if found := self._feeds.pop(hive, None):
            with anyio.CancelScope(shield=True):
                await to_thread.run_sync(found[0].close)

    def _cookie(self, call: Call) -> dict[str, Any]:
        return {
            "path": f"{self._site.path(call.request)}/console/",
            "secure": self._site.url(call.request).startswith("https:"),
            "httponly": True,
            "samesite": "strict",
        }


def _hive_named(call: Call) -> str:
    """A browser would read the names `.` and `..` as steps, so a `~` may go before a name."""
    if not (name := call.hive.removeprefix("~")):
        raise BadInput("a hive's name cannot be empty")
    return name


def _front_page(name: str) -> str:
    script, style = _source("console.js"), _source("console.css")
    # Should text ever be taken for markup, it could still run nothing and fetch nothing.
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; "
        "connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'"
    )
    page = Template(_source("console.html"))
    return page.substitute(name=html.escape(name), policy=policy, script=script, style=style)


@functools.cache
def _source(name: str) -> str:
    return (resources.files(__package__) / "page" / name).read_text("utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
