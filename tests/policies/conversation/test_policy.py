"""Who gets a turn, on a real hive."""

import attrs
import pytest

from hivespace import BadInput, Raw, Refused, Team, connect, open_hive, replay
from hivespace.testing import Faults, explore
from hivespace_policies.conversation import (
    AsideRules,
    Conversation,
    Desk,
    Message,
    Place,
    transcript,
)

from .room import Room, slowly

AUTO = [Desk("support", mode="auto")]


def test_the_lead_answers_a_person_in_one_turn():
    room = Room({"sam": ["hello"]}).run("hi")
    assert room.channel() == [("operator", "hi"), ("sam", "hello")]
    assert (room.outcome.reason, room.outcome.turns) == ("idle", 1)


def test_one_message_starts_one_turn_and_the_other_mentions_are_a_list():
    room = Room({}).run("@kim and @everyone and @#legal")
    assert room.speakers == ["kim"]
    assert room.heard[0][2].others == ("sam", "joe", "lee")


def test_everyone_from_an_agent_starts_nothing():
    assert Room({"sam": ["@everyone lunch"]}).run("hi").speakers == ["sam"]


def test_whom_a_message_is_for_outranks_its_mentions():
    assert Room({}).run(Message("is @kim right?", to="joe")).speakers == ["joe"]


def test_a_member_from_another_desk_answers_a_person_where_asked():
    assert Room({"lee": ["here"]}).run("@lee?").channel()[-1] == ("lee", "here")


def test_a_direct_chat_and_the_general_desk_have_their_responders():
    assert Room({}, chats=["dm:lee"]).run("hi", desk="dm:lee").speakers == ["lee"]
    assert Room({}).run("hi", desk="general").speakers == ["sam"]
    assert Room({}, orchestrator="tia").run("hi", desk="general").speakers == ["tia"]


