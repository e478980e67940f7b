"""Every kind of change that a record can hold.

A change is stored as `[tag, *fields]`, less the last fields while they are at their defaults. To
add one, define it here and name it in `Rarer`; mypy then asks for its effect in ledger/ledger.py
and its wording in format/wording.py.

An activation is named by the number of its first turn, and a wait by its index among those that
the activation left the floor for. Durations are microseconds.
"""

import functools
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, ClassVar, Literal, TypeAlias, TypeVar, dataclass_transform, final

import attrs

from hivespace.format.sentences import Reason
from hivespace.format.settings import Settings, Spec, Terms
from hivespace.format.waits import (
    Awaited,
    ForTime,
    ForWork,
    Raised,
    Result,
    Returned,
    decode_awaited,
    decode_result,
    encode_awaited,
    encode_result,
)
from hivespace.values.canonical import encode, quote
from hivespace.values.entry import Entry, entry_from
from hivespace.values.kinds import Kinds

C = TypeVar("C", bound="_Change")
DECODERS: dict[str, Callable[..., "Change"]] = {}


class _Change:
    __slots__ = ()
    tag: ClassVar[str]
    _stored: ClassVar["attrgetter[tuple[Any, ...]]"]
    _defaults: ClassVar[list[Any]]  # of the last field first

    def encode(self) -> Sequence[Any]:
        data = self._stored(self)
        for default in self._defaults:
            if data[-1] != default:
                break
            data = data[:-1]
        return data

    def as_json(self) -> str:
        """Its canonical JSON. The changes that nearly every turn makes have a short cut."""
        return encode(self.encode())


@functools.lru_cache(maxsize=4096)
def _quoted(*names: str) -> str:
    return ",".join(map(quote, names))


@dataclass_transform(field_specifiers=(attrs.field,))
def _change(tag: str) -> Callable[[type[C]], type[C]]:
    def define(plain: type[C]) -> type[C]:
        cls = attrs.define(plain, weakref_slot=False)
        stored = [field for field in attrs.fields(cls) if field.eq]  # type: ignore[arg-type]
        cls.tag = tag
        cls._stored = attrgetter("tag", *(field.name for field in stored))
        cls._defaults = [f.default for f in reversed(stored) if f.default is not attrs.NOTHING]
        DECODERS[tag] = getattr(cls, "decode", cls)  # type: ignore[arg-type]
        return cls

    return define


# The team


@_change("team")
class Configured(_Change):
    settings: Settings


@_change("join")
class Joined(_Change):
    """An actor is seated, or seated again because it has changed or missed some entries."""

    actor: str
    spec: Spec
    added: int = 0  # 1 if it came from `hive.add`


@_change("present")
class CaughtUp(_Change):
    """The actor has been asked about all that it missed."""

    actor: str


@_change("away")
class Unattended(_Change):
    """A process without the team's code is the writer (1), so nobody can bid; or no longer (0)."""

    flag: int


@_change("retire")
class Retired(_Change):
    actor: str
    why: str  # "retired", or "absent" from the team


@final
@_change("bid")
class BidMade(_Change):
    actor: str
    seq: int
    score: float | None  # None declines
    claim: int  # 1 to claim the entry, 0 to observe it
    reason: str = ""

    def as_json(self) -> str:
        if self.reason or self.score is None:
            return encode(self.encode())
        return f'["bid",{quote(self.actor)},{self.seq},{self.score},{self.claim}]'


@_change("checked")
class BidFell(_Change):
    """It fell when it was about to win. It is asked once for a grant, or it could fall for ever."""

    actor: str
    seq: int


@_change("state")
class StateKept(_Change):
    desk: str
    data: Any


@_change("close")
class DeskClosed(_Change):
    desk: str
    reason: str


# Turns


@final
@_change("start")
class Started(_Change):
    """An activation's first turn. It claims the entry if the bid was to claim."""

    turn: int
    actor: str
    entries: list[int]
    score: float | None
    terms: Terms | None = None
    copy: int | None = None  # of a start, if an explorer let it go ahead of the next in order

    def as_json(self) -> str:
        if self.terms or self.score is None or len(self.entries) != 1:
            return encode(self.encode())
        return f'["start",{self.turn},{quote(self.actor)},[{self.entries[0]}],{self.score}]'

    @property
    def activation(self) -> int:
        return self.turn


