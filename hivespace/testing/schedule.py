"""A schedule: every free choice of one run, in a form that can be shrunk, printed and read back."""

import re

import attrs

from hivespace.errors import BadInput
from hivespace.values.limits import whole

FAULTS = ("work_fails", "work_hangs", "lease_lost", "crash")  # what "all" means
OPERATIONS = ("cancel", "retry")  # these are aimed at an entry, as in "cancel 2"
RATE = 0.1  # for a fault that is asked for without one
_TOKEN = re.compile(r"s(-?\d{1,20})(a?)([yn]?)(_v2o?)?((?:_\d{1,6}[mfhlcxr]\d{0,6})*)")
_ANSWERS = {None: "", True: "y", False: "n"}
_NAMES = dict(zip("fhlcxr", FAULTS + OPERATIONS, strict=True))
_LETTERS = {name: letter for letter, name in _NAMES.items()}


@attrs.frozen(kw_only=True)
class Faults:
    """The chance of each fault, from 0 to 1, at every place where it could happen.

    Attributes:
        work_fails: Work raises an error.
        work_hangs: Work never returns, so only a timeout or a lease can end the wait.
        lease_lost: A `work` or `sleep` outlives its actor's lease. An actor with no lease cannot
            lose it.
        crash: After a turn, the whole hive is dropped and resumed from its journal.
        cancel: Between two moves, a person cancels an unfinished entry.
        retry: Between two moves, a person retries an entry that failed or was cancelled.
            `faults="all"` leaves out `cancel` and `retry`, since they change what a team should end
            with.
        most: How many faults one run may have. The default leaves an entry the last of its three
            attempts.

    Raises:
        BadInput: if a chance is not between 0 and 1, or `most` is not a whole number from 0.
    """

    work_fails: float = 0
    work_hangs: float = 0
    lease_lost: float = 0
    crash: float = 0
    cancel: float = 0
    retry: float = 0
    most: int = 2

    def __bool__(self) -> bool:
        return any(getattr(self, name) for name in FAULTS + OPERATIONS)

    def __attrs_post_init__(self) -> None:
        whole(self.most, "most", 0)
        for name in FAULTS + OPERATIONS:
            if not isinstance(rate := getattr(self, name), int | float) or not 0 <= rate <= 1:
                raise BadInput(f"{name} is a chance from 0 to 1, not {rate!r}")


@attrs.frozen
class Schedule:
    """Choice 0 is the fair one, and every choice past the end is 0."""

    seed: int = 0
    any_bidder: bool = False
    moves: tuple[int, ...] = ()
    faults: tuple[tuple[int, str], ...] = ()  # at the nth place where one could happen
    overruns: bool = False
    version: int = 2  # of the list of moves that a choice picks from
    approve: bool | None = None  # the answer that every approval gets, if it is no choice

    def __str__(self) -> str:
        parts = [f"s{self.seed}" + "a" * self.any_bidder + _ANSWERS[self.approve]]
        if self.version > 1:
            parts.append(f"v{self.version}" + "o" * self.overruns)
        parts += [f"{place}m{move}" for place, move in enumerate(self.moves) if move]
        for place, fault in self.faults:
            name, _, target = fault.partition(" ")
            parts.append(f"{place}{_LETTERS[name]}{target}")
        return "_".join(parts)

    @classmethod
    def parse(cls, token: str) -> "Schedule":
        found = _TOKEN.fullmatch(token.strip())
        if not found:
            raise BadInput(f"{token!r:.80} is not a schedule's token, such as 's0_v2_2m1'")
        moves, faults = {}, []
        for place, letter, number in re.findall(r"_(\d+)(\w)(\d*)", found[5]):
            if letter == "m":
                moves[int(place)] = int(number or 0)
            else:
                name = _NAMES[letter]
                faults.append(
                    (int(place), name if name in FAULTS else f"{name} {int(number or 0)}")
                )
        dense = tuple(moves.get(place, 0) for place in range(max(moves, default=-1) + 1))
        overruns, version = found[4] == "_v2o", 2 if found[4] else 1
        approve = found[3] == "y" if found[3] else None
        return cls(int(found[1]), bool(found[2]), dense, tuple(faults), overruns, version, approve)
