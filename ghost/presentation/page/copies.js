// Groups of copies: which of them can go, and the guard on a picture's last copy.

import { COLUMN, DATA, IDS, isTrain, LIST, once } from "./data.js";
import { DROP, decide, decisionAt, isOpen } from "./decisions.js";
import { $, control, counted, number, redraw, say } from "./dom.js";

/** The rows of each group, the best to keep first. */
export const copyGroups = once(() => {
  /** @type {Map<number, number[]>} */
  const groups = new Map();
  for (const row of LIST.copies) {
    if (!groups.get(COLUMN.group[row])?.push(row)) groups.set(COLUMN.group[row], [row]);
  }
  return groups;
});

/** @param {number} row */
export const copiesOf = (row) => copyGroups().get(COLUMN.group[row]) ?? [];
/** @param {number[]} group */
export const isLeak = (group) => group.some(isTrain) && !group.every(isTrain);
/** @param {number} row */
const stays = (row) => isOpen(row) || decisionAt(row)?.action !== "drop";

/**
 * As `spare_copies` in ghost/checks/spares.py.
 * @param {boolean} leaksOnly
 */
function spareCopies(leaksOnly) {
  return [...copyGroups().values()].flatMap((group) => {
    const left = group.filter(stays);
    const chosen = left.filter((row) => (leaksOnly ? isTrain(row) : !isOpen(row)));
    const staying = new Set(chosen.length ? chosen : leaksOnly ? left : left.slice(0, 1));
    return left.filter((row) => !staying.has(row) && isOpen(row));
  });
}

/** @param {boolean} leaksOnly */
export function dropSpareCopies(leaksOnly) {
  const spares = spareCopies(leaksOnly);
  decide(spares.map((row) => [IDS[row], DROP]));
  say(
    `Dropped ${counted(spares.length, "image")}. One of each picture stays. Undo brings them back.`,
  );
  redraw();
}

export function drawCopyActions() {
  if (!DATA.hasEveryCopy || $("copy-actions").hidden) return;
  for (const kind of ["spares", "leaks"]) {
    const count = spareCopies(kind === "leaks").length;
    control(`drop-${kind}`).disabled = !count;
    $(`${kind}-count`).textContent = number(count);
  }
}

/**
 * Those of these rows that must stay if the rest are dropped, or a picture would be lost.
 * @param {number[]} rows
 */
export function lastCopies(rows) {
  const [going, lasts] = [new Set(rows), new Set()];
  for (const group of new Set(rows.filter((row) => COLUMN.group[row]).map(copiesOf))) {
    const left = group.filter(stays);
    if (left.length && left.every((row) => going.has(row))) lasts.add(left[0]);
  }
  return lasts;
}