@pytest.mark.parametrize(
    "slip", [{"orchestrator": "tim"}, {"desks": [Desk("tax", members=["tim"])]}]
)
def test_a_misspelt_member_in_the_settings_is_an_error(slip):
    with pytest.raises(BadInput, match="'tim' is not a member"):
        Room({}, **slip).run("hi")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"asides": True}, "asides is an AsideRules"),
        ({"asides": AsideRules(enabled=True)}, "every one would be refused"),
        ({"selector": "a-model"}, "selector is a function"),
        ({"timeout": "5"}, "timeout is seconds"),
        ({"desks": ["leagl"]}, "no desk 'leagl'"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_at_once(setting, message):
    with pytest.raises(BadInput, match=message):
        Room({}, **setting)


def test_the_decorator_needs_no_brackets():
    team = Team()

    @Conversation(team).member
    def sam(turn, row):
        return "hello"

    assert team.run("hi").board.observe(Message)[0].author == "sam"


def test_a_message_queued_for_a_member_who_then_retires_is_reported_as_stuck():
    async def leave(turn, row):
        await turn.sleep(5)
        turn.retire()

    outcome = Room({"sam": [leave]}).run("1", "2").outcome
    assert outcome.reason == "stuck"
    assert "sam has retired" in outcome.blockers[0]


def test_a_malformed_post_from_another_process_stops_nobody(tmp_path):
    @attrs.frozen
    class Lookalike:
        txt: int

    Lookalike.__name__, journal = "Message", tmp_path / "run.db"
    Room({}).run(journal=journal)
    with connect(journal) as remote:
        remote.post(Lookalike(1), desk="support")
        remote.post("hi", desk="support")
    assert Room({"sam": ["hello"]}).run(journal=journal).channel()[-1] == ("sam", "hello")


@pytest.mark.parametrize("kind", ["Pin", "Refiled", "Artifact"])
def test_a_malformed_post_of_a_class_that_only_a_fold_names_becomes_a_system_row(kind, tmp_path):
    journal = tmp_path / "run.db"
    Room({}).run(journal=journal)
    with connect(journal) as remote:
        remote.post(Raw(kind, {"txt": 1}), desk="support")
        remote.post("hi", desk="support")
    room = Room({"sam": ["hello"]}).run(journal=journal)
    assert room.channel()[1:] == [("operator", "hi"), ("sam", "hello")]
    note = transcript(room.board).row(1)
    assert note.role == "system" and note.text.startswith(f"posted an unreadable {kind}: ")


def test_mutual_mentions_stop_at_the_hop_limit_and_the_desk_is_told():
    room = Room({"sam": ["@kim"] * 9, "kim": ["@sam"] * 9}, max_hops=2).run("go")
    assert [(name, cue.hop) for name, _, cue in room.heard] == [("sam", 0), ("kim", 1), ("sam", 2)]
    assert room.channel()[-1] == ("switchboard:support", "^4 started no turn: hop_limit")


@pytest.mark.parametrize("queued", [False, True])
def test_plain_posts_count_hops_too(queued):
    async def bounce(turn, row):
        turn.post("@kim" if turn.actor == "sam" else "@sam")
        await turn.sleep(queued)

    room = Room({"sam": [bounce] * 9, "kim": [bounce] * 9}, max_hops=3).run("go")
    assert [cue.hop for _, _, cue in room.heard] == [0, 1, 2, 3]


def test_endless_chatter_stops_on_the_budget_and_the_outcome_names_who_used_it():
    room = Room({"sam": ["@kim"] * 99, "kim": ["@sam"] * 99}, max_hops=10**9)
    outcome = room.run("go", max_turns=40).outcome
    assert (outcome.reason, outcome.turns) == ("budget", 40)
    assert all(word in outcome.detail for word in ("turns", "sam", "kim"))


def test_an_empty_post_starts_nothing():
    assert Room({}).run("", " \n").speakers == []


def test_messages_for_a_busy_member_queue_in_order_and_hold_up_nobody_else():
    room = Room({"sam": [slowly("a"), slowly("b"), "c"], "kim": ["now"]})
    room.run("1", "2", "3", "@kim 4")
    assert [row.text for name, row, _ in room.heard if name == "sam"] == ["1", "2", "3"]
    assert [text for _, text in room.channel()[4:]] == ["now", "a", "b", "c"]


def test_a_member_that_raises_is_retried_at_the_same_hop():
    async def crash(turn, row):
        raise RuntimeError("once")

    room = Room({"sam": ["@kim"], "kim": [crash, "fine"]}).run("go")
    assert [(name, cue.hop) for name, _, cue in room.heard[1:]] == [("kim", 1), ("kim", 1)]
    assert room.channel()[-1] == ("kim", "fine")


def test_a_member_that_returns_no_text_is_told_what_to_do():
    assert "value=" in Room({"sam": [42]}).run("go").outcome.failures[0].message


def test_a_retired_lead_is_passed_over():
    async def leave(turn, row):
        turn.retire()

    assert Room({"sam": [leave]}).run("1", "@sam 2").speakers == ["sam", "kim"]


def test_any_actor_may_call_on_a_member_and_its_idle_posts_cost_one_turn_in_all():
    room = Room({})

    @room.team.actor(desk="support", start=True)
    async def monitor(turn):
        for n in range(200):
            turn.post(f"tick {n}")
        await turn.sleep(1)
        turn.post("@kim the disk is full")

    assert (room.run().speakers, room.outcome.turns) == (["kim"], 4)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (' "KIM".\n', ("kim", "selector")),
        ("`joe`", ("joe", "selector")),
        ("kim..", ("sam", "selector_invalid")),
        ("kim, I think", ("sam", "selector_invalid")),
        ("lee", ("sam", "selector_invalid")),
        (None, ("sam", "selector_invalid")),
        (ValueError(), ("sam", "selector_failed")),
    ],
)
def test_the_selector_runs_once_and_anything_but_a_candidate_yields_the_first(answer, expected):
    calls = []

    def selector(text, desk, candidates):
        calls.append((text, desk, [(one.id, one.about) for one in candidates]))
        if isinstance(answer, Exception):
            raise answer
        return answer

    [(name, _, cue)] = Room({}, desks=AUTO, selector=selector).run("who?").heard
    assert (name, cue.reason) == expected
    assert calls == [("who?", "support", [(n, f"is {n}") for n in ("sam", "kim", "joe")])]


