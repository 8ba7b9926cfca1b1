// The list under review, the current image and the selection, by position.

import { chanceOf, isProposal } from "./data.js";
import { isOpen } from "./decisions.js";
import { redraw } from "./dom.js";
import { entryAt } from "./lists.js";
import { team } from "./team.js";

export const PAGE = 60;
const GLANCE_MS = 600;
const SURE_FROM = 0.5;

export const place = {
  /** @type {import("./lists.js").List} */
  list: { title: "", rows: [] },
  cursor: 0,
  anchor: 0,
  /** @type {Set<number>} */
  selected: new Set(),
  /** After the last decision of a list no image is current, so one more key changes nothing. */
  isAtEnd: false,
  /** Whether the page chose the current image, and not the reviewer. */
  wasHanded: false,
  seenFrom: 0,
};

export const pageStart = () => place.cursor - (place.cursor % PAGE);
/** @param {number} position */
export const isListed = (position) => !place.list.isContext?.[position];
/** @type {() => number | undefined} */
export const currentRow = () => (place.isAtEnd ? undefined : place.list.rows[place.cursor]);
/** False just after the page changed the image by itself, when a key was meant for the last one. */
export const hasBeenSeen = () => performance.now() >= place.seenFrom;

export function expectAGlance() {
  place.seenFrom = performance.now() + GLANCE_MS;
}

/** @param {number} position */
export function isPending(position) {
  const { rows, isPending: test = isOpen } = place.list;
  return isListed(position) && test(rows[position]);
}

/** The next image that is undecided, and that no other reviewer holds. @param {number} from */
export function nextOpen(from) {
  for (let position = from; position < place.list.rows.length; position++) {
    if (isPending(position) && !team.held.has(place.list.rows[position])) return position;
  }
  return undefined;
}

/** @param {number} from */
export function handNext(from) {
  const next = nextOpen(from);
  place.cursor = place.anchor = next ?? place.cursor;
  Object.assign(place, { isAtEnd: next === undefined, wasHanded: true });
  redraw();
}

/**
 * @param {typeof place.list} list
 * @param {number} [row] to go back to, if the list has it
 */
export function showList(list, row) {
  Object.assign(place, { list, cursor: 0 });
  place.selected.clear();
  const position = row === undefined ? -1 : Array.prototype.indexOf.call(list.rows, row);
  if (position >= 0) moveTo(position);
  else if (list.isOfDecisions || list.isReadOnly) moveTo(0);
  else handNext(0);
}

/** Leaves an image that was handed to two reviewers in the same instant. */
export function stepAside() {
  if (!place.wasHanded || place.selected.size || !team.held.has(currentRow() ?? -1)) return;
  expectAGlance();
  handNext(place.cursor + 1);
}

/** What is selected, or else the current image. */
export function chosenPositions() {
  if (place.selected.size) return [...Uint32Array.from(place.selected).sort()];
  return currentRow() === undefined ? [] : [place.cursor];
}

/** An action on a selection leaves the decided images alone, however few are selected. */
export function targetPositions() {
  const { list, selected } = place;
  if (list.isReadOnly) return [];
  return chosenPositions().filter(
    (at) => !selected.size || (list.isPending ?? isOpen)(list.rows[at]),
  );
}

/**
 * The classes that Accept would give. With a selection it skips the tentative ones.
 * @returns {[row: number, label: string][]}
 */
export function offeredLabels() {
  return targetPositions().flatMap((position) => {
    const { item, offered, isTentative } = entryAt(place.list, position);
    const isSkipped = offered === undefined || (isTentative && place.selected.size);
    return isSkipped ? [] : [[item.row, offered]];
  });
}

/** The proposals that Accept would take. One that is more likely no fault needs its own look. */
export function offeredProposals() {
  const rows = targetPositions().map((position) => place.list.rows[position]);
  /** @param {number} row */
  const isSure = (row) => !place.list.isBlind && (chanceOf("pWrong", row) ?? 0) >= SURE_FROM;
  return rows.filter((row) => isProposal(row) && (!place.selected.size || isSure(row)));
}

/** @type {(first: number, last: number) => void} */
export function selectRange(first, last) {
  place.selected.clear();
  for (let at = first; at <= Math.min(last, place.list.rows.length - 1); at++) {
    if (isListed(at)) place.selected.add(at);
  }
}

/** @param {number} position */
export function toggleSelected(position) {
  if (!place.selected.delete(position)) place.selected.add(position);
}

/** @param {number} position */
export function moveTo(position, { extend = false } = {}) {
  const cursor = Math.max(0, Math.min(position, place.list.rows.length - 1));
  Object.assign(place, { cursor, isAtEnd: false, wasHanded: false });
  if (extend) selectRange(Math.min(place.anchor, cursor), Math.max(place.anchor, cursor));
  else place.anchor = cursor;
  redraw();
}

export function moveOn() {
  const from = chosenPositions()[0];
  place.selected.clear();
  // In a list of decisions there is nothing to skip.
  if (place.list.isOfDecisions && from + 1 < place.list.rows.length) moveTo(from + 1);
  else handNext(from + 1);
}
