"""Asking a user's check, and saying what went wrong."""

import re
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import CoroutineType, GeneratorType
from typing import NamedTuple

from hivespace.handlers.view import View
from hivespace.testing.steps import Read, StepLog

Check = Callable[[View], object]
_FRAME = re.compile(r'File "(.+)", line (\d+), in .*\n(?: {4}(.*))?')
_RUNTIME = str(Path(__file__).parent.parent / "_")[:-1]


class Problem(NamedTuple):
    kind: str  # invariant, final, liveness, handler, stuck or resume
    error: str  # with the kind, what a shrunk schedule must still show
    message: str
    where: str = ""  # in the user's code
    reads: Sequence[Read] = ()  # of the check that failed
    activations: Sequence[int] = ()  # that failed, or are stuck
    cycle: int = 0  # how many of the last steps repeat


class Verdict(NamedTuple):
    complaint: str | None  # None if it passed
    reads: list[Read]
    error: str = ""
    where: str = ""

    def problem(self, kind: str, name: str, when: str) -> Problem | None:
        if self.complaint is None:
            return None
        return Problem(kind, self.error, f"{name} {self.complaint}, {when}", self.where, self.reads)


def ask(check: Check, view: View, log: StepLog, *, none_passes: bool = True) -> Verdict:
    """None passes so that a check can use `assert`, but is no evidence that something happened."""
    with log.apart() as reads:
        try:
            said = check(view)
            if isinstance(said, CoroutineType | Iterator):  # true, whatever it would have said
                if isinstance(said, CoroutineType | GeneratorType):
                    said.close()
                raise TypeError(f"it gave a {type(said).__name__}, which checks nothing")
            if said or (said is None and none_passes):
                return Verdict(None, reads)
        except Exception as raised:
            error, trace = type(raised).__name__, "".join(traceback.format_tb(raised.__traceback__))
            return Verdict(f"raises {error}: {raised}".rstrip(": "), reads, error, place_in(trace))
    code = getattr(check, "__code__", None)
    where = _place(code.co_filename, code.co_firstlineno) if code else ""
    complaint = "is None (it must return a true value)" if said is None else "is false"
    return Verdict(complaint, reads, "", where)


def place_in(trace: str) -> str:
    """The innermost line of a traceback that is not the runtime's own."""
    frames = [frame for frame in _FRAME.findall(trace) if not frame[0].startswith(_RUNTIME)]
    if not frames:
        return ""
    file, line, code = frames[-1]
    return _place(file, line) + (f": {code.strip()}" if code else "")


def _place(file: str, line: object) -> str:
    path = Path(file)
    return (
        f"{path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else file}, line {line}"
    )
