// The panel that shows what the keys would decide, and the buttons under it.

import { copiesOf } from "./copies.js";
import { CLASSES, canBeKept, DATA, IDS, itemAt, labelOf, NOUN, typicalOf } from "./data.js";
import { canUndo, decidedLabel, decisionAt, EARLIER, isOpen } from "./decisions.js";
import { $, control, counted, element, number, percent, picture } from "./dom.js";
import { bothLabels, entryAt } from "./lists.js";
import { chosenPositions, isPending, moveTo, place, proposals, targetPositions } from "./place.js";
import { sceneOf } from "./scene.js";
import { changeInWords, tagChanges, tagsIn, worded } from "./tags.js";
import { team } from "./team.js";
import { decisionChip, decisionName, reasonFor, verdictTag } from "./words.js";

/** @typedef {import("./data.js").Item} Item */

const SELECTED_SHOWN = 24;

/** @type {(role: string, name: string, className?: string) => HTMLElement} */
const named = (role, name, className = "") =>
  element("p", `name ${className}`, element("small", "", role), worded(name));

/** @param {number} row */
const subject = (row) =>
  (place.list.isReadOnly && sceneOf(row, false)) ||
  picture(row, { className: "subject", isLarge: true });

/**
 * The original's size, and the size that is shown if this page has only a smaller copy.
 * @type {(item: Item, frame: HTMLElement) => HTMLElement}
 */
function sizeLine({ width, height }, frame) {
  const [line, image] = [element("p", "muted size"), frame.querySelector("img")];
  if (!image?.src) line.append("This file has no room for its picture. `ghost review` shows it.");
  else if (!place.list.isReadOnly) {
    line.append(`${width} × ${height}`);
    image.onload = () => {
      const side = Math.max(image.naturalWidth, image.naturalHeight);
      if (side >= Math.max(width, height)) return;
      line.textContent = `A ${side} px copy of the ${width} × ${height} original`;
    };
  }
  return line;
}

