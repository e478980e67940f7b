"""What a worker may read while it works on one task."""

from typing import TYPE_CHECKING, Literal

from hivespace import BadInput, Entry, Turn, match

from .context import LIBRARY, context_of
from .values import Gist, Queued, Report

if TYPE_CHECKING:
    from .team import Delm


class Job:
    """One try at one task, with the shared context as it stood when the try began.

    Its methods read the board, so call them in the handler and pass the results to `turn.work`.

    - `subject`, `detail` and `skill` are those of the task.
    - `notes` holds the admitted `Gist` entries that fit the budget, oldest first. The notes of the
      task's parents are chosen first, then failures, then the newest. Cite a note by its `seq`.
    - `tokens` is how much of the budget those notes take.
    - `rejected` is this worker's last report for the task, if that was rejected.
    - `feedback` holds the reasons for that rejection, and `rejections` counts the rejections.
    - `closing` is true in the closing job, whose report must answer or add tasks.
    - `may_refill` is false once a closing job has to answer.
    - `failed` holds, in a closing job, the subjects of the tasks that failed for good.
    """

    def __init__(
        self,
        turn: Turn,
        task: Entry[Queued],
        delm: "Delm",
        rejected: Report | None = None,
        feedback: tuple[str, ...] = (),
        rejections: int = 0,
    ) -> None:
        self._turn, self._task, self._delm = turn, task, delm
        self._unfolded: set[int] = set()
        self.subject, self.detail = task.value.subject, task.value.detail
        self.skill = task.value.skill
        self.closing = bool(task.value.closing)
        self.may_refill = task.value.closing <= delm.max_refills
        lost = (
            turn.observe(match(Queued).at(desk=task.desk), state="failed") if self.closing else []
        )
        self.failed = tuple(entry.value.subject for entry in lost)
        self.rejected, self.feedback, self.rejections = rejected, feedback, rejections
        self.notes: tuple[Entry[Gist], ...] = ()
        self.tokens = 0
        self.refresh()

    def refresh(self) -> None:
        """Updates `notes` and `tokens` with what has been admitted since the try began."""
        task, delm = self._task, self._delm
        inputs = (*task.after, task.parent) if task.parent else task.after
        context = context_of(self._turn, task.desk)
        self.notes, self.tokens = context.within(delm.budget, delm.count_tokens, inputs)

    @property
    def unfolds_left(self) -> int:
        """How many more longer texts `unfold` will return."""
        return self._delm.max_unfolds - len(self._unfolded)

    def unfold(self, seq: int, level: Literal["summary", "raw"] = "summary") -> str:
        """Returns the summary or the raw text of the admitted note `seq`.

        If the note lacks that text, the other one is returned, or else its gist.

        Raises:
            BadInput: if `seq` is not an admitted note, or the job has used up its `max_unfolds`.
        """
        if level not in ("summary", "raw"):
            raise BadInput(f"a note unfolds to 'summary' or 'raw', not {level!r}")
        entry = context_of(self._turn, self._task.desk).gists.get(seq)
        # A note that was shown stays readable, though somebody may have corrected it since.
        entry = entry or next((shown for shown in self.notes if shown.seq == seq), None)
        if entry is None:
            raise BadInput(f"entry {seq} is not an admitted note; unfold one of job.notes")
        gist = entry.value
        longer = (gist.raw or gist.summary) if level == "raw" else (gist.summary or gist.raw)
        passage = self._turn.entry(longer) if longer else None
        if passage is None:
            return gist.text
        if passage.seq not in self._unfolded and not self.unfolds_left:
            raise BadInput(
                f"a job may unfold {self._delm.max_unfolds} texts; "
                "check job.unfolds_left, or raise max_unfolds"
            )
        self._unfolded.add(passage.seq)
        return str(passage.value.text)

    @property
    def sources(self) -> tuple[str, ...]:
        """The names of the sources that a note may quote."""
        return tuple(self._turn.fold(LIBRARY).texts)

    def source(self, name: str) -> str:
        """Returns the text of a source.

        Raises:
            BadInput: if no source has that name.
        """
        texts = self._turn.fold(LIBRARY).texts
        if name not in texts:
            raise BadInput(f"no source is named {name!r}; post a Source, or see job.sources")
        return texts[name]

    def render(self) -> str:
        """Returns the task, the notes and any feedback as text for a prompt."""
        lines = [f"Task: {self.subject}", *filter(None, [self.detail])]
        if self.notes:
            lines += ["", "Verified notes:"]
            # One line each, so that a note cannot pass part of itself off as another.
            lines += [
                f"[{n.seq}] {n.value.kind}: {' '.join(n.value.text.split())}" for n in self.notes
            ]
        if self.failed:
            lines += ["", "Tasks that failed:", *(f"- {' '.join(s.split())}" for s in self.failed)]
        if self.feedback:
            lines += ["", "Your last report was rejected:", *(f"- {why}" for why in self.feedback)]
        return "\n".join(lines)
