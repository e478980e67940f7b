"""Artifacts: named work products, whose every version stays on the board."""

from hivespace import BadInput, Conflict, Entry, Turn, View, match
from hivespace_policies.conversation.reading import place_of
from hivespace_policies.conversation.values import Artifact, newest


def write_artifact(
    turn: Turn, name: str, content: str, *, replaces: int | None = None
) -> Entry[Artifact]:
    """Posts the next version of the artifact `name`, and returns its entry.

    The conversation shows that it was written, and not its content.

    Args:
        replaces: The version that the author worked from, or 0 if there was none.

    Raises:
        Conflict: if `replaces` is given and is not the latest version.
        BadInput: if the name is blank.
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
    """Returns a version of an artifact from any desk, by default the latest, or `None`."""
    named = (
        match(Artifact, name=name)
        if version is None
        else match(Artifact, name=name, version=version)
    )
    return newest(view, [named.at(desk=desk) for desk in view.desks])
