"""Running a program in a worktree, and reading what it printed."""

import contextlib
import json
import math
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from hivespace import BadInput
from hivespace_actors import process
from hivespace_actors.chat.keys import without_keys
from hivespace_actors.chat.model import at_least, seconds
from hivespace_actors.command import Command
from hivespace_actors.delm.display import line

from .git import environment

MAX_ARGUMENT = 30_000  # characters: at four bytes each, under Linux's limit for one word
_KEPT, _SHOWN = 4_000_000, 6_000
_MOST_DEAD_ENDS = 5
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_REMARK = re.compile(r"^[ \t>*`-]{0,8}(NOTE|DEAD END|MEMO)[*`]{0,2}:[*`]{0,2}(.*)$", re.MULTILINE)
# How Python, uv and make say that the program which they were to run is missing.
_MISSING = re.compile(
    r"^(\S*python[\d.]*: No module named |error: Failed to spawn: |make\S*: .* Error 12[67]$)",
    re.MULTILINE,
)
_TOKENS = ("input", "output", "cache_read_input", "cache_creation_input")


def _names(given: Collection[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


@attrs.frozen(kw_only=True)
class Agent:
    """A coding agent: any program that edits the folder in which it is started.

    A reviewer or a planner can be an `Agent` too. It then takes only `command`, `instructions`,
    `timeout`, `env` and `cost_regex`.

    Args:
        command: The program and its arguments, as a list of words. No shell reads it. The word
            `{prompt}` becomes the prompt, and `{prompt_file}` becomes the path of a file that
            holds the prompt. With neither, the prompt is sent to standard input.
        copies: How many tasks it works on at once. A task that waits for a person keeps its copy.
        instructions: Text to add to each prompt.
        timeout: The seconds that one try may take.
        env: Environment variables to add.
        cost_regex: A regular expression that finds the cost in the program's output. It has one
            group, around the number of US dollars, and its last match counts.
        skills: The agent takes the tasks that ask for one of these skills, as well as the tasks
            that ask for none.
        lease, max_attempts, backoff: The same as [an actor's options](teams.md#actoroptions).
            The defaults are those of the `Coding` team.
        rate: A count and a number of seconds. The agent takes up at most so many tasks in any
            such period.

    Raises:
        BadInput: if `command` is not a list of words, `{prompt}` is only part of a word,
            `cost_regex` is not a regular expression with one group, or a number is out of range.
    """

    command: Sequence[str] = attrs.field(kw_only=False)
    copies: int = attrs.field(default=1, validator=at_least(1))
    instructions: str = ""
    timeout: float = attrs.field(default=1_800, validator=seconds)
    env: Mapping[str, str] = attrs.field(factory=dict, repr=False)
    cost_regex: str | None = None
    skills: Collection[str] = attrs.field(default=(), converter=_names)
    lease: float | None = None
    max_attempts: int | None = None
    backoff: tuple[float, float] | None = None
    rate: tuple[int, float] | None = None

    def __attrs_post_init__(self) -> None:
        Command(self.command, env=self.env)  # for its checks
        if any("{prompt}" in word and word != "{prompt}" for word in self.command):
            raise BadInput("{prompt} must be a word of its own, so that a task's text stays text")
        try:
            if self.cost_regex is not None and re.compile(self.cost_regex).groups != 1:
                raise BadInput(
                    r"cost_regex needs one group, around the number: 'Cost: \$([0-9.]+)'"
                )
        except re.error as error:
            raise BadInput(f"cost_regex is not a regular expression: {error}") from None

    def _check(self) -> None:
        if shutil.which(self.command[0], path=self.env.get("PATH")) is None:
            raise BadInput(f"there is no program {self.command[0]!r} that can be run")


@attrs.frozen
class Run:
    """What a program printed, and in words how it failed, if it did."""

    output: str
    error: str
    missing: bool = False  # it, or the program that it was to run, could not be started


async def run_in(
    folder: Path, words: Sequence[str], timeout: float, env: Mapping[str, str], text: str | None
) -> Run:
    """With `text` to read, a program's errors are kept apart from its answer."""
    import anyio

    output = process.Output(_KEPT)
    errors = None if text is None else process.Output(_KEPT)
    whole = {**environment(), "PWD": str(folder), **env}
    name, status = Path(words[0]).name, None
    try:
        with anyio.move_on_after(timeout):
            status = await process.run(
                words, text or "", output, errors, cwd=str(folder), env=whole
            )
    except OSError as error:
        return Run("", f"{name} cannot be started: {error}", missing=True)
    said, complaint = (_decoded(kept, whole) if kept else "" for kept in (output, errors))
    if status == 0:
        return Run(said, "")
    how = f"was stopped after {timeout:g} s" if status is None else f"exited with status {status}"
    shown = _ends_of(f"{said}\n{complaint}".strip())
    missing = status in (126, 127) or bool(_MISSING.search(shown))
    return Run(said, f"{name} {how}" + (f":\n{shown}" if shown else ""), missing)


async def run_agent(
    agent: Agent, folder: Path, prompt: str, variables: Mapping[str, str] = {}
) -> Run:
    """The prompt and the output are left beside the worktree, for whoever looks into a failure."""
    file = folder.with_name(f"{folder.name}.prompt.md")
    file.write_text(prompt, encoding="utf-8", errors="replace")
    short = prompt if len(prompt) <= MAX_ARGUMENT else f"Read the file {file}, and do as it says."
    words = [
        _passable(short) if word == "{prompt}" else word.replace("{prompt_file}", str(file))
        for word in agent.command
    ]
    told = {**variables, "PROMPT_FILE": str(file)}
    env = {f"HIVESPACE_{name}": _passable(value) for name, value in told.items()}
    text = prompt if words == list(agent.command) else ""
    run = await run_in(folder, words, agent.timeout, {**agent.env, **env}, text)
    with contextlib.suppress(OSError):
        log = folder.with_name(f"{folder.name}.output.txt")
        log.write_text(f"{run.output}\n{run.error}", encoding="utf-8")
    return run


@attrs.define
class Account:
    """What a program said of itself."""

    text: str
    cost: float | None = None
    tokens: int = 0

    def remarks(self, prompt: str) -> dict[str, Any]:
        """The fields of a `Change`. Many agents echo their prompt, and that is no remark."""
        found: dict[str, dict[str, None]] = {"NOTE": {}, "DEAD END": {}, "MEMO": {}}
        echoed = {one[0].strip() for one in _REMARK.finditer(prompt)}
        for one in _REMARK.finditer(self.text):
            if one[0].strip() not in echoed and (said := line(one[2], 500)):
                found[one[1]][said] = None
        return {
            "note": line(" ".join(found["NOTE"]), 500),
            "dead_ends": tuple(found["DEAD END"])[-_MOST_DEAD_ENDS:],
            "memo": line(" ".join(found["MEMO"]), 2_000),
        }


def account_of(agent: Agent, output: str) -> Account:
    """Plain text, or the JSON lines of `claude --output-format json` and `codex exec --json`."""
    account = Account(output)
    for text in output.split("\n"):
        try:
            event = json.loads(text) if text.startswith("{") else None
        except (ValueError, RecursionError):
            continue
        match event:
            case {"type": "result", "result": str(said)}:
                account.text = said
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(said)}}:
                account.text = said
        match event:
            case {"type": "result" | "turn.completed", "usage": dict(usage)}:
                counts = (_amount(usage.get(f"{name}_tokens")) for name in _TOKENS)
                account.tokens += int(sum(filter(None, counts)))
        match event:
            case {"type": "result", "total_cost_usd": dollars}:
                account.cost = _amount(dollars)
    if agent.cost_regex is not None and (found := re.findall(agent.cost_regex, output)):
        account.cost = _amount(found[-1].replace(",", "").rstrip("."))
    account.text = _passable(account.text, _KEPT)
    return account


def _amount(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) and 0 <= number < 1e12 else None


def _passable(text: str, longest: int = MAX_ARGUMENT) -> str:
    return text[:longest].replace("\0", " ").encode(errors="replace").decode()


def _decoded(output: process.Output, env: Mapping[str, str]) -> str:
    return without_keys(_ESCAPE.sub("", output.data.decode("utf-8-sig", "replace")), env)


def _ends_of(text: str) -> str:
    """A compiler's first error matters most, and a test runner's last lines."""
    if len(text) <= _SHOWN:
        return text
    head, tail = text[: _SHOWN // 3], text[-2 * _SHOWN // 3 :]
    return f"{head}\n[{len(text) - _SHOWN:,} characters are left out]\n{tail}"
