// The list under review, the current image and the selection, by position.

import { isOpen } from "./decisions.js";
import { redraw } from "./dom.js";
import { entryAt } from "./lists.js";

export const PAGE = 60;

export const place = {
  /** @type {import("./lists.js").List & {isFiltered: boolean}} */
  list: { title: "", rows: [], isFiltered: false },
  cursor: 0,
  anchor: 0,
  /** @type {Set<number>} */
  selected: new Set(),
};

export const pageStart = () => place.cursor - (place.cursor % PAGE);
/** @param {number} position */
export const isListed = (position) => !place.list.isContext?.[position];

/** @param {number} from */
export function nextOpen(from) {
  for (let position = from; position < place.list.rows.length; position++) {
    if (isListed(position) && isOpen(place.list.rows[position])) return position;
  }
  return undefined;
}

/** @param {typeof place.list} list */
export function showList(list) {
  place.list = list;
  place.selected.clear();
  moveTo(nextOpen(0) ?? 0);
}

/** What is selected, or else the current image; each image once. */
export function chosenPositions() {
  const { selected, cursor, list } = place;
  if (!selected.size) return list.rows.length ? [cursor] : [];
  const positions = [...Uint32Array.from(selected).sort()];
  if (!list.isPaired) return positions;
  return [...new Map(positions.map((position) => [list.rows[position], position])).values()];
}

/** An action on several images leaves the decided ones alone. */
export function targetPositions() {
  const chosen = chosenPositions();
  return chosen.length > 1 ? chosen.filter((at) => isOpen(place.list.rows[at])) : chosen;
}

/**
 * What Accept would do. With several images it skips tentative proposals, and twins that are
 * selected together, which would swap labels.
 * @returns {[row: number, label: string][]}
 */
export function proposals() {
  const [targets, isBulk] = [targetPositions(), chosenPositions().length > 1];
  const rows = new Set(place.list.twins && targets.map((position) => place.list.rows[position]));
  return targets.flatMap((position) => {
    const { item, proposal, chance, twin } = entryAt(place.list, position);
    const isSkipped = isBulk && (chance !== undefined || rows.has(twin ?? -1));
    return proposal === undefined || isSkipped ? [] : [[item.row, proposal]];
  });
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
  place.cursor = cursor;
  if (extend) selectRange(Math.min(place.anchor, cursor), Math.max(place.anchor, cursor));
  else place.anchor = cursor;
  redraw();
}

/** Past the rest of a pair, if one of it was just settled. */
export function moveOn({ leavePair = false } = {}) {
  const from = chosenPositions()[0];
  place.selected.clear();
  moveTo(nextOpen((leavePair && place.list.isPaired ? from | 1 : from) + 1) ?? place.cursor);
}
