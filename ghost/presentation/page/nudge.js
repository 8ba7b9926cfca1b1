// Moving and sizing a proposed box before it is accepted, by keys or with a pointer.

import { decisionAt } from "./decisions.js";
import { $, redraw } from "./dom.js";
import { currentRow, place } from "./place.js";
import { boxOf, imageOf, kindAt, sizeOf } from "./proposals.js";

/** @typedef {import("./proposals.js").Box} Box */

const STEP = 0.02; // of the box's longer side
const SHORTEST_SIDE = 2;
const WHOLE_BOX = "nesw";

/** It lasts only while its proposal is current. @type {{row: number, box: Box, isClose: boolean} | null} */
let draft = null;

export function currentDraft() {
  if (draft?.row !== currentRow() || place.selected.size) draft = null;
  return draft;
}

/** @param {number | undefined} row */
export const canNudge = (row) =>
  row !== undefined &&
  row === currentRow() &&
  Boolean(kindAt(row)?.isMovable) &&
  !place.selected.size &&
  place.list.about !== "clashes";

/** Where accepting would put the box, if that is not where it was proposed. @param {number} row */
export function nudgedBox(row) {
  const box = currentDraft()?.row === row ? draft?.box : decisionAt(row)?.box;
  return box?.some((value, i) => Math.abs(value - (boxOf(row)?.[i] ?? 0)) > 0.1) ? box : undefined;
}

/** @param {boolean} isClose whether the picture closes in on the box */
function begin(isClose) {
  const row = currentRow();
  const box = row === undefined ? undefined : (nudgedBox(row) ?? boxOf(row));
  if (row !== undefined && box && canNudge(row)) draft ??= { row, box, isClose };
  place.wasHanded = false;
  $("review").focus({ preventScroll: true }); // or Enter would press the last button again
  return currentDraft();
}

export function endNudge() {
  draft = null;
}

export function toggleNudge() {
  if (currentDraft()) endNudge();
  else begin(true);
  redraw();
}

/**
 * The box with some of its edges shifted. It stays in its image, and those edges on whole pixels.
 * @type {(row: number, box: Box, edges: string, shift: number[]) => Box}
 */
function shifted(row, box, edges, shift) {
  const size = sizeOf(imageOf(row) ?? row);
  /** @type {(value: number, low: number, high: number) => number} */
  const within = (value, low, high) => Math.max(low, Math.min(Math.round(value), high));
  const [[x, width], [y, height]] = ["we", "ns"].map(([first, last], axis) => {
    const [start, side, by] = [box[axis], box[axis + 2], shift[axis]];
    const end = start + side;
    if (by && edges === WHOLE_BOX) return [within(start + by, 0, size[axis] - side), side];
    if (by && edges.includes(last)) {
      return [start, within(end + by, start + SHORTEST_SIDE, size[axis]) - start];
    }
    const moved = by && edges.includes(first) ? within(start + by, 0, end - SHORTEST_SIDE) : start;
    return [moved, end - moved];
  });
  return /** @type {Box} */ ([x, y, width, height].map((value) => Number(value.toFixed(2))));
}

/**
 * An arrow moves the whole box or, with Shift, its right or its lower edge.
 * @type {(direction: number[], isSizing: boolean) => void}
 */
export function nudgeByKey(direction, isSizing) {
  if (!draft) return;
  const step = Math.max(1, Math.round(STEP * Math.max(...(boxOf(draft.row)?.slice(2) ?? []))));
  const shift = direction.map((sign) => sign * step);
  draft.box = shifted(draft.row, draft.box, isSizing ? "se" : WHOLE_BOX, shift);
  redraw();
}

/**
 * Drags the box, or the handle that was pressed. A finger does so only once nudging has begun,
 * since it may mean to scroll.
 * @param {PointerEvent} press
 * @param {HTMLElement} scene which the whole image fills
 * @param {(box: Box) => void} show
 */
export function drag(press, scene, show) {
  if (press.button || (press.pointerType === "touch" && !currentDraft())) return;
  const held = begin(false);
  if (!held) return;
  press.preventDefault();
  const edges = /** @type {HTMLElement} */ (press.target).dataset.edges ?? WHOLE_BOX;
  const [start, pressed] = [held.box, new AbortController()];
  const scale = sizeOf(imageOf(held.row) ?? held.row)[0] / scene.getBoundingClientRect().width;
  const { signal } = pressed;
  /** @param {PointerEvent} event */
  function follow({ clientX, clientY, pointerId }) {
    if (!held || pointerId !== press.pointerId) return;
    const shift = [clientX - press.clientX, clientY - press.clientY].map((by) => by * scale);
    held.box = shifted(held.row, start, edges, shift);
    show(held.box);
  }
  function release() {
    pressed.abort();
    redraw();
  }
  // On the window, since news from the server may draw the box anew in mid-drag.
  addEventListener("pointermove", follow, { signal });
  addEventListener("pointerup", release, { signal });
  addEventListener("pointercancel", release, { signal });
}
