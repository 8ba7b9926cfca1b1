// Opening views, and joining the controls to them.

import { FILTERS, readAddress, writeFilters } from "./address.js";
import { drawCopyActions, dropSpareCopies } from "./copies.js";
import { CLASSES, DATA } from "./data.js";
import { decisions } from "./decisions.js";
import { $, control, dialog, dismiss, element, number, onRedraw, say } from "./dom.js";
import { loadDecisions, saveDecisions } from "./files.js";
import { drawFocus } from "./focus.js";
import { drawGallery } from "./gallery.js";
import { listen } from "./keys.js";
import { listAt } from "./lists.js";
import { place, showList } from "./place.js";
import { rankAgain } from "./storage.js";
import { drawZoom, toggleZoom } from "./zoom.js";

function draw() {
  $("decided-count").textContent = number(decisions.size);
  $("review").classList.toggle("empty", !place.list.rows.length);
  drawGallery();
  drawCopyActions();
  drawFocus();
  drawZoom();
}

function showView() {
  const address = readAddress();
  const list = listAt(address);
  $("findings").hidden = Boolean(list);
  $("review").hidden = !list;
  $("flaw").hidden = address.name !== "flaws";
  $("copy-actions").hidden = address.name !== "copies";
  $("next-strangest").hidden = address.name !== "strangers";
  for (const link of document.querySelectorAll("nav a")) {
    const isCurrent = link.getAttribute("href") === `#${list ? address.name : "findings"}`;
    link.ariaCurrent = isCurrent ? "page" : null;
  }
  $("list-title").replaceChildren(list?.title ?? "", " ", element("small", "", list?.remark));
  showList(list ?? { title: "", rows: [], isFiltered: false });
}

function openView() {
  const { filters } = readAddress();
  for (const name of FILTERS) control(name).value = filters[name];
  control("undecided").checked = Boolean(filters.undecided);
  showView();
  $("review").focus();
  scrollTo(0, 0);
}

function applyFilters() {
  const { filters } = readAddress();
  for (const name of FILTERS) filters[name] = control(name).value;
  writeFilters({ ...filters, undecided: control("undecided").checked ? "yes" : "" });
  showView();
}

async function rank() {
  control("rank").disabled = true;
  say("Ranking again from your decisions…");
  try {
    await rankAgain();
    location.reload();
  } catch (error) {
    control("rank").disabled = false;
    say(`Could not rank again. ${error}`, { problem: true });
  }
}

$("class").append(...CLASSES.map((name) => new Option(name, name)));
$("split").append(...DATA.splits.map((name) => new Option(name, name)));
for (const filter of [...FILTERS, "undecided"].map(control)) {
  // A list opened by mouse gives the keyboard back.
  let byPointer = false;
  filter.onpointerdown = () => {
    byPointer = filter.id !== "find";
  };
  filter.oninput = () => {
    if (byPointer) $("review").focus();
    byPointer = false;
    applyFilters();
  };
}
if (DATA.hasEveryCopy) {
  $("drop-spares").onclick = () => dropSpareCopies(false);
  $("drop-leaks").onclick = () => dropSpareCopies(true);
}
if (DATA.served) $("rank").onclick = rank;
$("evidence").onclick = ({ target }) => target instanceof HTMLImageElement && toggleZoom();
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
onRedraw(draw);
listen();
addEventListener("hashchange", openView);
openView();
