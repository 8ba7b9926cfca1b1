// What each view lists, and what Accept would do there.

import { copyGroups, isLeak } from "./copies.js";
import {
  CLASSES,
  COLUMN,
  chanceOf,
  DATA,
  IDS,
  itemAt,
  LIST,
  labelOf,
  once,
  rowOf,
} from "./data.js";
import { decisionAt, decisions, isOpen } from "./decisions.js";
import { counted, number } from "./dom.js";
import { folded, matcher } from "./search.js";

/** @typedef {ArrayLike<number> & Iterable<number>} Rows */
/**
 * @typedef {object} List
 * @property {string} title
 * @property {string} [remark]
 * @property {Rows} rows
 * @property {number[]} [groups] a number for each position, shared by what is shown together
 * @property {number[]} [twins] the row that each position is compared with
 * @property {boolean[]} [isContext] true where a row fails the filters, but its group passes
 * @property {"ghost" | "rival"} [offers] the second class that the list is about
 * @property {boolean} [isWorstFirst]
 * @property {boolean} [isPaired]
 */

const WORTH_OFFERING = 0.05;

/** @type {(name: string, rows: Rows) => string} */
function partOf(name, rows) {
  const total = DATA.totals[name];
  return rows.length < total ? `this page lists ${number(rows.length)} of ${number(total)}` : "";
}

/** @type {(groups: number[][]) => Pick<List, "rows" | "groups" | "twins">} */
const grouped = (groups) => ({
  rows: groups.flat(),
  groups: groups.flatMap((rows, place) => rows.map(() => place)),
  twins: groups.flatMap((rows) => rows.map((_, rank) => rows[rank ? 0 : 1])),
});

/** @type {(name: string, title: string) => List} */
const plain = (name, title) => ({ title, remark: partOf(name, LIST[name]), rows: LIST[name] });

/** @type {(detail: string) => number[]} */
const classesIn = (detail) => detail.split(",").map((place) => Number(place) + 1);

/** @type {Record<string, (address: import("./address.js").Address) => List>} */
const VIEWS = {
  all: () => ({ ...plain("all", "All images, worst first"), isWorstFirst: true }),
  suspects(address) {
    const { verdict, find } = address.filters;
    if (find || verdict === "ok" || verdict === "not_judged") return VIEWS.all(address);
    return { ...plain("suspects", "Suspects, worst first"), isWorstFirst: true };
  },
  unlabelled: () => plain("unlabelled", "No label yet, those that teach most first"),
  flaws: () => plain("flaws", "Flawed images"),
  strangers: () => plain("strangers", "Images that belong to no class, strangest first"),
  strange: () => plain("strange", "The strangest images that still have a class"),
  twins() {
    const pairs = Array.from({ length: LIST.twins.length / 2 }, (_, pair) => [
      ...LIST.twins.slice(2 * pair, 2 * pair + 2),
    ]);
    const title = "Copies with different labels or splits";
    return { title, remark: partOf("twins", LIST.twins), isPaired: true, ...grouped(pairs) };
  },
  copies({ detail }) {
    const groups = [...copyGroups().values()].filter((rows) => detail !== "leaks" || isLeak(rows));
    const title = detail === "leaks" ? "Training images with a copy in val or test" : "Copies";
    return { title, remark: partOf("copies", LIST.copies), ...grouped(groups) };
  },
  decided() {
    const rows = [...decisions.keys()].flatMap((id) => rowOf(id) ?? []).reverse();
    const unlisted = decisions.size - rows.length;
    const remark = unlisted ? `and ${counted(unlisted, "image")} not on this page` : "";
    return { title: "Decided, latest first", remark, rows };
  },
  cell({ detail }) {
    const [label, ghost] = classesIn(detail);
    const rows = LIST.matrix.filter((r) => COLUMN.label[r] === label && COLUMN.ghost[r] === ghost);
    const title = `Labelled ${CLASSES[label - 1]}, also seen as ${CLASSES[ghost - 1]}`;
    return { title, rows, offers: "ghost" };
  },
  pair({ detail }) {
    const pair = classesIn(detail);
    const rows = LIST.overlap.filter(
      (row) => pair.includes(COLUMN.label[row]) && pair.includes(COLUMN.rival[row]),
    );
    const title = `Between ${CLASSES[pair[0] - 1]} and ${CLASSES[pair[1] - 1]}`;
    return { title, rows, offers: "rival" };
  },
};

