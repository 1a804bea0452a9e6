/** The side panel's table of one token. */
/** @import {EncodingView, PieceView} from "messages" */
/** @import {Token} from "../core/widgets/token-spans.js" */
/** @import {Question} from "../core/work/cases.js" */
import { el, prose } from "../core/base/dom.js";
import { number, optionWords } from "../core/base/words.js";
import { visible } from "../core/widgets/token-spans.js";

/** @param {Token} token @param {EncodingView} encoding @param {Question | undefined} question @param {number | null} [moved] Its part's salience. */
export function tokenRows(token, encoding, question, moved) {
  const { piece, id, span, index } = token;
  const [text, entry, bytes] = encoding.words[id];
  const owner = piece.option === null || !question ? "" : ` of ${optionWords(question, piece.option)[0]}`;
  const source = [...piece.text].slice(Math.max(span[0] - piece.textStart, 0), span[1] - piece.textStart).join("");
  const spelled = (/** @type {string} */ text) => visible(text.slice(0, 200)).replaceAll(" ", "␣");
  const facts = [
    ["text", spelled(text)],
    ["id · entry", `${id} · ${visible(entry)}`],
    ["bytes", bytes || "none"],
    ["characters", source ? spelled(source) : "none"],
    ["index · position", index === null ? "cut" : `${index} · ${encoding.positions[index] ?? index}`],
    ["segment", String(piece.segment)],
    ["role", (piece.role === "option" ? "text" : piece.role) + owner],
    ["sees", index === null || encoding.refusal ? "nothing: it is never read" : sight(index, piece, encoding)],
    ...typeof moved === "number" ? [["salience", moved.toFixed(3)]] : [],
  ];
  return facts.map(([name, value]) => el("tr", "", el("th", "", name), el("td", "", prose("", value))));
}

/** @param {number} index @param {PieceView} piece @param {EncodingView} encoding */
function sight(index, { option, segment }, { attention, optionsApart, length, pieces }) {
  const size = (/** @type {(piece: PieceView) => boolean} */ counts) =>
    pieces.filter(counts).reduce((sum, { kept }) => sum + kept[1] - kept[0], 0);
  let scope = `all ${number(length)} tokens`;
  if (attention === "segment") {
    scope = `the ${number(size((piece) => piece.segment === segment))} tokens of its own row`;
  } else if (attention === "causal" && segment) {
    const own = index - size((piece) => piece.segment < segment);
    scope = `the state's ${number(size((piece) => !piece.segment))}, itself and the ${
      number(own)
    } before it in its branch`;
  } else if (attention === "causal") scope = `itself and the ${number(index)} before it`;
  return optionsApart && option !== null ? `${scope}, less the other options` : scope;
}
