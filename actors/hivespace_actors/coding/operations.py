"""All that a coding team does outside the board, as operations for `turn.work`.

Each may run again after a crash, so each makes the worktree that it needs afresh. Between them,
a change is only a commit. A task's worktrees are in a folder named for its key.
"""

import contextlib
import os
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar, TypeVarTuple

import attrs

from hivespace_actors.chat import ModelCall, ModelUnavailable
from hivespace_actors.chat.keys import without_keys
from hivespace_actors.delm.display import line

from .agent import Agent, Run, account_of, run_agent, run_in
from .git import TRAILER, Git, GitFailed, Worktree
from .values import Baseline, Brief, Change, Checked, Combined
from .wording import paths

T = TypeVar("T")
Args = TypeVarTuple("Args")
_MOST_FILES, _LONGEST_DIFF, _LONGEST_LISTING = 200, 100_000, 20_000
_POLL = 0.2


class Operations:
    """What the handlers may do to a `Repository`, which has checked these settings."""

    def __init__(
        self,
        git: Git,
        check: Sequence[str],
        setup: Sequence[str] | None,
        timeout: float,
        env: Mapping[str, str],
        root: Callable[[], Path],
    ) -> None:
        self._git, self._root = git, root
        self._check, self._setup, self._timeout, self._env = check, setup, timeout, env
        # Never journaled: what passed in an earlier run may have passed another check.
        self._passed: set[str] = set()

    async def merged(self, key: str) -> str:
        """The task's commit, if it is on the branch."""
        return await _in_thread(self._git.merged, key)

    async def missing(self, commits: Mapping[str, str]) -> list[str]:
        """Of merged tasks' commits by key, the keys whose work is not found on the branch."""
        return await _in_thread(self._git.missing, commits)

    async def has(self, commit: str) -> bool:
        """Only its worktree keeps an unmerged change from `git gc`."""
        return bool(commit and await _in_thread(self._git.commit_named, commit))

    async def attempt(self, agent: Agent, brief: Brief) -> Change:
        """Run the agent in a new worktree of the branch's tip, which replaces the last try's."""
        async with self._folder(brief.key) as folder:
            await _in_thread(self._git.remove, folder, True)
            base = await _in_thread(self._git.tip)
            place = folder / f"try-{brief.number}"
            worktree = await _in_thread(self._git.add_worktree, place, base)
            try:
                return await self._attempt(agent, brief, worktree, base)
            except BaseException:
                await _in_thread(self._git.remove, folder, True)
                raise

    async def check(self, key: str, commit: str) -> Checked:
        """Run the check on a clean checkout, which has nothing that git ignores."""
        async with self._worktree(key, "check", commit) as worktree:
            self._passed.discard(commit)
            if error := (await self._run(self._setup, worktree)).error:
                return Checked(False, f"the setup failed: {error}", cannot_run=True)
            if not (run := await self._run(self._check, worktree)).error:
                self._passed.add(commit)
            return Checked(not run.error, run.error, run.missing)

    async def baseline(self, key: str, commit: str) -> Baseline:
        """Check the branch as it was without this change."""
        parent = await _in_thread(self._git.commit_named, f"{commit}^")
        return Baseline(parent, await self._checked(key, parent))

    async def combine(self, key: str, commit: str) -> Combined:
        """The change as a commit on the branch's tip. That is itself, if the tip has not moved."""
        git = self._git
        tip = await _in_thread(git.tip)
        if await _in_thread(git.commit_named, f"{commit}^") == tip:
            return Combined(tip, commit)
        async with self._worktree(key, "merge", tip) as worktree:
            if conflicts := await _in_thread(worktree.apply, commit):
                return Combined(tip, conflicts=tuple(conflicts[:_MOST_FILES]))
            message = await _in_thread(git.run, "log", "-1", "--format=%B", commit, "--")
            tree = await _in_thread(worktree.tree)
            return Combined(tip, await _in_thread(git.commit, tree, tip, message))

    async def advance(self, key: str, tip: str, commit: str) -> Checked | str:
        """Move the branch to `commit` if it is at `tip`, and the check of this run passes there.

        What stops it is the check's verdict, or a folder that has the branch checked out.
        """
        if not (checked := await self._checked(key, commit)).passed:
            return checked
        for folder, has_branch in (await _in_thread(self._git.checkouts)).items():
            if has_branch:
                return folder
        await _in_thread(self._git.move, tip, commit)
        return ""

    async def discard(self, key: str) -> None:
        """Remove the task's worktrees."""
        async with self._folder(key) as folder:
            await _in_thread(self._git.remove, folder, True)

    async def diff(self, commit: str) -> str:
        words = ("diff-tree", "-r", "-M", "--stat", "-p", f"{commit}^", commit)
        return _cut(without_keys(await _in_thread(self._git.run, *words)), _LONGEST_DIFF)

    async def files(self) -> str:
        words = ("ls-tree", "-r", "--full-tree", "--name-only", await _in_thread(self._git.tip))
        return _cut(await _in_thread(self._git.run, *words), _LONGEST_LISTING)

    async def consult(self, agent: Agent, key: str, commit: str, prompt: str) -> ModelCall:
        """A program's answer, from a worktree of `commit` or the tip. Its edits are dropped."""
        commit = commit or await _in_thread(self._git.tip)
        async with self._worktree(key, "reading", commit) as worktree:
            run = await run_agent(agent, worktree.folder, prompt)
        if run.error:
            raise ModelUnavailable(run.error)
        account, name = account_of(agent, run.output), Path(agent.command[0]).name
        return ModelCall(
            "command", name, account.text, output_tokens=account.tokens, cost=account.cost
        )

    async def _attempt(self, agent: Agent, brief: Brief, worktree: Worktree, base: str) -> Change:
        git, previous = self._git, brief.previous if await self.has(brief.previous) else ""
        prompt = f"{brief.prompt}\n\nThe check is: {' '.join(self._check)}\n"
        marked: list[str] = []
        unmarked: list[str] = []
        if previous:
            marked, unmarked, said = await _in_thread(self._carry_over, brief, worktree, base)
            prompt += said
        links = await _in_thread(worktree.links)
        # The last try may have broken the setup, and then this one has to mend it.
        if (error := (await self._run(self._setup, worktree)).error) and not previous:
            return Change(error=f"the setup failed: {error}", untouched=True)
        before, inside = await _in_thread(worktree.tree), await _in_thread(worktree.edits_inside)
        began = time.monotonic()
        told = {"TASK": brief.subject, "DETAIL": brief.detail, "AGENT": brief.agent}
        run = await run_agent(agent, worktree.folder, prompt, told | {"TRY": str(brief.number)})
        account = account_of(agent, run.output)
        change = Change(
            worktree=str(worktree.folder),
            error=run.error,
            seconds=round(time.monotonic() - began, 3),
            cost=account.cost,
            tokens=account.tokens,
            **account.remarks(prompt),
        )
        try:
            tree, moved = await _in_thread(worktree.gather, links)
            edited = [name for name, _ in await _in_thread(worktree.edits_inside) - inside]
        except GitFailed as failure:
            error = f"its worktree cannot be committed: {failure}"
            return attrs.evolve(change, commit=previous, conflicts=brief.conflicts, error=error)
        submodules = tuple(sorted({*moved, *edited})[:_MOST_FILES])
        untouched = tree == before and not submodules
        change = attrs.evolve(change, submodules=submodules, untouched=untouched)
        if untouched and unmarked:  # only the earlier commit still has the agent's side of these
            commit, conflicts = previous, sorted(marked + unmarked)
            files = await _in_thread(git.differing, f"{previous}^", previous)
        else:
            files = await _in_thread(git.differing, base, tree)
            if not files or (untouched and not previous):  # what the setup leaves is no work
                await _in_thread(worktree.rest_on, base)
                return change
            commit = await _in_thread(git.commit, tree, base, _message(brief, change.note))
            unresolved = await _in_thread(git.still_marked, base, tree) if marked else []
            conflicts = [name for name in unresolved if name in marked]
        await _in_thread(worktree.rest_on, commit)
        return attrs.evolve(
            change,
            commit=commit,
            files=tuple(files[:_MOST_FILES]),
            more_files=max(len(files) - _MOST_FILES, 0),
            conflicts=tuple(conflicts),
        )

    def _carry_over(
        self, brief: Brief, worktree: Worktree, base: str
    ) -> tuple[list[str], list[str], str]:
        """Apply the last try. Returns the conflicts with markers and without, and what to say."""
        git, conflicts = self._git, worktree.apply(brief.previous)
        tree = worktree.tree()  # staged, so that git shows no merge in progress
        marked = sorted({*conflicts, *brief.conflicts}.intersection(git.still_marked(base, tree)))
        unmarked = [name for name in conflicts if name not in marked]
        said = "\nYour earlier changes are in the worktree, on top of the latest accepted work.\n"
        if marked:
            said += f"\nResolve the conflicts, and remove their markers, in: {paths(marked)}\n"
        if unmarked:
            said += (
                "\nBut these files conflict and have no markers. Make each as it should be; a try "
                f"that changes nothing goes back. `git show {brief.previous:.12}` has yours.\n"
            )
            changed, added = git.differing(base, tree), git.differing(base, tree, "--diff-filter=A")
            for name in unmarked[:_MOST_FILES]:
                if name in added:
                    fate = "merged work has deleted or moved it, and the worktree has it again"
                elif name in changed:
                    fate = "git could not combine your change with the merged one"
                else:
                    fate = "the worktree has the merged version, without your change"
                said += f"- {line(name, 200)}: {fate}\n"
        return marked, unmarked, said

    async def _checked(self, key: str, commit: str) -> Checked:
        return Checked(True) if commit in self._passed else await self.check(key, commit)

    async def _run(self, words: Sequence[str] | None, worktree: Worktree) -> Run:
        if not words:
            return Run("", "")
        return await run_in(worktree.folder, words, self._timeout, self._env, None)

    @contextlib.asynccontextmanager
    async def _worktree(self, key: str, name: str, commit: str) -> AsyncIterator[Worktree]:
        async with self._folder(key) as folder:
            place = folder / name / "worktree"
            try:
                yield await _in_thread(self._git.add_worktree, place, commit)
            finally:
                await _in_thread(self._git.remove, place.parent)

    @contextlib.asynccontextmanager
    async def _folder(self, key: str) -> AsyncIterator[Path]:
        """The task's folder, locked against another hive that has the same task and branch."""
        import anyio

        folder = await _in_thread(lambda: self._root() / key)
        while (lock := _lock(folder)) is None:
            await anyio.sleep(_POLL)
        try:
            yield folder
        finally:
            with contextlib.suppress(OSError):
                folder.rmdir()  # if it is empty
            os.close(lock)


def _lock(folder: Path) -> int | None:
    import fcntl

    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(BlockingIOError, FileNotFoundError), contextlib.ExitStack() as undo:
        lock = os.open(folder, os.O_RDONLY)
        undo.callback(os.close, lock)
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(lock), folder.stat()):  # its last holder may have removed it
            undo.pop_all()
            return lock
    return None


async def _in_thread(function: Callable[[*Args], T], *args: *Args) -> T:
    """It runs to its end even if the work is cancelled, so it can also clean up after that."""
    import anyio

    with anyio.CancelScope(shield=True):
        return await anyio.to_thread.run_sync(function, *args)
    raise AssertionError("nothing cancels that scope")


def _message(brief: Brief, note: str) -> str:
    title, whole = line(brief.subject, 72), line(brief.subject, 2_000)
    trailers = f"Hivespace-Agent: {line(brief.agent)}\n{TRAILER}{brief.key}\n"
    return "\n\n".join(filter(None, [title, whole if whole != title else "", note, trailers]))


def _cut(text: str, longest: int) -> str:
    left_out = f"\n[{len(text) - longest:,} more characters are left out]"
    return text if len(text) <= longest else text[:longest] + left_out
