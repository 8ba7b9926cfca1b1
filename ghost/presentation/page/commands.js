// What the buttons and the keys do.

import { chooseClass } from "./chooser.js";
import { lastCopies } from "./copies.js";
import { IDS, labelOf } from "./data.js";
import { DROP, decide, EARLIER, isOpen, KEEP, relabelling, undo } from "./decisions.js";
import { counted, number, redraw, say } from "./dom.js";
import { entryAt } from "./lists.js";
import {
  chosenPositions,
  moveOn,
  moveTo,
  PAGE,
  pageStart,
  place,
  proposals,
  selectRange,
  targetPositions,
} from "./place.js";
import { toggleZoom } from "./zoom.js";

/** @typedef {[row: number, decision: import("./decisions.js").Decision]} RowChange */

/** @param {number[]} positions */
const rowsAt = (positions) => positions.map((position) => place.list.rows[position]);

/**
 * @param {RowChange[]} changes
 * @param {string} done such as "Kept", said if several images were chosen
 * @param {string} [why] the other undecided ones were left
 */
function act(changes, done, why = "") {
  const [chosen, targets] = [chosenPositions().length, targetPositions().length];
  const remarks = [
    chosen > 1 && `${done}: ${counted(changes.length, "image")}.`,
    changes.length < targets &&
      `${counted(targets - changes.length, "image")} left unchanged: ${why}.`,
    targets < chosen && `Already decided, and left alone: ${number(chosen - targets)}.`,
  ].filter(Boolean);
  if (remarks.length) say(remarks.join("\n"));
  if (!changes.length) return;
  decide(changes.map(([row, decision]) => [IDS[row], decision]));
  moveOn({ leavePair: changes[0][1] !== KEEP });
}

/** @param {import("./decisions.js").Decision} decision */
const alike = (decision) =>
  rowsAt(targetPositions()).map((row) => /** @type {RowChange} */ ([row, decision]));

/** @param {{isForced?: boolean}} how */
function drop({ isForced = false } = {}) {
  const lasts = lastCopies(
    isForced && chosenPositions().length === 1 ? [] : rowsAt(targetPositions()),
  );
  const why = "the last copy of a picture stays, unless you drop it alone with Shift held";
  act(
    alike(DROP).filter(([row]) => !lasts.has(row)),
    "Dropped",
    why,
  );
}

function choose() {
  const targets = targetPositions();
  if (!targets.length) return act([], "Relabelled");
  const { item, proposal, other } = entryAt(place.list, targets[0]);
  const title = `Relabel ${targets.length > 1 ? counted(targets.length, "image") : "this image"} as`;
  chooseClass(title, [proposal, other, item.rival, item.ghost], (name) =>
    act(
      rowsAt(targets).map((row) => [row, relabelling(row, name)]),
      `Relabelled as ${name}`,
    ),
  );
}

function reset() {
  const ids = rowsAt(chosenPositions()).flatMap((row) => (isOpen(row) ? [] : IDS[row]));
  decide(ids.map((id) => [id, undefined]));
  const remarks = [
    ids.length > 1 && `Undecided: ${counted(ids.length, "image")}.`,
    ids.some((id) => EARLIER.has(id)) &&
      "A decision that the audit was run with can be changed here, but not taken away.",
  ].filter(Boolean);
  if (remarks.length) say(remarks.join("\n"));
  redraw();
}

/** @type {Record<string, (how: {isForced?: boolean}) => void>} */
export const COMMANDS = {
  keep: () =>
    act(
      alike(KEEP).filter(([row]) => labelOf(row)),
      "Kept",
      "there is no label to keep",
    ),
  accept: () =>
    act(
      proposals().map(([row, label]) => [row, relabelling(row, label)]),
      "Relabelled",
      "no other class is suggested",
    ),
  drop,
  choose,
  reset,
  undo() {
    const ids = new Set(undo());
    const position = Array.from(place.list.rows).findIndex((row) => ids.has(IDS[row]));
    if (ids.size > 1 || (ids.size && position < 0))
      say(`Undone for ${counted(ids.size, "image")}.`);
    place.selected.clear();
    moveTo(position < 0 ? place.cursor : position);
  },
  enlarge: toggleZoom,
  "select-page"() {
    selectRange(pageStart(), pageStart() + PAGE - 1);
    redraw();
  },
  "select-all"() {
    selectRange(0, place.selected.size ? -1 : place.list.rows.length);
    redraw();
  },
  previous: () => moveTo(pageStart() - PAGE),
  next: () => moveTo(pageStart() + PAGE),
};
