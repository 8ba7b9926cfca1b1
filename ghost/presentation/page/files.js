// Saving decisions.csv, and loading one.

import { formatCsv } from "./csv.js";
import { DATA, labelOf, pixelHashOf, rowOf } from "./data.js";
import { byId, decide, decisions, differ, isTheirs } from "./decisions.js";
import { counted, element, number, say, warnUnsaved } from "./dom.js";
import { adopt, isOnAProposal, lineFor } from "./lines.js";
import { COLUMNS, readPlainFile } from "./loading.js";
import { ask } from "./server.js";

/** @type {(id: string, decision: import("./decisions.js").Decision) => import("./lines.js").Line} */
function lineOf(id, decision) {
  const [{ action, label }, row] = [decision, rowOf(id)];
  if (isOnAProposal(action)) return lineFor(id, decision);
  if (row === undefined) return { id, action, label };
  return { id, action, label, old_label: labelOf(row), picture: pixelHashOf(row) };
}

export function saveDecisions() {
  const lines = [...decisions].map(([id, decision]) => lineOf(id, decision));
  const header = [...new Set([...COLUMNS, ...lines.flatMap(Object.keys)])];
  const rows = lines.map((line) => header.map((name) => line[name] ?? ""));
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([formatCsv([header, ...rows])], { type: "text/csv" }));
  link.download = "decisions.csv";
  link.click();
  if (!DATA.served) warnUnsaved("");
  say(`Saved ${counted(rows.length, "decision")}. Next:\nghost apply DIR decisions.csv --out NEW`);
}

/** The server reads a file as `ghost apply` does. @type {typeof readPlainFile} */
const readOnServer = (file) =>
  ask(`read?${new URLSearchParams({ name: file.name, time: `${file.lastModified}` })}`, {
    method: "POST",
    body: file,
  });

/**
 * All of the file is taken or none of it, and one Undo takes it back.
 * @param {File} file
 */
export async function loadDecisions(file) {
  let found;
  try {
    found = await (DATA.served ? readOnServer : readPlainFile)(file);
  } catch (error) {
    const refusal = `Nothing was loaded from ${file.name}; your decisions are as they were.`;
    return say(`${refusal}\n${/** @type {Error} */ (error).message}`, { problem: true });
  }
  const known = new Set(found.lines.flatMap((line) => (adopt(line) ? [] : line.id)));
  const changes = [...byId(found.decisions)].filter(
    ([id, d]) => !known.has(id) && differ(d, decisions.get(id)),
  );
  const replaced = changes.filter(([id]) => decisions.has(id) && !isTheirs(id)).length;
  const remarks = [
    `Loaded ${counted(found.decisions.length, "decision")}. They are under Decided.`,
    replaced && `${number(replaced)} replaced yours; Undo brings them back.`,
    ...found.remarks,
  ];
  say(remarks.filter(Boolean).join("\n"));
  decide(changes);
}
