// Ids and classes after a spreadsheet has saved them again, as ghost/fix/names.py finds them.

import { unguard } from "./csv.js";
import { once } from "./data.js";

const NUMBER = /^([+-]?)(?=[.,]?\d)(\d*)[.,]?(\d*)(?:e([+-]?\d{1,3}))?$/;

/**
 * The same for 007 and 7, 1E+03 and 1000, true and TRUE.
 * @param {string} text
 */
function looseKey(text) {
  const folded = text.trim().replace(/\s+/g, " ").toUpperCase().toLowerCase().replaceAll("ς", "σ");
  const name = folded.normalize("NFC").replace(/^'+/, "").replaceAll("\\", "/");
  const [, sign, whole, fraction, exponent = "0"] = NUMBER.exec(name) ?? [];
  if (whole === undefined) return `text ${name}`;
  const digits = (whole + fraction).replace(/^0+/, "");
  const significant = digits.replace(/0+$/, "");
  const power = Number(exponent) - fraction.length + digits.length - significant.length;
  return significant ? `${sign.replace("+", "")}${significant}e${power}` : "0";
}

export class Names {
  /** @param {string[]} names */
  constructor(names) {
    this.known = new Set(names);
    this.byKey = once(() => {
      /** @type {Map<string, string[]>} */
      const groups = new Map();
      for (const name of names) {
        const key = looseKey(name);
        groups.set(key, [...(groups.get(key) ?? []), name]);
      }
      return groups;
    });
  }

  /** @param {string} cell */
  candidates(cell) {
    const exact = [unguard(cell), cell].find((name) => this.known.has(name));
    return exact === undefined ? (this.byKey().get(looseKey(cell)) ?? []) : [exact];
  }

  /**
   * Whether a cell may stand for this name. 7 may stand for 007, even if both are names.
   * @param {string} cell
   * @param {string} name
   */
  allows(cell, name) {
    const named = this.candidates(cell);
    const isPlainNumber = /^-?(0|[1-9]\d*)(\.\d*[1-9])?$/.test(named[0] ?? "");
    return named.includes(name) || (isPlainNumber && looseKey(named[0]) === looseKey(name));
  }
}
