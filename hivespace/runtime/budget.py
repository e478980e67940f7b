"""One call to `run`: what it may spend, and when else it stops."""

import math
from collections import Counter
from typing import Any, cast

from hivespace.ledger.ledger import Ledger
from hivespace.runtime.options import MAX_TURNS, RunOptions
from hivespace.runtime.state import RESTS
from hivespace.text import one_of
from hivespace.values.functions import check_functions
from hivespace.values.limits import check_names, optional_micros, whole
from hivespace.values.money import billionths


class Budget:
    def __init__(self, ledger: Ledger, options: RunOptions, now: int) -> None:
        check_names(options, "run", RunOptions)
        given: dict[str, Any] = {"max_turns": MAX_TURNS, **options}
        self._ledger, turns = ledger, ledger.turns
        self._first_turn = turns.count + 1
        self.last_turn, self._turns = _limit(given, "turns", turns.count)
        self.last_token, self._tokens = _limit(given, "tokens", turns.tokens)
        self.last_cost, self._cost = _limit(given, "cost", turns.cost)
        self._time = optional_micros(options.get("max_time"), "max_time")
        self.deadline = math.inf if self._time is None else now + self._time
        self.until = options.get("until")
        self.asked_at = -1  # the position at which `until` last said no
        self.progress = options.get("progress")
        on_error = one_of(options.get("on_error", "record"), ("record", "raise"), "on_error mode")
        self.raises = on_error == "raise"
        stay = options.get("stay", ())
        self.stay = [
            one_of(r, RESTS, "reason") for r in ([stay] if isinstance(stay, str) else stay)
        ]
        check_functions(until=self.until, progress=self.progress)

    def overrun(self) -> str | None:
        """Which limit has been reached, in words."""
        turns = self._ledger.turns
        if turns.count >= self.last_turn:
            return f"{self._turns} was reached{self._spenders()}"
        if turns.tokens >= self.last_token:
            return f"{self._tokens} was reached"
        if turns.cost >= self.last_cost:
            return f"{self._cost} was reached"
        if self._ledger.now > self.deadline:
            return self.overtime()
        return None

    def overtime(self) -> str:
        return f"max_time={(self._time or 0) / 1e6:g} s was reached"

    def _spenders(self) -> str:
        seats = self._ledger.seating.seat_list
        used = Counter(self._ledger.turns.speakers[self._first_turn :])
        names = ", ".join(f"{seats[index].name} {turns:,}" for index, turns in used.most_common(5))
        return f" (turns: {names}{', ...' * (len(used) > 5)})" if used else ""


def has_spent_a_total(ledger: Ledger, options: RunOptions) -> bool:
    """Whether a new run with these options could take no turn."""
    totals = {name: limit for name, limit in options.items() if name.startswith("max_total_")}
    return Budget(ledger, cast(RunOptions, totals), ledger.now).overrun() is not None


def _limit(given: dict[str, Any], what: str, so_far: int) -> tuple[float, str]:
    """The total at which the run must stop, and the option that says so."""
    limits: list[tuple[float, str]] = [(math.inf, "")]
    for name, start in ((f"max_{what}", so_far), (f"max_total_{what}", 0)):
        if (limit := given.get(name)) is not None:
            amount = billionths(limit, name) if what == "cost" else whole(limit, name, 0)
            limits.append((start + amount, f"{name}={limit:,}"))
    return min(limits)
