"""What `hivespace init --template coding` writes, fitted to the folder and to what is installed."""

import json
import re
import shutil
from pathlib import Path

# By the program that each runs. The first that is installed is left uncommented.
_AGENTS = {
    "claude": [
        'command = ["claude", "-p", "--output-format", "json", "--permission-mode", "acceptEdits"]'
    ],
    "codex": ['command = ["codex", "exec", "--json", "--sandbox", "workspace-write", "-"]'],
    "gemini": ['command = ["gemini", "--approval-mode", "auto_edit", "-p", "{prompt}"]'],
    "opencode": ['command = ["opencode", "run", "{prompt}"]'],
    "aider": [
        'command = ["aider", "--yes-always", "--no-auto-commits", "--no-pretty",',
        '           "--message-file", "{prompt_file}"]',
        r"cost_regex = '\$([0-9.]+) session'",
    ],
    "mini": ['command = ["mini", "--yolo", "--exit-immediately", "--task", "{prompt}"]'],
}
# A file that marks a kind of project, its check, and its setup.
_PROJECTS: list[tuple[str, list[str], list[str] | None]] = [
    ("uv.lock", ["uv", "run", "pytest", "-q"], None),
    ("Cargo.toml", ["cargo", "test"], None),
    ("go.mod", ["go", "test", "./..."], None),
    ("package-lock.json", ["npm", "test"], ["npm", "ci"]),
    ("package.json", ["npm", "test"], ["npm", "install", "--no-package-lock"]),
    ("pyproject.toml", ["python3", "-m", "pytest", "-q"], None),
    ("setup.py", ["python3", "-m", "pytest", "-q"], None),
    ("Makefile", ["make", "test"], None),
]
_PYTHON_FILES = (
    *("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "uv.lock", "requirements*.txt"),
    *("pytest.ini", "conftest.py", "test*/conftest.py"),
)
_TASK_FILES = ("TASKS.md", ".beads/issues.jsonl", ".taskmaster/tasks/tasks.json")

_TEAM = """\
# Coding agents on this git repository. Each try has a worktree of its own, and only work that
# passes the check is merged, into the team's own branch. Your checkout is never touched.

[coding]
tasks = {tasks}  # a checklist, or a beads, Task Master, CSV or JSON file
{check}
{setup}  # first, in each new worktree
branch = "hivespace/team"  # it starts from your HEAD
retries = 2  # further tries after a rejection
backoff = [30, 600]  # seconds before another attempt, when an agent cannot even begin
# approve = true  # ask a person before each merge

# Any program that edits the current folder is an agent. The prompt is on its standard input.
# It runs with your rights: a worktree is no sandbox.
[coding.agents.coder]
copies = 2
timeout = 1800  # seconds for one try
{agents}

# A second opinion on each change that passes the check: a command, or a model.
# [coding.reviewer]
# command = ["claude", "-p"]

# Turns a goal into tasks: hivespace run team.toml --desk plan --input "GOAL"
# [coding.planner]
# command = ["claude", "-p"]
"""
CHECKLIST = """\
# Tasks

<!-- Write one box for each task, below this comment. Indented lines are its detail.

- [ ] Add a --json flag
  Print the same fields as the table does.
- [ ] Describe the flag in the README
  after: Add a --json flag
-->
"""


def coding_template(folder: Path) -> tuple[str, Path, str]:
    """The file's text, its file of tasks, and what the user has still to see to."""
    tasks = next((name for name in _TASK_FILES if (folder / name).exists()), _TASK_FILES[0])
    known = (commands for mark, *commands in _PROJECTS if (folder / mark).exists())
    check, setup = next(known, (None, None))
    if check and "pytest" in check and (unittest := _unittest(folder)):
        check = [*(["uv", "run", "python"] if check[0] == "uv" else ["python3"]), *unittest]
    program = next(filter(shutil.which, _AGENTS), None)
    text = _TEAM.format(
        tasks=json.dumps(tasks),
        check=_setting("check", check, ["make", "test"]) + "  # exits with 0 if all is well",
        setup=_setting("setup", setup, ["npm", "ci"]),
        agents="\n".join(
            line if name == program else f"# {line}"
            for name, lines in _AGENTS.items()
            for line in lines
        ),
    )
    advice = [
        f"Its agent is {program}." if program else "Choose its agent's command.",
        f"Its check is `{' '.join(check)}`." if check else "Set its check.",
    ]
    return text, folder / tasks, " ".join(advice)


def _unittest(folder: Path) -> list[str] | None:
    """Python's arguments, if nothing names pytest and unittest would find every test."""
    start = next((name for name in ("tests", "test") if (folder / name).is_dir()), None)
    tests = [*folder.glob("test*.py"), *((folder / start).rglob("test*.py") if start else ())]
    settings = [path for pattern in _PYTHON_FILES for path in folder.glob(pattern)]
    if any(path.name in ("pytest.ini", "conftest.py") for path in settings):
        return None
    try:
        texts = {path: path.read_bytes() for path in [*settings, *tests]}
    except OSError:
        return None
    if any(re.search(rb"pytest|^(async )?def test", text, re.M) for text in texts.values()):
        return None
    if not any(b"TestCase" in texts[path] for path in tests):
        return None
    if start and tests[-1].parent != folder and not (folder / start / "__init__.py").exists():
        return ["-m", "unittest", "discover", "-s", start]
    return ["-m", "unittest", "discover"]


def _setting(name: str, words: list[str] | None, example: list[str]) -> str:
    return f"{'' if words else '# '}{name} = {json.dumps(words or example)}"
