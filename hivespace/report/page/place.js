// Where the reader is: the turn, the open entry and the filters. Everything drawn follows from
// this and the run. The turn and the entry are kept in the address, so Back and bookmarks work.

const SETTLE_MS = 200; // browsers limit how often the address may be rewritten

export class Place {
  turn = 0;
  entry = null;
  tab = "board";
  search = "";
  actor = "";
  kind = "";
  state = "";
  viewer = "";
  #run;
  #changed;
  #timer = 0;

  constructor(run, changed) {
    this.#run = run;
    this.#changed = changed;
  }

  set(changes) {
    Object.assign(this, changes);
    this.#changed();
  }

  /** Move to a turn, without adding to the browser's history. */
  step(turn, entry = null) {
    this.set({ turn: Math.max(0, Math.min(this.#run.last, turn)), entry });
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => history.replaceState(null, "", this.#address), SETTLE_MS);
  }

  /** Follow a link within the page, so that Back returns. */
  visit(address) {
    clearTimeout(this.#timer);
    history.replaceState(null, "", this.#address);
    this.restore(address);
    history.pushState(null, "", this.#address);
  }

  /** Go where an address such as `#turn=3&entry=7` says. False if it names nothing in the run. */
  restore(address) {
    const named = new URLSearchParams(address.slice(1));
    const find = (items, name) => (/^\d+$/.test(named.get(name)) ? items[+named.get(name)] : null);
    const [turn, entry] = [find(this.#run.turns, "turn"), find(this.#run.entries, "entry")];
    if (!turn && !entry) return false;
    this.set({ turn: Math.max(turn?.number ?? this.turn, entry?.turn ?? 0), entry: entry ?? null });
    return true;
  }

  get #address() {
    return `#turn=${this.turn}${this.entry ? `&entry=${this.entry.seq}` : ""}`;
  }
}
