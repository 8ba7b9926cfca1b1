// CSV text, as ghost/files/csv_out.py writes it.

/** @param {string} text */
export function guard(text) {
  const isFormula = /^'*[=+\-@\t\r]/.test(text) && !/^[+-]?\p{Nd}+(\.\p{Nd}+)?$/u.test(text);
  return isFormula ? `'${text}` : text;
}

/** @param {string} text */
export const unguard = (text) => (guard(text.slice(1)) === text ? text.slice(1) : text);

/** @param {string[][]} rows */
export function formatCsv(rows) {
  /** @param {string} cell */
  const quote = (cell) =>
    /[",;\t\r\n]|^\s|\s$/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
  return rows.map((row) => `${row.map(guard).map(quote).join(",")}\r\n`).join("");
}

/** @type {(text: string, delimiter: string) => {cells: string[], isOpenQuote: boolean}[]} */
function parseCsv(text, delimiter) {
  const end = `(${delimiter}|\r\n|\r|\n|$)`;
  const cell = new RegExp(`(?: *"([^"]*(?:""[^"]*)*)"|([^${delimiter}\r\n]*))${end}`, "y");
  const rows = [];
  for (let after = ""; after || !rows.length; ) {
    const row = { cells: /** @type {string[]} */ ([]), isOpenQuote: false };
    do {
      const [, quoted, bare, next] = /** @type {RegExpExecArray} */ (cell.exec(text));
      row.cells.push(quoted === undefined ? bare : quoted.replaceAll('""', '"'));
      row.isOpenQuote ||= bare?.startsWith('"') ?? false;
      after = next;
    } while (after === delimiter);
    rows.push(row);
  }
  return rows;
}

/** @param {string} name */
const columnKey = (name) => name.replace(/[\s_-]+/g, "").toLowerCase();

/**
 * The filled rows under the first header that has the `needed` columns; null if there is none.
 * @param {string} text
 * @param {string[]} needed
 */
export function readSheet(text, needed) {
  for (const delimiter of ",;\t") {
    const rows = parseCsv(text, delimiter);
    const top = rows.findIndex(({ cells }) =>
      needed.every((name) => cells.map(columnKey).includes(name)),
    );
    if (top < 0) continue;
    const header = rows[top].cells.map(columnKey);
    const lines = rows.map(({ cells, isOpenQuote }, i) => ({
      number: i + 1,
      isFilled: Boolean(cells.join("").trim()),
      isOpenQuote,
      isTooLong: Boolean(cells.slice(header.length).join("").trim()),
      /** @param {string} name */
      cell: (name) => cells[header.indexOf(columnKey(name))] ?? "",
    }));
    return { header, lines: lines.slice(top + 1).filter(({ isFilled }) => isFilled) };
  }
  return null;
}