const foldedIds = once(() => IDS.map(folded));

/** @type {(filters: import("./address.js").Filters) => ((row: number) => unknown)[]} */
function testsOf({ find, flaw, verdict, class: label, split, undecided }) {
  /** @type {(column: string, value: number) => (row: number) => boolean} */
  const equals = (column, value) => (row) => COLUMN[column][row] === value;
  const tests = [];
  if (verdict) tests.push(equals("verdict", DATA.verdicts.indexOf(verdict)));
  if (label) tests.push(equals("label", CLASSES.indexOf(label) + 1));
  if (split) tests.push(equals("split", DATA.splits.indexOf(split)));
  if (undecided) tests.push(isOpen);
  const bit = 1 << DATA.flaws.indexOf(flaw);
  if (flaw) tests.push((/** @type {number} */ row) => COLUMN.flaws[row] & bit);
  if (find.trim()) {
    const [fits, ids] = [matcher(find), foldedIds()];
    const classes = CLASSES.map(folded).map(fits);
    tests.push((/** @type {number} */ row) => classes[COLUMN.label[row] - 1] || fits(ids[row]));
  }
  return tests;
}

/**
 * Null for the findings.
 * @param {import("./address.js").Address} address
 * @returns {(List & {isFiltered: boolean}) | null}
 */
export function listAt(address) {
  if (!Object.hasOwn(VIEWS, address.name)) return null;
  const [list, tests] = [VIEWS[address.name](address), testsOf(address.filters)];
  if (!tests.length) return { ...list, isFiltered: false };
  const [rows, { groups, twins }] = [Array.from(list.rows), list];
  const passes = rows.map((row) => tests.every((test) => test(row)));
  const passing = new Set(groups?.filter((_, position) => passes[position]));
  /** @type {(_: unknown, position: number) => boolean} */
  const isShown = (_, position) => (groups ? passing.has(groups[position]) : passes[position]);
  return {
    ...list,
    rows: rows.filter(isShown),
    groups: groups?.filter(isShown),
    twins: twins?.filter(isShown),
    isContext: groups && passes.filter(isShown).map((passed) => !passed),
    isFiltered: true,
  };
}

/**
 * An image as one list shows it. `proposal` is the class that Accept would give it. Where the
 * label is still the likeliest class, a second that has a fair chance is proposed as `tentative`.
 * @typedef {object} Entry
 * @property {import("./data.js").Item} item
 * @property {string} [other] the class to compare it with
 * @property {string} [proposal]
 * @property {number} [chance] of a tentative proposal
 * @property {number} [twin]
 */

/** @type {(list: List, position: number) => Entry} */
export function entryAt(list, position) {
  const [item, twin] = [itemAt(list.rows[position]), list.twins?.[position]];
  const suggestion = item.suggested === item.label ? undefined : item.suggested;
  if (twin !== undefined) {
    // The proposal follows the twin's decided label, so accepting twice cannot swap the two.
    const isDiscredited = isOpen(twin) && itemAt(twin).verdict === "wrong";
    const label = isDiscredited ? item.label : decisionAt(twin)?.label || labelOf(twin);
    const proposal = label === item.label ? (list.isPaired ? undefined : suggestion) : label;
    return { item, twin, proposal, other: proposal ?? item.rival };
  }
  if (suggestion) return { item, proposal: suggestion, other: suggestion };
  const isGhost = list.offers === "ghost";
  const other = isGhost ? item.ghost : item.rival;
  const chance = chanceOf(isGhost ? "pGhost" : "pRival", item.row) ?? 0;
  return chance < WORTH_OFFERING ? { item, other } : { item, other, proposal: other, chance };
}
