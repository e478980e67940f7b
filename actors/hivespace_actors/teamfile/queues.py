"""`[delm]` and `[coding]`: a queue of tasks on `general`, and those who work through it."""

import abc
import functools
import sys
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import attrs

from hivespace import BadInput, Team, Turn
from hivespace.cli import plain
from hivespace_actors import coding, delm
from hivespace_actors.chat import Chat
from hivespace_actors.coding import display as coding_display
from hivespace_actors.coding import values as coding_values
from hivespace_actors.delm import display as delm_display
from hivespace_actors.delm.files import tasks_in
from hivespace_actors.delm.queue import plan
from hivespace_actors.delm.team import TYPES
from hivespace_actors.document import read_text
from hivespace_actors.teamfile.parts import words
from hivespace_actors.teamfile.seating import limits_in, pair_in
from hivespace_actors.teamfile.table import Mistake, Reader, Table, at, convert, items

MakeChat = Callable[[Table], Chat]
_MAX_SOURCE = 8 * 2**20


class Queue(abc.ABC):
    """What the two tables share."""

    desks: tuple[str, ...] = ()
    kinds = frozenset(kind.__name__ for kind in TYPES)

    def __init__(self, table: Table, folder: Path) -> None:
        self.table, self._folder = table, folder
        self.tasks: list[Any] = []  # the run's input
        self._remarks: list[str] = []

    @abc.abstractmethod
    def seat(self, team: Team, make_chat: MakeChat) -> dict[str, Any]:
        """Add its actors, and give `narrate` and the other names that `hivespace run` reads."""

    def preflight(self) -> None:
        for remark in self._remarks:
            print(f"hivespace: {plain(remark)}", file=sys.stderr)

    def _read_tasks(self, skills: Collection[str]) -> None:
        """A file's name, or a list of subjects and of tables with the fields of a `Task`."""
        given, where = self.table.take("tasks", Any, []), self.table.key("tasks")
        tag = self.table.take("tag", str, None)
        if isinstance(given, str):
            with at(where):
                tasks, self._remarks = tasks_in(self._folder / given, skills, tag)
        else:
            tasks = [_task(*one) for one in items(given, where)]
        for index, fault in plan(tasks, (), frozenset(skills))[1].items():
            raise Mistake(where, f"{tasks[index].subject!r:.80} cannot be queued: {fault}")
        self.tasks = tasks

    def _role(self, name: str) -> Table | None:
        given = self.table.take(name, dict, None)
        return None if given is None else Table(given, self.table.key(name))

    def _members(self, name: str) -> dict[str, Table]:
        if not (tables := self.table.tables(name)):
            raise Mistake(self.table.key(name), f"it is missing; add [{self.table.key(name)}.NAME]")
        return tables


class DelmQueue(Queue):
    def seat(self, team: Team, make_chat: MakeChat) -> dict[str, Any]:
        table = self.table
        skills, options, chats = {}, {}, {}
        for name, worker in self._members("workers").items():
            skills[name], options[name] = worker.take("skills", list[str], []), limits_in(worker)
            chats[name] = make_chat(worker)

        async def solve(turn: Turn, job: delm.Job) -> delm.Report:
            return await chats[turn.actor].solve(turn, job)

        verifier = self._role("verifier")
        verify = verifier and make_chat(verifier).verify
        conclude = solve if table.take("conclude", bool, True) else None
        sources = list(self._sources(table.take("sources", list[str], [])))
        team.setup(lambda board: [board.post(source) for source in sources])
        self._read_tasks({skill for own in skills.values() for skill in own})
        functions: dict[str, Any] = {"solve": solve, "verify": verify, "conclude": conclude}
        counted = attrs.fields(delm.Delm).count_tokens.default
        settings = table.build(delm.Delm, workers=skills, count_tokens=counted, **functions)
        with at(table.where):
            team.types(*TYPES)
            settings._seat(team, "general", "", options)
        return {name: getattr(delm_display, name) for name in ("narrate", "status", "summary")}

    def _sources(self, patterns: list[str]) -> Iterator[delm.Source]:
        where = self.table.key("sources")
        for pattern in patterns:
            if Path(pattern).is_absolute() or not pattern:
                raise Mistake(where, 'give paths from this file\'s folder, such as "notes/*.md"')
            with at(where):
                found = sorted(path for path in self._folder.glob(pattern) if path.is_file())
            if not found:
                raise Mistake(where, f"no file matches {pattern!r:.200}")
            for path in found:
                name = path.relative_to(self._folder).as_posix()
                with at(f"{where}: {name}"):
                    text = read_text(path, "a source", _MAX_SOURCE)
                yield delm.Source(name, text)


