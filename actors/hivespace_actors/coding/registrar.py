"""How tasks enter a coding team's queue, and what a person is told of one that does not.

A subject has one place in the queue at a time. A task that has failed or was cancelled gives its
place up to a changed one, which supersedes it.
"""

from collections.abc import Sequence
from typing import Any

from attrs import Factory, define, frozen

from hivespace import Entry, Fold, Turn, View
from hivespace_actors.delm.queue import plan
from hivespace_actors.delm.values import Queued, Task

from .values import Advice, TaskList, key_of
from .wording import name_of

_POSTS_PER_TURN = 10_000
_UNUSED = "an edit was not used, since it came after the task was queued"
_ENDED = ("failed", "withdrawn")
_FIRST = 1e9  # queueing goes before working, so that an agent chooses among all that was posted


@define
class _Queue:
    """By a task's key: its place, oldest first, and its latest wording."""

    places: dict[str, Entry[Queued]] = Factory(dict)
    posted: dict[str, Task] = Factory(dict)

    def add(self, entry: Entry[Any]) -> "_Queue":
        key = key_of(entry.value.subject)
        if isinstance(entry.value, Task):
            self.posted[key] = entry.value
        else:
            self.places.pop(key, None)
            self.places[key] = entry
        return self


_QUEUE: Fold[_Queue] = Fold([Task, Queued], _Queue, _Queue.add)


def tasks_of(view: View) -> list[Entry[Queued]]:
    """The queued tasks, without those that have been replaced."""
    return list(view.fold(_QUEUE).places.values())


@frozen
class _Places:
    """The subjects that are queued, for `plan`, but for those that are about to be replaced."""

    places: dict[str, Entry[Queued]]
    replaced: set[str]

    def __contains__(self, subject: object) -> bool:
        return (key := key_of(str(subject))) in self.places and key not in self.replaced


@frozen
class Registrar:
    skills: frozenset[str]

    def bid(self, view: View, entry: Entry[Any]) -> float:
        return 2 * _FIRST if isinstance(entry.value, TaskList) else _FIRST + entry.priority

    async def act(self, turn: Turn, first: Entry[Any]) -> None:
        # Every post cites `first`, so the other tasks are taken with it only if it is their file's
        # list, or if it needs a parent that may be among them.
        listed = isinstance(first.value, TaskList)
        entries = [] if listed else [first]
        if listed or not all(_is_alive(turn, parent) for parent in _task_in(turn, first).after):
            for kind in (Task, str):
                while more := turn.claim(kind):
                    entries.append(more)
        entries.sort(key=lambda entry: (-entry.priority, entry.seq))
        repeats = await self._queue(turn, [(entry, _task_in(turn, entry)) for entry in entries])
        advice = [(entry, _on_a_repeat(turn, entry, task)) for entry, task in repeats]
        advice += [(first, said) for said in (_on_the_unlisted(turn, first) if listed else ())]
        for count, (entry, said) in enumerate((one for one in advice if one[1]), 1):
            turn.reply(entry, said)
            if count % _POSTS_PER_TURN == 0:
                await turn.sleep(0)

    async def _queue(
        self, turn: Turn, posted: Sequence[tuple[Entry[Any], Task]]
    ) -> list[tuple[Entry[Any], Task]]:
        """Returns those that repeat a task which keeps its place."""
        places = turn.fold(_QUEUE).places
        wanted = [one for one in posted if _may_enter(turn, one[1])]
        replaced = {key for _, task in wanted if (key := key_of(task.subject)) in places}
        wanted += _fallen_with(turn, replaced)
        new, faults = plan([task for _, task in wanted], _Places(places, replaced), self.skills)
        settled = set()
        for entry, task, fault in ((*wanted[index], fault) for index, fault in faults.items()):
            if not isinstance(entry.value, Queued):
                turn.fail(entry, f"{task!r:.200} cannot be queued: {fault}")
                settled.add(entry.seq)
        sources = {id(task): entry for entry, task in reversed(wanted)}
        seqs: dict[str, int] = {}
        for count, task in enumerate(new, 1):
            places, key, source = turn.fold(_QUEUE).places, key_of(task.subject), sources[id(task)]
            after = [seqs.get(name) or places[name].seq for name in map(key_of, task.after)]
            seqs[key] = turn.post(
                Queued(task.subject, task.skill, task.detail),
                level="task",
                after=after,
                cites=source,
                supersedes=places.get(key),
            ).seq
            settled.add(source.seq)
            if count % _POSTS_PER_TURN == 0:
                await turn.sleep(0)
        repeats = [one for one in posted if one[0].seq not in settled]
        if new and repeats:
            await turn.sleep(0)  # what is said of them is read from what is committed
        return repeats


