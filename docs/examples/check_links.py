"""Check the links and anchors in a folder of Markdown. It needs no key and no network.

    hivespace run docs/examples/check_links.py --input FOLDER

The `pages` desk reads files, several at once and the largest first. A link into another page's
anchor is referred to the `anchors` desk, which indexes each page once, however many ask.
"""

import os
import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

from attrs import frozen
from markdown_it import MarkdownIt

from hivespace import Bid, Entry, Team, Turn, View, WorkFailed, match


@frozen
class Page:
    path: str
    size: int


@frozen
class Link:
    page: str
    line: int
    written: str
    target: str
    anchor: str
    exists: bool


@frozen
class Index:
    page: str
    anchors: tuple[str, ...]


@frozen
class Verdict:
    found: bool


@frozen
class Problem:
    page: str
    line: int
    text: str


team = Team(desks=["pages", "anchors"], levels=["page", "link", "problem"], types=[Problem])


@team.actor(desk="pages", claims=str)
async def surveyor(turn: Turn, folder: Entry[str]) -> None:
    try:
        pages = await turn.work(list_pages, folder.value)
    except WorkFailed as error:
        turn.fail(folder, error.message)
        return
    for page in pages:
        turn.post(page, key=page.path)


def largest_first(view: View, page: Entry[Page]) -> Bid:
    return Bid(page.value.size, "long pages take longest")


@team.actor(desk="pages", claims=Page, copies=8, bid=largest_first, lease=60)
async def reader(turn: Turn, page: Entry[Page]) -> None:
    for link in await turn.work(read_links, page.value.path):
        turn.post(link, level="link")


@team.actor(desk="pages", claims=Link, copies=8)
async def checker(turn: Turn, entry: Entry[Link]) -> None:
    link = entry.value
    if not link.exists:
        turn.post(Problem(link.page, link.line, f"no such file: {link.written}"), level="problem")
    elif link.anchor and is_markdown(link.target):
        verdict = await turn.refer("anchors", link, expect=Verdict, level="link")
        if not verdict.value.found:
            problem = Problem(link.page, link.line, f"no such anchor: {link.written}")
            turn.post(problem, level="problem", cites=verdict)


@team.actor(desk="anchors", claims=Link)
async def librarian(turn: Turn, question: Entry[Link]) -> None:
    page = question.value.target
    known = turn.observe(match(Index, page=page))
    index = known[0] if known else turn.post(await turn.work(read_anchors, page))
    found = question.value.anchor.lower() in index.value.anchors
    turn.reply(question, Verdict(found), level="link", cites=index)


def summary(board: View) -> str:
    """`hivespace run` prints this before the outcome."""
    problems = sorted((e.value.page, e.value.line, e.value.text) for e in board.observe(Problem))
    links = board.count(match(Link).at(desk="pages"))
    total = f"{board.count(Page)} pages, {links} local links, {len(problems)} broken"
    return "\n".join([*(f"{page}:{line}: {text}" for page, line, text in problems), total])


# The work: plain functions that know nothing of the team.


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown"))


def list_pages(folder: str) -> list[Page]:
    if os.path.isfile(folder):
        return [Page(folder, os.path.getsize(folder))]
    if not os.path.isdir(folder):
        raise FileNotFoundError(f"there is no folder {folder}")
    paths = []
    for here, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name != "node_modules"]
        paths += [os.path.normpath(os.path.join(here, name)) for name in files if is_markdown(name)]
    return [Page(path, os.path.getsize(path)) for path in sorted(paths) if os.path.isfile(path)]


def parse(page: str) -> list:
    raw = Path(page).read_bytes()
    encoding = "utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return MarkdownIt().parse(raw.decode(encoding, "replace"))


def read_links(page: str) -> list[Link]:
    links = []
    for block in parse(page):
        line = block.map[0] + 1 if block.map else 0
        for token in block.children or ():
            line += token.type in ("softbreak", "hardbreak")
            written = token.attrGet("href") or token.attrGet("src")
            # Other sites, and paths from a site's root, cannot be judged from here.
            if written and not re.match(r"/|[a-zA-Z][\w+.-]*:", written):
                url = urlsplit(written)
                beside = os.path.join(os.path.dirname(page), unquote(url.path))
                target = os.path.normpath(beside) if url.path else page
                exists = os.path.exists(target)
                links.append(Link(page, line, written, target, unquote(url.fragment), exists))
    return links


def read_anchors(page: str) -> Index:
    """Headings, named as GitHub names them, and the ids in any HTML."""
    tokens, anchors, used = parse(page), ["top"], Counter[str]()
    for before, token in zip([None, *tokens], tokens, strict=False):
        for part in [token, *(token.children or ())]:
            if part.type.startswith("html"):
                anchors += re.findall(r"""\b(?:id|name)=["']([^"']+)""", part.content.lower())
        if before and before.type == "heading_open":
            words = [t.content for t in token.children if t.type in ("text", "code_inline")]
            slug = re.sub(r"[^\w\- ]", "", "".join(words).lower()).replace(" ", "-")
            anchors.append(f"{slug}-{used[slug]}" if used[slug] else slug)
            used[slug] += 1
    return Index(page, tuple(anchors))
