"""Checking a journal: against its own hashes, and against the team's code."""

import contextlib
import math
from collections.abc import Callable
from typing import Any

from hivespace.errors import BadInput
from hivespace.handlers.team import Plan
from hivespace.handlers.view import View
from hivespace.journal import Place, open_store
from hivespace.journal.store import Store
from hivespace.ledger.activations import ParkedActivation, parked_activation
from hivespace.ledger.ledger import Ledger
from hivespace.runtime.loading import blank, following, latest, run_again, visit
from hivespace.runtime.opening import rerun_all
from hivespace.runtime.simulation import off_loop
from hivespace.scheduler.differences import in_words
from hivespace.scheduler.machine import Machine
from hivespace.scheduler.rerun import Rerun
from hivespace.values.kinds import Kinds
from hivespace.values.limits import whole

Progress = Callable[[View], object] | None


def replay(
    team: Plan, journal: Place, *, deps: Any = None, since: int = 0, progress: Progress = None
) -> str:
    """Runs the team's handlers, bids and policies against a journal, and returns its digest.

    No work is done, and nothing is written.

    Args:
        since: The first turn to check, or the last turn before a deploy. What came earlier is taken
            as it stands.
        progress: A function that is given the board after each record.

    Raises:
        Diverged: at the first difference between the code and the journal.
        JournalError: if the journal cannot be read.
        BadInput: if there is no turn `since`.
    """
    with contextlib.closing(open_store(journal)) as store:
        return off_loop(lambda: replay_store(team, store, deps, progress, since)).digest.hex()


def would_park(team: Plan, journal: Place, *, deps: Any = None) -> list[ParkedActivation]:
    """Returns the activations that a deploy of this team would park. It writes nothing.

    Raises:
        BadInput: if something unfinished no longer fits its class, as opening would.
        JournalError: if the journal cannot be read.
    """

    def check(store: Store) -> list[ParkedActivation]:
        ledger = latest(store, team._kinds.copy())
        with contextlib.closing(rerun_all(store, ledger, team, deps, math.inf)) as rerun:
            in_flight, diverged = ledger.turns.in_flight, sorted(rerun.diverged.items())
            return [parked_activation(in_flight[which], in_words(why)) for which, why in diverged]

    with contextlib.closing(open_store(journal)) as store:
        return off_loop(lambda: check(store))


def _start_of(store: Store, kinds: Kinds, since: int) -> Ledger:
    """The ledger just before the first turn that is to be checked."""
    if whole(since, "since", 0) == 0:
        return blank(store, kinds)
    ledger = latest(store, kinds)
    if since > ledger.turns.count + 1:
        raise BadInput(f"there is no turn {since}; the journal has {ledger.turns.count:,}")
    since += since in ledger.deploys
    if since > ledger.turns.count:
        return ledger
    return next(visit(store, kinds, [ledger.turns.positions[since]]))[0]


def replay_store(
    team: Plan, store: Store, deps: Any, progress: Progress = None, since: int = 0
) -> Ledger:
    ledger, rerun = _start_of(store, team._kinds.copy(), since), Rerun(team._actors, deps, math.inf)
    run_again(store, ledger, ledger.turns.in_flight.values(), rerun)
    with contextlib.closing(Machine(ledger, team, deps)) as machine:
        machine.adopt(rerun.executions)
        replayer, view = machine.replayer(), View(ledger)
        for row in following(store, ledger):
            replayer.replay(row)
            assert ledger.digest == row[2], "equal changes make equal records"
            if progress:
                progress(view)
        replayer.check_team()
    return ledger


def verify(journal: Place, *, progress: Progress = None) -> str:
    """Checks the hash of every record from the first, and returns the journal's digest.

    It needs no team code. `progress` is given the board after each record.

    Raises:
        JournalDamaged: at the first record that is wrong.
        JournalError: if the journal cannot be read.
    """
    with contextlib.closing(open_store(journal)) as store:
        ledger = blank(store, Kinds())
        view = View(ledger)
        for row in following(store, ledger):
            ledger.fold(row)
            if progress:
                progress(view)
    return ledger.digest.hex()
