// Which entries and turns the search, the filters and "view as" let through.

import { firstWhere } from "./run.js";

export class Sieve {
  #run;
  #place;
  #census;
  #key = "";
  #words = [];
  #verdicts = new Uint8Array(); // by entry: 0 not yet searched, 1 found, 2 not found
  #turns = null;
  #hide = null;

  constructor({ run, place, census }) {
    this.#run = run;
    this.#place = place;
    this.#census = census;
  }

  /** Call before drawing. What was found is kept for as long as the question stays the same. */
  update() {
    const [run, { search, actor, kind, state, viewer, turn }] = [this.#run, this.#place];
    const key = JSON.stringify([run.version, search, actor, kind, state, viewer]);
    if (key !== this.#key) {
      this.#key = key;
      this.#words = search.toLowerCase().split(/\s+/).filter(Boolean);
      this.#verdicts = new Uint8Array(run.entries.length);
      this.#turns = null;
    }
    this.#hide = this.#hideAt(turn);
  }

  get narrowed() {
    const { actor, kind, state } = this.#place;
    return Boolean(this.#words.length || actor || kind || state);
  }

  /** Whether the viewer may read the entry: the rule of `View.sees`. */
  sees(entry, hide = this.#hide) {
    const viewer = this.#place.viewer;
    if (!viewer || entry.author === viewer) return true;
    if (hide && entry.seq > hide[0]) {
      if (hide[1] ? hide[1].includes(entry.author) : this.#run.seats.has(entry.author))
        return false;
    }
    return !entry.audience || entry.audience.includes(viewer);
  }

  passes(entry) {
    const { actor, kind, state } = this.#place;
    if ((actor && entry.author !== actor) || (kind && entry.kind !== kind)) return false;
    return (!state || this.#census.state(entry) === state) && this.#mentions(entry);
  }

  /** The turns that pass, in order. */
  get turns() {
    this.#turns ??= this.#run.turns.filter((turn) => turn.number && this.#keeps(turn));
    return this.#turns;
  }

  #keeps(turn) {
    const { actor, kind, state } = this.#place;
    if (actor && turn.actor !== actor) return false;
    if (state && !turn.moves.some((move) => move.state === state)) {
      if (!(state === "failed" && turn.failure)) return false;
    }
    if (!kind && !this.#words.length) return true;
    const touched = [
      ...turn.trigger.map((seq) => this.#run.entries[seq]),
      ...turn.posts.filter((entry) => !entry.between),
    ].filter((entry) => this.sees(entry, null) && (!kind || entry.kind === kind));
    if (kind && !touched.length) return false;
    return touched.some((entry) => this.#mentions(entry)) || this.#holds(textsOfTurn(turn));
  }

  #mentions(entry) {
    if (!this.#words.length) return true;
    if (!this.#verdicts[entry.seq]) {
      const texts = [`#${entry.seq}`, entry.title, entry.author, entry.verdict, entry.fields];
      this.#verdicts[entry.seq] = this.#holds(texts.flat(2)) ? 1 : 2;
    }
    return this.#verdicts[entry.seq] === 1;
  }

  #holds(texts) {
    const text = texts.join("\n").toLowerCase();
    return this.#words.every((word) => text.includes(word));
  }

  /** What a policy hides from the viewer's latest activation, if that is under way. */
  #hideAt(number) {
    let latest = null;
    for (const { turns } of this.#run.lanes.get(this.#place.viewer) ?? []) {
      const turn = turns[firstWhere(turns, (other) => other.number > number) - 1];
      if (!turn || turn.number < (latest?.number ?? 0)) continue;
      const away = turn.next || turn.waits.some(({ ending }) => !ending || ending.turn > number);
      if (turn.number === number || away) latest = turn;
    }
    return latest?.first.hide;
  }
}

function textsOfTurn({ actor, failure, waits }) {
  const texts = [actor, failure?.error, failure?.message];
  for (const { about, ending } of waits) {
    texts.push(about, ending?.problem, ending?.result, ending?.call?.prompt, ending?.call?.reply);
  }
  return texts.flat(2);
}
