// The console asks for its whole state every second or so, and changes only what differs, so that a
// half-typed note stays. Whatever comes from a journal is set as text, never as markup.

const PAUSE = 1500; // milliseconds
const PATIENCE = 20000;
const SETTLING = 600; // a button that has just moved under the pointer takes no click

const one = (selector, within = document) => within.querySelector(selector);
const team = one("h1").textContent;
const afters = [""]; // the name after which each page of hives begins, up to the one shown
let latest = null;
let asked = 0;
let timer = null;
let renaming = false;
let moved = 0;

async function call(path, { method = "GET", body, headers } = {}) {
  const response = await fetch(path, {
    method,
    body: body && JSON.stringify(body),
    headers: { "Content-Type": "application/json", "X-Hivespace": "1", ...headers },
    signal: AbortSignal.timeout(PATIENCE),
  });
  const data = await response.json().catch(() => null);
  if (response.ok && data) return data;
  const error = new Error(data?.error ?? `The server answered ${response.status}.`);
  throw Object.assign(error, { status: response.status });
}

// console.py drops a leading `~`, which keeps the names `.` and `..` from being read as steps.
const pathOf = (name) => `hives/${/^[.~]/.test(name) ? "~" : ""}${encodeURIComponent(name)}/`;
const linkTo = (name) => `#${new URLSearchParams({ hive: name })}`;
const act = (name, body) => call(`${pathOf(name)}act`, { method: "POST", body });
const shownHive = () => new URLSearchParams(location.hash.slice(1)).get("hive");

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function ago(time) {
  const seconds = Math.max(0, latest.now - time);
  for (const [unit, size] of [["d", 86400], ["h", 3600], ["min", 60]]) {
    if (seconds >= size) return `${Math.floor(seconds / size)} ${unit} ago`;
  }
  return "just now";
}

// A character that reorders or hides text would let an action read as another.
const visible = (text) =>
  text.replace(/[\p{Bidi_Control}\0-\x08\x0b-\x1f\x7f]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);

/** Make `parent` hold one copy of a template for each item. True if any that stays has moved. */
function keep(parent, template, items, keyOf, fill) {
  const before = new Map([...parent.children].map((child, index) => [child.dataset.key, [child, index]]));
  const keys = new Set(items.map(keyOf));
  for (const [key, [child]] of before) if (!keys.has(key)) child.remove();
  let shifted = false;
  items.forEach((item, index) => {
    const [child, was] = before.get(keyOf(item)) ?? [one(template).content.firstElementChild.cloneNode(true)];
    child.dataset.key = keyOf(item);
    fill(child, item);
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
    shifted ||= was !== index && index < before.size;
  });
  return shifted;
}

function fillApproval(card, approval) {
  const { hive, entry, actor, approver, cut } = approval;
  const theirs = approver !== null && approver !== latest.you;
  one("a", card).href = linkTo(hive);
  setText(one("a", card), visible(hive));
  setText(one(".who", card), `#${entry} from ${actor},`);
  setText(one("time", card), ago(approval.time));
  setText(one("pre", card), visible(approval.action));
  const notes = [
    theirs && `Only ${approver} can answer this.`,
    cut && "This is only the beginning. Read it all, and approve it, on the hive's page.",
  ];
  setText(one(".note", card), notes.filter(Boolean).join(" "));
  for (const button of card.querySelectorAll("button")) {
    button.disabled = theirs || card.busy || (cut && button.value === "approve");
    button.onclick = () => performance.now() - moved > SETTLING && answer(card, approval, button.value);
  }
}

async function answer(card, approval, verb) {
  card.busy = true;
  fillApproval(card, approval);
  try {
    await act(approval.hive, { verb, entry: approval.entry, note: one("input", card).value });
    const done = verb === "approve" ? "approved" : "denied";
    setText(one("#done"), `You ${done} #${approval.entry} in ${approval.hive}.`);
    moved = performance.now();
  } catch (error) {
    card.busy = false;
    setText(one(".error", card), error.message);
    if (error.status === 409) setText(one("#done"), `#${approval.entry} no longer waits; your answer was not used.`);
  }
  refresh();
}

function fillHive(row, hive) {
  row.href = linkTo(hive.name);
  setText(one("b", row), visible(hive.name));
  setText(one(".state", row), hive.state);
  one(".state", row).dataset.state = hive.state;
  setText(one(".detail", row), hive.detail);
  setText(one("time", row), ago(hive.time));
}

