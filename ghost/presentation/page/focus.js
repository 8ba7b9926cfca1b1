// The panel that shows what the keys would decide.

import { drawActions } from "./actions.js";
import { copiesOf } from "./copies.js";
import { classesInMask, DATA, IDS, isProposal, itemAt, typicalOf } from "./data.js";
import { decidedLabel, decisionAt, EARLIER, isOpen } from "./decisions.js";
import { $, counted, element, number, percent } from "./dom.js";
import { entryAt } from "./lists.js";
import { currentDraft } from "./nudge.js";
import { hasPicture, picture } from "./pictures.js";
import { chosenPositions, isPending, moveTo, place } from "./place.js";
import { imageOf, kindAt, listedIn, rowsIn, sizeOf, subjectOf, wordsFor } from "./proposals.js";
import { classToGive, legend, sceneOf, thumbnail } from "./scene.js";
import { tagChanges, tagsIn, worded } from "./tags.js";
import { team } from "./team.js";
import { chosenNoun, decisionChip, decisionName, reasonFor, verdictTag } from "./words.js";

/** @typedef {import("./data.js").Item} Item */

const SELECTED_SHOWN = 24;

/** @type {(role: string, name: string, className?: string) => HTMLElement} */
const named = (role, name, className = "") =>
  element("p", `name ${className}`, element("small", "", role), worded(name));

/** @param {number} row */
const subject = (row) =>
  (imageOf(row) === row && sceneOf(row, { className: "subject" })) ||
  picture(row, { className: "subject", isLarge: true });

/**
 * The original's size, and the size that is shown if this page has only a smaller copy.
 * @type {(row: number, frame: HTMLElement) => HTMLElement}
 */
function sizeLine(row, frame) {
  const [line, image] = [element("p", "muted size"), frame.querySelector("img")];
  const isCutOut = imageOf(row) !== undefined && !frame.matches(".whole");
  const [width, height] = sizeOf(imageOf(row) ?? row);
  const lacksMask = classesInMask(row).length > 0 && !hasPicture(`mask/${row}`);
  if (!image || isCutOut || lacksMask || frame.matches(".absent")) {
    const what = frame.matches(".absent") ? "picture" : isCutOut ? "whole image" : "mask";
    line.append(`This file has no room for its ${what}. \`ghost review\` shows it.`);
  } else if (DATA.knowsSizes) {
    line.append(`${width} × ${height}`);
    image.onload = () => {
      const side = Math.max(image.naturalWidth, image.naturalHeight);
      if (side >= Math.max(width, height)) return;
      line.textContent = `A ${side} px copy of the ${width} × ${height} original`;
    };
  }
  return line;
}

/** A link to the proposals that are worth a look on a row's image, unless it is the only one. @param {number} row */
function proposalsLink(row) {
  const image = imageOf(row);
  if (image === undefined || place.list.isBlind) return null;
  const listed = listedIn(image);
  const link = element("a", "", `${counted(listed.length, "proposal")} on this image`);
  link.href = `#image=${image}`;
  return listed.some((other) => other !== row) && link.hash !== location.hash.split("?")[0]
    ? element("p", "muted", link)
    : null;
}

/** What a decision on a proposal already does to this box. @param {number} row */
function acceptedChange(row) {
  const image = imageOf(row);
  const accepted = (image === undefined || image === row ? [] : rowsIn(image)).find(
    (other) => subjectOf(other) === row && decisionAt(other)?.action === "accept",
  );
  if (accepted === undefined) return null;
  return element(
    "p",
    "other",
    `Accepted under Proposals: ${wordsFor(itemAt(accepted)).accept.toLowerCase()}.`,
  );
}

