"""An operator's verbs, on a running or a stopped hive. Each is harmless if it is repeated."""

from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument, Option

from hivespace import BadInput, View, connect
from hivespace.cli.options import OPERATOR, ByOption, JournalArgument, JsonOption, entry_number
from hivespace.cli.terminal import print_json, say
from hivespace.text import count, numbers

ActorArgument = Annotated[str, Argument(metavar="ACTOR")]


def cancel(
    journal: JournalArgument,
    entries: Annotated[list[int], Argument(parser=entry_number, metavar="ENTRY...")],
    reason: Annotated[str, Option(help="Kept in the journal.")] = "",
    by: ByOption = OPERATOR,
    as_json: JsonOption = False,
) -> None:
    """Withdraw entries with all that comes after them, and stop their work or write them off."""
    entries = list(dict.fromkeys(entries))
    with connect(journal) as remote:
        _check_cancellable(remote.board, entries)
        cancelled = [seq for seq in entries if remote.cancel(seq, reason=reason, by=by)]
        unchanged = sorted({*entries} - {*cancelled})
        lines = [f"cancelled {numbers(cancelled)}"] * bool(cancelled)
        lines += [line for seq in unchanged for line in _not_cancelled(remote.board, seq)]
    _done({"cancelled": cancelled, "unchanged": unchanged}, lines, as_json)


def retry(
    journal: JournalArgument,
    entries: Annotated[
        list[int] | None, Argument(parser=entry_number, metavar="[ENTRY...]")
    ] = None,
    failed: Annotated[bool, Option("--failed", help="Everything that has failed.")] = False,
    by: ByOption = OPERATOR,
    as_json: JsonOption = False,
) -> None:
    """Give failed or cancelled entries another life, with all that fell with them."""
    if not (entries or failed):
        raise BadInput("name the entries to retry, or pass --failed for all that have failed")
    with connect(journal) as remote:
        before = remote.board.position
        back = remote.retry(*entries or (), failed=failed, by=by)
        unchanged = sorted({*(entries or ())} - {*back})
        lines = [f"retried {count(len(back), 'entry')}: {numbers(back)}"] * bool(back)
        lines += [_standing(remote.board, seq) for seq in unchanged]
        if not lines:  # a start that was given up has no entry
            lines = [x for r in remote.records(before) if r.actor == by for x in r.effects]
        if not lines and (left := [entry.seq for entry in remote.board.observe(state="failed")]):
            lines = [f"{numbers(left)} cannot be retried; `hivespace cancel` writes a failure off"]
    _done({"retried": back, "unchanged": unchanged}, lines or ["nothing has failed"], as_json)


def prioritize(
    journal: JournalArgument,
    entry: Annotated[int, Argument(parser=entry_number, metavar="ENTRY")],
    priority: Annotated[float, Argument(metavar="N", help="Higher goes first; may be negative.")],
    by: ByOption = OPERATOR,
    as_json: JsonOption = False,
) -> None:
    """Change an entry's priority."""
    with connect(journal) as remote:
        changed = remote.prioritize(entry, priority, by=by)
        has = (found := remote.board.entry(entry)) and found.priority
        line = f"#{entry} has the priority {priority:g}"
        lines = [line if has == priority else _standing(remote.board, entry)]
    _done({"entry": entry, "priority": has, "changed": changed}, lines, as_json)


def pause(
    journal: JournalArgument,
    actor: ActorArgument,
    by: ByOption = OPERATOR,
    as_json: JsonOption = False,
) -> None:
    """Give an actor no new activations. Those in flight finish."""
    with connect(journal) as remote:
        changed = remote.pause(actor, by=by)
    line = f"paused {actor}" if changed else f"{actor} was paused already"
    _done({"actor": actor, "paused": True, "changed": changed}, [line], as_json)


def unpause(
    journal: JournalArgument,
    actor: ActorArgument,
    by: ByOption = OPERATOR,
    as_json: JsonOption = False,
) -> None:
    """Let a paused actor have activations again."""
    with connect(journal) as remote:
        changed = remote.unpause(actor, by=by)
    line = f"unpaused {actor}" if changed else f"{actor} was not paused"
    _done({"actor": actor, "paused": False, "changed": changed}, [line], as_json)


def restart(
    journal: JournalArgument,
    activation: Annotated[
        int, Argument(metavar="ACTIVATION", help="The number of any of its turns.")
    ],
    repeat_work: Annotated[
        bool, Option("--repeat-work", help="Go ahead, though its recorded work is done again.")
    ] = False,
    by: ByOption = OPERATOR,
    as_json: JsonOption = False,
) -> None:
    """Start one activation afresh. If that would repeat work, list the work and change nothing."""
    with connect(journal) as remote:
        changed = remote.restart(activation, repeat_work=repeat_work, by=by)
    line = (
        f"activation {activation} starts afresh"
        if changed
        else f"the activation that had turn {activation} has ended; for an entry's activation, "
        "find a turn with `hivespace why --entry`"
    )
    _done({"activation": activation, "changed": changed}, [line], as_json)


def _check_cancellable(board: View, entries: list[int]) -> None:
    """A slip in the last number must not leave the command half done."""
    proposals = {action.seq for action in board.approvals()}
    for seq in entries:
        if board.entry(seq) is None:
            raise BadInput(f"there is no entry {seq}; the board has {board.size:,}")
        if seq in proposals:
            raise BadInput(
                f"entry {seq} asks for approval; deny it with `hivespace approve --deny`, or "
                "cancel the entry that its asker works on"
            )


def _not_cancelled(board: View, seq: int) -> Iterator[str]:
    yield _standing(board, seq)
    if board.status(seq).state == "consumed" and (later := board.observe(cites=seq)):
        yield f"  it led to {numbers([entry.seq for entry in later])}"


def _standing(board: View, seq: int) -> str:
    status = board.status(seq)
    return f"#{seq} stays {status.state}" + (f": {status.reason}" if status.reason else "")


def _done(facts: dict[str, Any], lines: list[str], as_json: bool) -> None:
    if as_json:
        print_json(facts)
    else:
        for line in lines:
            say(line)
