"""A draft: writes that are visible to their author at once, and to the board when committed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypedDict, TypeVar, Unpack

import attrs

from hivespace.board.lifecycle import BLOCKED, CLAIMED, CONSUMED, FAILED, OPEN, STATES, WITHDRAWN
from hivespace.board.pattern import Like, Pattern, matches
from hivespace.board.search import claimable
from hivespace.errors import BadInput, ClaimError, Conflict, TurnError
from hivespace.format.changes import (
    Answered,
    Cancelled,
    Change,
    Consumed,
    Delayed,
    Failed,
    Posted,
    Released,
    posted,
)
from hivespace.handlers.overlay import Overlay
from hivespace.handlers.view import Ref, Status, View, by_seq, merged, seq_of
from hivespace.ledger.ledger import Ledger
from hivespace.ledger.reads import Query
from hivespace.values import limits
from hivespace.values.approval import APPROVAL
from hivespace.values.entry import GENERAL, Entry, plain_entry
from hivespace.values.kinds import Packed

T = TypeVar("T")
_USUAL = {"credibility": 1, "priority": 0}


class QuestionOptions(TypedDict, total=False):
    """Those options of a post that a referral's question takes too."""

    level: str | None
    """The entry's level. Default: the lowest."""
    cites: Iterable[Ref] | Ref
    """The entries that it rests on. The entry that woke the actor is cited anyway."""
    parent: Ref | None
    """The entry that it replies to."""
    audience: Iterable[str] | None
    """The only actors, beside its author, that may read or claim it. People see everything."""
    credibility: float
    """A number for your own policies to weigh. Default: 1."""
    priority: float
    """An entry with a higher priority is claimed first. Default: 0."""
    supersedes: Ref | None
    """An entry to mark as replaced by this one. If another has replaced it, that is a `Conflict`.

    The old entry can still be claimed, unless you cancel it.
    """


class PostOptions(QuestionOptions, total=False):
    """These are the keyword arguments of `post`, `reply`, `ask` and the like."""

    desk: str | None
    """The entry's desk. Default: the actor's desk, or `general` from outside."""
    after: Iterable[Ref] | Ref
    """The entries that must be consumed before this one can be claimed."""
    key: str | None
    """A name that is unique on its desk for ever.

    Posting under it again posts nothing, and returns the first entry.
    """
    delay: float | None
    """The seconds until it can be claimed. Observers see it at once."""


