"""Durable records as `logging` records: failures are warnings, turns info, and the rest debug."""

import logging
from collections.abc import Sequence

from hivespace.records.chain import Row, note_of
from hivespace.runtime.tracing import NAME
from hivespace.scheduler.ledger import Ledger
from hivespace.scheduler.narration import numbers
from hivespace.scheduler.record import Record, record_of

_logger = logging.getLogger(NAME)


class Log:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def see(self, rows: Sequence[Row]) -> None:
        if not _logger.isEnabledFor(logging.WARNING):
            return
        everything = _logger.isEnabledFor(logging.INFO)
        for row in rows:
            if everything or row[3]:  # only a row with a note can hold a failure
                _log(record_of(row, self._ledger), row)

    def close(self) -> None:
        pass


def _log(record: Record, row: Row) -> None:
    level = logging.WARNING if record.error else logging.INFO if record.turn else logging.DEBUG
    if not (_logger.isEnabledFor(level) and (record.turn or record.effects)):
        return
    who = [
        record.turn and f"turn {record.turn}",
        record.actor,
        record.trigger and f"on {numbers(record.trigger)}",
    ]
    what = "; ".join(filter(None, [*record.effects, record.error])) or "finishes"
    line = ": ".join(filter(None, [" ".join(str(part) for part in who if part), what]))
    extra = {name: getattr(record, name) for name in ("position", "turn", "actor", "desk")}
    extra["traceback"] = next((trace for _, trace in note_of(row)), "")
    _logger.log(level, "%s", _printable(line), extra={f"hive_{k}": v for k, v in extra.items()})


def _printable(text: str) -> str:
    """Users' text can neither forge a line of the log nor steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
