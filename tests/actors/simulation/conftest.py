import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
import typer
from typer.testing import CliRunner

from hivespace_actors.simulation.command import simulate

app = typer.Typer()
app.command()(simulate)
TASKS = Path(__file__).parents[3] / "docs" / "examples" / "tasks.csv"


def printed(*arguments: object, status: int = 0) -> str:
    """What the command prints. `BadInput` is left to rise; a string may hold several flags."""
    words = [w for a in arguments for w in (a.split() if isinstance(a, str) else [str(a)])]
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout


def simulated(*arguments: object, status: int = 0) -> dict[str, Any]:
    return json.loads(printed(*arguments, "--json", status=status))


@pytest.fixture
def saved(tmp_path: Path) -> Callable[..., Path]:
    def save(content: str | bytes | dict[str, Any], name: str = "tasks.txt") -> Path:
        text = json.dumps(content) if isinstance(content, dict) else content
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return save
