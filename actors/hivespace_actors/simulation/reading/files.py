"""Reading a workload from a file. Its content decides the format, not its name."""

import codecs
import os
import re

from hivespace import BadInput

from ..findings import Findings
from ..workload import Workload
from .objects import read_json
from .options import Options
from .outline import without_done
from .recorded import is_journal, read_recorded
from .rows import tasks_in
from .spreadsheet import read_csv

MAX_BYTES = 256 * 2**20
MAX_VALUES = 20_000_000
# JSON under a comment or in a code fence is still JSON, and is refused as that and not as CSV.
_JSON_START = re.compile(r"\s*+((//|```).*+\s*+){0,50}+(\{|\[\s*[\[{\]])")


def read_workload(name: str, options: Options) -> Workload:
    """Raises `BadInput` with all of the file's faults."""
    if is_journal(name):
        return read_recorded(name)
    text, findings = read_text(name), Findings(name)
    if not text.strip():
        raise BadInput(f"{name}: the file is empty; it needs tasks with an id and a duration")
    is_json = _JSON_START.match(text)
    # A parsed value takes some thirty times the room of its text, so they are counted first.
    if sum(map(text.count, ",[{" if is_json else ",;|\t \n\r")) > MAX_VALUES:
        raise BadInput(f"{name}: it holds more than the limit of {MAX_VALUES:,} values")
    if is_json:
        placed = read_json(text, options, findings)
    else:
        placed = tasks_in(read_csv(text, options, findings), options, findings)
    if options.skip_done:
        if not any(task.done for _, task in placed):
            findings.note("no task has a status such as done, so --skip-done leaves nothing out")
        if placed and not (placed := without_done(placed)):
            findings.fault("", "all of its tasks are done")
    return Workload.of(placed, findings)


def read_text(name: str, limit: int = MAX_BYTES) -> str:
    try:
        with open(name, "rb") as file:
            # A pipe or a device has no size, so the read is bounded as well.
            too_large = os.fstat(file.fileno()).st_size > limit
            data = b"" if too_large else file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"{name}: cannot read it: {error.strerror}") from None
    if too_large or len(data) > limit:
        size = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
        raise BadInput(f"{name}: it is larger than the limit of {size}")
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError:
        # What Windows programs write when they are not asked for UTF-8.
        text = data.decode("cp1252", errors="replace")
    if "\0" in text or data.startswith((b"PK\3\4", b"\x1f\x8b")):
        raise BadInput(f"{name}: it is not a text file; unpack it, or save it as CSV")
    return text.removesuffix("\x1a")


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if data[:2].count(0) == 1:
        return "utf-16-le" if data[0] else "utf-16-be"
    return "utf-8-sig"