class Draft(View):
    __slots__ = (
        "_author",
        "_bytes",
        "_cause",
        "_changes",
        "_holds",
        "_moved",
        "_open",
        "_overlay",
        "_posts",
        "_taken",
    )
    _repeatable = False  # whether the code that writes may be run again, and must write the same

    def __init__(
        self, ledger: Ledger, author: str, desk: str, holds: Iterable[int], person: bool = False
    ) -> None:
        self._ledger = ledger
        self._reader = None if person else author
        self._desks = None if person else (desk, GENERAL)
        self._hide = None
        self.desk = desk
        self._author = author
        self._holds = holds
        self._cause: tuple[int, ...] = ()
        self._begin()

    def _begin(self) -> None:
        self._open = True
        self._bytes = 0
        self._changes: list[Change] = []
        self._posts: list[Entry[Any]] = []
        self._moved: dict[int, int] = {}
        # Keys, superseded entries and answered questions, each of which can be taken once.
        self._taken: dict[Any, Entry[Any]] = {}
        self._overlay: Overlay | None = None

    def _close(self) -> list[Change]:
        """Take no more writes, and give those so far. Reads now show the board alone."""
        self._open = False
        self._posts = []
        if self._moved or self._overlay:
            self._moved, self._overlay = {}, None
        return self._changes

    def post(self, value: T, **options: Unpack[PostOptions]) -> Entry[T]:
        """Puts a value on the board, and returns its entry.

        Raises:
            BadInput: if the value cannot be stored, or an option names something that does not
                exist.
            Conflict: if the entry in `supersedes` has been replaced already.
        """
        return self._post(self._ledger.board.kinds.pack(value, self._repeatable), options)

    def reply(self, question: Ref, value: T, **options: Unpack[PostOptions]) -> Entry[T]:
        """Posts an answer to `question`, and returns its entry.

        If the question is a referral that this activation holds, the asker gets the answer.

        Raises:
            BadInput: as `post` does, or if the asker expects another class.
        """
        return self._reply(question, self._pack(value), options)

    def release(self, entry: Ref) -> None:
        """Hands a claim back, and costs no attempt.

        Raises:
            ClaimError: if this activation does not hold the entry.
        """
        self._let_go(OPEN, Released(seq_of(entry)))

    def consume(self, entry: Ref) -> None:
        """Finishes a claimed entry with this turn, without waiting for the handler to return.

        Raises:
            ClaimError: if this activation does not hold the entry.
        """
        self._let_go(CONSUMED, Consumed(seq_of(entry)))

    def fail(self, entry: Ref, reason: str) -> None:
        """Fails a claimed entry for good, and its dependants with it.

        Raises:
            ClaimError: if this activation does not hold the entry.
        """
        self._let_go(FAILED, Failed(seq_of(entry), str(reason)[: limits.MAX_KEY]))

    def _size(self) -> int:
        return self._ledger.board.size + len(self._posts)

    def status(self, entry: Ref) -> Status:
        status, seq = super().status(entry), seq_of(entry)
        if seq in self._moved:
            mine = self._moved[seq] in (CLAIMED, CONSUMED)
            status = attrs.evolve(status, holder=self._author if mine else None, fence=None)
        if newer := self._taken.get(("supersedes", seq)):
            status = attrs.evolve(status, superseded_by=newer.seq)
        return status

    def _pack(self, value: Any) -> Packed:
        return self._ledger.board.kinds.pack(value, self._repeatable)

    def _post(self, packed: Packed, options: PostOptions) -> Entry[Any]:
        ledger, posts = self._ledger, self._posts
        self._bytes += packed.size
        if (
            not self._open
            or len(posts) >= limits.MAX_TURN_POSTS
            or self._bytes > limits.MAX_TURN_BYTES
            or packed.kind == APPROVAL
        ):
            self._check_post()
        seq = ledger.board.size + len(posts) + 1
        desk, level, cites, delay = self.desk, ledger.settings["levels"][0], self._cause, 0
        if not options:
            author = self._author
            entry = plain_entry(seq, desk, level, author, packed, ledger.now, cites)
            change = Posted(seq, desk, level, author, packed.kind, packed.data, cites, None, entry)
        else:
            fields = self._checked(options)
            desk, level = fields.pop("desk", desk), fields.pop("level", level)
            delay = limits.micros(fields.pop("delay", 0), "delay")
            if "cites" in fields:
                cites = tuple(dict.fromkeys(cites + fields.pop("cites")))
            entry = Entry(seq, desk, level, self._author, packed, ledger.now, cites, **fields)
            if (first := self._reserve(entry)) is not entry:
                return first
            change = posted(entry)
        posts.append(entry)
        self._changes.append(change)
        if delay:
            self._move(seq, BLOCKED, Delayed(seq, delay))
        return entry

    def _check_post(self) -> None:
        self._check_open()
        if len(self._posts) >= limits.MAX_TURN_POSTS or self._bytes > limits.MAX_TURN_BYTES:
            raise BadInput(
                f"a turn may post at most {limits.MAX_TURN_POSTS:,} entries and "
                f"{limits.MAX_TURN_BYTES >> 20} MiB; `await turn.sleep(0)` commits and goes on"
            )
        if not self._approves():
            raise BadInput("an Approval cannot be posted; a person gives one through `approve`")

    def _approves(self) -> bool:
        return False

    def _checked(self, options: PostOptions) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        given: Any
        limits.check_names(options, "post", PostOptions)
        for name, given in options.items():
            if given is None:
                continue
            if name == "desk":
                fields[name] = self._real_desk(given)
            elif name == "level":
                fields[name] = self._real_level(given)
            elif name in ("cites", "after"):
                refs = [given] if isinstance(given, Entry | int) else given
                fields[name] = tuple(dict.fromkeys([self._known(ref, name) for ref in refs]))
            elif name in ("parent", "supersedes"):
                fields[name] = self._known(given, name)
            elif name == "audience":
                names = [given] if isinstance(given, str) else given
                fields[name] = tuple(sorted({limits.checked_name(n, name) for n in names}))
            elif name == "delay":
                fields[name] = limits.micros(given, name) / 1e6
            elif name == "key":
                if not isinstance(given, str) or len(given) > limits.MAX_KEY:
                    raise BadInput(f"a key is a string of at most {limits.MAX_KEY:,} characters")
                fields[name] = str.__str__(given)
            elif (number := limits.finite(given, name)) != _USUAL[name]:
                # One that equals its default is left out, so that 0.0 is journaled as 0 is.
                fields[name] = number
        return fields

    def _reserve(self, entry: Entry[Any]) -> Entry[Any]:
        """Take the entry's key and what it supersedes, or give the entry that has the key."""
        board = self._ledger.board
        if entry.key is not None:
            self._note(("key", entry.desk, entry.key))
            seq = board.keys.get((entry.desk, entry.key))
            first = self._load(seq) if seq else self._taken.get(("key", entry.desk, entry.key))
            if first is not None:
                if self._reader is not None and not self.sees(first):
                    raise Conflict(f"the key {entry.key!r} belongs to an entry hidden from you")
                return first
        if entry.supersedes is not None:
            if newer := self.status(entry.supersedes).superseded_by:
                raise Conflict(
                    f"entry {entry.supersedes} was already superseded by entry {newer}; "
                    "read that one, and supersede it instead"
                )
            self._taken["supersedes", entry.supersedes] = entry
        if entry.key is not None:
            self._taken["key", entry.desk, entry.key] = entry
        return entry

    def _reply(self, asked: Ref, packed: Packed, options: PostOptions) -> Entry[Any]:
        if not isinstance(asked, Entry | int):
            raise BadInput(f"reply takes the question's entry first, not {asked!r:.80}")
        question = asked if isinstance(asked, Entry) else self._load(self._known(asked, "reply"))
        seq = question.seq
        referral = self._ledger.waits.referrals.get(seq)
        if not self._has(seq) or ("answer", seq) in self._taken:
            referral = None
        if referral and referral.expect not in (None, packed.kind):
            raise BadInput(f"entry {seq} expects a {referral.expect}, not a {packed.kind}")
        more = options.get("cites") or ()
        defaults: PostOptions = {
            "desk": referral.home if referral else question.desk,
            "parent": seq,
            "audience": question.audience and (question.author, *question.audience),
        }
        cites = [seq, *([more] if isinstance(more, Entry | int) else more)]
        # None asks for the default, except that an audience of None is everyone.
        given: Any = {n: v for n, v in options.items() if v is not None or n == "audience"}
        entry = self._post(packed, defaults | given | {"cites": cites})
        if referral:
            self._taken["answer", seq] = entry
            self._changes.append(Answered(seq, entry.seq))
        return entry

    def _best_claimable(self, pattern: Like[Any]) -> Entry[Any] | None:
        self._check_open()
        (wanted,) = self._claim_patterns([pattern])
        best = self._own().best(
            wanted,
            lambda: filter(self.sees, claimable(self._ledger.board, wanted, self._desks)),
            lambda entry: matches(wanted, entry, self._desks),
            lambda seq: self._state(seq) == OPEN,
        )
        if (reads := self._ledger.reads) is not None:
            reads.query(Query((wanted,), self._desks, True), [best] if best else [])
        return best

    def _claim_patterns(self, likes: Iterable[Any]) -> list[Pattern[Any]]:
        patterns = list(self._patterns(list(likes)))
        for pattern in patterns:
            if pattern.desk not in (None, self.desk, GENERAL):
                raise BadInput(
                    f"{self._author} sits at {self.desk} and cannot claim at {pattern.desk}; "
                    "to ask another desk, refer to it"
                )
        return patterns

    def _own(self) -> Overlay:
        if self._overlay is None:
            self._overlay = Overlay(self._posts)
        return self._overlay

    def _has(self, seq: int) -> bool:
        return self._moved[seq] == CLAIMED if seq in self._moved else seq in self._holds

    def _let_go(self, state: int, change: Released | Consumed | Failed) -> None:
        self._check_open()
        seq = change.seq
        if self._has(seq):
            self._move(seq, state, change)
        # A question can be withdrawn under its holder, who is not to blame for that.
        elif self.entry(seq) is None or self._state(seq) != WITHDRAWN:
            raise claim_error(self, self._author, seq, change.tag)

    def _move(self, seq: int, state: int, change: Change) -> None:
        self._moved[seq] = state
        self._changes.append(change)
        if state == OPEN:
            self._own().released.append(self._load(seq))

    def _check_open(self) -> None:
        if not self._open:
            raise TurnError(
                f"{self._author} does not have the floor; `work` cannot use `turn`, so return "
                "the result and write it in the handler"
            )

    def _load(self, seq: int) -> Entry[Any]:
        board = self._ledger.board
        return board.entry(seq) if seq <= board.size else self._posts[seq - board.size - 1]

    def _state(self, seq: int) -> int:
        if seq in self._moved:
            return self._moved[seq]
        board = self._ledger.board
        if seq <= board.size:
            return board.states[seq]
        after = self._load(seq).after
        waits = (self._moved.get(s, s <= board.size and board.states[s]) for s in after)
        return OPEN if all(state == CONSUMED for state in waits) else BLOCKED

    def _find(
        self,
        patterns: tuple[Pattern[Any], ...],
        state: int | None,
        cites: int | None,
        since: int,
        reverse: bool,
    ) -> Iterator[Entry[Any]]:
        found = super()._find(patterns, state, cites, since, reverse)
        own: Sequence[Entry[Any]] = self._posts
        if own and len(patterns) == 1:
            own = self._own().posted(patterns[0])
        if state is not None and self._moved:
            found = (entry for entry in found if entry.seq not in self._moved)
            own = sorted([*own, *map(self._load, self._moved)], key=by_seq)
        if not own:
            return found
        mine = reversed(own) if reverse else iter(own)
        fitting = (entry for entry in mine if self._fits(entry, patterns, state, cites, since))
        return merged([found, fitting], reverse)

    def _fits(
        self,
        entry: Entry[Any],
        patterns: tuple[Pattern[Any], ...],
        state: int | None,
        cites: int | None,
        since: int,
    ) -> bool:
        return (
            entry.seq > since
            and state in (None, self._state(entry.seq))
            and (cites is None or cites in entry.cites)
            and any(matches(pattern, entry, self._desks) for pattern in patterns)
        )


