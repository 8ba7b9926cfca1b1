// The suspected faults of boxes and masks: where each lies, and the words for it.

import { COLUMN, DATA, IDS, isProposal, LIST, once } from "./data.js";

/** @typedef {[x: number, y: number, width: number, height: number]} Box in the image's pixels */
/**
 * @typedef {object} Words
 * @property {string} reason
 * @property {string} question that the spot check asks in its place
 * @property {string} accept
 * @property {string} reject
 */

/** @type {(reason: string, question: string) => () => Words} */
const ofAWholeMask = (reason, question) => () => ({
  reason,
  question,
  accept: "Confirm the fault",
  reject: "There is no fault",
});

/** @type {Record<string, (label: string, suggested?: string) => Words>} */
const WORDS = {
  missing_box: (_, suggested) => ({
    reason: `This looks like ${suggested}, and has no box.`,
    question: "Is there an object here that needs a box?",
    accept: `Add as ${suggested}`,
    reject: "No box is missing",
  }),
  loose_box: (label) => ({
    reason: `This box is labelled ${label}, and does not seem to fit its object.`,
    question: "Does the given box need to be moved?",
    accept: "Move the box",
    reject: "Leave it as it is",
  }),
  background_box: (label) => ({
    reason: `This box is labelled ${label}, but seems to hold no object.`,
    question: "Is this box on no object?",
    accept: "Remove the box",
    reject: "Keep the box",
  }),
  wrong_region: (label, suggested) => ({
    reason: `A region looks like ${suggested}, ${label ? `and not like ${label}` : "but has no class"}.`,
    question: "Is this region painted wrongly?",
    accept: `Repaint as ${suggested}`,
    reject: "Leave it as it is",
  }),
  shifted_mask: ofAWholeMask("The mask seems to lie beside what it shows.", "Is the mask shifted?"),
  other_mask: ofAWholeMask(
    "The mask seems to be another image's.",
    "Is this another image's mask?",
  ),
  mask_size: ofAWholeMask("The mask is not of the image's size.", "Is the mask of another size?"),
  unknown_colours: ofAWholeMask("The mask has colours of no class.", "Has it colours of no class?"),
  no_mask: ofAWholeMask("This image has no mask.", "Does this image lack a mask?"),
};

/** The name, and what a person may change, of a proposal's kind. @param {number} row */
export const kindAt = (row) => (isProposal(row) ? DATA.kinds[COLUMN.kind[row]] : undefined);

/** @param {number} row */
export const kindName = (row) => kindAt(row)?.name.replace("_", " ") ?? "";

/** @param {import("./data.js").Item} item */
export const wordsFor = ({ row, label, suggested }) =>
  WORDS[kindAt(row)?.name ?? ""](label, suggested);

/** The classes that can be given. @param {import("./data.js").Kind} [kind] of a proposal */
export const classesFor = (kind) =>
  kind?.name === "wrong_region" ? DATA.maskClasses : DATA.classes;

/** The row of the box that a proposal is about or, in a set of masks, that of its image. */
export const subjectOf = (/** @type {number} */ row) =>
  isProposal(row) && COLUMN.subject[row] ? COLUMN.subject[row] - 1 : undefined;

/** The row of the whole image that a row lies in. @param {number} row */
export const imageOf = (row) => (COLUMN.image?.[row] ? COLUMN.image[row] - 1 : undefined);

const rowsByImage = once(() => Map.groupBy(IDS.keys(), imageOf));

/** The boxes and the proposals of a whole image. @param {number} image */
export const rowsIn = (image) => (rowsByImage().get(image) ?? []).filter((row) => row !== image);

/** The proposals of a whole image that are worth a look, surest first. @param {number} image */
export const listedIn = (image) => LIST.proposals.filter((row) => imageOf(row) === image);

/** @type {(image: number) => [width: number, height: number]} */
export const sizeOf = (image) => [COLUMN.width[image], COLUMN.height[image]];

/** @type {(row: number) => Box | undefined} */
export function boxOf(row) {
  const box = ["boxX", "boxY", "boxWidth", "boxHeight"].map((name) => COLUMN[name][row]);
  return box[2] || box[3] ? /** @type {Box} */ (box) : undefined;
}
