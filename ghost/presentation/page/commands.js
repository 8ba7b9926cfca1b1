// What the buttons and the keys do.

import { chooseClass, chooseTags } from "./chooser.js";
import { copiesOf, isDisputed, lastCopies, spareCopies } from "./copies.js";
import { canBeKept, DATA, IDS, isProposal, itemAt, NOUN } from "./data.js";
import {
  DROP,
  decide,
  decidedLabel,
  decisionAt,
  EARLIER,
  isTheirs,
  KEEP,
  REJECT,
  relabelling,
  settledBy,
  undo,
  withdraw,
} from "./decisions.js";
import { counted, number, redraw, say } from "./dom.js";
import { bothLabels, entryAt } from "./lists.js";
import { endNudge, nudgedBox, toggleNudge } from "./nudge.js";
import {
  chosenPositions,
  isListed,
  moveOn,
  moveTo,
  offeredLabels,
  offeredProposals,
  PAGE,
  pageStart,
  place,
  selectRange,
  targetPositions,
} from "./place.js";
import { classesFor, kindAt, subjectOf } from "./proposals.js";
import { toggleOverlay } from "./scene.js";
import { joinedTags, tagChanges, tagsIn } from "./tags.js";
import { team } from "./team.js";
import { chosenNoun } from "./words.js";
import { toggleZoom } from "./zoom.js";

/** @typedef {[row: number, decision: import("./decisions.js").Decision]} RowChange */

/** @param {number[]} positions */
const rowsAt = (positions) => positions.map((position) => place.list.rows[position]);

/** Another's decision is replaced only one at a time, and where decisions are the subject. */
const overrules = () => Boolean(place.list.isOfDecisions) && !place.selected.size;

/** @param {(string | false)[]} remarks */
function report(...remarks) {
  if (remarks.some(Boolean)) say(remarks.filter(Boolean).join("\n"));
}

/**
 * @param {RowChange[]} changes
 * @param {string} done such as "Kept", said if several images were chosen
 * @param {string} [why] the other undecided ones were left
 */
function act(changes, done, why = "") {
  const [chosen, targets, noun] = [
    chosenPositions().length,
    targetPositions().length,
    chosenNoun(),
  ];
  report(
    chosen > 1 && `${done}: ${counted(changes.length, noun)}.`,
    changes.length < targets &&
      `${counted(targets - changes.length, noun)} left unchanged: ${why}.`,
    targets < chosen && `Already decided, and left alone: ${number(chosen - targets)}.`,
  );
  if (!changes.length) return;
  // Several proposals may lead to one image, which is dropped once.
  decide([...new Map(changes.map(([row, decision]) => [IDS[row], decision]))], {
    overrules: overrules(),
  });
  endNudge();
  moveOn();
}

/**
 * With the class that was chosen, and the box as it was nudged.
 * @type {(row: number, name?: string) => RowChange}
 */
function accepting(row, name = decisionAt(row)?.label) {
  const { label, suggested = label } = itemAt(row);
  return [
    row,
    { action: "accept", label: name === suggested ? "" : (name ?? ""), box: nudgedBox(row) },
  ];
}

/** @param {{isForced?: boolean}} how */
function drop({ isForced = false } = {}) {
  const isFree = place.list.isBlind || (isForced && chosenPositions().length === 1);
  // From a proposal on a mask it drops the image. The other proposals have nothing to drop.
  const rows = rowsAt(targetPositions()).flatMap((row) =>
    !isProposal(row) ? row : NOUN === "image" ? (subjectOf(row) ?? []) : [],
  );
  const lasts = lastCopies(isFree ? [] : rows);
  /** @param {number} row */
  const isSafe = (row) =>
    place.selected.size < 2 || (place.list.about !== "related" && !isDisputed(copiesOf(row)));
  act(
    rows.filter((row) => !lasts.has(row) && isSafe(row)).map((row) => [row, DROP]),
    "Dropped",
    "the last copy of a picture stays unless you drop it alone with Shift held, and copies under " +
      "different labels and related images are dropped only one by one",
  );
}

/** Whether a class can be given to this row. @param {number} row */
export const canChoose = (row) => kindAt(row)?.hasClass ?? !DATA.isOfMasks;

function choose() {
  const targets = targetPositions();
  if (!targets.length) return act([], "Relabelled");
  const [{ item, offered, other }, noun] = [entryAt(place.list, targets[0]), chosenNoun()];
  const [verb, done] = isProposal(item.row) ? ["Accept", "Accepted"] : ["Relabel", "Relabelled"];
  const title = `${verb} ${targets.length > 1 ? counted(targets.length, noun) : `this ${noun}`} as`;
  const likely = place.list.isBlind ? [] : [offered, other, item.rival, item.ghost];
  const rows = rowsAt(targets).filter(canChoose);
  place.wasHanded = false;
  if (DATA.hasTags) return editTags(rows, likely);
  chooseClass(title, classesFor(kindAt(item.row)), likely, (name) =>
    act(
      rows.map((row) => (isProposal(row) ? accepting(row, name) : [row, relabelling(row, name)])),
      `${done} as ${name}`,
      "there is no class to give",
    ),
  );
}

