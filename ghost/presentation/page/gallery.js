// The tiles of the list under review, its pager and its progress.

import { chanceOf, DATA, LIST } from "./data.js";
import { decisionAt, isOpen } from "./decisions.js";
import { $, control, counted, element, number, percent, picture } from "./dom.js";
import { entryAt } from "./lists.js";
import { isListed, moveTo, nextOpen, PAGE, pageStart, place, toggleSelected } from "./place.js";
import { decisionChip, flawNames, verdictName } from "./words.js";

const RECENT = 30;
const STOP_AT_SHARE = 0.1;

export const tilesInARow = () =>
  getComputedStyle($("gallery")).gridTemplateColumns.split(" ").length;

/** @param {number} position */
function tile(position) {
  const { list, selected } = place;
  const { item, proposal, chance } = entryAt(list, position);
  const box = element("input");
  Object.assign(box, { type: "checkbox", checked: selected.has(position), tabIndex: -1 });
  box.ariaLabel = `Select ${item.id}`;
  const decision = decisionAt(item.row);
  const next = decision ? decision.label : proposal;
  const odds = item.pWrong !== null && item.pWrong >= 0.01 ? `, ${percent(item.pWrong)}` : "";
  const isFirst = list.groups && list.groups[position] !== list.groups[position - 1];
  const node = element(
    "div",
    "tile",
    picture(item.row),
    box,
    element("p", "", item.label),
    next && element("p", "other", `${chance !== undefined && !decision ? "or" : "→"} ${next}`),
    list.groups && element("p", "muted", item.split, isFirst && !list.isPaired && ", best to keep"),
    !decision &&
      item.verdict !== "ok" &&
      element("p", `score ${item.verdict}`, verdictName(item) + odds),
    element("p", "muted", flawNames(item)),
    decisionChip(item.row),
  );
  node.classList.toggle("odd-group", !list.isPaired && (list.groups?.[position] ?? 0) % 2 === 1);
  node.classList.toggle("context", !isListed(position));
  node.classList.toggle("current", position === place.cursor);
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
  const isWorthReading = (at) => (chanceOf("pWrong", rows[at]) ?? 0) >= DATA.stopBelow;
  if (!isWorstFirst || !position || isWorthReading(position) || !isWorthReading(position - 1)) {
    return [];
  }
  const words = `You can stop here: below, fewer than one label in ${1 / DATA.stopBelow} is wrong.`;
  return [element("p", "stop", words)];
}

/** Only the whole list, read from its top, says anything of what lies further down. */
function recentYield() {
  if (place.list.rows !== LIST.suspects) return "";
  const end = nextOpen(0) ?? LIST.suspects.length;
  const recent = [...LIST.suspects.slice(Math.max(0, end - RECENT), end)];
  if (!recent.length) return "";
  const wrong = recent.filter((row) => decisionAt(row)?.action !== "keep").length;
  const share = wrong / recent.length;
  const advice = recent.length === RECENT && share <= STOP_AT_SHARE ? " A fair place to stop." : "";
  const last = counted(recent.length, "suspect");
  return `Really wrong: ${wrong} of your last ${last} (${Math.round(100 * share)}%).${advice}`;
}

/** Of distinct images, since one can be in several pairs. */
function tally() {
  const { rows, isPaired, isContext } = place.list;
  const listed = isContext ? Array.from(rows).filter((_, at) => isListed(at)) : rows;
  let [images, done] = [0, 0];
  for (const row of isPaired ? new Set(listed) : listed) {
    images++;
    if (!isOpen(row)) done++;
  }
  return { images, done };
}

export function drawGallery() {
  const [gallery, start, { list, selected }] = [$("gallery"), pageStart(), place];
  const end = Math.min(start + PAGE, list.rows.length);
  const positions = Array.from({ length: end - start }, (_, i) => start + i);
  gallery.classList.toggle("selecting", selected.size > 0);
  gallery.classList.toggle("paired", Boolean(list.isPaired));
  gallery.replaceChildren(...positions.flatMap((at) => [...stopLineBefore(at), tile(at)]));
  if (gallery.scrollHeight > gallery.clientHeight) {
    gallery.querySelector(".current")?.scrollIntoView({ block: "nearest" });
  }
  const [unit, size] = list.isPaired ? ["pairs ", 2] : ["", 1];
  const span = `${number(start / size + 1)}–${number(end / size)}`;
  $("page").textContent = `${unit}${span} of ${number(list.rows.length / size)}`;
  control("previous").disabled = !start;
  control("next").disabled = end >= list.rows.length;

  const { images, done } = tally();
  $("select-all").textContent = selected.size ? "Unselect" : `Select all ${number(images)}`;
  Object.assign($("bar"), { max: images || 1, value: done });
  $("progress").textContent = `${number(done)} of ${number(images)} decided.`;
  $("recent").textContent = recentYield();
}
