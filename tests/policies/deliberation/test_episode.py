import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivespace import BadInput
from hivespace_policies.deliberation import Deliberation, Directory, Pool, Salience
from tests.policies.deliberation.room import reasons, sit

AGREE = ["!propose #x", "!commit #x"]


def test_a_commit_after_the_quorum_decides():
    sitting = sit(Deliberation(), a=AGREE, b=AGREE, c=["!propose #y", "!commit #x"])
    assert str(sitting.decision) == "converged on #x: committed with 2 of 3 behind it"
    assert [brief.phase for _, brief in sitting.calls] == ["deliberate"] * 2 + ["commit"] * 2
    assert sitting.outcome.reason == "closed"


def test_a_commit_before_the_quorum_does_not():
    sitting = sit(Deliberation(), a=["!propose #x\n!commit #x"], b=["!propose #x\n!commit #x"])
    assert (sitting.decision.ending, sitting.decision.topic) == ("exhausted", None)


def test_a_commit_that_is_taken_back_at_once_does_not():
    def waver(turn):
        turn.post("no", supersedes=turn.post("!commit #x"))

    sitting = sit(Deliberation(), a=["!propose #x", waver], b=["!propose #x"])
    assert sitting.decision.ending == "exhausted"


def test_a_commit_in_the_last_turn_counts_unless_told_otherwise():
    assert sit(Deliberation(budget=3), a=AGREE, b=AGREE).decision.topic == "x"
    strict = Deliberation(budget=3, count_last_commit=False)
    assert sit(strict, a=AGREE, b=AGREE).decision.ending == "exhausted"


def test_the_commit_phase_outlasts_the_quorum():
    sitting = sit(Deliberation(), a=["!propose #x", "!object >3 ^2"], b=AGREE)
    assert [brief.phase for _, brief in sitting.calls[2:]] == ["commit"] * 4
    assert sitting.decision.ending == "exhausted"


def test_two_camps_deadlock_only_when_nobody_is_neutral():
    camps = {"a": ["!propose #x"], "b": ["!propose #y"]}
    assert sit(Deliberation(threshold=1), **camps).decision.ending == "deadlocked"
    assert sit(Deliberation(threshold=1), **camps, c=[]).decision.ending == "exhausted"


def test_a_room_with_nothing_to_add_ends_idle():
    sitting = sit(Deliberation(), a=["!ack"], b=["!ack"], c=["!ack"])
    assert (sitting.decision.ending, sitting.order) == ("idle", ["a", "b", "c"])


def test_an_ack_given_blind_does_not_cost_the_next_turn():
    sitting = sit(Deliberation(), a=AGREE, b=["!ack", "!support #x ^2"])
    assert sitting.standing("x").supporters == ("a", "b")


@pytest.mark.parametrize(
    ("size", "budget", "threshold"), [(1, 6, 1), (2, 6, 2), (4, 12, 3), (40, 120, 21)]
)
def test_the_defaults_scale_with_the_room(size, budget, threshold):
    sitting = sit(Deliberation(), **{f"m{n}": ["!question"] * 6 for n in range(size)})
    assert (len(sitting.calls), sitting.calls[0][1].threshold) == (budget, threshold)


def test_a_large_room_does_not_forget_its_opening():
    scripts = {f"m{n}": AGREE if n % 2 == 0 else ["hm", "!commit #x"] for n in range(121)}
    assert sit(Deliberation(), **scripts).decision.topic == "x"


@pytest.mark.parametrize("blind", [True, False])
def test_the_opening_hides_other_members_from_reads_and_from_the_briefing(blind):
    seen = []

    def look(turn):
        seen.append([entry.value for entry in turn.observe()])
        turn.post("hm")

    sitting = sit(Deliberation(blind=blind), a=["!propose #secret"], b=[look, look])
    assert seen[0] == (["Which?"] if blind else ["Which?", "!propose #secret"])
    assert "!propose #secret" in seen[1]
    assert ("secret" in str(sitting.calls[1][1])) is not blind


def test_a_member_who_writes_nothing_does_not_keep_the_room_blind():
    sitting = sit(Deliberation(), a=["!propose #x"], b=[lambda turn: None])
    assert [brief.blind for _, brief in sitting.calls[:3]] == [True, True, False]


def test_the_opening_costs_one_latency_and_each_later_turn_another():
    sitting = sit(Deliberation(), duration=10, **{f"m{n}": AGREE for n in range(8)})
    assert (sitting.decision.topic, len(sitting.calls), sitting.outcome.elapsed) == ("x", 9, 20)


