/** A table of `kevui/workspace/sheets.py`. A row with a query opens its cases. */
import { button, el, prose } from "./dom.js";
import { number } from "./words.js";

/** @typedef {string | number | null} Cell */
/** @typedef {{name: string, title: string, columns: string[], rows: {cells: Cell[], query: string | null}[], total: number}} Sheet */

/** @param {Sheet} sheet @param {(query: string, row: number) => void} open @param {Node} [tool] */
export function sheetElement({ name, title, columns, rows, total }, open, tool) {
  const isText = columns.map((_, n) => rows.some(({ cells }) => typeof cells[n] === "string"));
  const isWhole = (/** @type {Cell[]} */ cells, /** @type {number} */ n) =>
    /decisions|answers|^cases|^corrections|labelers/.test(`${columns[n]} ${n ? cells[0] : ""}`);
  const lines = rows.map(({ cells, query }, at) => {
    const texts = cells.map((cell, n) =>
      typeof cell === "number"
        ? (isWhole(cells, n) && Number.isInteger(cell) ? number(cell) : cell.toFixed(3))
        : cell ?? "–"
    );
    const shown = texts.map((text, n) =>
      el("td", isText[n] ? "text" : "", n || !query ? prose("", text) : button("plain", () => {}, prose("", text)))
    );
    const line = el("tr", query ? "opens" : "", ...shown);
    if (query) line.onclick = () => open(query, at);
    return line;
  });
  const head = el(
    "tr",
    "",
    ...columns.map((column, n) => el("th", isText[n] ? "text" : "", column.replaceAll("_", " "))),
  );
  const count = total > rows.length && `the first ${rows.length} of ${number(total)} `;
  return el(
    "section",
    `wide panel ${name}-sheet`,
    el("div", "row spread", el("h3", "", title), el("span", "quiet small", count, tool)),
    Object.assign(el("div", "sheet", el("table", "", head, ...lines)), { tabIndex: 0 }),
  );
}
