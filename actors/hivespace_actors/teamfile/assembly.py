"""Desks and actors, as a `Team`. An actor's role follows from its desk's policy."""

import inspect
from pathlib import Path
from typing import Any, Literal

import attrs

from hivespace import ANY, BadInput, Pattern, Team, match
from hivespace_actors.chat import Chat, Schema
from hivespace_actors.delm.values import LEVELS
from hivespace_actors.teamfile.parts import Parts
from hivespace_actors.teamfile.posts import add_posts
from hivespace_actors.teamfile.queues import Queue, queue_in
from hivespace_actors.teamfile.room import Room
from hivespace_actors.teamfile.seating import every_in, limits_in
from hivespace_actors.teamfile.table import (
    Mistake,
    Reader,
    Table,
    at,
    choose,
    convert,
    distinct,
    folded,
    items,
)
from hivespace_policies.approval import ApprovalPolicy
from hivespace_policies.conversation import AsideRules, Conversation, Desk, Message
from hivespace_policies.deliberation import Deliberation, Pool

GENERAL = "general"


class Assembly:
    def __init__(self, file: Table, path: Path) -> None:
        self._path = path
        self._settings, self._budget = file.table("team"), file.table("budget")
        self._desk_tables = {
            GENERAL if folded(name) == GENERAL else name: table
            for name, table in file.tables("desks").items()
        }
        self._actor_tables = file.tables("actors")
        self._talk, self._rules = file.table("conversation"), file.table("approval")
        self._parts = Parts(file, path.resolve().parent)
        self._queue, self._posts = (
            queue_in(file, path.resolve().parent),
            file.take("posts", Any, []),
        )
        file.done()
        if not (self._desk_tables or self._actor_tables or self._queue):
            raise BadInput("it has no [actors.NAME] and no [desks.NAME]; see `hivespace init`")
        queue_desks = self._queue.desks if self._queue else ()
        self._desks = list(dict.fromkeys([GENERAL, *self._desk_tables, *queue_desks]))
        self._chairs: dict[str, Deliberation | Pool] = {}
        self._chats: dict[str, Desk] = {}

    def names(self) -> dict[str, Any]:
        parts, settings = self._parts, self._settings
        parts.read()
        seats = {
            name: self._desk(table.take("desk", str, GENERAL), table.key("desk"))
            for name, table in self._actor_tables.items()
        }
        first = GENERAL if self._queue else next(iter(seats.values()), GENERAL)
        self._front = self._desk(settings.take("front", str, first), settings.key("front"))
        self._levels = settings.take("levels", list[str], []) or ["base"]
        if self._queue:
            self._levels += [level for level in LEVELS if level not in self._levels]
        distinct(self._levels, settings.key("levels"))
        hops = settings.some(max_hops=int)
        settings.done()
        with at("team"):
            self._team = Team(self._desks, self._levels, types=[Message], **hops)
        for name, table in self._desk_tables.items():
            self._furnish(name, table)
        self._approval = self._read_approval()
        self._kinds, self._wakes = {}, {}
        for name, table in self._actor_tables.items():
            kind = table.take("kind", str, "chat")
            self._kinds[name] = parts.plugin("actors", kind, table.key("kind"))
            self._wakes[name] = self._read_wakes(table, self._kinds[name])
        self._conversation = self._read_conversation(seats)
        for name, table in self._actor_tables.items():
            self._seat(name, seats[name], table)
        add_posts(self._team, self._posts, parts, self._desks, self._levels)
        self._limits = self._read_budget()
        room = Room(parts.types, self._chairs, self._front)
        names = {
            "team": self._team,
            "deps": None,
            "run_options": self._limits,
            "preflight": self._preflight,
            "narrate": room.narrate,
            "summary": room.summary,
        }
        return names | (self._seat_queue(self._queue, seats, room) if self._queue else {})

    def _seat_queue(self, queue: Queue, seats: dict[str, str], room: Room) -> dict[str, Any]:
        """Text on `general` is a task, so nobody else may take it up."""
        its = f"[{queue.table.where}]"
        if self._front != GENERAL:
            raise Mistake(self._settings.key("front"), f"the input goes to {its}; leave it out")
        for desk in (GENERAL, *queue.desks):
            if desk in self._desk_tables:
                raise Mistake(f"desks.{desk}", f"that desk belongs to {its}; choose another")
        for name, desk in seats.items():
            if desk in (GENERAL, *queue.desks) and not _is_woken(self._wakes[name]):
                cause = f"it would take the tasks of {its}; give it a desk of its own"
                raise Mistake(self._actor_tables[name].where, cause)
        for name in sorted(queue.kinds.intersection(self._parts.types)):
            raise Mistake(f"types.{name}", f"{its} has a kind of that name; choose another")
        names = queue.seat(self._team, lambda table: self._make(Chat, table))
        names["run_inputs"] = queue.tasks  # not a setup, so that a later run takes up new ones
        narrate = names["narrate"]
        return names | {"narrate": lambda record: [*narrate(record), *room.narrate(record, False)]}

    def _preflight(self) -> None:
        try:
            self._parts.check_models(priced="max_cost" in self._limits)
            if self._queue:
                self._queue.preflight()
        except Mistake as mistake:
            raise BadInput(f"{self._path}: {mistake}") from None

    def _read_budget(self) -> dict[str, Any]:
        limits = self._budget.some(turns=int, tokens=int, cost=float, seconds=float)
        self._budget.done()
        for name, limit in limits.items():
            if limit <= 0:
                raise Mistake(self._budget.key(name), "it must be above 0")
        return {f"max_{name}".replace("seconds", "time"): limit for name, limit in limits.items()}

    def _read_approval(self) -> ApprovalPolicy:
        def by_desk(value: Any, where: str) -> dict[str, str]:
            named = Table(value, where).by_name(self._desks, "desk")
            return {desk: self._person(*one) for desk, one in named.items()}

        readers: dict[str, Reader] = {"approver": self._person, "desk_approvers": by_desk}
        policy = self._rules.build(ApprovalPolicy, readers)
        rules = list(policy.rules)
        for index, rule in enumerate(rules):
            if rule.verb is not None:
                verb = self._parts.verb(rule.verb, f"approval.rules[{index}].verb")
                rules[index] = attrs.evolve(rule, verb=verb)
        return attrs.evolve(policy, rules=rules)

    def _furnish(self, desk: str, table: Table) -> None:
        about, given = table.take("about", str, ""), table.take("policy", Any, None)
        table.done()
        if given is None:
            return
        settings = Table(given if isinstance(given, dict) else {"kind": given}, table.key("policy"))
        factory = self._parts.plugin("policies", settings.take("kind", str), settings.where)
        if factory is Conversation:
            mode = settings.take("mode", Literal["lead", "auto"], "lead")
            settings.done()
            name = "General" if desk == GENERAL else desk
            with at(table.where):
                self._chats[desk] = Desk(name, description=about, mode=mode)
            return
        # Left to itself, every deliberating desk would take up the run's input.
        aside = desk != self._front and not settings.has("opens")
        opens = {"opens": match(ANY).at(desk=desk)} if aside else {}
        readers: dict[str, Reader] = {
            "opens": self._pattern,
            "clerk": self._actor,
            "members": lambda names, where: [self._actor(*one) for one in items(names, where)],
            "affinities": self._by_actor,
        }
        policy = settings.build(factory, readers, **opens)
        with at(settings.where):
            self._team.policy(desk, policy)
        if isinstance(policy, Deliberation | Pool):
            self._chairs[desk] = policy

    def _read_conversation(self, seats: dict[str, str]) -> Conversation | None:
        table = self._talk
        settings = table.some(
            people=list[str],
            max_hops=int,
            reach=Literal["local", "channels", "desks"],
            asides=AsideRules,
            timeout=float,
            selector=Any,
            sticky=bool,
        )
        table.done()
        if not self._chats:
            if settings:
                raise Mistake(table.where, 'no desk has policy = "conversation"')
            return None
        desks = dict(self._chats)
        if "selector" in settings:
            model = self._parts.model(settings["selector"], table.key("selector"))
            settings["selector"] = Chat(model).select
        elif auto := [name for name, desk in desks.items() if desk.mode == "auto"]:
            raise Mistake(table.key("selector"), f'it is missing, and {auto[0]} has mode = "auto"')
        front = desks.get(self._front)
        if front is not None:  # the input is on general, so that desk answers as this one would
            desks.setdefault(GENERAL, Desk("General", mode=front.mode))
            members = (n for n, desk in seats.items() if desk == self._front and self._talks(n))
            settings["orchestrator"] = next(members, None)
        settings.setdefault("reach", "desks" if len(self._chats) > 1 else "local")
        with at(table.where):
            return Conversation(self._team, desks=desks.values(), chats=(), **settings)

    def _talks(self, actor: str) -> bool:
        return self._kinds[actor] is Chat and not _is_woken(self._wakes[actor])

    def _read_wakes(self, table: Table, kind: Any) -> dict[str, Any]:
        wakes = table.some(claims=Any, observes=Any, start=bool, batch=bool, own=bool)
        wakes |= every_in(table, kind)
        for how in ("claims", "observes"):
            if how in wakes:
                patterns = items(wakes[how], table.key(how))
                wakes[how] = [self._pattern(*one) for one in patterns] or None
        return wakes

    def _seat(self, name: str, desk: str, table: Table) -> None:
        about = table.take("about", str, "")
        limits = limits_in(table, self._kinds[name])
        actor = self._make(self._kinds[name], table)
        wakes = {**getattr(actor, "seating", {}), **self._wakes[name]}
        for setting in ("batch", "own"):
            if wakes.get(setting) and not _is_woken(wakes):
                raise Mistake(table.key(setting), "it is for an actor that has observes")
        with at(table.where):
            if not _is_woken(wakes) and desk in self._chats:
                assert self._conversation is not None
                self._conversation.add(actor, name=name, desk=desk, about=about, **limits)
                return
            if not _is_woken(wakes) and desk not in self._chairs:
                heard = dict.fromkeys([desk, GENERAL] if desk == self._front else [desk])
                wakes = {"claims": [match(str).at(desk=one) for one in heard]}
            if isinstance(actor, Chat):
                _refuse_loop(actor, desk, wakes.get("claims") or [])
            self._team.add(actor, name=name, desk=desk, **wakes, **limits)

    def _make(self, factory: Any, table: Table) -> Any:
        if inspect.iscoroutinefunction(factory):  # a handler as it is
            table.done()
            return factory
        parts = self._parts
        given: dict[str, Any] = {"approval": self._approval, "conversation": self._conversation}
        takes = inspect.signature(factory).parameters
        if "model" in takes and "command" not in takes and not table.has("model"):
            command = table.some(command=Any)
            if command:
                given["model"] = parts.model(command, table.where)
            elif takes["model"].default is inspect.Parameter.empty:
                given["model"] = parts.only_model(table.key("model"))
        readers: dict[str, Reader] = {
            "model": parts.model,
            **({"fallback": parts.model} if factory is Chat else {}),
            "output": parts.output,
            "tools": parts.toolbox,
            "consults": lambda names, where: [self._desk(*one) for one in items(names, where)],
            "to_desk": self._desk,
            "to_level": lambda name, where: choose(name, self._levels, "level", where),
        }
        return table.build(factory, readers, **given)

    def _desk(self, name: Any, where: str) -> str:
        return choose(name, self._desks, "desk", where)

    def _actor(self, name: Any, where: str) -> str:
        return choose(name, self._actor_tables, "actor", where)

    def _by_actor(self, value: Any, where: str) -> dict[str, Any]:
        named = Table(value, where).by_name(self._actor_tables, "actor")
        return {actor: one for actor, (one, _) in named.items()}

    def _person(self, name: Any, where: str) -> str:
        """Only a person can approve, so any other name would have every call denied."""
        person: str = convert(name, str, where)
        if not person.strip() or person in self._actor_tables:
            raise Mistake(where, "it must name a person, and an actor cannot approve")
        return person

    def _pattern(self, value: Any, where: str) -> Pattern[Any]:
        return self._parts.pattern(value, where, self._desks, self._levels)


def _is_woken(wakes: dict[str, Any]) -> bool:
    """Whether the file says what wakes an actor, so that its desk's policy does not."""
    return bool(wakes.keys() & {"claims", "observes", "every"} or wakes.get("start"))


def _refuse_loop(chat: Chat, desk: str, claims: list[Pattern[Any]]) -> None:
    """An actor that claims its own answers would call its model until the budget ran out."""
    text = "str" if chat.to_desk else "Message"
    kind = chat.output.kind if isinstance(chat.output, Schema) else text
    for pattern in claims:
        covered = [pattern.desk] if pattern.desk else [desk, GENERAL]
        lands = chat.to_desk is None or chat.to_desk in covered
        if pattern.kind == kind and lands and not pattern.names:
            if pattern.level in (None, chat.to_level):
                raise BadInput(
                    f"it would claim its own answers, each a {kind}, for ever; "
                    "send them elsewhere with to_desk, or give them another output"
                )
