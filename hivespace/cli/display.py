"""How records and outcomes look on a terminal."""

import contextlib
import functools
import importlib.util
import os
import re
from importlib import metadata

from hivespace import BadInput, Entry, Failure, Outcome, Proposal, Record, to_json
from hivespace.cli.terminal import say
from hivespace.text import count, numbers, show

_NAME_WIDTH = 14
_MOST_EFFECTS = 12
_MOST_FAILURES = 10
_MOST_TRACEBACK = 16


def show_record(record: Record, whole: bool = False) -> None:
    effects = list(record.effects)
    if not whole and len(effects) > _MOST_EFFECTS:
        effects[_MOST_EFFECTS - 1 :] = [f"and {len(effects) - _MOST_EFFECTS + 1:,} more"]
    if record.turn is None and not effects:
        return
    lead = f"on {numbers(record.trigger)}: " if record.trigger else ""
    first, *rest = effects or ["finishes"]
    name = (record.actor or "").ljust(_NAME_WIDTH)
    style = "" if record.turn else "dim"
    say((f"{record.turn or '':>6}  ", "dim"), (name, "cyan"), " ", (lead, "dim"), (first, style))
    indent = " " * (len(name) + 9)
    for effect in rest:
        say(indent, (effect, style))
    if record.error:
        say(indent, (record.error, "red"))


def show_outcome(outcome: Outcome) -> None:
    took = f"{count(outcome.turns, 'turn')}, {outcome.elapsed:,.6g} s"
    tokens = f", {count(outcome.tokens, 'token')}" if outcome.tokens else ""
    places = 2 if outcome.cost >= 1 else 4 if outcome.cost >= 0.0005 else 9
    cost = f", ${outcome.cost:,.{places}f}" if outcome.cost else ""
    say((outcome.reason, "bold green" if outcome.ok else "bold red"), f": {outcome.detail}")
    for blocker in outcome.blockers:
        say(f"  {blocker}")
    failures = [failure for failure in outcome.failures if not _is_past(failure, outcome)]
    for failure in failures[:_MOST_FAILURES]:
        say((f"  {failure}", "red"))
    if (hidden := len(failures) - _MOST_FAILURES) > 0:
        say(f"  and {count(hidden, 'more failure')}; see `hivespace log --failed`")
    if not outcome.ok and failures and _has_users_code(failures[0].traceback):
        # The first is the likeliest cause: later failures often follow from it.
        lines = failures[0].traceback.splitlines()
        if len(lines) > _MOST_TRACEBACK:
            lines[3 : 4 - _MOST_TRACEBACK] = ["  ... (--json and `hivespace report` have it all)"]
        for line in lines:
            say((f"    {line}", "dim"))
    if past := len(outcome.failures) - len(failures):
        say((f"  since made good: {count(past, 'failure')}; see `hivespace log --failed`", "dim"))
    if outcome.unfinished:
        say(f"  unfinished: {numbers([entry.seq for entry in outcome.unfinished])}")
    say((f"{took}{tokens}{cost}; digest {outcome.digest}", "dim"))


def _is_past(failure: Failure, outcome: Outcome) -> bool:
    """Whether a later attempt succeeded, or the entry was given up on purpose."""
    if outcome.ok and outcome.reason in ("idle", "closed"):
        return True
    if failure.entry is None:
        return False
    status = outcome.board.status(failure.entry)
    if status.state == "withdrawn" and (status.reason or "").startswith("cancelled by "):
        return True
    # An observer's failure stands, whatever its claimer makes of the entry.
    return status.state in ("consumed", "withdrawn") and (
        outcome.ok or status.holder == failure.actor
    )


def _has_users_code(traceback: str) -> bool:
    """The frames of actors that are installed with hivespace say no more than their message."""
    files = re.findall(r'^  File "(.+)", line ', traceback, re.MULTILINE)
    return not all(file.startswith(_shipped_folders()) for file in files)


@functools.cache
def _shipped_folders() -> tuple[str, ...]:
    modules = {point.module for point in metadata.distribution("hivespace-runtime").entry_points}
    specs = map(importlib.util.find_spec, {module.partition(".")[0] for module in modules})
    return tuple(
        f + os.sep for spec in specs if spec for f in spec.submodule_search_locations or ()
    )


def in_full(proposal: Entry[Proposal]) -> str:
    """Nobody should allow what was cut off."""
    with contextlib.suppress(BadInput):  # it no longer fits its class
        action = proposal.value.action
        if type(action) is not str and "__str__" in vars(type(action)):
            return str(action)
    stored = to_json(proposal)["data"]
    return f"{stored['kind']} {show(stored['data'], None)}"
