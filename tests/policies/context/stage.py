"""A board on which actors take scripted turns, one after another."""

import inspect

from hivespace import Grant, Team, Wait

NAMES = ("ann", "bob", "cy")


class Script:
    def __init__(self, steps):
        self.steps = steps

    def decide(self, view, bids, state):
        index = state or 0
        if index == len(self.steps) or view.in_flight():
            return Wait()
        name, _, *hide = self.steps[index]
        return Grant(name, state=index + 1, cue=index, hide=hide[0] if hide else None)


def play(*steps, posts=(), **options):
    """A step is an actor's name and a function of its turn. Gives their results and the board."""
    team, results = Team(desks=["law"], policies={"general": Script(steps)}), []

    async def act(turn):
        result = steps[turn.cue][1](turn)
        results.append(await result if inspect.isawaitable(result) else result)

    for name in NAMES:
        team.add(act, name=name)
    team.setup(lambda board: [board.post(value) for value in posts])
    return results, team.run(simulate=True, on_error="raise", **options).board


def say(name, text, **options):
    return name, lambda turn: turn.post(text, **options)
