// How an image's state is put into words, alike on its tile and in the panel.

import { DATA, isProposal, itemAt, NOUN } from "./data.js";
import { decisionAt, settledBy } from "./decisions.js";
import { counted, element } from "./dom.js";
import { isAnothers } from "./keeper.js";
import { chosenPositions, place } from "./place.js";
import { kindAt, kindName, listedIn, wordsFor } from "./proposals.js";
import { changeInWords, worded } from "./tags.js";

/** @typedef {import("./data.js").Item} Item */

const DONE = {
  keep: "kept",
  drop: "dropped",
  relabel: "relabelled",
  accept: "accepted",
  reject: "rejected",
};

/** What the keys would act on, in the singular. */
export const chosenNoun = () =>
  chosenPositions().every((at) => isProposal(place.list.rows[at])) ? "proposal" : NOUN;

/** @type {(tag: "p" | "span", className: string, entry: import("./lists.js").Entry) => HTMLElement} */
export function verdictTag(tag, className, { item: { row, verdict, label }, isDisputed }) {
  if (isProposal(row)) return element(tag, `${className} wrong`, kindName(row));
  if (isDisputed) return element(tag, `${className} conflict`, "copies differ");
  const name = verdict === "ok" ? "not flagged" : verdict.replace("_", " ");
  return element(tag, `${className} ${verdict}`, label || DATA.isOfMasks ? name : "no label");
}

/** @param {Item} item */
export const flawNames = ({ flaws }) => flaws.join(", ").replaceAll("_", " ");

/** @param {import("./decisions.js").Decision} [decision] */
export const decisionName = (decision) =>
  decision
    ? DONE[decision.action] +
      (decision.label && ` as ${worded(decision.label)}`) +
      (decision.box ? `, nudged to ${decision.box.map(Math.round).join(" ")}` : "")
    : "undecided";

/** @param {number} row */
export function decisionChip(row) {
  const subject = settledBy(row);
  const decision = decisionAt(subject ?? row);
  if (!decision) return null;
  const by = isAnothers(decision.stamp) ? ` by ${decision.by}` : "";
  return element(
    "p",
    `chip ${decision.action}`,
    `${subject === undefined ? "" : `${NOUN} `}${DONE[decision.action]}${by}`,
  );
}

/** @type {(item: Item, other?: string) => string} */
function reasonForTags({ label, verdict, pWrong }, other) {
  const change = changeInWords(label, other, ["seems to show", "does not seem to show"]);
  if (verdict === "not_judged") return "The audit could not judge its tags.";
  if (verdict === "wrong") return `It ${change}.`;
  return change && (pWrong ?? 0) >= DATA.stopBelow
    ? `It ${change}, but the models may be at fault rather than the tags.`
    : "Little speaks against its tags.";
}

/** @param {Item} item */
const reasonOfProposal = (item) =>
  (kindAt(item.row)?.isOfAWholeMask && DATA.remarks[item.row]) || wordsFor(item).reason;

/**
 * The one reason why this image is in this list.
 * @param {import("./lists.js").List} list
 * @param {import("./lists.js").Entry} entry
 */
export function reasonFor({ about }, { item, other, isDisputed }) {
  const { label, verdict, pWrong, reason, votes, hits } = item;
  if (isProposal(item.row)) return reasonOfProposal(item);
  if (isDisputed) return `The same picture is also labelled ${worded(other ?? "")}.`;
  if (about === "flaws") return `Beside the rest of this set, it stands out: ${flawNames(item)}.`;
  if (about === "copies" && ["ok", "not_judged"].includes(verdict))
    return "The set has this picture more than once.";
  if (about === "related") return "Another picture seems to show the same thing.";
  if (about === "ghost") {
    const networks = `${votes} of ${counted(DATA.seeds, "network")}`;
    return `${networks} took ${item.ghost} for its second class, and for ${hits} it was a hit.`;
  }
  if (DATA.isOfMasks) {
    if (verdict === "not_judged") return "The audit could not judge its mask.";
    const [surest] = listedIn(item.row);
    return surest === undefined
      ? "Little speaks against its mask."
      : reasonOfProposal(itemAt(surest));
  }
  if (!label) return other ? `It has no label, and looks most like ${other}.` : "It has no label.";
  if (DATA.hasTags) return reasonForTags(item, other);
  const flaw = reason === "no_area" ? "without area" : reason?.replaceAll("_", " ");
  const because = flaw ? `, perhaps because it is ${flaw}.` : ".";
  /** @type {Record<string, string>} */
  const reasons = {
    wrong: `It looks like ${other}, and not like ${label}${because}`,
    doubtful: `It looks like ${other}, but the models may be at fault rather than the label.`,
    ambiguous: `It could also pass for ${other}${because}`,
    no_class: `It looks like none of the classes${because}`,
    not_judged: "The audit could not judge its label.",
  };
  const mayBeOther = about === "rival" || (pWrong ?? 0) >= DATA.stopBelow;
  return reasons[verdict] ?? (mayBeOther ? reasons.ambiguous : "Little speaks against its label.");
}
