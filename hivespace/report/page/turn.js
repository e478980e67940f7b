// The details of one turn: what woke the actor, why it got the floor, and what it did.

import {
  badge,
  card,
  culprit,
  entryLink,
  failureBox,
  fieldList,
  folded,
  linked,
  section,
  some,
  turnLink,
} from "./cards.js";
import { h } from "./dom.js";
import { count, duration, figure } from "./format.js";

const MOST_SHOWN = 50;
const MOVED = {
  unblock: "became claimable",
  claim: "claimed",
  release: "released",
  consume: "consumed",
  fail: "failed for good",
  reject: "rejected",
  withdraw: "withdrawn",
};

export function turnDetails(page, turn) {
  const { run } = page;
  const cards = (entries) => some(entries, MOST_SHOWN, (entry) => card(page, entry));
  const own = (events) => events.filter((event) => !event.between);
  const later = (events) => events.filter((event) => event.between);
  const aftermath = [
    cards(later(turn.posts)),
    moveLines(later(turn.moves)),
    some(turn.notices, MOST_SHOWN, (notice) => h("p", linked(run, notice.text))),
  ];
  const faults = section(
    "Failures outside a turn",
    some(turn.faults, MOST_SHOWN, (fault) => [h("p", culprit(fault)), failureBox(fault, false)]),
  );
  if (!turn.number) {
    return [h("header", h("h2", "Before the first turn")), faults, section("Input", aftermath)];
  }
  const onward = turn.next && h("p", "It goes on in ", turnLink(turn.next.number), ".");
  return [
    heading(run, turn),
    turn.failure && section("Failure", failureBox(turn.failure, true)),
    section("Trigger", cards(turn.trigger.map((seq) => run.entries[seq]))),
    section("Why this turn", turn.previous ? continuation(turn) : auction(run, turn)),
    turn.previous && section("Came back with", waitBoxes(page, turn.previous)),
    section("Wrote", cards(own(turn.posts)), moveLines(own(turn.moves))),
    section("Left the floor for", waitBoxes(page, turn), onward),
    turn.cue && section("From the policy", folded("Cue", fieldList(turn.cue))),
    faults,
    section("Before the next turn", aftermath),
  ];
}

function heading(run, turn) {
  const facts = [
    `at ${turn.desk}`,
    run.lanes.get(turn.actor).length > 1 && `copy ${turn.track.copy}`,
    turn.attempt > 1 && `attempt ${turn.attempt}`,
    turn.time > 0 && `${duration(turn.time)} in`,
    turn.tokens && count(turn.tokens, "token"),
  ];
  return h(
    "header",
    h("h2", `Turn ${figure(turn.number)} `, h("span.who", turn.actor)),
    h("p.quiet", facts.filter(Boolean).join(" · ")),
  );
}

function continuation({ previous, first }) {
  return h(
    "p",
    ["It goes on from ", turnLink(previous.number), ": what it waited for is over."],
    first !== previous && [" It won the floor in ", turnLink(first.number), "."],
  );
}

function auction(run, { reason, bid, rivals, more_rivals: more }) {
  const row = (one) =>
    h(
      one === bid ? "tr.won" : "tr",
      h("td", one.actor),
      h("td.score", one.score === null ? "declined" : String(Number(one.score.toPrecision(6)))),
      h("td", one.entry && entryLink(one.entry)),
      h(
        "td",
        one === bid && [badge("won"), " "],
        [one.reason, one.barred].filter(Boolean).join("; "),
      ),
    );
  const bids = bid ? [bid, ...rivals] : rivals;
  const titles = ["Actor", "Bid", "For", "Note"].map((title) => h("th", title));
  return [
    h("p", linked(run, reason[0].toUpperCase() + reason.slice(1))),
    bids.length > 0 && h("table.bids", h("thead", h("tr", titles)), h("tbody", bids.map(row))),
    more && h("p.quiet", `and ${count(more, "other bidder")}`),
  ];
}

export function moveWords({ how, actor, activation, missed, why }) {
  if (missed && how === "release") return `open again, after a failed attempt by ${actor}`;
  return [
    MOVED[how],
    actor && how !== "withdraw" && ` by ${actor}`,
    how === "claim" && !activation && ", from another process",
    why && `: ${why}`,
  ];
}

function moveLines(moves) {
  const line = (move) => [entryLink(move.seq), " ", moveWords(move)];
  return some(moves, MOST_SHOWN, (move) => h("p.move", line(move)));
}

function waitBoxes(page, turn) {
  return some(turn.waits, MOST_SHOWN, (wait) => {
    const { ending } = wait;
    const timed = ending?.time > wait.time && (wait.kind !== "sleep" || ending.problem);
    const took = ending ? timed && duration(ending.time - wait.time) : "not over";
    return h(
      "div.wait",
      { "data-shape": wait.shape },
      h("p", h("b", linked(page.run, wait.about)), took && h("span.quiet", ` · ${took}`)),
      ending && waitResult(page, ending),
    );
  });
}

function waitResult(page, { problem, traceback, entries, call, result, of }) {
  if (problem) {
    return [h("p.problem", problem), traceback && folded("Traceback", h("pre.code", traceback))];
  }
  if (entries) return entries.map((seq) => card(page, page.run.entries[seq]));
  if (call) return modelCall(call);
  return result && folded(of || "Result", fieldList(result), result.flat().join("").length < 400);
}

function modelCall(call) {
  const tokens = (number, way) => number && `${call.estimated ? "~" : ""}${figure(number)} ${way}`;
  const facts = [
    call.provider,
    call.model,
    tokens(call.input_tokens, "tokens in"),
    tokens(call.output_tokens, "out"),
    call.finish !== "stop" && call.finish,
  ];
  const messages = (said) => said.map(([who, text]) => h("pre.text", who && h("i", who), text));
  const earlier =
    call.earlier && `After ${call.earlier} messages of this activation's earlier calls:`;
  return [
    h("p.quiet", facts.filter(Boolean).join(" · ")),
    folded("Prompt", [earlier && h("p.quiet", earlier), messages(call.prompt)]),
    folded("Reply", messages(call.reply), true),
  ];
}
