/** Draws any layout's tokens, from its encoding alone. */
/** @import {EncodingView, PieceView, PredictionView} from "messages" */
import { el } from "../base/dom.js";
import { plural, short } from "../base/words.js";

const FIRST_PAINT = 256;
const LATER_PAINT = 1024;
const USER_TEXT = ["state", "question", "option"];
const VISIBLE = /** @type {Record<string, string>} */ ({ "\n": "↵", "\r": "␍", "\t": "⇥", " ": "␣" });
const UNSEEN = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]|(?! )\p{Zs}| (?!\S)/gu;

/**
 * `index` is null for a token that was cut. `span` is its characters in the piece's whole text, as code points.
 * @typedef {{piece: PieceView, id: number, span: [number, number], index: number | null}} Token
 */

/**
 * @typedef {object} Look
 * @property {(segment: number) => number[] | null} weights The probabilities to write on a segment's markers.
 * @property {boolean} [withCut] Whether cut tokens are drawn, or only counted.
 * @property {(segment: number) => string} [heading] Starts a new line for each segment.
 * @property {(token: Token) => string} [tint] A further class.
 * @property {(container: HTMLElement) => void} [onDrawn]
 */

/** @type {WeakMap<Element, Token>} */
export const tokenOf = new WeakMap();
/** @type {WeakMap<Element, number>} */
const paintTimers = new WeakMap();

/** A marker shows a probability only if the model read these very tokens. @param {string} digest @param {PredictionView | null | undefined} prediction */
export const markerWeights = (digest, prediction) => prediction?.fed === digest ? prediction.p : null;

/** Every token, and in place of those that were not sent, their count. @param {EncodingView} encoding @returns {Generator<Token | number>} */
export function* tokensIn(encoding) {
  let start = 0;
  for (const piece of encoding.pieces) {
    const { kept: [from, to], spans } = piece;
    if (piece.first) yield piece.first;
    for (const [n, id] of piece.ids.entries()) {
      const at = piece.first + n;
      const index = at >= from && at < to ? start + at - from : null;
      yield { piece, id, span: [spans[2 * n], spans[2 * n + 1]], index };
    }
    const unsent = piece.total - piece.first - piece.ids.length;
    if (unsent) yield unsent;
    start += to - from;
  }
}

/** The first tokens are drawn at once, and the rest after the next paint. @param {HTMLElement} container @param {EncodingView} encoding @param {Look} look */
export function drawTokens(container, encoding, look) {
  drawInSteps(container, elements(encoding, look), look.onDrawn);
}

/** @param {HTMLElement} container @param {Iterator<Node>} nodes @param {(container: HTMLElement) => void} [onDrawn] */
export function drawInSteps(container, nodes, onDrawn) {
  const paint = (/** @type {number} */ count) => {
    const fragment = new DocumentFragment();
    let next;
    while (count-- && !(next = nodes.next()).done) fragment.append(next.value);
    container.append(fragment);
    if (!next?.done) paintTimers.set(container, setTimeout(paint, 40, LATER_PAINT));
    else onDrawn?.(container);
  };
  clearTokens(container);
  paint(FIRST_PAINT);
}

/** @param {HTMLElement} container @param {Node[]} instead */
export function clearTokens(container, ...instead) {
  clearTimeout(paintTimers.get(container));
  container.replaceChildren(...instead);
}

/** Control characters and white space, made visible. One space before a word shows as the token's own margin. @param {string} text */
export function visible(text) {
  return text.replace(UNSEEN, (char) => VISIBLE[char] ?? `\\u{${char.codePointAt(0)?.toString(16)}}`);
}

/** @param {EncodingView} encoding @returns {Generator<Token | number>} */
function* keptIn(encoding) {
  let cut = 0;
  for (const token of tokensIn(encoding)) {
    if (typeof token === "number" || token.index === null) {
      cut += typeof token === "number" ? token : 1;
      continue;
    }
    if (cut) yield cut;
    cut = 0;
    yield token;
  }
  if (cut) yield cut;
}

/** @param {EncodingView} encoding @param {Look} look */
function* elements(encoding, { weights, withCut, heading, tint }) {
  let segment = -1;
  for (const token of withCut ? tokensIn(encoding) : keptIn(encoding)) {
    if (typeof token === "number") {
      yield el("span", "gap", `${plural(token, "token")} ${encoding.refusal ? "more" : "cut"}`);
      continue;
    }
    const { piece, index } = token;
    if (heading && piece.segment !== segment) yield el("p", "segment", heading(segment = piece.segment));
    const weight = piece.role === "marker" && index !== null ? weights(piece.segment)?.[piece.option ?? 0] : undefined;
    const element = document.createElement("span");
    element.className = index === null ? "cut" : piece.role + (tint?.(token) ?? "");
    if (piece.text && encoding.special.includes(token.id) && USER_TEXT.includes(piece.role)) {
      element.classList.add("strange");
    }
    element.textContent = visible(encoding.words[token.id][0]) + (weight === undefined ? "" : ` ${short(weight)}`);
    tokenOf.set(element, token);
    yield element;
  }
}
