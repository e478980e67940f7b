"""The `@` grammar."""

import re
from collections.abc import Iterable, Iterator

import attrs

from hivespace_policies.conversation.roster import Roster, Target
from hivespace_policies.masking import mask_code

MAX_LOUD_MENTIONS = 50

# The third group is what follows a second `@`, which voids the token.
_TOKEN = re.compile(r"""(?<![^ \t\n\r\f(\[{])@(#?)(\w[^\s,;.?!:)\]}'"@]*+)(@[^\s,;.?!:)\]}'"]*)?""")


@attrs.frozen
class Mention:
    """Wiring: Records one `@name` in a text, which starts nothing if it is quiet."""

    target: Target
    text: str
    offset: int
    quiet: bool = False


def find_mentions(
    text: str,
    roster: Roster,
    author: Target | str | None = None,
    supplied: Iterable[Mention] | None = None,
) -> tuple[Mention, ...]:
    """Wiring: Returns the mentions in a text, in order, without those of its own author."""
    # It never raises. A string `author` is an agent. `supplied` (from an editor's picker, say)
    # replaces extraction: those that are not a token of the text are dropped, and those with a
    # wrong target go quiet.
    tokens = {offset: (word, target) for offset, word, target in _tokens(text, roster)}
    if supplied is None:
        found = [Mention(target, word, at) for at, (word, target) in tokens.items() if target]
    else:
        found = [
            attrs.evolve(one, quiet=one.quiet or tokens[one.offset][1] != one.target)
            for one in supplied
            if one.offset in tokens and tokens[one.offset][0] == one.text
        ]
    return _normalise(found, Target("agent", author) if isinstance(author, str) else author)


def direct_responder(mentions: Iterable[Mention], roster: Roster) -> str | None:
    """The first active agent that is mentioned aloud."""
    for mention in loud(mentions):
        if mention.target.kind == "agent" and mention.target.id in roster.active:
            return mention.target.id
    return None


def mentioned_members(
    mentions: Iterable[Mention], roster: Roster, desk: str | None, responder: str | None = None
) -> tuple[str, ...]:
    """Wiring: Returns the active agents that the mentions stand for, except the responder."""
    named: list[str] = []
    for mention in loud(mentions):
        if mention.target.kind == "agent":
            named.append(mention.target.id)
        elif mention.target.kind != "person":
            named += roster.members(mention.target.id or desk)
    return tuple(one for one in dict.fromkeys(named) if one != responder and one in roster.active)


def loud(mentions: Iterable[Mention]) -> list[Mention]:
    return sorted((one for one in mentions if not one.quiet), key=lambda one: one.offset)


def _tokens(text: str, roster: Roster) -> Iterator[tuple[int, str, Target | None]]:
    if "@" not in text:
        return
    masked = mask_code(text)
    for token in _TOKEN.finditer(text):
        if masked[token.start()] == "@" and not token[3]:
            yield token.start(), token[0], roster._resolve(token[2], desks_only=bool(token[1]))


def _normalise(found: list[Mention], author: Target | None) -> tuple[Mention, ...]:
    first_at: dict[int, Mention] = {}
    for mention in found:
        first_at.setdefault(mention.offset, mention)
    kept: list[Mention] = []
    seen: set[Target] = set()
    aloud = 0
    for _, mention in sorted(first_at.items()):
        if mention.target == author:
            continue
        quiet = mention.quiet or mention.target in seen or aloud == MAX_LOUD_MENTIONS
        seen.add(mention.target)
        aloud += not quiet
        kept.append(attrs.evolve(mention, quiet=quiet))
    return tuple(kept)
