"""The reference is made from the docstrings, and the docstrings keep up with the code."""

import sys

import pytest

from hivespace import BadInput
from tests.needs import ROOT
from tests.reference.checks import faults
from tests.reference.contents import contents
from tests.reference.markdown import pages
from tests.reference.names import describe
from tests.surface import packages

HOME = ROOT / "docs" / "api"


def every_name():
    for _, held in contents().values():
        for package, names in held.items():
            yield from ((package, name) for name in names)


def test_every_public_name_has_an_entry():
    entries = {(package, name.title) for package, name in every_name()}
    public = {(package.__name__, name) for package in packages() for name in package.__all__}
    assert sorted(public - entries) == []


def test_every_entry_has_a_sentence_its_fields_and_its_errors():
    assert [fault for _, name in every_name() for fault in faults(name)] == []


def test_the_pages_are_what_the_docstrings_make_and_the_index_lists_them():
    made, kept = pages(), {path.stem: path.read_text() for path in HOME.glob("*.md")}
    stale = sorted(stem for stem in made | kept if made.get(stem) != kept.get(stem))
    assert stale == [], "run python -m tests.reference"
    index = (ROOT / "docs" / "api.md").read_text()
    assert [stem for stem in made if f"(api/{stem}.md)" not in index] == []


class Careless:
    """Has a `colour`, and another field."""

    colour: str
    weight: int

    def bare(self) -> None:
        pass

    def clipped(self) -> None:
        """at no cost; for good"""

    def hides_an_error(self) -> None:
        """Does something that may go wrong."""
        self._check()

    def is_out_of_date(self) -> None:
        """Does what it always did.

        Args:
            gone: An argument that it no longer has.

        Raises:
            Mishap: if it ever did.
        """

    def _check(self):
        raise BadInput("no")


@pytest.mark.parametrize(
    "fault",
    [
        "Careless does not explain `weight`",
        "Careless.bare has no docstring",
        "Careless.clipped does not begin with a whole sentence",
        "Careless.hides_an_error raises BadInput, and does not list it",
        "Careless.is_out_of_date explains `gone`, which it does not have",
        "Careless.is_out_of_date lists Mishap, which is no error",
    ],
)
def test_a_docstring_that_falls_short_is_noticed(fault):
    assert fault in faults(describe("Careless", Careless, sys.modules[__name__], set()))
