"""`hivespace report`."""

from pathlib import Path

from hivespace.scheduler.outcome import Outcome


def write_report(outcome: Outcome, path: Path) -> None:
    raise NotImplementedError


def report() -> None:
    raise NotImplementedError
