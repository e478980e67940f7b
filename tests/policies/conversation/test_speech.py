"""What a message carries, who hears it, and the other two kinds of entry."""

import attrs
import pytest

from hivespace import BadInput, Conflict
from hivespace_policies.context import build_context
from hivespace_policies.conversation import (
    AsideRules,
    Message,
    Pin,
    Place,
    ReadMark,
    Refiled,
    Telemetry,
    catch_up,
    read_artifact,
    transcript,
    unread,
    write_artifact,
)

from .room import Room, slowly

ASIDES = AsideRules(enabled=True, max_members=1, max_messages=2, must_surface=True)


@attrs.frozen
class Price:
    euros: int


def doing(action, *said, script=None, **settings):
    """Run a room in which sam answers the first message by calling `action(talk, turn)`."""

    async def line(turn, row):
        room.result = action(room.talk, turn)

    room = Room({"sam": [line], **(script or {})}, **settings)
    return room.run(*said or ["go"], on_error="raise")


def test_a_reply_keeps_the_topic_and_says_apart_whom_it_is_for():
    room = doing(lambda talk, turn: talk.say(turn, "look", to="kim"), Message("hi", topic="tax"))
    assert (room.last().value.topic, room.last().value.to) == ("tax", ("kim",))
    assert room.speakers == ["sam", "kim"]


@pytest.mark.parametrize("option", ["to", "aside"])
def test_a_message_to_nobody_is_refused(option):
    with pytest.raises(BadInput, match="nobody is named 'kym'"):
        doing(lambda talk, turn: talk.say(turn, "look", **{option: "kym"}), asides=ASIDES)


def test_a_message_to_a_retired_member_is_refused():
    async def line(turn, row):
        turn.retire("kim")
        await turn.sleep(0)
        room.talk.say(turn, "look", to="kim")

    room = Room({"sam": [line]})
    assert "kim has retired" in room.run("go").outcome.failures[0].message


def test_a_reply_can_be_for_whoever_asked():
    room = doing(lambda talk, turn: talk.say(turn, "look", to="operator"))
    assert (room.last().value.to, room.speakers) == (("operator",), ["sam"])


def test_an_aside_takes_a_name_as_it_would_be_mentioned():
    room = doing(lambda talk, turn: talk.say(turn, "psst", aside="@Kim"), asides=ASIDES)
    assert (room.last().audience, room.speakers) == (("kim",), ["sam", "kim"])


def test_a_member_may_return_what_it_has_said():
    async def line(turn, row):
        return room.talk.say(turn, "once")

    room = Room({"sam": [line]})
    assert room.run("go", on_error="raise").channel() == [("operator", "go"), ("sam", "once")]


def test_a_row_or_an_entry_does_for_its_number():
    async def line(turn, row):
        room.talk.say(turn, "noted", place=Place(row.desk, row), cites=[row], supersedes=row)

    room = Room({"sam": [line]})
    rows, first = transcript(room.run("go", on_error="raise").board), room.board.entry(1)
    assert [row.text for row in rows.thread(first)] == ["go", "noted"]
    assert (rows.row(first).superseded_by, rows.summary(first).count) == (2, 1)


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda talk, turn: talk.say(turn, "x", place="legal"), r"Place\(desk\)"),
        (lambda talk, turn: catch_up(turn, Place("leagl")), "no desk 'leagl'"),
        (lambda talk, turn: transcript(turn).channel("leagl"), "no desk 'leagl'"),
        (lambda talk, turn: transcript(turn).pins("leagl"), "no desk 'leagl'"),
        (lambda talk, turn: transcript(turn).channel(Place()), "a desk's name"),
        (lambda talk, turn: transcript(turn).channel(window=None), "window is a whole number"),
        (lambda talk, turn: transcript(turn).row("^1"), "or its number"),
        (lambda talk, turn: transcript(turn, "kim"), "cannot read as 'kim'"),
        (lambda talk, turn: transcript(talk), "outcome.board"),
    ],
)
def test_a_slip_in_a_read_is_named_and_not_taken_for_silence(slip, message):
    with pytest.raises(BadInput, match=message):
        doing(slip)


def test_a_value_rides_beside_the_prose_for_the_same_readers():
    room = doing(lambda talk, turn: talk.say(turn, "x", value=Price(5), aside="kim"), asides=ASIDES)
    beside = room.board.entry(room.last().value.value_at)
    assert (beside.value, beside.audience) == (Price(5), ("kim",))


