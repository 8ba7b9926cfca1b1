// A whole image with its boxes or its mask, and the box or the proposal that is under review.

import { classesInMask, DATA, IDS, isProposal, itemAt } from "./data.js";
import { decidedLabel, decisionAt, isDropped } from "./decisions.js";
import { element, redraw } from "./dom.js";
import { canNudge, currentDraft, drag, nudgedBox } from "./nudge.js";
import { hasPicture, imageNamed, picture } from "./pictures.js";
import { place } from "./place.js";
import { boxOf, imageOf, kindAt, rowsIn, sizeOf, subjectOf } from "./proposals.js";
import { team } from "./team.js";

/** @typedef {import("./proposals.js").Box} Box */

const CLOSE_SHARE = 0.4; // of the picture that a box fills while it is nudged
const HANDLES = ["nw", "n", "ne", "e", "se", "s", "sw", "w"];

let isBare = false;

/** Hides or shows the mask and the other boxes, in every image from now on. */
export function toggleOverlay() {
  isBare = !isBare;
  redraw();
}
export const isOverlaid = () => !isBare;

const COLOURS = new Map(DATA.colours);
/** @param {string} name */
const colourOf = (name) => COLOURS.get(name) ?? "#fff";

/** @type {(node: HTMLElement, box: Box, image: number) => void} */
function put(node, box, image) {
  const [left, top, width, height] = box.map((value, i) => (100 * value) / sizeOf(image)[i % 2]);
  node.style.inset = `${top}% ${100 - left - width}% ${100 - top - height}% ${left}%`;
  node.classList.toggle("at-top", top < 5);
  node.classList.toggle("flat", height < 20);
  node.classList.toggle("at-right", left > 65);
}

/** @type {(image: number, box: Box | undefined, text: string, className: string) => HTMLElement} */
function outline(image, box, text, className) {
  const node = element("span", `outline ${className}`, text && element("bdi", "", text));
  if (box) put(node, box, image);
  node.hidden = !box;
  return node;
}

/** The class that accepting a proposal gives, or gave. @param {number} row */
export function classToGive(row) {
  const { label, suggested } = itemAt(row);
  return decisionAt(row)?.label || suggested || label;
}

/**
 * The boxes as they will be once the decisions are applied, but for those that stand out.
 * @type {(image: number, marked: (number | undefined)[]) => HTMLElement[]}
 */
function otherBoxes(image, marked) {
  const rows = rowsIn(image).filter((row) => !marked.includes(row));
  const accepted = rows.filter((row) => decisionAt(row)?.action === "accept");
  const replaced = new Set(accepted.map(subjectOf));
  const given = rows.filter((row) => !isProposal(row) && !isDropped(row) && !replaced.has(row));
  const placed = accepted.filter(
    (row) => kindAt(row)?.isMovable && !isDropped(subjectOf(row) ?? row),
  );
  return [...given, ...placed].map((row) => {
    const name = isProposal(row) ? classToGive(row) : decidedLabel(row);
    const node = outline(image, decisionAt(row)?.box ?? boxOf(row), name, "given");
    node.style.setProperty("--colour", colourOf(name));
    return node;
  });
}

/** @type {(row: number, image: number, scene: HTMLElement, isLarge: boolean) => (HTMLElement | null)[]} */
function underReview(row, image, scene, isLarge) {
  const [kind, subject] = [kindAt(row), subjectOf(row)];
  if (!kind) return [outline(image, boxOf(row), decidedLabel(row), "current")];
  if (kind.name === "wrong_region") return [imageNamed(`region/${row}`, "layer region")];
  const given = subject === undefined || subject === image ? undefined : subject;
  if (!kind.isMovable) {
    return given === undefined
      ? []
      : [outline(image, boxOf(given), decidedLabel(given), "current")];
  }
  const box = outline(image, nudgedBox(row) ?? boxOf(row), classToGive(row), "current proposed");
  if (canNudge(row) && isLarge) {
    for (const edges of HANDLES) box.appendChild(element("i")).dataset.edges = edges;
    box.onpointerdown = (press) =>
      drag(press, scene, (moved) => {
        for (const node of document.querySelectorAll(".proposed")) {
          if (node instanceof HTMLElement) put(node, moved, image);
        }
      });
  }
  const mine = place.list.about === "clashes" ? team.clashes.get(IDS[row]) : undefined;
  return [
    given === undefined ? null : outline(image, boxOf(given), "", "before"),
    box,
    mine?.action === "accept" ? outline(image, mine.box ?? boxOf(row), "yours", "before") : null,
  ];
}

