"""The person at the terminal while a hive runs: they answer approvals, and may sit at a desk."""

import contextlib
import os
import sys
from collections.abc import Callable
from typing import NamedTuple

import anyio
from anyio import to_thread

from hivespace import Approval, BadInput, Conflict, Entry, Hive, Outcome, Proposal
from hivespace.cli.display import in_full
from hivespace.cli.options import OPERATOR
from hivespace.cli.terminal import say
from hivespace.text import one_of
from hivespace.values.limits import check_size, checked_name

_SETTLE = 0.1  # lets the turns that led to a question be printed before it
_QUESTION = "Allow it? y or n, then a note if you like: "


class Person(NamedTuple):
    name: str
    desk: str


class Prompt:
    """With a `person`, each line that answers no approval is posted at their desk.

    A terminal is read at any time. A pipe's lines are all there at once, so each waits until the
    hive is at rest or asks for an approval.
    """

    def __init__(self, hive: Hive, person: Person | None = None) -> None:
        if person is not None:
            one_of(person.desk, hive.desks, "desk")
            if hive.is_actor(checked_name(person.name, "--name")):
                raise BadInput(f"{person.name} is one of the team's actors; choose another --name")
        self._hive, self._person = hive, person
        self._terminal = sys.stdin is not None and sys.stdin.isatty()
        self._present = self._terminal or (person is not None and sys.stdin is not None)
        self._asking: tuple[int, str] | None = None  # the action on show, and who answers it
        self._resting = False
        self._typed = bytearray()
        self._news = anyio.Event()

    async def serve(self) -> None:
        if self._present:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._ask)
                tasks.start_soon(self._follow)
                await self._listen()
                tasks.cancel_scope.cancel()
            self._present = False
            self._stir()

    async def goes_on(self, outcome: Outcome) -> bool:
        """After a run has stopped, wait for something new. False if nothing will come."""
        asked = outcome.reason == "waiting" and bool(self._mine())
        if not (asked or (self._person and outcome.reason in ("idle", "stuck", "waiting"))):
            return False

        def moved() -> bool:
            return self._hive.digest != outcome.digest

        if self._present and not asked:
            await anyio.sleep(_SETTLE)
            if self._terminal and not moved():
                print("> ", end="", flush=True)
        self._resting = not asked
        self._stir()
        await self._until(lambda: moved() or not self._present)
        self._resting = False
        return moved()

    def _mine(self) -> list[Entry[Proposal]]:
        """What may be answered here. Somebody who gave a name cannot answer under another."""
        hive = self._hive
        name = self._person.name if self._person else OPERATOR
        return [a for a in hive.approvals() if name == OPERATOR or hive.approver(a) in (None, name)]

    async def _ask(self) -> None:
        hive = self._hive
        while True:
            await self._until(lambda: bool(self._mine()))
            await anyio.sleep(_SETTLE)
            for action in self._mine()[:1]:
                by = hive.approver(action) or (self._person.name if self._person else OPERATOR)
                say((f"{action.author} asks {by}: ", "bold yellow"), in_full(action))
                print(_QUESTION, end="" if self._terminal else "\n", flush=True)
                self._asking = action.seq, by
                self._stir()
                await self._until(lambda: action not in hive.approvals())  # noqa: B023
                if self._asking is not None and self._terminal:
                    print("(no longer asked)")
                self._asking = None

    async def _listen(self) -> None:
        always = self._terminal and self._person is not None
        while True:
            await self._until(lambda: always or self._resting or self._asking is not None)
            if (line := await self._line()) is None:
                return
            word, _, note = line.partition(" ")
            if self._asking and word.lower().rstrip(",") in ("y", "yes", "n", "no"):
                (seq, by), self._asking = self._asking, None
                with contextlib.suppress(Conflict):  # it timed out, or was answered elsewhere
                    await self._hive.approve(seq, Approval(word[0] in "yY", note.strip()), by=by)
            elif self._person and line:
                self._resting = False
                await self._hive.post(line, author=self._person.name, desk=self._person.desk)
            elif self._asking and self._terminal:
                print(_QUESTION, end="", flush=True)

    async def _line(self) -> str | None:
        typed, searched = self._typed, 0
        while (end := typed.find(b"\n", searched)) < 0:
            check_size(searched := len(typed))
            # Not input(): a thread that is left inside it makes the interpreter's exit fail.
            more = await to_thread.run_sync(os.read, 0, 65_536, abandon_on_cancel=True)
            if not (more or typed):
                return None
            typed += more or b"\n"
        line = typed[:end].decode("utf-8-sig", errors="replace").strip()
        del typed[: end + 1]
        return line

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self._news.wait()

    async def _follow(self) -> None:
        position = 0
        while True:
            self._stir()
            position = await self._hive.changed(position)

    def _stir(self) -> None:
        """The hive or the prompt has changed, so look again at all that is waited for."""
        self._news.set()
        self._news = anyio.Event()