class CodingQueue(Queue):
    kinds = Queue.kinds | {kind.__name__ for kind in coding_values.TYPES}

    def __init__(self, table: Table, folder: Path) -> None:
        super().__init__(table, folder)
        planned = [coding_values.PLAN_DESK] if table.has("planner") else []
        self.desks = (coding_values.MERGE_DESK, *planned)
        self._programs: dict[str, coding.Agent] = {}

    def seat(self, team: Team, make_chat: MakeChat) -> dict[str, Any]:
        table = self.table
        agents = {}
        for name, agent in self._members("agents").items():
            agents[name] = self._agent(agent, **limits_in(agent))
        has_list = table.has("tasks")
        self._read_tasks({skill for agent in agents.values() for skill in agent.skills})
        if has_list:  # so that the registrar notices a task that has left it
            keys = sorted(coding_values.key_of(task.subject) for task in self.tasks)
            self.tasks.insert(0, coding_values.TaskList(tuple(keys)))
        roles = {role: self._adviser(role, make_chat) for role in ("reviewer", "planner")}
        place = table.some(branch=str, start=str, timeout=float, env=dict[str, str], worktrees=str)
        if "worktrees" in place:
            place["worktrees"] = self._folder / Path(place["worktrees"]).expanduser()
        path = self._folder / Path(table.take("repository", str, ".")).expanduser()
        check = self._command(table.take("check"), table.key("check"))
        if setup := table.take("setup", Any, None):
            place["setup"] = self._command(setup, table.key("setup"))
        backoff = pair_in(table, "backoff").get("backoff")
        settings = table.build(coding.Coding, {}, agents=agents, backoff=backoff, **roles)
        with at(table.where):
            self._repository = coding.Repository(path, check=check, **place)
            settings._seat(team)
        return {
            "deps": self._repository,
            "narrate": coding_display.narrate,
            "status": coding_display.status,
            "summary": functools.partial(coding_display.summary, branch=self._repository.branch),
        }

    def preflight(self) -> None:
        super().preflight()
        for where, program in self._programs.items():
            with at(where):
                program._check()
        with at(self.table.where):
            self._repository.preflight()

    def _adviser(self, role: str, make_chat: MakeChat) -> Chat | coding.Agent | None:
        if (table := self._role(role)) is None:
            return None
        if table.has("command"):
            return self._agent(table, copies=1, skills=())
        return make_chat(table)

    def _agent(self, table: Table, **given: Any) -> coding.Agent:
        readers: dict[str, Reader] = {"command": self._command}
        agent = self._programs[table.where] = table.build(coding.Agent, readers, **given)
        return agent

    def _command(self, value: Any, where: str) -> list[str]:
        """It runs in a worktree, so a file beside the team's is named as `{here}/NAME`."""
        if not (listed := words(value, where)):
            raise Mistake(where, "it is empty; name a program and its arguments")
        return [word.replace("{here}", str(self._folder)) for word in listed]


def queue_in(file: Table, folder: Path) -> Queue | None:
    kinds = {"delm": DelmQueue, "coding": CodingQueue}
    given = file.some(**dict.fromkeys(kinds, dict))
    if len(given) > 1:
        raise BadInput("it has both [delm] and [coding], and a team has one queue; keep one")
    return next((kinds[name](Table(data, name), folder) for name, data in given.items()), None)


def _task(value: Any, where: str) -> delm.Task:
    if isinstance(value, dict):
        return Table(value, where).build(delm.Task)
    return delm.Task(convert(value, str, where))
