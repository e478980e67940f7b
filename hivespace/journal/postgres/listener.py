"""One connection that listens for a whole process, and the descriptors that it makes readable.

Notifications only cut waits short. Everybody also looks twice a second, so a lost one costs time
and nothing else.
"""

import contextlib
import os
import socket
import threading
import weakref
from collections import deque
from collections.abc import Callable

import psycopg

from hivespace.journal.postgres.link import Link
from hivespace.journal.waiting import doze

Hearer = Callable[[str | None], None]  # given a payload, or None when some may have been missed
_RETRY = 0.1
_IDLE = 60.0
_PATIENCE = 2.0


class Flag:
    """A descriptor that is readable from `raise_` until `lower`."""

    def __init__(self) -> None:
        self._out, self._in = socket.socketpair()
        self._out.setblocking(False)
        self._in.setblocking(False)
        self._mutex = threading.Lock()
        self._raised = False
        self.signal = self._in.fileno()

    def raise_(self) -> None:
        with self._mutex, contextlib.suppress(OSError):
            if not self._raised:
                self._raised = True
                self._out.send(b"!")

    def lower(self) -> None:
        with self._mutex, contextlib.suppress(OSError):
            if self._raised:
                self._raised = False
                self._in.recv(1)

    def close(self) -> None:
        with self._mutex:
            self._out.close()
            self._in.close()

    def __del__(self) -> None:
        with contextlib.suppress(AttributeError):
            self._out.close()
            self._in.close()


class Listener:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._mutex = threading.Lock()
        self._hearers: dict[str, list[Hearer]] = {}  # by channel
        self._changed: set[str] = set()
        self._flag = Flag()
        self._closing = False
        self._mail = f"hivespace_{os.urandom(16).hex()}"  # nobody can listen who is not told it
        self._mailboxes: dict[str, ChannelMailbox] = {}
        self._mail_works = threading.Event()
        self._thread = threading.Thread(target=self._run, name="hivespace listener", daemon=True)
        self._thread.start()

    def add(self, channel: str, hearer: Hearer) -> None:
        """It does not wait. The hearer is given None once the server has been told."""
        with self._mutex:
            others = [h for h in self._hearers.get(channel, ()) if h != hearer]
            self._hearers[channel] = [*others, hearer]
            self._changed.add(channel)
        self._flag.raise_()

    def remove(self, channel: str, hearer: Hearer) -> None:
        with self._mutex:
            if others := [h for h in self._hearers.pop(channel, ()) if h != hearer]:
                self._hearers[channel] = others
                return
            self._changed.add(channel)
        self._flag.raise_()

    def mailbox(self) -> "ChannelMailbox":
        if self._mail not in self._hearers:
            self.add(self._mail, self._sort_mail)
        self._mail_works.wait(_PATIENCE)
        return ChannelMailbox(self._mail, self._mailboxes)

    def close(self) -> None:
        self._closing = True
        self._flag.raise_()
        self._thread.join(_PATIENCE)

    def _sort_mail(self, payload: str | None) -> None:
        if payload is None:  # the connection is new, and what was sent before it is lost
            for earlier in list(self._mailboxes.values()):
                earlier.put("")
            self._mail_works.set()
            return
        box, _, message = payload.partition(" ")
        if mailbox := self._mailboxes.get(box):
            mailbox.put(message)

    def _run(self) -> None:
        with contextlib.closing(self._link), contextlib.closing(self._flag):
            while True:
                self._flag.lower()
                if self._closing:
                    return
                try:
                    doze([self._listen(), self._flag.signal], _IDLE)
                except psycopg.Error:
                    self._link.close()
                    doze(self._flag.signal, _RETRY)

    def _listen(self) -> int:
        """Bring the channels up to date, pass on what has come, and give the socket."""
        fresh = not self._link.up
        db = self._link.connection()
        if fresh:
            db.add_notify_handler(lambda note: self._tell(note.channel, note.payload))
        with self._mutex:
            changed, self._changed = set(self._hearers) if fresh else self._changed, set()
            commands = [f"{'' if c in self._hearers else 'UN'}LISTEN {c}" for c in changed]
        if commands:
            db.execute(";".join(commands).encode(), prepare=False)
            for channel in changed:
                self._tell(channel, None)
        db.pgconn.consume_input()
        while note := db.pgconn.notifies():
            self._tell(note.relname.decode(), note.extra.decode(errors="replace"))
        return db.fileno()

    def _tell(self, channel: str, payload: str | None) -> None:
        for hearer in self._hearers.get(channel, ()):
            hearer(payload)


class Channel:
    """The descriptors that one channel's notifications make readable."""

    def __init__(self, listener: Listener, name: str) -> None:
        self._listener = listener
        self._name = name
        self._for_thread = threading.local()  # so that no reader swallows another's news
        self._for_task: Flag | None = None
        self._flags: list[weakref.ref[Flag]] = []
        self._listening = False

    def signal(self, any_thread: bool) -> int:
        if any_thread:
            flag = self._for_task = self._for_task or self._flag()
        else:
            flag = self._for_thread.flag = getattr(self._for_thread, "flag", None) or self._flag()
        flag.lower()
        if not self._listening:
            self._listening = True
            self._listener.add(self._name, self._hear)
        return flag.signal

    def close(self) -> None:
        self._listener.remove(self._name, self._hear)
        for flag in self._live():
            flag.close()

    def _flag(self) -> Flag:
        flag = Flag()
        self._flags = [*map(weakref.ref, self._live()), weakref.ref(flag)]
        return flag

    def _live(self) -> list[Flag]:
        return [flag for reference in self._flags if (flag := reference())]

    def _hear(self, payload: str | None) -> None:
        for flag in self._live():
            flag.raise_()


class ChannelMailbox:
    """Its address is the process's channel, and then a word of its own that begins each message."""

    def __init__(self, channel: str, mailboxes: dict[str, "ChannelMailbox"]) -> None:
        self._word = os.urandom(8).hex()
        self._mailboxes = mailboxes
        self._messages: deque[str] = deque()
        self._flag = Flag()
        self.address = f"{channel} {self._word}"
        self.signal = self._flag.signal
        mailboxes[self._word] = self

    def put(self, message: str) -> None:
        self._messages.append(message)
        self._flag.raise_()

    def take(self) -> list[str]:
        self._flag.lower()
        return [self._messages.popleft() for _ in range(len(self._messages))]

    def close(self) -> None:
        self._mailboxes.pop(self._word, None)
        self._flag.close()
