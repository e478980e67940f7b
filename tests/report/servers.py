"""The servers that a live page is tested against."""

import contextlib
import json
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from hivespace import Approval, HiveError, connect
from hivespace.report import Feed, live_page


@contextlib.contextmanager
def started(*arguments):
    """`hivespace ...`, in a process of its own."""
    command = [sys.executable, "-m", "hivespace", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def address_of(server):
    return re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]


@contextlib.contextmanager
def serving(journal):
    with started("report", journal, "--serve") as server:
        yield address_of(server)


@contextlib.contextmanager
def embedding(journal):
    """A console of one's own: an operable page under a path. Gives its URL, and what was asked."""
    asked = []

    class Request(BaseHTTPRequestHandler):
        def do_GET(self):
            path, _, query = self.path.partition("?")
            if path == "/hives/one/feed":
                self.reply(200, feed.answer(query))
            else:
                self.reply(200 if path == "/hives/one/" else 404, live_page("one").encode())

        def do_POST(self):
            assert (self.path, self.headers["X-Hivespace"]) == ("/hives/one/act", "1")
            asked.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            try:
                with connect(journal) as remote:
                    _act(remote, **asked[-1])
            except HiveError as error:
                self.reply(409, json.dumps({"error": str(error)}).encode())
            else:
                self.reply(200, b"{}")

        def reply(self, status, body):
            with contextlib.suppress(ConnectionError):
                self.send_response(status)
                self.send_header("Content-Type", "text/html; charset=utf-8")
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with (
        Feed(journal, operable=True) as feed,
        ThreadingHTTPServer(("127.0.0.1", 0), Request) as server,
    ):
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/hives/one/", asked
        finally:
            server.shutdown()


def _act(remote, verb, entry=None, actor=None, text=None, note="", reason=""):
    if verb in ("approve", "deny"):
        remote.approve(entry, Approval(verb == "approve", note=note))
    elif verb == "cancel":
        remote.cancel(entry, reason=reason)
    else:
        getattr(remote, verb)(entry or actor or text)