/** @type {(item: Item, frame: HTMLElement) => (HTMLElement | false | null)[]} */
function details({ row, id, split }, frame) {
  const name = isProposal(row) ? IDS[imageOf(row) ?? row] : id;
  const [copies, holder] = [copiesOf(row).length, isOpen(row) && team.held.get(row)];
  return [
    sizeLine(row, frame),
    copies > 0 && !place.list.isBlind && element("p", "muted", `One of ${number(copies)} copies`),
    element(
      "p",
      "muted id",
      element("bdi", "", name.startsWith(`${split}/`) ? name : `${name} (${split})`),
    ),
    proposalsLink(row),
    acceptedChange(row),
    Boolean(holder) && element("p", "muted", `${holder} is about to decide it.`),
    decisionChip(row),
  ];
}

/** @param {import("./lists.js").Entry} entry of a proposal */
function aboutAProposal(entry) {
  const { item } = entry;
  const [decision, remark] = [decisionAt(item.row), DATA.remarks[item.row]];
  const decided =
    (decision?.label || decision?.box) && named("Decided", decisionName(decision), "other");
  if (place.list.isBlind) return [element("p", "reason", wordsFor(item).question), decided];
  return [
    element("p", "reason", verdictTag("span", "chip", entry), " ", reasonFor(place.list, entry)),
    remark && !kindAt(item.row)?.isOfAWholeMask && element("p", "muted", remark),
    decided,
    !EARLIER.has(item.id) &&
      element("p", "muted", `Chance that this is a fault: ${percent(item.pWrong ?? 0)}`),
  ];
}

/** @param {import("./lists.js").Entry} entry */
function opinion(entry) {
  const { item, offered, isTentative } = entry;
  const decision = decisionAt(item.row);
  const given = item.label && named(DATA.hasTags ? "Given tags" : "Given label", item.label);
  if (place.list.about === "clashes") {
    const standing = decision?.by ? `Standing, from ${decision.by}` : "Standing";
    const mine = team.clashes.get(item.id);
    return [
      isProposal(item.row) ? element("p", "reason", reasonFor(place.list, entry)) : given,
      mine && named("Yours", decisionName(mine), "other"),
      named(standing, decisionName(decision)),
    ];
  }
  if (isProposal(item.row)) return aboutAProposal(entry);
  const decided =
    decision?.label &&
    named(DATA.hasTags ? "Decided tags" : "Decided label", decision.label, "other");
  if (place.list.isBlind || EARLIER.has(item.id)) return [given, decided];
  const wrong = DATA.hasTags ? "a tag is missing or extra" : "the label is wrong";
  const unlabelled = DATA.isOfMasks ? "the mask has a fault" : "this is right";
  const chance = `Chance that ${item.label ? wrong : unlabelled}: `;
  return [
    element("p", "reason", verdictTag("span", "chip", entry), " ", reasonFor(place.list, entry)),
    given,
    decision
      ? decided
      : offered && named(isTentative ? "Or perhaps" : "Suggested", offered, "other"),
    Boolean(item.answers) && element("p", "muted", `People answered ${item.answers}`),
    item.pWrong !== null &&
      !entry.isDisputed &&
      element("p", "muted", chance + percent(item.pWrong)),
  ];
}

/** @type {(name: string, row: number, className: string) => HTMLElement} */
function examples(name, row, className) {
  const shown = typicalOf(name).filter((example) => example !== row);
  return element(
    "div",
    "examples",
    element("h3", "", "Typical of ", element("b", className, name)),
    ...shown.map((example) => picture(example)),
    !shown.length && element("p", "muted", "This page has no other image of this class."),
  );
}

/**
 * The two to show typical images of: one that the image has, and one that it may be given.
 * @type {(item: Item, other?: string) => (string | undefined)[]}
 */
function comparedClasses({ row, label, rival }, other) {
  if (DATA.isOfMasks) return [];
  if (isProposal(row)) return [kindAt(row)?.name === "wrong_region" ? undefined : classToGive(row)];
  const { added, removed } = tagChanges(label, other);
  return DATA.hasTags
    ? [removed[0] ?? tagsIn(label)[0], added[0]]
    : [label || rival, added[0] ?? other];
}

