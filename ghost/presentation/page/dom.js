// Elements are built from nodes and strings, never from markup, so users' names stay text.

/** @param {string} id */
export const $ = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id of a button, a field or a list to choose from */
export const control = (id) => /** @type {HTMLInputElement} */ ($(id));
/** @param {string} id */
export const dialog = (id) => /** @type {HTMLDialogElement} */ ($(id));

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");
/** @type {(value: number, noun: string) => string} */
export function counted(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : /(x|sh)$/.test(noun) ? "es" : "s"}`;
}

/** @param {number} chance */
export function percent(chance) {
  if (chance > 0.99) return ">99%";
  return chance < 0.01 ? "<1%" : `${Math.round(100 * chance)}%`;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string | false | 0 | null | undefined)[]} children
 */
export function element(tag, className = "", ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children) if (child) node.append(child);
  return node;
}

/**
 * A modal dialog covers all else, so the warnings go in with it.
 * @param {string} id
 */
export function openDialog(id) {
  dialog(id).showModal();
  dialog(id).append($("alerts"));
  dialog(id).onclose = () =>
    (document.querySelector("dialog[open]") ?? document.body).append($("alerts"));
}

let isUnsaved = false;

/**
 * The warning stays until it is called with no text.
 * @param {string} text
 */
export function warnUnsaved(text, isAtRisk = Boolean(text)) {
  if ($("unsaved").textContent !== text) $("unsaved").textContent = text;
  $("unsaved").hidden = !text;
  isUnsaved = isAtRisk;
}

addEventListener("beforeunload", (event) => {
  if (isUnsaved) event.preventDefault();
});

let messageTimer = 0;

/**
 * A problem stays until it is dismissed.
 * @param {string} text
 */
export function say(text, { problem = false } = {}) {
  const box = $("message");
  $("message-text").textContent = text;
  box.classList.toggle("problem", problem);
  box.hidden = false;
  clearTimeout(messageTimer);
  if (!problem) messageTimer = setTimeout(dismiss, 7000);
}

export function dismiss() {
  $("message").hidden = true;
}

const changes = new EventTarget();
export const redraw = () => changes.dispatchEvent(new Event("change"));
/** @param {() => void} draw */
export const onRedraw = (draw) => changes.addEventListener("change", draw);

const CLICK_MS = 500;
let pressedAt = -CLICK_MS;
addEventListener("pointerdown", ({ timeStamp }) => {
  pressedAt = timeStamp;
});

/** For news from elsewhere. A click is lost if its tile is drawn anew before the button comes up. */
export function redrawAfterClick() {
  const wait = pressedAt + CLICK_MS - performance.now();
  if (wait > 0) setTimeout(redrawAfterClick, wait);
  else redraw();
}
