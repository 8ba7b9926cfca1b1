// The current image, as large as the window allows, beside what it is compared with.

import { IDS, labelOf, typicalOf } from "./data.js";
import { decisionAt } from "./decisions.js";
import { $, dialog, element, openDialog } from "./dom.js";
import { entryAt } from "./lists.js";
import { currentDraft } from "./nudge.js";
import { picture } from "./pictures.js";
import { currentRow, place } from "./place.js";
import { imageOf } from "./proposals.js";
import { isSmall, legend, magnify, sceneOf } from "./scene.js";
import { decisionChip, reasonFor } from "./words.js";

/** @type {(row: number, caption: string) => HTMLElement} */
function figure(row, caption) {
  const frame = (imageOf(row) === row && sceneOf(row)) || picture(row, { isLarge: true });
  /** @param {MouseEvent} event */
  function follow({ clientX, clientY }) {
    const { left, top, width, height } = frame.getBoundingClientRect();
    const shares = [(clientX - left) / width, (clientY - top) / height];
    frame.style.setProperty("--centre", shares.map((share) => `${100 * share}%`).join(" "));
  }
  frame.onpointermove = follow;
  frame.onclick = (event) => {
    follow(event);
    frame.classList.toggle("magnified");
  };
  const words = imageOf(row) === row ? [IDS[row], decisionChip(row)] : [caption, decisionChip(row)];
  return element("figure", "", frame, element("figcaption", "", ...words));
}

/** @type {(frame: HTMLElement, entry: import("./lists.js").Entry) => HTMLElement} */
function wholeFigure(frame, entry) {
  const [scene, { row }] = [/** @type {HTMLElement} */ (frame.firstChild), entry.item];
  frame.onclick = ({ clientX, clientY }) => {
    if (currentDraft()) return;
    const { left, top, width, height } = scene.getBoundingClientRect();
    if (!frame.classList.toggle("close")) magnify(scene, 1, [0.5, 0.5]);
    else magnify(scene, 3, [(clientX - left) / width, (clientY - top) / height]);
  };
  const { isBlind, isReadOnly } = place.list;
  const words = isBlind || isReadOnly ? IDS[imageOf(row) ?? row] : reasonFor(place.list, entry);
  return element(
    "figure",
    "alone",
    frame,
    element("figcaption", "", words, decisionChip(row), legend(row)),
  );
}

export function drawZoom() {
  if (!dialog("zoom").open) return;
  if (currentRow() === undefined) return dialog("zoom").close();
  const entry = entryAt(place.list, place.cursor);
  const { item, twin, other } = entry;
  const scene = twin === undefined && sceneOf(item.row);
  if (scene) {
    const closeUp = isSmall(item.row) && !currentDraft() && sceneOf(item.row, { isClose: true });
    return $("zoomed").replaceChildren(wholeFigure(scene, entry), closeUp || "");
  }
  const classes = [item.label || item.rival, decisionAt(item.row)?.label || other].flatMap(
    (name) => name ?? [],
  );
  const typical = classes.flatMap((name) =>
    typicalOf(name)
      .filter((row) => row !== item.row)
      .slice(0, 2)
      .map((row) => figure(row, `Typical of ${name}`)),
  );
  $("zoomed").replaceChildren(
    figure(item.row, item.label ? `Labelled ${item.label}` : "No label"),
    twin === undefined
      ? element("div", "typical", ...typical)
      : figure(twin, `${IDS[twin]}, labelled ${labelOf(twin)}`),
  );
}

export function toggleZoom() {
  if (dialog("zoom").open) return dialog("zoom").close();
  openDialog("zoom");
  drawZoom();
}
