// Saving and loading decisions.csv.

const PROBLEMS_SHOWN = 5;

function saveDecisions() {
  const text = formatCsv([["id", "action", "label"], ...decisionRows()]);
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  link.download = "decisions.csv";
  link.click();
  onlyInMemory = false;
  say(`Saved ${counted(decisions.size, "decision")}. Next:\nghost apply DIR decisions.csv --out NEW`);
}

// The same for a name and what a spreadsheet makes of it: 007 and 7, true and TRUE.
function looseKey(text) {
  const name = text.normalize("NFC").trim().toLowerCase().replace(/^'+/, "").replaceAll("\\", "/");
  return /^[+-]?\d{1,15}([.,]\d+)?$/.test(name) ? Number(name.replace(",", ".")) : name;
}

// Finds the name that a cell stands for: itself if known, or else the only one of `names` like it.
function nameFinder(names, isKnown) {
  const alike = new Map();
  for (const name of names) alike.set(looseKey(name), alike.has(looseKey(name)) ? undefined : name);
  return (cell) => [unguard(cell), cell, unguard(cell.trim())].find(isKnown) ?? alike.get(looseKey(cell));
}

function checkRows(rows) {
  const classes = new Set(CLASSES);
  const findClass = nameFinder(classes, (name) => classes.has(name));
  const findId = nameFinder(BY_ID.keys(), idChecker());
  const [changes, problems] = [new Map(), []];
  for (const { row, action, ...cells } of rows) {
    const [id, label] = [findId(cells.id), findClass(cells.label)];
    const own = BY_ID.get(id)?.label;
    const decision = action === "relabel" ? relabelling(BY_ID.get(id), label) : { action, label: "" };
    const earlier = changes.get(id) ?? decision;
    const refuse = (why) => problems.push(`Row ${row}: ${why}.`);
    if (id === undefined) refuse(`this audit has no image "${cells.id}"`);
    else if (!["keep", "relabel", "drop"].includes(action))
      refuse(`the action "${action}" is not keep, relabel or drop`);
    else if (action === "relabel" && label === undefined)
      refuse(`this audit has no class "${cells.label}"`);
    else if (action === "keep" && label && own && looseKey(label) !== looseKey(own))
      refuse(`the action is keep, but the image is labelled "${own}", not "${label}"`);
    else if (earlier.action !== decision.action || earlier.label !== decision.label)
      refuse(`"${id}" has another decision further up`);
    else changes.set(id, decision);
  }
  return { changes: [...changes], problems };
}

// All of the file is taken or none of it, and one Undo takes it back.
async function loadDecisions(file) {
  const refuse = (...why) =>
    say([`Nothing was loaded from ${file.name}; your decisions are as they were.`, ...why].join("\n"), {
      problem: true,
    });
  let text;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch {
    return refuse('It could not be read as UTF-8 text. Save it as "CSV UTF-8".');
  }
  const rows = readDecisionRows(text);
  if (!rows) return refuse("It has no header with the columns id, action and label.");
  const { changes, problems } = checkRows(rows);
  const more = problems.length - PROBLEMS_SHOWN;
  if (more > 0) problems.splice(PROBLEMS_SHOWN, more, `And ${number(more)} more.`);
  if (problems.length) return refuse(...problems);

  const replaced = changes.filter(
    ([id, decision]) => JSON.stringify(decisions.get(id) ?? decision) !== JSON.stringify(decision),
  ).length;
  const unseen = changes.filter(([id]) => !BY_ID.has(id)).length;
  const remarks = [
    `Loaded ${counted(changes.length, "decision")}.`,
    replaced && `${number(replaced)} replaced yours; Undo brings them back.`,
    unseen && `Images not on this page: ${number(unseen)}. Their decisions are saved with the rest.`,
  ];
  say(remarks.filter(Boolean).join("\n"));
  decide(changes);
}