/**
 * Magnifies a scene about a point, which is in shares of its image.
 * @type {(scene: HTMLElement, times: number, centre: number[]) => void}
 */
export function magnify(scene, times, centre) {
  scene.style.setProperty("--times", `${times}`);
  scene.style.translate = centre.map((share) => `${-100 * share}%`).join(" ");
}

/** Whether a row's box or region is small enough to close in on. @param {number} row */
export function isSmall(row) {
  const [, , ...sides] = boxOf(row) ?? [];
  return (
    sides.length > 0 &&
    sides.every((side, i) => side < (CLOSE_SHARE * sizeOf(imageOf(row) ?? row)[i]) / 1.5)
  );
}

/** @type {(scene: HTMLElement, row: number, image: number) => void} */
function closeIn(scene, row, image) {
  const box = decisionAt(row)?.box ?? boxOf(row) ?? boxOf(subjectOf(row) ?? row) ?? [];
  const [x, y, width, height] = box.map((value, i) => value / sizeOf(image)[i % 2]);
  const times = CLOSE_SHARE / Math.max(width, height);
  if (times > 1) magnify(scene, times, [x + width / 2, y + height / 2]);
}

/**
 * Null for a row that lies in no such image, or if this file has no room for it.
 * @param {number} row of a box, a proposal or a whole image
 */
export function sceneOf(row, { isLarge = true, isClose = false, className = "" } = {}) {
  const image = imageOf(row);
  if (image === undefined) return null;
  // Only the row of the image itself makes do with a small picture.
  const sizes = row !== image ? ["scene"] : isLarge ? ["scene", "small"] : ["small", "scene"];
  const base = imageNamed(sizes.map((size) => `${size}/${image}`).find(hasPicture) ?? "");
  if (!base) return null;
  base.alt = IDS[isLarge ? image : row];
  const [scene, [width, height]] = [element("div", "scene", base), sizeOf(image)];
  const mask = classesInMask(image).length > 0 && imageNamed(`mask/${image}`, "layer mask");
  const isPlain = isBare || (isClose && !isLarge && !kindAt(row)?.isOfAWholeMask);
  const layers = isPlain ? [] : [mask, ...otherBoxes(image, [row, subjectOf(row)])];
  if (row !== image) layers.push(...underReview(row, image, scene, isLarge));
  scene.append(...layers.flatMap((layer) => layer || []));
  const draft = isLarge ? currentDraft() : null;
  scene.classList.toggle("nudging", draft?.row === row);
  if (isClose || (draft?.row === row && draft.isClose)) closeIn(scene, row, image);
  const frame = element("div", `picture whole ${isLarge ? "large" : ""} ${className}`, scene);
  frame.style.setProperty("--aspect", `${width / height}`);
  return frame;
}

/**
 * A row's small picture. That of a whole image has its boxes or its mask, and one that this file
 * lacks is cut from its whole image.
 * @param {number} row
 */
export function thumbnail(row, { className = "", isLarge = false } = {}) {
  const isWhole = imageOf(row) === row;
  const isDrawn = isWhole || !hasPicture(`small/${row}`);
  const drawn = isDrawn && sceneOf(row, { isLarge: false, isClose: !isWhole, className });
  return drawn || picture(row, { className, isLarge });
}

/**
 * The colours of the mask's classes, and what the outlines stand for.
 * @param {number} row
 */
export function legend(row) {
  /** @type {(text: string, className: string, colour?: string) => HTMLElement} */
  function key(text, className, colour = "") {
    const swatch = element("i", className);
    swatch.style.background = colour;
    return element("span", "", swatch, element("bdi", "", text));
  }
  const [kind, { label, suggested = "" }] = [kindAt(row), itemAt(row)];
  const inQuestion =
    kind?.name === "wrong_region"
      ? [label, suggested].filter((name) => name && name !== DATA.background)
      : [];
  const names = [...new Set([...inQuestion, ...classesInMask(imageOf(row) ?? row)])];
  return element(
    "p",
    "key",
    kind?.name === "wrong_region" && key("the region", "solid"),
    kind?.isMovable && key("proposed", "dashed"),
    kind?.name === "loose_box" && key("given", "white"),
    ...names.map((name) => key(name, "", colourOf(name))),
  );
}
