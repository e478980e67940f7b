// The timeline's two axes. Turns take no time, so a run with no work in it needs their order.

import { figure, roundStep } from "./format.js";

const MOMENTS = 40; // parts of the time axis; turns within one look like a single mark
const CLOCK_STEPS = [15, 30, 60, 120, 300, 600, 900, 1800, 3600];

export const AXES = {
  time: {
    at: (event) => event.time,
    endOf: (ending) => ending.time,
    last: (run) => run.end,
    span: (run) => run.end || 1,
    step(least) {
      if (least <= 10) return roundStep(Math.max(least, 1e-6));
      return CLOCK_STEPS.find((step) => step >= least) ?? 3600 * roundStep(least / 3600);
    },
    label(seconds, step) {
      const rounded = (number) => String(Number(number.toPrecision(12)));
      if (step >= 3600) return `${rounded(seconds / 3600)} h`;
      if (step >= 60 && seconds < 3600) return `${rounded(seconds / 60)} min`;
      if (seconds >= 120) return clockFace(seconds, step);
      return step < 0.1 && seconds < 1 ? `${rounded(seconds * 1000)} ms` : `${rounded(seconds)} s`;
    },
  },
  turns: {
    at: (event) => event.turn + (event.between ? 0.5 : 0),
    endOf: (ending) => ending.turn + (ending.between ? 1 : 0),
    last: (run) => run.last,
    span: (run) => run.last + 1,
    step: (least) => roundStep(Math.max(least, 1)),
    label: (number) => (number ? figure(number) : "turn"),
  },
};

/** Such as 2:05, or 10:06:10.5. */
function clockFace(seconds, step) {
  const decimals = Math.max(0, Math.ceil(-Math.log10(step) - 1e-9));
  const [whole, fraction] = seconds.toFixed(decimals).split(".");
  const parts = [whole / 3600, (whole % 3600) / 60, whole % 60].map(Math.floor);
  const face = parts.map((part) => String(part).padStart(2, "0")).join(":");
  return face.replace(/^(00:)?0?/, "") + (fraction ? `.${fraction}` : "");
}

/** Time, if that is where the run's shape is: most turns are apart in it because of waits. */
export function likelyAxis({ waits, turns, end }) {
  const slow = waits.filter((wait) => wait?.ending?.time > wait?.time).length;
  const moments = new Set(turns.map((turn) => Math.round((turn.time / end) * MOMENTS))).size;
  return slow > 0 && moments > Math.min(10, turns.length / 2) ? "time" : "turns";
}