/**
 * The dialog starts from the tags that all these images have, and its changes go to each.
 * @type {(rows: number[], likely: (string | undefined)[]) => void}
 */
function editTags(rows, likely) {
  const own = rows.map((row) => tagsIn(decidedLabel(row)));
  const shared = own[0].filter((tag) => own.every((tags) => tags.includes(tag)));
  const title = `The tags of ${rows.length > 1 ? counted(rows.length, "image") : "this image"}`;
  chooseTags(title, shared, likely.flatMap(tagsIn), (tags) => {
    const { added, removed } = tagChanges(joinedTags(shared), joinedTags(tags));
    const labels = own.map((its) => [...its, ...added].filter((tag) => !removed.includes(tag)));
    act(
      rows.map((row, i) => [row, relabelling(row, joinedTags(labels[i]))]),
      "Tagged",
    );
  });
}

function both() {
  const changes = targetPositions().flatMap((position) => {
    const [row, label] = [place.list.rows[position], bothLabels(place.list, position)];
    return label ? [/** @type {RowChange} */ ([row, relabelling(row, label)])] : [];
  });
  act(changes, "Given both labels", "there is no second class");
}

function reset() {
  const sources = rowsAt(chosenPositions()).flatMap((row) =>
    decisionAt(row) ? row : (settledBy(row) ?? []),
  );
  const decided = [...new Set(sources)].map((row) => IDS[row]);
  const ids = decided.filter((id) => overrules() || !isTheirs(id));
  decide(
    ids.map((id) => [id, undefined]),
    { overrules: overrules() },
  );
  report(
    ids.length > 1 && `Undecided: ${counted(ids.length, chosenNoun())}.`,
    ids.length < decided.length &&
      `Decided by others, and left alone: ${number(decided.length - ids.length)}. Under Decided you can change them one by one.`,
    ids.some((id) => EARLIER.has(id)) &&
      "A decision that the audit was run with can be changed here, but not taken away.",
  );
  redraw();
}

/** @param {boolean} isMine */
function settle(isMine) {
  const ids = rowsAt(targetPositions()).flatMap((row) =>
    team.clashes.has(IDS[row]) ? IDS[row] : [],
  );
  if (!ids.length) return;
  if (!isMine) withdraw(ids);
  else {
    decide(
      ids.map((id) => [id, team.clashes.get(id)]),
      { overrules: true },
    );
  }
  moveOn();
}

/**
 * The spare copies that the list shows, and that pass its filters.
 * @param {boolean} leaksOnly
 */
export function listedSpares(leaksOnly) {
  const listed = new Set(Array.from(place.list.rows).filter((_, at) => isListed(at)));
  return spareCopies(leaksOnly).filter((row) => listed.has(row));
}

/** @param {boolean} leaksOnly */
function dropSpares(leaksOnly) {
  const spares = listedSpares(leaksOnly);
  decide(spares.map((row) => [IDS[row], DROP]));
  say(
    `Dropped ${counted(spares.length, "image")}. One of each picture stays. Undo brings them back.`,
  );
  redraw();
}

/** @type {Record<string, (how: {isForced?: boolean}) => void>} */
export const DECIDING = {
  keep: () =>
    act(
      rowsAt(targetPositions())
        .filter((row) => isProposal(row) || canBeKept(row))
        .map((row) => [row, isProposal(row) ? REJECT : KEEP]),
      chosenNoun() === "proposal" ? "Rejected" : "Kept",
      "there is no label to keep",
    ),
  accept: () =>
    act(
      [
        ...offeredProposals().map((row) => accepting(row)),
        ...offeredLabels().map(
          ([row, label]) => /** @type {RowChange} */ ([row, relabelling(row, label)]),
        ),
      ],
      chosenNoun() === "proposal" ? "Accepted" : "Relabelled",
      place.selected.size ? "no suggestion is sure enough" : "no other class is suggested",
    ),
  both,
  drop,
  choose,
  reset,
  mine: () => settle(true),
  theirs: () => settle(false),
};

/** @type {typeof DECIDING} */
export const COMMANDS = {
  ...DECIDING,
  undo() {
    const { undone, left } = undo();
    const ids = new Set(undone);
    const position = Array.from(place.list.rows).findIndex(
      (row) => ids.has(IDS[row]) || (NOUN === "image" && ids.has(IDS[subjectOf(row) ?? row])),
    );
    report(
      (ids.size > 1 || (ids.size > 0 && position < 0)) &&
        `Undone: ${counted(ids.size, "decision")}.`,
      left > 0 && `Not undone, since another decision stands now: ${number(left)}.`,
    );
    place.selected.clear();
    endNudge();
    if (position < 0) redraw();
    else moveTo(position);
  },
  enlarge: toggleZoom,
  nudge: toggleNudge,
  overlay: toggleOverlay,
  "drop-spares": () => dropSpares(false),
  "drop-leaks": () => dropSpares(true),
  "select-page"() {
    selectRange(pageStart(), pageStart() + PAGE - 1);
    redraw();
  },
  "select-all"() {
    selectRange(0, place.selected.size ? -1 : place.list.rows.length);
    redraw();
  },
  previous: () => moveTo(pageStart() - PAGE),
  next: () => moveTo(pageStart() + PAGE),
};
