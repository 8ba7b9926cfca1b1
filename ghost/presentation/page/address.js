// The view and its filters are in the address, so Back and reload keep one's place.

export const FILTERS = /** @type {const} */ (["find", "flaw", "kind", "verdict", "class", "split"]);

/** @typedef {Record<(typeof FILTERS)[number] | "undecided", string>} Filters */
/** @typedef {{name: string, detail: string, filters: Filters}} Address */

/** @returns {Address} */
export function readAddress() {
  const [view, query] = location.hash.slice(1).split("?");
  const [name, detail = ""] = view.split("=");
  const given = new URLSearchParams(query);
  const pairs = [...FILTERS, "undecided"].map((key) => [key, given.get(key) ?? ""]);
  const filters = /** @type {Filters} */ (Object.fromEntries(pairs));
  const shorthand = /** @type {const} */ ({
    suspects: "verdict",
    flaws: "flaw",
    proposals: "kind",
  });
  if (name !== "suspects" && name !== "flaws" && name !== "proposals")
    return { name, detail, filters };
  filters[shorthand[name]] ||= detail;
  return { name, detail: "", filters };
}

/** @param {Filters} filters */
export function writeFilters(filters) {
  const { name, detail } = readAddress();
  const query = `${new URLSearchParams(Object.entries(filters).filter(([, value]) => value))}`;
  history.replaceState(null, "", `#${name}${detail && `=${detail}`}${query && `?${query}`}`);
}
