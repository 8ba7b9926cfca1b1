// The findings' own controls: skip links, tables that sort, and the choice of a region of the map.

import { DATA } from "./data.js";
import { $ } from "./dom.js";
import { recall, remember } from "./keeper.js";

const SORTED = `${DATA.key}:sorted:`;
const STEP = 40;

/** @type {(table: HTMLTableElement, column: number, isRising: boolean) => void} */
function sortClasses(table, column, isRising) {
  /** @param {HTMLTableRowElement} row */
  const value = (row) => row.cells[column].dataset.value ?? "";
  const { compare } = new Intl.Collator("en", { numeric: true });
  const rows = [...table.tBodies[0].rows].sort((a, b) => {
    const order = column ? Number(value(a)) - Number(value(b)) : compare(value(a), value(b));
    return isRising ? order : -order;
  });
  table.tBodies[0].replaceChildren(...rows);
  for (const heading of table.rows[0].cells) {
    heading.ariaSort = heading.cellIndex !== column ? null : isRising ? "ascending" : "descending";
  }
  remember(SORTED + table.id, [column, isRising], "sessionStorage");
}

/** A region is dragged out with a pointer, or moved with the arrows. @param {SVGSVGElement} map */
function listenToMap(map) {
  const [frame, { width, height }] = [$("region"), map.viewBox.baseVal];
  let corners = [0.4 * width, 0.35 * height, 0.6 * width, 0.65 * height];
  let isDragging = false;
  function draw() {
    const [x, y, x2, y2] = corners;
    frame.setAttribute("d", `M${x} ${y}H${x2}V${y2}H${x}Z`);
  }
  function open() {
    const [x, y, x2, y2] = corners.map(Math.round);
    const edges = [Math.min(x, x2), Math.min(y, y2), Math.max(x, x2), Math.max(y, y2)];
    location.hash = `region=${edges}`;
  }
  /** @param {PointerEvent} event */
  function pointAt({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(map.getScreenCTM()?.inverse());
    return [x, y];
  }
  /** @param {number} by */
  const grown = (by) => corners.map((value, i) => value + (i < 2 ? -by : by));
  map.onpointerdown = (event) => {
    [isDragging, corners] = [true, [...pointAt(event), ...pointAt(event)]];
    map.setPointerCapture(event.pointerId);
  };
  map.onpointermove = (event) => {
    if (!isDragging) return;
    corners = [...corners.slice(0, 2), ...pointAt(event)];
    draw();
  };
  map.onpointercancel = () => {
    isDragging = false;
  };
  map.onpointerup = () => {
    if (!isDragging) return;
    isDragging = false;
    const isTap = Math.hypot(corners[2] - corners[0], corners[3] - corners[1]) < STEP / 4;
    if (isTap) corners = grown(STEP);
    draw();
    open();
  };
  map.addEventListener("keyup", draw);
  map.onkeydown = (event) => {
    const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[
      event.key
    ];
    const growth = { "+": 1, "=": 1, "-": -1 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (move) corners = corners.map((value, i) => value + STEP * move[i % 2]);
    else if (growth) corners = grown((growth * STEP) / 2);
    else if (event.key === "Enter") open();
    else return;
    event.preventDefault();
    draw();
  };
}

/** @param {string} [markup] of new findings, which the server has escaped */
export function showFindings(markup) {
  if (markup) $("overview").innerHTML = markup;
  const map = document.querySelector("svg#map");
  if (map instanceof SVGSVGElement) listenToMap(map);
  for (const table of document.querySelectorAll("table")) {
    const sorted = recall(SORTED + table.id, "sessionStorage");
    if (sorted) sortClasses(table, sorted[0], sorted[1]);
  }
}

addEventListener("click", ({ target }) => {
  const button = target instanceof Element && target.closest("button");
  if (!button) return;
  // The address holds the view, so a skip link cannot be an anchor.
  if (button.dataset.skip) $(button.dataset.skip).focus();
  const [heading, table] = [button.closest("th"), button.closest("table")];
  if (heading && table) {
    const { cellIndex, ariaSort } = heading;
    sortClasses(table, cellIndex, ariaSort ? ariaSort === "descending" : !cellIndex);
  }
});
