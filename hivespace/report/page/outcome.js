// The top of the page: a note if there is one, why the run stopped, and what it left.

import { culprit, entryLink, linked, some, turnLink, when } from "./cards.js";
import { byId, fill, h } from "./dom.js";
import { cut, duration, figure, gist } from "./format.js";

const MOST_LISTED = 100;

export function drawOutcome({ run }, live) {
  const { summary, failures } = run;
  const [headline, ...story] = (summary.note ?? "").trim().split("\n");
  byId("note").hidden = !headline;
  fill(
    byId("note"),
    h("h2", linked(run, headline)),
    story.length > 0 &&
      h(
        "pre.code",
        { tabindex: 0 },
        story.map((line) => storyLine(run, line)),
      ),
  );
  const [verdict, reason, detail] = judgement(run, live);
  byId("outcome").dataset.verdict = verdict;
  fill(
    byId("outcome"),
    h(
      "div.verdict",
      h("span.reason", reason),
      h("h2", linked(run, detail), " ", verdict.endsWith("ok") && h("span.badge", verdict)),
    ),
    figures(run),
    (failures.length > 0 || summary.blockers.length + summary.unfinished.length > 0) &&
      h(
        "div.leftovers",
        listed("In the way", summary.blockers, (blocker) => linked(run, blocker)),
        listed("Failures", failures.toReversed(), failureLine),
        listed("Unfinished", summary.unfinished, (seq) => entryLine(run.entries[seq])),
      ),
  );
}

function judgement({ summary: { ok, reason, detail, note }, last }, live) {
  if (live && reason === "interrupted") return ["running", "running", "no outcome yet"];
  // Whoever wrote a note is the judge: to a run, stopping at a bug is just a condition met.
  if (note && reason === "until") return ["noted", "stopped", `after turn ${last}`];
  return [ok ? (note ? "noted" : "ok") : "not ok", reason, detail];
}

/** A number that begins a line is a turn's, as in `hivespace log`. */
function storyLine(run, line) {
  const [, indent, number, rest] = line.match(/^( *)(\d+)(  .*)/) ?? [];
  if (!run.turns[number]) return [linked(run, line), "\n"];
  return [indent, h("a", { href: `#turn=${number}` }, number), linked(run, rest), "\n"];
}

function figures({ summary, failures, entries, last }) {
  const stat = (name, value, attributes = {}) =>
    h("div", attributes, h("dt", name), h("dd", value));
  const began = summary.began && `Began ${new Date(summary.began * 1000).toLocaleString()}`;
  return h(
    "dl.figures",
    stat("turns", figure(last)),
    stat(began ? "time" : "simulated time", duration(summary.elapsed), { title: began }),
    stat("entries", figure(entries.length - 1)),
    stat("tokens", figure(summary.tokens)),
    stat("failures", figure(failures.length), { "data-bad": failures.length > 0 && "" }),
    stat("unfinished", figure(summary.unfinished.length)),
    stat(
      `digest, seed ${summary.seed}`,
      h("code.digest", { title: summary.digest }, summary.digest),
    ),
  );
}

function listed(title, items, show) {
  const lines = some(items, MOST_LISTED, (item) => h("p", show(item)));
  return (
    items.length > 0 &&
    h("section", h("h3", `${title} · ${figure(items.length)}`), h("div.lines", lines))
  );
}

function failureLine(failure) {
  const { of, turn, attempt, error, message } = failure;
  return [
    of ? turnLink(of) : when({ turn, between: true }),
    " ",
    culprit(failure),
    attempt > 1 && `, attempt ${attempt}`,
    ": ",
    h("b", error),
    ` ${cut(message, 300)}`,
  ];
}

const entryLine = (entry) => [entryLink(entry.seq), " ", h("b", entry.title), " ", gist(entry)];
