// What is decided, by id and oldest first, over what the audit was run with.

import { inBrowser } from "./browser.js";
import { DATA, IDS, labelOf, rowOf } from "./data.js";
import { redraw } from "./dom.js";
import { isAnothers, newStamp } from "./keeper.js";
import { onDisk } from "./server.js";

/** @typedef {{action: import("./data.js").Action, label: string, stamp?: string, by?: string}} Decision */
/** @typedef {[id: string, decision: Decision | undefined]} Change */

/** @type {Decision} */
export const KEEP = { action: "keep", label: "" };
/** @type {Decision} */
export const DROP = { action: "drop", label: "" };

/** @type {(rows: import("./data.js").DecisionRow[]) => Map<string, Decision>} */
export const byId = (rows) => new Map(rows.map(([id, action, label]) => [id, { action, label }]));

export const EARLIER = byId(DATA.earlier);
/** @type {Map<string, Decision>} */
export const decisions = new Map();
// The same by row, since a million lookups of text would be felt at every key.
const isDecided = new Uint8Array(IDS.length);
/** @type {{id: string, before?: Decision, after?: Decision}[][]} */
const undoSteps = [];
const keeper = DATA.served ? onDisk : inBrowser;

/** @param {number} row */
export const isOpen = (row) => !isDecided[row];
/** @param {number} row */
export const decisionAt = (row) => decisions.get(IDS[row]);
/** @param {number} row */
export const isDropped = (row) => !isOpen(row) && decisionAt(row)?.action === "drop";
/** @param {number} row */
export const decidedLabel = (row) => decisionAt(row)?.label || labelOf(row);
/** @param {string} id */
export const isTheirs = (id) => isAnothers(decisions.get(id)?.stamp);
export const canUndo = () => undoSteps.length > 0;

/** @type {(a?: Decision, b?: Decision) => boolean} */
export const differ = (a, b) => a?.action !== b?.action || a?.label !== b?.label;

/** @type {(row: number | undefined, label: string) => Decision} */
export const relabelling = (row, label) =>
  row !== undefined && label === labelOf(row) ? KEEP : { action: "relabel", label };

/** @type {() => import("./data.js").DecisionRow[]} */
export const decisionRows = () => [...decisions].map(([id, d]) => [id, d.action, d.label]);

/** @param {import("./keeper.js").Kept} kept */
function take([id, action, label, stamp, by]) {
  const [decision, row] = [action ? { action, label, stamp, by } : EARLIER.get(id), rowOf(id)];
  decisions.delete(id);
  if (decision) decisions.set(id, decision);
  if (row !== undefined) isDecided[row] = decision ? 1 : 0;
}

/**
 * A change that does not name the decision that stands is refused, and becomes a clash.
 * @param {Change[]} changes
 * @param {(id: string) => boolean} mayReplace
 */
function store(changes, mayReplace) {
  const sent = changes.map(([id, decision]) => {
    const [action, label, stamp] = [decision?.action ?? null, decision?.label ?? "", newStamp()];
    if (!mayReplace(id)) return { id, action, label, stamp, replaces: "" };
    const replaces = decisions.get(id)?.stamp ?? "";
    take([id, action, label, stamp]);
    return { id, action, label, stamp, replaces };
  });
  keeper.save(sent, decisionRows);
}

/**
 * One step for Undo. No decision makes an image undecided.
 * @param {Change[]} changes
 * @param {{overrules?: boolean}} how true if the reviewer means to replace another's decision
 */
export function decide(changes, { overrules = false } = {}) {
  if (!changes.length) return;
  /** @param {string} id */
  const mayReplace = (id) => overrules || !isTheirs(id);
  undoSteps.push(
    changes.map(([id, decision]) => ({
      id,
      before: mayReplace(id) ? decisions.get(id) : undefined,
      after: decision ?? EARLIER.get(id),
    })),
  );
  store(changes, mayReplace);
}

/**
 * Gives up this reviewer's side of some clashes.
 * @param {string[]} ids
 */
export function withdraw(ids) {
  store(
    ids.map((id) => [id, undefined]),
    () => false,
  );
}

/** Takes back the last step, but for what has been changed since. */
export function undo() {
  const step = undoSteps.pop() ?? [];
  const intact = step.filter(({ id, after }) => !isTheirs(id) && !differ(decisions.get(id), after));
  const theirs = step.flatMap(({ id }) => (isTheirs(id) ? id : []));
  if (theirs.length) withdraw(theirs);
  if (intact.length) {
    store(
      intact.map(({ id, before }) => [id, before]),
      () => true,
    );
  }
  return { undone: intact.map(({ id }) => id), left: step.length - intact.length };
}

keeper.follow((rows, isAll) => {
  if (isAll) {
    decisions.clear();
    isDecided.fill(0);
    DATA.earlier.forEach(take);
  }
  rows.forEach(take);
  redraw();
});
