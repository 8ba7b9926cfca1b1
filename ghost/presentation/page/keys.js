// The keyboard and the mouse. Neither may decide an image that nobody saw.

import { COMMANDS } from "./commands.js";
import { $, dialog, redraw } from "./dom.js";
import { tilesInARow } from "./gallery.js";
import { moveTo, place, toggleSelected } from "./place.js";

/** @type {Record<string, string>} */
const KEYS = {
  k: "keep",
  a: "accept",
  c: "choose",
  d: "drop",
  u: "undo",
  r: "reset",
  z: "enlarge",
};
/** @type {Record<string, string>} */
const CONTROL_KEYS = { z: "undo", a: "select-all" };
const REPEATABLE = ["previous", "next"];

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  const [key, isControl] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
  if ($("review").hidden || dialog("chooser").open || event.defaultPrevented || event.altKey)
    return;
  if (target.id === "find") return (key === "enter" || key === "escape") && $("review").focus();
  const command = (isControl ? CONTROL_KEYS : KEYS)[key];
  // A list that was reached by Tab keeps its own up and down.
  const row = target.matches("select") ? 0 : tilesInARow();
  const step = { arrowleft: -1, arrowright: 1, arrowup: -row, arrowdown: row }[key];
  if (command) {
    if (!event.repeat) COMMANDS[command]({ isForced: event.shiftKey });
  } else if (isControl) {
    return;
  } else if (step) {
    moveTo(place.cursor + step, { extend: event.shiftKey });
  } else if (key === "/") {
    $("find").focus();
  } else if (key === "x" && place.list.rows.length) {
    toggleSelected(place.cursor);
    redraw();
  } else if (key === "escape" && !dialog("zoom").open) {
    place.selected.clear();
    redraw();
  } else {
    return;
  }
  event.preventDefault();
}

/** @param {KeyboardEvent | MouseEvent} event */
function ignoreRepeats(event) {
  const button = /** @type {HTMLElement} */ (event.target).closest("button, #search");
  const isRepeat = "key" in event ? event.repeat && event.key === "Enter" : event.detail > 1;
  if (!isRepeat || !button || REPEATABLE.includes(button.id)) return;
  event.preventDefault();
  event.stopPropagation();
}

export function listen() {
  for (const [id, command] of Object.entries(COMMANDS)) {
    $(id).onclick = ({ shiftKey }) => command({ isForced: shiftKey });
  }
  addEventListener("keydown", onKey);
  addEventListener("keydown", ignoreRepeats, true);
  addEventListener("click", ignoreRepeats, true);
}
