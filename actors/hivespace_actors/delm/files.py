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
MAX_GROUP_LINKS = 1_000_000  # each is journaled, and a million take some 60 MB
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
    ranked, links = [], 0
    for one in read:
        if one.done:
            stands_for[one.id] = []
            continue
        parents = list(one.after)
        if one.summary:  # what its parts wait for would else pile up from one phase to the next
            parts = {id for id in parents if by_id[id].part_of == one.id and stands_for[id]}
            implied = {id for part in parts for id in by_id[part].after} - parts
            parents = [id for id in parents if id not in implied]
        else:
            sizes = {id: len(stands_for[id]) for id in parents if by_id[id].summary}
            if (links := links + sum(sizes.values())) > MAX_GROUP_LINKS:
                raise _too_many_links(path, sizes)
        after = list(dict.fromkeys(name for parent in parents for name in stands_for[parent]))
        if one.summary:
            stands_for[one.id] = after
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


def _too_many_links(path: Path, sizes: dict[str, int]) -> BadInput:
    group = max(sizes, key=sizes.__getitem__)
    return BadInput(
        f"{path}: its groups take more than the limit of {MAX_GROUP_LINKS:,} links, since a task "
        f"that comes after a group, such as {group!r:.80}, which has {sizes[group]:,} tasks, waits "
        "for each of them; put one task after that group, and let the others come after that task"
    )
