"""A private PostgreSQL server on loopback, with its files in a temporary folder."""

import contextlib
import glob
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from tests.needs import need

PASSWORD = "s3cret-Honey"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, what, seconds=120):
    """The condition's first true value. The limit only turns a hang into a message."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def _programs():
    debian = glob.glob("/usr/lib/postgresql/*/bin/initdb")
    newest = max(debian, key=lambda path: int(re.search(r"\d+", path)[0]), default=None)
    initdb = newest or shutil.which("initdb")
    need(initdb, "PostgreSQL's server programs (initdb, postgres) are not installed")
    return Path(initdb).resolve().parent


def _owner():
    """PostgreSQL refuses to run as root."""
    if os.geteuid():
        return {}
    import pwd

    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class Postgres:
    def __init__(self, fsync=False):
        """Without `fsync` it survives a crash of the server, though not of the machine."""
        self._programs, self._owner, self._fsync = _programs(), _owner(), fsync
        self._process = None

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="hivespace-postgres-"))
        try:
            (self._folder / "password").write_text(PASSWORD)
            for path in (self._folder, self._folder / "password") if self._owner else ():
                os.chown(path, self._owner["user"], self._owner["group"])
            options = "-D data -U bee -A scram-sha-256 --pwfile password -E UTF8 --no-locale -N"
            status = self._spawn("initdb", *options.split()).wait()
            assert status == 0, self._log()
            self.port = free_port()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.stop(crash=True)
        shutil.rmtree(self._folder, ignore_errors=True)

    def url(self, hive, port=None, password=PASSWORD, **parameters):
        query = "&".join(f"{key}={value}" for key, value in {"hive": hive, **parameters}.items())
        return f"postgresql://bee:{password}@127.0.0.1:{port or self.port}/postgres?{query}"

    def sql(self, statement, *values):
        import psycopg

        with psycopg.connect(self.url("").partition("?")[0], autocommit=True) as db:
            cursor = db.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

    def start(self):
        import psycopg

        settings = {
            "port": self.port,
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            "fsync": "on" if self._fsync else "off",
        }
        flags = [f"--{name}={value}" for name, value in settings.items()]
        self._process = self._spawn("postgres", "-D", "data", *flags)

        def answers():
            assert self._process.poll() is None, self._log()
            with contextlib.suppress(psycopg.OperationalError):
                return self.sql("SELECT 1")

        eventually(answers, "PostgreSQL to start")

    def stop(self, crash=False):
        """With `crash` there is no checkpoint, so the next start recovers from the log."""
        if self._process is not None:
            self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self._process.wait()
            self._process = None

    def _spawn(self, program, *arguments):
        with open(self._folder / "log", "ab") as log:
            command = [self._programs / program, *arguments]
            return subprocess.Popen(
                command, cwd=self._folder, stdout=log, stderr=log, **self._owner
            )

    def _log(self):
        return (self._folder / "log").read_text(errors="replace")
