from pathlib import Path

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivespace import BadInput
from hivespace_policies.approval import (
    ApprovalPolicy,
    ApprovalRequest,
    Permit,
    Rule,
    Scope,
    Veto,
    approve,
)
from hivespace_policies.approval.scope import scope_key
from hivespace_policies.conversation import Desk, Roster

ROSTER = Roster(
    ["ann", "bob", "old"],
    ["dana", "eve"],
    [Desk("law", "Legal"), Desk("a", "Twin"), Desk("b", "Twin")],
    retired=["old"],
)
WRITE = ApprovalRequest("ann", "c1", "write", "/srv/app/x", "mutating", True, epoch=2, sequence=9)
ASK = ApprovalPolicy(approver="dana")


def like(**changes):
    return attrs.evolve(WRITE, **changes)


def reason(request=WRITE, policy=ASK, **more):
    return approve(request, policy, ROSTER, **more).reason


def test_the_first_step_that_applies_decides():
    allow, ask, deny = Rule("allow"), Rule("ask"), Rule("deny")
    past = {"permits": [Permit(WRITE)], "vetoes": [Veto(WRITE, epoch=2)]}
    everything = ApprovalPolicy([allow, ask, deny])
    bad = like(actor="old", effect="unclassified", verb="")
    assert reason(bad, attrs.evolve(everything, enabled=False), **past) == "disabled"
    assert reason(bad, everything, **past) == "malformed_request"
    assert reason(like(actor="old", effect="unclassified"), everything) == "unknown_actor"
    assert reason(like(effect="unclassified"), everything) == "unclassified_action"
    assert reason(WRITE, everything, **past) == "policy_denied"
    assert reason(WRITE, ApprovalPolicy([ask, allow]), **past) == "remembered_refusal"
    assert reason(WRITE, ApprovalPolicy([ask, allow]), permits=past["permits"]) == "grant"
    assert reason(WRITE, ApprovalPolicy([ask, allow])) == "policy"
    assert reason(WRITE, ApprovalPolicy([ask], default="deny")) == "needs_approval"
    assert reason(WRITE, ApprovalPolicy(default="ask")) == "needs_approval"
    assert reason(WRITE, ApprovalPolicy(default="deny")) == "no_rule"


def test_only_allow_is_true():
    verdicts = ("allow", "ask", "deny")
    assert [bool(approve(WRITE, ApprovalPolicy([Rule(v)]), ROSTER)) for v in verdicts] == [1, 0, 0]


@pytest.mark.parametrize(
    "change",
    [
        {"actor": ""},
        {"call": " "},
        {"verb": ""},
        {"target": ""},
        {"target": "a/../b"},
        {"effect": "write"},
    ],
)
def test_a_blank_field_a_climbing_target_or_an_unknown_effect_is_malformed(change):
    assert reason(like(**change)) == "malformed_request"


@pytest.mark.parametrize(
    ("conditions", "request_", "matches"),
    [
        ({"effect": "mutating", "verb": "write", "root": "/srv"}, WRITE, True),
        ({"effect": "read_only"}, WRITE, False),
        ({"verb": "Write"}, WRITE, False),
        ({"name": "db"}, like(target="db", path=False), True),
        ({"name": "db"}, like(target="db"), False),
        ({"root": "db"}, like(target="db", path=False), False),
        ({"root": "//srv//app/"}, WRITE, True),
        ({"root": "/srv/app/x"}, WRITE, True),
        ({"root": "/srv/ap"}, WRITE, False),
        ({"root": "srv"}, WRITE, False),
        ({"root": "/srv/app"}, like(target="/srv/./app/x"), False),
    ],
)
def test_rules_match_exactly_and_containment_is_lexical(conditions, request_, matches):
    assert bool(approve(request_, ApprovalPolicy([Rule("allow", **conditions)]), ROSTER)) is matches


@pytest.mark.parametrize(
    "make",
    [
        lambda: ApprovalPolicy(default="allow"),
        lambda: ApprovalPolicy(["deny"]),
        lambda: ApprovalPolicy(max_grant_ttl=-1),
        lambda: Rule("dney"),
        lambda: Rule("deny", effect="mutate"),
        lambda: Rule("deny", root=""),
        lambda: Rule("deny", root="/a/../b"),
        lambda: Rule("deny", name="a", root="a"),
        lambda: Rule("deny", root="./secrets"),
        lambda: Rule("deny", root="."),
        lambda: Rule("deny", root=Path("secrets")),
        lambda: Rule("deny", verb=["rm", "mv"]),
        lambda: Rule("deny", name=" "),
        lambda: Rule("allow", effect="unclassified"),
        lambda: ApprovalPolicy(Rule("deny")),
        lambda: ApprovalPolicy(approver=["dana", "eve"]),
        lambda: Scope("world"),
    ],
)
def test_a_setting_that_could_silently_do_nothing_is_refused(make):
    with pytest.raises(BadInput):
        make()


@pytest.mark.parametrize(
    ("desk", "default", "expected"),
    [
        ("Legal", "dana", ("needs_approval", "eve")),
        ("a", "dana", ("needs_approval", "dana")),
        ("main", "dana", ("needs_approval", "dana")),
        ("Twin", "dana", ("unresolvable_approver", None)),
        ("nowhere", "dana", ("unresolvable_approver", None)),
        ("a", "nobody", ("no_approver", None)),
        ("a", "bob", ("no_approver", None)),
    ],
)
def test_the_approver_is_the_desks_or_the_default_and_never_an_agent(desk, default, expected):
    policy = ApprovalPolicy(approver=default, desk_approvers={"law": "eve"})
    decision = approve(like(desk=desk), policy, ROSTER)
    assert (decision.reason, decision.approver) == expected


