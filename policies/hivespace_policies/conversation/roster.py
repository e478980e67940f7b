"""The roster: who can be named, and which desks they sit at."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Literal, TypeVar

import attrs

from hivespace import BadInput

T = TypeVar("T")
GENERAL = "general"

TargetKind = Literal["agent", "person", "desk", "everyone"]


def is_general(desk: str | None) -> bool:
    return desk is None or (desk.isascii() and desk.lower() in ("", "main", GENERAL))


def _names(names: Iterable[str]) -> tuple[str, ...]:
    if isinstance(names, str):
        raise BadInput(f"expected a list of names, not the string {names!r}: write [{names!r}]")
    return tuple(names)


@attrs.frozen
class Agent:
    """Describes a member, as a roster lists it and as a selector gets it among its candidates.

    It can be mentioned by its `id`, which is its actor's name, or by its display `name`. `about` is
    what the other members and the selector are told about it.
    """

    id: str
    name: str = ""
    about: str = ""


@attrs.frozen
class Person:
    """Describes somebody outside the hive, who posts as `id` and is mentioned by `label`.

    The label defaults to the id. The label "Shop Owner" is mentioned as `@shop_owner`.
    """

    id: str
    label: str = attrs.field(default=attrs.Factory(lambda self: self.id, takes_self=True))


@attrs.frozen
class Desk:
    """Describes a desk: who sits there, and how it picks the member that answers.

    Attributes:
        id: The desk's name in the team. The general desk is described as `Desk("General")`.
        name: Another name by which it can be mentioned. The default is the id.
        description: What members at other desks are told about it.
        members: The names of its members. The first is its lead.
        mode: With `lead` the first active member answers, and with `auto` the selector chooses.
        order: If given, all of the members in another order.
    """

    id: str
    name: str = attrs.field(default=attrs.Factory(lambda self: self.id, takes_self=True))
    description: str = ""
    members: tuple[str, ...] = attrs.field(default=(), converter=_names)
    mode: Literal["lead", "auto"] = "lead"
    order: tuple[str, ...] = attrs.field(default=(), converter=_names)


@attrs.frozen
class Target:
    """Wiring: Names the agent, person or desk that a mention points at, or everyone."""

    kind: TargetKind
    id: str = ""


def _each(cls: Callable[[str], T], given: Iterable[T | str]) -> tuple[T, ...]:
    listed = _names(given) if isinstance(given, str) else given
    return tuple(cls(one) if isinstance(one, str) else one for one in listed)


def _agents(agents: Iterable[Agent | str]) -> tuple[Agent, ...]:
    return _each(Agent, agents)


def _people(people: Iterable[Person | str]) -> tuple[Person, ...]:
    return _each(Person, people)


def _desks(desks: Iterable[Desk | str]) -> tuple[Desk, ...]:
    return _each(Desk, desks)


@attrs.frozen
class Roster:
    """Lists who can be named in a conversation. `Conversation.roster` returns the current one.

    Attributes:
        agents, people, desks: The `Agent`s, `Person`s and `Desk`s. Each may be given as a name.
        retired: The ids of the agents that have retired.
        active: The ids of the agents that have not retired.

    Raises:
        BadInput: if an id is blank or repeated, a desk takes the name `main` or `general`, or a
            desk's `mode` or `order` is invalid.
    """

    agents: tuple[Agent, ...] = attrs.field(default=(), converter=_agents)
    people: tuple[Person, ...] = attrs.field(default=(), converter=_people)
    desks: tuple[Desk, ...] = attrs.field(default=(), converter=_desks)
    retired: tuple[str, ...] = attrs.field(default=(), converter=_names)

    def __attrs_post_init__(self) -> None:
        _check_ids("agent", [agent.id for agent in self.agents])
        _check_ids("person", [person.id for person in self.people])
        _check_ids("desk", [desk.id for desk in self.desks])
        for desk in self.desks:
            self._check_desk(desk)

    def _check_desk(self, desk: Desk) -> None:
        if not desk.name.strip():
            raise BadInput(f"desk {desk.id!r} has a blank name; give it one or leave it out")
        if (is_general(desk.id) or is_general(desk.name)) and not desk.id == desk.name == "General":
            raise BadInput(
                f"desk {desk.id!r}: 'main' and 'general' both mean the general desk; rename this "
                "one, or describe the general desk as Desk('General')"
            )
        if desk.mode not in ("lead", "auto"):
            raise BadInput(f"desk {desk.id!r}: mode is 'lead' or 'auto', not {desk.mode!r}")
        seated = set(desk.members) - set(self.retired)
        if desk.order and Counter(m for m in desk.order if m not in self.retired) != Counter(
            seated
        ):
            raise BadInput(
                f"desk {desk.id!r}: order must name each member once ({', '.join(sorted(seated))})"
            )

    def _with_desk(self, desk: Desk) -> "Roster":
        """This roster with one more desk, after those it has."""
        return attrs.evolve(self, desks=(*self.desks, desk))

    def _with_member(self, desk: str, agent: str) -> "Roster":
        """This roster with `agent` seated last at `desk`."""
        old = self.desk(desk)
        assert old is not None, "a desk is added before its members"
        order = dict.fromkeys((*old.order, agent)) if old.order else ()
        new = attrs.evolve(old, members=(*old.members, agent), order=order)
        return attrs.evolve(self, desks=[new if one is old else one for one in self.desks])

    @cached_property
    def active(self) -> tuple[str, ...]:
        """The ids of the agents that are listed and not retired."""
        return tuple(agent.id for agent in self.agents if agent.id not in self.retired)

    def desk(self, reference: str | None) -> Desk | None:
        """Returns the desk with exactly this id, or else with this name, or else `None`.

        Raises:
            BadInput: if several desks have the name.
        """
        if is_general(reference):
            reference = "General"
        found = [desk for desk in self.desks if desk.id == reference]
        found = found or [desk for desk in self.desks if desk.name == reference]
        if len(found) > 1:
            ids = ", ".join(desk.id for desk in found)
            raise BadInput(f"several desks are named {reference!r}; use an id: {ids}")
        return found[0] if found else None

    def members(self, desk: str | None) -> tuple[str, ...]:
        """Returns the active agents at a desk, lead first. The general desk has them all."""
        found = self.desk(desk)
        seated = (found.order or found.members) if found else ()
        if is_general(desk):
            seated += self.active
        active = set(self.active)
        return tuple(member for member in dict.fromkeys(seated) if member in active)

    @cached_property
    def _slugs(self) -> dict[str, str]:
        """Each person's id, and a one-word handle for them that no other person has."""
        handles: dict[str, str] = {}
        for person in self.people:
            stem = "_".join(re.findall("[A-Za-z0-9]+", person.label)).lower()
            slug, number = stem, 1
            while slug and slug in handles.values():
                number += 1
                slug = f"{stem}_{number}"
            handles[person.id] = slug
        return handles

    def _addressee(self, name: str) -> Target | None:
        """The target of a name in `to`, which may carry its `@` or `@#`."""
        return self._resolve(name.lstrip("@#"), desks_only="#" in name[:2])

    def _resolve(self, word: str, *, desks_only: bool = False) -> Target | None:
        """The one target that `word` names, ignoring case. None if there are none or several."""
        targets = self._aliases.get(word.lower(), ())
        found = [target for target in targets if target.kind == "desk" or not desks_only]
        return found[0] if len(found) == 1 else None

    @cached_property
    def _aliases(self) -> dict[str, set[Target]]:
        named: list[tuple[Target, tuple[str, ...]]] = [
            (Target("everyone"), ("everyone", "channel", "here")),
            *((Target("agent", a.id), (a.id, a.name)) for a in self.agents if a.id in self.active),
            *((Target("person", p.id), (p.label, self._slugs[p.id])) for p in self.people),
            *((Target("desk", desk.id), (desk.id, desk.name)) for desk in self.desks),
        ]
        aliases: dict[str, set[Target]] = {}
        for target, words in named:
            for word in filter(None, words):
                aliases.setdefault(word.lower(), set()).add(target)
        return aliases


def _check_ids(what: str, ids: list[str]) -> None:
    for name, times in Counter(ids).items():
        if not name.strip():
            raise BadInput(f"the roster has a blank {what} id; give every {what} one")
        if times > 1:
            raise BadInput(f"the roster lists the {what} {name!r} {times} times; list it once")
