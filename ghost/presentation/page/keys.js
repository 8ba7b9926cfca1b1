// The keyboard and the mouse. Neither may decide an image that nobody saw.

import { COMMANDS, DECIDING } from "./commands.js";
import { $, dialog, redraw, say } from "./dom.js";
import { tilesInARow } from "./gallery.js";
import { currentDraft, nudgeByKey } from "./nudge.js";
import { currentRow, hasBeenSeen, moveTo, place, toggleSelected } from "./place.js";

/** @type {Record<string, string>} */
const KEYS = {
  k: "keep",
  a: "accept",
  b: "both",
  c: "choose",
  d: "drop",
  u: "undo",
  r: "reset",
  z: "enlarge",
  n: "nudge",
  v: "overlay",
  m: "mine",
  t: "theirs",
};
/** @type {Record<string, string>} */
const CONTROL_KEYS = { z: "undo", a: "select-all" };
/** @type {Record<string, number[]>} */
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
const REPEATABLE = ["previous", "next"];

/** @type {(command: string, isForced: boolean) => void} */
function run(command, isForced) {
  const decides = Object.hasOwn(DECIDING, command);
  if ($(command).hidden || (decides && !hasBeenSeen())) return;
  if (decides && dialog("zoom").open && place.selected.size) {
    return say("Nothing was decided: the zoom does not show the selection. Close it first.");
  }
  COMMANDS[command]({ isForced });
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  const [key, isControl] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
  if ($("review").hidden || dialog("chooser").open || event.defaultPrevented || event.altKey)
    return;
  // Letters are typed into a field, and choose an option of a list.
  if (target.matches("select, input:not([type=checkbox])")) {
    if (key === "enter" || key === "escape") {
      event.preventDefault();
      $("review").focus();
    }
    return;
  }
  const [isNudging, arrow] = [Boolean(currentDraft()), ARROWS[key]];
  const whileNudging = {
    enter: target.matches("a, button:not(#close-zoom)") ? "" : "accept",
    escape: "nudge",
  };
  const command = (isControl ? CONTROL_KEYS : { ...KEYS, ...(isNudging && whileNudging) })[key];
  if (command) {
    if (!event.repeat) run(command, event.shiftKey);
  } else if (isControl) {
    return;
  } else if (arrow && isNudging) {
    nudgeByKey(arrow, event.shiftKey);
  } else if (arrow) {
    const step = arrow[0] + arrow[1] * tilesInARow();
    moveTo(place.cursor + (place.isAtEnd && step === -1 ? 0 : step), { extend: event.shiftKey });
  } else if (key === "/") {
    $("find").focus();
  } else if (key === "x" && currentRow() !== undefined) {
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
  for (const id of Object.keys(COMMANDS)) $(id).onclick = ({ shiftKey }) => run(id, shiftKey);
  addEventListener("keydown", onKey);
  addEventListener("keydown", ignoreRepeats, true);
  addEventListener("click", ignoreRepeats, true);
}
