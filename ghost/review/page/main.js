// Views, filters and controls. The view is in the address, so Back and reload keep one's place.

function currentView() {
  const [name, detail = ""] = location.hash.slice(1).split("=");
  return { name, detail };
}

// A view's title, a remark, and its entries in groups that filters keep or leave together.
function viewContents({ name, detail }) {
  const alone = (list) => list.map((each) => [each]);
  const cell = DATA.cells.find(([label, ghost]) => detail === `${label},${ghost}`);
  const partOf = (list, total) =>
    list.length < total ? `this page carries ${number(list.length)} of ${number(total)}` : "";
  if (name === "suspects" && $("verdict").value === "ok") {
    return ["Not flagged", "the most doubtful of the rest", alone(listEntries("doubtful"))];
  }
  if (name === "suspects") {
    const list = listEntries("suspects");
    return ["Suspects, worst first", partOf(list, DATA.totals.suspects), alone(list)];
  }
  if (name === "twins") {
    const pairs = twinPairs();
    return ["Near-identical pairs", partOf(pairs, DATA.totals.twins), pairs];
  }
  if (name === "decided") {
    const items = [...decisions.keys()].map((id) => BY_ID.get(id)).filter(Boolean);
    const list = items.reverse().map((item) => entry(item));
    return ["Decided, latest first", partOf(list, decisions.size), alone(list)];
  }
  if (name === "cell" && cell) {
    const [label, ghost] = [CLASSES[cell[0]], CLASSES[cell[1]]];
    const list = cellEntries(label, ghost);
    return [`Labelled ${label}, also seen as ${ghost}`, partOf(list, cell[2]), alone(list)];
  }
  return null;
}

function passesFilters(shown) {
  const wanted = { verdict: $("verdict").value, label: $("class").value, split: $("split").value };
  const matches = Object.entries(wanted).every(([key, value]) => !value || shown.item[key] === value);
  return matches && (!$("undecided").checked || isOpen(shown));
}

function showView() {
  const view = currentView();
  const contents = viewContents(view);
  $("findings").hidden = Boolean(contents);
  $("review").hidden = !contents;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${contents ? view.name : "findings"}` ? "page" : null;
  }
  const [title, remark, groups] = contents ?? ["", "", []];
  $("list-title").replaceChildren(title, " ", element("small", "", remark));
  showEntries(groups.filter((group) => group.some(passesFilters)).flat());
}

function openView() {
  const { name, detail } = currentView();
  $("verdict").value = name === "suspects" ? detail : "";
  $("class").value = $("split").value = "";
  $("undecided").checked = false;
  showView();
  $("review").focus();
  scrollTo(0, 0);
}

// `decisionFor` gives nothing for an image that the action does not fit.
function act(decisionFor) {
  const chosen = targets();
  const changes = chosen.map((each) => [each.item.id, decisionFor(each)]).filter(([, d]) => d);
  const left = chosen.length - changes.length;
  if (left) say(`No other class is suggested for ${counted(left, "image")}, left unchanged.`);
  if (!changes.length) return;
  decide(changes);
  moveToNextOpen();
}

const COMMANDS = {
  keep: () => act(() => ({ action: "keep", label: "" })),
  accept: () => act(({ item, proposal }) => proposal && relabelling(item, proposal)),
  drop: () => act(() => ({ action: "drop", label: "" })),
  choose() {
    const { item, proposal } = targets()[0];
    const likely = [proposal, item.rival, item.ghost];
    chooseClass(likely, (name) => act((each) => relabelling(each.item, name)));
  },
  undo() {
    const ids = new Set(undoDecision());
    const position = entries.findIndex(({ item }) => ids.has(item.id));
    if (ids.size > 1 || (ids.size && position < 0)) say(`Undone for ${counted(ids.size, "image")}.`);
    selected.clear();
    moveTo(position < 0 ? cursor : position);
  },
  reset() {
    const decided = targets().filter((each) => !isOpen(each));
    if (decided.length) decide(decided.map(({ item }) => [item.id, undefined]));
    draw();
  },
  "select-page"() {
    selectRange(pageStart(), pageStart() + PAGE - 1);
    draw();
  },
  "select-all"() {
    selectRange(0, selected.size ? -1 : entries.length);
    draw();
  },
  previous: () => moveTo(pageStart() - PAGE),
  next: () => moveTo(pageStart() + PAGE),
};
const KEYS = { k: "keep", a: "accept", c: "choose", d: "drop", u: "undo", r: "reset" };
const CONTROL_KEYS = { z: "undo", a: "select-all" };

function onKey(event) {
  const typing = $("chooser").open || event.target.matches("select");
  if (typing || event.defaultPrevented || event.altKey || !entries.length) return;
  const control = event.ctrlKey || event.metaKey;
  const key = event.key.toLowerCase();
  const command = (control ? CONTROL_KEYS : KEYS)[key];
  const row = tilesInARow();
  const step = { arrowleft: -1, arrowright: 1, arrowup: -row, arrowdown: row }[key];
  if (command) {
    // A key held down must not decide images that nobody saw.
    if (!event.repeat) COMMANDS[command]();
  } else if (control) {
    return;
  } else if (step) {
    moveTo(cursor + step, { extend: event.shiftKey });
  } else if (key === "x" || key === "escape") {
    if (key === "x") toggleSelected(cursor);
    else selected.clear();
    draw();
  } else {
    return;
  }
  event.preventDefault();
}

$("class").append(...CLASSES.map((name) => new Option(name, name)));
const splits = new Set([...ITEMS.values()].map((item) => item.split));
$("split").append(...[...splits].sort().map((name) => new Option(name, name)));
for (const filter of document.querySelectorAll(".filters select, .filters input")) {
  // A list opened by mouse gives the keyboard back; one reached by Tab keeps it for its arrows.
  let byPointer = false;
  filter.onpointerdown = () => (byPointer = true);
  filter.onblur = () => (byPointer = false);
  filter.onchange = () => {
    if (byPointer) filter.blur();
    showView();
  };
}
for (const [id, command] of Object.entries(COMMANDS)) $(id).onclick = command;
$("save").onclick = saveDecisions;
$("load").onclick = () => $("file").click();
$("file").onchange = async ({ target }) => {
  if (target.files.length) await loadDecisions(target.files[0]);
  target.value = "";
  showView();
};
addEventListener("keydown", onKey);
addEventListener("hashchange", openView);
// Another tab of the same audit must not overwrite this one's work, nor this one its.
addEventListener("storage", ({ key }) => {
  if (key !== DATA.key) return;
  decisions = storedDecisions();
  draw();
});
openView();
