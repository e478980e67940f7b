// Where batches come from: the page itself, or the server that follows a running hive.

import { figure } from "./format.js";

const POLL_MS = 500;
const RETRY_MS = 2000;

export async function readPage(run) {
  for (const block of document.querySelectorAll("script.batch")) {
    const text = block.textContent;
    run.absorb(JSON.parse(block.type === "application/gzip" ? await inflate(text) : text));
    block.remove();
  }
}

function inflate(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).text();
}

/** Never returns. Calls `grown` when the run has news, and `tell` with how things stand. */
export async function followServer(run, grown, tell) {
  let [feed, received, said] = [null, 0, ""];
  for (;;) {
    const news = await askForNews(received);
    if (news.problem) {
      tell(news.problem, "problem");
      await pause(RETRY_MS);
      continue;
    }
    if ((feed ??= news.feed) !== news.feed) return location.reload();
    news.batches.forEach((batch) => run.absorb(batch));
    received += news.batches.length;
    if (!news.summary) {
      tell(`Reading the run… turn ${figure(run.last)}`);
      continue;
    }
    tell("live", "live");
    if (JSON.stringify(news.summary) !== said) {
      said = JSON.stringify(news.summary);
      run.absorb({ summary: news.summary });
      grown();
    }
    await pause(POLL_MS);
  }
}

async function askForNews(after) {
  try {
    const reply = await fetch(`news?after=${after}`);
    return reply.ok ? await reply.json() : { problem: await reply.text() };
  } catch {
    return { problem: "The server is gone; trying again" };
  }
}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
