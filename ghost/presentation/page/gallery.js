// The tiles of the list under review, its pager and its progress.

import { chanceOf, DATA, isProposal, LIST } from "./data.js";
import { decisionAt, isOpen, settledBy } from "./decisions.js";
import { $, control, counted, element, number } from "./dom.js";
import { entryAt } from "./lists.js";
import { isListed, isPending, moveTo, PAGE, pageStart, place, toggleSelected } from "./place.js";
import { kindAt } from "./proposals.js";
import { classToGive, thumbnail } from "./scene.js";
import { changeInWords, worded } from "./tags.js";
import { decisionChip, flawNames, verdictTag } from "./words.js";

const RECENT = 30;
const STOP_AT_SHARE = 0.1;

export const tilesInARow = () =>
  getComputedStyle($("gallery")).gridTemplateColumns.split(" ").length;

/** @param {number} position */
function tile(position) {
  const { list, selected } = place;
  const entry = entryAt(list, position);
  const { item, offered, isTentative, isDisputed } = entry;
  const box = element("input");
  Object.assign(box, { type: "checkbox", checked: selected.has(position), tabIndex: -1 });
  box.ariaLabel = `Select ${item.id}`;
  const decision = decisionAt(item.row);
  const given =
    kindAt(item.row)?.hasClass && decision?.action !== "reject" ? classToGive(item.row) : "";
  const next = (given !== item.label && given) || (decision ? decision.label : offered);
  const isOffer = isTentative && !decision;
  const change = DATA.hasTags
    ? `${changeInWords(item.label, next, ["+", "−"], " ")}${isOffer ? "?" : ""}`
    : `${isOffer ? "or" : item.label || !isProposal(item.row) ? "→" : "+"} ${worded(next ?? "")}`;
  const isFirst = list.groups && list.groups[position] !== list.groups[position - 1];
  const isBest = isFirst && list.about === "copies" && !isDisputed && !list.isReadOnly;
  const opinion = [
    !decision &&
      (isDisputed || isProposal(item.row) || item.verdict !== "ok") &&
      verdictTag("p", "score", entry),
    element("p", "muted", flawNames(item)),
  ];
  const split = list.groups && element("p", "muted", item.split, isBest && ", best to keep");
  const node = list.isReadOnly
    ? element("div", "tile", thumbnail(item.row), split)
    : element(
        "div",
        "tile",
        thumbnail(item.row),
        box,
        element("p", "", worded(item.label)),
        next && element("p", "other", change),
        split,
        ...(list.isBlind ? [] : opinion),
        decisionChip(item.row),
      );
  node.classList.toggle("odd-group", (list.groups?.[position] ?? 0) % 2 === 1);
  node.classList.toggle("context", !isListed(position));
  node.classList.toggle("current", position === place.cursor && !place.isAtEnd);
  node.classList.toggle("selected", box.checked);
  node.onclick = (event) => {
    const isPicking = event.target === box || event.ctrlKey || event.metaKey;
    const isBrowsing = !isPicking && !event.shiftKey && !selected.size;
    // Once a selection is begun, a plain click adds to it rather than throwing it away.
    if (!isBrowsing && !event.shiftKey) toggleSelected(position);
    moveTo(position, { extend: event.shiftKey });
    if (isBrowsing) $("focus").scrollIntoView({ block: "nearest" });
  };
  return node;
}

/** @param {number} position */
function stopLineBefore(position) {
  const { rows, isWorstFirst } = place.list;
  /** @param {number} at */
  const isWorthReading = (at) =>
    (chanceOf("pWrong", rows[at]) ?? 0) >= DATA.stopBelow ||
    (rows !== LIST.all && entryAt(place.list, at).isDisputed);
  if (!isWorstFirst || !position || isWorthReading(position) || !isWorthReading(position - 1)) {
    return [];
  }
  const words = `From here on, each ${DATA.isOfMasks ? "mask" : "label"} has under one chance in ${1 / DATA.stopBelow} of being wrong.`;
  return [element("p", "stop", words)];
}

/** Only the whole list, read from its top, says anything of what lies further down. */
function recentYield() {
  const rows = [LIST.suspects, LIST.proposals].find((whole) => whole === place.list.rows);
  if (!rows) return "";
  const firstOpen = rows.findIndex(isOpen);
  const end = firstOpen < 0 ? rows.length : firstOpen;
  const recent = [...rows.slice(Math.max(0, end - RECENT), end)];
  if (!recent.length) return "";
  const wrong = recent.filter(
    (row) => !["keep", "reject"].includes(decisionAt(settledBy(row) ?? row)?.action ?? ""),
  ).length;
  const share = wrong / recent.length;
  const advice = recent.length === RECENT && share <= STOP_AT_SHARE ? " A fair place to stop." : "";
  const last = counted(recent.length, rows === LIST.suspects ? "suspect" : "proposal");
  return `${rows === LIST.suspects ? "Really wrong" : "Real faults"}: ${wrong} of the last ${last} (${Math.round(100 * share)}%).${advice}`;
}

function tally() {
  let [images, done] = [0, 0];
  for (let position = 0; position < place.list.rows.length; position++) {
    if (!isListed(position)) continue;
    images++;
    if (!isPending(position)) done++;
  }
  return { images, done };
}

export function drawGallery() {
  const [gallery, start, { list, selected }] = [$("gallery"), pageStart(), place];
  const end = Math.min(start + PAGE, list.rows.length);
  const positions = Array.from({ length: end - start }, (_, i) => start + i);
  gallery.classList.toggle("selecting", selected.size > 0);
  gallery.replaceChildren(...positions.flatMap((at) => [...stopLineBefore(at), tile(at)]));
  if (gallery.scrollHeight > gallery.clientHeight) {
    gallery.querySelector(".current")?.scrollIntoView({ block: "nearest" });
  }
  $("page").textContent = `${number(start + 1)}–${number(end)} of ${number(list.rows.length)}`;
  control("previous").disabled = !start;
  control("next").disabled = end >= list.rows.length;

  const { images, done } = tally();
  $("select-all").textContent = selected.size ? "Unselect" : `Select all ${number(images)}`;
  Object.assign($("bar"), { max: images || 1, value: done });
  $("progress").textContent = `${number(done)} of ${number(images)} decided.`;
  $("bar").parentElement?.toggleAttribute("hidden", Boolean(list.isReadOnly));
  $("recent").textContent = recentYield();
}
