import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivespace import BadInput
from hivespace_policies.context import pick_agents, pick_desks, search, search_threads
from hivespace_policies.conversation import Agent, Desk, Roster, Row, Transcript


def rows(*texts, reader=None):
    made = (Row(n, "ann", t) if isinstance(t, str) else t for n, t in enumerate(texts, 1))
    return Transcript(made, reader)


def found(*arguments, **options):
    return [hit.seq for hit in search(*arguments, **options)]


@pytest.mark.parametrize(
    ("query", "text", "points"),
    [
        (" TAX ", "tax", 1100),
        ("tax", "Taxation", 837),
        ("tax", "syntax of-tax", 623),
        ("tax", "syntax", 450),
        ("law tax", "the tax in that law", 336),
        ("tax", "the apex", 237),
        ("tax  law", "tax\n law", 1100),
        ("/t.x/", "tax", 1100),
        ("/t.x/", "a tax", 660),
        ("/z*/", "tax", 400),
        ("/t.x/", "TAX", None),
        ("tax", "xat", None),
        (" ", "tax", None),
    ],
)
def test_the_tiers(query, text, points):
    assert [hit.points for hit in search(rows(text), query)] == ([points] if points else [])


@pytest.mark.parametrize("query", ["/(/", r"/(a)\1/", "/(a{999}){999}/", "x" * 1001])
def test_a_query_that_cannot_be_run_is_an_error_and_no_literal_search(query):
    with pytest.raises(BadInput):
        search(rows(query), query)


def test_an_expression_that_would_backtrack_for_ever_just_fails_to_match():
    assert search(rows("a" * 100_000 + "!"), "/^(a|aa)+(a*)*$/") == []


def test_ten_hits_come_by_score_then_recency():
    assert found(rows("tax", *["a tax"] * 11, "syntax"), "tax") == [1, *range(12, 3, -1)]


def test_an_excerpt_starts_a_little_before_the_match():
    [hit] = search(rows("İ" * 50 + " needle " + "y" * 200), "needle")
    assert hit.excerpt == "İ" * 23 + " needle " + "y" * 65


def test_search_filters_by_author_time_desk_and_thread():
    log = rows("tax", Row(2, "bob", "tax", parent=1), Row(3, "bob", "tax", desk="law"), "tax")
    assert found(log, "tax", author="bob") == [3, 2]
    assert found(log, "tax", before=3) == [2, 1]
    assert found(log, "tax", desk="Main") == [4, 2, 1]
    assert found(log, "tax", thread=1) == [2, 1]


def test_thread_search_ranks_opening_words_only():
    replies = [Row(n + 4, "bob", "tax", parent=n) for n in (1, 2, 3)]
    log = rows("tax rates", "on tax", "y" * 200 + " tax", "tax", *replies)
    assert [hit.seq for hit in search_threads(log, "tax")] == [1, 2]


def test_an_aside_is_found_only_by_its_participants():
    aside = [Row(1, "ann", "secret", audience=("bob",)), Row(2, "bob", "ok", parent=1)]
    for finder in (search, search_threads):
        counts = [len(finder(rows(*aside, reader=r), "secret")) for r in ("bob", None, "cy")]
        assert counts == [1, 1, 0]


def test_a_fact_fifty_thousand_rows_back_is_found():
    log = rows("the vault code is 7741", *(f"the code review {n} is done" for n in range(50_000)))
    assert found(log, "vault code", limit=1) == found(log, r"/is \d{4}$/") == [1]


def test_pickers_rank_by_score_then_offset_then_length_and_halve_descriptions():
    agents = [
        Agent("a", "Zed", about="tax"),
        Agent("b", "my tax"),
        Agent("c", "a tax!"),
        Agent("tax", "Quill"),
        Agent("d", "a tax?"),
        Agent("e", "syntax"),
        Agent("taxed"),
    ]
    picked = pick_agents(Roster(agents, retired=["taxed"]), "tax")
    assert [agent.id for agent in picked] == ["tax", "c", "d", "b", "a", "e"]


def test_pickers_give_eight_and_a_blank_query_none():
    roster = Roster(desks=[Desk(f"d{n}") for n in range(10)])
    assert (len(pick_desks(roster, "d")), pick_desks(roster, " ")) == (8, [])


@given(st.text(max_size=20), st.text(st.characters() | st.just("\ud800")), st.booleans())
def test_any_query_on_any_text_gives_an_excerpt_of_it_or_a_clear_error(query, text, slashes):
    try:
        hits = search(rows(text), f"/{query}/" if slashes else query)
    except BadInput as error:
        assert "regular expression" in str(error)
    else:
        assert all(hit.excerpt in " ".join(text.split()) for hit in hits)
