"""A DeLM team that answers a question with quotations from a folder of text files.

    python docs/examples/ask_folder.py docs "When is a crash noticed?"

It needs no model: a reader picks sentences by the rare words that they share with the question.
Put a model call in place of `best_sentences`, and the same checks catch an invented quotation.
"""

import math
import re
import sys
from pathlib import Path

from hivespace import Turn
from hivespace_actors.delm import Delm, Gist, Job, Note, Quote, Report, Rules, Source, Task
from hivespace_policies.admission import plain_words

MAX_BYTES = 2_000_000  # a larger file is left out


def stems(text: str) -> set[str]:
    return {word.removesuffix("s")[:6] for word in re.findall(r"\w{3,}", text.casefold())}


def sentences(text: str) -> list[str]:
    prose = re.split(r"(?m)^```.*$", text)[::2]
    parts = re.split(r"(?<=[.!?])\s+|\n\s*\n|\n(?=\s*[-*#|])", "\n\n".join(prose))
    return [" ".join(part.split()) for part in parts if 30 < len(part) < 500]


def weigh(question: str, texts: list[str]) -> dict[str, float]:
    """A word of the question counts for more, the fewer sentences it is in."""
    everything = [stems(sentence) for text in texts for sentence in sentences(text)]
    counts = {word: sum(word in words for words in everything) for word in sorted(stems(question))}
    return {word: math.log(1 + len(everything) / n) for word, n in counts.items() if n}


def score(sentence: str, weights: dict[str, float]) -> float:
    return sum(weights.get(word, 0) for word in sorted(stems(sentence)))


def best_sentences(text: str, weights: dict[str, float]) -> list[str]:
    distinct = {plain_words(sentence): sentence for sentence in sentences(text)}
    ranked = sorted(distinct.values(), key=lambda s: -score(s, weights))
    return [sentence for sentence in ranked[:2] if score(sentence, weights)]


async def read(turn: Turn, job: Job) -> Report:
    name = job.detail
    if not name:  # the question itself: share it out
        tasks = [Task(f"read file {n}", detail=name) for n, name in enumerate(job.sources, 1)]
        return Report(tasks=tasks)
    found = await turn.work(best_sentences, job.source(name), turn.deps)
    known = {plain_words(note.value.text) for note in job.notes}
    notes = [Note(s, quotes=[Quote(name, s)]) for s in found if plain_words(s) not in known]
    return Report(notes or Note(f"{name} has nothing to add", "result", raw=f"searched {name}"))


async def says_what_it_quotes(turn: Turn, job: Job, report: Report) -> str | None:
    """The rules have shown that each quotation exists. This shows that the note goes no further."""
    for note in report.notes:
        if note.kind == "fact" and note.gist != note.quotes[0].opening:
            return "a fact must be its quotation, word for word"
    return None


async def answer(turn: Turn, job: Job) -> Report:
    facts = [note for note in job.notes if note.value.kind == "fact"]
    best = sorted(facts, key=lambda note: -score(note.value.text, turn.deps))[:3]
    lines = [f"{note.value.quotes[0].source}: {note.value.text}" for note in best]
    text = "\n".join(lines) or "No file mentions it."
    return Report(Note(text, "answer", cites=[note.seq for note in best], raw=job.render()))


team = Delm(
    read,
    verify=says_what_it_quotes,
    conclude=answer,
    rules=Rules(evidence="quoted", max_gist=3_000, max_raw=5_000_000),
    budget=1_000_000,  # no model reads the notes, so the answer may weigh all of them
).team()


def main(folder: Path, question: str) -> None:
    sources = [
        Source(str(path.relative_to(folder)), path.read_text("utf-8-sig", errors="replace"))
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in (".md", ".rst", ".txt")
        and path.is_file()
        and path.stat().st_size <= MAX_BYTES
    ]
    if not sources:
        sys.exit(f"{folder} holds no .md, .rst or .txt file")
    weights = weigh(question, [source.text for source in sources])
    outcome = team.run(*sources, Task(question), deps=weights)
    if not outcome.ok:
        sys.exit(outcome.detail)
    *notes, last = outcome.board.observe(Gist)
    print("".join(c if c.isprintable() or c == "\n" else "?" for c in last.value.text))
    print(f"({len(sources)} files, {len(notes)} verified notes, {outcome.turns} turns)")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: ask_folder.py FOLDER QUESTION")
    main(Path(sys.argv[1]), sys.argv[2])
