"""Stored data without its tags and marks, for people and for programs that lack the classes."""

import json
from typing import Any

from hivespace.values.canonical import decode, encode
from hivespace.values.context import BUILT, EXACT, MEMBER, NOTES, ORDER, ORDERED, TAG, Raw, mark_of
from hivespace.values.limits import SCALARS

_MAPPINGS = ("dict", "ordereddict", "counter", "defaultdict", "mappingproxy")


def untagged(data: Any, most: int | None = None) -> Any:
    """A result, a cue or a tuple's data, as plain JSON. `most` cuts each list short."""
    if type(data) is list:
        return [untagged(item, most) for item in data[:most]]
    if type(data) is not dict:
        return data
    tag = data.get(TAG)
    if type(tag) is not str or "data" not in data:
        return {key: untagged(item, most) for key, item in data.items()}
    if tag == "value":
        return unmarked(data["data"])
    if tag in _MAPPINGS and _is_pairs(data["data"]):
        return {_key(untagged(k)): untagged(item, most) for k, item in data["data"][:most]}
    return untagged(data["data"], most)


def unmarked(data: Any) -> Any:
    """A copy of an entry's data, without what format 2 adds to a class's fields."""
    if type(data) is list:
        return [item if type(item) in SCALARS else unmarked(item) for item in data]
    if type(data) is not dict:
        return data
    if (mark := mark_of(data)) == EXACT or (data.get(TAG) == MEMBER and "data" in data):
        return untagged(data["data"])
    if mark == ORDERED:
        return unmarked(data["data"])
    return {
        key: item if type(item) in SCALARS else unmarked(item)
        for key, item in data.items()
        if key not in NOTES or not _is_note(key, data)
    }


def _is_note(key: str, data: dict[str, Any]) -> bool:
    """A user's dict may have such a key too, as MongoDB's updates have `$set` and `$unset`."""
    item = data[key]
    if key == BUILT:
        return item is True
    if key == ORDER:
        return type(item) is list and {list} == set(map(type, item))
    beside_fields = data.get(BUILT) is True or any(not name.startswith("$") for name in data)
    return type(item) is dict and beside_fields


def raw_from(kind: str, data: Any) -> Raw:
    raw = Raw(kind, unmarked(data))
    if raw.data != data:
        object.__setattr__(raw, "_stored", data)
    return raw


def data_of_raw(raw: Raw) -> Any:
    """A copy of its data, with the marks that it was read with, unless it has been changed."""
    stored = getattr(raw, "_stored", None)
    return decode(encode(stored if stored and unmarked(stored) == raw.data else raw.data))


def _is_pairs(data: Any) -> bool:
    return type(data) is list and all(type(pair) is list and len(pair) == 2 for pair in data)


def _key(key: Any) -> str:
    return key if type(key) is str else json.dumps(key, ensure_ascii=False)
