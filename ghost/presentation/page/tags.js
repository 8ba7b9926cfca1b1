// Labels that are several tags, or two classes that are both right. ghost/dataset/tags.py agrees.

import { DATA } from "./data.js";

export const NO_TAGS = "(no tags)";
const ARE_JOINED = DATA.hasTags || DATA.holdsTwoLabels;

/** @type {(label?: string) => string[]} */
export const tagsIn = (label) =>
  !label || label === NO_TAGS ? [] : ARE_JOINED ? label.split("|") : [label];

/** By code points, as Python sorts. @type {(a: string, b: string) => number} */
function inOrder(a, b) {
  const [first, second] = [a, b].map((text) => [...text].map((x) => x.codePointAt(0) ?? 0));
  const at = first.findIndex((point, i) => point !== second[i]);
  return at < 0 ? first.length - second.length : first[at] - (second[at] ?? -1);
}

/** @param {Iterable<string>} tags */
export const joinedTags = (tags) => [...new Set(tags)].sort(inOrder).join("|") || NO_TAGS;

/** A label as people read it. @param {string} label */
export const worded = (label) => tagsIn(label).join(", ") || label;

/** @type {(from: string, to?: string) => {added: string[], removed: string[]}} */
export function tagChanges(from, to = from) {
  const [before, after] = [tagsIn(from), tagsIn(to)];
  return {
    added: after.filter((tag) => !before.includes(tag)),
    removed: before.filter((tag) => !after.includes(tag)),
  };
}

/**
 * Such as "add sea and remove desert", with the caller's own two verbs.
 * @type {(from: string, to: string | undefined, verbs: [string, string], and?: string) => string}
 */
export function changeInWords(from, to, verbs, and = " and ") {
  const { added, removed } = tagChanges(from, to);
  const parts = [added, removed].map((tags, i) => tags.length && `${verbs[i]} ${tags.join(", ")}`);
  return parts.filter(Boolean).join(and);
}
