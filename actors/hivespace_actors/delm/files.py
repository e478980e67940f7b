"""A queue's tasks from a file: a Markdown checklist, or any that the simulator reads."""

import re
import warnings
from collections.abc import Collection
from pathlib import Path

from hivespace import BadInput
from hivespace_actors.document import read_text

from .checklist import read_checklist
from .values import Task

MAX_CHECKLIST = 16 * 2**20
_ABOUT_TIME = re.compile(r"\b(time|seconds|units|lags)\b")


def tasks_in(
    path: Path, skills: Collection[str] = (), tag: str | None = None
) -> tuple[list[Task], list[str]]:
    """The tasks that are not done, and what the reader had to assume or leave out."""
    if path.suffix.lower() in (".md", ".markdown", ".txt", ""):
        try:
            return read_checklist(read_text(path, "a checklist", MAX_CHECKLIST)), []
        except BadInput as error:
            raise BadInput(f"{path}: {error}") from None

    from hivespace_actors.simulation import read_tasks

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        read = read_tasks(path, duration=1, ignore_lags=True, tag=tag)
    said = [str(one.message) for one in caught if one.category is UserWarning]
    # To come after a group is to come after its parts; what is done holds nothing up.
    stands_for: dict[str, list[str]] = {}
    by_id = {one.id: one for one in read}
    ranked = []
    for one in read:
        after = list(dict.fromkeys(name for parent in one.after for name in stands_for[parent]))
        if one.done or one.summary:
            stands_for[one.id] = [] if one.done else after
            continue
        subject = f"{one.id}: {one.title}" if one.title not in ("", one.id) else one.id
        stands_for[one.id] = [subject]
        detail, seen, part = [one.description], {one.id}, one
        while part.part_of in by_id and part.part_of not in seen:
            seen.add((part := by_id[part.part_of]).id)
            detail.append(f"This is part of {part.id}: {part.title}\n{part.description}".strip())
        told = "\n\n".join(filter(None, detail))
        # A file's column of owners is no obstacle to a team that has no skills.
        ranked.append((one.priority, Task(subject, after, one.skill * bool(skills), told)))
    ranked.sort(key=lambda pair: -pair[0])
    notes = [note for note in said if not _ABOUT_TIME.search(note.removeprefix(str(path)))]
    return [task for _, task in ranked], notes
