"""Serving the page of a running hive: read-only, and only to this machine."""

import contextlib
import re
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from hivespace.errors import BadInput, HiveError
from hivespace.journal import Place
from hivespace.report.document import live_page
from hivespace.report.feed import Feed
from hivespace.report.saving import title_of
from hivespace.values.scrubbing import scrub

# Any port, so that a forwarded one works. It is the name that a rebinding attack cannot forge.
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_FEED = re.compile(r"/feed\?(after=[0-9]{1,12})")
_NEWS = re.compile(r"/news\?after=([0-9]{1,12})")  # the same, but trouble is a status of 500
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class ReportServer(ThreadingHTTPServer):
    """Wiring: Serves a journal's live page on 127.0.0.1, for `hivespace report --serve`."""

    def __init__(self, journal: Place, *, port: int = 0) -> None:
        self._feed = Feed(journal)
        self._page = live_page(title_of(self._feed._open().history._store))
        try:
            super().__init__(("127.0.0.1", port), _Request)
        except OSError as error:
            self._feed.close()
            raise BadInput(f"--port {port} cannot be used: {error.strerror}") from None

    def server_close(self) -> None:
        """Closes the socket and the journal."""
        super().server_close()
        self._feed.close()

    @property
    def url(self) -> str:
        """The page's address."""
        return f"http://127.0.0.1:{self.server_port}/"


class _Request(BaseHTTPRequestHandler):
    """Only GET is defined, so any other method is refused."""

    server: ReportServer
    timeout = 30

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # a tab was closed
            super().handle()

    def do_GET(self) -> None:
        hosts = self.headers.get_all("Host", [])
        if len(hosts) != 1 or not _LOCAL_HOST.fullmatch(hosts[0]):
            self._reply(HTTPStatus.FORBIDDEN, f"This report is served only as {self.server.url}")
        elif self.path == "/":
            self._reply(HTTPStatus.OK, self.server._page, "text/html")
        elif asked := _FEED.fullmatch(self.path):
            self._reply(HTTPStatus.OK, self.server._feed.answer(asked[1]), "application/json")
        elif asked := _NEWS.fullmatch(self.path):
            try:
                news = self.server._feed._news(int(asked[1]))
            except HiveError as error:
                self._reply(HTTPStatus.INTERNAL_SERVER_ERROR, scrub(str(error)))
            else:
                self._reply(HTTPStatus.OK, news, "application/json")
        else:
            self._reply(HTTPStatus.NOT_FOUND, f"The report is at {self.server.url}")

    def _reply(self, status: HTTPStatus, text: str | bytes, kind: str = "text/plain") -> None:
        body = text.encode(errors="replace") if isinstance(text, str) else text
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """A page asks twice a second, which is no news to whoever started the server."""
