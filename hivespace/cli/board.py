"""`hivespace board`."""

from typing import Annotated, Any, cast

import attrs
from typer import Option

from hivespace import ANY, BadInput, Entry, View, match, read_journal, to_json
from hivespace.cli.export import print_csv
from hivespace.cli.options import JournalArgument, JsonOption
from hivespace.cli.terminal import note, print_json, say
from hivespace.text import WIDTH, listing, one_of, show
from hivespace.values.plain import untagged

_STYLES = {"open": "green", "claimed": "yellow", "failed": "red", "blocked": "magenta"}


def board(
    journal: JournalArgument,
    desk: Annotated[str | None, Option(help="Only this desk.")] = None,
    level: Annotated[str | None, Option(help="Only this level.")] = None,
    kind: Annotated[str | None, Option(help="Only this kind of value.")] = None,
    state: Annotated[
        str | None,
        Option(help="blocked, open, claimed, consumed, failed or withdrawn."),
    ] = None,
    last: Annotated[int | None, Option(min=0, metavar="N", help="Only the latest N.")] = None,
    turn: Annotated[int | None, Option(help="As it was just after this turn.")] = None,
    reader: Annotated[
        str | None, Option("--as", metavar="ACTOR", help="Only what this actor can see.")
    ] = None,
    full: Annotated[bool, Option("--full", help="Do not shorten long values.")] = False,
    as_csv: Annotated[
        bool, Option("--csv", help="With --kind: print the values as CSV, for a spreadsheet.")
    ] = False,
    as_lines: Annotated[
        bool, Option("--jsonl", help="With --kind: print the values as JSON Lines.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show the entries on a journal's board, by desk and level, and where each stands."""
    if as_csv + as_lines + as_json > 1:
        raise BadInput("choose one of --csv, --jsonl and --json")
    with read_journal(journal) as history:
        kinds = history.board.kinds
        if not (as_csv or as_lines):
            kind = None if kind is None else one_of(kind, kinds, "kind")
        elif kind is None:
            raise BadInput(f"say which values with --kind; there are: {listing(kinds)}")
        elif kind not in kinds:  # a journal cannot tell a misspelling from a result still to come
            note(f"there is no kind {kind!r} so far; the kinds are: {listing(kinds)}")
        pattern = match(ANY if kind is None else kind)
        view = history.view(turn=turn, reader=reader)
        wanted = pattern.at(desk=desk, level=level)
        state = "withdrawn" if state == "cancelled" else state
        entries = view.observe(wanted, state=cast(Any, state), last=last)
        if as_json:
            listed = [to_json(e) | attrs.asdict(view.status(e)) for e in entries]
            print_json({"desks": view.desks, "levels": view.levels, "entries": listed})
        elif as_csv:
            values = map(_value, entries or history.board.observe(pattern))
            print_csv(list(values), header_only=not entries)
        elif as_lines:
            for entry in entries:
                print_json(_value(entry))
        else:
            _show(view, entries, None if full else WIDTH)


def _value(entry: Entry[Any]) -> Any:
    data = to_json(entry)["data"]
    return untagged(data) if entry.kind == "tuple" else data


def _show(view: View, entries: list[Entry[Any]], width: int | None) -> None:
    places: dict[tuple[str, str], list[Entry[Any]]] = {
        (desk, level): [] for desk in view.desks for level in view.levels
    }
    for entry in entries:
        places[entry.desk, entry.level].append(entry)
    for (desk, level), shelf in places.items():
        if shelf:
            say((f"{desk}/{level}", "bold"))
        for entry in shelf:
            status = view.status(entry)
            held = f"  {status.state} by {status.holder}" if status.holder else ""
            say(
                (f"{'#' + str(entry.seq):>7}  ", "dim"),
                (f"{status.state:<10}", _STYLES.get(status.state, "dim")),
                (entry.author, "cyan"),
                f": {entry.kind} {show(to_json(entry)['data'], width)}",
                (f"  {status.reason}" if status.reason else held, "dim"),
            )
    if not entries:
        say("no entries")