def test_a_cited_member_gets_the_floor_first():
    sitting = sit(Deliberation(), a=["hm", "!question ^4"], b=[], c=["!propose #x"])
    assert (sitting.order[4], reasons(sitting)["c"][1]) == ("c", "addressed")


def test_a_neutral_member_is_called_to_break_a_tie():
    sitting = sit(Deliberation(), a=["!propose #x"], b=["!propose #y"], c=[])
    assert (sitting.order[:4], reasons(sitting)["c"][1]) == (["a", "b", "c", "c"], "dissent")


def test_a_dominant_member_yields_to_the_quietest():
    scripts = {"a": ["!propose #x ^1"], "b": [], "c": []}
    sitting = sit(Deliberation(), **scripts)
    assert (sitting.order.count("a"), reasons(sitting)["b"][0]) == (1, "quiet")
    assert sit(Deliberation(dominance_cap=100), **scripts).order.count("a") == 3


def test_an_affinity_for_the_topic_moves_a_member_up():
    scripts = {"a": ["!propose #x"], "b": [], "c": []}
    keen = {"c": {"x": 100}}
    assert sit(Deliberation(affinities=keen), **scripts).order[:2] == ["a", "c"]
    deaf = Deliberation(affinities=keen, salience=Salience(relevance=0))
    assert sit(deaf, **scripts).order[:2] == ["a", "b"]


def test_the_directory_calls_on_who_knows_the_contested_option():
    scripts = {"a": ["!propose #x"], "b": [], "c": ["!evidence #x it is slow"]}
    assert sit(Deliberation(), **scripts).order[3] == "a"
    sitting = sit(Deliberation(directory=Directory()), **scripts)
    assert (sitting.order[3], reasons(sitting)["c"][1]) == ("c", "knows")


@pytest.mark.parametrize(("cap", "called"), [(None, "c"), (1, "a")])
def test_a_deferral_hands_the_floor_to_the_expert_until_the_cap(cap, called):
    policy = Deliberation(directory=Directory(defer_cap=cap))
    assert sit(policy, a=["!propose #x"], b=["!defer #y"], c=["!evidence #y"]).order[3] == called


