import re
import runpy
import shutil
from pathlib import Path

import pytest

from tests.needs import ROOT, need
from tests.pages import check_output, run_apart

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path):
    need(shutil.which("bash"), "the manual's commands are run by bash")
    need(shutil.which("git") or "\ngit init" not in page.read_text(), "this page's team needs git")
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    run_apart(page, tmp_path)


def test_output_that_an_example_does_not_print_is_noticed():
    check_output("a ... c\n...\nz", "a b c\nmore\n  z")
    with pytest.raises(AssertionError):
        check_output("z\na b c", "a b c\nz")


@pytest.fixture(scope="module")
def check_links():
    names = runpy.run_path(str(ROOT / "docs" / "examples" / "check_links.py"))
    return lambda *folders: names["summary"](names["team"].run(*map(str, folders)).board)


def test_the_manuals_links_hold(check_links):
    assert re.fullmatch(
        r"\d+ pages, \d\d+ local links, 0 broken", check_links(ROOT / "docs", PAGES[0])
    )


def test_the_link_checker_finds_what_is_broken(check_links, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.md").write_text(
        "\ufeff# The `Top`!\n[ok](#the-top) [ok](b%20c.MD#twice-1) [web](https://example.com/x)\n"
        "[gone](gone.md)\n\n```\n[code](not-a-link.md)\n```\n[ref]\n\n[ref]: <b c.MD#thrice>\n"
    )
    Path("b c.MD").write_text("# Twice\r\n# Twice\r\n![image](a.md)\r\n", encoding="utf-16")
    assert check_links(".").splitlines() == [
        "a.md:3: no such file: gone.md",
        "a.md:8: no such anchor: b%20c.MD#thrice",
        "2 pages, 5 local links, 2 broken",
    ]


def test_the_first_team_is_short_and_is_the_one_in_the_readme():
    source = (ROOT / "docs" / "examples" / "first.py").read_text()
    assert len(source.splitlines()) <= 15 and source in PAGES[0].read_text()


def test_the_readme_lists_every_page_and_ci_runs_its_test_command():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    (command,) = re.findall(r"^python3 .*pytest.*$", readme, re.MULTILINE)
    assert command in (ROOT / ".ci" / "run").read_text()