function drawLists() {
  const { approvals, approval_count: waiting, held, hives } = latest;
  const keyOf = (approval) => `${approval.entry} ${approval.time} ${approval.hive}`;
  if (keep(one("#approvals"), "#approval", approvals, keyOf, fillApproval)) moved = performance.now();
  const rest = waiting > approvals.length ? `These are the oldest of ${waiting.toLocaleString()}.` : "";
  setText(one("#approvals-note"), waiting || held.length ? rest : "Nothing waits for a person.");
  keep(one("#held"), "#hive-row", held, (hive) => hive.name, fillHive);
  keep(one("#hives"), "#hive-row", hives, (hive) => hive.name, fillHive);
  for (const option of one("#state").querySelectorAll("option:not([value=''])")) {
    setText(option, `${option.value} (${(latest.states[option.value] ?? 0).toLocaleString()})`);
  }
  const filtered = one("#prefix").value || one("#state").value || afters.length > 1;
  const none = filtered ? "No hive matches." : "There are no hives yet. A caller's first message makes one.";
  setText(one("#hives-note"), hives.length ? "" : none);
  one("#earlier").hidden = afters.length === 1;
  one("#later").hidden = !latest.more;
}

function draw() {
  const inside = latest !== null && !renaming;
  const hive = inside ? shownHive() : null;
  const waiting = inside ? latest.approval_count : 0;
  one("#sign-in").hidden = inside;
  one("main").hidden = !inside || hive !== null;
  one("#you").hidden = !inside;
  one("#count").hidden = !waiting || hive === null;
  setText(one("#count"), `${waiting} waiting`);
  setText(one("#where"), hive === null ? "" : `/ ${visible(hive)}`);
  document.title = `${waiting ? `(${waiting}) ` : ""}${hive ?? team} · console`;
  drawHive(hive);
  if (inside) {
    setText(one("#you"), `${latest.you} · ${latest.needs_token ? "sign out" : "change"}`);
    drawLists();
  } else {
    one("#secret").type = renaming ? "text" : "password";
    const token = "Paste a token with the role person, as “hivespace token add” made it.";
    setText(one("#sign-in label"), renaming ? "Give the name under which you act." : token);
  }
}

function drawHive(hive) {
  const place = one("#hive");
  place.hidden = hive === null;
  if (place.shown === hive) return;
  place.shown = hive;
  const frame = hive && Object.assign(document.createElement("iframe"), { src: pathOf(hive), title: hive });
  place.replaceChildren(...(frame ? [frame] : []));
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++asked;
  const query = { prefix: one("#prefix").value, state: one("#state").value, after: afters.at(-1) };
  const began = performance.now();
  const got = await call(`state?${new URLSearchParams(query)}`).catch((error) => error);
  if (mine !== asked) return;
  const outside = got.status === 401 || (got.status === 403 && got.message.includes("role"));
  const failed = got instanceof Error && !outside;
  one("#trouble").hidden = !failed;
  document.body.classList.toggle("stale", failed);
  if (failed) {
    const since = latest ? ` What you see is from ${new Date(latest.now * 1000).toLocaleTimeString()}.` : "";
    setText(one("#trouble"), `${got.status ? `${got.message}.` : "The server does not answer."}${since}`);
  } else {
    latest = outside ? null : got;
    draw();
  }
  // A server with very many hives is asked less often.
  const pause = Math.max(document.hidden ? 10 * PAUSE : PAUSE, failed ? 0 : 4 * (performance.now() - began));
  if (!outside) timer = setTimeout(refresh, pause);
}

function onSubmit(form, send) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    one("button", form).disabled = true;
    try {
      await send();
      form.reset();
      setText(one(".error", form), "");
      refresh();
    } catch (error) {
      setText(one(".error", form), error.message);
    }
    one("button", form).disabled = false;
  });
}

onSubmit(one("#sign-in"), async () => {
  const given = one("#secret").value.trim();
  const unknown = new Error("That token is unknown, or has been revoked.");
  if (!renaming && !/^[\w-]+$/.test(given)) throw unknown;
  const how = renaming ? { body: { name: given } } : { body: {}, headers: { Authorization: `Bearer ${given}` } };
  await call("session", { method: "POST", ...how }).catch((error) => {
    throw error.status === 401 ? unknown : error;
  });
  renaming = false;
});

let postKey = null; // kept while the words are, so that a post whose reply was lost is not doubled
one("#post").addEventListener("input", () => (postKey = null));
onSubmit(one("#post"), async () => {
  const { hive, text } = one("#post").elements;
  postKey ??= `console:${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
  await act(hive.value, { verb: "post", text: text.value, key: postKey });
  location.hash = linkTo(hive.value);
});

one("#you").onclick = async () => {
  renaming = !latest.needs_token;
  if (latest.needs_token) await call("session", { method: "DELETE" }).catch(() => null);
  refresh();
};
one("#earlier").onclick = () => (afters.pop(), refresh());
one("#later").onclick = () => (afters.push(latest.hives.at(-1).name), refresh());
for (const filter of [one("#prefix"), one("#state")]) {
  filter.addEventListener("input", () => ((afters.length = 1), refresh()));
}
addEventListener("hashchange", () => latest && draw());
document.addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();
