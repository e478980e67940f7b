// The page: read the run, then draw every panel whenever the run or the reader's place changes.
//
// These are ordinary modules, but the report puts them in one scope. So a top-level name is
// unique among them, and `import { ... } from "./x.js"` and a leading `export` are the only forms.

import { Board } from "./board.js";
import { Census } from "./census.js";
import { Controls } from "./controls.js";
import { byId, fill, visible } from "./dom.js";
import { entryDetails } from "./entry.js";
import { Log } from "./log.js";
import { drawOutcome } from "./outcome.js";
import { Place } from "./place.js";
import { Run } from "./run.js";
import { Sieve } from "./sieve.js";
import { followServer, readPage } from "./source.js";
import { Standings } from "./standings.js";
import { Timeline } from "./timeline.js";
import { turnDetails } from "./turn.js";

class Page {
  run = new Run();
  place = new Place(this.run, () => this.#drawSoon());
  census = new Census(this.run);
  sieve = new Sieve(this);
  #live = document.documentElement.dataset.source === "server";
  #panels = null;
  #frame = 0;
  #last = 0; // the latest turn that has been drawn
  #inspected = null;

  async open() {
    if (this.#live) {
      await followServer(this.run, () => this.#grown(), say);
    } else {
      await readPage(this.run);
      this.#grown();
      say("");
    }
  }

  #grown() {
    const { run, place } = this;
    if (!this.#panels) this.#begin();
    else if (place.turn === this.#last && !place.entry) place.turn = run.last;
    this.#last = run.last;
    drawOutcome(this, this.#live);
    this.#draw();
  }

  #begin() {
    const { run, place } = this;
    const timeline = new Timeline(this);
    this.#panels = {
      timeline,
      controls: new Controls(this, timeline),
      standings: new Standings(this),
      board: new Board(this),
      log: new Log(this),
    };
    document.querySelector("main").hidden = false;
    // A run that went wrong opens where it last did.
    const wrong = !this.#live && !run.summary.ok && !run.summary.note && run.failures.at(-1);
    place.turn = wrong ? (wrong.of ?? wrong.turn) : run.last;
    place.restore(location.hash);
    addEventListener("resize", () => this.#drawSoon());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#drawSoon());
  }

  #drawSoon() {
    this.#frame ||= requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    const { run, place } = this;
    const { controls, timeline, standings } = this.#panels;
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    this.census.moveTo(place.turn);
    this.sieve.update();
    controls.draw();
    byId("found").textContent = visible(this.#panels[place.tab].draw());
    const subject = place.entry ?? run.turns[place.turn];
    fill(byId("inspector"), (place.entry ? entryDetails : turnDetails)(this, subject));
    if (subject !== this.#inspected) byId("inspector").scrollTop = 0;
    this.#inspected = subject;
    timeline.draw();
    standings.draw();
  }
}

function say(words, mood = "") {
  const status = byId("status");
  if (status.textContent !== visible(words)) status.textContent = visible(words);
  status.className = mood;
}

new Page().open().catch((error) => {
  say(`This page cannot be shown: ${error}`, "problem");
  throw error;
});
