"""A program in a model's place: the prompt on its standard input, the answer on its output."""

import contextlib
import os
import shutil
import signal
import tempfile
from collections.abc import Mapping, Sequence
from typing import IO, TYPE_CHECKING, ClassVar

import attrs

from hivespace import BadInput
from hivespace_actors.chat.keys import without_keys
from hivespace_actors.chat.model import (
    ModelCall,
    ModelRejected,
    ModelUnavailable,
    Request,
    at_least,
    seconds,
)

if TYPE_CHECKING:
    from anyio.abc import ByteReceiveStream, Process

__all__ = ["Command"]

_GRACE = 1.0  # between SIGTERM and SIGKILL
_POLL = 0.02
_ERROR_KEPT, _ERROR_SHOWN = 16_384, 1_000


@attrs.frozen
class Command:
    """A model for `Chat` that runs a program, without a shell, once for each call.

    The program has a process group of its own, which ends when the call does, for any reason.
    """

    command: Sequence[str]
    timeout: float = attrs.field(default=600, kw_only=True, validator=seconds)
    max_output: int = attrs.field(default=1_000_000, kw_only=True, validator=at_least(1))
    """Bytes. A program that writes more is stopped, and its answer counts as cut off."""
    cwd: str | None = attrs.field(default=None, kw_only=True)
    env: Mapping[str, str] = attrs.field(factory=dict, kw_only=True, repr=False)
    """Variables to add to this process's own."""

    _calls_tools: ClassVar[bool] = False

    def __attrs_post_init__(self) -> None:
        words = self.command
        if isinstance(words, str) or not words or not all(isinstance(w, str) for w in words):
            raise BadInput(
                'a command is a list of words, such as ["wc", "-w"], since no shell reads it'
            )
        if not all(isinstance(text, str) for pair in self.env.items() for text in pair):
            raise BadInput("env gives each variable's value as text")

    def _check(self) -> None:
        """Raise `ModelRejected` if the program cannot be found."""
        program = self.command[0]
        if self.cwd is not None and not os.path.isdir(self.cwd):
            raise ModelRejected(f"{program} cannot run in {self.cwd}: there is no such folder")
        where = os.path.join(self.cwd or "", program) if os.path.dirname(program) else program
        if shutil.which(where, path=self.env.get("PATH")) is None:
            raise ModelRejected(f"there is no program {program!r} that can be run")

    async def complete(self, request: Request, /) -> ModelCall:
        import anyio

        self._check()
        name, output, errors = os.path.basename(self.command[0]), bytearray(), bytearray()
        # A file and not a pipe, so that a program which reads none of it blocks nothing.
        with tempfile.TemporaryFile() as stdin:
            stdin.write(_text(request).encode())
            stdin.seek(0)
            with anyio.move_on_after(self.timeout) as limit:
                status = await self._run(stdin, output, errors)
        if limit.cancelled_caught:
            raise ModelUnavailable(f"{name} was stopped after {self.timeout:g} s")
        text = self._decoded(output)
        if len(output) > self.max_output:
            kept = text.encode()[: self.max_output].decode(errors="ignore")
            return ModelCall("command", name, kept, "length")
        if status:
            said = self._decoded(errors).strip() or text.strip()
            raise ModelUnavailable(f"{name} exited with status {status}: {said[-_ERROR_SHOWN:]}")
        # An empty reply would be asked for again, and a program's work is not to be done twice.
        return ModelCall("command", name, text if text.strip() else "[no output]")

    def _decoded(self, written: bytearray) -> str:
        return without_keys(without_keys(written.decode("utf-8-sig", "replace")), self.env)

    async def _run(self, stdin: IO[bytes], output: bytearray, errors: bytearray) -> int | None:
        import anyio

        try:
            process = await anyio.open_process(
                list(self.command),
                stdin=stdin,
                cwd=self.cwd,
                env={**os.environ, **self.env},
                start_new_session=True,
            )
        except OSError as error:
            raise ModelRejected(f"{self.command[0]} cannot be started: {error}") from None

        async def read_output(stream: "ByteReceiveStream") -> None:
            async for chunk in stream:
                output.extend(chunk)
                if len(output) > self.max_output + _ERROR_KEPT:  # enough to find a key at the cut
                    readers.cancel_scope.cancel()

        async def read_errors(stream: "ByteReceiveStream") -> None:
            async for chunk in stream:
                errors[:] = (errors + chunk)[-_ERROR_KEPT:]

        try:
            async with anyio.create_task_group() as readers:
                assert process.stdout and process.stderr
                readers.start_soon(read_output, process.stdout)
                readers.start_soon(read_errors, process.stderr)
                await _exit_of(process)
                _signal(process, kill=True)  # what it left running holds the pipes open
                readers.cancel_scope.deadline = anyio.current_time() + _GRACE
        finally:
            with anyio.CancelScope(shield=True):
                if process.returncode is None:
                    _signal(process, kill=False)
                    with anyio.move_on_after(_GRACE):
                        await _exit_of(process)
                    _signal(process, kill=True)
                with anyio.move_on_after(_GRACE):
                    await process.aclose()
        return process.returncode


async def _exit_of(process: "Process") -> None:
    """asyncio's own `wait` also waits for the pipes, which the program's children may hold."""
    import anyio

    while process.returncode is None:
        with anyio.move_on_after(_POLL):
            await process.wait()


def _signal(process: "Process", kill: bool) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL if kill else signal.SIGTERM)
        else:
            process.kill()


def _text(request: Request) -> str:
    parts = [
        "[you] " + "\n  ".join(said.content.splitlines())
        if said.role == "assistant"
        else said.content
        for said in request.messages
    ]
    return "\n\n".join(parts) + "\n"
