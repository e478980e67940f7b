// The board at the reader's turn: a row for each level, a column for each desk, newest first.

import { badge, card } from "./cards.js";
import { byId, fill, h } from "./dom.js";
import { count, figure } from "./format.js";
import { STATES, firstWhere, stateAt } from "./run.js";

const FIRST_CARDS = 6;
const MORE_CARDS = 60;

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
    const turns = sieve.narrowed ? `. The log has ${count(sieve.turns.length, "matching turn")}` : "";
    const noun = sieve.narrowed ? "matching entry" : "entry";
    return `${count(this.#found, noun)} ${moment}${hidden}${turns}`;
  }

  /** A desk that ends up with few entries gets a narrow column. */
  #columns(desks) {
    const fullest = ({ name }) => Math.max(...[...this.#page.run.cells.get(name).values()].map((all) => all.length));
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
    const { run, place, sieve } = this.#page;
    const key = JSON.stringify([desk, level]);
    const entries = run.cells.get(desk).get(level) ?? [];
    const limit = this.#limits.get(key) ?? FIRST_CARDS;
    const tally = Object.fromEntries(STATES.map((state) => [state, 0]));
    const [held, rest] = [[], []];
    let total = 0;
    for (let index = firstWhere(entries, (entry) => entry.turn > place.turn); index--; ) {
      const entry = entries[index];
      if (!sieve.sees(entry)) this.#hidden++;
      else if (sieve.passes(entry)) {
        const state = stateAt(entry, place.turn);
        // What is being worked on must not be pushed out of sight by what is merely newer.
        const list = state === "claimed" ? held : rest;
        if (list.length < limit) list.push(entry);
        tally[state]++;
        total++;
      }
    }
    this.#found += total;
    const shown = [...held, ...rest].slice(0, limit);
    const states = STATES.filter((state) => tally[state]);
    return h(
      this.#foreign(desk) ? "div.cell.foreign" : "div.cell",
      { role: "group", "aria-label": `${desk}, ${level}` },
      total > tally.open &&
        total > 1 &&
        h("p.tally", states.map((state) => badge(state, `${figure(tally[state])} ${state}`))),
      shown.map((entry) => card(this.#page, entry)),
      total > limit && h("button", { type: "button", "data-more": key }, `${figure(total - limit)} more`),
    );
  }
}
