/** The side panel's two tables: one token, and the markers. */
/** @import {Encoding, Question} from "../core/types.js" */
/** @import {Token} from "../core/token-spans.js" */
import { el, prose } from "../core/dom.js";
import { visible } from "../core/token-spans.js";
import { number, optionWords, short } from "../core/words.js";

const MARKERS_SHOWN = 300;

/** @param {Token} token @param {Encoding} encoding @param {Question} question */
export function tokenRows({ piece, id, text, entry, source, index }, encoding, question) {
  const owner = piece.option === null ? "" : ` of ${optionWords(question, piece.option)[0]}`;
  const facts = [
    ["text", visible(text).replaceAll(" ", "␣")],
    ["id", String(id)],
    ["vocabulary entry", visible(entry)],
    ["characters", source ? visible(source).replaceAll(" ", "␣") : "none"],
    ["index · position", index === null ? "cut" : `${index} · ${encoding.positions[index] ?? index}`],
    ["segment", String(piece.segment)],
    ["role", (piece.role === "option" ? "text" : piece.role) + owner],
    ["sees", index === null || encoding.refusal ? "nothing: it is never read" : sight(index, piece.option, encoding)],
  ];
  return facts.map(([name, value]) => el("tr", "", el("th", "", name), el("td", "", prose("", value))));
}

/** @param {number} index @param {number | null} option @param {Encoding} encoding */
function sight(index, option, { attention, optionsApart, length }) {
  if (attention === "segment") return "the tokens of its own row";
  const scope = attention === "causal" ? `itself and the ${number(index)} before it` : `all ${number(length)} tokens`;
  return optionsApart && option !== null ? `${scope}, less the other options` : scope;
}

/** @param {Encoding} encoding @param {Question} question @param {number[] | null} weights */
export function markerRows(encoding, question, weights) {
  const rows = [el("tr", "", ...["option", "index", "gold", "model"].map((name) => el("th", "", name)))];
  let index = 0;
  for (const { role, option, kept } of encoding.pieces) {
    if (role === "marker" && option !== null && rows.length <= MARKERS_SHOWN) {
      const numbers = [question.gold, weights].map((given) => given ? short(given[option]) : "–");
      const cells = [
        prose("", optionWords(question, option)[0]),
        kept[1] > kept[0] ? String(index) : "cut",
        ...numbers,
      ];
      rows.push(el("tr", "", ...cells.map((cell) => el("td", "", cell))));
    }
    index += kept[1] - kept[0];
  }
  return rows;
}