@final
@_change("resume")
class Resumed(_Change):
    turn: int
    actor: str
    activation: int

    def as_json(self) -> str:
        return f'["resume",{self.turn},{quote(self.actor)},{self.activation}]'


@final
@_change("done")
class Finished(_Change):
    """The handler returned, and what it holds is consumed."""

    activation: int

    def as_json(self) -> str:
        return f'["done",{self.activation}]'


@_change("abort")
class Aborted(_Change):
    """An activation ends early. Its claims were released or failed first."""

    activation: int
    error: str | None  # None when it is not to blame
    attempts: int  # how many an observation or a start may have had and still be offered again
    backoff: int = 0  # how long until it is


@_change("fault")
class Faulted(_Change):
    """A failure outside any turn: a `bid` or `where` raised, or an outside lease ran out."""

    actor: str
    seq: int
    error: str
    lasting: int  # 1 if nothing will try again


@_change("spend")
class Spent(_Change):
    tokens: int
    cost: int = 0  # in billionths of a US dollar


@_change("patch")
class Patched(_Change):
    """The activation takes the new branch at `turn.patched(name)`."""

    activation: int
    name: str


# Entries and claims

_OPTIONS = ("after", "parent", "audience", "credibility", "priority", "key", "supersedes")
_USUAL = ((), None, None, 1.0, 0, None, None)
_options_of = attrgetter(*_OPTIONS)


@final
@_change("post")
class Posted(_Change):
    seq: int
    desk: str
    level: str
    author: str
    kind: str
    data: Any
    cites: Sequence[int]
    options: dict[str, Any] | None = None  # those that are not at their default
    built: Entry[Any] | None = attrs.field(default=None, eq=False)  # by the turn that posts it

    def as_json(self) -> str:
        if self.options or len(self.cites) != 1:
            return encode(self.encode())
        names = _quoted(self.desk, self.level, self.author, self.kind)
        return f'["post",{self.seq},{names},{encode(self.data)},[{self.cites[0]}]]'

    def entry(self, kinds: Kinds, time: int) -> Entry[Any]:
        return self.built or entry_from(kinds, time, *self._stored(self)[1:])


def posted(entry: Entry[Any]) -> Posted:
    e, packed = entry, entry._packed
    named = zip(_OPTIONS, _options_of(entry), _USUAL, strict=True)
    options = {name: value for name, value, usual in named if value != usual} or None
    return Posted(e.seq, e.desk, e.level, e.author, packed.kind, packed.data, e.cites, options, e)


@_change("reject")
class Rejected(_Change):
    """It was posted while the team was not running, and its data does not fit its class."""

    seq: int
    reason: Reason


@_change("claim")
class Claimed(_Change):
    seq: int
    activation: int


@_change("lease")
class Leased(_Change):
    """A member in another process claims the entry, or renews its claim."""

    seq: int
    member: str
    duration: int


@_change("consume")
class Consumed(_Change):
    seq: int


@_change("miss")
class Missed(_Change):
    """An attempt is counted against the entry and its holder."""

    seq: int


@_change("release")
class Released(_Change):
    seq: int


@_change("fail")
class Failed(_Change):
    seq: int
    reason: Reason


# Waits


@final
@_change("wait")
class WaitBegan(_Change):
    activation: int
    on: Awaited
    takes: int | None  # to its natural end, where that is known
    timeout: int | None

    def encode(self) -> Sequence[Any]:
        return "wait", self.activation, *encode_awaited(self.on), self.takes, self.timeout

    def as_json(self) -> str:
        on = self.on
        if self.timeout is None:
            if type(on) is ForTime and self.takes is not None:
                return f'["wait",{self.activation},"sleep",null,{self.takes},null]'
            if type(on) is ForWork and self.takes is None:
                detail = f"[{quote(on.name)},{quote(on.fingerprint)}]"
                return f'["wait",{self.activation},"work",{detail},null,null]'
        return encode(self.encode())

    @staticmethod
    def decode(activation: int, kind: str, detail: Any, takes: Any, timeout: Any) -> "WaitBegan":
        return WaitBegan(activation, decode_awaited(kind, detail), takes, timeout)


@_change("rearm")
class Rearmed(_Change):
    """The work starts again, or will never end. Either way its limits run from now."""

    activation: int
    index: int


