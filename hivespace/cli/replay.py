"""`hivespace replay` and `hivespace verify`."""

import contextlib
from typing import Annotated, Any

import typer

from hivespace.cli.options import JournalArgument, JsonOption, TeamArgument
from hivespace.cli.teams import load
from hivespace.cli.terminal import print_json, progress_bar, say, stdout_reserved
from hivespace.errors import BadInput, Diverged, JournalDamaged
from hivespace.journal import open_store
from hivespace.runtime.replay import replay_store, verify_store
from hivespace.scheduler.ledger import Ledger
from hivespace.scheduler.outcome import count


def replay(
    team: TeamArgument,
    place: Annotated[str | None, typer.Argument(metavar="[JOURNAL]")] = None,
    flag: Annotated[
        str | None, typer.Option("--journal", "-j", metavar="PATH_OR_URL", help="The same.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Run a team's code against a journal, doing no work, and name the first difference."""
    if (journal := place or flag) is None or (place and flag):
        raise BadInput("name one journal: hivespace replay TEAM --journal PATH_OR_URL")
    try:
        with stdout_reserved(as_json), contextlib.closing(open_store(journal)) as store:
            loaded = load(team)
            with progress_bar("records") as update:
                ledger = replay_store(loaded.team, store, loaded.names.get("deps"), update)
    except Diverged as error:
        facts = {name: getattr(error, name) for name in ("turn", "actor", "recorded", "got")}
        _fail(str(error), facts, as_json)
    else:
        _pass(ledger, "replayed with no difference", as_json)


def verify(journal: JournalArgument, as_json: JsonOption = False) -> None:
    """Check a journal's hash chain, without team code, and name the first damaged record."""
    try:
        with contextlib.closing(open_store(journal)) as store, progress_bar("records") as update:
            ledger = verify_store(store, update)
    except JournalDamaged as error:
        _fail(str(error), {"record": error.position, "problem": str(error)}, as_json)
    else:
        _pass(ledger, "intact", as_json)


def _pass(ledger: Ledger, verdict: str, as_json: bool) -> None:
    digest = ledger.digest.hex()
    if as_json:
        print_json(
            {"ok": True, "records": ledger.position, "turns": ledger.turns, "digest": digest}
        )
    else:
        size = f"{count(ledger.turns, 'turn')} in {count(ledger.position, 'record')}"
        say(("ok", "bold green"), f": {size}, {verdict}; digest {digest}")


def _fail(message: str, facts: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json({"ok": False, **facts})
    else:
        for line in message.split("\n"):
            say(line)
    raise typer.Exit(1)
