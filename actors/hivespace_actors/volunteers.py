"""Requests that helpers volunteer for, after Salemi et al. (arXiv 2510.01285).

A request is addressed to nobody, and is observed rather than claimed, so the asker need not know
who can do what. Each response has the asker as its audience, so one helper cannot sway another.
"""

from collections.abc import Awaitable, Callable
from typing import Any, Generic, Literal, TypeVar

from attrs import frozen

from hivespace import ANY, BadInput, Entry, Team, Turn, View, match

__all__ = ["Responses", "Volunteers"]

T = TypeVar("T")
Respond = Callable[[Turn, Entry[T]], Awaitable[object]]
Reason = Literal["enough", "everyone", "deadline"]


@frozen
class Declined:
    """A helper's word that it has nothing to offer, so that the asker need not wait for it."""


@frozen
class RequestClosed:
    """Supersedes a request, so that helpers that have not begun it leave it alone."""

    reason: str


@frozen
class Responses:
    """What came of a request.

    Attributes:
        entries: The responses, in order of arrival.
        reason: Why the wait ended. It is `enough` if as many responses came as were asked for,
            `everyone` if every helper responded or declined, and `deadline` if time ran out.
        declined: The helpers who declined.
        silent: The helpers who neither responded nor declined.
    """

    entries: tuple[Entry[Any], ...]
    reason: Reason
    declined: tuple[str, ...]
    silent: tuple[str, ...]


class Volunteers(Generic[T]):
    """The helpers of a team who hear requests of the class `request`, at one desk."""

    def __init__(self, team: Team, request: type[T], *, desk: str = "general") -> None:
        self._team, self._request, self._desk = team, request, desk
        self._names: list[str] = []
        team.types(Declined, RequestClosed)

    def helper(
        self, *, name: str | None = None, copies: int = 1
    ) -> Callable[[Respond[T]], Respond[T]]:
        """Returns a decorator that adds a function to the team as a helper.

        The function is an `async (turn, request)`, where `request` is an entry. It returns its
        response, or `None` to decline. A helper skips a request that closed before it began.

        Raises:
            BadInput: if the team refuses the actor, for example because its name is taken.
        """

        def seat(respond: Respond[T]) -> Respond[T]:
            async def act(turn: Turn, request: Entry[T]) -> None:
                response = await respond(turn, request)
                turn.reply(
                    request,
                    Declined() if response is None else response,
                    audience=[request.author],
                    key=_key(request, turn.actor),
                )

            called = name or getattr(respond, "__name__", type(respond).__name__)
            self._team.add(
                act,
                name=called,
                desk=self._desk,
                observes=self._request,
                bid=_while_open,
                copies=copies,
            )
            self._names.append(called)
            return respond

        return seat

    async def ask(
        self, turn: Turn, request: T, *, enough: int | None = None, timeout: float = 60
    ) -> Responses:
        """Posts a request, and waits until `enough` helpers respond or all of them have answered.

        It waits at most `timeout` seconds, which covers a helper that crashes or hangs. A response
        that comes later stays on the board, and is not among those returned.

        Raises:
            BadInput: if the request is of another class, or `enough` is not a whole number from 1.
        """
        if type(request) is not self._request:
            raise BadInput(f"these helpers hear a {self._request.__name__}, not {request!r:.80}")
        if enough is not None and (type(enough) is not int or enough < 1):
            raise BadInput(f"enough must be a whole number from 1, or None, not {enough!r}")
        seated = set(turn.actors(self._desk)) - {turn.actor}
        silent = dict.fromkeys(name for name in self._names if name in seated)
        latest = asked = turn.post(request, desk=self._desk)
        deadline = turn.now + timeout
        entries: list[Entry[Any]] = []
        declined: list[str] = []
        reason: Reason = "everyone"
        while silent:
            try:
                latest = await turn.wait_observe(
                    match(ANY).at(desk=self._desk),
                    cites=asked,
                    since=latest,
                    timeout=max(0, deadline - turn.now),
                )
            except TimeoutError:
                reason = "deadline"
                break
            # Whatever else a helper posts while it works cites the request too.
            if latest.author in silent and latest.key == _key(asked, latest.author):
                del silent[latest.author]
                if isinstance(latest.value, Declined):
                    declined.append(latest.author)
                else:
                    entries.append(latest)
                if len(entries) == enough:
                    reason = "enough"
                    break
        turn.post(RequestClosed(reason), desk=self._desk, supersedes=asked)
        return Responses(tuple(entries), reason, tuple(declined), tuple(silent))


def _key(request: Entry[Any], helper: str) -> str:
    return f"response to {request.seq} by {helper}"


def _while_open(view: View, request: Entry[Any]) -> float | None:
    return None if view.status(request).superseded_by else request.priority