def cancellation(
    view: View, entry: Ref, by: str, reason: str, *, failed_too: bool = False
) -> Cancelled | None:
    """The change that cancels an entry; None if it has ended, unless `failed_too` and it failed."""
    seq = view._known(entry, "cancel")
    if seq in view._ledger.waits.approvals:
        raise BadInput(
            f"entry {seq} asks for approval; deny it, or cancel the entry that its asker works on"
        )
    view._note(("entry", seq), STATES[view._state(seq)])
    state = view._state(seq)
    if state not in (BLOCKED, OPEN, CLAIMED) and not (failed_too and state == FAILED):
        return None
    return Cancelled(seq, by, str(reason)[: limits.MAX_KEY])


def claim_error(view: View, name: str, seq: int, verb: str) -> ClaimError:
    """Why `name` cannot use a claim on this entry."""
    start = f"{name} cannot {verb} entry {seq}"
    if view.entry(seq) is None:
        return ClaimError("unknown", f"{start}: there is no such entry")
    status = view.status(seq)
    now = f"{status.state} by {status.holder}" if status.holder else status.state
    if name in view._ledger.claims.missed.get(seq, ()):
        return ClaimError("expired", f"{start}: its claim expired, and the entry is now {now}")
    if seq in view._ledger.board.cancelled:
        return ClaimError("expired", f"{start}: it was {status.reason}")
    if status.state == STATES[CLAIMED]:
        return ClaimError("foreign", f"{start}: it is held by {status.holder}, in another claim")
    return ClaimError("unknown", f"{start}: nobody holds a claim on it; it is {now}")