const nudgingHelp = () =>
  element(
    "p",
    "key",
    "Drag the box or its handles.",
    element("span", "keys", "Arrows move it, Shift+arrows size it. Enter accepts, Esc cancels."),
  );

/** @param {number} position */
function evidence(position) {
  const [entry, { isReadOnly, about }] = [entryAt(place.list, position), place.list];
  const { item, twin, other } = entry;
  const scene = twin === undefined ? sceneOf(item.row, { className: "subject" }) : null;
  const frame = scene ?? subject(item.row);
  const facts = element(
    "div",
    "facts",
    ...(isReadOnly ? [] : opinion(entry)),
    ...details(item, frame),
  );
  const [first, second] = comparedClasses(item, decisionAt(item.row)?.label || other);
  const typical = [
    first && !isReadOnly ? examples(first, item.row, "") : "",
    second === undefined ? "" : examples(second, item.row, "other"),
  ];
  if (scene) {
    const isCutOut = imageOf(item.row) !== item.row && !kindAt(item.row)?.isOfAWholeMask;
    const closeUp = isCutOut && thumbnail(item.row, { className: "close-up", isLarge: true });
    const main = element("div", "main", scene, currentDraft() ? nudgingHelp() : legend(item.row));
    return {
      layout: "in-scene",
      parts: [main, element("div", "side", facts, closeUp, ...typical)],
    };
  }
  if (twin === undefined) return { layout: "", parts: [frame, facts, ...typical] };
  const [twinFrame, what] = [subject(twin), about === "related" ? "A related image" : "Its copy"];
  const title =
    isReadOnly || DATA.isOfMasks
      ? element("p", "", what)
      : named(`${what} is labelled`, decidedLabel(twin));
  const twinFacts = element("div", "facts", title, ...details(itemAt(twin), twinFrame));
  return { layout: "twins", parts: [frame, twinFrame, facts, twinFacts, ...typical] };
}

/** @param {number[]} positions */
function selection(positions) {
  const more = positions.length - SELECTED_SHOWN;
  const title = `${counted(positions.length, chosenNoun())} selected. The keys act on these; Esc unselects.`;
  const pictures = positions.slice(0, SELECTED_SHOWN).map((at) => thumbnail(place.list.rows[at]));
  const rest = more > 0 ? element("p", "muted", `And ${number(more)} more.`) : "";
  return { layout: "selection", parts: [element("h3", "", title), ...pictures, rest] };
}

function listEnd() {
  const { rows, isBlind } = place.list;
  if (!rows.length) return { layout: "end", parts: ["Nothing is in this list."] };
  const pending = Array.from(rows, (_, at) => at).filter(isPending);
  const free = pending.filter((at) => !team.held.has(rows[at]));
  const back = element("button", "primary", `Go to the ${number(free.length)} undecided`);
  back.onclick = () => {
    moveTo(free[0]);
    $("review").focus();
  };
  const next = DATA.served
    ? "Press Rank again, and the findings will have the new bounds."
    : "Save decisions.csv, and audit again with --decisions for the new bounds.";
  const lines = [
    pending.length > free.length && `Other reviewers hold ${number(pending.length - free.length)}.`,
    isBlind && next,
    "The keys decide nothing here. U takes back your last decision, and ← goes back to the list.",
  ];
  const parts = lines.flatMap((line) => (line ? element("p", "", line) : []));
  return {
    layout: "end",
    parts: [element("h3", "", "End of this list"), ...parts, free.length ? back : ""],
  };
}

export function drawFocus() {
  const chosen = chosenPositions();
  const view =
    chosen.length > 1 ? selection(chosen) : chosen.length ? evidence(chosen[0]) : listEnd();
  $("evidence").className = view.layout;
  $("evidence").replaceChildren(...view.parts);
  $("ticked").hidden = place.selected.size !== 1;
  drawActions();
}
