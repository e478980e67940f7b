"""Value classes as real programs write them, whose types do not tell the whole truth."""

import collections
import dataclasses
import datetime
import enum
import shutil
import sys
import types
import typing
from pathlib import Path

import attrs
import pydantic
import pytest

from hivespace import Approval, BadInput, Raw, Team, connect, read_journal
from tests.values.trips import assert_same, posted, stored


def a_class(hint, **options):
    return dataclasses.make_dataclass("Box", [("held", hint, dataclasses.field(**options))])


def an_attrs_class(hint, **options):
    return attrs.make_class("Box", {"held": attrs.field(type=hint, **options)})


def a_checked_class(hint, **options):
    return pydantic.dataclasses.dataclass(a_class(hint, **options))


def a_model(hint, default=...):
    return pydantic.create_model("Box", held=(hint, default))


def read_as(cls, data, path):
    """Data as the first release stored it, read by today's class once a team has taken it up."""
    Team().run(Raw(cls.__name__, data), journal=path, simulate=True)
    outcome = Team(types=[cls]).run(journal=path, simulate=True)
    return outcome.board.observe(cls)[0].value


def sent(cls, held):
    outcome = Team(types=[cls]).run(Raw("Box", {"held": held}), simulate=True)
    return outcome.board.observe()[0].value.held


@dataclasses.dataclass
class Inner:
    n: int


HINTS = [str, bool, list[str], dict, datetime.date, Inner, int | str, typing.Sequence[int]]


@pytest.mark.parametrize("make", [a_class, an_attrs_class, a_checked_class, a_model])
@pytest.mark.parametrize("hint", HINTS, ids=str)
def test_a_field_may_default_to_none_whatever_its_type(make, hint, path):
    value = make(hint, default=None)()
    assert_same(posted(value, path), value)


@pytest.mark.parametrize("hint", HINTS, ids=str)
def test_a_field_may_hold_none_whatever_its_type(hint, path):
    value = a_class(hint)(None)
    assert_same(posted(value, path), value)
    assert stored(value, path) == {"held": None}


def test_the_classes_of_the_library_are_held_to_their_types():
    with pytest.raises(BadInput, match=r"Approval\.note"):
        Team().run(Approval(True, note=None), simulate=True)


def test_a_model_may_be_given_none_after_it_is_built(path):
    value = a_model(str)(held="a")
    value.held = None
    assert_same(posted(value, path), value)


def test_null_may_be_sent_only_for_a_field_whose_type_or_default_allows_it():
    assert sent(a_class(str, default=None), None) is None
    with pytest.raises(BadInput, match=r"Box\.held"):
        sent(a_class(str, default=""), None)


class Mode(enum.Enum):
    OFF = None


@pytest.mark.parametrize("held", [None, Mode.OFF])
def test_none_is_told_from_a_member_whose_value_is_none(held, path):
    value = a_class(Mode, default=None)(held)
    assert posted(value, path).held is held


@pytest.mark.parametrize(("hint", "held"), [(str, None), (bool, None), (int, 1.5), (int, "soon")])
def test_a_field_that_is_not_compared_keeps_any_scalar(hint, held, tmp_path):
    cls = a_class(hint, default=hint(), compare=False)
    assert_same(posted(cls(held), tmp_path / "a.db").held, held)
    assert_same(read_as(cls, {"held": held}, tmp_path / "b.db").held, held)


class Flags(typing.TypedDict):
    on: bool


@pytest.mark.parametrize(
    ("text", "truth"), [("true", True), ("False", False), ("yes", True), ("0", False)]
)
def test_text_that_is_sent_for_a_bool_is_read_by_its_meaning(text, truth, path):
    assert sent(a_class(bool), text) is truth
    assert sent(a_class(bool | None), text) is truth
    assert sent(a_class(typing.Sequence[bool]), [text]) == (truth,)
    assert sent(a_class(Flags), {"on": text}) == {"on": truth}

    team, got = Team(), []
    team.actor(claims=a_class(bool), name="reader")(lambda turn, box: got.append(box.value.held))
    team.run(journal=path)
    with connect(path) as remote:
        remote.post(Raw("Box", {"held": text}))
    assert team.run(journal=path).ok and got == [truth]


@pytest.mark.parametrize(("hint", "held"), [(bool, "perhaps"), (Flags, {"on": "perhaps"})])
def test_other_text_is_no_bool(hint, held):
    with pytest.raises(BadInput, match=r"Box\.held"):
        sent(a_class(hint), held)


@pytest.mark.parametrize("hint", [dict, typing.Any, dict[str, typing.Any]], ids=str)
@pytest.mark.parametrize(
    "held",
    [
        {"$": "exact", "data": 1},
        {"$": "exact", "data": {"a": [1]}},
        {"$": "ordered", "data": 2, "keys": 1},
    ],
    ids=str,
)
def test_a_stored_dict_that_only_looks_like_a_mark_is_a_dict(hint, held, path):
    assert read_as(a_class(hint), {"held": held}, path).held == held


def a_row(**columns):
    return collections.namedtuple("Row", columns)(**columns)


@pytest.mark.parametrize("hint", [list[tuple], list[tuple[int, ...]]], ids=str)
@pytest.mark.parametrize("rows", [[a_row(a=1)], [a_row(a=1), a_row(b=1, c=2)]], ids=len)
def test_named_tuples_that_no_reader_would_find_come_back_as_tuples(hint, rows, path):
    cls = a_class(hint)
    with pytest.warns(RuntimeWarning, match="Row"):
        Team().run(cls(rows), journal=path, simulate=True)
    with read_journal(path, types=[cls]) as history:
        assert_same(history.board.observe()[0].value.held, list(map(tuple, rows)))


def test_a_named_tuple_that_the_team_lists_keeps_its_class(path):
    row = a_row(a=1)
    assert_same(posted(a_class(tuple)(row), path, types=[type(row)]).held, row)


@pytest.mark.parametrize(("hint", "held"), [(dict[str], {"a": 1}), ("its name", "a")], ids=str)
def test_a_type_that_is_not_well_formed_says_nothing(hint, held, path):
    value = a_class(hint)(held)
    assert_same(posted(value, path), value)


def test_self_is_the_class_itself(path):
    cls = a_class(typing.Self | None)
    assert read_as(cls, {"held": {"held": None}}, path) == cls(cls(None))


def test_a_quoted_name_is_looked_up_in_each_module_for_itself(tmp_path, monkeypatch):
    source = (
        "import dataclasses, typing\n"
        "@dataclasses.dataclass\n"
        "class Link:\n"
        "    after: typing.Optional['Link'] = None\n"
    )
    for name in ("one_chain", "another_chain"):
        monkeypatch.setitem(sys.modules, name, module := types.ModuleType(name))
        exec(source, vars(module))
        value = module.Link(module.Link())
        assert_same(posted(value, tmp_path / f"{name}.db"), value)


@pytest.mark.filterwarnings("ignore:a Box holds a Row")
def test_two_named_tuples_of_one_name_are_refused_where_no_plain_tuple_will_do():
    with pytest.raises(BadInput, match="two named tuples are called Row"):
        Team().run(a_class(typing.Any)([a_row(a=1), a_row(b=1, c=2)]), simulate=True)


def test_text_for_a_bool_is_read_by_its_meaning_in_a_format_1_journal(path):
    shutil.copy(Path(__file__).parents[1] / "samples" / "format-1.db", path)
    with connect(path, types=[a_class(bool)]) as remote:
        assert remote.post(Raw("Box", {"held": "false"})).value.held is False
