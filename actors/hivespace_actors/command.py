"""A program in a model's place: the prompt on its standard input, the answer on its output."""

import os
import shutil
from collections.abc import Mapping, Sequence
from typing import ClassVar

import attrs

from hivespace import BadInput
from hivespace_actors import process
from hivespace_actors.chat.keys import without_keys
from hivespace_actors.chat.model import (
    ModelCall,
    ModelRejected,
    ModelUnavailable,
    Request,
    at_least,
    seconds,
)

__all__ = ["Command"]

_ERROR_KEPT, _ERROR_SHOWN = 16_384, 1_000


@attrs.frozen
class Command:
    """A model for `Chat` that runs a program once for each call.

    The prompt is sent to the program's standard input, and its standard output is the reply. The
    program has a process group of its own, which ends when the call or the hive does.

    Args:
        command: The program and its arguments, as a list of words. No shell reads it.
        timeout: The seconds that one call may take.
        max_output: The most bytes that the program may write. If it writes more, it is stopped,
            and its reply counts as cut off.
        cwd: The folder in which the program runs. The default is the current folder.
        env: Environment variables to add to those of this process.

    Raises:
        BadInput: if `command` is not a list of words, a value in `env` is not text, or a number
            is out of range.
    """

    command: Sequence[str]
    timeout: float = attrs.field(default=600, kw_only=True, validator=seconds)
    max_output: int = attrs.field(default=1_000_000, kw_only=True, validator=at_least(1))
    cwd: str | None = attrs.field(default=None, kw_only=True)
    env: Mapping[str, str] = attrs.field(factory=dict, kw_only=True, repr=False)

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
        """Wiring: runs the program once, and returns what it printed as the reply."""
        import anyio

        self._check()
        name, env = os.path.basename(self.command[0]), {**os.environ, **self.env}
        # With enough beyond the limit to find a key at the cut.
        output = process.Output(self.max_output + _ERROR_KEPT, stops=True)
        errors = process.Output(_ERROR_KEPT)
        try:
            with anyio.move_on_after(self.timeout) as limit:
                status = await process.run(
                    self.command, prompt_of(request), output, errors, cwd=self.cwd, env=env
                )
        except OSError as error:
            raise ModelRejected(f"{self.command[0]} cannot be started: {error}") from None
        if limit.cancelled_caught:
            raise ModelUnavailable(f"{name} was stopped after {self.timeout:g} s")
        text = self._decoded(output.data)
        if len(output.data) > self.max_output:
            kept = text.encode()[: self.max_output].decode(errors="ignore")
            return ModelCall("command", name, kept, "length")
        if status:
            said = self._decoded(errors.data).strip() or text.strip()
            raise ModelUnavailable(f"{name} exited with status {status}: {said[-_ERROR_SHOWN:]}")
        # An empty reply would be asked for again, and a program's work is not to be done twice.
        return ModelCall("command", name, text if text.strip() else "[no output]")

    def _decoded(self, written: bytearray) -> str:
        return without_keys(without_keys(written.decode("utf-8-sig", "replace")), self.env)


def prompt_of(request: Request) -> str:
    parts = [
        "[you] " + "\n  ".join(said.content.splitlines())
        if said.role == "assistant"
        else said.content
        for said in request.messages
    ]
    return "\n\n".join(parts) + "\n"
