// Pictures by name, such as "small/12": from the server, or from the end of this file.

import { COLUMN, DATA, IDS, once } from "./data.js";
import { element } from "./dom.js";

// The file has one comment for each picture. The page starts while they are still being read.
const places = once(() => new Map(DATA.pictures.map((name, place) => [name, place])));
const comments = () => document.getElementById("pictures")?.childNodes;

/** @type {(image: HTMLImageElement, place: number) => void} */
function fill(image, place) {
  const content = comments()?.[place]?.nodeValue;
  if (content) {
    image.src = `data:${content}`;
    delete image.dataset.awaits;
  } else image.dataset.awaits = `${place}`;
}

function fillAwaited() {
  for (const image of document.querySelectorAll("img[data-awaits]")) {
    if (image instanceof HTMLImageElement) fill(image, Number(image.dataset.awaits));
  }
}

if (document.readyState === "loading") {
  const timer = setInterval(fillAwaited, 30);
  addEventListener("DOMContentLoaded", () => {
    clearInterval(timer);
    fillAwaited();
  });
}

/** @param {string} name */
export const hasPicture = (name) => Boolean(DATA.served) || places().has(name);

/**
 * Null if this file has no room for it.
 * @param {string} name
 */
export function imageNamed(name, className = "") {
  const [image, place] = [element("img", className), places().get(name)];
  Object.assign(image, { alt: "", draggable: false });
  if (DATA.served) image.src = `${name}?${DATA.key}`;
  else if (place === undefined) return null;
  else fill(image, place);
  return image;
}

/**
 * Small pictures are squashed to a square; this stretches one back to its own shape.
 * @param {number} row
 */
export function picture(row, { className = "", isLarge = false } = {}) {
  const found = imageNamed(
    `${isLarge && DATA.served && row < DATA.firstImage ? "full" : "small"}/${row}`,
  );
  const [image, aspect] = [found ?? element("img"), COLUMN.width[row] / COLUMN.height[row]];
  image.alt = image.title = IDS[row];
  if (!found) return element("div", `picture absent ${className}`, image);
  image.style.width = `${100 * Math.min(1, aspect)}%`;
  image.style.height = `${100 * Math.min(1, 1 / aspect)}%`;
  return element("div", `picture ${className}`, image);
}
