"""`hivespace report`, and the `--report` of other commands."""

import contextlib
import os
from pathlib import Path
from typing import Annotated

from typer import Option

from hivespace import BadInput, Outcome, read_journal
from hivespace.cli.options import JournalArgument
from hivespace.cli.terminal import progress_bar
from hivespace.text import plain

_DEFAULT_FILE = Path("run.html")


def report(
    journal: JournalArgument,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Default: run.html.")
    ] = None,
    serve: Annotated[
        bool, Option("--serve", help="Follow the journal as it grows, on 127.0.0.1.")
    ] = False,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="For --serve. Default: any free one.")
    ] = None,
) -> None:
    """Show a run as one web page that works offline, or follow a running hive."""
    if serve and output is not None:
        raise BadInput("choose one of --serve and --output")
    if port is not None and not serve:
        raise BadInput("--port goes with --serve")
    if serve:
        _serve(journal, port or 0)
        return
    with read_journal(journal) as history:
        write_report(history.outcome, output or _DEFAULT_FILE)
    print(f"wrote {plain(str(output or _DEFAULT_FILE))}")


def write_report(outcome: Outcome, path: str | os.PathLike[str], note: str = "") -> None:
    """Writes the [report](../report.md) of a run, up to this outcome, as one HTML file.

    Args:
        note: Text to show above the outcome. Its first line becomes a headline.

    Raises:
        BadInput: if the file cannot be written, or is one of a journal's files.
        JournalError: if the run's journal can no longer be read.
    """
    from hivespace.report import save_page

    with progress_bar("report", outcome.turns) as update:
        save_page(outcome, path, note=note, progress=update)


def _serve(journal: str, port: int) -> None:
    from hivespace.report import ReportServer

    with ReportServer(journal, port=port) as server, contextlib.suppress(KeyboardInterrupt):
        print(f"serving {server.url} (Ctrl-C stops)", flush=True)
        server.serve_forever()
