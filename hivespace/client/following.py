"""Waiting for an answer from another process than the writer. The caller does the waiting.

Answers and approvals are read from the journal. Text is not there, so the writer is asked, through
the inbox, to send it to a mailbox. Each new writer is asked anew, and begins with the text so far.
"""

import math
import time
from collections import deque

from hivespace.client.requester import Requester
from hivespace.errors import Refused
from hivespace.journal.store import Mailbox
from hivespace.runtime.inquiry import Inquiry, Verdict, kind_expected, verdict_from_afar
from hivespace.runtime.state import Marker
from hivespace.runtime.updates import Update, from_message

_CHECK = 0.4  # seconds between asking who the writer is
_LAST_WORDS = 1.0  # seconds for which an answer waits for text that was sent before it


class Following:
    def __init__(
        self, remote: Requester, seq: int, expect: type | str | None, streaming: bool
    ) -> None:
        self._remote = remote
        self._streaming = streaming
        with remote._gate:
            self._kind = kind_expected(remote._ledger, expect)
            self._inquiry = Inquiry(remote._ledger, seq, self._kind)
        self.question = self._inquiry.question
        self._updates: deque[Update] = deque()
        self._told: set[int] = set()
        self._verdict: Verdict = None
        self._give_up = math.inf  # on the last words
        self._mailbox: Mailbox | None = None
        self._writer: str | None = None  # the one that has been asked for text
        self._checked = -math.inf
        self._received = 0
        self._sending = False
        self._speakers: dict[int | None, str | None] = {}  # by activation: those with text shown

    @property
    def signal(self) -> int | None:
        return self._mailbox.signal if self._mailbox else None

    @property
    def patience(self) -> float:
        """Seconds after which `take` may give something, though nothing has come."""
        return self._give_up - time.monotonic()

    def look(self, marker: Marker) -> None:
        """Go by the remote's board, which has just been refreshed. It may use the store."""
        if self._verdict is not None:
            return
        remote, inquiry = self._remote, self._inquiry
        with remote._gate:
            if inquiry._ledger is not remote._ledger:  # it was read afresh, after an error
                inquiry = self._inquiry = Inquiry(remote._ledger, self.question.seq, self._kind)
            inquiry.catch_up()
            self._verdict = verdict_from_afar(inquiry, remote._ledger, marker)
            actions = [action for action in inquiry.approvals() if action.seq not in self._told]
        if self._streaming:
            self._read_mail()
            self._told.update(action.seq for action in actions)
            self._updates += [Update("approval", action) for action in actions]
        if self._verdict is not None:
            self._give_up = time.monotonic() + _LAST_WORDS
        elif self._streaming and time.monotonic() > self._checked + _CHECK:
            self._subscribe()

    def take(self) -> Update | None:
        """The next update, if there is one yet. It never blocks, and raises `Refused`."""
        if not self._updates:
            self._read_mail()
        if self._updates:
            return self._updates.popleft()
        if self._verdict is None or (self._sending and self.patience > 0):
            return None
        if isinstance(self._verdict, Refused):
            raise self._verdict
        return Update("answer", self._verdict)

    def close(self) -> None:
        mailbox, self._mailbox, self._sending = self._mailbox, None, False
        if mailbox is not None:
            mailbox.close()

    def _subscribe(self) -> None:
        store, self._checked = self._remote._store, time.monotonic()
        writer = store.writer()
        mark = writer.mark if writer is not None and writer.alive else None
        if mark != self._writer:
            self.close()
            self._writer, self._received = mark, 0
            if mark is not None and (mailbox := store.mailbox()):
                self._mailbox = mailbox
                self._remote._submit(["follow", self.question.seq, self._kind, mailbox.address])

    def _read_mail(self) -> None:
        messages = self._mailbox.take() if self._mailbox else []
        if "" in messages:
            self._ask_again()
            return
        for number, update in filter(None, map(from_message, messages)):
            if number > self._received:
                self._ask_again()
                return
            if number == self._received:
                self._received += 1
                self._receive(update)

    def _ask_again(self) -> None:
        """Some text was lost, so the next look subscribes anew, and is sent all of it."""
        self.close()
        self._writer, self._checked = None, -math.inf

    def _receive(self, update: Update) -> None:
        self._sending = update.kind != "answer"
        if update.kind == "asked":
            shown, self._speakers = self._speakers, {}
            self._updates += [Update("reset", None, "", name, n) for n, name in shown.items()]
        elif update.kind in ("text", "reset"):
            self._speakers[update.activation] = update.actor
            self._updates.append(update)
