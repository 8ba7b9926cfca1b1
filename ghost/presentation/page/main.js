// Opening views, and joining the controls to them.

import { FILTERS, readAddress, writeFilters } from "./address.js";
import { listedSpares } from "./commands.js";
import { CLASSES, COLUMN, DATA, IDS, rowOf } from "./data.js";
import { decisions, isOpen } from "./decisions.js";
import { $, control, dialog, dismiss, element, number, onRedraw } from "./dom.js";
import { loadDecisions, saveDecisions } from "./files.js";
import { showFindings } from "./findings.js";
import { drawFocus } from "./focus.js";
import { drawGallery } from "./gallery.js";
import { recall, remember } from "./keeper.js";
import { listen } from "./keys.js";
import { listAt } from "./lists.js";
import { goLive } from "./live.js";
import { currentDraft } from "./nudge.js";
import { currentRow, expectAGlance, place, showList } from "./place.js";
import { drawZoom, toggleZoom } from "./zoom.js";

let shownAt = "";
const placeKey = () => `${DATA.key}:place:${shownAt || "#findings"}`;

/** So that Back and reload come to the same image, or the same part of the findings. */
function rememberPlace() {
  const row = currentRow();
  const image = row === undefined ? {} : { id: IDS[row], wasOpen: isOpen(row) };
  remember(placeKey(), { ...image, wasHanded: place.wasHanded, top: scrollY }, "sessionStorage");
}

function drawCopyActions() {
  if ($("drop-copies").hidden) return;
  for (const kind of ["spares", "leaks"]) {
    const count = listedSpares(kind === "leaks").length;
    control(`drop-${kind}`).disabled = !count;
    $(`${kind}-count`).textContent = number(count);
  }
}

function draw() {
  $("decided-count").textContent = number(decisions.size);
  $("review").classList.toggle("empty", !place.list.rows.length);
  drawGallery();
  drawCopyActions();
  drawFocus();
  drawZoom();
}

/** A search stays in its list, and says what more the whole set has. */
function drawWiderSearch() {
  const address = readAddress();
  const isSearch = address.filters.find.trim() && address.name !== "all" && !address.filters.kind;
  const found = isSearch ? (listAt({ ...address, name: "all" })?.rows.length ?? 0) : 0;
  $("wider").hidden = found <= place.list.rows.length;
  $("wider").textContent = `${number(found)} in the whole set`;
  $("wider").setAttribute("href", `#all?${location.hash.split("?")[1]}`);
}

/** @param {number} [row] to stay at */
function showView(row) {
  const address = readAddress();
  const list = listAt(address);
  const mayThin = list?.about === "copies" && !list.isReadOnly && DATA.hasEveryCopy;
  const shown = {
    overview: !list,
    review: list,
    filters: !list?.isBlind,
    flaw: address.name === "flaws",
    kind: list?.about === "proposals",
    verdict: list?.about !== "proposals" && !list?.isReadOnly,
    class: !list?.isReadOnly,
    "spot-kinds": list?.isBlind && DATA.totals.spot && DATA.totals.spot_proposals,
    "spot-remark": list?.isBlind,
    "copy-actions": address.name === "copies",
    "drop-copies": mayThin,
    "copy-advice": list?.about === "copies" && !mayThin,
    "related-advice": list?.about === "related",
    "next-strangest": address.name === "strangers",
  };
  for (const [id, isShown] of Object.entries(shown)) $(id).hidden = !isShown;
  $("review").classList.toggle("of-scenes", Boolean(COLUMN.image) && address.name !== "copies");
  $("review").classList.toggle("blind", Boolean(list?.isBlind));
  for (const link of document.querySelectorAll("nav a")) {
    const [name, detail = ""] = (link.getAttribute("href") ?? "").slice(1).split("=");
    const isCurrent = name === (list ? address.name : "findings");
    link.ariaCurrent =
      isCurrent && (link.closest("header") || detail === address.detail) ? "page" : null;
  }
  $("list-title").replaceChildren(list?.title ?? "", " ", element("small", "", list?.remark));
  shownAt = location.hash;
  showList(list ?? { title: "", rows: [] }, row);
  drawWiderSearch();
}

function openView() {
  const { filters } = readAddress();
  for (const name of FILTERS) control(name).value = filters[name];
  control("undecided").checked = Boolean(filters.undecided);
  shownAt = location.hash;
  const last = recall(placeKey(), "sessionStorage") ?? {};
  const row = last.id === undefined ? undefined : rowOf(last.id);
  const isAsLeft = row !== undefined && isOpen(row) === last.wasOpen;
  showView(isAsLeft ? row : undefined);
  if (isAsLeft) place.wasHanded = last.wasHanded;
  $($("review").hidden ? "overview" : "review").focus({ preventScroll: true });
  scrollTo(0, $("review").hidden ? (last.top ?? 0) : 0);
}

/** Lists the view again. The image that the reviewer is looking at stays. */
function refresh() {
  for (const count of document.querySelectorAll("[data-total]")) {
    count.textContent = number(DATA.totals[count.getAttribute("data-total") ?? ""]);
  }
  const [row, { wasHanded }] = [currentRow(), place];
  showView(row);
  if (currentRow() === row) place.wasHanded = wasHanded;
  else expectAGlance();
}

function applyFilters() {
  const { filters } = readAddress();
  for (const name of FILTERS) filters[name] = control(name).value;
  writeFilters({ ...filters, undecided: control("undecided").checked ? "yes" : "" });
  showView();
}

$("class").append(
  ...[...new Set([...CLASSES, ...DATA.maskClasses])].map((name) => new Option(name, name)),
);
$("split").append(...DATA.splits.map((name) => new Option(name, name)));
for (const filter of [...FILTERS, "undecided"].map(control)) {
  // A choice by mouse gives the keyboard back. One by typing does not, as more letters may follow.
  let byPointer = false;
  filter.onpointerdown = () => {
    byPointer = filter.id !== "find";
  };
  filter.onkeydown = () => {
    byPointer = false;
  };
  filter.oninput = () => {
    if (byPointer) $("review").focus();
    byPointer = false;
    applyFilters();
  };
}
$("evidence").onclick = ({ target }) => {
  if (target instanceof HTMLImageElement && !currentDraft()) toggleZoom();
};
$("close-zoom").onclick = () => dialog("zoom").close();
$("dismiss").onclick = dismiss;
$("save").onclick = saveDecisions;
$("load").onclick = () => $("file").click();
$("file").onchange = async () => {
  const [file] = control("file").files ?? [];
  if (file) await loadDecisions(file);
  control("file").value = "";
  showView();
};
history.scrollRestoration = "manual";
onRedraw(draw);
listen();
showFindings();
addEventListener("pagehide", rememberPlace);
addEventListener("hashchange", () => {
  rememberPlace();
  openView();
});
openView();
if (DATA.served) goLive(refresh);
