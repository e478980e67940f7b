"""Finding a team's races before production does."""

from hivespace.testing.determinism import assert_deterministic
from hivespace.testing.exploration import Bug, Exploration, explore
from hivespace.testing.schedule import Faults
from hivespace.testing.strategies import fault_rates, schedules

__all__ = [
    "Bug",
    "Exploration",
    "Faults",
    "assert_deterministic",
    "explore",
    "fault_rates",
    "schedules",
]
