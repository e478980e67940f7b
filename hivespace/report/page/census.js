// The state of every entry at the reader's turn. A step costs only the changes that it passes.

export const STATES = ["blocked", "open", "claimed", "consumed", "failed", "withdrawn"];

export class Census {
  codes = new Uint8Array(); // by entry: an index into STATES
  #run;
  #version = -1;
  #turn = -1;

  constructor(run) {
    this.#run = run;
  }

  /** Stand where `turn`, and what came between it and the next, are over. */
  moveTo(turn) {
    const { entries, turns, version } = this.#run;
    if (this.#version !== version) {
      [this.#version, this.#turn] = [version, -1];
      this.codes = Uint8Array.from(entries, (entry) => STATES.indexOf(entry?.born));
    }
    while (this.#turn < turn) {
      for (const move of turns[++this.#turn].moves)
        this.codes[move.seq] = STATES.indexOf(move.state);
    }
    while (this.#turn > turn) {
      const { moves } = turns[this.#turn--];
      for (let index = moves.length; index--;) {
        this.codes[moves[index].seq] = STATES.indexOf(moves[index].was);
      }
    }
  }

  state(entry) {
    return STATES[this.codes[entry.seq]];
  }

  holder(entry) {
    return entry.moves.findLast((move) => move.turn <= this.#turn)?.actor;
  }
}
