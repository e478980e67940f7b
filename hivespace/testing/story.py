"""A failing run, told in a few lines: the steps that led to the failure, and what they read."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from hivespace.format.body import parse
from hivespace.format.changes import Started
from hivespace.journal.store import scan
from hivespace.ledger.ledger import Ledger
from hivespace.ledger.reads import Query
from hivespace.ledger.record import Record, record_of
from hivespace.testing.causes import causes
from hivespace.testing.run import Run
from hivespace.testing.steps import Read
from hivespace.text import count, numbers
from hivespace.values.kinds import Kinds

_MOST_LINES = 40
_MOST_EFFECTS = 6
_MOST_READS = 4
_BEFORE_A_CYCLE = 12  # lines
_CACHED = "gets the cached result of an equal call; cache=False would do it again"
_UNTOLD = ("work returns", "work starts again", "work raises InjectedFault")


def tell(run: Run) -> str:
    problem, steps = run.problem, run.log.steps
    assert problem is not None
    told = set(range(len(steps))) if problem.cycle else causes(run)
    lines, cycle, bystanders = [], [], 0
    marked: set[str] = set()  # once is enough for each actor's function
    for index, record, line in _lines(run):
        notes = [f"   !  {note}" for note in run.notes.get(record.position, ())]
        if index >= len(steps) - 1 - problem.cycle and problem.cycle:
            cycle += line
        elif index in told or notes:
            repeats = sorted({*run.repeats.get(record.position, ())} - marked)
            marked.update(repeats)
            lines += line + [f"   !  {what} {_CACHED}" for what in repeats] + notes
        else:
            bystanders += bool(record.turn)
    if problem.cycle:
        lines[_BEFORE_A_CYCLE:] = ["      ... and then, over and over:", *cycle]
    elif len(lines) > _MOST_LINES:
        lines[5 : 5 - _MOST_LINES] = [f"      ... {len(lines) - _MOST_LINES:,} lines left out"]
    if bystanders:
        lines.append(f"      ({count(bystanders, 'turn')} that had no part in it left out)")
    if reads := _reads(problem.reads):
        lines.append(f"      the check {'; '.join(reads)}")
    if problem.where:
        lines.append(f"At {problem.where}")
    message = problem.message
    return "\n".join([message[0].upper() + message[1:], *lines, f"Schedule: {run.schedule}"])


def _lines(run: Run) -> Iterator[tuple[int, Record, list[str]]]:
    """Each record, with the step that it belongs to and its line, if it has one."""
    ledger, steps = Ledger(Kinds()), run.log.steps
    positions = [step.position for step in steps]
    names: dict[int | None, str] = {}  # by activation
    for row in scan(run.store):
        index = max(bisect_left(positions, row[0]) - 1, 0)
        step, head = steps[index], parse(row).turn
        if isinstance(head, Started):
            seat = ledger.seating.seats[head.actor]
            copy = seat.next_copy(not head.entries) if head.copy is None else head.copy
            names[head.activation] = seat.name + f"[{copy}]" * (seat.copies > 1)
        ledger.fold(row)
        record = record_of(row, ledger)
        effects = [effect for effect in record.effects if not effect.startswith(_UNTOLD)]
        if len(effects) > _MOST_EFFECTS:
            effects[_MOST_EFFECTS:] = [f"and {len(effects) - _MOST_EFFECTS:,} more"]
        if not (record.turn or (effects and (record.actor or index))):
            yield index, record, []
            continue
        said = "; ".join((_reads(step.reads) if record.turn else []) + (effects or ["finishes"]))
        who = names.get(record.activation, record.actor)
        lead = f" on {numbers(record.trigger)}" if record.trigger else ""
        yield index, record, [f"{record.turn or '':>4}  {f'{who}{lead}: ' if who else ''}{said}"]


def _reads(reads: Sequence[Read]) -> list[str]:
    said = list(dict.fromkeys(filter(None, map(_read, reads))))
    if len(said) > _MOST_READS:
        said[:-_MOST_READS] = [f"makes {count(len(said) - _MOST_READS, 'other read')}"]
    return said


def _read(read: Read) -> str | None:
    what, answer, _ = read
    if answer is None:
        return None
    if type(what) is not Query:
        return f"sees that #{what[1]} is {answer}"
    wanted = " or ".join(map(repr, what.patterns)) + (f" since #{what.since}" * bool(what.since))
    if not isinstance(answer, list):
        return f"counts {answer} of {wanted}"
    if not answer:
        return f"finds no {wanted}"
    latest = numbers([entry.seq for entry in answer[-5:]])
    return f"reads {wanted} as {f'{len(answer) - 5:,} earlier and ' * (len(answer) > 5)}{latest}"
