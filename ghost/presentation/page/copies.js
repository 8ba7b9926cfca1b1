// Groups of copies: which of them can go, and the guard on a picture's last copy.

import { COLUMN, DATA, isTrain, LIST, NOUN } from "./data.js";
import { decidedLabel, isDropped, isOpen } from "./decisions.js";

/** @type {WeakMap<object, Map<number, number[]>>} */
const known = new WeakMap();

/**
 * The rows of each group, the best to keep first.
 * @param {"copies" | "related"} kind
 */
export function groupsOf(kind) {
  let groups = known.get(LIST[kind]);
  if (!groups) {
    groups = new Map();
    for (const row of LIST[kind]) {
      if (!groups.get(COLUMN[kind][row])?.push(row)) groups.set(COLUMN[kind][row], [row]);
    }
    known.set(LIST[kind], groups);
  }
  return groups;
}

/** @param {number} row */
export const copiesOf = (row) => groupsOf("copies").get(COLUMN.copies[row]) ?? [];
/** @param {number[]} group */
export const isLeak = (group) => group.some(isTrain) && !group.every(isTrain);
/** @param {number[]} group */
export const remaining = (group) => group.filter((row) => !isDropped(row));
/** @param {number[]} group */
export const isDisputed = (group) =>
  NOUN === "box" || DATA.isOfMasks
    ? remaining(group).length > 1 && COLUMN.disputed[group[0]] > 0 // by their boxes or masks
    : new Set(remaining(group).map(decidedLabel)).size > 1;

/**
 * As `spare_copies` in ghost/checks/spares.py, which a page without a server cannot call.
 * @param {boolean} leaksOnly
 */
export function spareCopies(leaksOnly) {
  return [...groupsOf("copies").values()].flatMap((group) => {
    if (isDisputed(group)) return [];
    const left = remaining(group);
    const chosen = left.filter((row) => (leaksOnly ? isTrain(row) : !isOpen(row)));
    const staying = new Set(chosen.length ? chosen : leaksOnly ? left : left.slice(0, 1));
    return left.filter((row) => !staying.has(row) && isOpen(row));
  });
}

/**
 * Those of these rows that must stay if the rest are dropped, or a picture would be lost.
 * @param {number[]} rows
 */
export function lastCopies(rows) {
  const [going, lasts] = [new Set(rows), new Set()];
  for (const group of new Set(rows.map(copiesOf))) {
    const left = remaining(group);
    if (left.length && left.every((row) => going.has(row))) lasts.add(left[0]);
  }
  return lasts;
}
