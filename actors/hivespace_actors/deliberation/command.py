"""`hivespace deliberate`."""

import itertools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import attrs
import typer

from hivespace import BadInput
from hivespace.cli import JsonOption, console, plain, print_json, progress_bar
from hivespace_actors.deliberation.rooms import DEFAULT_SEED, FAULTS, SCENARIOS, Scenario
from hivespace_actors.named import is_named, load_named

if TYPE_CHECKING:
    from hivespace_actors.deliberation.arms import Arm
    from hivespace_actors.deliberation.trial import Score

MAX_ROOMS = 1_000_000
MAX_MEMBERS = 256
MAX_BIAS = 1_000


def deliberate(
    scenario: Annotated[str, typer.Option(help=f"One of: {', '.join(SCENARIOS)}.")] = "uniform",
    arm: Annotated[
        str, typer.Option(help="A protocol's name, file.py:name for your own, a list, or all.")
    ] = "all",
    rooms: Annotated[int, typer.Option(help="How many decisions each protocol makes.")] = 200,
    members: Annotated[
        int | None, typer.Option(help="Members at a desk. Default: 5, or 4 in a federation.")
    ] = None,
    bias: Annotated[
        int | None,
        typer.Option(help="How much a decoy is overrated. Default: 100 hidden, 110 federation."),
    ] = None,
    evidence_first: Annotated[
        bool, typer.Option("--evidence-first", help="Debaters open with evidence, not proposals.")
    ] = False,
    seed: Annotated[
        int, typer.Option(help="The seed of the rooms. The default draws the published ones.")
    ] = DEFAULT_SEED,
    as_json: JsonOption = False,
    faulty: Annotated[
        str | None, typer.Option(help=f"Make one member faulty: {' or '.join(FAULTS)}.")
    ] = None,
) -> None:
    """Measure how often a deliberation protocol finds the best of four options.

    The members are arithmetic, not language models.
    """
    # Every command's module is loaded to build --help, so the teams are imported only here.
    from hivespace_actors.deliberation.arms import FEDERATION, ONE_ROOM, own_arm
    from hivespace_actors.deliberation.trial import Trial

    drawn = _scenario(scenario, members, bias, faulty)
    _check_range("--rooms", rooms, 1, MAX_ROOMS)
    _check_range("--seed", seed, 0, 2**64 - 1)
    known = FEDERATION if scenario == "federation" else ONE_ROOM
    arms: dict[str, Arm] = {}
    for name in map(str.strip, arm.split(",")):
        if is_named(name):
            arms[name] = own_arm(load_named(name))
        elif name == "all" or name in known:
            arms |= known if name == "all" else {name: known[name]}
        else:
            raise BadInput(
                f"--arm: {scenario} has no arm {name!r:.80}; its arms are: {', '.join(known)}, all"
            )
    names = list(arms)
    done = itertools.count(1)
    with progress_bar("rooms", rooms * len(names)) as update:
        trials = {name: Trial(drawn, arms[name], rooms, seed, evidence_first) for name in names}
        scores = {name: trial.score(lambda: update(next(done))) for name, trial in trials.items()}

    setting: dict[str, Any] = {
        "scenario": scenario,
        "rooms": rooms,
        "members": drawn.members,
        "bias": drawn.bias,
        "evidence_first": evidence_first,
        "seed": seed,
        "faulty": faulty,
    }
    if not as_json:
        _print_table(setting, scores, {name: arms[name].about for name in names})
    elif len(names) > 1:
        print_json({**setting, "arms": {name: attrs.asdict(s) for name, s in scores.items()}})
    else:
        print_json({**setting, "arm": names[0], **attrs.asdict(scores[names[0]])})


def _scenario(name: str, members: int | None, bias: int | None, faulty: str | None) -> Scenario:
    if name not in SCENARIOS:
        raise BadInput(f"--scenario: there is no {name!r:.80}; they are: {', '.join(SCENARIOS)}")
    if faulty not in (None, *FAULTS):
        raise BadInput(f"--faulty: there is no {faulty!r:.80}; they are: {', '.join(FAULTS)}")
    scenario = attrs.evolve(SCENARIOS[name], faulty=faulty)
    if members is not None:
        _check_range("--members", members, 2, MAX_MEMBERS)
        scenario = attrs.evolve(scenario, members=members)
    if bias is not None:
        if scenario.bias is None:
            raise BadInput(f"--bias: {name} rooms have no decoy; hidden and federation rooms do")
        _check_range("--bias", bias, 0, MAX_BIAS)
        scenario = attrs.evolve(scenario, bias=bias)
    return scenario


def _check_range(option: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise BadInput(f"{option} must be from {least} to {most:,}, not {value}")


def _print_table(
    setting: Mapping[str, Any], scores: Mapping[str, "Score"], about: Mapping[str, str]
) -> None:
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    table.add_column("arm", no_wrap=True)
    for heading in ("correct %", "95% interval", "decided %", "turns"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("what it is", style="dim")
    for name, score in scores.items():
        table.add_row(
            plain(name),
            f"{score.correct:.1f}",
            "[{:.1f}, {:.1f}]".format(*score.interval),
            f"{score.decided:.1f}",
            f"{score.turns:.2f}",
            about[name],
        )
    title = "{scenario}, {rooms:,} rooms, {members} members a desk, seed {seed}".format(**setting)
    title += "" if setting["bias"] is None else f", bias {setting['bias']}"
    title += "" if setting["faulty"] is None else f", one faulty member ({setting['faulty']})"
    out = console()
    out.print(title + ", evidence first" * setting["evidence_first"])
    out.print(table)
    out.print("The members are arithmetic, not language models. Undecided counts as wrong.")
