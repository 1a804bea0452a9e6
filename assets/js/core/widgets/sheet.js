/** A table of `kevui/workspace/sheets.py`. A row or a cell with a query opens what it counts. Two numbers are an interval. */
/** @import {Row, Sheet} from "messages" */
import { button, el, prose } from "../base/dom.js";
import { dataHandle, store } from "../base/store.js";
import { number } from "../base/words.js";

/** Names a column or a row of counts. JSON does not tell those from a share of exactly 1. */
const COUNTS = /decisions|answers|^cases|^corrections|^predicted|^learnt|labelers/;
/** The tables whose columns are named after models, and so stay as they are spelt. */
const NAMING_MODELS = ["metrics", "parted", "mended", "broken", "compared-keys"];

/** How far each table was scrolled. A table is built anew whenever its figures change. @type {Map<string, ScrollToOptions>} */
const scrolled = new Map();

/** @param {Sheet} sheet @param {(query: string, row: number) => void} open @param {Node[]} tools */
export function sheetElement({ name, title, columns, rows, total }, open, ...tools) {
  const isText = columns.map((_, n) => rows.some(({ cells }) => typeof cells[n] === "string"));
  const isWhole = (/** @type {Row["cells"]} */ cells, /** @type {number} */ n) =>
    COUNTS.test(name === "metrics" ? String(cells[0]) : columns[n]);
  const lines = rows.map(({ cells, query, cell_queries: ownQueries = [] }, at) => {
    const texts = cells.map((cell, n) =>
      typeof cell === "number"
        ? (isWhole(cells, n) && Number.isInteger(cell) ? number(cell) : cell.toFixed(3))
        : Array.isArray(cell)
        ? cell.map((end) => end.toFixed(3)).join(" to ")
        : cell ?? "–"
    );
    const shown = texts.map((text, n) => {
      const isButton = n ? ownQueries[n] && typeof cells[n] === "number" : query;
      return el("td", isText[n] ? "text" : "", isButton ? button("plain", () => {}, prose("", text)) : prose("", text));
    });
    const line = el("tr", query ? "opens" : "", ...shown);
    if (query) {
      line.onclick = ({ target }) =>
        open(ownQueries[shown.findIndex((cell) => cell.contains(/** @type {Node} */ (target)))] ?? query, at);
    }
    return line;
  });
  const head = el(
    "tr",
    "",
    ...columns.map((column, n) =>
      el("th", isText[n] ? "text" : "", NAMING_MODELS.includes(name) ? column : column.replaceAll("_", " "))
    ),
  );
  const count = total > rows.length && `the first ${rows.length} of ${number(total)} `;
  return el(
    "section",
    `wide panel ${name}-sheet`,
    el("div", "row spread", el("h3", "", title), el("span", "quiet small sheet-tools", count, ...tools)),
    scroller(JSON.stringify([dataHandle(), store.split, name]), el("table", "", head, ...lines)),
  );
}

/** @param {string} key @param {HTMLElement} table */
function scroller(key, table) {
  const box = Object.assign(el("div", "sheet", table), { tabIndex: 0 });
  box.onscroll = () => box.clientHeight && scrolled.set(key, { top: box.scrollTop, left: box.scrollLeft });
  // It can be scrolled only once it has a size: when it joins the page, and when its tab shows again.
  new ResizeObserver(() => box.scrollTo(scrolled.get(key))).observe(box);
  return box;
}
