// The audit, as contents.py and report.py pack it. The scripts of this folder share one scope.

const DATA = JSON.parse(document.getElementById("data").textContent);
const CLASSES = DATA.classes;

const ITEMS = new Map(
  Object.entries(DATA.records).map(([row, record]) => {
    const [id, split, verdict] = record;
    const [label, suggested, rival, ghost] = record.slice(3, 7).map((k) => CLASSES[k]);
    const [votes, hits, pWrong, aspect, webp] = record.slice(7);
    const names = { label, suggested, rival, ghost };
    return [Number(row), { id, split, verdict, ...names, votes, hits, pWrong, aspect, webp }];
  }),
);
const BY_ID = new Map([...ITEMS.values()].map((item) => [item.id, item]));
const TYPICAL = new Map(
  Object.entries(DATA.typical).map(([k, rows]) => [CLASSES[k], rows.map((row) => ITEMS.get(row))]),
);
const SUSPECT_IDS = new Set(DATA.lists.suspects.map(([row]) => ITEMS.get(row).id));

// An entry is an image as one list shows it. `proposal` is the class that Accept would give it.
// Where the label is still the likeliest class, a second that fits is proposed as `tentative`.
function entry(item, proposal = item.suggested) {
  if (proposal === item.label && item.verdict === "ambiguous") {
    return { item, proposal: item.rival, tentative: true };
  }
  return { item, proposal: proposal === item.label ? undefined : proposal };
}

function listEntries(name) {
  return DATA.lists[name].map(([row]) => entry(ITEMS.get(row)));
}

function cellEntries(label, ghost) {
  return listEntries("matrix")
    .filter(({ item }) => item.label === label && item.ghost === ghost)
    .map(({ item }) => entry(item, ghost));
}

function twinPairs() {
  // The proposal follows the twin's decided label, so accepting twice cannot swap the two.
  const facing = (item, twin) => ({
    item,
    twin,
    get proposal() {
      const label = decisions.get(twin.id)?.label || twin.label;
      return label === item.label ? undefined : label;
    },
  });
  return DATA.lists.twins
    .map((rows) => rows.map((row) => ITEMS.get(row)))
    .map(([a, b]) => [facing(a, b), facing(b, a)]);
}

function crc32(text) {
  let crc = -1;
  for (const byte of new TextEncoder().encode(text)) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc >>> 0;
}

// A test for ids of the whole audit. A huge audit has no hashes, and leaves that to `ghost apply`.
function idChecker() {
  if (DATA.idHashes === null) return () => true;
  const bytes = Uint8Array.from(atob(DATA.idHashes), (character) => character.charCodeAt(0));
  const hashes = new Set(new Uint32Array(bytes.buffer));
  return (id) => hashes.has(crc32(id));
}
