/** Plotly charts. The server builds a figure, and the page gives it the theme's colours. */
import { el, whenChanged } from "../base/dom.js";
import { url } from "../server/api.js";
import { themed } from "./theme.js";

/** @typedef {import("./theme.js").Figure} Figure */
/** @typedef {{points: {customdata?: unknown}[]}} Click */
/** @typedef {HTMLElement & {on: (event: string, listener: (click: Click) => void) => void}} Plotted */
/**
 * @typedef {object} Plotly
 * @property {(element: Element, data: unknown, layout: unknown, config: unknown) => Promise<Plotted>} react
 * @property {(element: Element) => void} purge
 */

/** A chart that needs more pixels gets a row to itself. */
const WIDE = 600;

/** @type {Promise<Plotly> | undefined} */
let plotly;

/** @returns {Promise<Plotly>} */
function load() {
  return plotly ??= new Promise((resolve, reject) => {
    const onload = () => resolve(Reflect.get(globalThis, "Plotly"));
    document.head.append(Object.assign(el("script"), { src: url("kevui/plotly.js"), onload, onerror: reject }));
  });
}

/** Gives a figure the pixels that its `meta` asks for. @param {HTMLElement} element @param {Figure} figure */
function makeRoom({ style, dataset }, figure) {
  const size = Reflect.get(figure.layout, "meta");
  if (size) {
    Object.assign(style, { minWidth: `${size.width}px`, height: `${size.height}px` });
    dataset.size = size.width > WIDE ? "wide" : "usual";
  }
}

/**
 * Returns a function that shows a figure, or nothing: one decision's bars must not pass for the next one's.
 * @param {HTMLElement} element @param {(query: string) => void} [onPick] Gets the query of a point that is clicked.
 */
export function mountPlot(element, onPick) {
  const redraw = whenChanged();
  let [turn, isListening, drawnAt] = [0, false, ""];

  /** @param {Figure} figure @param {number} mine */
  async function draw(figure, mine) {
    const library = await load();
    if (mine !== turn) return;
    const size = `${element.clientWidth} ${element.clientHeight}`;
    if (size !== drawnAt && Reflect.has(figure.layout, "meta")) {
      library.purge(element); // Plotly measures an element only when it first draws there.
      [drawnAt, isListening] = [size, false];
    }
    const { data, layout } = themed(figure, element);
    const plotted = await library.react(element, data, layout, { displayModeBar: false, responsive: true });
    if (onPick && !isListening) {
      plotted.on("plotly_click", ({ points: [{ customdata }] }) => Array.isArray(customdata) && onPick(customdata[0]));
    }
    isListening = true;
    if (mine === turn) element.style.visibility = "";
  }

  element.classList.toggle("pickable", Boolean(onPick));
  return (/** @type {Figure | undefined} */ figure) =>
    redraw([figure, document.body.className], () => {
      element.style.visibility = "hidden";
      turn++;
      if (figure) makeRoom(element, figure);
      if (figure) draw(figure, turn).catch(() => plotly = undefined);
    });
}
