"""Coding agents on one git repository, where nothing is merged unverified. See docs/coding.md.

On the floor, and so deterministic:

values      what goes on the board, and what the repository's operations give back
registrar   how a task enters the queue, or takes the place of one that failed
progress    the fold of it: how far each task has come
prompts     what an agent, a reviewer and a planner are told
coder       one task: try, check, review, ask to merge, try again
merger      one change at a time: combine, check as merged, move the branch
planner     a goal becomes tasks
adviser     a reviewer or a planner, be it a model or a program
team        `Coding`, the settings that seat all of this on a DeLM queue
display     what `hivespace run` shows, in the short forms of `wording`
template    what `hivespace init --template coding` writes

Off the floor, through `turn.deps`:

repository  `Repository`, its settings, and the checks before a run
operations  what the handlers do to it, as work
git         the git commands behind them
agent       `Agent`: running a program in a worktree, and reading what it printed
"""

from .agent import Agent
from .repository import Repository
from .team import Coding
from .values import Change, Merged, Rejected

__all__ = ["Agent", "Change", "Coding", "Merged", "Rejected", "Repository"]
