"""The examples in the manual of release 31fe929, run by today's code.

The sample is `git archive 31fe929 README.md docs ':!docs/images' | xz -9`. It is never rewritten,
so a failure here is mended in the product, unless only wording that is meant for people changed.
"""

import shutil
import tarfile

import pytest

from tests.needs import ROOT, need
from tests.pages import FENCE, run_apart

with tarfile.open(ROOT / "tests" / "samples" / "release" / "manual.tar.xz") as archive:
    FILES = {file.name: archive.extractfile(file).read() for file in archive if file.isfile()}
PAGES = {name: data.decode() for name, data in FILES.items() if name.endswith(".md")}

# Each line of shown output that is worded differently today, and what it has become.
REWORDED = {
    "docs/testing.md": {
        "3  adder[1]: waits for work think": "3  adder[1]: reads Count as #1; waits for work think",
        "4  adder[0]: waits for work think": "4  adder[0]: reads Count as #1; waits for work think",
    },
}
# A token is not wording. Today's tokens carry a version, so the same run has another one, and a
# test below shows that the token on the page still leads to that run.
OLD_TOKEN, TOKEN = "s0_1m1", "s0_v2_2m1"


def as_printed_today(text, lines):
    """The page, with these lines of its shown output replaced. Its examples stay as they are."""
    replaced = []

    def replace(fence):
        if fence[1] != "output":
            return fence[0]
        shown = list(map(str.strip, fence[0].split("\n")))
        replaced.extend(line for line in shown if line in lines)
        return "\n".join(lines.get(line, line) for line in shown)

    text = FENCE.sub(replace, text)
    assert sorted(replaced) == sorted(lines), "each line that is listed must be shown once"
    return text


def run_page(name, text, folder):
    need(shutil.which("bash"), "the manual's commands are run by bash")
    for file, data in {**FILES, name: text.encode()}.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_bytes(data)
    run_apart(folder / name, folder)


@pytest.mark.parametrize("name", [name for name in PAGES if FENCE.search(PAGES[name])])
def test_a_released_pages_examples_run_unchanged(name, tmp_path):
    lines = dict(REWORDED.get(name, {}))
    if name == "docs/testing.md":
        lines[f"Schedule: {OLD_TOKEN}"] = f"Schedule: {TOKEN}"
    run_page(name, as_printed_today(PAGES[name], lines), tmp_path)


def test_the_token_that_the_released_manual_shows_leads_to_the_run_that_it_shows(tmp_path):
    name = "docs/testing.md"
    example, output, *_ = (fence[0] for fence in FENCE.finditer(PAGES[name]))
    search = "result = explore(team, final=counted_both)"
    assert search in example and OLD_TOKEN in output
    example = example.replace(search, f"{search[:-1]}, schedule={OLD_TOKEN!r})")
    run_page(name, as_printed_today(f"{example}\n{output}\n", REWORDED[name]), tmp_path)
