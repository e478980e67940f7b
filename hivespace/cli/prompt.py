"""Asking the person at the terminal for approvals while a hive runs."""

import contextlib
import os
import sys

import anyio
from anyio import to_thread

from hivespace.cli.terminal import say
from hivespace.errors import Conflict
from hivespace.records.values import Approval
from hivespace.runtime.hive import Hive
from hivespace.scheduler.narration import show
from hivespace.scheduler.outside import OPERATOR

_SETTLE = 0.1  # lets the turns that led to the question be printed before it


class Prompt:
    def __init__(self, hive: Hive) -> None:
        self._hive = hive
        self._present = sys.stdin is not None and sys.stdin.isatty()

    async def serve(self) -> None:
        hive = self._hive
        while self._present:
            change = hive._change
            if not hive._ledger.approvals:
                await change.wait()
                continue
            await anyio.sleep(_SETTLE)
            for action in hive.approvals()[:1]:
                wait = hive._ledger.approvals.get(action.seq)
                by = (wait and wait.detail[1]) or OPERATOR
                # In full: nobody should allow what was cut off.
                what = f"{action.kind} {show(action._packed.data, None)}"
                say((f"{action.author} asks {by}: ", "bold yellow"), what)
                if (answer := await self._ask()) is not None:
                    with contextlib.suppress(Conflict):  # it timed out, or was answered elsewhere
                        await hive.approve(action, answer, by=by)
        hive._announce()

    async def answered(self) -> bool:
        """Wait for one of the open approvals to be settled. False if none will be."""
        hive = self._hive
        waiting = list(hive._ledger.approvals)
        while self._present and waiting:
            if any(seq not in hive._ledger.approvals for seq in waiting):
                return True
            await hive._change.wait()
        return False

    async def _ask(self) -> Approval | None:
        while True:
            print("Allow it? y or n, then a note if you like: ", end="", flush=True)
            # Not input(): a thread that is left inside it makes the interpreter's exit fail.
            typed = await to_thread.run_sync(os.read, 0, 4096, abandon_on_cancel=True)
            if not typed:
                self._present = False
                return None
            word, _, note = typed.decode(errors="replace").strip().partition(" ")
            if word.lower().rstrip(",") in ("y", "yes", "n", "no"):
                return Approval(word[0] in "yY", note.strip())
