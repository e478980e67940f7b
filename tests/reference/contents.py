"""Which public names each page of the reference holds, and in what order."""

import functools
import inspect

import hivespace
from tests.reference.names import describe
from tests.surface import OPTIONS, packages

CORE = {
    "teams": ("Teams and runs", "Team ActorOptions RunOptions Outcome Failure Setup Upgrade"),
    "handlers": (
        "Inside a handler",
        "Turn View PostOptions Entry Status Raw match Pattern ANY Fold Bid Approval Proposal"
        " emit step scrub Policy Grant Wait Close Hide",
    ),
    "hives": (
        "Open hives",
        "open_hive HiveOptions Hive Update ParkedActivation open_hives HivesOptions Hives"
        " HiveInfo list_hives list_approvals delete_hive",
    ),
    "journals": (
        "Journals and clients",
        "read_journal History Record HiveState Progress connect Remote Member Lease open_remote"
        " AsyncRemote replay would_park verify fork why Explanation to_json",
    ),
    "errors": (
        "Errors",
        "HiveError BadInput Conflict ClaimError WorkFailed Refused TurnError Diverged"
        " JournalError JournalLocked JournalDamaged NoSuchHive",
    ),
}
OTHERS = {
    "testing": ("Testing", "hivespace.testing"),
    "cli": ("Adding a command", "hivespace.cli hivespace.report"),
    "chat": ("Language models", "hivespace_actors.chat hivespace_actors.durable"),
    "serve": ("Serving", "hivespace_actors.serve"),
    "coding": ("Coding agents", "hivespace_actors.coding hivespace_actors.command"),
    "simulation": ("Simulation", "hivespace_actors.simulation"),
    "delm": (
        "DeLM",
        "hivespace_actors.delm hivespace_policies.admission hivespace_actors.volunteers",
    ),
    "conversation": ("Conversation", "hivespace_policies.conversation"),
    "context": ("Context", "hivespace_policies.context"),
    "approval": ("Approval", "hivespace_policies.approval"),
    "deliberation": ("Deliberation", "hivespace_policies.deliberation"),
    "turns": ("Turn-taking policies", "hivespace_policies.turns hivespace_policies.opportunistic"),
}


@functools.cache
def contents():
    """Each page's title, and its names by the package that they are imported from."""
    found = {package.__name__: package for package in packages()}
    everything = [getattr(p, name) for p in found.values() for name in p.__all__]
    public = set(filter(inspect.isclass, everything))
    options = {shape.__name__: shape for shape in OPTIONS}

    def names(package, titles):
        things = {title: options.get(title) or getattr(package, title) for title in titles}
        return [describe(title, thing, package, public) for title, thing in things.items()]

    pages = {
        page: (title, {"hivespace": names(hivespace, titles.split())})
        for page, (title, titles) in CORE.items()
    }
    for page, (title, held) in OTHERS.items():
        pages[page] = title, {p: names(found[p], found[p].__all__) for p in held.split()}
    return pages
