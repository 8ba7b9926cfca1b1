// How an image's state is put into words, alike on its tile and in the panel.

import { decisionAt } from "./decisions.js";
import { element } from "./dom.js";

/** @typedef {import("./data.js").Item} Item */

/** @param {Item} item */
export function verdictName({ verdict, label }) {
  if (!label) return "no label";
  return verdict === "ok" ? "not flagged" : verdict.replace("_", " ");
}

/** @param {Item} item */
export const flawNames = ({ flaws }) => flaws.join(", ").replaceAll("_", " ");

/** @param {number} row */
export function decisionChip(row) {
  const decision = decisionAt(row);
  if (!decision) return null;
  const text = { keep: "kept", drop: "dropped", relabel: "relabelled" }[decision.action];
  return element("p", `chip ${decision.action}`, text);
}
