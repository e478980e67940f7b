"""Catching a team whose turns depend on anything but its journal.

One run is recorded and then replayed: here, under a profiler that sees calls to the clock and the
global dice, and in other processes, whose strings hash differently and so order sets differently.
"""

import datetime
import gc
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from importlib.machinery import PathFinder
from types import FrameType, ModuleType
from typing import Any

from hivespace.errors import BadInput, Diverged
from hivespace.handlers.outside import Setup
from hivespace.handlers.turn import Turn
from hivespace.journal.memory import MemoryStore
from hivespace.runtime.replay import replay_store
from hivespace.runtime.simulation import off_loop
from hivespace.runtime.team import Team

_CLOCKS = ("time", "time_ns", "monotonic", "monotonic_ns", "perf_counter", "perf_counter_ns")
_CLOCK_CALLS = [getattr(time, name) for name in _CLOCKS]
_BYSTANDERS = ("logging", "importlib", "_frozen_importlib")  # they read the clock to no effect
_GLOBAL_DICE = getattr(random.random, "__self__", None)
_CHILD = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer);"
    "from hivespace.testing.determinism import _child; _child()"
)


def assert_deterministic(
    team: Team,
    *values: Any,
    seed: int = 0,
    deps: Any = None,
    setup: Callable[[Setup], object] | None = None,
    max_turns: int = 10_000,
    processes: int = 5,
) -> None:
    """Records one simulated run of a team, and checks that it can be replayed exactly.

    The run is replayed once under a profiler that sees calls to the clock and the global `random`,
    and then in other processes, where sets have other orders. Work may do what it likes, since its
    results are recorded.

    Args:
        *values, seed, deps, setup, max_turns: The input and the settings, as for `team.run`.
        processes: How many other processes replay the run. Each has at least an even chance to
            expose a dependence on the order of a set. Pass 0 if cloudpickle cannot pickle the team.

    Raises:
        AssertionError: if a replay differs, or the team reads the clock or the global `random`. The
            message names the turn.
        BadInput: if the team or its `deps` cannot be sent to another process.
    """
    __tracebackhide__ = True
    frozen = _pickled(team, deps) if processes else b""
    outcome = team.run(
        *values, simulate=True, seed=seed, deps=deps, setup=setup, max_turns=max_turns
    )
    store = outcome.board._ledger.source
    problem = off_loop(lambda: _replay_here(team, store, deps))
    if problem is None and processes:
        problem = _replay_elsewhere(frozen, store.read(0, sys.maxsize), processes)
    if problem is not None:
        raise AssertionError(problem)


def _replay_here(team: Team, store: MemoryStore, deps: Any) -> str | None:
    reads: list[str] = []

    def watch(frame: FrameType, event: str, called: Any) -> None:
        if event == "c_call" and not reads and (what := _source(called)):
            reads.extend(_blame(frame, what))

    previous, collecting = sys.getprofile(), gc.isenabled()
    gc.disable()  # a collector's callback may read the clock, in the middle of any turn
    sys.setprofile(watch)
    try:
        replay_store(team, store, deps)
    except Diverged as error:
        state = "state outside the board: in `self`, a global, a closure or `deps`"
        reads.append(f"a second run {error}\nLook for a clock, dice, or {state}.")
    finally:
        sys.setprofile(previous)
        if collecting:
            gc.enable()
    return reads[0] if reads else None


def _source(called: Any) -> str | None:
    owner, name = getattr(called, "__self__", None), getattr(called, "__name__", "")
    dated = isinstance(owner, type) and issubclass(owner, datetime.date)
    if called in _CLOCK_CALLS or (dated and name in ("now", "utcnow", "today")):
        return "the wall clock; use turn.now"
    if owner is _GLOBAL_DICE or called is os.urandom:
        return "the global random; use turn.random"
    return None


def _blame(frame: FrameType, what: str) -> Iterator[str]:
    """Who made the call, if it was the team's code."""
    place, turn = "", None
    for caller in _stack(frame):
        module = caller.f_globals.get("__name__", "").partition(".")[0]
        if module in _BYSTANDERS:
            return
        if module == "hivespace":
            turn = getattr(caller.f_locals.get("self"), "turn", None)
            if place and isinstance(turn, Turn):
                yield f"turn {turn.turns}, actor {turn.actor!r}: {place} reads {what}"
            elif place and (ledger := getattr(caller.f_locals.get("self"), "_ledger", None)):
                when = f"at turn {ledger.turns.count}"
                yield f"{when}, in a bid, a fold or a policy: {place} reads {what}"
            elif place:
                continue
            return
        if not place and module not in sys.stdlib_module_names:
            place = f"{caller.f_code.co_filename}, line {caller.f_lineno},"


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _pickled(team: Team, deps: Any) -> bytes:
    from hivespace.work.pickling import pickled_with

    homes = {sys.modules.get(getattr(a.handler, "__module__", "")) for a in team._actors.values()}
    strays = [module for module in homes if module and not _importable(module)]
    try:
        return pickled_with(strays, (team, deps))
    except Exception as error:
        raise BadInput(
            f"the team or its deps cannot be sent to another process ({error}); "
            "pass processes=0 to check all but set order"
        ) from error


def _importable(module: ModuleType) -> bool:
    top = module.__name__.partition(".")[0]
    return top == "__main__" or top.startswith("hivespace") or bool(PathFinder.find_spec(top))


def _replay_elsewhere(frozen: bytes, rows: object, processes: int) -> str | None:
    import pickle

    message = pickle.dumps(sys.path) + frozen + pickle.dumps(rows)
    for number in range(processes):
        environment = {**os.environ, "PYTHONHASHSEED": str(1001 + number)}
        command = [sys.executable, "-c", _CHILD]
        done = subprocess.run(command, input=message, capture_output=True, env=environment)
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise BadInput(f"the team cannot run in another process ({cause}); pass processes=0")
        if diverged := json.loads(done.stdout.splitlines()[-1]):
            return f"another process {diverged}\nLook for the order of a set, or hash(); sort it."
    return None


def _child() -> None:
    import pickle

    team, deps = pickle.load(sys.stdin.buffer)
    store, diverged = MemoryStore(), None
    store.lock()
    store.append(pickle.load(sys.stdin.buffer), {})
    try:
        replay_store(team, store, deps)
    except Diverged as error:
        diverged = str(error)
    print("\n" + json.dumps(diverged))
