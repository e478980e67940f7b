// The small pieces that several panels show: links, entries, values and failures.

import { h } from "./dom.js";
import { figure, oneLine, telling } from "./format.js";

const MENTION = /(#\d+\b|\bentry \d+|\bturn \d+)/;
const CARD_FIELDS = 4;

export const turnLink = (number) => h("a", { href: `#turn=${number}` }, `turn ${figure(number)}`);
export const entryLink = (seq) => h("a", { href: `#entry=${seq}` }, `#${seq}`);
export const badge = (state, text = state) => h("span.badge", { "data-state": state }, text);

export function when({ turn, between }) {
  if (!between) return turnLink(turn);
  return turn ? ["after ", turnLink(turn)] : h("a", { href: "#turn=0" }, "at the start");
}

/** The runtime's own words, with each turn and entry that they name as a link. */
export function linked(run, text) {
  return text.split(MENTION).map((piece, index) => {
    if (index % 2 === 0) return piece;
    const number = Number(piece.match(/\d+/)[0]);
    const [name, items] = piece.startsWith("turn") ? ["turn", run.turns] : ["entry", run.entries];
    return items[number] ? h("a", { href: `#${name}=${number}` }, piece) : piece;
  });
}

/** How the wait for a proposal's approval ended. */
export const verdictOf = (run, { entries, problem }) => problem ?? run.entries[entries[0]].verdict;

/** For an approval, what it says; for a proposal, how it stands at the reader's turn. */
export function verdictBadge({ run, place }, { verdict, asking }) {
  if (!asking) return verdict && badge(verdict);
  return badge(asking.ending?.turn <= place.turn ? verdictOf(run, asking.ending) : "waiting");
}

/** An entry in brief, in the state that it has at the reader's turn. */
export function card(page, entry) {
  const { place, sieve, census } = page;
  if (!sieve.sees(entry)) {
    return h("div.card.unseen", `#${entry.seq} is hidden from ${place.viewer}`);
  }
  const state = census.state(entry);
  const holder = state === "claimed" && census.holder(entry);
  const attributes = {
    href: `#entry=${entry.seq}`,
    "data-state": state,
    "data-fresh": entry.turn === place.turn && place.turn > 0 && "",
    "aria-current": entry === place.entry && "true",
  };
  return h(
    "a.card",
    attributes,
    h(
      "span.head",
      h("span.seq", `#${entry.seq}`),
      entry.kind !== "str" && h("b", entry.title),
      h("span.author", entry.author),
      verdictBadge(page, entry),
      entry.audience && badge("private"),
      entry.supersededBy?.turn <= place.turn && badge("superseded"),
      state !== "open" && badge(state, holder ? `held by ${holder}` : state),
    ),
    h("span.body", briefFields(entry.fields)),
  );
}

function briefFields(fields) {
  return telling(fields)
    .slice(0, CARD_FIELDS)
    .map(([name, text]) => [h("span", name && h("i", `${name} `), oneLine(text, 200)), " "]);
}

export function fieldList(fields) {
  if (fields.length === 1 && !fields[0][0]) return h("pre.text", fields[0][1]);
  return h(
    "dl.fields",
    fields.map(([name, text]) => [h("dt", name), h("dd", text)]),
  );
}

export function folded(title, content, open = false) {
  return h("details", { open: open && "" }, h("summary", title), content);
}

export function failureBox(failure, open) {
  return h(
    "div.failure",
    h("p", h("b", failure.error), failure.message && `: ${failure.message}`),
    failure.traceback && folded("Traceback", h("pre.code", failure.traceback), open),
  );
}

/** Who failed, and on what. */
export const culprit = ({ actor, entry }) => [actor, entry && [" on ", entryLink(entry)]];

export function section(title, ...content) {
  const shown = content.flat(Infinity).filter(Boolean);
  return shown.length > 0 && h("section", h("h3", title), shown);
}

/** The first few items as elements, and a line that counts the rest. */
export function some(items, most, show) {
  const rest = items.length - most;
  return [items.slice(0, most).map(show), rest > 0 && h("p.quiet", `and ${figure(rest)} more`)];
}
