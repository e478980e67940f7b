"""Durable records as `logging` records: failures are warnings, turns info, and the rest debug."""

import logging
from collections.abc import Iterator, Sequence

import attrs

from hivespace.format.body import parse
from hivespace.format.chain import StoredRecord, note_of
from hivespace.format.changes import Aborted, Change, Faulted, Parked, Rejected, Worked
from hivespace.format.waits import Raised
from hivespace.format.wording import narrate
from hivespace.ledger.ledger import Ledger
from hivespace.ledger.record import Record, record_of
from hivespace.text import numbers

_logger = logging.getLogger("hivespace")


@attrs.frozen
class _Trouble:
    change: Change
    message: str = ""
    traceback: str = ""

    def __str__(self) -> str:
        return narrate(self.change) + (f": {self.message}" if self.message else "")


class Log:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def see(self, rows: Sequence[StoredRecord]) -> None:
        if not _logger.isEnabledFor(logging.WARNING):
            return
        everything = _logger.isEnabledFor(logging.INFO)
        for row in rows:
            troubles = list(_troubles(row)) if row[3] or '["reject",' in row[1] else []
            if everything or troubles:
                self._tell(record_of(row, self._ledger), troubles)

    def close(self) -> None:
        pass

    def _tell(self, record: Record, troubles: list[_Trouble]) -> None:
        level, traceback = logging.INFO if record.turn else logging.DEBUG, ""
        apart = {narrate(t.change) for t in troubles if not isinstance(t.change, Worked)}
        effects = [effect for effect in record.effects if effect not in apart]
        for trouble in troubles:
            if isinstance(trouble.change, Aborted | Worked):
                traceback = trouble.traceback
            if isinstance(trouble.change, Aborted):
                level = logging.WARNING
                effects.append(str(trouble))
        if record.turn or effects:
            who = [
                record.turn and f"turn {record.turn}",
                record.actor,
                record.trigger and f"on {numbers(record.trigger)}",
            ]
            line = [" ".join(str(part) for part in who if part), "; ".join(effects) or "finishes"]
            self._log(level, ": ".join(filter(None, line)), record, traceback)
        # These only share the record: whoever took the turn, or posted, is not to blame for them.
        for trouble in troubles:
            if isinstance(trouble.change, Faulted | Rejected | Parked):
                actor = trouble.change.actor if isinstance(trouble.change, Faulted) else None
                desk = actor and self._ledger.seating.seats[actor].desk.name
                about = attrs.evolve(record, turn=None, actor=actor, desk=desk)
                self._log(logging.WARNING, str(trouble), about, trouble.traceback)

    def _log(self, level: int, line: str, record: Record, traceback: str) -> None:
        if _logger.isEnabledFor(level):
            if name := self._ledger.settings.get("name"):
                line = f"hive {name!r}: {line}"
            extra = {f"hive_{n}": getattr(record, n) for n in ("position", "turn", "actor", "desk")}
            _logger.log(level, "%s", _printable(line), extra=extra | {"hive_traceback": traceback})


def _troubles(row: StoredRecord) -> Iterator[_Trouble]:
    notes = iter(note_of(row))
    for change in parse(row).changes:
        match change:
            case Worked(result=Raised()) | Aborted(error=str()) | Faulted():
                yield _Trouble(change, *next(notes, ()))
            case Rejected(reason=list()) | Parked():
                yield _Trouble(change, *next(notes, ()))
            case Rejected():
                yield _Trouble(change)


def _printable(text: str) -> str:
    """Users' text can neither forge a line of the log nor steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
