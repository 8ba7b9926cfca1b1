// Reading a decisions file without a server. Whatever is not plain is left to `ghost import`.

import { readSheet, unguard } from "./csv.js";
import { CLASSES, DATA, IDS, labelOf, once, pixelHashOf } from "./data.js";
import { DROP, differ, KEEP, REJECT } from "./decisions.js";
import { isOnAProposal, proposedLine } from "./lines.js";
import { classesFor, imageOf, kindAt, sizeOf } from "./proposals.js";
import { joinedTags, NO_TAGS, tagsIn } from "./tags.js";

/** @typedef {import("./decisions.js").Decision} Decision */

export const COLUMNS = ["id", "action", "label", "old_label", "picture"];
const IMPORT =
  "`ghost import DIR FILE --out NEW.csv` reads more, and writes a file that loads here.";

/**
 * The position of the one name that a cell can stand for. A spreadsheet turns 007 into 7.
 * @param {string[]} names
 * @returns {(cell: string) => number | undefined}
 */
function finder(names) {
  /** @param {string} text */
  const key = (text) =>
    /^\s*\d+(\.\d+)?\s*$/.test(text) ? Number(text) : text.trim().toLowerCase();
  const exact = once(() => new Map(names.map((name, at) => [name, at])));
  const loose = once(() => Map.groupBy(names.keys(), (at) => key(names[at])));
  return (cell) => {
    const found = exact().get(unguard(cell)) ?? loose().get(key(unguard(cell))) ?? [];
    return typeof found === "number" ? found : found.length === 1 ? found[0] : undefined;
  };
}

const [rowNamed, classNumber] = [finder(IDS), finder(CLASSES)];
/** @type {(cell: string) => string | undefined} */
function classNamed(cell) {
  if (DATA.hasTags && cell === NO_TAGS) return cell;
  const names = tagsIn(cell).map((part) => CLASSES[classNumber(part) ?? -1]);
  return names.length && names.every(Boolean) ? joinedTags(names) : undefined;
}

/** @type {(action: string, cell: string, given?: string) => Decision} */
function decisionFrom(action, cell, given) {
  const label = classNamed(cell);
  if (action === "drop") return DROP;
  if (action === "keep" && (!given || !label || label === given)) return KEEP;
  if (action === "keep")
    throw new Error(`the action is keep, but the image is labelled "${given}"`);
  if (action !== "relabel") throw new Error(`the action "${action}" is not keep, relabel or drop`);
  if (DATA.isOfMasks) throw new Error("an image with a mask has no one label to change");
  if (label === undefined) throw new Error(`this audit has no class "${cell}"`);
  const classes = DATA.hasTags ? [] : tagsIn(label);
  if (classes.length > 1 && (classes.length > 2 || !classes.includes(given ?? classes[0]))) {
    throw new Error(`"${label}" must be one class, or "${given}" and one more`);
  }
  if (label === given) throw new Error(`the action is relabel, but "${label}" is the label it has`);
  return { action, label };
}

/**
 * Only a line as this page would save it is read.
 * @type {(row: number, action: string, cell: (name: string) => string) => Decision}
 */
function onProposalFrom(row, action, cell) {
  const [proposed, kind] = [proposedLine(IDS[row]), kindAt(row)];
  if (!proposed || !kind || !isOnAProposal(action)) {
    throw new Error(`the action "${action}" does not fit "${IDS[row]}"`);
  }
  const open = ["action", "label", ...(kind.isMovable ? ["box"] : [])];
  const other = Object.keys(proposed).find(
    (name) => !open.includes(name) && unguard(cell(name)) !== proposed[name],
  );
  if (other) throw new Error(`its ${other} is not that of the proposal "${IDS[row]}"`);
  if (action === "reject") return REJECT;
  const classes = classesFor(row);
  const isTyped = kind.hasClass && cell("label").trim();
  const label = isTyped ? classes[finder(classes)(cell("label")) ?? -1] : proposed.label;
  if (label === undefined) throw new Error(`this audit has no class "${cell("label")}"`);
  const decision = {
    action: /** @type {const} */ ("accept"),
    label: label === proposed.label ? "" : label,
  };
  if (!kind.isMovable || unguard(cell("box")) === proposed.box) return decision;
  const [x, y, width, height, more] = cell("box").trim().split(/\s+/).map(Number);
  const [right, bottom] = sizeOf(imageOf(row) ?? row);
  if (
    !(
      width > 0 &&
      height > 0 &&
      x < right &&
      y < bottom &&
      Number.isFinite(width + height) &&
      x + width > 0 &&
      y + height > 0
    ) ||
    more !== undefined
  ) {
    throw new Error(`the box "${cell("box")}" is not x, y, width and height within the image`);
  }
  return { ...decision, box: [x, y, width, height] };
}

/** @type {(cell: (name: string) => string) => [string, Decision]} */
function changeFrom(cell) {
  const [action, hash] = ["action", "picture"].map((name) => cell(name).trim().toLowerCase());
  const [row, id] = [rowNamed(cell("id")), unguard(cell("id"))];
  // A huge audit's page lacks most ids, and leaves their check to `ghost apply`.
  if (row === undefined && (DATA.isWhole || DATA.hasShiftedIds)) {
    throw new Error(`this page has no image or proposal "${id}"`);
  }
  if (row === undefined) return [id, decisionFrom(action, cell("label"))];
  if (row >= DATA.firstImage) return [IDS[row], onProposalFrom(row, action, cell)];
  const given = labelOf(row);
  if (hash ? hash !== pixelHashOf(row) : DATA.hasShiftedIds) {
    throw new Error(`"${id}" may have been another picture when the file was written`);
  }
  if (cell("old_label").trim() && classNamed(cell("old_label")) !== given) {
    throw new Error(
      `the image is labelled "${given}", but its old_label is "${cell("old_label")}"`,
    );
  }
  return [IDS[row], decisionFrom(action, cell("label"), given)];
}

/**
 * Throws if any row is at fault.
 * @param {File} file
 * @returns {Promise<{decisions: import("./data.js").DecisionRow[], remarks: string[], lines?: import("./lines.js").Line[]}>}
 */
export async function readPlainFile(file) {
  const sheet = readSheet(await file.text(), ["id", "action"]);
  if (!sheet) throw new Error('It has no header with id and action, or is not "CSV UTF-8".');
  const twice = COLUMNS.find((name) => sheet.header.filter((column) => column === name).length > 1);
  if (twice) throw new Error(`It has two columns named ${twice}.`);
  /** @type {Map<string, Decision>} */
  const changes = new Map();
  for (const { cell, number, isOpenQuote, isTooLong } of sheet.lines) {
    if (sheet.header.includes("verdict") && !cell("action").trim()) continue;
    try {
      if (DATA.hasTags && sheet.header.includes("chance")) throw new Error("it decides one tag");
      if (isOpenQuote || isTooLong) throw new Error("its cells do not match the header");
      const [id, decision] = changeFrom(cell);
      if (differ(decision, changes.get(id) ?? decision)) {
        throw new Error(`"${id}" has another decision further up`);
      }
      changes.set(id, decision);
    } catch (error) {
      throw new Error(`Row ${number}: ${/** @type {Error} */ (error).message}.\n${IMPORT}`);
    }
  }
  return { decisions: [...changes].map(([id, d]) => [id, d.action, d.label, d.box]), remarks: [] };
}