def test_an_absent_selector_is_recorded_as_the_cause():
    assert Room({}, desks=AUTO).run("who?").heard[0][2].reason == "selector_absent"


def test_a_selection_is_recorded_work_and_its_tokens_count(tmp_path):
    journal = tmp_path / "run.db"
    room = Room({}, desks=AUTO, selector=lambda *_: ("kim", 12)).run("who?", journal=journal)
    assert (room.speakers, room.outcome.tokens) == (["kim"], 12)
    again = Room({}, desks=AUTO, selector=lambda *_: "joe")
    assert replay(again.team, journal) == room.outcome.digest
    assert again.speakers == ["kim"]


def test_referral_by_mention_is_opt_in():
    assert Room({"sam": ["@#legal ok?"]}).run("go").speakers == ["sam"]
    room = Room({"sam": ["@lee ok?"], "lee": ["yes"]}).run("go")
    assert (room.channel()[-1], room.channel("legal")) == (("lee", "yes"), [])


@pytest.mark.parametrize("question", ["@#legal ok?", "@lee ok?"])
@pytest.mark.parametrize("answer", ["yes", "@sam yes", "yes, says @#legal"])
def test_an_answer_comes_back_with_no_routing_code_in_the_answerer(question, answer):
    room = Room({"sam": [question, "done"], "lee": [answer]}, reach="desks").run("go")
    assert room.channel("legal") == [("sam", question), ("lee", answer)]
    assert room.channel()[1:] == [("sam", question), ("lee", answer), ("sam", "done")]
    _, row, cue = room.heard[-1]
    assert (row.author, row.via, cue.hop, room.outcome.ok) == ("lee", "legal", 2, True)


def test_a_referral_from_a_thread_goes_to_the_channel_and_returns_to_the_thread():
    room = Room({"sam": [None, "@#legal ok?", "done"], "lee": ["yes"]}, reach="desks")
    room.team.setup(lambda b: b.post("sub", desk="support", parent=b.post("root", desk="support")))
    board = room.team.run(simulate=True).board
    assert [cue.place for _, _, cue in room.heard[2:]] == [Place("legal"), Place("support", 1)]
    assert [r.text for r in transcript(board).thread(1)][2:] == ["@#legal ok?", "yes", "done"]


def test_nested_referrals_unwind_in_order():
    script = {"sam": ["@#legal a?", "done"], "lee": ["@#tax b?", "a!"], "tia": ["b!"]}
    room = Room(script, reach="desks").run("go")
    assert room.speakers == ["sam", "lee", "tia", "lee", "sam"]
    assert room.channel()[-2:] == [("lee", "a!"), ("sam", "done")]


def test_an_answer_handed_to_a_colleague_still_comes_back():
    script = {"lee": ["@#support ok?"], "sam": ["@kim knows"], "kim": ["yes"]}
    room = Room(script, reach="desks").run("go", desk="legal")
    assert room.speakers == ["lee", "sam", "kim", "lee"]
    assert room.channel("legal")[-1] == ("kim", "yes")


def test_an_answer_with_no_hop_left_is_shown_at_home_and_starts_no_turn():
    room = Room({"sam": ["@#legal ok?"], "lee": ["yes"]}, reach="desks", max_hops=1).run("go")
    assert room.speakers == ["sam", "lee"]
    assert room.channel()[-2] == ("lee", "yes")
    assert "hop_limit" in room.channel()[-1][1]


