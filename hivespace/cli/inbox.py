"""`hivespace post` and `hivespace approve`: a person's input to a running or stopped hive."""

import json
import sys
from typing import Annotated, Any

from typer import Argument, Option

from hivespace import Approval, BadInput, Entry, Raw, connect, to_json
from hivespace.cli.display import in_full
from hivespace.cli.options import OPERATOR, ByOption, JournalArgument, JsonOption, entry_number
from hivespace.cli.terminal import note, print_json, say
from hivespace.values.limits import MAX_VALUE_BYTES, check_size


def post(
    journal: JournalArgument,
    text: Annotated[str, Argument(help="The text, or JSON with --kind. Use - for standard input.")],
    kind: Annotated[str | None, Option(help="Post JSON data as a value of this class.")] = None,
    desk: Annotated[str | None, Option(help="Default: general.")] = None,
    level: Annotated[str | None, Option(help="Default: the lowest.")] = None,
    author: Annotated[str, Option(help="Your name; not an actor's.")] = OPERATOR,
    key: Annotated[str | None, Option(help="Makes a repeat of this command harmless.")] = None,
    priority: float | None = None,
    parent: Annotated[int | None, Option(metavar="ENTRY", help="What it replies to.")] = None,
    after: Annotated[
        list[int] | None, Option(metavar="ENTRY", help="Claimable once this is consumed.")
    ] = None,
    audience: Annotated[
        list[str] | None, Option(metavar="ACTOR", help="Only these actors may read it.")
    ] = None,
    delay: Annotated[
        float | None, Option(metavar="SECONDS", help="Claimable only after so long.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Add an entry to a hive, whether it is running or not."""
    text = _standard_input() if text == "-" else text
    value = text if kind is None else Raw(kind, _parsed(text))
    later: dict[str, Any] = {} if delay is None else {"delay": delay}
    with connect(journal) as remote:
        if kind is not None and not {kind, "ANY"} & {*remote.board.kinds, "str", "tuple"}:
            note(f"nothing in this hive names {kind}")
        before = remote.board.size
        entry = remote.post(
            value,
            author=author,
            desk=desk,
            level=level,
            key=key,
            priority=priority or 0,
            parent=parent,
            after=after or (),
            audience=audience or None,
            **later,
        )
    where = f"#{entry.seq} at {entry.desk}/{entry.level}"
    repeat = f"nothing was posted: this key already belongs to {where}"
    _done(entry, f"posted {where}" if entry.seq > before else repeat, as_json)


def approve(
    journal: JournalArgument,
    entry: Annotated[
        int | None,
        Argument(parser=entry_number, metavar="ENTRY", help="Without it, list what waits."),
    ] = None,
    deny: Annotated[bool, Option("--deny", help="Refuse it instead.")] = False,
    by: ByOption = OPERATOR,
    note: Annotated[str, Option(help="A word to the asker.")] = "",
    scope: Annotated[str, Option(help="call, action, resource or resource:ROOT.")] = "call",
    ttl: Annotated[float | None, Option(metavar="SECONDS", help="How long it lasts.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Allow or deny an action that waits for a person."""
    if entry is None and deny:
        raise BadInput("name the entry to deny; `hivespace approve JOURNAL` lists those that wait")
    with connect(journal) as remote:
        if entry is None:
            _list(remote.board.approvals(), as_json)
            return
        answer = remote.approve(entry, Approval(not deny, note, scope, ttl), by=by)
    _done(answer, f"{'denied' if deny else 'allowed'} #{entry}", as_json)


def _list(actions: list[Entry[Any]], as_json: bool) -> None:
    if as_json:
        print_json({"waiting": list(map(to_json, actions))})
        return
    for action in actions:
        say(f"#{action.seq} {action.author} asks: {in_full(action)}")
    if not actions:
        say("nothing waits for approval")


def _done(entry: Entry[Any], text: str, as_json: bool) -> None:
    if as_json:
        print_json(to_json(entry))
    else:
        say(text)


def _standard_input() -> str:
    raw = sys.stdin.buffer.read(MAX_VALUE_BYTES + 1)
    check_size(len(raw))
    try:
        text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"standard input is not UTF-8 text: byte {error.start}") from None
    return text.removesuffix("\n").removesuffix("\r")


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(
            f"with --kind the text is the value's JSON, and it is not: {error}"
        ) from None
