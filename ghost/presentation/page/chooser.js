// The dialog that picks any class, or any tags, by typing part of a name.

import { CLASSES, typicalOf } from "./data.js";
import { $, control, dialog, element, number, openDialog } from "./dom.js";
import { picture } from "./pictures.js";
import { folded, matcher } from "./search.js";

const MATCHES_SHOWN = 40;
const EXAMPLES = 3;
const DONE = ""; // the first entry among tags, until something is typed

/** @type {(typed: string, names: string[]) => string[]} */
function bestFirst(typed, names) {
  const [key, fits] = [folded(typed), matcher(typed)];
  /** @type {((name: string) => boolean)[]} */
  const tests = [
    (name) => name === typed,
    (name) => folded(name) === key,
    (name) => folded(name).startsWith(key),
    (name) => fits(folded(name)),
  ];
  return [...new Set(tests.flatMap((test) => names.filter(test)))];
}

/**
 * @param {string} title
 * @param {string[]} classes
 * @param {(string | undefined)[]} likely
 * @param {(name: string) => void} onChoice
 */
export function chooseClass(title, classes, likely, onChoice) {
  choose(title, [...likely, ...classes], null, onChoice);
}

/**
 * Enter adds or removes the tag that was typed, and with nothing typed it ends the dialog.
 * @type {(title: string, given: string[], likely: string[], onDone: (tags: string[]) => void) => void}
 */
export function chooseTags(title, given, likely, onDone) {
  const ticked = new Set(given);
  choose(title, [...given, ...likely, ...CLASSES], ticked, () => onDone([...ticked]));
}

/**
 * @param {string} title
 * @param {(string | undefined)[]} names the likeliest first
 * @param {Set<string> | null} ticked null if one class is wanted
 * @param {(name: string) => void} onChoice
 */
function choose(title, names, ticked, onChoice) {
  const [chooser, search] = [dialog("chooser"), control("search")];
  const ordered = [...new Set(names.flatMap((name) => name ?? []))];
  const untyped = ticked ? [DONE, ...ordered] : ordered;
  let [matches, at] = [untyped, 0];

  /** @param {string} name */
  function pick(name) {
    if (ticked && name !== DONE) {
      if (!ticked.delete(name)) ticked.add(name);
      [search.value, matches, at] = ["", untyped, 0];
      search.focus();
      return draw();
    }
    chooser.close();
    search.blur(); // or the next key would still go to the closed dialog
    onChoice(name);
  }

  function draw() {
    const buttons = matches.slice(0, MATCHES_SHOWN).map((name, i) => {
      const examples = typicalOf(name)
        .slice(0, EXAMPLES)
        .map((row) => picture(row));
      const text = name === DONE ? `Done: ${[...(ticked ?? [])].join(", ") || "no tags"}` : name;
      const isTag = ticked && name !== DONE;
      const button = element(
        "button",
        i === at ? "first" : "",
        element("span", "", isTag && (ticked.has(name) ? "☑ " : "☐ "), text),
        ...examples,
      );
      button.ariaLabel = text;
      if (isTag) button.ariaPressed = String(ticked.has(name));
      button.onclick = () => pick(name);
      return button;
    });
    const rest = matches.length - buttons.length;
    const remark = rest
      ? `${number(rest)} more: keep typing.`
      : !matches.length && `No such ${ticked ? "tag" : "class"}.`;
    $("matches").replaceChildren(...buttons, remark ? element("p", "muted", remark) : "");
    buttons[at]?.scrollIntoView({ block: "nearest" });
  }

  search.oninput = () => {
    [matches, at] = [search.value ? bestFirst(search.value, ordered) : untyped, 0];
    draw();
  };
  search.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing || !matches.length) return;
    event.preventDefault();
    if (!step) return pick(matches[at]);
    at = Math.max(0, Math.min(at + step, matches.length - 1, MATCHES_SHOWN - 1));
    draw();
  };
  $("cancel").onclick = () => chooser.close();
  $("chooser-title").textContent = title;
  search.value = "";
  openDialog("chooser");
  draw();
}
