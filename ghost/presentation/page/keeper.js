// What the two places where decisions are kept have in common: browser.js, and server.js.

/** @typedef {import("./data.js").Action} Action */
/**
 * @typedef {object} Change as `Change` in ghost/decisions/history.py
 * @property {string} id
 * @property {Action | null} action
 * @property {string} label
 * @property {import("./proposals.js").Box} [box] where a proposed box was nudged to
 * @property {string} stamp
 * @property {string} replaces
 */
/** @typedef {[id: string, action: Action | null, label: string, stamp?: string, by?: string, box?: import("./proposals.js").Box]} Kept */
/**
 * @typedef {object} Keeper
 * @property {(take: (rows: Kept[], isAll: boolean) => void) => void} follow what is kept, from now on
 * @property {(changes: Change[], all: Map<string, import("./decisions.js").Decision>) => void} save
 */

const randomWord = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

/**
 * A browser may forbid storage, and then nothing is remembered.
 * @param {string} key
 * @param {"localStorage" | "sessionStorage"} storage
 */
export function recall(key, storage = "localStorage") {
  try {
    return JSON.parse(window[storage].getItem(key) ?? "null");
  } catch {
    return null;
  }
}

/**
 * Whether it could be stored. Null removes the key.
 * @param {string} key
 * @param {unknown} value
 * @param {"localStorage" | "sessionStorage"} storage
 */
export function remember(key, value, storage = "localStorage") {
  try {
    if (value === null) window[storage].removeItem(key);
    else window[storage].setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

/** One for all tabs of a browser. @type {string} */
export const REVIEWER = recall("ghost-loss:reviewer") ?? randomWord();
remember("ghost-loss:reviewer", REVIEWER);

export const newStamp = () => `${REVIEWER}.${randomWord()}`;

/** @param {string} [stamp] */
export const isAnothers = (stamp = "") => !["", REVIEWER].includes(stamp.split(".")[0]);
