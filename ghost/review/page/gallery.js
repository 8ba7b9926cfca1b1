// The list under review: its tiles, the current image and the selection, by position.

const PAGE = 60;
const selected = new Set();
let entries = [];
let cursor = 0;
let anchor = 0;

const isOpen = ({ item }) => !decisions.has(item.id);
const pageStart = () => cursor - (cursor % PAGE);

function showEntries(list) {
  entries = list;
  selected.clear();
  cursor = anchor = Math.max(0, entries.findIndex(isOpen));
  draw();
}

// What an action applies to. Accepting many at once skips tentative proposals, and twins selected
// together, which would swap labels.
function targets() {
  const positions = selected.size ? [...selected].sort((a, b) => a - b) : [cursor];
  const chosen = entries.length ? positions.map((position) => entries[position]) : [];
  const items = new Set(chosen.map(({ item }) => item));
  const skipped = ({ twin, tentative }) => items.has(twin) || (tentative && chosen.length > 1);
  return chosen.map((each) => (skipped(each) ? { item: each.item } : each));
}

function selectRange(first, last) {
  selected.clear();
  for (let i = first; i <= Math.min(last, entries.length - 1); i++) selected.add(i);
}

function toggleSelected(position) {
  if (!selected.delete(position)) selected.add(position);
}

function moveTo(position, { extend = false } = {}) {
  cursor = Math.max(0, Math.min(position, entries.length - 1));
  if (extend) selectRange(Math.min(anchor, cursor), Math.max(anchor, cursor));
  else anchor = cursor;
  draw();
}

function moveToNextOpen() {
  const from = selected.size ? [...selected].reduce((a, b) => Math.min(a, b)) : cursor;
  const next = entries.findIndex((shown, position) => position > from && isOpen(shown));
  selected.clear();
  moveTo(next < 0 ? cursor : next);
}

function tilesInARow() {
  return getComputedStyle($("gallery")).gridTemplateColumns.split(" ").length;
}

function tile({ item, proposal, twin, tentative }, position) {
  const box = element("input");
  Object.assign(box, { type: "checkbox", checked: selected.has(position), tabIndex: -1 });
  box.ariaLabel = `Select ${item.id}`;
  const chance = item.verdict === "wrong" ? `, ${percent(item.pWrong)}` : "";
  const score = SUSPECT_IDS.has(item.id) ? verdictName(item) + chance : "";
  const other = proposal ? `${tentative ? "or" : "→"} ${proposal}` : " ";
  const node = element(
    "div",
    "tile",
    picture(item),
    box,
    element("p", "", item.label),
    twin ? element("p", "muted", item.split) : element("p", "other", other),
    element("p", `score ${item.verdict}`, score),
    decisionChip(item),
  );
  node.classList.toggle("current", position === cursor);
  node.classList.toggle("selected", box.checked);
  node.onclick = (event) => {
    const picking = event.target === box || event.ctrlKey || event.metaKey;
    const browsing = !picking && !event.shiftKey && !selected.size;
    // Once a selection is begun, a plain click adds to it rather than throwing it away.
    if (!browsing && !event.shiftKey) toggleSelected(position);
    moveTo(position, { extend: event.shiftKey });
    if (browsing) $("focus").scrollIntoView({ block: "nearest" });
  };
  return node;
}

function drawGallery() {
  const [gallery, start] = [$("gallery"), pageStart()];
  const shown = entries.slice(start, start + PAGE);
  gallery.classList.toggle("selecting", selected.size > 0);
  gallery.classList.toggle("paired", Boolean(entries[0]?.twin));
  gallery.replaceChildren(...shown.map((each, i) => tile(each, start + i)));
  if (gallery.scrollHeight > gallery.clientHeight) {
    gallery.children[cursor - start].scrollIntoView({ block: "nearest" });
  }
  $("page").textContent = `${number(start + 1)}–${number(start + shown.length)} of ${number(entries.length)}`;
  $("previous").disabled = !start;
  $("next").disabled = start + PAGE >= entries.length;
  $("select-all").textContent = selected.size
    ? `Unselect ${number(selected.size)}`
    : `Select all ${number(entries.length)}`;
}

function draw() {
  $("decided-count").textContent = number(decisions.size);
  $("review").classList.toggle("empty", !entries.length);
  drawGallery();
  if (!entries.length) return $("evidence").replaceChildren("No images in this list.");
  drawEvidence(entries[cursor]);
  drawActions(targets());
  const done = entries.length - entries.filter(isOpen).length;
  Object.assign($("bar"), { max: entries.length, value: done });
  $("progress").textContent = `${number(done)} of ${number(entries.length)} decided.`;
  $("recent").textContent = recentYield();
}
