/** A run's loss against its steps: each value faintly, under their running mean. */
import { el, shape } from "../core/base/dom.js";
import { number } from "../core/base/words.js";

const SIZE = 1000;
/** The share of the points that the running mean looks back over. */
const WINDOW = 0.08;

/** @param {[step: number, loss: number][]} points @param {number} steps How many there will be. */
export function lossChart(points, steps) {
  if (points.length < 2) return [];
  const losses = points.map(([, loss]) => loss);
  const [low, high] = [Math.min(0, ...losses), Math.max(...losses)];
  const span = Math.ceil(points.length * WINDOW);
  const means = losses.map((_, n) => mean(losses.slice(Math.max(0, n + 1 - span), n + 1)));
  const last = Math.max(steps, points[points.length - 1][0]);
  const line = (/** @type {number[]} */ values) =>
    values.map((loss, n) => [SIZE * points[n][0] / last, SIZE * (high - loss) / (high - low || 1)]).join(" ");
  const told = `loss ${means[0].toFixed(2)} → ${means[means.length - 1].toFixed(2)}`;
  const ticks = (/** @type {string} */ way, /** @type {string[]} */ ...texts) =>
    el("div", `ticks ${way}`, ...texts.map((text) => el("span", "", text)));
  return [
    ticks("up", high.toFixed(1), low.toFixed(1)),
    shape(
      "svg",
      { viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: "none", role: "img", "aria-label": told },
      shape("polyline", { class: "each", points: line(losses) }),
      shape("polyline", { points: line(means) }),
    ),
    ticks("along", "0", told, `${number(last)} steps`),
  ];
}

const mean = (/** @type {number[]} */ values) => values.reduce((sum, value) => sum + value) / values.length;
