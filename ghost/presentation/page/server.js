// Keeping decisions on disk through `ghost review`, and following the other reviewers.

import { DATA } from "./data.js";
import { $, control, counted, warnUnsaved } from "./dom.js";
import { isAnothers, newStamp, REVIEWER, recall, remember } from "./keeper.js";

/** @typedef {import("./keeper.js").Change} Change */
/** @typedef {import("./keeper.js").Kept} Kept */
/**
 * @typedef {object} Reply as `ReviewSession.exchange` gives it
 * @property {string} run of the server
 * @property {number} version
 * @property {boolean} isAll whether `decisions` has all, or those since the page's version
 * @property {Kept[]} decisions
 * @property {import("./data.js").DecisionRow[]} clashes this reviewer's opinions that do not stand
 * @property {[row: number, name: string][]} held what the others are about to decide
 * @property {string} ranking
 */

const EVERY_MS = 1000;
const PATIENCE_MS = 20_000;
// Each tab has its own, so that none writes over another's.
const OUTBOXES = `${DATA.key}:${location.pathname}:waiting:`;
const OUTBOX = OUTBOXES + newStamp();

/** What is not yet known to be on disk, oldest first. @type {Change[]} */
let waiting = [];
let { run, version } = DATA.served ?? { run: "", version: 0 };
let [timer, underWay] = [0, Promise.resolve()];
/** @type {Promise<void> | undefined} */
let due;
/** @type {(rows: Kept[], isAll: boolean) => void} */
let take = () => {};

/** The page's part in each exchange. */
export const hooks = {
  /** Null leaves the last claim standing. @type {() => number[] | null} */
  claim: () => null,
  /** @type {(reply: Reply) => void} */
  onReply: () => {},
};

/** @type {(path: string, options?: RequestInit) => Promise<any>} */
export async function ask(path, options = {}) {
  const reply = await fetch(path, options).catch(() => null);
  if (!reply) throw new Error("`ghost review` does not answer");
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

/** @type {(changes: Change[]) => Kept[]} */
const asKept = (changes) =>
  changes.map((c) => [c.id, c.action, c.label, c.stamp, undefined, c.box]);

function storeWaiting() {
  const isStored = remember(OUTBOX, waiting.length ? waiting : null);
  $("saved").textContent = waiting.length ? "Saving…" : "Saved to disk";
  return isStored;
}

/** What an earlier page left waiting. The server takes each stamp once, however often it comes. */
function adoptOutboxes() {
  if (!remember(OUTBOX, null)) return;
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(OUTBOXES));
  waiting = keys.flatMap((key) => recall(key) ?? []);
  if (storeWaiting()) for (const key of keys) remember(key, null);
}

/**
 * A change that is on its way stays in view until it is answered, unless another's decision stands.
 * @type {(rows: Kept[], isAll: boolean) => void}
 */
function show(rows, isAll) {
  const pending = new Set(waiting.map((change) => change.id));
  const settled = rows.filter(([id, , , stamp]) => !pending.has(id) || isAnothers(stamp));
  if (isAll)
    take([...rows, ...asKept(waiting), ...settled.filter(([id]) => pending.has(id))], true);
  else if (settled.length) take(settled, false);
}

/** @param {Reply} reply */
function receive(reply) {
  ({ run, version } = reply);
  show(reply.decisions, reply.isAll);
  hooks.onReply(reply);
}

async function exchange() {
  const changes = waiting.slice();
  const who = {
    reviewer: REVIEWER,
    name: control("name").value.trim() || control("name").placeholder,
  };
  const body = JSON.stringify({
    audit: DATA.key,
    ...who,
    run,
    version,
    changes,
    claim: hooks.claim(),
  });
  const headers = { "Content-Type": "application/json" };
  const signal = AbortSignal.timeout(PATIENCE_MS + changes.length);
  let reply;
  try {
    reply = await ask("exchange", { method: "POST", headers, body, signal });
  } catch (error) {
    const isKept = storeWaiting();
    $("saved").textContent = waiting.length ? "Not saved" : "Not connected";
    const why = /** @type {Error} */ (error).message;
    const kept = isKept ? "This browser keeps them, and tries again." : "Keep this page open.";
    const lost = `Not on disk: ${counted(waiting.length, "change")}. ${kept}`;
    return warnUnsaved(`${why}. ${waiting.length ? lost : "Nothing is lost."}`, waiting.length > 0);
  }
  waiting = waiting.slice(changes.length);
  storeWaiting();
  warnUnsaved("");
  receive(reply);
}

/** Now, or as soon as the exchange under way has ended. Then again each second. */
export function exchangeSoon() {
  due ??= underWay.then(async () => {
    clearTimeout(timer);
    due = undefined;
    await exchange().finally(() => {
      timer = setTimeout(exchangeSoon, EVERY_MS);
    });
  });
  underWay = due.catch(reportError);
  return underWay;
}

export async function allSaved() {
  await exchangeSoon();
  return !waiting.length;
}

/** @type {import("./keeper.js").Keeper} */
export const onDisk = {
  follow(taker) {
    take = taker;
    adoptOutboxes();
    show(DATA.served?.decisions ?? [], true);
    control("name").placeholder = `Reviewer ${REVIEWER.slice(-3)}`;
    control("name").value = recall("ghost-loss:name") ?? "";
    control("name").oninput = () => remember("ghost-loss:name", control("name").value);
    addEventListener("beforeunload", (event) => {
      if (waiting.length && !storeWaiting()) event.preventDefault();
    });
  },
  save(changes) {
    waiting = waiting.concat(changes);
    storeWaiting();
    exchangeSoon();
  },
};
