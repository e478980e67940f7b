"""The figures of docs/deliberation-results.md, at full size. Exits 1 if one misses its target.

    python tests/benchmarks/bench_deliberation.py [published] [held-out] [steps] [panel] [recovery]

All together take about twenty CPU minutes.
"""

import statistics
import sys
import time
from collections.abc import Iterator

import attrs

from hivespace import Team
from hivespace_actors.deliberation.arms import FEDERATION, ONE_ROOM
from hivespace_actors.deliberation.rooms import DEFAULT_SEED, SCENARIOS
from hivespace_actors.deliberation.sittings import Sitting
from hivespace_actors.deliberation.trial import Score, Trial
from hivespace_policies.deliberation import Deliberation, Directory, Panel, Pool

# tinyhivemind's percentages correct, by scenario and evidence-first opening. None: ours alone.
PUBLISHED = {
    ("uniform", False): {
        "ladder": 57.6,
        "vote": 78.5,
        "hive": 73.3,
        "hive+": 82.1,
        "hive+ref": 75.0,
        "hive+ev": 55.9,
        "hive+dir": 82.1,
        "hive+defer": 82.1,
        "ladder+dir": 49.5,
        "hive+aside": 79.6,
        "hive+ask": 79.7,
        "hive+pooled": 91.5,
        "mean": None,
        "pool": None,
    },
    ("specialists", False): {
        "ladder": 52.6,
        "vote": 71.1,
        "hive+": 74.2,
        "mean": None,
        "pool": None,
    },
    ("hidden", False): {
        "ladder": 35.1,
        "vote": 15.0,
        "hive+": 15.3,
        "hive+ref": 15.3,
        "hive+ev": 12.7,
        "mean": None,
        "pool": None,
    },
    ("hidden", True): {
        "hive+": 66.3,
        "hive+ref": 53.3,
        "hive+ev": 26.0,
        "hive+dir": 65.8,
        "hive+defer": 66.8,
    },
    ("federation", False): {
        "siloed": 0.2,
        "swarm": 77.5,
        "pooled": 74.5,
        "merged": 10.5,
        "vote": 4.0,
        "mean": None,
        "pool": None,
    },
}
# Pool was written against seed 1, and its tests use seed 7. These were first run once it was final.
HELD_OUT = (1001, 1002, 1003)
POOL_TARGETS = {"uniform": 90, "hidden": 90, "federation": 85}
POOL_TURNS = 6.75
# Panel was developed on seeds 1 to 20. These were first run once it was final.
PANEL_SEEDS = range(2001, 2011)
PANEL_TARGETS = {
    ("specialists", None): 95,
    ("uniform", "shill"): 85,
    ("uniform", "false-fact"): 85,
    ("uniform", None): 90,
    ("hidden", None): 90,
}


def measure(scenario: str, arm: str, rooms: int, seed: int, first=False, members=None) -> Score:
    drawn = SCENARIOS[scenario]
    drawn = attrs.evolve(drawn, members=members or drawn.members)
    arms = FEDERATION if scenario == "federation" else ONE_ROOM
    began = time.process_time()
    score = Trial(drawn, arms[arm], rooms, seed, first).score()
    low, high = score.interval
    print(
        f"{scenario + ', evidence first' * first:23} {arm:12} seed {seed:<5} {rooms:5} rooms of "
        f"{drawn.members:2}: {score.correct:6.2f}% [{low:.1f}, {high:.1f}]"
        f" {score.decided:5.1f}% decided {score.turns:6.2f} turns"
        f" {time.process_time() - began:5.1f} CPU s",
        flush=True,
    )
    return score


def published() -> Iterator[str]:
    for (scenario, first), figures in PUBLISHED.items():
        rooms, tolerance = (400, 4) if scenario == "federation" else (5000, 1.5)
        for arm, figure in figures.items():
            score = measure(scenario, arm, rooms, DEFAULT_SEED, first)
            if figure is not None and abs(score.correct - figure) > tolerance:
                yield f"{scenario} {arm}: {score.correct:.1f}%, published {figure}%"