WAYS_TO_SPEAK = pytest.mark.parametrize(
    "speak",
    [
        pytest.param(lambda turn, text: text, id="returned"),
        pytest.param(lambda turn, text: turn.post(text) and None, id="a posted string"),
        pytest.param(lambda turn, text: turn.post(Message(text)) and None, id="a posted message"),
    ],
)


def read_by(room, author, desk="support"):
    rows = transcript(room.board).channel(desk)
    return [row.read_through for row in rows if row.author == author]


@WAYS_TO_SPEAK
def test_a_row_records_how_far_its_author_had_read(speak):
    async def line(turn, row):
        build_context(turn)
        await turn.sleep(10)
        return speak(turn, "late")

    room = Room({"sam": [line], "kim": ["meanwhile"]}).run("1", "@kim 2")
    assert (room.channel()[-1], read_by(room, "sam")) == (("sam", "late"), [2])
    assert unread(room.board, "sam") == {Place("support"): 1}


@WAYS_TO_SPEAK
def test_a_member_has_read_the_row_that_it_answers_even_one_that_queued(speak):
    async def line(turn, row):
        await turn.sleep(10)
        return speak(turn, "done")

    assert read_by(Room({"sam": [line, line]}).run("1", "2"), "sam") == [1, 2]


def test_what_was_read_in_one_conversation_does_not_count_in_another():
    room = Room({"sam": ["@#legal ok?", "done"], "lee": ["yes"]}, reach="desks").run("go")
    (question, _), (*_, answer, _) = map(transcript(room.board).channel, ("legal", "support"))
    assert read_by(room, "lee", "legal") == [question.seq]
    assert read_by(room, "sam") == [1, answer.seq]
    aloof = doing(lambda talk, turn: talk.say(turn, "x", place=Place("tax")))
    assert read_by(aloof, "sam", "tax") == [0]


def test_a_message_is_refiled_by_a_new_record():
    room = doing(lambda talk, turn: turn.post(Refiled(1, "billing")))
    rows = transcript(room.board)
    assert (rows.row(1).topic, rows.topics("support")) == ("billing", ["billing"])
    assert room.board.entry(1).value == "go"


def test_a_typed_pin_is_its_directives_twin():
    typed = doing(lambda talk, turn: turn.post(Pin(1, "goal", "keep")))
    said = doing(lambda talk, turn: talk.say(turn, "!pin ^1 #goal keep"))
    assert transcript(typed.board).pins("support") == transcript(said.board).pins("support") != []


def test_an_overrun_is_reported_and_never_cut():
    room = Room({"sam": ["x" * 650]}).run("go")
    context = build_context(room.board, place=Place("support"), reader="sam")
    assert context.text.endswith("50 characters over the brevity budget] " + "x" * 650)


def test_the_briefing_states_the_budget_and_offers_only_what_is_on():
    plain = doing(lambda talk, turn: talk.briefing(turn)).result
    full = doing(lambda talk, turn: talk.briefing(turn), reach="desks", asides=ASIDES).result
    assert all(words in plain for words in ("You are sam", "@kim (is kim)", "@dana", "600"))
    assert [words in plain for words in ("@#legal", "!aside")] == [False, False]
    assert [words in full for words in ("@#legal", "!aside")] == [True, True]


def test_catching_up_gives_each_row_once_for_each_conversation():
    def read(talk, turn):
        return [[row.text for row in catch_up(turn, place)] for place in (None, Place(), None)]

    room = doing(read, "1", "@kim 2")
    assert room.result == [["1", "@kim 2"], [], []]
    assert unread(room.board, "sam") == {}
    assert unread(room.board, "kim") == unread(room.board, "dana") == {Place("support"): 2}


def test_a_person_moves_their_own_read_position():
    board = Room({}).run("1", "2", ReadMark("dana", "support", through=1)).board
    assert unread(board, "dana") == {Place("support"): 1}


def test_an_aside_stays_private_until_it_surfaces():
    script = {"sam": ["!aside @kim plan?", "!surface\nagreed"], "kim": ["@sam plan B"]}
    room = Room(script, asides=ASIDES).run("go")
    assert room.speakers == ["sam", "kim", "sam"]
    _, stub, settled = transcript(room.board, "joe").channel("support")
    assert (stub.count, stub.settled_at, settled.text) == (2, settled.seq, "!surface\nagreed")


