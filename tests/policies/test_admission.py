import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivespace import BadInput
from hivespace_policies.admission import Note, Quote, Rules, plain_words

TEXT = "The bridge is unsafe above 100 tonnes.\nIt\u2019s closed   in winter, and open in May."
SOURCES = {"survey": TEXT, "notice": "橋は冬に閉鎖されます。"}


def faults(note, rules=None, **more):
    return (rules or Rules()).faults(note, sources=SOURCES, citable={7}, **more)


def quoting(*quote):
    return Note("a claim", quotes=[Quote(*quote)])


@pytest.mark.parametrize(
    "note",
    [
        quoting("survey", "the BRIDGE is", "in winter"),
        quoting("survey", "It's closed in winter"),
        quoting("survey", "open in May", "in May."),
        quoting("notice", "冬に閉鎖"),
        Note("a claim", cites=[7]),
        Note("no way through", "failure", raw="exit status 1"),
    ],
)
def test_a_note_with_real_evidence_passes(note):
    assert faults(note) == []


@pytest.mark.parametrize(
    ("note", "fault"),
    [
        (Note("a claim", "rumour", cites=[7]), "its kind is not one of"),
        (Note(" \n", cites=[7]), "its gist is empty"),
        (Note("a" * 601, cites=[7]), "shorten it to 600"),
        (Note("Old  NEWS", cites=[7]), "it repeats another note"),
        (Note("a claim"), "it has no evidence"),
        (Note("a claim", raw="N/A"), "placeholder"),
        (Note("a claim", raw="<your evidence here>"), "placeholder"),
        (Note("a claim", cites=[8]), "it cites entry 8"),
        (Note("a claim", quotes=[Quote("survey", "bridge")] * 51), "keep the best 50"),
        (quoting("memo", "The bridge"), "a source that does not exist"),
        (quoting("survey", "."), "no opening words"),
        (quoting("survey", "safe above"), "opens with words that are not in"),
        (quoting("survey", "above 10"), "opens with words that are not in"),
        (quoting("survey", "in winter", "100 tonnes"), "do not follow its opening"),
    ],
)
def test_each_rule_names_what_to_mend(note, fault):
    (found,) = faults(note, known={"old news"})
    assert fault in found


def test_how_much_evidence_is_needed_is_a_setting_but_what_is_given_is_always_checked():
    assert faults(Note("a claim"), Rules(evidence="optional")) == []
    assert faults(quoting("survey", "invented"), Rules(evidence="optional"))
    assert "quotes nothing" in faults(Note("a claim", cites=[7]), Rules(evidence="quoted"))[0]


@given(st.lists(st.text("ab", min_size=1, max_size=2), min_size=1, max_size=8), st.data())
def test_a_quote_passes_exactly_when_its_words_stand_in_the_source(words, data):
    quoted = data.draw(st.lists(st.text("ab", min_size=1, max_size=2), min_size=1, max_size=3))
    stands = any(words[at : at + len(quoted)] == quoted for at in range(len(words)))
    note = quoting("text", " ".join(quoted).upper())
    assert (Rules().faults(note, sources={"text": "\n".join(words)}) == []) == stands


def test_plain_words_ignore_case_spacing_and_typography():
    assert plain_words(" \u201cStra\u00dfe\u201d\u00a0 \ufb01ve\n") == '"strasse" five'


def test_one_quote_or_citation_needs_no_list():
    quote = Quote("survey", "The bridge")
    assert Note("a claim", quotes=quote, cites=7) == Note("a claim", quotes=[quote], cites=[7])


def test_an_unknown_kind_of_evidence_is_refused_in_plain_words():
    with pytest.raises(BadInput, match=r"^evidence must be any, quoted or optional, not 'all'$"):
        Rules(evidence="all")
