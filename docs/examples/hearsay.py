"""Read a smudged sentence as HEARSAY-II heard speech: letters, words, phrases, a sentence.

    python docs/examples/hearsay.py

Each position has rival letters, and the likeliest is often wrong. The same knowledge sources solve
each of twenty sentences twice: best bid first, and then first in, first out.
"""

import random
import string
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from attrs import frozen

from hivespace import Bid, Entry, Grant, Outcome, Setup, Team, Turn, View, Wait, match
from hivespace_policies.opportunistic import Opportunistic, combined

ARTICLES = "the one her his our"
NOUNS = "cat bat rat hen fox owl dog hog crow goat toad hare mare bear boar horse mouse goose moose"
ADJECTIVES = "red old big sad mad wet shy sly bold cold wild mild tame lame pale brown proud quick"
VERBS = "saw met fed led bit hit sees bites likes finds minds hears fears chased"
# The grammar: which words may stand at each place in a sentence.
GRAMMAR = [w.split() for w in (ARTICLES, ADJECTIVES, NOUNS, VERBS, ARTICLES, ADJECTIVES, NOUNS)]
LEXICON = sorted({word for words in GRAMMAR for word in words})
UNSEEN = 0.05  # the credibility of a letter that the scanner did not report
ACCEPT = 0.5


@frozen
class Guess:
    """That words `first` to `last` read `text`; for a letter, that it stands at `offset`."""

    text: str
    first: int
    last: int
    offset: int = -1


def at(level: str, **fields: Any) -> Any:
    return match(Guess, **fields).at(level=level)


def propose(
    turn: Turn, level: str, guess: Guess, support: list[Entry[Guess]], credibility: float
) -> None:
    # The key keeps a guess single, however many routes lead to it.
    turn.post(guess, level=level, cites=support, credibility=credibility, key=f"{level} {guess}")


def try_words(turn: Turn, slot: int, words: list[str], least: float) -> None:
    letters = {(e.value.offset, e.value.text): e for e in turn.observe(at("letter", first=slot))}
    length = 1 + max(offset for offset, _ in letters)
    for word in words:
        if len(word) == length:
            seen = [letters[place] for place in enumerate(word) if place in letters]
            credibility = combined([*seen, *[UNSEEN] * (length - len(seen))])
            if credibility >= least:
                propose(turn, "word", Guess(word, slot, slot), seen, credibility)


async def speller(turn: Turn, letter: Entry[Guess]) -> None:
    """Bottom-up: the words that have this letter here."""
    guess = letter.value
    words = [w for w in LEXICON if w[guess.offset : guess.offset + 1] == guess.text]
    try_words(turn, guess.first, words, least=0.3)


async def parser(turn: Turn, word: Entry[Guess]) -> None:
    """Bottom-up: a word that the grammar allows here is a phrase of one."""
    if word.value.text in GRAMMAR[word.value.first]:
        propose(turn, "phrase", word.value, [word], word.credibility)


async def joiner(turn: Turn, phrase: Entry[Guess]) -> None:
    """Sideways: grow an island by the most credible of the longest phrases on either side."""
    before = turn.observe(at("phrase", last=phrase.value.first - 1))
    after = turn.observe(at("phrase", first=phrase.value.last + 1))
    for side in filter(None, (before, after)):
        other = max(side, key=lambda e: (width(e.value), e.credibility))
        left, right = pair = sorted([phrase, other], key=lambda e: e.value.first)
        guess = Guess(f"{left.value.text} {right.value.text}", left.value.first, right.value.last)
        level = "sentence" if width(guess) == len(GRAMMAR) else "phrase"
        propose(turn, level, guess, pair, combined(e for e in pair for _ in places(e.value)))


async def predictor(turn: Turn, phrase: Entry[Guess]) -> None:
    """Top-down: the grammar says what may come next to a phrase, so fainter letters will do."""
    for slot in (phrase.value.first - 1, phrase.value.last + 1):
        if 0 <= slot < len(GRAMMAR):
            try_words(turn, slot, GRAMMAR[slot], least=0.2)


def places(guess: Guess) -> range:
    return range(guess.first, guess.last + 1)


def width(guess: Guess) -> int:
    return len(places(guess))


class FirstInFirstOut:
    def decide(self, view: View, bids: Sequence[Bid], state: None) -> Grant | Wait:
        oldest = min(bids, key=lambda bid: bid.entry.seq if bid.entry else 0, default=None)
        return Grant(oldest) if oldest else Wait()


def solver(opportunistic: bool) -> Team:
    team = Team(levels=["letter", "word", "phrase", "sentence"])
    focus = Opportunistic(Guess, places, accept=ACCEPT)
    for source, level, bid in (
        (speller, "letter", focus.bid()),
        (parser, "word", focus.bid(effect=2)),
        (joiner, "phrase", focus.bid(effect=lambda guess: 2 * width(guess))),
        (predictor, "phrase", focus.bid(effect=2, cost=2)),
    ):
        team.add(source, observes=at(level), own=True, bid=bid if opportunistic else None)
    team.policy("general", focus if opportunistic else FirstInFirstOut())
    return team


def sentence_for(seed: int) -> str:
    dice = random.Random(seed)
    return " ".join(dice.choice(words) for words in GRAMMAR)


def scan(board: Setup, sentence: str) -> None:
    """Report each letter with two rivals. One time in five it is too smudged to lead."""
    dice = random.Random(sentence)
    for slot, word in enumerate(sentence.split()):
        for offset, true in enumerate(word):
            rivals = dice.sample(sorted(set(string.ascii_lowercase) - {true}), 2)
            odds = {rival: dice.uniform(0.1, 0.6) for rival in rivals}
            odds[true] = dice.uniform(0.2, 0.4) if dice.random() < 0.2 else dice.uniform(0.6, 0.95)
            for letter in sorted(odds):
                guess = Guess(letter, slot, slot, offset)
                board.post(guess, level="letter", credibility=odds[letter])


def best(view: View) -> Entry[Guess] | None:
    return max(view.observe(at("sentence")), key=lambda e: e.credibility, default=None)


def solve(sentence: str, opportunistic: bool) -> Outcome:
    def accepted(view: View) -> bool:
        return (found := best(view)) is not None and found.credibility >= ACCEPT

    return solver(opportunistic).run(
        setup=lambda board: scan(board, sentence),
        until=None if opportunistic else accepted,
        simulate=True,
    )


team = solver(opportunistic=True)
team.setup(lambda board: scan(board, sentence_for(0)))

if __name__ == "__main__":
    sentences = [sentence_for(seed) for seed in range(20)]
    for name in ("opportunistic", "first in, first out"):
        outcomes = [solve(sentence, name == "opportunistic") for sentence in sentences]
        read = [found.value.text if (found := best(o.board)) else "" for o in outcomes]
        right = sum(map(str.__eq__, read, sentences))
        turns = fmean(outcome.turns for outcome in outcomes)
        print(f"{name}: {turns:.0f} turns a sentence, {right} of 20 right, such as {read[0]!r}")
