"""Writing a run's page to a file."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import unquote

from hivespace.client.history import History
from hivespace.errors import BadInput
from hivespace.journal.sqlite_file import is_part_of_a_journal
from hivespace.journal.store import Store
from hivespace.report.document import recorded_page
from hivespace.report.events import Event
from hivespace.report.summary import state_event
from hivespace.scheduler.outcome import Outcome
from hivespace.text import plain
from hivespace.values.kinds import Kinds


def save_page(
    outcome: Outcome,
    path: str | os.PathLike[str],
    *,
    note: str = "",
    progress: Callable[[int], None] = lambda turns: None,
) -> None:
    """Wiring: Writes a run's page for `hivespace.cli.write_report`, which adds a progress bar."""
    store = outcome.board._ledger.source
    try:
        if store.durable and _is_part_of(store, path):
            raise BadInput(f"{path} is the journal; name another file, such as run.html")
        if is_part_of_a_journal(path):
            raise BadInput(f"{path} is part of a journal; name another file, such as run.html")
        more = {"note": note, "state": _state_at(outcome, store)}
        _write(Path(path), recorded_page(outcome, title_of(store), more, progress))
    except OSError as error:
        raise BadInput(f"the report cannot be written to {path}: {error.strerror}") from None


def _state_at(outcome: Outcome, store: Store) -> Event | None:
    """How the hive stands. None if it has no life beyond the run, or has gone on since."""
    if not store.durable:
        return None
    history = History(store, Kinds())
    return state_event(history, history.state) if history.board.digest == outcome.digest else None


def _is_part_of(store: Store, path: str | os.PathLike[str]) -> bool:
    files = [os.path.realpath(store.name) + ending for ending in ("", "-wal", "-shm", "-lock")]
    return os.path.exists(path) and any(
        os.path.samefile(path, file) for file in files if os.path.exists(file)
    )


def title_of(store: Store) -> str:
    """Pages get passed round, so the folder or the server stays out of it."""
    if store.name.startswith("postgresql://"):
        return plain(unquote(store.name.rpartition("?hive=")[2]))
    return plain(os.path.basename(store.name)) if store.durable else "Run"


def _write(path: Path, pieces: Iterable[str]) -> None:
    """A page that cannot be finished leaves the old one in place."""
    in_place = path.exists() and not path.is_file()  # such as a pipe
    path = path if in_place else Path(os.path.realpath(path))
    draft = path if in_place else path.with_name(f".hivespace-{os.getpid()}.html")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            file.writelines(pieces)
        if not in_place:
            draft.replace(path)
    finally:
        if not in_place:
            draft.unlink(missing_ok=True)
