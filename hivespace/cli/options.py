"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from hivespace import BadInput

OPERATOR = "operator"  # who a person is, until they give a name


def _writable(path: Path | None) -> Path | None:
    """Checked first, so that a slip of the keys does not cost a long run its page."""
    if path is not None and (path.is_dir() or not path.parent.is_dir()):
        problem = "it is a folder" if path.is_dir() else "its folder does not exist"
        raise BadInput(f"the report cannot be written to {path}: {problem}")
    return path


TeamArgument = Annotated[
    str, Argument(metavar="TEAM", help="The team: file.py, file.py:name or file.toml.")
]
JournalArgument = Annotated[str, Argument(metavar="JOURNAL", help="A journal's path or URL.")]
InputOption = Annotated[
    list[str] | None,
    Option("--input", "-i", metavar="TEXT", help="Post this text on general. May be repeated."),
]
JournalOption = Annotated[
    str | None,
    Option("--journal", "-j", metavar="PATH_OR_URL", help="Keep the journal here, or resume it."),
]
"""The type of a command's parameter for `--journal` or `-j`: a path, a URL or `None`."""
ByOption = Annotated[str, Option("--by", metavar="NAME", help="Your name; not an actor's.")]
SeedOption = Annotated[int, Option("--seed", help="Settles ties and rolls the dice.")]
"""The type of a command's parameter for `--seed`: an `int`."""
JsonOption = Annotated[bool, Option("--json", help="Print JSON, and nothing else.")]
"""The type of a command's parameter for `--json`: a `bool`, as in `as_json: JsonOption = False`."""
ReportOption = Annotated[
    Path | None,
    Option("--report", metavar="FILE", callback=_writable, help="Write a page that shows the run."),
]
"""The type of a command's parameter for `--report FILE`: a `Path` or `None`.

A path whose folder does not exist is refused before the command starts.
"""


def entry_number(text: str) -> int:
    """Entries are printed as #12, so that is read too."""
    try:
        return int(text.removeprefix("#"))
    except ValueError:
        raise BadParameter(
            f"{text!r:.80} is not an entry's number; `hivespace board` shows each one's"
        ) from None
