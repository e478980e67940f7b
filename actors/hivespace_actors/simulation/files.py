"""Reading a workload from a file. Its content decides the format, not its name."""

import codecs
import json
import os
import re
from collections.abc import Iterator

from hivespace import BadInput

from .fields import Unreadable, add_step, check_names, field_name
from .spreadsheet import read_csv
from .wfformat import read_wfformat
from .workload import Step, Workload, shown, within_limit

MAX_BYTES = 256 * 2**20
MAX_VALUES = 20_000_000
_SPACE = re.compile(r"[\s\ufeff]*")
# JSON under a comment or in a code fence is still JSON, and is refused as that and not as CSV.
_JSON_START = re.compile(r"\s*+((//|```).*+\s*+){0,50}+(\{|\[\s*[\[{\]])")


def read_workload(path: str | os.PathLike[str]) -> Workload:
    """Read WfFormat, or a task list in CSV or JSON Lines. A fault raises `BadInput`."""
    name = os.fspath(path)
    text = read_text(name)
    if not text.strip():
        raise BadInput(f"{name}: the file is empty; it needs tasks with an id and a duration")
    read, marks = (_read_json, ",[{") if _JSON_START.match(text) else (read_csv, ",;|\t \n\r")
    # A parsed value takes some thirty times the room of its text, so they are counted first.
    if sum(map(text.count, marks)) > MAX_VALUES:
        raise BadInput(f"{name}: it holds more than the limit of {MAX_VALUES:,} values")
    return Workload.of(name, read(name, text))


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


def _read_json(name: str, text: str) -> list[Step]:
    found = _json_values(name, text.replace("\r\n", "\n").replace("\r", "\n"))
    values = within_limit(name, found)
    if len(values) == 1:
        only = values[0][1]
        if isinstance(only, dict) and "workflow" in only and "duration" not in only:
            return read_wfformat(name, only)
        if isinstance(only, list):
            values = [
                (f"item {number}", item) for number, item in enumerate(within_limit(name, only), 1)
            ]
    steps: list[Step] = []
    for place, value in values:
        try:
            if not isinstance(value, dict):
                raise Unreadable(
                    f"a task is an object with an id and a duration, not {shown(value)}"
                )
            names = [field_name(key) for key in value]
            check_names(names)
            task = dict(zip(names, value.values(), strict=True))
            add_step(steps, task.get("id"), task.get("duration"), task.get("after"), place)
        except Unreadable as error:
            raise BadInput(f"{name}, {place}: {error}") from None
    return steps


def _json_values(name: str, text: str) -> Iterator[tuple[str, object]]:
    """Each top-level value with its line, whether there is one to a line or one to the file."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    line, counted, end = 1, 0, 0
    while (space := _SPACE.match(text, end)) and (start := space.end()) < len(text):
        line += text.count("\n", counted, start)
        counted = start
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            begun = f" (in the value that starts on line {line})" if error.lineno > line else ""
            raise BadInput(
                f"{name}, line {error.lineno}, column {error.colno}: "
                f"this is not valid JSON{begun}: {error.msg.removesuffix(' at')}"
            ) from None
        except RecursionError:
            raise BadInput(f"{name}, line {line}: the JSON is nested too deeply") from None
        except Unreadable as error:
            raise BadInput(f"{name}, line {line}: {error}") from None
        except ValueError:
            raise BadInput(f"{name}, line {line}: a number has too many digits") from None
        yield f"line {line}", value


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found = dict(pairs)
    if len(found) < len(pairs):
        key = next(key for key, value in pairs if found.pop(key, pairs) is pairs)
        raise Unreadable(f"the key {shown(key)} is given twice in one object; keep one")
    return found
