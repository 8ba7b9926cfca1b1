// What each view lists, and what Accept would do there.

import { copiesOf, groupsOf, isDisputed, isLeak, remaining } from "./copies.js";
import {
  CLASSES,
  COLUMN,
  chanceOf,
  classesInMask,
  DATA,
  IDS,
  isProposal,
  itemAt,
  LIST,
  labelOf,
  NOUN,
  once,
  rowOf,
} from "./data.js";
import { decidedLabel, decisions, isOpen } from "./decisions.js";
import { counted, number } from "./dom.js";
import { imageOf, kindAt, listedIn } from "./proposals.js";
import { folded, matcher } from "./search.js";
import { joinedTags, tagsIn } from "./tags.js";
import { team } from "./team.js";

/** @typedef {ArrayLike<number> & Iterable<number>} Rows */
/** @typedef {import("./address.js").Address} Address */
/**
 * @typedef {object} List
 * @property {string} title
 * @property {string} [remark]
 * @property {Rows} rows
 * @property {number[]} [groups] a number for each position, shared by what is shown together
 * @property {boolean[]} [isContext] true where a row fails the filters, but its group passes
 * @property {"ghost" | "rival" | "flaws" | "copies" | "related" | "clashes" | "proposals"} [about]
 * @property {(row: number) => boolean} [isPending] which rows still need the reviewer
 * @property {boolean} [isWorstFirst]
 * @property {boolean} [isBlind] the audit's opinion would bias the answers, so none is shown
 * @property {boolean} [isOfDecisions] a key here is meant to replace a decision, even another's
 * @property {boolean} [isReadOnly] it shows whole images, and a decision would be about one box
 */

const WORTH_OFFERING = 0.05;

/** @param {string} name */
function partOf(name) {
  const [listed, total] = [LIST[name].length, DATA.totals[name]];
  return listed < total ? `this page lists ${number(listed)} of ${number(total)}` : "";
}

/** @type {(name: string, title: string) => List} */
const plain = (name, title) => ({ title, remark: partOf(name), rows: LIST[name] });

/** @type {(detail: string) => number[]} */
const classesIn = (detail) => detail.split(",").map((place) => Number(place) + 1);

/** @type {Record<string, [title: string, test: (group: number[]) => boolean]>} */
const GROUPS = {
  conflicts: ["Copies under different labels", isDisputed],
  leaks: ["Training images with a copy in val or test", isLeak],
  related: ["Related images: different pictures of one thing", () => true],
};