def _task_in(view: View, entry: Entry[Any]) -> Task:
    """A bare subject stands for the task as it was last posted, so that no detail is lost."""
    if not isinstance(entry.value, str):
        return entry.value  # type: ignore[no-any-return]
    return view.fold(_QUEUE).posted.get(key_of(entry.value)) or Task(entry.value)


def _place_of(view: View, subject: str) -> Entry[Queued] | None:
    return view.fold(_QUEUE).places.get(key_of(subject))


def _is_alive(view: View, subject: str) -> bool:
    place = _place_of(view, subject)
    return place is not None and view.status(place).state not in _ENDED


def _may_enter(view: View, task: Task) -> bool:
    place = _place_of(view, task.subject)
    return place is None or (view.status(place).state in _ENDED and _differs(view, task, place))


def _differs(view: View, task: Task, place: Entry[Queued]) -> bool:
    """A merged parent does not count, since ticking it off takes it out of every `after`."""
    parents = [_place_of(view, subject) for subject in task.after]
    if None in parents or (task.detail, task.skill) != (place.value.detail, place.value.skill):
        return True
    changed = {parent.seq for parent in parents if parent} ^ set(place.after)
    return any(view.status(seq).state != "consumed" for seq in changed)


def _fallen_with(view: View, replaced: set[str]) -> list[tuple[Entry[Any], Task]]:
    """The tasks that ended only because a replaced one did. Their keys join `replaced`."""
    fallen: list[tuple[Entry[Any], Task]] = []
    for key, place in view.fold(_QUEUE).places.items() if replaced else ():
        parents = [parent.value.subject for parent in filter(None, map(view.entry, place.after))]
        if key in replaced or replaced.isdisjoint(map(key_of, parents)):
            continue
        status, task = view.status(place), place.value
        if status.state in _ENDED and not (status.reason or "").startswith("cancelled by"):
            replaced.add(key)
            fallen.append((place, Task(task.subject, parents, task.skill, task.detail)))
    return fallen


def _on_a_repeat(view: View, entry: Entry[Any], task: Task) -> Advice | None:
    if (place := _place_of(view, task.subject)) is None:
        return None
    state, edited = view.status(place).state, _differs(view, task, place)
    if not edited and isinstance(entry.value, Task) and (entry.key or "").startswith("input-"):
        return None  # its line in the file changed only because a parent was ticked off
    name = name_of(place)
    if state == "consumed":
        said = f"{name} is merged already, and is not done again; to repeat it, reword it"
        return Advice(said, place.seq, _UNUSED) if edited else Advice(said)
    if state in _ENDED:
        ended = "has failed" if state == "failed" else "was cancelled"
        return Advice(
            f"{name} {ended}, and is not queued again unchanged; change its detail or its order, "
            f"or use `hivespace retry JOURNAL {_first_to_end(view, place)}`"
        )
    if edited:
        return Advice(
            f"{name} is queued already, so your edit is not used; to use it, run "
            f"`hivespace cancel JOURNAL {place.seq}` and post the task's subject again",
            place.seq,
            _UNUSED,
        )
    return Advice(f"{name} is queued already, so this repeat is dropped")


def _on_the_unlisted(view: View, listed: Entry[TaskList]) -> list[Advice]:
    earlier = [one.value.keys for one in view.observe(TaskList) if one.seq < listed.seq]
    gone = set[str]().union(*earlier).difference(listed.value.keys)
    return [
        Advice(
            f"{name_of(place)} is ticked off or gone from the list of tasks, but it stays queued; "
            f"to drop it, run `hivespace cancel JOURNAL {place.seq}`",
            place.seq,
            "it was ticked off or removed after it was queued, which did not cancel it",
        )
        for key, place in view.fold(_QUEUE).places.items()
        if key in gone and view.status(place).state not in (*_ENDED, "consumed")
    ]


def _first_to_end(view: View, task: Entry[Any]) -> int:
    """A task that fell with its parent cannot be retried by itself."""
    while ended := [seq for seq in task.after if view.status(seq).state in _ENDED]:
        task = view.entry(ended[0]) or task
    return task.seq
