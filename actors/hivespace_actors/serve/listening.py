"""Running the app under uvicorn, for the command."""

import contextlib
import logging
import signal
import socket
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import anyio
import uvicorn

from hivespace import BadInput
from hivespace_actors.serve.site import is_address, is_loopback

if TYPE_CHECKING:
    from hivespace_actors.serve.app import TeamApp

_GRACE = 3  # seconds that open requests get when the server stops
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def check_host(host: str, *, tokens: bool) -> None:
    if not (tokens or is_loopback(host)):
        raise BadInput(
            f"without --token-file, anyone who reaches {host!r} could read and approve everything; "
            "make tokens with `hivespace token add`, or leave out --host"
        )


def is_name(host: str) -> bool:
    return not (is_address(host) or is_loopback(host))


def bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise BadInput(f"cannot listen on {host}, port {port}: {cause}") from None
    # Connections inherit it. Without it, a reply in two writes waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(host: str, listener: socket.socket) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


def run(app: "TeamApp", listener: socket.socket, url: str, *, tokens: bool) -> None:
    """Serve until Ctrl-C or SIGTERM, and then close the hives."""
    logging.basicConfig(format="hivespace: %(message)s")
    # The SDK logs each of a client's mistakes, with its text. The app logs its own faults.
    logging.getLogger("a2a").setLevel(logging.CRITICAL)
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,  # a client may put its token in a URL by mistake
        server_header=False,
        timeout_graceful_shutdown=_GRACE,
    )

    server = uvicorn.Server(config)

    def is_news(record: logging.LogRecord) -> bool:
        """Streams and waits are cut when the server stops, which is no fault."""
        error = record.exc_info[1] if record.exc_info else None
        return not server.should_exit or isinstance(error, Exception)

    logging.getLogger("uvicorn.error").addFilter(is_news)

    async def main() -> None:
        async with app.lifespan():
            _announce(url, tokens=tokens, near=is_loopback(listener.getsockname()[0]))
            with _signals_ignored():
                await server.serve([listener])

    anyio.run(main)


def _announce(url: str, *, tokens: bool, near: bool) -> None:
    print(f"console  {url}/console/")
    print(f"A2A      {url}/.well-known/agent-card.json")
    print(f"MCP      {url}/mcp/HIVE{'' if tokens else '?name=NAME'}", flush=True)
    if not tokens:
        print("There are no tokens, so anyone on this machine has every role.", file=sys.stderr)
    elif not near and not url.startswith("https:"):
        print("Tokens cross the network unencrypted; put an HTTPS proxy in front.", file=sys.stderr)


@contextlib.contextmanager
def _signals_ignored() -> Iterator[None]:
    """uvicorn raises its signal again once it has stopped, which would leave the hives open."""
    before = [signal.signal(number, lambda *_: None) for number in _SIGNALS]
    try:
        yield
    finally:
        for number, handler in zip(_SIGNALS, before, strict=True):
            signal.signal(number, handler)
