"""`Repository`: where a coding team works, and what is checked before it begins."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

from hivespace import BadInput, Turn, TurnError
from hivespace_actors.command import Command

from .git import Git, GitFailed
from .operations import Operations

_BRANCH = re.compile(r"hivespace(/[\w-]+(\.[\w-]+)*)+(?<!\.lock)")


class Repository:
    """A git repository, the team's branch in it, and the check that guards that branch.

    Pass it as `deps` when you run a `Coding` team.

    Args:
        path: The folder of the repository.
        check: The command that a change must pass, as a list of words. It runs at the top of a
            clean worktree, and passes by exiting with 0.
        branch: The branch that the team merges into. Its name must begin with `hivespace/`.
        start: The commit at which the branch starts, if the branch does not exist yet.
            Uncommitted changes are not part of it.
        setup: A command that runs first in the worktree of each try and each check, such as
            `["npm", "ci"]`. Git should ignore the files that it makes.
        timeout: The seconds that `setup` and `check` may each take.
        env: Environment variables to add for `setup` and `check`.
        worktrees: The folder in which worktrees are made. It must be outside the checkout. The
            default is `~/.cache/hivespace/worktrees`.

    Raises:
        BadInput: if a command is not a list of words, or `branch`, `timeout` or `env` is invalid.
    """

    def __init__(
        self,
        path: str | Path = ".",
        *,
        check: Sequence[str],
        branch: str = "hivespace/team",
        start: str = "HEAD",
        setup: Sequence[str] | None = None,
        timeout: float = 1_800,
        env: Mapping[str, str] = {},
        worktrees: str | Path | None = None,
    ) -> None:
        for words in (check, setup) if setup else (check,):
            Command(words, timeout=timeout, env=env)  # for its checks
        if not _BRANCH.fullmatch(branch):
            raise BadInput(
                "the team's branch is hivespace/ and then letters, digits and -, such as "
                f"hivespace/login, so that it is none of yours; {branch!r:.80} is not"
            )
        self.branch = branch
        self._path, self._git = Path(path).absolute(), Git(Path(path).absolute(), branch, start)
        self._check, self._setup, self._timeout, self._env = check, setup, timeout, env
        self._worktrees = worktrees and Path(worktrees).expanduser().absolute()
        self._operations = Operations(self._git, check, setup, timeout, env, lambda: self._root)

    def preflight(self) -> None:
        """Looks for mistakes that would fail every task, and makes the branch if it is missing.

        `hivespace run` calls it for a team file. From Python, call it before you run the team.

        Raises:
            BadInput: if the system is not POSIX, git cannot use the repository or `start`, the
                branch is checked out, `worktrees` is inside a checkout, or the program of `setup`
                or `check` cannot be found.
        """
        if os.name != "posix":
            raise BadInput("a coding team needs Linux, macOS or another POSIX system, such as WSL")
        try:
            for folder, has_branch in self._git.checkouts().items():
                if has_branch:
                    raise BadInput(
                        f"{self.branch} is checked out in {folder}, which the team will not "
                        "change; run `git switch --detach` there"
                    )
                if self._worktrees and self._root.is_relative_to(folder):
                    raise BadInput(f"worktrees must be outside the checkout {folder}")
            self._root.mkdir(parents=True, exist_ok=True)
            self._find((self._setup or self._check)[0], self._git.tip())
            if self._setup and "/" not in self._check[0] and "PATH" not in self._env:
                self._find(self._check[0], "")
        except (GitFailed, OSError) as error:
            raise BadInput(f"the repository {self._path} cannot be used: {error}") from None

    def _find(self, program: str, commit: str) -> None:
        if "/" in program and not os.path.isabs(program):
            name = f"{commit}:{os.path.normpath(program)}"
            if not self._git.run("rev-parse", "-q", "--verify", name, allow=[1, 128]):
                raise BadInput(
                    f"{program} is not on the branch {self.branch}, so no worktree has it; "
                    "commit it, make it in `setup`, or give its whole path"
                )
        elif shutil.which(program, path=self._env.get("PATH")) is None:
            raise BadInput(f"there is no program {program!r} that can be run")

    @cached_property
    def _root(self) -> Path:
        """Outside the checkout, or tools would find its configuration in a parent folder."""
        common = self._git.common
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        mark = blake2b(os.fsencode(f"{common}\n{self.branch}"), digest_size=4).hexdigest()
        name = common.parent.name if common.name == ".git" else common.name
        return Path(
            self._worktrees or cache / "hivespace" / "worktrees", f"{name}-{mark}"
        ).resolve()


def operations_of(turn: Turn) -> Operations:
    """The package's own tests put a stand-in for the operations in `deps`, to explore the team."""
    operations = getattr(turn.deps, "_operations", turn.deps)
    if not hasattr(operations, "advance"):
        raise TurnError("a coding team needs its repository: run it with deps=Repository(...)")
    return operations  # type: ignore[no-any-return]
