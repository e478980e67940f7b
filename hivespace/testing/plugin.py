"""The pytest plugin: a failing test keeps its journal, and shows a bug's story in full."""

import re
import shutil
from collections.abc import Generator
from pathlib import Path

import pytest

from hivespace.scheduler.outcome import Outcome
from hivespace.testing.exploration import Exploration

_KEPT = ".hivespace-failures"
_JOURNAL = pytest.StashKey[Path]()


@pytest.fixture
def hive_journal(request: pytest.FixtureRequest, tmp_path: Path) -> Path:
    """A path for a journal. If the test fails, the journal is kept under .hivespace-failures/."""
    path = request.node.stash[_JOURNAL] = tmp_path / "hive.db"
    return path


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and call.excinfo is not None:
        # pytest cuts what it says of an operand to one line, but leaves it among the locals.
        found = call.excinfo.traceback[-1].locals.values()
        stories = [
            str(thing) for thing in found if isinstance(thing, Exploration | Outcome) and not thing
        ]
        report.sections += [("hivespace", story) for story in dict.fromkeys(stories)]
    path = item.stash.get(_JOURNAL, None)
    if report.failed and path is not None and path.exists():
        kept = item.config.rootpath / _KEPT / (re.sub(r"[^\w.-]+", "_", item.nodeid)[-150:] + ".db")
        kept.parent.mkdir(exist_ok=True)
        (kept.parent / ".gitignore").write_text("*\n")
        for suffix in ("", "-wal", "-shm"):
            Path(f"{kept}{suffix}").unlink(missing_ok=True)
            if suffix != "-shm" and Path(f"{path}{suffix}").exists():
                shutil.copyfile(f"{path}{suffix}", f"{kept}{suffix}")
        report.sections.append(("hivespace", f"The journal is kept. Try: hivespace log {kept}"))
    return report