/** @type {Record<string, (address: Address) => List>} */
const VIEWS = {
  all: () => ({ ...plain("all", "Everything, worst first"), isWorstFirst: true }),
  suspects: () => ({ ...plain("suspects", "Suspects, worst first"), isWorstFirst: true }),
  proposals: () => ({ ...plain("proposals", "Proposals, surest first"), about: "proposals" }),
  spot: ({ detail }) => ({
    ...(detail === "proposals"
      ? plain("spot_proposals", "Spot check: is there a fault?")
      : plain("spot", "Spot check: is the label right?")),
    isBlind: true,
  }),
  unboxed: () => ({ ...plain("unboxed", "Images with no box"), isReadOnly: true }),
  image: ({ detail }) => ({
    title: `Proposals on ${IDS[Number(detail)]}`,
    rows: listedIn(Number(detail)),
    about: "proposals",
  }),
  unlabelled: () => plain("unlabelled", "No label yet, those that teach most first"),
  flaws: () => ({ ...plain("flaws", "Flawed images"), about: "flaws" }),
  strangers: () => plain("strangers", "Images that belong to no class, strangest first"),
  strange: () => plain("strange", "The strangest images that still have a class"),
  copies({ detail }) {
    const about = detail === "related" ? "related" : "copies";
    const [title, test] = Object.hasOwn(GROUPS, detail) ? GROUPS[detail] : ["Copies", () => true];
    const groups = [...groupsOf(about).values()].filter(test);
    return {
      title,
      about,
      remark: partOf(about),
      rows: groups.flat(),
      groups: groups.flatMap((rows, place) => rows.map(() => place)),
      isReadOnly: NOUN === "box",
    };
  },
  decided() {
    const rows = [...decisions.keys()].flatMap((id) => rowOf(id) ?? []).reverse();
    const unlisted = decisions.size - rows.length;
    const remark = unlisted ? `and ${counted(unlisted, NOUN)} not on this page` : "";
    return { title: "Decided, latest first", remark, rows, isOfDecisions: true };
  },
  clashes: () => ({
    title: "Clashes: your decision is not the one that stands",
    rows: [...team.clashes.keys()].flatMap((id) => rowOf(id) ?? []),
    about: "clashes",
    isPending: (row) => team.clashes.has(IDS[row]),
  }),
  cell({ detail }) {
    const [label, ghost] = classesIn(detail);
    const rows = LIST.matrix.filter((r) => COLUMN.label[r] === label && COLUMN.ghost[r] === ghost);
    const title = `Labelled ${CLASSES[label - 1]}, also seen as ${CLASSES[ghost - 1]}`;
    return { title, rows, about: "ghost" };
  },
  pair({ detail }) {
    const pair = classesIn(detail);
    const rows = LIST.overlap.filter(
      (row) => pair.includes(COLUMN.label[row]) && pair.includes(COLUMN.rival[row]),
    );
    const title = `Between ${CLASSES[pair[0] - 1]} and ${CLASSES[pair[1] - 1]}`;
    return { title, rows, about: "rival" };
  },
  region({ detail }) {
    const [left, top, right, bottom] = detail.split(",").map(Number);
    const { x, y } = COLUMN; // 0 for a row that is not on the map
    const rows = LIST.all.filter(
      (r) => x[r] && x[r] >= left && x[r] <= right && y[r] >= top && y[r] <= bottom,
    );
    return { title: "A region of the map, worst first", rows };
  },
};

const foldedIds = once(() => IDS.map(folded));

/**
 * A proposal is of the class that it takes and of the one that it gives, and a mask of all in it.
 * @type {(name: string) => (row: number) => boolean}
 */
const isOfClass = (name) => (row) =>
  labelOf(row) === name ||
  (isProposal(row)
    ? DATA.labels[COLUMN.suggested[row] - 1] === name
    : DATA.isOfMasks && classesInMask(row).includes(name));

/** @type {(filters: Address["filters"]) => ((row: number) => unknown)[]} */
function testsOf({ find, flaw, kind, verdict, class: label, split, undecided }) {
  /** @type {(column: string, value: number) => (row: number) => boolean} */
  const equals = (column, value) => (row) => COLUMN[column][row] === value;
  const tests = [];
  if (verdict) tests.push(equals("verdict", DATA.verdicts.indexOf(verdict)));
  if (label && DATA.hasTags) {
    // An image that lacks the tag, and should have it, belongs to it too.
    const has = DATA.labels.map((name) => name === label || tagsIn(name).includes(label));
    tests.push(
      (/** @type {number} */ r) => has[COLUMN.label[r] - 1] || has[COLUMN.suggested[r] - 1],
    );
  } else if (label) tests.push(isOfClass(label));
  if (kind) tests.push((/** @type {number} */ row) => kindAt(row)?.name === kind);
  if (split) tests.push(equals("split", DATA.splits.indexOf(split)));
  if (undecided) tests.push(isOpen);
  const bit = 1 << DATA.flaws.indexOf(flaw);
  if (flaw) tests.push((/** @type {number} */ row) => COLUMN.flaws[row] & bit);
  if (find.trim()) {
    const [fits, ids] = [matcher(find), foldedIds()];
    const classes = DATA.labels.map(folded).map(fits);
    /** @param {number} row */
    const name = (row) => COLUMN.label[row] || (isProposal(row) ? COLUMN.suggested[row] : 0);
    tests.push(
      (/** @type {number} */ row) =>
        classes[name(row) - 1] || fits(ids[isProposal(row) ? (imageOf(row) ?? row) : row]),
    );
  }
  return tests;
}