def held_out() -> Iterator[str]:
    for scenario, target in POOL_TARGETS.items():
        rooms = {"uniform": 5000, "hidden": 2000, "federation": 1000}[scenario]
        for seed in HELD_OUT:
            score = measure(scenario, "pool", rooms, seed)
            if score.correct < target or (scenario == "uniform" and score.turns > POOL_TURNS):
                yield f"{scenario} pool, seed {seed}: {score}"
        rooms = 100 if scenario == "federation" else 300
        score = measure(scenario, "pool", rooms, HELD_OUT[0], members=32)
        if score.correct < target:
            yield f"{scenario} pool, 32 members: {score}"
        if scenario != "federation":
            measure(scenario, "hive+", rooms, HELD_OUT[0], members=32)


def panel() -> Iterator[str]:
    """Ten panels for each row, with 200 scored questions each, and `pool` on as many rooms."""
    for (scenario, faulty), target in PANEL_TARGETS.items():
        drawn = attrs.evolve(SCENARIOS[scenario], faulty=faulty)
        print(f"{scenario:12} {faulty or '':11}", end="")
        for arm in ("pool", "panel"):
            scores = [Trial(drawn, ONE_ROOM[arm], 200, seed).score() for seed in PANEL_SEEDS]
            each = [score.correct for score in scores]
            mean = statistics.fmean(each)
            margin = 2.262 * statistics.stdev(each) / len(each) ** 0.5  # Student's t, for ten
            print(f" {arm} {mean:5.1f}% ± {margin:.1f}", end="\n" * (arm == "panel"), flush=True)
        if mean < target:
            yield f"{scenario} panel, faulty {faulty}: {mean:.1f}%"


def recovery() -> Iterator[str]:
    """Forty panels, in each of which a specialist turns shill at question 0."""
    drawn = attrs.evolve(SCENARIOS["specialists"], faulty="shill", faulty_from=10)
    right: dict[int, list[bool]] = {}
    weight: dict[int, list[float]] = {}
    for seed in range(2001, 2041):
        answers = Sitting(drawn, lambda room: room, Panel(), seed, range(40)).answers(lambda: None)
        for number, (room, verdict, _) in enumerate(answers, -10):
            expert = [mind for mind in room.minds if mind.specialty][-1]
            right.setdefault(number, []).append(verdict.topic == room.best)
            weight.setdefault(number, []).append(
                verdict.weights[expert.specialty].get(expert.name, 0)
            )
    for window in range(-10, 0), range(1), range(1, 2), range(2, 10), range(10, 30):
        correct = 100 * statistics.fmean(hit for number in window for hit in right[number])
        share = 100 * statistics.fmean(w for number in window for w in weight[number])
        print(f"questions {window[0]:3} to {window[-1]:2}: {correct:5.1f}%, weight {share:4.1f}%")
    if correct < 85:
        yield f"the panel recovered only to {correct:.1f}%"


class Timed:
    def __init__(self, policy) -> None:
        self.policy, self.costs = policy, []

    def decide(self, view, bids, state):
        began = time.process_time()
        decision = self.policy.decide(view, bids, state)
        self.costs.append(time.process_time() - began)
        return decision


def steps() -> Iterator[str]:
    """Five members who never settle anything, for 20,000 turns."""

    def restless(turn) -> None:
        lines = [f"!propose #{turn.actor}", f"!evidence #{turn.actor} ^{turn.size}"]
        turn.post("\n".join([*lines, "!estimate #x 50", "!estimate #y 50"]))

    turns = 20_000
    for policy in Deliberation(budget=turns, directory=Directory()), Pool(rounds=turns):
        timed = Timed(policy)
        team = Team(policies={"general": timed})
        for number in range(5):
            team.add(restless, name=f"m{number}")
        assert team.run("Which?", simulate=True, max_turns=turns, on_error="raise").turns == turns
        early, late = (sum(timed.costs[at : at + 1000]) * 1e3 for at in (1000, turns - 1000))
        name = type(policy).__name__
        print(f"{name}: {early:.0f} µs a step after 1,000 turns, {late:.0f} µs after 19,000")
        if late > 1.5 * early:
            yield f"{name}: a step grew from {early:.0f} to {late:.0f} µs"


if __name__ == "__main__":
    parts = {"published": published, "held-out": held_out, "steps": steps}
    parts |= {"panel": panel, "recovery": recovery}
    if unknown := set(sys.argv[1:]) - parts.keys():
        sys.exit(f"there is no part {min(unknown)!r}; the parts are: {', '.join(parts)}")
    misses = [miss for name in sys.argv[1:] or parts for miss in parts[name]()]
    sys.exit("\n".join(f"MISS {miss}" for miss in misses) or None)
