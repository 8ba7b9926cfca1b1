// CSV text. `guard` and `unguard` must stay the same as in ghost/files/csv_out.py.

function guard(text) {
  return /^'*[=+\-@\t\r]/.test(text) && !/^[+-]?\p{Nd}+(\.\p{Nd}+)?$/u.test(text) ? `'${text}` : text;
}

function unguard(text) {
  return guard(text.slice(1)) === text ? text.slice(1) : text;
}

function formatCsv(rows) {
  const quote = (cell) => (/[",;\t\r\n]|^\s|\s$/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  return rows.map((row) => `${row.map(guard).map(quote).join(",")}\r\n`).join("");
}

function parseCsv(text, delimiter) {
  const end = `(${delimiter}|\r\n|\r|\n|$)`;
  const cell = new RegExp(`(?: *"([^"]*(?:""[^"]*)*)" *|([^${delimiter}\r\n]*))${end}`, "y");
  const rows = [[]];
  for (;;) {
    const [, quoted, bare, after] = cell.exec(text);
    rows.at(-1).push(quoted === undefined ? bare : quoted.replaceAll('""', '"'));
    if (!after) return rows;
    if (after !== delimiter) rows.push([]);
  }
}

// The filled rows under the header, as {row, id, action, label}; null if there is no such header.
function readDecisionRows(text) {
  for (const delimiter of ",;\t") {
    const rows = parseCsv(text, delimiter);
    const names = (row) => row.map((cell) => cell.trim().toLowerCase());
    const top = rows.findIndex((row) => ["id", "action"].every((name) => names(row).includes(name)));
    if (top < 0) continue;
    const columns = ["id", "action", "label"].map((name) => names(rows[top]).indexOf(name));
    return rows
      .map((cells, i) => {
        const [id, action, label] = columns.map((column) => cells[column] ?? "");
        return { row: i + 1, id, action: action.trim().toLowerCase(), label };
      })
      .slice(top + 1)
      .filter(({ id, action, label }) => (id + action + label).trim());
  }
  return null;
}