def test_the_directory_weighs_deposits_and_citations_of_them():
    policy = Deliberation(budget=3)
    board = sit(policy, a=["!evidence #x"], b=["!support #x ^2"], c=["!propose #x"]).outcome.board
    # Two rows old decays to 950, one row old to 975.
    expected = {"a": (30 * 950 + 20 * 975) // 10, "b": 30 * (600 * 975 // 1000) // 10}
    assert Directory().who_knows(board, "panel", "x") == expected


def test_a_deferral_moves_nobody_up_and_is_not_offered_unless_there_is_a_directory():
    deferring, asking = (
        sit(Deliberation(), a=["!propose #x"], b=[line], c=["!evidence #y"])
        for line in ("!defer #y", "!question #y")
    )
    assert (deferring.order, reasons(deferring)) == (asking.order, reasons(asking))
    assert deferring.decision == asking.decision
    assert not any("!defer" in str(brief) for _, brief in deferring.calls)


def weights(directory, **scripts):
    board = sit(Deliberation(budget=len(scripts)), **scripts).outcome.board
    return directory.who_knows(board, "panel", "x")


@pytest.mark.parametrize(
    ("first", "second", "weight"),
    [
        pytest.param("!evidence #x", "hm", 3 * 975, id="evidence"),
        pytest.param("!refute #x ^1", "hm", 3 * 585, id="a grounded trace"),
        pytest.param("!propose #x\n!question #x ^1", "!support #x ^2", None, id="no deposit"),
        pytest.param("!evidence", "!question #x ^2", 2 * 1000, id="cited for the topic"),
        pytest.param("!evidence\n!evidence", "!question #x ^2", 2000, id="once for each citer"),
        pytest.param("!evidence", "!question #y ^2", None, id="cited for another topic"),
        pytest.param("!evidence #x", "!object >2", 3 * 975, id="discredit stops at zero"),
        pytest.param(
            "!evidence",
            "!object >2\n" + "!question #x ^2\n" * 3,
            2 * (3000 - 2000),
            id="discredit through a citation, clamped only at the end",
        ),
        pytest.param("!evidence #x\n!defer #x", "hm", 0, id="a deferral zeroes"),
    ],
)
def test_what_a_member_weighs_in_the_directory(first, second, weight):
    assert weights(Directory(), a=[first], b=[second]).get("a") == weight


def test_a_weight_is_bounded_and_lapses_with_the_window():
    scripts = {"a": ["!evidence #x"], "b": [], "c": []}
    assert weights(Directory(specialisation=10**6), **scripts) == {"a": 1_000_000}
    assert weights(Directory(window=1), **scripts) == {}


@pytest.mark.parametrize(
    ("said", "settings", "knows"),
    [
        ("!evidence #x\n!question #x", {"directory": Directory(floor=3000)}, True),
        ("!evidence #x", {"directory": Directory(floor=3001)}, False),
        ("!evidence #x\n!support #x", {"directory": Directory()}, False),
        ("hm", {"directory": Directory(), "affinities": {"b": {"x": 100}}}, True),
        ("hm", {"directory": Directory(), "affinities": {"b": {"x": 99}}}, False),
    ],
)
def test_who_knows_must_reach_the_floor_and_have_taken_no_side(said, settings, knows):
    scripts = {"a": ["!propose #x"], "b": [said]}
    bonuses = reasons(sit(Deliberation(budget=3, **settings), **scripts))
    assert ("knows" in bonuses["b"]) is knows


def test_the_contested_option_is_the_best_backed_of_those_that_do_not_carry():
    scripts = {
        "a": ["!propose #x\n!propose #y\n!propose #z"],
        "b": ["!propose #x\n!propose #z"],
        "c": ["!propose #x"],
        "d": ["!evidence #x\n!evidence #y"],
        "e": ["!evidence #z"],
    }
    bonuses = reasons(sit(Deliberation(budget=6, directory=Directory()), **scripts))
    assert [name for name in bonuses if "knows" in bonuses[name]] == ["e"]


def offer(sitting, turn):
    """Who won a turn, from 1, with which bonus and for how much."""
    name, brief = sitting.calls[turn - 1]
    bonus, amount = re.match(r"(\w+): .* at (\d+);", brief.reason).groups()
    return name, bonus, int(amount)


IMPORTANCE_ALONE = Salience(recency=0, importance=10, relevance=0)
NO_SALIENCE = Salience(recency=0, importance=0, relevance=0)
RESTED = 250  # what sitting out one turn adds to an offer


@pytest.mark.parametrize(
    ("kind", "importance"),
    {
        "commit": 1000,
        "propose": 900,
        "refute": 850,
        "object": 800,
        "evidence": 600,
        "support": 500,
        "question": 300,
        "defer": 200,
    }.items(),
)
def test_each_kind_of_trace_has_its_importance(kind, importance):
    policy = Deliberation(salience=IMPORTANCE_ALONE, dominance_cap=100)
    assert offer(sit(policy, a=[f"!{kind} #x ^1"], b=[]), 2)[2] == importance + RESTED


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("!propose #x", "!question >2", ("a", "addressed", 2000 - 500 + RESTED)),
        ("!propose #x\n!propose #y", "hm", ("c", "dissent", 1500 + 2 * RESTED)),
        ("!propose #x", "!evidence #x", ("b", "knows", 1250 - 500 + RESTED)),
        ("hm", "hm", ("c", "salience", 2 * RESTED)),
    ],
)
def test_each_bonus_has_its_size(first, second, expected):
    policy = Deliberation(salience=NO_SALIENCE, directory=Directory(), blind=False)
    sitting = sit(policy, a=[first], b=[second], c=[])
    assert offer(sitting, 3) == expected


def test_the_quietest_gains_a_thousand_and_whoever_dominates_loses_three():
    policy = Deliberation(salience=NO_SALIENCE)
    assert offer(sit(policy, a=["!propose #x ^1"], b=[]), 2) == ("b", "quiet", 1000 + RESTED)
    loud = Deliberation(salience=Salience(recency=0, importance=100, relevance=0))
    assert offer(sit(loud, a=["!propose #x ^1"]), 2) == ("a", "quiet", 9000 + 1000 - 3000 - 500)


def test_a_member_who_backs_nothing_cannot_dominate():
    assert reasons(sit(Deliberation(), a=["!evidence ^1"], b=[]))["b"][0] == "salience"


@pytest.mark.parametrize(("cap", "urge"), [(2, 900), (3, 1400), (0, 1400)])
def test_support_for_an_option_with_enough_supporters_draws_no_attention(cap, urge):
    policy = Deliberation(salience=IMPORTANCE_ALONE, repetition_cap=cap, dominance_cap=100)
    sitting = sit(policy, a=["!propose #x"], b=["!support #x ^1"], c=[])
    assert offer(sitting, 3) == ("c", "salience", urge + 2 * RESTED)


