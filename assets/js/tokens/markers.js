/** The table of markers: where the model reads each option, with gold and the model's answer. */
/** @import {EncodingView} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
/** @import {Question} from "../core/work/cases.js" */
import { el, fill, prose, showText, whenChanged } from "../core/base/dom.js";
import { changed, store } from "../core/base/store.js";
import { modelName, number, optionWords, plural, short } from "../core/base/words.js";
import { answerOf, answersKey, whyNoAnswer } from "./answers.js";

const FEW = 10;

/** @typedef {{option: number, name: string, index: string}} Marker */

/** @param {Parts} parts */
export function mountMarkers(parts) {
  const [redraw, finder] = [whenChanged(), parts["marker-finder"]];
  finder.oninput = changed;

  /** @param {EncodingView | undefined} encoding @param {Question | undefined} question @param {number[] | null} weights @param {number | null} branch Of a packed case, the question's. */
  return (encoding, question, weights, branch) =>
    redraw([encoding, weights, String(question?.gold), finder.value, ...answersKey(question)], () => {
      const all = encoding && question ? markersOf(encoding, question, branch) : [];
      const given = [question?.gold, weights];
      const listed = all.length > FEW ? foremost(all, given, finder.value) : all;
      const rows = listed.map(({ option, name, index }) =>
        row("td", [prose("", name), index, ...given.map((p) => p ? short(p[option]) : "–")])
      );
      const head = row("th", ["option", "index", "gold", "model"]);
      showText(parts["markers-model"], weights && `With ${modelName(store.models[0])}`);
      fill(parts.markers, all.length ? [head, ...rows] : []);
      finder.hidden = all.length <= FEW;
      const isOther = encoding && answerOf(0, question)?.p && !weights;
      fill(parts["markers-note"], [
        all.length > FEW &&
        el("p", "quiet small", `${number(listed.length)} of ${plural(all.length, "option")}, the likeliest first.`),
        isOther && el("p", "quiet small", "The model read other tokens than these, so its markers are not these."),
        whyNoAnswer(0, question),
      ]);
    });
}

/** @param {"td" | "th"} tag @param {(Node | string)[]} cells */
const row = (tag, cells) => el("tr", "", ...cells.map((cell) => el(tag, "", cell)));

/** @param {EncodingView} encoding @param {Question} question @param {number | null} branch */
function markersOf(encoding, question, branch) {
  /** @type {Marker[]} */
  const markers = [];
  let index = 0;
  for (const { role, option, kept, segment } of encoding.pieces) {
    if (role === "marker" && option !== null && (branch ?? segment) === segment) {
      markers.push({
        option,
        name: optionWords(question, option)[0],
        index: kept[1] > kept[0] ? String(index) : "cut",
      });
    }
    index += kept[1] - kept[0];
  }
  return markers;
}

/** @param {Marker[]} markers @param {(number[] | null | undefined)[]} given @param {string} typed */
function foremost(markers, given, typed) {
  const weight = (/** @type {Marker} */ { option }) => Math.max(...given.map((p) => p?.[option] ?? 0));
  const found = markers.filter(({ name }) => name.toLowerCase().includes(typed.trim().toLowerCase()));
  return found.sort((a, b) => weight(b) - weight(a)).slice(0, FEW);
}
