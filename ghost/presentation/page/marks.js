// Telling which image a decision is about, as ghost/fix/marks.py does.

import { unguard } from "./csv.js";
import { COLUMN, DATA, DIGESTS, IDS, once } from "./data.js";

export const MARK = /^p([0-9a-f]{16})(?:x(\d{1,9}))?$/;

/** @param {number} row */
export function markOf(row) {
  if (!DIGESTS) return "";
  const count = COLUMN.identical[row];
  return `p${DIGESTS[row].toString(16).padStart(16, "0")}${count > 1 ? `x${count}` : ""}`;
}

const rowsByDigest = once(() => {
  /** @type {Map<bigint, number[]>} */
  const groups = new Map();
  DIGESTS?.forEach((digest, row) => {
    if (!groups.get(digest)?.push(row)) groups.set(digest, [row]);
  });
  return groups;
});

/**
 * Nothing if the set no longer has that image, or if identical ones leave it open which.
 * @param {string} cell the id as written
 * @param {number | undefined} row that it names
 * @param {RegExpExecArray} mark
 */
export function markedRow(cell, row, [, hex, copies = "1"]) {
  const [digest, count] = [BigInt(`0x${hex}`), Number(copies)];
  if (row !== undefined && DIGESTS?.[row] === digest) {
    return DATA.hasNumberedIds && COLUMN.identical[row] < count ? undefined : row;
  }
  let same = rowsByDigest().get(digest) ?? [];
  if (same.length < count || (same.length > 1 && DATA.hasNumberedIds)) return undefined;
  /** @param {string} id */
  const fileName = (id) => id.split("/").at(-1);
  if (same.length > 1) same = same.filter((own) => fileName(IDS[own]) === fileName(unguard(cell)));
  return same.length === 1 ? same[0] : undefined;
}
