"""What `hivespace run` shows of a team file: who said what, and then the answer."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from hivespace import Approval, Entry, Proposal, Record, View, match
from hivespace_actors.chat.board import text_of
from hivespace_policies.conversation import Message
from hivespace_policies.deliberation import Deliberation, Pool

_LONGEST_QUESTION = 100
_MODEL_CALLS = [f"waits for work {name}" for name in ("call_model", "call_model_again", "select")]


class Room:
    def __init__(
        self, types: Collection[str], chairs: Mapping[str, Deliberation | Pool], front: str
    ) -> None:
        self._kinds = ["str", "Message", *types]
        self._chairs, self._front = chairs, front

    def narrate(self, record: Record, with_work: bool = True) -> Iterator[tuple[str, str]]:
        """Who spoke and what they said. Bookkeeping is left to `hivespace log`."""
        beside = {e.value.value_at for e in record.posts if isinstance(e.value, Message)}
        for entry in record.posts:
            value, who = entry.value, f"#{entry.seq} {entry.author} at {entry.desk}"
            who += "" if entry.audience is None else ", in private"
            if entry.kind in self._kinds and entry.seq not in beside:
                yield who, text_of(value)
            elif isinstance(value, Proposal):
                yield who, str(value.action)
            elif isinstance(value, Approval):
                yield who, f"{'allowed' if value else 'denied'} #{entry.parent}"
            elif entry.kind == "Undelivered":
                yield who, f"#{value.source} {value.reason}"
        for effect in record.effects:
            works = effect.startswith("waits for work ") and effect not in _MODEL_CALLS
            if (works and with_work) or effect.startswith("waits for a backoff "):
                yield record.actor or "", f"({effect})"
        if record.error:
            yield record.actor or "", f"(failed: {record.error})"

    def summary(self, view: View) -> str | None:
        """Each decision, and the last word that came of each thing a person said."""
        lines = []
        for desk, chair in self._chairs.items():
            if decision := chair.decision(view, desk):
                lines.append(f"{desk}: {decision}")
        answers = self._answers(view)
        if not (lines or answers):
            return None
        # With several questions, an earlier one's answer must not pass for a later one's.
        inputs = [e.seq for e in view.observe(str) if not (view.is_actor(e.author) or e.cites)]
        questions = sorted({*inputs, *answers})
        for seq in questions:
            if len(questions) > 1 and (asked := view.entry(seq)):
                lines.append(f"> {' '.join(text_of(asked.value).split()):.{_LONGEST_QUESTION}}")
            if seq in answers:
                lines.append(text_of(answers[seq].value))
            elif len(questions) > 1:
                lines.append(self._lack(view, seq == questions[0]))
        return "\n".join(lines)

    def _lack(self, view: View, first: bool) -> str:
        if self._front not in self._chairs or not view.closed(self._front):
            return "(no answer)"
        return "(see above)" if first else "(no answer: a desk decides once in a journal)"

    def _answers(self, view: View) -> dict[int, Entry[Any]]:
        roots: dict[int, int] = {}
        answers: dict[int, Entry[Any]] = {}
        for entry in view.observe([match(kind) for kind in [*self._kinds, "Summons"]]):
            # An outside agent that completes an entry answers it, as an actor would.
            completes = entry.parent and view.status(entry.parent).holder == entry.author
            if not (view.is_actor(entry.author) or completes):
                roots[entry.seq] = entry.seq
            elif entry.cites and (root := roots.get(entry.cites[0])):
                roots[entry.seq] = root
                if self._is_answer(view, entry):
                    answers[root] = entry
        return answers

    def _is_answer(self, view: View, entry: Entry[Any]) -> bool:
        """Not a question, the answer to a referral, or a move in a deliberation."""
        if entry.kind in ("str", "Summons"):
            return False
        chair = self._chairs.get(entry.desk)
        if chair is not None and entry.author != chair.clerk:
            return False
        asked = view.entry(entry.parent)
        referred = asked and asked.kind == "str" and asked.parent is None and asked.cites
        return not (asked and referred and view.is_actor(asked.author))
