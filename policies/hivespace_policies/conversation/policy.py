"""The `Conversation` desk policy.

Its state is one number: the last message at its desk that has been dealt with. For the next one
it works out a summons, and calls on that member directly. If the member is busy or elsewhere, or
the choice needs a selector or a referral, it calls on the desk's switchboard instead. Either way
the number moves with the grant, so a message starts one member's turn at most, across any crash.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, overload

import attrs

from hivespace import BadInput, Bid, Entry, Grant, Refused, Team, Turn, View, Wait, match
from hivespace_policies.conversation.asides import AsideRules
from hivespace_policies.conversation.briefing import briefing
from hivespace_policies.conversation.dispatch import Address, DispatchRules, Place, Reach, address
from hivespace_policies.conversation.log import LOG
from hivespace_policies.conversation.member import Member
from hivespace_policies.conversation.reading import place_of, summons_of
from hivespace_policies.conversation.responders import Selector
from hivespace_policies.conversation.roster import GENERAL, Agent, Desk, Person, Roster
from hivespace_policies.conversation.routing import Routing
from hivespace_policies.conversation.rows import Row
from hivespace_policies.conversation.speech import hearing
from hivespace_policies.conversation.switchboard import Switchboard
from hivespace_policies.conversation.transcript import transcript
from hivespace_policies.conversation.values import Answered, Message, Summons, names_of

H = TypeVar("H")

# A policy's state moves only with a grant, so messages that start nothing are looked at again at
# each decision. When this many have gathered, an empty switchboard turn moves past them.
MAX_IDLE_ROWS = 64
MAX_CALLS = 1_000_000  # selections and referrals that one desk may have in flight


class Conversation:
    """Lets a team's members talk with people and with each other, and decides who answers.

    It replaces the policy of every desk that it serves: those that have a member, and those in
    `desks` and `chats`. It holds no state of its own. See [Conversation](../conversation.md).

    Args:
        people: The people who can be mentioned, as names or `Person`s.
        desks: Descriptions of desks, as names or `Desk`s. Members that a `Desk` does not list come
            after those that it does.
        chats: Desks without members that it also serves, such as `"dm:lee"`. Pass `()` to leave
            `general` alone.
        orchestrator: The member who answers when no other rule applies. The default is the first
            member.
        selector: A function `(text, desk, candidates)` that [picks who
            answers](../conversation.md#who-answers-a-person) at a desk with `mode="auto"`.
        max_hops: How many members' activations can follow the one that answers a person.
        reach: [How far an agent's mention carries](../conversation.md#who-answers-an-agent):
            `local`, `channels` or `desks`.
        asides: The rules for private talk between agents. By default there is none.
        timeout: The seconds allowed for the selector, and for each leg of a referral.
        sticky: Sends a person's next message to the member that last answered them.

    Raises:
        BadInput: if a setting is invalid, the team has no such desk, or `asides` is enabled without
            both of its limits.
    """

    def __init__(
        self,
        team: Team,
        *,
        people: Iterable[Person | str] = (),
        desks: Iterable[Desk | str] = (),
        chats: Iterable[str] = (GENERAL,),
        orchestrator: str | None = None,
        selector: Selector | None = None,
        max_hops: int = 4,
        reach: Reach = "local",
        asides: AsideRules | None = None,
        timeout: float | None = None,
        sticky: bool = False,
    ) -> None:
        roster, rules = Roster((), people, desks), DispatchRules(True, max_hops, reach, True)
        _check_settings(selector, asides, timeout)
        self._team = team
        self._routing = Routing(roster, rules, orchestrator, selector is not None, sticky)
        self._switchboard = Switchboard(self._routing, selector, timeout)
        self._asides = asides or AsideRules()
        self._copies: dict[str, int] = {}
        self._switchboards: dict[str, str] = {}
        team.types(Message, Summons, Answered)
        for desk in (*names_of(chats), *(Place(desk.id).desk for desk in roster.desks)):
            self._listen(desk)

    @overload
    def member(self, handler: H, /) -> H: ...
    @overload
    def member(self, /, **options: Any) -> Callable[[H], H]: ...
    def member(self, handler: Any = None, /, **options: Any) -> Any:
        """Adds the decorated function or class as a member. It takes the options of `add`."""
        if handler is not None:
            return self.add(handler, **options)
        return lambda handler: self.add(handler, **options)

    def add(
        self,
        handler: H,
        *,
        name: str | None = None,
        desk: str = GENERAL,
        about: str = "",
        copies: int = 1,
        lease: float | None = None,
        max_attempts: int = 3,
        backoff: Sequence[float] | None = None,
        rate: Sequence[float] | None = None,
    ) -> H:
        """Adds a member, and returns `handler` unchanged.

        Args:
            handler: A plain or async function `(turn, row)`, or an object with such an `act`
                method. It gets the `Row` to answer, and the text that it returns is posted as its
                reply. It says nothing more if it returns `None`, or an entry that it has posted.
            name: The name by which it is mentioned. The default is the handler's name.
            about: What the other members and the selector are told about it.
            desk, copies, lease, max_attempts, backoff, rate: As for any actor.

        Raises:
            BadInput: if the handler cannot be called, the name is taken, or an option is invalid.
        """
        source: Any = handler() if isinstance(handler, type) else handler
        act = getattr(source, "act", source)
        if not callable(act):
            raise BadInput(f"a member is a function or an object with `act`, not {source!r:.80}")
        if name is None:
            name = str(getattr(source, "__name__", type(source).__name__))
        self._listen(desk)
        self._team.add(
            Member(act, self.say),
            name=name,
            desk=desk,
            claims=match(Summons, to=name),
            copies=copies,
            lease=lease,
            max_attempts=max_attempts,
            backoff=backoff,
            rate=rate,
        )
        self._routing.seat(Agent(name, about=about), desk)
        self._copies[name] = copies
        return handler

    def roster(self, view: View) -> Roster:
        """Returns the members, people and desks, and says which members have retired."""
        return self._routing.roster(view)

    def briefing(self, turn: Turn) -> str:
        """Returns prompt text that tells the member who it is, who is here and how to address them.

        The text describes only what the settings allow, and asks for messages of at most 600
        characters. A longer message is kept whole, and its author's context says by how much it ran
        over.
        """
        desk = place_of(turn).desk
        return briefing(self.roster(turn), turn.actor, desk, self._routing.rules, self._asides)

    def say(
        self,
        turn: Turn,
        text: str,
        *,
        to: Iterable[str] = (),
        topic: str | None = None,
        value: object = None,
        place: Place | None = None,
        aside: Iterable[str] | None = None,
        cites: Iterable[Address] = (),
        supersedes: Address | None = None,
    ) -> Entry[Message]:
        """Posts a message, by default where the member was asked and on the same topic.

        Args:
            to: Whom it is for: members, people, desks, or the author of the row being answered.
            topic: What it is about. If neither this nor the row being answered names a topic, it is
                `chat`.
            value: A structured value, which is posted beside the message for the same readers. The
                row's `value_at` is its entry's number.
            place: `Place(desk)`, or `Place(desk, root)` for the thread under a row.
            aside: The agents that the message is [private to](../conversation.md#asides).
            cites, supersedes: As for `turn.post`. Each takes rows, entries or their numbers.

        Raises:
            BadInput: if `text` is not a string, `to` or `aside` has an unknown name, a member in
                `to` has retired, or the desk or a cited row does not exist.
            Conflict: if the row in `supersedes` has already been superseded.
        """
        if not isinstance(text, str):
            raise BadInput(f"say takes text, not {text!r:.80}; pass a value as value=")
        summons, place, roster = summons_of(turn), place_of(turn, place), self.roster(turn)
        asked = transcript(turn).row(summons.source) if summons else None
        to = names_of(to)
        for name in to:
            if _identify(name, roster, asked) in roster.retired:
                raise BadInput(f"{name} has retired; the members are: {', '.join(roster.active)}")
        if aside is not None:
            aside = tuple(_identify(name, roster, asked) for name in names_of(aside))
        heard = hearing(turn, self._asides, roster, place, text, aside, asked)
        if topic is None:
            public = asked is not None and asked.audience is None
            topic = asked.topic if asked and public else ""
        beside = None
        if value is not None:
            beside = turn.post(value, desk=place.desk, audience=heard.audience).seq
        message = Message(
            text,
            topic,
            to or aside or (),
            value_at=beside,
            hop=summons.hop if summons else None,
            refused=heard.refused,
        )
        return turn.post(
            message,
            desk=place.desk,
            parent=place.thread,
            audience=heard.audience,
            cites=[address(row) for row in (cites if isinstance(cites, Iterable) else [cites])],
            supersedes=None if supersedes is None else address(supersedes),
        )

    async def ask(self, turn: Turn, desk: str, text: str, *, timeout: float | None = None) -> Row:
        """Asks another desk's first member a question, waits, and returns the answer's row.

        It works whatever the `reach`. The question and the answer are public and are shown at both
        desks. Mentions in them start nothing.

        Raises:
            Refused: if the desk is unknown, no other member is active there, or no answer comes
                because the member fails, stays silent or outlasts `timeout`.
            BadInput: if the question is blank.
        """
        roster, summons, home = self.roster(turn), summons_of(turn), place_of(turn)
        if (found := roster.desk(desk)) is None:
            real = ", ".join(one.id for one in roster.desks)
            raise Refused("unknown_desk", f"there is no desk {desk!r}; the desks are: {real}")
        answerer = next((name for name in roster.members(desk) if name != turn.actor), None)
        if answerer is None:
            raise Refused("no_answerer", f"no other member is active at {desk}")
        if not text.strip():
            raise BadInput("a question cannot be blank")
        hop = summons.hop if summons else 0
        said = turn.post(Message(text, mentions=(), hop=hop), desk=home.desk, parent=home.thread)
        there = Place(found.id)
        crossing = there.desk != home.desk
        forward = Summons(answerer, said.seq, there, hop + 1, "forward", "forward")
        if not crossing:
            forward = attrs.evolve(forward, place=home, reason="mention", leg="local")
        answer = await self._switchboard.refer(turn, forward, timeout)
        if crossing:
            turn.post(Summons("", answer.seq, home, hop, "return", "return"))
        return answer

    def decide(self, view: View, bids: Sequence[Bid], state: int | None) -> Grant | Wait:
        """Wiring: Routes the next message or grants the best bid, whichever has the older entry."""
        log = view.fold(LOG)
        said = log.said.get(view.desk, [])
        bid = bids[0] if bids else None
        first = bisect_right(said, state or 0)
        for index in range(first, len(said)):
            seq = said[index]
            if bid and (bid.entry is None or bid.entry.seq < seq):
                break
            if summons := self._routing.summons(view, log.rows[seq]):
                return self._call(view, summons)
        else:
            if len(said) - first >= MAX_IDLE_ROWS:
                return Grant(
                    self._switchboards[view.desk], state=said[-1], reason="nothing to route"
                )
        return Grant(bid) if bid else Wait()

    def _call(self, view: View, summons: Summons) -> Grant:
        name, entry = summons.to, view.entry(summons.source)
        direct = (
            summons.leg == "local"
            and view.desk in (GENERAL, self._routing.seats[name])
            and view.closed(self._routing.seats[name]) is None
            and view.in_flight().count(name) < self._copies[name]
            and not view.count(match(Summons, to=name), state="open")
        )
        if not direct:
            name = self._switchboards[view.desk]
            entry = entry if entry and entry.audience is None else None
        return Grant(name, entry, state=summons.source, reason=summons.reason, cue=summons)

    def _listen(self, desk: str) -> None:
        if desk not in self._switchboards:
            name = "switchboard" if desk == GENERAL else f"switchboard:{desk}"
            self._team.policy(desk, self)
            self._team.add(self._switchboard, name=name, desk=desk, copies=MAX_CALLS)
            self._switchboards[desk] = name


def _check_settings(selector: object, asides: AsideRules | None, timeout: float | None) -> None:
    if selector is not None and not callable(selector):
        raise BadInput(f"selector is a function (text, desk, candidates), not {selector!r:.80}")
    if timeout is not None and not (isinstance(timeout, int | float) and timeout >= 0):
        raise BadInput(f"timeout is seconds from 0, not {timeout!r:.80}")
    example = "AsideRules(enabled=True, max_members=2, max_messages=6)"
    if not isinstance(asides, AsideRules | None):
        raise BadInput(f"asides is an {example}, not {asides!r:.80}")
    if asides and asides.enabled and min(asides.max_members, asides.max_messages) < 1:
        raise BadInput(
            "asides are enabled, but every one would be refused: max_members and max_messages "
            f"must both be at least 1, as in {example}"
        )


def _identify(name: str, roster: Roster, asked: Row | None) -> str:
    """The id for a name, with or without its `@`. Whoever asked need not be on the roster."""
    ids = [one.id for one in roster.agents] + [one.id for one in roster.people]
    if name in ids or (asked and name == asked.author):
        return name
    if isinstance(name, str) and (target := roster._addressee(name)):
        return target.id or name
    raise BadInput(f"nobody is named {name!r:.80}; the members are: {', '.join(roster.active)}")
