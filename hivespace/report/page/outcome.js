// The top of the page: a note if there is one, why the run stopped, and what it left.

import { entryLink, linked, some, turnLink } from "./cards.js";
import { byId, fill, h } from "./dom.js";
import { count, cut, duration, figure, gist } from "./format.js";

const MOST_LISTED = 100;

export function drawOutcome({ run }, live) {
  const { summary, failures } = run;
  const running = live && summary.reason === "interrupted";
  const [headline, ...story] = (summary.note ?? "").trim().split("\n");
  byId("note").hidden = !headline;
  fill(
    byId("note"),
    h("h2", linked(run, headline)),
    story.length > 0 && h("pre.code", { tabindex: 0 }, linked(run, story.join("\n"))),
  );
  const verdict = running ? "running" : summary.ok ? "ok" : "not ok";
  byId("outcome").dataset.verdict = verdict;
  fill(
    byId("outcome"),
    h(
      "div.verdict",
      h("span.reason", running ? "running" : summary.reason),
      h("h2", running ? "the run has not said that it stopped" : linked(run, summary.detail)),
    ),
    figures(run),
    (failures.length > 0 || summary.blockers.length + summary.unfinished.length > 0) &&
      h(
        "div.leftovers",
        listed("In the way", summary.blockers, (blocker) => linked(run, blocker)),
        listed("Failures, latest first", failures.toReversed(), failureLine),
        listed("Unfinished", summary.unfinished, (seq) => entryLine(run.entries[seq])),
      ),
  );
}

function figures({ summary, failures, entries, last }) {
  const stat = (name, value, attributes = {}) => h("div", attributes, h("dt", name), h("dd", value));
  const began = summary.began && `Began ${new Date(summary.began * 1000).toLocaleString()}`;
  return h(
    "dl.figures",
    stat("turns", figure(last)),
    stat(began ? "time" : "simulated time", duration(summary.elapsed), { title: began }),
    stat("entries", figure(entries.length - 1)),
    stat("tokens", figure(summary.tokens)),
    stat("failures", figure(failures.length), { "data-bad": failures.length > 0 && "" }),
    stat("unfinished", figure(summary.unfinished.length)),
    stat(`digest, seed ${summary.seed}`, h("code.digest", { title: summary.digest }, summary.digest)),
  );
}

function listed(title, items, show) {
  const lines = some(items, MOST_LISTED, (item) => h("p", show(item)));
  return items.length > 0 && h("section", h("h3", title), h("div.lines", lines));
}

function failureLine({ of, turn, actor, entry, attempt, error, message }) {
  return [
    turnLink(of ?? turn),
    ` ${actor}`,
    entry && [" on ", entryLink(entry)],
    attempt > 1 && `, after ${count(attempt - 1, "attempt")}`,
    ": ",
    h("b", error),
    ` ${cut(message, 300)}`,
  ];
}

const entryLine = (entry) => [entryLink(entry.seq), " ", h("b", entry.kind), " ", gist(entry)];
