import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hivespace_policies.masking import directive_lines, mask_code

markdown = st.lists(
    st.sampled_from(["`", "``", "```", "~~~", "\n", "\r\n", " ", "    ", "\t", "!x"]) | st.text()
).map("".join)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        pytest.param("a\n```py\nb\n```\nc", "a c", id="a backtick fence"),
        pytest.param("a\r\n~~~\r\nb\r\n~~~\r\nc", "a c", id="a tilde fence with CRLF"),
        pytest.param("   ```\nb\n   ```\nc", "c", id="a fence after three spaces"),
        pytest.param("a\n    ~~~\nb", "a ~~~ b", id="no fence after four spaces"),
        pytest.param("~~\nb", "~~ b", id="no fence of two marks"),
        pytest.param("``` a ` b\nc", "``` a ` b c", id="no backtick after a backtick opener"),
        pytest.param("~~~ a ` b\nc", "", id="a backtick after a tilde opener"),
        pytest.param("```\na\n~~~\nb", "", id="the other mark does not close"),
        pytest.param("````\na\n```\nb", "", id="a shorter run does not close"),
        pytest.param("```\na\n`````  \nb", "b", id="a longer run closes"),
        pytest.param("```\na\n``` x\nb", "", id="a closer is followed only by whitespace"),
        pytest.param("a `b` c", "a c", id="a span"),
        pytest.param("a ``b ` c`` d", "a d", id="a span closes on an equal run"),
        pytest.param("a `b\nc` d", "a d", id="a span across lines"),
        pytest.param("a ``b `c` d", "a ``b d", id="an unclosed run hides nothing"),
        pytest.param("a `b\n```\n`\n```\nc", "a `b c", id="a span does not close in a fence"),
        pytest.param("a\n\n    b\n\n\tc\nd", "a d", id="an indented block"),
        pytest.param("  \ta\nb", "b", id="a tab reaches column four"),
        pytest.param("a\n    b", "a b", id="indentation continues a paragraph"),
        pytest.param("a\n```\n```\n    b", "a", id="a fence ends a paragraph"),
    ],
)
def test_code_is_blanked_and_prose_is_kept(text, left):
    assert mask_code(text).split() == left.split()


@settings(derandomize=True)
@given(markdown)
def test_masking_only_turns_characters_into_spaces_and_keeps_line_ends(text):
    for before, after in zip(text, mask_code(text), strict=True):
        assert after == before or (after == " " and before not in "\r\n")


def test_a_directive_must_lead_its_line_outside_code():
    text = "!a `kept`\n  !b \nsay !c\n`x` !d\n```\n!e\n```"
    assert list(directive_lines(text)) == [(0, "!a `kept`"), (12, "!b")]
