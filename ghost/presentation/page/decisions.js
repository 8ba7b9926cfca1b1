// What is decided, by id and oldest first, over what the audit was run with.

import { inBrowser } from "./browser.js";
import { DATA, IDS, labelOf, rowOf } from "./data.js";
import { redrawAfterClick } from "./dom.js";
import { isAnothers, newStamp } from "./keeper.js";
import { kindAt, subjectOf } from "./proposals.js";
import { onDisk } from "./server.js";

/** @typedef {{action: import("./data.js").Action, label: string, box?: import("./proposals.js").Box, stamp?: string, by?: string}} Decision */
/** @typedef {[id: string, decision: Decision | undefined]} Change */

/** @type {Decision} */
export const KEEP = { action: "keep", label: "" };
/** @type {Decision} */
export const DROP = { action: "drop", label: "" };
/** @type {Decision} */
export const REJECT = { action: "reject", label: "" };

/** @type {(rows: import("./data.js").DecisionRow[]) => Map<string, Decision>} */
export const byId = (rows) =>
  new Map(rows.map(([id, action, label, box]) => [id, { action, label, box }]));

export const EARLIER = byId(DATA.earlier);
/** @type {Map<string, Decision>} */
export const decisions = new Map();
// The same by row, since a million lookups of text would be felt at every key.
const isDecided = new Uint8Array(IDS.length);
/** @type {{id: string, before?: Decision, after?: Decision}[][]} */
const undoSteps = [];
const keeper = DATA.served ? onDisk : inBrowser;

/** @param {number} row */
export const isOpen = (row) => !isDecided[row] && settledBy(row) === undefined;
/** @param {number} row */
export const decisionAt = (row) => decisions.get(IDS[row]);
/** @param {number} row */
export const isDropped = (row) => isDecided[row] > 0 && decisionAt(row)?.action === "drop";

/**
 * The row whose decision leaves nothing to decide of this proposal, as `ReviewedProposals.states`
 * has it: a box that goes or is vouched for, or an image whose mask does or is.
 * @param {number} row
 * @returns {number | undefined}
 */
export function settledBy(row) {
  const subject = subjectOf(row);
  if (subject === undefined || !isDecided[subject]) return undefined;
  const isDoubted = DATA.isOfMasks || kindAt(row)?.name === "background_box";
  return isDropped(subject) || (isDoubted && !isDecided[row]) ? subject : undefined;
}

/** @param {number} row */
export const decidedLabel = (row) => decisionAt(row)?.label || labelOf(row);
/** @param {string} id */
export const isTheirs = (id) => isAnothers(decisions.get(id)?.stamp);
export const canUndo = () => undoSteps.length > 0;

/** @type {(a?: Decision, b?: Decision) => boolean} */
export const differ = (a, b) =>
  a?.action !== b?.action || a?.label !== b?.label || `${a?.box}` !== `${b?.box}`;

/** @type {(row: number | undefined, label: string) => Decision} */
export const relabelling = (row, label) =>
  row !== undefined && label === labelOf(row) ? KEEP : { action: "relabel", label };

/** @param {import("./keeper.js").Kept} kept */
function take([id, action, label, stamp, by, box]) {
  const [decision, row] = [action ? { action, label, box, stamp, by } : EARLIER.get(id), rowOf(id)];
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
    const box = decision?.box;
    if (!mayReplace(id)) return { id, action, label, box, stamp, replaces: "" };
    const replaces = decisions.get(id)?.stamp ?? "";
    take([id, action, label, stamp, undefined, box]);
    return { id, action, label, box, stamp, replaces };
  });
  keeper.save(sent, decisions);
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
    for (const id of EARLIER.keys()) take([id, null, ""]);
  }
  rows.forEach(take);
  redrawAfterClick();
});
