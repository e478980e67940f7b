"""What `hivespace run` shows of a coding team: what happens, who is on what, and how it ended."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hivespace import Entry, Record, View
from hivespace_actors.delm.display import duration, failed_inputs, line, lost_to
from hivespace_actors.delm.values import Queued

from .progress import missing_in, never_began, progress_of
from .registrar import tasks_of
from .values import Advice, Change, Merged, Rejected, Setback, Stage
from .wording import files_of, last_lines, paths, why

_SUBJECT = 60
_STATES = {
    "claimed": "under way",
    "open": "ready",
    "blocked": "blocked",
    "failed": "failed",
    "withdrawn": "cancelled",
}


def narrate(record: Record) -> Iterator[tuple[str, str]]:
    for entry in record.posts:
        if said := _said(entry):
            yield entry.author, said
    new = [one for one in record.posts if isinstance(one.value, Queued) and not one.supersedes]
    if len(new) == 1:
        yield new[0].author, f"queued #{new[0].seq} {line(new[0].value.subject, _SUBJECT)}"
    elif new:
        yield new[0].author, f"queued {len(new):,} tasks"


def _said(entry: Entry[Any]) -> str:
    task = f"#{entry.parent}"
    match entry.value:
        case Stage(doing="working", number=number, subject=subject):
            return f"{task} try {number} begins: {subject}"
        case Stage(doing=doing) if entry.author == "merger":
            return f"{task} is {doing}"
        case Queued(subject=subject) if entry.supersedes:
            return f"queued #{entry.seq} {line(subject, _SUBJECT)}, in place of #{entry.supersedes}"
        case Advice(text=text):
            return text
        case Setback(passed_on=True):
            return f"{task} is left to another agent"
        case Change() as change if never_began(change):
            return f"{task} could not begin: {line(last_lines(change.error), 300)}"
        case Change(untouched=True):
            return f"{task} changed nothing"
        case Change() as change:
            return f"{task} changed {files_of(change)}"
        case Rejected() as rejected:
            return f"{task} {'FAILS' if rejected.last else 'goes back'}: {why(rejected)}"
        case Merged(commit=commit):
            return f"{task} is merged as {commit:.10}"
    return ""


def status(view: View) -> list[str]:
    rows = []
    for task in view.observe(Queued, state="claimed"):
        if stage := progress_of(view, task.seq).stage:
            now, took = stage.value, duration(view.now - stage.time)
            what = f"#{task.seq} {line(task.value.subject, 40)}"
            rows.append((now.agent, what, f"try {now.number}, {now.doing} ({took})"))
    widths = [max((len(row[column]) for row in rows), default=0) for column in (0, 1)]
    lines = [f"{who:{widths[0]}}  {what:{widths[1]}}  {how}" for who, what, how in sorted(rows)]
    return [*lines, _counts(view)]


def _counts(view: View) -> str:
    states: Counter[str] = Counter(view.status(task).state for task in tasks_of(view))
    rest = [f"{states[state]:,} {word}" for state, word in _STATES.items() if states[state]]
    return ", ".join([f"{states['consumed']:,} of {states.total():,} merged", *rest])


def summary(view: View, branch: str) -> str:
    tasks = view.observe(Queued)
    ends: dict[str, list[str]] = {"Merged": [], "Failed": [], "Cancelled": [], "Not finished": []}
    advice = {entry.value.task: entry.value for entry in view.observe(Advice)}
    missing = set(missing_in(view))
    for task in tasks_of(view):
        end, lines = _end_of(view, task)
        if task.seq in missing:
            lines.append(
                "      its work was not found on the branch later; to repeat it, reword it"
            )
        if (said := advice.get(task.seq)) and end != "Cancelled":
            lines.append(f"      {said.text if end == 'Not finished' else said.afterwards}")
        ends[end] += lines
    ends["Failed"] += [f"  {one}" for one in failed_inputs(view)]
    told = [one for end, lines in ends.items() if lines for one in (f"{end}:", *lines)]
    every = [progress_of(view, task.seq) for task in tasks]
    spent = [f"agents ran for {duration(sum(one.seconds for one in every))} in all"]
    costs = [one.cost for one in every if one.cost is not None]
    spent.append(f"${sum(costs):,.2f} by their own account" if costs else "they reported no cost")
    spent += [f"{view.tokens:,} tokens"] if view.tokens else []
    lost = [f"{len(missing):,} not found on the branch"] if missing else []
    told.append("; ".join([_counts(view), *lost, *spent]))
    failed = view.observe(Queued, state="failed")
    if replaced := [f"#{task.seq}" for task in failed if view.status(task).superseded_by]:
        told.append(
            f"Replaced, but still counted as failed: {paths(replaced)}. To write a task off, "
            "`hivespace cancel` it."
        )
    if ends["Merged"]:
        told.append(
            f"See the work with `git log -p ..{branch}`; take it with `git merge {branch}`."
        )
    return "\n".join(told)


def _end_of(view: View, task: Entry[Queued]) -> tuple[str, list[str]]:
    progress, standing = progress_of(view, task.seq), view.status(task)
    subject = line(task.value.subject, _SUBJECT)
    spent = [f"{progress.number} tries"] if progress.number > 1 else []
    spent.append(duration(progress.seconds))
    spent += [] if progress.cost is None else [f"${progress.cost:,.2f}"]
    if progress.merged:
        how = ", ".join(spent) if progress.change else "it was already on the branch"
        return "Merged", [f"  {progress.merged:.10}  {subject} ({how})"]
    kept = progress.change and progress.change.worktree
    where = [f"      its worktree is kept: {kept}"] if kept and Path(kept).is_dir() else []
    if standing.state in ("failed", "withdrawn"):
        end = "Failed" if standing.state == "failed" else "Cancelled"
        return end, [f"  #{task.seq} {subject}: {lost_to(view, task)}", *where]
    doing = progress.stage.value.doing if progress.stage and standing.state == "claimed" else ""
    return "Not finished", [f"  #{task.seq} {subject}: {doing or standing.state}"]
