"""Values that the first release took, and that must not become refusals."""

import pydantic
import pytest

from hivespace import Team, read_journal


class Span(pydantic.BaseModel):
    ends: tuple[int, int]


@pytest.mark.parametrize(
    ("hint", "held"),
    [
        (tuple[int, int], (1, 2)),
        (tuple[str, ...], ("a", "b")),
        (tuple[int, int] | None, None),
        (list[tuple[str, int]], [("a", 1)]),
        (dict[str, tuple[int, ...]], {"a": (1,)}),
        (Span, Span(ends=(1, 2))),
    ],
    ids=str,
)
def test_a_model_may_have_a_tuple_in_a_field(hint, held, tmp_path):
    model = pydantic.create_model("Model", held=(hint, ...))
    Team().run(model(held=held), journal=tmp_path / "a.db", simulate=True)
    with read_journal(tmp_path / "a.db", types=[model]) as history:
        assert history.board.observe(model)[0].value == model(held=held)
