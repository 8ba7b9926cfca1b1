// The lines of a decisions file that are about proposals. Python has made all their cells; a
// decision changes the action, the class and the box.

import { DATA } from "./data.js";

/** @typedef {Record<string, string>} Line its cells, by column */

const [PROPOSED, DECIDED] = [DATA.proposedLines, DATA.decidedLines].map(
  (lines) => new Map(lines.map((line) => [line.id, line])),
);
/** @type {(decision: import("./decisions.js").Decision) => Line} */
const cellsOf = ({ action, label, box }) => ({
  action,
  ...((label || action === "reject") && { label }),
  ...(box && { box: box.join(" ") }),
});

/** Whether an action is one on a proposal. @param {string} action */
export const isOnAProposal = (action) => action === "accept" || action === "reject";

/** @param {string} id */
export const proposedLine = (id) => PROPOSED.get(id);

/**
 * A decision that is as it was keeps its own line, since its region may be an earlier proposal's.
 * @type {(id: string, decision: import("./decisions.js").Decision) => Line}
 */
export function lineFor(id, decision) {
  const [decided, proposed] = [DECIDED.get(id), PROPOSED.get(id)];
  /** @type {Line} */
  const line = { id, ...(proposed ?? decided), ...cellsOf(decision) };
  const isMoved =
    decision.action === "accept" &&
    DATA.kinds.some((kind) => kind.name === line.kind && kind.isMovable);
  const chosen = ["action", "label", ...(isMoved ? ["box"] : [])];
  const isAsItWas = chosen.every((name) => line[name] === decided?.[name]);
  return decided && isAsItWas ? decided : line;
}

/** @param {Line} line */
const withoutId = ({ id: _, ...cells }) => JSON.stringify(Object.entries(cells).sort());
const taken = new Set(DATA.decidedLines.map(withoutId));

/**
 * Keeps the line of a proposal that a later audit no longer makes, so that it can still be saved.
 * False if that audit was run with this very decision, and has it under another id.
 * @param {Line} line
 */
export function adopt(line) {
  if (PROPOSED.has(line.id) || DECIDED.has(line.id)) return true;
  if (taken.has(withoutId(line))) return false;
  DECIDED.set(line.id, line);
  return true;
}
