"""Writing to a terminal or a pipe, where users' text must stay text."""

import contextlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from hivespace.text import plain

if TYPE_CHECKING:
    from rich.console import Console

Update = Callable[[float | None], None]
_footed: list["Console"] = []  # while there is a footer: the console that prints above it


def console(stderr: bool = False) -> "Console":
    """Returns a Rich console that reads no markup and no emoji codes in what it prints."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(*parts: str | tuple[str, str]) -> None:
    """Print one line. A part is text, or text and a Rich style."""
    pieces = [(plain(p), "") if isinstance(p, str) else (plain(p[0]), p[1]) for p in parts]
    if _footed or sys.stdout.isatty():
        from rich.text import Text

        (_footed[0] if _footed else console()).print(Text.assemble(*pieces), soft_wrap=True)
    else:
        print("".join(text for text, _ in pieces))


def note(text: str) -> None:
    """Say something on standard error that is no error."""
    print(f"hivespace: note: {plain(text)}", file=sys.stderr, flush=True)


def print_json(data: Any) -> None:
    """Prints data as one line of JSON.

    Raises:
        TypeError: if the data holds something that JSON cannot, such as a set.
        ValueError: if it holds a number that is not finite.
    """
    print(json.dumps(data, allow_nan=False))


@contextlib.contextmanager
def progress_bar(
    label: str, total: float | None = None
) -> Iterator[Callable[[float | None], None]]:
    """Shows a progress bar on standard error, if that is a terminal.

    The `with` block gets a function. Call it with how much is done, or with `None` to hide the bar
    until the next call.
    """
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich import progress

    columns = (
        progress.TextColumn(plain(label), markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    shared = sys.stdout.isatty()  # then what is printed meanwhile goes above the bar
    with progress.Progress(
        *columns, console=console(stderr=True), transient=True, redirect_stdout=shared
    ) as bar:
        task = bar.add_task("", total=total)

        def update(done: float | None) -> None:
            if done is None:
                bar.stop()
            else:
                bar.update(task, completed=done)
                bar.start()

        yield update


@contextlib.contextmanager
def foot_of_terminal() -> Iterator[Callable[[list[str]], None]]:
    """Gives a function that draws lines under all else that is printed. No lines put them away."""
    from rich.live import Live
    from rich.text import Text

    screen = console()
    live = Live(console=screen, auto_refresh=False, transient=True)
    drawn: list[str] = []

    def draw(lines: list[str]) -> None:
        if len(lines) > (room := max(screen.height // 2, 3)):  # the last is often a total
            lines = [*lines[: room - 2], f"... and {len(lines) - room + 1:,} more", lines[-1]]
        if lines == drawn:
            return
        drawn[:], _footed[:] = lines, [screen] * bool(lines)
        text = "\n".join(map(plain, lines))
        live.update(Text(text, style="bold", no_wrap=True, overflow="ellipsis"), refresh=True)
        if lines:
            live.start(refresh=True)
            screen.show_cursor()  # a process that is killed could not bring it back
        else:
            live.stop()

    try:
        yield draw
    finally:
        draw([])


@contextlib.contextmanager
def stdout_reserved(reserved: bool) -> Iterator[None]:
    """Send to standard error whatever a team's code, or a program that it starts, prints."""
    if not reserved:
        yield
        return
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