def test_an_affinity_counts_up_to_a_hundred():
    policies = (Deliberation(affinities={"b": {"x": n}}) for n in (99, 100, 500))
    less, full, more = (offer(sit(p, a=["!propose #x"], b=[]), 2)[2] for p in policies)
    assert less + 20 == full == more


def test_a_room_is_idle_once_no_urge_reaches_its_threshold():
    sitting = sit(Deliberation(), a=[], b=[])
    assert (sitting.decision.ending, sitting.order) == ("idle", ["a", "b"])


LINES = st.builds(
    "!{} #{} {} >{} ^{}".format,
    st.sampled_from(
        [
            *("propose", "support", "commit", "object", "refute", "ack", "supersede", "defer"),
            *("evidence", "estimate", "estimate", "ruleout"),
        ]
    ),
    st.sampled_from("xy"),
    st.integers(0, 100),
    st.integers(0, 9),
    st.integers(0, 9),
)
SCRIPTS = st.dictionaries(
    st.sampled_from("abcd"), st.lists(st.lists(LINES, max_size=3).map("\n".join)), min_size=1
)


@given(SCRIPTS, st.sampled_from([None, 1]))
@pytest.mark.parametrize("policy", [Deliberation(directory=Directory()), Pool()])
def test_whatever_is_said_an_episode_ends_in_bounds_on_an_option_that_carries(
    policy, scripts, duration
):
    sitting = sit(policy, duration, **scripts)
    assert len(sitting.calls) <= max(6, 3 * len(scripts))
    carried = [standing.topic for standing in sitting.decision.standings if standing.carries]
    if sitting.decision.ending == "converged":
        assert carried == [sitting.decision.topic]
    else:
        assert sitting.decision.topic is None


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Deliberation(threshold=0), "threshold must be a whole number from 1"),
        (lambda: Deliberation(window=2.5), "window"),
        (lambda: Deliberation(blind="no"), "True or False"),
        (lambda: Deliberation(members="ab"), "members must list"),
        (lambda: Deliberation(directory=True), "must be a Directory"),
        (lambda: Deliberation(affinities={"a": 3}), "by member and topic"),
        (lambda: Salience(half_life=0), "half_life"),
        (lambda: Directory(defer_cap=0), "defer_cap"),
        (lambda: Deliberation(window=0), "window"),
        (lambda: Deliberation(refutation_cap=0), "refutation_cap"),
        (lambda: Directory(half_life=0), "half_life"),
        (lambda: Directory(window=0), "window"),
        (lambda: Pool(rounds=-1), "rounds"),
        (lambda: Pool(members=["a", "b"], clerk="a"), "clerk 'a' has no vote"),
        (lambda: sit(Deliberation(affinities={"z": {"x": 90}}), a=[]), "'z', who is no actor"),
        (lambda: sit(Deliberation(threshold=3), a=[], b=[]), "3 exceeds its 2 members"),
        (lambda: sit(Pool(members=["a", "z"]), a=[]), "'z' is not seated"),
        (lambda: sit(Pool(clerk="z"), a=[]), "'z' is not seated"),
        (lambda: sit(Pool()), "has no members"),
    ],
)
def test_a_setting_that_cannot_work_is_named(make, message):
    with pytest.raises(BadInput, match=message):
        make()


def test_an_offer_is_the_salience_of_the_whole_episode_plus_the_bonus_less_the_threshold():
    """Against the formula, trace by trace, for long enough that the first traces have decayed."""
    lines = ["!propose #x", "!evidence #y", "hm", "!question #x"] * 10
    policy = Deliberation(
        budget=40, threshold=1, salience=Salience(half_life=3), affinities={"a": {"x": 80}}
    )
    weights = {"!propose #x": (900, 80), "!evidence #y": (600, 50), "!question #x": (300, 80)}
    calls = sit(policy, a=lines).calls
    assert len(calls) == 40
    for spoken, (_, brief) in enumerate(calls):
        urge = 0
        for age, line in enumerate(reversed(lines[:spoken])):
            if line in weights:
                top, (importance, relevance) = 1000 >> (age // 3), weights[line]
                decay = top - (top - top // 2) * (age % 3) // 3
                urge += (5 * decay + 30 * importance + 20 * 10 * relevance) // 10
        assert f"offers at {urge - 500 * spoken};" in brief.reason
