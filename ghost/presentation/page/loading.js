// Reading a decisions file without a server. Whatever is not plain is left to `ghost import`.

import { guard, readSheet, unguard } from "./csv.js";
import { CLASSES, DATA, IDS, labelOf, once, pixelHashOf, rowOf } from "./data.js";
import { DROP, differ, KEEP, REJECT } from "./decisions.js";
import { isOnAProposal, proposedLine } from "./lines.js";
import { classesFor, sizeOf } from "./proposals.js";
import { joinedTags, NO_TAGS, tagsIn } from "./tags.js";

/** @typedef {import("./decisions.js").Decision} Decision */
/** @typedef {import("./lines.js").Line} Line */

export const COLUMNS = ["id", "action", "label", "old_label", "picture"];
const PROPOSAL_COLUMNS = [...COLUMNS, "kind", "image", "box", "old_box", "mask"];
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

/** @type {(cell: string, image: number | undefined) => import("./proposals.js").Box} */
function boxFrom(cell, image) {
  const numbers = cell.trim().split(/\s+/).map(Number);
  const [[x, y, width, height], size] = [numbers, image === undefined ? [] : sizeOf(image)];
  const isOutside = x >= size[0] || y >= size[1] || x + width <= 0 || y + height <= 0;
  if (
    numbers.length !== 4 ||
    !numbers.every(Number.isFinite) ||
    Math.min(width, height) <= 0 ||
    isOutside
  ) {
    throw new Error(`the box "${cell}" is not x, y, width and height within the image`);
  }
  return [x, y, width, height];
}

/**
 * Only a line as a page would save it is read. One that is on no proposal of this page is passed
 * on as it is, for `ghost apply` to check.
 * @type {(line: Line) => Decision}
 */
function onProposalFrom(line) {
  const [proposed, image] = [proposedLine(line.id), rowOf(line.image)];
  const kind = DATA.kinds.find(({ name }) => name === line.kind);
  if (!line.kind || !line.picture || (image === undefined && DATA.isWhole)) {
    throw new Error(`it does not say where in this set "${line.id}" lies`);
  }
  const open = ["action", "label", kind?.isMovable && "box"];
  const other = Object.entries(proposed ?? {}).find(
    ([name, cell]) => !open.includes(name) && cell !== (line[name] ?? ""),
  );
  if (other) throw new Error(`its ${other[0]} is not that of the proposal "${line.id}"`);
  if (line.action === "reject") return REJECT;
  const classes = classesFor(kind);
  const label = kind?.hasClass ? classes[finder(classes)(guard(line.label)) ?? -1] : "";
  if (label === undefined) throw new Error(`this audit has no class "${line.label}"`);
  const box = kind?.isMovable && line.box !== proposed?.box ? boxFrom(line.box, image) : undefined;
  return { action: "accept", label: label === proposed?.label ? "" : label, box };
}

/** @type {(header: string[], cell: (name: string) => string) => Line} */
function lineFrom(header, cell) {
  if (header.includes("suggested")) throw new Error("it is typed into one of the audit's tables");
  const regions = header.flatMap((name) =>
    /^region\d*$/.test(name) && cell(name) ? name.replace(/\d+/, "_$&") : [],
  );
  const cells = [...PROPOSAL_COLUMNS, ...regions].map((name) => [name, unguard(cell(name))]);
  return { ...Object.fromEntries(cells), action: cell("action").trim().toLowerCase() };
}

/** @type {(cell: (name: string) => string) => [string, Decision]} */
function changeFrom(cell) {
  const [action, hash] = ["action", "picture"].map((name) => cell(name).trim().toLowerCase());
  const [row, id] = [rowNamed(cell("id")), unguard(cell("id"))];
  // A huge audit's page lacks most ids, and leaves their check to `ghost apply`.
  if (row === undefined && (DATA.isWhole || DATA.hasShiftedIds)) {
    throw new Error(`this page has no image "${id}"`);
  }
  if (row === undefined) return [id, decisionFrom(action, cell("label"))];
  if (row >= DATA.firstImage) throw new Error(`the action "${action}" does not fit "${id}"`);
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
 * @returns {Promise<{decisions: import("./data.js").DecisionRow[], remarks: string[], lines: Line[]}>}
 */
export async function readPlainFile(file) {
  const sheet = readSheet(await file.text(), ["id", "action"]);
  if (!sheet) throw new Error('It has no header with id and action, or is not "CSV UTF-8".');
  const twice = COLUMNS.find((name) => sheet.header.filter((column) => column === name).length > 1);
  if (twice) throw new Error(`It has two columns named ${twice}.`);
  /** @type {Map<string, Decision>} */
  const changes = new Map();
  /** @type {Line[]} */
  const lines = [];
  for (const { cell, number, isOpenQuote, isTooLong } of sheet.lines) {
    if (sheet.header.includes("verdict") && !cell("action").trim()) continue;
    try {
      if (DATA.hasTags && sheet.header.includes("chance")) throw new Error("it decides one tag");
      if (isOpenQuote || isTooLong) throw new Error("its cells do not match the header");
      const line =
        isOnAProposal(cell("action").trim().toLowerCase()) && lineFrom(sheet.header, cell);
      const [id, decision] = line ? [line.id, onProposalFrom(line)] : changeFrom(cell);
      if (line && !proposedLine(id)) lines.push(line);
      if (differ(decision, changes.get(id) ?? decision)) {
        throw new Error(`"${id}" has another decision further up`);
      }
      changes.set(id, decision);
    } catch (error) {
      throw new Error(`Row ${number}: ${/** @type {Error} */ (error).message}.\n${IMPORT}`);
    }
  }
  const remark = `On no proposal of this page, and saved as they came: ${lines.length}. If the file is from an earlier audit, \`ghost import\` finds their proposals.`;
  return {
    decisions: [...changes].map(([id, d]) => [id, d.action, d.label, d.box]),
    remarks: lines.length ? [remark] : [],
    lines,
  };
}
