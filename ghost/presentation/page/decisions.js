// What the reviewer decided, by id and oldest first, over what the audit was run with.

import { DATA, IDS, labelOf, rowOf } from "./data.js";
import { redraw } from "./dom.js";
import { keeper } from "./storage.js";

/** @typedef {{action: import("./data.js").Action, label: string}} Decision */
/** @typedef {[id: string, decision: Decision | undefined]} Change */

/** @type {Decision} */
export const KEEP = { action: "keep", label: "" };
/** @type {Decision} */
export const DROP = { action: "drop", label: "" };

/** @param {import("./data.js").DecisionRow[]} rows */
const byId = (rows) => new Map(rows.map(([id, action, label]) => [id, { action, label }]));

export const EARLIER = byId(DATA.earlier);
/** @type {Map<string, Decision>} */
export const decisions = new Map();
// The same by row, since a million lookups of text would be felt at every key.
const isDecided = new Uint8Array(IDS.length);
/** @type {Change[][]} */
const undoSteps = [];

/** @param {number} row */
export const isOpen = (row) => !isDecided[row];
/** @param {number} row */
export const decisionAt = (row) => decisions.get(IDS[row]);
export const canUndo = () => undoSteps.length > 0;

/** @type {(row: number | undefined, label: string) => Decision} */
export const relabelling = (row, label) =>
  row !== undefined && label === labelOf(row) ? KEEP : { action: "relabel", label };

/** @type {() => import("./data.js").DecisionRow[]} */
export const decisionRows = () => [...decisions].map(([id, d]) => [id, d.action, d.label]);

/** @param {Iterable<Change>} changes */
function take(changes) {
  for (const [id, given] of changes) {
    const [decision, row] = [given ?? EARLIER.get(id), rowOf(id)];
    decisions.delete(id);
    if (decision) decisions.set(id, decision);
    if (row !== undefined) isDecided[row] = decision ? 1 : 0;
  }
}

/** @param {Change[]} changes */
function store(changes) {
  take(changes);
  keeper.save(
    changes.map(([id, decision]) => [id, decision?.action ?? null, decision?.label ?? ""]),
    decisionRows,
  );
}

/**
 * One step for Undo. No decision makes an image undecided.
 * @param {Change[]} changes
 */
export function decide(changes) {
  if (!changes.length) return;
  undoSteps.push(changes.map(([id]) => [id, decisions.get(id)]));
  store(changes);
}

/** Returns the ids that were put back. */
export function undo() {
  const step = undoSteps.pop() ?? [];
  if (step.length) store(step);
  return step.map(([id]) => id);
}

/** @param {import("./data.js").DecisionRow[]} rows */
function startFrom(rows) {
  decisions.clear();
  isDecided.fill(0);
  take([...EARLIER, ...byId(rows)]);
}

startFrom(keeper.load());
keeper.follow((rows) => {
  startFrom(rows);
  redraw();
});
