"""The page as one HTML document, with its script, its styles and its data inside it."""

import base64
import gzip
import hashlib
import html
import re
from collections.abc import Callable, Iterator
from importlib import resources
from string import Template
from typing import Any

from hivespace.report.chronicle import Chronicle
from hivespace.report.events import Event
from hivespace.scheduler.outcome import Outcome
from hivespace.values.canonical import encode

_STYLES = ("theme.css", "layout.css", "charts.css", "board.css", "details.css", "operator.css")
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)
_LARGEST_PLAIN = 500_000  # characters; a small page can be searched with grep, a large one is small


def recorded_page(
    outcome: Outcome, title: str, more: Event, progress: Callable[[int], None]
) -> Iterator[str]:
    """The page of a run up to its outcome, in pieces.

    `more` goes into its summary, and `progress` is told of the turns done.
    """
    chronicle = Chronicle(outcome.board._ledger.source)
    opening, closing = _frame(title, live=False)
    yield opening
    for batch in chronicle.batches(outcome):
        progress(chronicle.turns)
        yield _block(batch)
    yield _block({"summary": chronicle.summary(outcome) | more})
    yield closing


def live_page(title: str) -> str:
    """Wiring: Returns a page that asks its server for the run, which a `Feed` supplies."""
    return "".join(_frame(title, live=True))


def _frame(title: str, live: bool) -> tuple[str, str]:
    """What comes before the data, and what comes after."""
    script, style = "".join(_modules("main.js", set())), "".join(map(_source, _STYLES))
    # Should text ever be taken for markup, it could still run nothing and fetch nothing.
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        f"img-src data:; base-uri 'none'; form-action 'none'" + "; connect-src 'self'" * live
    )
    opening, closing = _source("page.html").split("$data")
    head = {"policy": policy, "style": style, "source": "server" if live else "page"}
    return (
        Template(opening).substitute(head, title=html.escape(title)),
        Template(closing).substitute(script=script),
    )


def _modules(name: str, seen: set[str]) -> Iterator[str]:
    """A module after those that it imports, all in one scope: a page can hold only one inline."""
    if name not in seen:
        seen.add(name)
        source = _source(name)
        for imported in _IMPORT.findall(source):
            yield from _modules(imported, seen)
        yield _EXPORT.sub("", _IMPORT.sub("", source))


def _source(name: str) -> str:
    return (resources.files("hivespace.report") / "page" / name).read_text("utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _block(data: Any) -> str:
    """Data in which no `<` is left, so that nothing in it can end the element."""
    text, kind = encode(data), "application/json"
    if len(text) > _LARGEST_PLAIN:
        text = base64.b64encode(gzip.compress(text.encode(), 3, mtime=0)).decode()
        kind = "application/gzip"
    text = text.replace("<", "\\u003c")
    return f'<script type="{kind}" class="batch">{text}</script>\n'
