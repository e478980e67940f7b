// What waits for a person, and an operator's controls where the server takes them. They act on the
// hive as it is now, whichever turn the reader is looking at.

import { badge, entryLink, fieldList, some } from "./cards.js";
import { byId, fill, h, visible } from "./dom.js";
import { cut, figure } from "./format.js";
import { act } from "./source.js";

const FIRST_WAITING = 5;
const FIRST_ACTORS = 12;
const RECEIPT_MS = 4000;
const LIVING = new Set(["blocked", "open", "claimed"]);
const DONE = {
  approve: "Approved",
  deny: "Denied",
  cancel: "Cancelled",
  retry: "Retried",
  pause: "Paused",
  unpause: "Unpaused",
  post: "Posted",
};

export class Operator {
  #page;
  #notes = new Map(); // what has been typed beside a button, which is often drawn anew
  #underWay = new Set();
  #fading = 0;

  constructor(page) {
    this.#page = page;
    document.addEventListener("input", ({ target }) => {
      if (target.matches("input.note")) this.#notes.set(target.dataset.key, target.value);
    });
    document.addEventListener("click", ({ target, detail }) => {
      // After the first click of two, another entry's button may have moved under the pointer.
      if (target.dataset.verb && detail < 2) this.#pressed(target.dataset);
    });
    byId("posting").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#post();
    });
    byId("message").addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.#post();
    });
    byId("receipt").addEventListener("click", () => (byId("receipt").hidden = true));
  }

  /** Call after the details are drawn, since they have a note too. */
  draw() {
    const page = this.#page;
    const { run, lens, operable } = page;
    const waiting = run.summary.approvals.filter(({ entry }) => lens.sees(run.entries[entry]));
    byId("waiting").hidden = !waiting.length;
    fill(
      byId("waiting"),
      h("h3", `Waiting for a person · ${figure(waiting.length)}`),
      some(page, "waiting", waiting, FIRST_WAITING, (one) => proposalRow(page, one)),
    );
    byId("operator").hidden = !operable;
    const actors = operable ? run.summary.actors.filter(({ gone }) => !gone) : [];
    fill(byId("actors"), some(page, "actors", actors, FIRST_ACTORS, actorSwitch));
    for (const input of document.querySelectorAll("input.note")) {
      const typed = this.#notes.get(input.dataset.key) ?? "";
      if (input.value !== typed) input.value = typed;
    }
  }

  async #pressed({ verb, entry, actor }) {
    const key = `note ${entry}`;
    const note = verb !== "retry" && this.#notes.get(key)?.trim();
    const why = note && { [verb === "cancel" ? "reason" : "note"]: note };
    const request = entry ? { verb, entry: Number(entry), ...why } : { verb, actor };
    if (await this.#send(request, entry ? `#${entry}` : actor)) this.#notes.delete(key);
  }

  async #post() {
    const [box, text] = [byId("message"), byId("message").value];
    const posted = text.trim() && (await this.#send({ verb: "post", text }, ""));
    if (posted && box.value === text) box.value = "";
  }

  /** True if it was done. A refusal stays in sight until it is pressed, or another act follows. */
  async #send(request, subject) {
    const key = JSON.stringify(request);
    if (this.#underWay.has(key)) return false;
    this.#underWay.add(key);
    const problem = await act(request);
    this.#underWay.delete(key);
    const receipt = byId("receipt");
    receipt.textContent = visible(cut(problem ?? `${DONE[request.verb]} ${subject}`.trim(), 2000));
    Object.assign(receipt, { hidden: false, className: problem ? "problem" : "" });
    clearTimeout(this.#fading);
    if (!problem) this.#fading = setTimeout(() => (receipt.hidden = true), RECEIPT_MS);
    return !problem;
  }
}

/** What can be done to an entry, if this page may do anything. */
export function entryControls({ run, operable }, entry) {
  if (!operable) return null;
  const { seq } = entry;
  const move = entry.moves.at(-1);
  const state = move?.state ?? entry.born;
  const button = (verb, label) => verbButton(verb, label, { "data-entry": seq });
  const note = (label) =>
    h("input.note", {
      type: "text",
      dir: "auto",
      "data-key": `note ${seq}`,
      placeholder: label,
      "aria-label": label,
    });
  const acts = (...controls) => h("div.acts", controls);
  if (run.summary.approvals.some((one) => one.entry === seq)) {
    return acts(note("Note"), button("approve", "Approve"), button("deny", "Deny"));
  }
  if (LIVING.has(state)) return acts(note("Reason"), button("cancel", "Cancel"));
  if (state === "failed") {
    return acts(note("Reason"), button("cancel", "Write off"), button("retry", "Retry"));
  }
  return move.how === "cancel" && acts(button("retry", "Retry"));
}

function verbButton(verb, label, subject) {
  const key = `${verb} ${Object.values(subject)}`;
  return h("button", { type: "button", "data-verb": verb, "data-key": key, ...subject }, label);
}

/** The whole action, and not its gist: an approval covers what the person was shown. */
function proposalRow(page, { entry: seq, approver }) {
  const entry = page.run.entries[seq];
  const whom = ` from ${entry.author}${approver ? `, for ${approver}` : ""}`;
  return h(
    "div.proposal",
    h("p", entryLink(seq), " ", h("b", entry.title), h("span.quiet", whom)),
    fieldList(entry.fields),
    entryControls(page, entry),
  );
}

function actorSwitch({ name, paused }) {
  const [verb, label] = paused ? ["unpause", "Unpause"] : ["pause", "Pause"];
  return h(
    "span.actor",
    { role: "group", "aria-label": name },
    h("b", name),
    paused && badge("paused"),
    verbButton(verb, label, { "data-actor": name }),
  );
}
