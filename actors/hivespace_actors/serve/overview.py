"""The console's two lists: the hives with their states, and all that waits for a person."""

import contextlib
import json
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from hivespace import BadInput, Entry, History, HiveInfo, Hives, JournalError, Proposal, to_json

Json = dict[str, Any]
_PAGE = 100
_LONGEST_ACTION = 20_000
_STATES = ("working", "waiting", "at rest", "stopped", "dead")


class _Needs(NamedTuple):
    actions: list[Json]
    paused: frozenset[str]
    parked: bool


class Overview:
    """It is asked every second or so, and opens only the journals that have grown since."""

    def __init__(self, hives: Hives) -> None:
        self._hives = hives
        self._known: dict[tuple[str, int, float], _Needs] = {}

    async def now(self, query: Mapping[str, str]) -> Json:
        state, prefix, after = (query.get(name, "") for name in ("state", "prefix", "after"))
        if state and state not in _STATES:
            raise BadInput(f"a state is one of: {', '.join(_STATES)}")
        everything = await self._hives.list()
        found = [
            info
            for info in everything
            if info.name > after and info.name.startswith(prefix) and state in ("", info.state.name)
        ]
        needs = await self._needs(everything)
        waiting = [{"hive": name, **action} for name in needs for action in needs[name].actions]
        waiting.sort(key=lambda action: action["time"])
        held = [info for info in everything if _is_held(info, needs.get(info.name))]
        held.sort(key=lambda info: -info.time)
        return {
            "now": time.time(),
            "hives": list(map(_hive_data, found[:_PAGE])),
            "more": len(found) > _PAGE,
            "states": Counter(info.state.name for info in everything),
            "approvals": waiting[:_PAGE],
            "approval_count": len(waiting),
            "held": list(map(_hive_data, held[:_PAGE])),
        }

    async def _needs(self, hives: list[HiveInfo]) -> dict[str, _Needs]:
        known, current = self._known, {}
        for info in hives:
            key = (info.name, info.position, info.time)
            if info.state.approvals or info.state.name == "waiting":
                with contextlib.suppress(JournalError):  # it was deleted or damaged meanwhile
                    current[key] = known.get(key) or await self._hives.read(info.name, _needs_in)
        self._known = current
        return {key[0]: needs for key, needs in current.items()}


def _is_held(info: HiveInfo, needs: _Needs | None) -> bool:
    if needs is not None and info.state.name == "waiting":
        return needs.parked or not needs.paused.isdisjoint(info.state.waiting_for)
    return info.state.name in ("stopped", "dead")


def _hive_data(info: HiveInfo) -> Json:
    state = info.state
    return {"name": info.name, "state": state.name, "detail": state.detail, "time": info.time}


def _needs_in(history: History) -> _Needs:
    board = history.board
    actions = [_action_data(entry, board.approver(entry)) for entry in board.approvals()]
    return _Needs(actions, frozenset(board.paused()), bool(board.parked()))


def _action_data(entry: Entry[Proposal], approver: str | None) -> Json:
    text = _text_of(entry)
    return {
        "entry": entry.seq,
        "actor": entry.author,
        "time": entry.time,
        "approver": approver,
        "action": text[:_LONGEST_ACTION],
        "cut": len(text) > _LONGEST_ACTION,
    }


def _text_of(entry: Entry[Proposal]) -> str:
    """The action's own sentence, if its class has one."""
    with contextlib.suppress(Exception):  # one class's fault must not hide every other action
        if "__str__" in vars(type(action := entry.value.action)):
            return str(action)
    stored = to_json(entry)["data"]  # all of it, which a repr need not be
    return f"{stored['kind']} {json.dumps(stored['data'], ensure_ascii=False)}"
