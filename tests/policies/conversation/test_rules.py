"""The responder ladder, dispatch and the aside rules, without a hive."""

import attrs
import pytest

from hivespace import BadInput
from hivespace_policies.conversation import (
    Agent,
    AsideRules,
    Desk,
    DispatchRules,
    Handoff,
    Mention,
    Place,
    Roster,
    Target,
    choose_responder,
    dispatch,
    find_mentions,
)

ROSTER = Roster(
    ["ann", "bob", Agent("cy", "Cyrus"), "boss", "old", Agent("t1", "Twin"), Agent("t2", "Twin")],
    ["dana"],
    [
        Desk("ops", members=["old", "ann", "bob"]),
        Desk("law", members=["cy"], mode="auto"),
        Desk("pool", members=["bob", "cy"], mode="auto"),
        Desk("empty", members=["old"]),
        Desk("solo", members=["ann"]),
        Desk("x", "boss", members=["cy"]),
        Desk("y", "Cyrus2"),
        Desk("z", "Cyrus2"),
    ],
    retired=["old"],
)
HERE = Place("ops", 7)
FAR = DispatchRules(True, 2, "desks", returns=True)


@pytest.mark.parametrize(
    ("chat", "text", "expected"),
    [
        ("ops", "@cy", ("cy", "mention", ())),
        ("ops", "", ("ann", "desk", ())),
        ("law", "", ("cy", "desk", ())),
        ("pool", "", ("bob", "desk", ("bob", "cy"))),
        ("empty", "", ("boss", "orchestrator", ())),
        ("cy", "", ("cy", "direct", ())),
        ("Cyrus", "", ("cy", "direct", ())),
        ("dm:Cyrus", "", ("cy", "direct", ())),
        ("boss", "", ("cy", "desk", ())),
        ("Cyrus2", "", ("boss", "orchestrator", ())),
        ("Twin", "", ("boss", "orchestrator", ())),
        ("dm:old", "", ("boss", "orchestrator", ())),
        (None, "@everyone", ("boss", "orchestrator", ())),
    ],
)
def test_the_first_rung_that_applies_picks_the_responder(chat, text, expected):
    chosen = choose_responder(ROSTER, chat, find_mentions(text, ROSTER), orchestrator="boss")
    assert attrs.astuple(chosen) == expected


def test_an_inactive_orchestrator_is_an_error():
    with pytest.raises(BadInput, match="'old' is not an active agent"):
        choose_responder(ROSTER, None, orchestrator="old")


def step(text, rules=FAR, author="ann", place=HERE, **more):
    return dispatch(rules, ROSTER, author, place, find_mentions(text, ROSTER, author), **more)


def forced(kind, name, author="ann"):
    mentions = [Mention(Target(kind, name), "", 0), Mention(Target("agent", "bob"), "", 9)]
    return dispatch(FAR, ROSTER, author, HERE, mentions)


def test_dispatch_refuses_in_order():
    assert step("", DispatchRules(), "old", hop=9) == "disabled"
    assert step("", author="old", hop=2) == "hop_limit"
    assert step("", author="old") == "author_inactive"
    assert step("@dana @everyone") == "no_referral_target"


def test_a_refusal_never_falls_through_to_a_later_mention():
    assert forced("agent", "ann") == "self_mention"
    assert forced("agent", "old") == "target_inactive"
    assert forced("agent", "boss") == "target_deskless"
    assert forced("desk", "gone") == "unknown_desk"
    assert forced("desk", "ops") == "self_desk"
    assert forced("desk", "solo") == "empty_desk"


def test_an_agent_who_is_here_answers_in_the_same_thread_one_hop_on():
    assert step("@dana @bob @cy", hop=1) == Handoff("bob", HERE, 2)


def test_local_reach_keeps_any_agent_in_the_conversation_and_ignores_desks():
    assert step("@#law @cy", DispatchRules(True, 2)) == Handoff("cy", HERE, 1)


def test_channels_reach_moves_to_the_first_desk_of_an_agent_and_ignores_desks():
    rules = DispatchRules(True, 2, "channels")
    assert step("@#pool @cy", rules) == Handoff("cy", Place("law"), 1, "forward")


def test_a_desk_mention_goes_to_its_first_member_but_the_author_and_carries_the_origin():
    expected = Handoff("cy", Place("pool"), 1, "forward", (HERE, "bob"))
    assert step("@#pool", author="bob") == expected


def test_a_reply_without_a_mention_returns_once_to_the_asker():
    def reply(asker="ann", rules=FAR, hop=1, place="law"):
        return step("yes", rules, "cy", Place(place), hop=hop, origin=(Place("ops"), asker))

    assert reply() == Handoff("ann", Place("ops"), 2, "return", None)
    assert reply(hop=2) == "hop_limit"
    assert reply("cy") == "self_mention"
    assert reply("old") == "target_inactive"
    assert reply(place="ops") == "no_referral_target"
    assert reply(rules=attrs.evolve(FAR, returns=False)) == "no_referral_target"


@pytest.mark.parametrize("given", [{"max_hops": -1}, {"max_hops": 1.5}, {"reach": "far"}])
def test_bad_dispatch_rules_are_refused(given):
    with pytest.raises(BadInput, match=next(iter(given))):
        DispatchRules(**given)


def test_asides_are_off_by_default_and_refuse_in_order():
    strict = AsideRules(True, 0, 0, must_surface=True, require_thread=True)

    def refusal(author="ann", to=("bob",), place=HERE, unsettled=True, **changes):
        rules = attrs.evolve(strict, **changes)
        return rules.refusal(ROSTER, author, place, to, spent=1, unsettled=unsettled)

    assert AsideRules().refusal(ROSTER, "old", HERE, []) == "disabled"
    assert refusal("old") == "author_inactive"
    assert refusal("cy", ["old"]) == "author_off_desk"
    assert refusal(to=["old"]) == "addressee_inactive"
    assert refusal(to=["bob", "cy"]) == "addressee_off_desk"
    assert refusal(to=["ann"]) == "no_addressee"
    assert refusal(place=Place("ops")) == "too_many"
    assert refusal(place=Place("ops"), max_members=1) == "thread_required"
    assert refusal(max_members=1, max_messages=1) == "budget_spent"
    assert refusal(max_members=1, max_messages=2) == "unsettled"
    assert refusal(max_members=1, max_messages=2, unsettled=False) is None
