// Keeping decisions in the browser, for a page that was opened from disk.

import { DATA } from "./data.js";
import { warnUnsaved } from "./dom.js";
import { recall, remember } from "./keeper.js";
import { adopt, isOnAProposal, lineFor } from "./lines.js";

/**
 * It notes the decision that the audit was run with, and yields if that has changed.
 * @typedef {[id: string, action: import("./data.js").Action, label: string, over?: string,
 *   box?: import("./proposals.js").Box, line?: import("./lines.js").Line]} Stored
 */

/** @type {(action: string, label: string, box?: number[]) => string} */
const asText = (action, label, box) => [action, label, ...(box ?? [])].join(" ");
const earlier = new Map(DATA.earlier.map(([id, ...decision]) => [id, asText(...decision)]));

/** @returns {import("./keeper.js").Kept[]} */
function load() {
  /** @type {Stored[]} */
  const rows = recall(DATA.key) ?? [];
  return rows
    .filter(
      ([id, , , over, , line]) => (over ?? undefined) === earlier.get(id) && (!line || adopt(line)),
    )
    .map(([id, action, label, , box]) => [
      id,
      action,
      label,
      undefined,
      undefined,
      box ?? undefined,
    ]);
}

/** @type {import("./keeper.js").Keeper} */
export const inBrowser = {
  follow(take) {
    take(load(), true);
    addEventListener("storage", ({ key }) => key === DATA.key && take(load(), true));
  },
  save(_, all) {
    const fresh = [...all].filter(
      ([id, d]) => asText(d.action, d.label, d.box) !== earlier.get(id),
    );
    const rows = fresh.map(([id, d]) => [
      ...[id, d.action, d.label, earlier.get(id)],
      ...(isOnAProposal(d.action) ? [d.box, lineFor(id, d)] : []),
    ]);
    const warning = "This browser will not keep your decisions. Save them before you leave.";
    warnUnsaved(remember(DATA.key, rows) ? "" : warning);
  },
};
