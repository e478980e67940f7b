"""The standard library's indivisible values that JSON lacks, each as a tag and a scalar."""

import binascii
import datetime
import ipaddress
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

from hivespace.values.context import TAG, Unfit

MICROSECOND = datetime.timedelta(microseconds=1)
_TZFILE = re.compile(r"tzfile\('(?:.*/zoneinfo/)?(.+)'\)")


class Atom(NamedTuple):
    tag: str
    cls: type
    out: Callable[[Any], Any]
    back: Callable[[Any], Any]


def _base64(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()


def _iso(cls: Any) -> Atom:
    return Atom(cls.__name__, cls, cls.isoformat, cls.fromisoformat)


def _text(tag: str, cls: type) -> Atom:
    return Atom(tag, cls, str, cls)


# Format 1 takes the first that a value is an instance of, and a datetime is also a date.
FORMAT_1_ATOMS = (
    Atom("bytes", bytes, _base64, binascii.a2b_base64),
    _iso(datetime.datetime),
    _iso(datetime.date),
    _iso(datetime.time),
    Atom("timedelta", datetime.timedelta, lambda span: span // MICROSECOND, MICROSECOND.__mul__),
    _text("decimal", Decimal),
    _text("uuid", UUID),
    Atom("path", Path, Path.as_posix, Path),
)
_ATOMS = (
    *FORMAT_1_ATOMS,
    Atom("bytearray", bytearray, _base64, lambda text: bytearray(binascii.a2b_base64(text))),
    Atom("complex", complex, lambda z: [z.real, z.imag], lambda pair: complex(*pair)),
    Atom("range", range, lambda r: [r.start, r.stop, r.step], lambda three: range(*three)),
    Atom("regex", re.Pattern, lambda r: [r.pattern, r.flags], lambda pair: re.compile(*pair)),
    Atom("zone", ZoneInfo, lambda zone: _key_of(zone), ZoneInfo),
    _text("fraction", Fraction),
    _text("posixpath", PurePosixPath),
    _text("windowspath", PureWindowsPath),
    _text("ipv4", ipaddress.IPv4Address),
    _text("ipv6", ipaddress.IPv6Address),
    _text("ipv4network", ipaddress.IPv4Network),
    _text("ipv6network", ipaddress.IPv6Network),
)
BY_TAG = {atom.tag: atom for atom in _ATOMS}
BY_CLASS = {atom.cls: atom for atom in _ATOMS} | {type(Path()): BY_TAG["path"]}
CLOCKS = (datetime.datetime, datetime.time)


def tag_atom(atom: Atom, value: Any) -> dict[str, Any]:
    if isinstance(value, Decimal) and value.is_nan():
        raise Unfit(f"{value!r} is not a number, and equals nothing", "Use None in its place")
    tagged = {TAG: atom.tag, "data": atom.out(value)}
    return tagged | beyond_iso(value) if isinstance(value, CLOCKS) else tagged


def untag_atom(tagged: dict[str, Any]) -> Any:
    value = BY_TAG[tagged[TAG]].back(tagged["data"])
    if value is NotImplemented:
        raise TypeError(f"{tagged['data']!r:.80} is not a {tagged[TAG]}")
    if "zone" in tagged:  # the time on the wall is kept, should the zone's rules have changed
        value = value.replace(tzinfo=ZoneInfo(tagged["zone"]))
    elif "name" in tagged:
        value = value.replace(tzinfo=datetime.timezone(value.utcoffset(), tagged["name"]))
    return value.replace(fold=1) if "fold" in tagged else value


def beyond_iso(moment: datetime.datetime | datetime.time) -> dict[str, Any]:
    """What ISO 8601 leaves out of a time: its zone, or its offset's name, and its fold."""
    rest: dict[str, Any] = {"fold": 1} if moment.fold else {}
    zone = moment.tzinfo
    if zone is None or zone is datetime.UTC:
        return rest
    if isinstance(zone, ZoneInfo):
        rest["zone"] = _key_of(zone)
    elif isinstance(zone, datetime.timezone):
        if (name := zone.tzname(None)) != datetime.timezone(zone.utcoffset(None)).tzname(None):
            rest["name"] = name
    elif key := _dateutils_key(moment):
        rest["zone"] = key
    elif zone.utcoffset(None) is None and not _is_an_offset(zone):
        raise Unfit(
            f"the time zone {zone!r:.80} has no name to be found by",
            "Use zoneinfo.ZoneInfo, as in moment.astimezone(ZoneInfo('Europe/Berlin'))",
        )
    return rest


def _is_an_offset(zone: datetime.tzinfo) -> bool:
    """pytz's zones act as offsets, and the machine's own zone is one, as in `astimezone()`."""
    return hasattr(zone, "localize") or type(zone).__name__ == "tzlocal"


def _dateutils_key(moment: datetime.datetime | datetime.time) -> str | None:
    """dateutil's zones show the file that they were read from, whose path ends in their name."""
    found = _TZFILE.fullmatch(repr(moment.tzinfo))
    try:
        if found and moment.replace(tzinfo=ZoneInfo(found[1])).utcoffset() == moment.utcoffset():
            return found[1]
    except (LookupError, ValueError, OSError):
        pass
    return None


def _key_of(zone: ZoneInfo) -> str:
    if not zone.key:
        raise Unfit("a ZoneInfo that was read from a file has no name", "Use ZoneInfo(key)")
    return zone.key
