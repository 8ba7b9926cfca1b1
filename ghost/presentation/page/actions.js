// The buttons under the panel: which are on offer, and what each would do.

import { canChoose } from "./commands.js";
import {
  CLASSES,
  canBeKept,
  classesInMask,
  DATA,
  IDS,
  isProposal,
  itemAt,
  labelOf,
  NOUN,
} from "./data.js";
import { canUndo, isOpen } from "./decisions.js";
import { $, control, counted, number } from "./dom.js";
import { bothLabels } from "./lists.js";
import { canNudge, currentDraft } from "./nudge.js";
import {
  chosenPositions,
  offeredLabels,
  offeredProposals,
  place,
  targetPositions,
} from "./place.js";
import { imageOf, wordsFor } from "./proposals.js";
import { classToGive, isOverlaid } from "./scene.js";
import { changeInWords, worded } from "./tags.js";
import { team } from "./team.js";

/** @typedef {Record<"keep" | "accept" | "choose" | "drop", string>} Texts */

/** `many` is the number of targets, if several are chosen. @type {(row: number, many: string, offered: [number, string][]) => Texts} */
function forLabels(row, many, offered) {
  const { isBlind } = place.list;
  let accept = many ? `Accept ${counted(offered.length, "suggestion")}` : "Accept";
  if (new Set(offered.map(([, label]) => label)).size === 1) {
    accept = `Relabel ${many ? `${number(offered.length)} ` : ""}as ${worded(offered[0][1])}`;
  }
  return {
    keep: many ? `Keep ${many} labels` : `${isBlind ? "Yes, it is" : "Keep"} ${labelOf(row)}`,
    accept,
    choose: many ? `Relabel ${many}…` : isBlind ? "No, another class…" : "Other…",
    drop: many ? `Drop ${many}` : isBlind ? "No class" : "Drop",
  };
}

/** @type {typeof forLabels} */
function forTags(row, many, offered) {
  const { isBlind } = place.list;
  const change =
    offered.length && !many ? changeInWords(labelOf(row), offered[0][1], ["add", "remove"]) : "";
  return {
    keep: many ? `Keep ${many} as tagged` : isBlind ? "Yes, just these tags" : "Keep the tags",
    accept:
      change.replace(/^./, (letter) => letter.toUpperCase()) ||
      forLabels(row, many, offered).accept,
    choose: isBlind ? "No, edit…" : "Edit tags…",
    drop: many ? `Drop ${many}` : "Drop",
  };
}

/** @type {typeof forLabels} */
const forMasks = (_, many) => ({
  keep: many ? `Keep ${many} masks` : "The whole mask is right",
  accept: "",
  choose: "",
  drop: many ? `Drop ${many}` : "Drop the image",
});

/** @type {typeof forLabels} */
function forProposals(row, many) {
  const { accept, reject } = wordsFor({ ...itemAt(row), suggested: classToGive(row) });
  return {
    keep: many ? `Reject ${many}` : reject,
    accept: many ? `Accept ${counted(offeredProposals().length, "proposal")}` : accept,
    choose: "Other class…",
    drop: NOUN === "image" ? `Drop the image${many && "s"}` : "",
  };
}

/** @type {(rows: number[], targets: number[]) => void} */
function drawDeciding(rows, targets) {
  const [[row], { about, isBlind, isReadOnly }] = [rows, place.list];
  const many = rows.length > 1 ? number(targets.length) : "";
  const isOnProposals = isProposal(row ?? place.list.rows[0]);
  const offered = offeredLabels();
  const forRows = DATA.isOfMasks ? forMasks : DATA.hasTags ? forTags : forLabels;
  const texts = (isOnProposals ? forProposals : forRows)(row ?? place.list.rows[0], many, offered);
  if (isBlind && !isOnProposals) texts.accept = "";
  if (!CLASSES.length || (rows.length && !rows.some(canChoose))) texts.choose = "";
  for (const [id, text] of Object.entries(texts)) {
    $(`${id}-text`).textContent = text;
    control(id).disabled = !targets.length;
    $(id).hidden = about === "clashes" || Boolean(isReadOnly) || !text;
  }
  control("accept").disabled = !offered.length && !offeredProposals().length;
  control("keep").disabled ||= !many && !isOnProposals && !canBeKept(row);
  $("actions").classList.toggle("on-proposals", isOnProposals);
}

/** @param {number | undefined} row if it alone is shown */
function drawViewing(row) {
  const image = row === undefined ? undefined : imageOf(row);
  $("nudge").hidden = !canNudge(row) || !document.querySelector("#evidence .proposed");
  $("nudge-text").textContent = currentDraft() ? "Cancel" : "Nudge";
  const hasMask = image !== undefined && classesInMask(image).length > 0;
  $("overlay").hidden =
    !document.querySelector("#evidence .scene") || (NOUN === "image" && !hasMask);
  $("overlay-text").textContent = `${isOverlaid() ? "Hide" : "Show"} ${hasMask ? "mask" : "boxes"}`;
}

export function drawActions() {
  const [targets, { rows, about, isReadOnly }] = [targetPositions(), place.list];
  const chosen = chosenPositions().map((position) => rows[position]);
  drawDeciding(chosen, targets);
  drawViewing(chosen.length === 1 ? chosen[0] : undefined);
  $("both").hidden = !targets.some((position) => bothLabels(place.list, position));
  for (const id of ["mine", "theirs"]) {
    $(id).hidden = about !== "clashes";
    control(id).disabled = !targets.some((at) => team.clashes.has(IDS[rows[at]]));
  }
  for (const id of ["undo", "select-page", "select-all"]) $(id).hidden = Boolean(isReadOnly);
  $("reset").hidden = about === "clashes" || Boolean(isReadOnly);
  control("reset").disabled = chosen.every(isOpen);
  control("undo").disabled = !canUndo();
}
