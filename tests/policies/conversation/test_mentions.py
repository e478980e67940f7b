import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivespace_policies.conversation import (
    Agent,
    Desk,
    Mention,
    Person,
    Roster,
    Target,
    choose_responder,
    find_mentions,
    mentioned_members,
)

ROSTER = Roster(
    ["ann", Agent("b1", "Bob"), Agent("c", "Cy Two"), "old", "ops", "émile"],
    [Person("p", "Dana Ruiz")],
    [Desk("law", "Legal", members=["b1", "c"]), Desk("ops", members=["ann"])],
    retired=["old"],
)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("@ann", ["ann"]),
        ("(@ann) [@bob] {@c}", ["ann", "b1", "c"]),
        ("x\t@ANN,\n@Émile?", ["ann", "émile"]),
        ("me@ann \u00a0@ann -@ann", []),
        ("@ann@bob @ann-x @ @-ann", []),
        ("@ann's @bob.", ["ann", "b1"]),
        ("@Cy Two", []),
        ("@dana_ruiz", ["p"]),
        ("@legal @#law", ["law", "law"]),
        ("@#ann", []),
        ("@ops", []),
        ("@#ops", ["ops"]),
        ("@old @nobody", []),
        ("@everyone @channel @here", ["", "", ""]),
        ("`@ann`\n```\n@bob\n```\n@c", ["c"]),
    ],
)
def test_the_grammar(text, named):
    assert [one.target.id for one in find_mentions(text, ROSTER)] == named


def test_a_mention_records_its_text_and_its_string_index():
    assert find_mentions("é😀 @Bob!", ROSTER) == (Mention(Target("agent", "b1"), "@Bob", 3),)


def test_the_author_is_dropped_and_repeats_go_quiet():
    found = find_mentions("@ann @bob @b1", ROSTER, "ann")
    assert [(one.text, one.quiet) for one in found] == [("@bob", False), ("@b1", True)]


def test_mentions_beyond_fifty_go_quiet():
    names = [f"a{n}" for n in range(52)]
    found = find_mentions(" ".join(f"@{name}" for name in ["a0", *names]), Roster(names))
    assert [one.text for one in found if one.quiet] == ["@a0", "@a50", "@a51"]


def test_a_supplied_list_replaces_extraction_even_when_empty():
    assert find_mentions("@ann", ROSTER, supplied=[]) == ()


def test_supplied_mentions_must_be_tokens_and_go_quiet_when_stale_or_mismatched():
    ann, old, bob = (Target("agent", name) for name in ("ann", "old", "b1"))
    supplied = [
        Mention(ann, "@ann", 15),
        Mention(bob, "@ann", 15),  # the first at an offset is kept
        Mention(old, "@old", 0),
        Mention(bob, "@c", 5),
        Mention(ann, "@ann", 9),  # in code
        Mention(ann, "@an", 15),
        Mention(ann, "@ann", 400),
    ]
    found = find_mentions("@old @c `@ann` @ann", ROSTER, supplied=supplied)
    assert [(one.offset, one.quiet) for one in found] == [(0, True), (5, True), (15, False)]


def test_the_direct_responder_is_the_first_agent_mentioned_aloud():
    mentions = find_mentions("@dana_ruiz @#law @c @ann", ROSTER)
    assert choose_responder(ROSTER, "ops", mentions, orchestrator="ann").agent == "c"


@pytest.mark.parametrize(
    ("text", "desk", "members"),
    [
        ("@ann @#law @bob @dana_ruiz", "ops", ("ann", "b1")),
        ("@everyone", "law", ("b1",)),
        ("@everyone", None, ("ann", "b1", "ops", "émile")),
    ],
)
def test_mentions_expand_to_active_agents_less_the_responder(text, desk, members):
    assert mentioned_members(find_mentions(text, ROSTER), ROSTER, desk, "c") == members


pieces = st.sampled_from(["@", "@#", "ann", "law", " ", "`", "\n", "(", "\ud800"]) | st.text()


@given(st.lists(pieces).map("".join))
def test_any_text_parses_and_each_mention_is_at_its_offset(text):
    found = find_mentions(text, ROSTER)
    assert all(text.startswith(one.text, one.offset) for one in found)
    assert find_mentions(text, ROSTER, supplied=found) == found
