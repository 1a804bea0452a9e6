/** Above the list: how accurate the probe has become, or what it is waiting for. */
/** @import {CurveView, LearningView} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
import { fill, shape, showText, whenChanged } from "../core/base/dom.js";
import { onChange, store } from "../core/base/store.js";
import { number, plural, withQuotes } from "../core/base/words.js";
import { curves } from "../core/work/advice.js";
import { focused } from "../core/work/labelling.js";

const [WIDTH, HEIGHT, EDGE] = [72, 34, 3];

const percent = (/** @type {number} */ share) => Math.round(100 * share);

/** @param {Parts} parts */
export function mountLearningNote(parts) {
  const redraw = whenChanged();
  onChange(() => {
    const { learning } = store;
    parts.learning.hidden = !learning;
    const curve = learning?.error ? undefined : curves.get(focused()?.id ?? "");
    showText(parts["learning-work"], learning && workWords(learning));
    showText(parts.accuracy, curve && accuracyWords(curve));
    redraw([JSON.stringify(curve?.points)], () => fill(parts.curve, [curve?.points[0] && chart(curve)]));
  });
}

/** @param {LearningView} view */
function workWords({ phase, progress: [done, total], error, left }) {
  const order = store.sort === "suspect" || store.where ? "" : ", and these are in file order";
  if (error) return `There are no hints${order}. ${withQuotes(error)}`;
  const share = total ? `, ${Math.floor(100 * done / total)}%` : "";
  if (phase === "reading") return `The probe is reading the cases${share}…`;
  if (phase === "downloading") return `Downloading the probe's encoder${share}…`;
  if (phase === "embedding") return `Embedded ${number(done)} of ${plural(total, "text")}…`;
  if (left === null) return "";
  if (!left) return "Every decision here has a label.";
  return `${plural(left, "unlabelled decision")} ${left === 1 ? "comes" : "come"} first.`;
}

/** @param {CurveView} curve */
function accuracyWords({ answers, needed, points }) {
  const last = points.at(-1);
  if (last) {
    const [, accuracy, low, high] = last.map(percent);
    return `The probe is about ${accuracy}% right (${low} to ${high}), on ${plural(answers, "random case")}.`;
  }
  if (needed === null) return "Too few cases have this question to estimate the probe's accuracy.";
  const how = ["useful", "queue"].includes(store.sort) ? "" : " The order “most useful first” brings them.";
  return `The probe's accuracy shows after ${needed} random cases, ${answers} so far.${how}`;
}

/** Accuracy from 0 to 100% against labels, inside its interval. @param {CurveView} curve */
function chart({ points }) {
  const most = points[points.length - 1][0];
  /** @param {1 | 2 | 3} figure */
  const line = (figure) =>
    points.map((its) => [
      EDGE + (WIDTH - 2 * EDGE) * (most ? its[0] / most : 1),
      EDGE + (HEIGHT - 2 * EDGE) * (1 - its[figure]),
    ]);
  const [cx, cy] = line(1)[points.length - 1];
  const told = points.map(([labels, accuracy]) => `${percent(accuracy)}% at ${number(labels)}`).join(", ");
  return shape(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, width: WIDTH, height: HEIGHT, role: "img" },
    shape("title", {}, `Accuracy against labels: ${told}`),
    shape("polygon", { points: [...line(2), ...line(3).reverse()].join(" ") }),
    shape("polyline", { points: line(1).join(" ") }),
    shape("circle", { cx, cy, r: 2 }),
  );
}
