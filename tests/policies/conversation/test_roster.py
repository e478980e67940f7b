import attrs
import pytest

from hivespace import BadInput, Team
from hivespace_policies.conversation import Conversation, Desk, Person, Place, Roster, find_mentions


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"agents": ["a", " "]}, "blank agent id"),
        ({"agents": ["a", "a"]}, "agent 'a' 2 times"),
        ({"people": ["p", "p"]}, "person 'p' 2 times"),
        ({"desks": [Desk("d"), Desk("d", "other")]}, "desk 'd' 2 times"),
        ({"desks": [Desk("d", " ")]}, "blank name"),
        ({"desks": [Desk("MAIN")]}, "general desk"),
        ({"desks": [Desk("d", "general")]}, "general desk"),
        ({"desks": [Desk("d", mode="best")]}, "'lead' or 'auto'"),
        ({"desks": [Desk("d", members=["a", "b"], order=["b"])]}, "each member once"),
        ({"desks": [Desk("d", members=["a", "b"], order=["a", "b", "b"])]}, "each member once"),
        ({"agents": "ann"}, "list of names"),
    ],
)
def test_a_bad_roster_is_refused_with_its_cause(given, message):
    with pytest.raises(BadInput, match=message):
        Roster(**given)


def test_an_agent_and_a_person_may_share_an_id():
    assert Roster(["x"], ["x"]).active == ("x",)


@pytest.mark.parametrize("name", [None, "", "main", "MAIN", "General", "gEnErAl"])
def test_every_active_agent_is_at_the_general_desk_under_any_of_its_names(name):
    assert Roster(["a", "b", "c"], retired=["b"]).members(name) == ("a", "c")
    assert Place(name) == Place()


def test_the_general_desk_can_be_described_under_exactly_one_spelling():
    roster = Roster(["a", "b"], desks=[Desk("General", members=["b"])])
    assert roster.members("main") == ("b", "a")


def test_a_desk_is_found_by_exact_id_before_exact_name():
    roster = Roster(desks=[Desk("x", "law"), Desk("law", "Legal"), Desk("y", "Legal")])
    assert roster.desk("law").id == "law"
    assert roster.desk("Law") is None
    with pytest.raises(BadInput, match="several desks"):
        roster.desk("Legal")


def seated(*desks, **seats):
    """The roster of a conversation whose members are added in the order given."""
    team = Team(desks=["a", "z"])
    talk = Conversation(team, desks=desks)
    for name, desk in seats.items():
        talk.add(lambda turn, row: None, name=name, desk=desk)
    return talk.roster(team.run().board)


def test_declared_desks_precede_added_ones():
    assert [desk.id for desk in seated(Desk("z"), x="a").desks] == ["z", "a"]


def test_members_are_founders_then_additions_once_each_without_retirees():
    roster = seated(Desk("z", members=["c", "b", "d", "c"]), a="z", b="z", c="z", d="a")
    assert attrs.evolve(roster, retired=["b"]).members("z") == ("c", "d", "a")


def test_a_member_who_joins_an_ordered_desk_comes_last():
    roster = seated(Desk("z", members=["b", "c"], order=["c", "b"]), a="z", b="z", c="z")
    assert roster.members("z") == ("c", "b", "a")


def test_an_explicit_order_picks_the_lead():
    roster = Roster(["a", "b"], desks=[Desk("k", members=["a", "b"], order=["b", "a"])])
    assert roster.members("k") == ("b", "a")


def test_slugs_that_collide_take_the_first_free_number():
    labels = ["Ann Lee", "ann_lee_2", "ANN-LEE!"]
    roster = Roster(people=[Person(str(n), label) for n, label in enumerate(labels)])
    found = find_mentions("@ann_lee @ann_lee_2 @ann_lee_3", roster)
    assert [mention.target.id for mention in found] == ["0", "1", "2"]
