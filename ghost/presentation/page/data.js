// The audit, as packing.py and html.py pack it. A row is a position in this page's own table.

/** @typedef {{type: string, bytes: string}} Packed */
/** @typedef {"keep" | "relabel" | "drop"} Action */
/** @typedef {[id: string, action: Action, label: string]} DecisionRow */
/**
 * @typedef {object} Data
 * @property {string} key of this audit, in the browser's storage
 * @property {import("./server.js").Reply | null} served
 * @property {DecisionRow[]} earlier the decisions that the audit was run with
 * @property {string[]} ids
 * @property {string[]} answers each row's votes in words; none in a set with one answer an image
 * @property {string[]} classes or the tags
 * @property {string[]} labels that the columns number: the classes, and then any sets of tags
 * @property {boolean} hasTags
 * @property {boolean} holdsTwoLabels whether the source of a set of classes can say "both"
 * @property {string[]} splits
 * @property {string[]} verdicts
 * @property {string[]} flaws
 * @property {number} seeds
 * @property {number} stopBelow
 * @property {boolean} isWhole whether the table has every image of the audit
 * @property {boolean} hasEveryCopy
 * @property {boolean} hasShiftedIds whether an id alone may be meant for another row
 * @property {"image" | "box"} noun
 * @property {Record<string, number>} totals
 * @property {Record<string, Packed>} columns
 * @property {Record<string, Packed>} lists
 * @property {Packed | null} digests
 * @property {Record<number, string>} pictures
 * @property {Record<number, string>} scenes the whole images of boxes
 * @property {Record<number, number[]>} typical
 */

/** @type {Data} */
export const DATA = JSON.parse(document.getElementById("data")?.textContent ?? "");
export const { ids: IDS, classes: CLASSES, noun: NOUN } = DATA;

const NO_CHANCE = 65535;
/** @type {Record<string, new (buffer: ArrayBuffer) => Uint8Array | Uint16Array | Uint32Array>} */
const ARRAYS = { uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array };

/** @param {Packed} packed */
function bufferOf(packed) {
  const text = atob(packed.bytes);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes.buffer;
}

/** @param {Record<string, Packed>} arrays */
function unpacked(arrays) {
  const pairs = Object.entries(arrays);
  return Object.fromEntries(pairs.map(([name, a]) => [name, new ARRAYS[a.type](bufferOf(a))]));
}

// A class or a copy group is held as its number plus one, and 0 is for none.
export const COLUMN = unpacked(DATA.columns);
export const LIST = unpacked(DATA.lists);
const DIGESTS = DATA.digests && new BigUint64Array(bufferOf(DATA.digests));

/** @param {Pick<Data, "labels" | "columns" | "lists" | "totals">} ranking */
export function takeRanking({ labels, columns, lists, totals }) {
  DATA.labels = labels;
  Object.assign(COLUMN, unpacked(columns));
  Object.assign(LIST, unpacked(lists));
  DATA.totals = totals;
}

/**
 * The `picture` cell of a decisions file.
 * @param {number} row
 */
export function pixelHashOf(row) {
  if (!DIGESTS) return "";
  const count = COLUMN.identical[row];
  return `p${DIGESTS[row].toString(16).padStart(16, "0")}${count > 1 ? `x${count}` : ""}`;
}

/**
 * @template T
 * @param {() => T} make
 * @returns {() => T}
 */
export function once(make) {
  /** @type {T | undefined} */
  let made;
  return () => {
    made ??= make();
    return made;
  };
}

const rowsById = once(() => new Map(IDS.map((id, row) => [id, row])));

/** @param {string} id */
export const rowOf = (id) => rowsById().get(id);
/** @param {number} row */
export const labelOf = (row) => DATA.labels[COLUMN.label[row] - 1] ?? "";
/** An image that still waits for a label has none to keep. @param {number} row */
export const canBeKept = (row) => Boolean(labelOf(row)) || !CLASSES.length;
/** @param {number} row */
export const isTrain = (row) => DATA.splits[COLUMN.split[row]] === "train";

/**
 * @param {"pWrong" | "pRival" | "pGhost"} column
 * @param {number} row
 */
export function chanceOf(column, row) {
  return COLUMN[column][row] === NO_CHANCE ? null : COLUMN[column][row] / (NO_CHANCE - 1);
}

/** @param {number} row */
export function itemAt(row) {
  /** @type {(column: string) => string | undefined} */
  const named = (column) => DATA.labels[COLUMN[column][row] - 1];
  return {
    row,
    id: IDS[row],
    label: labelOf(row),
    answers: DATA.answers[row] ?? "",
    suggested: named("suggested"),
    rival: named("rival"),
    ghost: named("ghost"),
    split: DATA.splits[COLUMN.split[row]],
    verdict: DATA.verdicts[COLUMN.verdict[row]],
    pWrong: chanceOf("pWrong", row),
    votes: COLUMN.votes[row],
    hits: COLUMN.hits[row],
    width: COLUMN.width[row],
    height: COLUMN.height[row],
    flaws: DATA.flaws.filter((_, bit) => COLUMN.flaws[row] & (1 << bit)),
    reason: DATA.flaws[COLUMN.reason[row] - 1],
  };
}
/** @typedef {ReturnType<typeof itemAt>} Item */

/** @param {string} name */
export const typicalOf = (name) => DATA.typical[CLASSES.indexOf(name)] ?? [];