/**
 * Null for the findings.
 * @param {Address} address
 * @returns {List | null}
 */
export function listAt(address) {
  if (!Object.hasOwn(VIEWS, address.name)) return null;
  const [list, tests] = [VIEWS[address.name](address), testsOf(address.filters)];
  if (!tests.length || list.isBlind) return list;
  const [rows, { groups }] = [Array.from(list.rows), list];
  const passes = rows.map((row) => tests.every((test) => test(row)));
  const passing = new Set(groups?.filter((_, position) => passes[position]));
  /** @type {(_: unknown, position: number) => boolean} */
  const isShown = (_, position) => (groups ? passing.has(groups[position]) : passes[position]);
  return {
    ...list,
    rows: rows.filter(isShown),
    groups: groups?.filter(isShown),
    isContext: groups && passes.filter(isShown).map((passed) => !passed),
  };
}

/**
 * An image as one list shows it.
 * @typedef {object} Entry
 * @property {import("./data.js").Item} item
 * @property {string} [other] the class to compare it with
 * @property {string} [offered] the class that Accept would give it
 * @property {boolean} [isTentative] a person must look, so it is never accepted in bulk
 * @property {number} [twin] the copy or related image to compare it with
 * @property {boolean} [isDisputed] whether that is a copy under another label
 */

/** @type {(list: List, item: import("./data.js").Item) => Entry} */
function byTheModels({ about }, item) {
  if (item.verdict === "no_class") return { item };
  if (item.suggested && item.suggested !== item.label) {
    const [other, isTentative] = [item.suggested, item.verdict === "doubtful"];
    return { item, other, offered: other, isTentative };
  }
  const other = about === "ghost" ? item.ghost : item.rival;
  const chance = chanceOf(about === "ghost" ? "pGhost" : "pRival", item.row) ?? 0;
  const fits = chance >= WORTH_OFFERING || (item.verdict === "ambiguous" && other === item.rival);
  return { item, other, offered: fits ? other : undefined, isTentative: true };
}

/**
 * The label that says that both of an image's classes are right, where that is on offer.
 * @type {(list: List, position: number) => string | undefined}
 */
export function bothLabels(list, position) {
  if (!DATA.holdsTwoLabels || (list.about !== "ghost" && list.about !== "rival")) return undefined;
  const { label, ghost, rival } = itemAt(list.rows[position]);
  const other = list.about === "ghost" ? ghost : rival;
  return other && other !== label ? joinedTags([label, other]) : undefined;
}

/** @type {(list: List, position: number) => Entry} */
export function entryAt(list, position) {
  const item = itemAt(list.rows[position]);
  if (list.isBlind || isProposal(item.row)) return { item };
  const { row } = item;
  const kind = list.about === "copies" || list.about === "related" ? list.about : undefined;
  const twin =
    kind &&
    groupsOf(kind)
      .get(COLUMN[kind][row])
      ?.find((other) => other !== row);
  if (list.isReadOnly) return { item, twin };
  // Only a copy that stays, under its decided label, has a say. So two copies never swap labels.
  const rivals = remaining(copiesOf(row)).filter(
    (r) => r !== row && decidedLabel(r) !== item.label,
  );
  const rival = rivals.find((other) => !isOpen(other)) ?? rivals[0];
  const entry = byTheModels(list, item);
  if (rival === undefined || kind === "related") return { ...entry, twin };
  const other = decidedLabel(rival);
  const isDiscredited = isOpen(rival) && itemAt(rival).verdict === "wrong";
  const offered = isDiscredited ? undefined : other;
  return { item, other, offered, isTentative: isOpen(rival), twin: rival, isDisputed: true };
}
