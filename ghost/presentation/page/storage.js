// Where decisions are kept: in the browser, or on disk through `ghost review`.

import { DATA } from "./data.js";
import { $, dismiss, say } from "./dom.js";

/** @typedef {import("./data.js").DecisionRow} DecisionRow */
/** @typedef {[id: string, action: import("./data.js").Action | null, label: string]} Change */
/**
 * @typedef {object} Keeper
 * @property {() => DecisionRow[]} load
 * @property {(changes: Change[], all: () => DecisionRow[]) => void} save
 * @property {(take: (rows: DecisionRow[]) => void) => void} follow another tab's decisions
 */

const RETRY_MS = 3000;
let isUnsaved = false;

/** @param {string} why */
function warnUnsaved(why) {
  if (!isUnsaved) say(`${why} Save decisions.csv before you leave.`, { problem: true });
  isUnsaved = true;
}

export function markDownloaded() {
  isUnsaved = false;
}

/** @returns {Keeper} */
function inBrowser() {
  // Each row notes what the audit had been told of its image, and yields if that has changed.
  const told = new Map(DATA.earlier.map(([id, ...decision]) => [id, decision.join(" ")]));
  /** @type {Keeper["load"]} */
  function load() {
    try {
      /** @type {[...DecisionRow, string?][]} */
      const rows = JSON.parse(localStorage.getItem(DATA.key) ?? "[]");
      const standing = rows.filter(([id, , , over]) => (over ?? undefined) === told.get(id));
      return standing.map(([id, action, label]) => [id, action, label]);
    } catch {
      return [];
    }
  }
  return {
    load,
    save(_, all) {
      const own = all().filter(([id, ...decision]) => decision.join(" ") !== told.get(id));
      try {
        localStorage.setItem(DATA.key, JSON.stringify(own.map((r) => [...r, told.get(r[0])])));
        isUnsaved = false;
      } catch {
        warnUnsaved("This browser will not keep your decisions.");
      }
    },
    follow: (take) => addEventListener("storage", ({ key }) => key === DATA.key && take(load())),
  };
}

/** @type {(action: string, body: object) => Promise<{version: number, decisions?: DecisionRow[]}>} */
async function post(action, body) {
  const headers = { "Content-Type": "application/json" };
  const reply = await fetch(action, { method: "POST", headers, body: JSON.stringify(body) });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

/** @type {Change[]} */
let waiting = [];
let sending = Promise.resolve();

/** @type {(served: NonNullable<typeof DATA.served>) => Keeper} */
function onDisk({ decisions, version }) {
  /** @type {(rows: DecisionRow[]) => void} */
  let takeOthers = () => {};
  async function send() {
    const changes = waiting.slice();
    if (!changes.length) return;
    try {
      const reply = await post("decisions", { changes, version });
      waiting = waiting.slice(changes.length);
      if (isUnsaved) dismiss();
      isUnsaved = false;
      if (!reply.decisions || !waiting.length) version = reply.version;
      if (reply.decisions && !waiting.length) takeOthers(reply.decisions);
      $("saved").textContent = waiting.length ? "Saving…" : "Saved to disk";
    } catch (error) {
      $("saved").textContent = "Not saved";
      const why = error instanceof TypeError ? "`ghost review` does not answer" : error;
      warnUnsaved(`Your last decisions are not on disk (${why}).`);
      clearTimeout(retry);
      retry = setTimeout(queue, RETRY_MS);
    }
  }
  let retry = 0;
  function queue() {
    sending = sending.then(send);
  }
  return {
    load: () => decisions,
    save(changes) {
      waiting = waiting.concat(changes);
      $("saved").textContent = "Saving…";
      queue();
    },
    follow(take) {
      takeOthers = take;
    },
  };
}

export const keeper = DATA.served ? onDisk(DATA.served) : inBrowser();

export async function rankAgain() {
  await sending;
  if (waiting.length) throw new Error("some decisions are not on disk yet");
  await post("rank", {});
}

addEventListener("beforeunload", (event) => {
  if (isUnsaved || waiting.length) event.preventDefault();
});