def test_no_field_of_a_scope_key_can_pose_as_another():
    requests = [like(call="a;verb:1:b", verb="c"), like(call="a", verb="b;verb:1:c")]
    assert len({scope_key(one) for one in [*requests, WRITE, like(path=False)]}) == 4
    assert scope_key(like(sequence=1, detail="x")) == scope_key(WRITE)


@pytest.mark.parametrize(
    ("change", "covered_by"),
    [
        ({}, "call action resource"),
        ({"call": "c2"}, "action resource"),
        ({"target": "/srv/app/y"}, "resource"),
        ({"target": "/srv/other"}, ""),
        ({"path": False}, ""),
        ({"actor": "bob"}, ""),
        ({"verb": "delete"}, ""),
        ({"effect": "read_only"}, ""),
    ],
)
def test_what_each_scope_covers(change, covered_by):
    scopes = [Scope("call"), Scope("action"), Scope("resource", "/srv/app")]
    covering = [
        s.kind for s in scopes if reason(like(**change), permits=[Permit(WRITE, s)]) == "grant"
    ]
    assert covering == covered_by.split()


def test_a_resource_grant_must_hold_the_target_that_was_granted():
    elsewhere = Permit(like(target="/etc/x"), Scope("resource", "/srv"))
    assert reason(permits=[elsewhere]) == "needs_approval"


@pytest.mark.parametrize(
    ("permit", "policy", "usable"),
    [
        ({"granted_at": 10, "expires_at": 11}, {}, True),
        ({"granted_at": 11}, {}, False),
        ({"expires_at": 10}, {}, False),
        ({"revoked": True}, {}, False),
        ({"epoch": 1, "sequence": 99}, {}, True),
        ({"epoch": 2, "sequence": 9}, {}, True),
        ({"epoch": 2, "sequence": 10}, {}, False),
        ({"epoch": 3}, {}, False),
        ({}, {"allow_grants": False}, False),
        ({"expires_at": 20}, {"max_grant_ttl": 20}, True),
        ({"expires_at": 21}, {"max_grant_ttl": 20}, False),
        ({}, {"max_grant_ttl": 20}, False),
    ],
)
def test_when_a_grant_is_usable(permit, policy, usable):
    decision = approve(
        WRITE, ApprovalPolicy(**policy), ROSTER, permits=[Permit(WRITE, **permit)], now=10
    )
    assert bool(decision) is usable


def test_the_narrowest_grant_is_preferred_then_the_earliest_then_the_lowest_key():
    best_first = [
        Permit(WRITE, Scope("call"), granted_at=5),
        Permit(like(call="z"), Scope("action"), granted_at=1),
        Permit(like(call="a"), Scope("action"), granted_at=2),
        Permit(like(call="b"), Scope("action"), granted_at=2),
        Permit(WRITE, Scope("resource", "/srv/app")),
        Permit(WRITE, Scope("resource", "/srv")),
    ]
    for index, best in enumerate(best_first):
        assert approve(WRITE, ASK, ROSTER, permits=best_first[index:][::-1], now=9).permit == best


def test_a_refusal_ends_with_its_epoch():
    assert reason(vetoes=[Veto(WRITE, epoch=1)]) == "needs_approval"


junk = st.none() | st.integers() | st.text() | st.lists(st.text(max_size=1), max_size=1)
paths = st.sampled_from(["/srv/app/x", "/srv", "srv/x", "/", "//srv/a", "/srv/../x"])
requests = st.builds(
    like,
    actor=st.sampled_from(["ann", "bob"]),
    verb=st.sampled_from(["read", "write"]),
    target=paths,
    effect=st.sampled_from(["read_only", "mutating"]),
    path=st.booleans(),
)
scopes = st.builds(Scope, st.sampled_from(["call", "action", "resource"]), paths)
permits = st.lists(st.builds(Permit, requests, scopes), max_size=4)
rules = st.builds(
    Rule,
    st.sampled_from(["allow", "ask", "deny"]),
    verb=st.sampled_from([None, "read", "write"]),
    root=st.sampled_from([None, "/", "/srv", "srv"]),
)
fields = st.sampled_from(list(attrs.fields_dict(ApprovalRequest)))


@given(requests, st.dictionaries(fields, junk, max_size=2), st.lists(rules, max_size=3), permits)
def test_approve_answers_whatever_the_request_holds(request, damage, rules, permits):
    policy = ApprovalPolicy(rules, desk_approvers={"law": "eve"})
    decision = approve(attrs.evolve(request, **damage), policy, ROSTER, permits=permits)
    assert decision.verdict in ("allow", "deny", "ask")


@given(requests, st.lists(rules, max_size=4), st.integers(0, 4), permits)
def test_a_deny_rule_wins_over_every_rule_and_grant(request, rules, place, permits):
    rules.insert(place, Rule("deny", verb=request.verb))
    granted = [*permits, Permit(request)]
    assert approve(request, ApprovalPolicy(rules), ROSTER, permits=granted).verdict == "deny"
