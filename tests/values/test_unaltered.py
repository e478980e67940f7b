"""What is allowed for the first release's sake must not alter a value, or let a secret in."""

import collections
import dataclasses
import types
import typing
from pathlib import Path

import pydantic
import pytest

from hivespace import BadInput, Raw, Team, Upgrade
from tests.values.test_changed_classes import shop
from tests.values.test_sloppy import a_class, read_as, sent
from tests.values.trips import assert_same


def taken_up(value, cls, path, *upgrades):
    """A task that was left unfinished, as a team with a changed class is given it."""
    assert shop(type(value))[0].run(value, value, journal=path, max_turns=1).reason == "budget"
    team, sold = shop(cls, *upgrades)
    assert team.run(journal=path).ok
    return sold[0]


@pytest.mark.parametrize(
    ("hint", "held", "wider"),
    [
        (typing.Sequence[int], [1, 2], typing.Any),
        (int, True, typing.Any),
        (str, None, typing.Any),
        (typing.Mapping[str, typing.Any], {"a": (1,)}, dict[str, typing.Any]),
    ],
    ids=str,
)
def test_a_widened_field_reads_what_was_marked(hint, held, wider, path):
    assert_same(taken_up(a_class(hint)(held), a_class(wider), path).held, held)


@pytest.mark.parametrize(("key", "held"), [(bool, {"y": 1}), (Path, {"https://a/": 1})], ids=str)
def test_a_change_that_would_alter_a_key_is_refused(key, held, path):
    with pytest.raises(BadInput, match=r"unfinished.*Box\.held"):
        taken_up(a_class(dict[str, int])(held), a_class(dict[key, int]), path)


def test_outside_data_may_spell_a_key_another_way(path):
    cls = a_class(dict[Path, int])
    assert sent(cls, {"./a": 1}) == {Path("a"): 1}
    assert read_as(cls, {"held": {"./a": 1}}, path).held == {Path("a"): 1}


@pytest.mark.parametrize(("held", "hint"), [("1", bool), ("t0", bool), ("007", int), (19.99, int)])
def test_a_field_that_is_not_compared_may_not_change_its_type(held, hint, path):
    with pytest.raises(BadInput, match=r"unfinished.*Box\.held"):
        taken_up(a_class(type(held), compare=False)(held), a_class(hint, compare=False), path)


def test_a_field_that_is_not_compared_is_upgraded(path):
    old, new = a_class(float, compare=False), a_class(int, compare=False)
    upgrade = Upgrade(new, lambda data: {"held": round(data["held"] * 100)})
    assert taken_up(old(19.99), new, path, upgrade).held == 1999


@pytest.mark.parametrize("held", [1.5, "soon", None])
def test_a_task_with_any_scalar_in_a_field_that_is_not_compared_is_taken_up(held, path):
    cls = a_class(int, compare=False)
    assert_same(taken_up(cls(held), cls, path).held, held)


def a_size():
    return dataclasses.make_dataclass("Size", [("width", int), ("height", int, 0)])


def aliased():
    config = pydantic.ConfigDict(alias_generator=str.upper)
    return pydantic.dataclasses.dataclass(a_size(), config=config)


@dataclasses.dataclass(init=False)
class Size:
    width: int
    height: int

    def __init__(self, down, across):
        self.width, self.height = across, down


@pytest.mark.parametrize("cls", [aliased(), Size], ids=["aliased", "swapped"])
def test_a_new_constructor_that_would_alter_a_task_is_refused(cls, path):
    with pytest.raises(BadInput, match=r"unfinished.*Size"):
        taken_up(a_size()(1, 5), cls, path)


def test_a_sent_field_that_the_constructor_would_pass_over_is_refused():
    with pytest.raises(BadInput, match="Size"):
        Team(types=[aliased()]).run(Raw("Size", {"width": 1, "height": 5}), simulate=True)


class Password(str):
    def get_secret_value(self):
        return str(self)


@pytest.mark.parametrize(
    ("hint", "held"),
    [
        (typing.Mapping[str, str], collections.UserDict(a=Password("sesame"))),
        (typing.Mapping[str, str], types.MappingProxyType({"a": Password("sesame")})),
        (list[str], collections.UserList([Password("sesame")])),
    ],
    ids=lambda thing: type(thing).__name__,
)
@pytest.mark.filterwarnings("ignore:.*plainer value")
def test_a_secret_is_refused_in_any_container(hint, held):
    with pytest.raises(BadInput):
        Team().run(a_class(hint)(held), simulate=True)
