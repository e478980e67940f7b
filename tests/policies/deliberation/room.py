"""A desk of scripted members, for the tests beside this file."""

from collections import defaultdict

import attrs

from hivespace import Outcome, Team
from hivespace_policies.deliberation import Briefing, Decision, briefing

DESK = "panel"


@attrs.frozen
class Sitting:
    outcome: Outcome
    decision: Decision
    calls: list[tuple[str, Briefing]]

    @property
    def order(self):
        return [name for name, _ in self.calls]

    def standing(self, topic):
        (found,) = [s for s in self.decision.standings if s.topic == topic]
        return found


def seat(policy, scripts, calls=None, duration=None):
    """A team whose members post their next line, or "hm" when they have run out.

    The task is entry 1, so in a sequential opening member number n posts entry n + 1.
    """
    team = Team([DESK], policies={DESK: policy})

    async def member(turn):
        if calls is not None:
            calls.append((turn.actor, briefing(turn)))
        script = scripts[turn.actor]
        spoken = sum(entry.author == turn.actor for entry in turn.observe())
        if duration is not None:
            await turn.work(str, duration=duration)
        line = script[spoken] if spoken < len(script) else "hm"
        if callable(line):
            line(turn)
        else:
            turn.post(line)

    for name in scripts:
        team.add(member, name=name, desk=DESK)
    return team


def sit(policy, duration=None, **scripts):
    calls = []
    team = seat(policy, scripts, calls, duration)
    outcome = team.run("Which?", simulate=True, on_error="raise")
    return Sitting(outcome, policy.decision(outcome.board, DESK), calls)


def reasons(sitting):
    """Each member's bonuses, turn by turn."""
    found = defaultdict(list)
    for name, brief in sitting.calls:
        found[name].append(brief.reason.partition(":")[0])
    return found
