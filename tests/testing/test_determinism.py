import datetime
import logging
import random
import threading
import time
import uuid
from time import monotonic

import pytest

from hivespace import BadInput, Team
from hivespace.testing import assert_deterministic
from tests.runtime.values import Task, office


def posting(make):
    team = Team()

    @team.actor(start=True)
    async def poster(turn):
        await turn.sleep(1)
        turn.post(("made", make()))

    return team


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda: time.time() > 0, "wall clock"),
        (lambda: monotonic(), "wall clock"),
        (lambda: datetime.date.today().year, "wall clock"),
        (lambda: datetime.datetime.now().year, "wall clock"),
        (lambda: random.random() < 2, "global random"),
        (lambda: random.choice("ab"), "global random"),
        (lambda: str(uuid.uuid4()), "global random"),
        (lambda seen=[]: seen.append(1) or len(seen), "state outside the board"),
        (lambda: " ".join({"ash", "birch", "cedar", "elm", "fir"}), "order of a set"),
    ],
)
def test_a_handler_that_is_not_deterministic_is_pointed_at(make, advice):
    with pytest.raises(AssertionError, match=f"(?s)turn 2, actor 'poster'.*{advice}"):
        assert_deterministic(posting(make))


def test_a_bid_that_reads_the_clock_is_caught_with_its_line():
    team = Team()
    team.add(lambda turn, task: None, name="w", claims=Task, bid=lambda v, e: time.time() * 0)
    with pytest.raises(AssertionError, match=r"in a bid.*test_determinism.py, line \d+, reads"):
        assert_deterministic(team, Task("x"))


def test_work_logging_and_the_turns_own_clock_and_dice_are_allowed():
    team = office()

    @team.actor(start=True)
    async def proper(turn):
        logging.getLogger("test").warning("noted")
        turn.post((await turn.work(time.time), await turn.work(random.random)))
        turn.post((turn.now, turn.random.random(), " ".join(sorted({"a", "b", "c"}))))

    assert assert_deterministic(team, processes=2) is None


def test_deps_that_cannot_leave_the_process_are_explained():
    with pytest.raises(BadInput, match="processes=0"):
        assert_deterministic(Team(), deps=threading.Lock())
