"""`board --csv` and `--jsonl`."""

import csv
import io
import json
from typing import Any

import attrs
import pytest

from hivespace import Raw, Team


@attrs.frozen
class Row:
    name: str
    held: Any


def table(hivespace, kind, *values):
    Team().run(*values, journal="j.db")
    out = hivespace("board", "j.db", "--kind", kind, "--csv").out
    assert out.startswith("\ufeff")
    return list(csv.reader(io.StringIO(out[1:], newline="")))


CELLS = [
    *((text, f"'{text}") for text in ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "  =1", "\uff1d1"]),
    *((text, text) for text in ["Zoë 日本", 'a,"b"\nc', "-19.99", "a=b", "0", "0.5", ""]),
    ("00123", "'00123"),
    ("4111111111111111", "'4111111111111111"),
    (10**20 + 1, "'100000000000000000001"),
    (-5, "-5"),
    (-1e-30, "-1e-30"),
    (0.1 + 0.2, "0.30000000000000004"),
    (None, ""),
    (True, "true"),
    ({"é": [1, {"a": "=1"}]}, '{"é": [1, {"a": "=1"}]}'),
]


def test_no_cell_is_a_formula_or_loses_digits(hivespace):
    rows = table(hivespace, "Row", *(Row("n", value) for value, _ in CELLS))
    assert rows == [["held", "name"], *([cell, "n"] for _, cell in CELLS)]
    lines = hivespace("board", "j.db", "--kind", "Row", "--jsonl").out.splitlines()
    assert list(map(json.loads, lines)) == [{"name": "n", "held": value} for value, _ in CELLS]


@pytest.mark.parametrize(
    ("kind", "values", "rows"),
    [
        ("str", ["a", ""], [["value"], ["a"], [""]]),
        ("tuple", [("a", (1, 2)), ("b",)], [["1", "2"], ["a", "[1, 2]"], ["b", ""]]),
        ("K", [Raw("K", {"a": 1}), Raw("K", {"=b": 2})], [["'=b", "a"], ["", "1"], ["2", ""]]),
    ],
)
def test_every_shape_of_value_gets_its_columns(hivespace, kind, values, rows):
    assert table(hivespace, kind, *values) == rows


def test_an_export_needs_one_kind_and_one_format(hivespace):
    Team().run("a", journal="j.db")
    assert "there are: str" in hivespace("board", "j.db", "--csv").err
    assert hivespace("board", "j.db", "--kind", "str", "--csv", "--json").status == 2


@pytest.mark.parametrize("form", ["--csv", "--jsonl"])
def test_a_kind_with_no_entry_yet_exports_nothing_and_says_so(hivespace, form):
    Team().run("a", journal="j.db")
    done = hivespace("board", "j.db", "--kind", "Row", form)
    assert (done.status, done.out) == (0, "")
    assert "no kind 'Row'" in done.err and "the kinds are: str" in done.err
    assert hivespace("board", "j.db", "--kind", "Row").status == 2


def test_an_export_that_matches_nothing_has_its_header(hivespace):
    Team().run(Row("n", 1), journal="j.db")
    done = hivespace("board", "j.db", "--kind", "Row", "--state", "failed", "--csv")
    assert (done.status, done.out, done.err) == (0, "\ufeffheld,name\r\n", "")
