"""The coding team under other schedules and faults, with git replaced through `deps`.

    python -m tests.actors.coding.exploration [RUNS]

Of five tasks, two conflict, two pass alone and fail together, and one never passes.
"""

import sys

from hivespace import Approval
from hivespace.testing import Faults, explore
from hivespace_actors.coding import Agent, Change, Coding, Merged, Rejected
from hivespace_actors.coding.values import Baseline, Checked, Combined, key_of
from hivespace_actors.delm import Task

TASKS = [Task("left"), Task("right"), Task("rename"), Task("never"), Task("use", after="left")]
FAULTS = Faults(work_fails=0.03, work_hangs=0.03, lease_lost=0.03, crash=0.03, most=4)


class Model:
    """A repository in memory. A commit is its parent, its task, and a set of features."""

    def reset(self, board):
        self.commits, self.branch = {"0": (None, None, frozenset())}, ["0"]
        self.passed, self.origins, self.unsure = set(), {}, {"left"}
        for task in TASKS:
            board.post(task)

    def features(self, commit):
        return self.commits[commit][2]

    def is_sound(self, commit):
        return "never" not in (had := self.features(commit)) and not {"rename", "old use"} <= had

    def new(self, task, added):
        name, tip = str(len(self.commits)), self.branch[-1]
        self.commits[name] = (tip, task, self.features(tip) | added)
        return name

    async def merged(self, key):
        return next((c for c in self.branch[1:] if key_of(self.commits[c][1]) == key), "")

    async def missing(self, commits):
        return [key for key, commit in commits.items() if commit not in self.branch]

    async def has(self, commit):
        return commit in self.commits

    async def attempt(self, agent, brief):
        there, task = self.features(self.branch[-1]), brief.subject
        assert task != "use" or "left" in there, "a dependant began too soon"
        commit = self.new(task, {"old use" if task == "use" and "rename" not in there else task})
        if task == "rename" and "old use" in there:
            self.commits[commit] = (self.branch[-1], task, there - {"old use"} | {"rename", "use"})
        self.origins[commit] = commit
        return Change(commit=commit, files=(task,))

    async def check(self, key, commit):
        self.passed |= {commit} if self.is_sound(commit) else set()
        return Checked(commit in self.passed)

    async def baseline(self, key, commit):
        return Baseline(self.commits[commit][0], Checked(True))

    async def combine(self, key, commit):
        (parent, task, features), tip = self.commits[commit], self.branch[-1]
        if parent == tip:
            return Combined(tip, commit)
        added, theirs = (had - self.features(parent) for had in (features, self.features(tip)))
        if {"left", "right"} <= added | theirs and task in ("left", "right"):
            return Combined(tip, conflicts=("shared",))
        combined = self.new(task, added)
        if task == "rename" and "old use" in self.features(parent):
            self.commits[combined] = (tip, task, self.features(combined) - {"old use"})
        self.origins[combined] = commit
        return Combined(tip, combined)

    async def advance(self, key, tip, commit):
        if self.branch[-1] == tip:
            self.branch.append(commit)
        if (task := self.commits[commit][1]) in self.unsure:
            self.unsure.remove(task)
            raise ConnectionError("it took effect, but its caller cannot know")
        return ""

    async def discard(self, key):
        pass


def explored(runs, approve=False, **options):
    model, faults_seen = Model(), set()

    def nothing_unverified_is_merged(view):
        merged = model.branch[1:]
        assert all(commit in model.passed and model.is_sound(commit) for commit in merged)
        assert [model.commits[commit][0] for commit in merged] == model.branch[:-1]
        assert len({model.commits[commit][1] for commit in merged}) == len(merged)
        if approve:
            asked = [view.entry(e.parent).value.action for e in view.observe(Approval) if e.value]
            assert {model.origins[commit] for commit in merged} <= {one.commit for one in asked}

    def the_board_and_the_branch_agree(view):
        faults_seen.update(entry.value.cause for entry in view.observe(Rejected))
        assert sorted(e.value.commit for e in view.observe(Merged)) == sorted(model.branch[1:])
        assert approve or len(model.branch) == 5  # a person may refuse anything

    agents = {"coder": Agent(["unused"], copies=3)}
    team = Coding(agents, approve=approve, lease=1_000, max_attempts=100).team()
    found = explore(
        team,
        deps=model,
        setup=model.reset,
        cache=False,
        invariant=nothing_unverified_is_merged,
        final=the_board_and_the_branch_agree,
        faults=FAULTS,
        tolerate=[ConnectionError],
        runs=runs,
        **options,
    )
    return found, faults_seen


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 300
    for options in ({"strategy": "pct"}, {"strategy": "random"}, {"approve": True}):
        found, faults = explored(runs, **options)
        print(options, found, sorted(faults))
        assert found.ok
