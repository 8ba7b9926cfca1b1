// The current image, as large as the window allows, beside what it is compared with.

import { IDS, labelOf, typicalOf } from "./data.js";
import { decisionAt } from "./decisions.js";
import { $, dialog, element, picture } from "./dom.js";
import { entryAt } from "./lists.js";
import { place } from "./place.js";
import { sceneOf } from "./scene.js";
import { decisionChip } from "./words.js";

/** @type {(row: number, caption: string) => HTMLElement} */
function figure(row, caption) {
  const frame = picture(row, { isLarge: true });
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
  return element("figure", "", frame, element("figcaption", "", caption, decisionChip(row)));
}

export function drawZoom() {
  if (!dialog("zoom").open) return;
  if (!place.list.rows.length) return dialog("zoom").close();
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
      : figure(twin, `Its copy ${IDS[twin]}, labelled ${labelOf(twin)}`),
  );
}

export function toggleZoom() {
  if (dialog("zoom").open) return dialog("zoom").close();
  dialog("zoom").showModal();
  drawZoom();
}
