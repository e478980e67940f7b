"""`hivespace replay` and `hivespace verify`."""

import functools
from collections.abc import Callable
from typing import Annotated, Any

import attrs
import typer

import hivespace
from hivespace import BadInput, Diverged, JournalDamaged, View
from hivespace.cli.options import JournalArgument, JsonOption, TeamArgument
from hivespace.cli.teams import load
from hivespace.cli.terminal import print_json, progress_bar, say, stdout_reserved
from hivespace.text import count, listing, numbers


def replay(
    team: TeamArgument,
    place: Annotated[str | None, typer.Argument(metavar="[JOURNAL]")] = None,
    flag: Annotated[
        str | None, typer.Option("--journal", "-j", metavar="PATH_OR_URL", help="The same.")
    ] = None,
    since: Annotated[
        int, typer.Option(min=0, metavar="TURN", help="Start here, as after a deploy.")
    ] = 0,
    would_park: Annotated[
        bool,
        typer.Option("--would-park", help="Tell only which activations this code would park."),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Run a team's code against a journal, doing no work, and name the first difference."""
    if (journal := place or flag) is None or (place and flag):
        raise BadInput("name one journal: hivespace replay TEAM --journal PATH_OR_URL")
    if would_park:
        if since:
            raise BadInput("--would-park looks at all that is in flight, so it takes no --since")
        _foresee(team, journal, as_json)
        return
    try:
        with stdout_reserved(as_json):
            loaded = load(team)
            deps = loaded.names.get("deps")
            check = functools.partial(
                hivespace.replay, loaded.team, journal, deps=deps, since=since
            )
            facts = _checked(check)
    except Diverged as error:
        facts = {name: getattr(error, name) for name in ("turn", "actor", "recorded", "got")}
        _fail(str(error), facts, as_json)
    else:
        _pass(facts, f"replayed{f' from turn {since}' * bool(since)} with no difference", as_json)


def _foresee(team: str, journal: str, as_json: bool) -> None:
    with stdout_reserved(as_json):
        loaded = load(team)
        parked = hivespace.would_park(loaded.team, journal, deps=loaded.names.get("deps"))
    if as_json:
        print_json({"ok": not parked, "parked": list(map(attrs.asdict, parked))})
    elif parked:
        say((f"this code would park {count(len(parked), 'activation')}", "bold red"))
        for one in parked:
            on = f" on {numbers(one.entries)}" if one.entries else ""
            say(f"  activation {one.activation} of {one.actor}{on}: {one.difference}")
            if one.work:
                say((f"    a restart would repeat {listing(one.work)}", "dim"))
    else:
        say(("ok", "bold green"), ": with --on-change continue, this code would park nothing")
    if parked:
        raise typer.Exit(1)


def verify(journal: JournalArgument, as_json: JsonOption = False) -> None:
    """Check a journal's hash chain, without team code, and name the first damaged record."""
    try:
        facts = _checked(functools.partial(hivespace.verify, journal))
    except JournalDamaged as error:
        _fail(str(error), {"record": error.position, "problem": str(error)}, as_json)
    else:
        _pass(facts, "intact", as_json)


def _checked(check: Callable[..., str]) -> dict[str, Any]:
    counts = {"records": 0, "turns": 0}
    with progress_bar("records") as update:

        def progress(view: View) -> None:
            counts.update(records=view.position, turns=view.turns)
            update(view.position)

        digest = check(progress=progress)
    return {**counts, "digest": digest}


def _pass(facts: dict[str, Any], verdict: str, as_json: bool) -> None:
    if as_json:
        print_json({"ok": True, **facts})
    else:
        size = f"{count(facts['turns'], 'turn')} in {count(facts['records'], 'record')}"
        say(("ok", "bold green"), f": {size}, {verdict}; digest {facts['digest']}")


def _fail(message: str, facts: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json({"ok": False, **facts})
    else:
        for line in message.split("\n"):
            say(line)
    raise typer.Exit(1)