@final
@_change("worked")
class Worked(_Change):
    activation: int
    index: int
    result: Returned | Raised

    def encode(self) -> Sequence[Any]:
        return "worked", self.activation, self.index, *encode_result(self.result)

    @staticmethod
    def decode(activation: int, index: int, how: str, payload: Any) -> "Worked":
        return Worked(activation, index, Raised(*payload) if how == "error" else Returned(payload))


@final
@_change("wake")
class Woken(_Change):
    """The wait is over."""

    activation: int
    index: int
    result: Result | None = None  # None for a sleep, and for work, whose result came before

    def encode(self) -> Sequence[Any]:
        result = () if self.result is None else encode_result(self.result)
        return "wake", self.activation, self.index, *result

    def as_json(self) -> str:
        if self.result is None:
            return f'["wake",{self.activation},{self.index}]'
        return encode(self.encode())

    @staticmethod
    def decode(activation: int, index: int, *result: Any) -> "Woken":
        return Woken(activation, index, decode_result(*result) if result else None)


@_change("refer")
class Referred(_Change):
    """The entry is a referral's question."""

    seq: int
    home: str  # the desk that the answer goes to
    hops: int
    expect: str | None


@_change("answer")
class Answered(_Change):
    seq: int
    reply: int


@_change("refuse")
class ReferralRefused(_Change):
    seq: int
    code: str
    reason: Reason


@_change("step")
class Stepped(_Change):
    """A checkpoint inside work that is still running."""

    activation: int
    index: int
    key: str  # the function's name, a hash of its arguments, and how many such there have been
    data: Any


@_change("rework")
class WorkRestarted(_Change):
    """Work that an earlier process left unfinished. Unless it has survived, it is rearmed."""

    activation: int
    index: int
    how: Literal["stopped", "crashed", "alone", "survived"]


# Pacing


@_change("delay")
class Delayed(_Change):
    seq: int
    duration: int


@_change("due")
class DelayEnded(_Change):
    seq: int


@_change("again")
class BackoffEnded(_Change):
    """What this activation failed to observe, or its start, is offered again."""

    activation: int


@_change("unthrottle")
class Unthrottled(_Change):
    actor: str


@_change("schedule")
class Scheduled(_Change):
    actor: str
    due: int  # the time of its next tick
    latest: int = 0  # the entry of the tick before it


# Operating


@_change("cancel")
class Cancelled(_Change):
    seq: int
    by: str
    reason: str = ""


@_change("retry")
class Retried(_Change):
    seqs: list[int]
    by: str
    starts: int = 0  # 1 to run again the starts that were given up, too


@_change("along")
class CarriedAlong(_Change):
    """For readers: the dependants that a cancellation or a retry in this record took with it."""

    seqs: list[int]
    by: str
    back: int  # 1 for a retry


@_change("prioritize")
class Prioritized(_Change):
    seq: int
    priority: float
    by: str


@_change("pause")
class Paused(_Change):
    actor: str
    flag: int  # 0 unpauses
    by: str


@_change("restart")
class Restarted(_Change):
    """Who asked for the activation to start afresh. It is aborted next."""

    activation: int
    by: str


@_change("deploy")
class Deployed(_Change):
    """The team's code has changed. Its mark is in the record's note."""

    continued: int  # 1 if earlier turns need only match the new code step by step


@_change("park")
class Parked(_Change):
    """The code cannot take the activation on. Its first difference is in the record's note."""

    activation: int


@_change("unpark")
class Unparked(_Change):
    activation: int


Rarer: TypeAlias = (
    Configured
    | Joined
    | CaughtUp
    | Unattended
    | Retired
    | BidFell
    | StateKept
    | DeskClosed
    | Aborted
    | Faulted
    | Spent
    | Rejected
    | Claimed
    | Leased
    | Consumed
    | Missed
    | Released
    | Failed
    | Rearmed
    | Referred
    | Answered
    | ReferralRefused
    | Patched
    | Stepped
    | WorkRestarted
    | Delayed
    | DelayEnded
    | BackoffEnded
    | Unthrottled
    | Scheduled
    | Cancelled
    | Retried
    | CarriedAlong
    | Prioritized
    | Paused
    | Restarted
    | Deployed
    | Parked
    | Unparked
)
Change: TypeAlias = (
    BidMade | Posted | Started | Finished | WaitBegan | Woken | Resumed | Worked | Rarer
)
