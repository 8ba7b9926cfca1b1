// The whole image that a box was cut from, with all its boxes.

import { COLUMN, DATA, IDS, labelOf } from "./data.js";
import { decisionAt } from "./decisions.js";
import { element } from "./dom.js";

const WHOLE = 65535;

/** @type {(row: number, isCurrent: boolean) => HTMLElement} */
function outline(row, isCurrent) {
  const node = element("span", isCurrent ? "outline current" : "outline");
  /** @param {string} edge */
  const share = (edge) => `${(100 * COLUMN[edge][row]) / WHOLE}%`;
  node.style.inset = ["top", "right", "bottom", "left"].map(share).join(" ");
  node.title = decisionAt(row)?.label || labelOf(row);
  node.hidden = !isCurrent && decisionAt(row)?.action === "drop";
  return node;
}

/**
 * Nothing for a row that is no box, or if this file has no room for its image.
 * @param {number} row
 * @param {boolean} [isMarked] whether its own box stands out
 */
export function sceneOf(row, isMarked = true) {
  const scene = COLUMN.scene?.[row];
  if (scene === undefined || !(DATA.served || DATA.scenes[scene])) return null;
  const [image, aspect] = [element("img"), COLUMN.aspect[row] / 1000];
  image.src = DATA.served
    ? `scene/${row}?${DATA.key}`
    : `data:image/webp;base64,${DATA.scenes[scene]}`;
  image.alt = IDS[row].replace(/#\d+$/, "");
  let [first, end] = [row, row];
  while (COLUMN.scene[first - 1] === scene) first--;
  while (COLUMN.scene[end] === scene) end++;
  const boxes = Array.from({ length: end - first }, (_, i) =>
    outline(first + i, isMarked && first + i === row),
  );
  const frame = element("div", "scene", image, ...boxes);
  frame.style.width = `${100 * Math.min(1, aspect)}%`;
  frame.style.height = `${100 * Math.min(1, 1 / aspect)}%`;
  return element("div", "picture", frame);
}
