// The panel that shows one image with its evidence, and the buttons under it.

import { copiesOf } from "./copies.js";
import { CLASSES, DATA, itemAt, labelOf, typicalOf } from "./data.js";
import { canUndo, decisionAt, EARLIER, isOpen } from "./decisions.js";
import { $, control, counted, element, number, percent, picture } from "./dom.js";
import { entryAt } from "./lists.js";
import { chosenPositions, place, proposals, targetPositions } from "./place.js";
import { sceneOf } from "./scene.js";
import { decisionChip, flawNames, verdictName } from "./words.js";

/** @typedef {import("./data.js").Item} Item */

/** @type {(role: string, name: string, className?: string) => HTMLElement} */
const named = (role, name, className = "") =>
  element("p", `name ${className}`, element("small", "", role), name);

/** @param {Item} item */
function details(item) {
  const copies = copiesOf(item.row).length;
  const looks = [
    `${item.width} × ${item.height}`,
    flawNames(item),
    copies && `one of ${number(copies)} copies`,
  ];
  const where = item.id.startsWith(`${item.split}/`) ? item.id : `${item.id} (${item.split})`;
  const isAbsent = !DATA.served && !DATA.pictures[item.row];
  return [
    element("p", "muted", looks.filter(Boolean).join(" · ")),
    element("p", "muted id", element("bdi", "", where)),
    isAbsent &&
      element("p", "muted", "This file has no room for its picture. `ghost review` shows it."),
    decisionChip(item.row),
  ];
}

/** @param {Item} item */
function ghostSentence({ votes, hits, ghost }) {
  const networks = `${votes} of ${counted(DATA.seeds, "network")}`;
  const line = element("p", "muted", `${networks} took ${ghost} for its second class.`);
  line.append(hits ? ` For ${hits}, that was a hit: it fitted as well as a label does.` : "");
  return line;
}

/** @param {import("./lists.js").Entry} entry */
function facts({ item, proposal, chance, twin }) {
  const [decision, suggests] = [decisionAt(item.row), item.suggested !== item.label];
  const verdict = element(
    "p",
    "",
    element("span", `chip ${item.verdict}`, verdictName(item)),
    item.pWrong !== null &&
      ` ${percent(item.pWrong)} chance ${item.label ? "of a wrong label" : "of the suggestion"}`,
  );
  const offers = [
    suggests && item.suggested && named("Suggested", item.suggested, "other"),
    proposal &&
      chance &&
      named(`Also fits, with a chance of ${percent(chance)}`, proposal, "other"),
    twin === undefined && !proposal && element("p", "", "No other class is likely."),
  ];
  return element(
    "div",
    "facts",
    !EARLIER.has(item.id) && verdict,
    item.reason &&
      element(
        "p",
        "",
        `Perhaps because it is ${item.reason === "no_area" ? "without area" : item.reason}.`,
      ),
    item.label && named("Given label", item.label),
    ...(decision ? [decision.label && named("Your label", decision.label, "other")] : offers),
    CLASSES.length > 2 && DATA.seeds > 0 && item.ghost && twin === undefined && ghostSentence(item),
    ...details(item),
  );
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

function drawEvidence() {
  const entry = entryAt(place.list, place.cursor);
  const { item, twin, other } = entry;
  /** @param {number} row */
  const subject = (row) => picture(row, { className: "subject", isLarge: true });
  /** @param {number} row */
  const twinFacts = (row) =>
    element("div", "facts", named("Its copy is labelled", labelOf(row)), ...details(itemAt(row)));
  const first = item.label || item.rival;
  const second = decisionAt(item.row)?.label || other;
  const scene = twin === undefined ? sceneOf(item.row) : null;
  $("evidence").classList.toggle("boxed", Boolean(scene));
  $("evidence").classList.toggle("twins", twin !== undefined);
  $("evidence").replaceChildren(
    subject(item.row),
    scene ?? "",
    ...(twin === undefined ? [facts(entry)] : [subject(twin), facts(entry), twinFacts(twin)]),
    first ? examples(first, item.row, "") : "",
    second === undefined ? "" : examples(second, item.row, "other"),
  );
}

function drawActions() {
  const [chosen, targets, offered] = [chosenPositions(), targetPositions(), proposals()];
  const many = chosen.length > 1 && number(targets.length);
  let accept = many ? `Accept ${counted(offered.length, "suggestion")}` : "Accept";
  if (new Set(offered.map(([, label]) => label)).size === 1) {
    accept = `Relabel ${many ? `${number(offered.length)} ` : ""}as ${offered[0][1]}`;
  }
  const texts = {
    keep: many ? `Keep ${many} labels` : `Keep ${labelOf(place.list.rows[chosen[0]]) ?? ""}`,
    accept,
    choose: many ? `Relabel ${many}…` : "Other…",
    drop: many ? `Drop ${many}` : "Drop",
  };
  for (const [id, text] of Object.entries(texts)) {
    $(`${id}-text`).textContent = text;
    control(id).disabled = !(id === "accept" ? offered : targets).length;
  }
  if (!many && chosen.length) control("keep").disabled = !labelOf(place.list.rows[chosen[0]]);
  control("reset").disabled = chosen.every((position) => isOpen(place.list.rows[position]));
  control("undo").disabled = !canUndo();
}

export function drawFocus() {
  if (place.list.rows.length) drawEvidence();
  else $("evidence").replaceChildren("No images in this list.");
  drawActions();
}
