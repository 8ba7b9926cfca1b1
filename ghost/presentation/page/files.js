// Saving decisions.csv, and loading one as ghost/fix/reading.py reads it.

import { formatCsv, readSheet, unguard } from "./csv.js";
import { CLASSES, DATA, DIGESTS, IDS, labelOf, once, rowOf } from "./data.js";
import { DROP, decide, decisionRows, decisions, KEEP, relabelling } from "./decisions.js";
import { counted, element, number, say } from "./dom.js";
import { MARK, markedRow, markOf } from "./marks.js";
import { Names } from "./names.js";
import { markDownloaded } from "./storage.js";

/** @typedef {import("./decisions.js").Decision} Decision */
/** @typedef {NonNullable<ReturnType<typeof readSheet>>} Sheet */

const COLUMNS = ["id", "action", "label", "old_label", "picture"];
const PROBLEMS_SHOWN = 5;
const [ids, classes] = [once(() => new Names(IDS)), new Names(CLASSES)];

class Refusal extends Error {}

export function saveDecisions() {
  const rows = decisionRows().map((cells) => {
    const row = rowOf(cells[0]);
    return row === undefined ? [...cells, "", ""] : [...cells, labelOf(row), markOf(row)];
  });
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([formatCsv([COLUMNS, ...rows])], { type: "text/csv" }));
  link.download = "decisions.csv";
  link.click();
  markDownloaded();
  say(`Saved ${counted(rows.length, "decision")}. Next:\nghost apply DIR decisions.csv --out NEW`);
}

/** @type {(names: Names, cell: string, kind: string) => string} */
function onlyName(names, cell, kind) {
  const found = names.candidates(cell);
  if (found.length === 1) return found[0];
  const several = `the ${kind} "${cell}" could be any of ${found.slice(0, 5).join(", ")}`;
  throw new Refusal(found.length ? several : `this audit has no ${kind} "${cell}"`);
}

/** @type {(action: string, cell: string, row: number | undefined) => Decision} */
function decisionFrom(action, cell, row) {
  if (action === "drop") return DROP;
  if (action === "relabel") return relabelling(row, onlyName(classes, cell, "class"));
  if (row !== undefined && classes.candidates(cell).length && !classes.allows(cell, labelOf(row))) {
    throw new Refusal(
      `the action is keep, but the image is labelled "${labelOf(row)}", not "${cell}"`,
    );
  }
  return KEEP;
}

/**
 * Nothing if the decision has outlived its image.
 * @param {Sheet["lines"][number]} line
 * @returns {[string, Decision] | undefined}
 */
function changeFrom({ cell, isOpenQuote, isTooLong }) {
  if (isOpenQuote) throw new Refusal("a double quote is not closed at the end of its cell");
  if (isTooLong) throw new Refusal("it has more cells than the header");
  const [action, mark] = ["action", "picture"].map((name) => cell(name).trim().toLowerCase());
  if (!["keep", "relabel", "drop"].includes(action)) {
    throw new Refusal(`the action "${action}" is not keep, relabel or drop`);
  }
  const [named, parts] = [ids().candidates(cell("id")), DIGESTS && MARK.exec(mark)];
  if (DIGESTS && mark && !parts) throw new Refusal(`the picture "${mark}" was altered`);
  // A huge audit's page lacks most ids, and leaves those to `ghost apply`.
  if (!DATA.isWhole && !named.length) {
    return [unguard(cell("id")), decisionFrom(action, cell("label"), undefined)];
  }
  const row = parts
    ? markedRow(cell("id"), named.length === 1 ? rowOf(named[0]) : undefined, parts)
    : rowOf(onlyName(ids(), cell("id"), "image"));
  if (row === undefined) return undefined;
  const [decision, old] = [decisionFrom(action, cell("label"), row), cell("old_label")];
  if (!old.trim() || classes.allows(old, labelOf(row))) return [IDS[row], decision];
  const isDone = action === "relabel" && decision === KEEP;
  if (parts || (isDone && !DATA.hasNumberedIds)) {
    return isDone || decision === DROP ? [IDS[row], decision] : undefined;
  }
  throw new Refusal(`the image is labelled "${labelOf(row)}", but its old_label is "${old}"`);
}

/** @type {(a: Decision, b?: Decision) => boolean} */
const differ = (a, b = a) => a.action !== b.action || a.label !== b.label;

/** @param {Sheet} sheet */
function changesIn({ header, lines }) {
  /** @type {Map<string, Decision>} */
  const changes = new Map();
  const [problems, lost] = /** @type {string[][]} */ ([[], []]);
  const idOfMarked = new Map();
  for (const line of lines) {
    if (header.includes("verdict") && !line.cell("action").trim()) continue;
    try {
      const [id, decision] = changeFrom(line) ?? [];
      if (id === undefined || !decision) {
        lost.push(line.cell("action").trim().toLowerCase());
        continue;
      }
      const [key, written] = [`${line.cell("picture")} ${id}`, line.cell("id")];
      if (differ(decision, changes.get(id))) {
        throw new Refusal(`"${id}" has another decision further up`);
      }
      if (line.cell("picture") && (idOfMarked.get(key) ?? written) !== written) {
        throw new Refusal("its picture is that of another id further up");
      }
      idOfMarked.set(key, written);
      changes.set(id, decision);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      problems.push(`Row ${line.number}: ${error.message}.`);
    }
  }
  if (!changes.size && lost.some((action) => action !== "drop")) {
    problems.push("It was made for other images.");
  }
  return { changes: [...changes], problems, lost: lost.length };
}

/**
 * All of the file is taken or none of it, and one Undo takes it back.
 * @param {File} file
 */
export async function loadDecisions(file) {
  /** @param {string[]} why */
  function refuse(...why) {
    const lines = [
      `Nothing was loaded from ${file.name}; your decisions are as they were.`,
      ...why,
    ];
    say(lines.join("\n"), { problem: true });
  }
  let text;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch {
    return refuse('It could not be read as UTF-8 text. Save it as "CSV UTF-8".');
  }
  const sheet = readSheet(text, ["id", "action"]);
  if (!sheet) return refuse("It has no header with the columns id, action and label.");
  const twice = COLUMNS.find((name) => sheet.header.filter((own) => own === name).length > 1);
  if (twice) return refuse(`It has two columns named ${twice}.`);
  const { changes, problems, lost } = changesIn(sheet);
  const more = problems.length - PROBLEMS_SHOWN;
  if (more > 0) problems.splice(PROBLEMS_SHOWN, more, `And ${number(more)} more.`);
  if (problems.length) return refuse(...problems);

  const replaced = changes.filter(([id, decision]) => differ(decision, decisions.get(id))).length;
  const unseen = changes.filter(([id]) => rowOf(id) === undefined).length;
  const remarks = [
    `Loaded ${counted(changes.length, "decision")}. They are under Decided.`,
    replaced && `${number(replaced)} replaced yours; Undo brings them back.`,
    unseen &&
      `Images not on this page: ${number(unseen)}. Their decisions are saved with the rest.`,
    lost && `Not used, since the image is gone or has changed: ${number(lost)}.`,
  ];
  say(remarks.filter(Boolean).join("\n"));
  decide(changes);
}
