"""Programs written against a release keep working, and its journals keep opening."""

import json
import shutil

import pytest

from hivespace import connect, replay
from hivespace.format.chain import FORMAT
from hivespace.format.changes import DECODERS
from tests.needs import ROOT
from tests.samples import make, make_2
from tests.samples.make import HERE, contents
from tests.surface import pinned, surface


def test_no_public_name_argument_or_flag_has_gone():
    now = set(surface())
    gained_a_default = {line.replace("=)", ")") for line in now}
    assert sorted(pinned() - now - gained_a_default) == []


def test_every_public_name_argument_and_flag_is_pinned():
    assert sorted(set(surface()) - pinned()) == [], "if it is meant, run python -m tests.surface"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_journal_of_each_format_opens_whole_replays_and_resumes(version, tmp_path):
    path = shutil.copy(HERE / f"format-{version}.db", tmp_path / "sample.db")
    expected = json.loads((HERE / f"format-{version}.json").read_text())
    build = {1: make.build, 2: make_2.build}[version]
    assert contents(path) == expected
    assert replay(build(), path) == expected["digest"]
    with connect(path) as remote:
        for action in remote.board.approvals():
            remote.approve(action)
    board = build().run(journal=path).board
    assert board.in_flight() == []
    assert [entry.value for entry in board.observe(("allowed", bool))] == [("allowed", True)]
    assert [entry.author for entry in board.observe(str)][-1] == "visitor"


def test_the_latest_sample_and_the_manual_have_every_kind_of_change():
    stored = (HERE / f"format-{FORMAT}.db").read_bytes()
    assert [name for name in DECODERS if f'["{name}",'.encode() not in stored] == []
    manual = (ROOT / "docs" / "journal.md").read_text()
    assert [name for name in DECODERS if f"`{name}`" not in manual] == []
