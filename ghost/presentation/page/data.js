// The audit, as packing.py and html.py pack it. A row is a position in this page's own table,
// which has the audit's rows, then the whole images of a set of boxes, and then the proposals.

/** @typedef {{type: string, bytes: string}} Packed */
/** @typedef {"keep" | "relabel" | "drop" | "accept" | "reject"} Action */
/** @typedef {import("./proposals.js").Box} Box */
/** @typedef {[id: string, action: Action, label: string, box?: Box]} DecisionRow */
/** @typedef {{name: string, hasClass: boolean, isMovable: boolean, isOfAWholeMask: boolean}} Kind of a proposal */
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
 * @property {string[]} pictures the names of those in this file, in its order
 * @property {number} firstImage the row of the first whole image of a set of boxes
 * @property {number} firstProposal
 * @property {boolean} isOfMasks whether the audit's rows are images with a mask each
 * @property {boolean} knowsSizes false if the audit kept only the shapes of its whole images
 * @property {[name: string, colour: string][]} colours of the classes of boxes and masks
 * @property {string[]} maskClasses
 * @property {string | null} background the one of them that has no colour
 * @property {Kind[]} kinds
 * @property {Record<number, string>} remarks on proposals, by row
 * @property {import("./lines.js").Line[]} proposedLines
 * @property {import("./lines.js").Line[]} decidedLines
 * @property {Record<number, number[]>} typical
 */

/** @type {Data} */
export const DATA = JSON.parse(document.getElementById("data")?.textContent ?? "");
export const { ids: IDS, classes: CLASSES, noun: NOUN } = DATA;

const NO_CHANCE = 65535;
/** @typedef {Uint8Array | Uint16Array | Uint32Array | Float32Array} Numbers */
/** @type {Record<string, new (buffer: ArrayBuffer) => Numbers>} */
const ARRAYS = {
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  float32: Float32Array,
};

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
export const canBeKept = (row) => Boolean(labelOf(row)) || !CLASSES.length || DATA.isOfMasks;
/** @param {number} row */
export const isProposal = (row) => row >= DATA.firstProposal;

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

/** The classes in the mask of a whole image, the largest first. */
export const classesInMask = (/** @type {number} */ image) =>
  Array.from(
    LIST.in_masks.subarray(COLUMN.maskEnd?.[image - 1] ?? 0, COLUMN.maskEnd?.[image] ?? 0),
    (number) => DATA.maskClasses[number],
  );

/** @param {string} name */
export const typicalOf = (name) => DATA.typical[CLASSES.indexOf(name)] ?? [];