def test_an_aside_reaches_a_busy_member_and_calls_on_no_outsider():
    script = {"kim": [slowly(None), "@joe @#legal psst"], "sam": ["!aside @kim\n@joe is wrong"]}
    room = Room(script, asides=ASIDES, reach="desks").run("@kim wait", "go")
    assert room.speakers == ["kim", "sam", "kim"]
    assert all(entry.audience is not None for entry in room.board.observe(since=2))


@pytest.mark.parametrize(
    ("text", "rules", "reason"),
    [
        ("!aside @kim secret", AsideRules(), "disabled"),
        ("!aside @kym secret", ASIDES, "no_addressee"),
        ("!aside @lee secret", ASIDES, "addressee_off_desk"),
        ("!aside @kim @joe secret", ASIDES, "too_many"),
    ],
)
def test_a_refused_aside_reaches_no_agent(text, rules, reason):
    room = Room({"sam": [text]}, asides=rules).run("go")
    assert (room.speakers, room.last().value.refused) == (["sam"], reason)
    assert room.channel(reader="kim")[-1] == ("sam", None)


@pytest.mark.parametrize("one_turn", [True, False])
def test_an_aside_has_a_budget_and_must_be_settled_before_the_next(one_turn):
    async def line(turn, row):
        for to in ("kim", "kim", "kim", "joe", None, "joe"):
            room.talk.say(turn, "x", aside=to)
            if not one_turn:
                await turn.sleep(0)

    room = Room({"sam": [line]}, asides=ASIDES)
    refused = [entry.value.refused for entry in room.run("go").board.observe(Message)]
    assert refused == ["", "", "budget_spent", "unsettled", "", ""]


def test_a_persons_private_message_is_answered_privately_by_its_addressee():
    room = Room({"kim": ["just us"]}).run("@sam must not know", post={"audience": ["kim"]})
    assert room.speakers == ["kim"]
    assert room.channel()[-1] == ("kim", "just us")
    assert room.channel(reader="sam") == [("operator", None)]


def test_a_misspelt_reader_is_not_taken_for_a_person():
    with pytest.raises(BadInput, match="no actor is named 'kym'"):
        transcript(Room({}).run().board, "kym")


def test_a_turns_artifacts_are_versioned_and_make_one_short_system_row():
    def write(talk, turn):
        for name, content in [("plan", "first"), ("plan", "second"), ("notes", "third")]:
            write_artifact(turn, name, content)

    room = doing(write)
    assert read_artifact(room.board, "plan").value.content == "second"
    assert read_artifact(room.board, "plan", 1).value.content == "first"
    assert read_artifact(room.board, "other") is None
    _, row = transcript(room.board).channel("support")
    assert (row.role, row.text) == ("system", "wrote plan v1 (^2), plan v2 (^3), notes v1 (^4)")


def test_writing_over_a_version_that_was_not_read_fails_loudly():
    with pytest.raises(Conflict, match="at version 1, not 0"):
        doing(lambda talk, turn: [write_artifact(turn, "plan", "x", replaces=0) for _ in "ab"])


def test_telemetry_never_enters_a_context_even_when_pinned():
    room = doing(lambda talk, turn: turn.post(Pin(turn.post(Telemetry("lag", {"ms": 77})).seq)))
    text = build_context(room.board, place=Place("support"), reader="kim").text
    assert text == "[^2, pinned by sam]\n[^1 operator] go"


def test_all_answers_are_kept_and_only_the_second_superseder_fails():
    async def correct(turn, row):
        room.talk.say(turn, f"{turn.actor} answers")
        try:
            room.talk.say(turn, "correction", supersedes=4)
        except Conflict:
            return "too late"

    room = Room({"sam": ["sam answers"], "kim": [correct], "joe": [correct]})
    assert room.run("@sam", "@kim", "@joe").channel()[3:] == [
        ("sam", "sam answers"),
        ("kim", "kim answers"),
        ("kim", "correction"),
        ("joe", "joe answers"),
        ("joe", "too late"),
    ]
    context = build_context(room.board, place=Place("support"), reader="joe")
    assert "[^4 sam, superseded by ^6]\n" in context.text
    assert "sam answers" not in context.text
