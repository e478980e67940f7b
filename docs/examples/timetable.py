"""A planner, two critics and a decider that share nothing but the board.

    python docs/examples/timetable.py

No actor remembers anything, and none bids: a control unit reads the board and calls on the next.
The planner knows only the talks and the hours. It learns the rest from the critics' objections.
"""

from collections.abc import Sequence
from itertools import combinations, product

from attrs import frozen

from hivespace import Bid, Close, Entry, Grant, Setup, Team, Turn, View, Wait, match

ROUNDS = 12


@frozen
class Brief:
    talks: tuple[str, ...]
    hours: tuple[int, ...]
    rooms: int


@frozen
class Plan:
    hours: dict[str, int]


@frozen
class Review:
    """A critic's word on one plan. With nothing in it, it is consent."""

    not_at: tuple[tuple[str, int], ...] = ()
    apart: tuple[tuple[str, str], ...] = ()


@frozen
class Decision:
    text: str
    agreed: bool


team = Team(levels=["brief", "plan", "review", "decision"], types=[Brief, Plan, Review, Decision])


@team.setup
def brief(board: Setup) -> None:
    talks = ("leases", "journals", "replay", "bidding", "folds", "desks")
    board.post(Brief(talks, hours=(9, 10, 11), rooms=2))


@team.actor()
async def planner(turn: Turn) -> None:
    """Propose the first timetable that meets every objection so far."""
    brief = turn.observe(Brief)[0].value
    entries = turn.observe(Review)
    not_at = {pair for entry in entries for pair in entry.value.not_at}
    apart = {pair for entry in entries for pair in entry.value.apart}
    for hours in product(brief.hours, repeat=len(brief.talks)):
        plan = dict(zip(brief.talks, hours, strict=True))
        fits = max(map(hours.count, brief.hours)) <= brief.rooms
        if fits and not_at.isdisjoint(plan.items()) and all(plan[a] != plan[b] for a, b in apart):
            older = next(iter(turn.observe(Plan, last=1)), None)
            turn.post(Plan(plan), level="plan", cites=entries, supersedes=older)
            return
    turn.post(Decision("no timetable meets every objection", agreed=False), level="decision")


@team.actor()
async def speakers(turn: Turn, plan: Entry[Plan]) -> None:
    away = [("leases", 9), ("journals", 9), ("replay", 11), ("desks", 11), ("folds", 10)]
    clashes = tuple(pair for pair in away if pair in plan.value.hours.items())
    turn.reply(plan, Review(not_at=clashes), level="review")


@team.actor()
async def audience(turn: Turn, plan: Entry[Plan]) -> None:
    tracks = [("journals", "replay", "folds"), ("leases", "bidding")]
    hours = plan.value.hours
    pairs = [pair for track in tracks for pair in combinations(track, 2)]
    turn.reply(
        plan, Review(apart=tuple(p for p in pairs if hours[p[0]] == hours[p[1]])), level="review"
    )


@team.actor()
async def decider(turn: Turn, plan: Entry[Plan]) -> None:
    talks = sorted(plan.value.hours.items(), key=lambda talk: talk[1])
    text = ", ".join(f"{hour}:00 {talk}" for talk, hour in talks)
    turn.post(Decision(text, agreed=has_consent(turn, plan)), level="decision")


def has_consent(view: View, plan: Entry[Plan]) -> bool:
    return all(review.value == Review() for review in view.observe(Review, cites=plan))


class ControlUnit:
    def decide(self, view: View, bids: Sequence[Bid], state: None) -> Grant | Wait | Close:
        if view.in_flight():
            return Wait()
        if view.count(Decision):
            return Close("agreed" if view.count(match(Decision, agreed=True)) else "not agreed")
        if not view.count(Plan):
            return Grant("planner", reason="there is no plan")
        (plan,) = view.observe(Plan, last=1)
        heard = [review.author for review in view.observe(Review, cites=plan)]
        for critic in ("speakers", "audience"):
            if critic not in heard:
                return Grant(critic, plan, reason="it has not seen this plan")
        if has_consent(view, plan) or view.count(Plan) == ROUNDS:
            return Grant("decider", plan, reason="consent, or the last round")
        return Grant("planner", reason="there are objections")


team.policy("general", ControlUnit())

if __name__ == "__main__":
    outcome = team.run()
    decision = outcome.board.observe(Decision)[0].value
    verdict = "Agreed" if decision.agreed else "Not agreed"
    print(f"{verdict} after {outcome.board.count(Plan)} plans: {decision.text}")