/** @type {(item: Item, frame: HTMLElement) => (HTMLElement | false | null)[]} */
function details(item, frame) {
  const { row, id, split } = item;
  const name = place.list.isReadOnly ? id.replace(/#\d+$/, "") : id;
  const [copies, holder] = [copiesOf(row).length, isOpen(row) && team.held.get(row)];
  return [
    sizeLine(item, frame),
    copies > 0 && !place.list.isBlind && element("p", "muted", `One of ${number(copies)} copies`),
    element(
      "p",
      "muted id",
      element("bdi", "", id.startsWith(`${split}/`) ? name : `${name} (${split})`),
    ),
    Boolean(holder) && element("p", "muted", `${holder} is about to decide it.`),
    !place.list.isReadOnly && decisionChip(row),
  ];
}

/** @param {import("./lists.js").Entry} entry */
function opinion(entry) {
  const { item, proposal, isTentative } = entry;
  const decision = decisionAt(item.row);
  const given = item.label && named(DATA.hasTags ? "Given tags" : "Given label", item.label);
  if (place.list.about === "clashes") {
    const standing = decision?.by ? `Standing, from ${decision.by}` : "Standing";
    const mine = team.clashes.get(item.id);
    return [
      given,
      mine && named("Yours", decisionName(mine), "other"),
      named(standing, decisionName(decision)),
    ];
  }
  const decided =
    decision?.label &&
    named(DATA.hasTags ? "Decided tags" : "Decided label", decision.label, "other");
  if (place.list.isBlind || EARLIER.has(item.id)) return [given, decided];
  const wrong = DATA.hasTags ? "a tag is missing or extra" : "the label is wrong";
  const chance = `Chance that ${item.label ? wrong : "this is right"}: `;
  return [
    element("p", "reason", verdictTag("span", "chip", entry), " ", reasonFor(place.list, entry)),
    given,
    decision
      ? decided
      : proposal && named(isTentative ? "Or perhaps" : "Suggested", proposal, "other"),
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
function comparedClasses({ label, rival }, other) {
  const { added, removed } = tagChanges(label, other);
  return DATA.hasTags
    ? [removed[0] ?? tagsIn(label)[0], added[0]]
    : [label || rival, added[0] ?? other];
}

/** @param {number} position */
function evidence(position) {
  const [entry, { isReadOnly, about }] = [entryAt(place.list, position), place.list];
  const { item, twin, other } = entry;
  const frame = subject(item.row);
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
  if (twin === undefined) {
    const scene = sceneOf(item.row);
    return { layout: scene ? "boxed" : "", parts: [frame, scene ?? "", facts, ...typical] };
  }
  const [twinFrame, what] = [subject(twin), about === "related" ? "A related image" : "Its copy"];
  const title = isReadOnly
    ? element("p", "", what)
    : named(`${what} is labelled`, decidedLabel(twin));
  const twinFacts = element("div", "facts", title, ...details(itemAt(twin), twinFrame));
  return { layout: "twins", parts: [frame, twinFrame, facts, twinFacts, ...typical] };
}

/** @param {number[]} positions */
function selection(positions) {
  const more = positions.length - SELECTED_SHOWN;
  const title = `${counted(positions.length, NOUN)} selected. The keys act on these; Esc unselects.`;
  const pictures = positions.slice(0, SELECTED_SHOWN).map((at) => picture(place.list.rows[at]));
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

function drawActions() {
  const [chosen, targets, offered] = [chosenPositions(), targetPositions(), proposals()];
  const { rows, about, isBlind, isReadOnly } = place.list;
  const many = chosen.length > 1 && number(targets.length);
  let accept = many ? `Accept ${counted(offered.length, "suggestion")}` : "Accept";
  if (new Set(offered.map(([, label]) => label)).size === 1) {
    accept = `Relabel ${many ? `${number(offered.length)} ` : ""}as ${worded(offered[0][1])}`;
  }
  if (DATA.hasTags && offered.length && !many) {
    const words = changeInWords(labelOf(offered[0][0]), offered[0][1], ["add", "remove"]);
    accept = words.replace(/^./, (letter) => letter.toUpperCase()) || accept;
  }
  const label = chosen.length ? labelOf(rows[chosen[0]]) : "";
  const texts = {
    keep: many ? `Keep ${many} labels` : `${isBlind ? "Yes, it is" : "Keep"} ${label}`,
    accept,
    choose: many ? `Relabel ${many}…` : isBlind ? "No, another class…" : "Other…",
    drop: many ? `Drop ${many}` : isBlind ? "No class" : "Drop",
  };
  if (DATA.hasTags) {
    texts.keep = many
      ? `Keep ${many} as tagged`
      : isBlind
        ? "Yes, just these tags"
        : "Keep the tags";
    texts.choose = isBlind ? "No, edit…" : "Edit tags…";
    texts.drop = many ? `Drop ${many}` : "Drop";
  }
  $("both").hidden = !targets.some((position) => bothLabels(place.list, position));
  for (const [id, text] of Object.entries(texts)) {
    $(`${id}-text`).textContent = text;
    control(id).disabled = !(id === "accept" ? offered : targets).length;
    $(id).hidden = about === "clashes" || Boolean(isReadOnly || (isBlind && id === "accept"));
  }
  control("keep").disabled ||= !many && !canBeKept(rows[chosen[0]]);
  $("choose").hidden ||= !CLASSES.length;
  for (const id of ["mine", "theirs"]) {
    $(id).hidden = about !== "clashes";
    control(id).disabled = !targets.some((at) => team.clashes.has(IDS[rows[at]]));
  }
  for (const id of ["undo", "select-page", "select-all"]) $(id).hidden = Boolean(isReadOnly);
  $("reset").hidden = about === "clashes" || Boolean(isReadOnly);
  control("reset").disabled = chosen.every((position) => isOpen(rows[position]));
  control("undo").disabled = !canUndo();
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
