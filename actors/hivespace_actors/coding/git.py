"""The git commands of a coding team. They block, and are called in a thread.

They write objects, the team's own worktrees and one branch. They run no hook and use no remote.

A git command that is killed can leave a lock or half a worktree in the user's repository. So each
runs in a session of its own and is left to finish when the hive dies. It inherits the team's file
lock, which makes a resumed hive wait for it, and keeps `git worktree` from racing with itself.
"""

import contextlib
import os
import re
import shutil
import stat
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from hivespace import HiveError

TRAILER = "Hivespace-Task: "
_TIMEOUT = 900
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",  # a daemon would inherit the lock, and never let go
    "core.fsync=objects,reference",  # what the journal calls merged must survive a power cut
    "gc.auto=0",
    "maintenance.auto=false",
    "rerere.enabled=false",
    "submodule.recurse=false",
    "log.showSignature=false",
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
)
# A hive that a git hook starts has these set, and they would aim git at the user's checkout.
_AIMING = ("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "OBJECT_DIRECTORY", "PREFIX")
_LINK = "160000"  # the mode of an entry that names a commit of another repository
_MARKER = r"^(<<<<<<< HEAD|>>>>>>> [0-9a-f]{4,} \()"


class GitFailed(HiveError):
    pass


def environment() -> dict[str, str]:
    aiming = {f"GIT_{name}" for name in _AIMING}
    return {name: value for name, value in os.environ.items() if name not in aiming}


class Git:
    def __init__(self, path: Path, branch: str, start: str) -> None:
        self._path, self._ref, self._start = path, f"refs/heads/{branch}", start
        self._merged: dict[str, str] = {}  # commits by their task's key, as far as `_read_to`
        self._squashed: set[str] = set()  # commits whose work is on the branch in another form
        self._read_to, self._reading = "", threading.Lock()

    @cached_property
    def common(self) -> Path:
        """The folder that all the worktrees share, usually `.git`."""
        return (self._path / self._spawn(["rev-parse", "--git-common-dir"]).strip("\n")).resolve()

    def run(self, *words: str, text: str = "", allow: Sequence[int] = ()) -> str:
        """What git printed. A status in `allow` is no failure."""
        with self._locked() as lock:
            return self._spawn(words, text, allow, lock).removesuffix("\n")

    def commit_named(self, name: str) -> str:
        words = ("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")
        return self.run(*words, allow=[1])

    def tip(self) -> str:
        """The latest accepted commit. The branch is made when it is first needed."""
        if tip := self.commit_named(self._ref):
            return tip
        if not (start := self.commit_named(self._start)):
            raise GitFailed(f"{self._start} is no commit, so the team's branch has no start")
        self.move("", start)
        return self.commit_named(self._ref)

    def move(self, old: str, new: str) -> None:
        """Move the branch, unless it is no longer at `old`."""
        try:
            self.run("update-ref", "--no-deref", "-m", "hivespace", self._ref, new, old)
        except GitFailed:
            if self.commit_named(self._ref) == old:
                raise

    def merged(self, key: str) -> str:
        """The task's commit on the branch. The history is read once, and then what is new."""
        with self._reading:
            tip, since = self.tip(), self._read_to
            if tip != since:
                if since and self.run("merge-base", since, tip, allow=[1, 128]) != since:
                    self._merged, since = {}, ""  # somebody has rewritten the branch
                    self._squashed = set()
                span = f"{since}..{tip}" if since else tip
                log = self.run(
                    "log", "-z", "--format=%H%n%B", "-F", f"--grep={TRAILER}", span, "--"
                )
                for found in log.split("\0"):
                    lines = found.rstrip().split("\n")
                    if lines[-1].startswith(TRAILER):  # a task's own text is never the last line
                        self._merged[lines[-1].removeprefix(TRAILER)] = lines[0]
                self._read_to = tip
            return self._merged.get(key, "")

    def missing(self, commits: Mapping[str, str]) -> list[str]:
        """Of tasks' commits by key, oldest first, the keys whose work is not found on the branch.

        A squash is known by a trailer that it quotes, or by the versions of the files that it has.
        """
        self.merged("")  # to read what is new
        missing: list[str] = []
        found: set[str] = set()  # a squash has only the last task's version of a file
        for key, commit in reversed([*commits.items()]):
            if key in self._merged or commit in self._squashed:
                continue
            if self.run(
                "log", "-1", "--format=%H", "-F", f"--grep={TRAILER}{key}", self._ref, "--"
            ):
                self._squashed.add(commit)
            elif not self.commit_named(commit):
                missing.append(key)
            else:
                own, gained = (self._versions(f"{commit}^..{end}") for end in (commit, self._ref))
                found |= {name for name, _ in own & gained}
                if all(name in found for name, _ in own):
                    self._squashed.add(commit)
                else:
                    missing.append(key)
        return missing[::-1]

    def _versions(self, span: str) -> set[tuple[str, str]]:
        """Each path that these commits change, with each blob that they give it."""
        log = self.run("log", "--format=", "--raw", "--no-abbrev", "--no-renames", "-m", span, "--")
        rows = (row.partition("\t") for row in log.split("\n") if row.startswith(":"))
        return {(name, fields.split()[3]) for fields, _, name in rows}

    def checkouts(self) -> dict[str, bool]:
        """Each worktree's folder, and whether it has the team's branch checked out."""
        blocks = [b.split("\n") for b in self.run("worktree", "list", "--porcelain").split("\n\n")]
        return {b[0].removeprefix("worktree "): f"branch {self._ref}" in b for b in blocks if b[0]}

    def commit(self, tree: str, parent: str, message: str) -> str:
        known = self.run("config", "user.email", allow=[1])
        who = () if known else ("-c", "user.name=hivespace", "-c", "user.email=hivespace@localhost")
        return self.run(*who, "commit-tree", tree, "-p", parent, text=message)

    def differing(self, old: str, new: str, *options: str) -> list[str]:
        return _names(self.run("diff-tree", "-r", "-z", "--name-only", *options, old, new))

    def still_marked(self, old: str, new: str) -> list[str]:
        return self.differing(old, new, f"-G{_MARKER}")

    def add_worktree(self, folder: Path, commit: str) -> "Worktree":
        _delete(folder)
        self.run("worktree", "add", "-q", "-f", "-f", "--detach", str(folder), commit)
        return Worktree(self, folder)

    def remove(self, folder: Path, keep_folder: bool = False) -> None:
        """Remove the worktrees at or in a folder. `prune` would take the user's stale ones too."""
        ours = [Path(one) for one in self.checkouts() if Path(one).is_relative_to(folder)]
        for worktree in ours:
            _delete(worktree)  # first, since git refuses one whose `.git` an agent has damaged
            self.run("worktree", "remove", "-f", "-f", str(worktree))
        for left in list(folder.iterdir()) if keep_folder else [folder]:
            _delete(left)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[int]:
        import fcntl

        with open(self.common / "hivespace.flock", "a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            try:
                yield file.fileno()
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)

    def _spawn(
        self, words: Sequence[str], text: str = "", allow: Sequence[int] = (), lock: int = -1
    ) -> str:
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        try:
            done = subprocess.run(
                ["git", "-C", str(self._path), *settings, *words],
                input=text.encode(errors="replace"),
                capture_output=True,
                env=environment() | {"GIT_TERMINAL_PROMPT": "0"},
                pass_fds=[lock] if lock >= 0 else [],
                start_new_session=True,
                timeout=_TIMEOUT,
            )
        except FileNotFoundError:
            raise GitFailed("there is no program 'git' that can be run") from None
        except subprocess.TimeoutExpired:
            raise GitFailed(f"git was stopped after {_TIMEOUT} s") from None
        if done.returncode and done.returncode not in allow:
            raise GitFailed(f"git: {done.stderr.decode(errors='replace').strip()[-1_000:]}")
        return done.stdout.decode(errors="replace")


class Worktree:
    """It remembers its own git folder, so it is not misled if an agent removes `.git`."""

    def __init__(self, git: Git, folder: Path) -> None:
        self.folder, self._git = folder, git
        self._own = folder / (folder / ".git").read_text().removeprefix("gitdir: ").rstrip("\n")

    def apply(self, commit: str) -> list[str]:
        """Make a commit's changes here, uncommitted, and give the files that conflict."""
        self._run("cherry-pick", "--no-commit", commit, allow=[1])
        unmerged = _names(self._run("ls-files", "-z", "--unmerged"))
        return list(dict.fromkeys(one.partition("\t")[2] for one in unmerged))

    def tree(self) -> str:
        """All that is here and not ignored, whether or not it was staged or committed."""
        self._run("add", "--all")
        return self._run("write-tree")

    def links(self) -> dict[str, str]:
        """By folder, the commits of other repositories that are staged."""
        rows = (row.partition("\t") for row in _names(self._run("ls-files", "-z", "--stage")))
        return {name: fields.split()[1] for fields, _, name in rows if fields.startswith(_LINK)}

    def edits_inside(self) -> set[tuple[str, str]]:
        """Each submodule with each of its files that is not committed there."""
        edits = set()
        for name in self.links():
            if (folder := self.folder / name).joinpath(".git").exists():
                status = ("status", "--porcelain", "-z", "-unormal", "--ignore-submodules=none")
                files = _names(self._git.run("-C", str(folder), *status))
            else:
                files = os.listdir(folder) if folder.is_dir() else []
            edits |= {(name, file) for file in files}
        return edits

    def gather(self, links: Mapping[str, str]) -> tuple[str, list[str]]:
        """The tree of what an agent left, which was handed the submodules `links`.

        A repository that is no submodule becomes plain files. A submodule at a commit that would
        go with the worktree is put back, and is listed.
        """
        (self._own / "index.lock").unlink(missing_ok=True)  # from an agent that was stopped
        paths = ("config", "-z", "-f", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
        declared = {row.partition("\n")[2] for row in _names(self._run(*paths, allow=[1]))}
        while nested := self._repositories() - declared - links.keys():
            for name in nested:
                self._run("update-index", "--force-remove", "--", name)
                if (folder := self.folder / name).is_dir() and not folder.is_symlink():
                    _delete(folder / ".git")
        self._run("add", "--all")
        moved = {name: at for name, at in self.links().items() if at != links.get(name)}
        unknown = [name for name, at in moved.items() if not self._was_fetched(name, at)]
        for name in unknown:
            back = (
                ("--cacheinfo", _LINK, links[name]) if name in links else ("--force-remove", "--")
            )
            self._run("update-index", *back, name)
        return self._run("write-tree"), unknown

    def _repositories(self) -> set[str]:
        others = _names(self._run("ls-files", "-z", "--others", "--exclude-standard"))
        folders = {name[:-1] for name in others if name.endswith("/")}
        return {name for name in folders if (self.folder / name / ".git").exists()} | {
            *self.links()
        }

    def _was_fetched(self, name: str, commit: str) -> bool:
        """Whether the submodule has it from a remote: on a branch, under a tag, or by itself."""
        if not (folder := self.folder / name).joinpath(".git").exists():
            return False
        own = Path(self._git.run("-C", str(folder), "rev-parse", "--absolute-git-dir"))
        fetched = []
        for file, rest in (("FETCH_HEAD", "\t"), ("packed-refs", " refs/tags/")):
            with contextlib.suppress(FileNotFoundError):
                text = (own / file).read_text(errors="replace")
                fetched += re.findall(rf"^([0-9a-f]+){rest}", text, re.M)
        words = ("rev-list", "-1", "--stdin", commit, "--not", "--remotes", "--")
        return not self._git.run(
            "-C", str(folder), *words, text="".join(f"^{one}\n" for one in fetched)
        )

    def rest_on(self, commit: str) -> None:
        """Detach at a commit, which shows it to a visitor and keeps it from `git gc`."""
        self._run("update-ref", "--no-deref", "HEAD", commit)

    def _run(self, *words: str, allow: Sequence[int] = ()) -> str:
        place = ("-C", str(self.folder), f"--git-dir={self._own}", f"--work-tree={self.folder}")
        return self._git.run(*place, *words, allow=allow)


def _names(listed: str) -> list[str]:
    return [name for name in listed.split("\0") if name]


def _delete(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():  # some tools, such as Go's, leave folders that cannot be written
        path.chmod(stat.S_IRWXU)
        for parent, folders, _ in os.walk(path):
            for inner in (Path(parent, name) for name in folders):
                if not inner.is_symlink():
                    inner.chmod(stat.S_IRWXU)
        shutil.rmtree(path)
