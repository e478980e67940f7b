"""`hivespace hives` and `hivespace delete`: the hives in a folder or a database."""

from datetime import datetime
from typing import Annotated, Any

import typer
from typer import Argument, Option

from hivespace import BadInput, HiveInfo, delete_hive, list_approvals, list_hives, to_json
from hivespace.cli.display import in_full
from hivespace.cli.options import JsonOption
from hivespace.cli.terminal import print_json, say
from hivespace.text import plain

PlaceArgument = Annotated[
    str, Argument(metavar="PLACE", help="A folder of hives, or a postgresql:// URL.")
]
_STYLES = {"working": "green", "waiting": "yellow", "stopped": "red", "dead": "bold red"}
_NAME_WIDTH = 40


def hives(
    place: PlaceArgument,
    state: Annotated[
        str | None, Option(help="Only those that are working, at-rest, waiting, stopped or dead.")
    ] = None,
    prefix: Annotated[str, Option(help="Only those whose names begin so.")] = "",
    approvals: Annotated[
        bool, Option("--approvals", help="List the actions that wait for a person instead.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """List hives and how they stand. Other commands take one as 'PLACE?hive=NAME'."""
    if approvals:
        if state is not None:
            raise BadInput("--approvals lists actions, not hives, so it takes no --state")
        _list_approvals(place, prefix, as_json)
        return
    wanted: Any = state and state.replace("-", " ")
    found = list_hives(place, state=wanted, prefix=prefix)
    if as_json:
        print_json({"hives": list(map(to_json, found))})
    else:
        _show(found)


def delete(
    place: PlaceArgument,
    names: Annotated[list[str], Argument(metavar="NAME...")],
    as_json: JsonOption = False,
) -> None:
    """Delete hives and all that they hold, for good, even while they run."""
    deleted = {name: delete_hive(place, name) for name in dict.fromkeys(names)}
    if as_json:
        print_json({"deleted": [name for name in deleted if deleted[name]]})
    else:
        for name, was_there in deleted.items():
            say(f"deleted {name}" if was_there else f"there is no hive {name}")
    if not all(deleted.values()):
        raise typer.Exit(1)


def _show(found: list[HiveInfo]) -> None:
    width = min(max((len(plain(hive.name)) for hive in found), default=0), _NAME_WIDTH)
    for hive in found:
        changed = f"{datetime.fromtimestamp(hive.time):%Y-%m-%d %H:%M}" if hive.time else ""
        state = f"{hive.state.name:<7}", _STYLES.get(hive.state.name, "dim")
        name = hive.name + " " * (width - len(plain(hive.name)))
        say((name, "cyan"), "  ", state, (f"  {changed:<16}  ", "dim"), hive.state.detail)
    if not found:
        say("no hives")


def _list_approvals(place: str, prefix: str, as_json: bool) -> None:
    waiting = [(name, action) for name, action in list_approvals(place) if name.startswith(prefix)]
    if as_json:
        print_json({"waiting": [{"hive": name, **to_json(action)} for name, action in waiting]})
        return
    for name, action in waiting:
        say((name, "cyan"), f"  #{action.seq} {action.author} asks: {in_full(action)}")
    if not waiting:
        say("nothing waits for approval")
