"""A run's input, posted so that giving it to the same journal again posts nothing twice."""

import re
from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

from hivespace.errors import BadInput
from hivespace.handlers.outside import Setup
from hivespace.values.canonical import encode
from hivespace.values.context import Raw
from hivespace.values.entry import GENERAL
from hivespace.values.kinds import Kinds

_KEY = re.compile(r"input-\d+-([0-9a-f]{16})")


def post_new(board: Setup, values: Iterable[Any], desk: str | None) -> None:
    """Post each value, unless the journal has had it as input as often as it has come so far.

    So the order may change between runs, and a value that is given twice is two tasks.
    """
    keys, kinds, place = board._ledger.board.keys, board._ledger.board.kinds, desk or GENERAL
    given = list(values)
    marks = _marks(kinds, given)
    found = ((_KEY.fullmatch(key), seq) for (at, key), seq in keys.items() if at == place)
    earlier = [(match[1], seq) for match, seq in found if match] if given else []
    known = list(_recognised(board, earlier, given, marks))
    had, wanted = Counter(known), set(marks)
    if wanted - had.keys():
        lost = [seq for (_, seq), mark in zip(earlier, known, strict=True) if mark not in wanted]
        _refuse_renamed(board, lost, {n: v for n, v in enumerate(given) if not had[marks[n]]})
    for index, (value, mark) in enumerate(zip(given, marks, strict=True)):
        if had[mark]:
            had[mark] -= 1
            continue
        while (place, f"input-{index}-{mark}") in keys:
            index += 1
        board.post(value, desk=desk, key=f"input-{index}-{mark}")


def _recognised(
    board: Setup, earlier: list[tuple[str, int]], given: list[Any], marks: list[str]
) -> Iterable[str]:
    """Today's mark for each earlier input. A value's data may change with its class or format."""
    wanted, had = set(marks), {mark for mark, _ in earlier}
    if not had - wanted or not wanted - had:
        return [mark for mark, _ in earlier]
    kinds = board._ledger.board.kinds
    old = kinds.copy()
    old.format = 1
    today = {
        _try_mark(old, v): mark for v, mark in zip(given, marks, strict=True) if mark not in had
    }

    def current(mark: str, seq: int) -> str:
        if mark in wanted or mark in today:
            return today.get(mark, mark)
        return _try_mark(kinds, board._load(seq)._packed.peek()) or mark

    return [current(*pair) for pair in earlier]


def _refuse_renamed(board: Setup, lost: list[int], new: dict[int, Any]) -> None:
    """If earlier input cannot be read any more, new input with the same contents is its twin.

    Something must link the two besides: the name of the class, or that of a field.
    """
    kinds = board._ledger.board.kinds
    stored = ((seq, board._load(seq)._packed) for seq in lost)
    unread = {
        likeness: seq
        for seq, packed in stored
        if isinstance(packed.peek(), Raw) or kinds.misfit(packed.kind, packed.data)
        for likeness in _likenesses(kinds.current(packed.kind), packed.plain)
    }
    for index, value in new.items() if unread else ():
        packed = kinds.pack(value)
        twins = (unread[key] for key in _likenesses(packed.kind, packed.plain) if key in unread)
        if not isinstance(value, Raw) and (seq := next(twins, None)):
            raise BadInput(
                f"input {index + 1} looks like entry {seq} with its class or a field renamed, and "
                f"would be done again. Say what changed, with types=[Upgrade({packed.kind}, ...)]. "
                "If it is another thing, list the earlier class in types=, or use a new journal"
            )


def _likenesses(kind: str, data: Any) -> list[tuple[str, str, bytes]]:
    """The values of its fields, beside each name that it has. A twin shares one of these."""
    if not data or not isinstance(data, dict):
        return []
    contents = blake2b(encode(sorted(map(encode, data.values()))).encode()).digest()
    return [("class", kind, contents), *(("field", name, contents) for name in data)]


def _marks(kinds: Kinds, given: list[Any]) -> list[str]:
    marks: list[str] = []
    try:
        for value in given:
            marks.append(_mark(kinds, value))
    except BadInput as error:
        if len(given) > 1:
            error.args = (f"input {len(marks) + 1:,} of {len(given):,}: {error}",)
        raise
    return marks


def _mark(kinds: Kinds, value: Any) -> str:
    packed = kinds.pack(value)
    return blake2b(encode([packed.kind, packed.data]).encode(), digest_size=8).hexdigest()


def _try_mark(kinds: Kinds, value: Any) -> str | None:
    try:
        return _mark(kinds, value)
    except BadInput:
        return None
