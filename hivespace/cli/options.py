"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
SeedOption = Annotated[int, Option("--seed", help="Settles ties and rolls the dice.")]
JsonOption = Annotated[bool, Option("--json", help="Print JSON, and nothing else.")]
ReportOption = Annotated[
    Path | None, Option("--report", metavar="FILE", help="Write a page that shows the run.")
]


def entry_number(text: str) -> int:
    """Entries are printed as #12, so that is read too."""
    return int(text.removeprefix("#"))
