"""The board against a plain list, through a handler that does what the state machine says."""

import attrs
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from hivespace import Team, match
from tests.runtime.values import Task

DESKS, LEVELS, NAMES = ["general", "near", "far"], ["low", "high"], ["a", "b"]
STATES = [None, "blocked", "open", "claimed", "consumed", "failed"]


@attrs.define
class Row:
    seq: int
    value: Task
    desk: str
    level: str
    priority: int
    after: list[int]
    key: str | None
    state: str = "open"


@attrs.frozen
class Wanted:
    name: str | None
    desk: str | None
    level: str | None
    odd: bool

    def pattern(self):
        pattern = match(Task, name=self.name) if self.name else match(Task)
        pattern = pattern.at(desk=self.desk, level=self.level)
        return pattern.where(lambda task: task.size % 2) if self.odd else pattern

    def fits(self, row):
        return (
            self.name in (None, row.value.name)
            and row.desk in ([self.desk] if self.desk else ["near", "general"])
            and self.level in (None, row.level)
            and (row.value.size % 2 or not self.odd)
        )


def wanted(desks):
    maybe = [st.none() | st.sampled_from(options) for options in (NAMES, desks, LEVELS)]
    return st.builds(Wanted, *maybe, st.booleans())


class BoardModel(RuleBasedStateMachine):
    """Each step is added to a script with the result that the list gives. The script then runs."""

    def __init__(self):
        super().__init__()
        self.rows, self.script = [], []

    def expect(self, action, result):
        self.script.append((action, result))

    def held(self):
        return [row for row in self.rows if row.state == "claimed"]

    @rule(
        task=st.builds(Task, st.sampled_from(NAMES), st.integers(0, 3)),
        desk=st.sampled_from(DESKS),
        level=st.sampled_from(LEVELS),
        priority=st.integers(0, 2),
        key=st.none() | st.sampled_from("kl"),
        picks=st.lists(st.integers(0, 50), max_size=2),
    )
    def post(self, task, desk, level, priority, key, picks):
        after = sorted({pick % len(self.rows) + 1 for pick in picks}) if self.rows else []
        row = next((r for r in self.rows if key and (r.desk, r.key) == (desk, key)), None)
        if row is None:
            row = Row(len(self.rows) + 1, task, desk, level, priority, after, key, "blocked")
            self.rows.append(row)
        options = {"desk": desk, "level": level, "priority": priority, "key": key, "after": after}
        self.expect(lambda turn: turn.post(task, **options).seq, row.seq)
        self.settle(commit=bool(after))

    @rule(wanted=wanted(DESKS[:2]))
    def claim(self, wanted):
        rows = [row for row in self.rows if row.state == "open" and wanted.fits(row)]
        best = min(rows, key=lambda row: (-row.priority, row.seq), default=None)
        if best:
            best.state = "claimed"
        self.expect(
            lambda turn: getattr(turn.claim(wanted.pattern()), "seq", None), best and best.seq
        )

    @precondition(held)
    @rule(pick=st.integers(0, 50), verb=st.sampled_from(["release", "consume", "fail"]))
    def let_go(self, pick, verb):
        row = self.held()[pick % len(self.held())]
        row.state = {"release": "open", "consume": "consumed", "fail": "failed"}[verb]
        self.expect(lambda turn: getattr(turn, verb)(row.seq, *["why"] * (verb == "fail")), None)
        self.settle(commit=any(row.seq in other.after for other in self.rows))

    @rule()
    def commit(self):
        self.expect(None, None)

    @rule(wanted=wanted(DESKS), state=st.sampled_from(STATES), last=st.none() | st.integers(0, 3))
    def observe(self, wanted, state, last):
        seqs = [row.seq for row in self.rows if wanted.fits(row) and state in (None, row.state)]
        self.expect(lambda turn: turn.count(wanted.pattern(), state=state), len(seqs))
        self.expect(
            lambda turn: [e.seq for e in turn.observe(wanted.pattern(), state=state, last=last)],
            seqs if last is None else seqs[max(len(seqs) - last, 0) :],
        )

    def settle(self, commit):
        """Dependants move when the turn commits."""
        for row in self.rows:
            before = {self.rows[seq - 1].state for seq in row.after}
            if row.state == "blocked":
                row.state = (
                    "failed"
                    if "failed" in before
                    else "blocked"
                    if before - {"consumed"}
                    else "open"
                )
        if commit:
            self.commit()

    @invariant()
    def states_agree(self):
        states = [row.state for row in self.rows]
        self.expect(lambda turn: [turn.status(s + 1).state for s in range(turn.size)], states)

    def teardown(self):
        team = Team(desks=DESKS, levels=LEVELS)

        @team.actor(desk="near", start=True)
        async def actor(turn):
            for action, result in self.script:
                assert (await turn.sleep(0) if action is None else action(turn)) == result

        board = team.run(simulate=True, on_error="raise").board
        assert [entry.value for entry in board.observe()] == [row.value for row in self.rows]
        assert all(board.status(row.seq).state == "consumed" for row in self.held())


TestBoard = BoardModel.TestCase
TestBoard.settings = settings(max_examples=150, stateful_step_count=40)
