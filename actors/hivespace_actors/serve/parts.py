"""A2A's parts as the board's values, and back."""

import json
from collections.abc import Sequence
from typing import Any

from a2a.types import a2a_pb2 as a2a
from a2a.utils.errors import ContentTypeNotSupportedError, InvalidParamsError
from google.protobuf.json_format import MessageToDict, ParseDict  # type: ignore[import-untyped]

from hivespace import Entry, Raw, to_json

_EXACT = 2**53  # A2A's numbers are doubles, and from here on several integers share one


def value_of(message: a2a.Message, accepts: Sequence[str]) -> str | Raw:
    """A lone data part is a value of a kind that the server `accepts`. All else is one text.

    A caller may not choose any kind it likes, or it could speak as the team's own actors do.
    """
    parts = message.parts
    named = [MessageToDict(part.metadata).get("kind") for part in parts if part.HasField("data")]
    if len(parts) == len(named) == 1 and (accepts or named[0] is not None):
        kind = accepts[0] if named[0] is None and len(accepts) == 1 else named[0]
        if kind not in accepts:
            kinds = ", ".join(accepts) or "none, so send text"
            raise InvalidParamsError(f"a data part's metadata.kind must be one of these: {kinds}")
        return Raw(kind, _data(parts[0]))
    text = "\n\n".join(map(_text, parts))
    if not text.strip():
        raise InvalidParamsError("the message is empty")
    return text


def part_of(entry: Entry[Any]) -> a2a.Part:
    data = to_json(entry)["data"]
    if entry.kind == "str":
        return text_part(data)
    if entry.kind == "Message" and isinstance(data, dict) and isinstance(data.get("text"), str):
        return text_part(data["text"])
    part = a2a.Part(media_type="application/json")
    ParseDict(_as_doubles(data), part.data)
    part.metadata["kind"] = entry.kind
    return part


def text_part(text: str) -> a2a.Part:
    return a2a.Part(text=_whole(text))


def _text(part: a2a.Part) -> str:
    media_type = part.media_type.partition(";")[0].strip().lower()
    match part.WhichOneof("content"):
        case "text":
            return part.text
        case "data":
            return json.dumps(_data(part), ensure_ascii=False)
        case "raw" if media_type.startswith("text/") or media_type == "application/json":
            try:
                return part.raw.decode("utf-8-sig")
            except UnicodeDecodeError:
                raise InvalidParamsError("a file of text must be in UTF-8") from None
        case None:
            raise InvalidParamsError("a part has no text and no data")
    raise ContentTypeNotSupportedError("this team takes text, data and files of text, and no URL")


def _data(part: a2a.Part) -> Any:
    return _as_integers(MessageToDict(part.data))


def _as_integers(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _as_integers(data[key]) for key in sorted(data)}  # a Struct has no order
    if isinstance(data, list):
        return list(map(_as_integers, data))
    if isinstance(data, float) and abs(data) >= _EXACT:
        raise InvalidParamsError(
            f"A2A rounds a number as large as {data:.3g}; send it as a string, in quotes"
        )
    return int(data) if isinstance(data, float) and data.is_integer() else data


def _as_doubles(data: Any) -> Any:
    """An integer that a double would round goes as its digits."""
    if isinstance(data, dict):
        return {_whole(key): _as_doubles(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_as_doubles, data))
    if isinstance(data, str):
        return _whole(data)
    return str(data) if isinstance(data, int) and abs(data) >= _EXACT else data


def _whole(text: str) -> str:
    """Protobuf refuses half of a surrogate pair, which a journal can hold."""
    return text.encode(errors="replace").decode()
