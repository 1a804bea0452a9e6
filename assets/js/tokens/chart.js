/** The Plotly chart. The server builds the figure, and the page gives it the theme's colours. */
/** @import {Case, Question} from "../core/types.js" */
import { call, url } from "../core/api.js";
import { el, whenChanged } from "../core/dom.js";
import { context, store } from "../core/store.js";
import { modelName } from "../core/words.js";

const SETTLE_MS = 80;

/** @typedef {{react: (element: Element, data: unknown, layout: unknown, config: unknown) => Promise<unknown>}} Plotly */

/** @returns {Promise<Plotly>} */
function loadPlotly() {
  return new Promise((resolve, reject) => {
    const onload = () => resolve(Reflect.get(globalThis, "Plotly"));
    document.head.append(Object.assign(el("script"), { src: url("kevui/plotly.js"), onload, onerror: reject }));
  });
}

/** @param {HTMLElement} element */
export function mountChart(element) {
  const plotly = loadPlotly();
  const redraw = whenChanged();
  let timer = 0;

  /** @param {object} request @param {number} turn */
  async function draw(request, turn) {
    const [library, { data, layout }] = await Promise.all([plotly, call("chart", { ...context(), ...request })]);
    if (turn !== timer) return;
    const style = getComputedStyle(element);
    const colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
    for (const trace of data) trace.marker = { color: colour(trace.meta) };
    Object.assign(layout, { paper_bgcolor: "transparent", plot_bgcolor: "transparent" });
    layout.font = { color: colour("quiet"), family: style.fontFamily, size: 12 };
    Object.assign(layout.yaxis, { gridcolor: colour("line"), zerolinecolor: colour("line") });
    await library.react(element, data, layout, { displayModeBar: false, responsive: true });
    if (turn === timer) element.style.visibility = "";
  }

  return (/** @type {Case | undefined} */ shown, /** @type {Question | undefined} */ question) => {
    const predicted = store.predictions.map((known) => known.get(question?.input ?? "")?.p ?? null);
    redraw([shown?.ref, question?.id, String(question?.gold), ...predicted, document.body.className], () => {
      element.style.visibility = "hidden"; // The last decision's bars must not pass for this one's.
      clearTimeout(timer);
      const request = {
        refs: [shown?.ref],
        question: question?.id,
        gold: question?.gold,
        predicted,
        names: store.models.map(modelName),
      };
      const turn = timer = question ? setTimeout(() => draw(request, turn).catch(() => {}), SETTLE_MS) : 0;
    });
  };
}
