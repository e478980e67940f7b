"""Artifacts: named work products, whose every version stays on the board."""

from hivespace import BadInput, Conflict, Entry, Turn, View, match
from hivespace_policies.conversation.reading import place_of
from hivespace_policies.conversation.values import Artifact, newest


def write_artifact(
    turn: Turn, name: str, content: str, *, replaces: int | None = None
) -> Entry[Artifact]:
    """Post the next version of `name`. The conversation shows that it was written, not its text.

    `replaces` is the version that the author worked from (0 for none). If somebody has written
    another since, it raises `Conflict`.
    """
    if not isinstance(name, str) or not name.strip():
        raise BadInput(f"an artifact needs a name, not {name!r:.80}")
    last = read_artifact(turn, name)
    version = last.value.version if last else 0
    if replaces not in (None, version):
        raise Conflict(f"{name!r} is at version {version}, not {replaces}; read it and try again")
    place, written = place_of(turn), Artifact(name, content, version + 1, turn.turns)
    return turn.post(written, desk=place.desk, parent=place.thread, supersedes=last)


def read_artifact(view: View, name: str, version: int | None = None) -> Entry[Artifact] | None:
    """The latest version of `name`, or the one asked for, whichever desk it was written at."""
    named = (
        match(Artifact, name=name)
        if version is None
        else match(Artifact, name=name, version=version)
    )
    return newest(view, [named.at(desk=desk) for desk in view.desks])