@pytest.mark.parametrize(("line", "reason"), [(None, "no_reply"), (slowly("late", 99), "timeout")])
def test_a_refusal_or_a_timeout_reaches_the_asker(line, reason):
    room = Room({"sam": ["@#legal ok?"], "lee": [line]}, reach="desks", timeout=5).run("go")
    name, row, cue = room.heard[-1]
    assert (name, row.role, cue.reason) == ("sam", "system", reason)
    assert f"got no answer from lee: {reason}" in row.text


def test_a_mention_of_a_desk_whose_only_member_retired_is_refused_aloud():
    async def dismiss(turn, row):
        turn.retire("lee")
        return "@#legal ok?"

    assert "empty_desk" in Room({"sam": [dismiss]}, reach="desks").run("go").channel()[-1][1]


def asking(room, desk):
    async def line(turn, row):
        try:
            return "heard " + (await room.talk.ask(turn, desk, "@tia ok?")).text
        except Refused as refusal:
            return str(refusal)

    return line


def test_ask_waits_for_the_answer_inside_the_turn():
    script = {"sam": [], "lee": ["yes"]}
    room = Room(script)
    script["sam"].append(asking(room, "legal"))
    assert room.run("go").channel()[1:] == [
        ("sam", "@tia ok?"),
        ("lee", "yes"),
        ("sam", "heard yes"),
    ]
    assert room.speakers == ["sam", "lee"]


def test_asking_a_misspelt_desk_lists_the_real_ones_and_creates_nothing():
    script = {"sam": []}
    room = Room(script)
    script["sam"].append(asking(room, "leagl"))
    [_, (_, said)] = room.run("go").channel()
    assert said == "unknown_desk: there is no desk 'leagl'; the desks are: support, legal, tax"


def test_asking_back_the_member_who_waits_is_a_cycle():
    script = {"sam": [], "lee": []}
    room = Room(script)
    script["sam"].append(asking(room, "legal"))
    script["lee"].append(asking(room, "support"))
    assert room.run("go").channel()[-1][1].startswith("heard cycle")


def stateless_team():
    team = Team(desks=["support", "legal"])
    talk = Conversation(team, reach="desks", desks=AUTO, selector=lambda *_: "sam")

    @talk.member(desk="support")
    async def sam(turn, row):
        await turn.sleep(1)
        return f"closed: {row.text}" if row.via else f"@#legal {row.text}"

    talk.add(lambda turn, row: None, name="kim", desk="support")
    talk.add(lambda turn, row: row.text.split()[-1].upper(), name="lee", desk="legal")
    team.setup(lambda board: [board.post(text, desk="support") for text in ("a", "@sam b")])
    return team


def test_stopping_and_resuming_after_every_turn_changes_nothing(tmp_path):
    whole = stateless_team().run(simulate=True)
    for _ in range(whole.turns + 1):
        outcome = stateless_team().run(journal=tmp_path / "run.db", simulate=True, max_turns=1)
    assert (outcome.reason, outcome.digest) == ("idle", whole.digest)


def test_every_message_is_answered_once_under_any_schedule_and_crash():
    def final(board):
        said = [entry.value.text for entry in board.observe(Message)]
        assert sorted(text for text in said if "closed" in text) == ["closed: A", "closed: B"]

    result = explore(stateless_team(), final=final, runs=40, faults=Faults(crash=0.1))
    assert result.ok, result.failure


@pytest.mark.anyio
async def test_a_person_is_answered_live_and_keeps_their_name():
    room = Room({"sam": ["hello"]})
    async with open_hive(room.team) as hive:
        await hive.post("hi", author="dana", desk="support")
        board = (await hive.run()).board
        rows = transcript(board).channel("support")
    assert [(row.author, row.role) for row in rows] == [("dana", "person"), ("sam", "agent")]
