"""The settings of a DeLM team, and how they are seated."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from typing import Any

from attrs import field, frozen

from hivespace import BadInput, Bid, Grant, Pattern, Team, Turn, View, Wait, match
from hivespace_policies.admission import Note, Rules

from .context import context_of
from .job import Job
from .queue import Registrar
from .values import LEVELS, Gist, Passage, Queued, Rejection, Report, Source, Task
from .worker import Worker

Solve = Callable[[Turn, Job], Awaitable[Report] | Report]
Verify = Callable[[Turn, Job, Report], Awaitable[str | None] | str | None]
TYPES = (Task, Queued, Source, Gist, Passage, Rejection, Report, Note)


def about_four_characters_each(text: str) -> int:
    return (len(text) + 3) // 4


@frozen
class Delm:
    """A DeLM team, described by its functions. `Delm(solve).team()` is ready to run.

    `solve`, `verify` and `conclude` run as parts of a handler. They await only methods of `turn`,
    and put model calls and other slow calls in `turn.work`.

    Attributes:
        solve: An `async (turn, job) -> Report`. It is called for each task, and again after each
            rejection, with the reasons in `job.feedback`.
        workers: A number of identical workers, or each worker's name and skills, as in
            `{"linguist": ["latin"], "clerk": []}`.
        verify: An `async (turn, job, report) -> str | None`, called once a report has passed the
            `rules`. It returns `None` to admit the report, or the feedback to reject it.
        conclude: A function like `solve`, for the closing job. When the queue is empty, the worker
            that finished last calls it. It reports either new tasks or one note of kind `answer`.
            It may be `solve` itself, which can then check `job.closing`.
        goal: The subject of the closing job. The default is that of the first task.
        rules: The checks that every note must pass.
        retries: How many more tries a worker gets after rejections. Then the task fails, and so
            do its dependants.
        budget: How many tokens of notes a job is shown.
        count_tokens: Returns the number of tokens in a text.
        max_unfolds: How many longer texts a job may read.
        max_refills: How often `conclude` may add tasks before it must answer.
        lease, max_attempts: As for any actor. They cover crashes and hangs.

    Raises:
        BadInput: if there is no worker, a count is negative, or a function is not callable.
    """

    solve: Solve
    workers: int | Mapping[str, Collection[str]] = field(default=4, kw_only=True)
    verify: Verify | None = field(default=None, kw_only=True)
    conclude: Solve | None = field(default=None, kw_only=True)
    goal: str = field(default="", kw_only=True)
    rules: Rules = field(factory=Rules, kw_only=True)
    retries: int = field(default=2, kw_only=True)
    budget: int = field(default=8_000, kw_only=True)
    count_tokens: Callable[[str], int] = field(default=about_four_characters_each, kw_only=True)
    max_unfolds: int = field(default=5, kw_only=True)
    max_refills: int = field(default=10, kw_only=True)
    lease: float | None = field(default=None, kw_only=True)
    max_attempts: int = field(default=3, kw_only=True)

    def __attrs_post_init__(self) -> None:
        for name in ("retries", "budget", "max_unfolds", "max_refills"):
            value = getattr(self, name)
            if type(value) is not int or value < 0:
                raise BadInput(f"{name} must be a whole number from 0, not {value!r}")
        for name in ("solve", "verify", "conclude", "count_tokens"):
            value = getattr(self, name)
            if not callable(value) and (value is not None or name in ("solve", "count_tokens")):
                raise BadInput(f"{name} must be a function, not {value!r:.80}")
        count = len(self.workers) if isinstance(self.workers, Mapping) else self.workers
        if type(count) is not int or count < 1:
            raise BadInput(
                "a DeLM team needs at least one worker: give a number, or names and skills "
                f'such as {{"clerk": []}}, not {self.workers!r:.80}'
            )

    def team(self, *, desks: Sequence[str] = (), types: Sequence[type] = ()) -> Team:
        """Returns a new `Team` with the workers seated. You can add more actors to it.

        Args:
            desks: The desks at which to seat the workers, or else `general`. Each desk has a
                queue and a shared context of its own. Sources are common to all of them.
            types: As for `Team`.

        Raises:
            BadInput: if a name, `lease` or `max_attempts` is not one that a `Team` accepts.
        """
        team = Team(desks=desks, levels=LEVELS, types=[*TYPES, *types])
        for desk in desks or ["general"]:
            self._seat(team, desk, f"{desk}-" if len(desks) > 1 else "")
        return team

    def _seat(
        self, team: Team, desk: str, prefix: str, options: Mapping[str, Mapping[str, Any]] = {}
    ) -> None:
        """`options` holds more of what `team.add` takes, by worker."""
        if isinstance(self.workers, int):
            copies, roster = self.workers, {"worker": frozenset[str]()}
        else:
            copies = 1
            roster = {
                name: frozenset([own] if isinstance(own, str) else own)
                for name, own in self.workers.items()
            }
        skills = frozenset[str]().union(*roster.values())
        seat_registrar(team, desk, f"{prefix}registrar", skills)
        shared = {"copies": copies, "lease": self.lease, "max_attempts": self.max_attempts}
        for name, own in roster.items():
            seating: dict[str, Any] = {**shared, **options.get(name, {})}
            worker = Worker(self, skills).act
            team.add(worker, name=prefix + name, desk=desk, claims=tasks_for(own), **seating)
        if self.conclude:
            team.policy(desk, LastFinisher(tuple(prefix + name for name in roster)))


def seat_registrar(team: Team, desk: str, name: str, skills: frozenset[str]) -> None:
    team.add(Registrar(skills).act, name=name, desk=desk, claims=[Task, str], bid=_first)


def tasks_for(skills: Collection[str]) -> list[Pattern[Queued]]:
    return [match(Queued, skill=skill) for skill in sorted({"", *skills})]


def _first(view: View, entry: object) -> int:
    """Queueing goes before working, so that a worker chooses among all that was posted."""
    return 1


@frozen
class LastFinisher:
    """The best bid wins; when the queue has run dry, the last finisher is called on to conclude.

    A worker cannot see to this itself, because the last task may end by outliving its lease.
    """

    workers: tuple[str, ...]

    def decide(self, view: View, bids: Sequence[Bid], state: Any) -> Grant | Wait:
        if bids:
            return Grant(bids[0].actor, bids[0].entry)
        context = context_of(view, view.desk)
        queue = match(Queued).at(desk=view.desk)
        if (
            context.concluded
            or view.count(queue, state="claimed")
            or view.count(queue, state="open")
        ):
            return Wait()
        seated, busy = view.actors(view.desk), view.in_flight(view.desk)
        for name in (context.last_finisher, *self.workers):
            if name in seated and name not in busy:
                return Grant(name, reason="the queue has run dry")
        return Wait()
