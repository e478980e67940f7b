"""`hivespace why`."""

from typing import Annotated

from typer import Option

import hivespace
from hivespace import BadInput, History, read_journal, to_json
from hivespace.cli.display import show_outcome
from hivespace.cli.options import JournalArgument, JsonOption, entry_number
from hivespace.cli.terminal import print_json, say


def why(
    journal: JournalArgument,
    turn: Annotated[int | None, Option(help="Why this turn went to its actor.")] = None,
    actor: Annotated[str | None, Option(help="Why this actor did not run.")] = None,
    entry: Annotated[
        int | None, Option(parser=entry_number, metavar="N", help="What became of this entry.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Explain a turn, an actor or an entry; or, given none, how the hive stands."""
    if sum(asked is not None for asked in (turn, actor, entry)) > 1:
        raise BadInput("ask about one of --turn, --actor and --entry at a time")
    with read_journal(journal) as history:
        if any(asked is not None for asked in (turn, actor, entry)):
            explanation = hivespace.why(history, turn=turn, actor=actor, entry=entry)
            lines, facts = explanation.lines, explanation.facts
        elif as_json:
            lines, facts = [], to_json(history.outcome) | {"state": to_json(history.state)}
        else:
            _show_standing(history)
            return
    if as_json:
        print_json(facts)
    else:
        for line in lines:
            say(line)


def _show_standing(history: History) -> None:
    outcome, state = history.outcome, history.state
    # A service's run never ends, so it leaves no outcome, though nothing was interrupted.
    cut_off = outcome.reason == "interrupted" and state.name in ("stopped", "dead")
    if state.reason or cut_off:
        show_outcome(outcome)
    say(("now ", "dim"), str(state))
