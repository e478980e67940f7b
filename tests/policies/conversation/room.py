"""A scripted room, and ways to read what happened in it."""

from hivespace import Team
from hivespace_policies.conversation import Conversation, Message, transcript

DESKS = {"sam": "support", "kim": "support", "joe": "support", "lee": "legal", "tia": "tax"}


class Room:
    """Each member says its next line, or calls it if it is a function, and then falls silent."""

    def __init__(self, script, **settings):
        self.team = Team(desks=["support", "legal", "tax", "dm:lee"])
        self.talk = Conversation(self.team, people=["dana"], **settings)
        self.heard = []
        for name, desk in DESKS.items():
            self.talk.add(
                self._actor(script.get(name, [])), name=name, desk=desk, about=f"is {name}"
            )

    def _actor(self, lines):
        async def act(turn, row):
            before = sum(name == turn.actor for name, _, _ in self.heard)
            self.heard.append((turn.actor, row, turn.cue))
            line = lines[before] if before < len(lines) else None
            return await line(turn, row) if callable(line) else line

        return act

    def run(self, *said, desk="support", post=None, **options):
        def setup(board):
            for text in said:
                board.post(text, desk=desk, **(post or {}))

        self.outcome = self.team.run(setup=setup, simulate=True, **options)
        self.board = self.outcome.board
        return self

    @property
    def speakers(self):
        return [name for name, _, _ in self.heard]

    def channel(self, desk="support", reader=None):
        lines = transcript(self.board, reader).channel(desk)
        return [(line.author, getattr(line, "text", None)) for line in lines]

    def last(self):
        return self.board.observe(Message)[-1]


def slowly(text, seconds=10):
    async def line(turn, row):
        await turn.sleep(seconds)
        return text

    return line
