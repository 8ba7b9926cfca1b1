// Keeping decisions in the browser, for a page that was opened from disk.

import { DATA } from "./data.js";
import { warnUnsaved } from "./dom.js";
import { recall, remember } from "./keeper.js";

/** @typedef {import("./data.js").DecisionRow} DecisionRow */

// Each row notes the decision that the audit was run with, and yields if that has changed.
const earlier = new Map(DATA.earlier.map(([id, ...decision]) => [id, decision.join(" ")]));

/** @returns {DecisionRow[]} */
function load() {
  /** @type {[...DecisionRow, string?][]} */
  const rows = recall(DATA.key) ?? [];
  const standing = rows.filter(([id, , , over]) => (over ?? undefined) === earlier.get(id));
  return standing.map(([id, action, label]) => [id, action, label]);
}

/** @type {import("./keeper.js").Keeper} */
export const inBrowser = {
  follow(take) {
    take(load(), true);
    addEventListener("storage", ({ key }) => key === DATA.key && take(load(), true));
  },
  save(_, all) {
    const fresh = all().filter(([id, ...decision]) => decision.join(" ") !== earlier.get(id));
    const rows = fresh.map((row) => [...row, earlier.get(row[0])]);
    const warning = "This browser will not keep your decisions. Save them before you leave.";
    warnUnsaved(remember(DATA.key, rows) ? "" : warning);
  },
};
