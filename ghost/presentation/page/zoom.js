// The current image, as large as the window allows, beside what it is compared with.

import { IDS, labelOf, typicalOf } from "./data.js";
import { decisionAt } from "./decisions.js";
import { $, dialog, element, openDialog, picture } from "./dom.js";
import { entryAt } from "./lists.js";
import { currentRow, place } from "./place.js";
import { sceneOf } from "./scene.js";
import { decisionChip } from "./words.js";

/** @type {(row: number, caption: string) => HTMLElement} */
function figure(row, caption) {
  const frame = (place.list.isReadOnly && sceneOf(row, false)) || picture(row, { isLarge: true });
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
  const words = place.list.isReadOnly
    ? [IDS[row].replace(/#\d+$/, "")]
    : [caption, decisionChip(row)];
  return element("figure", "", frame, element("figcaption", "", ...words));
}

export function drawZoom() {
  if (!dialog("zoom").open) return;
  if (currentRow() === undefined) return dialog("zoom").close();
  const { item, twin, other } = entryAt(place.list, place.cursor);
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
      ? (sceneOf(item.row) ?? element("div", "typical", ...typical))
      : figure(twin, `${IDS[twin]}, labelled ${labelOf(twin)}`),
  );
}

export function toggleZoom() {
  if (dialog("zoom").open) return dialog("zoom").close();
  openDialog("zoom");
  drawZoom();
}
