// Standings over time: a chart for each desk whose policy puts them in its cue.

import { byId, fill, h, svg } from "./dom.js";
import { figure, roundStep } from "./format.js";
import { firstWhere } from "./run.js";

const MOST_OPTIONS = 6; // as many as there are colours that can be told apart
const MOST_POINTS = 600;
const PLOT = { height: 150, left: 34, right: 10, top: 20, bottom: 22 };

export class Standings {
  #page;
  #charts = [];
  #version = -1;

  constructor(page) {
    this.#page = page;
  }

  draw() {
    const { run } = this.#page;
    const panel = byId("standings");
    panel.hidden = !run.tallies.size;
    if (panel.hidden) return;
    if (this.#version !== run.version) {
      this.#version = run.version;
      this.#charts = [...run.tallies].map(([desk, turns]) => survey(desk, turns));
      // An option has one colour at every desk, if there are colours enough.
      const all = [...new Set(this.#charts.flatMap((chart) => chart.options))];
      for (const chart of this.#charts)
        chart.hues = all.length > MOST_OPTIONS ? chart.options : all;
    }
    const columns = this.#charts.length > 1 && panel.clientWidth > 700 ? 2 : 1;
    panel.style.setProperty("--columns", columns);
    const width = Math.max(200, (panel.clientWidth - 32 - 24 * (columns - 1)) / columns);
    fill(
      panel,
      this.#charts.map((chart) => this.#figure(chart, width)),
    );
  }

  #figure(chart, width) {
    const { run, place } = this.#page;
    const { desk, turns, options, others, hues } = chart;
    const current = turns[firstWhere(turns, (turn) => turn.number > place.turn) - 1];
    const now = new Map(current?.tally.standings);
    const key = (option) =>
      h(
        "li",
        { "data-series": hues.indexOf(option) },
        option,
        now.has(option) && h("b", figure(rounded(now.get(option)))),
      );
    return h(
      "figure",
      h(
        "header",
        h("h2", `Standings at ${desk}`),
        h("ul.legend", options.map(key), others > 0 && h("li", `and ${figure(others)} lower`)),
      ),
      plot(chart, width, current),
      h(
        "figcaption.quiet",
        "The tally as each turn began. ",
        run.closings.has(desk) && ["In the end: ", h("b", run.closings.get(desk).why)],
      ),
    );
  }
}

const rounded = (number) => Math.round(number * 100) / 100;

/** What a desk's chart needs that does not depend on the reader's turn. */
function survey(desk, turns) {
  const peaks = new Map();
  let [low, high] = [0, 1];
  for (const { tally } of turns) {
    for (const [option, value] of tally.standings) {
      peaks.set(option, Math.max(value, peaks.get(option) ?? value));
      [low, high] = [Math.min(low, value), Math.max(high, value)];
    }
  }
  const best = new Set(
    [...peaks.keys()].sort((a, b) => peaks.get(b) - peaks.get(a)).slice(0, MOST_OPTIONS),
  );
  const options = [...peaks.keys()].filter((option) => best.has(option));
  const { quorum } = turns.at(-1).tally;
  const every = Math.ceil(turns.length / MOST_POINTS);
  const points = turns.filter((turn, index) => index % every === 0 || turn === turns.at(-1));
  high = Math.max(high, ...quorum);
  return { desk, turns, points, options, others: peaks.size - options.length, quorum, low, high };
}

function plot({ points, options, hues, quorum, low, high }, width, current) {
  const { height, left, right, top, bottom } = PLOT;
  const column = (width - left - right) / points.length;
  const x = (index) => left + index * column;
  const y = (value) => height - bottom - ((value - low) / (high - low)) * (height - top - bottom);
  const rule = (kind, value) =>
    svg(`line.${kind}`, { x1: left, x2: width - right, y1: y(value), y2: y(value) });
  const step = roundStep(Math.max(1, (high - low) / 4));
  const grid = [];
  for (let value = Math.ceil(low / step) * step; value <= high; value += step) {
    grid.push(
      rule("grid", value),
      svg("text.end", { x: left - 6, y: y(value) + 4 }, figure(value)),
    );
  }
  const tallies = points.map((turn) => new Map(turn.tally.standings));
  const line = (option, series) => {
    // Options that are level would hide each other, so each line is set off a little.
    const shift = (series - (options.length - 1) / 2) * 2.5;
    const steps = tallies.map((tally, index) => {
      if (!tally.has(option)) return "";
      const level = y(tally.get(option)) + shift;
      return `${tallies[index - 1]?.has(option) ? "L" : "M"}${x(index)} ${level}H${x(index + 1)}`;
    });
    return svg("path.series", { d: steps.join(""), "data-series": hues.indexOf(option) });
  };
  const here = current && points[firstWhere(points, (turn) => turn.number > current.number) - 1];
  const labelEvery = Math.ceil(48 / column);
  const slot = (turn, index) => [
    svg(
      "a",
      { href: `#turn=${turn.number}`, tabindex: -1, "aria-current": turn === here && "true" },
      svg("title", `Turn ${turn.number}: ${turn.actor}`),
      svg("rect", { x: x(index), y: top - 4, width: column, height: height - top - bottom + 10 }),
    ),
    index % labelEvery === 0 &&
      svg("text.middle", { x: x(index + 0.5), y: height - 3 }, figure(turn.number)),
  ];
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Standings by turn" },
    grid,
    phases(points, x),
    points.map(slot),
    quorum.map((value) => [
      rule("quorum", value),
      svg("text", { x: left + 4, y: y(value) + 13 }, "quorum"),
    ]),
    options.map(line),
  );
}

function phases(points, x) {
  const starts = points.flatMap((turn, index) =>
    turn.tally.phase === points[index - 1]?.tally.phase ? [] : [index],
  );
  return starts.map((start, index) => {
    const { phase } = points[start].tally;
    const room = x(starts[index + 1] ?? points.length) - x(start);
    return [
      svg("line.grid", { x1: x(start), x2: x(start), y1: 2, y2: PLOT.height - PLOT.bottom }),
      room > phase.length * 6 && svg("text", { x: x(start) + 4, y: 11 }, phase),
    ];
  });
}
