// The board at the reader's turn: a row for each level, a column for each desk, newest first.

import { badge, card } from "./cards.js";
import { STATES } from "./census.js";
import { byId, fill, h } from "./dom.js";
import { count, figure } from "./format.js";
import { firstWhere } from "./run.js";

const FIRST_CARDS = 6;
const MORE_CARDS = 60;
const [OPEN, CLAIMED] = [STATES.indexOf("open"), STATES.indexOf("claimed")];

export class Board {
  #page;
  #limits = new Map(); // cell -> how many cards it shows
  #found = 0;
  #hidden = 0;

  constructor(page) {
    this.#page = page;
    byId("board").addEventListener("click", ({ target }) => {
      const cell = target.dataset.more;
      if (!cell) return;
      this.#limits.set(cell, (this.#limits.get(cell) ?? FIRST_CARDS) + MORE_CARDS);
      page.place.set({});
    });
  }

  /** Gives a line that says what is shown. */
  draw() {
    const { run, place, sieve } = this.#page;
    const desks = run.summary.desks.filter((desk) => run.cells.has(desk.name));
    const used = (level) => desks.some((desk) => run.cells.get(desk.name).has(level));
    const levels = run.summary.levels.filter(used).reverse();
    this.#found = this.#hidden = 0;
    byId("board").style.gridTemplateColumns = `auto ${this.#columns(desks)}`;
    fill(
      byId("board"),
      desks.length > 0 && h("div.corner"),
      desks.map((desk) => this.#heading(desk)),
      levels.map((level) => [
        h("h3.level", level),
        desks.map((desk) => this.#cell(desk.name, level)),
      ]),
    );
    const moment = place.turn ? `after turn ${figure(place.turn)}` : "before the first turn";
    const hidden = place.viewer ? `; ${figure(this.#hidden)} hidden from ${place.viewer}` : "";
    const turns = sieve.narrowed
      ? `. The log has ${count(sieve.turns.length, "matching turn")}`
      : "";
    const noun = sieve.narrowed ? "matching entry" : "entry";
    return `${count(this.#found, noun)} ${moment}${hidden}${turns}`;
  }

  /** A desk that ends up with few entries gets a narrow column. */
  #columns(desks) {
    const fullest = ({ name }) =>
      Math.max(...[...this.#page.run.cells.get(name).values()].map((all) => all.length));
    return desks.map((desk) => `minmax(210px, ${fullest(desk) > 3 ? 3 : 1}fr)`).join(" ");
  }

  #heading({ name, policy }) {
    const { run, place } = this.#page;
    const closing = run.closings.get(name);
    return h(
      "h3.desk",
      name,
      policy && h("span.quiet", policy),
      this.#foreign(name) && h("span.quiet", `${place.viewer} reads it only by naming it`),
      closing?.turn <= place.turn && h("span", { title: closing.why }, badge("closed")),
    );
  }

  #foreign(desk) {
    const seat = this.#page.run.seats.get(this.#page.place.viewer);
    return Boolean(seat) && desk !== seat.desk && desk !== "general";
  }

  #cell(desk, level) {
    const { run } = this.#page;
    const key = JSON.stringify([desk, level]);
    const limit = this.#limits.get(key) ?? FIRST_CARDS;
    const { shown, tally } = this.#sift(run.cells.get(desk).get(level) ?? [], limit);
    const total = tally.reduce((sum, number) => sum + number);
    const badges = STATES.map(
      (state, code) => tally[code] > 0 && badge(state, `${figure(tally[code])} ${state}`),
    );
    this.#found += total;
    return h(
      this.#foreign(desk) ? "div.cell.foreign" : "div.cell",
      { role: "group", "aria-label": `${desk}, ${level}` },
      total > Math.max(1, tally[OPEN]) && h("p.tally", badges),
      shown.map((seq) => card(this.#page, run.entries[seq])),
      total > limit &&
        h("button", { type: "button", "data-more": key }, `${figure(total - limit)} more`),
    );
  }

  /** Of a cell's entries that pass the filters: the few to show, and how many are in each state. */
  #sift(seqs, limit) {
    const { run, place, sieve, census } = this.#page;
    const [held, rest, tally] = [[], [], STATES.map(() => 0)];
    const choosy = sieve.narrowed || Boolean(place.viewer);
    for (let index = firstWhere(seqs, (seq) => run.entries[seq].turn > place.turn); index--;) {
      const seq = seqs[index];
      if (choosy && !sieve.sees(run.entries[seq])) this.#hidden++;
      else if (!choosy || sieve.passes(run.entries[seq])) {
        // What is being worked on must not be pushed out of sight by what is merely newer.
        const list = census.codes[seq] === CLAIMED ? held : rest;
        if (list.length < limit) list.push(seq);
        tally[census.codes[seq]]++;
      }
    }
    return { shown: [...held, ...rest].slice(0, limit), tally };
  }
}
