"""Loading the team that a command names."""

import re
import sys
import traceback
import types
from importlib import metadata
from pathlib import Path
from typing import Any

import attrs

from hivespace import BadInput, Team
from hivespace.text import listing


@attrs.frozen
class TeamFile:
    team: Team
    names: dict[str, Any]
    """What else the file defines. docs/commands.md lists the names that commands read."""


def load_team(name: str) -> Team:
    """Returns the team in `file.py`, `file.py:name` or `file.toml`. A Python file is executed.

    Raises:
        BadInput: if the file is missing, fails to load, or does not define the team.
    """
    return load(name).team


def load(name: str) -> TeamFile:
    """Wiring: Loads a team's file for a command, with the other names that the file defines."""
    named = re.fullmatch(r"(.+\.py):(\w+)", name, re.IGNORECASE)
    path, wanted = (Path(named[1]), named[2]) if named else (Path(name), None)
    if not path.is_file():
        raise BadInput(f"there is no file {path}; name a team as file.py[:name] or file.toml")
    suffix = path.suffix.lower().lstrip(".")
    if suffix == "py":
        names = _execute(path)
    else:
        # A loader takes the path, and gives the names that a Python file would have defined.
        loaders = metadata.entry_points(group="hivespace.loaders")
        if suffix not in loaders.names:
            kinds = ", ".join(f".{kind}" for kind in ["py", *sorted(loaders.names)])
            raise BadInput(f"{path} is not a team; a team's file ends in one of {kinds}")
        names = loaders[suffix].load()(path)
    return TeamFile(_pick(path, names, wanted), names)


def _execute(path: Path) -> dict[str, Any]:
    """Run the file as a module that is not `__main__`, with its folder importable."""
    folder = str(path.resolve().parent)
    if folder not in sys.path:
        sys.path.insert(0, folder)
    # Under its own name where that is free, so that another process can import its functions.
    taken = path.stem in sys.modules or path.stem in sys.stdlib_module_names
    module = types.ModuleType(f"_team_{path.stem}" if taken else path.stem)
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module
    try:
        exec(compile(path.read_bytes(), module.__file__, "exec"), vars(module))
    except SyntaxError as error:
        raise BadInput(f"{path}, line {error.lineno}: {error.msg}") from None
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == module.__file__]
        cause = error if isinstance(error, BadInput) else f"{type(error).__name__}: {error}"
        raise BadInput(f"{path}{f', line {lines[-1]}' if lines else ''}: {cause}") from None
    return vars(module)


def _pick(path: Path, names: dict[str, Any], wanted: str | None) -> Team:
    teams = {name: value for name, value in names.items() if isinstance(value, Team)}
    if wanted is None and ("team" in teams or len(teams) == 1):
        return teams.get("team") or next(iter(teams.values()))
    if wanted in teams:
        return teams[wanted]
    if wanted is not None:
        raise BadInput(f"{path} has no Team named {wanted!r}; it has: {listing(teams)}")
    if not teams:
        raise BadInput(f"{path} defines no Team; write `team = Team(...)` at its top level")
    raise BadInput(f"{path} has several teams ({listing(teams)}); name one as {path}:NAME")
