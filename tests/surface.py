"""Every public name, argument and flag, one a line. python -m tests.surface pins the new ones."""

import importlib
import inspect
import pkgutil

import attrs
import typer

from hivespace.cli.app import _build
from hivespace.client.hives import HivesOptions
from hivespace.handlers.actor import ActorOptions
from hivespace.handlers.draft import PostOptions
from hivespace.runtime.options import HiveOptions, RunOptions
from tests.needs import ROOT

PINNED = ROOT / "tests" / "surface.txt"
# Their constructors are the runtime's own: users are handed these, and never build them.
HANDED = {
    "AsyncRemote",
    "Bug",
    "Entry",
    "Explanation",
    "Exploration",
    "Failure",
    "History",
    "Hive",
    "HiveInfo",
    "HiveState",
    "Hives",
    "Job",
    "JournalDamaged",
    "Member",
    "Moment",
    "Outcome",
    "ParkedActivation",
    "Pattern",
    "Progress",
    "Record",
    "Remote",
    "Responses",
    "Result",
    "Setup",
    "Status",
    "Sweep",
    "Turn",
    "Update",
    "Verdict",
    "View",
    "WorkerClass",
}
OPAQUE = {"Fold", "Pattern"}  # their fields are for the board, not for users
FOREIGN = {"HivespaceDurability"}  # pydantic-ai dictates its methods, and may change them
OPTIONS = (ActorOptions, HiveOptions, HivesOptions, PostOptions, RunOptions)


def packages():
    names = ["hivespace", "hivespace.cli", "hivespace.report", "hivespace.testing"]
    for top in ("hivespace_policies", "hivespace_actors"):
        found = pkgutil.iter_modules(importlib.import_module(top).__path__)
        names += [f"{top}.{module.name}" for module in found]
    return [module for module in map(importlib.import_module, names) if hasattr(module, "__all__")]


def is_handed(package, name):
    return name in HANDED and not package.__name__.startswith("hivespace_policies")


def arguments(name, function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return
    for place, p in enumerate(p for p in parameters if p.name != "self"):
        if p.kind is p.KEYWORD_ONLY:
            yield f"{name}(*, {p.name}{'=' * (p.default is not p.empty)})"
        elif p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD):
            yield f"{name}({place}: {p.name}{'=' * (p.default is not p.empty)})"


def members(name, cls):
    fields = [field.name for field in attrs.fields(cls)] if attrs.has(cls) else []
    ours = [base for base in cls.__mro__ if base.__module__.startswith("hivespace")]
    for member in sorted({*fields, *(m for base in ours for m in vars(base))}):
        if member[0] != "_" and not (cls.__name__ in OPAQUE and member in fields):
            yield f"{name}.{member}"
            if inspect.isfunction(method := getattr(cls, member, None)):
                yield from arguments(f"{name}.{member}", method)


def surface():
    for package in packages():
        for name in package.__all__:
            thing, full = getattr(package, name), f"{package.__name__}.{name}"
            yield full
            handed = is_handed(package, name)
            if inspect.isclass(thing) and name not in FOREIGN:
                yield from members(full, thing)
            if (inspect.isclass(thing) or inspect.isfunction(thing)) and not handed:
                yield from arguments(full, thing)
    for shape in OPTIONS:
        yield from (f"{shape.__name__}[{name}]" for name in shape.__annotations__)
    for name, command in typer.main.get_command(_build("")).commands.items():
        yield f"$ hivespace {name}"
        for parameter in command.params:
            yield from (f"$ hivespace {name} {flag}" for flag in parameter.opts if flag[0] == "-")


def pinned():
    return set(PINNED.read_text().splitlines())


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned() | set(surface()))))
