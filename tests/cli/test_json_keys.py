"""The keys of `--json` and `to_json` are promised: none may go, and none is added by accident."""

import contextlib
import sys
import typing

import pytest
import typer

from hivespace import to_json
from hivespace.cli.app import _build
from tests.cli.json_keys import lines_of, pinned, samples


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("keys")), pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", list(sys.path))
        return lines_of(samples())


def test_no_key_has_gone_or_changed_its_type(lines):
    assert sorted(pinned() - lines) == []


def test_each_new_key_has_been_pinned_on_purpose(lines):
    assert sorted(lines - pinned()) == [], "run python -m tests.cli.json_keys"


def test_every_command_that_prints_json_is_sampled(lines):
    commands = typer.main.get_command(_build("")).commands
    wanted = {name for name, c in commands.items() if any("--json" in p.opts for p in c.params)}
    assert "run" in wanted and wanted - {line.split()[0].rstrip(":") for line in lines} == set()


def test_everything_that_to_json_takes_is_sampled(lines):
    taken = typing.get_args(typing.get_type_hints(to_json)["thing"])
    wanted = {f"to_json({cls.__name__})" for cls in taken}
    assert "to_json(Entry)" in wanted and wanted - {line.split(":")[0] for line in lines} == set()


def test_the_samples_fill_every_key_somewhere(lines):
    """Otherwise the keys inside an empty list or a null would go unpinned."""
    keys = [line.rpartition(".")[2].replace("[]", "").split() for line in lines]
    assert {key for key, _ in keys} - {key for key, kind in keys if kind != "null"} == set()
